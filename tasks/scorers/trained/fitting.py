"""Training: one model on every fold, without pseudo-labels and with them."""

from dataclasses import dataclass

import numpy as np

from tasks import progress
from tasks.engine.results import Result
from tasks.engine.tables import File
from tasks.folds.own_scores import own_scores
from tasks.folds.result import Folds
from tasks.folds.taught import Taught
from tasks.labels.labels import Labels
from tasks.methods.shared_rows import SharedRows
from tasks.problems import DataError, a_few
from tasks.pseudo_labels.tables import FoldLabels
from tasks.rows import Rows
from tasks.scorers.trained.learners import FittedLearner, Learner
from tasks.scores.ensemble import ModelScores, ScoreTable

FAULT = "A trained model gave scores outside 0 to 1."


@dataclass(frozen=True)
class TrainingData:
    rows: Rows
    labels: Labels
    learner: Learner
    folds: Folds
    taught: Taught | None
    # Only the trial publishes models and predictions, so without it neither is stored.
    has_trial: bool


class TrainedModel(ModelScores):
    """Out-of-fold scores, and each fold model's scores for the unlabelled rows."""

    stage = "training"
    # The models that predict, by their names in models/.
    saved: dict[str, File]
    # Those models' scores for the unlabelled rows.
    predicted: ScoreTable | None


class RetrainedModel(Result):
    """The same model with pseudo-labels. Only the trial reads it, so less of it is stored."""

    stage = TrainedModel.stage
    labelled: ScoreTable
    saved: dict[str, File]
    predicted: ScoreTable | None


@dataclass(frozen=True)
class FoldFits:
    """Scores have the shape (rows, scored classes)."""

    out_of_fold: np.ndarray
    # For each fold, its model's scores for the unlabelled rows.
    by_fold: list[np.ndarray]
    saved: dict[str, File]
    predicted: ScoreTable | None


def train_model(index: int, data: TrainingData) -> TrainedModel:
    if data.has_trial and data.folds.in_time and data.learner.targets.needs_every_class:
        _require_validated_classes(data)
    fits = _train(index, data, None, soft=False)
    scores = SharedRows.of(fits.out_of_fold), SharedRows.of(np.stack(fits.by_fold, axis=1))
    return TrainedModel(
        name=data.learner.name(index),
        **own_scores(*scores, data.rows, data.folds, FAULT, data.taught),
        saved=fits.saved,
        predicted=fits.predicted,
    )


def _require_validated_classes(data: TrainingData) -> None:
    table = data.labels.table
    is_validated = np.isin(table.row, np.flatnonzero(data.folds.labelled.fold >= 0))
    validated = set(np.unique(table.label[is_validated]))
    absent = [name for label, name in enumerate(data.labels.classes) if label not in validated]
    if absent:
        raise DataError(
            f"Class {a_few(absent)} occurs only in the earliest block, which no fold in time "
            "validates on. Raise folds.count, or leave those rows out."
        )


def retrain_with_labels(index: int, data: TrainingData, labels: list[FoldLabels]) -> RetrainedModel:
    return _retrained(_train(index, data, labels, soft=False))


def retrain_with_soft_labels(
    index: int, data: TrainingData, labels: list[FoldLabels]
) -> RetrainedModel:
    return _retrained(_train(index, data, labels, soft=True))


def _retrained(fits: FoldFits) -> RetrainedModel:
    labelled = _score_table(fits.out_of_fold)
    return RetrainedModel(labelled=labelled, saved=fits.saved, predicted=fits.predicted)


def _score_table(scores: np.ndarray) -> ScoreTable:
    return ScoreTable.of(scores[:, None], False, FAULT)


def _train(index: int, data: TrainingData, labels: list[FoldLabels] | None, soft: bool) -> FoldFits:
    rows = data.rows
    folds = data.folds
    matrix = data.learner.matrix(index)
    fold = folds.labelled.fold
    name = data.learner.name(index)
    width = len(data.labels.scored_classes())
    out_of_fold = np.full((rows.counts.labelled, width), np.nan)
    by_fold = []
    saved = {}

    def fit(trains_on: np.ndarray, k: int) -> FittedLearner:
        """Train on the labelled rows in the mask, and on fold k's answers and pseudo-labels."""
        trained, truth = _answered_rows(data, trains_on, k)
        soft_labels = None
        if labels and soft:
            added = _other_rows(data, labels[k].codes.eligible, trained)
            trained = np.append(trained, rows.counts.labelled + added)
            soft_labels = labels[k].p.read().at(added)
        elif labels:
            is_labelled, pseudo_truth = data.learner.targets.pseudo_truth(labels[k])
            added = _other_rows(data, is_labelled, trained)
            trained = np.append(trained, rows.counts.labelled + added)
            truth = np.concatenate([truth, pseudo_truth[added]])
        return data.learner.fit(index, folds.seed, matrix[trained], truth, soft_labels)

    for k in range(folds.count):
        progress.advance(k / folds.count)
        model = fit(folds.trains_on(k), k)
        validated = np.flatnonzero(fold == k)
        out_of_fold[validated] = model.predict(matrix[validated])
        # A slice of a sparse matrix is a copy, so it is not kept while the next fit needs memory.
        by_fold.append(model.predict(matrix[rows.unlabelled]))
        if data.has_trial and not folds.in_time:
            file = model.save()
            saved[f"{name}-fold{k}{file.ending}"] = file
    predicted = np.mean(by_fold, axis=0, dtype=float) if data.has_trial else None
    # In time, no fold's model has seen the latest block, which is most like the new rows.
    if data.has_trial and folds.in_time:
        model = fit(folds.labelled.kept, folds.count - 1)
        predicted = model.predict(matrix[rows.unlabelled])
        file = model.save()
        saved[f"{name}-all{file.ending}"] = file
    predicted_table = None if predicted is None else _score_table(predicted)
    return FoldFits(out_of_fold, by_fold, saved, predicted_table)


def _answered_rows(
    data: TrainingData, trains_on: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The labelled rows in the mask and the taught rows of fold k's fit, and their truth."""
    trained = _by_id(trains_on, data.rows.table.rank[data.rows.labelled])
    truth = data.learner.targets.truth(data.labels)[trained]
    if not data.taught:
        return trained, truth
    teaches = data.taught.trains(k)
    taught = data.rows.counts.labelled + data.taught.table.row[teaches]
    return np.append(trained, taught), np.append(truth, data.taught.table.label[teaches])


def _other_rows(data: TrainingData, marked: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """The `marked` unlabelled rows, except those that are `trained` on already."""
    is_trained = np.zeros(data.rows.total, bool)
    is_trained[trained] = True
    unlabelled = data.rows.unlabelled
    return _by_id(marked & ~is_trained[unlabelled], data.rows.table.rank[unlabelled])


def _by_id(marked: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """XGBoost samples rows by position, so they go in by id."""
    positions = np.flatnonzero(marked)
    return positions[np.argsort(rank[positions])]
