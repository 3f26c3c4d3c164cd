"""The review sheet: the rows that are most worth a person's time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.dataset.rows import Rows
from tasks.engine.checks import unique
from tasks.engine.results import Result
from tasks.engine.tables import TEXT, ArrowColumn, Column, Table
from tasks.images.scanning import Images
from tasks.io.text import positions
from tasks.io.widening import as_type, common_type
from tasks.methods.labels.spot_check import in_sample_order
from tasks.methods.linking import link
from tasks.review.answer_files import SHEET_COLUMNS
from tasks.review.answers import Answers
from tasks.review.repair import CheckedLabels
from tasks.review.row_keys import row_key
from tasks.review.shown import shown_cells
from tasks.review.suspects import Suspects
from tasks.settings.sections import ReviewSettings
from tasks.summary import ReviewSummary

UNCERTAIN_A_UNIT = 3
WORTH_ASKING = ["models-disagree", "below-threshold", "target-unreachable"]


class ReviewTable(Table):
    """Each row that is still to be looked at; with `[review]`, and always as CSV too."""

    name, published, for_people = "review", True, True
    id = ArrowColumn(TEXT, filled=True)
    why = Column(TEXT, values=("spot-check", "uncertain", "suspect"))
    answer = ArrowColumn(TEXT, "empty: for a class, or `?`")
    shown = Column(None, "without labels and scores, which would steer you", name="<your columns>")
    row_key = ArrowColumn(TEXT, "ties the answer to what was shown; keep it")

    @staticmethod
    def of(
        ids: pa.ChunkedArray,
        why: list[str],
        shown: Mapping[str, pa.ChunkedArray],
        cells: list[dict],
    ) -> "ReviewTable":
        """`cells` holds what each row's answer is tied to."""
        columns = {"id": ids, "why": pa.array(why, TEXT), "answer": pa.nulls(len(why), TEXT)}
        for name, values in shown.items():
            while name.strip().lower() in (*columns, *SHEET_COLUMNS) or name in columns:
                name += "_input"
            columns[name] = values
        columns["row_key"] = pa.array(map(row_key, ids.to_pylist(), cells), TEXT)
        return ReviewTable(columns, len(why), [unique("id")])


class Review(Result):
    stage = "review"
    table: ReviewTable
    summary: ReviewSummary


def write_review(
    rows: Rows,
    images: Images | None,
    labels: CheckedLabels,
    suspects: Suspects,
    answers: Answers,
    settings: ReviewSettings,
    columns: list[str],
) -> Review:
    settled, start = answers.settled(rows.total), rows.counts.labelled
    place = labels.sample.place
    sampled = in_sample_order(place) + start
    doubted = positions(suspects.table.id, rows.table.id)
    free = ~settled[rows.unlabelled] & np.isnan(place)
    split = np.setdiff1d(np.flatnonzero(answers.marks(rows.total, "split")), sampled)
    asked = {
        "spot-check": sampled[~settled[sampled]],
        "suspect": _first(split[split < start], doubted[~settled[doubted]], settings.suspects),
        "uncertain": _first(
            split[split >= start], _uncertain(rows, labels, free) + start, settings.ask
        ),
    }
    chosen = np.concatenate(list(asked.values()))
    why = [name for name, listed in asked.items() for _ in listed]
    cells = shown_cells(rows, images, columns, chosen)
    return Review(
        table=ReviewTable.of(
            rows.table.id.take(chosen), why, _values(rows, chosen, columns), cells
        ),
        summary=ReviewSummary(
            to_answer={name: len(listed) for name, listed in asked.items()},
            answered=len(answers.verdicts.row),
            corrected=answers.corrected,
        ),
    )


def _first(always: np.ndarray, ranked: np.ndarray, count: int) -> np.ndarray:
    return np.append(always, ranked[~np.isin(ranked, always)][:count]).astype(int)


def _uncertain(rows: Rows, labels: CheckedLabels, free: np.ndarray) -> np.ndarray:
    """Unlabelled rows without a label, by the margin between their two likeliest classes."""
    table = labels.table.to_pandas()
    open_rows = np.flatnonzero(free & table.reason.isin(WORTH_ASKING).to_numpy())
    p = np.sort(table[[f"p_{name}" for name in rows.classes]].to_numpy()[open_rows], axis=1)
    order = open_rows[
        np.lexsort([rows.table.rank[rows.unlabelled][open_rows], p[:, -1] - p[:, -2]])
    ]
    keys = [key[rows.unlabelled] for key in rows.group_keys().values()]
    unit = pd.Series(link(len(free), keys)[order])
    return order[unit.groupby(unit).cumcount() < UNCERTAIN_A_UNIT]


def _values(rows: Rows, chosen: np.ndarray, names: list[str]) -> dict[str, pa.ChunkedArray]:
    """The chosen rows' columns, from both tables."""
    start, known = rows.counts.labelled, set(rows.copies[rows.paths["labelled"]].columns)
    old = rows.own_table("labelled").rows_at(
        chosen[chosen < start], [n for n in names if n in known]
    )
    new = rows.own_table("unlabelled").rows_at(chosen[chosen >= start] - start, names)
    back = np.argsort(np.argsort(chosen >= start, kind="stable"))
    columns = {}
    for name in names:
        parts = [
            old[name] if name in known else pa.chunked_array([pa.nulls(np.sum(chosen < start))])
        ]
        parts.append(new[name])
        kind = common_type(parts)
        cells = [chunk for part in parts for chunk in as_type(part, kind).chunks]
        columns[name] = pa.chunked_array(cells, kind).take(back)
    return columns
