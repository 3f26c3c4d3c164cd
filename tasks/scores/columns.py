"""Which of a file's columns hold a model's scores, and for which class and fold."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from tasks.io.patterns import PLACEHOLDER, fill, matching
from tasks.io.sheet import Sheet, folded
from tasks.io.text import name_of
from tasks.problems import DataError, a_few

# Scores that belong to no fold's model in particular.
ALL_FOLDS = ""


@dataclass(frozen=True)
class ScoreColumn:
    name: str
    # Perhaps one that no labelled row has.
    of_class: str
    fold: str


def is_numbered(columns: list[str]) -> bool:
    """An array's columns have numbers for names."""
    return columns == [str(place) for place in range(len(columns))]


@dataclass(frozen=True)
class ColumnFinder:
    pattern: str
    setting: str
    classes: list[str]
    # The classes of an array's columns, in turn.
    array_order: list[str]
    logits: bool
    # Each stray spelling in the labelled table, and its class.
    joined: dict[str, str] = field(default_factory=dict)
    # Classes that answers have corrected away. The scores may have a column for them, or not.
    dropped: list[str] = field(default_factory=list)

    def find(
        self, sheet: Sheet, values: dict[str, str], candidates: list[str], alone: bool
    ) -> list[ScoreColumn]:
        """`values` holds what the file's name says. `alone`: a lone column needs no name."""
        pattern = fill(self.pattern, values)
        chosen = sheet.find(pattern) if len(self.classes) == 2 or "class" in values else None
        if len(candidates) > 1 and is_numbered(candidates) and not chosen:
            found = self._array(sheet, pattern, candidates)
        elif PLACEHOLDER.search(pattern):
            found = matching(pattern, candidates, [*self.classes, *self.joined], ignore_case=True)
            found |= self._unseen(sheet, pattern, candidates, found)
            found = found or self._by_number(sheet, pattern, candidates)
        elif len(self.classes) > 2 and "class" not in values:
            raise DataError(
                f"{sheet.path} needs a column for each of the {len(self.classes)} classes. Name "
                f"them with {{class}} in {self.setting}. Its columns: {a_few(sheet.columns, 12)}."
            )
        elif len(candidates) == 1 and (not pattern or (alone and not chosen)):
            found = {candidates[0]: {}}
        else:
            found = {chosen: {}} if chosen else {}
        if not found and pattern:
            sheet.require(pattern, self.setting)
        if not found:
            raise DataError(
                f"{sheet.path}: which column holds the scores? Name it in {self.setting}. "
                f"Its columns: {a_few(sheet.columns, 12)}."
            )
        columns = [self._column(name, values | own) for name, own in found.items()]
        joined = [(c.of_class, c.fold) for c in columns if c.of_class in self.joined.values()]
        if len(set(joined)) < len(joined):
            raise self._told_apart(sheet)
        return columns

    def _told_apart(self, sheet: Sheet) -> DataError:
        return DataError(
            f"{sheet.path} has scores of their own for {a_few(self.joined)}, which seem to be "
            f"stray spellings of {a_few(dict.fromkeys(self.joined.values()))}. Spell them alike "
            'and train again or, to keep them apart, set allow = ["similar-names"] at the top of '
            "the settings."
        )

    def _array(self, sheet: Sheet, pattern: str, columns: list[str]) -> dict[str, dict[str, str]]:
        if "{" in pattern and not sheet.path.lower().endswith(".npy"):
            return matching(pattern, columns, self.classes, ignore_case=True)
        if len(columns) == len(order := self._order(len(columns))):
            return {name: {"class": order[int(name)]} for name in columns}
        if len(columns) == len(self.classes) + len(self.joined) and self.joined:
            raise self._told_apart(sheet)
        # The same words for every file, so that the user reads them once.
        choose = ', or choose the positive one with column = "0", "1", ...'
        raise DataError(
            f"The score arrays have {len(columns)} columns, but there are {len(self.array_order)} "
            f"classes ({a_few(self.array_order)}). List each column's class in scores.classes"
            f"{choose if len(self.classes) == 2 else '.'}"
        )

    def _order(self, columns: int) -> list[str]:
        remaining = [name for name in self.array_order if name not in self.dropped]
        return remaining if columns == len(remaining) else self.array_order

    def _by_number(
        self, sheet: Sheet, pattern: str, candidates: list[str]
    ) -> dict[str, dict[str, str]]:
        """`p_0`, `p_1`, ... for classes that have names: an array's columns, in its order."""
        numbers = [str(place) for place in range(len(self.array_order))]
        scored = {v.get("class") for v in matching(pattern, candidates, numbers, True).values()}
        order = dict(zip(numbers, self._order(len(scored)), strict=False))
        found = matching(pattern, candidates, list(order), ignore_case=True)
        if {values.get("class") for values in found.values()} != set(order):
            return {}
        if self.joined and matching(pattern, candidates, [str(len(order))], ignore_case=True):
            raise self._told_apart(sheet)
        return {name: values | {"class": order[values["class"]]} for name, values in found.items()}

    def _unseen(
        self, sheet: Sheet, pattern: str, candidates: list[str], known: dict[str, dict[str, str]]
    ) -> dict[str, dict[str, str]]:
        """The columns of classes that the model knows and the labelled rows lack."""
        if "{class}" not in pattern or not known or (self.logits and pattern == "{class}"):
            return {}
        ours, found = tuple(map(folded, self.classes)), {}
        for name, values in matching(pattern, candidates, ignore_case=True).items():
            # Model `m` must not take `m_2`'s class `a` for a class `2_a` of its own.
            spelt = folded(values["class"])
            if name not in known and not any(spelt.endswith(m + c) for c in ours for m in "_-. "):
                with suppress(DataError):
                    found[name] = values, sheet.numbers(name)
        if found and not self.logits:  # Classes' probabilities add up to one.
            total = sum(map(sheet.numbers, known)) + sum(scores for _, scores in found.values())
            folds = len({values.get("fold") for values in known.values()})
            if not np.nanquantile(np.abs(total / folds - 1), 0.95) < 0.02:
                return {}
        return {name: values for name, (values, _) in found.items()}

    def _column(self, name: str, values: dict[str, str]) -> ScoreColumn:
        of_class = name_of(values["class"]) if "class" in values else self.classes[1]
        of_class = self.joined.get(of_class, of_class)
        if of_class not in self.classes:
            of_class = next((c for c in self.classes if folded(c) == folded(of_class)), of_class)
        fold = name_of(values.get("fold", ALL_FOLDS))
        return ScoreColumn(name, of_class, fold.lstrip("0") or fold[:1])
