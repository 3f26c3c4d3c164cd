"""Labelled boxes, in one form whatever format they came in. A row is then an image."""

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from tasks.engine.tables import COUNT, FLAG, NUMBER, TEXT, ArrowColumn, Column, Table
from tasks.io.text import positions

PLACE = ["x", "y", "width", "height"]


class Placed(Table):
    """Boxes: in pixels from the image's top left, or in fractions where no size is known."""

    x = Column(NUMBER, "from the left, in pixels; in fractions where no size is known", filled=True)
    y = Column(NUMBER, "from the top", filled=True)
    width = Column(NUMBER, filled=True, within=(0, 1e9))
    height = Column(NUMBER, filled=True, within=(0, 1e9))

    def places(self) -> np.ndarray:
        """Boxes by x, y, width and height."""
        return self.to_pandas(PLACE).to_numpy()


class BoxTable(Placed):
    """Each labelled box."""

    name, published = "boxes", True
    id = ArrowColumn(TEXT, "its image's", filled=True)
    label = ArrowColumn(TEXT, filled=True)
    crowd = Column(FLAG, "a crowd or a difficult object: a detection on it counts neither way")
    row = Column(COUNT, "its image's place among the labelled rows, from 0", filled=True)
    polygon = ArrowColumn(TEXT, "its outline, as COCO's `segmentation` in JSON; null if none")


class BoxImages(Table):
    """Each labelled image of a detection set, then each unlabelled one."""

    name, published = "stages/box_images", True
    id = ArrowColumn(TEXT, filled=True)
    width = Column(NUMBER, "NaN if unknown")
    height = Column(NUMBER)
    pixels = Column(FLAG, "its boxes are in pixels, not in fractions")
    number = ArrowColumn(TEXT, "its `id` in a COCO file")


class BoxClasses(Table):
    """Each class of boxes, also one that is declared and has none."""

    name, published = "stages/box_classes", True
    label = ArrowColumn(TEXT, filled=True)
    number = Column(COUNT, "its category id in a COCO file, or else its place from 0")


class Boxes(BaseModel):
    table: BoxTable
    images: BoxImages
    numbered: BoxClasses
    classes: list[str]

    def labels(self) -> np.ndarray:
        """Each box's place among the classes."""
        return positions(self.table.label, pa.chunked_array([self.classes], TEXT))
