"""Distribution tests: each model's labelled scores against its unlabelled ones, and one alarm."""

from itertools import compress

import numpy as np
import pandas as pd

from tasks.dataset.rows import SIDES, Side
from tasks.engine.checks import always_between
from tasks.engine.results import Result
from tasks.engine.tables import NUMBER, SHARE, TEXT, Column, Table
from tasks.labels.by_model import ModelTable, model_frame
from tasks.labels.notices import drift_notices
from tasks.methods.labels.drift import Comparison, alarm_distance, compare_scores, holm, ks_distance
from tasks.methods.labels.shift import shift_distance
from tasks.problems import Notice
from tasks.scores.ensemble import Coverage, Ensemble, ModelScores, scored_classes
from tasks.settings.sections import DriftSettings
from tasks.summary import DriftSummary


class DriftTable(ModelTable):
    """Each model."""

    name, published = "stages/drift", True
    ks_distance = Column(NUMBER, "Kolmogorov-Smirnov")
    ks_p = Column(NUMBER, filled=True, within=SHARE)
    welch_t = Column(NUMBER)
    welch_p = Column(NUMBER)
    cohen_d = Column(NUMBER)
    labelled_mean = Column(NUMBER)
    labelled_std = Column(NUMBER)
    unlabelled_mean = Column(NUMBER)
    unlabelled_std = Column(NUMBER)
    ks_p_holm = Column(NUMBER, "Holm-corrected")
    welch_p_holm = Column(NUMBER, "Holm-corrected")


class MeanScoreDrift(Table):
    """Each scored class."""

    name = "mean_score"
    class_ = Column(TEXT)
    ks_distance = Column(NUMBER)


class Histogram(Table):
    """Each bin of the mean score, for the class that drifts most."""

    name = "histogram"
    low = Column(NUMBER)
    high = Column(NUMBER)
    labelled = Column(NUMBER, "their share")
    unlabelled = Column(NUMBER, "their share")


class ModelDrift(Result):
    stage = "drift"
    model: str
    by_class: list[Comparison]


class Drift(Result):
    stage = ModelDrift.stage
    table: DriftTable
    mean_score: MeanScoreDrift
    histogram: Histogram
    # True if the scores are ranks, in which drift can't be seen.
    hidden: bool
    # The largest `shift_distance` of a class's mean score.
    shift: float
    summary: DriftSummary


def compare_model(model: ModelScores, coverage: Coverage) -> ModelDrift:
    labelled, unlabelled = (_compared(model, coverage, side) for side in SIDES)
    by_class = list(map(compare_scores, labelled.T, unlabelled.T))
    return ModelDrift(model=model.name, by_class=by_class)


def detect_drift(
    comparisons: list[ModelDrift], scores: Ensemble, settings: DriftSettings, ranks: bool
) -> Drift:
    classes = scores.coverage.classes
    table = model_frame({model.model: model.by_class for model in comparisons}, classes)
    notices = []
    if ranks:
        message = (
            "Scores are ranks, which hide any difference between the tables: the drift tests and "
            "class shares say nothing, and the error estimates can't be checked for drift."
        )
        notices.append(
            Notice(
                "ranks",
                message,
                action="Give probabilities or logits, and set scores.kind to suit.",
                checkable=True,
            )
        )
    labelled, unlabelled = (_mean_scores(scores, side) for side in SIDES)
    limit = alarm_distance(len(labelled), len(unlabelled), labelled.shape[1])
    means = dict(
        zip(scored_classes(classes), zip(labelled.T, unlabelled.T, strict=True), strict=True)
    )
    return judge_drift(table, means, limit, settings, ranks, notices)


def judge_drift(
    table: pd.DataFrame,
    means: dict[str, tuple[np.ndarray, np.ndarray]],
    limit: float,
    settings: DriftSettings,
    ranks: bool,
    notices: list[Notice],
) -> Drift:
    """`means` holds, by class, the models' mean score on both sides, sorted."""
    table["ks_p_holm"] = holm(table.ks_p.to_numpy())
    table["welch_p_holm"] = holm(table.welch_p.to_numpy())
    # Per-model p-values make a poor alarm: averaging over fold models alone trips them.
    distances = {name: ks_distance(*sides) for name, sides in means.items()}
    worst = max(distances, key=distances.__getitem__)
    alarm = distances[worst] > limit and not ranks
    alarms = drift_notices(distances[worst], limit) if alarm else []
    mean_score = pd.DataFrame({"class": list(distances), "ks_distance": list(distances.values())})
    too_far = (
        f"The models' mean score has drifted further than drift.fail_above = {settings.fail_above}."
    )
    stop = always_between("ks_distance", 0, settings.fail_above or 1, too_far)
    return Drift(
        table=DriftTable(table),
        mean_score=MeanScoreDrift(
            mean_score, checks=stop if settings.fail_above and not ranks else []
        ),
        histogram=_histogram(*means[worst]),
        hidden=ranks,
        shift=max(shift_distance(*sides) for sides in means.values()),
        summary=DriftSummary(
            alarm=alarm,
            ks_distance=distances[worst],
            alarm_above=limit,
            class_=worst,
        ),
        notices=alarms + notices,
    )


def _compared(model: ModelScores, coverage: Coverage, side: Side) -> np.ndarray:
    if model.by_one_fit:
        model = model.model_copy(update={"unlabelled": model.by_one_fit})
    return coverage.scores_of(model, side)


def _mean_scores(scores: Ensemble, side: Side) -> np.ndarray:
    models = list(compress(scores.models, scores.believed))
    total = sum(_compared(model, scores.coverage, side) for model in models)
    return np.sort(np.divide(total, len(models)), axis=0)


def _histogram(labelled: np.ndarray, unlabelled: np.ndarray) -> Histogram:
    ends = [min(labelled[0], unlabelled[0]), max(labelled[-1], unlabelled[-1])]
    edges = np.linspace(ends[0], max(ends[1], ends[0] + 1e-12), 41)
    shares = [np.histogram(scores, edges)[0] / len(scores) for scores in (labelled, unlabelled)]
    return Histogram(
        {"low": edges[:-1], "high": edges[1:], "labelled": shares[0], "unlabelled": shares[1]}
    )
