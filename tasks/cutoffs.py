"""Cutoff fitting: where each model's out-of-fold scores best separate the classes."""

from dataclasses import asdict

import numpy as np

from tasks.methods.labels.cutoffs import fit_cutoff, flaw, roc_points, suspiciously_good
from tasks.methods.labels.drift import moments
from tasks.methods.labels.evidence import memberships
from tasks.problems import DataError, a_few, notice
from tasks.quality.contract import always_between, exactly
from tasks.storage.panel import model_grid, model_table, usable_scores
from tasks.storage.results import Result, Stored, Table

CHARTED_CLASSES = 6


def fit_model(model: Stored, coverage: Stored, grid: int | None) -> Result:
    labelled, unlabelled = (usable_scores(model, coverage, t) for t in ("labelled", "unlabelled"))
    truth = coverage.array("labelled", "label")[coverage.array("labelled", "scored")]
    members = memberships(truth, len(coverage.facts["classes"]))
    rows = []
    curves: list[np.ndarray] = []
    for scores, others, member in zip(labelled.T, unlabelled.T, members.T, strict=True):
        fit = fit_cutoff(scores, member, grid)
        mean, std = moments(np.sort(scores))
        left_out = flaw(fit.auc, std, np.ptp(others), len(others))
        rows.append({**asdict(fit), "mean": mean, "std": std, "left_out": left_out})
        if len(curves) < CHARTED_CLASSES:
            curves.append(roc_points(scores, member).round(4))
    return Result(facts={"model": model.facts["model"], "rows": rows, "roc": curves})


def fit_cutoffs(fits: list[Stored], coverage: Stored, own_models: bool) -> Result:
    """Models that labelfold trained may all be useless; that is a finding, not bad data."""
    table = model_table(fits, coverage.facts["classes"])
    table["usable"] = table.left_out == ""
    flawed = table[~table.usable]
    reasons = "; ".join(
        f"{a_few(rows.model.unique())} ({why})" for why, rows in flawed.groupby("left_out")
    )
    if not table.usable.any() and not own_models:
        raise DataError(
            f"No model is usable: {reasons}. If high scores stand for the other class, set "
            "data.positive to it."
        )
    notices = []
    if len(flawed):
        scope = ", for some classes" if "class" in table else ""
        notices.append(notice("unusable-model", f"Left out of the vote{scope}: {reasons}."))

    usable = model_grid(table, "usable").any(axis=1)
    names, aucs = (
        model_grid(table, "model")[usable, 0],
        model_grid(table, "auc")[usable].mean(axis=1),
    )
    if (suspects := suspiciously_good(aucs)).any():
        message = (
            f"{a_few(names[suspects])} reaches an AUC of {aucs[suspects].min():.3f} where the rest "
            f"are near {np.median(aucs):.2f}. These may be in-sample scores, not out-of-fold ones, "
            "which would make every precision estimate too high."
        )
        notices.append(notice("in-sample", message))
    contract = [exactly(len(table)), *always_between("youden", -1, 1)]
    contract += [
        check for name in ("cutoff", "auc", "tpr", "fpr") for check in always_between(name, 0, 1)
    ]
    return Result({"cutoffs": Table(table, contract, "stages/cutoffs")}, notices=notices)
