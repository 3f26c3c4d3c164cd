"""The precision of votes, where the labelled rows lack some classes."""

import numpy as np
import pandas as pd

import flows

CLASSES = 12
GOLD = 1500


def test_the_stated_precision_counts_rows_of_unseen_classes():
    rng = np.random.default_rng(0)
    # The labelled rows lack half of the classes.
    truth = np.append(rng.integers(CLASSES // 2, size=GOLD), rng.integers(CLASSES, size=6000))
    said = np.where(rng.random(len(truth)) < 0.2, rng.integers(CLASSES, size=len(truth)), truth)
    names = np.array([f"class{letter}" for letter in "abcdefghijkl"])
    votes = pd.DataFrame({"voter": names[said]})
    result = flows.label_from_votes(votes[:GOLD], names[truth[:GOLD]], votes[GOLD:], 0.7, "all")
    has_label = pd.notna(result.labels)
    precision = np.mean(result.labels[has_label] == names[truth[GOLD:]][has_label])
    assert has_label.mean() > 0.4
    # The voter is right on 91% of the labelled rows that it gives a seen class, but 82% of the new.
    assert abs(result.summary["overall"]["precision"] - precision) < 0.03
