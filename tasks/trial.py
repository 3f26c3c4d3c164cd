"""The trial: did the pseudo-labels help? The answer picks the models that make the predictions."""

from typing import Any

import numpy as np
import pyarrow as pa

from tasks.methods.gain import Gain, paired_gain
from tasks.methods.labels.evidence import memberships
from tasks.problems import DataError, notice
from tasks.pseudo_labels import probability_columns
from tasks.quality.contract import always_between, exactly, filled
from tasks.storage.panel import all_scores
from tasks.storage.results import Result, Stored, Table
from tasks.storage.rows import row_ids
from tasks.training import Lesson


def judge_trial(
    lesson: Lesson,
    plain: list[Stored],
    hard: list[Stored],
    soft: list[Stored],
    labels: list[Stored],
    per_fold: bool,
) -> Result:
    tables, folds, classes = lesson.tables, lesson.folds, lesson.tables.facts["classes"]
    rows = np.flatnonzero(folds.array("labelled", "validate"))
    rows = rows[np.argsort(tables.array("rows", "rank")[rows])]
    members = memberships(tables.array("rows", "label")[rows], len(classes))
    fold, unit = (folds.array("labelled", name)[rows] for name in ("fold", "unit"))
    before = _mean_scores(plain, "labelled")[rows]
    hard_gain, soft_gain = (
        paired_gain(before, _mean_scores(models, "labelled")[rows], members, fold, unit)
        for models in (hard, soft)
    )
    if not hard_gain or not soft_gain:
        raise DataError("No fold holds two classes, so the trial has no AUC. Lower folds.count.")

    # The headline is always the hard labels' gain: the better of two would flatter the result.
    if hard_gain.verdict == "hurt":
        used, models = None, plain
    elif soft_gain.verdict == "helped" and soft_gain.gain > hard_gain.gain:
        used, models = "soft", soft
    elif any(fold.facts["labelled"] for fold in labels):
        used, models = "hard", hard
    else:
        used, models = None, plain
    p = _mean_scores(models, "unlabelled")
    p = np.hstack([1 - p, p]) if len(classes) == 2 else p / p.sum(axis=1, keepdims=True)
    predictions = pa.table({"id": row_ids(tables, False), **probability_columns(classes, p)})
    contract = [exactly(tables.facts["unlabelled"]), filled("id")]
    contract += [check for name in classes for check in always_between(f"p_{name}", 0, 1)]

    notices = []
    if not per_fold:
        message = (
            "The trial's gain is optimistic: the scores are not per fold, so the pseudo-labels "
            "come from models that saw each validation fold."
        )
        notices.append(notice("optimistic-trial", message))
    saved = {
        name: file
        for model in models
        for name, file in model.files.items()
        if name.endswith(".ubj")
    }
    saved["features.json"] = lesson.features.files["features.json"]
    return Result(
        tables={"predictions": Table(predictions, contract, "predictions")},
        facts={
            "metric": "auc",
            **_described(hard_gain),
            "soft": _described(soft_gain),
            "used": "with" if used else "without",
            "labels_used": used,
            "optimistic": not per_fold,
            "pseudo_labels_a_fold": [fold.facts["labelled"] for fold in labels],
        },
        notices=notices,
        publish={f"models/{name}": file for name, file in saved.items()},
    )


def _mean_scores(models: list[Stored], table: str) -> np.ndarray:
    return np.divide(sum(all_scores(model, table) for model in models), len(models))


def _described(gain: Gain) -> dict[str, Any]:
    interval = {"gain": gain.gain, "low": gain.low, "high": gain.high}
    return {"without": gain.before, "with": gain.after, **interval, "verdict": gain.verdict}
