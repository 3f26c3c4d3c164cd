"""Export each part as a COCO file. The parts share one folder of images."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from tasks import progress
from tasks.export.files import file_names, image_files
from tasks.export.finished_run import FinishedRun
from tasks.export.image_store import ImageStore
from tasks.export.members import describe, parts_of
from tasks.export.names import UNSAFE, coco_ids, first_category
from tasks.kinds.boxes.export.blanking import Blanking
from tasks.kinds.boxes.export.members import RunBoxes, missing_outlines
from tasks.paths import is_image
from tasks.problems import DataError, a_few, counted


def export_coco(run: FinishedRun, folder: Path, destination: Path, copy: bool | None) -> str:
    data = RunBoxes.of(run, "coco")
    files = image_files(run)
    parts = parts_of(run)
    entries = _image_entries(data.images, files)
    blanking = Blanking(data)
    store = ImageStore(run, folder, {image: entries[image]["file_name"] for image in files}, copy)
    assert run.summary.rows
    has_coco_ids = data.images.number[: run.summary.rows.labelled].notna().any()
    lowest = min(data.classes.values())
    shift = first_category(lowest, has_coco_ids) - lowest
    categories = {label: number + shift for label, number in data.classes.items()}
    used_images = set()
    unpainted = set()
    written_boxes = []
    for part in progress.tracked("export", parts):
        boxes = data.boxes_of(part)
        blanks = {}
        # Evaluation honours iscrowd, but most trainers drop such boxes, so those are painted over.
        if part.name == "train":
            has_file = boxes.id.isin(files)
            blanks = blanking.plan(boxes[has_file])
            unpainted.update(boxes.id[boxes.crowd & ~has_file])
        image_entries = []
        for image in part.rows.id:
            entry = entries[image]
            if image in files:
                entry = entry | {"file_name": store.keep(image, blanks.get(image))}
            image_entries.append(entry)
        document = {
            "info": {"description": f"labelfold, {part.folder}, {part.name}"},
            "licenses": [],
            "categories": [{"id": number, "name": label} for label, number in categories.items()],
            "images": image_entries,
            "annotations": _annotations(boxes, data, entries, categories),
        }
        (folder / part.folder).mkdir(exist_ok=True)
        (folder / part.folder / f"{part.name}.json").write_text(json.dumps(document), "ascii")
        used_images.update(part.rows.id)
        written_boxes.append(boxes)
    lines = [f"Wrote {destination}", *describe(run, parts), *blanking.describe(files)]
    lines += missing_outlines(written_boxes)
    numbered_zero = [label for label in data.labelled.label.unique() if categories[label] == 0]
    if numbered_zero:
        lines.append(
            f"{a_few(numbered_zero)} keeps your category id 0, which torchvision's detectors take "
            "for background. For those, number the categories of your COCO file from 1."
        )
    if used_images & files.keys():
        lines.append("Each file_name is a path below images/.")
    absent = len(used_images - files.keys())
    if absent:
        lines.append(f"The run has no file for {counted(absent, 'image')}: file_name is the id.")
    if unpainted:
        lines.append(
            f"Crowds and `ignore` boxes on {len(unpainted):,} of those only have iscrowd = 1, "
            "which most trainers take for background. Run with the images to have them painted."
        )
    unsized = sum("width" not in entries[image] for image in used_images)
    if unsized:
        lines.append(f"{counted(unsized, 'image')} of unknown size lack width and height.")
    return "\n".join(lines)


def _image_entries(images: pd.DataFrame, files: dict[str, str]) -> dict[str, dict[str, Any]]:
    """COCO's entry for each image, by id. An image keeps its number and name if they are valid."""
    given_ids = [number if isinstance(number, str) else None for number in images.number]
    numbers = coco_ids(images.index.tolist(), given_ids)
    are_paths = all(map(_is_plain_path, files)) and len({*map(str.casefold, files)}) == len(files)
    names = {} if are_paths else file_names(files)
    entries: dict[str, dict[str, Any]] = {}
    for image, number, width, height in zip(
        images.index, numbers, images.width, images.height, strict=True
    ):
        entries[image] = {"id": number, "file_name": names.get(image, image)}
        if width > 0 and height > 0:
            entries[image] |= {"width": round(width), "height": round(height)}
    return entries


def _is_plain_path(name: str) -> bool:
    steps = name.split("/")
    is_safe = all(steps) and not any(map(UNSAFE.search, steps))
    return is_safe and is_image(PurePosixPath(name).name)


def _annotations(
    boxes: pd.DataFrame,
    data: RunBoxes,
    images: dict[str, dict[str, Any]],
    categories: dict[str, int],
) -> list[Any]:
    unsized = boxes.id[~boxes.id.map(data.images.pixels).astype(bool)].unique()
    if len(unsized):
        raise DataError(
            f"COCO's boxes are in pixels, but the size of {a_few(unsized, 3)} is unknown. Put the "
            "images beside their labels and run again, or use --format yolo."
        )
    annotations = []
    # pycocotools takes a match with an annotation of id 0 for a miss.
    for number, box in enumerate(boxes.itertuples(), 1):
        outline = json.loads(box.polygon) if isinstance(box.polygon, str) else []
        rings = outline if isinstance(outline, list) else []
        annotations.append(
            {
                "id": number,
                "image_id": images[box.id]["id"],
                "category_id": categories[box.label],
                "bbox": [box.x, box.y, box.width, box.height],
                "area": sum(map(_area, rings)) or box.width * box.height,
                "iscrowd": int(box.crowd),
                "segmentation": outline,
            }
        )
    return annotations


def _area(ring: Any) -> float:
    """A polygon's area, by the shoelace formula."""
    if not isinstance(ring, list) or len(ring) % 2:
        return 0.0
    x, y = np.array(ring, float).reshape(-1, 2).T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)
