"""The pipeline's second half: from scores or detections to pseudo-labels."""

import numpy as np

from tasks.dataset.rows import Rows
from tasks.duplicates.result import Duplicates
from tasks.embeddings.result import Embeddings
from tasks.engine.runner import Runner
from tasks.folds.result import Folds
from tasks.images.scanning import Images
from tasks.labels.box_thresholds import fit_box_thresholds
from tasks.labels.box_writing import BoxLabels, write_box_labels
from tasks.labels.by_fold import FoldLabels, gather_fold_labels, label_for_fold
from tasks.labels.cutoffs import Cutoffs, fit_cutoffs, fit_model
from tasks.labels.drift import Drift, compare_model, detect_box_drift, detect_drift
from tasks.labels.recipe import recipe_of
from tasks.labels.regression import Regression, regress_cutoffs
from tasks.labels.writing import Labels, withdraw_labels, write_labels
from tasks.methods.labels.labeller import Recipe
from tasks.review.answer_files import answer_files
from tasks.review.answers import Answers
from tasks.review.boxes import check_boxes, read_box_answers
from tasks.review.repair import CheckedLabels, check_fold_labels, check_labels
from tasks.review.sheet import write_review
from tasks.review.shown import shown_columns
from tasks.review.suspects import find_suspects
from tasks.scores.detections import Detectors
from tasks.scores.ensemble import Ensemble, ModelScores
from tasks.scores.matching import match_scores
from tasks.settings.sections import (
    ReviewSettings,
    Settings,
    TrainingSettings,
)
from tasks.training.features import prepare_features
from tasks.training.fitting import (
    TrainedModel,
    TrainingData,
    retrain_with_labels,
    retrain_with_soft_labels,
    train_model,
)
from tasks.training.learners import Learner, Probes, Trees
from tasks.training.trial import Trial, judge_trial


def label_rows(
    run: Runner,
    settings: Settings,
    rows: Rows,
    images: Images | None,
    duplicates: Duplicates,
    embeddings: Embeddings | None,
    scores: Ensemble | None,
    folds: Folds,
    answers: Answers | None,
) -> tuple[Labels, list[FoldLabels]]:
    """The labels, and each fold's own if models that never saw the fold made them.

    Without `scores`, labelfold's own models give them.
    """
    sizes = np.bincount(
        rows.table.label[rows.labelled][folds.labelled.kept], minlength=len(rows.classes)
    )
    recipe, data, trained = (
        recipe_of(settings.labels, settings.cutoffs, rows.classes, sizes),
        None,
        [],
    )
    if training := settings.training:
        data = TrainingData(rows, choose_learner(run, settings, training, rows, embeddings), folds)
        numbered = data.numbered_models(training.models)
    if not scores:
        assert data
        trained = run.map(train_model, numbered, data)
        scores = ensemble_of(run, settings, [*trained], rows, duplicates)
    drift = compare_distributions(run, settings, scores)
    cutoffs = fit_models(run, settings, scores)
    regression = run(
        regress_cutoffs, scores, folds, drift, cutoffs, settings.cutoffs, recipe.rule == "vote"
    )
    labels = run(write_labels, rows, scores, folds, drift, regression, recipe)
    if answers:
        labels = review_labels(
            run, settings, rows, images, scores, folds, regression, labels, answers
        )
    per_fold, harmful = scores.coverage.per_fold, False
    if per_fold or data:
        by_fold = label_each_fold(run, rows, duplicates, scores, folds, recipe, labels, answers)
    if data:
        trained = trained or run.map(train_model, numbered, data)
        harmful = try_labels(run, data, trained, by_fold, per_fold).summary.verdict == "hurt"
    if harmful:
        labels = run(withdraw_labels, labels)
    if per_fold:
        run(gather_fold_labels, rows, by_fold, harmful)
    return labels, by_fold if per_fold else []


def label_boxes(
    run: Runner,
    settings: Settings,
    rows: Rows,
    images: Images | None,
    duplicates: Duplicates,
    detectors: Detectors,
    folds: Folds,
) -> BoxLabels:
    assert settings.detections
    boxes = rows.require_boxes()
    counted = boxes.labels()[detectors.coverage.labelled.scored[boxes.table.row]]
    recipe = recipe_of(
        settings.labels,
        settings.cutoffs,
        boxes.classes,
        np.bincount(counted, minlength=len(boxes.classes)),
    )
    shared = rows, duplicates, detectors, folds, recipe, settings.detections.iou
    fitted, checked = run(fit_box_thresholds, None, *shared), None
    drift = run(detect_box_drift, detectors, fitted, settings.drift)
    if review := settings.review:
        files = answer_files(review.answers)
        answers = run(read_box_answers, rows, images, fitted, files, settings.data)
        checked = run(
            check_boxes, rows, images, fitted, answers, settings.labels, review, settings.seed
        )
    each_fold = {f"fold {k}": k for k in range(folds.count * detectors.coverage.per_fold)}
    by_fold = run.map(fit_box_thresholds, each_fold, *shared)
    return run(write_box_labels, rows, fitted, by_fold, drift, checked, settings.labels)


def ensemble_of(
    run: Runner, settings: Settings, models: list[ModelScores], rows: Rows, duplicates: Duplicates
) -> Ensemble:
    max_missing = settings.scores.max_missing if settings.scores else 0.0
    # No fold in time validates on the earliest rows, so they need no score.
    holdout = bool(settings.scores and settings.scores.holdout) or settings.folds.method == "time"
    allowed = settings.allow if settings.scores else None
    coverage = run(match_scores, models, rows, duplicates, max_missing, holdout, allowed)
    return Ensemble(models, coverage)


def choose_learner(
    run: Runner,
    settings: Settings,
    training: TrainingSettings,
    rows: Rows,
    embeddings: Embeddings | None,
) -> Learner:
    if embeddings:
        return Probes(embeddings, rows.require_classes())
    features = run(
        prepare_features, rows, settings.data, training.features, settings.scores, settings.allow
    )
    return Trees(features, rows.classes)


def compare_distributions(run: Runner, settings: Settings, scores: Ensemble) -> Drift:
    comparisons = run.map(compare_model, scores.by_name, scores.coverage)
    ranks = bool(settings.scores and settings.scores.kind == "rank")
    return run(detect_drift, comparisons, scores, settings.drift, ranks)


def fit_models(run: Runner, settings: Settings, scores: Ensemble) -> Cutoffs:
    fits = run.map(fit_model, scores.by_name, scores.coverage, settings.cutoffs.grid)
    return run(fit_cutoffs, fits, scores.coverage, not settings.scores)


def review_labels(
    run: Runner,
    settings: Settings,
    rows: Rows,
    images: Images | None,
    scores: Ensemble,
    folds: Folds,
    regression: Regression,
    labels: Labels,
    answers: Answers,
) -> CheckedLabels:
    review = settings.review or ReviewSettings()
    checked = run(check_labels, rows, labels, answers, review.check, settings.seed)
    suspects = run(find_suspects, rows, scores, folds, regression)
    run(
        write_review,
        rows,
        images,
        checked,
        suspects,
        answers,
        review,
        shown_columns(settings, rows),
    )
    return checked


def label_each_fold(
    run: Runner,
    rows: Rows,
    duplicates: Duplicates,
    scores: Ensemble,
    folds: Folds,
    recipe: Recipe,
    labels: Labels,
    answers: Answers | None,
) -> list[FoldLabels]:
    each_fold = {f"fold {fold}": fold for fold in range(folds.count)}
    by_fold = run.map(label_for_fold, each_fold, rows, duplicates, scores, folds, recipe)
    if answers and isinstance(labels, CheckedLabels):
        unchecked = dict(zip(each_fold, by_fold, strict=True))
        by_fold = [*run.map(check_fold_labels, unchecked, rows, answers, labels.thresholds)]
    return by_fold


def try_labels(
    run: Runner,
    data: TrainingData,
    plain: list[TrainedModel],
    labels: list[FoldLabels],
    per_fold: bool,
) -> Trial:
    hard = run.map(retrain_with_labels, data.numbered_models(len(plain)), data, labels)
    soft = run.map(retrain_with_soft_labels, data.numbered_models(len(plain)), data, labels)
    return run(judge_trial, data, plain, hard, soft, labels, per_fold)
