"""The answers files beside the settings, which runs read without being told."""

import re
import tomllib
from fnmatch import fnmatch
from os.path import normpath
from pathlib import Path

from tasks.paths import cells_in, head_of
from tasks.settings.base import strings_in
from tasks.settings.sections import Settings

# The review page marks its lines of an answers file with the settings file's name, in this column.
PAGE_COLUMN = "reviewed_for"


def default_answer_files(config: Path) -> list[Path]:
    """Two paths. The second is used if answers.csv is something else, such as a crowd's votes."""
    return [config.with_name("answers.csv"), config.with_name(f"{config.stem}.answers.csv")]


def holds_answers_for(path: Path, config: Path) -> bool:
    """Whether it has a review sheet's columns, and is not about another data set in the folder."""
    cells = {cell.lower() for cell in cells_in(head_of(path))}
    return {"answer", "row_key"} <= cells and not is_for_other_data(path, config)


def holds_plain_answers(path: Path, settings: Settings) -> bool:
    """Whether it has an id and an answer alone. With more columns it may be a crowd's votes."""
    header = {cell.lower() for cell in cells_in(head_of(path).partition("\n")[0])} - {"", "why"}
    ids = ["id", str(settings.data.id).lower()]
    return any(header == {name, "answer"} for name in ids) and not is_named_in(settings, path)


def is_for_other_data(path: Path, config: Path) -> bool:
    """Whether the file's lines name settings files, all of them for another labelled table."""
    cells = cells_in(head_of(path))
    named = [other for other in config.parent.glob("*.toml") if other.name in cells]
    return bool(named) and all(_labelled_path(other) != _labelled_path(config) for other in named)


def is_named_in(settings: Settings, path: Path) -> bool:
    """Whether any setting names the file, by itself or by a pattern."""
    file = Path(normpath(path.absolute()))
    for text in strings_in(settings.model_dump(mode="json")):
        named = Path(normpath(re.sub(r"\{\w+\}", "*", text)))
        names_its_folder = named == file.parent and named != Path(settings.file or "").parent
        if named == file or names_its_folder:
            return True
        # The folder is compared as it stands too, since its name may have brackets.
        in_folder = named.parent == file.parent or fnmatch(str(file.parent), str(named.parent))
        if named.is_absolute() and in_folder and fnmatch(file.name, named.name):
            return True
    return False


def _labelled_path(config: Path) -> Path | None:
    try:
        return Path(tomllib.loads(config.read_text("utf-8-sig"))["data"]["labelled"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
