"""The leak audit on stored tables: the folds' guard, and the `audit` command."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from tasks.allocation import load_problem
from tasks.inputs import lists
from tasks.inputs.settings import Data, Sequences
from tasks.inputs.strata import encode_folds
from tasks.inputs.text import TEXT, positions
from tasks.methods.folds.quantities import imbalance
from tasks.methods.leaks import Leak, broken_embargo, crossing, split_stretches
from tasks.problems import DataError
from tasks.storage.results import Result, Stored
from tasks.storage.rows import cluster_key, frames_of, group_keys, row_ids, side, stored_sheet
from tasks.units import fold_table, quantities_of

EXAMPLES = 10


def keys_of(tables: Stored, duplicates: Stored) -> dict[str, np.ndarray]:
    """What ties rows together, by the name that messages give it."""
    groups = {f"{name} groups": key for name, key in group_keys(tables).items()}
    return groups | {"duplicate clusters": cluster_key(tables, duplicates)}


def find_leaks(
    tables: Stored,
    duplicates: Stored,
    video: Sequences | None,
    fold: np.ndarray,
    withheld: sparse.csr_array,
) -> dict[str, Leak]:
    """Every kind of leak between the labelled rows' folds. Rows in fold -1 take no part."""
    labelled = side(tables, True)
    leaks = {
        name: crossing(key[labelled], fold) for name, key in keys_of(tables, duplicates).items()
    }
    if video:
        frames = frames_of(tables)[labelled].assign(fold=fold)
        barred = pd.DataFrame(dict(zip(("row", "fold"), withheld.nonzero(), strict=True)))
        leaks["sub-sequences"] = split_stretches(frames, video.gap, video.block)
        leaks["rows inside the embargo"] = broken_embargo(frames, barred, video.embargo)
    return leaks


def audit_column(
    tables: Stored,
    duplicates: Stored,
    units: Stored,
    data: Data,
    video: Sequences | None,
    column: str,
) -> Result:
    sheet = stored_sheet(tables, data.labelled, data)
    sheet.require(column, "--column")
    fold, names = encode_folds(sheet.names(column), f"{sheet.path}, column {column!r}")
    if len(names) < 2:
        raise DataError(f"{sheet.path}: column {column!r} must name two folds or more.")
    withheld = sparse.csr_array((sheet.rows, len(names)), dtype=bool)
    if sheet.find("withheld_from") and (cells := lists.several_labels(sheet, "withheld_from")):
        rows, items = lists.flatten(cells)
        barred = positions(items, pa.chunked_array([names], TEXT))
        pairs = rows[barred >= 0], barred[barred >= 0]
        withheld = sparse.csr_array((np.ones(len(pairs[0]), bool), pairs), shape=withheld.shape)

    ids = row_ids(tables)

    def described(leaks: dict[str, Leak]) -> dict[str, dict]:
        return {
            name: {
                "count": leak.count,
                "rows": leak.rows.sum(),
                "ids": ids.take(np.flatnonzero(leak.rows)[:EXAMPLES]).to_pylist(),
            }
            for name, leak in leaks.items()
        }

    leaks = find_leaks(tables, duplicates, video, fold, withheld)
    table = (np.arange(len(ids)) >= sheet.rows).astype(np.int8)
    keys = keys_of(tables, duplicates) if data.unlabelled else {}
    quantities = quantities_of(tables, np.maximum(fold, 0), fold >= 0, video)
    totals = quantities.amounts.toarray()
    floor = load_problem(units, 0).floor(len(names))
    if not any(leak.count for leak in leaks.values()):
        floor = min(floor, imbalance(totals))  # Units hold background frames that need not stay.
    return Result(
        facts={
            "column": column,
            "count": len(names),
            "rows_without_fold": np.sum(fold < 0),
            "leaks": sum(leak.count for leak in leaks.values()),
            "crossing": described(leaks),
            "shared_with_unlabelled": described({n: crossing(k, table) for n, k in keys.items()}),
            "imbalance": imbalance(totals),
            "floor": floor,
            "table": fold_table(totals, quantities.names, names),
        }
    )
