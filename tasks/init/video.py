"""Do the rows look like video frames?"""

import re
from typing import Any

import numpy as np

from tasks.init.survey import Found, words_of
from tasks.io.lists import count_objects
from tasks.io.text import encode
from tasks.problems import DataError

SEQUENCE = {
    "video",
    "sequence",
    "seq",
    "clip",
    "scene",
    "shot",
    "camera",
    "recording",
    "movie",
    "vid",
}
OBJECTS = {"annotations", "objects", "boxes", "bboxes", "detections"}
FRAME = {"frame", "id", "idx", "index", "n", "no", "nr", "num", "number", "global", "image"}


def video_settings(table: Found, taken: set[str | None]) -> dict[str, Any] | None:
    columns = [column for column in table.sheet.columns if column not in taken]
    lists = [column for column in columns if _lists_objects(table, column)]
    counters = [c for c in columns if c not in lists and _is_whole(table, c)]
    frames = [c for c in counters if "frame" in words_of(c) and words_of(c) <= FRAME | SEQUENCE]
    if not frames and lists:
        # Whatever its name, a frame number mostly goes up by one, and starts again or jumps.
        frames = [c for c in counters if 0.9 < np.mean(np.diff(table.sheet.numbers(c)) == 1) < 1]
    others = [
        c
        for c in columns
        if c not in (*frames, *lists) and 0 < table.distinct(c) <= table.sheet.rows / 3
    ]
    keys = [c for c in others if words_of(c) & SEQUENCE] or [
        c for c in others if _comes_in_runs(table, c)
    ]
    if not frames or not keys:
        return None
    # The coarsest key first, as it names the video; and the numbering that runs through it.
    settings = {"keys": sorted(keys, key=table.distinct), "frame": max(frames, key=table.distinct)}
    counts = [
        c
        for c in counters
        if words_of(c) & OBJECTS or re.match(r"(n|num)[_ ]|.*count$", c, re.IGNORECASE)
    ]
    totals = [c for c in counts if words_of(c) & OBJECTS]
    if (
        objects := [c for c in lists if words_of(c) & OBJECTS][:1]
        or lists[:1]
        or totals[:1]
        or counts
    ):
        settings["objects"] = objects[0] if len(objects) == 1 else objects
    return settings


def _lists_objects(table: Found, column: str) -> bool:
    """A flat list is more often one box, tags or an embedding."""
    if not table.holds_lists(column):
        return False
    try:
        counts = count_objects(table.sheet, column)
    except DataError:
        return False
    longest = str(table.sheet.cells(column)[int(counts.argmax())].as_py())
    nested = re.match(r"\s*\[\s*[\[{(]", longest)
    return bool(counts.any() and (nested or words_of(column) & OBJECTS))


def _is_whole(table: Found, column: str) -> bool:
    numbers = table.numbers(column)
    return (
        numbers is not None
        and len(numbers) == table.sheet.rows
        and numbers.min() >= 0
        and not table.has_fractions(column)
    )


def _comes_in_runs(table: Found, column: str) -> bool:
    codes = encode(table.sheet.names(column))[0]
    return 1 < table.distinct(column) == int(np.count_nonzero(np.diff(codes))) + 1
