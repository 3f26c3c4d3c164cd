"""A thumbnail's coarse shape as a unit vector, in each pose that a copy might have.

A pose is a matrix that takes a point in the posed picture to its point in the thumbnail. Points
are (x, y), from -1 to 1.
"""

from functools import cache

import numpy as np

from tasks.methods.copies.thumbnails import SIDE

# A descriptor holds the lowest TERMS by TERMS frequencies of a cosine transform.
TERMS = 8
CHUNK = 1024


def _turn(degrees: float, scale: float = 1) -> np.ndarray:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return scale * np.array([[cos, -sin], [sin, cos]])


# Plain, cropped, rotated, and rotated on a canvas that grew to hold it.
VIEWS = np.array(
    [_turn(0), _turn(0, 0.85), *map(_turn, (15, -15, 30, -30)), _turn(12, 0.85), _turn(-12, 0.85)]
)
FLIPS = [(x, y, swap) for swap in (False, True) for y in (1, -1) for x in (1, -1)]
POSES = np.array(
    [view @ np.diag([x, y])[:, :: -1 if swap else 1] for view in VIEWS for x, y, swap in FLIPS]
)


def pixel_centres(side: int) -> np.ndarray:
    """The x and the y of each pixel's centre, row after row."""
    centres = (np.arange(side) + 0.5) * 2 / side - 1
    return np.array([np.tile(centres, side), np.repeat(centres, side)], np.float32)


def describe(thumbnails: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
    """Unit vectors of shape (thumbnails, views, terms), for all thumbnails or the `chosen`.

    The first view is the plain one.
    """
    chosen = np.arange(len(thumbnails)) if chosen is None else chosen
    terms = np.empty((len(chosen), len(VIEWS), TERMS**2), np.float32)
    for start in range(0, len(terms), CHUNK):
        pixels = thumbnails[chosen[start : start + CHUNK]].reshape(-1, SIDE**2).astype(np.float32)
        projected = (pixels @ _projection()).reshape(-1, *terms.shape[1:])
        length = np.linalg.norm(projected, axis=2, keepdims=True)
        terms[start : start + CHUNK] = projected / np.maximum(length, 1e-6)
    return terms


def in_every_pose(descriptors: np.ndarray) -> np.ndarray:
    """Thumbnails by poses by terms. A flip only changes the sign of odd terms."""
    square, order = descriptors.reshape(-1, len(VIEWS), TERMS, TERMS), np.arange(TERMS)
    posed = np.empty((len(square), len(VIEWS), len(FLIPS), TERMS, TERMS), np.float32)
    for flip, (x, y, swap) in enumerate(FLIPS):
        signed = square * np.outer(y**order, x**order).astype(np.float32)
        posed[:, :, flip] = signed.swapaxes(2, 3) if swap else signed
    return posed.reshape(len(square), len(POSES), TERMS**2)


@cache
def _projection() -> np.ndarray:
    """One matrix that takes a view, centres it, windows it and applies the cosine transform."""
    along, order = (np.arange(SIDE) + 0.5) / SIDE, np.arange(TERMS)
    waves = np.sin(np.pi * along)[:, None] * np.cos(np.pi * np.outer(along, order))
    basis = np.kron(waves, waves) * np.hypot.outer(order, order).ravel()
    window = np.kron(waves[:, 0], waves[:, 0])
    basis -= np.outer(window / window.sum(), basis.sum(axis=0))
    projection = np.zeros((SIDE**2, len(VIEWS), TERMS**2))
    for number, view in enumerate(VIEWS):
        x, y = ((view @ pixel_centres(SIDE) + 1) * SIDE / 2).astype(int).clip(0, SIDE - 1)
        np.add.at(projection[:, number], y * SIDE + x, basis)
    return projection.reshape(SIDE**2, -1).astype(np.float32)
