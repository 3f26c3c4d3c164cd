"""Find the models' scores, and the patterns that name them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pyarrow.compute as pc

from tasks.init.survey import Found, share_in, words_of
from tasks.init.tables import FOLD
from tasks.io.joining import stripped
from tasks.io.patterns import matching
from tasks.io.text import positions

SCORE = {
    "p",
    "pred",
    "preds",
    "prediction",
    "predicted",
    "prob",
    "probs",
    "proba",
    "probability",
    "score",
    "oof",
    "logit",
    "logits",
}
OUT_OF_FOLD = {"oof", "val", "valid", "validation", "cv"}
LAST_NUMBER = re.compile(r"(?<![^\W_])\d+(?=\D*$)")
FOLD_MARK = re.compile(r"(?i)((?:fold|(?<![a-z])[fk])[-_ ]?)\d+")
# A file with a smaller share of the rows holds one fold's scores.
PART = 0.75
PIECES = re.compile(r"\{\w+\}|[^\W_]+|.")


@dataclass(frozen=True)
class Place:
    """A column of scores for one of the data tables."""

    table: Found
    column: str
    id: str | None = None
    covers: float = 1.0
    stripped: bool = False


@dataclass(frozen=True)
class Way:
    """One way to write a side's setting, the models it finds, and how many other things it fits."""

    setting: dict[str, str]
    models: set[str]
    strays: int = 0


def places_in_files(
    tables: list[Found], data: Found, row_id: str, label: str, classes: list[str]
) -> list[Place]:
    known = data.values(row_id)
    places: list[Place] = []
    for table in (table for table in tables if known is not None and "sample" not in table.words):
        own_id = table.sheet.find(row_id) or next(iter(table.sheet.columns))
        if (ids := table.values(own_id)) is None:
            continue
        exact = share_in(ids, known) > 0.5
        if not exact and share_in(stripped(ids), stripped(known)) <= 0.5:
            continue
        columns = [c for c in table.sheet.columns if c != own_id and table.has_fractions(c)]
        named = [
            c
            for c in columns
            if words_of(c) & SCORE or c == table.sheet.find(label) or c in classes
        ]
        if not named and not table.words & (
            SCORE | {"submission", "sub", "models", "scores", "predictions"}
        ):
            columns = [c for c in columns if _is_probability(table, c)]
        covers = pc.count_distinct(ids).as_py() / data.sheet.rows
        places += [Place(table, column, own_id, covers, not exact) for column in named or columns]
    return places


def places_in_table(table: Found) -> list[Place]:
    """`score_a` is taken for a model's, but `credit_score` for a feature."""
    named = [
        column
        for column in table.sheet.columns
        if words_of(column) & (SCORE - {"score"}) or column.lower().startswith("score")
    ]
    return [Place(table, column) for column in named if _is_probability(table, column)]


def _is_probability(table: Found, column: str) -> bool:
    numbers = table.numbers(column)
    return (
        numbers is not None
        and numbers.min() >= 0
        and numbers.max() <= 1
        and table.has_fractions(column)
    )


def score_settings(
    labelled: list[Place],
    unlabelled: list[Place],
    data: Found,
    row_id: str | None,
    label: str,
    classes: list[str],
) -> dict[str, Any] | None:
    """The [scores] section that pairs the most models' labelled and unlabelled scores."""
    if not labelled or not unlabelled:
        return None
    fold_columns = [
        column
        for table in (labelled[0].table, data)
        for column in table.sheet.columns
        if words_of(column) <= FOLD | {"id", "cv"}
        and words_of(column) & FOLD
        and table.distinct(column) > 1
    ]
    split = any(place.covers < PART for place in labelled)
    per_fold = (split or bool(fold_columns)) and not _folds_are_models(labelled, split)
    reserved = {row_id, label, *fold_columns[:1]}
    sides = [
        list(_ways(places, _spots(places, classes, folds), row_id, reserved))
        for places, folds in ((labelled, split), (unlabelled, per_fold))
    ]

    def worth(pair: tuple[Way, ...]) -> tuple:
        shared = pair[0].models & pair[1].models
        unpaired = len(pair[0].models ^ pair[1].models) + pair[0].strays + pair[1].strays
        # The longest names, but for a word such as `pred` that they would all carry.
        plain = not all(words_of(name) & SCORE for name in shared)
        held_out = bool(words_of(str(pair[0].setting)) & OUT_OF_FOLD)
        return len(shared), held_out, -unpaired, plain, sum(map(len, shared))

    best = first, second = max(product(*sides), key=worth)
    if not first.models & second.models:
        return None
    settings: dict[str, Any] = {"labelled": first.setting, "unlabelled": second.setting}
    if fold_columns:
        settings["fold"] = fold_columns[0]
    if worth(best)[2] and "{model}" in str(first.setting):
        settings["models"] = sorted(first.models & second.models)
    if any(place.stripped for place in labelled + unlabelled):
        settings["strip_ids"] = True
    return settings


def kind_of(places: list[Place]) -> str | None:
    """None if the scores are of mixed or other kinds, such as percentages."""

    def kind(place: Place) -> str | None:
        numbers = place.table.sheet.numbers(place.column)
        lowest, highest = np.nanmin(numbers), np.nanmax(numbers)
        if lowest >= 0 and highest <= 1:
            return "probability"
        if lowest < -1:
            return "logit"
        return "rank" if lowest >= 0 and not np.nanmax(2 * numbers % 1) else None

    kinds = set(map(kind, places))
    return kinds.pop() if len(kinds) == 1 else None


def _folds_are_models(labelled: list[Place], split: bool) -> bool:
    """Whole out-of-fold files named `f1` and `f2` are models, whatever their names suggest."""
    return not split and any(
        FOLD_MARK.search(f"{p.table.name if p.id else ''} {p.column}") for p in labelled
    )


def _spots(places: list[Place], classes: list[str], folds: bool) -> dict[tuple[str, str], Place]:
    """Each place's file and column, with {class} and {fold} put in."""
    # Of two classes, both must be named, and by more than a digit that could mean anything.
    with_class = len(classes) > 2 or all(
        not name.isdigit() and any(_marked(p.column, [name], False) != p.column for p in places)
        for name in classes
    )
    spots = {}
    for place in places:
        column = _marked(_with_class(place, classes), classes * with_class, folds)
        in_name = classes * (with_class and "{class}" not in column)
        file = _marked(place.table.name, in_name, folds) if place.id else ""
        if folds and place.covers < PART and "{fold}" not in file + column:
            file = LAST_NUMBER.sub("{fold}", file)
        spots[file, column] = place
    return spots


def _with_class(place: Place, classes: list[str]) -> str:
    """`p0` is a model's name, unless it and `p1` add up to one."""
    table = place.table
    for name in (name for name in classes if place.column.endswith(name)):
        stem = place.column.removesuffix(name)
        if all(table.has_fractions(stem + other) for other in classes):
            total = np.sum([table.sheet.numbers(stem + other) for other in classes], axis=0)
            if np.nanmax(np.abs(total - 1)) < 0.02:
                return stem + "{class}"
    return place.column


def _ways(
    places: list[Place],
    spots: dict[tuple[str, str], Place],
    row_id: str | None,
    reserved: set[str | None],
) -> Iterator[Way]:
    listed = list(spots)
    for file, column in dict.fromkeys([*listed[:3], *listed[-3:], listed[len(listed) // 2]]):
        place = spots[file, column]
        own_id = {"id": place.id} if place.id and place.id.lower() != (row_id or "").lower() else {}
        files = {"files": file} if file else {}
        yield Way({**files, "column": column, **own_id}, {""})

        scored = {p.column for p in places if p.table is place.table}
        others = set(place.table.sheet.columns) - scored - reserved - {place.id}
        for pattern in _with_model(column):
            models = _models(pattern, [c for f, c in spots if f == file])
            strays = len(matching(pattern, others, ignore_case=True))
            yield Way({**files, "column": pattern, **own_id}, set(models.values()), strays)
        for pattern in _with_model(file):
            models = _models(pattern, [f for f, _ in spots])
            for named in dict.fromkeys([column, column.replace(models[file], "{model}")]):
                having = {m for f, m in models.items() if (f, named.replace("{model}", m)) in spots}
                yield Way(
                    {"files": pattern, "column": named, **own_id}, having, len(models) - len(having)
                )


def _models(pattern: str, names: list[str]) -> dict[str, str]:
    """What {model} stands for in each name that fits. Other placeholders must be there as such."""
    before, _, after = pattern.partition("{model}")
    expression = re.compile(f"{re.escape(before)}([^/{{]+){re.escape(after)}")
    return {name: match[1] for name in names if (match := expression.fullmatch(name))}


def _marked(name: str, classes: list[str], folds: bool) -> str:
    if folds:
        name = FOLD_MARK.sub(r"\1{fold}", name, count=1)
    if classes:
        spellings = "|".join(map(re.escape, sorted(classes, key=len, reverse=True)))
        name = re.sub(rf"(?i)^(.*)(?<![^\W_])(?<! )(?:{spellings})(?![^\W_])", r"\1{class}", name)
    return name


def _with_model(name: str) -> list[str]:
    """The name with each run of its words in turn replaced by {model}."""
    pieces = PIECES.findall(name)
    ending = len(PIECES.findall(m[0])) if (m := re.search(r"\.[a-z]+(\.gz)?$", name)) else 0
    words = [i for i, piece in enumerate(pieces[: len(pieces) - ending]) if piece[0].isalnum()]
    return [
        "".join([*pieces[:start], "{model}", *pieces[end + 1 :]])
        for start, end in product(words, words)
        if start <= end and not set("".join(pieces[start : end + 1])) & set("/{")
    ]


def positive_class(
    place: Place, data: Found, row_id: str | None, label: str, classes: list[str]
) -> str:
    """Of two classes, the one whose rows score higher."""
    scores, truth = place.table.sheet.numbers(place.column), data.sheet.names(label)
    if place.id and row_id:
        rows = positions(
            stripped(place.table.sheet.text(place.id)), stripped(data.sheet.text(row_id))
        )
        scores, truth = scores[rows >= 0], truth.take(rows[rows >= 0])
    return max(
        classes,
        key=lambda name: np.nanmean(scores[pc.equal(truth, name).fill_null(False).to_numpy()]),
    )
