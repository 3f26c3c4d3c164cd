"""Parquet, a file or a folder, read a column or a batch of rows at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tasks.io.folders import partition_values
from tasks.io.grid import name_columns
from tasks.io.sheet import Sheet, readable
from tasks.io.text import whole_numbers
from tasks.io.widening import as_type, common_type, without_views
from tasks.paths import filesystem, is_remote
from tasks.settings.sections import Dialect

# Opening a file takes time in proportion to its columns, but a process can hold only so many.
OPEN_FILES = 32
# A row group can be the whole file, so it is read in batches, through a small buffer.
BATCH_CELLS, LEAST_BATCH, BUFFER = 2_000_000, 16_384, 2**16


def read_parquet(
    path: str, wanted: Sequence[str], dialect: Dialect, parts: Sequence[str] = ()
) -> Sheet:
    """The file at `path`, or the `parts` of that folder."""
    data = ParquetParts(path, parts)
    names = list(data.types)
    places = name_columns(
        path, names, lambda at: pa.types.is_integer(data.types[names[at]]), wanted
    )
    return Sheet(path, data, dialect, {name: names[at] for name, at in places.items()})


class ParquetParts:
    """Every column that any part has, in a type that holds all of its values."""

    def __init__(self, path: str, parts: Sequence[str]) -> None:
        self._paths = [f"{path}/{part}" for part in parts] or [path]
        self._open: dict[int, pq.ParquetFile] = {}
        self._sizes: list[int] = []
        self._names: list[set[str]] = []
        kinds: dict[str, list[pa.DataType]] = {}
        for part, name in enumerate(self._paths):
            with readable(name):
                file = self._file(part)
                schema = file.schema_arrow
                self._sizes.append(file.metadata.num_rows)
                self._names.append(set(schema.names))
                if len(self._names[-1]) < len(schema):
                    name_columns(name, schema.names, lambda _: False, ())
                for field in schema:
                    found = kinds.setdefault(field.name, [])
                    if (kind := without_views(field.type)) not in found:
                        found.append(kind)
        self.num_rows = sum(self._sizes)
        self._index = _named_range(schema, self.num_rows)
        self._partitions = {
            name: whole_numbers(text) or text for name, text in partition_values(parts).items()
        }
        self.types = {name: cells.type for name, cells in self._index.items()}
        for name, found in kinds.items():
            with readable(path):
                self.types[name] = common_type(self._pieces(name)) if found[1:] else found[0]
        for name, values in self._partitions.items():
            # Polars keeps the column in the files too, with its true type.
            if name not in kinds:
                self.types[name] = values.type
            elif not all(name in names for names in self._names):
                self.types[name] = common_type(self._pieces(name))

    def column(self, name: str) -> pa.ChunkedArray:
        pieces = (as_type(cells, self.types[name]) for cells in self._pieces(name))
        return pa.chunked_array([c for cells in pieces for c in cells.chunks], self.types[name])

    def row_groups(self) -> Iterator[pa.Table]:
        if not self.num_rows:
            yield pa.schema(self.types).empty_table()
        start, size = 0, max(BATCH_CELLS // max(len(self.types), 1), LEAST_BATCH)
        for part in range(len(self._paths)):
            for batch in self._file(part).iter_batches(size):
                group = pa.Table.from_batches([batch])
                columns = {
                    name: as_type(self._cells(name, part, group, start, len(group)), kind)
                    for name, kind in self.types.items()
                }
                yield pa.table(columns)
                start += len(group)

    def _pieces(self, name: str) -> list[pa.ChunkedArray]:
        pieces, start = [], 0
        for part, size in enumerate(self._sizes):
            read = self._file(part).read([name]) if name in self._names[part] else None
            pieces.append(self._cells(name, part, read, start, size))
            start += size
        return pieces

    def _cells(
        self, name: str, part: int, read: pa.Table, start: int, size: int
    ) -> pa.ChunkedArray:
        if name in self._names[part]:
            cells = read[name]
            kind = without_views(cells.type)
            if kind != cells.type and pa.types.is_nested(kind):
                return pa.chunked_array([cells.to_pylist()], kind)
            return cells if kind == cells.type else cells.cast(kind)
        if name in self._index:
            return self._index[name].slice(start, size)
        if name in self._partitions:
            return pa.chunked_array([pa.repeat(self._partitions[name][part], size)])
        return pa.chunked_array([pa.nulls(size)])

    def _file(self, part: int) -> pq.ParquetFile:
        if part in self._open:
            return self._open[part]
        path = self._paths[part]
        source = filesystem(path).open(path, "rb") if is_remote(path) else path
        # In nanoseconds, Spark's INT96 dates overflow outside the years 1677 to 2262.
        file = pq.ParquetFile(
            source, pre_buffer=False, buffer_size=BUFFER, coerce_int96_timestamp_unit="us"
        )
        if len(self._open) < OPEN_FILES:
            self._open[part] = file
        return file


def _named_range(schema: pa.Schema, rows: int) -> dict[str, pa.ChunkedArray]:
    """pandas saves an index of consecutive ids as a note, not as a column."""
    match (schema.pandas_metadata or {}).get("index_columns"):
        case [{"name": str(name), "start": start, "stop": stop, "step": step}]:
            if len(range(start, stop, step)) == rows:
                return {name: pa.chunked_array([np.arange(start, stop, step)])}
    return {}
