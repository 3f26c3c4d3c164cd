"""One calibrated probability for each class from all the models' scores."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from tasks.methods.labels.evidence import Evidence, Unlabelled, has_both
from tasks.methods.logistic import fit_logistic, fit_softmax
from tasks.methods.score_columns import probabilities_from_log_odds, share_one_column
from tasks.methods.shared_rows import SharedRows, common_index

# The L2 penalty on each model's weight.
PENALTY = 10.0
# A class with fewer rows can't support separate weights, so shared ones are tried.
FEW_ROWS = 100
# How near to 0 and 1 a score may come before its logit is taken: usually, and at the least.
CLIP = 1e-3
LEAST_CLIP = 1e-15


@dataclass(frozen=True)
class Stack:
    """A calibrated linear model of the clipped logits. Arrays are models by scored classes."""

    clip: np.ndarray
    weight: np.ndarray
    intercept: np.ndarray

    def predict(self, unlabelled: Unlabelled, row_count: int) -> SharedRows:
        margin = SharedRows.repeated(self.intercept, row_count)
        for model in np.flatnonzero(self.weight.any(axis=1)).tolist():
            scores = unlabelled(model)
            term = _logit(scores.stored, self.clip[model]) * self.weight[model]
            margin = margin.plus(SharedRows(term, scores.index))
        return margin.map(probabilities_from_log_odds)


@dataclass(frozen=True)
class SharedStack:
    """Softmax over the models' log-probabilities, with one weight for each model."""

    floor: np.ndarray
    weight: np.ndarray
    intercept: np.ndarray

    def predict(self, unlabelled: Unlabelled, row_count: int) -> SharedRows:
        margin = SharedRows.repeated(self.intercept, row_count)
        for model in np.flatnonzero(self.weight).tolist():
            scores = unlabelled(model)
            term = np.log(np.maximum(scores.stored, self.floor[model])) * self.weight[model]
            margin = margin.plus(SharedRows(term, scores.index))
        return margin.map(partial(special.softmax, axis=1))


def fit_stack(evidence: Evidence, usable: np.ndarray) -> tuple[Stack | SharedStack, SharedRows]:
    """The stack with the best out-of-fold log loss, and its probabilities (rows, classes).

    `usable` (models, scored classes) is true for the scores that it may use.
    """
    sizes = np.bincount(evidence.truth, minlength=evidence.classes)
    folds = evidence.even_folds(usable.max(axis=1))
    fits: list[tuple[Stack | SharedStack, SharedRows]] = []
    if not share_one_column(evidence.classes) and sizes.min() < FEW_ROWS and usable.any():
        fits.append(_fit_shared(evidence, usable.max(axis=1), folds))
    # Only shared weights can give a class that no labelled row has.
    if not fits or (np.median(sizes) >= FEW_ROWS and not evidence.has_unseen_classes):
        fits.append(_fit_each_class(evidence, usable, folds))
    return max(fits, key=lambda fit: np.log(fit[1].cells(evidence.truth) + 1e-12).sum())


def _fit_shared(
    evidence: Evidence, models: np.ndarray, folds: list[np.ndarray]
) -> tuple[SharedStack, SharedRows]:
    truth = evidence.truth
    scores = evidence.scores
    # Scores are floored well below what a model ever gives the true class, because differences down
    # there tell nothing.
    least = np.quantile(scores.cells(truth), 0.002, axis=0)
    smallest = scores.stored.min(axis=(0, 2), where=scores.stored > 0, initial=1)
    floor = np.where(models, np.minimum(np.maximum(least / 100, smallest / 2), CLIP), CLIP)
    x = np.empty((len(scores.stored), models.sum() + 1, evidence.classes))
    for feature, model in enumerate(np.flatnonzero(models)):
        x[:, feature] = np.log(np.maximum(scores.stored[:, model], floor[model]))
    # The classes' shares are a feature too, for models that were trained on other shares.
    log_counts = np.log(np.bincount(truth, minlength=evidence.classes) + 0.5)
    if evidence.has_unseen_classes:
        # Every labelled row is of a class that was seen, which the new rows need not be.
        log_counts[:] = 0
    x[:, -1] = log_counts
    prior_mean = np.append(np.full(models.sum(), 1 / models.sum()), 0)

    row = scores.positions()
    fits: list[np.ndarray] = []
    for held in folds:
        # The loss has one minimum, so starting at another fold's weights only saves steps.
        start = fits[-1] if fits else None
        fits.append(fit_softmax(x, truth[~held], PENALTY, prior_mean, row[~held], start))
    # Rows with the same scores get the same probabilities only if they are in the same fold.
    fold = np.argmax(folds, axis=0)
    index, examples = common_index(scores.index, fold)
    p = np.empty((len(row[examples]), evidence.classes))
    for fold_index, fit in enumerate(fits):
        held = fold[examples] == fold_index
        p[held] = special.softmax(fit @ x[row[examples][held]], axis=1)
    weight = np.zeros(len(models))
    *weight[models], shares_weight = np.mean(fits, axis=0)
    return SharedStack(floor, weight, shares_weight * log_counts), SharedRows(p, index)


def _fit_each_class(
    evidence: Evidence, usable: np.ndarray, folds: list[np.ndarray]
) -> tuple[Stack, SharedRows]:
    """A logistic regression for each class against the rest, calibrated by Platt scaling."""
    clip = np.full(usable.shape, CLIP)
    weight = np.zeros(usable.shape)
    intercept = np.zeros(usable.shape[1])
    margin = np.zeros((len(evidence.truth), usable.shape[1]))
    for column, member in enumerate(evidence.members.T):
        models = usable[:, column]
        # The only copy of the scores. Each model's become its standardised logits in place.
        logits = evidence.of_class(column)[:, models]
        centre, scale = np.zeros((2, models.sum()))
        for index, model in enumerate(np.flatnonzero(models)):
            clip[model, column] = _clip(logits[:, index], member)
            model_logits = _logit(logits[:, index], clip[model, column])
            centre[index] = model_logits.mean()
            scale[index] = max(model_logits.std(), 1e-12)
            logits[:, index] = (model_logits - centre[index]) / scale[index]

        fits: list[np.ndarray] = []
        raw = np.zeros(len(member))
        for held in folds:
            start = fits[-1] if fits else None
            fits.append(_logistic(logits, member, np.flatnonzero(~held), start))
            raw[held] = (logits @ fits[-1][1:])[held] + fits[-1][0]
        shift, slope = _platt(raw, member)
        mean = np.mean(fits, axis=0)
        margin[:, column] = shift + slope * raw
        weight[models, column] = slope * mean[1:] / scale
        intercept[column] = shift + slope * (mean[0] - mean[1:] @ (centre / scale))
    return Stack(clip, weight, intercept), SharedRows.of(probabilities_from_log_odds(margin))


def _clip(scores: np.ndarray, member: np.ndarray) -> float:
    """Clip at CLIP, or closer to the ends where that would flatten what a model has to tell."""
    clip = CLIP
    distance_to_end = np.minimum(scores, 1 - scores)
    low, high = np.quantile(scores, [0.01, 0.99])
    if high < 10 * CLIP or low > 1 - 10 * CLIP:
        clip = np.clip(np.quantile(distance_to_end, 0.05), LEAST_CLIP, CLIP)
    # An overconfident model still errs beyond the clip, so its ranking there counts.
    wrong = (scores > 0.5) != member
    if not wrong.any():
        return clip
    surest_error = np.quantile(distance_to_end[wrong], 0.1)
    if surest_error < CLIP:
        # Scores of exactly 0 and 1 stay beside the nearest others.
        nearest = distance_to_end.min(where=distance_to_end > 0, initial=1)
        clip = min(clip, max(surest_error**2, nearest / 2, LEAST_CLIP))
    return clip


def _logit(scores: np.ndarray, clip: np.ndarray) -> np.ndarray:
    return special.logit(np.clip(scores, clip, 1 - clip))


def _logistic(
    x: np.ndarray, member: np.ndarray, rows: np.ndarray, start: np.ndarray | None = None
) -> np.ndarray:
    """Fit a logistic regression on `rows`. Returns the intercept, then the coefficients."""
    if not has_both(member[rows]) or not x.shape[1]:
        prior = (member[rows].sum() + 0.5) / (len(rows) + 1)
        return np.append(special.logit(prior), np.zeros(x.shape[1]))
    penalty = np.append(0, np.full(x.shape[1], PENALTY))
    return fit_logistic(x, member, penalty, rows=rows, start=start)[0]


def _platt(margin: np.ndarray, member: np.ndarray) -> np.ndarray:
    """The shift and slope that calibrate `margin`.

    Platt's softened targets keep the slope finite when the classes separate perfectly.
    """
    members = member.sum()
    others = (~member).sum()
    soft_labels = np.where(member, (members + 1) / (members + 2), 1 / (others + 2))
    unchanged = np.array([0.0, 1.0])
    weights = fit_logistic(margin[:, None], soft_labels, np.array([0, 1e-4]), start=unchanged)[0]
    # Without signal, cross-fitting tilts the slope below zero; that is noise, not a reversal.
    return weights if weights[1] > 0 else np.array([special.logit(soft_labels.mean()), 0.0])
