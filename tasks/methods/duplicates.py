"""Clusters of duplicate rows, and which row of each stays."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tasks.methods.linking import firsts, link, renumber


def find_duplicates(
    rank: np.ndarray,
    labelled: int,
    label: np.ndarray,
    pairs: np.ndarray,
    same: Sequence[np.ndarray],
) -> pd.DataFrame:
    """Give each row of a cluster its `row` position, `cluster` and `status`.

    The first `labelled` rows are the labelled ones. `pairs` holds (keep, drop) positions and `rank`
    the order of the ids. A labelled row is `kept`, `dropped` or, where its cluster's labels differ,
    a `conflict`. An unlabelled row is `kept`, a `copy` of a kept one, or `known` if it repeats a
    labelled row.
    """
    component = link(len(rank), same, pairs)
    row = np.flatnonzero(np.bincount(component)[component] > 1)
    cluster = renumber(component[row], rank[row])
    is_labelled = row < labelled
    named_to_drop = np.isin(row, pairs[pairs[:, 0] != pairs[:, 1], 1])

    classes = pd.Series(label[row[is_labelled]]).groupby(cluster[is_labelled]).nunique()
    status = np.where(is_labelled, "dropped", "copy").astype(object)
    status[~is_labelled & np.isin(cluster, classes.index)] = "known"
    status[firsts(cluster, ~is_labelled, named_to_drop, rank[row])] = "kept"
    status[is_labelled & np.isin(cluster, classes.index[classes > 1])] = "conflict"
    return pd.DataFrame({"row": row, "cluster": cluster, "status": pd.array(status, dtype="str")})
