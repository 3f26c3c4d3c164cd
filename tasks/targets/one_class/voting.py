"""The classic vote. The whole run always counts it, to show beside the precision rule."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from tasks.engine.tables import Column, Table
from tasks.folds.result import Folds
from tasks.labels.candidates import Given, Vote
from tasks.labels.cutoffs import Cutoffs
from tasks.labels.evidence import fold_evidence
from tasks.labels.regression import Regression
from tasks.methods.labels.decision import Recipe, under_shift
from tasks.methods.labels.precision import combined
from tasks.methods.labels.voters import Voters, regress
from tasks.methods.labels.votes import count_votes, held_out_votes, vote, vote_estimates
from tasks.scores.ensemble import Ensemble
from tasks.targets.one_class.proposing import ProposedClasses


class VoteCounts(Table):
    """Each unlabelled row."""

    name = "votes"
    votes = Column(
        pa.int16(), "for its most voted class or, of two, the positive; null if unscored"
    )


class VotedClasses(ProposedClasses):
    counts: VoteCounts | None = None
    # How many rows have 0, 1, 2, ... votes.
    rows_by_votes: list[int] = []  # noqa: RUF012


def add_vote(
    proposed: ProposedClasses,
    scores: Ensemble,
    folds: Folds,
    cutoffs: Cutoffs,
    regression: Regression,
    recipe: Recipe,
) -> VotedClasses:
    """A fold's cutoffs and their regression are fitted again, without its rows."""
    fields: dict[str, Any] = dict(proposed) | {"notices": []}
    if not len(proposed.known.label):
        return VotedClasses(**fields)
    evidence, scored = (
        fold_evidence(scores, folds, proposed.fold),
        scores.coverage.unlabelled.scored,
    )
    new_scores = partial(scores.unlabelled, fold=proposed.fold)
    if proposed.fold is None:
        usable, fitted = cutoffs.usable(), regression.cutoffs()
    else:
        voters = Voters.fit(evidence, new_scores, scores.believed, recipe.grid)
        usable, fitted = voters.usable, regress(evidence, voters, recipe.regression, recipe.grid)
    votes = count_votes(map(new_scores, range(len(usable))), fitted.unlabelled, usable)
    label = vote(votes[proposed.bars.bar[scored] < 0], usable, recipe.agreement)
    known = vote(held_out_votes(evidence, fitted.by_fold, usable), usable, recipe.agreement)

    proposal = proposed.proposal()
    estimates = vote_estimates(proposal, known, label)
    estimates, overall = under_shift(estimates, combined(estimates), proposal.margins)
    given = Given({"label": label, "p": proposal.new_p[np.arange(len(label)), label]})
    fields["vote"] = Vote(given=given, estimates=estimates, overall=overall)
    most = np.zeros(len(scored), np.int16)
    most[scored] = votes.max(axis=1)
    return VotedClasses(
        **fields,
        counts=VoteCounts({"votes": pa.array(most, mask=~scored)}),
        rows_by_votes=np.bincount(most[scored], minlength=usable.sum(axis=0).max() + 1).tolist(),
    )
