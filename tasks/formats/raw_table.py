"""A user's table in any format, with errors that say where in the file to look."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.formats.nested import splits, what_is_there
from tasks.formats.numbers import decimal_marks, parse_numbers, resemble_amounts
from tasks.formats.spelling import Rewrite, decoded
from tasks.formats.text import PADDING, TEXT, as_ids, as_names, as_text, is_text, without
from tasks.problems import DataError, a_few, counted, did_you_mean, quoted
from tasks.settings.sections import Dialect

# These mean "missing" in a column of numbers, though elsewhere they may name a class or a group.
NO_NUMBER = [*Dialect().missing, "None", "none", "NAN", "-"]
PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def tidy(name: str) -> str:
    """The name without padding, and with one spelling of each accented letter."""
    return unicodedata.normalize("NFC", name.strip(PADDING))


def folded(name: str) -> str:
    """A column's name as it is compared: letter case and padding don't count."""
    return " ".join(tidy(name).casefold().split())


def row_numbers(rows: np.ndarray) -> pa.Array:
    return pa.array(rows).cast(TEXT)


class Columns(Protocol):
    """An Arrow table, or files that are read as they are needed."""

    num_rows: int

    def column(self, name: str) -> pa.ChunkedArray: ...


@dataclass
class RawTable:
    path: str
    data: Columns
    dialect: Dialect
    # The columns' names, and what `data` calls them.
    columns: dict[str, str]
    # Gives a row's line number in the file as it was read; see `place`. It is set only for formats
    # whose cells are all text.
    line: Callable[[int], int] | None = None
    # What `line` counts. A JSON list may stand on one line, so its records are counted.
    line_word: str = "line"
    # The ids of the rows at some positions, for a run without data.id.
    default_ids: Callable[[np.ndarray], pa.Array] = row_numbers
    separator: str | None = None
    # The file has no header, so its columns are named by their positions.
    numbered: bool = False
    # For a table that is made from parts of files: the `place` from which a row came.
    origin: Callable[[int], str] | None = None
    # The header has spaces around its separators, so spaces around the cells are padding too.
    padded: bool = False
    # The columns that JSON gives as strings, which stay text whatever they look like.
    strings: frozenset[str] = frozenset()
    # For columns of class numbers, the names that the file gives to 0, 1, 2 and so on.
    code_names: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # By column, as far as it has been found out.
        self.are_plain_numbers: dict[str, bool] = {}
        self._folded: dict[str, list[str]] = {}
        for name in self.columns:
            self._folded.setdefault(folded(name), []).append(name)

    @property
    def rows(self) -> int:
        return self.data.num_rows

    @property
    def is_all_text(self) -> bool:
        """Whether the format has no types of its own, as CSV has none."""
        return self.line is not None

    def find(self, name: str | None) -> str | None:
        """The column's name as this file spells it."""
        if name is None or name in self.columns:
            return name
        alike = self._folded.get(folded(name), [])
        if len(alike) > 1:
            raise DataError(f"{self.path}: columns {a_few(alike)} all match {name!r}. Rename one.")
        return alike[0] if alike else None

    def require(self, name: str, setting: str) -> str:
        column = self.find(name)
        if column is None:
            raise DataError(f"{self.path} has no column {name!r} ({setting}). {self.hint(name)}")
        return column

    def hint(self, name: str) -> str:
        """For an error: what the table has in place of a column or path that it lacks."""
        for start, rest in splits(name):
            if rest and self.find(start):
                return what_is_there(self.cells(start), start, rest)
        return f"Its columns: {a_few(self.columns, 12)}.{did_you_mean(name, self.columns)}"

    def cells(self, name: str) -> pa.ChunkedArray:
        column = self.columns[self.require(name, "see the settings")]
        with readable(self.path):
            return decoded(self.data.column(column))

    def text(self, name: str) -> pa.ChunkedArray:
        """The column as trimmed text, null where empty."""
        return self._converted(name, as_text)

    def ids(self, name: str) -> pa.ChunkedArray:
        """As `text`, but a column of `7.0`, `8.0` and so on loses its decimals."""
        return self._converted(name, as_ids)

    def row_ids(self, name: str | None) -> pa.ChunkedArray:
        """The ids in that column or, without one, each row's place in its file."""
        if name:
            return self.ids(name)
        return pa.chunked_array([self.default_ids(np.arange(self.rows))])

    def cells_as_names(self, name: str) -> pa.ChunkedArray:
        """The column as canonical names of classes or groups, null for data.missing's words."""
        return self._converted(name, partial(as_names, missing=self.dialect.missing))

    def numbers(self, name: str) -> np.ndarray:
        """Floats, NaN where missing."""
        values = self._floats(name)
        markers = [float(word) for word in self.dialect.missing if PLAIN_NUMBER.fullmatch(word)]
        return np.where(np.isin(values, markers), np.nan, values) if markers else values

    def _floats(self, name: str) -> np.ndarray:
        cells = self.cells(name)
        # In a file with semicolons, a point may be a thousands separator.
        point_is_decimal = self.decimal == "." or (self.decimal is None and self.separator != ";")
        if point_is_decimal or not is_text(cells.type):
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                return cells.cast(pa.float64(), safe=False).to_numpy()
        text = without(self.text(name), [*self.dialect.missing, *NO_NUMBER])
        if point_is_decimal:
            with suppress(pa.ArrowInvalid):
                return text.cast(pa.float64()).to_numpy()
        doubtful = "," if point_is_decimal else "[.,]"
        return parse_numbers(text, self.decimal, doubtful, partial(self.error, name))

    def numbers_unless_names(self, name: str) -> np.ndarray | None:
        """The numbers, or None for categories. Amounts with a stray `?` are an error instead."""
        try:
            return self.numbers(name)
        except DataError as error:
            if not resemble_amounts(
                pa.chunked_array([pc.unique(self.cells_as_names(name)).drop_null()])
            ):
                return None
            fix = "If it marks a missing value, add it to data.missing."
            raise DataError(f"{error} {fix}") from None

    @cached_property
    def decimal(self) -> str | None:
        """The file's decimal mark, if it is stated or its first rows show it."""
        if self.dialect.decimal or not self.is_all_text:
            return self.dialect.decimal
        chunks = [chunk for name in self.columns for chunk in self.cells(name)[:200].chunks]
        marks = decimal_marks(as_text(pa.chunked_array(chunks, TEXT)))
        return marks.pop() if len(marks) == 1 else None

    def place(self, row: int) -> str:
        """Where the user finds a row, such as "a.csv, line 7". This may read the file again."""
        if self.origin:
            return self.origin(row)
        if self.line:
            return f"{self.path}, {self.line_word} {self.line(row):,}"
        return f"{self.path}, row {row + 1:,}"

    def error(self, name: str, rows: np.ndarray, problem: str) -> DataError:
        """An error about the cells of a column that the mask `rows` marks."""
        first = int(np.argmax(rows))
        value = self.cells(name)[first].as_py()
        shown = quoted(value) if value not in (None, "") else "an empty cell"
        extent = counted(int(rows.sum()), "row")
        return DataError(f"{self.place(first)}, column {name!r}: {shown} {problem} ({extent}).")

    def _converted(self, name: str, convert: Rewrite) -> pa.ChunkedArray:
        try:
            return convert(self.cells(name))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            problem = f"holds {self.cells(name).type}, not plain values"
            raise DataError(f"{self.path}: column {name!r} {problem}.") from None


@contextmanager
def readable(path: str) -> Iterator[None]:
    """Turns Arrow's errors about a damaged file into a DataError.

    Arrow reports such a file as an OSError with no number. A failing disk has one, and that error
    passes through.
    """
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None) or isinstance(error, MemoryError | PermissionError):
            raise
        reason = str(error).rpartition("': ")[2].strip()
        raise DataError(f"{path} is cut short or damaged ({reason}). Save it again.") from None
