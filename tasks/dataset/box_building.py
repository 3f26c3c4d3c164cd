"""The stored tables of boxes, from what a format gave and the images' sizes."""

import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tasks import limits
from tasks.dataset.boxes import PLACE, BoxClasses, Boxes, BoxImages, BoxTable
from tasks.dataset.classes import join_box_classes
from tasks.dataset.layout import Layout
from tasks.dataset.opening import Opened
from tasks.io.proportion import too_many
from tasks.io.sheet import Sheet
from tasks.io.text import TEXT
from tasks.paths import filesystem
from tasks.problems import DataError, Notice, a_few

SIZE_COLUMNS = [(f"{of}width", f"{of}height") for of in ("image_", "img_", "")]


def build_boxes(
    opened: Opened, ids: pa.ChunkedArray, files: list[str | None] | None, layout: Layout
) -> Boxes:
    sheets, found = opened.sheets, opened.annotations
    own = found[0]
    assert own
    limits.require_at_most(len(own.classes), limits.CLASSES, f"Classes in {sheets[0].path}")
    strays, stray_numbers = join_box_classes(own, sheets[0].path, layout.apart, opened.notices)
    row, places, polygons = np.array(own.boxes.image), own.boxes.places, own.boxes.polygon
    if not len(row):
        raise DataError(f"{sheets[0].path} holds no boxes. Name the annotations in data.labelled.")
    size = np.concatenate([_stated_sizes(sheet) for sheet in sheets])
    if np.allclose(size[row], places[:, 2:]) and not own.names:  # The boxes' sizes, that is.
        size[: sheets[0].rows] = np.nan
    for index in np.flatnonzero(np.isnan(size).any(axis=1)):
        size[index] = _header_size(files[index] if files else None)
    pixels = ~np.isnan(size[:, 0]) | (not own.fractions)
    if own.fractions:
        scale = np.where(pixels[:, None], size, 1)[row]
        places = places * np.tile(scale, 2)
        polygons = [p and _scaled(p, by) for p, by in zip(polygons, scale, strict=True)]
    opened.notices += _boxes_outside(sheets[0].path, places, size[row], ids.take(row))
    numbers = [
        number
        for sheet, side in zip(sheets, found, strict=True)
        for number in (side and side.numbers) or [None] * sheet.rows
    ]
    table = {
        "id": ids.take(row),
        "label": pa.array(own.boxes.label, TEXT),
        **dict(zip(PLACE, places.T, strict=True)),
        "crowd": own.boxes.crowd,
        "row": row,
        "polygon": pa.array(polygons, TEXT),
    }
    images = {"id": ids, "width": size[:, 0], "height": size[:, 1], "pixels": pixels}
    return Boxes(
        table=BoxTable(pa.table(table).take(np.argsort(row, kind="stable")), len(row)),
        images=BoxImages(images | {"number": pa.array(numbers, TEXT)}, len(ids)),
        numbered=BoxClasses({"label": [*own.classes], "number": [*own.classes.values()]}),
        classes=[*own.classes],
        joined_classes=strays,
        joined_numbers=stray_numbers,
        column=layout.data.boxes[0] if layout.data.boxes and opened.spelling else None,
        spelling=opened.spelling,
    )


def _boxes_outside(
    path: str, places: np.ndarray, size: np.ndarray, image: pa.ChunkedArray
) -> list[Notice]:
    start, extent = places[:, :2], places[:, 2:]
    inside = ((np.minimum(start + extent, size) - start.clip(0)).clip(0) / extent).prod(axis=1)
    # Corners that are read as sizes still start inside the image, but reach far beyond it.
    misread = too_many(int(np.sum(inside < 0.5)), int(np.sum(~np.isnan(inside))))
    if not (outside := inside < 0.5 if misread else inside == 0).any():
        return []
    extent_outside = "mostly" if misread else "wholly"
    message = (
        f"{path}: {outside.sum():,} of {len(places):,} boxes lie {extent_outside} "
        f"outside their image, on {a_few(pc.unique(image.filter(outside))[:6].to_pylist())}. "
    )
    fix = "Check data.box_format and the images' sizes." if misread else "They are kept."
    return [Notice("boxes-outside", message + fix, stops=misread)]


def _stated_sizes(sheet: Sheet) -> np.ndarray:
    for names in SIZE_COLUMNS:
        if all(map(sheet.find, names)):
            sides = [pd.to_numeric(sheet.text(n).to_pandas(), errors="coerce") for n in names]
            size = np.column_stack(sides).astype(float)
            return np.where(((size > 0) & (size < np.inf)).all(axis=1, keepdims=True), size, np.nan)
    return np.full((sheet.rows, 2), np.nan)


def _header_size(path: str | None) -> tuple[float, float]:
    """Scanning reports an image that can't be read."""
    from tasks.io.images import UnusableImage, image_size

    if path:
        with suppress(UnusableImage, FileNotFoundError, PermissionError, IsADirectoryError):
            return image_size(filesystem(path).head(path, limits.IMAGE_BYTES))
    return np.nan, np.nan


def _scaled(polygon: str, size: np.ndarray) -> str:
    parts = [(np.reshape(part, (-1, 2)) * size).ravel().round(9) for part in json.loads(polygon)]
    return json.dumps([part.tolist() for part in parts], separators=(",", ":"))
