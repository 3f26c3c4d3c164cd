"""Duplicate removal: of each cluster of duplicates, one labelled row stays."""

from typing import Literal, get_args

import numpy as np
import pyarrow as pa

from tasks.dataset.rows import Rows
from tasks.engine.checks import always_between, unique
from tasks.engine.results import Result
from tasks.engine.tables import CODE, COUNT, FLAG, TEXT, ArrowColumn, Column, Table
from tasks.io.formats import read_sheet
from tasks.io.joining import join_pairs
from tasks.methods.duplicates import find_duplicates
from tasks.paths import Source
from tasks.problems import Notice, a_few, counted
from tasks.settings.sections import Dialect
from tasks.summary import DuplicateCounts

Status = Literal["kept", "dropped", "conflict", "copy", "known"]
STATUSES = get_args(Status)


class DuplicateTable(Table):
    """Each row that is in a cluster of duplicates."""

    name, published = "stages/duplicates", True
    id = ArrowColumn(TEXT)
    row = Column(COUNT, "its place among the labelled rows and then the unlabelled ones, from 0")
    cluster = Column(CODE)
    status = Column(
        TEXT,
        "labelled: `kept`, `dropped`, or `conflict` where labels differ; unlabelled: `kept`, "
        "`copy` of a kept row, or `known` if it repeats a labelled one",
        values=STATUSES,
    )
    cluster_lost = Column(FLAG, "never true: some row of each cluster stays", values=[False])


class Duplicates(Result):
    stage = "deduplicate"
    table: DuplicateTable
    counts: DuplicateCounts

    def cluster_key(self, rows: Rows) -> np.ndarray:
        """Every row's cluster, or -1."""
        key = np.full(rows.total, -1, np.int32)
        key[self.table.row] = self.table.cluster
        return key

    def with_status(self, rows: Rows, status: Status) -> np.ndarray:
        marked = np.zeros(rows.total, bool)
        marked[self.table.row[self.table.status == status]] = True
        return marked

    def ties(self, rows: Rows) -> dict[str, np.ndarray]:
        """Every key that ties rows together, by the name that messages give it."""
        groups = {f"{name} groups": key for name, key in rows.group_keys().items()}
        return groups | {"duplicate clusters": self.cluster_key(rows)}


def remove_duplicates(rows: Rows, pairs_file: Source | None, dialect: Dialect) -> Duplicates:
    ids, labelled = rows.table.id, rows.counts.labelled
    pairs = np.empty((0, 2), int)
    unknown: list[str] = []
    if pairs_file:
        pairs, unknown = join_pairs(read_sheet(pairs_file.path, [], dialect), ids)
    same = [rows.table.same] if rows.has_same else []
    rank, label = rows.table.rank, rows.table.label
    found = find_duplicates(rank, labelled, label, pairs[(pairs >= 0).all(axis=1)], same)
    found.insert(0, "id", ids.take(pa.array(found.row)).to_pandas())
    found["cluster_lost"] = ~found.cluster.isin(
        found.cluster[found.status.isin(["kept", "conflict"])]
    )

    counts = {status: int((found.status == status).sum()) for status in STATUSES}
    notices = []
    if conflicts := counts["conflict"]:
        message = (
            f"{conflicts:,} duplicate rows disagree on their label, so all stay, each cluster in "
            f"one fold: {a_few(sorted(found.id[found.status == 'conflict']))}."
        )
        notices.append(Notice("conflicting-duplicates", message))
    if unknown:
        message = f"The duplicates list names {counted(len(unknown), 'id')} that no table has, "
        notices.append(Notice("unknown-ids", f"{message}ignored: {a_few(sorted(unknown))}."))
    checks = [unique("row"), *always_between("row", 0, len(ids) - 1)]
    return Duplicates(
        table=DuplicateTable(found, len(found), checks),
        counts=DuplicateCounts(
            clusters=found.cluster.nunique(),
            labelled_rows_left=labelled - counts["dropped"],
            dropped=counts["dropped"],
            conflicting=conflicts,
            unlabelled_copies=counts["copy"],
            unlabelled_known=counts["known"],
            unknown_ids=len(unknown),
        ),
        notices=notices,
    )
