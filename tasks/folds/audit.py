"""The leak audit on stored tables: the folds' guard, and the `audit` command."""

import numpy as np
import pyarrow as pa
from pydantic import BaseModel
from scipy import sparse

from tasks.duplicates.result import CLUSTERS, Duplicates
from tasks.engine.results import Result
from tasks.folds.separations.choice import Separations
from tasks.folds.separations.protocol import Split
from tasks.folds.units import Units, balanced_quantities, fold_table
from tasks.formats import lists
from tasks.formats.part_names import role_of
from tasks.formats.raw_table import RawTable
from tasks.formats.text import TEXT, positions
from tasks.ingestion.split_columns import further_splits
from tasks.ingestion.strata import encode_folds
from tasks.labels.kind import LabelKind
from tasks.labels.labels import Labels
from tasks.methods.folds.quantities import imbalance
from tasks.methods.leaks import (
    Leak,
    crossing,
    unguarded,
)
from tasks.problems import DataError, Notice
from tasks.rows import Rows
from tasks.settings.sections import DataSettings
from tasks.summary import FoldTotals

EXAMPLES = 10


class LeakReport(BaseModel):
    count: int
    rows: int
    ids: list[str]


class Audit(Result):
    """Its fields are the keys of `audit --json`."""

    stage = "audit"
    column: str
    count: int
    rows_without_fold: int
    leaks: int
    checked: list[str]
    crossing: dict[str, LeakReport]
    shared_with_unlabelled: dict[str, LeakReport]
    # For each fold, how many of its rows have a copy among those that its model trains on.
    copy_in_training: dict[str, int]
    imbalance: float
    floor: float
    table: FoldTotals


def find_leaks(
    rows: Rows, duplicates: Duplicates, separations: Separations, split: Split
) -> dict[str, Leak]:
    """Every kind of leak between the labelled rows' folds."""
    ties = duplicates.ties(rows)
    leaks = {name: crossing(key[rows.labelled], split.fold) for name, key in ties.items()}
    if separations.time_embargo is not None:
        withheld_pairs = split.withheld_pairs()
        for name, key in ties.items():
            trained_key = np.where(split.trained, key[rows.labelled], -1)
            leaking = leaks[name].rows | unguarded(trained_key, split.fold, withheld_pairs)
            leaks[name] = Leak(len(np.unique(trained_key[leaking])), leaking)
    for separation in separations.of(rows):
        leaks |= separation.leaks(split)
    return leaks


def separation_warnings(rows: Rows, separations: Separations, split: Split) -> list[Notice]:
    return [notice for each in separations.of(rows) for notice in each.warnings(split)]


def leaks_checked(rows: Rows, duplicates: Duplicates, leaks: dict[str, Leak]) -> list[str]:
    """The kinds of leak that were looked for, without keys that no labelled row has."""
    empty = [name for name, key in duplicates.ties(rows).items() if key[rows.labelled].max() < 0]
    empty = [name for name in empty if name != CLUSTERS or not duplicates.searched]
    return [name for name in leaks if name not in empty]


def audit_column(
    rows: Rows,
    labels: Labels,
    kind: LabelKind,
    duplicates: Duplicates,
    units: Units,
    data: DataSettings,
    separations: Separations,
    column: str,
) -> Audit:
    """Check the folds in a `column` of the labelled table for leaks and for balance."""
    raw_table = rows.raw_table(data.labelled, data)
    raw_table.require(column, "--column")
    fold, names = encode_folds(
        raw_table.cells_as_names(column), f"{raw_table.path}, column {column!r}"
    )
    other_splits = further_splits(raw_table, column, data)
    if len(names) < 2 and not other_splits:
        raise DataError(f"{raw_table.path}: column {column!r} must name two folds or more.")
    withheld = _read_withheld(raw_table, names)
    ids = rows.table.id

    def report_of(leak: Leak) -> LeakReport:
        examples = ids.take(np.flatnonzero(leak.rows)[:EXAMPLES]).to_pylist()
        return LeakReport(count=leak.count, rows=leak.rows.sum(), ids=examples)

    only_trained = (fold < 0) & (separations.time_embargo is not None)
    split = Split(fold, only_trained, withheld, is_users=True)
    leaks = find_leaks(rows, duplicates, separations, split)
    if other_splits:
        repeated = np.any(list(other_splits.values()), axis=0)
        leaks["images listed in several splits"] = Leak(int(repeated.sum()), repeated)
    side = (np.arange(len(ids)) >= raw_table.rows).astype(np.int8)
    keys = duplicates.ties(rows) if data.unlabelled else {}
    quantities = balanced_quantities(
        rows, labels, kind, np.maximum(fold, 0), fold >= 0, separations.video(rows)
    )
    totals = quantities.amounts.toarray()
    floor = units.allocator(0).floor(len(names))
    if not any(leak.count for leak in leaks.values()):
        # A split without leaks can beat the floor, since units also bind background frames that are
        # free to move.
        floor = min(floor, imbalance(totals))
    copy_in_training = {}
    if duplicates.searched:
        cluster = duplicates.cluster_key(rows)[rows.labelled]
        copy_in_training = _copies_in_training(cluster, fold, names)
    return Audit(
        column=column,
        count=len(names),
        rows_without_fold=int(np.sum(fold < 0)),
        leaks=_count_once(leaks, rows),
        checked=leaks_checked(rows, duplicates, leaks),
        crossing={name: report_of(leak) for name, leak in leaks.items()},
        shared_with_unlabelled={n: report_of(crossing(key, side)) for n, key in keys.items()},
        copy_in_training=copy_in_training,
        imbalance=imbalance(totals),
        floor=floor,
        table=fold_table(totals, quantities.names, quantities.in_fold_table(), names),
        notices=separation_warnings(rows, separations, split),
    )


def _read_withheld(raw_table: RawTable, fold_names: list[str]) -> sparse.csr_array:
    """The column `withheld_from` as a mask (rows, folds); all false if there is no such column."""
    shape = raw_table.rows, len(fold_names)
    cells = (
        lists.several_labels(raw_table, "withheld_from")
        if raw_table.find("withheld_from")
        else None
    )
    if not cells:
        return sparse.csr_array(shape, dtype=bool)
    row, items = lists.flatten(cells)
    fold = positions(items, pa.chunked_array([fold_names], TEXT))
    known = fold >= 0
    return sparse.csr_array((np.ones(known.sum(), bool), (row[known], fold[known])), shape=shape)


def _count_once(leaks: dict[str, Leak], rows: Rows) -> int:
    """The number of leaks. Columns of shared ids report the same leaks, which count once.

    So does a row that several kinds of leak report by itself, such as one that is both inside the
    embargo and too near to another fold.
    """
    keys = {f"{name} groups": key[rows.labelled] for name, key in rows.group_keys().items()}
    single_rows = {name: leak.rows for name, leak in leaks.items() if leak.count == leak.rows.sum()}
    counts = {
        keys[name].tobytes() if name in keys else name: leak.count
        for name, leak in leaks.items()
        if name not in single_rows
    }
    return sum(counts.values()) + int(np.any(list(single_rows.values()), axis=0).sum())


def _copies_in_training(cluster: np.ndarray, fold: np.ndarray, names: list[str]) -> dict[str, int]:
    """For each fold, how many of its rows have a copy in training.

    Training is the split called `train`, if there is one, and otherwise the other folds.
    """
    is_training = np.array([*(role_of(name) == "train" for name in names), False])
    counts = {}
    for index, name in enumerate(names):
        if not is_training[index]:
            training = is_training[fold] if is_training.any() else (fold >= 0) & (fold != index)
            copied = np.isin(cluster, cluster[training & (cluster >= 0)])
            counts[name] = int(np.sum(copied & (fold == index)))
    return counts
