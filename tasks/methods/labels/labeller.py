"""The labeller. The whole run's labels and each fold's come from here."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from tasks.methods.labels.evidence import Evidence, NewRows
from tasks.methods.labels.prevalence import shares_changed
from tasks.methods.labels.rules import (
    Calibrated,
    Decision,
    Vote,
    precision_rule,
    shared_rule,
    vote_rule,
)
from tasks.methods.labels.shift import FULL_MARGIN, shift_margin, widened
from tasks.methods.labels.voters import VoteCutoffs, Voters, regress
from tasks.methods.labels.votes import count_votes
from tasks.summary import Rule, Scope


@dataclass(frozen=True)
class Recipe:
    """How labels are made."""

    rule: Rule
    # For each class.
    targets: list[float]
    scope: Scope = "class"
    # The user did not ask for a shared target, so classes known to be far below it get no labels.
    scope_chosen: bool = False
    strict: bool = False
    agreement: float = 1.0
    grid: int | None = None
    regression: str = "auto"


class Labeller:
    """Labels the eligible new rows, by the models that are `usable` for each class."""

    def __init__(
        self, evidence: Evidence, new: NewRows, usable: np.ndarray, recipe: Recipe
    ) -> None:
        self.evidence, self.new, self.usable, self.recipe = evidence, new, usable, recipe
        self.p = Calibrated.of(evidence, new, usable)

    def by_precision(self) -> Decision:
        if self.recipe.scope == "all":
            return self.by_shared_target()
        return precision_rule(self.p, self.recipe.targets, self.recipe.strict)

    def by_shared_target(self) -> Decision:
        return shared_rule(
            self.p, max(self.recipe.targets), self.recipe.strict, self.recipe.scope_chosen
        )

    def under_shift(self, decision: Decision, distance: float) -> Decision:
        """With intervals for new rows whose scores are that `shift_distance` away."""
        p = self.p
        # A change in a class's odds moves the odds of its precision by as much.
        odds = special.logit(p.shares.clip(1e-6, 1 - 1e-6)) - special.logit(p.prior)
        changed = shares_changed(p.labelled, p.unlabelled, p.prior, p.shares)
        margin = shift_margin(distance, self.evidence.unit, self.new.unit)
        margins = np.maximum(margin, np.abs(odds).clip(max=FULL_MARGIN) * changed)
        counts = [estimate.count for estimate in decision.estimates]
        return replace(
            decision,
            estimates=list(map(widened, decision.estimates, margins)),
            overall=widened(decision.overall, margins @ counts / max(sum(counts), 1)),
        )

    def by_vote(self, cutoffs: VoteCutoffs) -> Vote:
        evidence, usable = self.evidence, self.usable
        votes = count_votes(map(self.new.scores, range(len(usable))), cutoffs.unlabelled, usable)
        held_out = np.zeros((len(evidence.truth), usable.shape[1]), np.int16)
        for held, without in zip(evidence.held_out(), cutoffs.by_fold, strict=True):
            held_out[held] = count_votes(evidence.scores[held].swapaxes(0, 1), without, usable)
        return vote_rule(self.p, votes, held_out, usable, self.recipe.agreement)


def label_from_scratch(
    evidence: Evidence, new: NewRows, believed: np.ndarray, recipe: Recipe
) -> Decision:
    """What the stages from cutoff fitting to labelling do, in one go."""
    voters = Voters.fit(evidence, new.scores, believed, recipe.grid)
    labeller = Labeller(evidence, new, voters.usable, recipe)
    if recipe.rule == "precision":
        return labeller.by_precision()
    return labeller.by_vote(regress(evidence, voters, recipe.regression, recipe.grid))
