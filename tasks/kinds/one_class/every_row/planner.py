"""The last stage's steps."""

from dataclasses import dataclass

from tasks.context import Context
from tasks.cutoff_regression.stage import AfterCutoffRegression
from tasks.engine.runner import Runner
from tasks.ingestion.stage import AfterIngestion, RowsAndLabels
from tasks.kinds.one_class.calibrating import calibrate
from tasks.kinds.one_class.every_row.job import list_rows_to_label
from tasks.kinds.one_class.every_row.planning import Goal, plan_answers
from tasks.kinds.one_class.every_row.publishing import write_every_label, write_sheet
from tasks.pseudo_labels.planned import PlannedLabels
from tasks.review.shown import shown_columns
from tasks.review.stored_check import HeldCheck


def goal_of(run: Runner, ingested: AfterIngestion) -> Goal:
    settings = ingested.settings
    assert settings.labels.max_error
    # The table is read again once its first sample is answered.
    reads = run.results(RowsAndLabels)
    job = run(list_rows_to_label, ingested.rows, reads[-1].labels, reads[0].rows, settings.seed)
    return Goal(job, settings.labels.max_error)


@dataclass(frozen=True)
class EveryRowPlanner:
    context: Context
    earlier: AfterCutoffRegression

    def label_every_row(self) -> PlannedLabels:
        run = self.context.run
        earlier = self.earlier
        settings = earlier.settings
        rows = earlier.rows
        labels = earlier.labels
        answers = earlier.answers
        duplicates = earlier.duplicates
        held = run.result(HeldCheck)
        assert answers and held
        goal = goal_of(run, earlier)
        calibrated = calibrate(run, earlier) if earlier.scores else None
        plan = run(
            plan_answers, rows, goal, answers, labels, duplicates, calibrated, held, settings.seed
        )
        run(write_sheet, rows, earlier.images, plan, answers, shown_columns(settings, rows))
        shown = None if self.context.light else calibrated
        return run(write_every_label, rows, goal.job, plan, answers, labels, duplicates, shown)
