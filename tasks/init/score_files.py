"""Find the columns and arrays that hold scores, and the rows that they belong to."""

import re
from dataclasses import dataclass

import numpy as np

from tasks.dataset.classes import renamed, sizes_of
from tasks.init import words
from tasks.init.survey import Table
from tasks.init.words import words_of
from tasks.io.alike import stray_spellings
from tasks.io.joining import stripped
from tasks.io.sheet import folded
from tasks.io.text import encode, locate
from tasks.scores.columns import is_numbered

# Rounding can take a probability this far past its bounds.
SLACK = 1e-6


@dataclass(frozen=True)
class Target:
    """What scores must fit. Without `by_id`, the id column does not tell all rows apart."""

    labelled: Table
    unlabelled: Table
    id: str | None
    by_id: bool
    label: str
    classes: list[str]


@dataclass(frozen=True, eq=False)
class Scores:
    """One model's scores in one file: a column, or a column for each class."""

    table: Table
    # As the settings would name them. The data table needs no `file`, and an array no `column`.
    file: str
    column: str
    columns: list[str]
    # The data table's row for each of the file's, or -1, and the column that says so.
    rows: np.ndarray
    id: str | None
    strip_ids: bool


def read_classes(table: Table, label: str) -> tuple[np.ndarray, list[str]]:
    """Each row's class number, and the classes, with stray spellings joined as in a run."""
    written = table.sheet.names(label)
    codes, names = encode(renamed(written, stray_spellings(sizes_of(written))[0]))
    return codes, names.to_pylist()


def find_scores(tables: list[Table], data: Table, target: Target) -> list[Scores]:
    """The scores for the rows of `data`, in its own columns or in the other tables."""
    scores = []
    for table in (data, *tables):
        file = "" if table is data and not table.is_array else table.name
        if (columns := _score_columns(table, target)) and (joined := _join(table, data, target)):
            scores += [Scores(table, file, name, columns[name], *joined) for name in columns]
    return scores


def _join(table: Table, data: Table, target: Target) -> tuple[np.ndarray, str | None, bool] | None:
    """Each row's index in `data`, the column that says so, and whether ids had to be stripped."""
    in_order, same_id = (np.arange(table.rows), None, False), table.sheet.find(target.id)
    if table is data:
        return in_order
    if target.id and target.by_id and not table.is_array:
        known = data.sheet.text(target.id)
        named = [column for column in table.columns if words_of(column) & words.ID]
        for column in [same_id] if same_id else [*named, table.columns[0]]:
            if table.has_fractions(column) or table.distinct(column) < 0.9 * table.rows:
                continue
            ids = table.sheet.text(column)
            for strip in (False, True):
                rows = locate(stripped(ids), stripped(known)) if strip else locate(ids, known)
                if np.count_nonzero(rows >= 0) > min(len(ids) / 2, 0.9 * len(known)):
                    return rows, column, strip
    if same_id and data.sheet.find(same_id):
        return in_order if table.values(same_id) == data.values(same_id) else None
    for_labelled = table.words & (words.OUT_OF_FOLD | words.LABELLED)
    for_new = bool(table.words & (words.UNLABELLED | words.SUBMISSION)) or not for_labelled
    # If the two tables are as long as each other, only the file's name tells which is meant.
    if target.labelled.rows == target.unlabelled.rows and for_new != (data is target.unlabelled):
        return None
    return in_order if table.rows == data.rows else None


def _score_columns(table: Table, target: Target) -> dict[str, list[str]]:
    """The columns that look like scores, under the names that the settings would give them."""
    columns = [column for column in table.columns if table.has_fractions(column)]
    is_data, classes = table in (target.labelled, target.unlabelled), target.classes
    called_so = bool(table.words & (words.SCORE_FILE | {"models"}))
    if not columns or (table.words & words.FEATURES and not (called_so or is_data)):
        return {}
    keys = words.ID | words.FOLD | words.LABEL
    rest = [c for c in table.columns if c in columns or not (words_of(c) & keys or c == target.id)]
    if is_numbered(rest):
        sided = table.words & (words.OUT_OF_FOLD | words.UNLABELLED | words.LABELLED)
        if kind_of_scores(table, rest) == "probability":
            fits = len(rest) != 2 or _add_up_to_one(table, rest)
        else:
            fits = called_so or bool(sided)
        return {"": rest} if fits and len(rest) in (1, len(classes)) else {}

    by_class = _class_columns(table, classes, called_so)
    if not by_class and len(classes) > 2:  # `pred_0`, `pred_1`, ... in the classes' order.
        by_class = _class_columns(table, list(map(str, range(len(classes)))), called_so)
    columns = [c for c in columns if not any(c in names for names in by_class.values())]
    named = [column for column in columns if _names_scores(column, target, is_data)]
    if is_data:
        named = [column for column in named if kind_of_scores(table, [column]) == "probability"]
    elif not named and not by_class:
        # Other tables of features also have numbers from 0 to 1, but seldom nothing else.
        only_numbers = set(rest) <= {*columns, table.columns[0]}
        if called_so or (only_numbers and kind_of_scores(table, columns) == "probability"):
            named = [column for column in columns if not target.labelled.sheet.find(column)]
    if len(classes) == len(named) == 2 and _add_up_to_one(table, named):
        named = named[1:]
    return by_class | {column: [column] for column in named}


def _names_scores(column: str, target: Target, is_data: bool) -> bool:
    """In a data table, `score_a` is taken for a model's, but `credit_score` for a feature."""
    if words_of(column) & (words.PREDICTION | {"p"}) or column.lower().startswith("score"):
        return True
    if folded(column) in map(folded, [target.label, *target.classes]):
        return True
    return not is_data and "score" in words_of(column) and not target.labelled.sheet.find(column)


def _class_columns(table: Table, classes: list[str], called_so: bool) -> dict[str, list[str]]:
    """Sets of a column a class. `p0` and `p1` are two models, unless they add up to one."""
    spelt, sets = {column.lower(): column for column in table.columns}, {}
    for column in table.columns:
        for match in re.finditer(re.escape(classes[0]), column, re.IGNORECASE):
            before, after = column[: match.start()], column[match.end() :]
            names = [spelt.get(f"{before}{name}{after}".lower(), "") for name in classes]
            around = words_of(before + after)
            clear = classes != ["0", "1"] or around & {"logit", "logits", "class"}
            named = called_so or around & (words.PREDICTION | {"p", "score"})
            # A tree may give one class nothing but 0 and 1.
            numeric = all(name and table.numbers(name).size for name in names)
            if not (numeric and any(map(table.has_fractions, names))):
                continue
            if (clear and named) or _add_up_to_one(table, names):
                sets[f"{before}{{class}}{after}"] = names
    return sets


def _add_up_to_one(table: Table, columns: list[str]) -> bool:
    total = sum(table.sheet.numbers(column) for column in columns)
    return bool(np.nanmedian(np.abs(total - 1)) < 0.02)


def kind_of_scores(table: Table, columns: list[str]) -> str | None:
    """None for other kinds, such as percentages."""
    numbers = np.concatenate([table.numbers(column) for column in columns])
    if numbers.min() >= -SLACK and numbers.max() <= 1 + SLACK:
        return "probability"
    if numbers.min() < -1:
        return "logit"
    return "rank" if numbers.min() >= 0 and not np.any(2 * numbers % 1) else None
