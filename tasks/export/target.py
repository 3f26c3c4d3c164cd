"""What every export starts from and ends in: a finished run, and a folder of its own."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from tasks.engine.tables import Table, open_parquet
from tasks.output.runs import OutputFolder
from tasks.paths import filesystem
from tasks.problems import SettingsError
from tasks.summary import Summary


@dataclass(frozen=True)
class FinishedRun:
    path: str
    summary: Summary

    @staticmethod
    def latest_in(out: str) -> "FinishedRun":
        if not (latest := OutputFolder(out).latest()) or not latest.summary:
            raise SettingsError(f"{out} holds no finished run. Start with `labelfold run`.")
        return FinishedRun(latest.path, latest.summary)

    def has(self, kind: type[Table]) -> bool:
        return filesystem(self.path).exists(f"{self.path}/{kind.name}.parquet")

    def read(self, kind: type[Table]) -> pa.Table | None:
        """One of its published tables, if it has that."""
        return open_parquet(f"{self.path}/{kind.name}.parquet").read() if self.has(kind) else None


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A folder to fill, which then becomes `target`. Nothing is overwritten or left half done."""
    if target.is_symlink() or (target.exists() and (target.is_file() or any(target.iterdir()))):
        raise SettingsError(f"{target} is in use. Give --to a new or empty folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".labelfold-", dir=target.parent) as scratch:
        (draft := Path(scratch, "export")).mkdir()
        yield draft
        target.mkdir(exist_ok=True)
        for entry in draft.iterdir():
            entry.rename(target / entry.name)
