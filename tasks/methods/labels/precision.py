"""Precision measured on labelled rows, and how far it may be off on others."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from tasks.summary import Estimate

# However large the units are, an error that was not observed is assumed to affect at most this many
# rows of one.
MOST_REPEATS = 20


@dataclass(frozen=True)
class Curve:
    """What taking the labelled rows at or above each threshold gives, strictest first.

    Rows of one unit tend to be right or wrong together, by `correlation`. `effective` is the number
    of independent rows that would tell as much about the precision as `rows` do, and `even_units`
    the number of equal units that would be as good as the `units`.
    """

    threshold: np.ndarray
    rows: np.ndarray
    precision: np.ndarray
    units: np.ndarray
    even_units: np.ndarray
    effective: np.ndarray
    correlation: np.ndarray

    @staticmethod
    def of(score: np.ndarray, right: np.ndarray, unit: np.ndarray) -> "Curve":
        """The curve of candidates' scores, whether they are right, and their units: all (rows,)."""
        # The order of ties doesn't matter, since the curve has a point only after the last of them.
        order = np.argsort(-score)
        score = score[order]
        hit = right[order].astype(np.int64)
        rows_before, hits_before = _earlier_in_unit(unit[order], hit)
        last = np.flatnonzero(np.diff(score, append=-np.inf))
        rows = last + 1
        precision = np.cumsum(hit)[last] / rows
        # Running sums over units of rows², rows x hits and hits² give the cluster variance.
        size = np.cumsum(2 * rows_before + 1)[last] / rows
        products = np.cumsum(hits_before + hit * (rows_before + 1))[last]
        hits_squared = np.cumsum(hit * (2 * hits_before + 1))[last]
        variance = hits_squared - 2 * precision * products + precision**2 * size * rows
        even_units = rows / size
        # The jackknife's correction: residuals about the sample's mean understate the variance.
        variance *= even_units / np.maximum(even_units - 1, 0.1)
        # Add one imagined error. Otherwise a sample without errors would show no correlation, and
        # its rows would count as independent.
        imagined = np.minimum(size, MOST_REPEATS)
        inflation = ((variance + imagined) / (rows * precision * (1 - precision) + 1)).clip(1, size)
        correlation = (inflation - 1) / np.maximum(size - 1, 1e-9)
        units = np.cumsum(rows_before == 0)[last]
        return Curve(score[last], rows, precision, units, even_units, rows / inflation, correlation)

    def with_stray_errors(self) -> "Curve":
        """The curve with a few errors added, each in another unit, wherever it has almost none.

        Without errors, nothing shows that the rows of a unit err independently, so a unit counts as
        one row. A few scattered errors would then give a higher bound than none, though they are
        worse news.
        """
        size = self.rows / self.even_units
        wrong = self.rows * (1 - self.precision)
        strays = (np.minimum(size, MOST_REPEATS) / 2 - wrong).clip(0)
        precision = self.precision - strays / self.rows
        variance = self.rows / self.effective * (wrong * self.precision + 1) + strays * precision
        inflation = (variance / ((wrong + strays) * precision + 1)).clip(1, size)
        correlation = (inflation - 1) / np.maximum(size - 1, 1e-9)
        return replace(
            self, precision=precision, effective=self.rows / inflation, correlation=correlation
        )

    def only(self, points: np.ndarray) -> "Curve":
        return Curve(**{name: values[points] for name, values in vars(self).items()})

    def at(self, threshold: float) -> int:
        """The point that takes the rows at or above `threshold`; -1 if there are none."""
        return int(np.count_nonzero(self.threshold >= threshold)) - 1

    def _effective_size(
        self, points: np.ndarray | int, new_noise: np.ndarray, level: float
    ) -> np.ndarray:
        """The effective sample size, once a new sample's noise is added to this one's."""
        # A variance measured on few units is itself uncertain, so Student's t widens the interval.
        # If every row is a unit by itself, the variance is known and nothing is widened.
        grouped_share = 1 - self.even_units[points] / self.rows[points] + 1e-9
        degrees_of_freedom = (self.even_units[points] - 1).clip(1) / grouped_share
        widening = special.stdtrit(degrees_of_freedom, level) / special.ndtri(level)
        return 1 / (1 / self.effective[points] + new_noise) / widening**2

    def lower_bound(
        self, points: np.ndarray, confidence: float, new_units: float | None = None
    ) -> np.ndarray:
        """A one-sided Clopper-Pearson bound on the precision at those points of the curve.

        With `new_units`, the bound is for a new sample of that many units.
        """
        size = self.effective[points]
        if new_units:
            size = self._effective_size(points, self.correlation[points] / new_units, confidence)
        right = self.precision[points] * size
        bound = special.betaincinv(np.maximum(right, 1e-9), size - right + 1, 1 - confidence)
        return np.where(right > 0, bound, 0.0)

    def estimate(
        self, point: int, new_unit: np.ndarray, correction: float = 0.0, optimism: float = 0.0
    ) -> Estimate:
        """The precision of new labels in the units `new_unit`, at one `point` of the curve.

        The 95% interval allows for the noise of both the known and the new sample. The estimate
        moves by half of `correction`, and down by all of `optimism`. The interval covers it both
        with and without those.
        """
        count = len(new_unit)
        if not count or point < 0:
            return unmeasured(count)
        correlation = self.correlation[point]
        size = self._effective_size(
            point, correlation / even_units(new_unit) + (1 - correlation) / count, 0.975
        )
        ends = np.clip(self.precision[point] + np.array([0, correction, -optimism]), 0, 1)
        precision = max(ends[:2].mean() - optimism, 0)
        shape = ends * size + 0.5, (1 - ends) * size + 0.5
        low = np.floor(special.betaincinv(*shape, 0.025).min() * count) / count
        high = np.ceil(special.betaincinv(*shape, 0.975).max() * count) / count
        return Estimate(
            count=count,
            precision=precision,
            low=min(low, *ends),
            high=max(high, *ends),
            expected_wrong=count * (1 - precision),
            support=self.units[point],
            basis="out-of-fold",
            answers=0,
        )


def _earlier_in_unit(unit: np.ndarray, hit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, how many rows and how many hits of its unit come before it."""
    positions = np.arange(len(unit))
    # This is a stable sort by unit, but several times quicker than NumPy's own.
    order = np.argsort(unit.astype(np.int64) * len(unit) + positions)
    running_hits = np.cumsum(hit[order]) - hit[order]
    start = np.maximum.accumulate(positions * (np.diff(unit[order], prepend=-1) != 0))
    rows_before, hits_before = np.empty((2, len(unit)), np.int64)
    rows_before[order] = positions - start
    hits_before[order] = running_hits - running_hits[start]
    return rows_before, hits_before


def even_units(unit: np.ndarray) -> float:
    """How many units of equal size would be as informative as these rows' units."""
    return len(unit) ** 2 / float(np.sum(np.bincount(unit) ** 2)) if len(unit) else 1.0


def unmeasured(label_count: int) -> Estimate:
    """The estimate for `label_count` labels whose precision nothing measures."""
    wrong = None if label_count else 0.0
    return Estimate(
        count=label_count,
        precision=None,
        low=None,
        high=None,
        expected_wrong=wrong,
        support=0,
        basis="out-of-fold",
        answers=0,
    )


def combined(estimates: list[Estimate]) -> Estimate:
    """The estimate for all classes together. Unmeasured labels may be all right or all wrong."""
    count = sum(each.count for each in estimates)
    with_precision = [
        (e.count, e.precision, e.low, e.high) for e in estimates if e.precision is not None
    ]
    if not with_precision:
        return unmeasured(count)
    all_spot_checked = all(each.basis == "spot-check" for each in estimates if each.count)
    counts, precisions, lows, highs = np.array(with_precision).T
    precision = counts @ precisions / counts.sum()
    unknown = 1 - counts.sum() / count
    # Independent errors add as squares. A class's interval is skewed, but a sum of many is not, so
    # the two halves are made more equal the more classes contribute.
    below, above = (np.linalg.norm(counts * (ends - precisions)) / count for ends in (lows, highs))
    evened = (below - above) / 2 * (1 - np.linalg.norm(counts) / counts.sum())
    return Estimate(
        count=count,
        precision=precision,
        low=max(precision * (1 - unknown) - below + evened, 0),
        high=min(precision * (1 - unknown) + unknown + above + evened, 1),
        expected_wrong=count * (1 - precision),
        support=sum(each.support for each in estimates),
        basis="spot-check" if all_spot_checked else "out-of-fold",
        answers=sum(each.answers for each in estimates),
    )
