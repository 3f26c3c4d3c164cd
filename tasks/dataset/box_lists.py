"""Boxes written as the labelled table's own column of lists writes them."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from tasks.dataset.boxes import Spelling
from tasks.dataset.rows import Rows
from tasks.io.text import is_text


def spell_boxes(
    rows: Rows,
    image: np.ndarray,
    label: np.ndarray,
    places: np.ndarray,
    images: int,
    of_rows: np.ndarray | None = None,
) -> pa.ChunkedArray:
    """`images` cells, in the column's type. `image` is each box's cell, `label` its class's place.

    `of_rows` is each cell's place among all rows, by default that of each unlabelled row. It gives
    the images' sizes where the column holds fractions.
    """
    boxes = rows.require_boxes()
    spelling = boxes.spelling
    assert boxes.column and spelling
    if spelling.fractions:
        if of_rows is None and images != rows.counts.unlabelled:
            raise ValueError("Fractions need each cell's row.")
        at = (np.arange(rows.total)[rows.unlabelled] if of_rows is None else of_rows)[image]
        size = np.column_stack([boxes.images.width, boxes.images.height] * 2)[at]
        places = places / np.where(boxes.images.pixels[at, None], size, 1)
    cells: list[list[Any]] = [[] for _ in range(images)]
    for cell, place, numbers in zip(image, label, np.asarray(places, float).tolist(), strict=True):
        cells[cell].append(_box(spelling, boxes.classes[place], numbers))
    kind = rows.own_table("labelled").column(boxes.column).type
    plain = kind.value_type if pa.types.is_dictionary(kind) else kind
    if not is_text(plain):
        return pa.chunked_array([pa.array(cells, kind)])
    write = {"json": json.dumps, "python": repr, "words": spelling.between.join}[spelling.style]
    texts = [write(cell) if cell else spelling.none for cell in cells]
    return pa.chunked_array([pa.array(texts, plain).cast(kind)])


def _from_xywh(box: list[float], layout: str) -> tuple[float, float, float, float]:
    x, y, width, height = box
    if layout == "xyxy":
        return x, y, x + width, y + height
    if layout == "yolo":
        return x + width / 2, y + height / 2, width, height
    return x, y, width, height


def _box(spelling: Spelling, name: str, place: list[float]) -> Any:
    digits = None if spelling.whole else 6
    numbers = [round(number, digits) for number in _from_xywh(place, spelling.layout)]
    if spelling.style == "words":
        return " ".join([*[name] * spelling.named, *["1"] * spelling.scored, *map(str, numbers)])
    if not spelling.number_keys:
        return numbers
    values: list[Any] = [*numbers] if len(spelling.number_keys) == 4 else [numbers]
    box = dict(zip(spelling.number_keys, values, strict=True))
    if spelling.label_key:
        box[spelling.label_key] = int(name) if spelling.numbered and name.isdecimal() else name
    return box
