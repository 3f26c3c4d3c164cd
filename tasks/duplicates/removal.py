"""Duplicate removal: of exact duplicates one labelled row stays, and near copies are linked."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.dataset.rows import Rows
from tasks.duplicates.result import Duplicates, DuplicateTable, Links, NearPairs, Unusable
from tasks.engine.checks import always_between, unique
from tasks.images.scanning import Images
from tasks.io.formats import read_sheet
from tasks.io.joining import join_pairs
from tasks.methods.duplicates import find_duplicates
from tasks.paths import Source
from tasks.problems import Notice, a_few, counted
from tasks.settings.sections import Dialect
from tasks.summary import DuplicateCounts

# A cluster of near copies with more rows than both of these is probably a template.
LARGE_CLUSTER, LARGE_SHARE = 50, 0.02


def remove_duplicates(
    rows: Rows,
    pairs_file: Source | None,
    dialect: Dialect,
    images: Images | None,
    links: list[Links],
    drop: bool,
) -> Duplicates:
    ids, labelled = rows.table.id, rows.counts.labelled
    pairs = np.empty((0, 2), int)
    unknown: list[str] = []
    if pairs_file:
        pairs, unknown = join_pairs(read_sheet(pairs_file.path, [], dialect), ids)
    same = ([rows.table.same] if rows.has_same else []) + ([images.same_file()] if images else [])
    near = pd.concat([found.table.to_pandas() for found in links]) if links else None
    near_pairs = pairs[:0] if near is None else near[["row", "other"]].to_numpy()
    # A row that can't be used must not be the one of its cluster that stays.
    unusable = np.flatnonzero(images.unusable()) if images else np.empty(0, int)
    if len(unusable):
        same = [np.where(np.isin(np.arange(len(key)), unusable), -1, key) for key in same]
    pairs = pairs[((pairs >= 0) & ~np.isin(pairs, unusable)).all(axis=1)]
    label = rows.table.label.copy()
    if rows.boxes and (same or len(pairs)):
        label[:labelled] = rows.boxes.content_codes(labelled)
    found = find_duplicates(rows.table.rank, labelled, label, pairs, same, near_pairs, drop)
    if rows.boxes:  # A near copy's boxes differ by nature.
        found["labels_differ"] &= found.cluster.isin(found.cluster[found.status == "conflict"])
    found.insert(0, "id", ids.take(pa.array(found.row)).to_pandas())
    staying = found.cluster[found.status.isin(["kept", "conflict", "linked"])]
    found.insert(4, "cluster_lost", ~found.cluster.isin(staying))

    counts = found.status.value_counts()
    conflicts = found.id[found.labels_differ & found.status.isin(["conflict", "linked"])]
    checks = [unique("row"), *always_between("row", 0, len(ids) - 1)]
    return Duplicates(
        table=DuplicateTable(found, len(found), checks),
        near_pairs=None if near is None else _named(near, ids),
        unusable=Unusable({"row": unusable}),
        searched=bool(pairs_file or same or links),
        counts=DuplicateCounts(
            clusters=found.cluster.nunique(),
            labelled_rows_left=labelled - counts.get("dropped", 0) - np.sum(unusable < labelled),
            dropped=counts.get("dropped", 0),
            linked=counts.get("linked", 0),
            conflicting=len(conflicts),
            unlabelled_copies=counts.get("copy", 0),
            unlabelled_known=counts.get("known", 0),
            unknown_ids=len(unknown),
        ),
        notices=_notices(conflicts, unknown) + (_template_notices(found, rows) if links else []),
    )


def _named(near: pd.DataFrame, ids: pa.ChunkedArray) -> NearPairs:
    ends = {"id": ids.take(near.row.to_numpy()), "other": ids.take(near.other.to_numpy())}
    return NearPairs(ends | {"similarity": near.similarity.to_numpy()}, len(near))


def _notices(conflicts: pd.Series, unknown: list[str]) -> list[Notice]:
    notices = []
    if len(conflicts):
        message = (
            f"{len(conflicts):,} duplicate rows disagree on their label, so all stay, each cluster "
            f"in one fold: {a_few(sorted(conflicts))}."
        )
        notices.append(Notice("conflicting-duplicates", message))
    if unknown:
        message = f"The duplicates list names {counted(len(unknown), 'id')} that no table has, "
        notices.append(Notice("unknown-ids", f"{message}ignored: {a_few(sorted(unknown))}."))
    return notices


def _template_notices(found: pd.DataFrame, rows: Rows) -> list[Notice]:
    sizes = found.groupby("cluster").exact.nunique()
    if not len(sizes) or sizes.max() <= max(LARGE_CLUSTER, min(LARGE_SHARE * rows.total, 1000)):
        return []
    message = (
        f"One cluster of near copies has {sizes.max():,} rows, such as "
        f"{a_few(found.id[found.cluster == sizes.idxmax()], 3)}. That is more likely a template, a "
        "form or a fixed camera than copies. All of it shares one fold."
    )
    return [Notice("large-cluster", message)]
