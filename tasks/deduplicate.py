"""Duplicate removal: of each cluster of duplicates, one labelled row stays."""

import numpy as np
import pyarrow as pa

from tasks.inputs.files import Source
from tasks.inputs.formats import read_sheet
from tasks.inputs.joining import join_pairs
from tasks.inputs.settings import Dialect
from tasks.methods.duplicates import find_duplicates
from tasks.problems import a_few, counted, notice
from tasks.quality.contract import always_between, exactly, never, one_of, unique
from tasks.storage.results import Result, Stored, Table
from tasks.storage.rows import row_ids

STATUSES = ("kept", "dropped", "conflict", "copy", "known")


def remove_duplicates(tables: Stored, pairs_file: Source | None, dialect: Dialect) -> Result:
    ids, labelled = row_ids(tables), tables.facts["labelled"]
    pairs = np.empty((0, 2), int)
    unknown: list[str] = []
    if pairs_file:
        pairs, unknown = join_pairs(read_sheet(pairs_file.path, [], dialect), ids)
    same = [tables.array("rows", "same")] if tables.facts["same"] else []
    rank, label = tables.array("rows", "rank"), tables.array("rows", "label")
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
        notices.append(notice("conflicting-duplicates", message))
    if unknown:
        message = f"The duplicates list names {counted(len(unknown), 'id')} that no table has, "
        notices.append(notice("unknown-ids", f"{message}ignored: {a_few(sorted(unknown))}."))
    checks = [
        exactly(len(found)),
        unique("row"),
        *always_between("row", 0, len(ids) - 1),
        one_of("status", STATUSES),
        never("cluster_lost"),
    ]
    facts = {
        "clusters": found.cluster.nunique(),
        "labelled_rows_left": labelled - counts["dropped"],
        "dropped": counts["dropped"],
        "conflicting": conflicts,
        "unlabelled_copies": counts["copy"],
        "unlabelled_known": counts["known"],
        "unknown_ids": len(unknown),
    }
    return Result({"duplicates": Table(found, checks, "stages/duplicates")}, facts, notices)
