"""Which detectors there are, and where each one's results lie."""

from dataclasses import dataclass

from tasks import limits
from tasks.dataset.rows import SIDES, Rows
from tasks.io.patterns import PLACEHOLDER, fill, matching, matching_files
from tasks.paths import Source
from tasks.problems import DataError, Problems, SettingsError, a_few, did_you_mean
from tasks.scores.models import LONE_MODEL
from tasks.settings.sections import DetectionSettings


@dataclass(frozen=True)
class ResultFile:
    """A file, or a folder of YOLO files."""

    source: Source
    fold: str | None


@dataclass(frozen=True)
class Detector:
    name: str
    labelled: list[ResultFile]
    unlabelled: list[ResultFile]


def list_detectors(
    rows: Rows, settings: DetectionSettings, problems: Problems
) -> dict[str, Detector]:
    rows.require_boxes()
    patterns = {"labelled": settings.labelled, "unlabelled": settings.unlabelled}
    if ("{model}" in settings.labelled) != ("{model}" in settings.unlabelled):
        raise SettingsError(
            "{model} must stand in both detections.labelled and unlabelled, or in neither."
        )
    if settings.holdout and "{fold}" in settings.unlabelled:
        raise SettingsError("detections.holdout has no folds, so unlabelled can't have {fold}.")
    found = {}
    for side, other in zip(SIDES, reversed(SIDES), strict=True):
        found[side] = _by_model(patterns[side], patterns[other], set(rows.paths.values()))
        if not found[side]:
            message = f"No file or folder {patterns[side]!r} was found (detections.{side})."
            problems.errors.append(DataError(message))
    if not all(found.values()):
        return {}

    names = sorted({*found["labelled"], *found["unlabelled"]})
    for name in settings.models or []:
        if name not in names:
            message = f"detections.models names {name!r}, but the models are {a_few(names, 20)}."
            problems.errors.append(SettingsError(message + did_you_mean(name, names)))
    names = [name for name in names if not settings.models or name in settings.models]
    limits.require_at_most(len(names), limits.MODELS, "Models", "Choose some in detections.models.")
    problems.errors += [
        DataError(
            f"Model {name!r} has no {side} detections: {fill(patterns[side], {'model': name})} "
            "is missing. Add it, or list the models to use in detections.models."
        )
        for side in SIDES
        for name in names
        if name not in found[side]
    ]
    return {
        name: Detector(name, found["labelled"][name], found["unlabelled"][name])
        for name in names
        if all(name in files for files in found.values())
    }


def _by_model(pattern: str, other: str, data_files: set[str]) -> dict[str, list[ResultFile]]:
    files, claimed = matching_files(pattern), set()
    # `{model}.json` also fits the annotations and `{model}_test.json`, but doesn't mean them.
    if PLACEHOLDER.search(pattern):
        claimed |= data_files
        if len(PLACEHOLDER.sub("", other)) > len(PLACEHOLDER.sub("", pattern)):
            claimed |= set(matching(other, files))
    models: dict[str, list[ResultFile]] = {}
    for path, values in files.items():
        if path not in claimed:
            file = ResultFile(Source(path), values.get("fold"))
            models.setdefault(values.get("model", LONE_MODEL), []).append(file)
    return models
