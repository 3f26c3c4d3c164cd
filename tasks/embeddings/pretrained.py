"""Embed the images, a batch of files at a time, so that later runs embed only new files."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from tasks.dataset.rows import Rows
from tasks.embeddings.model import Model
from tasks.embeddings.result import Embeddings, VectorTable, as_lists
from tasks.engine.results import Result
from tasks.engine.tables import TEXT, ArrowColumn
from tasks.images.batches import Batch
from tasks.images.scanning import Images, read_file
from tasks.problems import DataError, a_few

if TYPE_CHECKING:
    from PIL.Image import Image

# No less than models take, so that their own resizing has the last word.
DECODED_SIDE = 640
PICTURES_A_PASS = 16
# Models scale the short side up, which would make a thin strip huge, and then keep its middle.
LONGEST_SHAPE = 8


class EmbeddingTable(VectorTable):
    """Each row, with `embeddings.model`."""

    name, published = "stages/embeddings", True
    id = ArrowColumn(TEXT, filled=True)


class BatchVectors(Result):
    stage = Embeddings.stage
    table: VectorTable
    width: int


class ModelEmbeddings(Embeddings):
    table: EmbeddingTable


def embed_batch(batch: Batch, model: Model) -> BatchVectors:
    from tasks.embeddings.network import network_of

    network = network_of(model)
    known, parts = [], [np.empty((0, network.width), np.float32)]
    for start in range(0, len(batch.paths), PICTURES_A_PASS):
        pictures = list(map(_picture, batch.paths[start : start + PICTURES_A_PASS]))
        known += [picture is not None for picture in pictures]
        if pixels := [network.pixels(picture) for picture in pictures if picture]:
            parts.append(network.vectors(pixels))
    table = VectorTable({"vector": as_lists(np.vstack(parts), np.array(known))}, len(batch.paths))
    return BatchVectors(table=table, width=network.width)


def _picture(path: str) -> "Image | None":
    from tasks.io.images import UnusableImage, open_image

    with suppress(UnusableImage):
        picture = open_image(read_file(path) or b"", DECODED_SIDE)
        width, height = (min(side, LONGEST_SHAPE * min(picture.size)) for side in picture.size)
        left, top = (picture.width - width) // 2, (picture.height - height) // 2
        return picture.crop((left, top, left + width, top + height))
    return None


def gather_embeddings(
    rows: Rows, images: Images, batches: list[BatchVectors], model: Model
) -> ModelEmbeddings:
    place, ids = images.places.place, rows.table.id
    by_file = pa.concat_tables(batch.table.to_arrow() for batch in batches)
    table = by_file.take(pa.array(place, mask=place < 0)).add_column(0, "id", ids)
    if (lost := table["vector"].is_null().to_numpy() & ~images.unusable()).any():
        raise DataError(
            f"Images without a vector: {a_few(ids.filter(lost))}. Either the row names no file, or "
            "the file changed during the run; then run again with --force."
        )
    return ModelEmbeddings(
        table=EmbeddingTable(table, rows.total),
        width=batches[0].width,
        model=model.name,
        revision=model.revision,
    )
