"""Paths on this machine and `s3://` addresses, treated alike."""

import hashlib
import posixpath
from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path

import fsspec

from tasks.problems import SettingsError


@dataclass(frozen=True)
class Source:
    """One of the user's files. A stage that is given one is keyed on its content."""

    path: str


def is_remote(path: str) -> bool:
    return "://" in path


def resolve(path: str, folder: str | Path = ".") -> str:
    """The absolute form of `path`, with forward slashes."""
    if not is_remote(path):
        return (Path(folder) / expanduser(path)).absolute().as_posix()  # noqa: PTH111
    if not path.startswith("s3://") or "@" in path.split("/")[2] or "?" in path:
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
    """Paths relative to `folder`, sorted, without hidden files and spreadsheets' lock files."""
    if is_remote(folder):
        start = len(folder.removeprefix("s3://")) + 1
        found = [path[start:] for path in filesystem(folder).find(folder, maxdepth=depth)]
    else:
        # Unlike a walk, fixed-depth patterns follow links to folders.
        patterns = ["**/*"] if depth is None else ["*/" * level + "*" for level in range(depth)]
        paths = (path for pattern in patterns for path in Path(folder).glob(pattern))
        found = [path.relative_to(folder).as_posix() for path in paths if path.is_file()]
    hidden = (".", "~$")
    return sorted(name for name in found if not any(p.startswith(hidden) for p in name.split("/")))


def digest_file(path: str) -> str:
    with filesystem(path).open(path, "rb") as file:
        digest = hashlib.sha256()
        while block := file.read(2**22):
            digest.update(block)
    return digest.hexdigest()


def digest_source(path: str) -> str:
    """SHA-256 of a file, or of a folder's names and files."""
    if filesystem(path).isdir(path):
        parts = [(name, digest_file(posixpath.join(path, name))) for name in files_under(path)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()
    return digest_file(path) if filesystem(path).exists(path) else "missing"
