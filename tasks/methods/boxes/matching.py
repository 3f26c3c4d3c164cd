"""Which detections are right, as COCO's evaluation decides it."""

import numpy as np

from tasks.methods.boxes.overlap import BoxSet, iou, pairs_within


def match(
    boxes: BoxSet, score: np.ndarray, truth: BoxSet, crowd: np.ndarray, least: float
) -> np.ndarray:
    """Each box's place in `truth`, or -1.

    The best score chooses first, and takes the free object that it overlaps most, by at least
    `least`. Without one it may lie on a crowd, which any number can share. Of equal scores the
    earlier box goes first; of equal overlaps the later object is taken.
    """
    order = np.argsort(-score, kind="stable")
    boxes, found, taken = boxes.where(order), [-1] * len(order), [False] * len(truth)
    shared = crowd.tolist()
    for own, other in pairs_within(boxes.group, truth.group):
        overlap = iou(boxes.place[own], truth.place[other], crowd[other])
        own, other, overlap = (part[overlap >= least] for part in (own, other, overlap))
        wishes = np.lexsort([-other, -overlap, crowd[other], own])
        for box, target in zip(own[wishes].tolist(), other[wishes].tolist(), strict=True):
            if found[box] < 0 and not taken[target]:
                found[box], taken[target] = target, not shared[target]
    return np.array(found, int)[np.argsort(order)]
