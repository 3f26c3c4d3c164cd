"""Give each row a vector, from a pretrained model or from the user's files."""

from tasks.embeddings.files import read_embeddings
from tasks.embeddings.model import find_model
from tasks.embeddings.pretrained import Contents, embed_batch, gather_embeddings
from tasks.embeddings.result import Embeddings
from tasks.embeddings.sentences import embed_texts, gather_text_embeddings, text_batches
from tasks.engine.runner import Runner
from tasks.images.decoders import decoders_for
from tasks.images.scanning import ImageFiles
from tasks.paths import InputFile
from tasks.rows import Rows
from tasks.settings.sections import Settings


def embed_rows(
    run: Runner, settings: Settings, rows: Rows, files: ImageFiles | None
) -> Embeddings | None:
    embeddings = settings.embeddings
    if not embeddings:
        return None
    if embeddings.model and files:
        model = find_model(embeddings.model)
        with decoders_for(run, files.batches.values()) as decoders:
            contents = {
                name: Contents(scan.table.sha256.to_pylist(), batch.paths, decoders)
                for (name, batch), scan in zip(files.batches.items(), files.scans, strict=True)
            }
            batches = run.map(embed_batch, contents, model)
        return run(gather_embeddings, rows, files.images, batches, model)
    if embeddings.model:
        model = find_model(embeddings.model, for_texts=True)
        batches = run.map(embed_texts, text_batches(rows, settings.data), model)
        return run(gather_text_embeddings, rows, settings.data, batches, model)
    sources = [InputFile(path) for path in embeddings.files]
    return run(read_embeddings, rows, sources, settings.data, files.images if files else None)
