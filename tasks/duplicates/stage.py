"""Stage 2, duplicate removal: drop exact duplicates, and link near copies."""

from dataclasses import dataclass

from tasks.context import Context
from tasks.duplicates.near import LastRun, find_near_copies
from tasks.duplicates.removal import cluster_duplicates
from tasks.duplicates.repeats import link_repeated_rows, score_patterns
from tasks.duplicates.result import Duplicates, Links
from tasks.duplicates.similar import link_similar_rows
from tasks.duplicates.texts import link_text_copies
from tasks.embeddings.embedding import embed_rows
from tasks.embeddings.result import Embeddings
from tasks.ingestion.stage import AfterIngestion
from tasks.paths import InputFile
from tasks.settings.sections import Dialect


@dataclass(frozen=True)
class AfterDuplicateRemoval(AfterIngestion):
    embeddings: Embeddings | None
    near_copies: list[Links]
    duplicates: Duplicates


def remove_duplicates(context: Context, earlier: AfterIngestion) -> AfterDuplicateRemoval:
    return find_duplicates(context, earlier, earlier.settings.folds.fewest)


def find_duplicates(
    context: Context, earlier: AfterIngestion, fold_count: int
) -> AfterDuplicateRemoval:
    """Look-alike images are not linked if that would leave too few units to fill the folds."""
    settings = earlier.settings
    embeddings = embed_rows(context.run, settings, earlier.rows, earlier.image_files)
    links = _link_near_copies(context, earlier, embeddings, fold_count)
    # A text's near copy is a row in its own right, and our own models can score it without having
    # seen its twin. The user's models have seen the twin, so their precision would not hold.
    label_near = bool(settings.data.text) and not (settings.scores or earlier.rows.has_images)
    duplicates = context.run(
        cluster_duplicates,
        earlier.rows,
        earlier.labels,
        earlier.kind,
        InputFile(settings.duplicates.pairs) if settings.duplicates.pairs else None,
        Dialect(encoding=settings.data.encoding),
        earlier.images,
        links,
        settings.duplicates.drop,
        label_near,
    )
    return AfterDuplicateRemoval(
        **vars(earlier), embeddings=embeddings, near_copies=links, duplicates=duplicates
    )


def _link_near_copies(
    context: Context, earlier: AfterIngestion, embeddings: Embeddings | None, fold_count: int
) -> list[Links]:
    run = context.run
    settings = earlier.settings
    rows = earlier.rows
    files = earlier.image_files
    links: list[Links] = []
    if files and settings.duplicates.near:
        last = LastRun(None if run.store.force else context.output)
        links.append(run(find_near_copies, rows, files.images, files.scans, fold_count, last))
    if settings.duplicates.near and settings.data.text:
        links.append(run(link_text_copies, rows, settings.data))
    elif settings.duplicates.near and not rows.are_images:
        score_columns = score_patterns(settings.scores, settings.data)
        repeats = run(link_repeated_rows, rows, settings.data, score_columns)
        if repeats.count:
            links.append(repeats)
    if embeddings and settings.duplicates.similarity:
        links.append(run(link_similar_rows, rows, embeddings, settings.duplicates.similarity))
    return links
