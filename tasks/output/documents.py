"""The small JSON files that hold an output folder together."""

import json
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
    # The digests of the run's files that are not copies of stored ones. Early runs have none.
    documents: dict[str, str] | None = None


def read_document(kind: type[Document], path: str) -> Document | None:
    with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return kind.model_validate(json.loads(filesystem(path).cat_file(path)))
    return None


def manifest_of(run: str) -> Manifest | None:
    return read_document(Manifest, f"{run}/manifest.json")
