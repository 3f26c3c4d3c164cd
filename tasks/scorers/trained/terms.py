"""The features of texts: the TF-IDF of their words and of their runs of characters.

They depend on the set of texts alone, so they are reused when rows get labels or change folds.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tasks.engine.results import Result
from tasks.engine.tables import CODE, FLAG, TEXT, ArrowColumn, Column, Table, open_parquet
from tasks.folds.user_split import Exclusions
from tasks.ingestion.texts import texts_of
from tasks.methods.texts.text_matrix import TextMatrix
from tasks.methods.texts.tfidf import Vocabulary, batches_of
from tasks.problems import DataError, a_few
from tasks.rows import Rows
from tasks.scorers.trained.features import Features
from tasks.settings.sections import DataSettings

# Only the start of a longer text is read.
READ_CHARACTERS = 20_000
# The vocabulary comes from a sample of at most this many texts, and characters.
MOST_SAMPLED = 50_000
MOST_SAMPLED_CHARACTERS = 10_000_000


class TextTable(Table):
    """Each distinct text, in alphabetical order."""

    name = "texts"
    text = ArrowColumn(TEXT)
    gives_terms = Column(FLAG, "a row outside the test part has it")


class RowTextTable(Table):
    """Each row."""

    name = "row_texts"
    text = Column(CODE, "its place among the distinct texts")


class DistinctTexts(Result):
    stage = Features.stage
    table: TextTable


class RowTexts(Result):
    stage = Features.stage
    table: RowTextTable
    distinct: DistinctTexts


class SparseTable(Table):
    """Each row of a sparse matrix."""

    name = "terms"
    place = ArrowColumn(pa.large_list(pa.int32()), "the columns in which it has a value")
    weight = ArrowColumn(pa.large_list(pa.float32()), "those values")

    @staticmethod
    def part_of(x: sparse.csr_array) -> pa.Table:
        place = pa.LargeListArray.from_arrays(x.indptr, x.indices)
        weight = pa.LargeListArray.from_arrays(x.indptr, x.data)
        return pa.table({"place": place, "weight": weight})

    def batches(self, width: int) -> Iterator[sparse.csr_array]:
        """A batch of rows at a time, since decoding lists takes several times their size."""
        with open_parquet(self.path) as file:
            for group in range(file.num_row_groups):
                part = file.read_row_group(group)
                place = part["place"].combine_chunks()
                weight = part["weight"].combine_chunks()
                starts = place.offsets.to_numpy().astype(np.int32)
                cells = np.array(weight.values), np.array(place.values), starts
                yield sparse.csr_array(cells, (len(part), width))


class VocabularyTable(Table):
    """Each term."""

    name = "vocabulary"
    term = ArrowColumn(TEXT)
    idf = Column(pa.float32())


class Terms(Result):
    """One view of the distinct texts."""

    stage = Features.stage
    view: str
    # The parts of a `TextMatrix`. The first has its `rest`, with its `words` as further columns.
    table: SparseTable
    word_terms: SparseTable
    vocabulary: VocabularyTable
    width: int

    def matrix(self) -> TextMatrix:
        word_terms = sparse.vstack(list(self.word_terms.batches(self.width)), format="csr")
        words = []
        rest = []
        for batch in self.table.batches(self.width + word_terms.shape[0]):
            words.append(batch[:, self.width :])
            rest.append(batch[:, : self.width])
        return TextMatrix(
            sparse.vstack(words, format="csr"), word_terms, sparse.vstack(rest, format="csr")
        )


@dataclass(frozen=True)
class TextFeatures:
    texts: RowTexts
    views: list[Terms]

    def known(self) -> np.ndarray:
        """True for every row, since a text with no known term is scored by the intercept."""
        return np.ones(len(self.texts.table.text), bool)

    def matrix(self, view: int) -> TextMatrix:
        return self.views[view].matrix()[self.texts.table.text]


def gather_texts(rows: Rows, data: DataSettings, exclusions: Exclusions) -> RowTexts:
    """The terms come from labelled and unlabelled rows alike, but never from a test part.

    If they came from one side, only the other would lose its rare terms. Its scores would then
    look surer, and the precision measured on the labelled rows would not hold.
    """
    texts = pc.utf8_slice_codeunits(texts_of(rows, data.text, data), 0, READ_CHARACTERS)
    kept = ~exclusions.left_out(rows)[rows.labelled]
    if not any(map(str.strip, texts[rows.labelled].filter(kept).to_pylist())):
        raise DataError(f"{data.labelled}: no labelled row has text in {a_few(data.text)}.")
    distinct = pc.unique(texts).sort()
    place = pc.index_in(texts, distinct).to_numpy()
    is_held_out = exclusions.test(rows) | exclusions.tied_to_test(rows)
    is_held_out[rows.unlabelled] = False
    gives_terms = np.bincount(place[~is_held_out], minlength=len(distinct)) > 0
    return RowTexts(
        table=RowTextTable({"text": place}, rows.total),
        distinct=DistinctTexts(table=TextTable({"text": distinct, "gives_terms": gives_terms})),
    )


def weigh_terms(view: str, distinct: DistinctTexts) -> Terms:
    texts = distinct.table.text
    usable = np.flatnonzero(distinct.table.gives_terms)
    sample = np.random.default_rng(0).permutation(usable)[:MOST_SAMPLED]
    characters = np.cumsum(pc.utf8_length(texts).to_numpy()[sample])
    sample = sample[characters <= MOST_SAMPLED_CHARACTERS]
    vocabulary = Vocabulary.of(view, texts.take(sample).to_pylist())

    def parts() -> Iterator[pa.Table]:
        for batch in batches_of(texts.to_pylist()):
            x = vocabulary.weigh(batch)
            yield SparseTable.part_of(sparse.hstack([x.rest, x.words], format="csr"))

    return Terms(
        view=view,
        table=SparseTable(parts(), len(texts)),
        word_terms=SparseTable(SparseTable.part_of(vocabulary.word_terms())),
        vocabulary=VocabularyTable({"term": vocabulary.terms, "idf": vocabulary.idf}),
        width=len(vocabulary.terms),
    )
