"""The run's folds: kept from the last run where possible, and audited for leaks."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from tasks.allocation import load_problem
from tasks.audit import find_leaks, keys_of
from tasks.carrying import carry_folds
from tasks.inputs.settings import Sequences
from tasks.methods.folds.problem import GOOD_ENOUGH, METHODS, Problem
from tasks.methods.folds.quantities import fold_totals, imbalance
from tasks.methods.folds.sequences import (
    first_of_frame,
    nearby_folds,
    require_training_rows,
    thin_background,
)
from tasks.methods.linking import linked_folds
from tasks.problems import Notice, a_few, notice
from tasks.quality.contract import covers, exactly, filled, never
from tasks.storage.kept_folds import ASSIGNMENT, KeptFolds
from tasks.storage.results import Result, Stored, Table
from tasks.storage.rows import fold_lists, frames_of, identifier, row_ids, side
from tasks.units import fold_table


def settle_folds(
    tables: Stored,
    duplicates: Stored,
    units: Stored,
    allocation: Stored,
    last: KeptFolds,
    video: Sequences | None,
) -> Result:
    method, problem = allocation.facts["method"], load_problem(units, allocation.facts["seed"])
    carried = carry_folds(tables, units, allocation, problem, method, last)
    count, unit, kept = (
        carried.count,
        units.array("members", "unit"),
        units.array("members", "kept"),
    )
    fold = np.where(kept, carried.fold[unit], -1).astype(np.int32)
    withheld, validate = _withheld(tables, duplicates, video, fold, count), kept.copy()
    totals = fold_totals(problem.amounts, carried.fold, count)
    table = fold_table(totals, units.facts["quantities"], range(count))
    if video and video.background is not None:
        sequence, frame, objects = frames_of(tables)[side(tables, True)][kept].to_numpy().T
        validate[kept] = thin_background(sequence, frame, objects, fold[kept], video.background)
        frames = first_of_frame(sequence, frame, validate[kept])
        annotated = first_of_frame(sequence, frame, objects > 0)
        for row in table:
            held = fold[kept] == row["fold"]
            row["background"] = 1 - np.sum(held & annotated) / np.sum(held & frames)

    own = withheld[: len(fold)]
    if video:
        require_training_rows(fold[kept], own[kept], video.embargo)
    leaks = find_leaks(tables, duplicates, video, fold, own)
    labelled = pa.table(
        {"unit": unit, "fold": fold, "withheld_from": fold_lists(own), "validate": validate}
    )
    published = labelled.add_column(0, "id", row_ids(tables, True)).filter(kept)
    others = allocation.frame("units")
    by_method = {"fold": carried.fold}
    by_method |= {
        name.replace("-", "_"): others[name].to_numpy() for name in METHODS if name in others
    }
    floor = (
        allocation.facts["floor"] if count == allocation.facts["count"] else problem.floor(count)
    )
    facts = {
        "count": count,
        "method": "adopted" if allocation.facts["origin"] else method,
        "imbalance": imbalance(totals),
        "floor": min(floor, imbalance(totals)),  # They can only differ that way by rounding.
        "leaks": sum(leak.count for leak in leaks.values()),
        "moved": carried.moved,
        "rebalanced_imbalance": allocation.facts["imbalance"],
        "methods": allocation.facts["methods"],
        "rows": kept.sum(),
        "units": units.facts["units"],
        "subsequences": units.facts.get("subsequences"),
        "withheld_rows": np.count_nonzero(np.diff(own.indptr)[kept]),
        "heaviest_unit": _heaviest_unit(tables, units, problem, count),
        "table": table,
        "as_allocated": carried.as_allocated,
    }
    return Result(
        tables={
            "folds": Table(
                published,
                [exactly(int(kept.sum())), filled("id"), covers("fold", range(count))],
                "folds",
            ),
            "leaks": Table(
                pa.table({name: leak.rows for name, leak in leaks.items()}),
                [exactly(len(fold)), *(never(name, f"The folds leak: {name}.") for name in leaks)],
                identify=identifier(tables),
            ),
            "labelled": Table(labelled, []),
            "unlabelled": Table(pa.table({"withheld_from": fold_lists(withheld[len(fold) :])}), []),
            "assignment": Table(carried.assignment, [], ASSIGNMENT),
            "units": Table(problem.sizes.assign(**by_method), [], "stages/units"),
            "totals": Table(_totals(problem, units, by_method), [], "stages/fold_totals"),
        },
        facts=facts,
        notices=carried.notices + _balance_notices(facts, totals, units.facts["quantities"]),
    )


def _withheld(
    tables: Stored, duplicates: Stored, video: Sequences | None, fold: np.ndarray, count: int
) -> sparse.csr_array:
    """All rows by folds: whose model must not train on the row, besides its own fold's."""
    fold = np.append(fold, np.full(tables.facts["unlabelled"], -1, np.int32))
    unlabelled = np.arange(len(fold)) >= tables.facts["labelled"]
    withheld = sparse.csr_array((len(fold), count), dtype=bool)
    if unlabelled.any():
        withheld = linked_folds(list(keys_of(tables, duplicates).values()), fold, unlabelled, count)
    if video:
        sequence, frame, _ = frames_of(tables).to_numpy().T
        # An unlabelled row with no frame number could lie anywhere in its sequence.
        if (adrift := frame < 0).any():
            whole = np.where(unlabelled & ~adrift, -1, sequence)
            withheld = withheld + linked_folds([whole], fold, adrift, count)
        sequence = np.where((sequence < 0) | adrift, sequence.max() + 1, sequence)
        # An unlabelled frame may hold objects, which would tie it to any frame within the gap.
        reach = np.where(unlabelled, max(video.embargo, video.gap + 1), video.embargo)
        withheld = withheld + nearby_folds(sequence, frame, fold, count, reach)
    return withheld


def _totals(problem: Problem, units: Stored, by_method: dict[str, np.ndarray]) -> pd.DataFrame:
    """Each fold's rows, objects and rarest class, under this run's folds and each method's."""
    classes = [i for i, name in enumerate(units.facts["quantities"]) if name.startswith("class ")]
    rarest = min(classes, key=problem.amounts.sum(axis=0).__getitem__, default=None)
    parts = []
    for method, fold in by_method.items():
        count = int(fold.max()) + 1
        part = problem.by_fold(fold, count).reset_index(names="fold")
        if rarest is not None:
            part["rarest_class"] = fold_totals(problem.amounts[:, [rarest]], fold, count)[:, 0]
        parts.append(
            part.assign(method="this run" if method == "fold" else method.replace("_", "-"))
        )
    return pd.concat(parts)


def _heaviest_unit(tables: Stored, units: Stored, problem: Problem, count: int) -> dict:
    """The unit that takes the most of a fold's even share of some quantity."""
    cells = problem.amounts.tocoo()
    totals = problem.amounts.sum(axis=0)
    # A lone row of a rare class is the class's doing, not the unit's.
    shares = cells.data * count / totals[cells.col] * (totals[cells.col] >= count)
    cell = int(shares.argmax())
    rows = np.flatnonzero(units.array("members", "unit") == cells.row[cell])
    row = rows[tables.array("rows", "rank")[rows].argmin()]
    copy = tables.table("labelled", tables.facts["key_columns"]).slice(row, 1).to_pylist()
    keys = ", ".join(f"{name} {value}" for name, value in (copy[0] if copy else {}).items())
    if "subsequences" in units.facts:
        frames = tables.array("rows", "frame")[rows]
        keys += f", frames {frames.min()} to {frames.max()}"
    return {
        "unit": cells.row[cell],
        "name": keys or f"row {row_ids(tables)[row].as_py()}",
        "rows": problem.sizes.rows[cells.row[cell]],
        "quantity": units.facts["quantities"][cells.col[cell]],
        "share_of_a_fold": shares[cell],
    }


def _balance_notices(facts: dict, totals: np.ndarray, quantities: list[str]) -> list[Notice]:
    notices = []
    if absent := [quantities[place] for place in np.flatnonzero((totals == 0).any(axis=0))]:
        message = (
            f"Some folds have none of {a_few(absent)}: too few units hold it to reach every fold, "
            "or the method doesn't spread it."
        )
        notices.append(notice("empty-class", message))
    if facts["floor"] > GOOD_ENOUGH:
        unit = facts["heaviest_unit"]
        message = (
            f"No split into {facts['count']} folds can be more even than {facts['floor']:.1%}. The "
            f"heaviest unit ({unit['name']}; {unit['rows']:,} rows) alone holds "
            f"{unit['share_of_a_fold']:.0%} of a fold's share of {unit['quantity']}. "
            'Fewer folds may do better: try folds.count = "auto".'
        )
        notices.append(notice("high-floor", message))
    if facts["imbalance"] > facts["rebalanced_imbalance"] + 0.01:
        message = (
            f"Keeping the earlier folds leaves an imbalance of {facts['imbalance']:.1%}. "
            f"--rebalance would reach {facts['rebalanced_imbalance']:.1%}, but moves rows."
        )
        notices.append(notice("rebalance", message))
    return notices
