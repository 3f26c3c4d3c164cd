"""The labeller. The whole run's labels and each fold's come from here."""

from dataclasses import dataclass

import numpy as np

from tasks.methods.labels.evidence import Evidence, Unlabelled
from tasks.methods.labels.rules import Calibrated, Decision, Vote, precision_rule, vote_rule
from tasks.methods.labels.voters import VoteCutoffs, Voters, regress
from tasks.methods.labels.votes import count_votes
from tasks.summary import Rule


@dataclass(frozen=True)
class Recipe:
    """How labels are made."""

    rule: Rule
    # For each class.
    targets: list[float]
    strict: bool = False
    agreement: float = 1.0
    grid: int | None = None
    regression: str = "auto"


class Labeller:
    """Labels the `eligible` unlabelled rows, by the models that are `usable` for each class."""

    def __init__(
        self,
        evidence: Evidence,
        unlabelled: Unlabelled,
        eligible: np.ndarray,
        usable: np.ndarray,
        recipe: Recipe,
    ) -> None:
        self.evidence, self.unlabelled, self.eligible = evidence, unlabelled, eligible
        self.usable, self.recipe = usable, recipe
        self.p = Calibrated.of(evidence, unlabelled, len(eligible), usable)

    def by_precision(self) -> Decision:
        return precision_rule(self.p, self.recipe.targets, self.recipe.strict, self.eligible)

    def by_vote(self, cutoffs: VoteCutoffs) -> Vote:
        evidence, usable = self.evidence, self.usable
        votes = count_votes(map(self.unlabelled, range(len(usable))), cutoffs.unlabelled, usable)
        held_out_votes = np.zeros((len(evidence.truth), usable.shape[1]), np.int16)
        for held, without in zip(evidence.held_out(), cutoffs.by_fold, strict=True):
            held_out_votes[held] = count_votes(
                evidence.scores[held].swapaxes(0, 1), without, usable
            )
        agreement = self.recipe.agreement
        return vote_rule(self.p, votes, held_out_votes, usable, agreement, self.eligible)


def label_from_scratch(
    evidence: Evidence, unlabelled: Unlabelled, eligible: np.ndarray, recipe: Recipe
) -> Decision:
    """What the stages from cutoff fitting to labelling do, in one go."""
    voters = Voters.fit(evidence, unlabelled, recipe.grid)
    labeller = Labeller(evidence, unlabelled, eligible, voters.usable, recipe)
    if recipe.rule == "precision":
        return labeller.by_precision()
    return labeller.by_vote(regress(evidence, voters, recipe.regression, recipe.grid))
