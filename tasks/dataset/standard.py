"""The standard table: the labelled rows, then the unlabelled ones, each in its file's order."""

import posixpath
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tasks import limits
from tasks.dataset.layout import Layout
from tasks.dataset.naming import augmented_sources, fields_of
from tasks.dataset.notices import joined_labels, lookalikes, unlike_keys
from tasks.io.lists import count_objects
from tasks.io.sheet import Sheet
from tasks.io.spelling import by_value, canonical
from tasks.io.text import NO_TEXT, TEXT, concatenate, encode, is_text, name_of, rank_text
from tasks.io.times import TimeKind, read_times
from tasks.methods.folds.quantities import MOST_DISCRETE_NUMBERS
from tasks.methods.linking import compound_key
from tasks.problems import DataError, Notice, Problems, SettingsError, a_few, counted


def _rank_ids(ids: pa.ChunkedArray) -> np.ndarray:
    """By canonical form, so that the folds don't depend on how the ids were saved."""
    names = canonical(ids)
    distinct = names.equals(ids) or len(pc.unique(names)) == len(names)
    return rank_text(names if distinct else ids)


def _kind(sheet: Sheet, name: str) -> pa.DataType:
    kind = sheet.cells(name).type
    return TEXT if is_text(kind) else kind


@dataclass
class RowBuilder:
    """Builds the standard table from the labelled sheet and, if there is one, the unlabelled."""

    sheets: list[Sheet]
    layout: Layout
    # The row of each box, if there are boxes.
    box_rows: np.ndarray | None
    columns: dict[str, Any] = field(default_factory=dict)
    classes: list[str] = field(default_factory=list)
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
            codes, names = encode(self.sheets[0].names(name))
            self._refuse_odd_classes(name, codes, names)
            found = names.to_pylist()
            self.classes = self._positive_last(found, np.bincount(codes[codes >= 0]))
            place = {name: index for index, name in enumerate(self.classes)}
            label[: len(codes)] = np.array([*(place[name] for name in found), -1])[codes]
            missing[: len(codes)] = codes < 0
            self.notices += [*lookalikes(name, names), *joined_labels(name, found)]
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

    def _positive_last(self, classes: list[str], sizes: np.ndarray) -> list[str]:
        stated = self.layout.data.positive
        where = f"{self.sheets[0].path}, column {self.layout.data.label!r}"
        if stated and len(classes) > 2:
            raise SettingsError(
                f"data.positive is for two classes, but {where} has {a_few(classes)}."
            )
        if len(classes) != 2:
            return classes
        if stated and name_of(stated) not in classes:
            raise SettingsError(f"data.positive is {stated!r}, but {where} has {a_few(classes)}.")
        if stated:
            positive = name_of(stated)
        elif classes == ["0", "1"]:
            positive = "1"
        elif self.layout.needs_positive:
            raise SettingsError(
                f"{where} has the classes {a_few(classes)}. Set data.positive to the one that "
                "high scores stand for."
            )
        else:
            positive = classes[int(sizes[1] <= sizes[0])]
        return sorted(classes, key=lambda name: name == positive)

    def _groups(self) -> None:
        anchors = []
        for index, key in enumerate(self.layout.data.groups):
            codes, anchor = self._key(key, f"group {index}")
            self.columns[f"group_{index}"] = codes
            anchors.append(anchor)
            if empty := np.count_nonzero(codes[: self.sheets[0].rows] < 0):
                message = (
                    f"{counted(empty, 'labelled row')} with no {' + '.join(key)} (empty, or "
                    "listed in data.missing): that key ties them to no other row."
                )
                self.notices.append(Notice("empty-groups", message))
        if not self.layout.data.id:
            size = sum(sheet.rows for sheet in self.sheets)
            self.columns["anchor"] = pc.coalesce(*anchors, pa.nulls(size, TEXT))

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
            self.notices.append(Notice("missing-column", message))
        self.columns["time"] = np.append(time, np.full(unknown, np.nan))

    def _key(self, names: list[str], kind: str) -> tuple[np.ndarray, Any]:
        """A key's codes and, where there is no id, text that will find the same rows next run."""
        parts = [self._names(name) for name in names]
        coded = [encode(part) for part in parts]
        for name, (_, values) in zip(names, coded, strict=True):
            self.notices += lookalikes(name, values)
        codes = compound_key([pd.Series(codes).where(codes >= 0) for codes, _ in coded])
        if self.layout.data.id:
            return codes, NO_TEXT
        return codes, pc.binary_join_element_wise(
            pa.scalar(kind, TEXT), *parts, pa.scalar("\0", TEXT)
        )

    def _names(self, name: str) -> pa.ChunkedArray:
        parts = []
        for sheet in self.sheets:
            if sheet.find(name):
                parts.append(sheet.names(name))
            else:
                parts.append(pa.chunked_array([pa.nulls(sheet.rows, TEXT)]))
                message = (
                    f"The unlabelled table has no column {name!r}, so its rows can't be tied to "
                    "labelled ones by it. A pseudo-labelled row could leak into a fold."
                )
                self.notices.append(Notice("missing-column", message))
        having = [sheet for sheet in self.sheets if sheet.find(name)]
        if len(having) > 1 and len({_kind(sheet, name) for sheet in having}) > 1:
            parts = [by_value(part) for part in parts]
        self.notices += unlike_keys(name, having, parts)
        return concatenate(parts)

    def _frames(self) -> None:
        layout, labelled = self.layout, self.sheets[0]
        if not layout.frame:
            return
        sequence, anchor = self._key(layout.sequence_keys, "sequence")
        still = self._stills(layout.frame)
        for name in layout.sequence_keys:
            if (empty := labelled.names(name).is_null().to_numpy() & ~still).any():
                raise labelled.error(name, empty, "names no sequence. Every frame needs one")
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
        videos = self._names(layout.sequence_keys[0])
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
            names = self.columns["id"].take(np.flatnonzero(still)[:6]).to_pylist()
            message = (
                f"data.name_pattern does not fit {counted(still.sum(), 'image')}, each now a "
                f"sequence of its own: {a_few(names)}."
            )
            self.notices.append(Notice("still-images", message))
        return still

    @staticmethod
    def _frame_numbers(sheet: Sheet, name: str, required: np.ndarray | bool) -> np.ndarray:
        frame = sheet.numbers(name) if sheet.find(name) else np.full(sheet.rows, np.nan)
        valid = (frame >= 0) & (frame <= limits.FRAME_NUMBER) & (np.floor(frame) == frame)
        if (odd := ~valid & (required | ~np.isnan(frame))).any():
            problem = f"is not a frame number: a whole number from 0 to {limits.FRAME_NUMBER:,}"
            raise sheet.error(name, odd, problem)
        return np.where(valid, frame, -1).astype(np.int64)
