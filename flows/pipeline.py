"""The pipeline. Tracked, untracked and cluster runs, and `check`, all go through `pipeline()`.

`run(step, ...)` returns the step's stored, guarded result; `run.map` does so for many items.
"""

from flows.copies import embed_rows, find_duplicates, read_images
from flows.labelling import label
from flows.scorers import Training, ensemble_of, read_detectors, read_models
from flows.targets import Boxes, OneClass, Prepared
from tasks.dataset.ingest import ingest
from tasks.dataset.layout import Layout
from tasks.dataset.rows import Rows
from tasks.dataset.suite import check_expectations
from tasks.duplicates.result import Duplicates
from tasks.engine.runner import Runner
from tasks.export.training_set import write_training_set
from tasks.folds.allocation import DEFAULT_COUNT, allocate_folds
from tasks.folds.in_time import with_method
from tasks.folds.kept import KeptFolds, kept_folds
from tasks.folds.result import Folds
from tasks.folds.settling import settle_folds
from tasks.folds.units import build_units
from tasks.folds.user_split import Exclusions, hold_out_test_part, split_column
from tasks.output.runs import OutputFolder
from tasks.paths import Source
from tasks.review.answer_files import answer_files
from tasks.review.answers import correct_labels, drop_empty_classes, read_answers
from tasks.review.shown import shown_columns
from tasks.scores.detections import Detectors
from tasks.scores.ensemble import Ensemble
from tasks.settings.sections import (
    Settings,
)


def pipeline(run: Runner, settings: Settings, output: OutputFolder | None, rebalance: bool) -> None:
    """The latest run in `output` gives rows their folds, and says which images were read."""
    run.allowed = settings.allow
    layout = Layout.of(settings)
    rows = as_scored = run(ingest, layout)
    if suite := settings.data.expectations:
        run(check_expectations, rows, Source(suite), settings.data)
    image_files = read_images(run, settings, rows, output)
    images = image_files.images if image_files else None
    answers = scores = None
    if (review := settings.review) and not rows.boxes:
        files, columns = answer_files(review.answers), shown_columns(settings, rows)
        answers = run(read_answers, rows, images, files, layout, columns)
        if settings.scores and answers.classes != rows.classes:
            as_scored = run(drop_empty_classes, rows, answers)
        rows = run(correct_labels, rows, answers)
    embeddings = embed_rows(run, settings, rows, image_files)
    count = 2 if settings.folds.count == "auto" else settings.folds.count or DEFAULT_COUNT
    copies = find_duplicates(run, settings, rows, image_files, embeddings, output, count)
    duplicates = exclude_rows(run, settings, rows, copies)
    settings = settings.model_copy(update={"folds": with_method(settings.folds, rows)})
    if settings.scores:
        models = read_models(run, settings, settings.scores, as_scored)
        scores = ensemble_of(run, settings, models, rows, duplicates)
    detectors = read_detectors(run, settings, rows, duplicates)
    folds = make_folds(
        run, settings, rows, duplicates, scores or detectors, None if rebalance else output
    )

    given, made = Prepared(run, settings, rows, images, duplicates, folds), None
    training = Training(run, settings, rows, embeddings, folds) if settings.training else None
    if training and not scores:
        scores = ensemble_of(run, settings, [*training.models], rows, duplicates)
    if detectors and settings.detections:
        made = label(given, Boxes(given, detectors, settings.detections.iou))
    elif scores:
        made = label(given, OneClass(given, scores, answers, training))
    labels, by_fold = (made.labels, made.by_fold) if made else (None, [])
    run(write_training_set, rows, duplicates, folds, labels, by_fold, answers)


def exclude_rows(run: Runner, settings: Settings, rows: Rows, duplicates: Duplicates) -> Exclusions:
    column, data, keep = split_column(settings, rows), settings.data, settings.folds.keep
    return run(hold_out_test_part, rows, duplicates, column, data, settings.sequences, keep)


def make_folds(
    run: Runner,
    settings: Settings,
    rows: Rows,
    duplicates: Exclusions,
    scores: Ensemble | Detectors | None,
    kept_in: OutputFolder | None,
) -> Folds:
    units = run(build_units, rows, duplicates, settings.sequences, settings.folds.group_sizes)
    models_folds = scores.coverage if scores and scores.coverage.per_fold else None
    allocation = run(allocate_folds, rows, units, models_folds, settings.folds, settings.seed)
    last = kept_folds(kept_in, settings, rows, units, allocation) if kept_in else KeptFolds()
    return run(settle_folds, rows, duplicates, units, allocation, last, settings.sequences)
