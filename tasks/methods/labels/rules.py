"""The vote rule and the precision rule, each with an estimate of how often it is right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tasks.methods.labels.evidence import Evidence, Unlabelled
from tasks.methods.labels.precision import Curve, interval
from tasks.methods.labels.prevalence import estimate_shares
from tasks.methods.labels.stacking import fit_stack
from tasks.methods.labels.thresholds import Thresholds
from tasks.methods.labels.votes import vote
from tasks.summary import Estimate

CURVE_POINTS = 60


@dataclass(frozen=True)
class Calibrated:
    """Class probabilities: out of fold for the evidence, and for the unlabelled rows."""

    evidence: Evidence
    labelled: np.ndarray
    unlabelled: np.ndarray
    prior: np.ndarray
    shares: np.ndarray

    @staticmethod
    def of(
        evidence: Evidence, unlabelled: Unlabelled, rows: int, usable: np.ndarray
    ) -> "Calibrated":
        stack, out_of_fold = fit_stack(evidence, usable)
        p = stack.predict(unlabelled, rows)
        counts = np.maximum(np.bincount(evidence.truth, minlength=evidence.classes), 0.5)
        prior = counts / counts.sum()
        return Calibrated(evidence, out_of_fold, p, prior, estimate_shares(p, prior))

    def curve(self, index: int, score: np.ndarray) -> Curve:
        return Curve.of(score, self.evidence.truth == index, self.evidence.unit)


@dataclass(frozen=True)
class Decision:
    """Each unlabelled row's class (-1 for none) and probabilities, and each class's estimate."""

    label: np.ndarray
    p: np.ndarray
    # A row without a label has the first of these that marks it.
    reasons: dict[str, np.ndarray]
    estimates: list[Estimate]


@dataclass(frozen=True)
class Vote(Decision):
    # Rows by scored classes.
    votes: np.ndarray


def vote_rule(
    p: Calibrated,
    votes: np.ndarray,
    held_out_votes: np.ndarray,
    usable: np.ndarray,
    agreement: float,
    eligible: np.ndarray,
) -> Vote:
    """Label by agreement.

    The cutoffs that reach the unlabelled rows are noisy, and may pick easier or harder rows than
    the cross-fitted ones did. Mean probabilities show by how much: the estimate moves half-way,
    and its interval covers both ends.
    """
    label = np.where(eligible, vote(votes, usable, agreement), -1)
    held_out = vote(held_out_votes, usable, agreement)
    estimates = []
    for index in range(p.evidence.classes):
        chosen, voted = label == index, held_out == index
        if not chosen.any() or not voted.any():
            estimates.append(_unmeasured(int(chosen.sum())))
            continue
        easier = np.sort(p.unlabelled[chosen, index]).mean() - p.labelled[voted, index].mean()
        estimates.append(_estimate(p.curve(index, voted * 1.0), 0, int(chosen.sum()), easier))
    return Vote(label, p.unlabelled, {"models-disagree": label < 0}, estimates, votes)


def precision_rule(
    p: Calibrated, targets: Sequence[float], strict: bool, eligible: np.ndarray
) -> Decision:
    """Label so that each class meets its target."""
    label = np.full(len(eligible), -1)
    estimates = []
    for index, target in enumerate(targets):
        curve = p.curve(index, p.labelled[:, index])
        others = np.sort(p.labelled[p.evidence.truth != index, index])
        candidates = np.sort(p.unlabelled[eligible, index])
        thresholds = Thresholds(curve, others, candidates, 1 - p.shares[index], strict)
        threshold = thresholds.for_target(target)
        label[eligible & (p.unlabelled[:, index] >= threshold)] = index
        if count := thresholds.rows_at(threshold):
            estimate = _estimate(curve, curve.at(threshold), count).with_keys(threshold=threshold)
        else:
            estimate = _unmeasured(0).with_keys(reachable=thresholds.reachable(target))
        estimates.append(estimate.with_keys(target=target))
    out_of_reach = np.array([estimate.out_of_reach for estimate in estimates])
    reasons = {
        "target-unreachable": out_of_reach[p.unlabelled.argmax(axis=1)],
        "below-threshold": label < 0,
    }
    return Decision(label, p.unlabelled, reasons, estimates)


def _estimate(curve: Curve, point: int, count: int, correction: float = 0.0) -> Estimate:
    ends = np.clip(curve.precision[point] + np.array([0, correction]), 0, 1)
    effective = curve.effective[point]
    bounds = [interval(end, effective, count, curve.rows[point] / effective) for end in ends]
    return Estimate(
        count=count,
        precision=ends.mean(),
        low=np.min(bounds),
        high=np.max(bounds),
        expected_wrong=count * (1 - ends.mean()),
        support=curve.units[point],
    )


def _unmeasured(count: int) -> Estimate:
    wrong = None if count else 0.0
    return Estimate(
        count=count, precision=None, low=None, high=None, expected_wrong=wrong, support=0
    )


def precision_curves(p: Calibrated, eligible: np.ndarray) -> pd.DataFrame:
    """For each class, precision against the unlabelled rows that it would be given to."""
    parts = []
    for index in range(p.evidence.classes):
        curve, new = p.curve(index, p.labelled[:, index]), np.sort(p.unlabelled[eligible, index])
        sizes = np.geomspace(min(10, curve.rows[-1]), curve.rows[-1], CURVE_POINTS).round()
        points = np.unique(np.searchsorted(curve.rows, sizes))
        columns = {
            "threshold": curve.threshold[points],
            "rows": len(new) - np.searchsorted(new, curve.threshold[points]),
            "precision": curve.precision[points],
            "support": curve.units[points],
            "class": index,
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
