"""Which folds' models must not train on a row, besides the fold that it is in."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from tasks.dataset.rows import Rows
from tasks.duplicates.result import Duplicates
from tasks.methods.folds.sequences import nearby_folds
from tasks.methods.folds.units import Video
from tasks.methods.linking import linked_folds

FOLD_LIST = pa.list_(pa.int32())


def withheld_unlabelled(
    rows: Rows, duplicates: Duplicates, video: Video | None, fold: np.ndarray, count: int
) -> sparse.csr_array:
    """Unlabelled rows by folds: the folds that hold a labelled row near to them or tied to them."""
    if not rows.counts.unlabelled:
        return sparse.csr_array((0, count), dtype=bool)
    if rows.untied_unlabelled:  # Any of them could belong to any fold's group.
        return every_fold_where(np.ones(rows.counts.unlabelled, bool), count)
    fold = np.append(fold, np.full(rows.counts.unlabelled, -1, np.int32))
    unlabelled = np.arange(len(fold)) >= rows.counts.labelled
    withheld = linked_folds(list(duplicates.ties(rows).values()), fold, unlabelled, count)
    if video:
        sequence, frame, _ = rows.frames().to_numpy().T
        # An unlabelled row with no frame number could lie anywhere in its sequence.
        if (no_frame := frame < 0).any():
            whole = np.where(unlabelled & ~no_frame, -1, sequence)
            withheld = withheld + linked_folds([whole], fold, no_frame, count)
        sequence = np.where((sequence < 0) | no_frame, sequence.max() + 1, sequence)
        # An unlabelled frame may hold objects, which would tie it to any frame within the gap.
        reach = max(video.embargo, video.gap + 1)
        withheld = withheld + nearby_folds(sequence, frame, fold, count, reach)
    return withheld[rows.unlabelled]


def every_fold_where(marked: np.ndarray, count: int) -> sparse.csr_array:
    """Rows by folds, with every fold on the marked rows."""
    return sparse.csr_array(marked[:, None]) @ sparse.csr_array(np.ones((1, count), bool))


def fold_lists(marks: sparse.csr_array) -> pa.ListArray:
    marks.sort_indices()
    return pa.ListArray.from_arrays(marks.indptr.astype(np.int32), marks.indices.astype(np.int32))


def fold_marks(lists: pa.ChunkedArray, count: int) -> sparse.csr_array:
    """The inverse of `fold_lists`: rows by folds."""
    whole = lists.combine_chunks()
    folds, starts = whole.flatten().to_numpy(), whole.offsets.to_numpy()
    parts = np.ones(len(folds), bool), folds, starts - starts[0]
    return sparse.csr_array(parts, shape=(len(whole), count))


def in_fold_list(marks: sparse.csr_array, fold: int) -> np.ndarray:
    return marks[:, [fold]].toarray()[:, 0]
