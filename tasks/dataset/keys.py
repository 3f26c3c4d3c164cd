"""Columns that tie rows together. Values that may be one are joined, since that can't leak."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.io.alike import plain_forms
from tasks.io.sheet import Sheet
from tasks.io.spelling import DAY, ZONE, ZONED, by_value, canonical, spelt
from tasks.io.text import TEXT, concatenate, is_text
from tasks.io.times import kind_of, read_times
from tasks.problems import DataError, Notice, a_few

APART = "unlike-keys"
NUMBER = r"^-?[\d.]+$"
FORMS = {"times with a zone": ZONED, "dates": f"^{DAY}", "numbers": NUMBER, "text": ""}
PADDED = r"^0+(\d+)$"
# Such as aB3x, where letter case tells one code from another.
CASED_CODE = r"^\S*[a-z]\S*[A-Z]\S*$"


def written_keys(sheets: Sequence[Sheet], column: str) -> list[pa.ChunkedArray]:
    """Each sheet's values, all null where it lacks the column."""
    parts = [
        sheet.names(column)
        if sheet.find(column)
        else pa.chunked_array([pa.nulls(sheet.rows, TEXT)])
        for sheet in sheets
    ]
    kinds = {sheet.cells(column).type for sheet in sheets if sheet.find(column)}
    if len({TEXT if is_text(kind) else kind for kind in kinds}) > 1:
        return [by_value(part) for part in parts]
    return parts


def joined_keys(
    sheets: Sequence[Sheet],
    column: str,
    parts: list[pa.ChunkedArray],
    notices: list[Notice],
    apart: bool,
    drops_rows: bool,
) -> pa.ChunkedArray:
    """The `parts` as one column, with one spelling for values that are alike."""
    both = len(parts) == 2 and all(part.null_count < len(part) for part in parts)
    if both and not apart:
        parts = _in_one_form(sheets, column, parts)
    names = concatenate(parts)
    values = pa.chunked_array([pc.unique(names).drop_null()], TEXT)
    values = values.take(pc.sort_indices(values))
    forms = plain_forms(values)
    if drops_rows:
        forms = pc.if_else(pc.match_substring_regex(values, CASED_CODE), values, forms)
    first = values.take(pc.index_in(forms, forms.combine_chunks()))
    if len(changed := np.flatnonzero(pc.not_equal(first, values).to_numpy())):
        example = a_few([first[changed[0]], values[changed[0]]])
        start = f"Column {column!r} has values that differ only in spelling, such as {example}."
        if apart:
            notices.append(Notice("unlike-keys", f"{start} They are kept apart.", stops=True))
        else:
            message = f'{start} They count as one. To keep them apart, set allow = ["{APART}"].'
            notices.append(Notice("joined-names", message))
            names = first.take(pc.index_in(names, values.combine_chunks()))
    if both and not _share_a_value(names[: len(parts[0])], names[len(parts[0]) :]):
        notices += _unlike_forms(sheets, column, apart)
    return names


def _in_one_form(
    sheets: Sequence[Sheet], column: str, parts: list[pa.ChunkedArray]
) -> list[pa.ChunkedArray]:
    """Undo what saving one of the two tables may have done to its numbers or dates."""
    if len({_any_match(part, PADDED) for part in parts}) > 1:
        return [pc.replace_substring_regex(part, PADDED, r"\1") for part in parts]
    if not _share_a_value(*parts) and len({_form(sheet, column) for sheet in sheets}) > 1:
        dates = [_local_dates(sheet, column) for sheet in sheets]
        if len(read := [part for part in dates if part is not None]) == 2:
            return read
    return parts


def _local_dates(sheet: Sheet, column: str) -> pa.ChunkedArray | None:
    """Dates in their canonical form, by the clock of their own zone. None for other values."""
    cells, text = sheet.cells(column), sheet.text(column)
    if pa.types.is_timestamp(cells.type):
        return canonical(spelt(pc.local_timestamp(cells)))
    if _any_match(text, f"^{DAY}"):
        unzoned = pc.replace_substring_regex(text, rf"(:\d\d(?:\.\d+)?){ZONE}$", r"\1")
        return canonical(pc.if_else(sheet.names(column).is_null(), None, unzoned))
    with suppress(DataError):
        if kind_of(sheet.names(column).drop_null()[:1]) not in ("numbers", "times of day"):
            time = pa.array(read_times([sheet], column)[0], from_pandas=True).cast(pa.int64())
            return canonical(spelt(pa.chunked_array([time.cast(pa.timestamp("us"))])))
    return None


def _unlike_forms(sheets: Sequence[Sheet], column: str, apart: bool) -> list[Notice]:
    """Two tables that share no value may still hold the same ones, each in a form of its own."""
    forms = [_form(sheet, column) for sheet in sheets]
    if forms[0] == forms[1]:
        return []
    if set(forms) == {"numbers", "text"}:
        # `P17` may be 17, but `north` is no number.
        numbers = (
            pc.replace_substring_regex(sheet.names(column), r"^\D*0*(\d+)\D*$", r"\1")
            for sheet in sheets
        )
        if not _share_a_value(*numbers):
            return []
    elif not apart:
        # Beside a time with a zone, one without may be on any clock. A day is the same day.
        shape = f"^{DAY}$" if "times with a zone" in forms else ""
        dates = (_local_dates(sheet, column) for sheet in sheets)
        if all(part is not None and _all_match(part, shape) for part in dates):
            return []
    first, second = (a_few(sheet.text(column).drop_null()[:1]) for sheet in sheets)
    message = (
        f"Column {column!r} holds {forms[0]} in {sheets[0].path} ({first}) and {forms[1]} in "
        f"{sheets[1].path} ({second}), and no value is in both. If some are the same, save them "
        "alike, or pseudo-labelled rows will leak."
    )
    return [Notice("unlike-keys", message, stops=True)]


def _form(sheet: Sheet, column: str) -> str:
    text = sheet.text(column).filter(sheet.names(column).is_valid())
    return next(form for form, shape in FORMS.items() if _all_match(text, shape))


def _all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(pc.unique(text), pattern)).as_py())


def _any_match(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(pc.unique(text), pattern)).as_py())


def _share_a_value(first: pa.ChunkedArray, second: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.is_in(second, pc.unique(first), skip_nulls=True)).as_py())
