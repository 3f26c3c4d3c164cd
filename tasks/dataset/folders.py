"""A folder of images as a table: a row for each, with its class and split from the folders."""

import posixpath
from dataclasses import dataclass
from itertools import groupby

import pyarrow as pa

from tasks.io.sheet import Sheet
from tasks.io.text import TEXT
from tasks.paths import images_under, is_split_name, shown_path
from tasks.problems import DataError, a_few, counted
from tasks.settings.sections import DataSettings


@dataclass(frozen=True)
class ImageFolder:
    """Only its names decide the rows, so only they are in ingestion's key."""

    path: str
    names: list[str]

    @staticmethod
    def at(path: str, data: DataSettings) -> "ImageFolder":
        names = images_under(path)
        if path == data.labelled and data.unlabelled and data.unlabelled.startswith(f"{path}/"):
            inside = data.unlabelled[len(path) + 1 :] + "/"
            names = [name for name in names if not name.startswith(inside)]
        return ImageFolder(path, names)

    @property
    def paths(self) -> list[str]:
        return [f"{self.path}/{name}" for name in self.names]

    def sheet(self, data: DataSettings) -> Sheet:
        start = shown_path(self.path, data.root, data.labelled)
        columns: dict[str, list] = {
            str(data.id): [posixpath.join(start, name) for name in self.names]
        }
        if self.path == data.labelled:
            columns |= self._classes_and_splits(required=bool(data.label))
        table = pa.table({name: pa.array(cells, TEXT) for name, cells in columns.items()})
        return Sheet(self.path, table, data, {name: name for name in columns})

    def _classes_and_splits(self, required: bool) -> dict[str, list[str | None]]:
        # Unpacking an archive often doubles its top folder.
        folders = [[step for step, _ in groupby(name.split("/")[:-1])] for name in self.names]
        classes = {steps[0] for steps in folders if len(steps) == 1}
        below: dict[str, set[str]] = {}
        for steps in (steps for steps in folders if len(steps) > 1):
            below.setdefault(steps[0], set()).add(steps[1])
        # Beside class folders, one that repeats their names holds more of the same classes.
        splits = {top for top in {*below, *classes} if is_split_name(top)}
        splits |= {top for top, names in below.items() if top not in classes and names <= classes}
        split = [steps[0] if steps and steps[0] in splits else None for steps in folders]
        label = [
            next(iter(steps[bool(s) :]), None) for steps, s in zip(folders, split, strict=True)
        ]
        if required and (loose := [n for n, c in zip(self.names, label, strict=True) if not c]):
            raise DataError(
                f"{self.path}: {counted(len(loose), 'image')} in no class folder: {a_few(loose)}. "
                "Move them into one, or name their folder in data.unlabelled."
            )
        return {
            name: cells for name, cells in {"label": label, "split": split}.items() if any(cells)
        }
