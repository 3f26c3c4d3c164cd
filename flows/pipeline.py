"""The pipeline. Tracked, untracked and cluster runs, and `check`, all go through `pipeline()`.

`run(step, ...)` returns the step's stored, guarded result; `run.map` does so for many items.
"""

from flows.labelling import ensemble_of, label_boxes, label_rows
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
from tasks.labels.box_writing import BoxLabels
from tasks.labels.writing import Labels
from tasks.output.runs import OutputFolder
from tasks.paths import Source
from tasks.problems import Problems
from tasks.review.answers import answer_files, correct_labels, read_answers
from tasks.scores.detection_matching import match_detections
from tasks.scores.detection_reading import read_detections
from tasks.scores.detections import Detectors
from tasks.scores.detectors import list_detectors
from tasks.scores.ensemble import Ensemble, ModelScores
from tasks.scores.reading import list_models, read_scores
from tasks.settings.sections import (
    Dialect,
    ScoreSettings,
    Settings,
)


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
