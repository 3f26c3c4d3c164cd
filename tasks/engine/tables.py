"""The files that a step returns. A table's class declares its schema, its guard and its docs."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import core_schema

from tasks.engine import checks as guards
from tasks.engine.checks import Check
from tasks.paths import filesystem, is_remote

TEXT, NUMBER, COUNT, CODE, FLAG = (
    pa.large_string(),
    pa.float64(),
    pa.int64(),
    pa.int32(),
    pa.bool_(),
)
SHARE = (0, 1)
# A reader holds a row group at a time, so a wide table's are short.
GROUP_CELLS, GROUP_ROWS = 2_000_000, (16_384, 1_048_576)
Identify = Callable[[np.ndarray], pd.DataFrame]


class File:
    """Content that a step returns. Once it is stored, only its `path` travels."""

    path = ""

    def __init__(self, content: bytes, ending: str) -> None:
        self.content, self.ending = content, ending

    @property
    def stored_name(self) -> str:
        """Its digest and ending."""
        return posixpath.basename(self.path)

    def read_bytes(self) -> bytes:
        return filesystem(self.path).cat_file(self.path)

    def write(self, path: str) -> None:
        filesystem(path).pipe_file(path, self.content)

    @classmethod
    def at(cls, path: str) -> Self:
        stored = cls.__new__(cls)
        stored.path = path
        return stored

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        """In a record a file is its name, and the context is the folder that holds it."""
        return core_schema.with_info_plain_validator_function(
            lambda file, info: file if isinstance(file, cls) else cls.at(f"{info.context}/{file}"),
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda file: file.stored_name
            ),
        )


@dataclass
class Declared:
    """A column. A name such as `p_<class>` stands for all that start alike."""

    kind: pa.DataType | None  # None keeps the type that the step gave it.
    meaning: str = ""
    _: KW_ONLY
    name: str = ""
    optional: bool = False
    filled: bool = False
    within: tuple[float, float] | None = None
    values: Sequence[Any] = ()

    def __set_name__(self, table: type, attribute: str) -> None:
        self.name = self.name or attribute.rstrip("_")

    def checks(self, name: str) -> Iterator[Check]:
        if self.filled:
            yield guards.filled(name)
        if self.within:
            yield guards.between(name, *self.within)
        if self.values:
            yield guards.one_of(name, self.values)


class Column(Declared):
    """As a table's attribute, it is read into NumPy."""

    def __get__(self, table: "Table", _: type) -> np.ndarray:
        return table.column(self.name).to_numpy()


class ArrowColumn(Declared):
    """Text and lists stay in Arrow."""

    def __get__(self, table: "Table", _: type) -> pa.ChunkedArray:
        return table.column(self.name)


class Table(File):
    """A subclass declares its columns as attributes. Its docstring says what a row is."""

    # If it is published, also its path in the run folder, without the ending.
    name: ClassVar[str]
    published: ClassVar[bool] = False
    # People work on it in a spreadsheet, so it always gets a CSV copy.
    for_people: ClassVar[bool] = False
    ending = ".parquet"

    def __init__(
        self,
        data: pd.DataFrame | pa.Table | Mapping[str, Any] | Iterator[pa.Table],
        rows: int | None = None,
        checks: Iterable[Check] = (),
        identify: Identify | None = None,
    ) -> None:
        """`data` may come in parts. `rows` and `checks` add to the declared guard.

        `identify` names the rows at given positions, for a table that has no ids of its own.
        """
        if isinstance(data, pd.DataFrame):
            data = pa.Table.from_pandas(data, preserve_index=False)
        self.parts = map(self._conformed, data if isinstance(data, Iterator) else [pa.table(data)])
        self.checks = [*([] if rows is None else [guards.exactly(rows)]), *checks]
        self.identify = identify

    @classmethod
    def declared(cls) -> dict[str, Declared]:
        attributes = (value for base in reversed(cls.__mro__) for value in vars(base).values())
        return {column.name: column for column in attributes if isinstance(column, Declared)}

    @classmethod
    def declarations_of(cls, names: Sequence[str]) -> list[Declared]:
        declared = cls.declared()
        families = {name.partition("<")[0]: c for name, c in declared.items() if "<" in name}
        absent = [n for n, c in declared.items() if not (c.optional or "<" in n or n in names)]
        found = []
        for name in names:
            alike = [column for start, column in families.items() if name.startswith(start)]
            if absent or not (name in declared or alike):
                raise TypeError(f"{cls.__name__} and its data differ in {absent or name}.")
            found.append(declared.get(name) or alike[0])
        return found

    def _conformed(self, part: pa.Table) -> pa.Table:
        declared = self.declarations_of(part.column_names)
        columns = [
            cells if column.kind is None else cells.cast(column.kind)
            for cells, column in zip(part.columns, declared, strict=True)
        ]
        return pa.table(columns, part.column_names)

    def write(self, path: str) -> None:
        # The step's copy is let go as it is written, before the guard reads the stored one.
        parts = vars(self).pop("parts")
        first = next(parts)
        # Floats neither repeat nor compress, and ids don't repeat: trying only costs time.
        floats = {field.name for field in first.schema if pa.types.is_floating(field.type)}
        packing = {name: "none" if name in floats else "snappy" for name in first.column_names}
        repeating = [name for name in first.column_names if name not in floats and name != "id"]
        group = int(np.clip(GROUP_CELLS // max(first.num_columns, 1), *GROUP_ROWS))
        with pq.ParquetWriter(
            path, first.schema, use_dictionary=repeating, compression=packing
        ) as writer:
            writer.write_table(first, group)
            del first
            for part in parts:
                writer.write_table(part, group)

    def to_arrow(self, columns: list[str] | None = None) -> pa.Table:
        # Threads share out the columns, so for one they are only a cost.
        return open_parquet(self.path).read(columns, use_threads=len(columns or ()) != 1)

    def to_pandas(self, columns: list[str] | None = None) -> pd.DataFrame:
        return self.to_arrow(columns).to_pandas()

    def rows_at(self, positions: np.ndarray, columns: list[str]) -> pa.Table:
        """A few rows, without holding all of them."""
        file, order, start, parts = open_parquet(self.path), np.argsort(positions), 0, []
        for batch in file.iter_batches(columns=columns):
            inside = positions[order] - start
            parts.append(batch.take(inside[(inside >= 0) & (inside < len(batch))]))
            start += len(batch)
        return pa.Table.from_batches(parts).take(np.argsort(order)) if columns else pa.table({})

    def column(self, name: str) -> pa.ChunkedArray:
        return self.to_arrow([name])[name]


class Faults(Table):
    """Each column marks the rows that break one rule, so none may be true."""

    name = "faults"
    rule = Column(FLAG, name="<rule>")

    def __init__(self, marks: Mapping[str, Any], identify: Identify, failure: str = "") -> None:
        """`failure` may hold {} for the rule's name."""
        checks = [guards.never(name, failure.format(name) or guards.FAULT) for name in marks]
        super().__init__(marks, checks=checks, identify=identify)


def open_parquet(path: str) -> pq.ParquetFile:
    if is_remote(path):
        return pq.ParquetFile(filesystem(path).open(path, "rb"))
    return pq.ParquetFile(path, pre_buffer=False)  # Else reading in batches keeps every one.
