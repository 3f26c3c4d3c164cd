"""The whole search: propose pairs, compare them, and look again outside the clusters found."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tasks.methods.copies.alignment import similarities
from tasks.methods.copies.candidates import NEAREST, Index, Mapper
from tasks.methods.copies.descriptors import POSES, describe
from tasks.methods.linking import link

LEAST_SIMILARITY = 0.75
# Clusters grow several times over in a round. The limit keeps long chains from costing more.
ROUNDS = 8
PAIRS_AT_ONCE = 128


@dataclass(frozen=True)
class Copies:
    # Enough pairs of images to join each cluster, the lower number first; not every pair in it.
    pairs: np.ndarray
    similarity: np.ndarray
    # Each comparison's result, by a digest of what was compared.
    compared: pd.Series


def find_copies(
    thumbnails: np.ndarray, image: np.ndarray, known: pd.Series | None = None, workers: int = 1
) -> Copies:
    """Find the near copies among `thumbnails` (n, SIDE, SIDE); `image` gives each one's image.

    The clusters don't depend on the order of either. `known` is an earlier search's `compared`: it
    saves work and changes no result.
    """
    judge = Judge(thumbnails, known)
    # In the order of their digests, which is as good as random, and the same in every run.
    _, distinct, same = np.unique(judge.digest, return_index=True, return_inverse=True)
    links = [(np.column_stack([image, image[distinct[same]]]), np.ones(len(image)))]
    if len(distinct):
        index, asked = Index(describe(thumbnails, distinct)), np.arange(len(distinct))
        owner = image[distinct]
        cluster = link(image.max() + 1, [], links[0][0])[owner]
        with ThreadPoolExecutor(workers) as pool:
            for _ in range(ROUNDS):
                proposed = index.candidates(asked, cluster, pool.map)
                # The nearest go first: a pair that they have joined needs no comparing.
                for rank in range(NEAREST):
                    apart = cluster[proposed["one"]] != cluster[proposed["other"]]
                    tried = proposed[apart & (proposed["rank"] == rank)]
                    pairs = np.column_stack([tried["one"], tried["other"]])
                    similarity = judge(distinct[pairs], tried["pose"], pool.map)
                    alike = similarity >= LEAST_SIMILARITY
                    links.append((owner[pairs[alike]], similarity[alike]))
                    cluster = link(cluster.max() + 1, [], cluster[pairs[alike]])[cluster]
                # Search again only for thumbnails whose neighbour has joined their cluster, since
                # that makes room for a further neighbour.
                asked = np.unique(
                    proposed["one"][cluster[proposed["one"]] == cluster[proposed["other"]]]
                )
    pairs, similarity = map(np.concatenate, zip(*links, strict=True))
    best = pd.Series(similarity).groupby([pairs.min(axis=1), pairs.max(axis=1)]).max()
    pairs = best.index.to_frame().to_numpy(int)
    differ = pairs[:, 0] != pairs[:, 1]
    return Copies(pairs[differ], best.to_numpy()[differ], judge.compared.sort_index())


class Judge:
    """Compares two thumbnails in a pose, unless that was done before."""

    def __init__(self, thumbnails: np.ndarray, known: pd.Series | None) -> None:
        self.thumbnails = thumbnails
        digests = b"".join(hashlib.sha256(one.tobytes()).digest()[:8] for one in thumbnails)
        self.digest = np.frombuffer(digests, "<u8")
        self.compared = pd.Series([], np.empty(0, np.uint64), np.float32)
        self.known = self.compared if known is None else known

    def __call__(self, pairs: np.ndarray, pose: np.ndarray, each: Mapper) -> np.ndarray:
        mix = pd.util.hash_array
        key = mix(self.digest[pairs[:, 0]] + pose.astype(np.uint64)) ^ self.digest[pairs[:, 1]]
        fresh = self.compared.index.get_indexer(key) < 0
        similarity = self.known.reindex(key[fresh]).to_numpy(np.float32, copy=True)
        new = np.flatnonzero(fresh)[np.isnan(similarity)]

        def compare(start: int) -> np.ndarray:
            some = new[start : start + PAIRS_AT_ONCE]
            moving, fixed = self.thumbnails[pairs[some].T]
            return similarities(moving, fixed, POSES[pose[some]]).clip(0, 1).round(3)

        parts = each(compare, range(0, len(new), PAIRS_AT_ONCE))
        similarity[np.isnan(similarity)] = np.concatenate([np.empty(0), *parts])
        self.compared = pd.concat([self.compared, pd.Series(similarity, key[fresh])])
        return self.compared.reindex(key).to_numpy()
