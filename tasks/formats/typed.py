"""A copy of a user's table with text turned into numbers or booleans, where that loses nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.formats.parquet import ParquetParts
from tasks.formats.raw_table import RawTable, readable
from tasks.formats.spelling import TRUTH, all_match, matches
from tasks.formats.text import TEXT, as_ids, is_text, whole_numbers, without
from tasks.problems import DataError

# A number may be an id if it has leading zeros, a plus, too many digits, or is like 12e3.
IDENTIFIER_LIKE = r"^(\+|-?0\d|-?\d{16,}([.,]\d*)?$|\d{2,}[eE]\d+$)"
# Spellings that may stand for the same float as another: 250.10, or very many digits.
OVERSPELT = r"[.,]\d+0$|[1-9]\d{17}"


def typed_copy(
    raw_table: RawTable,
    spellings: Sequence[str],
    keys: Sequence[str],
    other: RawTable | None,
    replaced: Mapping[str, pa.ChunkedArray],
    label_column: str | None,
) -> tuple[list[str], Iterator[pa.Table]]:
    """The copy's column names, and its rows in batches.

    Each column is named by the first of the `spellings` that matches it. The `keys` columns hold
    ids, so they become whole numbers or stay text. A column that is text in the `other` table stays
    text too. `replaced` holds new cells for some columns.
    """
    respelt = {raw_table.find(spelling): spelling for spelling in reversed(spellings)}
    names = {name: respelt.get(name, name) for name in raw_table.columns}
    as_keys = {raw_table.find(key) for key in keys}
    # Padding is no part of a class, but it is part of any other text.
    trim = set(names) - raw_table.strings if raw_table.padded else {raw_table.find(label_column)}

    def parts() -> Iterator[pa.Table]:
        if not isinstance(raw_table.data, ParquetParts):
            source = raw_table
            if replaced:
                cells = {
                    stored: replaced.get(name, raw_table.data.column(stored))
                    for name, stored in raw_table.columns.items()
                }
                source = replace(raw_table, data=pa.table(cells))
            typed = [_typed(source, name, name in as_keys, name in trim, other) for name in names]
            yield pa.table(typed, list(names.values()))
            return
        with readable(raw_table.path):
            start = 0
            for part in raw_table.data.batches():
                cells = {new: part[raw_table.columns[old]] for old, new in names.items()}
                for old, column in replaced.items():
                    arrow_type = cells[names[old]].type
                    text = column.slice(start, len(part)).cast(
                        getattr(arrow_type, "value_type", arrow_type)
                    )
                    cells[names[old]] = text.cast(arrow_type)
                yield pa.table(cells)
                start += len(part)

    return list(names.values()), parts()


def _typed(
    raw_table: RawTable, name: str, is_key: bool, trim: bool, other: RawTable | None
) -> pa.ChunkedArray:
    if not raw_table.is_all_text or (name in raw_table.strings and not is_key and not trim):
        return raw_table.cells(name)
    text = raw_table.text(name)
    values = text if is_key else without(text, raw_table.dialect.missing)
    if text.null_count == len(text):
        return pa.chunked_array([pa.nulls(len(text))])
    integers = whole_numbers(values)
    if integers is not None:
        return integers
    if is_key:
        return whole_numbers(as_ids(text)) or text
    if all_match(values, TRUTH):
        return pc.equal(pc.utf8_lower(values), "true")
    are_numbers = _are_plain_numbers(raw_table, name, values) and not (
        other and _holds_other_text(other, name)
    )
    numbers = _as_floats(raw_table, name, values) if are_numbers else None
    if numbers is not None:
        return numbers
    return text if trim else without(raw_table.cells(name).cast(TEXT), [""])


def _are_plain_numbers(
    raw_table: RawTable, name: str, values: pa.ChunkedArray | None = None
) -> bool:
    """Give the column's `values` if they are at hand. Both tables ask, so the answer is kept."""
    if name not in raw_table.are_plain_numbers:
        if values is None:
            values = without(raw_table.text(name), raw_table.dialect.missing)
        number = r"^-?[\d.,]*\d" if raw_table.separator != "," else r"^-?[\d.]*\d"
        is_plain = all_match(values, rf"{number}\.?([eE][+-]?\d{{1,3}})?$")
        raw_table.are_plain_numbers[name] = is_plain and not matches(values, IDENTIFIER_LIKE).any()
    return raw_table.are_plain_numbers[name]


def _holds_other_text(raw_table: RawTable, name: str) -> bool:
    if not raw_table.find(name):
        return False
    is_spelt = raw_table.is_all_text or is_text(raw_table.cells(name).type)
    return is_spelt and not _are_plain_numbers(raw_table, name)


def _as_floats(raw_table: RawTable, name: str, values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The column as floats. None if a value is out of range, or two values would become one."""
    try:
        numbers = raw_table.numbers(name)
    except DataError:
        return None
    underflows = matches(values.filter(numbers == 0), "^[^eE]*[1-9]")
    if np.isinf(numbers).any() or underflows.any():
        return None
    floats = pa.chunked_array([pa.array(numbers, from_pandas=True)])
    doubtful = floats.filter(matches(values, OVERSPELT))
    if len(doubtful):
        rows = pc.is_in(floats, doubtful.combine_chunks(), skip_nulls=True)
        if len(pc.unique(values.filter(rows))) > len(pc.unique(floats.filter(rows))):
            return None
    return floats
