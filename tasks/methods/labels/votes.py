"""The vote rule. `usable` and cutoffs are models by scored classes."""

from collections.abc import Iterable

import numpy as np


def count_votes(
    scores: Iterable[np.ndarray], cutoffs: np.ndarray, usable: np.ndarray
) -> np.ndarray:
    """Rows by scored classes: how many usable models are at or above their cutoff."""
    votes = np.zeros((1, 1), np.int16)
    for model, cutoff, counts in zip(scores, cutoffs, usable, strict=True):
        votes = votes + ((model >= cutoff) & counts)
    return votes


def vote(votes: np.ndarray, usable: np.ndarray, agreement: float) -> np.ndarray:
    """Each row's class if exactly one has the agreement of enough models, else -1."""
    voters = usable.sum(axis=0)
    if votes.shape[1] == 1:
        votes = np.hstack([voters - votes, votes])
    passes = votes >= np.maximum(np.ceil(agreement * voters - 1e-9), 1)
    return np.where(passes.sum(axis=1) == 1, passes.argmax(axis=1), -1)
