"""Excel workbooks: the sheet that holds the table, as a reader of it sees the cells."""

import io
import re
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Any
from xml.etree.ElementTree import iterparse

from tasks import limits
from tasks.io.grid import find_header, from_rows, is_blank
from tasks.io.sheet import Sheet
from tasks.problems import DataError, a_few
from tasks.settings.sections import Dialect

FORMULA_OR_MERGE = re.compile(rb"<(\w+:)?(f|mergeCell)[\s>/]")


@dataclass
class _Page:
    # The rows that hold something, with their numbers.
    rows: list[tuple[int, list[str]]]
    # Each block's first column, first row, last column and last row, from 1.
    merged: list[tuple[int, int, int, int]] = field(default_factory=list)
    # The row and the name of each cell whose formula was never calculated.
    uncalculated: list[tuple[int, str]] = field(default_factory=list)


def read_workbook(path: str, data: bytes, wanted: Sequence[str], dialect: Dialect) -> Sheet:
    try:
        pages = _pages(path, data)
    except DataError:
        raise
    except Exception as error:  # A damaged workbook can raise nearly anything.
        raise DataError(f"{path} is not a readable xlsx file ({error}). Save it again.") from None

    headers = {}
    for title, page in pages.items():
        width = max(len(cells) for _, cells in page.rows)
        top = [row + [""] * (width - len(row)) for _, row in page.rows[: limits.TITLE_ROWS + 50]]
        likelihood, index = find_header(top, wanted)
        is_table = width > 1 and len(page.rows) > index + 3  # A sheet of notes is not.
        headers[title] = (likelihood[0], is_table), top[index], index
    best = [title for title in headers if headers[title][0] == max(h[0] for h in headers.values())]
    if len(best) != 1:
        found = f"several sheets that could be the table: {a_few(best)}" if best else "no cells"
        raise DataError(f"{path} has {found}. Save the table as the only sheet.")
    page, (_, header, index) = pages[best[0]], headers[best[0]]
    if empty := [name for line, name in page.uncalculated if line >= page.rows[index][0]]:
        raise DataError(
            f"{path}: the formulas in {a_few(empty)} have no saved value. Open the file in Excel "
            "or LibreOffice and save it, so that they are calculated."
        )
    body = page.rows[index + 1 :]
    _fill_merged(body, page.merged, len(header))
    return from_rows(path, header, body, wanted, dialect)


def _pages(path: str, data: bytes) -> dict[str, _Page]:
    import openpyxl

    archive, pages = zipfile.ZipFile(io.BytesIO(data)), {}
    unpacked = sum(part.file_size for part in archive.infolist())
    limits.require_at_most(unpacked, limits.most_unpacked(data), f"Bytes that {path} unpacks to")
    for page in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
        page.reset_dimensions()
        if rows := _text_rows(list(page.values)):
            pages[page.title] = _Page(rows)
            _note_hidden_cells(pages[page.title], archive.read(page._worksheet_path))
    return pages


def _text_rows(values: list[tuple[Any, ...]]) -> list[tuple[int, list[str]]]:
    # Excel has no type for days: they are a column of midnights.
    timed = {
        place
        for row in values
        for place, value in enumerate(row)
        if isinstance(value, datetime) and value.time() != time()
    }

    def text(place: int, value: Any) -> str:
        if isinstance(value, datetime) and place not in timed:
            return str(value.date())
        return "" if value is None else str(value)

    rows = ([text(*cell) for cell in enumerate(row)] for row in values)
    return [(line, cells) for line, cells in enumerate(rows, 1) if not is_blank(cells)]


def _note_hidden_cells(page: _Page, xml: bytes) -> None:
    """openpyxl's streaming reader shows merged cells and uncalculated formulas as empty."""
    from openpyxl.utils import range_boundaries

    if not FORMULA_OR_MERGE.search(xml):
        return
    line = 0
    for _, element in iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}mergeCell"):
            page.merged.append(range_boundaries(element.attrib["ref"]))
        elif element.tag.endswith("}row"):
            line = int(element.get("r", line + 1))
            for cell in element:
                value = cell.findtext("{*}v")
                is_saved = value or (value == "" and cell.get("t") == "str")
                if cell.find("{*}f") is not None and not is_saved:
                    page.uncalculated.append((line, cell.get("r", f"row {line}")))
            element.clear()


def _fill_merged(
    body: list[tuple[int, list[str]]], merged: list[tuple[int, int, int, int]], width: int
) -> None:
    lines = [line for line, _ in body]
    for left, top, right, bottom in merged:
        rows = body[bisect_left(lines, top) : bisect_right(lines, bottom)]
        if rows and rows[0][0] == top and left <= len(rows[0][1]):
            value, end = rows[0][1][left - 1], min(right, width)
            for _, cells in rows:
                cells.extend([""] * (end - len(cells)))
                cells[left - 1 : end] = [value] * (end - left + 1)
