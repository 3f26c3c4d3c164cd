"""The step that plans the next answers, and begins the check once the models have learned."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from tasks.duplicates.result import Duplicates
from tasks.engine.checks import unique
from tasks.engine.results import Result
from tasks.engine.tables import CODE, COUNT, TEXT, Column, Table
from tasks.formats.text import positions
from tasks.kinds.one_class.calibrating import Calibrated
from tasks.kinds.one_class.every_row import standing
from tasks.kinds.one_class.every_row.guesses import (
    Guesses,
    blind_guesses,
    model_guesses,
    one_class_guesses,
    with_copies,
)
from tasks.kinds.one_class.every_row.job import Job, Progress
from tasks.kinds.one_class.every_row.standing import Frozen, Standing
from tasks.labels.labels import Labels
from tasks.methods.plan.check import Check
from tasks.problems import Notice, counted, quoted
from tasks.review.answers import SAMPLE, Answers
from tasks.review.stored_check import CheckTable, HeldCheck
from tasks.rows import Rows
from tasks.summary import OtherError, Phase, PlanSummary

OTHER_ERRORS = (0.01, 0.02, 0.05, 0.1, 0.2)


class CoveredTable(Table):
    """Each row of the job."""

    name = "covered"
    label = Column(CODE, "its label if the promise covers it, and else -1")


class ToAskTable(Table):
    """Each row of the next sheet."""

    name = "to_ask"
    row = Column(COUNT, "among the labelled rows and then the unlabelled ones")
    why = Column(TEXT)


class Plan(Result):
    stage = Job.stage
    covered: CoveredTable
    to_ask: ToAskTable
    check: CheckTable | None
    summary: PlanSummary


@dataclass(frozen=True)
class Goal:
    job: Job
    max_error: float

    @property
    def budget(self) -> int:
        return self.job.budget(self.max_error)


def plan_first_sample(rows: Rows, goal: Goal, answers: Answers) -> Plan:
    """While too few rows have a class for any model to start from."""
    progress = Progress.of(goal.job, answers, rows.total)
    guesses = blind_guesses(goal.job, progress)
    if progress.is_open.any():
        coming = standing.first_round(guesses, progress)
        now = standing.while_learning(coming, guesses, progress, goal.budget)
    else:
        phase: Phase = "finish" if progress.is_unknown.any() else "done"
        no_rows = np.empty(0, int)
        no_labels = np.full(goal.job.size, -1)
        now = Standing(phase, {SAMPLE: no_rows}, no_labels, 0 if phase == "done" else None, 0)
    return _plan(goal, now, guesses, progress, None)


def plan_answers(
    rows: Rows,
    goal: Goal,
    answers: Answers,
    labels: Labels,
    duplicates: Duplicates,
    calibrated: Calibrated | None,
    held: HeldCheck,
    seed: int,
) -> Plan:
    """`calibrated` is None if no model could be fitted, as when all answers are of one class."""
    job = goal.job
    progress = Progress.of(job, answers, rows.total)
    known = labels.row_classes()
    if calibrated:
        guesses = model_guesses(job, progress, calibrated, known, goal.max_error)
    else:
        guesses = one_class_guesses(job, progress)
    known[job.table.row] = progress.answer
    guesses = with_copies(guesses, job, known, rows, duplicates)

    table = held.table
    if held.places and np.isin(held.places.row, job.table.row).all():
        frozen = _read_frozen(held, job, labels.classes)
    else:
        coming = standing.next_round(guesses, progress, goal.budget) if calibrated else None
        if coming:
            now = standing.while_learning(coming, guesses, progress, goal.budget)
            return _plan(goal, now, guesses, progress, None)
        frozen = standing.freeze(guesses, progress, goal.budget, seed)
        ids = rows.table.id.take(job.table.row[frozen.place])
        table = _check_table(frozen, ids, labels.classes, held.inputs) if len(ids) else None
    now = standing.under_check(frozen, guesses, progress, goal.budget)
    plan = _plan(goal, now, guesses, progress, table)
    if table and not calibrated:
        plan.notices.append(_one_class_notice(labels.classes[frozen.label[0]]))
    return plan


def _check_table(
    frozen: Frozen, ids: pa.ChunkedArray, classes: list[str], inputs: str
) -> CheckTable:
    columns = {
        "id": ids,
        "label": pa.array(classes, TEXT).take(frozen.label),
        "error": frozen.check.error,
        "sampled": frozen.check.sampled,
        "budget": np.full(len(ids), frozen.check.budget),
        "inputs": pa.repeat(inputs, len(ids)),
    }
    return CheckTable(columns, checks=[unique("id")])


def _read_frozen(held: HeldCheck, job: Job, classes: list[str]) -> Frozen:
    table = held.table
    assert table and held.places
    return Frozen(
        place=np.searchsorted(job.table.row, held.places.row),
        label=positions(table.label, pa.chunked_array([classes], TEXT)),
        check=Check(table.error, table.sampled, int(table.budget[0])),
    )


def _plan(
    goal: Goal, now: Standing, guesses: Guesses, progress: Progress, check: CheckTable | None
) -> Plan:
    job = goal.job
    if now.phase != "done" and progress.cannot_finish(job.table.lot, goal.budget):
        now = replace(now, to_ask={SAMPLE: np.empty(0, int)}, answers_left=0)
    asked = np.concatenate(list(now.to_ask.values()))
    why = pa.array([reason for reason, rows in now.to_ask.items() for _ in rows], TEXT)
    bound = None if now.wrong_at_most is None else now.wrong_at_most / max(job.size, 1)
    finished = now.phase == "done"
    rare_lost = guesses.rare_miss[~progress.is_told].sum()

    def answers_left_at(max_error: float) -> int:
        if finished and bound is not None and bound <= max_error:
            return 0
        return standing.answers_needed(guesses, progress, job.budget(max_error))

    summary = PlanSummary(
        max_error=goal.max_error,
        phase=now.phase,
        finished=finished,
        rows=job.size,
        answers=np.sum(~progress.is_open),
        labelled=int(np.sum((progress.answer >= 0) | (now.covered >= 0))),
        none_of_these=progress.has_no_class.sum(),
        answers_left=now.answers_left,
        error_at_most=bound,
        rare_loss=rare_lost / guesses.rare_rows if guesses.rare_rows else None,
        other_errors=[
            OtherError(max_error=other, answers_left=answers_left_at(other))
            for other in OTHER_ERRORS
            if other != goal.max_error
        ],
        classes=progress.classes,
    )
    return Plan(
        covered=CoveredTable({"label": now.covered}, job.size),
        to_ask=ToAskTable({"row": job.table.row[asked], "why": why}),
        check=check,
        summary=summary,
        notices=_notices(goal, progress, is_stuck=not (finished or len(asked))),
    )


def _notices(goal: Goal, progress: Progress, is_stuck: bool) -> list[Notice]:
    notices = []
    unknown = int(progress.is_unknown.sum())
    if is_stuck:
        answered = counted(np.sum(~progress.is_open), "answered row")
        message = (
            f"Nobody could tell the class of {unknown:,} of the {answered}. Any label for such a "
            f"row counts as wrong, and labels.max_error allows {goal.budget:,} wrong labels among "
            f"all {goal.job.size:,} rows. More answers won't help, so none is asked for."
        )
        action = (
            "Give a class for some of the rows whose reason in pseudo_labels is cannot-tell, or "
            "raise labels.max_error."
        )
        notices.append(Notice("cannot-finish", message, action=action, severity="high"))
    if progress.has_no_class.any():
        message = (
            f"No label goes to {counted(progress.has_no_class.sum(), 'row')}, for which the answer "
            "is none of the classes."
        )
        action = "If a class is missing, add it to data.classes, and answer those rows again."
        notices.append(Notice("rows-of-no-class", message, action=action, severity="low"))
    return notices


def _one_class_notice(name: str) -> Notice:
    message = (
        f"The first random answers were all of the class {quoted(name)}, so no model was fitted. "
        "The rows without an answer get that class, as far as the check bears it out."
    )
    action = "To find the rows of a rarer class, label some of them in data.labelled."
    return Notice("one-class", message, action=action)
