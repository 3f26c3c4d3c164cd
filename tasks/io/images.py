"""An image's bytes as a picture, as a person would see it."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import ExifTags, Image, ImageOps

from tasks import limits

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP")
TURNED = (5, 6, 7, 8)
# Our own limit on pixels applies.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnusableImage(ValueError):
    """Its message is `broken` or `oversized`."""


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > limits.PIXELS:
            raise Image.DecompressionBombError
        yield image
    except Image.DecompressionBombError:
        raise UnusableImage("oversized") from None
    except MemoryError:
        raise
    except Exception:  # Decoders can raise nearly anything.
        raise UnusableImage("broken") from None


def image_size(data: bytes) -> tuple[int, int]:
    """Upright width and height, from the header alone."""
    with _opened(data) as image:
        # Asked for its EXIF, a PNG without one in its header would decode itself.
        has_exif = image.format != "PNG" or "exif" in image.info
        turned = has_exif and image.getexif().get(ExifTags.Base.Orientation) in TURNED
        return (image.height, image.width) if turned else image.size


def open_image(data: bytes, least_side: int) -> Image.Image:
    """Upright, in 8-bit RGB. A large image is shrunk, but not under `least_side` pixels a side."""
    with _opened(data) as image:
        image.draft(None, (least_side, least_side))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        plain = _in_colour(image)
        factor = min(plain.size) // least_side
        return plain.reduce(factor) if factor > 1 else plain


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to white.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        stretched = (values - values.min()) * (255 / (np.ptp(values) or 1))
        return Image.fromarray(stretched.round().astype(np.uint8)).convert("RGB")
    if not image.has_transparency_data:
        return image.convert("RGB")
    see_through = image.convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), see_through)
    # A white drawing on nothing is in its alpha alone.
    blank = on_white.convert("L").getextrema() == (255, 255)
    return (see_through.getchannel("A") if blank else on_white).convert("RGB")
