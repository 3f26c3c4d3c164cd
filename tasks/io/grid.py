"""From rows of text cells to a sheet: find the header, and drop what is not data."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks import limits
from tasks.io.sheet import Sheet, folded, tidy
from tasks.io.text import PADDING, TEXT, trimmed
from tasks.problems import DataError, a_few
from tasks.settings.sections import Dialect

UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__")
TOTAL = re.compile(
    r"(grand |sub)?totals?|sum|summe|gesamt(summe|ergebnis)?|total g[ée]n[ée]ral|totale|totaal|suma"
    r"|average|mean|итого|всего|合计|合計|总计|합계",
    re.IGNORECASE,
)


def is_blank(cells: Iterable[str]) -> bool:
    return not any(cell.strip(PADDING) for cell in cells)


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> tuple[tuple, int]:
    """The row likeliest to be the header, after a measure of how likely it is.

    It has the most `wanted` names; failing that, it is the first that is as wide as the data.
    """
    widths = Counter(len(row) for row in rows if not is_blank(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    regularity = widths[width] / max(widths.total(), 1)
    names = set(map(folded, wanted))

    def likelihood(row: Sequence[str]) -> tuple:
        filled = [folded(cell) for cell in row if cell.strip(PADDING)]
        full = len(filled) >= min(most_filled, max(2, most_filled // 2 + 1))
        # An index column has no name.
        full |= len(filled) == len(row) - 1 and is_blank(row[:1])
        return len(names.intersection(filled)), bool(filled), len(row) == width, full

    most_filled = max((sum(bool(cell.strip()) for cell in row) for row in rows), default=0)
    ranked = [(likelihood(row), -index) for index, row in enumerate(rows[: limits.TITLE_ROWS + 1])]
    best, index = max(ranked, default=((0, False, False, False), 0))
    return (*best[:3], width > 1, regularity), -index


def name_columns(
    path: str, header: Sequence[str], is_filler: Callable[[int], bool], wanted: Sequence[str]
) -> dict[str, int]:
    """Each column's name and place, without unnamed ones that are empty or count the rows."""
    limits.require_at_most(len(header), limits.COLUMNS, f"Columns in {path}")
    columns: dict[str, int] = {}
    for place, cell in enumerate(map(tidy, header)):
        name = cell or f"Unnamed: {place}"
        if UNNAMED.fullmatch(cell) and name not in wanted and is_filler(place):
            continue
        if name in columns:
            raise DataError(
                f"{path} has two columns named {name!r} (columns {columns[name] + 1} and "
                f"{place + 1}). Rename or remove one."
            )
        columns[name] = place
    return columns


def from_cells(
    path: str,
    header: Sequence[str],
    body: pa.Table,
    line: Callable[[int], int],
    wanted: Sequence[str],
    dialect: Dialect,
    numbered: bool = False,
) -> Sheet:
    """`body` holds the text under the header, and `line` gives its rows' line numbers."""
    for chunk in (chunk for cells in body.columns for chunk in cells.chunks):
        if chunk.nbytes > limits.CELL_CHARACTERS:
            longest = pc.max(pc.binary_length(chunk)).as_py()
            limits.require_at_most(longest, limits.CELL_CHARACTERS, f"Bytes in one cell of {path}")
    # Files that were joined end to end repeat their header.
    skipped = _rows_equal_to(body, [[""] * len(header), *([] if numbered else [header])])
    kept = np.delete(np.arange(len(body)), skipped) if len(skipped) else range(len(body))
    if len(skipped):
        body = body.take(kept)

    def is_filler(place: int) -> bool:
        pattern = r"^\s*\d*\s*$" if place < 2 else r"^\s*$"
        return pc.all(pc.match_substring_regex(body[place], pattern), min_count=0).as_py()

    _refuse_totals(path, body, lambda: line(int(kept[-1])))
    places = name_columns(path, header, is_filler, wanted)
    stored = body.column_names
    columns = {name: stored[place] for name, place in places.items()}
    return Sheet(path, body, dialect, columns, lambda row: line(int(kept[row])), numbered=numbered)


def from_rows(
    path: str,
    header: Sequence[str],
    rows: Sequence[tuple[int, Sequence[str]]],
    wanted: Sequence[str],
    dialect: Dialect,
    numbered: bool = False,
) -> Sheet:
    """The same from (line number, cells) pairs. Short rows end in empty cells."""
    lines = [line for line, _ in rows]
    body = {
        str(place): pa.array([row[place] if place < len(row) else "" for _, row in rows], TEXT)
        for place in range(len(header))
    }
    return from_cells(path, header, pa.table(body), lines.__getitem__, wanted, dialect, numbered)


def _rows_equal_to(body: pa.Table, patterns: Sequence[Sequence[str]]) -> np.ndarray:
    # The narrowest column is the quickest to rule nearly every row out.
    place = int(np.argmin([column.nbytes for column in body.columns]))
    narrowest = trimmed(body[place])
    suspects = [pc.equal(narrowest, tidy(pattern[place])) for pattern in patterns]
    rows = pc.indices_nonzero(reduce(pc.or_, suspects).combine_chunks()).to_numpy().astype(int)
    if not len(rows):
        return rows
    columns = [trimmed(column) for column in body.take(rows).columns]
    equal = [
        np.all([pc.equal(c, tidy(cell)) for c, cell in zip(columns, pattern, strict=True)], axis=0)
        for pattern in patterns
    ]
    return rows[np.any(equal, axis=0)]


def _refuse_totals(path: str, body: pa.Table, last_line: Callable[[], int]) -> None:
    if len(body) < 3:
        return
    last = [tidy(cells[-1].as_py()) for cells in body.columns]
    place = next((place for place, cell in enumerate(last) if cell), 0)
    word = re.split(r"\s*[:(]", last[place])[0]
    if TOTAL.fullmatch(word) and pc.sum(pc.equal(body[place], body[place][-1])).as_py() == 1:
        raise DataError(
            f"{path}, line {last_line():,}: this looks like a totals row ({a_few(last)}). "
            "Delete it; if it is data, move it up."
        )
