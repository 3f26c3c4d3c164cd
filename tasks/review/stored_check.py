"""The check of `labels.max_error`. Its bound needs it to be drawn once, so each run hands it on."""

import numpy as np

from tasks.context import Context
from tasks.engine.results import Result, digest_json
from tasks.engine.tables import COUNT, FLAG, NUMBER, SHARE, TEXT, ArrowColumn, Column, Table
from tasks.formats.text import positions
from tasks.images.scanning import Images
from tasks.labels.labels import Labels
from tasks.output.last_tables import manifest_of, stored_path
from tasks.output.runs import OutputFolder
from tasks.problems import Notice
from tasks.rows import Rows
from tasks.settings.sections import Settings
from tasks.summary import PlanSummary


class CheckTable(Table):
    """With `labels.max_error`: each row that had no answer when the check began, surest first."""

    name = "stages/check"
    published = True
    id = ArrowColumn(TEXT, filled=True)
    label = ArrowColumn(TEXT, "as it was frozen; only `pseudo_labels` says if it is covered")
    error = Column(NUMBER, "its estimated chance of being wrong", filled=True, within=SHARE)
    sampled = Column(FLAG, "it is in the check's random sample")
    budget = Column(COUNT, "how many of all these labels may end wrong")
    inputs = ArrowColumn(TEXT, "a digest of the rows, votes and scores that the check is for")


class CheckRows(Table):
    """Each line of the check."""

    name = "check_rows"
    row = Column(COUNT, "among the labelled rows and then the unlabelled ones", within=(0, 10**12))


class HeldCheck(Result):
    """The last run's check, if it still holds."""

    stage = "plan"
    # A digest of this run's inputs, other than the answers.
    inputs: str
    labelled_rows: int
    table: CheckTable | None = None
    places: CheckRows | None = None

    def frozen_rows(self) -> np.ndarray:
        """The check's rows, by their place among the unlabelled ones."""
        row = self.places.row if self.places else np.empty(0, int)
        return row[row >= self.labelled_rows] - self.labelled_rows


def held_check(
    context: Context,
    settings: Settings,
    rows: Rows,
    labels: Labels,
    images: Images | None,
    input_digests: list[str],
) -> HeldCheck:
    max_error = settings.labels.max_error
    assert max_error
    path, last_plan = _last_check(context.output) if context.output else (None, None)
    content = [
        input_digests,
        sorted(labels.classes),
        settings.data.model_dump(include={"id", "label_setting", "missing"}),
        sorted(images.table.sha256.drop_null().to_pylist()) if images else [],
    ]
    suits = bool(last_plan and _suits(last_plan, max_error))
    return context.run(read_check, rows, path, digest_json(content), suits)


def _last_check(output: OutputFolder) -> tuple[str | None, PlanSummary | None]:
    """Only the latest run counts. A check that one run dropped may have been learned from since."""
    latest = output.latest()
    manifest = manifest_of(output, latest) if latest else None
    if not (latest and latest.summary and manifest):
        return None, None
    return stored_path(output, latest, manifest, CheckTable), latest.summary.plan


def _suits(last: PlanSummary, max_error: float) -> bool:
    """A sample is sized for one `max_error`. Only a job that is done can serve another."""
    is_good_enough = last.error_at_most is not None and last.error_at_most <= max_error
    return last.max_error == max_error or (last.finished and is_good_enough)


def read_check(rows: Rows, path: str | None, inputs: str, suits_max_error: bool) -> HeldCheck:
    none = HeldCheck(inputs=inputs, labelled_rows=rows.counts.labelled)
    if not path:
        return none
    table = CheckTable.at(path)
    row = positions(table.id, rows.table.id)
    is_same = table.inputs[0].as_py() == inputs and (row >= 0).all()
    if is_same and suits_max_error:
        return none.model_copy(update={"table": table, "places": CheckRows({"row": row})})
    cause = "labels.max_error has" if is_same else "The rows, classes, votes or scores have"
    message = (
        f"{cause} changed since the labels were checked, so that check no longer counts. Every "
        "answer is kept, and the models now learn from them all."
    )
    action = "Go on with labelfold review, or flows.finish. A new check will follow."
    notice = Notice("new-check", message, action=action, severity="low")
    return none.model_copy(update={"notices": [notice]})
