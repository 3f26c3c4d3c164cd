"""Which models there are, and where each one's scores lie."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tasks import limits
from tasks.io.patterns import PLACEHOLDER, fill, matching, matching_files
from tasks.io.sheet import folded
from tasks.paths import Source
from tasks.problems import DataError, Problems, SettingsError, a_few, did_you_mean
from tasks.settings.sections import DataSettings, ScoreFiles, ScoreSettings

LONE_MODEL = "model"


@dataclass(frozen=True)
class Piece:
    """A file with some of a model's scores. `values` holds what its name's placeholders say."""

    path: str
    values: dict[str, str]
    # None where ingestion has stored a copy.
    source: Source | None


@dataclass(frozen=True)
class Model:
    name: str
    labelled: list[Piece]
    unlabelled: list[Piece]


def find_models(
    data: DataSettings,
    scores: ScoreSettings,
    classes: Sequence[str],
    stored: Mapping[str, list[str]],
    problems: Problems,
) -> list[Model]:
    """The models, by name. `stored` gives the columns of each file that ingestion has copied."""
    sides = {"labelled": scores.labelled, "unlabelled": scores.unlabelled}
    found = {}
    for name, side in sides.items():
        other = scores.unlabelled if side is scores.labelled else scores.labelled
        if len(classes) > 2 and not side.has("class") and not _may_be_array(side):
            raise SettingsError(
                f"{data.labelled} has {len(classes)} classes in {data.label!r} ({a_few(classes)}), "
                f"so scores.{name} needs {{class}} in its files or column."
            )
        files = _files(side, other, classes, stored) if side.files else {getattr(data, name): {}}
        found[name] = _by_model(files, side, classes, stored, {data.id, data.label, scores.fold})
        if not found[name]:
            place = f"file {side.files!r}" if not files else f"column {side.column!r}"
            within = f" in {a_few(files)}" if files else ""
            hint = "" if side.has("model") else " Write {model} where the models' names differ."
            message = f"No {place}{within} was found (scores.{name}).{hint}"
            problems.errors.append(DataError(message))
    if not all(found.values()):
        return []

    labelled = found["labelled"]
    # Columns are found in any letter case, so the two sides may spell a model differently.
    spelling = {folded(name): name for name in labelled}
    unlabelled = {
        name if name in labelled else spelling.get(folded(name), name): pieces
        for name, pieces in found["unlabelled"].items()
    }
    names = sorted({*labelled, *unlabelled})
    for name in scores.models or []:
        if name not in names:
            message = f"scores.models names {name!r}, but the models are {a_few(names, 20)}."
            problems.errors.append(SettingsError(message + did_you_mean(name, names)))
    names = [name for name in names if not scores.models or name in scores.models]
    limits.require_at_most(len(names), limits.MODELS, "Models", "Choose some in scores.models.")
    for title, present in {"labelled": labelled, "unlabelled": unlabelled}.items():
        side = sides[title]
        for name in (name for name in names if name not in present):
            place = str(side.files) if "{model}" in str(side.files) else f"column {side.column}"
            problems.errors.append(
                DataError(
                    f"Model {name!r} has no {title} scores: {fill(place, {'model': name})} "
                    "is missing. Add it, or list the models to use in scores.models."
                )
            )
    return [
        Model(n, labelled[n], unlabelled[n]) for n in names if n in labelled and n in unlabelled
    ]


def _may_be_array(side: ScoreFiles) -> bool:
    return not side.column or (side.files or "").lower().endswith(".npy")


def _files(
    side: ScoreFiles, other: ScoreFiles, classes: Sequence[str], stored: Mapping[str, list[str]]
) -> dict[str, dict[str, str]]:
    files = matching_files(side.files or "", classes)
    if "{model}" not in (side.files or ""):
        return files
    # `{model}.csv` also fits the tables and `{model}_test.csv`, but doesn't mean them.
    claimed = set(stored)
    if len(PLACEHOLDER.sub("", other.files or "")) > len(PLACEHOLDER.sub("", side.files or "")):
        claimed |= set(matching(other.files or "", files, classes))
    return {path: values for path, values in files.items() if path not in claimed}


def _by_model(
    files: dict[str, dict[str, str]],
    side: ScoreFiles,
    classes: Sequence[str],
    stored: Mapping[str, list[str]],
    reserved: set[str | None],
) -> dict[str, list[Piece]]:
    taken = {folded(name) for name in (*reserved, side.id) if name}
    models: dict[str, list[Piece]] = {}
    for path, values in files.items():
        names = [values.get("model", LONE_MODEL)]
        if side.has("model") and "model" not in values:
            columns = [name for name in stored.get(path, []) if folded(name) not in taken]
            found = matching(fill(side.column or "", values), columns, classes, ignore_case=True)
            names = list(dict.fromkeys(column["model"] for column in found.values()))
        source = None if path in stored else Source(path)
        for name in names:
            models.setdefault(name, []).append(Piece(path, values | {"model": name}, source))
    return models
