"""Small made-up images."""

import io

import numpy as np
from PIL import Image


def picture(seed, size=(96, 80)):
    """Smooth random blobs, unlike those of any other seed."""
    coarse = np.random.default_rng(seed).integers(0, 256, (14, 14, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def saved(image, kind="PNG", **options):
    image.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def class_folders(project, count=20, top="train", classes=("cat", "dog")):
    for number in range(count):
        project.write(
            f"{top}/{classes[number % len(classes)]}/{number}.png", saved(picture(number))
        )
    return project.set(data={"labelled": f"{top}/"})
