"""What a stage returns, and the small handle that later stages get in its place."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tasks.inputs.files import filesystem, is_remote
from tasks.problems import DataError, Notice
from tasks.quality.contract import Check


@dataclass
class Table:
    """A table and its contract. Large ones may come in parts."""

    data: pd.DataFrame | pa.Table | Iterable[pa.Table]
    checks: list[Check]
    # Its path in the run folder, without the ending, if users are to see it.
    publish: str | None = None
    # Names the rows at given positions, for a table that has no ids of its own.
    identify: Callable[[np.ndarray], pd.DataFrame] | None = None


@dataclass
class Result:
    tables: dict[str, Table] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    # Paths in the run folder, for files that earlier stages have stored.
    publish: dict[str, str] = field(default_factory=dict)


class Stored:
    """A stage's stored result. Not a dataclass, which Prefect would search for futures."""

    def __init__(self, folder: str, key: str, record: dict[str, Any], cached: bool) -> None:
        self.folder, self.key, self.cached = folder, key, cached
        self.seconds = 0.0
        self.stage: str = record["stage"]
        self.files: dict[str, str] = record["files"]
        self.published: dict[str, str] = record["published"]
        self.facts: dict[str, Any] = record["facts"]
        self.notices: list[Notice] = record["notices"]
        self.checks: list[dict[str, Any]] = record["checks"]
        self.sources: dict[str, str] = record["sources"]
        self.digest = digest_json([self.files, self.facts])

    def path(self, name: str) -> str:
        return f"{self.folder}/{self.files[name]}"

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        return open_parquet(self.path(name)).read(columns)

    def frame(self, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        return self.table(name, columns).to_pandas()

    def array(self, name: str, column: str) -> np.ndarray:
        return self.table(name, [column])[column].to_numpy()

    def read_bytes(self, name: str) -> bytes:
        return filesystem(self.folder).cat_file(self.path(name))


class GuardFailure(DataError):
    """`stored` holds the failed result, its checks' outcomes and the offending rows."""

    stored: Stored


def open_parquet(path: str) -> pq.ParquetFile:
    return pq.ParquetFile(filesystem(path).open(path, "rb") if is_remote(path) else path)


def to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, default=lambda array: array.tolist(), allow_nan=False, indent=indent)


def digest_json(value: Any) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()
