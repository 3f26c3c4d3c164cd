"""Training: one XGBoost model on every fold, without pseudo-labels and with them."""

from dataclasses import dataclass

import numpy as np

from tasks.methods import boosting
from tasks.storage.panel import score_table, scored_classes
from tasks.storage.results import Result, Stored, Table
from tasks.storage.rows import fold_marks, in_fold_list, side

FAULT = "A trained model gave scores outside 0 to 1."


@dataclass(frozen=True)
class Lesson:
    """What every model is trained from."""

    tables: Stored
    features: Stored
    folds: Stored
    seed: int


def model_name(index: int) -> str:
    return f"xgb-{index + 1:02}"


def numbered_models(count: int) -> dict[str, int]:
    return {model_name(index): index for index in range(count)}


def train_model(index: int, lesson: Lesson) -> Result:
    """Out-of-fold scores, and each fold model's scores for the unlabelled rows."""
    return _train(index, lesson, None, soft=False)


def retrain_with_labels(index: int, lesson: Lesson, labels: list[Stored]) -> Result:
    return _train(index, lesson, labels, soft=False)


def retrain_with_soft_labels(index: int, lesson: Lesson, labels: list[Stored]) -> Result:
    return _train(index, lesson, labels, soft=True)


def _train(index: int, lesson: Lesson, labels: list[Stored] | None, soft: bool) -> Result:
    tables, classes, count = (
        lesson.tables,
        lesson.tables.facts["classes"],
        lesson.folds.facts["count"],
    )
    matrix = np.column_stack(
        [column.to_numpy() for column in lesson.features.table("features").columns]
    )
    x, new_x = matrix[side(tables, True)], matrix[side(tables, False)]
    truth, fold = tables.array("rows", "label")[: len(x)], lesson.folds.array("labelled", "fold")
    withheld = fold_marks(lesson.folds.table("labelled")["withheld_from"], count)
    # XGBoost samples rows by position, so they go in by id.
    order, new_order = (
        np.argsort(tables.array("rows", "rank")[side(tables, s)]) for s in (True, False)
    )
    parameters = boosting.recipe(index, lesson.seed, len(classes))

    width = len(scored_classes(classes))
    out_of_fold, unlabelled = (
        np.full((len(x), 1, width), np.nan),
        np.empty((len(new_x), count, width)),
    )
    files = {}
    for k in range(count):
        rows = order[((fold >= 0) & (fold != k) & ~in_fold_list(withheld, k))[order]]
        train_x, train_y, extra = x[rows], truth[rows], None
        if labels and soft:
            taken = new_order[labels[k].array("codes", "eligible")[new_order]]
            extra = (
                new_x[taken],
                labels[k].frame("labels", [f"p_{name}" for name in classes]).to_numpy()[taken],
            )
        elif labels:
            label = labels[k].array("codes", "label")
            taken = new_order[label[new_order] >= 0]
            train_x, train_y = np.vstack([train_x, new_x[taken]]), np.append(train_y, label[taken])
        model = boosting.fit(parameters, lesson.features.facts["kinds"], train_x, train_y, extra)
        out_of_fold[fold == k, 0] = boosting.predict(model, x[fold == k])
        unlabelled[:, k] = boosting.predict(model, new_x)
        files[f"{model_name(index)}-fold{k}.ubj"] = bytes(model.save_raw("ubj"))

    names = [str(k) for k in range(count)]
    return Result(
        tables={
            "labelled": score_table(out_of_fold, False, FAULT),
            "unlabelled": score_table(unlabelled, True, FAULT),
            "folds": Table(lesson.folds.table("labelled", ["fold"]), []),
        },
        facts={
            "model": model_name(index),
            "scored_classes": width,
            "unknown_ids": 0,
            "fold_names": names,
            "per_fold": names,
        },
        files=files,
    )
