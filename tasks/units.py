"""Units: the sets of labelled rows that must share a fold, and what each one holds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.inputs.settings import Sequences
from tasks.methods.folds.quantities import Quantities, rows_by_value, total_of, units_by_size
from tasks.methods.folds.sequences import first_of_frame, subsequences
from tasks.methods.linking import link, ranks_of, renumber
from tasks.quality.contract import always_between, exactly
from tasks.storage.results import Result, Stored, Table
from tasks.storage.rows import cluster_key, frames_of, group_keys, identifier, side, with_status


def build_units(
    tables: Stored, duplicates: Stored, video: Sequences | None, group_sizes: bool
) -> Result:
    labelled, rows = side(tables, True), tables.facts["labelled"]
    groups = [key[labelled] for key in group_keys(tables).values()]
    keys = [*groups, _duplicate_links(tables, duplicates)[labelled]]
    kept = ~with_status(tables, duplicates, "dropped")[labelled]
    label = tables.array("rows", "label")[labelled]
    members, order, facts = {"kept": kept}, [*groups, label], {}
    if video:
        frames = frames_of(tables)[labelled]
        sequence, frame, objects = frames.to_numpy().T
        keys.append(subsequences(sequence, frame, objects, video.gap, video.block))
        order = [sequence, frame, *order]
        facts = {"subsequences": len(np.unique(keys[-1][objects > 0]))}
    # Row numbers are no names: without ids, units are ordered by what they hold.
    has_ids = tables.facts["has_ids"]
    rank = tables.array("rows", "rank")[labelled] if has_ids else ranks_of(np.lexsort(order[::-1]))
    members["unit"] = unit = renumber(link(rows, keys), rank)
    # What the classic group k-fold allocates: whole sequences.
    members["whole"] = renumber(link(rows, [unit, sequence]), rank) if video else unit

    count = int(unit.max()) + 1
    sizes = pd.DataFrame({"unit": np.arange(count), "rows": np.bincount(unit[kept])})
    if video:
        sizes["objects"] = np.bincount(unit, objects * kept).astype(np.int64)
        sizes["frames"] = np.bincount(unit, first_of_frame(sequence, frame, kept)).astype(np.int64)
    quantities = quantities_of(tables, unit, kept, video)
    if group_sizes:
        quantities = Quantities.join([quantities, units_by_size(unit[kept])])
    cells = quantities.amounts.tocoo()
    amounts = pa.table({"unit": cells.row, "quantity": cells.col, "amount": cells.data})
    contract = [exactly(rows), *always_between("unit", 0, count - 1)]
    return Result(
        tables={
            "members": Table(pa.table(members), contract, identify=identifier(tables)),
            "sizes": Table(sizes, [exactly(count), *always_between("rows", 1, rows)]),
            "amounts": Table(amounts, []),
        },
        facts={"units": count, "quantities": quantities.names, **facts},
    )


def _duplicate_links(tables: Stored, duplicates: Stored) -> np.ndarray:
    """A cluster joins the groups of its rows, unlabelled ones too."""
    cluster = cluster_key(tables, duplicates)
    if (cluster[side(tables, False)] < 0).all():
        return cluster
    counts = (cluster >= 0) | (np.arange(len(cluster)) < tables.facts["labelled"])
    groups = [np.where(counts, key, -1) for key in group_keys(tables).values()]
    return link(len(cluster), [cluster, *groups])


def quantities_of(
    tables: Stored, unit: np.ndarray, kept: np.ndarray, video: Sequences | None
) -> Quantities:
    """What the `kept` labelled rows add up to in each unit."""
    labelled, count = side(tables, True), unit.max() + 1
    parts = [total_of("rows", unit, kept)]
    if classes := tables.facts["classes"]:
        label = tables.array("rows", "label")[labelled][kept]
        parts.append(rows_by_value([f"class {name}" for name in classes], unit[kept], label, count))
    if video:
        sequence, frame, objects = frames_of(tables)[labelled].to_numpy().T
        annotated = first_of_frame(sequence, frame, kept & (objects > 0))
        parts.append(total_of("objects", unit, objects * kept))
        parts.append(total_of("annotated frames", unit, annotated))
    if names := tables.facts["strata"]:
        row, stratum = tables.array("strata", "row"), tables.array("strata", "stratum")
        parts.append(rows_by_value(names, unit[row[kept[row]]], stratum[kept[row]], count))
    for index, name in enumerate(tables.facts["totals"]):
        amounts = tables.array("steering", f"total_{index}") * kept
        parts.append(total_of(f"total {name}", unit, amounts))
    return Quantities.join(parts)


def fold_table(totals: np.ndarray, quantities: list[str], folds: Sequence[object]) -> list[dict]:
    """Each fold's rows, classes and objects, for people to read."""
    shown = [
        place
        for place, name in enumerate(quantities)
        if name in ("rows", "objects", "annotated frames") or name.startswith("class ")
    ]
    return [
        {"fold": fold, **{quantities[place]: row[place] for place in shown}}
        for fold, row in zip(folds, totals.tolist(), strict=True)
    ]
