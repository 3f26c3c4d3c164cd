"""Pseudo-labels for each fold, made without that fold's rows, so that validation stays honest."""

import numpy as np
import pyarrow as pa

from tasks.dataset.rows import Rows
from tasks.duplicates.result import Duplicates
from tasks.engine.checks import covers, one_of
from tasks.engine.results import Result
from tasks.engine.tables import CODE, FLAG, Column, Table
from tasks.folds.result import Folds
from tasks.labels.evidence import evidence_of, new_rows
from tasks.labels.table import Barred, LabelTable, label_table, marked_harmful, probability_columns
from tasks.methods.labels.labeller import Recipe, label_from_scratch
from tasks.scores.ensemble import Ensemble


class ByFoldTable(LabelTable):
    """Each unlabelled row in each fold, with per-fold scores."""

    name, published = "pseudo_labels_by_fold", True
    fold = Column(CODE, "the fold whose model may train on it")


class LabelCodes(Table):
    """Each unlabelled row."""

    name = "label_codes"
    label = Column(CODE, "its place among the classes, or -1")
    eligible = Column(FLAG, "the fold's model may train on it")


class FoldLabels(Result):
    stage = "fold_labels"
    table: LabelTable
    codes: LabelCodes
    labelled: int


class LabelsByFold(Result):
    stage = FoldLabels.stage
    table: ByFoldTable


def label_for_fold(
    fold: int, rows: Rows, duplicates: Duplicates, scores: Ensemble, folds: Folds, recipe: Recipe
) -> FoldLabels:
    copies = duplicates.with_status(rows, "copy")[rows.unlabelled]
    among = folds.trains_on(fold) if folds.in_time else True
    evidence = evidence_of(scores, folds, run_folds=True, among=among).without(fold)
    # An early fold in time may have next to no scored rows before it, and then gets no labels.
    blind = folds.in_time and min(len(np.unique(of)) for of in (evidence.fold, evidence.truth)) < 2
    barred = Barred(scores.coverage, duplicate=copies, withheld=folds.withholds(fold) | blind)
    if blind:
        table, label = _without_labels(rows), np.full(rows.counts.unlabelled, -1)
    else:
        new = new_rows(rows, scores, folds, barred, fold)
        decision = label_from_scratch(evidence, new, scores.believed, recipe)
        table, label = label_table(rows, barred, decision), barred.spread(decision.label, -1)
    return FoldLabels(
        table=LabelTable(table, rows.counts.unlabelled, [one_of("label", rows.classes)]),
        codes=LabelCodes({"label": label, "eligible": barred.eligible}),
        labelled=int(np.sum(label >= 0)),
    )


def _without_labels(rows: Rows) -> pa.Table:
    size = rows.counts.unlabelled
    p = probability_columns(rows.classes, np.full((size, len(rows.classes)), np.nan))
    none = {"label": pa.nulls(size), "reason": pa.repeat("withheld", size)}
    return pa.table({"id": rows.ids("unlabelled"), **none, **p})


def gather_fold_labels(rows: Rows, folds: list[FoldLabels], harmful: bool) -> LabelsByFold:
    size = rows.counts.unlabelled
    parts = (
        labels.table.to_arrow().add_column(1, "fold", pa.repeat(fold, size))
        for fold, labels in enumerate(folds)
    )
    every_fold = covers("fold", range(len(folds)))
    return LabelsByFold(
        table=ByFoldTable(
            map(marked_harmful, parts) if harmful else parts, size * len(folds), [every_fold]
        )
    )
