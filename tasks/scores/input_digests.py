"""Digests of the rows, votes and scores. They leave out the paths and the order of the rows."""

import hashlib
import zlib
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.engine.results import Result
from tasks.engine.runner import Runner
from tasks.formats.raw_table import RawTable
from tasks.formats.text import TEXT, concatenate
from tasks.formats.vote_files import read_vote_lines, vote_files
from tasks.ingestion.stage import RowsAndLabels
from tasks.paths import InputFile
from tasks.review.stored_check import HeldCheck
from tasks.rows import SIDES, Rows
from tasks.scores.ensemble import ModelScores
from tasks.settings.sections import DataSettings, Settings, VoteSettings


class InputDigest(Result):
    stage = HeldCheck.stage
    value: str


def input_digests(run: Runner, settings: Settings) -> list[str]:
    """Call it once the user's scores have been read, and before labelfold makes its own."""
    # A second reading of the table has the first sample's answers in it.
    reads = run.results(RowsAndLabels)
    digests = [run(digest_rows, reads[0].rows)]
    digests += [run(digest_scores, model, reads[-1].rows) for model in run.results(ModelScores)]
    votes = settings.votes
    if votes and votes.files:
        digests.append(run(digest_votes, vote_files(votes, settings.data), votes, settings.data))
    return sorted(digest.value for digest in digests)


def digest_rows(rows: Rows) -> InputDigest:
    def columns() -> Iterable[np.ndarray]:
        for side, path in rows.paths.items():
            order = np.argsort(rows.table.rank[rows.side(side)])
            yield _hashes(rows.ids(side))[order]
            for name in sorted(rows.copies[path].columns):
                yield _hashes(rows.own_table(side).column(name))[order]

    return _digest_of(columns())


def digest_scores(model: ModelScores, rows: Rows) -> InputDigest:
    by_side = [model.shared(side).map(_row_hashes).dense() for side in SIDES]
    return _digest_of([np.concatenate(by_side)[np.argsort(rows.table.rank)]])


def digest_votes(files: list[InputFile], votes: VoteSettings, data: DataSettings) -> InputDigest:
    lines = read_vote_lines(files, votes, data)
    columns = [_hashes(cells) for cells in (lines.ids, lines.voters, lines.responses)]
    if votes.confidence:
        confidences = [_text_or_nulls(table, votes.confidence) for table in lines.raw_tables]
        columns.append(_hashes(concatenate(confidences)))
    return _digest_of([np.sort(_row_hashes(np.column_stack(columns)))])


def _text_or_nulls(raw_table: RawTable, column: str) -> pa.ChunkedArray:
    if raw_table.find(column):
        return raw_table.text(column)
    return pa.chunked_array([pa.nulls(raw_table.rows, TEXT)])


def _hashes(cells: pa.ChunkedArray) -> np.ndarray:
    """A number for each cell."""
    if pa.types.is_nested(cells.type):
        return np.array([zlib.crc32(repr(cell.as_py()).encode()) for cell in cells], np.uint64)
    return pd.util.hash_array(cells.to_numpy())


def _row_hashes(values: np.ndarray) -> np.ndarray:
    return pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy()


def _digest_of(arrays: Iterable[np.ndarray]) -> InputDigest:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return InputDigest(value=digest.hexdigest())
