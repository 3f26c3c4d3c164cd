"""Match the ids of a score file or a duplicates list to a table's."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.io.sheet import Sheet
from tasks.io.text import TEXT, as_text, concatenate, locate, positions
from tasks.methods.linking import link
from tasks.problems import DataError, a_few, counted

FOLDER_AND_ENDING = r"^.*[/\\]|(\.[A-Za-z][A-Za-z0-9]{1,4})+$"
KEPT = re.compile(r"keep|kept|original|duplicate.?of", re.IGNORECASE)


def stripped(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(ids, FOLDER_AND_ENDING, "")


def join_scores(sheet: Sheet, column: str, known: pa.ChunkedArray, strip: bool) -> np.ndarray:
    """Each score's row in the table whose ids are `known`, or -1."""
    ids = sheet.text(column)
    if ids.null_count:
        empty = ids.is_null().to_numpy()
        raise sheet.error(column, empty, "is no id. Give the row one, or delete it")
    if strip:
        ids, whole, known = stripped(ids), known, stripped(known)
        if len(pc.unique(known)) < len(pc.unique(whole)):
            raise DataError("scores.strip_ids makes some of the table's ids equal. Turn it off.")
    rows = locate(ids, known)
    if len(lost := np.flatnonzero(rows < 0)):
        _explain_other_forms(sheet.path, ids.take(lost), known, matched=len(lost) < len(rows))
    return rows


def _explain_other_forms(
    path: str, lost: pa.ChunkedArray, known: pa.ChunkedArray, matched: bool
) -> None:
    """Ids that would match in another form are a fault to mend, not rows to ignore."""
    forms = {
        "Set scores.strip_ids = true to ignore folders and file endings.": stripped,
        "Leading zeros differ: save the ids as text.": lambda ids: pc.utf8_ltrim(ids, "0"),
        "Letter case differs: spell the ids alike.": pc.utf8_lower,
    }
    for fix, form in forms.items():
        rows = positions(form(lost), form(known))
        if np.mean(rows >= 0) > 0.5:
            first = int(np.argmax(rows >= 0))
            raise DataError(
                f"{path}: {counted(len(lost), 'id')} not in the table. This file has "
                f"{lost[first].as_py()!r} where the table has {known[rows[first]].as_py()!r}. {fix}"
            )
    if not matched:
        raise DataError(
            f"{path}: none of its ids is in the table. It has {a_few(lost[:4].to_pylist(), 3)}; "
            f"the table has {a_few(known[:4].to_pylist(), 3)}. Is it the right file and id column?"
        )


def join_pairs(sheet: Sheet, known: pa.ChunkedArray) -> tuple[np.ndarray, list[str]]:
    """The (keep, drop) rows of a duplicates list, and the listed ids that no table has."""
    names = [name for name in sheet.columns if name not in ("index", "level_0")][:2]
    if len(names) < 2:
        raise DataError(f"{sheet.path} needs two columns: the id to keep, and the id to drop.")
    header = as_text(pa.chunked_array([names], TEXT))
    # A list without a header starts with a pair.
    headless = not sheet.numbered and bool((locate(header, known) >= 0).any())
    if headless and names == ["0", "1"]:
        raise DataError(
            f"{sheet.path}, first line: 0 and 1 could be a pair, or pandas' column names. "
            "Put the header keep,drop above the pairs."
        )
    if not headless and KEPT.search(names[1]) and not KEPT.search(names[0]):
        names.reverse()
    sides = ([header[at : at + headless], sheet.text(name)] for at, name in enumerate(names))
    ids = concatenate([part for side in sides for part in side])
    rows = locate(ids, known)
    if (rows < 0).all():
        rows = positions(stripped(ids), stripped(known))
    unknown = pc.unique(ids.filter(rows < 0)).drop_null().to_pylist()
    pairs = rows.reshape(2, -1).T
    return np.vstack([pairs, _through_unknown(ids, rows)]) if unknown else pairs, unknown


def _through_unknown(ids: pa.ChunkedArray, rows: np.ndarray) -> np.ndarray:
    """Pairs of rows that repeat one absent row, and so each other."""
    code = pc.index_in(ids, pc.unique(ids).drop_null()).fill_null(-1).to_numpy().reshape(2, -1).T
    pairs = rows.reshape(2, -1).T
    lost = (pairs < 0).any(axis=1) & (code >= 0).all(axis=1)
    code, pairs = code[lost], pairs[lost]
    cluster = link(len(ids), [], code)[code[pairs >= 0]]
    known = pairs[pairs >= 0]
    first = np.full(len(ids), np.iinfo(int).max)
    np.minimum.at(first, cluster, known)
    return np.column_stack([first[cluster], known])[first[cluster] != known]
