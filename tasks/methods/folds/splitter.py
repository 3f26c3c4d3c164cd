"""Balanced folds for scikit-learn's `cv=`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from tasks.methods.folds.balance import balance
from tasks.methods.folds.quantities import Quantities, quantile_bins, rows_by_value, total_of
from tasks.methods.folds.sequences import (
    first_of_frame,
    nearby_folds,
    require_training_rows,
    subsequences,
    thin_background,
)
from tasks.methods.linking import compound_key, link, ranks_of, renumber


@dataclass(eq=False)
class BalancedKFold(BaseCrossValidator):
    """Folds that keep groups whole and balance rows and classes.

    Rows that share a value in any column of `groups` share a fold; a missing value joins nothing.
    `y` may hold classes, numbers (balanced by quantile bins) or a column for each label. No fold is
    empty, and with groups or sequences the order of the rows has no effect.

    For video, give each row's `sequence`, `frame` and number of `objects` (default: one).
    Sub-sequences then stay whole, training leaves out rows within `embargo` frames of the
    validation fold, and validation holds at most a `background` share of empty frames.

    >>> splitter = BalancedKFold(2)
    >>> sorted(test.tolist() for _, test in splitter.split(range(4), groups=list("aabb")))
    [[0, 1], [2, 3]]
    """

    n_splits: int = 5
    seed: int = 0
    sequence: ArrayLike | None = field(default=None, repr=False, kw_only=True)
    frame: ArrayLike | None = field(default=None, repr=False, kw_only=True)
    objects: ArrayLike | None = field(default=None, repr=False, kw_only=True)
    gap: int = field(default=30, kw_only=True)
    embargo: int = field(default=30, kw_only=True)
    block: int | None = field(default=None, kw_only=True)
    background: float | None = field(default=None, kw_only=True)

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rows = X.shape[0] if hasattr(X, "shape") else len(X)
        self._check(rows, y, groups)
        keys = [compound_key([column]) for column in _columns(groups)]
        if self.sequence is not None:
            sequence, frame = compound_key(_columns(self.sequence)), np.asarray(self.frame, int)
            objects = np.ones(rows, int) if self.objects is None else np.asarray(self.objects)
            keys.append(subsequences(sequence, frame, objects, self.gap, self.block))
        rank = ranks_of(np.lexsort(keys[::-1])) if keys else np.arange(rows)
        unit = renumber(link(rows, keys), rank)

        parts = [total_of("rows", unit), *(_classes(column, unit) for column in _columns(y))]
        if self.sequence is not None:
            annotated = first_of_frame(sequence, frame, objects > 0)
            parts += [total_of("objects", unit, objects), total_of("frames", unit, annotated)]
        fold = balance(Quantities.join(parts).amounts, self.n_splits, self.seed)[unit]

        validate = np.ones(rows, bool)
        if self.sequence is not None:
            withheld = nearby_folds(sequence, frame, fold, self.n_splits, self.embargo).tocsc()
            require_training_rows(fold, withheld, self.embargo)
            if self.background is not None:
                validate = thin_background(sequence, frame, objects, fold, self.background)
        for index in range(self.n_splits):
            train = fold != index
            if self.sequence is not None:
                train[withheld[:, [index]].indices] = False
            yield np.flatnonzero(train), np.flatnonzero((fold == index) & validate)

    def _check(self, rows: int, y: Any, groups: Any) -> None:
        if self.n_splits < 2:
            raise ValueError(f"n_splits is {self.n_splits}, but must be at least 2.")
        if (self.sequence is None) != (self.frame is None):
            raise ValueError("Give both sequence and frame, or neither.")
        video = {"sequence": self.sequence, "frame": self.frame, "objects": self.objects}
        for name, values in {"y": y, "groups": groups, **video}.items():
            for column in _columns(values):
                if len(column) != rows:
                    raise ValueError(f"{name} has {len(column)} rows, but X has {rows}.")
                if name in video and column.isna().any():
                    raise ValueError(f"{name} has missing values.")


def _columns(values: Any) -> list[pd.Series]:
    return [] if values is None else [column for _, column in pd.DataFrame(values).items()]


def _classes(column: pd.Series, unit: np.ndarray) -> Quantities:
    if pd.api.types.is_float_dtype(column) and (column % 1 > 0).any():
        value, names = quantile_bins(column.to_numpy(float))
    else:
        value, classes = pd.factorize(column, sort=True, use_na_sentinel=False)
        names = [str(name) for name in classes]
    return rows_by_value(names, unit, value, unit.max() + 1)
