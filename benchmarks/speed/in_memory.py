"""The in-memory functions. Each case makes its input, and returns the call and a peer's."""

import numpy as np
from scipy import stats
from sklearn.metrics import roc_curve
from sklearn.model_selection import StratifiedGroupKFold

import flows
from benchmarks.speed import made_up


def pseudo_label(rng, rows, classes=5, models=5, truth_of=made_up.classes_of):
    truth = truth_of(rng, rows, classes)
    scores = made_up.scores(rng, truth, classes, models)
    known = rows // 4
    oof, new = [p[:known] for p in scores], [p[known:] for p in scores]
    return lambda: flows.pseudo_label(oof, truth[:known], new, 0.9), None


def pseudo_label_many_classes(rng, rows):
    return pseudo_label(rng, rows, classes=100, models=2)


def pseudo_label_several(rng, rows):
    return pseudo_label(rng, rows, classes=30, models=2, truth_of=made_up.label_matrix)


def label_from_votes(rng, rows):
    truth = made_up.classes_of(rng, rows, 10)
    votes, confidences = made_up.votes(rng, truth, 10, voters=4)
    gold = 1000
    y = made_up.names_of(10)[truth[:gold]]
    sureness = {"gold_confidences": confidences[:gold], "confidences": confidences[gold:]}
    return lambda: flows.label_from_votes(votes[:gold], y, votes[gold:], 0.9, **sureness), None


def split_groups(rng, rows):
    y = made_up.classes_of(rng, rows, 5)
    groups = rng.integers(rows // 5, size=rows)
    return (
        lambda: list(flows.BalancedKFold().split(y, y, groups)),
        lambda: list(StratifiedGroupKFold().split(y, y, groups)),
    )


def split_video(rng, rows):
    row = np.arange(rows)
    objects = rng.poisson(0.4, rows)[row // 40]
    splitter = flows.BalancedKFold(sequence=row // 2500, frame=row % 2500, objects=objects)
    return lambda: list(splitter.split(row)), None


def split_space(rng, rows):
    y = made_up.classes_of(rng, rows, 5)
    points = rng.uniform(0, 1000, (300, 2))[rng.integers(300, size=rows)]
    points += rng.normal(0, 15, points.shape)
    coordinates = {"x": points[:, 0], "y": points[:, 1]}
    splitter = flows.BalancedKFold(coordinates=coordinates, block=50, embargo=5)
    return lambda: list(splitter.split(y, y)), None


def fit_cutoff(rng, rows):
    is_positive = rng.random(rows) < 0.1
    scores = stats.norm.cdf(2 * is_positive + rng.normal(size=rows))
    return lambda: flows.fit_cutoff(scores, is_positive), lambda: roc_curve(is_positive, scores)


def compare_scores(rng, rows):
    old, new = rng.beta(1, 5, (2, rows // 2))
    return (
        lambda: flows.compare_scores(old, new),
        lambda: (stats.ks_2samp(old, new), stats.ttest_ind(old, new, equal_var=False)),
    )
