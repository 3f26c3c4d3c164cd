"""Votes as a scorer: each way of weighing them is a model, fitted without each fold in turn."""

from collections.abc import Iterable

import numpy as np

from tasks.dataset.rows import Rows
from tasks.folds.own_scores import own_scores
from tasks.folds.result import Folds
from tasks.methods.voting import METHODS, Ballots, mostly_unknown
from tasks.scores.ensemble import ModelScores, Unseen
from tasks.votes.reading import Votes

FAULT = "The votes gave scores outside 0 to 1."


def cross_fitted(
    method: str, ballots: Ballots, truth: np.ndarray, fold: np.ndarray, seen: Iterable[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Out-of-fold scores for the labelled rows, which come first, and each fold's for the others.

    `seen` lists, for each fold, the rows that its fit may use. The results are rows by scored
    classes, and rows by folds by scored classes.
    """
    labelled, first = len(truth), int(ballots.classes == 2)
    out_of_fold, new = np.full((labelled, ballots.classes - first), np.nan), []
    for index, usable in enumerate(seen):
        gold = usable[usable < labelled]
        p = METHODS[method](ballots, gold, truth[gold], usable[usable >= labelled])
        p = p[:, first:].astype(np.float32).clip(0, 1)
        out_of_fold[fold == index] = p[:labelled][fold == index]
        new.append(p[labelled:])
    return out_of_fold, np.stack(new, axis=1)


def score_votes(method: str, votes: Votes, rows: Rows, folds: Folds) -> ModelScores:
    ballots, fold, order = votes.ballots(rows), folds.labelled.fold, np.argsort(rows.table.rank)
    # In the order of the ids, so that the order of the rows has no effect.
    marks = (
        np.append(folds.trains_on(k), ~folds.withheld_unlabelled(k)) for k in range(folds.count)
    )
    seen = (order[usable[order]] for usable in marks)
    old, new = cross_fitted(method, ballots, rows.table.label[rows.labelled], fold, seen)
    return ModelScores(
        name=method,
        **own_scores(old, new, rows, folds, FAULT),
        unseen_classes=tuple(votes.other_classes),
        unseen=Unseen({"top": mostly_unknown(ballots)[rows.unlabelled]}),
    )
