"""Link vectors by their cosine, exactly, in bounded memory."""

from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

TILE = 2048
# Single precision may put a vector's cosine with itself just under 1.
ROUNDING = 1e-6
Pair = tuple[int, int, float]


def similar_pairs(vectors: np.ndarray, least: float, tile: int = TILE) -> list[Pair]:
    """Fewer pairs than rows, which make the clusters that all with a cosine of `least` would.

    A vector of zeros links to nothing.
    """
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    units = vectors / np.where(lengths > 0, lengths, 1)
    clusters, pairs = DisjointSet(range(len(units))), list[Pair]()
    least = max(least - ROUNDING, ROUNDING)
    for top in range(0, len(units), tile):
        for left in range(top, len(units), tile):
            cosine = units[top : top + tile] @ units[left : left + tile].T
            if top == left:
                np.fill_diagonal(cosine, -1)
            hit = cosine >= least
            rows, columns = np.flatnonzero(hit.any(axis=1)), np.flatnonzero(hit.any(axis=0))
            near = cosine[np.ix_(rows, columns)]
            pairs += _joining(near, top + rows, left + columns, least, clusters)
    return pairs


def _joining(
    cosine: np.ndarray, rows: np.ndarray, columns: np.ndarray, least: float, clusters: DisjointSet
) -> Iterator[Pair]:
    """Each row and column joins its nearest in another cluster, until none is near enough."""
    while cosine.size:
        of_rows, of_columns = ([clusters[n] for n in side.tolist()] for side in (rows, columns))
        cosine[np.equal.outer(of_rows, of_columns)] = -1
        down = np.append(np.arange(len(rows)), cosine.argmax(axis=0))
        across = np.append(cosine.argmax(axis=1), np.arange(len(columns)))
        if not (near := cosine[down, across] >= least).any():
            return
        for i, j in zip(down[near], across[near], strict=True):
            if clusters.merge(row := int(rows[i]), other := int(columns[j])):
                yield min(row, other), max(row, other), min(float(cosine[i, j]), 1.0)
