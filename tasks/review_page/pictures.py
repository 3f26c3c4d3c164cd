"""A row's picture for the review page, with any outline on it, whole or from close up."""

import hashlib
import io
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageOps

from tasks.formats.images import open_image
from tasks.images.files import read_file
from tasks.images.previews import Outline
from tasks.problems import DataError

LONGEST_EDGE = 1200
# A close-up has this share of the outline's longer side around it.
MARGIN = 0.5
# For a close-up, a large image keeps at least this many pixels a side.
CLOSE_UP_DETAIL = 3000


@dataclass(frozen=True)
class Picture:
    file: str
    sha256: str
    outline: Outline | None = None

    def jpeg(self, close_up: bool) -> bytes:
        content = read_file(self.file)
        if content is None:
            raise DataError(f"{self.file} is missing or can't be read. Put it back, and reload.")
        # The answer is tied to the image that the run read, so no other may be shown.
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise DataError(f"{self.file} has changed since the run. Press Update.")
        image = open_image(content, CLOSE_UP_DETAIL if close_up else LONGEST_EDGE)
        if self.outline:
            image = _with_outline(image, self.outline, close_up)
        image.thumbnail((LONGEST_EDGE, LONGEST_EDGE))
        result = io.BytesIO()
        image.save(result, "JPEG", quality=92, subsampling=0)
        return result.getvalue()


def _with_outline(image: Image.Image, outline: Outline, close_up: bool) -> Image.Image:
    x = outline.x * image.width
    y = outline.y * image.height
    width = outline.width * image.width
    height = outline.height * image.height
    if close_up:
        margin = max(MARGIN * max(width, height), 8)
        # A margin past the image's edges would make a large box look smaller, not larger.
        left, right = _inside(x - margin, x + width + margin, image.width)
        top, bottom = _inside(y - margin, y + height + margin, image.height)
        image = image.crop((left, top, right, bottom))
        x -= left
        y -= top
    # Drawn after scaling, the line is as thick on a small image as on a large one.
    scale = LONGEST_EDGE / max(image.size)
    image = ImageOps.contain(image, (LONGEST_EDGE, LONGEST_EDGE))
    left, top, right, bottom = (round(scale * edge) for edge in (x, y, x + width, y + height))
    # Two colours show on any background. Both are drawn outwards, so they hide nothing inside.
    for colour, reach in (("black", 12), (outline.colour, 8)):
        corners = left - reach, top - reach, right + reach, bottom + reach
        ImageDraw.Draw(image).rectangle(corners, outline=colour, width=reach)
    return image


def _inside(start: float, end: float, length: int) -> tuple[int, int]:
    """The part of a span that lies on the image. It is at least one pixel long."""
    first = min(max(round(start), 0), length - 1)
    return first, max(min(round(end), length), first + 1)
