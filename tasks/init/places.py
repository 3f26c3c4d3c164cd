"""Find the columns and arrays that hold scores, and the rows that they belong to."""

import re
from dataclasses import dataclass

import numpy as np

from tasks.dataset.classes import renamed, sizes_of
from tasks.init.survey import Found, words_of
from tasks.init.tables import FOLD, ID, LABEL, LABELLED, OUT_OF_FOLD, UNLABELLED
from tasks.io.alike import stray_spellings
from tasks.io.joining import locate, stripped
from tasks.io.sheet import folded
from tasks.io.text import encode

SCORE = {
    "p",
    "pred",
    "preds",
    "prediction",
    "predicted",
    "predictions",
    "probabilities",
    "probas",
    "oofs",
    "prob",
    "probs",
    "proba",
    "probability",
    "score",
    "oof",
    "logit",
    "logits",
}
SCORE_FILE = SCORE | {"submission", "submissions", "sub", "subs", "models", "scores"}
FEATURES = {"x", "feature", "features", "feats", "emb", "embedding", "embeddings"}
# Rounding can take a probability this far past its bounds.
SLACK = 1e-6


def read_classes(table: Found, label: str) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the classes, and those, with stray spellings joined as in a run."""
    written = table.sheet.names(label)
    codes, names = encode(renamed(written, stray_spellings(sizes_of(written))[0]))
    return codes, names.to_pylist()


@dataclass(frozen=True)
class Target:
    """What scores must fit. Without `by_id`, the id column does not tell all rows apart."""

    labelled: Found
    unlabelled: Found
    id: str | None
    by_id: bool
    label: str
    classes: list[str]


@dataclass(frozen=True, eq=False)
class Place:
    """One model's scores in one file: a column, or a column for each class."""

    table: Found
    # Empty for a data table's own columns.
    file: str
    # As the settings would name it. Empty for an array.
    column: str
    columns: list[str]
    kind: str | None
    # The data table's row for each of the file's, or -1.
    rows: np.ndarray
    covers: float = 1.0
    id: str | None = None
    stripped: bool = False


def find_places(tables: list[Found], data: Found, target: Target) -> list[Place]:
    places = []
    for table in (data, *tables):
        if table is not data and "sample" in table.words:
            continue
        if not (joined := _join(table, data, target)):
            continue
        rows, own_id, strip = joined
        file = "" if table is data and not table.is_array else table.name
        covers = np.count_nonzero(rows >= 0) / data.sheet.rows
        for name, columns in score_columns(table, target).items():
            kind = _kind(table, columns)
            places.append(Place(table, file, name, columns, kind, rows, covers, own_id, strip))
    return places


def _join(table: Found, data: Found, target: Target) -> tuple[np.ndarray, str | None, bool] | None:
    """Each row's place in `data`, the column that says so, and whether ids had to be stripped."""
    in_order = np.arange(table.sheet.rows), None, False
    if table is data:
        return in_order
    own_id = table.sheet.find(target.id)
    if target.id and target.by_id and not table.is_array:
        known = data.sheet.text(target.id)
        named = [c for c in table.sheet.columns if words_of(c) & ID]
        for column in [own_id] if own_id else [*named, next(iter(table.sheet.columns))]:
            if table.has_fractions(column) or table.distinct(column) < 0.9 * table.sheet.rows:
                continue
            ids = table.sheet.text(column)
            for strip in (False, True):
                rows = locate(stripped(ids), stripped(known)) if strip else locate(ids, known)
                if np.count_nonzero(rows >= 0) > min(len(ids) / 2, 0.9 * len(known)):
                    return rows, column, strip
        if own_id:
            return None
    if table.sheet.rows != data.sheet.rows:
        return None
    if own_id and data.sheet.find(own_id):
        return in_order if table.values(own_id) == data.values(own_id) else None
    if target.labelled.sheet.rows == target.unlabelled.sheet.rows:
        for_new = bool(table.words & (UNLABELLED | {"sub", "submission"}))
        for_new |= not table.words & (OUT_OF_FOLD | LABELLED)
        return in_order if for_new == (data is target.unlabelled) else None
    return in_order


def score_columns(table: Found, target: Target) -> dict[str, list[str]]:
    """The columns that look like scores, under the names that the settings would give them."""
    columns = [column for column in table.sheet.columns if table.has_fractions(column)]
    is_data = table in (target.labelled, target.unlabelled)
    called_so = bool(table.words & SCORE_FILE)
    if table.is_array:
        columns = list(table.sheet.columns) if columns else []
        fits = len(columns) in (1, len(target.classes)) and (
            called_so or not table.words & FEATURES
        )
        if fits and _kind(table, columns) == "probability":
            fits = len(columns) != 2 or _add_up_to_one(table, columns)
        else:
            fits &= called_so or bool(table.words & (OUT_OF_FOLD | UNLABELLED | LABELLED))
        return {"": columns} if fits else {}

    found = _class_columns(table, columns, target.classes, called_so)
    if not found and len(target.classes) > 2:  # `pred_0`, `pred_1`, ... in the classes' order.
        numbers = [str(place) for place in range(len(target.classes))]
        found = _class_columns(table, columns, numbers, called_so)
    in_sets = {column for names in found.values() for column in names}
    columns = [column for column in columns if column not in in_sets]
    named = [c for c in columns if _names_scores(c, target, is_data)]
    if is_data:
        named = [column for column in named if _kind(table, [column]) == "probability"]
    elif not named and not found:
        # Other tables of features also have numbers from 0 to 1, but seldom nothing else.
        rest = [c for c in list(table.sheet.columns)[1:] if not words_of(c) & (ID | FOLD | LABEL)]
        bare = all(c in columns and _kind(table, [c]) == "probability" for c in [*rest, *columns])
        if called_so or (bare and not table.words & FEATURES):
            named = [column for column in columns if not target.labelled.sheet.find(column)]
    if len(target.classes) == len(named) == 2 and _add_up_to_one(table, named):
        named = named[1:]
    return found | {column: [column] for column in named}


def _names_scores(column: str, target: Target, is_data: bool) -> bool:
    """In a data table, `score_a` is taken for a model's, but `credit_score` for a feature."""
    if words_of(column) & (SCORE - {"score"}) or column.lower().startswith("score"):
        return True
    if folded(column) in map(folded, [target.label, *target.classes]):
        return True
    return not is_data and "score" in words_of(column) and not target.labelled.sheet.find(column)


def _class_columns(
    table: Found, columns: list[str], classes: list[str], called_so: bool
) -> dict[str, list[str]]:
    """Sets of a column a class. `p0` and `p1` are two models, unless they add up to one."""
    spelt = {column.lower(): column for column in columns}
    found = {}
    for column in columns:
        for match in re.finditer(re.escape(classes[0]), column, re.IGNORECASE):
            before, after = column[: match.start()], column[match.end() :]
            names = [spelt.get(f"{before}{name}{after}".lower(), "") for name in classes]
            if not all(names):
                continue
            words = words_of(before + after)
            if len(classes) == 2:
                named = not classes[0].isdigit() or bool(words & {"logit", "logits", "class"})
            else:
                named = True
            if _add_up_to_one(table, names) or (named and (called_so or words & SCORE)):
                found[f"{before}{{class}}{after}"] = names
    return found


def _add_up_to_one(table: Found, columns: list[str]) -> bool:
    total = sum(table.sheet.numbers(column) for column in columns)
    return bool(np.nanmedian(np.abs(total - 1)) < 0.02)


def _kind(table: Found, columns: list[str]) -> str | None:
    """None for other kinds, such as percentages."""
    numbers = np.concatenate([table.sheet.numbers(column) for column in columns])
    lowest, highest = np.nanmin(numbers), np.nanmax(numbers)
    if lowest >= -SLACK and highest <= 1 + SLACK:
        return "probability"
    if lowest < -1:
        return "logit"
    return "rank" if lowest >= 0 and not np.nanmax(2 * numbers % 1) else None


def fold_column(table: Found) -> str | None:
    for column in table.sheet.columns:
        words = words_of(column)
        if words & FOLD and words <= FOLD | {"id", "cv"} and table.distinct(column) > 1:
            return column
    return None
