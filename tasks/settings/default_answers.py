"""The answers files beside the settings, which runs read without being told."""

import re
import tomllib
from pathlib import Path

# The review page marks its lines of an answers file with the settings file's name, in this column.
PAGE_COLUMN = "reviewed_for"
HEAD_BYTES = 2**16


def default_answer_files(config: Path) -> list[Path]:
    """The second stands in where answers.csv is something else, such as a crowd's votes."""
    return [config.with_name("answers.csv"), config.with_name(f"{config.stem}.answers.csv")]


def holds_answers_for(path: Path, config: Path) -> bool:
    """Whether it has a review sheet's columns, and is not about another data set in the folder."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        # Without its zero bytes, UTF-16 has the same column names as any other encoding.
        head = file.read(HEAD_BYTES).replace(b"\0", b"").decode(errors="replace")
    cells = {cell.strip('" \ufeff\ufffd') for cell in re.split(r"[,;|\t\r\n]", head)}
    if not {"answer", "row_key"} <= {cell.lower() for cell in cells}:
        return False
    named = [other for other in config.parent.glob("*.toml") if other.name in cells]
    return not named or any(_labelled(other) == _labelled(config) for other in named)


def _labelled(config: Path) -> Path | None:
    try:
        return Path(tomllib.loads(config.read_text("utf-8-sig"))["data"]["labelled"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
