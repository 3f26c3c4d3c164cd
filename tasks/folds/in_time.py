"""What `data.time` means for the folds: their blocks, the embargo, and what groups cost."""

import re

import numpy as np
from scipy import sparse

from tasks.dataset.rows import Rows
from tasks.folds.units import Units
from tasks.methods.folds.in_time import cut_blocks, first_times, last_times, too_late
from tasks.problems import DataError, Notice, SettingsError, a_few, counted
from tasks.scores.ensemble import Coverage
from tasks.settings.sections import SECONDS, SPAN, FoldSettings


def embargo_of(rows: Rows, settings: FoldSettings) -> float | None:
    """In the units of the rows' times. None unless the folds are in time."""
    if settings.method != "time":
        return None
    embargo, numbers = settings.embargo, rows.time_kind == "numbers"
    if embargo and isinstance(embargo, str) == numbers:
        fix = "a number in the same units" if numbers else 'a span with its unit, such as "7d"'
        raise SettingsError(
            f"folds.embargo is {embargo!r}, but data.time holds {rows.time_kind}. Give {fix}."
        )
    if span := re.fullmatch(SPAN, str(embargo)):
        return float(span[1]) * SECONDS[span[2]] * 1e6
    return float(embargo)


def folds_in_time(rows: Rows, units: Units, count: int, coverage: Coverage | None) -> np.ndarray:
    """Each unit's fold. Those of the earliest block, which has none, get `count`."""
    end = _ends(rows, units)
    if (moments := len(np.unique(end))) <= count:
        raise DataError(
            f"{count} folds in time need {count + 1} blocks, but the units (sets of rows that must "
            f"share a fold) end at only {counted(moments, 'different time')}. Lower folds.count, "
            "or use a finer data.time or data.groups."
        )
    fold = (cut_blocks(end, units.sizes.rows, count + 1) - 1) % (count + 1)
    if coverage:
        own = coverage.labelled.fold
        differ = (own >= 0) & (own != fold[units.members.unit])
        if differ.any() or len(coverage.fold_names) != count:
            raise DataError(
                "The per-fold scores come from other folds (scores.fold) than these folds in time. "
                "Train the models on the folds of a run without [scores], or remove folds.method."
            )
    return fold


def withheld_in_time(
    rows: Rows, fold: np.ndarray, count: int, embargo: float
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Labelled rows by folds, and unlabelled ones: the folds that they come too late for."""
    time = rows.table.time
    old, new = time[rows.labelled], time[rows.unlabelled]
    limits = first_times(fold, old, count) - embargo
    return too_late(old, fold, limits), too_late(new, np.full(len(new), -1), limits)


def lost_to_long_units(
    rows: Rows, units: Units, fold: np.ndarray, count: int, embargo: float
) -> int:
    """Rows of earlier blocks that some fold loses, as a unit of its block began before them."""
    time, end = rows.table.time[rows.labelled], _ends(rows, units)[units.members.unit]
    lost = np.zeros(len(time), bool)
    starts = zip(first_times(fold, time, count), first_times(fold, end, count), strict=True)
    for first_row, first_end in starts:
        lost |= (time >= first_row - embargo) & (time < first_end - embargo) & (end < first_end)
    return int(np.sum(lost & units.members.kept))


def require_training_rows(
    rows: Rows, units: Units, fold: np.ndarray, withheld: sparse.csr_array
) -> list[int]:
    """How many labelled rows each fold trains on."""
    kept, time = units.members.kept, rows.table.time[rows.labelled]
    sizes = kept.sum() - np.bincount(fold[fold >= 0]) - withheld[kept].sum(axis=0)
    for empty in np.flatnonzero(sizes == 0):
        own = np.flatnonzero(fold == empty)
        first = own[np.lexsort([rows.table.rank[own], time[own]])[0]]
        cause = (
            "Its group lives from the start into that fold's block. Use finer data.groups, leave "
            "out such groups' early rows, or choose another folds.method."
            if time[first] == time[kept].min()
            else "The embargo covers all that do. Shorten it, or lower folds.count."
        )
        raise DataError(
            f"Fold {empty} has nothing to train on: it may only use rows that precede its first "
            f"one, {a_few([rows.table.id[first].as_py()])}. {cause}"
        )
    return sizes.tolist()


def later_rows(rows: Rows) -> list[Notice]:
    """For folds that ignore time."""
    if not rows.time_kind:
        return []
    old, new = rows.table.time[rows.labelled], rows.table.time[rows.unlabelled]
    new = new[~np.isnan(new)]
    if not len(new) or new.min() < old.max() or new.max() == old.max():
        return []
    message = (
        "The unlabelled rows all come after the labelled ones, but the folds mix early and late "
        "rows, so scores and precision estimates may be too high. Spot-check the labels with "
        'review.check, and consider folds.method = "time".'
    )
    return [Notice("later-rows", message)]


def _ends(rows: Rows, units: Units) -> np.ndarray:
    kept = units.members.kept
    return last_times(units.members.unit[kept], rows.table.time[rows.labelled][kept], units.count)
