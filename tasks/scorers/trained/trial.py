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


class SoftLabelsTried(Result):
    stage = Trial.stage
    would_win: bool


def try_soft_labels(
    data: TrainingData, plain: Models, hard: Models, soft: Models, per_fold: bool
) -> SoftLabelsTried:
    """Whether soft labels do so well on the first few models that the others should try them."""
    hard_gain = _gain(data, plain, hard, per_fold)
    soft_gain = _gain(data, plain, soft, per_fold)
    return SoftLabelsTried(would_win=_soft_wins(hard_gain, soft_gain))


def judge_trial(
    data: TrainingData,
    plain: Models,
    hard: Models,
    soft: Models,
    labels: list[FoldLabels],
    per_fold: bool,
) -> Trial:
    rows = data.rows
    classes = data.labels.classes
    hard_gain = _gain(data, plain, hard, per_fold)
    soft_gain = _gain(data, plain, soft, per_fold)
    # The headline is always the hard labels' gain: the better of two would flatter the result.
    used: Literal["hard", "soft"] | None
    if hard_gain.verdict == "hurt":
        used = None
        models = plain
    elif _soft_wins(hard_gain, soft_gain):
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


def _gain(data: TrainingData, plain: Models, retrained: Models, per_fold: bool) -> Gain:
    """The gain of the `retrained` models, which may be only the first few, over the same before."""
    assigned = data.folds.labelled
    validated = np.flatnonzero(assigned.validate)
    validated = validated[np.argsort(data.rows.table.rank[validated])]
    gain = paired_gain(
        _out_of_fold(plain[: len(retrained)], data)[validated],
        _out_of_fold(retrained, data)[validated],
        data.labels.members(validated),
        assigned.fold[validated],
        assigned.unit[validated],
    )
    if not gain:
        raise DataError("No fold holds two classes, so the trial has no AUC. Lower folds.count.")
    # Labels from models that saw the validation rows inflate the gain, but harm still shows.
    return replace(gain, optimistic=not per_fold)


def _soft_wins(hard: Gain, soft: Gain) -> bool:
    return hard.verdict != "hurt" and soft.verdict == "helped" and soft.gain > hard.gain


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
