"""Several detectors' boxes become one box for each thing that they seem to see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tasks.methods.boxes.overlap import BoxSet, iou
from tasks.methods.labels.ranks import below_and_up_to

SAME_THING = 0.5


@dataclass(frozen=True)
class Fused:
    """`ranks` is boxes by models: above 0 where the model found the box, and at most 1."""

    boxes: BoxSet
    ranks: np.ndarray
    # The mean IoU of the models' boxes with the fused one.
    tightness: np.ndarray
    # The first model's own box, which stays as it is when the ranks change.
    anchor: np.ndarray

    def where(self, chosen: np.ndarray) -> "Fused":
        parts = self.ranks[chosen], self.tightness[chosen], self.anchor[chosen]
        return Fused(self.boxes.where(chosen), *parts)

    @property
    def score(self) -> np.ndarray:
        return self.ranks.mean(axis=1)


def ranks_among(known: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Between 0 and 1, whatever a detector's scale: some give logits, some start at one half."""
    if not len(known):
        return np.full(len(scores), 0.5)
    below, up_to = below_and_up_to(np.sort(known), scores)
    return (below + up_to + 1) / (2 * len(known) + 2)


def fuse(models: Sequence[BoxSet], ranks: Sequence[np.ndarray]) -> Fused:
    """Within an image and class, at most one box of each model, in a mean weighted by rank."""
    boxes, rank = BoxSet.join(models), np.concatenate(ranks)
    model = np.repeat(np.arange(len(models)), [len(each) for each in models])
    # The order of a file's lines has no say.
    order = np.lexsort([*boxes.place.T, model, -rank, boxes.group])
    boxes, rank, model = boxes.where(order), rank[order], model[order]
    leaders, cluster = np.unique(_leaders(boxes, model, len(models)), return_inverse=True)

    sums = np.column_stack([np.bincount(cluster, rank * side) for side in boxes.place.T])
    place = sums / np.bincount(cluster, rank)[:, None]
    sizes = np.bincount(cluster)
    place[sizes == 1] = boxes.place[leaders[sizes == 1]]
    by_model = np.zeros((len(leaders), len(models)))
    by_model[cluster, model] = rank
    first = np.lexsort([model, cluster])[np.cumsum(sizes) - sizes]
    return Fused(
        BoxSet(boxes.image[leaders], boxes.label[leaders], place),
        by_model,
        np.bincount(cluster, iou(boxes.place, place[cluster])) / sizes,
        boxes.place[first],
    )


def _leaders(boxes: BoxSet, model: np.ndarray, models: int) -> np.ndarray:
    """Each box's leader. In each round, every group's best free box takes its likes."""
    leader, group = np.arange(len(boxes)), boxes.group
    free = leader.copy() if models > 1 else leader[:0]
    while len(free):
        starts = np.diff(group[free], prepend=-1) != 0
        best = free[starts][np.cumsum(starts) - 1]
        near = np.flatnonzero(starts | (iou(boxes.place[free], boxes.place[best]) >= SAME_THING))
        joining = near[np.unique(best[near] * models + model[free[near]], return_index=True)[1]]
        leader[free[joining]] = best[joining]
        free = np.delete(free, joining)
    return leader


def median_of_folds(folds: Sequence[BoxSet], ranks: Sequence[np.ndarray]) -> Fused:
    """One detector's boxes from its folds' models: those that at least half of them found.

    A median, unlike a mean, looks like the single model's score that the labelled images have.
    """
    fused = fuse(folds, ranks)
    middle = np.sort(fused.ranks, axis=1)[:, [len(folds) // 2]]
    return Fused(fused.boxes, middle, fused.tightness, fused.anchor).where(middle[:, 0] > 0)
