"""One calibrated probability for each class from all the models' scores."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from tasks.methods.labels.evidence import Evidence, Unlabelled, has_both
from tasks.methods.logistic import fit_logistic, fit_softmax

# The L2 penalty on each model's weight.
PENALTY = 10.0
# A class with fewer rows can't support separate weights, so shared ones are tried.
FEW_ROWS = 100
# How near to 0 and 1 a score may come before its logit is taken: usually, and at the least.
CLIP, LEAST_CLIP = 1e-3, 1e-15


@dataclass(frozen=True)
class Stack:
    """A calibrated linear model of the clipped logits. Arrays are models by scored classes."""

    clip: np.ndarray
    weight: np.ndarray
    intercept: np.ndarray

    def predict(self, unlabelled: Unlabelled, rows: int) -> np.ndarray:
        margin = np.tile(self.intercept, (rows, 1))
        for model in np.flatnonzero(self.weight.any(axis=1)).tolist():
            margin += _logit(unlabelled(model), self.clip[model]) * self.weight[model]
        return _probabilities(margin)


@dataclass(frozen=True)
class SharedStack:
    """Softmax over the models' log-probabilities, with one weight for each model."""

    floor: np.ndarray
    weight: np.ndarray
    intercept: np.ndarray

    def predict(self, unlabelled: Unlabelled, rows: int) -> np.ndarray:
        margin = np.tile(self.intercept, (rows, 1))
        for model in np.flatnonzero(self.weight).tolist():
            margin += np.log(np.maximum(unlabelled(model), self.floor[model])) * self.weight[model]
        return special.softmax(margin, axis=1)


def fit_stack(evidence: Evidence, usable: np.ndarray) -> tuple[Stack | SharedStack, np.ndarray]:
    """The stack with the best out-of-fold log loss, and its probabilities (rows, classes).

    `usable` (models, scored classes) marks the scores that it may use.
    """
    sizes = np.bincount(evidence.truth, minlength=evidence.classes)
    folds = evidence.even_folds(usable.max(axis=1))
    fits: list[tuple[Stack | SharedStack, np.ndarray]] = []
    if evidence.classes > 2 and sizes.min() < FEW_ROWS and usable.any():
        fits.append(_fit_shared(evidence, usable.max(axis=1), folds))
    if not fits or np.median(sizes) >= FEW_ROWS:
        fits.append(_fit_each_class(evidence, usable, folds))
    true_class = np.arange(len(evidence.truth)), evidence.truth
    return max(fits, key=lambda fit: np.log(fit[1][true_class] + 1e-12).sum())


def _fit_shared(
    evidence: Evidence, models: np.ndarray, folds: list[np.ndarray]
) -> tuple[SharedStack, np.ndarray]:
    truth, scores = evidence.truth, evidence.scores[:, models]
    # Scores are floored well below what a model ever gives the true class, because differences down
    # there tell nothing.
    floor, weight = np.full(len(models), CLIP), np.zeros(len(models))
    least = np.quantile(scores[np.arange(len(truth)), :, truth], 0.002, axis=0)
    smallest = scores.min(axis=(0, 2), where=scores > 0, initial=1)
    floor[models] = np.minimum(np.maximum(least / 100, smallest / 2), CLIP)
    # The classes' shares are a feature too, for models that were trained on other shares.
    shares = np.log(np.bincount(truth, minlength=evidence.classes) + 0.5)
    logs = np.log(np.maximum(scores, floor[models, None]))
    x = np.concatenate([logs, np.broadcast_to(shares, logs[:, :1].shape)], axis=1)
    mean = np.append(np.full(models.sum(), 1 / models.sum()), 0)
    fits, p = [], np.zeros((len(truth), evidence.classes))
    for held in folds:
        fits.append(fit_softmax(x[~held], truth[~held], PENALTY, mean))
        p[held] = special.softmax(fits[-1] @ x[held], axis=1)
    *weight[models], of_shares = np.mean(fits, axis=0)
    return SharedStack(floor, weight, of_shares * shares), p


def _fit_each_class(
    evidence: Evidence, usable: np.ndarray, folds: list[np.ndarray]
) -> tuple[Stack, np.ndarray]:
    """A logistic regression for each class against the rest, calibrated by Platt scaling."""
    clip, weight = np.full(usable.shape, CLIP), np.zeros(usable.shape)
    intercept = np.zeros(usable.shape[1])
    margin = np.zeros((len(evidence.truth), usable.shape[1]))
    for column, member in enumerate(evidence.members.T):
        models = usable[:, column]
        # The only copy of the scores. Each model's become its standardised logits in place.
        logits = evidence.scores[:, models, column]
        centre, scale = np.zeros((2, models.sum()))
        for index, model in enumerate(np.flatnonzero(models)):
            clip[model, column] = _clip(logits[:, index], member)
            model_logits = _logit(logits[:, index], clip[model, column])
            centre[index], scale[index] = model_logits.mean(), max(model_logits.std(), 1e-12)
            logits[:, index] = (model_logits - centre[index]) / scale[index]

        fits, raw = [], np.zeros(len(member))
        for held in folds:
            fits.append(_logistic(logits, member, np.flatnonzero(~held)))
            raw[held] = (logits @ fits[-1][1:])[held] + fits[-1][0]
        shift, slope = _platt(raw, member)
        mean = np.mean(fits, axis=0)
        margin[:, column] = shift + slope * raw
        weight[models, column] = slope * mean[1:] / scale
        intercept[column] = shift + slope * (mean[0] - mean[1:] @ (centre / scale))
    return Stack(clip, weight, intercept), _probabilities(margin)


def _clip(scores: np.ndarray, member: np.ndarray) -> float:
    """Clip at CLIP, or closer to the ends where that would flatten what a model has to tell."""
    clip, ends = CLIP, np.minimum(scores, 1 - scores)
    low, high = np.quantile(scores, [0.01, 0.99])
    if high < 10 * CLIP or low > 1 - 10 * CLIP:
        clip = np.clip(np.quantile(ends, 0.05), LEAST_CLIP, CLIP)
    # An overconfident model still errs beyond the clip, so its ranking there counts.
    wrong = (scores > 0.5) != member
    if wrong.any() and (surest := np.quantile(ends[wrong], 0.1)) < CLIP:
        # Scores of exactly 0 and 1 stay beside the nearest others.
        nearest = ends.min(where=ends > 0, initial=1)
        clip = min(clip, max(surest**2, nearest / 2, LEAST_CLIP))
    return clip


def _logit(scores: np.ndarray, clip: np.ndarray) -> np.ndarray:
    return special.logit(np.clip(scores, clip, 1 - clip))


def _logistic(x: np.ndarray, member: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The intercept, then the coefficients, from `rows`."""
    if not has_both(member[rows]) or not x.shape[1]:
        prior = (member[rows].sum() + 0.5) / (len(rows) + 1)
        return np.append(special.logit(prior), np.zeros(x.shape[1]))
    penalty = np.append(0, np.full(x.shape[1], PENALTY))
    return fit_logistic(x, member, penalty, rows=rows)[0]


def _platt(margin: np.ndarray, member: np.ndarray) -> np.ndarray:
    """The shift and slope that calibrate `margin`.

    Platt's softened targets keep the slope finite when the classes separate perfectly.
    """
    members, others = member.sum(), (~member).sum()
    target = np.where(member, (members + 1) / (members + 2), 1 / (others + 2))
    fit = fit_logistic(margin[:, None], target, np.array([0, 1e-4]))[0]
    # Without signal, cross-fitting tilts the slope below zero; that is noise, not a reversal.
    return fit if fit[1] > 0 else np.array([special.logit(target.mean()), 0.0])


def _probabilities(margin: np.ndarray) -> np.ndarray:
    if margin.shape[1] == 1:
        return special.expit(np.hstack([-margin, margin]))
    return special.softmax(special.log_expit(margin), axis=1)
