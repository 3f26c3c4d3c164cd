"""Small copies of images, for people to look at."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

from tasks.images.files import read_file


@dataclass(frozen=True)
class Outline:
    """A box to draw, in fractions of the image from its top left."""

    x: float
    y: float
    width: float
    height: float
    colour: str


def outline(xywh: Sequence[float], size: tuple[float, float] | None, colour: str) -> Outline:
    """The outline of a box in pixels on an image of that `size` or, without one, in fractions."""
    x, y, width, height = xywh
    image_width, image_height = size or (1, 1)
    return Outline(
        x / image_width, y / image_height, width / image_width, height / image_height, colour
    )


def preview(path: str | None, side: int, outlines: Sequence[Outline] = ()) -> bytes | None:
    """A JPEG of at most `side` pixels a side; None if the image can't be read."""
    from PIL import ImageDraw

    from tasks.formats.images import UnusableImage, open_image

    data = read_file(path) if path else None
    try:
        image = open_image(data or b"", side)
    except UnusableImage:
        return None
    image.thumbnail((side, side))
    for box in outlines:
        if not math.isfinite(box.x + box.y):
            continue
        left = box.x * image.width
        top = box.y * image.height
        corners = left, top, left + box.width * image.width, top + box.height * image.height
        ImageDraw.Draw(image).rectangle(corners, outline=box.colour, width=2)
    content = io.BytesIO()
    image.save(content, "JPEG", quality=80)
    return content.getvalue()


def data_address(content: bytes, image_format: str = "jpeg") -> str:
    return f"data:image/{image_format};base64,{base64.b64encode(content).decode()}"
