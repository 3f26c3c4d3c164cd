"""Embed the images, a batch of files at a time, so that later runs embed only new files."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import InitVar, dataclass
from functools import partial

import numpy as np
import pyarrow as pa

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
    table = VectorTable({"vector": as_lists(np.vstack(parts), has_vector)}, len(batch.paths))
    return BatchVectors(table=table, width=network.width)


def joined_vectors(batches: list[BatchVectors]) -> pa.Table:
    with ThreadPoolExecutor(WORKERS) as pool:
        return pa.concat_tables(pool.map(lambda batch: batch.table.to_arrow(), batches))


def gather_embeddings(
    rows: Rows, images: Images, batches: list[BatchVectors], model: PretrainedModel
) -> ModelEmbeddings:
    file_index = images.places.place
    ids = rows.table.id
    by_file = joined_vectors(batches)
    table = by_file.take(pa.array(file_index, mask=file_index < 0)).add_column(0, "id", ids)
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
