"""The training set: labelled and pseudo-labelled rows, in the user's columns, with their folds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tasks.audit import keys_of
from tasks.inputs.text import TEXT, positions
from tasks.methods.leaks import unguarded
from tasks.methods.linking import firsts
from tasks.quality.contract import exactly, never
from tasks.storage.results import Result, Stored, Table, open_parquet
from tasks.storage.rows import fold_marks, identifier, side

BATCH_CELLS = 5_000_000


def write_training_set(
    tables: Stored,
    duplicates: Stored,
    folds: Stored,
    labels: Stored | None,
    label_column: str | None,
) -> Result:
    own = folds.table("labelled", ["fold", "withheld_from", "validate"])
    kept = own["fold"].to_numpy() >= 0
    added = [_sourced("labelled", own.filter(kept))]
    chosen, spelt = {"labelled": kept}, None
    if labels and label_column:
        label = positions(
            labels.table("pseudo_labels", ["label"])["label"],
            pa.chunked_array([tables.facts["classes"]], TEXT),
        )
        chosen["unlabelled"] = pseudo = _one_of_each_cluster(tables, duplicates, label >= 0)
        withheld = folds.table("unlabelled")["withheld_from"].filter(pseudo)
        never_validated = {
            "fold": pa.nulls(len(withheld), pa.int32()),
            "withheld_from": withheld,
            "validate": np.zeros(len(withheld), bool),
        }
        added.append(_sourced("pseudo", pa.table(never_validated)))
        spelt = label_column, _spellings(tables, label_column).take(label[pseudo])

    extra = pa.concat_tables(added)
    rows = np.flatnonzero(np.concatenate(list(chosen.values())))
    faults = _faults(tables, duplicates, extra, rows, folds.facts["count"])
    return Result(
        tables={
            "training_set": Table(
                _parts(tables, chosen, extra, spelt), [exactly(len(rows))], "training_set"
            ),
            "faults": Table(
                faults,
                [never(name) for name in faults.column_names],
                identify=identifier(tables, rows),
            ),
        },
        facts={"labelled": kept.sum(), "pseudo": len(rows) - kept.sum()},
    )


def _sourced(source: str, table: pa.Table) -> pa.Table:
    return table.add_column(0, "source", pa.repeat(source, len(table)))


def _one_of_each_cluster(tables: Stored, duplicates: Stored, has_label: np.ndarray) -> np.ndarray:
    found = duplicates.frame("duplicates", ["row", "cluster", "status"])
    found = found[found.row >= tables.facts["labelled"]]
    row = found.row.to_numpy() - tables.facts["labelled"]
    rank = tables.array("rows", "rank")[found.row]
    first = row[
        firsts(found.cluster.to_numpy(), ~has_label[row], (found.status != "kept").to_numpy(), rank)
    ]
    chosen = has_label.copy()
    chosen[np.setdiff1d(row, first)] = False
    return chosen


def _spellings(tables: Stored, column: str) -> pa.ChunkedArray:
    """Each class as the labelled table has it, on its row with the smallest id."""
    label, rank = (tables.array("rows", name)[side(tables, True)] for name in ("label", "rank"))
    first = pd.Series(rank).groupby(label).idxmin().to_numpy()
    return tables.table("labelled", [column])[column].take(first)


def _faults(
    tables: Stored, duplicates: Stored, extra: pa.Table, rows: np.ndarray, count: int
) -> pa.Table:
    pseudo = pc.equal(extra["source"], "pseudo").to_numpy()
    fold = extra["fold"].fill_null(-1).to_numpy()
    marks = fold_marks(extra["withheld_from"], count).nonzero()
    withheld = pd.DataFrame(dict(zip(("row", "fold"), marks, strict=True)))
    exposed = [unguarded(key[rows], fold, withheld) for key in keys_of(tables, duplicates).values()]
    return pa.table(
        {
            "pseudo_row_is_validated": pseudo & ((fold >= 0) | extra["validate"].to_numpy()),
            "pseudo_row_reaches_its_groups_fold": np.logical_or.reduce(exposed),
        }
    )


def _parts(
    tables: Stored,
    chosen: dict[str, np.ndarray],
    extra: pa.Table,
    spelt: tuple[str, pa.ChunkedArray] | None,
) -> Iterator[pa.Table]:
    """A batch at a time, so that memory doesn't grow with the table's width."""
    files = {name: open_parquet(tables.path(name)) for name in chosen}
    types = _common_types(
        [file.schema_arrow for file in files.values()], spelt[0] if spelt else None
    )
    names = list(types)
    for clash in (name for name in extra.column_names if name in types):
        renamed = f"{clash}_input"
        while renamed in types:
            renamed += "_input"
        names[names.index(clash)] = renamed
    written = 0
    for table, file in files.items():
        read, start = 0, written
        for batch in file.iter_batches(max(BATCH_CELLS // len(names), 1000)):
            rows = batch.filter(chosen[table][read : read + len(batch)])
            columns = dict(zip(rows.column_names, rows.columns, strict=True))
            if spelt and table == "unlabelled":
                columns[spelt[0]] = spelt[1].slice(written - start, len(rows))
            own = [
                _as_type(columns[name], kind) if name in columns else pa.nulls(len(rows), kind)
                for name, kind in types.items()
            ]
            yield pa.table(
                [*own, *extra.slice(written, len(rows)).columns], names + extra.column_names
            )
            read, written = read + len(batch), written + len(rows)


def _as_type(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == TEXT and pa.types.is_nested(cells.type):
        return pa.array([cell if cell is None else str(cell) for cell in cells.to_pylist()], TEXT)
    return cells.cast(kind, safe=False)


def _common_types(schemas: list[pa.Schema], label: str | None) -> dict[str, pa.DataType]:
    """Each column's type in the labelled table, widened where the unlabelled one needs it."""
    types = {field.name: field.type for field in schemas[0]}
    for field in (field for schema in schemas[1:] for field in schema if field.name != label):
        both = [pa.schema([field]), pa.schema([(field.name, types.get(field.name, field.type))])]
        try:
            types[field.name] = pa.unify_schemas(both, promote_options="permissive")[0].type
        except pa.ArrowException:
            types[field.name] = TEXT
    return types
