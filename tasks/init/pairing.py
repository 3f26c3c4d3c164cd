"""Find the patterns that pair the most models' labelled and unlabelled scores."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import PurePosixPath

from tasks.init.places import SCORE_FILE, Place, Target, fold_column
from tasks.init.survey import words_of
from tasks.init.tables import OUT_OF_FOLD
from tasks.io.patterns import PLACEHOLDER, matching

LAST_NUMBER = re.compile(r"()(\d+)(?=\D*$)")
FOLD_MARK = re.compile(r"(?i)((?:fold|(?<![a-z])[fk])[-_ =]?)(\d+)")
# A file with a smaller share of the rows holds one fold's scores, or a hold-out's.
PART = 0.75
PIECES = re.compile(r"\{\w+\}|[^\W_]+|.")
MOST_EXAMPLES = 40
# Places by their file and column, with {class} and {fold} put in.
Spots = dict[tuple[str, str], list[Place]]


@dataclass
class Way:
    """One way to write a side's setting, the models it finds, and how many other things it fits."""

    files: str
    column: str
    models: dict[str, list[Place]]
    strays: int = 0

    def has(self, placeholder: str) -> bool:
        return f"{{{placeholder}}}" in self.files + self.column

    @cached_property
    def words(self) -> set[str]:
        return words_of(re.sub(r"\{(model|class)\}", " ", f"{self.files} {self.column}"))

    @cached_property
    def is_out_of_fold(self) -> bool:
        """As far as its name tells."""
        return bool(self.words & OUT_OF_FOLD)

    @cached_property
    def may_be_in_sample(self) -> bool:
        return not self.is_out_of_fold and bool(self.words & {"train", "training", "fit", "trn"})

    @cached_property
    def is_whole(self) -> bool:
        return all(sum(p.covers for p in places) >= PART for places in self.models.values())

    @cached_property
    def example(self) -> Place:
        return next(iter(self.models.values()))[0]

    @cached_property
    def telling_words(self) -> set[str]:
        """What might name a lone model: its folders, and the rarer words of its file."""
        path = PurePosixPath(PLACEHOLDER.sub("_", self.files))
        return (set(re.findall(r"[^\W_]+", path.stem.lower())) - SCORE_FILE) | set(
            path.parts[:-1]
        ) - {"_"}


def best_pair(
    labelled: list[Place], unlabelled: list[Place], target: Target
) -> tuple[Way, Way] | None:
    own = _by_fold(labelled, target.classes, None)
    folds = _known_folds(own, target)
    sides = (
        list(_ways(own, target)),
        [
            *_ways(_by_fold(unlabelled, target.classes, set()), target),
            *(
                w
                for w in _ways(_by_fold(unlabelled, target.classes, folds), target)
                if w.has("fold")
            ),
        ],
    )

    def worth(pair: tuple[Way, Way]) -> tuple:
        first, second = pair
        shared = first.models.keys() & second.models.keys()
        return (
            not first.may_be_in_sample,
            first.is_whole,
            len(shared),
            first.is_out_of_fold,
            first.example.kind == second.example.kind,
            second.has("fold"),
            len(shared) == 1 and len(first.telling_words & second.telling_words),
            -len(first.models.keys() ^ second.models.keys()) - first.strays - second.strays,
            len(shared) == 1 and not first.has("model"),
            bool(first.example.id) + bool(second.example.id),
            bool(first.column) + bool(second.column),
            first.column != "{model}",
            sum(map(len, shared)),
        )

    pairs = (
        pair for pair in product(*sides) if not pair[0].models.keys().isdisjoint(pair[1].models)
    )
    return max(pairs, key=worth, default=None)


def _fold_number(place: Place) -> str:
    name = f"{place.file} {place.column}"
    match = FOLD_MARK.search(name) or LAST_NUMBER.search(place.file)
    return str(int(match[2])) if match else ""


def _known_folds(spots: Spots, target: Target) -> set[str]:
    for (file, column), places in spots.items():
        if "{fold}" in file + column:
            return set(map(_fold_number, places))
    for table in (*(places[0].table for places in spots.values()), target.labelled):
        if name := fold_column(table):
            return set(table.sheet.names(name).drop_null().unique().to_pylist())
    return set()


def _by_fold(places: list[Place], classes: list[str], folds: set[str] | None) -> Spots:
    """Gathers a model's folds. Unlabelled scores must have just the `folds` of the labelled."""
    marked: Spots = {}
    for place in places:
        file, column = (FOLD_MARK.sub(r"\1{fold}", n) for n in _with_class(place, classes))
        if "{fold}" not in file + column and (folds or place.covers < PART):
            file = LAST_NUMBER.sub("{fold}", file)
        marked.setdefault((file, column), []).append(place)
    spots: Spots = {}
    for spot, group in marked.items():
        numbers = set(map(_fold_number, group))
        # Whole out-of-fold files named `f1` and `f2` are models.
        split = group[0].covers < PART or "fold{fold}" in re.sub(
            "[-_ =]", "", "".join(spot).lower()
        )
        gathered = len(numbers) > 1 and (split if folds is None else numbers == folds)
        for place in group:
            spots.setdefault(spot if gathered else _with_class(place, classes), []).append(place)
    if len(classes) == 2:
        return spots
    return {
        spot: group
        for spot, group in spots.items()
        if sum(len(place.columns) for place in group) >= len(classes)
        and ("{class}" in "".join(spot) or group[0].table.is_array)
    }


def _with_class(place: Place, classes: list[str]) -> tuple[str, str]:
    """With more than two classes, a file that holds one column may be named after its class."""
    if len(classes) == 2 or len(place.columns) > 1:
        return place.file, place.column
    spellings = "|".join(map(re.escape, sorted(classes, key=len, reverse=True)))
    last = re.compile(rf"(?i)^(.*)(?<![^\W_])(?<! )(?:{spellings})(?![^\W_])")
    return last.sub(r"\1{class}", place.file), last.sub(r"\1{class}", place.column)


def _ways(spots: Spots, target: Target) -> Iterator[Way]:
    listed = list(spots)
    examples = listed[:: len(listed) // MOST_EXAMPLES + 1]
    by_file: dict[str, dict[str, list[Place]]] = {}
    for (file, column), places in spots.items():
        by_file.setdefault(file, {})[column] = places
    for file, column in listed[: MOST_EXAMPLES * 5]:
        yield Way(file, column, {"": spots[file, column]})
    for file, pattern in dict.fromkeys((f, p) for f, c in examples for p in _with_model(c)):
        columns = by_file[file]
        table = next(iter(columns.values()))[0].table
        scored = {name for places in columns.values() for place in places for name in place.columns}
        others = (
            set(table.sheet.columns) - scored - _reserved(next(iter(columns.values()))[0], target)
        )
        models = {model: columns[name] for name, model in _models(pattern, list(columns)).items()}
        yield Way(file, pattern, models, len(matching(pattern, others, ignore_case=True)))
    # A pattern with {model} never stands for a data table.
    data = (target.labelled.name, target.unlabelled.name)
    for pattern in dict.fromkeys(p for file, _ in examples for p in _with_model(file)):
        files = {f: m for f, m in _models(pattern, list(by_file)).items() if f not in data}
        names = [(c, m) for f, m in list(files.items())[:5] for c in list(by_file[f])[:5]]
        for column in dict.fromkeys(n for c, m in names for n in (c, c.replace(m, "{model}"), "")):
            models = {
                model: places
                for file, model in files.items()
                if (places := _named(by_file[file], column.replace("{model}", model), target))
            }
            if models:
                yield Way(pattern, column, models, len(files) - len(models))


def _reserved(place: Place, target: Target) -> set[str | None]:
    sheet = place.table.sheet
    return {place.id, sheet.find(target.id), sheet.find(target.label), fold_column(place.table)}


def _named(columns: dict[str, list[Place]], name: str, target: Target) -> list[Place]:
    """The scores that a column's name picks in a file. No name picks its only column."""
    if name or name in columns:
        return columns.get(name, [])
    places = next(iter(columns.values()))
    others = set(places[0].table.sheet.columns) - _reserved(places[0], target)
    return places if len(places[0].columns) == 1 and others <= set(places[0].columns) else []


def _models(pattern: str, names: list[str]) -> dict[str, str]:
    """What {model} stands for in each name that fits. Other placeholders must be there as such."""
    before, *after = map(re.escape, pattern.split("{model}"))
    expression = re.compile(before + "(?P<model>[^/{]+)" + "(?P=model)".join(after))
    return {name: match[1] for name in names if (match := expression.fullmatch(name))}


def _with_model(name: str) -> list[str]:
    """The name with each run of its words in turn replaced by {model}."""
    pieces = PIECES.findall(name)
    ending = len(PIECES.findall(m[0])) if (m := re.search(r"\.[a-z]+(\.gz)?$", name)) else 0
    words = [i for i, piece in enumerate(pieces[: len(pieces) - ending]) if piece[0].isalnum()]
    patterns = []
    for start, end in product(words, words):
        if start <= end and not set(model := "".join(pieces[start : end + 1])) & set("/{"):
            before, after = "".join(pieces[:start]), "".join(pieces[end + 1 :])
            # A file may repeat its folder's name.
            again = re.sub(rf"(?<![^\W_])(?<![{{.]){re.escape(model)}(?![^\W_])", "{model}", after)
            patterns += [f"{before}{{model}}{rest}" for rest in dict.fromkeys([after, again])]
    return patterns
