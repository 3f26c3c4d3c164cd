"""The vote rule and the precision rule, each with an estimate of how often it is right."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tasks.methods.labels.evidence import Evidence, Unlabelled
from tasks.methods.labels.precision import Curve, interval
from tasks.methods.labels.prevalence import estimate_shares
from tasks.methods.labels.stacking import fit_stack
from tasks.methods.labels.thresholds import Thresholds
from tasks.methods.labels.votes import count_votes, vote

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
    """Each unlabelled row's class, -1 for none, and each class's estimate."""

    label: np.ndarray
    estimates: list[dict[str, Any]]


def cross_fitted_votes(evidence: Evidence, cutoffs: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The labelled rows' votes, with `cutoffs` fitted without each row's own fold."""
    votes = np.zeros((len(evidence.truth), usable.shape[1]), np.int16)
    for held, fold_cutoffs in zip(evidence.held_out(), cutoffs, strict=True):
        votes[held] = count_votes(evidence.scores[held].swapaxes(0, 1), fold_cutoffs, usable)
    return votes


def vote_rule(
    p: Calibrated,
    votes: np.ndarray,
    labelled_votes: np.ndarray,
    usable: np.ndarray,
    agreement: float,
    eligible: np.ndarray,
) -> Decision:
    """Label by agreement.

    The cutoffs that reach the unlabelled rows are noisy, and may pick easier or harder rows than
    the cross-fitted ones did. Mean probabilities show by how much: the estimate moves half-way,
    and its interval covers both ends.
    """
    label = np.where(eligible, vote(votes, usable, agreement), -1)
    rehearsal = vote(labelled_votes, usable, agreement)
    estimates = []
    for index in range(p.evidence.classes):
        chosen, rehearsed = label == index, rehearsal == index
        if not chosen.any() or not rehearsed.any():
            estimates.append(_unmeasured(int(chosen.sum())))
            continue
        easier = np.sort(p.unlabelled[chosen, index]).mean() - p.labelled[rehearsed, index].mean()
        estimates.append(_estimate(p.curve(index, rehearsed * 1.0), 0, int(chosen.sum()), easier))
    return Decision(label, estimates)


def precision_rule(
    p: Calibrated, targets: np.ndarray, strict: bool, eligible: np.ndarray
) -> tuple[Decision, pd.DataFrame]:
    """Label so that each class meets its target. Also returns precision against rows labelled."""
    label = np.full(len(eligible), -1)
    estimates, curves = [], []
    for index, target in enumerate(targets.tolist()):
        curve = p.curve(index, p.labelled[:, index])
        others = np.sort(p.labelled[p.evidence.truth != index, index])
        candidates = np.sort(p.unlabelled[eligible, index])
        thresholds = Thresholds(curve, others, candidates, 1 - p.shares[index], strict)
        threshold = thresholds.for_target(target)
        label[eligible & (p.unlabelled[:, index] >= threshold)] = index
        if count := thresholds.rows_at(threshold):
            estimate = _estimate(curve, curve.at(threshold), count) | {"threshold": threshold}
        else:
            estimate = _unmeasured(0) | {"reachable": thresholds.reachable(target)}
        estimates.append({"target": target} | estimate)
        curves.append(_curve_table(thresholds).assign(**{"class": index}))
    return Decision(label, estimates), pd.concat(curves, ignore_index=True)


def _estimate(curve: Curve, point: int, count: int, correction: float = 0.0) -> dict[str, Any]:
    ends = np.clip(curve.precision[point] + np.array([0, correction]), 0, 1)
    effective = curve.effective[point]
    bounds = [interval(end, effective, count, curve.rows[point] / effective) for end in ends]
    return {
        "count": count,
        "precision": float(ends.mean()),
        "low": float(np.min(bounds)),
        "high": float(np.max(bounds)),
        "expected_wrong": float(count * (1 - ends.mean())),
        "support": int(curve.units[point]),
    }


def _unmeasured(count: int) -> dict[str, Any]:
    unknown = dict.fromkeys(["precision", "low", "high"])
    return {"count": count, **unknown, "expected_wrong": None if count else 0.0, "support": 0}


def _curve_table(thresholds: Thresholds) -> pd.DataFrame:
    curve = thresholds.curve
    sizes = np.geomspace(min(10, curve.rows[-1]), curve.rows[-1], CURVE_POINTS).round()
    points = np.unique(np.searchsorted(curve.rows, sizes))
    return pd.DataFrame(
        {
            "threshold": curve.threshold[points],
            "rows": [thresholds.rows_at(value) for value in curve.threshold[points]],
            "precision": curve.precision[points],
            "support": curve.units[points],
        }
    )
