"""Training: one XGBoost model on every fold, without pseudo-labels and with them."""

from dataclasses import dataclass

import numpy as np

from tasks.dataset.rows import Rows
from tasks.engine.tables import File
from tasks.folds.result import Folds
from tasks.labels.by_fold import FoldLabels
from tasks.methods import boosting
from tasks.scores.ensemble import ModelFolds, ModelScores, ScoreTable, scored_classes
from tasks.training.features import Features

FAULT = "A trained model gave scores outside 0 to 1."


@dataclass(frozen=True)
class TrainingData:
    rows: Rows
    features: Features
    folds: Folds


class TrainedModel(ModelScores):
    """Out-of-fold scores, and each fold model's scores for the unlabelled rows."""

    stage = "training"
    # Each fold's model, by its name in models/.
    saved: dict[str, File]


def model_name(index: int) -> str:
    return f"xgb-{index + 1:02}"


def numbered_models(count: int) -> dict[str, int]:
    return {model_name(index): index for index in range(count)}


def train_model(index: int, data: TrainingData) -> TrainedModel:
    return _train(index, data, None, soft=False)


def retrain_with_labels(index: int, data: TrainingData, labels: list[FoldLabels]) -> TrainedModel:
    return _train(index, data, labels, soft=False)


def retrain_with_soft_labels(
    index: int, data: TrainingData, labels: list[FoldLabels]
) -> TrainedModel:
    return _train(index, data, labels, soft=True)


def _train(
    index: int, data: TrainingData, labels: list[FoldLabels] | None, soft: bool
) -> TrainedModel:
    rows, folds, matrix = data.rows, data.folds, data.features.matrix()
    x, new_x = matrix[rows.labelled], matrix[rows.unlabelled]
    truth, fold = rows.table.label[rows.labelled], folds.labelled.fold
    # XGBoost samples rows by position, so they go in by id.
    order, new_order = (np.argsort(rows.table.rank[s]) for s in (rows.labelled, rows.unlabelled))
    parameters = boosting.recipe(index, folds.seed, len(rows.classes))

    width = len(scored_classes(rows.classes))
    out_of_fold = np.full((len(x), 1, width), np.nan)
    unlabelled, saved = np.empty((len(new_x), folds.count, width)), {}
    for k in range(folds.count):
        own = order[folds.trains_on(k)[order]]
        train_x, train_y, extra = x[own], truth[own], None
        if labels and soft:
            taken = new_order[labels[k].codes.eligible[new_order]]
            p = labels[k].table.to_pandas([f"p_{name}" for name in rows.classes]).to_numpy()
            extra = new_x[taken], p[taken]
        elif labels:
            label = labels[k].codes.label
            taken = new_order[label[new_order] >= 0]
            train_x, train_y = np.vstack([train_x, new_x[taken]]), np.append(train_y, label[taken])
        model = boosting.fit(parameters, data.features.kinds, train_x, train_y, extra)
        out_of_fold[fold == k, 0] = boosting.predict(model, x[fold == k])
        unlabelled[:, k] = boosting.predict(model, new_x)
        saved[f"{model_name(index)}-fold{k}.ubj"] = File(bytes(model.save_raw("ubj")), ".ubj")

    names = [str(k) for k in range(folds.count)]
    return TrainedModel(
        name=model_name(index),
        labelled=ScoreTable.of(out_of_fold, False, FAULT),
        unlabelled=ScoreTable.of(unlabelled, True, FAULT),
        scored_classes=width,
        folds=ModelFolds({"fold": fold}),
        fold_names=names,
        per_fold=names,
        saved=saved,
    )
