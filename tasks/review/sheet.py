"""The review sheet: the rows that are most worth a person's time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.dataset.rows import Rows
from tasks.engine.checks import unique
from tasks.engine.results import Result
from tasks.engine.tables import TEXT, ArrowColumn, Column, Table
from tasks.io.patterns import matching
from tasks.io.text import positions
from tasks.io.widening import as_type, common_type
from tasks.methods.labels.spot_check import in_sample_order
from tasks.methods.linking import link
from tasks.review.answers import Answers
from tasks.review.numbers import row_key
from tasks.review.repair import CheckedLabels
from tasks.review.suspects import Suspects
from tasks.settings.sections import ReviewSettings, Settings
from tasks.summary import ReviewSummary

UNCERTAIN_A_UNIT = 3
WORTH_ASKING = ["models-disagree", "below-threshold", "target-unreachable"]


class ReviewTable(Table):
    """Each row that is still to be looked at; with `[review]`, and always as CSV too."""

    name, published, for_people = "review", True, True
    id = ArrowColumn(TEXT, filled=True)
    why = Column(TEXT, values=("spot-check", "uncertain", "suspect"))
    answer = ArrowColumn(TEXT, "empty: for a class, or `?`")
    own = Column(None, "without labels and scores, which would steer you", name="<your columns>")
    row_key = ArrowColumn(TEXT, "finds the row if a spreadsheet changes its id")

    @staticmethod
    def of(
        ids: pa.ChunkedArray, why: list[str], own: Mapping[str, pa.ChunkedArray]
    ) -> "ReviewTable":
        columns = {"id": ids, "why": pa.array(why, TEXT), "answer": pa.nulls(len(why), TEXT)}
        for name, cells in own.items():
            while name.strip().lower() in (*columns, "row_key") or name in columns:
                name += "_input"
            columns[name] = cells
        columns["row_key"] = pa.array(map(row_key, ids.to_pylist()), TEXT)
        return ReviewTable(columns, len(why), [unique("id")])


class Review(Result):
    stage = "review"
    table: ReviewTable
    summary: ReviewSummary


def write_review(
    rows: Rows,
    labels: CheckedLabels,
    suspects: Suspects,
    answers: Answers,
    settings: ReviewSettings,
    hidden: list[str],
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
    why = [name for name, found in asked.items() for _ in found]
    return Review(
        table=ReviewTable.of(rows.table.id.take(chosen), why, _own(rows, chosen, hidden)),
        summary=ReviewSummary(
            to_answer={name: len(found) for name, found in asked.items()},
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


def hidden_columns(settings: Settings, rows: Rows) -> list[str]:
    """The id, which the sheet has anyway, and what would steer an answer."""
    data, scores = settings.data, settings.scores and settings.scores.unlabelled
    hidden = [name for name in (data.id, data.label) if name]
    if scores and scores.files in (None, data.unlabelled):
        columns = rows.copies[rows.paths["unlabelled"]].columns
        hidden += matching(scores.column or "", columns, ignore_case=True)
    return hidden


def _own(rows: Rows, chosen: np.ndarray, hidden: list[str]) -> dict[str, pa.ChunkedArray]:
    """The unlabelled table's columns. Those of the labelled table alone might give a label away."""
    names = [name for name in rows.copies[rows.paths["unlabelled"]].columns if name not in hidden]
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
