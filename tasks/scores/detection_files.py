"""A detector's results as they were written: COCO's JSON, or a folder of YOLO files."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.io.delimited import decode
from tasks.io.text import TEXT, as_names, as_text
from tasks.paths import files_under, filesystem
from tasks.problems import DataError, counted

DECIMAL = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# Class, centre x, centre y, width, height and confidence.
YOLO_FIELDS = 6


@dataclass
class Written:
    """One file's detections, with images and classes as that file calls them."""

    path: str
    image: pa.ChunkedArray
    # `id` is COCO's `image_id`, which may be a file's stem too.
    image_by: Literal["id", "name"]
    label: pa.ChunkedArray | None
    label_by: Literal["name", "number", "place"]
    places: np.ndarray
    fractions: bool
    score: np.ndarray
    where: Callable[[int], str]

    def refuse(self, marked: np.ndarray, problem: str) -> None:
        refuse(marked, self.where, problem)


def refuse(marked: np.ndarray, where: Callable[[int], str], problem: str) -> None:
    if marked.any():
        first = where(int(marked.argmax()))
        raise DataError(f"{first}: {problem} ({counted(marked.sum(), 'detection')}).")


def from_centres(places: np.ndarray) -> np.ndarray:
    return np.hstack([places[:, :2] - places[:, 2:] / 2, places[:, 2:]])


def split_numbers(
    lines: pa.ChunkedArray, where: Callable[[int], str]
) -> tuple[np.ndarray, np.ndarray]:
    """All the numbers on the lines, and how many each line has."""
    fields = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lines))
    counts = pc.list_value_length(fields).to_numpy().astype(np.int64)
    words = pc.list_flatten(fields)
    odd = ~pc.match_substring_regex(words, DECIMAL).to_numpy().astype(bool)
    line_of = np.repeat(np.arange(len(counts)), counts)
    refuse(odd, lambda word: where(int(line_of[word])), "only numbers may stand here")
    return words.cast(pa.float64()).to_numpy(), counts


def read_yolo_folder(folder: str, encoding: str) -> Written:
    found = files_under(folder)
    names = [name for name in found if name.lower().endswith(".txt")]
    names = [name for name in names if name.rpartition("/")[2] != "classes.txt"]
    if found and not names:
        raise DataError(
            f"{folder} holds no .txt files. Ultralytics writes them with save_txt=True and "
            "save_conf=True."
        )
    files = filesystem(folder)
    texts = [decode(f"{folder}/{n}", files.cat_file(f"{folder}/{n}"), encoding) for n in names]
    by_file = pc.split_pattern(pa.array(texts, TEXT), "\n")
    lines, file_of = pc.list_flatten(by_file), pc.list_parent_indices(by_file).to_numpy()
    filled = np.flatnonzero(pc.utf8_length(pc.utf8_trim_whitespace(lines)).to_numpy())

    def where(index: int) -> str:
        file = file_of[filled[index]]
        return f"{folder}/{names[file]}, line {filled[index] - file_of.searchsorted(file) + 1:,}"

    numbers, counts = split_numbers(pa.chunked_array([lines.take(filled)]), where)
    refuse(counts == 5, where, "the confidence is missing. Predict with save_conf=True")
    refuse(
        (counts < YOLO_FIELDS) | (counts % 2 == 1),
        where,
        "a line must hold the class, a box or a polygon, and the confidence",
    )
    ends = np.cumsum(counts)
    starts = ends - counts
    places = from_centres(numbers[starts[:, None] + np.arange(1, 5)])
    for line in np.flatnonzero(counts > YOLO_FIELDS):
        corners = numbers[starts[line] + 1 : ends[line] - 1].reshape(-1, 2)
        places[line] = *corners.min(axis=0), *np.ptp(corners, axis=0)
    refuse(
        places.max(axis=1) > 2,
        where,
        "YOLO's boxes are fractions of the image, and the confidence comes last",
    )
    stems = pa.chunked_array([[name[:-4] for name in names]], TEXT)
    return Written(
        path=folder,
        image=as_text(stems).take(file_of[filled]),
        image_by="name",
        label=as_names(pa.chunked_array([numbers[starts]])),
        label_by="place",
        places=places,
        fractions=True,
        score=numbers[ends - 1],
        where=where,
    )


def read_coco_results(path: str, encoding: str) -> Written:
    """A list of results, or a whole COCO file whose annotations have scores."""
    try:
        document = json.loads(decode(path, filesystem(path).cat_file(path), encoding))
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {error.lineno:,}: {error.msg}. Save it again.") from None
    except RecursionError:
        raise DataError(f"{path} is nested too deeply to be COCO results.") from None
    whole = document if isinstance(document, dict) else {"annotations": document}
    if not isinstance(entries := whole.get("annotations"), list):
        raise DataError(f"{path} is neither a list of COCO results nor a COCO file.")

    def where(index: int) -> str:
        return f"{path}, detection {index + 1:,}"

    def values(key: str) -> list[Any]:
        found = [entry.get(key) if isinstance(entry, dict) else None for entry in entries]
        refuse(np.array([value is None for value in found], bool), where, f"{key!r} is missing")
        return found

    def numbers(key: str, *shape: int) -> np.ndarray:
        found = values(key)
        if (array := _floats(found, (len(found), *shape))) is None:
            odd = np.array([_floats(value, shape) is None for value in found])
            refuse(odd, where, f"{key!r} must be {'four numbers' if shape else 'a number'}")
        return np.empty((0, *shape)) if array is None else array

    def named(key: str, section: str, name: str) -> tuple[pa.ChunkedArray, bool]:
        """Names, where the file has a list of its own that gives them."""
        keys = list(map(str, values(key)))
        listed = whole.get(section)
        listed = [one for one in listed if isinstance(one, dict)] if type(listed) is list else []
        if names := {str(one.get("id")): str(one[name]) for one in listed if name in one}:
            unlisted = np.array([one not in names for one in keys], bool)
            refuse(unlisted, where, f"its {key} is not among the file's {section}")
            keys = [names[one] for one in keys]
        return as_text(pa.chunked_array([keys], TEXT)), bool(names)

    # Later versions of Ultralytics add the file's name, which leaves no doubt.
    has_names = all(isinstance(entry, dict) and "file_name" in entry for entry in entries)
    if has_names:
        image = as_text(pa.chunked_array([list(map(str, values("file_name")))], TEXT))
    else:
        image, has_names = named("image_id", "images", "file_name")
    label, has_classes = named("category_id", "categories", "name")
    return Written(
        path=path,
        image=image,
        image_by="name" if has_names else "id",
        label=as_names(label),
        label_by="name" if has_classes else "number",
        places=numbers("bbox", 4),
        fractions=False,
        score=numbers("score"),
        where=where,
    )


def _floats(value: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    try:
        array = np.array(value, float)
    except (ValueError, TypeError, OverflowError):
        return None
    return array if array.shape == shape else None
