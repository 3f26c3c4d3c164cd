"""The vote rule and the precision rule, each with an estimate of how often it is right."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tasks.methods.labels.evidence import Evidence, NewRows
from tasks.methods.labels.precision import Curve, combined
from tasks.methods.labels.prevalence import estimate_shares
from tasks.methods.labels.stacking import fit_stack
from tasks.methods.labels.thresholds import Thresholds, Trials, decide_shared
from tasks.methods.labels.votes import vote
from tasks.summary import Estimate

CURVE_POINTS = 60


@dataclass(frozen=True)
class Calibrated:
    """Class probabilities: out of fold for the evidence, and for the unlabelled rows."""

    evidence: Evidence
    new: NewRows
    labelled: np.ndarray
    unlabelled: np.ndarray
    prior: np.ndarray
    shares: np.ndarray

    @staticmethod
    def of(evidence: Evidence, new: NewRows, usable: np.ndarray) -> "Calibrated":
        stack, out_of_fold = fit_stack(evidence, usable)
        p = stack.predict(new.scores, len(new.unit))
        counts = np.maximum(np.bincount(evidence.truth, minlength=evidence.classes), 0.5)
        prior = counts / counts.sum()
        return Calibrated(evidence, new, out_of_fold, p, prior, estimate_shares(p, prior))

    def trials(self, index: int) -> Trials:
        """Every labelled row as a candidate for one class."""
        return Trials(self.labelled[:, index], self.evidence.truth == index, self.evidence.unit)


@dataclass(frozen=True)
class Decision:
    """Each unlabelled row's class (-1 for none) and probabilities, and each class's estimate."""

    label: np.ndarray
    p: np.ndarray
    # A row without a label has the first of these that marks it.
    reasons: dict[str, np.ndarray]
    estimates: list[Estimate]
    overall: Estimate
    # Of the precision rule: each target's `Thresholds.trace`.
    traces: list[pd.DataFrame] = field(default_factory=list, kw_only=True)


@dataclass(frozen=True)
class Vote(Decision):
    # Rows by scored classes.
    votes: np.ndarray


def vote_rule(
    p: Calibrated, votes: np.ndarray, held_out: np.ndarray, usable: np.ndarray, agreement: float
) -> Vote:
    """Label by agreement. `held_out` holds the labelled rows' cross-fitted votes.

    The cutoffs that reach the unlabelled rows are noisy, and may pick easier or harder rows than
    the cross-fitted ones did. Mean probabilities show by how much, and correct the estimate.
    """
    label = np.where(p.new.eligible, vote(votes, usable, agreement), -1)
    known_label, estimates = vote(held_out, usable, agreement), []
    for index in range(p.evidence.classes):
        chosen, known, easier = label == index, p.trials(index).where(known_label == index), 0.0
        if chosen.any() and len(known.score):
            easier = np.sort(p.unlabelled[chosen, index]).mean() - known.score.mean()
        estimates.append(known.estimate(p.new.unit[chosen], easier))
    reasons = {"models-disagree": label < 0}
    return Vote(label, p.unlabelled, reasons, estimates, combined(estimates), votes)


def precision_rule(p: Calibrated, targets: Sequence[float], strict: bool) -> Decision:
    """Label so that each class meets its target."""
    eligible = p.new.eligible
    label, estimates, traces = np.full(len(eligible), -1), [], []
    for index, target in enumerate(targets):
        new, others = p.unlabelled[:, index], 1 - p.shares[index]
        thresholds = Thresholds(
            p.trials(index), new[eligible], p.new.unit[eligible], others, strict, one_class=True
        )
        threshold, estimate = thresholds.decide(target)
        traces.append(thresholds.trace(target))
        label[eligible & (new >= threshold)] = index
        estimates.append(estimate)
    out_of_reach = np.array([estimate.out_of_reach for estimate in estimates])
    reasons = {
        "target-unreachable": out_of_reach[p.unlabelled.argmax(axis=1)],
        "below-threshold": label < 0,
    }
    return Decision(label, p.unlabelled, reasons, estimates, combined(estimates), traces=traces)


def shared_rule(p: Calibrated, target: float, strict: bool, without_weak: bool) -> Decision:
    """Give rows their likeliest class, so that all the labels together meet one target."""
    spared = np.array([p.trials(index).spared(target) for index in range(p.evidence.classes)])
    known_top, top = p.labelled.argmax(axis=1), p.unlabelled.argmax(axis=1)
    # A score of 0 takes a row out of the running.
    known_sure, sure = (
        np.where(side.max(axis=1) >= spared[best], side.max(axis=1), 0)
        for side, best in ((p.labelled, known_top), (p.unlabelled, top))
    )
    known = Trials(known_sure, known_top == p.evidence.truth, p.evidence.unit)
    eligible, wrong_share = p.new.eligible, 1 - np.sort(p.unlabelled.max(axis=1)).mean()
    thresholds = Thresholds(
        known, sure[eligible], p.new.unit[eligible], wrong_share, strict, one_class=False
    )
    shared = decide_shared(
        thresholds, known_top, top[eligible], p.evidence.classes, target, without_weak
    )
    label = np.where(eligible & (sure >= shared.thresholds[top]), top, -1)
    reasons = {"target-unreachable": shared.thresholds[top] == np.inf, "below-threshold": label < 0}
    return Decision(
        label, p.unlabelled, reasons, shared.estimates, shared.overall, traces=[shared.trace]
    )


def precision_curve(known: Trials, new: np.ndarray) -> pd.DataFrame:
    """Precision against the number of `new` scores that each threshold would take."""
    curve = Curve.of(known.score, known.right, known.unit)
    sizes = np.geomspace(min(10, curve.rows[-1]), curve.rows[-1], CURVE_POINTS).round()
    points = np.unique(np.searchsorted(curve.rows, sizes))
    return pd.DataFrame(
        {
            "threshold": curve.threshold[points],
            "rows": len(new) - np.searchsorted(np.sort(new), curve.threshold[points]),
            "precision": curve.precision[points],
            "support": curve.units[points],
        }
    )
