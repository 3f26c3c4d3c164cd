"""Do the rows look like video frames?"""

import re
from typing import Any

import numpy as np

from tasks.init import words
from tasks.init.survey import Table
from tasks.init.words import words_of
from tasks.io.lists import count_objects
from tasks.io.text import encode
from tasks.problems import DataError


def video_settings(table: Table, taken: set[str | None]) -> dict[str, Any]:
    """The [sequences] section; empty if the rows are no frames."""
    columns = [column for column in table.columns if column not in taken]
    lists = [column for column in columns if _lists_objects(table, column)]
    counters = [c for c in columns if c not in lists and _is_whole(table, c)]
    frames = [
        c for c in counters if "frame" in words_of(c) and words_of(c) <= words.FRAME | words.VIDEO
    ]
    if not frames and lists:
        # Whatever its name, a frame number mostly goes up by one, and starts again or jumps.
        frames = [c for c in counters if 0.9 < np.mean(np.diff(table.sheet.numbers(c)) == 1) < 1]
    others = [c for c in columns if c not in (*frames, *lists)]
    others = [c for c in others if 0 < table.distinct(c) <= table.rows / 3]
    keys = [c for c in others if words_of(c) & words.VIDEO]
    keys = keys or [c for c in others if _comes_in_runs(table, c)]
    if not frames or not keys:
        return {}
    # The coarsest key first, as it names the video; and the numbering that runs through it.
    settings = {"keys": sorted(keys, key=table.distinct), "frame": max(frames, key=table.distinct)}
    counts = [c for c in counters if re.match(r"(n|num)[_ ]|.*count$", c, re.IGNORECASE)]
    named = [column for column in lists or counters if words_of(column) & words.OBJECTS]
    if objects := named[:1] or lists[:1] or counts:
        settings["objects"] = objects[0] if len(objects) == 1 else objects
    return settings


def _lists_objects(table: Table, column: str) -> bool:
    """A flat list is more often one box, tags or an embedding."""
    if not table.holds_lists(column):
        return False
    try:
        counts = count_objects(table.sheet, column)
    except DataError:
        return False
    longest = str(table.sheet.cells(column)[int(counts.argmax())].as_py())
    nested = re.match(r"\s*\[\s*[\[{(]", longest)
    return bool(counts.any() and (nested or words_of(column) & words.OBJECTS))


def _is_whole(table: Table, column: str) -> bool:
    numbers = table.numbers(column)
    return len(numbers) == table.rows and numbers.min() >= 0 and not table.has_fractions(column)


def _comes_in_runs(table: Table, column: str) -> bool:
    codes = encode(table.sheet.names(column))[0]
    return 1 < table.distinct(column) == int(np.count_nonzero(np.diff(codes))) + 1
