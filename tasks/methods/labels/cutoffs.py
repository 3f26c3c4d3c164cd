"""Each model's cutoff: the threshold with the best Youden's J = TPR - FPR."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tasks.methods.labels.ranks import below_and_up_to

# Fewer unlabelled rows than this can all have the same score by chance.
LEAST_ROWS_TO_BE_CONSTANT = 50


@dataclass(frozen=True)
class Cutoff:
    cutoff: float
    youden: float
    auc: float
    tp: int
    fp: int
    tn: int
    fn: int
    tpr: float
    fpr: float
    tnr: float


def fit_cutoff(scores: ArrayLike, positive: ArrayLike, grid: int | None = None) -> Cutoff:
    """The best cutoff, where a score at or above it votes positive.

    The search is exact, and takes the highest of equally good scores. With `grid`, it tries that
    many evenly spaced values from the lowest score to the highest, and takes the lowest on a tie.

    >>> fit_cutoff([0.1, 0.2, 0.3, 0.4], [0, 0, 1, 1]).cutoff
    0.3
    """
    values, marks = np.asarray(scores), np.asarray(positive)
    if values.ndim != 1 or values.shape != marks.shape:
        raise ValueError(f"scores has shape {values.shape}, but positive has {marks.shape}.")
    member = marks == 1
    if not np.all(member | (marks == 0)) or member.all() or not member.any():
        raise ValueError("positive must hold both 0 and 1 (or false and true), and nothing else.")
    members, others = values.compress(member), values.compress(~member)
    members.sort()
    others.sort()
    if not np.isfinite([members[0], members[-1], others[0], others[-1]]).all():
        raise ValueError("scores must be finite.")
    p, n = len(members), len(others)
    below, up_to = below_and_up_to(others, members)
    auc = (below.sum() + up_to.sum()) / (2 * p * n)

    if grid is None:
        # Raising a cutoff to the next member's score loses no member, so only those can be best.
        # Among equal scores only the first has its true count; the others rank lower anyway.
        candidates, tp, fp = members[::-1], np.arange(1, p + 1), n - below[::-1]
    else:
        low, high = min(members[0], others[0]), max(members[-1], others[-1])
        candidates = np.linspace(float(low), float(high), grid)
        tp, fp = p - np.searchsorted(members, candidates), n - np.searchsorted(others, candidates)
    best = np.argmax(tp * n - fp * p)  # J times pn: whole numbers, so ties are exact.
    hits, alarms = int(tp[best]), int(fp[best])
    return Cutoff(
        cutoff=float(candidates[best]),
        youden=hits / p - alarms / n,
        auc=float(auc),
        tp=hits,
        fp=alarms,
        tn=n - alarms,
        fn=p - hits,
        tpr=hits / p,
        fpr=alarms / n,
        tnr=1 - alarms / n,
    )


def roc_points(scores: np.ndarray, member: np.ndarray, points: int = 30) -> np.ndarray:
    """Rows of (FPR, TPR), evenly spread along both axes."""
    sides = np.sort(scores[~member]), np.sort(scores[member])
    picks = [side[np.linspace(0, len(side) - 1, points).astype(int)] for side in sides]
    thresholds = np.unique(np.concatenate([*picks, [np.inf]]))[::-1]
    return np.column_stack([1 - np.searchsorted(side, thresholds) / len(side) for side in sides])


def flaw(auc: float, labelled_std: float, unlabelled_std: float, unlabelled_rows: int) -> str:
    """Why a model may not vote; empty if it may."""
    if labelled_std == 0:
        return "constant"
    if unlabelled_std == 0 and unlabelled_rows >= LEAST_ROWS_TO_BE_CONSTANT:
        return "constant on the unlabelled rows"
    return "inverted or no better than chance" if auc <= 0.5 else ""


def at_chance(auc: np.ndarray, members: np.ndarray, rows: int) -> np.ndarray:
    """Marks the models that may well be guessing while another clearly is not.

    `auc` is models by scored classes, and `members` counts each of those classes' rows.
    """
    # The standard error of a guessing model's mean AUC, from the Mann-Whitney variance.
    noise = np.sqrt(np.sum((rows + 1) / (12 * members * (rows - members)))) / len(members)
    skill = auc.mean(axis=1) - 0.5
    return (skill < 3 * noise) & (skill < skill.max() / 4) & (skill.max() > 6 * noise)
