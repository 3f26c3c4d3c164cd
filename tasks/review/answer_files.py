"""Filled-in sheets and Label Studio's exports, as a list of answers."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tasks.io.formats import read_sheet
from tasks.paths import filesystem
from tasks.problems import DataError
from tasks.settings.sections import Dialect

# What a Label Studio task calls the row's id, and its choice. It keeps `id` for its own use.
TASK_ID, CHOICE = "row_id", "answer"


@dataclass(frozen=True)
class Given:
    """One person's answer for one row, as it was written."""

    path: str
    id: str
    key: str | None
    answer: str
    # From Label Studio: what names the annotation in every export, and when it was last changed.
    annotation: str | None = None
    updated: str = ""


def latest_versions(given: list[Given]) -> list[Given]:
    """Each export of a project repeats its earlier annotations, which must count once."""
    by_age = sorted(given, key=lambda one: one.updated)
    newest = {(one.id, one.annotation): one.path for one in by_age}
    return [
        one for one in given if not one.annotation or newest[one.id, one.annotation] == one.path
    ]


def read_given(path: str, id_column: str | None, dialect: Dialect) -> list[Given]:
    if path.lower().endswith(".json"):
        return _from_label_studio(path)
    sheet = read_sheet(path, ["id", "answer", "why"], dialect)
    name = sheet.find("id") or sheet.find(id_column) or sheet.require("id", "review.answers")
    # Not as names: `NA` may be a class, and is never an empty answer.
    ids, answers = sheet.text(name), sheet.text(sheet.require("answer", "review.answers"))
    if (nameless := ids.is_null().to_numpy() & answers.is_valid().to_numpy()).any():
        raise sheet.error(name, nameless, "stands beside an answer. Give the row its id back")
    keys = sheet.text("row_key").to_pylist() if sheet.find("row_key") else [None] * sheet.rows
    rows = zip(ids.to_pylist(), keys, answers.to_pylist(), strict=True)
    return [Given(path, row, key, answer) for row, key, answer in rows if answer]


def _from_label_studio(path: str) -> list[Given]:
    try:
        return [
            Given(path, str(task.get("data", task)[TASK_ID]), None, str(choice), *version)
            for task in json.loads(filesystem(path).cat_file(path))
            for choice, version in _choices(task)
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DataError(
            f"{path} is not Label Studio's JSON export of tasks from `labelfold export` "
            f"({type(error).__name__}: {error})."
        ) from None


def _choices(task: dict[str, Any]) -> Iterator[tuple[str, tuple[str | None, str]]]:
    if "data" not in task and (found := task.get(CHOICE)):  # The short form, JSON-MIN.
        for choice in found["choices"] if isinstance(found, dict) else [found]:
            yield choice, _version(task, "annotation_id")
    for annotation in task.get("annotations", []):
        for result in [] if annotation.get("was_cancelled") else annotation["result"]:
            for choice in result["value"]["choices"] if result["from_name"] == CHOICE else []:
                yield choice, _version(annotation, "id")


def _version(annotation: dict[str, Any], id_key: str) -> tuple[str | None, str]:
    """Two installations may give out the same id, but not at the same moment."""
    name = f"{annotation[id_key]} {annotation.get('created_at')}" if id_key in annotation else None
    return name, str(annotation.get("updated_at") or "")
