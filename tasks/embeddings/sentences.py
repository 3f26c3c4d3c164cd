"""Embed the texts, a batch at a time, so that later runs embed little besides the new ones."""

import zlib
from dataclasses import InitVar, dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks import progress
from tasks.embeddings.model import PretrainedModel
from tasks.embeddings.pretrained import (
    BatchVectors,
    EmbeddingTable,
    ModelEmbeddings,
    vectors_at,
)
from tasks.embeddings.result import VectorTable, as_lists
from tasks.engine.keys import versioned
from tasks.engine.results import digest_json
from tasks.ingestion.texts import texts_of
from tasks.rows import Rows
from tasks.settings.sections import DataSettings

USUAL_BATCH = 1000


@dataclass
class TextBatch:
    """Only the digest is a field, which keeps a step's key short."""

    digest: str
    content: InitVar[list[str]]

    def __post_init__(self, content: list[str]) -> None:
        self.texts = content


def text_batches(rows: Rows, data: DataSettings) -> dict[str, TextBatch]:
    """The distinct texts, in batches.

    A text's own hash says whether it ends a batch, so adding or removing a row changes one batch
    and shifts no other.
    """
    batches: list[list[str]] = [[]]
    for text in _dictionary_of_texts(rows, data).dictionary.to_pylist():
        batches[-1].append(text)
        if zlib.crc32(text.encode()) % USUAL_BATCH == 1:
            batches.append([])
    numbered = enumerate(filter(None, batches), 1)
    return {f"batch {number}": TextBatch(digest_json(texts), texts) for number, texts in numbered}


@versioned("sentence embedding 2")
def embed_texts(batch: TextBatch, model: PretrainedModel) -> BatchVectors:
    from tasks.embeddings.network import SentenceNetwork, network_of

    network = network_of(model, SentenceNetwork)
    vectors = network.vectors(batch.texts, progress.advance)
    table = VectorTable({"vector": as_lists(vectors, np.ones(len(vectors), bool))})
    return BatchVectors(table=table, width=network.width)


def gather_text_embeddings(
    rows: Rows, data: DataSettings, batches: list[BatchVectors], model: PretrainedModel
) -> ModelEmbeddings:
    """An empty text has no vector."""
    coded = _dictionary_of_texts(rows, data)
    has_text = pc.not_equal(coded.dictionary, "").take(coded.indices)
    vectors = vectors_at(batches, pc.if_else(has_text, coded.indices, -1).to_numpy())
    return ModelEmbeddings(
        table=EmbeddingTable({"id": rows.table.id, "vector": vectors}, rows.total),
        width=batches[0].width,
        model=model.name,
        revision=model.revision,
    )


def _dictionary_of_texts(rows: Rows, data: DataSettings) -> pa.DictionaryArray:
    return texts_of(rows, data.text, data).dictionary_encode()
