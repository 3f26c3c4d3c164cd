"""Cells as text: ids, and the names of classes and groups."""

from collections.abc import Sequence
from os.path import commonprefix

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.methods.linking import ranks_of

TEXT = pa.large_string()
PADDING = " \t\r\n\u00a0\u2007\u2009\u202f\u3000\u200b\ufeff"
NO_TEXT = pa.scalar(None, TEXT)


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimmed text, null where empty. Whole floats lose their decimals."""
    if pa.types.is_integer(cells.type):
        return cells.cast(TEXT)
    if pa.types.is_floating(cells.type):
        wide = cells.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 2.0**63))
        digits = pc.if_else(whole, wide, 0).cast(pa.int64()).cast(TEXT)
        return pc.if_else(pc.is_nan(wide), NO_TEXT, pc.if_else(whole, digits, cells.cast(TEXT)))
    text = trimmed(cells.cast(TEXT))
    return without(text, [""]) if pc.min(pc.binary_length(text)).as_py() == 0 else text


def trimmed(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without padding, and with one spelling of each accented letter."""
    # As signed numbers, the bytes of spaces and of all but ASCII are the lowest.
    contents = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in text.chunks)
    lowest = min((content.min(initial=127) for content in contents), default=127)
    if lowest > ord(" "):
        return text
    text = pc.utf8_trim(text, PADDING)
    return text if lowest >= 0 else pc.utf8_normalize(text, "NFC")


def without(text: pa.ChunkedArray, markers: Sequence[str]) -> pa.ChunkedArray:
    marked = pc.is_in(text, pa.array(markers, text.type))
    return pc.if_else(marked, NO_TEXT, text) if pc.any(marked).as_py() else text


def as_names(cells: pa.ChunkedArray, missing: Sequence[str] = ()) -> pa.ChunkedArray:
    """Text in which `1.0` is `1`, and true and false in any case are `1` and `0`."""
    if pa.types.is_integer(cells.type):
        return without(as_text(cells), missing)
    distinct = pc.unique(cells)
    names = without(as_text(pa.chunked_array([distinct])), missing)
    spellings = {r"^\+?(-?\d+)(?:\.0+|,00?)$": r"\1", "(?i)^true$": "1", "(?i)^false$": "0"}
    for spelling, name in spellings.items():
        names = pc.replace_substring_regex(names, spelling, name)
    names = without(names, missing)
    if pa.types.is_null(cells.type):
        return cells.cast(TEXT)
    if names.equals(pa.chunked_array([distinct])):
        return cells
    return names.take(pc.index_in(cells, distinct))


def name_of(value: str) -> str:
    return as_names(pa.chunked_array([[value]]))[0].as_py() or ""


def whole_numbers(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The text as integers, if nothing is lost that way."""
    try:
        numbers = text.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    return numbers if numbers.cast(text.type).equals(text) else None


def rank_text(text: pa.ChunkedArray) -> np.ndarray:
    """Each cell's place in sorted order: by value if all are integers, else by character."""
    numbers = whole_numbers(text)
    if numbers is not None:
        return ranks_of(np.argsort(numbers.fill_null(0).to_numpy()))
    # Numbers sort ten times faster than text, and eight bytes settle most places.
    leading = _leading_bytes(text.fill_null(""))
    order = np.argsort(leading)
    equal = np.diff(leading[order]) == 0
    tied = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
    order[tied] = order[tied][pc.sort_indices(text.take(order[tied])).to_numpy()]
    return ranks_of(order)


def _leading_bytes(text: pa.ChunkedArray) -> np.ndarray:
    """The first eight bytes after those that all cells share, as a number."""
    ends = [end.encode() for end in pc.min_max(text).as_py().values()]
    shared = len(commonprefix(ends))  # noqa: RUF071
    raw, zeros = text.cast(pa.large_binary()), pa.scalar(bytes(8), pa.large_binary())
    padded = pc.binary_join_element_wise(pc.binary_slice(raw, shared, shared + 8), zeros, zeros)
    eight = pc.binary_slice(padded, 0, 8).cast(pa.binary(8)).combine_chunks()
    return np.frombuffer(eight.buffers()[1], ">u8", len(eight)).astype(np.uint64)


def encode(text: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """A code for each cell, -1 for null, and the values that the codes stand for, sorted."""
    coded = text.combine_chunks().dictionary_encode()
    rank = rank_text(pa.chunked_array([coded.dictionary]))
    codes = np.append(rank, np.int32(-1))[coded.indices.fill_null(-1).to_numpy()]
    return codes, coded.dictionary.take(ranks_of(rank))


def positions(text: pa.ChunkedArray, among: pa.ChunkedArray) -> np.ndarray:
    """Where each cell stands in `among`; -1 if nowhere."""
    if len(text) == len(among) and text.equals(among):
        return np.arange(len(text))
    found = pc.index_in(text, among.combine_chunks(), skip_nulls=True)
    return found.fill_null(-1).to_numpy().astype(np.int64)


def concatenate(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], TEXT)
