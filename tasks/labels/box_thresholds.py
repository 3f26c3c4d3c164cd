"""Cutoff fitting for boxes: fuse the detectors' boxes, and find how sure a label must be."""

import numpy as np
import pandas as pd

from tasks.dataset.boxes import PLACE, Placed
from tasks.dataset.rows import Rows
from tasks.duplicates.result import Duplicates
from tasks.engine.results import Result
from tasks.engine.tables import CODE, COUNT, FLAG, NUMBER, SHARE, TEXT, Column, Table
from tasks.folds.result import Folds
from tasks.labels.cutoffs import Cutoffs
from tasks.labels.evidence import new_units
from tasks.labels.table import NEVER, Barred
from tasks.methods.boxes.fusion import Fused, fuse, median_of_folds, ranks_among
from tasks.methods.boxes.labeller import KnownBoxes, decide_boxes, score_boxes
from tasks.methods.boxes.overlap import BoxSet
from tasks.methods.labels.labeller import Recipe
from tasks.methods.labels.shift import shift_distance, shift_margin, widened
from tasks.problems import DataError
from tasks.scores.detections import DetectionTable, Detectors, ModelDetections
from tasks.summary import Estimate, Scope


class Candidates(Placed):
    """Each fused box on an unlabelled image that may get labels."""

    name = "candidates"
    row = Column(COUNT)
    label = Column(CODE)
    score = Column(NUMBER, "the models' mean rank")
    p = Column(NUMBER, filled=True, within=SHARE)
    models = Column(COUNT)
    anchor = Column(NUMBER, "its first model's own box", name="anchor_<side>")

    def boxes(self) -> BoxSet:
        return BoxSet(self.row, self.label, self.places())


class KnownCandidates(Table):
    """Each fused box on a labelled image."""

    name = "known_candidates"
    row = Column(COUNT)
    label = Column(CODE)
    score = Column(NUMBER)
    p = Column(NUMBER, filled=True, within=SHARE)


class BoxTrials(Table):
    """Each of those that lies on no crowd."""

    name = "box_trials"
    label = Column(CODE)
    p = Column(NUMBER)
    right = Column(FLAG)
    unit = Column(CODE)


class Objects(Table):
    """Each labelled box that is no crowd."""

    name = "objects"
    row = Column(COUNT)
    label = Column(CODE)
    unit = Column(CODE)
    found_at = Column(NUMBER, "the probability of the box that found it, or 0")


class NewImages(Table):
    """Each unlabelled image."""

    name = "new_images"
    unit = Column(CODE)
    barred = Column(TEXT, "why it may get no labels, or empty")


class BoxThresholds(Result):
    stage = Cutoffs.stage
    candidates: Candidates
    known: KnownCandidates
    trials: BoxTrials
    objects: Objects
    images: NewImages
    # For each class.
    thresholds: list[float]
    estimates: list[Estimate]
    overall: Estimate
    scope: Scope
    scope_chosen: bool
    models: int
    strict: bool


def fit_box_thresholds(
    fold: int | None,
    rows: Rows,
    duplicates: Duplicates,
    detectors: Detectors,
    folds: Folds,
    recipe: Recipe,
    iou: float,
) -> BoxThresholds:
    """With a `fold`: from that fold's detectors, and without its labelled images."""
    among, barred = detectors.coverage.labelled.scored, Barred(detectors.coverage)
    if fold is not None:
        among = among & (folds.trains_on(fold) if folds.in_time else folds.labelled.fold != fold)
        copies = duplicates.with_status(rows, "copy")[rows.unlabelled]
        barred = Barred(detectors.coverage, duplicate=copies, withheld=folds.withholds(fold))
    known, unit = _known(rows, detectors, folds, among, iou), new_units(rows, folds)
    new = _new(detectors, fold)
    if fold is None and not len(new.boxes):
        raise DataError("The files in detections.unlabelled hold no detections.")
    new = new.where(barred.eligible[new.boxes.image])
    scored, boxes = score_boxes(known, new, len(recipe.targets)), known.fused.boxes
    thresholds, estimates, overall = decide_boxes(
        scored, new.boxes.label, unit[new.boxes.image], recipe
    )
    margin = 0.0
    if len(new.boxes) and len(boxes):
        distance = shift_distance(np.sort(known.fused.score), np.sort(new.score))
        # An image's boxes are no independent sample.
        margin = shift_margin(
            distance, known.unit[np.unique(boxes.image)], unit[np.unique(new.boxes.image)]
        )
    candidates = _frame(new.boxes, score=new.score, p=scored.p, models=(new.ranks > 0).sum(axis=1))
    candidates[PLACE] = new.boxes.place
    candidates[[f"anchor_{side}" for side in PLACE]] = new.anchor
    objects = _frame(known.truth, unit=known.unit[known.truth.image], found_at=scored.found_at)
    trials = scored.trials
    reason = np.select(list(barred.reasons.values()), list(barred.reasons), "")
    return BoxThresholds(
        candidates=Candidates(candidates, len(new.boxes)),
        known=KnownCandidates(_frame(boxes, score=known.fused.score, p=scored.known_p)),
        trials=BoxTrials(
            {"label": scored.known_label, "p": trials.score}
            | {"right": trials.right, "unit": trials.unit}
        ),
        objects=Objects(objects[~known.crowd]),
        images=NewImages({"unit": unit, "barred": reason}, rows.counts.unlabelled),
        thresholds=thresholds.clip(max=NEVER).tolist(),
        estimates=[widened(estimate, margin) for estimate in estimates],
        overall=widened(overall, margin),
        scope=recipe.scope,
        scope_chosen=recipe.scope_chosen,
        models=len(detectors.models),
        strict=recipe.strict,
    )


def _frame(boxes: BoxSet, **columns: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"row": boxes.image, "label": boxes.label, **columns})


def _boxes(table: DetectionTable) -> BoxSet:
    return BoxSet(table.row, table.label, table.places())


def _known(
    rows: Rows, detectors: Detectors, folds: Folds, among: np.ndarray, iou: float
) -> KnownBoxes:
    tables = [model.labelled for model in detectors.models]
    fused = fuse([*map(_boxes, tables)], [ranks_among(t.score, t.score) for t in tables])
    given = rows.require_boxes()
    truth = BoxSet(given.table.row, given.labels(), given.table.places())
    kept = among[truth.image]
    return KnownBoxes(
        fused.where(among[fused.boxes.image]),
        truth.where(kept),
        given.table.crowd[kept],
        folds.labelled.unit,
        iou,
    )


def _new(detectors: Detectors, fold: int | None) -> Fused:
    found = [_of_model(model, fold) for model in detectors.models]
    return fuse([boxes for boxes, _ in found], [ranks for _, ranks in found])


def _of_model(model: ModelDetections, fold: int | None) -> tuple[BoxSet, np.ndarray]:
    boxes, own_fold = _boxes(model.unlabelled), model.unlabelled.fold
    ranks = ranks_among(model.labelled.score, model.unlabelled.score)
    if not model.per_fold:
        return boxes, ranks
    if fold is not None:
        return boxes.where(own_fold == fold), ranks[own_fold == fold]
    parts = [own_fold == each for each in range(len(model.fold_names))]
    merged = median_of_folds([boxes.where(own) for own in parts], [ranks[own] for own in parts])
    return merged.boxes, merged.score
