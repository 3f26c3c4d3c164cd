"""Near copies among the rows' images, from the thumbnails that were stored as they were read."""

from dataclasses import InitVar, dataclass

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from tasks import progress
from tasks.duplicates.result import Links, LinkTable
from tasks.engine.keys import versioned
from tasks.engine.runner import WORKERS
from tasks.engine.store import is_whole
from tasks.engine.tables import TEXT, ArrowColumn, Column, Table
from tasks.images.scanning import Images, Scan, stored_thumbnails
from tasks.methods.copies.comparing import History
from tasks.methods.copies.scenes import SeparatedScenes, separate_scenes
from tasks.methods.copies.search import find_copies
from tasks.methods.linking import firsts, link
from tasks.output.runs import OutputFolder
from tasks.problems import Notice, a_few, counted
from tasks.rows import Rows

# Change it whenever two thumbnails' similarity would change.
COMPARISON = "comparison 3"


class Comparisons(Table):
    """Each comparison of two images. The next run looks it up, and doesn't align them again."""

    name = "stages/image_comparisons"
    published = True
    key = Column(pa.uint64(), "a digest of both thumbnails and their starting pose")
    one = Column(pa.uint64(), "a digest of one thumbnail")
    other = Column(pa.uint64())
    similarity = Column(pa.float32(), "of their fine detail", filled=True, within=(0, 1))
    method = ArrowColumn(TEXT, "the version of the method that compared them")


class SearchedThumbnails(Table):
    """Each thumbnail whose copies were sought. The next run can keep to the new ones."""

    name = "stages/searched_thumbnails"
    published = True
    digest = Column(pa.uint64())


class ImageLinks(Links):
    comparisons: Comparisons
    searched: SearchedThumbnails


@dataclass
class LastRun:
    """The last run's search, which saves work.

    The class has no fields on purpose: they would become part of the step's key.
    """

    output: InitVar[OutputFolder | None]

    def __post_init__(self, output: OutputFolder | None) -> None:
        latest = output.latest() if output else None
        files = latest.manifest.files if latest and latest.manifest else {}
        names = [files.get(f"{table.name}.parquet") for table in (Comparisons, SearchedThumbnails)]
        self.paths: list[str] = []
        if output and all(names):
            self.paths = [f"{output.store.objects}/{name}" for name in names]

    def history(self) -> History | None:
        if not self.paths:
            return None
        compared = Comparisons.at(self.paths[0])
        searched = SearchedThumbnails.at(self.paths[1])
        if not all(is_whole(table.path, table.stored_name) for table in (compared, searched)):
            return None
        if compared.method.unique().to_pylist() != [COMPARISON]:
            return None
        results = compared.to_pandas(["key", "one", "other", "similarity"]).set_index("key")
        return History(searched.digest, results)


@versioned(f"near copies 1, {COMPARISON}")
def find_near_copies(
    rows: Rows, images: Images, scans: list[Scan], folds: int, last: LastRun
) -> ImageLinks:
    # One row stands for all that have the same file.
    same_file = images.same_file()
    chosen = firsts(same_file, rows.table.rank)
    chosen = chosen[same_file[chosen] >= 0]
    chosen = chosen[np.argsort(rows.table.rank[chosen])]
    thumbnails, image = stored_thumbnails(scans, images.places.place[chosen])
    # The workers fill the cores, so the matrix library's own threads would only get in their way.
    with threadpool_limits(1, "blas"):
        copies = find_copies(thumbnails, image, last.history(), WORKERS, progress.advance)
    labelled = np.isin(same_file[chosen], same_file[rows.labelled])
    linked = separate_scenes(thumbnails, image, copies.pairs, copies.similarity, labelled, folds)
    row, other = chosen[linked.pairs].T
    comparisons = copies.history.compared.reset_index(names="key").assign(method=COMPARISON)
    return ImageLinks(
        table=LinkTable({"row": row, "other": other, "similarity": linked.similarity}),
        comparisons=Comparisons(comparisons),
        searched=SearchedThumbnails({"digest": copies.history.searched}),
        notices=_background_notices(linked, rows.table.id.take(chosen)),
    )


def _background_notices(linked: SeparatedScenes, ids: pa.ChunkedArray) -> list[Notice]:
    sentences = []
    shared = linked.shared
    if shared.any():
        sizes = np.bincount(link(len(ids), [], linked.pairs)[shared])
        sentences.append(
            f"{counted(shared.sum(), 'image')} share a background, as from a fixed camera or a "
            f"form: {a_few(ids.filter(shared), 3)}. Only what differs from it was compared, which "
            f"misses more copies. {sizes[sizes > 1].sum():,} could not be told from another, and "
            f"share its fold, at most {sizes.max():,} together."
        )
    parted = linked.parted
    if parted.any():
        sentences.append(
            f"{counted(parted.sum(), 'image')} look like copies of others, but so many that "
            f"linking all would leave no folds. They may cross folds: "
            f"{a_few(ids.filter(parted), 3)}."
        )
    action = "Set data.groups to the session, day or document that each image comes from."
    return [Notice("shared-background", " ".join(sentences), action=action)] if sentences else []
