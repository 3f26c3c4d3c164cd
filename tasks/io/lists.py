"""Cells that hold lists: a frame's objects, or a row's several labels. Nothing is evaluated."""

import ast
import json
import re
import warnings
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks import limits
from tasks.io.sheet import Sheet
from tasks.io.text import TEXT, as_names, encode


def count_objects(sheet: Sheet, column: str) -> np.ndarray:
    """Each row's number of objects, from a count or a list. An empty cell has none."""
    cells = sheet.cells(column)
    if _is_list(cells.type):
        return pc.list_value_length(cells).fill_null(0).to_numpy().astype(np.int64)
    if has_lists(sheet, column):
        codes, lists = _parse_lists(sheet, column)
        return np.array([*map(len, lists), 0])[codes]
    counts = np.nan_to_num(sheet.numbers(column), posinf=-1, neginf=-1)
    if (odd := (counts < 0) | (counts % 1 != 0) | (counts > 2**31)).any():
        raise sheet.error(column, odd, "is not a count of objects or a list of them")
    return counts.astype(np.int64)


def several_labels(sheet: Sheet, column: str) -> pa.ChunkedArray | None:
    """Each row's labels, if the column holds lists or text joined by `|`."""
    cells = sheet.cells(column)
    if _is_list(cells.type):
        return pa.chunked_array(
            [[list(map(str, row or [])) for row in cells.to_pylist()]], pa.list_(TEXT)
        )
    if has_lists(sheet, column):
        codes, lists = _parse_lists(sheet, column)
        distinct = pa.array([*([str(item) for item in row] for row in lists), []], pa.list_(TEXT))
        return pa.chunked_array([distinct.take(codes % len(distinct))])
    text = sheet.text(column)
    return pc.split_pattern(text, "|") if pc.any(pc.match_substring(text, "|")).as_py() else None


def flatten(lists: pa.ChunkedArray) -> tuple[np.ndarray, pa.ChunkedArray]:
    """The row and the name of every item."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return np.repeat(np.arange(len(lists)), lengths), as_names(pc.list_flatten(lists))


def _is_list(kind: pa.DataType) -> bool:
    return (
        pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    )


def has_lists(sheet: Sheet, column: str) -> bool:
    if _is_list(sheet.cells(column).type):
        return True
    # Bins such as "[0, 10)" only look like lists.
    return bool(pc.any(pc.match_substring_regex(sheet.text(column), r"(?s)^\[.*\]$|^\[\[")).as_py())


def _parse_lists(sheet: Sheet, column: str) -> tuple[np.ndarray, list[Any]]:
    codes, cells = encode(sheet.names(column))
    lists = [_parse_list(cell) for cell in cells.to_pylist()]
    if broken := [code for code, items in enumerate(lists) if items is None]:
        raise sheet.error(
            column,
            np.isin(codes, broken),
            f"is not a JSON or Python list nested at most {limits.LIST_NESTING} deep",
        )
    return codes, lists


def _parse_list(cell: str) -> list[Any] | None:
    depths = accumulate(1 if mark in "[{(" else -1 for mark in re.findall(r"[][{}()]", cell))
    if len(cell) > limits.CELL_CHARACTERS or max(depths, default=0) > limits.LIST_NESTING:
        return None
    try:
        items = json.loads(cell)
    except ValueError:
        try:
            with warnings.catch_warnings(action="ignore"):
                items = ast.literal_eval(cell)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return None
    return items if isinstance(items, list) else None
