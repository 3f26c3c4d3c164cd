"""Precision measured on labelled rows, and how far it may be off on others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special


@dataclass(frozen=True)
class Curve:
    """What taking the labelled rows at or above each threshold gives, strictest first.

    Rows of one unit tend to be right or wrong together. `effective` is the number of independent
    rows that would tell as much about the precision as `rows` do.
    """

    threshold: np.ndarray
    rows: np.ndarray
    precision: np.ndarray
    units: np.ndarray
    effective: np.ndarray

    @staticmethod
    def of(score: np.ndarray, right: np.ndarray, unit: np.ndarray) -> "Curve":
        order = np.argsort(-score, kind="stable")
        score, hit = score[order], right[order].astype(np.int64)
        in_unit = pd.Series(hit).groupby(unit[order], sort=False)
        seen, hits = in_unit.cumcount().to_numpy(), in_unit.cumsum().to_numpy() - hit
        last = np.flatnonzero(np.diff(score, append=-np.inf))
        rows = last + 1
        precision = np.cumsum(hit)[last] / rows
        # Running sums over units of rows², rows x hits and hits² give the cluster variance.
        rows_squared = np.cumsum(2 * seen + 1)[last]
        products = np.cumsum(hits + hit * (seen + 1))[last]
        hits_squared = np.cumsum(hit * (2 * hits + 1))[last]
        variance = hits_squared - 2 * precision * products + precision**2 * rows_squared
        # One imagined wrong unit keeps a run without errors from passing as independent rows.
        inflation = (variance + rows_squared / rows) / (rows * precision * (1 - precision) + 1)
        units = np.cumsum(seen == 0)[last]
        effective = np.clip(rows / inflation, 1, rows)
        return Curve(score[last], rows, precision, units, effective)

    def at(self, threshold: float) -> int:
        """The point that takes the rows at or above `threshold`; -1 if there are none."""
        return int(np.count_nonzero(self.threshold >= threshold)) - 1

    def lower_bound(self, points: np.ndarray, confidence: float) -> np.ndarray:
        """The precision that those points show at that confidence, by the binomial tail."""
        size = self.effective[points]
        right = self.precision[points] * size
        bound = special.betaincinv(np.maximum(right, 1e-9), size - right + 1, 1 - confidence)
        return np.where(right > 0, bound, 0.0)


def interval(
    precision: float, effective: float, labels: int, inflation: float
) -> tuple[float, float]:
    """A 95% interval for the share of `labels` new labels that are right.

    It carries the noise of both samples, the new one's variance raised by `inflation`.
    """
    size = 1 / (1 / effective + inflation / labels)
    shape = precision * size + 0.5, (1 - precision) * size + 0.5
    low, high = special.betaincinv(*shape, [0.025, 0.975])
    low, high = np.floor(low * labels) / labels, np.ceil(high * labels) / labels
    return float(min(low, precision)), float(max(high, precision))
