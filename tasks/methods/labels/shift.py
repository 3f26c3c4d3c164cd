"""Wider intervals where the new rows score unlike the labelled ones.

A shift in the scores doesn't bound the shift in the labels, so this is an empirical rule. On real
tables, any shift that is clearly more than chance came with errors of about the same size.
"""

import numpy as np
from scipy import special

from tasks.summary import Estimate

# The number of scores at which the two samples are compared.
CUTS = 19
# Chance alone seldom gives a distance above this multiple of sqrt(1/n + 1/m).
CHANCE = 1.2
# A distance this far above chance gets the full margin, which is in log-odds.
CLEAR_SHIFT, FULL_MARGIN = 0.03, 1.9
# Rows of one unit score alike, so up to this many of them count as one.
ALIKE_ROWS = 4


def shift_distance(labelled: np.ndarray, unlabelled: np.ndarray) -> float:
    """The KS distance of two sorted samples, taken at a few evenly spaced scores.

    Averaging over fold models moves scores a little, such as from 0 to 0.01. The plain KS distance
    would take that for a large shift.
    """
    cuts = np.linspace(labelled[0], labelled[-1], CUTS + 2)[1:-1]
    old, new = (np.searchsorted(side, cuts) / len(side) for side in (labelled, unlabelled))
    return float(np.abs(old - new).max())


def shift_margin(distance: float, labelled_unit: np.ndarray, new_unit: np.ndarray) -> float:
    """How far, in log-odds, to move both ends of an interval. The arrays hold each row's unit."""
    sizes = [
        max(float(np.count_nonzero(np.bincount(unit))), len(unit) / ALIKE_ROWS, 1)
        for unit in (labelled_unit, new_unit)
    ]
    excess = distance - CHANCE * np.sqrt(1 / sizes[0] + 1 / sizes[1])
    return float(FULL_MARGIN * np.clip(excess / CLEAR_SHIFT, 0, 1))


def widened(estimate: Estimate, margin: float) -> Estimate:
    """Move both ends of the estimate's interval outward by `margin`, in log-odds."""
    if not margin or estimate.low is None or estimate.high is None:
        return estimate
    ends = special.logit([estimate.low, estimate.high]) + np.array([-margin, margin])
    low, high = special.expit(ends).tolist()
    return estimate.with_keys(low=low, high=high, shift_margin=float(margin))
