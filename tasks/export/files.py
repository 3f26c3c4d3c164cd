"""Images in an export: under names that are safe and distinct, as links or copies."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from tasks.export.target import FinishedRun
from tasks.images.scanning import ImageTable
from tasks.paths import filesystem, is_remote
from tasks.problems import DataError, LabelfoldError

UNSAFE = re.compile(
    r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.I
)
LONGEST_BYTES = 200


def safe_names(names: dict[str, str]) -> dict[str, str]:
    """Each key's name as one step of a path on any system, and distinct in any letter case."""
    plain = {
        key: UNSAFE.sub("_", name.encode()[:LONGEST_BYTES].decode(errors="ignore")) or "_"
        for key, name in names.items()
    }
    uses = Counter(name.casefold() for name in plain.values())
    return {
        key: name if uses[name.casefold()] == 1 else f"{name}-{_mark(key)}"
        for key, name in plain.items()
    }


def _mark(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:8]


def image_files(run: FinishedRun) -> dict[str, str]:
    """Each row's usable image, by id."""
    if (table := run.read(ImageTable)) is None:
        return {}
    usable = table.filter(table["problem"].is_null()).select(["id", "file"]).drop_null()
    return dict(zip(*(column.to_pylist() for column in usable.columns), strict=True))


def file_names(files: dict[str, str]) -> dict[str, str]:
    """For each id, a file name whose stem no other has."""
    paths = {row: PurePosixPath(file) for row, file in files.items()}
    stems = safe_names({row: path.stem for row, path in paths.items()})
    endings = {row: re.sub(r"[^.\w]", "_", path.suffix) for row, path in paths.items()}
    # Readers go by the ending, and don't know this one.
    return {row: stems[row] + re.sub("(?i).jfif", ".jpg", endings[row]) for row in paths}


def place_images(pairs: Iterable[tuple[str, Path]], copy: bool) -> None:
    """Put each image at its place. One in object storage can only be copied."""
    for source, place in pairs:
        place.parent.mkdir(parents=True, exist_ok=True)
        if not filesystem(source).isfile(source):
            raise DataError(f"{source} is gone since the last run. Run again, then export.")
        if copy or is_remote(source):
            filesystem(source).get_file(source, place.as_posix())
            continue
        try:
            place.symlink_to(source)
        except OSError as error:
            raise LabelfoldError(
                f"No link can be made here ({error.strerror}). Use --copy."
            ) from None
