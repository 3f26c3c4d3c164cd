"""Each fold as two COCO files, over one folder of images."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from tasks.export.box_members import BoxSet, Part, fold_line
from tasks.export.files import UNSAFE, file_names, image_files, place_images
from tasks.export.target import FinishedRun
from tasks.paths import is_image
from tasks.problems import DataError, a_few, counted


def export_coco(run: FinishedRun, folder: Path, target: Path, copy: bool) -> str:
    data, files = BoxSet.of(run, "coco"), image_files(run)
    entries, used, lines = _image_entries(data.images, files), set(), [f"Wrote {target}"]
    for fold, parts in enumerate(data.folds()):
        (folder / f"fold-{fold}").mkdir()
        for name, part in parts.items():
            document = {
                "info": {"description": f"labelfold, fold {fold}, {name}"},
                "licenses": [],
                "categories": [{"id": n, "name": label} for label, n in data.classes.items()],
                "images": [entries[image] for image in part.ids],
                "annotations": _annotations(part, data, entries),
            }
            (folder / f"fold-{fold}" / f"{name}.json").write_text(json.dumps(document), "ascii")
            used.update(part.ids)
        lines.append(fold_line(fold, parts))
    present = sorted(used & files.keys())
    place_images(((files[i], folder / "images" / entries[i]["file_name"]) for i in present), copy)
    if present:
        lines.append("Each file_name is a path below images/.")
    if absent := len(used) - len(present):
        lines.append(f"The run has no file for {counted(absent, 'image')}: file_name is the id.")
    if unsized := sum("width" not in entries[image] for image in used):
        lines.append(f"{counted(unsized, 'image')} of unknown size lack width and height.")
    if run.summary.labels:
        lines.append("Pseudo-boxes with the status `ignore` have iscrowd = 1.")
    return "\n".join(lines)


def _image_entries(images: pd.DataFrame, files: dict[str, str]) -> dict[str, dict[str, Any]]:
    """Images keep their ids and names where those can serve."""
    given = pd.to_numeric(images.number.where(images.number.str.fullmatch(r"\d{1,15}")))
    taken = given.isna() | given.duplicated()
    numbers = given.mask(taken, given.fillna(0).max() + taken.cumsum()).astype(int)
    are_paths = all(map(_is_plain_path, files)) and len({*map(str.casefold, files)}) == len(files)
    names = {} if are_paths else file_names(files)
    return {
        image: {"id": number, "file_name": names.get(image, image)}
        | ({"width": round(width), "height": round(height)} if width > 0 and height > 0 else {})
        for image, number, width, height in zip(
            images.index, numbers, images.width, images.height, strict=True
        )
    }


def _is_plain_path(name: str) -> bool:
    steps = name.split("/")
    is_safe = all(steps) and not any(map(UNSAFE.search, steps))
    return is_safe and is_image(PurePosixPath(name).name)


def _annotations(part: Part, data: BoxSet, images: dict[str, dict[str, Any]]) -> list[Any]:
    if len(unsized := part.boxes.id[~part.boxes.id.map(data.images.pixels).astype(bool)].unique()):
        raise DataError(
            f"COCO's boxes are in pixels, but the size of {a_few(unsized, 3)} is unknown. Put the "
            "images beside their labels and run again, or use --format yolo."
        )
    found = []
    # pycocotools takes a match with an annotation of id 0 for a miss.
    for number, box in enumerate(part.boxes.itertuples(), 1):
        outline = json.loads(box.polygon) if isinstance(box.polygon, str) else []
        rings = outline if isinstance(outline, list) else []
        found.append(
            {
                "id": number,
                "image_id": images[box.id]["id"],
                "category_id": data.classes[box.label],
                "bbox": [box.x, box.y, box.width, box.height],
                "area": sum(map(_area, rings)) or box.width * box.height,
                "iscrowd": int(box.crowd),
                "segmentation": outline,
            }
        )
    return found


def _area(ring: Any) -> float:
    if not isinstance(ring, list) or len(ring) % 2:
        return 0.0
    x, y = np.array(ring, float).reshape(-1, 2).T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)
