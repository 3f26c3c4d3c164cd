"""Small logistic regressions by Newton's method, with a normal prior on each weight."""

from collections.abc import Callable

import numpy as np
from scipy import special

MOST_STEPS = 100
# The loss at some weights, with its gradient and its Hessian.
Objective = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]


def minimise(objective: Objective, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The minimum of a convex function, and the Hessian there."""
    at, (loss, gradient, hessian) = start, objective(start)
    for _ in range(MOST_STEPS):
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-9:
            break
        while (found := objective(at - step))[0] > loss and np.abs(step).max() > 1e-12:
            step /= 2
        at, (loss, gradient, hessian) = at - step, found
    return at, hessian


def fit_logistic(
    x: np.ndarray, target: np.ndarray, penalty: np.ndarray, offset: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The intercept and then the coefficients, and their Hessian.

    `target` may be soft. `penalty` is each weight's prior precision, the intercept's first.
    """
    design = np.column_stack([np.ones(len(x)), x])

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        margin = design @ weights + offset
        p = special.expit(margin)
        loss = -special.log_expit(-margin).sum() - target @ margin + penalty @ weights**2 / 2
        hessian = (design.T * (p * (1 - p))) @ design + np.diag(penalty)
        return loss, design.T @ (p - target) + penalty * weights, hessian

    return minimise(objective, np.zeros(design.shape[1]))


def fit_softmax(x: np.ndarray, truth: np.ndarray, penalty: float, prior: np.ndarray) -> np.ndarray:
    """One weight for each feature, shared by the classes. `x` is rows by features by classes."""
    own = x[np.arange(len(x)), :, truth].sum(axis=0)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        margin = weights @ x
        top = margin.max(axis=1, keepdims=True)
        odds = np.exp(margin - top)
        total = odds.sum(axis=1, keepdims=True)
        weighted = x * (odds / total)[:, None]
        mean, off = weighted.sum(axis=2), weights - prior
        loss = (np.log(total) + top).sum() - own @ weights + penalty * off @ off / 2
        second = (weighted @ x.transpose(0, 2, 1)).sum(axis=0)
        hessian = second - mean.T @ mean + penalty * np.eye(len(weights))
        return loss, mean.sum(axis=0) - own + penalty * off, hessian

    return minimise(objective, prior)[0]
