"""Pascal VOC: an XML file for each image."""

import posixpath
import re
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from tasks.io.annotations.found import Annotations, Collected, numbered
from tasks.io.annotations.reading import read_bytes, read_text
from tasks.io.annotations.yolo import Labelled
from tasks.io.sheet import tidy
from tasks.paths import files_under, images_under, is_image, is_split_name
from tasks.problems import DataError
from tasks.settings.formats import is_xml

ANNOTATIONS = re.compile(r"(.*)/(annotations?|labels|xmls?)((?:/.*)?)", re.IGNORECASE)
IMAGE_FOLDERS = ("JPEGImages", "images", "Images", "PNGImages")
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def list_voc(folder: str, encoding: str) -> list[Labelled]:
    names = files_under(folder)
    images = [f"{folder}/{name}" for name in names if is_image(name)]
    if (named := ANNOTATIONS.fullmatch(folder)) and not named[3]:
        beside = [f"{named[1]}/{name}" for name in IMAGE_FOLDERS]
        images += [f"{place}/{name}" for place in beside for name in images_under(place)]
    by_stem = {posixpath.splitext(image)[0]: image for image in images}
    image_sets: dict[str, dict[str, str]] = {}
    entries = []
    for name in filter(is_xml, names):
        stem = f"{folder}/{name[:-4]}"
        stems, split = [stem], next(filter(is_split_name, name.split("/")[:-1]), None)
        if parts := ANNOTATIONS.fullmatch(stem):
            top, below = parts[1], parts[3]
            stems += [f"{top}/{place}{below}" for place in IMAGE_FOLDERS]
            if top not in image_sets:
                image_sets[top] = _image_sets(f"{top}/ImageSets/Main", encoding)
            split = image_sets[top].get(below[1:], split)
        image = next(filter(None, map(by_stem.get, stems)), None)
        entries.append(Labelled(image, f"{folder}/{name}", split))
    return entries


def _image_sets(folder: str, encoding: str) -> dict[str, str]:
    """Each stem's split. `trainval` counts only where the finer lists are silent."""
    there = files_under(folder, 1)
    splits: dict[str, str] = {}
    for split in ("trainval", "test", "val", "train"):
        if f"{split}.txt" in there:
            lines = read_text(f"{folder}/{split}.txt", encoding).splitlines()
            splits |= {line.strip(): split for line in lines}
    return splits


def read_voc(entries: list[Labelled], encoding: str) -> Annotations:
    found = Annotations([], [], [], Collected(), {})
    for entry in entries:
        path = str(entry.label)
        data = read_bytes(path) if encoding == "utf-8" else read_text(path, encoding)
        if (root := _parse(path, data)).tag != "annotation":
            raise DataError(f"{path} is not Pascal VOC, whose top element is <annotation>.")
        text = data if isinstance(data, str) else data.decode("latin-1")
        lines = [
            n for n, line in enumerate(text.split("\n"), 1) for _ in re.findall(r"<object\b", line)
        ]
        objects = root.findall("object")
        for place, element in enumerate(objects):
            at = f"line {lines[place]:,}" if len(lines) == len(objects) else f"object {place + 1}"
            _add_object(f"{path}, {at}", len(found.names), element, found.boxes)
        record: dict[str, Any] = {side: _size(root, side) for side in ("width", "height")}
        found.names.append(entry.image or path)
        found.files.append(entry.image)
        found.records.append(record | {"split": entry.split, "filename": root.findtext("filename")})
    found.classes = numbered(found.boxes.label)
    return found


def _parse(path: str, data: bytes | str) -> Element:
    try:
        return fromstring(data)
    except DefusedXmlException:
        raise DataError(
            f"{path} declares XML entities, which are not expanded. Remove them."
        ) from None
    except (ParseError, ValueError, LookupError) as error:
        raise DataError(
            f"{path} is not sound XML ({error}). If it is not UTF-8, set data.encoding."
        ) from None


def _size(root: Element, side: str) -> int | None:
    whole = re.fullmatch(r"\s*(\d{1,9})(\.0*)?\s*", root.findtext(f"size/{side}") or "")
    return int(whole[1]) or None if whole else None


def _add_object(where: str, row: int, element: Element, boxes: Collected) -> None:
    try:
        left, top, right, bottom = (float(element.findtext(f"bndbox/{c}") or "") for c in CORNERS)
    except ValueError:
        boxes.refuse(where, "its <bndbox> needs numbers in xmin, ymin, xmax and ymax")
        return
    if not (name := tidy(element.findtext("name") or "")):
        boxes.refuse(where, "the object has no <name>")
    elif (left, top) == (right, bottom):  # A stray click.
        boxes.empty.append(where)
    elif right < left or bottom < top:
        boxes.refuse(where, "its corners are the wrong way round")
    else:
        difficult = (element.findtext("difficult") or "").strip().lower() in ("1", "true")
        # Corners count from 1, and both are inside the box.
        boxes.add(
            where, row, name, (left - 1, top - 1, right - left + 1, bottom - top + 1), difficult
        )
