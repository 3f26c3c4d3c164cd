"""The kinds of model: boosted trees for columns, linear probes for embeddings, ridges for text."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from tasks.embeddings.result import Embeddings
from tasks.engine.tables import File
from tasks.methods import boosting, probes
from tasks.methods.texts import ridge
from tasks.methods.texts.text_matrix import TextMatrix
from tasks.methods.texts.tfidf import VIEWS
from tasks.scorers.trained.features import Features
from tasks.scorers.trained.targets import Targets
from tasks.scorers.trained.terms import TextFeatures

if TYPE_CHECKING:
    import xgboost

# For rows with soft labels, each class's probability; or None.
SoftLabels = np.ndarray | None


@dataclass(frozen=True)
class FittedLearner:
    predict: Callable[[np.ndarray], np.ndarray]
    save: Callable[[], File]


class Learner(Protocol):
    """A frozen dataclass, so that it can be part of a step's key. Its models are numbered."""

    @property
    def features(self) -> Features | Embeddings | TextFeatures: ...

    @property
    def targets(self) -> Targets: ...

    @property
    def default_models(self) -> int: ...

    def name(self, index: int) -> str: ...

    def matrix(self, index: int) -> Any:
        """Each row's features for that model. It is sparse for terms."""

    def fit(
        self, index: int, seed: int, x: Any, truth: np.ndarray, soft: SoftLabels
    ) -> FittedLearner:
        """`x` has rows of the model's matrix: those with a `truth`, then those with `soft`."""

    def description(self) -> File:
        """models/features.json"""


@dataclass(frozen=True)
class Trees:
    features: Features
    classes: list[str]
    targets: Targets
    default_models: int = 8

    def name(self, index: int) -> str:
        return f"xgb-{index + 1:02}"

    def matrix(self, index: int) -> np.ndarray:
        return self.features.matrix()

    def fit(
        self, index: int, seed: int, x: np.ndarray, truth: np.ndarray, soft: SoftLabels
    ) -> FittedLearner:
        kinds = self.features.kinds
        soft_rows = None if soft is None else (x[len(truth) :], soft)
        model = self.targets.fit_trees(
            index, seed, len(self.classes), kinds, x[: len(truth)], truth, soft_rows
        )
        return _boosted(model)

    def description(self) -> File:
        return self.features.description


@dataclass(frozen=True)
class QuickTrees(Trees):
    """For rounds, where a person waits for every fit."""

    default_models: int = 1

    def fit(
        self, index: int, seed: int, x: np.ndarray, truth: np.ndarray, soft: SoftLabels
    ) -> FittedLearner:
        parameters, rounds = boosting.quickened(boosting.recipe(index, seed, len(self.classes)))
        return _boosted(boosting.fit(parameters, self.features.kinds, x, truth, None, rounds))


@dataclass(frozen=True)
class Probes:
    features: Embeddings
    classes: list[str]
    targets: Targets
    default_models: int = 8

    def name(self, index: int) -> str:
        return f"probe-{index + 1:02}"

    def matrix(self, index: int) -> np.ndarray:
        return self.features.matrix()

    def fit(
        self, index: int, seed: int, x: np.ndarray, truth: np.ndarray, soft: SoftLabels
    ) -> FittedLearner:
        shares = with_soft_labels(self.targets.shares(truth, len(self.classes)), soft)
        weights = self.targets.fit_probe(x, shares, probes.strength(index))
        return _linear(weights, self.targets)

    def description(self) -> File:
        source = self.features.model_dump(include={"width", "model", "revision"})
        described = json.dumps({"classes": self.classes, "embeddings": source}, indent=1)
        return File(described.encode(), ".json")


@dataclass(frozen=True)
class QuickProbes(Probes):
    """For rounds. The best penalty depends on the data, so a middle, a low and a high one vote."""

    default_models: int = 3

    def fit(
        self, index: int, seed: int, x: np.ndarray, truth: np.ndarray, soft: SoftLabels
    ) -> FittedLearner:
        shares = self.targets.shares(truth, len(self.classes))
        weights = probes.fit(x, shares, probes.strength(index), steps=probes.QUICK_STEPS)
        return _linear(weights.astype(np.float32), self.targets)


@dataclass(frozen=True)
class Ridges:
    """Ridge regressions. Successive models take the views of a text in turn."""

    features: TextFeatures
    classes: list[str]
    targets: Targets
    default_models: int = 2

    def name(self, index: int) -> str:
        turn, view = divmod(index, len(VIEWS))
        return f"{list(VIEWS)[view]}-{turn + 1:02}"

    def matrix(self, index: int) -> TextMatrix:
        return self.features.matrix(index % len(VIEWS))

    def fit(
        self, index: int, seed: int, x: TextMatrix, truth: np.ndarray, soft: SoftLabels
    ) -> FittedLearner:
        shares = with_soft_labels(self.targets.shares(truth, len(self.classes)), soft)
        weights = self.targets.fit_ridge(x, shares, ridge.penalty(index // len(VIEWS)))
        return _linear(weights, self.targets)

    def description(self) -> File:
        views = {
            terms.view: {
                "options": VIEWS[terms.view],
                "terms": terms.vocabulary.term.to_pylist(),
                "idf": terms.vocabulary.idf.tolist(),
            }
            for terms in self.features.views
        }
        return File(json.dumps({"classes": self.classes, **views}).encode(), ".json")


def with_soft_labels(shares: np.ndarray, soft: SoftLabels) -> np.ndarray:
    return shares if soft is None else np.vstack([shares, soft])


def _boosted(model: "xgboost.Booster") -> FittedLearner:
    return FittedLearner(
        partial(boosting.predict, model), lambda: File(bytes(model.save_raw("ubj")), ".ubj")
    )


def _linear(weights: np.ndarray, targets: Targets) -> FittedLearner:
    return FittedLearner(partial(targets.predict_linear, weights), partial(_array_file, weights))


def _array_file(weights: np.ndarray) -> File:
    content = io.BytesIO()
    np.save(content, weights, allow_pickle=False)
    return File(content.getvalue(), ".npy")
