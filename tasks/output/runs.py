"""The output folder: published runs, and which one is the latest."""

from pydantic import BaseModel
from tasks.summary import Summary
import json
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from tasks.paths import filesystem, is_remote
from tasks.problems import LabelfoldError, SettingsError
from tasks.output.spreadsheet import write_csv
from tasks.engine.store import Store
from tasks.engine.writing import flush, write_atomically

FORMAT_VERSION = 1


Document = TypeVar("Document", bound=BaseModel)


class Pointer(BaseModel):
    """latest.json."""

    run: str


class Versioned(BaseModel):
    """All that a summary of a later format is sure to share with this one's."""

    format_version: int


class FoldsToKeep(BaseModel):
    """What the next run needs to know of this one's folds."""

    settings: dict[str, Any]
    count: int
    # The labelled table's stored name, and a digest of the fresh allocation.
    rows: str
    allocation: str
    as_allocated: bool


class Manifest(BaseModel):
    """manifest.json: what the run's files must hash to, and what it uses in the store."""

    time: str
    files: dict[str, str]
    stored: list[str]
    kept_folds: FoldsToKeep | None = None


@dataclass(frozen=True)
class Latest:
    """The last successful run. A damaged summary or manifest is None."""

    path: str
    summary: Summary | None
    manifest: Manifest | None


def new_run_name() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:6]}"


def read_document(kind: type[Document], path: str) -> Document | None:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        return kind.model_validate(json.loads(filesystem(path).cat_file(path)))
    return None


def manifest_of(run: str) -> Manifest | None:
    return read_document(Manifest, f"{run}/manifest.json")


class OutputFolder:
    def __init__(self, path: str) -> None:
        self.path, self.files, self.store = path, filesystem(path), Store(path)
        self.pointer, self.last_manifest = f"{path}/latest.json", f"{path}/store/manifest.json"
        self._seen_version: str | None = None

    @contextmanager
    def exclusive(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """One run at a time. S3 has no locks: there, the slower of two runs fails to publish."""
        if is_remote(self.path):
            with suppress(FileNotFoundError):
                self._seen_version = self.files.info(self.pointer)["ETag"]
            yield
            return
        try:
            Path(self.path, "store").mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise SettingsError(f"{self.path} is not a folder. Choose another --out.") from None
        lock = FileLock(Path(self.path, "store", "lock"))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            on_wait()
            lock.acquire()
        try:
            shutil.rmtree(self.store.incoming, ignore_errors=True)  # What a killed run left.
            yield
        finally:
            shutil.rmtree(self.store.incoming, ignore_errors=True)
            lock.release()

    def run_paths(self) -> list[str]:
        """Every run folder, oldest first."""
        folder = f"{self.path}/runs"
        names = self.files.ls(folder, detail=False) if self.files.exists(folder) else []
        paths = [f"{folder}/{name.rstrip('/').rpartition('/')[2]}" for name in names]
        runs = [path for path in paths if self.files.isdir(path) and _is_run_name(path)]
        return sorted(runs, key=lambda path: (getattr(manifest_of(path), "time", ""), path))

    def latest(self) -> Latest | None:
        if pointer := read_document(Pointer, self.pointer):
            path = f"{self.path}/{pointer.run}"
        else:  # Losing the pointer must not lose the kept folds.
            whole = [path for path in self.run_paths() if self.files.exists(f"{path}/summary.json")]
            if not whole:
                return None
            path = whole[-1]
        version = read_document(Versioned, f"{path}/summary.json")
        if version and version.format_version > FORMAT_VERSION:
            raise SettingsError(
                f"{path} was written by a newer labelfold. Upgrade, or change --out."
            )
        return Latest(path, read_document(Summary, f"{path}/summary.json"), manifest_of(path))

    def write_run(
        self, name: str, stored: dict[str, str], documents: dict[str, bytes], csv: bool = False
    ) -> str:
        """Write a run folder from stored files and new documents, the last of which is last."""
        path = f"{self.path}/runs/{name}"
        draft = path if is_remote(path) else f"{self.store.incoming}/{name}"
        for place, source in stored.items():
            self.files.cp_file(f"{self.store.objects}/{source}", f"{draft}/{place}")
            if csv and "/" not in place:
                write_csv(f"{draft}/{place}", f"{draft}/{place.removesuffix('.parquet')}.csv")
        for place, content in documents.items():
            self.files.pipe_file(f"{draft}/{place}", content)
        if draft != path:
            for file in filter(Path.is_file, Path(draft).rglob("*")):
                flush(file)
            Path(path).parent.mkdir(exist_ok=True)
            Path(draft).rename(path)
        return path

    def make_latest(self, name: str) -> None:
        content = json.dumps({"run": f"runs/{name}"}).encode()
        if is_remote(self.path):
            self._swap_remote_pointer(name, content)
            return
        write_atomically(self.pointer, content, self.store.incoming, durable=True)
        with suppress(OSError):  # Not every file system has links.
            link = Path(self.store.incoming, "latest")
            link.symlink_to(f"runs/{name}", target_is_directory=True)
            link.replace(Path(self.path, "latest"))

    def _swap_remote_pointer(self, name: str, content: bytes) -> None:
        seen = self._seen_version
        try:
            unchanged = {"IfMatch": seen} if seen else {"mode": "create"}
            self.files.pipe_file(self.pointer, content, **unchanged)
        except OSError:
            now = self.files.info(self.pointer)["ETag"] if self.files.exists(self.pointer) else None
            if now == seen:
                raise
            if self.files.cat_file(self.pointer) != content:  # Else only the reply was lost.
                self.files.rm(f"{self.path}/runs/{name}", recursive=True)
                raise LabelfoldError(
                    f"Another run published to {self.path} first. Run again to build on its folds."
                ) from None


def _is_run_name(path: str) -> bool:
    with suppress(ValueError):
        return bool(datetime.strptime(path.rpartition("/")[2].partition("-")[0], "%Y%m%dT%H%M%SZ"))
    return False
