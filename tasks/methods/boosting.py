"""Varied XGBoost classifiers, trained on hard or soft labels."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tasks.methods.score_columns import scored_columns, share_one_column

if TYPE_CHECKING:
    import xgboost

# More rounds of shorter steps take longer, and give no more labels.
ROUNDS = 60
# Each round grows a tree for each class. A quick model stops at about this many trees.
QUICK_TREES = 600
FEWEST_ROUNDS = 30
# Trees on these coarser bins grow several times sooner, and predict about as well.
QUICK_BINS = 64
# A soft label becomes one weighted row for each class. Shares under this are skipped, because they
# would add many rows and teach next to nothing.
LEAST_SOFT_SHARE = 0.02


def recipe(index: int, seed: int, classes: int) -> dict[str, Any]:
    """The parameters of the model with that number, which picks one of the `classes`."""
    objective: dict[str, Any] = {"objective": "multi:softprob", "num_class": classes}
    if share_one_column(classes):
        objective = {"objective": "binary:logistic"}
    return objective | tree_parameters(index, seed)


def tree_parameters(index: int, seed: int) -> dict[str, Any]:
    """Depth and sampling make the models differ."""
    rng = np.random.default_rng([seed, index])
    depth = (5, 3, 7, 4, 6, 2, 8, 4)[index % 8]
    return {
        "max_depth": depth,
        "learning_rate": round(0.75 / depth, 3),
        "subsample": round(rng.uniform(0.6, 1), 2),
        "colsample_bynode": round(rng.uniform(0.4, 1), 2),
        "min_child_weight": int(rng.integers(1, 4)),
        "reg_lambda": round(10 ** rng.uniform(0, 0.8), 2),
        "seed": int(rng.integers(2**31)),
        # Models run side by side instead, which also makes results the same on any machine.
        "nthread": 1,
    }


def quickened(parameters: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """Parameters and rounds for a model that a person waits for. Fewer rounds take longer steps."""
    rounds = int(np.clip(QUICK_TREES // parameters.get("num_class", 1), FEWEST_ROUNDS, ROUNDS))
    learning_rate = parameters["learning_rate"] * ROUNDS / rounds
    return parameters | {"max_bin": QUICK_BINS, "learning_rate": learning_rate}, rounds


def fit(
    parameters: dict[str, Any],
    kinds: list[str],
    x: np.ndarray,
    label: np.ndarray,
    soft: tuple[np.ndarray, np.ndarray] | None = None,
    rounds: int = ROUNDS,
) -> "xgboost.Booster":
    """Train on `x` (rows, features) and each row's class in `label`.

    `kinds` has "q" for each numeric column and "c" for each categorical one. `soft` adds more rows,
    as their features (rows, features) and their probabilities (rows, classes).
    """
    weight = None
    if soft:
        soft_x, shares = soft
        if share_one_column(shares.shape[1]):
            x = np.vstack([x, soft_x])
            label = np.append(label, scored_columns(shares))
        else:
            row, soft_label = np.nonzero(shares >= LEAST_SOFT_SHARE)
            weight = np.append(np.ones(len(x)), shares[row, soft_label])
            x = np.vstack([x, soft_x[row]])
            label = np.append(label, soft_label)
    return train(parameters, kinds, x, label, weight, rounds)


def train(
    parameters: dict[str, Any],
    kinds: list[str],
    x: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray | None = None,
    rounds: int = ROUNDS,
) -> "xgboost.Booster":
    """`target` has a value for each row, or a column for each of the model's outputs."""
    import xgboost

    data = xgboost.QuantileDMatrix(
        x,
        target,
        weight=weight,
        feature_types=kinds,
        enable_categorical=True,
        max_bin=parameters.get("max_bin"),
        nthread=1,
    )
    return xgboost.train(parameters, data, rounds)


def predict(model: "xgboost.Booster", x: np.ndarray) -> np.ndarray:
    """The probabilities, with shape (rows, scored classes)."""
    return model.inplace_predict(x).astype(float).reshape(len(x), -1)
