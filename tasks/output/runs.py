"""The output folder: published runs, and which one is the latest."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from tasks.engine.results import to_json
from tasks.engine.store import Store
from tasks.engine.writing import DRAFT, flush, write_atomically
from tasks.output import ownership
from tasks.output.documents import Manifest, Pointer, Versioned, read_document
from tasks.output.migration import read_manifest, read_summary
from tasks.output.spreadsheet import write_csv
from tasks.paths import digest_file, filesystem, is_remote
from tasks.problems import LabelfoldError, SettingsError
from tasks.summary import Summary

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Latest:
    """The last successful run. A damaged summary or manifest is None."""

    path: str
    summary: Summary | None
    manifest: Manifest | None


def new_run_name() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:6]}"


class OutputFolder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.files = filesystem(path)
        self.store = Store(path)
        self.pointer = f"{path}/latest.json"
        self.last_manifest = f"{path}/store/manifest.json"
        self.link = f"{path}/latest"
        self._seen_version: str | None = None

    @contextmanager
    def exclusive(self, on_wait: Callable[[], object]) -> Iterator[None]:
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
        lock_path = Path(self.path, "store", "lock")
        if os.path.lexists(lock_path) and not ownership.is_lock(lock_path):
            raise _in_the_way(lock_path.as_posix())
        lock = FileLock(lock_path)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            on_wait()
            lock.acquire()
        try:
            self._remove_drafts()  # A killed run may have left some.
            yield
        finally:
            self._remove_drafts()
            lock.release()

    def _remove_drafts(self) -> None:
        for draft in ownership.drafts(self.store):
            with suppress(OSError):
                if draft.is_dir() and not draft.is_symlink():
                    shutil.rmtree(draft)
                else:
                    draft.unlink()
        with suppress(OSError):
            Path(self.store.incoming).rmdir()

    def require_room(self) -> None:
        """Refuse a folder in which publishing would replace something that is not ours."""
        if self._is_taken(self.pointer) and not ownership.is_pointer(self.pointer):
            raise _in_the_way(self.pointer)
        if self._is_taken(self.link) and not ownership.is_link_to_run(self.link):
            # A copy of the output folder that followed links has a real folder here.
            ours = ownership.run_files(self.link)
            if not ours:
                raise _in_the_way(self.link)
            others = sorted(set(ownership.files_in(self.link)) - set(ours))
            if others:
                raise _in_the_way(f"{self.link}/{others[0]}")

    def _is_taken(self, path: str) -> bool:
        return ownership.is_link(path) or self.files.exists(path)

    def run_paths(self) -> list[str]:
        """Every run folder, oldest first."""
        folder = f"{self.path}/runs"
        names = self.files.ls(folder, detail=False) if self.files.exists(folder) else []
        paths = [f"{folder}/{name.rstrip('/').rpartition('/')[2]}" for name in names]
        runs = [path for path in paths if ownership.is_run(path)]
        return sorted(runs, key=lambda path: (getattr(read_manifest(path), "time", ""), path))

    def latest(self) -> Latest | None:
        pointer = read_document(Pointer, self.pointer)
        if pointer:
            path = f"{self.path}/{pointer.run}"
        else:  # Losing the pointer must not lose the kept folds.
            finished = [
                path for path in self.run_paths() if self.files.exists(f"{path}/summary.json")
            ]
            if not finished:
                return None
            path = finished[-1]
        version = read_document(Versioned, f"{path}/summary.json")
        if version and version.format_version > FORMAT_VERSION:
            raise SettingsError(
                f"{path} was written by a newer labelfold. Upgrade, or change --out."
            )
        return Latest(path, read_summary(f"{path}/summary.json"), read_manifest(path))

    def write_run(
        self, name: str, manifest: Manifest, documents: dict[str, bytes], csv: Container[str] = ()
    ) -> str:
        """Write a run folder from stored files and new `documents`, and return its path.

        The documents are written in order, so that the summary can come last and mark the run as
        whole. The tables in `csv` get a copy as CSV.
        """
        path = f"{self.path}/runs/{name}"
        draft = path if is_remote(path) else f"{self.store.incoming}/{DRAFT}{name}"
        digests = {
            file_name: hashlib.sha256(text).hexdigest() for file_name, text in documents.items()
        }
        manifest.documents = digests
        # The manifest is written first, so that what a killed run leaves on S3 is known to be ours.
        self.files.pipe_file(f"{draft}/manifest.json", _as_bytes(manifest))
        for file_name, source in manifest.files.items():
            self.files.cp_file(f"{self.store.objects}/{source}", f"{draft}/{file_name}")
            if file_name in csv:
                copy = f"{file_name.removesuffix('.parquet')}.csv"
                write_csv(f"{draft}/{file_name}", f"{draft}/{copy}")
                digests[copy] = digest_file(f"{draft}/{copy}")
        for file_name, content in {"manifest.json": _as_bytes(manifest), **documents}.items():
            self.files.pipe_file(f"{draft}/{file_name}", content)
        if draft != path:
            for file in filter(Path.is_file, Path(draft).rglob("*")):
                flush(file)
            Path(path).parent.mkdir(exist_ok=True)
            Path(draft).rename(path)
        return path

    def make_latest(self, name: str) -> None:
        self.require_room()  # The folder may have changed while the run was going.
        content = json.dumps({"run": f"runs/{name}"}).encode()
        if is_remote(self.path):
            self._swap_remote_pointer(name, content)
        else:
            write_atomically(self.pointer, content, self.store.incoming, durable=True)
        ownership.remove_from(self.link, ownership.run_files(self.link))
        if not is_remote(self.path):
            # Windows can't follow a link whose target is written with "/".
            self._link_to(os.path.join("runs", name))  # noqa: PTH118

    def _link_to(self, run: str) -> None:
        draft = Path(self.store.incoming, f"{DRAFT}latest")
        link = Path(self.link)
        try:
            draft.symlink_to(run, target_is_directory=True)
            draft.replace(link)
        except OSError:
            # Windows can't replace a link to a folder, and may refuse to make one. Having no link
            # is better than having one to an older run.
            if link.is_symlink():
                link.unlink()
            with suppress(OSError):
                link.symlink_to(run, target_is_directory=True)

    def keep_spare(self, manifest: Manifest) -> None:
        """A second copy of the latest manifest, so that damage to one loses no folds."""
        spare = self.last_manifest
        with suppress(OSError):  # The run is published all the same.
            if not self._is_taken(spare) or ownership.is_manifest(spare):
                write_atomically(spare, _as_bytes(manifest), self.store.incoming)

    def _swap_remote_pointer(self, name: str, content: bytes) -> None:
        """Replace latest.json on S3, unless another run has replaced it since this one began."""
        seen = self._seen_version
        try:
            precondition = {"IfMatch": seen} if seen else {"mode": "create"}
            self.files.pipe_file(self.pointer, content, **precondition)
        except OSError:
            now = self.files.info(self.pointer)["ETag"] if self.files.exists(self.pointer) else None
            if now == seen:
                raise
            if self.files.cat_file(self.pointer) != content:  # Else only the reply was lost.
                run = f"{self.path}/runs/{name}"
                ownership.remove_from(run, ownership.run_files(run))
                raise LabelfoldError(
                    f"Another run published to {self.path} first. Run again to build on its folds."
                ) from None


def _as_bytes(manifest: Manifest) -> bytes:
    return to_json(manifest.model_dump(exclude_none=True), indent=1).encode()


def _in_the_way(path: str) -> SettingsError:
    return SettingsError(
        f"{path} is not as labelfold wrote it, and stands where labelfold must write. Move it "
        "away, or choose another --out."
    )
