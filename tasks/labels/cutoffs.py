"""Cutoff fitting: where each model's out-of-fold scores best separate the classes."""

import numpy as np

from tasks.dataset.rows import SIDES
from tasks.engine.results import Result
from tasks.engine.tables import COUNT, FLAG, NUMBER, SHARE, TEXT, Column
from tasks.labels.by_model import ModelTable, model_frame
from tasks.methods.labels.cutoffs import roc_points, suspiciously_good
from tasks.methods.labels.evidence import memberships
from tasks.methods.labels.voters import Voter, fit_voter
from tasks.problems import DataError, Notice, a_few
from tasks.scores.ensemble import Coverage, ModelScores

CHARTED_CLASSES = 6


class CutoffTable(ModelTable):
    """Each model."""

    name, published = "stages/cutoffs", True
    cutoff = Column(NUMBER, "a score at or above it votes positive", filled=True, within=SHARE)
    youden = Column(NUMBER, "TPR − FPR", filled=True, within=(-1, 1))
    auc = Column(NUMBER, filled=True, within=SHARE)
    tp = Column(COUNT)
    fp = Column(COUNT)
    tn = Column(COUNT)
    fn = Column(COUNT)
    tpr = Column(NUMBER, filled=True, within=SHARE)
    fpr = Column(NUMBER, filled=True, within=SHARE)
    tnr = Column(NUMBER)
    mean = Column(NUMBER, "of the labelled rows' scores")
    std = Column(NUMBER)
    left_out = Column(TEXT, "why it may not vote; empty if it may")
    usable = Column(FLAG)


class ModelCutoffs(Result):
    stage = "cutoffs"
    model: str
    by_class: list[Voter]
    # The first classes' (FPR, TPR) points.
    roc: list[list[tuple[float, float]]]


class Cutoffs(Result):
    stage = ModelCutoffs.stage
    table: CutoffTable


def fit_model(model: ModelScores, coverage: Coverage, grid: int | None) -> ModelCutoffs:
    labelled, unlabelled = (coverage.scores_of(model, side) for side in SIDES)
    truth = coverage.labelled.label[coverage.labelled.scored]
    members = memberships(truth, len(coverage.classes))
    columns = list(zip(labelled.T, members.T, unlabelled.T, strict=True))
    return ModelCutoffs(
        model=model.name,
        by_class=[fit_voter(*column, grid) for column in columns],
        roc=[roc_points(*column[:2]).round(4).tolist() for column in columns[:CHARTED_CLASSES]],
    )


def fit_cutoffs(fits: list[ModelCutoffs], coverage: Coverage, own_models: bool) -> Cutoffs:
    """Models that labelfold trained may all be useless; that is a finding, not bad data."""
    table = model_frame({fit.model: fit.by_class for fit in fits}, coverage.classes)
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
        notices.append(Notice("unusable-model", f"Left out of the vote{scope}: {reasons}."))

    models = table.groupby("model", sort=False)
    by_model = models.auc.mean()[models.usable.any()]
    names, aucs = by_model.index, by_model.to_numpy()
    if (suspects := suspiciously_good(aucs)).any():
        message = (
            f"{a_few(names[suspects])} reaches an AUC of {aucs[suspects].min():.3f} where the rest "
            f"are near {np.median(aucs):.2f}. These may be in-sample scores, not out-of-fold ones, "
            "which would make every precision estimate too high."
        )
        notices.append(Notice("in-sample", message))
    return Cutoffs(table=CutoffTable(table, len(table)), notices=notices)
