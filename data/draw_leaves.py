"""Draws the bundled image example: python data/draw_leaves.py. Nothing in it is a photograph."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageOps

HERE = Path(__file__).parent / "leaves"
SIDE = 96
SPOTS = {"healthy": None, "rust": (200, 110, 30), "scab": (50, 40, 30)}


def leaf(rng, kind):
    ground = rng.normal(150, 22, (12, 12, 1)) + rng.normal(0, 12, 3)
    image = Image.fromarray(ground.clip(0, 255).astype(np.uint8)).resize((SIDE, SIDE), 3)
    draw, centre = ImageDraw.Draw(image), rng.uniform(40, 56, 2)
    turns, tilt = np.linspace(0, 2 * np.pi, 16, endpoint=False), rng.uniform(0, np.pi)
    reach = rng.uniform(24, 36, 16) * (1 + 0.3 * np.cos(2 * (turns - tilt)))
    edge = centre + reach[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])
    draw.polygon(edge.ravel().tolist(), tuple(rng.integers((40, 110, 30), (90, 170, 70))))
    for end in rng.choice(edge, 6):
        draw.line([*centre + rng.normal(0, 6, 2), *end], (150, 200, 110))
    for spot in centre + rng.normal(0, 11, (rng.integers(1, 9) * bool(SPOTS[kind]), 2)):
        draw.ellipse([*spot - 3, *spot + 3], SPOTS[kind])
    return image


def colours(image):
    """Stands in for a pretrained model's embedding: the log share of each of 64 colours."""
    bins = np.asarray(image).reshape(-1, 3) // 64 @ [16, 4, 1]
    return np.log1p(np.bincount(bins, minlength=64)).round(2)


def main():
    rng, images = np.random.default_rng(0), {}
    for number in range(180):
        kind = list(SPOTS)[number % 3]
        folder = f"train/{kind}" if number < 105 else f"valid/{kind}" if number < 135 else "new"
        images[f"{folder}/{number}.jpg"] = leaf(rng, kind)
    # Copies, as an augmenting export would leave them on both sides of a split.
    for number, (name, image) in enumerate(list(images.items())[:9]):
        copy = ImageOps.mirror(image) if number % 2 else image.rotate(90).crop((3, 3, 93, 93))
        folder = Path(name).parent.as_posix().replace("train", "valid") if number < 7 else "new"
        images[f"{folder}/{180 + number}.jpg"] = copy
    shutil.rmtree(HERE, ignore_errors=True)
    for name, image in images.items():
        (HERE / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(HERE / name, quality=70, optimize=True)
    vectors = pd.DataFrame({f"leaves/{name}": colours(image) for name, image in images.items()}).T
    vectors.add_prefix("v").to_csv(HERE / "vectors.csv", index_label="id")


if __name__ == "__main__":
    main()
