"""With few labelled rows or none, the first random answers become labelled rows."""

import numpy as np
import pandas as pd

from tasks.engine.results import Result
from tasks.engine.runner import Runner
from tasks.ingestion.stage import AfterIngestion
from tasks.kinds.one_class.every_row.job import Progress
from tasks.kinds.one_class.every_row.planner import goal_of
from tasks.kinds.one_class.every_row.planning import Goal, plan_first_sample
from tasks.kinds.one_class.every_row.publishing import write_answers_so_far, write_sheet
from tasks.labels.labels import Labels
from tasks.methods.labels.spot_check import LEAST_ANSWERS
from tasks.methods.plan.rounds import FIRST_SAMPLE, enough_of_one_class
from tasks.review.answers import Answers
from tasks.review.shown import shown_columns
from tasks.rows import Rows


class FirstSample(Result):
    stage = Answers.stage
    # Each of its rows' class, by id.
    classes: dict[str, str]
    # Whether the run can go on with these rows. Folds need two at the least.
    is_complete: bool


def can_fit_models(labels: Labels) -> bool:
    return len(labels.classes) > 1 and len(labels.table.row) >= LEAST_ANSWERS


def choose_first_sample(rows: Rows, given: Labels, goal: Goal, answers: Answers) -> FirstSample:
    """The fewest answered rows, in the random order, that models can start from.

    If no second class turns up for long, the job goes on without models.
    Later answers leave it as it is, so the rows, folds and features are reused between rounds.
    """
    job = goal.job
    progress = Progress.of(job, answers, rows.total)
    order = np.argsort(job.table.lot)
    order = order[~progress.is_open[order]]
    answer = progress.answer[order]
    has_class = answer >= 0
    # The classes that answers can name begin with the given ones.
    is_new_class = ~pd.Series(answer).duplicated().to_numpy() & (answer >= len(given.classes))
    is_enough = (
        (np.arange(len(order)) >= FIRST_SAMPLE - 1)
        & (len(given.table.row) + np.cumsum(has_class) >= LEAST_ANSWERS)
        & (len(given.classes) + np.cumsum(is_new_class) > 1)
    )
    is_enough |= np.cumsum(has_class) >= enough_of_one_class(goal.max_error)
    if is_enough.any():
        has_class[is_enough.argmax() + 1 :] = False
    elif progress.is_open.any() or len(given.table.row) + has_class.sum() < 2:
        return FirstSample(classes={}, is_complete=False)
    ids = rows.table.id.take(job.table.row[order[has_class]]).to_pylist()
    names = [answers.classes[label] for label in answer[has_class]]
    return FirstSample(classes=dict(zip(ids, names, strict=True)), is_complete=True)


def first_sample(run: Runner, ingested: AfterIngestion, answers: Answers) -> FirstSample:
    """If it is not complete, this also writes the sheet that asks for more of it."""
    rows = ingested.rows
    goal = goal_of(run, ingested)
    sample = run(choose_first_sample, rows, ingested.labels, goal, answers)
    if not sample.is_complete:
        plan = run(plan_first_sample, rows, goal, answers)
        columns = shown_columns(ingested.settings, rows)
        run(write_sheet, rows, ingested.images, plan, answers, columns)
        run(write_answers_so_far, rows, goal.job, answers)
    return sample
