"""Distribution tests: each model's labelled scores against its unlabelled ones, and one alarm."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from tasks.inputs.settings import Drift
from tasks.methods.labels.drift import alarm_distance, compare_scores, holm, ks_distance
from tasks.problems import a_few, notice
from tasks.quality.contract import always_between, exactly, filled
from tasks.storage.panel import model_table, scored_classes, usable_scores
from tasks.storage.results import Result, Stored, Table

SIDES = ("labelled", "unlabelled")
# So far off, when another model is not, the cause is likelier a wrong file than drift.
UNLIKE_DISTANCE, UNLIKE_MARGIN = 0.8, 0.5


def compare_model(model: Stored, coverage: Stored) -> Result:
    labelled, unlabelled = (usable_scores(model, coverage, table) for table in SIDES)
    rows = [asdict(compare_scores(a, b)) for a, b in zip(labelled.T, unlabelled.T, strict=True)]
    return Result(facts={"model": model.facts["model"], "rows": rows})


def detect_drift(
    comparisons: list[Stored], models: list[Stored], coverage: Stored, settings: Drift, ranks: bool
) -> Result:
    classes = coverage.facts["classes"]
    table = model_table(comparisons, classes)
    table["ks_p_holm"] = holm(table.ks_p.to_numpy())
    table["welch_p_holm"] = holm(table.welch_p.to_numpy())

    # Per-model p-values make a poor alarm: averaging over fold models alone trips them.
    labelled, unlabelled = (_mean_scores(models, coverage, side) for side in SIDES)
    distances = [ks_distance(a, b) for a, b in zip(labelled.T, unlabelled.T, strict=True)]
    limit = alarm_distance(len(labelled), len(unlabelled), len(distances))
    worst = int(np.argmax(distances))
    alarm = distances[worst] > limit and not ranks
    notices = []
    if ranks:
        message = (
            "Scores are ranks, which hide any difference between the tables: the drift tests and "
            "class shares say nothing, and the error estimates can't be checked for drift."
        )
        notices.append(notice("ranks", message))
    if alarm:
        message = (
            f"The unlabelled rows score differently from the labelled ones (KS distance "
            f"{distances[worst]:.2f} on the mean score; alarm above {limit:.2f}). Precision "
            "estimates assume that they are alike, so they may be off."
        )
        notices.append(notice("drift", message))
    far = table.ks_distance > max(UNLIKE_DISTANCE, table.ks_distance.min() + UNLIKE_MARGIN)
    if len(unlike := table.model[far].unique()):
        message = (
            f"The unlabelled scores of {a_few(unlike)} look nothing like the same model's labelled "
            "scores. Check for a wrong file or column, or for hard labels in place of scores."
        )
        notices.append(notice("unlike-scores", message))

    shares = ("ks_distance", "ks_p", "welch_p", "ks_p_holm", "welch_p_holm")
    contract = [exactly(len(models) * len(distances)), filled("welch_t")]
    contract += [check for column in shares for check in always_between(column, 0, 1)]
    mean_score = pd.DataFrame({"class": scored_classes(classes), "ks_distance": distances})
    too_far = (
        f"The models' mean score has drifted further than drift.fail_above = {settings.fail_above}."
    )
    stop = always_between("ks_distance", 0, 1 if ranks else settings.fail_above or 1, too_far)
    return Result(
        tables={
            "drift": Table(table, contract, "stages/drift"),
            "mean_score": Table(mean_score, stop),
            "histogram": Table(_histogram(labelled[:, worst], unlabelled[:, worst]), []),
        },
        facts={
            "alarm": alarm,
            "ks_distance": distances[worst],
            "alarm_above": limit,
            "class": scored_classes(classes)[worst],
        },
        notices=notices,
    )


def _mean_scores(models: list[Stored], coverage: Stored, table: str) -> np.ndarray:
    total = sum(usable_scores(model, coverage, table) for model in models)
    return np.sort(np.divide(total, len(models)), axis=0)


def _histogram(labelled: np.ndarray, unlabelled: np.ndarray) -> pd.DataFrame:
    ends = [min(labelled[0], unlabelled[0]), max(labelled[-1], unlabelled[-1])]
    edges = np.linspace(ends[0], max(ends[1], ends[0] + 1e-12), 41)
    shares = [np.histogram(scores, edges)[0] / len(scores) for scores in (labelled, unlabelled)]
    return pd.DataFrame(
        {"low": edges[:-1], "high": edges[1:], **dict(zip(SIDES, shares, strict=True))}
    )
