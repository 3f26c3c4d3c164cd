"""The detectors' results, checked together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tasks.dataset.rows import SIDES, Rows, Side
from tasks.duplicates.result import Duplicates
from tasks.problems import DataError, Notice, SettingsError, a_few
from tasks.scores.detections import ModelDetections
from tasks.scores.ensemble import Coverage, CoverageTable, ScoredLabelled, ScoredUnlabelled
from tasks.scores.reading import table_folds
from tasks.scores.screening import FAULTS, MOST_LEAKY, leaky_rows, leaky_rows_notice
from tasks.settings.sections import DataSettings, DetectionSettings

# Shares of images without a detection that differ by more suggest that some were never scanned.
FAR_APART = 0.3
# Fewer images than this can differ so by chance.
FEW_IMAGES = 10
# The share of a model's detections that count as sure.
SUREST = 0.1


def match_detections(
    models: Sequence[ModelDetections],
    rows: Rows,
    duplicates: Duplicates,
    settings: DetectionSettings,
    data: DataSettings,
) -> Coverage:
    """Find the images that take part, and the folds that the models agree on."""
    boxes = rows.require_boxes()
    found = np.zeros((len(models), rows.total), bool)
    for on_image, model in zip(found, models, strict=True):
        on_image[model.labelled.row] = True
        on_image[model.unlabelled.row + rows.counts.labelled] = True
    usable, held = ~duplicates.left_out(rows), found[:, rows.labelled].sum(axis=0) > 0
    scored = usable[rows.labelled] & (held | (not settings.holdout))
    if not (held & scored).any():
        raise DataError(f"{settings.labelled} holds no detections (detections.labelled).")

    wanted = {"labelled": scored, "unlabelled": usable[rows.unlabelled]}
    gaps = []
    for on_image, model in zip(found, models, strict=True):
        for side in SIDES:
            count = np.count_nonzero(wanted[side] & ~on_image[rows.side(side)])
            gaps.append((model.name, side, count, count / max(wanted[side].sum(), 1)))
    coverage = pd.DataFrame(gaps, columns=["model", "table", "missing_rows", "missing_share"])
    has_boxes = _has_boxes(rows) & scored
    notices = _holdout_notices((has_boxes & ~held).sum() / max(has_boxes.sum(), 1))
    odd = _gaps_between_sides(coverage)
    for side in SIDES:
        odd += _gaps_between_models(models, side, found[:, rows.side(side)], wanted[side])
    if odd:
        message = (
            f"Some models found nothing on unusually many images: {'; '.join(odd[:5])}. An image "
            "that was never scanned would be taught as background."
        )
        notices.append(
            Notice(
                "unscanned-images",
                message,
                stops=True,
                action="Run every model in [detections] on every image.",
                severity="high",
            )
        )

    fold, fold_names, fold_notices = _own_folds(models, rows, scored, settings, data)
    own = rows.table.to_pandas(["rank", "label"])[rows.labelled]
    sides = fold
    if fold_names:
        # No file tells the fold of an image without detections, and no estimate depends on it.
        fold = np.where(scored & (fold < 0), own["rank"] % len(fold_names), fold)
    elif settings.holdout:
        sides = np.where(held, 1, np.where(_has_boxes(rows), 0, -1))
    leaky = leaky_rows(duplicates.ties(rows), sides) & scored
    if leaky.sum() > MOST_LEAKY * scored.sum():
        message = f"No detector can be believed: {FAULTS['leaky-scores'].message}."
        notices.append(
            Notice(
                "leaky-scores",
                message,
                stops=True,
                action="Train the models on this run's folds.parquet.",
                severity="high",
                checkable=True,
            )
        )
    elif leaky.any():
        scored = scored & ~leaky
        notices.append(leaky_rows_notice(int(leaky.sum()), "labelled image"))
    unlabelled = {
        "scored": np.ones(rows.counts.unlabelled, bool),
        "new": ~duplicates.with_status(rows, "known")[rows.unlabelled],
        "usable": usable[rows.unlabelled],
        "unseen": np.zeros(rows.counts.unlabelled, bool),
    }
    return Coverage(
        table=CoverageTable(coverage, 2 * len(models)),
        labelled=ScoredLabelled(own.assign(scored=scored, fold=fold)),
        unlabelled=ScoredUnlabelled(unlabelled),
        classes=boxes.classes,
        fold_names=fold_names,
        per_fold=models[0].per_fold,
        notices=notices + fold_notices,
    )


def _has_boxes(rows: Rows) -> np.ndarray:
    return np.bincount(rows.require_boxes().table.row, minlength=rows.counts.labelled) > 0


def _holdout_notices(unfound: float) -> list[Notice]:
    """`unfound` is the share of the labelled images with boxes that have no detection."""
    message = (
        f"{unfound:.0%} of the labelled images with boxes have no detection. If the detectors "
        "looked at one validation split only, set detections.holdout = true."
    )
    return (
        [
            Notice(
                "unscanned-images",
                message,
                stops=True,
                action="Run every model in [detections] on every image.",
                severity="high",
            )
        ]
        if unfound > 0.5
        else []
    )


def _gaps_between_sides(coverage: pd.DataFrame) -> list[str]:
    least = coverage.missing_share.groupby(coverage.model).transform("min")
    odd = (coverage.missing_share - least > FAR_APART) & (coverage.missing_rows >= FEW_IMAGES)
    return [
        f"{gap.model!r} on {gap.missing_share:.0%} of the {gap.table} images, against "
        f"{least[gap.Index]:.0%} of the others"
        for gap in coverage[odd].itertuples()
    ]


def _gaps_between_models(
    models: Sequence[ModelDetections], side: Side, found: np.ndarray, wanted: np.ndarray
) -> list[str]:
    """Only sure detections count: a model that keeps faint ones has some on every image."""
    sure = np.zeros_like(found)
    for on_image, model in zip(sure, models, strict=True):
        table = model.labelled if side == "labelled" else model.unlabelled
        if len(score := table.score):
            on_image[table.row[score >= np.quantile(score, 1 - SUREST)]] = True
    gaps, votes = [], sure.sum(axis=0)
    for model, own, on_image in zip(models, sure, found, strict=True):
        others = (votes > own) & wanted
        if (count := np.sum(others & ~on_image)) >= max(FEW_IMAGES, FAR_APART * others.sum()):
            gaps.append(
                f"{model.name!r} on {count / others.sum():.0%} of the {side} images where another "
                "is sure of an object"
            )
    return gaps


def _own_folds(
    models: Sequence[ModelDetections],
    rows: Rows,
    scored: np.ndarray,
    settings: DetectionSettings,
    data: DataSettings,
) -> tuple[np.ndarray, list[str], list[Notice]]:
    """The folds that the out-of-fold detections came from; -1 where nothing tells."""
    none, first = np.full(len(scored), -1, np.int8), models[0]
    if settings.fold:
        if not (column := table_folds(rows, data, settings.fold)):
            raise DataError(f"{data.labelled} has no column {settings.fold!r} (detections.fold).")
    elif first.per_fold:
        raise SettingsError(
            "With {fold} in detections.unlabelled, detections.fold must name the column of "
            f"{data.labelled} that gives each image's fold: the detections don't tell it for an "
            "image on which nothing was found."
        )
    else:
        column = (none, first.fold_names)
    fold, names = np.where(scored, column[0], -1).astype(np.int8), column[1]
    problem = ""
    if settings.fold and (fold[scored].min() < 0 or len(np.unique(fold[scored])) < 2):
        problem = "detections.fold is empty on some images, or names only one fold"
    for model in models:
        own = none.copy()
        own[model.labelled.row] = model.labelled.fold
        own[~scored] = -1
        differs = ((own != fold) & (own >= 0) & (fold >= 0)).any()
        if differs or model.fold_names not in ([], names):
            source = f"column {settings.fold!r}" if settings.fold else repr(first.name)
            problem = problem or (
                f"Model {model.name!r} was trained on other folds ({a_few(model.fold_names, 10)}) "
                f"than those of {source} ({a_few(names, 10)}), or on other images in them"
            )
        fold = np.maximum(fold, own)
    if len(names) == 1:
        problem = problem or "The detections come from only one fold"
    if problem and first.per_fold:
        raise DataError(f"{problem}. Per-fold detections need one split for all.")
    if problem:
        return (
            none,
            [],
            [
                Notice(
                    "model-folds",
                    f"{problem}, so estimates use this run's folds.",
                    action="Train all models on the same folds, and name them in scores.fold.",
                )
            ],
        )
    return fold, names, []
