"""Texts and images a second, beside sentence-transformers and a PyTorch DataLoader.

Each side has loaded its model and run it once before the clock starts. labelfold's time includes
its scan of the images, starting its processes and storing the vectors.
"""

import io
import os
import tempfile
import time
import zipfile
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.measuring import real_data, show
from benchmarks.sizes import few, quick
from tasks.context import Context
from tasks.embeddings.embedding import embed_rows
from tasks.engine.runner import Runner
from tasks.engine.store import Store
from tasks.images.reading import read_images
from tasks.kinds.choice import kind_of
from tasks.settings.sections import Settings

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
IMAGE_MODEL = "facebook/dinov2-small"
# For each length or size: how many a CPU embeds, and how many a GPU or no network does.
TEXTS = {60: (1000, 30_000), 1000: (100, 5000)}
IMAGES = {(500, 375): (48, 6000), (3000, 2000): (16, 400)}
MEAN = np.float32([0.485, 0.456, 0.406])
SPREAD = np.float32([0.229, 0.224, 0.225])


def device_and_precision():
    import torch

    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    return device, torch.float16 if device.type == "cuda" else torch.float32


def measured(work):
    """What `work` returns, its seconds, and the CPU seconds of this process and of its children."""
    before = os.times()
    started = time.perf_counter()
    vectors = work()
    seconds = time.perf_counter() - started
    user, system, *children = np.subtract(os.times(), before)[:4]
    return vectors, seconds, user + system, sum(children)


def by_labelfold(folder, data, model):
    sections = {"data": data, "embeddings": {"model": model}}
    settings = Settings.model_validate(sections, context={"folder": folder})
    rows = kind_of(settings).read(Context(Runner(Store(f"{folder}/rows"))), settings).rows
    run = Runner(Store(f"{folder}/vectors", force=True))

    def embed():
        return embed_rows(run, settings, rows, read_images(Context(run), settings, rows))

    embeddings, *times = measured(embed)
    return embeddings.matrix(), *times


def texts_by_both(folder, length, count):
    from sentence_transformers import SentenceTransformer

    questions = pd.read_parquet(real_data() / "text/banking77/rows.parquet").text.to_numpy()
    drawn = np.random.default_rng(0).choice(questions, (count, max(length // 60, 1)))
    texts = [f"{number} {' '.join(parts)}" for number, parts in enumerate(drawn)]
    pd.DataFrame({"text": texts}).to_parquet(folder / "rows.parquet")
    ours = by_labelfold(folder, {"labelled": "rows.parquet", "text": "text"}, TEXT_MODEL)

    device, precision = device_and_precision()
    model = SentenceTransformer(TEXT_MODEL, model_kwargs={"dtype": precision})
    # Large batches only slow a CPU down.
    batch_size = 32 if device.type == "cpu" and count <= TEXTS[length][0] else 512
    model.encode(texts[:8])
    return ours, measured(lambda: model.encode(texts, batch_size=batch_size))


def write_photographs(folder, size, count):
    """Enlarged flowers, with noise so that the files are as large as a camera's."""
    random = np.random.default_rng(0)
    files = []
    with zipfile.ZipFile(real_data() / "images/flowers/flowers.zip") as archive:
        for name in [name for name in archive.namelist() if name.endswith(".jpg")][:8]:
            small = Image.open(archive.open(name)).convert("RGB")
            noisy = np.asarray(small.resize(size)) + random.integers(-9, 10, (*size[::-1], 1))
            content = io.BytesIO()
            Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(content, "JPEG", quality=90)
            files.append(content.getvalue())
    folder.mkdir()
    for number, content in enumerate(islice(cycle(files), count)):
        # Decoders ignore what follows the picture, and no two files are the same.
        (folder / f"{number:06}.jpg").write_bytes(content + str(number).encode())
    return sorted(folder.iterdir())


class Photographs:
    """What torchvision's Resize, CenterCrop, ToTensor and Normalize do."""

    def __init__(self, paths):
        self.paths = paths

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        picture = Image.open(self.paths[index]).convert("RGB")
        size = [int(256 * side / min(picture.size)) for side in picture.size]
        left, top = ((side - 224) // 2 for side in size)
        middle = picture.resize(size, Image.BICUBIC).crop((left, top, left + 224, top + 224))
        channels = np.asarray(middle).transpose(2, 0, 1).astype(np.float32, order="C")
        return (channels / 255 - MEAN[:, None, None]) / SPREAD[:, None, None]


def images_by_both(folder, size, count):
    import torch
    import transformers

    paths = write_photographs(folder / "all", size, count)
    ours = by_labelfold(folder, {"labelled": "all"}, IMAGE_MODEL)

    device, precision = device_and_precision()
    model = transformers.AutoModel.from_pretrained(IMAGE_MODEL, dtype=precision).to(device)
    on_gpu = device.type == "cuda"
    options = {"num_workers": min(os.cpu_count(), 16), "pin_memory": on_gpu}
    loader = torch.utils.data.DataLoader(Photographs(paths), 128 if on_gpu else 16, **options)

    @torch.inference_mode()
    def embed(batches):
        outputs = (model(batch.to(device, non_blocking=True).to(precision)) for batch in batches)
        return torch.cat([output.pooler_output for output in outputs]).float().cpu().numpy()

    embed([torch.zeros(1, 3, 224, 224)])
    return ours, measured(lambda: embed(loader))


@contextmanager
def without_networks():
    """Both sides' networks do next to nothing, as if on an endlessly fast GPU."""
    import transformers
    from sentence_transformers import SentenceTransformer
    from transformers.modeling_outputs import BaseModelOutputWithPooling

    from tasks.embeddings.device import TOKENS_PER_PASS

    def of_texts(model, features):
        return {"sentence_embedding": features["input_ids"][:, 1:2].float().repeat(1, 384)}

    def of_images(model, pixel_values):
        return BaseModelOutputWithPooling(pooler_output=pixel_values.flatten(1)[:, :384].clone())

    with (
        patch.object(SentenceTransformer, "forward", of_texts),
        patch.object(transformers.Dinov2Model, "forward", of_images),
        patch.dict(TOKENS_PER_PASS, cpu=TOKENS_PER_PASS["cuda"]),
    ):
        yield


def compare(by_both, shape, count):
    with tempfile.TemporaryDirectory() as scratch:
        ours, peers = by_both(Path(scratch), shape, count)
    row = {"count": f"{count:,}"}
    for name, (_, seconds, own_cpu, other_cpu) in {"labelfold": ours, "peer": peers}.items():
        row[f"{name}: a second"] = f"{count / seconds:,.0f}"
        row[f"{name}: CPU µs each"] = f"{1e6 * (own_cpu + other_cpu) / count:,.0f}"
        row[f"{name}: of them, main process"] = f"{1e6 * own_cpu / count:,.0f}"
    one, other = (vectors.astype(float) for vectors in (ours[0], peers[0]))
    lengths = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
    return row, np.min(np.sum(one * other, axis=1) / lengths)


def main():
    import transformers

    transformers.logging.disable_progress_bar()
    device, precision = device_and_precision()
    rows = []
    for medium, by_both, cases in (
        ("texts", texts_by_both, TEXTS),
        ("images", images_by_both, IMAGES),
    ):
        compare(by_both, next(iter(cases)), 2)  # This loads labelfold's model.
        for shape in few(cases):
            some, many = (4, 8) if quick else cases[shape]
            row, cosine = compare(by_both, shape, some if device.type == "cpu" else many)
            rows.append({"work": f"{medium} of {shape}", **row, "least cosine": f"{cosine:.5f}"})
            with without_networks():
                row, _ = compare(by_both, shape, many)
            rows.append({"work": f"{medium} of {shape}, no network", **row})
    show(f"Embedding on {device.type}, with the peers in {precision}", rows)
