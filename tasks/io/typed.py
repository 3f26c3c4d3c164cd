"""A copy of a user's table with real types, wherever a type loses nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.io.parquet import ParquetParts
from tasks.io.sheet import Sheet, readable
from tasks.io.text import TEXT, as_ids, is_text, whole_numbers, without
from tasks.problems import DataError

# Codes, not amounts: leading zeros or a plus, more digits than a float holds, or such as 12e3.
CODE = r"^(\+|-?0\d|-?\d{16,}([.,]\d*)?$|\d{2,}[eE]\d+$)|[eE][+-]?\d{4}"
# Spellings that may stand for the same float as another: 250.10, or very many digits.
OVERSPELT = r"[.,]\d+0$|[1-9]\d{17}"


def typed_copy(
    sheet: Sheet,
    spellings: Sequence[str],
    keys: Sequence[str],
    beside: Sheet | None,
    replaced: Mapping[str, pa.ChunkedArray],
) -> tuple[list[str], Iterator[pa.Table]]:
    """The copy's column names, each the first of the `spellings` that matches, and its parts.

    The `keys` columns name things, so they become whole numbers or stay text. So does a column
    that is text in the table `beside` this one. `replaced` holds other cells for some columns.
    """
    respelt: dict[str, str] = {}
    for spelling in spellings:
        if found := sheet.find(spelling):
            respelt.setdefault(found, spelling)
    names = {name: respelt.get(name, name) for name in sheet.columns}
    exact = {sheet.find(key) for key in keys}

    def parts() -> Iterator[pa.Table]:
        if not isinstance(sheet.data, ParquetParts):
            source = sheet
            if replaced:
                cells = {c: replaced.get(n, sheet.data.column(c)) for n, c in sheet.columns.items()}
                source = replace(sheet, data=pa.table(cells))
            yield pa.table(
                {new: _typed(source, old, old in exact, beside) for old, new in names.items()}
            )
            return
        with readable(sheet.path):
            start = 0
            for part in sheet.data.row_groups():
                cells = {new: part[sheet.columns[old]] for old, new in names.items()}
                for old, column in replaced.items():
                    cells[names[old]] = _like(
                        column.slice(start, len(part)), cells[names[old]].type
                    )
                yield pa.table(cells)
                start += len(part)

    return list(names.values()), parts()


def _like(text: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    return text.cast(kind.value_type if pa.types.is_dictionary(kind) else kind).cast(kind)


def _typed(sheet: Sheet, name: str, is_key: bool, beside: Sheet | None) -> pa.ChunkedArray:
    if not sheet.line:
        return sheet.cells(name)
    text = sheet.text(name)
    values = text if is_key else without(text, sheet.dialect.missing)
    if text.null_count == len(text):
        return pa.chunked_array([pa.nulls(len(text))])
    if (integers := whole_numbers(values)) is not None:
        return integers
    if is_key:
        return whole_numbers(as_ids(text)) or text
    distinct = pc.unique(values[:1000]).drop_null()
    if set(pc.utf8_lower(distinct).to_pylist()) <= {"true", "false"}:
        lowered = pc.utf8_lower(values)
        if without(lowered, ["true", "false"]).null_count == len(values):
            return pc.equal(lowered, "true")
    if (
        _are_amounts(sheet, values)
        and not (beside and _holds_codes(beside, name))
        and (numbers := _as_floats(sheet, name, values)) is not None
    ):
        return numbers
    # Short text is a name, and its padding an accident. Prose is kept to the letter.
    is_prose = pc.max(pc.binary_length(text)).as_py() > 100
    return without(sheet.cells(name).cast(TEXT), [""]) if is_prose else text


def _are_amounts(sheet: Sheet, values: pa.ChunkedArray) -> bool:
    number = r"^-?[\d.,]*\d" if sheet.separator != "," else r"^-?[\d.]*\d"
    plain = pc.match_substring_regex(values, rf"{number}\.?([eE][+-]?\d+)?$")
    return (
        pc.all(plain, min_count=0).as_py()
        and not pc.any(pc.match_substring_regex(values, CODE)).as_py()
    )


def _holds_codes(sheet: Sheet, name: str) -> bool:
    if not sheet.find(name) or not is_text(sheet.cells(name).type):
        return False
    return not _are_amounts(sheet, without(sheet.text(name), sheet.dialect.missing))


def _as_floats(sheet: Sheet, name: str, values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """None if a value is out of a float's range, or two values would become one."""
    try:
        numbers = sheet.numbers(name)
    except DataError:
        return None
    vanished = pc.match_substring_regex(values.filter(numbers == 0), "^[^eE]*[1-9]")
    if np.isinf(numbers).any() or pc.any(vanished).as_py():
        return None
    floats = pa.chunked_array([pa.array(numbers, from_pandas=True)])
    doubtful = floats.filter(pc.match_substring_regex(values, OVERSPELT))
    if len(doubtful):
        rows = pc.is_in(floats, doubtful.combine_chunks(), skip_nulls=True)
        if len(pc.unique(values.filter(rows))) > len(pc.unique(floats.filter(rows))):
            return None
    return floats
