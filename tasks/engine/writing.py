"""Writes that a crash cannot leave half done."""

import errno
import os
import uuid
from pathlib import Path

from tasks.paths import filesystem, is_remote

LASTING_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS}


def is_passing(error: OSError) -> bool:
    """Whether trying again could help."""
    lasting = PermissionError | IsADirectoryError | NotADirectoryError | FileExistsError
    return not isinstance(error, lasting) and error.errno not in LASTING_ERRORS


def write_atomically(path: str, content: bytes, scratch: str, durable: bool = False) -> None:
    if is_remote(path):  # An object appears whole or not at all.
        filesystem(path).pipe_file(path, content)
        return
    draft = Path(scratch, uuid.uuid4().hex)
    for folder in (draft.parent, Path(path).parent):
        folder.mkdir(parents=True, exist_ok=True)
    draft.write_bytes(content)
    if durable:
        flush(draft)
    draft.replace(path)


def flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
