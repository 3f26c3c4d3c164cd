"""The pipeline. Tracked, untracked and cluster runs all go through these functions.

`run(step, ...)` returns a handle to the step's stored, guarded result; `run.map` does so for each
of many items.
"""

from flows.runner import Runner
from tasks.allocation import allocate_folds
from tasks.cutoffs import fit_cutoffs, fit_model
from tasks.deduplicate import remove_duplicates
from tasks.drift import compare_model, detect_drift
from tasks.features import prepare_features
from tasks.fold_labels import gather_fold_labels, label_for_fold
from tasks.folds import settle_folds
from tasks.ingest import ingest
from tasks.inputs.files import Source
from tasks.inputs.layout import Layout
from tasks.inputs.models import Model
from tasks.inputs.settings import Dialect, Scores, Settings
from tasks.problems import Problems
from tasks.pseudo_labels import write_labels
from tasks.regression import regress_cutoffs
from tasks.report.charts import draw_fold_charts, draw_label_charts
from tasks.scores import list_models, match_scores, read_scores
from tasks.storage.kept_folds import KeptFolds, kept_folds
from tasks.storage.panel import Panel
from tasks.storage.results import Stored
from tasks.storage.runs import Output
from tasks.training import (
    Lesson,
    numbered_models,
    retrain_with_labels,
    retrain_with_soft_labels,
    train_model,
)
from tasks.training_set import write_training_set
from tasks.trial import judge_trial
from tasks.units import build_units


def pipeline(run: Runner, settings: Settings, output: Output, rebalance: bool) -> None:
    tables = run(ingest, Layout.of(settings))
    duplicates = run(remove_duplicates, tables, *duplicates_list(settings))
    models: list[Stored] = []
    coverage = lesson = labels = None
    if scores := settings.scores:
        found = _find_models(settings, scores, tables)
        models = run.map(read_scores, found, tables, settings.data, scores)
        coverage = run(match_scores, models, tables, duplicates, scores.max_missing)

    folds = _folds(run, settings, tables, duplicates, coverage, None if rebalance else output)

    if training := settings.training:
        features = run(prepare_features, tables, settings.data, training.features, scores)
        lesson = Lesson(tables, features, folds, settings.seed)
        trained = run.map(train_model, numbered_models(training.models), lesson)
        if not scores:
            models, coverage = trained, run(match_scores, trained, tables, duplicates, 0.0)

    if coverage:
        panel, per_fold = Panel(models, coverage, folds, settings.seed), coverage.facts["per_fold"]
        labels = _label(run, settings, tables, panel)
        if per_fold or lesson:
            by_fold = _label_each_fold(run, settings, tables, duplicates, panel)
        if lesson:
            hard = run.map(retrain_with_labels, numbered_models(len(trained)), lesson, by_fold)
            soft = run.map(retrain_with_soft_labels, numbered_models(len(trained)), lesson, by_fold)
            run(judge_trial, lesson, trained, hard, soft, by_fold, per_fold)

    run(write_training_set, tables, duplicates, folds, labels, settings.data.label)


def duplicates_list(settings: Settings) -> tuple[Source | None, Dialect]:
    pairs = settings.duplicates.pairs
    return Source(pairs) if pairs else None, Dialect(encoding=settings.data.encoding)


def _find_models(settings: Settings, scores: Scores, tables: Stored) -> dict[str, Model]:
    problems = Problems()
    found = list_models(tables, settings.data, scores, problems)
    problems.raise_any()
    return found


def _folds(
    run: Runner,
    settings: Settings,
    tables: Stored,
    duplicates: Stored,
    coverage: Stored | None,
    keep_from: Output | None,
) -> Stored:
    video, seed = settings.sequences, settings.seed
    units = run(build_units, tables, duplicates, video, settings.folds.group_sizes)
    models_folds = coverage if coverage and coverage.facts["per_fold"] else None
    allocation = run(allocate_folds, tables, units, models_folds, settings.folds, seed)
    last = kept_folds(keep_from, settings, allocation) if keep_from else KeptFolds()
    folds = run(settle_folds, tables, duplicates, units, allocation, last, video)
    run(draw_fold_charts, tables, allocation, folds)
    return folds


def _label(run: Runner, settings: Settings, tables: Stored, panel: Panel) -> Stored:
    models, coverage = dict(zip(panel.names, panel.models, strict=True)), panel.coverage
    ranks = bool(settings.scores and settings.scores.kind == "rank")

    comparisons = run.map(compare_model, models, coverage)
    drift = run(detect_drift, comparisons, panel.models, coverage, settings.drift, ranks)
    fits = run.map(fit_model, models, coverage, settings.cutoffs.grid)
    cutoffs = run(fit_cutoffs, fits, coverage, not settings.scores)
    regression = run(regress_cutoffs, panel, drift, cutoffs, settings.cutoffs)
    labels = run(write_labels, tables, panel, drift, cutoffs, regression, settings.labels, ranks)
    run(draw_label_charts, drift, fits, cutoffs, regression, labels)
    return labels


def _label_each_fold(
    run: Runner, settings: Settings, tables: Stored, duplicates: Stored, panel: Panel
) -> list[Stored]:
    each_fold = {f"fold {fold}": fold for fold in range(panel.folds.facts["count"])}
    rules = settings.cutoffs, settings.labels
    by_fold = run.map(label_for_fold, each_fold, tables, duplicates, panel, *rules)
    if panel.coverage.facts["per_fold"]:
        run(gather_fold_labels, by_fold)
    return by_fold
