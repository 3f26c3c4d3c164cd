"""Pseudo-labels for each fold, made without that fold's rows, so that validation stays honest."""

from functools import partial

import numpy as np
import pyarrow as pa

from tasks.inputs.settings import Cutoffs, Labels
from tasks.methods.labels.refit import Recipe, labels_without_fold
from tasks.pseudo_labels import label_contract, label_table, spread_over, targets
from tasks.quality.contract import covers, exactly
from tasks.storage.panel import Panel
from tasks.storage.results import Result, Stored, Table
from tasks.storage.rows import fold_marks, in_fold_list, row_ids, side, with_status


def label_for_fold(
    fold: int, tables: Stored, duplicates: Stored, panel: Panel, cutoffs: Cutoffs, settings: Labels
) -> Result:
    classes, scored = panel.classes, panel.scored
    recipe = Recipe(
        cutoffs.grid,
        cutoffs.regression,
        settings.agreement,
        None if settings.precision is None else targets(settings, classes),
        settings.strict,
    )
    withheld = fold_marks(
        panel.folds.table("unlabelled")["withheld_from"], panel.folds.facts["count"]
    )
    barred = {
        "duplicate-of-labelled": ~panel.coverage.array("unlabelled", "new"),
        "missing-scores": ~scored,
        "duplicate": with_status(tables, duplicates, "copy")[side(tables, False)],
        "withheld": in_fold_list(withheld, fold),
    }
    eligible = ~np.logical_or.reduce(list(barred.values()))
    label, p = labels_without_fold(
        panel.evidence(run_folds=True),
        fold,
        partial(panel.unlabelled, fold=fold),
        eligible[scored],
        recipe,
    )
    label = spread_over(scored, label, -1)
    reasons = barred | {
        "models-disagree" if recipe.targets is None else "below-threshold": label < 0
    }
    table = label_table(
        row_ids(tables, False), classes, label, reasons, spread_over(scored, p, np.nan)
    )
    table = table.add_column(1, "fold", pa.array(np.full(len(label), fold, np.int32)))
    return Result(
        tables={
            "labels": Table(table, label_contract(len(label), classes)),
            "codes": Table(pa.table({"label": label, "eligible": eligible}), []),
        },
        facts={"rows": len(label), "labelled": np.sum(label >= 0)},
    )


def gather_fold_labels(folds: list[Stored]) -> Result:
    contract = [
        exactly(sum(fold.facts["rows"] for fold in folds)),
        covers("fold", range(len(folds))),
    ]
    parts = (fold.table("labels") for fold in folds)
    return Result({"labels": Table(parts, contract, "pseudo_labels_by_fold")})
