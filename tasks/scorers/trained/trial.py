"""The trial: did the pseudo-labels help? Its verdict picks the models that predict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from tasks.engine.results import Result
from tasks.engine.tables import NUMBER, SHARE, TEXT, ArrowColumn, Column, File, Table
from tasks.methods.gain import Gain, paired_gain
from tasks.methods.shared_rows import SharedRows
from tasks.problems import DataError, Notice
from tasks.pseudo_labels.tables import FoldLabels, probability_columns
from tasks.scorers.trained.fitting import RetrainedModel, TrainedModel, TrainingData
from tasks.summary import TrialComparison, TrialSummary

Models = Sequence[TrainedModel | RetrainedModel]


class PredictionTable(Table):
    """Each unlabelled row, with `[training]`; on embeddings, each that has one."""

    name = "predictions"
    published = True
    id = ArrowColumn(TEXT, filled=True)
    p = Column(NUMBER, "the final models' mean", name="p_<class>", filled=True, within=SHARE)


class Trial(Result):
    stage = "trial"
    predictions: PredictionTable
    # The final models and their description, by name.
    models: dict[str, File]
    summary: TrialSummary

    def published(self) -> dict[str, File]:
        return super().published() | {f"models/{name}": file for name, file in self.models.items()}


def judge_trial(
    data: TrainingData,
    plain: list[TrainedModel],
    hard: list[RetrainedModel],
    soft: list[RetrainedModel],
    labels: list[FoldLabels],
    per_fold: bool,
) -> Trial:
    rows = data.rows
    assigned = data.folds.labelled
    classes = data.labels.classes
    validated = np.flatnonzero(assigned.validate)
    validated = validated[np.argsort(rows.table.rank[validated])]
    members = data.labels.members(validated)
    fold = assigned.fold[validated]
    unit = assigned.unit[validated]
    before = _out_of_fold(plain, data)[validated]
    hard_gain = paired_gain(before, _out_of_fold(hard, data)[validated], members, fold, unit)
    soft_gain = paired_gain(before, _out_of_fold(soft, data)[validated], members, fold, unit)
    if not hard_gain or not soft_gain:
        raise DataError("No fold holds two classes, so the trial has no AUC. Lower folds.count.")

    if not per_fold:
        # Labels from models that saw the validation rows inflate the gain, but harm still shows.
        hard_gain = replace(hard_gain, optimistic=True)
        soft_gain = replace(soft_gain, optimistic=True)
    # The headline is always the hard labels' gain: the better of two would flatter the result.
    used: Literal["hard", "soft"] | None
    models: Models
    if hard_gain.verdict == "hurt":
        used = None
        models = plain
    elif soft_gain.verdict == "helped" and soft_gain.gain > hard_gain.gain:
        used = "soft"
        models = soft
    elif any(fold_labels.labelled for fold_labels in labels):
        used = "hard"
        models = hard
    else:
        used = None
        models = plain
    total = sum(model.predicted.score.astype(float) for model in models if model.predicted)
    mean = np.divide(total, len(models)).reshape(rows.counts.unlabelled, -1)
    p = data.learner.targets.probabilities(mean)
    known = data.learner.features.known()[rows.unlabelled]
    ids = rows.ids("unlabelled").filter(known)
    predictions = {"id": ids, **probability_columns(classes, SharedRows.of(p[known]))}

    notices = []
    if not any(fold_labels.labelled for fold_labels in labels):
        message = "No fold may train on any pseudo-label, so the trial says nothing of them."
        if data.folds.in_time:
            message += " A fold in time takes only rows that precede its own."
        notices.append(
            Notice(
                "empty-trial",
                message,
                action="Lower labels.precision, or add earlier rows to data.unlabelled. If those "
                "rows are your test part, data.test = [] lets the folds train on them.",
            )
        )
    saved = {name: file for model in models for name, file in model.saved.items()}
    return Trial(
        predictions=PredictionTable(predictions, int(known.sum())),
        models=saved | {"features.json": data.learner.description()},
        summary=TrialSummary(
            **dict(_arm(hard_gain)),
            metric="auc",
            soft=_arm(soft_gain),
            used="with" if used else "without",
            labels_used=used,
            optimistic=not per_fold,
            pseudo_labels_a_fold=[fold_labels.labelled for fold_labels in labels],
        ),
        notices=notices,
    )


def _out_of_fold(models: Models, data: TrainingData) -> np.ndarray:
    total = sum(model.labelled.score.astype(float) for model in models)
    return np.divide(total, len(models)).reshape(data.rows.counts.labelled, -1)


def _arm(gain: Gain) -> TrialComparison:
    return TrialComparison(
        without=gain.before,
        with_=gain.after,
        gain=gain.gain,
        low=gain.low,
        high=gain.high,
        verdict=gain.verdict,
    )
