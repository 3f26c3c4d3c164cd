"""One model's scores for one table, lined up with that table's rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import special

from tasks import limits
from tasks.dataset.strata import encode_folds
from tasks.io.joining import join_scores
from tasks.io.patterns import PLACEHOLDER, fill, matching
from tasks.io.sheet import Sheet, folded
from tasks.io.text import TEXT, encode, name_of, positions
from tasks.problems import DataError, a_few, counted
from tasks.scores.models import Piece
from tasks.settings.sections import DataSettings, ScoreFiles, ScoreSettings

# Scores that belong to no fold's model in particular.
ALL_FOLDS = ""


@dataclass
class ScoreReader:
    """Gathers a model's files. `truth` holds the rows' classes; None for the unlabelled table."""

    data: DataSettings
    settings: ScoreSettings
    side: ScoreFiles
    table: str
    size: int
    # Scores in the table itself need no ids, which are slow to load.
    load_ids: Callable[[], pa.ChunkedArray]
    classes: list[str]
    truth: np.ndarray | None
    unknown_ids: int = 0
    _scores: dict[tuple[str, int], np.ndarray] = field(default_factory=dict)
    _fold_names: dict[str, int] = field(default_factory=dict)
    _fold: np.ndarray | None = None

    @cached_property
    def ids(self) -> pa.ChunkedArray:
        return self.load_ids()

    @property
    def _scored(self) -> range:
        return range(1, 2) if len(self.classes) == 2 else range(len(self.classes))

    @property
    def _side_name(self) -> str:
        return "unlabelled" if self.truth is None else "labelled"

    @property
    def has_folds(self) -> bool:
        return self._fold is not None

    def wanted(self, piece: Piece) -> list[str]:
        column = fill(self.side.column or "", piece.values)
        return [name for name in (self.side.id or self.data.id, column) if name]

    def add(self, piece: Piece, sheet: Sheet) -> None:
        rows = self._rows(sheet)
        found = rows >= 0
        self.unknown_ids += int(np.sum(~found))
        columns = list(self._columns(piece, sheet))
        for column, index, fold in columns:
            values = _as_probabilities(sheet.numbers(column), self.settings.kind)
            given = found & ~np.isnan(values)
            key = (fold if self.truth is None else ALL_FOLDS, index)
            if key not in self._scores:
                cells = self.size * (len(self._scores) + 1)
                limits.require_at_most(cells, limits.SCORES_A_MODEL, "Scores of one model")
                self._scores[key] = np.full(self.size, np.nan)
            self._refuse_twice(sheet, rows[given][~np.isnan(self._scores[key][rows[given]])])
            self._scores[key][rows[given]] = values[given]
            if self.truth is not None and fold != ALL_FOLDS:
                self._set_folds(rows[given], np.zeros(given.sum(), int), [fold])
        if self.truth is not None:
            self.add_fold_column(sheet, rows)
            own_label = sheet.find(self.data.label)
            if own_label and sheet.path != self.table and own_label not in [c[0] for c in columns]:
                self._compare_labels(sheet, own_label, rows, self.truth)

    def add_fold_column(self, sheet: Sheet, rows: np.ndarray) -> None:
        if column := sheet.find(self.settings.fold):
            codes, names = encode_folds(sheet.names(column), f"{sheet.path}, column {column!r}")
            given = (rows >= 0) & (codes >= 0)
            self._set_folds(rows[given], codes[given], names)

    def scores(self) -> tuple[np.ndarray, list[str]]:
        """Rows by folds by scored classes, NaN where missing, and those folds' names."""
        names = pa.chunked_array([list({fold for fold, _ in self._scores})], TEXT)
        folds = encode_folds(names, f"the scores for {self.table}")[1]
        for fold, index in ((fold, index) for fold in folds for index in self._scored):
            if (fold, index) not in self._scores:
                raise DataError(
                    f"The scores for {self.table} lack class {self.classes[index]!r}"
                    f"{f' in fold {fold}' if fold else ''}. Each class needs its file or column."
                )
        columns = [self._scores[fold, index] for fold in folds for index in self._scored]
        return np.column_stack(columns).reshape(self.size, len(folds), -1), folds

    def folds(self) -> tuple[np.ndarray, list[str]] | None:
        """The fold that each out-of-fold score came from, and the folds' sorted names."""
        if self._fold is None:
            return None
        seen = pa.chunked_array([list(self._fold_names)], TEXT)
        order, names = encode_folds(seen, f"the scores for {self.table}")
        return np.append(order, -1).astype(np.int8)[self._fold], names

    def _set_folds(self, rows: np.ndarray, codes: np.ndarray, names: list[str]) -> None:
        if self._fold is None:
            self._fold = np.full(self.size, -1, np.int16)
        own = [self._fold_names.setdefault(name, len(self._fold_names)) for name in names]
        self._fold[rows] = np.array(own, np.int16)[codes]

    def _rows(self, sheet: Sheet) -> np.ndarray:
        if sheet.path == self.table:
            return np.arange(sheet.rows)
        if not sheet.rows:
            return np.empty(0, int)
        name = self.side.id or self.data.id
        if column := sheet.find(name):
            rows = join_scores(sheet, column, self.ids, self.settings.strip_ids)
            self._refuse_twice(sheet, np.flatnonzero(np.bincount(rows[rows >= 0]) > 1))
            return rows
        if not self.settings.in_table_order:
            side = self._side_name
            raise DataError(
                f"{sheet.path} has no id column{f' {name!r}' if name else ''}, and joining by "
                "position would give rows the wrong scores if the order differs. Its columns: "
                f"{a_few(sheet.columns)}. Name its id column in scores.{side}.id or, if its rows "
                "are in the table's order, set scores.in_table_order = true."
            )
        if sheet.rows != self.size:
            raise DataError(
                f"{sheet.path} has {counted(sheet.rows, 'row')} and no ids, but {self.table} has "
                f"{self.size:,}. scores.in_table_order needs a header and one score a row."
            )
        self._refuse_other_order(sheet)
        return np.arange(sheet.rows)

    def _refuse_other_order(self, sheet: Sheet) -> None:
        if not self.data.id or len(sheet.columns) == 1:
            return
        for column in list(sheet.columns)[:2]:
            rows = positions(sheet.text(column), self.ids)
            if rows.min() >= 0 and np.bincount(rows).max() == 1 and (np.diff(rows) < 0).any():
                raise DataError(
                    f"{sheet.path}: column {column!r} holds the table's ids in another order. "
                    f"Name it in scores.{self._side_name}.id."
                )

    def _columns(self, piece: Piece, sheet: Sheet) -> Iterator[tuple[str, int, str]]:
        """Each column of this model's scores, with its class and its fold."""
        pattern = fill(self.side.column or "", piece.values)
        id_column = sheet.find(self.side.id or self.data.id)
        others = [
            name
            for name in sheet.columns
            if name not in (id_column, sheet.find(self.settings.fold))
        ]
        if len(others) > 1:
            others = [name for name in others if name != sheet.find(self.data.label)]
        if sheet.path.endswith(".npy") and len(others) == len(self.classes):
            # As scikit-learn orders them: by value if the classes are integers, else by character.
            ordered = encode(pa.chunked_array([self.classes], TEXT))[1].to_pylist()
            found = {name: {"class": ordered[place]} for place, name in enumerate(others)}
        elif PLACEHOLDER.search(pattern):
            found = matching(pattern, others, self.classes, ignore_case=True)
        elif len(others) == 1 and not (pattern and (id_column or sheet.find(pattern))):
            found = {others[0]: {}}
        else:
            found = {column: {}} if (column := sheet.find(pattern)) else {}
        columns = [
            (column, self._class(values), name_of(values.get("fold", ALL_FOLDS)))
            for column, values in ((column, piece.values | own) for column, own in found.items())
        ]
        if not columns:
            sheet.require(pattern or "(not set)", f"scores.{self._side_name}.column")
        return ((c, i, f.lstrip("0") or f[:1]) for c, i, f in columns if i in self._scored)

    def _class(self, values: dict[str, str]) -> int:
        if "class" not in values:
            return 1
        if (name := name_of(values["class"])) in self.classes:
            return self.classes.index(name)
        return list(map(folded, self.classes)).index(folded(name))

    def _refuse_twice(self, sheet: Sheet, rows: np.ndarray) -> None:
        if len(rows):
            raise DataError(
                f"{sheet.path} scores {counted(len(rows), 'id')} a second time: "
                f"{a_few(self.ids.take(rows[:6]).to_pylist())}. Keep one score a row for each "
                "model."
            )

    def _compare_labels(
        self, sheet: Sheet, column: str, rows: np.ndarray, truth: np.ndarray
    ) -> None:
        codes, found = encode(sheet.names(column))
        given = (rows >= 0) & (codes >= 0)
        rows, codes, names = rows[given], codes[given], found.to_pylist()
        if len(names) <= len(self.classes) and not set(names) & set(self.classes):
            # Encoded labels: each code means the class that most of its rows have.
            usual = pd.crosstab(codes, truth[rows]).idxmax(axis=1)
            meaning = usual.mask(usual.duplicated(), -1).reindex(range(len(names))).to_numpy()
        else:
            place = {name: index for index, name in enumerate(self.classes)}
            meaning = np.array([place.get(name, -1) for name in names], int)
        if len(wrong := rows[meaning[codes] != truth[rows]]):
            raise DataError(
                f"{sheet.path}: column {column!r} disagrees with {self.table} on "
                f"{counted(len(wrong), 'row')}: {a_few(self.ids.take(wrong[:6]).to_pylist())}. "
                "The scores may be misaligned or out of date. Make them again, or drop the column."
            )


def _as_probabilities(values: np.ndarray, kind: str) -> np.ndarray:
    if kind == "logit":
        return np.where(np.isinf(values), values, special.expit(values))
    highest = values.max(where=np.isfinite(values), initial=0)
    # Ranks no higher than 1 are already shares of their table.
    if kind == "rank" and highest > 1:
        return values / max(np.sum(~np.isnan(values)), highest)
    return values
