"""From the settings to the labeller's recipe."""

from tasks.io.text import name_of
from tasks.methods.labels.labeller import Recipe
from tasks.problems import SettingsError, a_few
from tasks.settings.sections import CutoffSettings, LabelSettings

DEFAULT_TARGET = 0.95


def recipe_of(labels: LabelSettings, cutoffs: CutoffSettings, classes: list[str]) -> Recipe:
    return Recipe(
        rule="vote" if labels.agreement and labels.precision is None else "precision",
        targets=_targets(labels.precision, classes),
        scope=labels.scope or "class",
        strict=labels.strict,
        agreement=labels.agreement or 1.0,
        grid=cutoffs.grid,
        regression=cutoffs.regression,
    )


def _targets(precision: float | dict[str, float] | None, classes: list[str]) -> list[float]:
    if not isinstance(precision, dict):
        return [precision or DEFAULT_TARGET] * len(classes)
    stated = {name_of(name): target for name, target in precision.items()}
    classes = [name_of(name) for name in classes]
    if unknown := sorted(stated.keys() - set(classes)):
        raise SettingsError(
            f"labels.precision names {a_few(unknown)}, but the classes are {a_few(classes, 20)}."
        )
    return [stated.get(name, DEFAULT_TARGET) for name in classes]
