"""One table for both sides: the rows with an empty label are the unlabelled ones."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.formats.raw_table import Columns, RawTable
from tasks.formats.text import TEXT
from tasks.problems import DataError
from tasks.settings.sections import DataSettings


@dataclass
class _SomeRows:
    whole: Columns
    is_chosen: pa.BooleanArray
    num_rows: int

    def column(self, name: str) -> pa.ChunkedArray:
        return self.whole.column(name).filter(self.is_chosen)


def split_into_sides(
    raw_table: RawTable, data: DataSettings, answered: Mapping[str, str]
) -> list[RawTable]:
    """The labelled and the unlabelled rows, or the whole table if it has only one side.

    `answered` holds, by id, the classes that a person has given to rows without a label.
    """
    column = raw_table.find(data.label) or str(data.label)
    if answered or (data.classes and column not in raw_table.columns):
        cells = {key: raw_table.data.column(key) for key in raw_table.columns.values()}
        key = raw_table.columns.get(column, column)
        cells[key] = _with_answers(raw_table, data, answered)
        raw_table = replace(
            raw_table, data=pa.table(cells), columns=raw_table.columns | {column: key}
        )
    has_label = (
        raw_table.cells_as_names(raw_table.require(column, "data.label")).is_valid().to_numpy()
    )
    if not has_label.any() and not data.classes:
        raise DataError(
            f"No row of {raw_table.path} has a label in {column!r}. "
            "List the classes in data.classes, "
            "and the run gives you a random sample to answer."
        )
    return sides_of(raw_table, has_label, [column])


def sides_of(
    raw_table: RawTable, has_label: np.ndarray, label_columns: list[str]
) -> list[RawTable]:
    """The rows with a label and those without, or the whole table if it has only one side."""
    if has_label.all() or not has_label.any():
        return [raw_table]
    columns = {name: key for name, key in raw_table.columns.items() if name not in label_columns}
    unlabelled = replace(
        rows_of(raw_table, ~has_label), path=f"{raw_table.path} (unlabelled rows)", columns=columns
    )
    return [rows_of(raw_table, has_label), unlabelled]


def has_labels(raw_table: RawTable, data: DataSettings) -> bool:
    column = raw_table.find(data.label)
    return column is not None and raw_table.cells_as_names(column).null_count < raw_table.rows


def _with_answers(
    raw_table: RawTable, data: DataSettings, answered: Mapping[str, str]
) -> pa.ChunkedArray:
    """The label column, with the answers in its empty cells."""
    ids = raw_table.row_ids(data.id).to_pylist()
    answers = pa.chunked_array([[answered.get(name) for name in ids]], TEXT)
    if not has_labels(raw_table, data):
        is_typed = not (raw_table.is_all_text or raw_table.find(data.label) in raw_table.code_names)
        return _typed_like_classes(answers, data.classes) if is_typed else answers
    column = str(data.label)
    names = raw_table.cells_as_names(column)
    cells = raw_table.cells(column)
    # A column of numbers stays one, unless an answer is a word.
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pc.if_else(names.is_valid(), cells, answers.cast(cells.type))
    return pc.coalesce(names.cast(TEXT), answers)


def _typed_like_classes(answers: pa.ChunkedArray, classes: list[str]) -> pa.ChunkedArray:
    """Without a label to take the type from, the listed classes say if they are not text."""
    with suppress(pa.ArrowInvalid):
        if {name.lower() for name in classes} == {"true", "false"}:
            return answers.cast(pa.bool_())
        numbers = pa.array(classes, TEXT).cast(pa.int64())
        if numbers.cast(TEXT).to_pylist() == classes:
            return answers.cast(pa.int64())
    return answers


def rows_of(raw_table: RawTable, mask: np.ndarray) -> RawTable:
    """The rows where `mask` is true. Errors about them still name the line in the file."""
    chosen = np.flatnonzero(mask)
    return replace(
        raw_table,
        data=_SomeRows(raw_table.data, pa.array(mask), len(chosen)),
        default_ids=lambda rows: raw_table.default_ids(chosen[rows]),
        origin=lambda row: raw_table.place(int(chosen[row])),
    )
