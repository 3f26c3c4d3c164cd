"""An image's bytes as a picture, as a person would see it."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Lock

import numpy as np
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin

from tasks import limits
from tasks.paths import image_formats

FORMATS = sorted(set(image_formats().values()), key=lambda name: name not in ("JPEG", "PNG"))
TURNED = (5, 6, 7, 8)  # The EXIF orientations that swap width and height.
TIFF_SIZE = ExifTags.Base.ImageWidth, ExifTags.Base.ImageLength
# Larger images are decoded one at a time and shrunk in strips, which bounds the memory.
LARGE_PIXELS = 16_000_000
STRIP_PIXELS = 2_000_000
_ONE_LARGE_IMAGE = Lock()
# True in the decoding processes, which that lock can't reach.
refuses_large_images = False
# `limits.PIXELS` is checked instead of Pillow's threshold.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnusableImage(ValueError):
    """Its message is one word, such as `broken` or `oversized`."""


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
        return _upright_size(image)


def open_image(data: bytes, least_side: int) -> Image.Image:
    """Upright, in 8-bit RGB. A large image is shrunk, but not under `least_side` pixels a side."""
    with _opened(data) as image:
        return _decoded(image, least_side, "RGB")


def size_and_grey(data: bytes, least_side: int) -> tuple[tuple[int, int], Image.Image]:
    """As `image_size` and `open_image`, but in grey, which a JPEG gives sooner than colour."""
    with _opened(data) as image:
        return _upright_size(image), _decoded(image, least_side, "L")


def _upright_size(image: Image.Image) -> tuple[int, int]:
    # Asked for its EXIF, a PNG without one in its header would decode itself.
    has_exif = image.format != "PNG" or "exif" in image.info
    turned = has_exif and image.getexif().get(ExifTags.Base.Orientation) in TURNED
    width, height = image.size
    if isinstance(image, TiffImagePlugin.TiffImageFile):  # Its `size` may be turned already.
        width, height = (image.tag_v2[tag] for tag in TIFF_SIZE)
    return (height, width) if turned else (width, height)


def _decoded(image: Image.Image, least_side: int, mode: str) -> Image.Image:
    image.draft(mode if mode == "L" else None, (least_side, least_side))
    if image.width * image.height > LARGE_PIXELS:
        if refuses_large_images:
            raise Image.DecompressionBombError
        with _ONE_LARGE_IMAGE, closing(image):
            image = _shrunk(image, least_side)
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    is_plain = image.mode in ("L", "RGB") and not image.has_transparency_data
    plain = image if is_plain else _in_colour(image)
    if plain.mode != mode:  # Converting to the same mode would only copy it.
        plain = plain.convert(mode)
    factor = min(plain.size) // least_side
    return plain.reduce(factor) if factor > 1 else plain


def as_png_or_jpeg(data: bytes) -> bytes:
    """The two formats that every trainer reads. Any other becomes an upright PNG."""
    with _opened(data) as image:
        if image.format in ("JPEG", "MPO", "PNG"):
            return data
        image.load()
        upright = ImageOps.exif_transpose(image)
        fits_png = upright.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
        if not fits_png:
            upright = _in_colour(upright)
        png = io.BytesIO()
        upright.save(png, "PNG")
        return png.getvalue()


def _shrunk(image: Image.Image, least_side: int) -> Image.Image:
    """Shrinks the image strip by strip, since converting or reducing it whole would copy it."""
    image.load()
    factor = max(min(image.size) // least_side, 1)
    mode = "F" if image.mode.startswith(("I", "F")) else "RGBA"
    small = Image.new(mode, (math.ceil(image.width / factor), math.ceil(image.height / factor)))
    strip_height = factor * max(STRIP_PIXELS // image.width // factor, 1)
    for top in range(0, image.height, strip_height):
        strip = image.crop((0, top, image.width, min(top + strip_height, image.height)))
        small.paste(strip.convert(mode).reduce(factor), (0, top // factor))
    small.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    return small


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to white.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        stretched = (values - values.min()) * (255 / (np.ptp(values) or 1))
        return Image.fromarray(stretched.round().astype(np.uint8)).convert("RGB")
    if not image.has_transparency_data:
        return image.convert("RGB")
    rgba = image.convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), rgba)
    # A white drawing on a transparent ground would vanish, so its alpha channel is used.
    blank = on_white.convert("L").getextrema() == (255, 255)
    return (rgba.getchannel("A") if blank else on_white).convert("RGB")
