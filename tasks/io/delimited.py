"""CSV and its relatives. Every cell is read as text, so that `007` and `NA` stay what they are."""

import codecs
import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import pyarrow as pa
import pyarrow.csv as arrow_csv

from tasks import limits
from tasks.io.grid import find_header, from_cells, from_rows, is_blank
from tasks.io.sheet import Sheet
from tasks.io.text import TEXT
from tasks.problems import DataError
from tasks.settings.sections import Dialect

SEPARATORS = "\t;|,"
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
FRACTION = re.compile(r"-?\d\.\d+(e[+-]\d+)?|\de-\d+")
NUMBER = re.compile(r"-?\d+(\.\d*)?([eE][+-]?\d+)?")
OPEN_QUOTE = re.compile(rb'(?m)(?:^|\t)"[^\t\r\n]*[^" \t\r\n] *(?:\t|\r|$)')
HEAD_BYTES = 4 * limits.CELL_CHARACTERS
csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))


@dataclass(frozen=True)
class _Header:
    separator: str
    cells: list[str]
    last_line: int
    quoting: bool = True
    numbered: bool = False


def decode(path: str, data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise DataError(
            f"{path}, line {line:,}: this is not {encoding} text. Save the file as UTF-8, or set "
            'data.encoding, for example to "cp1252" or "utf-16".'
        ) from None


def read_delimited(path: str, data: pa.Buffer, wanted: Sequence[str], dialect: Dialect) -> Sheet:
    @cache
    def text() -> str:
        return decode(path, data.to_pybytes(), dialect.encoding)

    marks = _marks_in(data)
    # Plain ASCII, the usual case, goes to Arrow as it is.
    plain = "other" not in marks and codecs.lookup(dialect.encoding).name == "utf-8"
    content = data if plain else pa.py_buffer(text().encode())
    marks = marks if plain else _marks_in(content)
    if "\0" in marks:
        raise DataError(f"{path} is not text, or is damaged. If it is UTF-16, set data.encoding.")
    head = bytes(memoryview(content)[:HEAD_BYTES]).decode(errors="ignore")
    header = _find_header(path, head, wanted)
    start = sum(len(line.encode()) for line in islice(_lines(head), header.last_line))
    if '"' in marks and _quotes_are_text(content[start:], header):
        header = replace(header, quoting=False)

    if (body := _read_regular(content[start:], header, '"' in marks and header.quoting)) is None:
        rows = [row for row in _careful_rows(path, text(), header) if row[1]]
        sheet = from_rows(path, header.cells, rows, wanted, dialect, header.numbered)
    else:

        def line(row: int) -> int:
            lines = (line for line, cells in _careful_rows(path, text(), header) if cells)
            return next(islice(lines, row, None))

        sheet = from_cells(path, header.cells, body, line, wanted, dialect, header.numbered)
    sheet.separator = header.separator
    return sheet


def _marks_in(data: pa.Buffer) -> set[str]:
    """Whether there is a quote, a null or an `other` than ASCII, a cache-sized block at a time."""
    marks = set()
    for start in range(0, len(data), 2**17):
        block = bytes(memoryview(data)[start : start + 2**17])
        found = {'"': b'"' in block, "\0": b"\0" in block, "other": not block.isascii()}
        marks |= {mark for mark, there in found.items() if there}
    return marks


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in LINE.finditer(text))


def _find_header(path: str, head: str, wanted: Sequence[str]) -> _Header:
    lines = list(islice(_lines(head), 2 * limits.TITLE_ROWS + 50))
    guesses = []
    for separator in SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows, ends = [], []
        try:
            for row in reader:
                rows.append(row[: limits.COLUMNS + 1])
                ends.append(reader.line_num)
        except csv.Error:
            pass  # An overlong cell: reading the body will say so.
        likelihood, index = find_header(rows, wanted)
        if rows and not is_blank(rows[index]):
            # A wanted name such as 0 may well turn up among bare numbers.
            above = index
            while (
                above
                and len(rows[above - 1]) == len(rows[index])
                and _are_numbers(rows[above - 1] + rows[index])
            ):
                above -= 1
            guesses.append((likelihood, _Header(separator, rows[above], ends[above])))
    if not guesses:
        raise DataError(
            f"{path} has no header: it is empty, or its first cell is longer than the limit of "
            f"{limits.CELL_CHARACTERS:,} characters."
        )
    header = max(guesses, key=lambda guess: guess[0])[1]
    limits.require_at_most(len(header.cells), limits.COLUMNS, f"Columns in {path}")
    if _is_data(header.cells):
        places = [str(place) for place in range(len(header.cells))]
        return _Header(header.separator, places, header.last_line - 1, numbered=True)
    return header


def _are_numbers(cells: Sequence[str]) -> bool:
    return all(map(NUMBER.fullmatch, cells))


def _is_data(cells: Sequence[str]) -> bool:
    """Bare numbers, as NumPy saves them. As names, numbers differ, and are whole or rise."""
    if not _are_numbers(cells):
        return False
    if all(map(FRACTION.fullmatch, cells)) or len(set(cells)) < len(cells):
        return True
    numbers = list(map(float, cells))
    return not all(map(str.isdigit, cells)) and numbers != sorted(numbers)


def _quotes_are_text(data: pa.Buffer, header: _Header) -> bool:
    """Many TSV files quote nothing. There, a cell that opens with a quote need not close it."""
    return (
        header.separator == "\t"
        and len(header.cells) > 1
        and bool(OPEN_QUOTE.search(memoryview(data)))
        and _read_regular(data, header, quoted=False) is not None
    )


def _read_regular(data: pa.Buffer, header: _Header, quoted: bool) -> pa.Table | None:
    """The fast way. None if the rows need a careful look."""
    names = [str(place) for place in range(len(header.cells))]
    try:
        body = arrow_csv.read_csv(
            pa.BufferReader(data),
            # Each block costs something for every column, so wide rows need large blocks.
            arrow_csv.ReadOptions(column_names=names, block_size=max(2**20, 2**12 * len(names))),
            arrow_csv.ParseOptions(
                delimiter=header.separator, quote_char=quoted and '"', newlines_in_values=quoted
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if not quoted:
        return body
    # Arrow lets a stray quote swallow lines, and takes a quote after a space for text.
    raw = data.to_pybytes()
    lines = raw.count(b"\n") + (not raw.endswith(b"\n"))
    odd = raw.count(b'"') % 2 or f'{header.separator} "'.encode() in raw
    return None if odd or lines != len(body) else body


def _careful_rows(path: str, text: str, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Each row under the header with its line number; an empty line has no cells."""
    # Spaces between a closing quote and the separator are padding too.
    padding = re.compile(rf'" +(?=[{header.separator}\r\n]|$)')
    lines = islice(_lines(text), header.last_line, None)
    padded = f'" {header.separator} "' in text
    reader = csv.reader(
        (padding.sub('"', line) for line in lines) if padded else lines,
        delimiter=header.separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if header.quoting else csv.QUOTE_NONE,
    )
    width = len(header.cells)
    named = max(place for place, cell in enumerate(header.cells, 1) if not is_blank([cell]))
    line = header.last_line + 1
    try:
        for cells in reader:
            if not is_blank(cells[width:]) or (len(cells) < named and not is_blank(cells)):
                raise DataError(
                    f"{path}, line {line:,}: {len(cells)} cells, but the header has {width}. "
                    "Mend or delete the line, and quote any cell that holds "
                    f"{header.separator!r}. If the file was cut short, save it again."
                )
            yield line, cells
            line = header.last_line + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{path}, line {line:,}: {error}. A quote is not closed, the file is cut short, or a "
            f"cell is longer than the limit of {limits.CELL_CHARACTERS:,} characters."
        ) from None
