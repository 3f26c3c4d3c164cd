"""How stages read the ingested rows, and write the folds that a row is withheld from."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from tasks.inputs.formats import read_parquet
from tasks.inputs.settings import Dialect
from tasks.inputs.sheet import Sheet
from tasks.storage.results import Stored


def side(tables: Stored, labelled: bool) -> slice:
    """Where a table's rows lie among all rows."""
    count = tables.facts["labelled"]
    return slice(0, count) if labelled else slice(count, None)


def row_ids(tables: Stored, labelled: bool | None = None) -> pa.ChunkedArray:
    ids = tables.table("rows", ["id"])["id"]
    return ids if labelled is None else ids[side(tables, labelled)]


def identifier(
    tables: Stored, rows: np.ndarray | None = None
) -> Callable[[np.ndarray], pd.DataFrame]:
    """Names offending positions, which index `rows` if that is given."""

    def identify(positions: np.ndarray) -> pd.DataFrame:
        chosen = positions if rows is None else rows[positions]
        return tables.table("rows", ["id", "file"]).take(chosen).to_pandas()

    return identify


def group_keys(tables: Stored) -> dict[str, np.ndarray]:
    """Each group key's name, and its code for every row."""
    names = tables.facts["groups"]
    return {name: tables.array("rows", f"group_{index}") for index, name in enumerate(names)}


def frames_of(tables: Stored) -> pd.DataFrame:
    return tables.frame("rows", ["sequence", "frame", "objects"])


def cluster_key(tables: Stored, duplicates: Stored) -> np.ndarray:
    """Every row's duplicate cluster, or -1."""
    key = np.full(tables.facts["labelled"] + tables.facts["unlabelled"], -1, np.int32)
    key[duplicates.array("duplicates", "row")] = duplicates.array("duplicates", "cluster")
    return key


def with_status(tables: Stored, duplicates: Stored, status: str) -> np.ndarray:
    """Marks the rows that duplicate removal gave that status."""
    found = duplicates.frame("duplicates", ["row", "status"])
    marked = np.zeros(tables.facts["labelled"] + tables.facts["unlabelled"], bool)
    marked[found.row[found.status == status]] = True
    return marked


def stored_sheet(tables: Stored, path: str, dialect: Dialect) -> Sheet:
    """The stored copy of one of the user's files."""
    copy = tables.facts["copies"][path]
    sheet = read_parquet(tables.path(copy["table"]), copy["columns"], dialect)
    sheet.path, sheet.separator = path, copy["separator"]
    return sheet


def fold_lists(marks: sparse.csr_array) -> pa.ListArray:
    marks.sort_indices()
    return pa.ListArray.from_arrays(marks.indptr.astype(np.int32), marks.indices.astype(np.int32))


def fold_marks(lists: pa.ChunkedArray, count: int) -> sparse.csr_array:
    """The inverse of `fold_lists`: rows by folds."""
    whole = lists.combine_chunks()
    folds, starts = whole.flatten().to_numpy(), whole.offsets.to_numpy()
    parts = np.ones(len(folds), bool), folds, starts - starts[0]
    return sparse.csr_array(parts, shape=(len(whole), count))


def in_fold_list(marks: sparse.csr_array, fold: int) -> np.ndarray:
    return marks[:, [fold]].toarray()[:, 0]
