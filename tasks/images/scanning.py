"""Read each image once: its digest, its size, its thumbnails, and whether it decodes."""

from dataclasses import InitVar, dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks import progress
from tasks.engine.checks import one_of
from tasks.engine.keys import versioned
from tasks.engine.results import Result
from tasks.engine.tables import CODE, COUNT, TEXT, ArrowColumn, Column, Table
from tasks.images.batches import Batch, BatchTable, Plan
from tasks.images.decoders import Decoders
from tasks.images.files import scan_file
from tasks.methods.copies.thumbnails import THUMBNAIL_WIDTH
from tasks.problems import DataError, Notice, a_few, counted
from tasks.rows import Rows

PROBLEMS = ("missing", "broken", "oversized")
# A scan reports its progress, and can be stopped, after each this many files.
FILES_AT_ONCE = 64
# This many unusable images never stop a run, whatever their share.
FEW_UNUSABLE = 5


class ScanTable(Table):
    """Each file of a batch."""

    name = "scan"
    sha256 = ArrowColumn(TEXT)
    width = Column(CODE, "upright, in pixels")
    height = Column(CODE)
    problem = ArrowColumn(TEXT, "`missing`, `broken` or `oversized`; null if it is used")


class ImageTable(ScanTable):
    """Each row, where rows are images."""

    name = "stages/images"
    published = True
    id = ArrowColumn(TEXT, filled=True)
    file = ArrowColumn(TEXT, "its path or address")


class Thumbnails(Table):
    """Each thumbnail of a batch's files: none for a blank image, and two for one with a border."""

    name = "thumbnails"
    place = Column(CODE, "its file's, in the batch")
    pixels = ArrowColumn(pa.binary(THUMBNAIL_WIDTH**2))


class Places(Table):
    """Each row."""

    name = "places"
    place = Column(COUNT, "among the batches' files, laid end to end; -1 without a usable image")


class Scan(Result):
    stage = "images"
    table: ScanTable
    files_read: int
    thumbnails: Thumbnails


class Images(Result):
    stage = Scan.stage
    table: ImageTable
    batches: BatchTable
    places: Places

    def unusable(self) -> np.ndarray:
        return self.table.problem.is_valid().to_numpy()

    def same_file(self) -> np.ndarray:
        """A code that rows with identical files share; -1 without a usable one."""
        return np.where(self.unusable(), -1, pd.factorize(self.table.sha256.to_pandas())[0])


@dataclass(frozen=True)
class ImageFiles:
    """The rows' images, and the batches that further work on their files is mapped over."""

    images: Images
    batches: dict[str, Batch]
    scans: list[Scan]


@dataclass
class BatchToScan:
    """A batch and its decoders. They are not a field, and so no part of the step's key."""

    paths: list[str]
    stamps: list[str]
    decoded_by: InitVar[Decoders]

    def __post_init__(self, decoded_by: Decoders) -> None:
        self.decoders = decoded_by


@versioned("scan 3")
def scan_batch(batch: BatchToScan) -> Scan:
    scanned: list[dict[str, Any]] = []
    for start in range(0, len(batch.paths), FILES_AT_ONCE):
        progress.advance(start / len(batch.paths))
        for found in batch.decoders.map(scan_file, batch.paths[start : start + FILES_AT_ONCE]):
            scanned.append(found if isinstance(found, dict) else {"problem": str(found)})
    schema = pa.schema({name: column.kind for name, column in ScanTable.declared().items()})
    by_file = [file.get("thumbnails", ()) for file in scanned]
    thumbnails = {
        "place": np.repeat(np.arange(len(by_file)), [len(of_file) for of_file in by_file]),
        "pixels": [thumbnail.tobytes() for of_file in by_file for thumbnail in of_file],
    }
    return Scan(
        table=ScanTable(pa.Table.from_pylist(scanned, schema)),
        files_read=len(scanned),
        thumbnails=Thumbnails(thumbnails),
    )


def stored_thumbnails(scans: list[Scan], file_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The thumbnails of those files, and for each the position of its file in `file_indices`."""
    starts = np.cumsum([0, *(scan.files_read for scan in scans)])
    wanted = pd.Index(file_indices)
    batches = [
        (scan.thumbnails, wanted.get_indexer(start + scan.thumbnails.place))
        for scan, start in zip(scans, starts, strict=False)
    ]
    owner = np.concatenate(
        [np.empty(0, int), *(position[position >= 0] for _, position in batches)]
    )
    squares = np.empty((len(owner), THUMBNAIL_WIDTH, THUMBNAIL_WIDTH), np.uint8)
    filled = 0
    for table, position in batches:  # One batch at a time, so that they are never held twice.
        kept = table.pixels if (position >= 0).all() else table.pixels.filter(position >= 0)
        for pixels in kept.chunks:
            end = pixels.offset + len(pixels)
            buffer = np.frombuffer(pixels.buffers()[1], np.uint8, end * THUMBNAIL_WIDTH**2)
            squares[filled : filled + len(pixels)] = buffer.reshape(
                -1, THUMBNAIL_WIDTH, THUMBNAIL_WIDTH
            )[pixels.offset :]
            filled += len(pixels)
    return squares, owner


def gather_images(rows: Rows, plan: Plan, scans: list[Scan], most_unusable: float) -> Images:
    files = rows.table.image
    empty = dict.fromkeys(ScanTable.declared())
    # Two extra lines end the table: one for rows whose file is missing, one for rows without any.
    absent = pa.Table.from_pylist([empty | {"problem": "missing"}, empty])
    parts = [*(scan.table.to_arrow() for scan in scans), absent]
    scanned = pa.concat_tables(parts, promote_options="permissive")
    file_index = np.where(
        plan.file_index < 0, len(scanned) - 1 - files.is_valid().to_numpy(), plan.file_index
    )
    table = scanned.take(file_index).add_column(0, "file", files).add_column(0, "id", rows.table.id)

    unusable = table.select(["id", "file", "problem"]).drop_null().to_pandas()
    listed = "; ".join(
        f"{len(group):,} {problem} ({a_few(group.file)})"
        for problem, group in unusable.groupby("problem")
    )
    if len(unusable) > max(FEW_UNUSABLE, most_unusable * rows.total) or len(unusable) == rows.total:
        raise DataError(
            f"{len(unusable):,} of {counted(rows.total, 'image')} can't be used: {listed}. Mend "
            "them or data.images, or raise data.max_unusable."
        )
    message = f"Images left out, all listed in {ImageTable.name}: {listed}."
    action = "Mend or remove the files that stages/images.parquet lists."
    batches = {
        "batch": np.repeat(np.arange(len(scans)), [len(batch.paths) for batch in plan.batches]),
        "file": [path for batch in plan.batches for path in batch.paths],
        "stamp": [stamp for batch in plan.batches for stamp in batch.stamps],
    }
    return Images(
        table=ImageTable(table, rows.total, [one_of("problem", PROBLEMS)]),
        batches=BatchTable(batches),
        places=Places({"place": np.where(table["problem"].is_valid(), -1, plan.file_index)}),
        notices=[Notice("unusable-images", message, action=action)] if listed else [],
    )
