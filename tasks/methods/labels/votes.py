"""The vote rule. `usable` and cutoffs are models by scored classes."""

from collections.abc import Iterable

import numpy as np

from tasks.methods.labels.candidates import ClassProposal
from tasks.methods.labels.evidence import Evidence
from tasks.summary import Estimate


def count_votes(
    scores: Iterable[np.ndarray], cutoffs: np.ndarray, usable: np.ndarray
) -> np.ndarray:
    """Rows by scored classes: how many usable models are at or above their cutoff."""
    votes = np.zeros((1, 1), np.int16)
    for model, cutoff, counts in zip(scores, cutoffs, usable, strict=True):
        votes = votes + ((model >= cutoff) & counts)
    return votes


def vote(votes: np.ndarray, usable: np.ndarray, agreement: float) -> np.ndarray:
    """Each row's class if exactly one has the agreement of enough models, else -1.

    `votes` is (rows, scored classes). Of two classes, a model that does not vote for the positive
    one votes for the negative one.
    """
    voters = usable.sum(axis=0)
    if votes.shape[1] == 1:
        votes = np.hstack([voters - votes, votes])
    passes = votes >= np.maximum(np.ceil(agreement * voters - 1e-9), 1)
    return np.where(passes.sum(axis=1) == 1, passes.argmax(axis=1), -1)


def held_out_votes(evidence: Evidence, cutoffs: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The labelled rows' votes. `cutoffs` has, for each fold, those fitted without it."""
    votes = np.zeros((len(evidence.truth), usable.shape[1]), np.int16)
    for held, without in zip(evidence.held_out(), cutoffs, strict=True):
        votes[held] = count_votes(evidence.scores[held].swapaxes(0, 1), without, usable)
    return votes


def vote_estimates(proposal: ClassProposal, known: np.ndarray, new: np.ndarray) -> list[Estimate]:
    """For each class, from the classes that the vote gives the labelled and the new rows.

    The cutoffs that reach the new rows are noisy, and may pick easier or harder rows than the
    cross-fitted ones did. Mean probabilities show by how much, and correct the estimate.
    """
    estimates = []
    for label in range(proposal.classes):
        pool, chosen, easier = proposal.of_class(label), new == label, 0.0
        trials = pool.known.where(known == label)
        if chosen.any() and len(trials.score):
            easier = np.sort(pool.new[chosen]).mean() - trials.score.mean()
        estimates.append(trials.estimate(pool.new_unit[chosen], easier))
    return estimates
