"""Paths on this machine and `s3://` addresses, treated alike."""

import errno
import hashlib
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from os.path import expanduser
from pathlib import Path, PurePosixPath

import fsspec

from tasks.problems import SettingsError

# How the names of hidden files, and of spreadsheets' lock files, begin.
HIDDEN = (".", "~$")
HEAD_BYTES = 2**16
# Only an output folder has such a file.
STORE_FILE = re.compile(r"(.+/)store/(lock|objects/[0-9a-f]+(\.\w+)*)")
# Endings that are ignored when an id is matched to an image's name. `is_image` accepts more.
IMAGE_ENDINGS = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp"),
    *(".gif", ".avif", ".ppm", ".pgm", ".jp2"),
)
# Formats that Pillow opens but we don't: video, scientific data, and those it needs a program for.
NO_PICTURES = {"BUFR", "EPS", "FLI", "GRIB", "HDF5", "IPTC", "MPEG", "WMF"}
# What archivers, network drives and Windows leave beside images.
LITTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_HIDDEN_PATTERN = "|".join(map(re.escape, HIDDEN))
_LITTER_PATTERN = "|".join(map(re.escape, LITTER))
_HIDDEN_OR_LITTER = re.compile(f"(^|/)({_HIDDEN_PATTERN}|({_LITTER_PATTERN})(/|$))")
SPLITS = re.compile(
    r"(.*[_ -])?(train(ing)?|val(id(ation)?)?|dev|test(ing)?)([_ -]?(set|data))?\d*"
)
# The errors of a path that leads to no file that may be read.
NO_FILE = {errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EACCES, errno.EPERM}
# As in `seg_test`. A longer prefix suggests a class, such as `freight_train`.
LONGEST_SPLIT_PREFIX = 4


@dataclass(frozen=True)
class InputFile:
    """One of the user's files, as a step's argument. The step reruns if its content changes."""

    path: str


def is_remote(path: str) -> bool:
    return "://" in path


def resolve(path: str, folder: str | Path = ".") -> str:
    """The absolute form of `path`, with forward slashes."""
    if not is_remote(path):
        return (Path(folder) / expanduser(path)).absolute().as_posix()  # noqa: PTH111
    if not path.startswith("s3://"):
        scheme = re.split(r"\W", path.partition("://")[0])[-1]
        raise SettingsError(
            f"{scheme}:// addresses are not supported. Copy or mount the files on this machine, "
            "or use the form s3://bucket/path (for another provider's S3 service, set "
            "AWS_ENDPOINT_URL)."
        )
    # A secret may hold a slash, and then only the colon of `key:secret@` is in the bucket's place.
    if re.search("[:@]", path.split("/")[2]) or "?" in path:
        # The address is not repeated, since it may hold a secret.
        raise SettingsError(
            "An address must have the form s3://bucket/path, without credentials. "
            "Put those in the AWS environment variables or configuration files."
        )
    return path.rstrip("/")


def filesystem(path: str) -> fsspec.AbstractFileSystem:
    if not is_remote(path):
        return fsspec.filesystem("file", auto_mkdir=True)
    try:
        return fsspec.filesystem("s3", use_listings_cache=False)
    except ImportError:
        raise SettingsError('s3:// addresses need the s3 extra: pip install ".[s3]"') from None


def files_under(folder: str, depth: int | None = None) -> list[str]:
    """Paths relative to `folder`, sorted, without hidden files and spreadsheets' lock files.

    A folder is both read and hashed from this one list, so no change to its rows goes unseen.
    """
    if not is_remote(folder):
        names = sorted(_walk(Path(folder), depth, ())) if Path(folder).is_dir() else []
        return names if depth else _without_answers(Path(folder), _without_outputs(names))
    start = len(folder.removeprefix("s3://")) + 1
    names = [path[start:] for path in filesystem(folder).find(folder, maxdepth=depth)]
    # Some tools mark a folder with an empty object.
    folders = {parent.as_posix() for name in names for parent in PurePosixPath(name).parents}
    names = sorted(
        name
        for name in set(names) - folders - {""}
        if not name.endswith(("/", "_$folder$"))
        and not any(step.startswith(HIDDEN) for step in name.split("/"))
    )
    return _without_outputs(names)


def _without_outputs(names: list[str]) -> list[str]:
    """A run may put its output into a data set's folder. Its store shows where, not its name."""
    marks = (STORE_FILE.fullmatch(name) for name in names if "/store/" in name)
    outputs = tuple({mark[1] for mark in marks if mark})
    return [name for name in names if not name.startswith(outputs)]


def _without_answers(folder: Path, names: list[str]) -> list[str]:
    """The settings and people's answers may lie there too. Answers are known by their columns."""
    own = {"pipeline.toml"}
    for name in (name for name in names if "answers" in name and name.endswith(".csv")):
        header = cells_in(head_of(folder / name).partition("\n")[0].lower()) - {"", "why"}
        is_plain = name == "answers.csv" and len(header) == 2 and any(folder.glob("*.toml"))
        if "answer" in header and ("row_key" in header or is_plain):
            own.add(name)
    return [name for name in names if name not in own]


def head_of(path: Path) -> str:
    """The start of a text file, or nothing if there is no such file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        # Without its zero bytes, UTF-16 has the same column names as any other encoding.
        return file.read(HEAD_BYTES).replace(b"\0", b"").decode(errors="replace")


def cells_in(text: str) -> set[str]:
    return {cell.strip('" \ufeff\ufffd') for cell in re.split(r"[,;|\t\r\n]", text)}


def _walk(folder: Path, depth: int | None, above: tuple[Path, ...]) -> Iterator[str]:
    """Lists a local folder, following links unless they lead back to a folder `above`.

    fsspec's `find` does not enter linked folders, so their files would silently be lost.
    """
    if depth == 0:
        return
    real_path = folder.resolve()
    if real_path in above:
        return
    try:
        entries = list(os.scandir(folder))
    except PermissionError:
        # With a depth, this is a search. Without one, it is the data, and no row may be lost.
        if depth is None:
            raise
        return
    for entry in entries:
        if entry.name.startswith(HIDDEN):
            continue
        # An entry knows its kind without asking the disk, but raises an error on a link to itself.
        path = Path(entry) if entry.is_symlink() else entry
        if path.is_dir():
            depth_left = None if depth is None else depth - 1
            names = _walk(Path(entry), depth_left, (*above, real_path))
            yield from (f"{entry.name}/{name}" for name in names)
        # Among the data, a broken link is listed too, so that its reader can report it.
        elif path.is_file() or (depth is None and is_broken_link(entry.path)):
            yield entry.name


@cache
def image_formats() -> dict[str, str]:
    """Pillow's format for each ending that it reads as a still picture."""
    from PIL import Image

    known = Image.registered_extensions() | {".mpo": "JPEG"}
    return {end: kind for end, kind in known.items() if kind in Image.OPEN.keys() - NO_PICTURES}


def is_image(name: str) -> bool:
    """Whether a file is a picture, and neither hidden nor litter.

    `name` is a file's name or its path below the listed folder, so has no `.` or `..` in it.
    """
    ending = posixpath.splitext(name)[1].lower()
    return ending in image_formats() and not _HIDDEN_OR_LITTER.search(name)


def is_split_name(name: str) -> bool:
    """Whether a name such as `train` or `val2017` stands for a part of a split."""
    match = SPLITS.fullmatch(name.lower())
    return bool(match and len(match[1] or "") <= LONGEST_SPLIT_PREFIX)


def images_under(folder: str) -> list[str]:
    return list(filter(is_image, files_under(folder)))


def some_images(folder: str) -> Iterator[str]:
    """One image from each subfolder: enough to tell the layout without listing every file."""
    return some_files(folder, is_image)


def some_files(folder: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Lazily yields one file that `fits` from each subfolder, relative to `folder`."""
    if is_remote(folder):
        walk = filesystem(folder).walk(folder) if filesystem(folder).isdir(folder) else []
    else:
        walk = _walk_without_loops(folder)
    for inside, _, names in walk:
        below = Path(inside).relative_to(folder.removeprefix("s3://"))
        start = f"{below.as_posix()}/" if below.parts else ""
        yield from islice(filter(fits, (start + name for name in names)), 1)


def _walk_without_loops(folder: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Like `os.walk`, which would follow a link to a parent folder over and over."""
    for inside, subfolders, names in os.walk(folder, followlinks=True):
        parents = Path(inside).relative_to(folder).parents
        if any(Path(folder, parent).samefile(inside) for parent in parents):
            subfolders.clear()
        else:
            yield inside, subfolders, names


def is_broken_link(path: str) -> bool:
    return not is_remote(path) and Path(path).is_symlink() and not Path(path).exists()


def shown_path(path: str, root: str, beside: str) -> str:
    """A short form of `path` for messages.

    It is relative to `root` if it lies there, else to the folder of the file `beside`. Failing
    both, it is the file's name.
    """
    relative = posixpath.relpath(path, root) if not is_remote(path) else ".."
    if relative.startswith(".."):
        folder = posixpath.dirname(beside)
        if path.startswith(f"{folder}/"):
            relative = path[len(folder) + 1 :]
        else:
            relative = posixpath.basename(path)
    return "" if relative == "." else relative


def stamps_of(paths: Iterable[str]) -> dict[str, str]:
    """For each file that exists, text that changes whenever its content does."""
    stamps = {}
    # A dict keeps the order, and neighbouring files are quicker to look up in turn.
    wanted = dict.fromkeys(paths)
    for folder in {posixpath.dirname(path) for path in wanted if is_remote(path)}:
        with suppress(FileNotFoundError):
            for status in filesystem(folder).ls(folder, detail=True):
                stamps[f"s3://{status['name']}"] = str(status.get("ETag"))
    for path in (path for path in wanted if not is_remote(path)):
        try:
            status = os.stat(path)  # noqa: PTH116  # Making a Path would triple the time.
            stamps[path] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and error.errno not in NO_FILE:
                raise
    return {path: stamp for path, stamp in stamps.items() if path in wanted}


def digest_file(path: str) -> str:
    with filesystem(path).open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_source(path: str) -> str:
    """SHA-256 of a file, or of a folder's names and files."""
    if filesystem(path).isdir(path):
        files = {name: posixpath.join(path, name) for name in files_under(path)}
        parts = [
            (name, "missing" if is_broken_link(file) else digest_file(file))
            for name, file in files.items()
        ]
        return hashlib.sha256(repr(parts).encode()).hexdigest()
    return digest_file(path) if filesystem(path).exists(path) else "missing"
