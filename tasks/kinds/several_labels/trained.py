"""labelfold's own models with one output for each class, which need not add up to 1."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from tasks.engine.tables import File
from tasks.kinds.several_labels.kernel_ridge import KernelRidge
from tasks.kinds.several_labels.tables import FoldLabelSets
from tasks.labels.labels import Labels
from tasks.methods import boosting, probes
from tasks.methods.gain import gives_label_away
from tasks.methods.texts import ridge
from tasks.methods.texts.text_matrix import TextMatrix
from tasks.pseudo_labels.tables import FoldLabels
from tasks.scorers.trained.features import Features
from tasks.scorers.trained.learners import FittedLearner, SoftLabels, Trees, with_soft_labels
from tasks.scorers.trained.targets import Soft, Targets

if TYPE_CHECKING:
    import xgboost

# Each class has trees of its own, and coarser bins make them several times quicker to grow.
BINS = 64
# The log-odds for each unit of a ridge's prediction. The labeller calibrates them properly.
SHARPNESS = 10
# With fewer rows than this on either side, some feature separates a class by chance.
LEAST_ROWS_TO_GIVE_AWAY = 20
# The second model on columns is the kernel ridge, and all others are trees.
KERNEL_INDEX = 1


@dataclass(frozen=True)
class TreesAndKernel:
    """Trees find thresholds in a few columns, and the kernel finds what many columns share."""

    trees: Trees
    default_models: int = 3

    @property
    def features(self) -> Features:
        return self.trees.features

    @property
    def targets(self) -> Targets:
        return self.trees.targets

    def name(self, index: int) -> str:
        return "kernel" if index == KERNEL_INDEX else self.trees.name(_tree_index(index))

    def matrix(self, index: int) -> np.ndarray:
        return self.features.matrix()

    def fit(
        self, index: int, seed: int, x: np.ndarray, truth: np.ndarray, soft: SoftLabels
    ) -> FittedLearner:
        if index != KERNEL_INDEX:
            return self.trees.fit(_tree_index(index), seed, x, truth, soft)
        shares = with_soft_labels(truth.astype(np.float32), soft)
        model = KernelRidge.fit(x, np.array(self.features.kinds) == "c", shares, seed)
        content = io.BytesIO()
        np.savez(content, weights=model.weights, intercepts=model.intercepts, **vars(model.kernel))
        return FittedLearner(
            lambda new: special.expit(SHARPNESS * (model.predict(new) - 0.5)),
            lambda: File(content.getvalue(), ".npz"),
        )

    def description(self) -> File:
        return self.trees.description()


@dataclass(frozen=True)
class EachClass:
    """The truth is (rows, classes), and true where a class applies."""

    name: str = "each class"
    # A class without rows just gets low scores, and the other classes are unaffected.
    needs_every_class: bool = False

    def truth(self, labels: Labels) -> np.ndarray:
        return labels.members(slice(None))

    def pseudo_truth(self, labels: FoldLabels) -> tuple[np.ndarray, np.ndarray]:
        assert isinstance(labels, FoldLabelSets)
        return labels.members()

    def shares(self, truth: np.ndarray, classes: int) -> np.ndarray:
        return truth.astype(np.float32)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def given_away(self, values: np.ndarray, is_category: bool, members: np.ndarray) -> bool:
        """One class is enough, since a column made from the labels usually marks just one."""
        smaller_side = np.minimum(members.sum(axis=0), (~members).sum(axis=0))
        return any(
            gives_label_away(values, is_category, members[:, [label]])
            for label in np.flatnonzero(smaller_side >= LEAST_ROWS_TO_GIVE_AWAY)
        )

    def learner_for_columns(self, trees: Trees) -> TreesAndKernel:
        return TreesAndKernel(trees)

    def fit_trees(
        self,
        index: int,
        seed: int,
        classes: int,
        kinds: list[str],
        x: np.ndarray,
        truth: np.ndarray,
        soft: Soft,
    ) -> "xgboost.Booster":
        x, shares = _with_soft_rows(x, truth, soft)
        parameters = boosting.tree_parameters(index, seed)
        parameters |= {"objective": "binary:logistic", "max_bin": BINS}
        return boosting.train(parameters, kinds, x, shares)

    def fit_probe(self, x: np.ndarray, shares: np.ndarray, penalty: float) -> np.ndarray:
        return probes.fit(x, shares, penalty, _logistic_loss)

    def fit_ridge(self, x: TextMatrix, shares: np.ndarray, penalty: float) -> np.ndarray:
        weights = ridge.regress(x, shares, penalty)
        # A prediction of one half becomes even odds.
        weights[-1] -= 0.5
        return (SHARPNESS * weights).astype(np.float32)

    def predict_linear(self, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        return special.expit(probes.margins_of(weights, x))


EACH_CLASS = EachClass()


def _tree_index(index: int) -> int:
    return index if index < KERNEL_INDEX else index - 1


def _with_soft_rows(x: np.ndarray, truth: np.ndarray, soft: Soft) -> tuple[np.ndarray, np.ndarray]:
    shares = truth.astype(np.float32)
    if soft:
        return np.vstack([x, soft[0]]), np.vstack([shares, soft[1]])
    return x, shares


def _logistic_loss(margins: np.ndarray, shares: np.ndarray) -> tuple[float, np.ndarray]:
    return -np.sum(special.log_expit(-margins) + shares * margins), special.expit(margins)
