"""The labelled rows that the label stages estimate from."""

import numpy as np

from tasks.folds.result import Folds
from tasks.methods.labels.evidence import Evidence, evidence_rows
from tasks.scores.ensemble import Ensemble


def evidence_of(scores: Ensemble, folds: Folds, run_folds: bool = False) -> Evidence:
    """Its folds are the models' own where those are known, unless `run_folds` is set."""
    rows = scores.coverage.labelled
    scored = np.flatnonzero(rows.scored)
    width = len(scores.models) * scores.models[0].scored_classes
    chosen = scored[evidence_rows(rows.rank[scored], width, folds.seed)]
    fold = rows.fold if scores.coverage.fold_names and not run_folds else folds.labelled.fold
    return Evidence(
        scores=np.stack([model.read("labelled")[chosen] for model in scores.models], axis=1),
        truth=rows.label[chosen],
        fold=fold[chosen],
        unit=folds.labelled.unit[chosen],
    )
