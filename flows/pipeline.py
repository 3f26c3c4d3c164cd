"""The pipeline. Tracked, untracked and cluster runs, and `check`, all go through `pipeline()`.

`run(step, ...)` returns the step's stored, guarded result; `run.map` does so for many items.
"""

from tasks.dataset.ingest import ingest
from tasks.dataset.layout import Layout
from tasks.dataset.rows import Rows
from tasks.duplicates.near import LastRun, find_near_copies
from tasks.duplicates.removal import remove_duplicates
from tasks.duplicates.result import Duplicates, Links
from tasks.duplicates.similar import link_similar_rows
from tasks.embeddings.files import read_embeddings
from tasks.embeddings.model import find_model
from tasks.embeddings.pretrained import embed_batch, gather_embeddings
from tasks.embeddings.result import Embeddings
from tasks.engine.runner import Runner
from tasks.export.training_set import write_training_set
from tasks.folds.allocation import allocate_folds
from tasks.folds.kept import KeptFolds, kept_folds
from tasks.folds.result import Folds
from tasks.folds.settling import settle_folds
from tasks.folds.units import build_units
from tasks.images.batches import plan_batches
from tasks.images.scanning import ImageFiles, gather_images, scan_batch
from tasks.labels.box_thresholds import fit_box_thresholds
from tasks.labels.box_writing import BoxLabels, write_box_labels
from tasks.labels.by_fold import FoldLabels, gather_fold_labels, label_for_fold
from tasks.labels.cutoffs import Cutoffs, fit_cutoffs, fit_model
from tasks.labels.drift import Drift, compare_model, detect_box_drift, detect_drift
from tasks.labels.recipe import recipe_of
from tasks.labels.regression import Regression, regress_cutoffs
from tasks.labels.writing import Labels, write_labels
from tasks.methods.labels.labeller import Recipe
from tasks.output.runs import OutputFolder
from tasks.paths import Source
from tasks.problems import Problems
from tasks.review.answers import Answers, answer_files, correct_labels, read_answers
from tasks.review.boxes import check_boxes, read_box_answers
from tasks.review.repair import CheckedLabels, check_fold_labels, check_labels
from tasks.review.sheet import hidden_columns, write_review
from tasks.review.suspects import find_suspects
from tasks.scores.detection_matching import match_detections
from tasks.scores.detection_reading import read_detections
from tasks.scores.detections import Detectors
from tasks.scores.detectors import list_detectors
from tasks.scores.ensemble import Ensemble, ModelScores
from tasks.scores.matching import match_scores
from tasks.scores.reading import list_models, read_scores
from tasks.settings.sections import (
    Dialect,
    ReviewSettings,
    ScoreSettings,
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
from tasks.training.trial import judge_trial


def pipeline(run: Runner, settings: Settings, output: OutputFolder | None, rebalance: bool) -> None:
    """The latest run in `output` gives rows their folds, and says which images were read."""
    rows = as_given = run(ingest, Layout.of(settings))
    answers = scores = None
    if (review := settings.review) and not rows.boxes:
        answers = run(read_answers, rows, answer_files(review.answers), settings.data)
        rows = run(correct_labels, rows, answers)
    images = read_images(run, settings, rows, output)
    embeddings = embed_rows(run, settings, rows, images)
    duplicates = find_duplicates(run, settings, rows, images, embeddings, output)
    if settings.scores:
        models = read_models(run, settings, settings.scores, as_given)
        scores = ensemble_of(run, settings, models, rows, duplicates)
    detectors = read_detectors(run, settings, rows, duplicates)
    folds = make_folds(
        run, settings, rows, duplicates, scores or detectors, None if rebalance else output
    )
    labels: Labels | BoxLabels | None = None
    if detectors:
        labels = label_boxes(run, settings, rows, duplicates, detectors, folds)
    elif settings.scores or settings.training:
        labels = label_rows(run, settings, rows, duplicates, embeddings, scores, folds, answers)
    run(write_training_set, rows, duplicates, folds, labels, answers)


def label_rows(
    run: Runner,
    settings: Settings,
    rows: Rows,
    duplicates: Duplicates,
    embeddings: Embeddings | None,
    scores: Ensemble | None,
    folds: Folds,
    answers: Answers | None,
) -> Labels:
    """Without `scores`, labelfold's own models give them."""
    recipe, data, trained = recipe_of(settings.labels, settings.cutoffs, rows.classes), None, []
    if training := settings.training:
        data = TrainingData(rows, choose_learner(run, settings, training, rows, embeddings), folds)
        numbered = data.numbered_models(training.models)
    if not scores:
        assert data
        trained = run.map(train_model, numbered, data)
        scores = ensemble_of(run, settings, [*trained], rows, duplicates)
    drift = compare_distributions(run, settings, scores)
    cutoffs = fit_models(run, settings, scores)
    regression = run(regress_cutoffs, scores, folds, drift, cutoffs, settings.cutoffs)
    labels = run(write_labels, rows, scores, folds, drift, regression, recipe)
    if answers:
        labels = review_labels(run, settings, rows, scores, folds, regression, labels, answers)
    if scores.coverage.per_fold or data:
        by_fold = label_each_fold(run, rows, duplicates, scores, folds, recipe, labels, answers)
    if data:
        trained = trained or run.map(train_model, numbered, data)
        try_labels(run, data, trained, by_fold, scores.coverage.per_fold)
    return labels


def label_boxes(
    run: Runner,
    settings: Settings,
    rows: Rows,
    duplicates: Duplicates,
    detectors: Detectors,
    folds: Folds,
) -> BoxLabels:
    assert settings.detections
    recipe = recipe_of(settings.labels, settings.cutoffs, detectors.coverage.classes)
    shared = rows, duplicates, detectors, folds, recipe, settings.detections.iou
    fitted, checked = run(fit_box_thresholds, None, *shared), None
    drift = run(detect_box_drift, detectors, fitted, settings.drift)
    if review := settings.review:
        answers = run(read_box_answers, rows, fitted, answer_files(review.answers), settings.data)
        checked = run(check_boxes, rows, fitted, answers, settings.labels, review, settings.seed)
    each_fold = {f"fold {k}": k for k in range(folds.count * detectors.coverage.per_fold)}
    by_fold = run.map(fit_box_thresholds, each_fold, *shared)
    return run(write_box_labels, rows, fitted, by_fold, drift, checked, settings.labels)


def read_images(
    run: Runner, settings: Settings, rows: Rows, output: OutputFolder | None
) -> ImageFiles | None:
    if not rows.has_images:
        return None
    last = output.latest() if output else None
    plan = plan_batches(rows.table.image.to_pylist(), last.path if last else None)
    batches = {f"batch {number}": batch for number, batch in enumerate(plan.batches, 1)}
    decode = settings.duplicates.near or bool(settings.embeddings and settings.embeddings.model)
    scans = run.map(scan_batch, batches, decode)
    images = run(gather_images, rows, plan, scans, settings.data.max_unusable)
    return ImageFiles(images, batches, scans)


def embed_rows(
    run: Runner, settings: Settings, rows: Rows, files: ImageFiles | None
) -> Embeddings | None:
    if not (chosen := settings.embeddings):
        return None
    if chosen.model and files:
        model = find_model(chosen.model)
        batches = run.map(embed_batch, files.batches, model)
        return run(gather_embeddings, rows, files.images, batches, model)
    sources = [Source(path) for path in chosen.files]
    return run(read_embeddings, rows, sources, settings.data, files.images if files else None)


def find_duplicates(
    run: Runner,
    settings: Settings,
    rows: Rows,
    files: ImageFiles | None,
    embeddings: Embeddings | None,
    output: OutputFolder | None = None,
) -> Duplicates:
    links: list[Links] = []
    if files and settings.duplicates.near:
        links.append(run(find_near_copies, rows, files.images, files.scans, LastRun(output)))
    if embeddings and settings.duplicates.similarity:
        links.append(run(link_similar_rows, rows, embeddings, settings.duplicates.similarity))
    pairs = Source(settings.duplicates.pairs) if settings.duplicates.pairs else None
    dialect, images = Dialect(encoding=settings.data.encoding), files.images if files else None
    return run(remove_duplicates, rows, pairs, dialect, images, links, settings.duplicates.drop)


def read_models(
    run: Runner, settings: Settings, scores: ScoreSettings, rows: Rows
) -> list[ModelScores]:
    """One model's missing file doesn't hide what is wrong with the others."""
    problems = Problems()
    found = list_models(rows, settings.data, scores, problems)
    with problems.gather():
        models = run.map(read_scores, found, rows, settings.data, scores)
    problems.raise_any()
    return models


def read_detectors(
    run: Runner, settings: Settings, rows: Rows, duplicates: Duplicates
) -> Detectors | None:
    if not (chosen := settings.detections):
        return None
    problems = Problems()
    found = list_detectors(rows, chosen, problems)
    with problems.gather():
        models = run.map(read_detections, found, rows, settings.data, chosen)
    problems.raise_any()
    return Detectors(models, run(match_detections, models, rows, duplicates, chosen, settings.data))


def ensemble_of(
    run: Runner, settings: Settings, models: list[ModelScores], rows: Rows, duplicates: Duplicates
) -> Ensemble:
    max_missing = settings.scores.max_missing if settings.scores else 0.0
    # No fold in time validates on the earliest rows, so they need no score.
    holdout = bool(settings.scores and settings.scores.holdout) or settings.folds.method == "time"
    return Ensemble(models, run(match_scores, models, rows, duplicates, max_missing, holdout))


def make_folds(
    run: Runner,
    settings: Settings,
    rows: Rows,
    duplicates: Duplicates,
    scores: Ensemble | Detectors | None,
    kept_in: OutputFolder | None,
) -> Folds:
    units = run(build_units, rows, duplicates, settings.sequences, settings.folds.group_sizes)
    models_folds = scores.coverage if scores and scores.coverage.per_fold else None
    allocation = run(allocate_folds, rows, units, models_folds, settings.folds, settings.seed)
    last = kept_folds(kept_in, settings, rows, units, allocation) if kept_in else KeptFolds()
    return run(settle_folds, rows, duplicates, units, allocation, last, settings.sequences)


def choose_learner(
    run: Runner,
    settings: Settings,
    training: TrainingSettings,
    rows: Rows,
    embeddings: Embeddings | None,
) -> Learner:
    if embeddings:
        return Probes(embeddings, rows.require_classes())
    features = run(prepare_features, rows, settings.data, training.features, settings.scores)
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
    scores: Ensemble,
    folds: Folds,
    regression: Regression,
    labels: Labels,
    answers: Answers,
) -> CheckedLabels:
    review = settings.review or ReviewSettings()
    checked = run(check_labels, rows, labels, answers, review.check, settings.seed)
    suspects = run(find_suspects, rows, scores, folds, regression)
    run(write_review, rows, checked, suspects, answers, review, hidden_columns(settings, rows))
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
    if scores.coverage.per_fold:
        run(gather_fold_labels, rows, by_fold)
    return by_fold


def try_labels(
    run: Runner,
    data: TrainingData,
    plain: list[TrainedModel],
    labels: list[FoldLabels],
    per_fold: bool,
) -> None:
    hard = run.map(retrain_with_labels, data.numbered_models(len(plain)), data, labels)
    soft = run.map(retrain_with_soft_labels, data.numbered_models(len(plain)), data, labels)
    run(judge_trial, data, plain, hard, soft, labels, per_fold)
