"""Export each part as trees of images and labels, with a `data.yaml`, for Ultralytics."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import yaml

from tasks import progress
from tasks.export.files import file_names, image_files
from tasks.export.finished_run import FinishedRun
from tasks.export.image_store import ImageStore
from tasks.export.members import ExportPart, describe, parts_of
from tasks.export.names import file_or_stand_in
from tasks.kinds.boxes.export.blanking import Blanking
from tasks.kinds.boxes.export.members import RunBoxes, missing_outlines
from tasks.kinds.boxes.labels import PLACE

# Differences up to this fraction of the image are put down to rounding.
ROUNDING = 1e-4
CHANGES = {
    "cut": "Boxes cut at the image's edge, as Ultralytics would drop their images",
    "outside": "Boxes left out, as they have no area within their images",
    "outline": "Outlines written as boxes, as they are not one polygon that fills its box",
}


def export_yolo(run: FinishedRun, folder: Path, destination: Path, copy: bool | None) -> str:
    data = RunBoxes.of(run, "yolo")
    files = image_files(run)
    names = file_names(
        {image: file_or_stand_in(image, files.get(image)) for image in data.images.index}
    )
    store = ImageStore(run, folder, names, copy)
    blanking = Blanking(data)
    changed: dict[str, set[tuple]] = {change: set() for change in CHANGES}
    written_parts = []
    written_boxes = []
    left_out = set()
    scored_crowds = 0
    for part in progress.tracked("export", parts_of(run)):
        boxes = data.boxes_of(part)
        blanks = {}
        if part.name == "train":
            blanks = blanking.plan(boxes)
            unpaintable = {image for image in blanks if image not in files}
            left_out |= unpaintable
            part = replace(part, rows=part.rows[~part.rows.id.isin(unpaintable)])
        # Validation images are not painted, since paint around a box would give its position away.
        else:
            scored_crowds += boxes.crowd.sum()
        subfolder = "" if part.name == "test" else part.name
        images = folder / part.folder / "images" / subfolder
        labels = folder / part.folder / "labels" / subfolder
        images.mkdir(parents=True)
        labels.mkdir(parents=True)
        boxes = boxes[boxes.id.isin(part.rows.id)]
        texts = _label_texts(boxes, data, changed)
        written_boxes.append(boxes[~boxes.crowd])
        for image in part.rows.id:
            (labels / f"{PurePosixPath(names[image]).stem}.txt").write_text(texts.get(image, ""))
            if image in files:
                store.put(image, images, blanks.get(image))
        written_parts.append(part)
    _write_data_files(folder, written_parts, list(data.classes))

    lines = [f"Wrote {destination}", *describe(run, written_parts), *blanking.describe(files)]
    lines.append("Ultralytics needs a `val`, so all/data.yaml repeats `train`: ignore that score.")
    lines += [f"{CHANGES[name]}: {len(boxes):,}." for name, boxes in changed.items() if boxes]
    lines += missing_outlines(written_boxes)
    if scored_crowds:
        lines.append(
            "Crowds on validation and test images, where YOLO's score counts a detection as wrong "
            f"and that of --format coco does not: {scored_crowds:,}."
        )
    absent = len({image for part in written_parts for image in part.rows.id} - files.keys())
    if absent:
        lines.append(
            f"The run has no file for {absent:,} of the images. For each label file, and no other, "
            "put its image under the same name in the matching folder of images."
        )
    if left_out:
        lines.append(
            "Images left out of training, as they have a crowd or an `ignore` box and no file to "
            f"paint it in: {len(left_out):,}. Run with the images to keep them."
        )
    return "\n".join(lines)


def _write_data_files(folder: Path, parts: list[ExportPart], classes: list[str]) -> None:
    """Writes a data.yaml beside each training part.

    It has no `path`, so Ultralytics starts from the file's folder and the export can be moved.
    """
    test = {"test": "../test/images"} if any(part.name == "test" for part in parts) else {}
    training_parts = [part for part in parts if part.name == "train"]
    for part in training_parts:
        val = "images/train" if part.fold is None else "images/val"
        content = {"train": "images/train", "val": val, **test, "names": dict(enumerate(classes))}
        text = yaml.safe_dump(content, sort_keys=False)
        (folder / part.folder / "data.yaml").write_text(text, "ascii")


def _label_texts(
    boxes: pd.DataFrame, data: RunBoxes, changed: dict[str, set[tuple]]
) -> dict[str, str]:
    """Each image's label file. `changed` gathers the boxes that YOLO can't hold as they are."""
    top_left, bottom_right, size = data.in_fractions(boxes)
    # A box may reach over the edge, if its centre and size stay from 0 to 1.
    cut = (
        np.abs(np.hstack([(top_left + bottom_right) / 2, bottom_right - top_left]) - 0.5).max(
            axis=1
        )
        > 0.5 + ROUNDING
    )
    top_left[cut] = top_left[cut].clip(0, 1)
    bottom_right[cut] = bottom_right[cut].clip(0, 1)
    ignored = boxes.crowd.to_numpy(bool)
    outside = cut & ~ignored & ((bottom_right - top_left).min(axis=1) <= 0)
    kept = ~ignored & ~outside
    has_outline = kept & boxes.polygon.notna().to_numpy()
    rings = {}
    for box, text in zip(np.flatnonzero(has_outline), boxes.polygon[has_outline], strict=True):
        ring = _ring(text, size[box], top_left[box], bottom_right[box])
        if ring:
            rings[box] = ring
    loses_outline = has_outline.copy()
    loses_outline[list(rings)] = False
    marks = {"cut": cut & kept, "outside": outside, "outline": loses_outline}
    for change, marked in marks.items():
        changed[change].update(boxes[marked][["id", "label", *PLACE]].itertuples(False, None))

    ids = boxes.id.tolist()
    number = {label: index for index, label in enumerate(data.classes)}
    # Ultralytics reads every line as a polygon once one of the file's is.
    outlined = {ids[box] for box in rings}
    labels = boxes.label.tolist()
    corners = np.hstack([top_left, bottom_right]).tolist()
    texts: dict[str, list[str]] = defaultdict(list)
    for box in np.flatnonzero(kept):
        left, top, right, bottom = corners[box]
        if ids[box] in outlined:
            values = rings.get(box) or [left, top, right, top, right, bottom, left, bottom]
        else:
            values = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        coordinates = " ".join(f"{value:.10g}" for value in values)
        texts[ids[box]].append(f"{number[labels[box]]} {coordinates}\n")
    return {image: "".join(lines) for image, lines in texts.items()}


def _ring(
    text: str, size: np.ndarray, top_left: np.ndarray, bottom_right: np.ndarray
) -> list[float] | None:
    """The outline in fractions, if it is one polygon within the image, and its box bounds it."""
    match json.loads(text):
        case [list(ring)] if len(ring) >= 6 and len(ring) % 2 == 0:
            points = np.array(ring, float).reshape(-1, 2) / size
            mismatch = np.abs(
                [points.min(axis=0) - top_left, points.max(axis=0) - bottom_right]
            ).max()
            if mismatch <= ROUNDING and np.abs(points - 0.5).max() <= 0.5 + ROUNDING:
                return points.ravel().tolist()
    return None
