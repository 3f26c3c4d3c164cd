"""Pseudo-label writing for boxes: labels, boxes to ignore, and the images to train on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.dataset.boxes import PLACE, Placed
from tasks.dataset.rows import Rows
from tasks.engine.checks import one_of
from tasks.engine.results import Result
from tasks.engine.tables import CODE, COUNT, FLAG, TEXT, ArrowColumn, Column, Table
from tasks.labels.box_tables import (
    BoxesByFoldTable,
    ImagesByFoldTable,
    PseudoBoxTable,
    PseudoImageTable,
)
from tasks.labels.box_thresholds import BoxThresholds
from tasks.labels.drift import Drift
from tasks.labels.notices import estimate_notices, missed_notices
from tasks.labels.table import reason_counts
from tasks.labels.writing import Labels, by_class
from tasks.methods.boxes.labeller import IGNORED_FROM, INCOMPLETE_FROM, with_recall
from tasks.methods.boxes.matching import match
from tasks.methods.boxes.overlap import BoxSet
from tasks.settings.sections import LabelSettings
from tasks.summary import BoxSummary, Estimate, LabelSummary, Rules

# A box that overlaps an answered one by this IoU takes its answer.
SAME_BOX = 0.8


class AnsweredBoxes(Placed):
    """Each candidate that a person has judged."""

    name = "answered_boxes"
    candidate = Column(COUNT)
    row = Column(COUNT)
    label = Column(CODE)
    right = Column(FLAG)


class BoxIds(Table):
    """Each candidate that can be asked about."""

    name = "box_ids"
    candidate = Column(COUNT)
    id = ArrowColumn(TEXT)


class Checked(Result):
    """What a spot check of the boxes found."""

    stage = "review"
    answered: AnsweredBoxes
    ids: BoxIds
    thresholds: list[float]
    # Of the labels that have no answer.
    unanswered: LabelSummary


class BoxLabels(Result):
    stage = Labels.stage
    boxes: PseudoBoxTable
    table: PseudoImageTable
    boxes_by_fold: BoxesByFoldTable | None
    images_by_fold: ImagesByFoldTable | None
    summary: LabelSummary


def published_boxes(fitted: BoxThresholds) -> pd.DataFrame:
    """The candidates that are labels or boxes to ignore, before any answer."""
    boxes = fitted.candidates.to_pandas()
    return boxes[boxes.p >= np.minimum(fitted.thresholds, IGNORED_FROM)[boxes.label]]


def score_order(boxes: pd.DataFrame) -> np.ndarray:
    """Each box's number among those of its image and class, from 1 for the highest score."""
    ranks = boxes.groupby(["row", "label"]).score.rank(method="first", ascending=False)
    return np.array(ranks, int)


def box_ids(rows: Rows, boxes: pd.DataFrame, numbers: np.ndarray) -> list[str]:
    """`image [class #number x y width height]`: enough to find the box again by its overlap."""
    images = rows.ids("unlabelled").take(boxes.row.to_numpy()).to_pylist()
    classes, coordinates = rows.require_boxes().classes, boxes[PLACE].to_numpy().tolist()
    return [
        f"{image} [{classes[label]} #{number} {' '.join(f'{side:.6g}' for side in sides)}]"
        for image, label, number, sides in zip(
            images, boxes.label, numbers, coordinates, strict=True
        )
    ]


def first_summary(rows: Rows, fitted: BoxThresholds, settings: LabelSettings) -> LabelSummary:
    """Before any answer."""
    classes = by_class(rows.require_boxes().classes, fitted.estimates)
    return LabelSummary(
        rule="precision",
        rows=rows.counts.unlabelled,
        scope=fitted.scope,
        scope_chosen=fitted.scope_chosen,
        classes=classes,
        overall=fitted.overall,
        rules=Rules(vote={}, precision=classes),
        reasons={},
        shares=None,
        undermined_by=[],
        models=fitted.models,
        per_fold=False,
    )


def write_box_labels(
    rows: Rows,
    fitted: BoxThresholds,
    by_fold: Sequence[BoxThresholds],
    drift: Drift,
    checked: Checked | None,
    settings: LabelSettings,
) -> BoxLabels:
    names, drop = rows.require_boxes().classes, settings.incomplete == "drop"
    raised = np.array(checked.thresholds if checked else [0.0] * len(names))
    thresholds, label = np.maximum(fitted.thresholds, raised), fitted.candidates.label
    verdict = np.full(len(label), np.nan)
    if checked:
        verdict[checked.answered.candidate] = checked.answered.right
    boxes, images = _tables(
        rows, fitted, thresholds, verdict, drop, checked.ids if checked else None
    )
    each_fold = [
        _tables(rows, fold, np.maximum(fold.thresholds, raised), _verdicts(fold, checked), drop)
        for fold in by_fold
    ]

    before = first_summary(rows, fitted, settings)
    unanswered = checked.unanswered if checked else before
    taken = _is_label(fitted, thresholds, verdict)
    objects, unit = fitted.objects.to_pandas(), fitted.images.unit[fitted.candidates.row]
    objects["found"] = objects.found_at >= thresholds[objects.label]

    def completed(estimate: Estimate, members: np.ndarray, known: pd.DataFrame) -> Estimate:
        estimate = _with_confirmed(estimate, int(np.sum(members & (verdict == 1))))
        return with_recall(
            estimate, known.found.to_numpy(), known.unit.to_numpy(), unit[members & taken]
        )

    overall = completed(unanswered.overall or fitted.overall, label >= 0, objects)
    missed = _missed(fitted, objects, thresholds, drop)
    keys = {
        "classes": {
            name: completed(
                unanswered.classes[name], label == index, objects[objects.label == index]
            )
            for index, name in enumerate(names)
        },
        "overall": overall,
        "reasons": reason_counts(images),
        "undermined_by": ["drift"] * (drift.summary.alarm and overall.basis != "spot-check"),
        "per_fold": bool(by_fold),
        "boxes": BoxSummary(
            images=images["reason"].null_count,
            labels=images["boxes"].filter(images["reason"].is_null()).to_numpy().sum(),
            ignored=len(boxes) - int(taken.sum()),
            missed=missed[0],
            unmarked=missed[1],
        ),
    }
    summary = unanswered.model_copy(update=keys)
    return BoxLabels(
        boxes=PseudoBoxTable(boxes, len(boxes), [one_of("label", names)]),
        table=PseudoImageTable(images, rows.counts.unlabelled),
        boxes_by_fold=BoxesByFoldTable(_stacked([b for b, _ in each_fold])) if by_fold else None,
        images_by_fold=ImagesByFoldTable(_stacked([i for _, i in each_fold])) if by_fold else None,
        summary=summary,
        notices=estimate_notices(before.classes, fitted.overall, "", "box")
        + missed_notices(summary, [fold.overall.count for fold in by_fold]),
    )


def _is_label(fitted: BoxThresholds, thresholds: np.ndarray, verdict: np.ndarray) -> np.ndarray:
    """A person's verdict decides where there is one, and else the class's threshold."""
    sure = fitted.candidates.p >= thresholds[fitted.candidates.label]
    return np.where(np.isnan(verdict), sure, verdict == 1)


def _tables(
    rows: Rows,
    fitted: BoxThresholds,
    thresholds: np.ndarray,
    verdict: np.ndarray,
    drop: bool,
    asked: BoxIds | None = None,
) -> tuple[pa.Table, pa.Table]:
    table, size = fitted.candidates.to_pandas(), rows.counts.unlabelled
    row, label = table.row.to_numpy(), table.label.to_numpy()
    p = np.where(np.isnan(verdict), table.p, verdict)
    taken = _is_label(fitted, thresholds, verdict)
    missed, barred = np.bincount(row, p * ~taken, size), fitted.images.barred
    reason = np.select(
        [barred != "", np.full(size, not taken.any()), drop & (missed >= INCOMPLETE_FROM)],
        [barred, "target-unreachable", "incomplete"],
        "",
    )
    images = {
        "id": rows.ids("unlabelled"),
        "boxes": np.bincount(row[taken], minlength=size),
        "expected_missed": missed,
        "reason": pa.array(reason, TEXT, mask=reason == ""),
    }
    shown = np.flatnonzero(taken | (p >= IGNORED_FROM))
    ids = np.empty(len(table), object)
    ids[shown] = box_ids(rows, table.iloc[shown], score_order(table.iloc[shown]))
    if asked:
        ids[asked.candidate] = asked.id.to_numpy()
    shown = shown[np.lexsort([-p[shown], row[shown]])]
    boxes = {
        "id": rows.ids("unlabelled").take(row[shown]),
        "label": pa.array(rows.require_boxes().classes, TEXT).take(label[shown]),
        **{side: table[side].to_numpy()[shown] for side in PLACE},
        "p": p[shown],
        "models": table.models.to_numpy()[shown],
        "status": pa.array(["ignore", "label"]).take(taken[shown].astype(np.int8)),
        "box_id": pa.array(ids[shown], TEXT),
    }
    return pa.table(boxes), pa.table(images)


def _verdicts(fitted: BoxThresholds, checked: Checked | None) -> np.ndarray:
    p = fitted.candidates.p
    if not checked:
        return np.full(len(p), np.nan)
    answered = checked.answered
    judged = BoxSet(answered.row, answered.label, answered.places())
    matched = match(fitted.candidates.boxes(), p, judged, np.zeros(len(judged), bool), SAME_BOX)
    return np.append(answered.right, np.nan)[matched]


def _stacked(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(
        table.add_column(1, "fold", pa.repeat(fold, len(table)))
        for fold, table in enumerate(tables)
    )


def _with_confirmed(labels: Estimate, confirmed: int) -> Estimate:
    """Boxes that a person found right stay labels, and add nothing to the wrong ones."""
    if not confirmed:
        return labels
    count = labels.count + confirmed
    shares = {"precision": labels.precision, "low": labels.low, "high": labels.high}
    if not labels.count:
        return labels.with_keys(count=count, expected_wrong=0.0, **dict.fromkeys(shares, 1.0))
    wrong = labels.count / count
    raised = {key: 1 - (1 - share) * wrong for key, share in shares.items() if share is not None}
    return labels.with_keys(count=count, **raised)


def _missed(
    fitted: BoxThresholds, objects: pd.DataFrame, thresholds: np.ndarray, drop: bool
) -> tuple[float | None, float | None]:
    """The shares of objects with no label, and with no box at all, on labelled images that stay."""
    known = fitted.known.to_pandas()
    doubt = known.p.where(known.p < thresholds[known.label], 0).groupby(known.row).sum()
    kept = objects[~objects.row.isin(doubt.index[drop & (doubt >= INCOMPLETE_FROM)])]
    if not len(kept):
        return None, None
    return (~kept.found).mean(), (~kept.found & (kept.found_at < IGNORED_FROM)).mean()
