"""A tall array in which rows that are known to be equal are stored once.

One voter and 1,000 classes give only 1,000 different rows of scores, however long the table is.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

# Each row's position among the stored rows. With UNSHARED, every row is stored, in order.
Index = np.ndarray | slice
UNSHARED = slice(None)


@dataclass(frozen=True)
class SharedRows:
    """Stands for `stored[index]`."""

    stored: np.ndarray
    index: Index

    @staticmethod
    def of(values: np.ndarray) -> "SharedRows":
        return SharedRows(values, UNSHARED)

    @staticmethod
    def repeated(row: np.ndarray, times: int) -> "SharedRows":
        return SharedRows(row[None], np.zeros(times, np.int8))

    def __len__(self) -> int:
        return len(self.stored if isinstance(self.index, slice) else self.index)

    def dense(self) -> np.ndarray:
        """All the rows. With many classes this is large, so prefer any other method."""
        return self.stored[self.index]

    def positions(self) -> np.ndarray:
        """The index as an array, even if no rows are shared."""
        return np.arange(len(self.stored))[self.index]

    def at(self, rows: Index) -> np.ndarray:
        """The given rows, as a plain array."""
        return self.stored[rows if isinstance(self.index, slice) else self.index[rows]]

    def take(self, rows: Index) -> "SharedRows":
        """The given rows, still shared. Stored rows that none of them uses are dropped."""
        if isinstance(self.index, slice):
            return SharedRows.of(self.stored[rows])
        index = self.index[rows]
        used = np.bincount(index, minlength=len(self.stored)) > 0
        if used.all():
            return SharedRows(self.stored, index)
        return SharedRows(self.stored[used], (np.cumsum(used) - 1)[index])

    def with_gaps(self, present: np.ndarray) -> "SharedRows":
        """A longer array: these rows where `present` is true, and rows of NaN elsewhere."""
        if present.all():
            return self
        index = np.full(len(present), len(self.stored))
        index[present] = self.positions()
        gap = np.full((1, *self.stored.shape[1:]), np.nan)
        return SharedRows(np.concatenate([self.stored, gap]), index)

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> "SharedRows":
        """Apply a function that treats each row by itself."""
        return SharedRows(function(self.stored), self.index)

    def row_max(self) -> np.ndarray:
        return self.stored.max(axis=1)[self.index]

    def row_argmax(self) -> np.ndarray:
        return self.stored.argmax(axis=1)[self.index]

    def column(self, *position: int) -> np.ndarray:
        column = np.moveaxis(self.stored, 0, -1)[position]
        # `take` first copies the column into one piece, where looking up is several times quicker.
        return column if isinstance(self.index, slice) else column.take(self.index, axis=0)

    def columns(self) -> Iterator[np.ndarray]:
        return map(self.column, range(self.stored.shape[1]))

    def cells(self, column: np.ndarray) -> np.ndarray:
        """Each row's value in its own `column`, which indexes the last axis."""
        return self.stored[self.positions(), ..., column]

    def pick(self, choice: np.ndarray) -> "SharedRows":
        """Reduce (rows, alternatives, classes) to (rows, classes), by each row's `choice`."""
        index, examples = common_index(self.index, choice)
        return SharedRows(self.stored[self.positions()[examples], choice[examples]], index)

    def counts(self) -> np.ndarray:
        """How many rows each stored row stands for."""
        return np.bincount(self.positions(), minlength=len(self.stored))

    def weighted_sums(self, weights: sparse.csr_array) -> np.ndarray:
        """The same as `weights @ self.dense()`."""
        entries = weights.data, self.positions()[weights.indices], weights.indptr
        return sparse.csr_array(entries, (weights.shape[0], len(self.stored))) @ self.stored

    def plus(self, other: "SharedRows") -> "SharedRows":
        index, examples = common_index(self.index, other.index)
        return SharedRows(self.at(examples) + other.at(examples), index)


def common_index(*indices: Index) -> tuple[Index, Index]:
    """Combine indices, so that rows are shared only if they are shared in every one.

    Returns the combined index, and an example row for each of its values. An index may hold any
    whole numbers that are not negative.
    """
    arrays = [index for index in indices if isinstance(index, np.ndarray)]
    if len(arrays) < len(indices):
        return UNSHARED, UNSHARED
    common = pd.factorize(arrays[0])[0]
    for index in arrays[1:]:
        common = pd.factorize(common * (int(index.max(initial=0)) + 1) + index)[0]
    examples = np.empty(common.max(initial=-1) + 1, int)
    examples[common] = np.arange(len(common))
    return common, examples


def side_by_side(parts: Iterable[SharedRows], indices: Sequence[Index]) -> SharedRows:
    """Stack parts of shape (rows, classes) into (rows, parts, classes).

    The parts' `indices` are passed separately, so that only one part need be in memory at a time.
    """
    index, examples = common_index(*indices)
    stacked = np.empty(0)
    for position, part in enumerate(parts):
        values = part.at(examples)
        if position == 0:
            stacked = np.empty((len(values), len(indices), values.shape[1]), values.dtype)
        stacked[:, position] = values
    return SharedRows(stacked, index)


def index_of(index: Index, rows: np.ndarray) -> Index:
    """The entries of an index for the given rows."""
    return index if isinstance(index, slice) else index[rows]
