"""Balanced folds for scikit-learn's `cv=`."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from tasks import progress
from tasks.data_frames import as_pandas
from tasks.folds.separations.given_points import points_of
from tasks.folds.separations.protocol import Separation, ties_of, withheld_by
from tasks.folds.separations.space import InSpace
from tasks.folds.separations.video import InVideo
from tasks.methods.folds.balance import balance
from tasks.methods.folds.block_size import matched_side, require_blocks
from tasks.methods.folds.quantities import MOST_DISCRETE_NUMBERS, Quantities, quantile_bins
from tasks.methods.folds.units import Video, find_units, quantities_of
from tasks.methods.linking import compound_key, ranks_of
from tasks.methods.shared_ids import group_keys

EMBARGO_FRAMES = 30


@dataclass(eq=False)
class BalancedKFold(BaseCrossValidator):
    """Folds that keep groups whole and balance rows and classes.

    Rows that share a value in any column of `groups` share a fold; a missing value joins nothing.
    `y` may hold classes, numbers (balanced by quantile bins) or a column for each label. No fold is
    empty, and with groups or sequences the order of the rows has no effect. `seed` decides the
    folds or, with `shuffle`, `random_state` does, as in scikit-learn.

    `shared_ids` lists the columns of `groups` that hold ids of one kind, as the two sides of a pair
    do. Without it their values decide, and an error asks for it if they can't.

    For video, give each row's `sequence`, `frame` and number of `objects` (default: one).
    Sub-sequences then stay whole, training leaves out rows within `embargo` frames (default:
    30) of the validation fold, and validation holds at most a `background` share of empty frames.

    For points on a map, give `coordinates`: a data frame or a dict with `lon` and `lat`, or with
    `x` and `y`. Rows of one `block` then share a fold, and training leaves out rows within
    `embargo` of the validation fold. Both are kilometres with `lon` and `lat`. Without `block`,
    there are about ten blocks for each fold.

    >>> splitter = BalancedKFold(2)
    >>> sorted(test.tolist() for _, test in splitter.split(range(4), groups=list("aabb")))
    [[0, 1], [2, 3]]
    """

    n_splits: int = 5
    seed: int = 0
    shuffle: bool = field(default=False, kw_only=True)
    random_state: int | np.random.RandomState | None = field(default=None, kw_only=True)
    shared_ids: Sequence[Any] | None = field(default=None, kw_only=True)
    sequence: ArrayLike | None = field(default=None, repr=False, kw_only=True)
    frame: ArrayLike | None = field(default=None, repr=False, kw_only=True)
    objects: ArrayLike | None = field(default=None, repr=False, kw_only=True)
    coordinates: Any = field(default=None, repr=False, kw_only=True)
    gap: int = field(default=30, kw_only=True)
    embargo: float | None = field(default=None, kw_only=True)
    block: float | None = field(default=None, kw_only=True)
    background: float | None = field(default=None, kw_only=True)

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __post_init__(self) -> None:
        if not isinstance(self.shuffle, bool):
            raise TypeError(f"shuffle is {self.shuffle!r}, but must be True or False.")
        if self.random_state is not None and not self.shuffle:
            raise ValueError("random_state has no effect without shuffle=True.")
        if self.seed and self.shuffle:
            raise ValueError("seed has no effect with shuffle=True. Give random_state instead.")

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rows = X.shape[0] if hasattr(X, "shape") else len(as_pandas(X))
        y = y.toarray() if sparse.issparse(y) else as_pandas(y)
        groups = as_pandas(groups)
        self._check(rows, y, groups)
        if groups is None and self.sequence is None and self.coordinates is None:
            warnings.warn(
                "BalancedKFold got no groups, so any rows may be split. Inside a nested search, "
                "scikit-learn passes them on only with enable_metadata_routing=True.",
                stacklevel=2,
            )
        fold, validate, withheld = self._allocate(rows, y, groups)
        for index in range(self.n_splits):
            train = fold != index
            train[withheld[:, [index]].indices] = False
            yield np.flatnonzero(train), np.flatnonzero((fold == index) & validate)

    @progress.shown("BalancedKFold")
    def _allocate(
        self, rows: int, y: Any, groups: Any
    ) -> tuple[np.ndarray, np.ndarray, sparse.csc_array]:
        """Each row's fold, whether it is validated on, and the folds that must not train on it."""
        keys = group_keys(groups, self.shared_ids, "shared_ids")
        video = self._video(rows)
        separations: list[Separation] = [InVideo(video)] if video else []
        if self.coordinates is not None:
            separations.append(self._space(rows, keys))
        keys = [*keys, *ties_of(separations)]
        # Ranking the rows by their keys makes the folds independent of the order of the rows.
        rank = ranks_of(np.lexsort(keys[::-1])) if keys else np.arange(rows)
        unit = find_units(keys, rank)
        classes = [_classes(column, self.n_splits) for column in _columns(y)]
        amounts = Quantities.join(quantities_of(unit, np.ones(rows, bool), classes, video)).amounts
        seed = self.seed
        if self.shuffle:
            random = check_random_state(self.random_state)
            # The search is partly greedy, so the seed alone might change nothing.
            seed = random.randint(2**31 - 1)
            shuffled = random.permutation(amounts.shape[0])
            amounts = amounts[shuffled]
            unit = ranks_of(shuffled)[unit]
        fold = balance(amounts, self.n_splits, seed)[unit]

        withheld = withheld_by(separations, fold, self.n_splits, rows).tocsc()
        validate = video.validated(fold) if video else np.ones(rows, bool)
        return fold, validate, withheld

    def _video(self, row_count: int) -> Video | None:
        if self.sequence is None:
            return None
        return Video(
            compound_key(_columns(self.sequence)),
            np.asarray(self.frame, int),
            np.ones(row_count, int) if self.objects is None else np.asarray(self.objects),
            self.gap,
            EMBARGO_FRAMES if self.embargo is None else int(self.embargo),
            None if self.block is None else int(self.block),
            self.background,
        )

    def _space(self, row_count: int, keys: list[np.ndarray]) -> InSpace:
        if self.sequence is not None:
            raise ValueError(
                "Give coordinates or sequence, not both: they share block and embargo."
            )
        points = points_of(self.coordinates)
        if len(points) != row_count:
            raise ValueError(f"coordinates has {len(points)} rows, but X has {row_count}.")
        embargo = self.embargo or 0
        if not embargo >= 0:
            raise ValueError(f"embargo is {embargo}, but must be at least 0.")
        if self.block is not None and not self.block > 0:
            raise ValueError(f"block is {self.block}, but must be above 0.")
        side = self.block or matched_side(points, points[:0], keys, self.n_splits, embargo)
        require_blocks(points, side, keys, self.n_splits)
        return InSpace(points, row_count, side, embargo)

    def _check(self, row_count: int, y: Any, groups: Any) -> None:
        if self.n_splits < 2:
            raise ValueError(f"n_splits is {self.n_splits}, but must be at least 2.")
        if (self.sequence is None) != (self.frame is None):
            raise ValueError("Give both sequence and frame, or neither.")
        video = {"sequence": self.sequence, "frame": self.frame, "objects": self.objects}
        for name, values in {"y": y, "groups": groups, **video}.items():
            for column in _columns(values):
                if len(column) != row_count:
                    raise ValueError(f"{name} has {len(column)} rows, but X has {row_count}.")
                if name in video and column.isna().any():
                    raise ValueError(f"{name} has missing values.")


def _columns(values: Any) -> list[pd.Series]:
    if values is None:
        return []
    return [column for _, column in pd.DataFrame(as_pandas(values)).items()]


def _classes(column: pd.Series, fold_count: int) -> tuple[np.ndarray, list[str]]:
    """Each row's class or, for amounts, its quantile bin; and the names of those."""
    if pd.api.types.is_float_dtype(column) or pd.api.types.is_integer_dtype(column):
        # Integers are binned like amounts if their average value has fewer rows than there are
        # folds.
        many = column.nunique() > max(MOST_DISCRETE_NUMBERS, len(column) / fold_count)
        if many or (column % 1 > 0).any():
            return quantile_bins(column.to_numpy(float, na_value=np.nan))
    value, classes = pd.factorize(column, sort=True, use_na_sentinel=False)
    return value, [str(name) for name in classes]
