"""Open a table by its file's ending."""

import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

from tasks import limits
from tasks.io.delimited import decode, read_delimited
from tasks.io.grid import find_header, from_rows, is_blank, name_columns
from tasks.io.sheet import Sheet, readable
from tasks.paths import filesystem, is_remote
from tasks.problems import DataError, a_few
from tasks.settings.sections import Dialect

DELIMITED = (".csv", ".tsv", ".tab", ".txt")
JSON_LINES = (".jsonl", ".ndjson")
PARQUET = (".parquet", ".pq")
TABLE_ENDINGS = (
    *(ending + packed for ending in DELIMITED + JSON_LINES for packed in ("", ".gz")),
    *PARQUET,
    ".xlsx",
)


def read_sheet(path: str, wanted: Sequence[str], dialect: Dialect) -> Sheet:
    """The table at `path`. The header is the row that has the most of the `wanted` names."""
    files, name = filesystem(path), path.lower()
    if not files.exists(path):
        raise DataError(f"{path!r} does not exist. Paths are relative to the settings file.")
    if name.endswith(PARQUET) or files.isdir(path):
        return read_parquet(path, wanted, dialect)
    if not name.endswith((*TABLE_ENDINGS, ".gz", ".npy")):
        raise DataError(
            f"{path}: save it as CSV, TSV, Parquet, JSON Lines or xlsx, with that ending."
        )
    with files.open(path, "rb") as file:
        data = pa.allocate_buffer(files.size(path))
        data = data[: file.readinto(memoryview(data))]
    if name.endswith(".gz"):
        data, name = pa.py_buffer(_gunzip(path, data.to_pybytes())), name.removesuffix(".gz")
    if name.endswith(".xlsx"):
        return _read_workbook(path, data.to_pybytes(), wanted, dialect)
    if name.endswith(".npy"):
        return _read_array(path, data.to_pybytes(), dialect)
    if name.endswith(JSON_LINES):
        text = decode(path, data.to_pybytes(), dialect.encoding)
        return _read_json_lines(path, text, wanted, dialect)
    return read_delimited(path, data, wanted, dialect)


def read_parquet(path: str, wanted: Sequence[str], dialect: Dialect) -> Sheet:
    with readable(path):
        data = ds.dataset(
            path.removeprefix("s3://"),
            filesystem=filesystem(path) if is_remote(path) else None,
            format=ds.ParquetFileFormat(pre_buffer=False),
            partitioning="hive" if filesystem(path).isdir(path) else None,
        )
        data = _with_named_range(data)
    schema = data.schema
    places = name_columns(
        path, schema.names, lambda at: pa.types.is_integer(schema[at].type), wanted
    )
    return Sheet(path, data, dialect, {name: schema.names[at] for name, at in places.items()})


def _with_named_range(data: ds.Dataset) -> ds.Dataset:
    """pandas saves an index of consecutive ids as a note, not as a column."""
    match (data.schema.pandas_metadata or {}).get("index_columns"):
        case [{"name": str(name), "start": start, "stop": stop, "step": step}]:
            if len(index := np.arange(start, stop, step)) == data.count_rows():
                return ds.dataset(data.to_table().add_column(0, name, [index]))
    return data


def _most_unpacked(data: bytes) -> int:
    return max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * len(data))


def _gunzip(path: str, data: bytes) -> bytes:
    most, size = _most_unpacked(data), 0
    blocks = []
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while size <= most and (block := file.read(2**24)):
                blocks.append(block)
                size += len(block)
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path} is cut short or not gzip ({error}). Save it again.") from None
    limits.require_at_most(size, most, f"Bytes that {path} unpacks to", "Unpack it first.")
    return b"".join(blocks)


def _cell(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value)
    return "" if value is None else str(value)


def _read_workbook(path: str, data: bytes, wanted: Sequence[str], dialect: Dialect) -> Sheet:
    import openpyxl

    pages = {}
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        limits.require_at_most(unpacked, _most_unpacked(data), f"Bytes that {path} unpacks to")
        for page in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
            page.reset_dimensions()
            rows = enumerate(([_cell(value) for value in row] for row in page.values), 1)
            if filled := [(line, cells) for line, cells in rows if not is_blank(cells)]:
                pages[page.title] = filled
    except DataError:
        raise
    except Exception as error:  # A damaged workbook can raise nearly anything.
        raise DataError(f"{path} is not a readable xlsx file ({error}). Save it again.") from None

    headers = {}
    for title, filled in pages.items():
        width = max(len(cells) for _, cells in filled)
        top = [cells + [""] * (width - len(cells)) for _, cells in filled[: limits.TITLE_ROWS + 50]]
        likelihood, index = find_header(top, wanted)
        is_table = width > 1 and len(filled) > index + 3  # A sheet of notes is not.
        headers[title] = (likelihood[0], is_table), top[index], index
    best = [title for title in headers if headers[title][0] == max(h[0] for h in headers.values())]
    if len(best) != 1:
        found = f"several sheets that could be the table: {a_few(best)}" if best else "no cells"
        raise DataError(f"{path} has {found}. Save the table as the only sheet.")
    _, header, index = headers[best[0]]
    return from_rows(path, header, pages[best[0]][index + 1 :], wanted, dialect)


def _read_json_lines(path: str, text: str, wanted: Sequence[str], dialect: Dialect) -> Sheet:
    decoder = json.JSONDecoder(object_pairs_hook=_distinct_keys)
    header: dict[str, None] = {}
    rows = []
    for line, record in enumerate(text.split("\n"), 1):
        if not record.strip():
            continue
        try:
            if not isinstance(values := decoder.decode(record), dict):
                raise ValueError("not an object")
            header |= dict.fromkeys(values)
            rows.append((line, [_cell(values.get(name)) for name in header]))
            "".join([*values, *rows[-1][1]]).encode()  # JSON can spell half a character.
        except (ValueError, RecursionError) as error:
            raise DataError(
                f"{path}, line {line:,}: {getattr(error, 'msg', error)}. Each line must be one "
                f"whole JSON object, nested at most {limits.LIST_NESTING} deep."
            ) from None
        limits.require_at_most(len(header), limits.COLUMNS, f"Columns in {path}")
    if not header:
        raise DataError(f"{path} is empty.")
    return from_rows(path, list(header), rows, wanted, dialect)


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return values


def _read_array(path: str, data: bytes, dialect: Dialect) -> Sheet:
    try:
        array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
        array = array.astype(float).reshape(len(array), -1)
    except Exception as error:  # Its header is parsed as Python, and can raise nearly anything.
        raise DataError(f"{path} is not an array of numbers ({error}). Save it again.") from None
    limits.require_at_most(array.shape[1], limits.CLASSES, f"Columns in {path}")
    table = pa.table({str(place): column for place, column in enumerate(array.T)})
    return Sheet(path, ds.dataset(table), dialect, {name: name for name in table.column_names})
