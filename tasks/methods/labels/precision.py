"""Precision measured on labelled rows, and how far it may be off on others."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from tasks.summary import Estimate

# However large the units, an error that was not seen is taken to repeat at most this often.
MOST_REPEATS = 20


@dataclass(frozen=True)
class Curve:
    """What taking the labelled rows at or above each threshold gives, strictest first.

    Rows of one unit tend to be right or wrong together, by the correlation `alike`. `effective` is
    the number of independent rows that would tell as much about the precision as `rows` do, and
    `even_units` the number of equal units that would be as good as the `units`.
    """

    threshold: np.ndarray
    rows: np.ndarray
    precision: np.ndarray
    units: np.ndarray
    even_units: np.ndarray
    effective: np.ndarray
    alike: np.ndarray

    @staticmethod
    def of(score: np.ndarray, right: np.ndarray, unit: np.ndarray) -> "Curve":
        order = np.argsort(-score, kind="stable")
        score, hit = score[order], right[order].astype(np.int64)
        seen, hits = _earlier_in_unit(unit[order], hit)
        last = np.flatnonzero(np.diff(score, append=-np.inf))
        rows = last + 1
        precision = np.cumsum(hit)[last] / rows
        # Running sums over units of rows², rows x hits and hits² give the cluster variance.
        size = np.cumsum(2 * seen + 1)[last] / rows
        products = np.cumsum(hits + hit * (seen + 1))[last]
        hits_squared = np.cumsum(hit * (2 * hits + 1))[last]
        variance = hits_squared - 2 * precision * products + precision**2 * size * rows
        even_units = rows / size
        # As in the jackknife: residuals about the units' own mean are too small.
        variance *= even_units / np.maximum(even_units - 1, 0.1)
        # One imagined error keeps a run without any from passing as independent rows.
        imagined = np.minimum(size, MOST_REPEATS)
        inflation = ((variance + imagined) / (rows * precision * (1 - precision) + 1)).clip(1, size)
        alike = (inflation - 1) / np.maximum(size - 1, 1e-9)
        units = np.cumsum(seen == 0)[last]
        return Curve(score[last], rows, precision, units, even_units, rows / inflation, alike)

    def at(self, threshold: float) -> int:
        """The point that takes the rows at or above `threshold`; -1 if there are none."""
        return int(np.count_nonzero(self.threshold >= threshold)) - 1

    def _size(self, points: np.ndarray | int, new_noise: np.ndarray, level: float) -> np.ndarray:
        """As many independent rows as are as noisy as this sample and a new one together."""
        # A variance that is measured on few units is itself unsure; that of lone rows is known.
        measured = 1 - self.even_units[points] / self.rows[points] + 1e-9
        freedom = (self.even_units[points] - 1).clip(1) / measured
        widening = special.stdtrit(freedom, level) / special.ndtri(level)
        return 1 / (1 / self.effective[points] + new_noise) / widening**2

    def lower_bound(
        self, points: np.ndarray, confidence: float, new_units: float | None = None
    ) -> np.ndarray:
        """The precision that those points show or, with `new_units`, promise on so many more."""
        size = self.effective[points]
        if new_units:
            size = self._size(points, self.alike[points] / new_units, confidence)
        right = self.precision[points] * size
        bound = special.betaincinv(np.maximum(right, 1e-9), size - right + 1, 1 - confidence)
        return np.where(right > 0, bound, 0.0)

    def estimate(self, point: int, new_unit: np.ndarray, correction: float = 0.0) -> Estimate:
        """For new labels in the units `new_unit`. The 95% interval has both samples' noise.

        The estimate moves half-way by the `correction`, and its interval covers both ends.
        """
        if not (count := len(new_unit)) or point < 0:
            return unmeasured(count)
        alike = self.alike[point]
        size = self._size(point, alike / even_units(new_unit) + (1 - alike) / count, 0.975)
        ends = np.clip(self.precision[point] + np.array([0, correction]), 0, 1)
        shape = ends * size + 0.5, (1 - ends) * size + 0.5
        low = np.floor(special.betaincinv(*shape, 0.025).min() * count) / count
        high = np.ceil(special.betaincinv(*shape, 0.975).max() * count) / count
        return Estimate(
            count=count,
            precision=ends.mean(),
            low=min(low, *ends),
            high=max(high, *ends),
            expected_wrong=count * (1 - ends.mean()),
            support=self.units[point],
            basis="out-of-fold",
            answers=0,
        )


def _earlier_in_unit(unit: np.ndarray, hit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, how many rows and how many hits of its unit come before it."""
    order = np.argsort(unit, kind="stable")
    places, before = np.arange(len(unit)), np.cumsum(hit[order]) - hit[order]
    start = np.maximum.accumulate(places * (np.diff(unit[order], prepend=-1) != 0))
    seen, hits = np.empty((2, len(unit)), np.int64)
    seen[order], hits[order] = places - start, before - before[start]
    return seen, hits


def even_units(unit: np.ndarray) -> float:
    """How many units of equal size would be as informative as these rows' units."""
    return len(unit) ** 2 / float(np.sum(np.bincount(unit) ** 2)) if len(unit) else 1.0


def unmeasured(count: int) -> Estimate:
    wrong = None if count else 0.0
    return Estimate(
        count=count,
        precision=None,
        low=None,
        high=None,
        expected_wrong=wrong,
        support=0,
        basis="out-of-fold",
        answers=0,
    )


def combined(estimates: list[Estimate]) -> Estimate:
    """All classes together. Labels that could not be measured may be anything."""
    count = sum(found.count for found in estimates)
    measured = [(e.count, e.precision, e.low, e.high) for e in estimates if e.precision is not None]
    if not measured:
        return unmeasured(count)
    checked = all(found.basis == "spot-check" for found in estimates if found.count)
    counts, precisions, lows, highs = np.array(measured).T
    precision, unknown = counts @ precisions / counts.sum(), 1 - counts.sum() / count
    # Independent errors add as squares. Each side of a class's skewed interval would add up too
    # narrow or too wide, so the halves are evened out as far as the classes are many.
    below, above = (np.linalg.norm(counts * (ends - precisions)) / count for ends in (lows, highs))
    evened = (below - above) / 2 * (1 - np.linalg.norm(counts) / counts.sum())
    return Estimate(
        count=count,
        precision=precision,
        low=max(precision * (1 - unknown) - below + evened, 0),
        high=min(precision * (1 - unknown) + unknown + above + evened, 1),
        expected_wrong=count * (1 - precision),
        support=sum(found.support for found in estimates),
        basis="spot-check" if checked else "out-of-fold",
        answers=sum(found.answers for found in estimates),
    )
