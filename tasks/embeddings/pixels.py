"""An image file as the pixels that a network takes. Decoding processes import this file."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tasks.images.files import read_file

if TYPE_CHECKING:
    from PIL.Image import Image

# Images are decoded at least as large as models take them, so the model does the final resizing.
DECODED_SIDE = 640
# Where we know the model's size, this many times that is enough. A JPEG decodes sooner if smaller.
DECODING_MARGIN = 1.5
# Longer images are cropped to their middle first. Models scale the short side up before they crop,
# which would make a thin strip huge.
MOST_ASPECT_RATIO = 8


@dataclass(frozen=True)
class ScannedFile:
    path: str
    digest: str

    def __str__(self) -> str:
        return self.path


@dataclass(frozen=True)
class Resizing:
    """How most image processors resize and crop, without transformers, which is slow to import."""

    # A width and a height, or the length of the short side.
    size: tuple[int, int] | int
    # The width and height of the middle part that is kept.
    crop: tuple[int, int] | None
    resample: int

    @classmethod
    def of(cls, processor: Any) -> "Resizing":
        """What the processor's settings describe. Its code may do more, so compare the two."""
        size = processor.size
        side = size.shortest_edge
        resample = int(processor.resample)
        if side and getattr(processor, "crop_pct", None):  # As for ResNet and ConvNeXt.
            return cls(int(side / processor.crop_pct), (side, side), resample)
        crop = None
        if processor.do_center_crop:
            crop = (processor.crop_size.width, processor.crop_size.height)
        return cls(side or (size.width, size.height), crop, resample)

    def decoded_side(self) -> int:
        return min(int(DECODING_MARGIN * np.max(self.size)), DECODED_SIDE)

    def __call__(self, picture: "Image") -> np.ndarray:
        """The picture as bytes, of the shape (height, width, 3)."""
        if isinstance(self.size, int):
            width, height = (int(self.size * side / min(picture.size)) for side in picture.size)
        else:
            width, height = self.size
        kept_width, kept_height = self.crop or (width, height)
        left = (width - kept_width) // 2
        top = (height - kept_height) // 2
        # Only the part that is kept is resized.
        box = (
            left * picture.width / width,
            top * picture.height / height,
            (left + kept_width) * picture.width / width,
            (top + kept_height) * picture.height / height,
        )
        return np.asarray(picture.resize((kept_width, kept_height), self.resample, box))


def pixels_of(prepare: Callable[["Image"], np.ndarray], file: ScannedFile) -> np.ndarray:
    """The prepared image. One that has changed since it was scanned counts as unusable."""
    from tasks.formats.images import UnusableImage, open_image

    data = read_file(file.path) or b""
    if hashlib.sha256(data).hexdigest() != file.digest:
        raise UnusableImage("changed")
    least_side = prepare.decoded_side() if isinstance(prepare, Resizing) else DECODED_SIDE
    picture = open_image(data, least_side)
    width, height = (min(side, MOST_ASPECT_RATIO * min(picture.size)) for side in picture.size)
    if (width, height) != picture.size:
        left = (picture.width - width) // 2
        top = (picture.height - height) // 2
        picture = picture.crop((left, top, left + width, top + height))
    return prepare(picture)
