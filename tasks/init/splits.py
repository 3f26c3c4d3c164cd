"""Guess which column holds the user's own split into training, validation and test rows."""

from tasks.init.guesses import Draft
from tasks.init.survey import Found, words_of
from tasks.init.tables import LABEL
from tasks.paths import is_split_name
from tasks.problems import a_few

SPLIT = {"split", "subset", "set", "partition", "usage", "phase"}
MOST_PARTS = 5


def guess_split(draft: Draft, table: Found) -> str | None:
    found = {column: parts for column in table.sheet.columns if (parts := _parts(table, column))}
    if not found:
        return None
    column, parts = next(iter(found.items()))
    if len(found) > 1:
        draft.leave("data.split", column, f"which of {a_few(found)} is your own split?")
        return column
    draft.set("data.split", column, f"your own split ({a_few(parts)}); a test part is held out")
    if unknown := [part for part in parts if not is_split_name(part)]:
        draft.leave("data.test", unknown, "are these the test part, which nothing may train on?")
    return column


def _parts(table: Found, column: str) -> list[str]:
    """The column's values, if they name the parts of a split."""
    words = words_of(column)
    if words & LABEL or table.has_fractions(column) or not 1 < table.distinct(column) <= MOST_PARTS:
        return []
    parts = sorted(table.sheet.names(column).drop_null().unique().to_pylist())
    known = [part.lower() for part in parts if is_split_name(part)]
    # `train` may also stand beside `bus` and `car`.
    plain = len(known) == len(parts) or words & SPLIT
    return parts if plain and any("train" in part for part in known) else []


def note_split(draft: Draft, table: Found) -> None:
    """Folders and annotation files give their split by themselves."""
    if table.distinct("split") > 1:
        parts = a_few(sorted(table.sheet.names("split").drop_null().unique().to_pylist()))
        draft.notes.append(
            f"Of your own split ({parts}), a test part is held out and the rest is folded anew."
        )
