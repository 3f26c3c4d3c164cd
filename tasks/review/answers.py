"""Read the answers, and correct the labelled rows by them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tasks.dataset.rows import Rows, RowTable, UserTable
from tasks.engine.results import Result
from tasks.engine.tables import CODE, COUNT, TEXT, ArrowColumn, Column, Table, open_parquet
from tasks.io.patterns import matching_files
from tasks.paths import Source, filesystem
from tasks.problems import Notice, Problems, a_few
from tasks.review.answer_files import Given, latest_versions, read_given
from tasks.review.matching import UNSURE, Tally, tally
from tasks.settings.sections import DataSettings, Dialect


class AnswerTable(Table):
    """Each row and answer that was read. It can serve as an answers file itself."""

    name, published = "stages/answers", True
    id = ArrowColumn(TEXT, filled=True)
    answer = ArrowColumn(TEXT, "a class, `?`, or a word that is no class", filled=True)
    times = Column(COUNT, "how often it was given")


class Verdicts(Table):
    """Each row that has an answer."""

    name = "verdicts"
    row = Column(COUNT)
    label = Column(CODE, "its place among the classes, or -1")
    state = Column(TEXT, values=("class", "unsure", "split", "no class"))


class Answers(Result):
    stage = "answers"
    table: AnswerTable
    verdicts: Verdicts
    # How many labelled rows they give another class.
    corrected: int = 0
    # Those of the answers that found no row.
    unknown_ids: list[str]

    def labels(self, size: int) -> np.ndarray:
        """Every row's answered class, or -1."""
        label = np.full(size, -1)
        label[self.verdicts.row] = self.verdicts.label
        return label

    def marks(self, size: int, *states: str) -> np.ndarray:
        marked = np.zeros(size, bool)
        marked[self.verdicts.row] = np.isin(self.verdicts.state, states)
        return marked

    def answered(self, size: int) -> np.ndarray:
        return self.marks(size, "class", "split", "no class")

    def settled(self, size: int) -> np.ndarray:
        """Marks the rows that are not to be asked again."""
        return self.marks(size, "class", "unsure", "no class")

    def agreement(self, ids: list[str], labels: list[str]) -> np.ndarray:
        """For answered rows: 1 if the verdict is that label, or on a split its share."""
        table = self.table.to_pandas()
        table = table[table.answer != UNSURE].set_index(["id", "answer"]).times
        shares = table / table.groupby("id").transform("sum")
        decided = shares.groupby("id").transform("max") > 0.5
        shares = shares.mask(decided, (shares > 0.5) * 1.0)
        wanted = pd.MultiIndex.from_arrays([ids, labels])
        return shares.reindex(wanted, fill_value=0.0).to_numpy(float)


class CorrectedRows(Rows):
    stage = Answers.stage


def answer_files(patterns: list[str]) -> list[Source]:
    """A `*` in a name stands for any text."""
    found = (list(matching_files(p.replace("*", "{model}"))) or [p] for p in patterns)
    return [Source(path) for path in dict.fromkeys(path for paths in found for path in paths)]


def read_answers(rows: Rows, files: list[Source], data: DataSettings) -> Answers:
    return answers_for(rows.table.id, rows.classes, rows.table.label, files, data)


def answers_for(
    ids: pa.ChunkedArray,
    classes: list[str],
    label: np.ndarray,
    files: list[Source],
    data: DataSettings,
) -> Answers:
    """`label` holds each row's class so far, or -1."""
    given: list[Given] = []
    absent, problems = [], Problems()
    for path in (file.path for file in files):
        if not filesystem(path).exists(path):
            absent.append(path)
            continue
        with problems.gather():
            given += read_given(path, data.id, _dialect(path, data))
    problems.raise_any()
    found = tally(latest_versions(given), ids, classes, label >= 0)
    if absent:
        message = f"{a_few(absent)} is not there yet, so it gives no answers."
        found.notices.append(Notice("no-answers", message))
    lines = [
        (ids[row].as_py(), answer, times)
        for row, answers in sorted(found.by_row.items())
        for answer, times in sorted(answers.items())
    ]
    verdicts = pd.DataFrame(_verdicts(found, classes), columns=["row", "label", "state"])
    before = label[verdicts.row.to_numpy(int)]
    return Answers(
        table=AnswerTable(pd.DataFrame(lines, columns=["id", "answer", "times"]), len(lines)),
        verdicts=Verdicts(verdicts),
        corrected=np.sum((verdicts.label >= 0) & (before >= 0) & (verdicts.label != before)),
        unknown_ids=found.unknown_ids,
        notices=found.notices,
    )


def _dialect(path: str, data: DataSettings) -> Dialect:
    """Our sheet has a UTF-8 mark, whatever the encoding of the user's tables is."""
    marked = filesystem(path).cat_file(path, 0, 3) == "\ufeff".encode()
    return Dialect(encoding="utf-8" if marked else data.encoding)


def _verdicts(found: Tally, classes: list[str]) -> Iterator[tuple[int, int, str]]:
    place = {name: index for index, name in enumerate(classes)}
    for row in sorted(found.by_row):
        if (verdict := found.verdict(row)) in place:
            yield row, place[str(verdict)], "class"
        else:
            yield row, -1, {None: "split", UNSURE: "unsure"}.get(verdict, "no class")


def correct_labels(rows: Rows, answers: Answers) -> CorrectedRows:
    """The rows as if the labelled table had held the answers."""
    label, answer = rows.table.label, answers.labels(rows.total)
    changed = (label >= 0) & (answer >= 0) & (answer != label)
    fields: dict[str, Any] = dict(rows) | {"notices": []}
    if changed.any():
        table, path = rows.table.to_arrow(), rows.paths["labelled"]
        place = table.column_names.index("label")
        fields["table"] = RowTable(
            table.set_column(place, "label", [np.where(changed, answer, label)]), rows.total
        )
        own = UserTable(_respelt(rows, np.where(changed, answer, -1)), rows.counts.labelled)
        fields["copies"] = rows.copies | {path: rows.copies[path].model_copy(update={"table": own})}
    return CorrectedRows(**fields)


def _respelt(rows: Rows, answer: np.ndarray) -> Iterator[pa.Table]:
    column, spellings, start = str(rows.label_column), rows.class_spellings(), 0
    for batch in open_parquet(rows.own_table("labelled").path).iter_batches():
        part, own = pa.table(batch), answer[start : start + len(batch)]
        # By position, which works for every type.
        both = pa.chunked_array([*spellings.chunks, *part[column].chunks])
        cells = pc.take(both, np.where(own >= 0, own, len(spellings) + np.arange(len(own))))
        yield part.set_column(part.column_names.index(column), column, cells)
        start += len(batch)
