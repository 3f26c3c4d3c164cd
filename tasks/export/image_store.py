"""The images of an export: copies by default, so that a trainer can't alter the user's files."""

import hashlib
import os
import shutil
from pathlib import Path
from typing import Protocol

from tasks.export.files import image_files
from tasks.export.finished_run import FinishedRun
from tasks.formats.images import UnusableImage, as_png_or_jpeg
from tasks.images.files import read_file
from tasks.paths import filesystem, is_remote
from tasks.problems import DataError


class Retouch(Protocol):
    """A change to an image. Equal changes must have the same `repr`."""

    def paint(self, content: bytes) -> bytes: ...


class ImageStore:
    """Writes an export's images.

    By default, `images/` holds one copy of each, and the parts link to it. If `copy` is true, each
    part gets its own files. If it is false, the parts link to the user's files.
    """

    def __init__(
        self, run: FinishedRun, folder: Path, names: dict[str, str], copy: bool | None
    ) -> None:
        self.images_folder = folder / "images"
        self.names = names
        self.copy = copy
        self.files = image_files(run)
        self.digests = image_files(run, "sha256")
        self.unchanged: set[str] = set()

    def keep(self, image: str, retouch: Retouch | None = None) -> str:
        """Store the image unless it is there, and return its path below `images/`."""
        name = self.names[image]
        if retouch:  # Folds that retouch an image alike share the file.
            version = hashlib.sha256(repr((image, retouch)).encode()).hexdigest()[:16]
            name = f"blanked/{version}/{name}"
        if not (self.images_folder / name).exists():
            self._write(image, retouch, self.images_folder / name)
        return name

    def put(self, image: str, folder: Path, retouch: Retouch | None = None) -> None:
        """Make the image appear in a part's folder."""
        path = folder / self.names[image]
        if self.copy or self._links_to_user(image, retouch):
            self._write(image, retouch, path)
        else:
            _link(path, os.path.relpath(self.images_folder / self.keep(image, retouch), folder))

    def _links_to_user(self, image: str, retouch: Retouch | None) -> bool:
        is_unaltered = not (retouch or self._is_converted(image) or is_remote(self.files[image]))
        return self.copy is False and is_unaltered

    def _is_converted(self, image: str) -> bool:
        return Path(self.names[image]).suffix != Path(self.files[image]).suffix

    def _write(self, image: str, retouch: Retouch | None, path: Path) -> None:
        source = self.files[image]
        if not filesystem(source).isfile(source):
            raise DataError(f"{source} is gone since the last run. Run again, then export.")
        path.parent.mkdir(parents=True, exist_ok=True)
        if self._links_to_user(image, retouch):
            if image not in self.unchanged:
                self._read(image)
            _link(path, source)
            return
        content = self._read(image)
        try:
            content = as_png_or_jpeg(content) if self._is_converted(image) else content
            content = retouch.paint(content) if retouch else content
        except (OSError, UnusableImage) as error:
            raise DataError(
                f"{source} can't be decoded ({error}). Run again, then export."
            ) from None
        # Mode "x" refuses an existing link, through which this could overwrite the user's file.
        with path.open("xb") as file:
            file.write(content)

    def _read(self, image: str) -> bytes:
        """The image's bytes, if unchanged since the run.

        A swapped picture could leak across folds.
        """
        source = self.files[image]
        content = read_file(source) or b""
        if hashlib.sha256(content).hexdigest() != self.digests[image]:
            raise DataError(f"{source} has changed since the last run. Run again, then export.")
        self.unchanged.add(image)
        return content


def _link(path: Path, source: str) -> None:
    try:
        path.symlink_to(source)
    except FileExistsError:
        raise
    except OSError:  # Some file systems have no links, and Windows needs a privilege for them.
        shutil.copyfile(path.parent / source, path)
