"""One fold's pseudo-labels, with everything fitted again without that fold's rows."""

from dataclasses import dataclass, replace

import numpy as np

from tasks.methods.labels.cutoffs import fit_cutoff, flaw
from tasks.methods.labels.evidence import Evidence, Unlabelled, has_both
from tasks.methods.labels.regression import Spread, cross_fit, transfer
from tasks.methods.labels.rules import Calibrated, precision_rule
from tasks.methods.labels.votes import count_votes, vote


@dataclass(frozen=True)
class Recipe:
    """How labels are made. With `targets` the precision rule decides, else the vote."""

    grid: int | None
    regression: str
    agreement: float
    targets: np.ndarray | None
    strict: bool


def labels_without_fold(
    evidence: Evidence, fold: int, unlabelled: Unlabelled, eligible: np.ndarray, recipe: Recipe
) -> tuple[np.ndarray, np.ndarray]:
    """The unlabelled rows' classes (-1 for none) and probabilities."""
    evidence = evidence.where(evidence.fold != fold)
    if len(np.unique(evidence.fold)) < 2:  # Of two folds one is left, and cross-fitting needs more.
        evidence = replace(evidence, fold=evidence.unit % 5)
    models = range(evidence.scores.shape[1])
    spreads = [Spread.of(np.sort(unlabelled(model), axis=0)) for model in models]
    target = Spread(np.array([s.mean for s in spreads]), np.array([s.std for s in spreads]))

    cutoffs, usable = np.zeros(target.mean.shape), np.zeros(target.mean.shape, bool)
    for column, member in enumerate(evidence.members.T):
        if not has_both(member):
            continue
        scores = evidence.scores[:, :, column]
        fits = [fit_cutoff(values, member, recipe.grid) for values in scores.T]
        usable[:, column] = good = np.array(
            [
                not flaw(fit.auc, np.ptp(values), std, len(eligible))
                for fit, values, std in zip(fits, scores.T, target.std[:, column], strict=True)
            ]
        )
        if recipe.targets is None and good.any():
            scores = scores[:, good]
            method = cross_fit(scores, member, evidence.fold, recipe.regression, recipe.grid)[0]
            fitted = np.array([fit.cutoff for fit in fits])[good]
            to = Spread(target.mean[good, column], target.std[good, column])
            cutoffs[good, column] = transfer(method, fitted, Spread.of(scores), to)

    p = Calibrated.of(evidence, unlabelled, len(eligible), usable)
    if recipe.targets is not None:
        return precision_rule(p, recipe.targets, recipe.strict, eligible)[0].label, p.unlabelled
    votes = count_votes(map(unlabelled, models), cutoffs, usable)
    return np.where(eligible, vote(votes, usable, recipe.agreement), -1), p.unlabelled
