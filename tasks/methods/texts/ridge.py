"""Ridge regression on the TF-IDF of texts, with hard or soft labels."""

import math

import numpy as np

from tasks.methods.texts.text_matrix import TextMatrix

# Solving more exactly changes hardly any prediction.
TOLERANCE = 0.03
MOST_STEPS = 1000
# More classes at once need fewer steps, but a step's cost grows with the square of their number.
CLASSES_AT_ONCE = 40
# Directions that are weaker than this, beside the strongest, are lost in single precision.
LEAST_STRENGTH = 1e-5


def penalty(index: int) -> float:
    """The ridge penalty of a view's model number `index`: 1 for the first, then from 1/4 to 4."""
    return 16 ** ((0.5 + index * (5**0.5 - 1) / 2) % 1 - 0.5)


def fit(x: TextMatrix, shares: np.ndarray, penalty: float) -> np.ndarray:
    """Weights for a softmax, a column for each class; the last row is the intercept.

    `shares` has each row's probability of each class.
    """
    # This makes the softmax roughly calibrated. The labeller calibrates it properly.
    sharpness = 3 + 3 * np.log(shares.shape[1])
    return np.float32(sharpness) * regress(x, shares, penalty)


def regress(x: TextMatrix, shares: np.ndarray, penalty: float) -> np.ndarray:
    """Weights that predict each column of `shares`; the last row is the intercept."""
    weights = np.empty((x.shape[1] + 1, shares.shape[1]), np.float32)
    blocks = math.ceil(shares.shape[1] / CLASSES_AT_ONCE)
    size = math.ceil(shares.shape[1] / blocks)
    for start in range(0, shares.shape[1], size):
        block = slice(start, start + size)
        weights[:-1, block] = x.T @ _solve_dual(x, shares[:, block], penalty)
    term_totals = x.T @ np.ones(len(shares), np.float32)
    weights[-1] = shares.mean(axis=0) - term_totals @ weights[:-1] / len(shares)
    return weights


def _solve_dual(x: TextMatrix, shares: np.ndarray, penalty: float) -> np.ndarray:
    """Each row's coefficient for each class, by block conjugate gradients.

    scikit-learn's Ridge solves the same, but a class at a time. Here every class may move along the
    directions of all the others, which needs far fewer steps.
    """
    residuals = np.ascontiguousarray(shares - shares.mean(axis=0, dtype=float), np.float32)
    # With columns of one length, a rare class is solved as exactly as a common one.
    lengths = np.linalg.norm(residuals, axis=0)
    residuals /= np.where(lengths > 0, lengths, 1)
    small_enough = TOLERANCE * np.linalg.norm(residuals)
    dual = np.zeros_like(residuals)
    directions = residuals.copy()
    for _ in range(MOST_STEPS):
        effects = x @ (x.T @ directions)
        effects -= effects.mean(axis=0)
        effects += penalty * directions
        # Some directions repeat others, as when a row's shares add up to 1.
        inverse = np.linalg.pinv(directions.T @ effects, rtol=LEAST_STRENGTH, hermitian=True)
        steps = inverse @ (directions.T @ residuals)
        dual += directions @ steps
        residuals -= effects @ steps
        if np.linalg.norm(residuals) <= small_enough:
            break
        directions = residuals - directions @ (inverse @ (effects.T @ residuals))
    return dual * lengths
