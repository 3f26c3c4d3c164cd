"""The user's own split: its test part is held out, with every row that is tied to it."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tasks.dataset.listings import SPLIT_COLUMN, further_splits
from tasks.dataset.rows import Rows
from tasks.duplicates.result import Duplicates
from tasks.engine.tables import FLAG, Column, Table
from tasks.folds.units import linking_keys, video_of
from tasks.folds.withheld import in_fold_list, withheld_unlabelled
from tasks.io.text import encode, name_of
from tasks.methods.folds.sequences import nearby_folds
from tasks.methods.folds.units import Video, find_units
from tasks.paths import is_split_name
from tasks.problems import DataError, SettingsError, a_few, counted
from tasks.settings.sections import DataSettings, SequenceSettings, Settings
from tasks.summary import SplitSummary

# The run stops if the test part leaves less than this share of the other rows to train on.
LEAST_LEFT = 0.1


class HeldOut(Table):
    """Each labelled row, then each unlabelled one."""

    name = "held_out"
    test = Column(FLAG, "it is in the test part, and its image is usable")
    tied = Column(FLAG, "it is not in the test part, but training on it would leak")
    unit = Column(None, "on labelled rows: the set of rows that it is linked to")


class Exclusions(Duplicates):
    """The duplicates, and the rows that the user's test part keeps out of training."""

    held_out: HeldOut | None = None
    split: SplitSummary | None = None

    def test(self, rows: Rows) -> np.ndarray:
        return self.held_out.test if self.held_out else np.zeros(rows.total, bool)

    def tied_to_test(self, rows: Rows) -> np.ndarray:
        return self.held_out.tied if self.held_out else np.zeros(rows.total, bool)

    def left_out(self, rows: Rows) -> np.ndarray:
        marked = super().left_out(rows)
        marked[rows.labelled] |= (self.test(rows) | self.tied_to_test(rows))[rows.labelled]
        return marked


def split_column(settings: Settings, rows: Rows) -> str | None:
    data = settings.data
    has_split_column = SPLIT_COLUMN in rows.copies[rows.paths["labelled"]].columns
    if not data.split and has_split_column and (data.format or data.is_image_folder(data.labelled)):
        return SPLIT_COLUMN
    if data.test and not data.split:
        raise SettingsError("data.test needs data.split, the column that holds those values.")
    return data.split


def hold_out_test_part(
    rows: Rows,
    duplicates: Duplicates,
    column: str | None,
    data: DataSettings,
    sequences: SequenceSettings | None,
    adopted_column: str | None,
) -> Exclusions:
    """Marks the user's test part, and the rows that would leak it into training.

    Nothing is held out if `folds.keep` adopts the same column as the folds.
    """
    unchanged: dict[str, Any] = dict(duplicates) | {"notices": []}
    if not column:
        return Exclusions(**unchanged)
    sheet = rows.sheet(data.labelled, data)
    part, coded = encode(sheet.names(column))
    # A row for each labelled row and a column for each part, as an image may be listed in several.
    listed = pd.DataFrame({name: part == code for code, name in enumerate(coded.to_pylist())})
    for name, marked in further_splits(sheet, column, data).items():
        listed[name] = listed.get(name, False) | marked
    names = list(listed)
    if len(names) < 2 and part.min() >= 0 and not data.test:
        return Exclusions(**unchanged)
    listed = listed.reindex(range(len(part)))
    test_names = [] if adopted_column == column else _test_names(names, column, data)
    evaluated_names = [n for n in names if n in test_names or _role(n) in ("test", "valid")]
    is_test = listed[test_names].to_numpy(bool).any(axis=1)
    is_evaluated = listed[evaluated_names].to_numpy(bool).any(axis=1)
    # A row in no part counts as training.
    is_trained = ~is_evaluated | listed.drop(columns=evaluated_names).to_numpy(bool).any(axis=1)

    video = video_of(rows, sequences)
    unit = find_units(linking_keys(rows, duplicates), rows.table.rank[rows.labelled], video)
    crossing = is_evaluated & np.isin(unit, unit[is_trained])
    tied = _tied(rows, duplicates, video, np.isin(unit, unit[is_test]))
    tied[rows.labelled] &= ~is_test & ~duplicates.left_out(rows)[rows.labelled]
    test = np.append(is_test, np.zeros(rows.counts.unlabelled, bool))
    test[duplicates.unusable.row] = False

    others = np.sum(~is_test & ~duplicates.left_out(rows)[rows.labelled])
    if not others and (is_test & is_trained).any():
        raise DataError(
            f"{data.labelled} lists every training image in its test part too, which leaves "
            "nothing to train on. To make folds of all the images, set data.test = []."
        )
    if others - (lost := tied[rows.labelled].sum()) <= LEAST_LEFT * others:
        raise DataError(
            f"The test part of {data.labelled} ({a_few(test_names)}) leaves almost nothing to "
            f"train on: of the {counted(others, 'other row')}, {lost:,} share a group, a copy or "
            "a stretch of video with it. To make folds of all the rows, set data.test = []."
        )
    crossing_by_part = listed[evaluated_names][crossing].sum().sort_values(ascending=False)
    summary = SplitSummary(
        column=column,
        parts=listed.sum().to_dict(),
        outside_training=is_evaluated.sum(),
        crossing=crossing.sum(),
        crossing_by_part=crossing_by_part[crossing_by_part > 0].to_dict(),
        test=test.sum(),
        tied_to_test=lost,
    )
    held_out = HeldOut({"test": test, "tied": tied, "unit": np.resize(unit, rows.total)})
    return Exclusions(**unchanged, held_out=held_out if is_test.any() else None, split=summary)


def _role(name: str) -> str | None:
    if "train" in name.lower():
        return "train"
    if not is_split_name(re.sub(r"[_ -]dev\d*$", "", name)):
        return None
    return "test" if "test" in name.lower() else "valid"


def _test_names(names: list[str], column: str, data: DataSettings) -> list[str]:
    if data.test is not None:
        stated = [name_of(name) for name in data.test]
        if absent := [name for name in stated if name not in names]:
            raise SettingsError(
                f"data.test names {a_few(absent)}, but column {column!r} has {a_few(names, 10)}."
            )
        return stated
    # A folder of an unknown name is usually more training data, such as `augmented`.
    unknown = [name for name in names if not _role(name)]
    if unclear := [n for n in unknown if data.split or re.search("eval|hold|held", n.lower())]:
        raise SettingsError(
            f"Column {column!r} (data.split) has {a_few(unclear)}, which may or may not be a test "
            "part. List the values that are in data.test, or set data.test = [] if none is."
        )
    return [name for name in names if _role(name) == "test"]


def _tied(rows: Rows, duplicates: Duplicates, video: Video | None, held: np.ndarray) -> np.ndarray:
    """Marks the rows that would leak the `held` ones, by treating those as a fold to validate."""
    as_fold = np.where(held, 0, -1).astype(np.int32)
    if video:
        sides = np.where(held, 0, 1)
        near = nearby_folds(video.sequence, video.frame, sides, 2, video.embargo)
        held = held | in_fold_list(near, 0)
    return np.append(
        held, in_fold_list(withheld_unlabelled(rows, duplicates, video, as_fold, 1), 0)
    )
