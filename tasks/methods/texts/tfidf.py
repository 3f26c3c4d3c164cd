"""The TF-IDF of texts, as scikit-learn's TfidfVectorizer gives it, but several times sooner.

That class cuts every word into runs of characters each time that it occurs, and keeps every pair of
words as a string. Here each distinct word is cut once, and pairs are numbers.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tasks.methods.texts.text_matrix import TextMatrix

TOKEN = r"\w+|[^\w\s]"
RUN_LENGTHS = (2, 5)
# The options of TfidfVectorizer for each view of a text. A run of characters needs no spaces
# between words, and survives a misspelling.
VIEWS: dict[str, dict[str, Any]] = {
    "words": {"ngram_range": (1, 2), "token_pattern": TOKEN, "sublinear_tf": True},
    "characters": {"ngram_range": RUN_LENGTHS, "analyzer": "char_wb", "sublinear_tf": True},
}
MOST_TERMS = 50_000
MOST_COMMON_WORDS = 10_000
CHARACTERS_AT_ONCE = 2_000_000
# From texts, to how often each has each term, and the terms.
Counter = Callable[[list[str]], tuple[sparse.csr_array, pa.Array]]


@dataclass(frozen=True)
class Vocabulary:
    view: str
    terms: pa.Array
    idf: np.ndarray
    # See `TextMatrix`. They change how the vectors are stored, but not their values.
    common_words: pa.Array

    @staticmethod
    def of(view: str, texts: list[str]) -> "Vocabulary":
        """The commonest terms. Of equally common ones, the first in the alphabet are taken."""
        parts = []
        for batch in batches_of(texts):
            counts, terms = COUNTERS[view](batch)
            with_term = np.bincount(counts.indices, minlength=len(terms))
            parts.append(pa.table({"term": terms, "all": counts.sum(axis=0), "texts": with_term}))
        totals = pa.concat_tables(parts).group_by("term")
        totals = totals.aggregate([("all", "sum"), ("texts", "sum")])
        commonest = totals.sort_by([("all_sum", "descending"), ("term", "ascending")])
        kept = commonest[:MOST_TERMS]
        idf = 1 + np.log((1 + len(texts)) / (1 + kept["texts_sum"].to_numpy()))
        words = _common_words(texts if view == "characters" else [])
        return Vocabulary(view, kept["term"].combine_chunks(), idf.astype(np.float32), words)

    def weigh(self, texts: list[str]) -> TextMatrix:
        """A row for each text, of length 1 unless it has no known term."""
        frequencies = self._count_terms(texts)
        frequencies.data = 1 + np.log(frequencies.data)
        lengths = np.sqrt(frequencies.power(2) @ self.idf**2)
        words = self._count_common_words(texts)
        # Most terms occur once in a text, and then its common words leave nothing of them.
        rest = frequencies - words @ self._terms_in_words
        rest.data *= self.idf[rest.indices]
        for part in (words, rest):
            part.sort_indices()
            part.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(part.indptr))
        return TextMatrix(words, self.word_terms(), rest)

    def word_terms(self) -> sparse.csr_array:
        """For each common word and term: how often the word has the term, times the term's IDF."""
        return sparse.csr_array(self._terms_in_words * self.idf)

    @cached_property
    def _terms_in_words(self) -> sparse.csr_array:
        return self._count_terms(self.common_words.to_pylist())

    def _count_terms(self, texts: list[str]) -> sparse.csr_array:
        return _known_columns(*COUNTERS[self.view](texts), self.terms)

    def _count_common_words(self, texts: list[str]) -> sparse.csr_array:
        if not len(self.common_words):
            return sparse.csr_array((len(texts), 0), dtype=np.float32)
        return _known_columns(*_count_words(texts), self.common_words)


def _known_columns(counts: sparse.csr_array, names: pa.Array, known: pa.Array) -> sparse.csr_array:
    """From counts with a column for each of `names`, to counts with one for each of `known`."""
    place = pc.index_in(names, known).fill_null(-1).to_numpy()
    kept = np.flatnonzero(place >= 0)
    return counts @ _counted(kept, place[kept], (len(names), len(known)))


def _common_words(texts: list[str]) -> pa.Array:
    """The commonest of the words that occur more than once."""
    counts, words = _count_words(texts)
    totals = pa.table({"word": words, "all": counts.sum(axis=0)}).filter(pc.field("all") > 1)
    commonest = totals.sort_by([("all", "descending"), ("word", "ascending")])
    return commonest["word"][:MOST_COMMON_WORDS].combine_chunks()


def batches_of(texts: list[str]) -> Iterator[list[str]]:
    """Batches of about the same number of characters, so that long texts need no more memory."""
    batch = np.cumsum([len(text) + 1 for text in texts]) // CHARACTERS_AT_ONCE
    ends = [*(np.flatnonzero(np.diff(batch)) + 1), len(texts)]
    for start, end in zip([0, *ends], ends, strict=False):
        yield texts[start:end]


def _count_words_and_pairs(texts: list[str]) -> tuple[sparse.csr_array, pa.Array]:
    text, word, words = _encoded([re.findall(TOKEN, text.lower()) for text in texts])
    starts_pair = np.flatnonzero(text[:-1] == text[1:])
    codes = word[starts_pair].astype(np.int64) * len(words) + word[starts_pair + 1]
    distinct, pair = np.unique(codes, return_inverse=True)
    first, second = np.divmod(distinct, max(len(words), 1))
    pairs = pc.binary_join_element_wise(words.take(first), words.take(second), " ")
    terms = pa.concat_arrays([words, pairs])
    rows = np.append(text, text[starts_pair])
    return _counted(rows, np.append(word, len(words) + pair), (len(texts), len(terms))), terms


def _count_words(texts: list[str]) -> tuple[sparse.csr_array, pa.Array]:
    """Here a word is whatever stands between spaces."""
    text, word, words = _encoded([text.lower().split() for text in texts])
    return _counted(text, word, (len(texts), len(words))), words


def _count_runs(texts: list[str]) -> tuple[sparse.csr_array, pa.Array]:
    words_in_texts, words = _count_words(texts)
    of_word, run, runs = _encoded([_runs_in(word) for word in words.to_pylist()])
    return words_in_texts @ _counted(of_word, run, (len(words), len(runs))), runs


def _runs_in(word: str) -> list[str]:
    padded = f" {word} "
    return [
        padded[start : start + length]
        for length in range(RUN_LENGTHS[0], RUN_LENGTHS[1] + 1)
        for start in range(len(padded) - length + 1)
    ]


def _encoded(lists: list[list[str]]) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """For each string, its list and its place among the distinct strings; and those."""
    nested = pa.array(lists, pa.list_(pa.string()))
    encoded = nested.flatten().dictionary_encode()
    return pc.list_parent_indices(nested).to_numpy(), encoded.indices.to_numpy(), encoded.dictionary


def _counted(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), np.float32), places), shape)


COUNTERS: dict[str, Counter] = {"words": _count_words_and_pairs, "characters": _count_runs}
