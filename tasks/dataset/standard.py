"""The standard table: the labelled rows, then the unlabelled ones, each in its file's order."""

import posixpath
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tasks import limits
from tasks.dataset import keys
from tasks.dataset.classes import join_classes, renamed, sizes_of
from tasks.dataset.layout import Layout
from tasks.dataset.naming import augmented_sources, fields_of
from tasks.dataset.notices import joined_labels
from tasks.io.alike import class_named
from tasks.io.lists import count_objects
from tasks.io.sheet import Sheet
from tasks.io.spelling import canonical
from tasks.io.text import NO_TEXT, TEXT, concatenate, encode, rank_text
from tasks.io.times import TimeKind, read_times
from tasks.methods.folds.quantities import MOST_DISCRETE_NUMBERS
from tasks.methods.linking import compound_key
from tasks.problems import DataError, Notice, Problems, SettingsError, a_few, counted

# Detection sets mix frames with photos, but a pattern that fits under a quarter is likely wrong.
MOST_STILLS = 0.75
FRAME_ENDING = re.compile(r"[\W_]*\d+\.\w+$")


def _rank_ids(ids: pa.ChunkedArray) -> np.ndarray:
    """By canonical form, so that the folds don't depend on how the ids were saved."""
    names = canonical(ids)
    distinct = names.equals(ids) or len(pc.unique(names)) == len(names)
    return rank_text(names if distinct else ids)


def positive_last(classes: list[str], sizes: np.ndarray, layout: Layout, path: str) -> list[str]:
    stated = layout.data.positive
    where = f"{path}, column {layout.data.label!r}"
    if stated and len(classes) > 2:
        raise SettingsError(f"data.positive is for two classes, but {where} has {a_few(classes)}.")
    if len(classes) != 2:
        return classes
    if stated and class_named(stated, classes) not in classes:
        raise SettingsError(f"data.positive is {stated!r}, but {where} has {a_few(classes)}.")
    if stated:
        positive = class_named(stated, classes)
    elif classes == ["0", "1"]:
        positive = "1"
    elif layout.needs_positive:
        raise SettingsError(
            f"{where} has the classes {a_few(classes)}. Set data.positive to the one that "
            "high scores stand for."
        )
    else:
        positive = classes[int(sizes[1] <= sizes[0])]
    return sorted(classes, key=lambda name: name == positive)


@dataclass
class RowBuilder:
    """Builds the standard table from the labelled sheet and, if there is one, the unlabelled."""

    sheets: list[Sheet]
    layout: Layout
    # The row of each box, if there are boxes.
    box_rows: np.ndarray | None
    columns: dict[str, Any] = field(default_factory=dict)
    classes: list[str] = field(default_factory=list)
    joined_classes: dict[str, str] = field(default_factory=dict)
    untied_unlabelled: bool = False
    time_kind: TimeKind | None = None
    notices: list[Notice] = field(default_factory=list)

    def build(self, problems: Problems) -> None:
        for step in (self._ids, self._labels, self._groups, self._same, self._times, self._frames):
            with problems.gather():
                step()

    def _ids(self) -> None:
        sizes = [sheet.rows for sheet in self.sheets]
        files = pa.array([posixpath.basename(sheet.path) for sheet in self.sheets])
        side = np.repeat(np.arange(len(sizes), dtype=np.int8), sizes)
        if name := self.layout.data.id:
            ids = concatenate([sheet.ids(name) for sheet in self.sheets])
            rank = _rank_ids(ids)
        else:
            ids = pa.chunked_array([np.arange(size) for size in sizes]).cast(TEXT)
            rank = np.arange(len(ids), dtype=np.int32)
        self.columns |= {
            "id": ids,
            "file": pa.DictionaryArray.from_arrays(side, files),
            "rank": rank,
        }
        if name and (sources := augmented_sources(ids)) is not None:
            self.columns["source"] = sources

    def _labels(self) -> None:
        """`label` indexes the classes. It is -1 on unlabelled rows, and null if missing."""
        label = np.full(sum(sheet.rows for sheet in self.sheets), -1, np.int32)
        missing = np.zeros(len(label), bool)
        if name := self.layout.data.label:
            written = self.sheets[0].names(name)
            codes, names = encode(written)
            self._refuse_odd_classes(name, codes, names)
            where = f"{self.sheets[0].path}, column {name!r}"
            strays = join_classes(sizes_of(written), where, self.layout.apart, self.notices)
            if strays:
                self.joined_classes = strays
                codes, names = encode(renamed(written, strays))
            found = names.to_pylist()
            self.classes, sizes = found, np.bincount(codes[codes >= 0])
            # Answers may yet correct a third class away.
            if len(found) <= 2 or not self.layout.reviewed:
                self.classes = positive_last(found, sizes, self.layout, self.sheets[0].path)
            place = {name: index for index, name in enumerate(self.classes)}
            label[: len(codes)] = np.array([*(place[name] for name in found), -1])[codes]
            missing[: len(codes)] = codes < 0
            self.notices += joined_labels(name, found)
        self.columns["label"] = pa.array(label, mask=missing)

    def _refuse_odd_classes(self, name: str, codes: np.ndarray, names: pa.Array) -> None:
        sheet = self.sheets[0]
        fix = "To balance a continuous target, put it in folds.stratify instead of data.label."
        limits.require_at_most(
            len(names), limits.CLASSES, f"Classes in {sheet.path}, {name!r}", fix
        )
        fractions = pc.sum(pc.match_substring_regex(names, r"^-?\d*[.,]\d+$"), min_count=0).as_py()
        if fractions > MOST_DISCRETE_NUMBERS:
            raise DataError(f"{sheet.path}: column {name!r} holds amounts, not classes. {fix}")
        if len(codes) > 10 and codes.min() >= 0 and np.count_nonzero(codes == codes[-1]) == 1:
            amounts = pd.to_numeric(names.to_pandas(), errors="coerce").to_numpy(float)[codes]
            if amounts[-1] == amounts[:-1].sum() > amounts[:-1].max():
                raise sheet.error(
                    name, codes == codes[-1], "sums the column. Delete the totals row"
                )

    def _groups(self) -> None:
        anchors = []
        for index, key in enumerate(self.layout.data.groups):
            codes, anchor = self._key(key, f"group {index}")
            self.columns[f"group_{index}"] = codes
            anchors.append(anchor)
        self._note_empty_groups()
        if not self.layout.data.id:
            size = sum(sheet.rows for sheet in self.sheets)
            self.columns["anchor"] = pc.coalesce(*anchors, pa.nulls(size, TEXT))

    def _note_empty_groups(self) -> None:
        data, size = self.layout.data, self.sheets[0].rows
        coded = [self.columns[f"group_{index}"][:size] for index in range(len(data.groups))]
        if not any((codes < 0).any() for codes in coded):
            return
        loose = np.all([codes < 0 for codes in coded], axis=0).mean()
        most = MOST_STILLS if data.has_boxes and data.name_pattern else 0.5
        # A report names each group on its first row alone.
        ties_none = all(np.bincount(codes[codes >= 0]).max(initial=0) < 2 for codes in coded)
        stops = bool(loose > most or (ties_none and loose > 0.25))
        for key, codes in zip(data.groups, coded, strict=True):
            if empty := np.count_nonzero(codes < 0):
                message = (
                    f"{counted(empty, 'labelled row')} of {size:,} in {self.sheets[0].path} with "
                    f"no {' + '.join(key)} (empty, or listed in data.missing): that key ties them "
                    "to no other row. If they belong to groups, fill those in."
                )
                self.notices.append(
                    Notice(
                        "empty-groups",
                        message,
                        stops=stops,
                        action="Fill in the columns of data.groups.",
                    )
                )

    def _same(self) -> None:
        if self.layout.same:
            self.columns["same"] = self._key(self.layout.same, "same")[0]

    def _times(self) -> None:
        if not (name := self.layout.data.time):
            return
        having = [sheet for sheet in self.sheets if sheet.find(name)]
        time, self.time_kind = read_times(having, name)
        if unknown := sum(sheet.rows for sheet in self.sheets[len(having) :]):
            message = (
                f"The unlabelled table has no column {name!r}, so its rows' times are unknown. "
                "No fold in time may train on them."
            )
            self.notices.append(
                Notice(
                    "missing-column", message, action="Add the missing column to data.unlabelled."
                )
            )
        self.columns["time"] = np.append(time, np.full(unknown, np.nan))

    def _key(self, names: list[str], kind: str) -> tuple[np.ndarray, Any]:
        """A key's codes and, where there is no id, text that will find the same rows next run."""
        written, joined = zip(*(self._names(name, kind == "same") for name in names), strict=True)
        coded = [encode(part)[0] for part in joined]
        codes = compound_key([pd.Series(codes).where(codes >= 0) for codes in coded])
        if self.layout.data.id:
            return codes, NO_TEXT
        # As written, so that a row finds its fold whichever spellings join it later.
        return codes, pc.binary_join_element_wise(
            pa.scalar(kind, TEXT), *written, pa.scalar("\0", TEXT)
        )

    def _names(self, name: str, drops_rows: bool = False) -> tuple[pa.ChunkedArray, ...]:
        """A key column of both tables: as it is written, and with alike values joined."""
        parts = keys.written_keys(self.sheets, name)
        self.notices += keys.missing_words(self.sheets, name, parts)
        has_values = [part.null_count < len(part) for part in parts]
        if has_values == [True, False] and len(parts[1]):
            self.untied_unlabelled = True
            message = (
                f"The unlabelled rows have no {name!r}, so they can't be tied to labelled ones. "
                "So they train no fold, and no model that is tested on your test part."
            )
            self.notices.append(
                Notice(
                    "missing-column", message, action="Add the missing column to data.unlabelled."
                )
            )
        apart = keys.APART in self.layout.apart
        joined = keys.joined_keys(self.sheets, name, parts, self.notices, apart, drops_rows)
        return concatenate(parts), joined

    def _frames(self) -> None:
        layout, labelled = self.layout, self.sheets[0]
        if not layout.frame:
            return
        sequence, anchor = self._key(layout.sequence_keys, "sequence")
        still = self._stills(layout.frame)
        for name in layout.sequence_keys:
            if (empty := labelled.names(name).is_null().to_numpy() & ~still).any():
                problem = (
                    "names no sequence. Every frame needs one; if a word such as NA is a name, "
                    "take it out of data.missing"
                )
                raise labelled.error(name, empty, problem)
        frames = [
            self._frame_numbers(
                sheet, layout.frame, required=~still if sheet is labelled else False
            )
            for sheet in self.sheets
        ]
        frame = np.concatenate(frames)
        if len(alone := np.flatnonzero(still)):
            sequence = sequence.copy()
            sequence[alone], frame[alone] = sequence.max() + 1 + self.columns["rank"][alone], 0
        objects = np.zeros(len(frame), np.int64)
        counts = [count_objects(labelled, name) for name in layout.objects]
        if self.box_rows is not None and not counts:
            counts = [np.bincount(self.box_rows, minlength=labelled.rows)]
        objects[: labelled.rows] = sum(counts) if counts else 1
        videos = self._names(layout.sequence_keys[0])[1]
        video = (
            (videos.fill_null("stills") if len(alone) else videos)
            .combine_chunks()
            .dictionary_encode()
        )
        self.columns |= {"video": video, "sequence": sequence, "frame": frame, "objects": objects}
        if not layout.data.id:
            number = pa.array(frame).cast(TEXT)
            self.columns["anchor"] = pc.binary_join_element_wise(
                anchor, number, pa.scalar("\0", TEXT)
            )

    def _stills(self, frame: str) -> np.ndarray:
        """Detection sets mix frames with photos, whose names give no frame number."""
        labelled = self.sheets[0]
        if self.box_rows is None or frame not in fields_of(self.layout.data.name_pattern):
            return np.zeros(labelled.rows, bool)
        if (still := labelled.text(frame).is_null().to_numpy()).any():
            names = self.columns["id"].take(np.flatnonzero(still)).to_pylist()
            videos = set(pc.unique(labelled.text(self.layout.sequence_keys[0])).to_pylist())
            frames = [n for n in names if FRAME_ENDING.sub("", posixpath.basename(n)) in videos]
            message = (
                f"data.name_pattern does not fit {counted(len(names), 'image')} of {len(still):,}, "
                f"so each is a sequence of its own: {a_few(frames or names)}. If they are frames "
                "of a video, they will leak: widen the pattern."
            )
            stops = bool(frames or still.mean() > MOST_STILLS)
            self.notices.append(
                Notice(
                    "still-images",
                    message,
                    stops=stops,
                    action="If the unmatched images are video frames, widen data.name_pattern.",
                )
            )
        return still

    @staticmethod
    def _frame_numbers(sheet: Sheet, name: str, required: np.ndarray | bool) -> np.ndarray:
        frame = sheet.numbers(name) if sheet.find(name) else np.full(sheet.rows, np.nan)
        valid = (frame >= 0) & (frame <= limits.FRAME_NUMBER) & (np.floor(frame) == frame)
        if (odd := ~valid & (required | ~np.isnan(frame))).any():
            problem = f"is not a frame number: a whole number from 0 to {limits.FRAME_NUMBER:,}"
            raise sheet.error(name, odd, problem)
        return np.where(valid, frame, -1).astype(np.int64)
