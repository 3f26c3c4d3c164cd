"""What is done to one image file. Decoding processes import this, so it needs no slow library."""

import hashlib
from typing import Any

from tasks import limits
from tasks.methods.copies.thumbnails import thumbnails_of
from tasks.paths import filesystem

DECODED_SIDE = 128


def read_file(path: str) -> bytes | None:
    """The file's bytes, cut off just past the size limit; None if it is gone or forbidden."""
    try:
        return filesystem(path).head(path, limits.IMAGE_BYTES + 1)
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        return None


def scan_file(path: str) -> dict[str, Any]:
    """The image's digest, size and thumbnails."""
    from tasks.formats.images import UnusableImage, size_and_grey

    data = read_file(path)
    if data is None or len(data) > limits.IMAGE_BYTES:
        raise UnusableImage("oversized" if data else "missing")
    (width, height), grey = size_and_grey(data, DECODED_SIDE)
    digest = hashlib.sha256(data).hexdigest()
    thumbnails = thumbnails_of(grey)
    return {"sha256": digest, "width": width, "height": height, "thumbnails": thumbnails}
