"""Fold allocation from scratch: what a first run or --rebalance gives, and its comparisons."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from tasks.inputs.settings import Folds
from tasks.methods.folds.carry import can_fill, majority_folds
from tasks.methods.folds.problem import METHODS, Problem, choose_count
from tasks.problems import DataError, Notice, a_few, counted, notice
from tasks.quality.contract import covers, exactly
from tasks.storage.results import Result, Stored, Table
from tasks.storage.rows import row_ids

DEFAULT_COUNT = 5


def load_problem(units: Stored, seed: int) -> Problem:
    unit, quantity, amount = (column.to_numpy() for column in units.table("amounts").columns)
    shape = units.facts["units"], len(units.facts["quantities"])
    whole = np.zeros(shape[0], np.int32)
    whole[units.array("members", "unit")] = units.array("members", "whole")
    amounts = sparse.csr_array((amount, (unit, quantity)), shape=shape)
    return Problem(amounts, units.frame("sizes"), whole, seed)


def allocate_folds(
    tables: Stored, units: Stored, coverage: Stored | None, settings: Folds, seed: int
) -> Result:
    """`coverage` is given when scores are per fold, since the models' folds must then be kept."""
    problem = load_problem(units, seed)
    adopted, names, origin, notices = _adopt(tables, units, coverage, settings)
    auto = settings.count == "auto" and not names
    comparison = problem.compare_counts(thorough=auto)
    if names:
        count = len(names)
    elif auto:
        most = problem.units_for(settings.method).max() + 1
        count = choose_count(comparison[comparison["count"] <= most]) if most > 2 else 2
    else:
        count = int(settings.count or DEFAULT_COUNT)

    fold = problem.solve(settings.method, count, adopted)
    columns = {"adopted": adopted, "fold": fold}
    for method in METHODS:
        if method == settings.method and not names:
            columns[method] = fold
        elif problem.units_for(method).max() + 1 >= count:
            columns[method] = problem.solve(method, count)
    measured = {m: problem.measure(columns[m], count) for m in METHODS if m in columns}
    # The table's searches are brief, so the full one's result stands in for its own count.
    rows = {row["count"]: row for row in comparison.to_dict("records")}
    rows[count] = {"count": count, **measured["balanced"]}
    comparison = pd.DataFrame([rows[key] for key in sorted(rows)])
    methods = pd.DataFrame([{"method": method, **row} for method, row in measured.items()])
    contract = [exactly(len(fold)), covers("fold", range(count))]
    return Result(
        tables={
            "units": Table(pa.table(columns), contract),
            "counts": Table(comparison, [], "stages/fold_counts"),
            "methods": Table(methods, [], "stages/fold_methods"),
        },
        facts={
            "count": count,
            "method": settings.method,
            "seed": seed,
            "origin": origin,
            "auto": auto,
            "floor": problem.floor(count),
            "imbalance": problem.measure(fold, count)["imbalance"],
            "methods": {method: row["imbalance"] for method, row in measured.items()},
        },
        notices=notices,
    )


def _adopt(
    tables: Stored, units: Stored, coverage: Stored | None, settings: Folds
) -> tuple[np.ndarray, list[str], str | None, list[Notice]]:
    """The units' given folds (-1 for none), their names, where they come from, and warnings."""
    unit, kept = units.array("members", "unit"), units.array("members", "kept")
    names, given = tables.facts["keep"], tables.array("steering", "keep")
    origin, notices = f"column {settings.keep!r} (folds.keep)", []
    if coverage:
        own_names, own = coverage.facts["fold_names"], coverage.array("labelled", "fold")
        renamed = np.array([*(own_names.index(n) if n in own_names else -1 for n in names), -1])
        stated, given = given >= 0, renamed[given]
        if differing := np.count_nonzero((given != own) & stated & (own >= 0)):
            message = f"The models' own folds win over {origin} on {counted(differing, 'row')}."
            notices.append(notice("model-folds", message))
        settled = np.isin(unit, unit[own >= 0])
        names, given, origin = (
            own_names,
            np.where(settled, own, given),
            "the models' own folds (scores.fold)",
        )
    given = np.where(kept, given, -1)
    adopted = majority_folds(unit, given, units.facts["units"])
    if not names:
        return adopted, [], None, []

    if len(strays := np.flatnonzero((given >= 0) & (given != adopted[unit]))):
        raise DataError(
            f"In {origin}, {counted(len(np.unique(unit[strays])), 'unit')} of rows that must stay "
            f"together lie in several folds, which leaks. {counted(len(strays), 'row')} apart from "
            "their group, duplicates or sub-sequence (with its nearest background frames): "
            f"{a_few(row_ids(tables).take(strays[:6]).to_pylist())}. "
            "Make those folds again with the groups kept whole; `labelfold audit` shows the leaks."
        )
    if settings.count not in (None, "auto", len(names)):
        raise DataError(
            f"folds.count is {settings.count}, but there are {len(names)} in {origin}. Remove "
            "folds.count."
        )
    if len(names) < 2 or not can_fill(adopted, len(names)):
        raise DataError(
            f"{origin.capitalize()} must fill two folds or more and leave none empty, but has "
            f"{a_few(names)}."
        )
    return adopted, names, origin, notices
