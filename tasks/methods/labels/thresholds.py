"""The precision rule: how sure a row must be for its class to reach a target precision."""

import numpy as np

from tasks.methods.labels.precision import Curve
from tasks.summary import Reachable

LEAST_SUPPORT = 50
THIN_SUPPORT = 100
# The labelled rows must measure a target with a standard error no larger than this.
LARGEST_ERROR = 0.05
TOLERANCE = 0.02
POINTS = 1000
STRICT_POINTS = 20
STRICT_RISK = 0.1


class Thresholds:
    """One class's thresholds on its probability.

    `others` holds the labelled non-members' probabilities and `unlabelled` the unlabelled rows',
    both sorted. `others_share` is the estimated share of non-members among the unlabelled rows.
    """

    def __init__(
        self,
        curve: Curve,
        others: np.ndarray,
        unlabelled: np.ndarray,
        others_share: float,
        strict: bool,
    ) -> None:
        self.curve, self.others, self.unlabelled = curve, others, unlabelled
        self.points = _supported_points(curve, STRICT_POINTS if strict else POINTS)
        if strict:
            # Learn-then-Test: the few points depend on the scores alone, and share the risk.
            self.shown = curve.lower_bound(self.points, 1 - STRICT_RISK / max(len(self.points), 1))
        else:
            self.shown = np.minimum(
                curve.lower_bound(self.points, 0.8),
                curve.lower_bound(self.points, 0.95) + TOLERANCE,
            )
        # Conformal selection: Benjamini-Hochberg on how many non-members score as high. Non-members
        # count as the larger of their labelled share and their estimated unlabelled one.
        as_high = 1 + len(others) - np.searchsorted(others, unlabelled)
        p_values = as_high * max(1 / (curve.rows[-1] + 1), others_share / (len(others) + 1))
        self.false_discoveries = p_values * len(unlabelled) / np.arange(len(unlabelled), 0, -1)

    def for_target(self, target: float) -> float:
        """The strictest of the thresholds that guard `target`; infinity if it is out of reach."""
        error = 1 - target
        variance = target * error if target > 0.5 else 0.25
        measured = self.curve.effective[self.points] >= variance / LARGEST_ERROR**2
        confident = self.points[measured & (self.shown >= target)]
        if not len(confident) or not (selected := self.false_discoveries <= error).any():
            return np.inf
        # Without this, at 2% prevalence, calling every row negative would meet 95%.
        spared = self.others[-int(error * len(self.others)) - 1] if len(self.others) else 0.0
        threshold = max(
            self.curve.threshold[confident[-1]],
            self.unlabelled[selected.argmax()],
            np.nextafter(spared, 2),
        )
        point = self.curve.at(threshold)
        supported = point >= 0 and self.curve.units[point] >= LEAST_SUPPORT
        return float(threshold) if supported and threshold <= self.unlabelled[-1] else np.inf

    def rows_at(self, threshold: float) -> int:
        return len(self.unlabelled) - int(np.searchsorted(self.unlabelled, threshold))

    def reachable(self, below: float) -> Reachable | None:
        """The highest whole-percent target under `below` that labels any rows, and how many."""
        for percent in range(int(np.ceil(below * 100 - 1e-9)) - 1, 0, -1):
            if rows := self.rows_at(self.for_target(percent / 100)):
                return Reachable(precision=percent / 100, count=rows)
        return None


def _supported_points(curve: Curve, most: int) -> np.ndarray:
    # Above one half, a row can only take its most probable class.
    points = np.flatnonzero((curve.units >= LEAST_SUPPORT) & (curve.threshold > 0.5))
    if len(points) <= most:
        return points
    sizes = np.geomspace(curve.rows[points[0]], curve.rows[points[-1]], most)
    return np.unique(np.searchsorted(curve.rows, sizes.round()))
