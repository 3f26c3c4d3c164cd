"""A copy of a user's table with real types, wherever a type loses nothing."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from tasks.io.sheet import Sheet
from tasks.io.text import TEXT, whole_numbers, without
from tasks.problems import DataError

# Codes, not amounts: leading zeros or a plus, or more digits than a float holds.
CODE = r"^(\+|-?0\d|-?\d{16,}$)"


def typed_copy(
    sheet: Sheet, spellings: Sequence[str], keys: Sequence[str]
) -> tuple[list[str], Iterator[pa.Table]]:
    """The copy's column names, each the first of the `spellings` that matches, and its parts.

    The `keys` columns name things, so they become integers or stay text.
    """
    respelt: dict[str, str] = {}
    for spelling in spellings:
        if found := sheet.find(spelling):
            respelt.setdefault(found, spelling)
    names = {name: respelt.get(name, name) for name in sheet.columns}
    exact = {sheet.find(key) for key in keys}

    def parts() -> Iterator[pa.Table]:
        if sheet.line:
            yield pa.table({new: _typed(sheet, old, old in exact) for old, new in names.items()})
            return
        for part in sheet.parts() if sheet.rows else [sheet.data.schema.empty_table()]:
            yield pa.table({new: part[sheet.columns[old]] for old, new in names.items()})

    return list(names.values()), parts()


def _typed(sheet: Sheet, name: str, is_key: bool) -> pa.ChunkedArray:
    text = sheet.text(name)
    values = text if is_key else without(text, sheet.dialect.missing)
    if text.null_count == len(text):
        return pa.chunked_array([pa.nulls(len(text))])
    if (integers := whole_numbers(values)) is not None:
        return integers
    if is_key:
        return text
    distinct = pc.unique(values[:1000]).drop_null()
    if set(pc.utf8_lower(distinct).to_pylist()) <= {"true", "false"}:
        lowered = pc.utf8_lower(values)
        if without(lowered, ["true", "false"]).null_count == len(values):
            return pc.equal(lowered, "true")
    number = r"^-?[\d.,]*\d" if sheet.separator != "," else r"^-?[\d.]*\d"
    if pc.all(pc.match_substring_regex(values, rf"{number}\.?([eE][+-]?\d+)?$")).as_py() and not (
        pc.any(pc.match_substring_regex(values, CODE)).as_py()
    ):
        try:
            return pa.chunked_array([pa.array(sheet.numbers(name), from_pandas=True)])
        except DataError:
            pass
    # Short text is a name, and its padding an accident. Prose is kept to the letter.
    is_prose = pc.max(pc.binary_length(text)).as_py() > 100
    return without(sheet.cells(name).cast(TEXT), [""]) if is_prose else text
