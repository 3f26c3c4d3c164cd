"""The speed of embedding, and labels from two folders of images. Needs the vision extra."""

import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import embedding_speed
from benchmarks.measuring import real_data, run_pipeline, show
from benchmarks.sizes import few, few_images
from benchmarks.skipping import require_model
from tasks.settings.sections import Settings

MODEL, TARGET, SPLITS = "facebook/dinov2-small", 0.9, 10
SETS = ("apple-leaves", "brain-mri")


def class_of(archive, path):
    """The class folder or, in a YOLO export, the class of the first box."""
    if "/images/" not in path:
        return Path(path).parent.name
    boxes = Path(path.replace("/images/", "/labels/")).with_suffix(".txt")
    return f"class-{archive.read(boxes.as_posix()).split()[0].decode()}"


def unpack(name, folder):
    """Into all/, under names that give nothing away."""
    source = real_data() / "images" / name
    images = pd.read_csv(source / "truth.csv").sample(frac=1, random_state=0, ignore_index=True)
    images = images[: few_images(len(images))].copy()
    images["id"] = [f"all/{n}{Path(path).suffix}" for n, path in enumerate(images.path)]
    (folder / "all").mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(source / f"{name}.zip") as archive:
        images["label"] = [class_of(archive, path) for path in images.path]
        for image in images.itertuples():
            (folder / image.id).write_bytes(archive.read(image.path))
    return images.set_index("id")


def run_in(folder, **sections):
    settings = Settings.model_validate(sections, context={"folder": folder})
    return run_pipeline(settings, folder / "output")[0]


def stage_table(folder, name, **sections):
    run = run_in(folder, data={"labelled": "all"}, **sections)
    return pd.read_parquet(run.path / f"stages/{name}.parquet")


def label_half(folder, images, vectors, copies, seed):
    """The share of the other half that gets a label, and its true and stated precision."""
    clusters = np.random.default_rng(seed).permutation(images.reviewed.unique())
    labelled = images.reviewed.isin(clusters[::2])
    moved = ("train/" + images.label).where(labelled, "test") + images.index.str.removeprefix("all")
    split = folder / f"split-{seed}"
    for old, new in moved.items():
        (split / new).parent.mkdir(parents=True, exist_ok=True)
        (split / new).hardlink_to(folder / old)
    vectors.assign(id=vectors.id.map(moved)).to_parquet(split / "vectors.parquet")
    copies[["id", "other"]].map(moved.get).to_parquet(split / "copies.parquet")
    run = run_in(
        split,
        data={"labelled": "train", "unlabelled": "test"},
        duplicates={"pairs": "copies.parquet", "drop": False},
        embeddings={"files": "vectors.parquet"},
        labels={"precision": TARGET, "scope": "all"},
        training={},
    )
    given = pd.read_parquet(run.path / "pseudo_labels.parquet").set_index("id").label
    right = given.dropna() == images.label.set_axis(moved)[given.dropna().index]
    return given.notna().mean(), right.mean(), run.summary["labels"]["overall"]["precision"]


def figures(name, results):
    named = zip(("labelled", "true precision", "stated"), np.array(results, float).T, strict=True)
    return {"set": name} | {
        what: f"{np.nanmean(found):.1%} ({np.nanmin(found):.1%} to {np.nanmax(found):.1%})"
        for what, found in named
    }


def main():
    require_model(MODEL)
    require_model(embedding_speed.TEXT_MODEL)
    embedding_speed.main()
    rows = []
    for name in few(SETS):
        with tempfile.TemporaryDirectory() as scratch:
            images = unpack(name, folder := Path(scratch))
            # Each image is embedded and searched for once, for all splits.
            vectors = stage_table(folder, "embeddings", embeddings={"model": MODEL})
            copies = stage_table(folder, "near_pairs", duplicates={"near": True})
            results = [
                label_half(folder, images, vectors, copies, seed) for seed in few(range(SPLITS))
            ]
            rows.append(figures(name, results))
    show(f"Half labelled, one target of {TARGET}: the mean and range of {SPLITS} splits", rows)
