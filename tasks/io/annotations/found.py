"""What any format yields: images, their boxes, and what is wrong with them."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tasks import limits
from tasks.io.proportion import too_many
from tasks.problems import DataError, Notice

NAMED = 10


@dataclass
class Collected:
    """Boxes as they are read. As text, `where` is a box's file and line, for messages."""

    image: array = field(default_factory=lambda: array("q"))
    label: list[str] = field(default_factory=list)
    numbers: array = field(default_factory=lambda: array("d"))
    crowd: list[bool] = field(default_factory=list)
    # Each is COCO's `segmentation`, in JSON.
    polygon: list[str | None] = field(default_factory=list)
    faults: list[tuple[object, str]] = field(default_factory=list)
    empty: list[object] = field(default_factory=list)

    def add(
        self,
        where: object,
        image: int,
        label: str,
        place: Sequence[float],
        crowd: bool = False,
        polygon: str | None = None,
    ) -> None:
        """`place` is x, y, width and height."""
        x, y, width, height = place
        if not abs(x) + abs(y) + abs(width) + abs(height) < limits.COORDINATE:  # NaN fails too.
            self.refuse(where, f"a coordinate is missing or over {limits.COORDINATE:,}")
        elif width < 0 or height < 0:
            self.refuse(where, "the box has a negative width or height")
        elif not width or not height:
            self.empty.append(where)
        else:
            self.image.append(image)
            self.label.append(label)
            self.numbers.extend(place)
            self.crowd.append(crowd)
            self.polygon.append(polygon)

    def refuse(self, where: object, problem: str) -> None:
        self.faults.append((where, problem))

    @property
    def places(self) -> np.ndarray:
        return np.array(self.numbers).reshape(-1, 4)

    def checked(self) -> list[Notice]:
        """A broken box stops the run: left out, its object would be taught as background."""
        if self.faults:
            more = len(self.faults) - NAMED
            rest = [f"And {more:,} more."] if more > 0 else []
            lines = [f"{where}: {problem}." for where, problem in self.faults[:NAMED]]
            raise DataError("\n".join(lines + rest))
        if not self.empty:
            return []
        named = "; ".join(map(str, self.empty[:NAMED])) + (
            " and more" if len(self.empty) > NAMED else ""
        )
        total = len(self.empty) + len(self.label)
        message = f"Boxes with no area left out: {len(self.empty):,} of {total:,} ({named})."
        return [Notice("empty-boxes", message, stops=too_many(len(self.empty), total))]


@dataclass
class Annotations:
    # For each image: its id or the path that gives it, its file if found, and further columns.
    names: list[str]
    files: list[str | None]
    records: list[dict[str, Any]]
    boxes: Collected
    # Each class and its number, in order.
    classes: dict[str, int]
    fractions: bool = False
    # The files number the classes themselves.
    declares_classes: bool = False
    # COCO's image ids.
    numbers: list[str | None] | None = None
    notices: list[Notice] = field(default_factory=list)


def around(outline: Sequence[float]) -> tuple[float, float, float, float]:
    """The box around points given as x, y, x, y, ..."""
    xs, ys = outline[::2], outline[1::2]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def as_xywh(numbers: Sequence[float], layout: str) -> tuple[float, float, float, float]:
    a, b, c, d = numbers
    if layout == "xyxy":
        return a, b, c - a, d - b
    return (a - c / 2, b - d / 2, c, d) if layout == "yolo" else (a, b, c, d)


def from_xywh(place: Sequence[float], layout: str) -> tuple[float, float, float, float]:
    x, y, width, height = place
    if layout == "xyxy":
        return x, y, x + width, y + height
    if layout == "yolo":
        return x + width / 2, y + height / 2, width, height
    return x, y, width, height


def numbered(labels: Sequence[str]) -> dict[str, int]:
    """Classes for a format that declares none."""
    names = sorted(set(labels), key=lambda name: (name.isdecimal() and len(name), name))
    return {name: place for place, name in enumerate(names)}
