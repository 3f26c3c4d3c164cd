"""Stage results, keyed on content.

Files are named after their own digest, so damage shows and writers cannot clash. A record lists a
result's files. It is written last, and only once the guards have passed.
"""

import json
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tasks.inputs.files import digest_file, digest_source, filesystem, is_remote
from tasks.problems import DataError, LabelfoldError
from tasks.storage.guarding import guard
from tasks.storage.keys import key_of
from tasks.storage.results import GuardFailure, Result, Stored, Table, digest_json, to_json
from tasks.storage.writing import is_passing, write_atomically

Stage = Callable[..., Result]
RETRY_PAUSES = (0.5, 2.0)
TABLES_AT_ONCE = 2


class InputChanged(LabelfoldError):
    pass


def stage_name(stage: Stage) -> str:
    """A stage is a module. Its functions are its steps."""
    return stage.__module__.rpartition(".")[2]


class Store:
    def __init__(self, out: str, force: bool = False) -> None:
        self.force = force
        self.objects, self.records = f"{out}/store/objects", f"{out}/store/records"
        self.incoming = f"{out}/store/incoming"

    def produce(self, stage: Stage, arguments: Sequence[Any]) -> Stored:
        """The stored result of `stage(*arguments)`, computed unless it is there and whole."""
        started = time.perf_counter()
        for pause in (*RETRY_PAUSES, None):
            try:
                key, sources = key_of(stage, arguments)
                stored = self._reuse(key) or self._compute(stage, arguments, key, sources)
                break
            except (OSError, InputChanged) as error:
                if pause is None or (isinstance(error, OSError) and not is_passing(error)):
                    raise
                time.sleep(pause)
        pa.default_memory_pool().release_unused()  # Else Arrow's peak adds to NumPy's next one.
        stored.seconds = time.perf_counter() - started
        return stored

    def load(self, key: str) -> Stored | None:
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            saved = json.loads(filesystem(self.records).cat_file(f"{self.records}/{key}.json"))
            if saved["digest"] == digest_json(saved["record"]):
                return Stored(self.objects, key, saved["record"], cached=True)
        return None

    def _reuse(self, key: str) -> Stored | None:
        if self.force or not (stored := self.load(key)):
            return None
        names = {*stored.files.values(), *stored.published.values()}
        return stored if all(is_whole(f"{self.objects}/{name}", name) for name in names) else None

    def _compute(
        self, stage: Stage, arguments: Sequence[Any], key: str, sources: dict[str, str]
    ) -> Stored:
        scratch = None if is_remote(self.incoming) else Path(self.incoming)
        if scratch:
            scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            try:
                result = stage(*arguments)
                paths = _write_files(result, Path(folder))
            except DataError:
                _require_unchanged(sources)  # A half-written file is not bad data.
                raise
            _require_unchanged(sources)
            checks, failures, offending = guard(result.tables, paths)
            for name, rows in offending.items():
                paths[name] = _write_table(rows, Path(folder, f"{len(paths)}.parquet"))
            files = {name: self._keep(path) for name, path in paths.items()}

        shown = {f"{t.publish}.parquet": files[n] for n, t in result.tables.items() if t.publish}
        record = {
            "stage": stage_name(stage),
            "files": files,
            "published": {name: files[name] for name in offending}
            if failures
            else shown | result.publish,
            "facts": result.facts,
            "notices": result.notices,
            "checks": checks,
            "sources": sources,
        }
        record = json.loads(to_json(record))  # So that a fresh result equals a reused one.
        stored = Stored(self.objects, key, record, cached=False)
        if failures:
            failure = GuardFailure("\n".join(failures))
            failure.stored = stored
            raise failure
        saved = to_json({"digest": digest_json(record), "record": record})
        write_atomically(f"{self.records}/{key}.json", saved.encode(), self.incoming)
        return stored

    def _keep(self, path: Path) -> str:
        name = digest_file(path.as_posix()) + path.suffix
        if is_remote(self.objects):
            filesystem(self.objects).put_file(path.as_posix(), f"{self.objects}/{name}")
        else:
            Path(self.objects).mkdir(parents=True, exist_ok=True)
            path.replace(Path(self.objects, name))
        return name


def is_whole(path: str, name: str) -> bool:
    """Whether the file at `path` still is the stored file of that name."""
    try:
        return name.startswith(digest_file(path))
    except FileNotFoundError:
        return False


def _require_unchanged(sources: dict[str, str]) -> None:
    for path, digest in sources.items():
        if digest_source(path) != digest:
            raise InputChanged(
                f"{path} kept changing while it was read. Run again once it is whole."
            )


def _write_files(result: Result, folder: Path) -> dict[str, Path]:
    paths = {name: folder / f"{place}.parquet" for place, name in enumerate(result.tables)}
    with ThreadPoolExecutor(TABLES_AT_ONCE) as pool:
        list(pool.map(_write_table, result.tables.values(), paths.values()))
    for name, content in result.files.items():
        paths[name] = folder / f"{len(paths)}{Path(name).suffix}"
        paths[name].write_bytes(content)
    return paths


def _write_table(table: Table, path: Path) -> Path:
    # The stage's copy is let go here, before the guard reads the stored one.
    data, table.data = table.data, ()
    if isinstance(data, pd.DataFrame):
        data = pa.Table.from_pandas(data, preserve_index=False).replace_schema_metadata()
    parts = iter([data] if isinstance(data, pa.Table) else data)
    first = next(parts)
    # Floats neither repeat nor compress, and ids don't repeat: trying only costs time.
    floats = {field.name for field in first.schema if pa.types.is_floating(field.type)}
    packing = {name: "none" if name in floats else "snappy" for name in first.column_names}
    repeating = [name for name in first.column_names if name not in floats and name != "id"]
    with pq.ParquetWriter(
        path, first.schema, use_dictionary=repeating, compression=packing
    ) as writer:
        writer.write_table(first)
        del first, data
        for part in parts:
            writer.write_table(part)
    return path
