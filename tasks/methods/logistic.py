"""Small logistic regressions by Newton's method, with a normal prior on each weight."""

from collections.abc import Callable

import numpy as np

MOST_STEPS = 100
# Rows are taken in blocks of this many cells, which fit in the processor's cache.
CELLS_AT_ONCE = 100_000
# The softmax works on several copies of a block.
SOFTMAX_CELLS_AT_ONCE = 25_000
# The loss at some weights, with its gradient and its Hessian.
Objective = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]


def minimise(objective: Objective, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The minimum of a convex function, and the Hessian there."""
    weights = start
    loss, gradient, hessian = objective(start)
    for _ in range(MOST_STEPS):
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-9:
            break
        trial = objective(weights - step)
        # Halve the step until the loss no longer rises.
        while trial[0] > loss and np.abs(step).max() > 1e-12:
            step /= 2
            trial = objective(weights - step)
        weights = weights - step
        loss, gradient, hessian = trial
    return weights, hessian


def fit_logistic(
    x: np.ndarray,
    target: np.ndarray,
    penalty: np.ndarray,
    offset: np.ndarray | float = 0.0,
    rows: np.ndarray | None = None,
    start: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit to `x` (rows, features), using only `rows` if they are given.

    Returns the weights, intercept first, and their Hessian. `target` may be soft. `penalty` is each
    weight's prior precision, and `offset` is added to each row's log-odds. A `start` near the
    answer saves steps.
    """
    rows = np.arange(len(x)) if rows is None else rows
    offsets = np.broadcast_to(offset, len(x))
    # Only a block of rows is copied at a time.
    blocks = np.array_split(rows, 1 + len(rows) * x.shape[1] // CELLS_AT_ONCE)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        loss = penalty @ weights**2 / 2
        gradient = penalty * weights
        hessian = np.diag(penalty).astype(float)
        for block in blocks:
            design = np.vstack([np.ones(len(block)), x[block].T])
            margin = weights @ design + offsets[block]
            # -log(1 - p). NumPy's functions are several times quicker than SciPy's `log_expit`.
            softplus = np.maximum(margin, 0) + np.log1p(np.exp(-np.abs(margin)))
            p = np.exp(margin - softplus)
            loss += softplus.sum() - target[block] @ margin
            gradient += design @ (p - target[block])
            design *= np.sqrt(p * (1 - p))
            hessian += design @ design.T
        return loss, gradient, hessian

    return minimise(objective, np.zeros(len(penalty)) if start is None else start)


def fit_softmax(
    x: np.ndarray,
    truth: np.ndarray,
    penalty: float,
    prior: np.ndarray,
    rows: np.ndarray | None = None,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Fit one weight for each feature, shared by the classes, to `x` (rows, features, classes).

    `truth` has each example's class, and `rows` its row of `x`. Many examples may share a row.
    `prior` is the weights' prior mean, and `penalty` its precision. A `start` near the answer saves
    steps.
    """
    rows = np.arange(len(x)) if rows is None else rows
    true_class_total = x[rows, :, truth].sum(axis=0)
    distinct, index = np.unique(rows, return_inverse=True)
    blocks = np.array_split(distinct, 1 + len(distinct) * x[0].size // SOFTMAX_CELLS_AT_ONCE)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        by_block = [_softmax_moments(x[block], weights) for block in blocks]
        log_total, mean, second_moment = (
            np.concatenate(part)[index] for part in zip(*by_block, strict=True)
        )
        from_prior = weights - prior
        loss = log_total.sum() - true_class_total @ weights + penalty * from_prior @ from_prior / 2
        hessian = second_moment.sum(axis=0) - mean.T @ mean + penalty * np.eye(len(weights))
        return loss, mean.sum(axis=0) - true_class_total + penalty * from_prior, hessian

    return minimise(objective, prior if start is None else start)[0]


def _softmax_moments(x: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each row: the log of the softmax's total, and the features' first and second moments."""
    margin = weights @ x
    top = margin.max(axis=1, keepdims=True)
    odds = np.exp(margin - top)
    total = odds.sum(axis=1, keepdims=True)
    weighted = x * (odds / total)[:, None]
    return np.log(total) + top, weighted.sum(axis=2), weighted @ x.transpose(0, 2, 1)
