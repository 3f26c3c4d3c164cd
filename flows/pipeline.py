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
    model_name,
    retrain_with_labels,
    retrain_with_soft_labels,
    train_model,
)
from tasks.training_set import write_training_set
from tasks.trial import judge_trial
from tasks.units import build_units


def pipeline(run: Runner, settings: Settings, output: Output, rebalance: bool) -> None:
    seed, video, scores, training = (
        settings.seed,
        settings.sequences,
        settings.scores,
        settings.training,
    )

    tables = run(ingest, Layout.of(settings))
    duplicates = run(remove_duplicates, tables, *duplicates_list(settings))
    models, coverage = (
        _user_scores(run, settings, scores, tables, duplicates) if scores else ([], None)
    )

    units = run(build_units, tables, duplicates, video, settings.folds.group_sizes)
    models_folds = coverage if coverage and coverage.facts["per_fold"] else None
    allocation = run(allocate_folds, tables, units, models_folds, settings.folds, seed)
    last = KeptFolds() if rebalance else kept_folds(output, settings, allocation)
    folds = run(
        settle_folds,
        tables,
        duplicates,
        units,
        allocation,
        last,
        video,
        settings.folds.method,
        seed,
    )
    run(draw_fold_charts, tables, allocation, folds)

    if training:
        features = run(
            prepare_features, tables, settings.data, training.features, settings.folds.keep, scores
        )
        lesson = Lesson(tables, features, folds, seed)
        numbers = {model_name(index): index for index in range(training.models)}
        trained = run.map(train_model, numbers, lesson)
        if not scores:
            models, coverage = trained, run(match_scores, trained, tables, duplicates, 0.0)

    labels = None
    if coverage:
        panel = Panel(models, coverage, folds, seed)
        labels = _label(run, settings, tables, panel)
        per_fold = coverage.facts["per_fold"]
        if per_fold or training:
            each_fold = {f"fold {fold}": fold for fold in range(folds.facts["count"])}
            by_fold = run.map(
                label_for_fold,
                each_fold,
                tables,
                duplicates,
                panel,
                settings.cutoffs,
                settings.labels,
            )
        if per_fold:
            run(gather_fold_labels, by_fold)
        if training:
            hard = run.map(retrain_with_labels, numbers, lesson, by_fold)
            soft = run.map(retrain_with_soft_labels, numbers, lesson, by_fold)
            run(judge_trial, lesson, trained, hard, soft, by_fold, per_fold)

    run(write_training_set, tables, duplicates, folds, labels, settings.data.label)


def duplicates_list(settings: Settings) -> tuple[Source | None, Dialect]:
    pairs = settings.duplicates.pairs
    return Source(pairs) if pairs else None, Dialect(encoding=settings.data.encoding)


def _user_scores(
    run: Runner, settings: Settings, scores: Scores, tables: Stored, duplicates: Stored
) -> tuple[list[Stored], Stored]:
    problems = Problems()
    found = list_models(tables, settings.data, scores, problems)
    problems.raise_any()
    models = run.map(read_scores, found, tables, settings.data, scores)
    return models, run(match_scores, models, tables, duplicates, scores.max_missing)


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
