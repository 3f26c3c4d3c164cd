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
from tasks.scorers.trained.trial import Models, judge_trial, try_soft_labels
from tasks.scores.ensemble import Ensemble
from tasks.settings.sections import Settings

# Soft labels seldom win, so they are tried on this many models before the others.
FIRST_SOFT_MODELS = 2


def train_models(
    run: Runner, earlier: AfterFoldAllocation, targets: Targets = ONE_OF_THE_CLASSES
) -> list[TrainedModel]:
    """Train on the labelled rows alone."""
    if not earlier.settings.training:
        return []
    data = training_data(run, earlier, targets)
    with _one_thread_a_model():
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
    trained = [model for model in scores.models if isinstance(model, TrainedModel)]
    by_name = {model.name: model for model in trained or train_models(run, earlier, targets)}
    data = training_data(run, earlier, targets)
    indices = _indices_by_name(data, earlier.settings)
    plain = [by_name[name] for name in indices]
    first = {name: index for name, index in indices.items() if index < FIRST_SOFT_MODELS}
    others = {name: index for name, index in indices.items() if name not in first}
    per_fold = scores.coverage.per_fold
    with _one_thread_a_model():
        hard: Models = plain
        if any(fold_labels.labelled for fold_labels in labels):
            hard = run.map(retrain_with_labels, indices, data, labels)
        soft = run.map(retrain_with_soft_labels, first, data, labels)
        if others and run(try_soft_labels, data, plain, hard, soft, per_fold).would_win:
            soft += run.map(retrain_with_soft_labels, others, data, labels)
    trial = run(judge_trial, data, plain, hard, soft, labels, per_fold)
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


def _one_thread_a_model() -> AbstractContextManager[object]:
    """Models are fitted side by side, so further threads would mostly wait on each other."""
    return threadpool_limits(1, "blas")


def _indices_by_name(data: TrainingData, settings: Settings) -> dict[str, int]:
    assert settings.training
    count = settings.training.models or data.learner.default_models
    return {data.learner.name(index): index for index in range(count)}
