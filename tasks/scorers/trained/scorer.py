"""labelfold's own models. They give scores where the user has none, and try the labels."""

from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits

from tasks.engine.runner import Runner
from tasks.folds.stage import AfterFoldAllocation
from tasks.methods.texts.tfidf import VIEWS
from tasks.pseudo_labels.tables import FoldLabels
from tasks.scorers.trained.features import Features, prepare_features
from tasks.scorers.trained.fitting import (
    TrainedModel,
    TrainingData,
    retrain_with_labels,
    retrain_with_soft_labels,
    train_model,
)
from tasks.scorers.trained.learners import Learner, Probes, QuickProbes, QuickTrees, Ridges, Trees
from tasks.scorers.trained.targets import ONE_OF_THE_CLASSES, Targets
from tasks.scorers.trained.terms import RowTexts, Terms, TextFeatures, gather_texts, weigh_terms
from tasks.scorers.trained.trial import judge_trial
from tasks.scores.ensemble import Ensemble
from tasks.settings.sections import Settings


def train_models(
    run: Runner, earlier: AfterFoldAllocation, targets: Targets = ONE_OF_THE_CLASSES
) -> list[TrainedModel]:
    """Train on the labelled rows alone."""
    if not earlier.settings.training:
        return []
    data = training_data(run, earlier, targets)
    with _matrix_threads(data):
        return run.map(train_model, _indices_by_name(data, earlier.settings), data)


def labels_do_harm(
    run: Runner,
    earlier: AfterFoldAllocation,
    scores: Ensemble,
    labels: list[FoldLabels],
    targets: Targets = ONE_OF_THE_CLASSES,
) -> bool:
    """Run the trial, and say whether the pseudo-labels made the models worse."""
    if not earlier.settings.training:
        return False
    plain = [model for model in scores.models if isinstance(model, TrainedModel)]
    plain = plain or train_models(run, earlier, targets)
    data = training_data(run, earlier, targets)
    indices = _indices_by_name(data, earlier.settings)
    with _matrix_threads(data):
        hard = run.map(retrain_with_labels, indices, data, labels)
        soft = run.map(retrain_with_soft_labels, indices, data, labels)
    trial = run(judge_trial, data, plain, hard, soft, labels, scores.coverage.per_fold)
    return trial.summary.verdict == "hurt"


def training_data(
    run: Runner, earlier: AfterFoldAllocation, targets: Targets = ONE_OF_THE_CLASSES
) -> TrainingData:
    """The features are prepared once a run, whichever stage needs them first."""
    settings = earlier.settings
    rows = earlier.rows
    labels = earlier.labels
    assert settings.training
    # Such a job fits its models again after every sheet, and has no trial.
    in_rounds = bool(settings.labels.max_error)
    learner: Learner
    if earlier.embeddings:
        probes = QuickProbes if in_rounds else Probes
        learner = probes(earlier.embeddings, labels.require_classes(), targets)
    elif settings.trains_on_text:
        classes = labels.require_classes()
        texts = run.result(RowTexts) or run(gather_texts, rows, settings.data, earlier.exclusions)
        names = {view: view for view in VIEWS}
        views = run.results(Terms) or run.map(weigh_terms, names, texts.distinct)
        learner = Ridges(TextFeatures(texts, views), classes, targets)
    else:
        chosen = settings.training.features, settings.scores, settings.allow, targets
        features = run.result(Features) or run(
            prepare_features, rows, labels, settings.data, *chosen
        )
        trees = QuickTrees if in_rounds else Trees
        learner = targets.learner_for_columns(trees(features, labels.classes, targets))
    return TrainingData(
        rows, labels, learner, earlier.folds, earlier.taught, has_trial=not in_rounds
    )


def _matrix_threads(data: TrainingData) -> AbstractContextManager[object]:
    """A ridge makes many small products, for which several threads mostly wait on each other."""
    return threadpool_limits(1 if isinstance(data.learner, Ridges) else None, "blas")


def _indices_by_name(data: TrainingData, settings: Settings) -> dict[str, int]:
    assert settings.training
    count = settings.training.models or data.learner.default_models
    return {data.learner.name(index): index for index in range(count)}
