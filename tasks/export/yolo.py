"""Each fold as a `data.yaml` and trees of images and labels, as Ultralytics reads them."""

import json
from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import yaml

from tasks.dataset.boxes import PLACE
from tasks.export.box_members import BoxSet, fold_line
from tasks.export.files import file_names, image_files, place_images
from tasks.export.target import FinishedRun
from tasks.paths import IMAGE_ENDINGS
from tasks.problems import DataError, a_few

# As fractions of the image: what rounding explains.
ROUNDING = 1e-4
CHANGES = {
    "ignored": "Crowds and `ignore` boxes left out, as YOLO has no way to mark them",
    "cut": "Boxes cut at the image's edge, as Ultralytics would drop their images",
    "outside": "Boxes left out, as they have no area within their images",
    "outline": "Outlines written as boxes, as they are not one polygon that fills its box",
}


def export_yolo(run: FinishedRun, folder: Path, target: Path, copy: bool) -> str:
    data, files = BoxSet.of(run, "yolo"), image_files(run)
    # An id with no file's ending, such as `clip.12`, is a stem as a whole.
    endings = (*IMAGE_ENDINGS, ".txt", ".xml")
    stand_ins = {i: i if i.lower().endswith(endings) else f"{i}.txt" for i in data.images.index}
    names, used, lines = file_names(stand_ins | files), set(), [f"Wrote {target}"]
    changed: dict[str, set[tuple]] = {change: set() for change in CHANGES}
    for fold, parts in enumerate(data.folds()):
        top = folder / f"fold-{fold}"
        for name, part in parts.items():
            images, labels = top / "images" / name, top / "labels" / name
            images.mkdir(parents=True)
            labels.mkdir(parents=True)
            place_images(((files[i], images / names[i]) for i in part.ids if i in files), copy)
            texts = _label_texts(part.boxes, data, changed)
            for image in part.ids:
                (labels / f"{PurePosixPath(names[image]).stem}.txt").write_text(
                    texts.get(image, "")
                )
            used.update(part.ids)
        # Without `path`, Ultralytics starts from this file's folder, so the export can be moved.
        about = {name: f"images/{name}" for name in parts} | {
            "names": dict(enumerate(data.classes))
        }
        (top / "data.yaml").write_text(yaml.safe_dump(about, sort_keys=False), "ascii")
        lines.append(fold_line(fold, parts))
    lines += [f"{CHANGES[name]}: {len(boxes):,}." for name, boxes in changed.items() if boxes]
    if absent := len(used - files.keys()):
        lines.append(
            f"The run has no file for {absent:,} of the images. Put each in images/train or "
            "images/val, named as its label file is."
        )
    return "\n".join(lines)


def _label_texts(
    boxes: pd.DataFrame, data: BoxSet, changed: dict[str, set[tuple]]
) -> dict[str, str]:
    """Each image's label file. `changed` gathers the boxes that YOLO can't hold as they are."""
    images = data.images.loc[boxes.id]
    size = np.where(images[["pixels"]], images[["width", "height"]], 1.0)
    if len(unsized := images.index[~(size.min(axis=1) > 0)].unique()):
        raise DataError(
            f"YOLO's boxes are fractions of the image, but the size of {a_few(unsized, 3)} is "
            "unknown. Name the images in data.images and run again, or use --format coco."
        )
    places = boxes[PLACE].to_numpy(float)
    low, high = places[:, :2] / size, (places[:, :2] + places[:, 2:]) / size
    # A box may reach over the edge, if its centre and size stay from 0 to 1.
    cut = np.abs(np.hstack([(low + high) / 2, high - low]) - 0.5).max(axis=1) > 0.5 + ROUNDING
    low[cut], high[cut] = low[cut].clip(0, 1), high[cut].clip(0, 1)
    ignored = boxes.crowd.to_numpy(bool)
    outside = cut & ~ignored & ((high - low).min(axis=1) <= 0)
    kept = ~ignored & ~outside
    has_outline = kept & boxes.polygon.notna().to_numpy()
    rings = {
        box: ring
        for box, text in zip(np.flatnonzero(has_outline), boxes.polygon[has_outline], strict=True)
        if (ring := _ring(text, size[box], low[box], high[box]))
    }
    has_outline[list(rings)] = False
    marks = {"ignored": ignored, "cut": cut & kept, "outside": outside, "outline": has_outline}
    for change, marked in marks.items():
        changed[change].update(boxes[marked][["id", "label", *PLACE]].itertuples(False, None))

    ids, number = boxes.id.tolist(), {label: place for place, label in enumerate(data.classes)}
    # Ultralytics reads every line as a polygon once one of the file's is.
    outlined = {ids[box] for box in rings}
    labels, corners = boxes.label.tolist(), np.hstack([low, high]).tolist()
    texts: dict[str, list[str]] = defaultdict(list)
    for box in np.flatnonzero(kept):
        left, top, right, bottom = corners[box]
        if ids[box] in outlined:
            values = rings.get(box) or [left, top, right, top, right, bottom, left, bottom]
        else:
            values = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        texts[ids[box]].append(f"{number[labels[box]]} {' '.join(f'{v:.10g}' for v in values)}\n")
    return {image: "".join(lines) for image, lines in texts.items()}


def _ring(text: str, size: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[float] | None:
    """The outline in fractions, if it is one polygon within the image, and its box bounds it."""
    match json.loads(text):
        case [list(ring)] if len(ring) >= 6 and len(ring) % 2 == 0:
            points = np.array(ring, float).reshape(-1, 2) / size
            off = np.abs([points.min(axis=0) - low, points.max(axis=0) - high]).max()
            if off <= ROUNDING and np.abs(points - 0.5).max() <= 0.5 + ROUNDING:
                return points.ravel().tolist()
    return None
