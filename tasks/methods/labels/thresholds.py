"""The precision rule: find the lowest threshold whose labels still reach a target precision."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tasks.methods.labels.optimism import ThresholdSearch, optimism
from tasks.methods.labels.precision import Curve, even_units, unmeasured
from tasks.summary import Estimate, Reachable

# A threshold needs this many labelled rows and units above it.
LEAST_ROWS = 50
LEAST_UNITS = 5
# The labelled rows must measure their precision with a standard error no larger than this.
LARGEST_ERROR = 0.05
# The 95% lower bound on the precision may fall this far short of the target.
TOLERANCE = 0.02
# Rows with the same votes score alike but for rounding, which must not put them under a threshold.
ROUNDING = 1e-6
# How many thresholds are tried: by default, in strict mode, and for the report's trace.
POINTS = 1000
STRICT_POINTS = 20
TRACED_POINTS = 60
# The bootstrap of the choice tries this many. On more independent rows than this, it is not needed.
BOOTSTRAP_POINTS = 150
MOST_BOOTSTRAP_ROWS = 5000
# In strict mode, the accepted chance of missing the target.
STRICT_RISK = 0.1
# The 75% lower bound must reach the target; the 95% bound may be 0.02 (TOLERANCE) under it.
CONFIDENCE = 0.95
LOOSE_CONFIDENCE = 0.75


@dataclass(frozen=True)
class KnownScores:
    """Candidates whose truth is known: each one's score, whether it is right, and its unit."""

    score: np.ndarray
    right: np.ndarray
    unit: np.ndarray

    def where(self, rows: np.ndarray) -> "KnownScores":
        return KnownScores(self.score[rows], self.right[rows], self.unit[rows])

    def estimate(
        self, new_unit: np.ndarray, correction: float = 0.0, optimism: float = 0.0
    ) -> Estimate:
        """The precision of new labels, in the units `new_unit`, judged by all these candidates."""
        if not len(self.score):
            return unmeasured(len(new_unit))
        curve = Curve.of(np.ones(len(self.score)), self.right, self.unit)
        return curve.estimate(0, new_unit, correction, optimism)

    def threshold_for_false_positive_rate(self, target: float) -> float:
        """The lowest threshold that lets through at most 1 - `target` of the wrong candidates.

        Without this guard, at 2% prevalence, calling every row negative would meet a target of 95%.
        """
        wrong = np.sort(self.score[~self.right])
        return np.nextafter(wrong[-int((1 - target) * len(wrong)) - 1], 2) if len(wrong) else 0.0


@dataclass(frozen=True)
class ThresholdPool:
    """The candidates that one threshold is set on: those with a known truth, and the new ones."""

    known: KnownScores
    new: np.ndarray
    new_unit: np.ndarray
    # The estimated share of the new candidates that are wrong.
    wrong_share: float
    # Whether every row is a candidate for this one class. Most are then wrong, and the threshold
    # must also keep out nearly all of those: see `KnownScores.threshold_for_false_positive_rate`.
    one_class: bool = False


class Thresholds:
    """Thresholds on a pool's new scores. With `strict`, they carry a finite-sample bound."""

    def __init__(self, pool: ThresholdPool, strict: bool) -> None:
        known = pool.known
        new = pool.new
        # Above one half, a row can only take its most probable class.
        lowest = 0.5 if pool.one_class else 0
        # With many classes, few rows score that high, and no threshold takes the others.
        self.takeable = known.where(known.score >= lowest - ROUNDING)
        curve = Curve.of(self.takeable.score, self.takeable.right, self.takeable.unit)
        self.known = known
        self.new = new
        self.new_unit = pool.new_unit
        self.one_class = pool.one_class
        self.curve = curve
        self.supported = (curve.rows >= LEAST_ROWS) & (curve.units >= LEAST_UNITS)
        allowed = np.flatnonzero(self.supported & (curve.threshold > lowest))
        points = _thinned(curve, allowed, STRICT_POINTS if strict else POINTS)
        self.points = points
        self.strict = strict
        self.new_units = even_units(pool.new_unit)
        self.bound = self._vouched_for(curve, points)
        # Conformal selection: Benjamini-Hochberg on how many wrong known candidates score as high.
        # The share of wrong ones is taken as the larger of the known and the estimated new share.
        wrong = np.sort(known.score[~known.right])
        self.sorted_new = np.sort(new)
        as_high = 1 + len(wrong) - np.searchsorted(wrong, self.sorted_new)
        p_values = as_high * max(1 / (len(known.score) + 1), pool.wrong_share / (len(wrong) + 1))
        self.false_discoveries = p_values * len(new) / np.arange(len(new), 0, -1)

    def for_target(self, target: float) -> float:
        """The strictest of the thresholds that guard `target`; infinity if it is out of reach."""
        if not len(self.points) or not len(self.new):
            return np.inf
        confident = self.points[self.bound >= target]
        if not len(confident):
            return np.inf
        threshold = max(
            self.curve.threshold[confident[-1]] - ROUNDING, self._lowest_allowed(target)
        )
        point = self.curve.at(threshold)
        supported = point >= 0 and self.supported[point]
        return float(threshold) if supported and threshold <= self.sorted_new[-1] else np.inf

    def optimism(self, target: float) -> float:
        """How far the labelled rows overstate the precision, since they chose the threshold."""
        curve = self.curve
        point = curve.at(self.for_target(target))
        if point < 0 or curve.effective[point] > MOST_BOOTSTRAP_ROWS:
            return 0.0
        points = np.union1d(_thinned(curve, self.points, BOOTSTRAP_POINTS), point)
        search = ThresholdSearch(
            rows=curve.rows[points],
            effective=curve.effective[points],
            needed=self._needed_precision(points, target),
            chosen=int(np.searchsorted(points, point)),
            lowest=int(np.sum(curve.threshold[points] >= self._lowest_allowed(target))) - 1,
        )
        known = self.takeable.where(np.argsort(-self.takeable.score, kind="stable"))
        new_share = len(self.new) / (len(self.new) + len(self.known.score))
        return optimism(search, known.score, known.right, new_share)

    def decide(self, target: float, optimism: float = 0.0) -> tuple[float, Estimate]:
        """The threshold, and an estimate for the new candidates at or above it."""
        threshold = self.for_target(target)
        if threshold == np.inf:
            reachable = self._best_reachable(target)
            return threshold, unmeasured(0).with_keys(target=target, reachable=reachable)
        estimate = self.curve.estimate(
            self.curve.at(threshold), self.new_unit[self.new >= threshold], optimism=optimism
        )
        return threshold, estimate.with_keys(target=target, threshold=threshold)

    def trace(self, target: float) -> pd.DataFrame:
        """Some of the thresholds tried, with the lower bound that must reach `target`."""
        last = len(self.points) - 1
        traced = np.linspace(0, last, min(last + 1, TRACED_POINTS)).round().astype(int)
        points = self.points[traced]
        taken = len(self.new) - np.searchsorted(self.sorted_new, self.curve.threshold[points])
        return pd.DataFrame(
            {
                "rows": taken,
                "precision": self.curve.precision[points],
                "lower_bound": self.bound[traced],
                "target": target,
            }
        )

    def _vouched_for(self, curve: Curve, points: np.ndarray) -> np.ndarray:
        bound = _bound(curve, points, self.new_units, self.strict)
        if self.strict:
            return bound
        return np.fmax(bound, _bound(curve.with_stray_errors(), points, self.new_units, False))

    def _lowest_allowed(self, target: float) -> float:
        """The lowest threshold that the guards other than the bound allow."""
        selected = self.false_discoveries <= 1 - target
        if not selected.any():
            return np.inf
        floor = self.known.threshold_for_false_positive_rate(target) if self.one_class else 0
        return max(self.sorted_new[selected.argmax()], floor)

    def _needed_precision(self, points: np.ndarray, target: float) -> np.ndarray:
        """By bisection, the least precision at which each point vouches for `target`."""
        curve = self.curve.only(points)
        every_point = np.arange(len(points))
        low = np.zeros(len(points))
        high = np.ones(len(points))
        is_reached = np.zeros(len(points), bool)
        for _ in range(12):
            middle = (low + high) / 2
            is_enough = self._vouched_for(replace(curve, precision=middle), every_point) >= target
            low = np.where(is_enough, low, middle)
            high = np.where(is_enough, middle, high)
            is_reached |= is_enough
        return np.where(is_reached, high, np.inf)

    def _best_reachable(self, target: float) -> Reachable | None:
        """The highest whole-percent target under `target` that labels any rows, and how many."""
        for percent in range(int(np.ceil(target * 100 - 1e-9)) - 1, 0, -1):
            threshold = self.for_target(percent / 100)
            if threshold < np.inf:
                return Reachable(precision=percent / 100, count=int(np.sum(self.new >= threshold)))
        return None


def _bound(curve: Curve, points: np.ndarray, new_units: float, strict: bool) -> np.ndarray:
    """The highest target that each point vouches for; NaN where it has too few rows to tell."""
    if strict:
        # Learn-then-Test: the few points depend on the scores alone, and share the risk.
        bound = curve.lower_bound(points, 1 - STRICT_RISK / max(len(points), 1), new_units)
    else:
        bound = np.minimum(
            curve.lower_bound(points, LOOSE_CONFIDENCE, new_units),
            curve.lower_bound(points, CONFIDENCE) + TOLERANCE,
        )
    precision = curve.precision[points].clip(0.5)
    error = np.sqrt(precision * (1 - precision) / curve.effective[points])
    return np.where(error <= LARGEST_ERROR, bound, np.nan)


def _thinned(curve: Curve, points: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the points, spaced geometrically by the number of rows that they take."""
    if len(points) <= most:
        return points
    sizes = np.geomspace(curve.rows[points[0]], curve.rows[points[-1]], most)
    return np.unique(np.searchsorted(curve.rows, sizes.round()))
