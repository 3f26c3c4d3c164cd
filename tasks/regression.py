"""Cutoff regression: each model's cutoff for the unlabelled rows, whose labels are unknown."""

from typing import Any

import numpy as np
import pyarrow as pa

from tasks.inputs.settings import Cutoffs
from tasks.methods.labels.evidence import has_both
from tasks.methods.labels.regression import CURVES, Spread, cross_fit, fit_quality, transfer
from tasks.problems import a_few, notice
from tasks.quality.contract import always_between, exactly, one_of
from tasks.storage.panel import Panel, model_grid, scored_classes
from tasks.storage.results import Result, Stored, Table

METHODS = ("xgboost", "linear", "shift", "none")
# Outside the fitted points by this share of their range, a curve is guessing.
FAR_OUTSIDE = 0.25


def regress_cutoffs(panel: Panel, drift: Stored, cutoffs: Stored, settings: Cutoffs) -> Result:
    fitted, tested, evidence = cutoffs.frame("cutoffs"), drift.frame("drift"), panel.evidence()
    usable, labelled = model_grid(fitted, "usable"), model_grid(fitted, "cutoff")
    mean, std = model_grid(fitted, "mean"), model_grid(fitted, "std")
    new_mean, new_std = (model_grid(tested, f"unlabelled_{name}") for name in ("mean", "std"))

    unlabelled, methods = labelled.copy(), np.full(labelled.shape, "none", object)
    outside = np.zeros(labelled.shape)
    by_fold = np.tile(labelled, (len(np.unique(evidence.fold)), 1, 1))
    reports, curves = {}, {}
    for column, name in enumerate(scored_classes(panel.classes)):
        good, member = usable[:, column], evidence.members[:, column]
        if not good.any() or not has_both(member):
            continue
        at = good, column
        source, target = Spread(mean[at], std[at]), Spread(new_mean[at], new_std[at])
        method, by_fold[:, good, column], lost = cross_fit(
            evidence.scores[:, good, column],
            member,
            evidence.fold,
            settings.regression,
            settings.grid,
        )
        unlabelled[at], methods[at] = (
            np.clip(transfer(method, labelled[at], source, target), 0, 1),
            method,
        )
        if method in CURVES:
            beyond = np.maximum(source.x.min() - target.x, target.x - source.x.max())
            outside[at] = beyond / max(np.ptp(source.x), 1e-12)
        tried = [each for each in CURVES if each in {method, *lost} and good.sum() > 1]
        fits = {each: fit_quality(each, labelled[at], source) for each in tried}
        curves[name] = {each: fit.pop("curve") for each, fit in fits.items()}
        reports[name] = _report(method, lost, fits, labelled[at], unlabelled[at])

    table = fitted.filter(["model", "class"]).assign(
        cutoff=unlabelled.ravel(),
        method=methods.ravel(),
        labelled_cutoff=labelled.ravel(),
        unlabelled_mean=new_mean.ravel(),
        unlabelled_std=new_std.ravel(),
        extrapolated=outside.ravel() > 0,
    )
    notices = []
    if len(far := table.model[outside.ravel() > FAR_OUTSIDE].unique()):
        message = (
            f"The cutoffs of {a_few(far)} are extrapolated well beyond the points that the "
            'regression saw. cutoffs.regression = "shift" needs no such points.'
        )
        notices.append(notice("extrapolation", message))
    contract = [exactly(labelled.size), *always_between("cutoff", 0, 1), one_of("method", METHODS)]
    return Result(
        tables={
            "regression": Table(table, contract, "stages/regression"),
            "by_fold": Table(pa.table({"cutoff": by_fold.ravel()}), []),
        },
        facts={"classes": reports, "curves": curves},
        notices=notices,
    )


def _report(
    method: str, lost: dict[str, float], fits: dict[str, Any], before: np.ndarray, after: np.ndarray
) -> dict[str, Any]:
    return {
        "method": method,
        "held_out_youden_lost": lost,
        "fits": fits,
        # The gap between the means hides gaps of opposite sign, so both are given.
        "mean_absolute_gap": np.abs(after - before).mean(),
        "gap_between_means": abs(after.mean() - before.mean()),
    }
