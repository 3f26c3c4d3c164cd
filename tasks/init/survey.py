"""The readable tables in a folder, and what their names and columns look like."""

import re
from collections import Counter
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

DEPTH = 5
MOST_TABLES = 5000
# A folder with more has a file for each sample, such as a signal or a spectrogram.
MOST_IN_A_FOLDER = 1000
# Larger arrays are features or images far more often than scores, and are slow to read.
LARGEST_ARRAY = 2**28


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
    _fractions: dict[str, bool] = field(default_factory=dict)

    @cached_property
    def words(self) -> set[str]:
        return words_of(self.name)

    @property
    def is_array(self) -> bool:
        return self.name.lower().endswith(".npy")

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
        if column not in self._fractions:
            numbers = self.numbers(column)
            self._fractions[column] = numbers is not None and bool(
                np.any(numbers != np.floor(numbers))
            )
        return self._fractions[column]


@dataclass
class Survey:
    """Every file in a folder, the tables and arrays among them, and why others were not read."""

    folder: Path
    names: list[str]
    tables: list[Found] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    unreadable: set[str] = field(default_factory=set)


def share_in(values: pa.ChunkedArray | None, known: pa.ChunkedArray | None) -> float:
    if values is None or known is None or not len(values):
        return 0.0
    return pc.mean(pc.is_in(values, known.combine_chunks(), skip_nulls=True)).as_py()


def survey(folder: Path) -> Survey:
    found = Survey(folder, [])
    names: dict[str, None] = {}
    outputs = {path.parents[1].name for path in folder.glob("*/store/objects")}
    for name in files_under(folder.as_posix(), DEPTH):
        top, parent = name.partition("/")[0], re.sub(r"(/[^/]+=[^/]*)*/[^/]*$", "", name)
        if top in outputs:
            found.skipped[f"{top}/"] = "an earlier run's output"
        elif parent != name and (
            parent.lower().endswith(PARQUET) or re.search(r"/part[-.][^/]*parquet$", name)
        ):
            names[parent] = None
        else:
            names[name] = None
    for path in folder.glob("*/" * DEPTH):
        if not re.search(r"(^|/)\.", name := path.relative_to(folder).as_posix()):
            found.skipped[f"{name}/"] = f"init looks only {DEPTH} levels deep"
    found.names = sorted([*names, *found.skipped])
    candidates = [name for name in names if _may_be_table(folder, name)]
    siblings = Counter(name.rpartition("/")[0] for name in candidates)
    for name in sorted(candidates, key=lambda name: name.count("/")):
        if "/" in name and siblings[name.rpartition("/")[0]] > MOST_IN_A_FOLDER:
            found.skipped[name] = "so many in one folder are taken for a file a sample"
        elif len(found.tables) >= MOST_TABLES:
            found.skipped[name] = f"init reads at most {MOST_TABLES:,} tables"
        elif name.endswith(".npy") and (folder / name).stat().st_size > LARGEST_ARRAY:
            found.skipped[name] = "too large an array for init to read"
        else:
            _read(found, name)
    return found


def _may_be_table(folder: Path, name: str) -> bool:
    # Notes and per-image annotations are .txt far more often than tables are.
    if name.lower().endswith(".txt"):
        return "/" not in name and bool(words_of(name) & {"train", "test"})
    return name.lower().endswith((*TABLE_ENDINGS, ".npy")) or (folder / name).is_dir()


def _read(found: Survey, name: str) -> None:
    path = (found.folder / name).as_posix()
    try:
        sheet = read_sheet(path, [], Dialect())
        if sheet.rows and sheet.columns:
            found.tables.append(Found(name, sheet))
        else:
            found.skipped[name] = "no rows"
    except DataError as error:
        found.skipped[name] = str(error).replace(path, "it")
        found.unreadable.add(name)
