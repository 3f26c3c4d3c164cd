"""Near copies among the rows' images, from the thumbnails that were stored as they were read."""

from dataclasses import InitVar, dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.dataset.rows import Rows
from tasks.duplicates.result import Links, LinkTable
from tasks.engine.keys import key_of
from tasks.engine.runner import WORKERS
from tasks.engine.store import is_whole
from tasks.engine.tables import TEXT, ArrowColumn, Column, Table
from tasks.images.scanning import Images, Scan, stored_thumbnails
from tasks.methods.copies.search import find_copies
from tasks.methods.linking import firsts
from tasks.output.runs import OutputFolder


class Comparisons(Table):
    """Each comparison of two images. The next run looks it up, and doesn't align them again."""

    name, published = "stages/image_comparisons", True
    key = Column(pa.uint64(), "a digest of both thumbnails and their starting pose", filled=True)
    similarity = Column(pa.float32(), "of their fine detail", filled=True, within=(0, 1))
    method = ArrowColumn(TEXT, "a digest of the code and libraries that compared them")


class ImageLinks(Links):
    comparisons: Comparisons


@dataclass
class LastRun:
    """It saves work and changes no result. So it has no fields, which a step's key would cover."""

    output: InitVar[OutputFolder | None]

    def __post_init__(self, output: OutputFolder | None) -> None:
        latest, place = output.latest() if output else None, f"{Comparisons.name}.parquet"
        name = latest.manifest.files.get(place) if latest and latest.manifest else None
        self.stored = Comparisons.at(f"{output.store.objects}/{name}") if output and name else None

    def comparisons(self, method: str) -> pd.Series | None:
        if not self.stored or not is_whole(self.stored.path, self.stored.stored_name):
            return None
        if self.stored.method.unique().to_pylist() != [method]:
            return None
        return pd.Series(self.stored.similarity, self.stored.key)


def find_near_copies(rows: Rows, images: Images, scans: list[Scan], last: LastRun) -> ImageLinks:
    # One row stands for all that have the same file.
    same = images.same_file()
    chosen = firsts(same, rows.table.rank)
    chosen = chosen[same[chosen] >= 0]
    chosen = chosen[np.argsort(rows.table.rank[chosen])]
    thumbnails, image = stored_thumbnails(scans, images.places.place[chosen])
    method = key_of(partial(find_copies))[0][:16]
    found = find_copies(thumbnails, image, last.comparisons(method), WORKERS)
    row, other = chosen[found.pairs].T
    compared = {"key": found.compared.index, "similarity": found.compared.to_numpy()}
    return ImageLinks(
        table=LinkTable({"row": row, "other": other, "similarity": found.similarity}),
        comparisons=Comparisons(compared | {"method": pa.repeat(method, len(found.compared))}),
    )
