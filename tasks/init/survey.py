"""The readable tables in a folder, and what their names and columns look like."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.io.formats import PARQUET, TABLE_ENDINGS, read_sheet
from tasks.io.lists import has_lists
from tasks.io.sheet import Sheet
from tasks.paths import files_under
from tasks.problems import DataError
from tasks.settings.sections import Dialect

DEPTH = 4
MOST_TABLES = 5000


def words_of(name: str) -> set[str]:
    """The words in `patientId`, `patient_id` or `oof/Patient-ID.csv`, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return set(re.findall(r"[^\W\d_]+", spaced.lower()))


@dataclass(eq=False)
class Found:
    """A table, by its path within the folder."""

    name: str
    sheet: Sheet
    _values: dict[str, pa.ChunkedArray | None] = field(default_factory=dict)

    @cached_property
    def words(self) -> set[str]:
        return words_of(self.name)

    def values(self, column: str) -> pa.ChunkedArray | None:
        """The column as names; None if it is absent or holds lists."""
        if column not in self._values:
            try:
                self._values[column] = self.sheet.names(column)
            except DataError:
                self._values[column] = None
        return self._values[column]

    def distinct(self, column: str) -> int:
        values = self.values(column)
        return 0 if values is None else pc.count_distinct(values).as_py()

    def numbers(self, column: str) -> np.ndarray | None:
        """The column's numbers, without missing ones; None if it has none, or other text too."""
        try:
            numbers = self.sheet.numbers(column)
        except DataError:
            return None
        return None if np.isnan(numbers).all() else numbers[~np.isnan(numbers)]

    def holds_lists(self, column: str) -> bool:
        try:
            return has_lists(self.sheet, column)
        except DataError:
            return False

    def has_fractions(self, column: str) -> bool:
        numbers = self.numbers(column)
        return numbers is not None and bool(np.any(numbers != np.floor(numbers)))


def share_in(values: pa.ChunkedArray | None, known: pa.ChunkedArray | None) -> float:
    if values is None or known is None or not len(values):
        return 0.0
    return pc.mean(pc.is_in(values, known.combine_chunks(), skip_nulls=True)).as_py()


def survey(folder: Path) -> tuple[list[Found], dict[str, str]]:
    """The tables, and why any other candidates could not be used."""
    names: dict[str, None] = {}
    for name in files_under(folder.as_posix(), DEPTH):
        top, parent = name.partition("/")[0], re.sub(r"(/[^/]+=[^/]*)*/[^/]*$", "", name)
        if (folder / top / "store" / "objects").is_dir():
            continue  # An earlier run's output.
        if parent != name and (
            parent.lower().endswith(PARQUET) or re.search(r"/part[-.][^/]*parquet$", name)
        ):
            names[parent] = None
        elif name.lower().endswith((*TABLE_ENDINGS, ".npy")):
            names[name] = None
    # Notes and per-image annotations are .txt far more often than tables are.
    candidates = [
        n
        for n in names
        if not n.lower().endswith(".txt") or ("/" not in n and words_of(n) & {"train", "test"})
    ]
    tables, skipped = [], {}
    for name in sorted(candidates, key=lambda name: name.count("/"))[:MOST_TABLES]:
        if name.endswith(".npy"):
            skipped[name] = f"{name} has no ids. It can serve with scores.in_table_order = true."
            continue
        try:
            sheet = read_sheet((folder / name).as_posix(), [], Dialect())
            if sheet.rows and sheet.columns:
                tables.append(Found(name, sheet))
        except DataError as error:
            skipped[name] = str(error)
    return tables, skipped
