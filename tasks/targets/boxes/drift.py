"""Distribution tests for detections: each model's scores, and the fused boxes' mean rank."""

from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from tasks.labels.drift import Drift, judge_drift
from tasks.methods.labels.drift import Comparison, alarm_distance, compare_scores
from tasks.scores.detections import Detectors
from tasks.settings.sections import DriftSettings
from tasks.targets.boxes.proposing import ProposedBoxes

ALL_BOXES = "(all boxes)"


def detect_box_drift(
    detectors: Detectors, proposed: ProposedBoxes, settings: DriftSettings
) -> Drift:
    scores = {
        model.name: (model.labelled.score, model.unlabelled.score) for model in detectors.models
    }
    table = pd.DataFrame(
        [
            {"model": name, **asdict(compare_scores(*sides))}
            for name, sides in scores.items()
            if all(map(len, sides))
        ],
        columns=["model", *(field.name for field in fields(Comparison))],
    )
    sides = proposed.labelled_boxes, proposed.candidates
    # The boxes of one image are not independent, so images are counted.
    images = [max(len(np.unique(side.row)), 1) for side in sides]
    labelled, unlabelled = np.sort(proposed.labelled_boxes.score), np.sort(proposed.new_boxes.score)
    means = {ALL_BOXES: (labelled, unlabelled if len(unlabelled) else labelled)}
    return judge_drift(table, means, alarm_distance(images[0], images[1], 1), settings, False, [])
