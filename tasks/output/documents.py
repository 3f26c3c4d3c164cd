"""The small JSON files that hold an output folder together."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from tasks.paths import filesystem

RUN_NAME = r"\d{8}T\d{6}Z-[0-9a-f]{6}"

Document = TypeVar("Document", bound=BaseModel)


class Pointer(BaseModel, extra="forbid"):
    """latest.json."""

    run: str = Field(pattern=f"^runs/{RUN_NAME}$")


class Versioned(BaseModel):
    """The one key that the summary of any format, even a later one, is sure to have."""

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
    # The digests of the run's other files: the summary, the report, the checks and CSV copies.
    documents: dict[str, str] = {}


def read_document(
    kind: type[Document], path: str, migrate: Callable[[Any], Any] = lambda content: content
) -> Document | None:
    """None if the file is missing, or is no such document."""
    with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return kind.model_validate(migrate(json.loads(filesystem(path).cat_file(path))))
    return None
