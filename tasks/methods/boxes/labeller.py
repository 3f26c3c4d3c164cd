"""Label fused boxes. A box is a row, so its threshold and estimates are those that rows have."""

from dataclasses import dataclass

import numpy as np

from tasks.methods.boxes.calibration import calibrate
from tasks.methods.boxes.fusion import Fused
from tasks.methods.boxes.matching import match
from tasks.methods.boxes.overlap import BoxSet
from tasks.methods.labels.labeller import Recipe
from tasks.methods.labels.precision import combined
from tasks.methods.labels.thresholds import Thresholds, Trials, decide_shared
from tasks.summary import Estimate

# A rejected box this likely to be right is neither object nor background.
IGNORED_FROM = 0.1
# An image whose rejected boxes' probabilities add up to this is incomplete.
INCOMPLETE_FROM = 0.5


@dataclass(frozen=True)
class KnownBoxes:
    """The labelled images: their fused detections, their true boxes, and each image's unit."""

    fused: Fused
    truth: BoxSet
    crowd: np.ndarray
    unit: np.ndarray
    iou: float

    def outcomes(self, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each detection's object or -1, and whether it counts: on a crowd it does not."""
        found = match(self.fused.boxes, score, self.truth, self.crowd, self.iou)
        judged = ~np.append(self.crowd, False)[found]
        return np.where(judged, found, -1), judged


@dataclass(frozen=True)
class ScoredBoxes:
    known_p: np.ndarray
    known_label: np.ndarray
    # The known boxes that count, and their classes above.
    trials: Trials
    # For each true box: the probability of the box that found it, or 0.
    found_at: np.ndarray
    p: np.ndarray


def score_boxes(known: KnownBoxes, new: Fused, classes: int) -> ScoredBoxes:
    boxes, unit = known.fused.boxes, known.unit[known.fused.boxes.image]
    found, judged = known.outcomes(known.fused.score)
    known_p, p = calibrate(known.fused, found >= 0, judged, unit, new, classes)
    # Of two boxes on one object, the likelier is the right one at every threshold.
    found, judged = known.outcomes(known_p)
    found_at = np.zeros(len(known.truth))
    found_at[found[found >= 0]] = known_p[found >= 0]
    trials = Trials(known_p, found >= 0, unit).where(judged)
    return ScoredBoxes(known_p, boxes.label[judged], trials, found_at, p)


def decide_boxes(
    scored: ScoredBoxes, label: np.ndarray, unit: np.ndarray, recipe: Recipe
) -> tuple[np.ndarray, list[Estimate], Estimate]:
    """Each class's threshold and estimate, and the estimate for all, for the new boxes."""
    p = scored.p

    def rule(trials: Trials, own: np.ndarray) -> Thresholds:
        wrong = 1 - np.sort(p[own]).mean() if own.any() else 0.0
        return Thresholds(trials, p[own], unit[own], wrong, recipe.strict, one_class=False)

    if recipe.scope == "all":
        every, target = rule(scored.trials, label >= 0), max(recipe.targets)
        shared = decide_shared(
            every, scored.known_label, label, len(recipe.targets), target, recipe.scope_chosen
        )
        return shared.thresholds, shared.estimates, shared.overall
    decided = [
        rule(scored.trials.where(scored.known_label == index), label == index).decide(target)
        for index, target in enumerate(recipe.targets)
    ]
    estimates = [estimate for _, estimate in decided]
    return np.array([least for least, _ in decided]), estimates, combined(estimates)


def with_recall(
    labels: Estimate, found: np.ndarray, unit: np.ndarray, new_unit: np.ndarray
) -> Estimate:
    """`found` marks the labelled images' objects that the same thresholds would have labelled."""
    if not len(new_unit) or not len(found):
        known = 0.0 if len(found) else None
        return labels.with_keys(recall=known, recall_low=known, recall_high=known)
    share = Trials(np.ones(len(found)), found, unit).estimate(new_unit)
    ends = {"recall": share.precision, "recall_low": share.low, "recall_high": share.high}
    return labels.with_keys(**ends)
