"""Across runs a row keeps its fold, or out-of-fold scores made earlier would become invalid."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tasks.inputs.text import positions
from tasks.methods.folds.carry import can_fill, majority_folds
from tasks.methods.folds.problem import Problem
from tasks.problems import Notice, counted, notice
from tasks.storage.kept_folds import KeptFolds
from tasks.storage.results import Stored, open_parquet
from tasks.storage.rows import side


@dataclass
class Carried:
    """Each unit's fold, and the assignment for the next run to keep."""

    fold: np.ndarray
    count: int
    assignment: pa.Table
    as_allocated: bool
    moved: int = 0
    notices: list[Notice] = field(default_factory=list)


def carry_folds(
    tables: Stored,
    units: Stored,
    allocation: Stored,
    problem: Problem,
    method: str,
    last: KeptFolds,
) -> Carried:
    unit, kept = units.array("members", "unit"), units.array("members", "kept")
    # Row numbers can't be trusted across runs: without ids, a group or a frame finds its rows.
    name = "id" if tables.facts["has_ids"] else "anchor"
    anchors = tables.table("rows", [name])[name][side(tables, True)]

    def assignment(fold: np.ndarray) -> pa.Table:
        return pa.table({"id": anchors, "fold": fold[unit].astype(np.int32)}).drop_null()

    def afresh(reason: str | None) -> Carried:
        message = (
            f"{reason}, so folds start afresh. Scores made on the earlier folds don't fit them."
        )
        notices = [notice("folds-reset", message)] if reason else []
        return Carried(fresh, allocation.facts["count"], assignment(fresh), True, 0, notices)

    fresh, adopted = allocation.array("units", "fold"), allocation.array("units", "adopted")
    if not last.path:
        return afresh(last.reset)
    if anchors.null_count == len(anchors):
        unchanged = last.facts["rows"] == tables.files["labelled"]
        return afresh(
            None if unchanged else "The table changed, and has no data.id to find its rows by"
        )
    count = last.facts["count"]
    if count != allocation.facts["count"] and not allocation.facts["auto"]:
        return afresh(f"The number of folds changed from {count} to {allocation.facts['count']}")

    before = open_parquet(last.path).read()
    place = positions(anchors, before["id"])
    earlier = np.append(before["fold"].to_numpy(), -1)[place]
    owner = problem.units_for(method)
    pinned = majority_folds(owner[unit], earlier, owner.max() + 1)
    if not kept.all():  # Dropped duplicates only have a say where no other row has.
        by_kept = majority_folds(owner[unit[kept]], earlier[kept], len(pinned))
        pinned = np.where(by_kept >= 0, by_kept, pinned)
    given = np.where(adopted >= 0, adopted, pinned[owner])
    if not can_fill(given, count) or not can_fill(pinned, count):
        return afresh("Keeping the folds would leave one empty")
    fold = problem.solve(method, count, given)

    # A row that is away for a run gets its fold back when it returns.
    away = before.filter(pa.array(positions(before["id"], anchors) < 0))
    carried = Carried(
        fold,
        count,
        pa.concat_tables([assignment(fold), away]),
        as_allocated=np.array_equal(fold, fresh) and not len(away),
        moved=int(np.sum(kept & (earlier >= 0) & (earlier != fold[unit]))),
    )
    if carried.moved:
        cause = (
            f"follow {allocation.facts['origin']}"
            if allocation.facts["origin"]
            else "keep rows that are now linked together"
        )
        message = (
            f"{counted(carried.moved, 'row')} changed fold, to {cause}. Earlier scores on them "
            "don't fit."
        )
        carried.notices.append(notice("folds-moved", message))
    if anchors.null_count:
        message = (
            f"{counted(anchors.null_count, 'row')} with no group may have changed fold. Set "
            "data.id, so that the next run can find them."
        )
        carried.notices.append(notice("folds-moved", message))
    return carried
