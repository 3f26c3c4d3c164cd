"""YOLO: a data.yaml, and a text file of boxes for each image."""

import json
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from tasks import limits
from tasks.io.annotations.found import Annotations, Collected, around, as_xywh
from tasks.io.annotations.reading import read_text
from tasks.io.proportion import too_many
from tasks.io.sheet import tidy
from tasks.paths import files_under, filesystem, images_under, is_image, is_remote, stamps_of
from tasks.problems import DataError, Notice, a_few, counted

SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
# Labelling tools leave these among the label files.
NO_LABELS = ("classes.txt", "labels.txt", "readme")
# A box may overhang its image, but beyond this its numbers are no fractions.
MOST_FRACTION = 2


@dataclass(frozen=True)
class Labelled:
    """An image and its label file, either of which may be absent."""

    image: str | None
    label: str | None
    split: str | None


@dataclass(frozen=True)
class YoloSet:
    classes: list[str]
    keypoints: bool
    entries: list[Labelled]
    # Label files without an image, in a folder that has images.
    orphans: list[str]
    # Where a split or a list names something with no annotations to read.
    absent: list[str]


def list_yolo(path: str, encoding: str, unlabelled: str | None) -> YoloSet:
    if filesystem(path).isdir(path):
        path = f"{path}/data.yaml"
    try:
        content = yaml.safe_load(read_text(path, encoding, limits.YAML_BYTES))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise DataError(f"{path} is not plain YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict) or not content.keys() & SPLITS.keys():
        raise DataError(f"{path} is not a YOLO data.yaml, which has `train`, `val` and `names`.")
    entries: dict[str | None, Labelled] = {}
    orphans: list[str] = []
    absent: list[str] = []
    apart = unlabelled and _joined(unlabelled, "") + "/"
    top = content.get("path")
    for key, split in SPLITS.items():
        stated = content.get(key) or []
        for place in stated if isinstance(stated, list) else [stated]:
            if not isinstance(place, str) or not isinstance(top, str | None):
                raise DataError(f"{path}: `path` and `{key}` must name folders or text files.")
            tried = _places(posixpath.dirname(path), top or "", place)
            found = next(filter(None, (_entries(p, split, encoding, absent) for p in tried)), [])
            if not found and split != "test":
                raise DataError(f"{path}: `{key}` is {place!r}, but no images or labels are there.")
            if found and apart and all(str(entry.image).startswith(apart) for entry in found):
                continue
            # A test set often comes without its labels, and is no background.
            if split == "test" and not any(entry.label for entry in found):
                absent.append(f"{path}, `{key}`")
                continue
            has_images = any(entry.image for entry in found)
            for entry in found:
                if entry.image or not has_images:
                    entries.setdefault(entry.image or entry.label, entry)
                else:
                    orphans.append(str(entry.label))
    classes = _classes(path, content)
    return YoloSet(classes, "kpt_shape" in content, [*entries.values()], orphans, absent)


def _classes(path: str, content: dict[str, Any]) -> list[str]:
    names, count = content.get("names"), content.get("nc")
    if names is None and isinstance(count, int):
        limits.require_at_most(count, limits.CLASSES, f"Classes in {path}")
        names = list(range(count))
    if isinstance(names, dict):
        by_text = {str(key): name for key, name in names.items()}
        names = [by_text.get(str(place)) for place in range(len(names))]
    # YAML reads an unquoted `no` or `on` as a truth value.
    if not isinstance(names, list) or not all(type(name) in (str, int, float) for name in names):
        raise DataError(f"{path}: `names` must name each class, in quotes, counting from 0.")
    limits.require_at_most(len(names), limits.CLASSES, f"Classes in {path}")
    classes = [tidy(str(name)) for name in names]
    if len({*classes} - {""}) < len(classes) or count not in (None, len(classes)):
        raise DataError(f"{path}: `names` must hold `nc` different names: {a_few(classes)}.")
    return classes


def _joined(folder: str, path: str) -> str:
    scheme, mark, rest = posixpath.join(folder, path).rpartition("://")
    return scheme + mark + posixpath.normpath(rest)


def _places(folder: str, top: str, stated: str) -> Iterator[str]:
    """Where it says; then ever shorter ends of that, since exports name their maker's folders."""
    whole = posixpath.join(top.replace("\\", "/"), stated.replace("\\", "/"))
    steps = [step for step in whole.split("/") if step not in ("", ".", "..")]
    ends = [_joined(folder, "/".join(steps[start:])) for start in range(len(steps))]
    # Roboflow's `../train/images` means its own folder, even if another set lies above.
    yield from ends[:1] if whole.startswith("../") and not top else []
    if "://" not in whole and not (is_remote(folder) and whole.startswith("/")):
        yield _joined(folder, whole)
    # A bare `images` would be every split at once.
    yield from (end for end in ends if end != f"{folder}/images" or stated.strip("./") == "images")


def label_path(image: str) -> str:
    before, mark, after = image.rpartition("/images/")
    return posixpath.splitext(f"{before}/labels/{after}" if mark else image)[0] + ".txt"


def _entries(place: str, split: str, encoding: str, absent: list[str]) -> list[Labelled]:
    if place.endswith(".txt") and filesystem(place).isfile(place):
        return _from_list(place, split, encoding, absent)
    folder = posixpath.dirname(label_path(f"{place}/any.jpg"))
    names = [name for name in files_under(folder) if name.endswith(".txt")]
    labels = {f"{folder}/{name}" for name in names}
    pairs = {f"{place}/{name}": label_path(f"{place}/{name}") for name in images_under(place)}
    alone = [
        label
        for label in sorted(labels - {*pairs.values()})
        if not posixpath.basename(label).lower().startswith(NO_LABELS) and "/__MACOSX/" not in label
    ]
    there = stamps_of(pairs.values())
    found = [Labelled(i, label if label in there else None, split) for i, label in pairs.items()]
    return found + [Labelled(None, label, split) for label in alone]


def _from_list(path: str, split: str, encoding: str, absent: list[str]) -> list[Labelled]:
    folder, found = posixpath.dirname(path), []
    for number, line in enumerate(read_text(path, encoding).splitlines(), 1):
        if not (line := line.strip()):
            continue
        if not is_image(posixpath.basename(line.replace("\\", "/"))):
            raise DataError(f"{path}, line {number:,}: {a_few([line])} is not an image's path.")
        for image in _places(folder, "", line):
            if there := stamps_of([image, label := label_path(image)]):
                pair = [file if file in there else None for file in (image, label)]
                found.append(Labelled(pair[0], pair[1], split))
                break
        else:
            absent.append(f"{path}, line {number:,}")
    return found


def read_yolo(listed: YoloSet, encoding: str) -> Annotations:
    boxes, entries = Collected(), listed.entries
    for row, entry in enumerate(entries):
        lines = read_text(entry.label, encoding).splitlines() if entry.label else []
        for number, line in enumerate(lines, 1):
            if line.strip():
                _add_line(f"{entry.label}, line {number:,}", row, line, listed, boxes)
    return Annotations(
        names=[str(entry.image or entry.label) for entry in entries],
        files=[entry.image for entry in entries],
        records=[{"split": entry.split} for entry in entries],
        boxes=boxes,
        classes={name: place for place, name in enumerate(listed.classes)},
        fractions=True,
        declares_classes=True,
        notices=list(_left_out(listed)),
    )


def _left_out(listed: YoloSet) -> Iterator[Notice]:
    entries, absent, orphans = listed.entries, listed.absent, listed.orphans
    if absent:
        message = f"No labels were found for {counted(len(absent), 'line')}, left out: "
        stops = too_many(len(absent), len(absent) + len(entries))
        yield Notice("absent-labels", f"{message}{a_few(absent)}.", stops=stops)
    if orphans:
        bare = {_stem(entry.image) for entry in entries if entry.image and not entry.label}
        misplaced = [label for label in orphans if _stem(label) in bare]
        message = (
            f"{counted(len(orphans), 'label file')} with no image, left out: "
            f"{a_few(misplaced or orphans)}."
        )
        if misplaced:
            message += " An image of such a name has no label file, and would count as background."
        total = len(orphans) + sum(bool(entry.label) for entry in entries)
        stops = bool(misplaced) or too_many(len(orphans), total)
        yield Notice("labels-without-images", message, stops=stops)


def _stem(path: str) -> str:
    """`A.jpg`, `a.txt` and `a.jpg.txt` have one stem."""
    name = posixpath.basename(path).lower().removesuffix(".txt")
    return posixpath.splitext(name)[0] if is_image(name) else name


def _add_line(where: str, row: int, line: str, listed: YoloSet, boxes: Collected) -> None:
    try:
        label, *numbers = map(float, line.split())
    except ValueError:
        return boxes.refuse(where, f"{a_few([line])} is not all numbers")
    numbers = numbers[:4] if listed.keypoints else numbers
    if len(numbers) < 4 or len(numbers) % 2:
        boxes.refuse(
            where, f"it has {len(numbers) + 1} fields, but a box has 5, and a polygon 7, 9, ..."
        )
    elif not (label.is_integer() and 0 <= label < len(listed.classes)):
        boxes.refuse(where, f"`names` has no class {label:g}")
    elif not all(abs(number) <= MOST_FRACTION for number in numbers):
        boxes.refuse(where, "its numbers are not fractions of the image's size")
    elif len(numbers) == 4:
        boxes.add(where, row, listed.classes[int(label)], as_xywh(numbers, "yolo"))
    else:
        outline = json.dumps([numbers], separators=(",", ":"))
        boxes.add(where, row, listed.classes[int(label)], around(numbers), polygon=outline)
    return None
