"""A sparse matrix of texts by terms, in a form that is smaller and quicker to multiply by.

A word has some twenty runs of characters, and they are the same in every text that has the word.
So a text lists only the word, and the runs of each common word are listed once.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class TextMatrix:
    """Stands for `words @ word_terms + rest`."""

    # Texts by common words.
    words: sparse.csr_array
    # Common words by terms.
    word_terms: sparse.csr_array
    # Texts by terms: what the common words don't account for.
    rest: sparse.csr_array

    @property
    def shape(self) -> tuple[int, int]:
        return self.rest.shape

    @property
    def T(self) -> "TextMatrix":
        return TextMatrix(self.word_terms.T, self.words.T, self.rest.T)

    def __getitem__(self, rows: np.ndarray | slice) -> "TextMatrix":
        return TextMatrix(self.words[rows], self.word_terms, self.rest[rows])

    def __matmul__(self, dense: np.ndarray) -> np.ndarray:
        product = self.rest @ dense
        if self.words.nnz:
            product += self.words @ (self.word_terms @ dense)
        return product
