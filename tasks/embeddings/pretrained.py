"""Embed the images, a batch of files at a time, so that later runs embed only new files."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import InitVar, dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks import progress
from tasks.embeddings.model import PretrainedModel
from tasks.embeddings.pixels import ScannedFile, pixels_of
from tasks.embeddings.result import Embeddings, VectorTable, as_lists
from tasks.engine.keys import versioned
from tasks.engine.results import Result
from tasks.engine.runner import WORKERS
from tasks.engine.tables import TEXT, ArrowColumn
from tasks.images.decoders import Decoders
from tasks.images.scanning import Images
from tasks.problems import DataError, a_few
from tasks.rows import Rows


class EmbeddingTable(VectorTable):
    """Each row, with `embeddings.model`."""

    name = "stages/embeddings"
    published = True
    id = ArrowColumn(TEXT, filled=True)


class BatchVectors(Result):
    stage = Embeddings.stage
    table: VectorTable
    width: int


class ModelEmbeddings(Embeddings):
    table: EmbeddingTable


@dataclass
class Contents:
    """A batch's files.

    Only the digests are a field, and so part of the step's key. Moving or touching a file therefore
    doesn't embed it again.
    """

    # None for a file that can't be used.
    digests: list[str | None]
    files: InitVar[list[str]]
    decoded_by: InitVar[Decoders]

    def __post_init__(self, files: list[str], decoded_by: Decoders) -> None:
        self.paths = files
        self.decoders = decoded_by


@versioned("embedding 1")
def embed_batch(batch: Contents, model: PretrainedModel) -> BatchVectors:
    from tasks.embeddings.network import ImageNetwork, network_of

    network = network_of(model, ImageNetwork)
    # The model's own processor would make each decoding process import PyTorch.
    decoders = batch.decoders if network.resizing else Decoders()
    files = {
        place: ScannedFile(batch.paths[place], digest)
        for place, digest in enumerate(batch.digests)
        if digest
    }
    usable = list(files)
    has_vector = np.zeros(len(batch.paths), bool)
    parts = [np.empty((0, network.width), np.float32)]
    for start in range(0, len(usable), network.pictures_per_pass):
        progress.advance(start / len(usable))
        places = usable[start : start + network.pictures_per_pass]
        decoded = decoders.map(partial(pixels_of, network.prepare), [files[at] for at in places])
        has_vector[places] = [isinstance(one, np.ndarray) for one in decoded]
        pixels = [one for one in decoded if isinstance(one, np.ndarray)]
        if pixels:
            parts.append(network.vectors(pixels))
    table = VectorTable({"vector": as_lists(np.vstack(parts), has_vector)})
    return BatchVectors(table=table, width=network.width)


def vectors_at(batches: list[BatchVectors], places: np.ndarray) -> pa.Array:
    """The vectors at those places among the batches, laid end to end; null for the place -1."""
    with ThreadPoolExecutor(WORKERS) as pool:
        tables = pool.map(lambda batch: batch.table.to_arrow(), batches)
        stored = pa.concat_tables(tables)["vector"]
    # NumPy copies whole vectors, where Arrow's `take` would go number by number.
    matrix = pc.list_flatten(stored).to_numpy().reshape(-1, batches[0].width)
    is_stored = stored.is_valid().to_numpy()
    known = (places >= 0) & is_stored[places]
    row_of_place = np.cumsum(is_stored) - 1
    return as_lists(matrix[row_of_place[places[known]]], known)


def gather_embeddings(
    rows: Rows, images: Images, batches: list[BatchVectors], model: PretrainedModel
) -> ModelEmbeddings:
    ids = rows.table.id
    table = pa.table({"id": ids, "vector": vectors_at(batches, images.places.place)})
    lacks_vector = table["vector"].is_null().to_numpy() & ~images.unusable()
    if lacks_vector.any():
        raise DataError(
            f"Images without a vector: {a_few(ids.filter(lacks_vector))}. Either the row names "
            "no file, or the file changed during the run; then run again with --force."
        )
    return ModelEmbeddings(
        table=EmbeddingTable(table, rows.total),
        width=batches[0].width,
        model=model.name,
        revision=model.revision,
    )
