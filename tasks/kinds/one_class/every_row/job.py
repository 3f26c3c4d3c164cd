"""The rows that had no label in the user's data, and how each has been answered."""

import math
from dataclasses import dataclass

import numpy as np

from tasks.engine.results import Result
from tasks.engine.tables import COUNT, NUMBER, Column, Table
from tasks.formats.text import positions
from tasks.labels.labels import Labels, LabelSource
from tasks.methods.plan.rounds import is_out_of_reach
from tasks.review.answers import Answers
from tasks.review.random_numbers import random_numbers
from tasks.rows import Rows


class JobRows(Table):
    """Each row that had no label. The first sample comes first, once it is on the labelled side."""

    name = "job"
    row = Column(COUNT, "among the labelled rows and then the unlabelled ones")
    lot = Column(NUMBER, "its place in a random order, from 0 to 1")
    place_in_input = Column(COUNT, "its place before the first sample changed sides")


class Job(Result):
    stage = "plan"
    table: JobRows
    size: int
    # How many of these rows are on the labelled side.
    on_labelled_side: int

    def budget(self, max_error: float) -> int:
        """How many labels may end wrong."""
        return math.floor(round(max_error * self.size, 9))


def list_rows_to_label(rows: Rows, as_read: Labels, first_read: Rows, seed: int) -> Job:
    """`as_read` has no corrections yet, so its only answered rows are the first sample."""
    row = np.flatnonzero(as_read.row_sources() != LabelSource.GIVEN)
    ids = rows.table.id.take(row)
    lot = random_numbers(ids.to_pylist(), seed)
    place = positions(ids, first_read.table.id)
    return Job(
        table=JobRows({"row": row, "lot": lot, "place_in_input": place}),
        size=len(row),
        on_labelled_side=int(np.sum(row < rows.counts.labelled)),
    )


@dataclass(frozen=True)
class Progress:
    """For each row of the job."""

    classes: list[str]
    # The answered class, or -1.
    answer: np.ndarray
    # The answer is "None of these".
    has_no_class: np.ndarray
    # Nobody could tell.
    is_unknown: np.ndarray

    @staticmethod
    def of(job: Job, answers: Answers, total: int) -> "Progress":
        row = job.table.row
        return Progress(
            answers.classes,
            answers.labels(total)[row],
            answers.marks(total, "none")[row],
            answers.marks(total, "unsure")[row],
        )

    @property
    def is_told(self) -> np.ndarray:
        return (self.answer >= 0) | self.has_no_class

    @property
    def is_open(self) -> np.ndarray:
        """A row on which the answers disagree is open too."""
        return ~(self.is_told | self.is_unknown)

    def random_rows(self, lot: np.ndarray) -> np.ndarray:
        """The answered start of the random order."""
        order = np.argsort(lot)
        return order[np.logical_and.accumulate(~self.is_open[order])]

    def cannot_finish(self, lot: np.ndarray, budget: int) -> bool:
        """Whether nobody can tell over `budget` rows, by the answers so far or by a random part."""
        random = self.random_rows(lot)
        unknown = int(self.is_unknown[random].sum())
        return self.is_unknown.sum() > budget or is_out_of_reach(
            len(lot), budget, len(random), unknown
        )
