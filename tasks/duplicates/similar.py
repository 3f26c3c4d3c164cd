"""Near copies by `duplicates.similarity`."""

import numpy as np

from tasks import limits
from tasks.dataset.rows import Rows
from tasks.duplicates.result import Links, LinkTable
from tasks.embeddings.result import Embeddings


def link_similar_rows(rows: Rows, embeddings: Embeddings, least: float) -> Links:
    from tasks.methods.similarity import similar_pairs

    what, fix = "Rows for duplicates.similarity to compare", "List the copies in duplicates.pairs."
    limits.require_at_most(rows.total, limits.COMPARED_ROWS, what, fix)
    order = np.argsort(rows.table.rank)
    pairs = np.reshape(similar_pairs(embeddings.matrix()[order], least), (-1, 3))
    row, other = order[pairs[:, :2].astype(int)].T
    return Links(table=LinkTable({"row": row, "other": other, "similarity": pairs[:, 2]}))
