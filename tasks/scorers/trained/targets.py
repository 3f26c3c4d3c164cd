"""What labelfold's own models learn to predict. Nothing else in training depends on that."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from tasks.labels.labels import Labels
from tasks.methods import boosting, probes, score_columns
from tasks.methods.gain import gives_label_away
from tasks.methods.texts import ridge
from tasks.methods.texts.text_matrix import TextMatrix
from tasks.pseudo_labels.tables import FoldLabels

if TYPE_CHECKING:
    import xgboost

    from tasks.scorers.trained.learners import Learner, Trees

# Further rows of features, with a probability for each class.
Soft = tuple[np.ndarray, np.ndarray] | None


class Targets(Protocol):
    """A frozen dataclass, so that it can be part of a step's key.

    A `truth` is an array with an entry for each row, in a form that only its `Targets` reads.
    """

    @property
    def needs_every_class(self) -> bool:
        """Whether a class that no fold validates on stops the run."""

    def truth(self, labels: Labels) -> np.ndarray:
        """The truth of the labelled rows and then the unlabelled ones."""

    def pseudo_truth(self, labels: FoldLabels) -> tuple[np.ndarray, np.ndarray]:
        """For each unlabelled row: whether the fold trains on its pseudo-labels, and those."""

    def shares(self, truth: np.ndarray, classes: int) -> np.ndarray:
        """1 where a class applies and else 0, with shape (rows, classes)."""

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """From (rows, scored classes) to (rows, classes)."""

    def given_away(self, values: np.ndarray, is_category: bool, members: np.ndarray) -> bool:
        """Whether a feature with these `values` was probably made from the labels."""

    def learner_for_columns(self, trees: "Trees") -> "Learner":
        """The trees, with any other models that serve beside them."""

    def fit_trees(
        self,
        index: int,
        seed: int,
        classes: int,
        kinds: list[str],
        x: np.ndarray,
        truth: np.ndarray,
        soft: Soft,
    ) -> "xgboost.Booster": ...

    def fit_probe(self, x: np.ndarray, shares: np.ndarray, penalty: float) -> np.ndarray: ...

    def fit_ridge(self, x: TextMatrix, shares: np.ndarray, penalty: float) -> np.ndarray: ...

    def predict_linear(self, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The scores of a probe or a ridge, with shape (rows, scored classes)."""


@dataclass(frozen=True)
class OneOfTheClasses:
    """The truth is each row's class, and a row's probabilities add up to 1."""

    name: str = "one of the classes"
    needs_every_class: bool = True

    def truth(self, labels: Labels) -> np.ndarray:
        return labels.row_classes()

    def pseudo_truth(self, labels: FoldLabels) -> tuple[np.ndarray, np.ndarray]:
        return labels.codes.label >= 0, labels.codes.label

    def shares(self, truth: np.ndarray, classes: int) -> np.ndarray:
        return np.eye(classes, dtype=np.float32)[truth]

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return score_columns.probabilities(scores)

    def given_away(self, values: np.ndarray, is_category: bool, members: np.ndarray) -> bool:
        return gives_label_away(values, is_category, members)

    def learner_for_columns(self, trees: "Trees") -> "Learner":
        return trees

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
        return boosting.fit(boosting.recipe(index, seed, classes), kinds, x, truth, soft)

    def fit_probe(self, x: np.ndarray, shares: np.ndarray, penalty: float) -> np.ndarray:
        return probes.fit(x, shares, penalty)

    def fit_ridge(self, x: TextMatrix, shares: np.ndarray, penalty: float) -> np.ndarray:
        return ridge.fit(x, shares, penalty)

    def predict_linear(self, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        return probes.predict(weights, x)


ONE_OF_THE_CLASSES = OneOfTheClasses()
