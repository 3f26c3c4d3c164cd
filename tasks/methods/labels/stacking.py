"""One calibrated probability for each class from all the models' scores."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from tasks.methods.labels.evidence import Evidence, Unlabelled, has_both

PENALTY_C = 0.1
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


def fit_stack(evidence: Evidence, usable: np.ndarray) -> tuple[Stack, np.ndarray]:
    """Cross-fit one class against the rest. Also returns the out-of-fold probabilities."""
    clip, weight = np.full(usable.shape, CLIP), np.zeros(usable.shape)
    intercept = np.zeros(usable.shape[1])
    margin = np.zeros((len(evidence.truth), usable.shape[1]))
    for column, member in enumerate(evidence.members.T):
        models = usable[:, column]
        scores = evidence.scores[:, models, column]
        clip[models, column] = _clips(scores, member)
        logits = _logit(scores, clip[models, column])
        centre, scale = logits.mean(axis=0), np.maximum(logits.std(axis=0), 1e-12)
        logits = (logits - centre) / scale

        fits, raw = [], np.zeros(len(member))
        for held in evidence.held_out():
            fits.append(_logistic(logits[~held], member[~held], PENALTY_C))
            raw[held] = logits[held] @ fits[-1][1:] + fits[-1][0]
        shift, slope = _platt(raw, member)
        mean = np.mean(fits, axis=0)
        margin[:, column] = shift + slope * raw
        weight[models, column] = slope * mean[1:] / scale
        intercept[column] = shift + slope * (mean[0] - mean[1:] @ (centre / scale))
    return Stack(clip, weight, intercept), _probabilities(margin)


def _clips(scores: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Clip at CLIP, or closer to the ends where that would flatten what a model has to tell."""
    ends = np.minimum(scores, 1 - scores)
    squeezed = (np.quantile(scores, 0.99, axis=0) < 10 * CLIP) | (
        np.quantile(scores, 0.01, axis=0) > 1 - 10 * CLIP
    )
    clips = np.where(squeezed, np.clip(np.quantile(ends, 0.05, axis=0), LEAST_CLIP, CLIP), CLIP)
    for model, wrong in enumerate((scores.T > 0.5) != member):
        # An overconfident model still errs beyond the clip, so its ranking there counts.
        if wrong.any() and (surest := np.quantile(ends[wrong, model], 0.1)) < CLIP:
            # Scores of exactly 0 and 1 stay beside the nearest others.
            nearest = ends[:, model].min(where=ends[:, model] > 0, initial=1)
            clips[model] = min(clips[model], max(surest**2, nearest / 2, LEAST_CLIP))
    return clips


def _logit(scores: np.ndarray, clip: np.ndarray) -> np.ndarray:
    return special.logit(np.clip(scores, clip, 1 - clip))


def _logistic(
    x: np.ndarray, member: np.ndarray, c: float, weights: np.ndarray | None = None
) -> np.ndarray:
    """The intercept, then the coefficients."""
    from sklearn.linear_model import LogisticRegression

    if not has_both(member) or not x.shape[1]:
        prior = (member.sum() + 0.5) / (len(member) + 1)
        return np.append(special.logit(prior), np.zeros(x.shape[1]))
    model = LogisticRegression(C=c, solver="newton-cholesky", tol=1e-6).fit(x, member, weights)
    return np.append(model.intercept_, model.coef_)


def _platt(margin: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Platt's softened targets keep the slope finite when the classes separate."""
    members, others = member.sum(), (~member).sum()
    target = np.where(member, (members + 1) / (members + 2), 1 / (others + 2))
    both = np.repeat([True, False], len(member))
    fit = _logistic(np.tile(margin, 2)[:, None], both, 1e4, np.append(target, 1 - target))
    # Without signal, cross-fitting tilts the slope below zero; that is noise, not a reversal.
    return fit if fit[1] > 0 else np.array([special.logit(target.mean()), 0.0])


def _probabilities(margin: np.ndarray) -> np.ndarray:
    if margin.shape[1] == 1:
        return special.expit(np.hstack([-margin, margin]))
    return special.softmax(special.log_expit(margin), axis=1)
