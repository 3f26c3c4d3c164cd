"""Match answers to rows and classes, through what people and spreadsheets do to both."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from tasks.io.alike import class_named
from tasks.io.proportion import too_many
from tasks.io.sheet import folded
from tasks.io.text import TEXT, locate, name_of
from tasks.problems import Notice, a_few, counted, did_you_mean
from tasks.review.answer_files import Given
from tasks.review.numbers import row_key

UNSURE = "?"
# In place of a row: no row has the id; or one may have it, but it is unclear which.
GONE, UNCLEAR = -1, -2
PADDED = re.compile(r"^\+?0+(?=\d)|^\+(?=\d)|(?<=\d)[.,]0+$")
# Spreadsheets rewrite these as dates and times.
DATE_LIKE = re.compile(r"[\d\s/:.-]+(T[\d:.]+)?|[A-Za-z]{3,9}[ -]?\d{1,4}")


@dataclass
class Tally:
    """The answers that each row got: classes, UNSURE, and words that are no class."""

    by_row: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    notices: list[Notice] = field(default_factory=list)
    unknown_ids: list[str] = field(default_factory=list)

    def verdict(self, row: int) -> str | None:
        """The answer that most of those who were sure gave; None if they are split."""
        sure = Counter({name: n for name, n in self.by_row[row].items() if name != UNSURE})
        if not sure:
            return UNSURE
        name, count = sure.most_common(1)[0]
        return name if count > sure.total() / 2 else None


def tally(
    given: list[Given], ids: pa.ChunkedArray, classes: list[str], labelled: np.ndarray
) -> Tally:
    found, finder = Tally(), _RowFinder(ids, given)
    meanings = {word: _class_of(word, classes) for word in {one.answer for one in given}}
    lost: list[Given] = []
    unclear: list[Given] = []
    for one, row in zip(given, finder.rows(), strict=True):
        if row >= 0:
            found.by_row[row][meanings[one.answer]] += 1
        else:
            (unclear if row == UNCLEAR else lost).append(one)
    if lost := unclear + lost:
        found.unknown_ids = [one.id for one in lost]
        message = (
            f"{counted(len(lost), 'answer')} in {_files(lost)} not used, as the id names no row, "
            f"or no longer just one: {a_few(found.unknown_ids, 10)}. Restore the ids from the "
            "sheet, or labels that were rejected may stay."
        )
        stops = bool(unclear) or too_many(len(lost), len(given))
        found.notices.append(Notice("unknown-answer-ids", message, stops=stops))
    if unknown := set(meanings.values()) - {*classes, UNSURE}:
        odd = [one for one in given if meanings[one.answer] in unknown]
        hints = (did_you_mean(word.lower(), classes) for word in sorted(unknown))
        hint = next(filter(None, hints), "")
        message = (
            f"The answer {a_few(sorted(unknown), 10)} in {_files(odd)} is none of "
            f"{a_few(classes, 10)}, nor '?'.{hint} Those rows get no new label, and count as "
            "wrong in the spot check."
        )
        # A labelled row would keep the label that its answer rejects.
        rejected = any(labelled[row] and found.verdict(row) in unknown for row in found.by_row)
        stops = bool(hint) or rejected or too_many(len(odd), len(given))
        found.notices.append(Notice("unknown-answers", message, stops=stops))
    if split := [row for row, words in found.by_row.items() if len(words.keys() - {UNSURE}) > 1]:
        undecided = sum(found.verdict(row) is None for row in split)
        message = (
            f"Answers disagree on {counted(len(split), 'row')}: "
            f"{a_few(ids.take(split[:11]).to_pylist(), 10)}. The majority decides; "
            f"{undecided:,} without one are asked again."
        )
        found.notices.append(Notice("conflicting-answers", message))
    return found


def _files(given: list[Given]) -> str:
    return a_few(dict.fromkeys(posixpath.basename(one.path) for one in given))


def _unquoted(text: str) -> str:
    """Without the mark that kept a spreadsheet from running it as a formula."""
    return re.sub(r"^'(?=\s*[=+\-@＝＋－＠])", "", text)


def _class_of(answer: str, classes: list[str]) -> str:
    for form in (name_of, lambda name: PADDED.sub("", folded(name_of(_unquoted(name))))):
        wanted = form(answer)
        if len(alike := [name for name in classes if form(name) == wanted]) == 1:
            return alike[0]
    if (name := class_named(_unquoted(answer), classes)) in classes:
        return name
    return UNSURE if set(answer) <= {"?", "？"} else answer


class _RowFinder:
    def __init__(self, ids: pa.ChunkedArray, given: list[Given]) -> None:
        self.ids, self.given = ids, given
        # A file that still has a leading zero somewhere has lost none.
        self.intact = {one.path for one in given if re.match(r"0\d+$", one.id)}

    def rows(self) -> list[int]:
        written = [one.id for one in self.given]
        exact, unquoted = (
            locate(pa.chunked_array([texts], TEXT), self.ids)
            for texts in (written, [*map(_unquoted, written)])
        )
        return [
            self._row(one, int(row if row >= 0 else other))
            for one, row, other in zip(self.given, exact, unquoted, strict=True)
        ]

    def _row(self, one: Given, row: int) -> int:
        if one.key and not (row >= 0 and row_key(self.ids[row].as_py()) == one.key):
            keyed = self._by_key.get(one.key, GONE)
            if keyed >= 0 and _may_become(self.ids[keyed].as_py(), one.id):
                return keyed
            # The columns were sorted apart, or the id was edited.
            return UNCLEAR if max(row, keyed) >= 0 else GONE
        if one.key or one.path in self.intact or not re.fullmatch(r"\d+([.,]0+)?", one.id):
            return row
        alike = self._by_number.get(PADDED.sub("", one.id), [])
        return alike[0] if len(alike) == 1 else UNCLEAR if alike else row

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {row_key(name): row for row, name in enumerate(self.ids.to_pylist())}

    @cached_property
    def _by_number(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, name in enumerate(self.ids.to_pylist()):
            rows[PADDED.sub("", name)].append(row)
        return rows


def _may_become(original: str, saved: str) -> bool:
    """Whether a spreadsheet could have made `saved` of `original`."""
    try:
        before, after = (float(text.replace(",", ".")) for text in (original, saved))
    except ValueError:
        both_dates = DATE_LIKE.fullmatch(original) and not original.isdigit()
        return folded(original) == folded(saved) or bool(both_dates and re.search(r"\d", saved))
    return math.isclose(before, after, rel_tol=1e-2 if "e" in saved.lower() else 1e-14)
