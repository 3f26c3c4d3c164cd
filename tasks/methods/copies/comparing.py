"""Compare pairs of thumbnails, each pair in each pose only once."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tasks.methods.copies.alignment import similarities
from tasks.methods.copies.candidates import Mapper
from tasks.methods.copies.descriptors import POSES

# Few enough that a batch's arrays stay in the processor's cache.
PAIRS_AT_ONCE = 128


@dataclass(frozen=True)
class History:
    """What a search has done, for the next one to build on."""

    # The digests of its thumbnails.
    searched: np.ndarray
    # Each comparison's `one` and `other` digest and `similarity`, by a digest of both and the pose.
    compared: pd.DataFrame


class Comparer:
    def __init__(self, thumbnails: np.ndarray, earlier: History | None) -> None:
        self.thumbnails = thumbnails
        digests = b"".join(hashlib.sha256(one.ravel()).digest()[:8] for one in thumbnails)
        self.digest = np.frombuffer(digests, "<u8")
        self.compared = _comparisons(self.digest[:0], np.empty((0, 2), np.uint64), np.empty(0))
        self.known = (earlier.compared if earlier else self.compared).similarity

    def __call__(self, pairs: np.ndarray, pose: np.ndarray, each: Mapper) -> np.ndarray:
        digests = self.digest[pairs]
        key = pd.util.hash_array(digests[:, 0] + pose.astype(np.uint64)) ^ digests[:, 1]
        seen = self.compared.similarity[self.compared.index.isin(key)]
        fresh = seen.index.get_indexer(key) < 0
        similarity = self.known.reindex(key[fresh]).to_numpy(np.float32, copy=True)
        new = np.flatnonzero(fresh)[np.isnan(similarity)]

        def compare(start: int) -> np.ndarray:
            some = new[start : start + PAIRS_AT_ONCE]
            moving, fixed = self.thumbnails[pairs[some].T]
            return similarities(moving, fixed, POSES[pose[some]]).clip(0, 1).round(3)

        parts = each(compare, range(0, len(new), PAIRS_AT_ONCE))
        similarity[np.isnan(similarity)] = np.concatenate([np.empty(0), *parts])
        made = _comparisons(key[fresh], digests[fresh], similarity)
        self.compared = pd.concat([self.compared, made])
        return pd.concat([seen, made.similarity]).reindex(key).to_numpy()


def _comparisons(key: np.ndarray, digests: np.ndarray, similarity: np.ndarray) -> pd.DataFrame:
    ends = {"one": digests[:, 0], "other": digests[:, 1]}
    return pd.DataFrame(ends | {"similarity": similarity.astype(np.float32)}, key)
