"""The default target and scope, and intervals under shift, by simulation."""

import numpy as np
from scipy.special import expit, softmax

from flows import pseudo_label


def draw(rng, rows, offset=0.0, share=0.4):
    """With an offset the scores move, and what they stand for does not."""
    y = (rng.random(rows) < share) * 1
    return expit(2.6 * (y - 0.5) + rng.normal(size=rows) + offset), y


def outcomes(runs, **shift):
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        (oof, y), (test, truth) = draw(rng, 3000), draw(rng, 3000, **shift)
        made = pseudo_label(oof, y, test)
        for name, stated in enumerate(made.summary["classes"].values()):
            if stated["count"]:
                true = np.mean(truth[made.labels == name] == name)
                yield stated["low"] <= true <= stated["high"], stated.get("shift_margin", 0)


def test_intervals_hold_under_shift_and_stay_narrow_without():
    for shift in ({"offset": 0.5}, {"offset": -0.8}, {"share": 0.85}, {"share": 0.2}):
        assert np.mean([covered for covered, _ in outcomes(10, **shift)]) >= 0.9, shift
    covered, margin = np.array(list(outcomes(40))).T
    assert covered.mean() >= 0.9 and margin.mean() < 0.05


def test_a_wide_interval_makes_the_precision_unknown():
    rng = np.random.default_rng(0)
    (oof, y), (test, _) = draw(rng, 3000), draw(rng, 3000, offset=0.8)
    assert "unknown until a spot check" in repr(pseudo_label(oof, y, test))
    assert "likely wrong" in repr(pseudo_label(oof, y, draw(rng, 3000)[0]))


def small_classes(rng, rows):
    """Thirty classes. The models are sure of class 0 on many rows that are of class 1."""
    y = rng.integers(0, 30, rows)
    seen = np.where((y == 1) & (rng.random(rows) < 0.8), 0, y)
    return softmax(7 * np.eye(30)[seen] + rng.normal(size=(rows, 30)), axis=1), y


def test_small_classes_share_the_target_and_a_weak_one_gets_no_labels():
    rng = np.random.default_rng(0)
    (oof, y), (test, truth) = small_classes(rng, 1200), small_classes(rng, 3000)
    made, asked = (pseudo_label(oof, y, test, scope=scope) for scope in (None, "all"))
    given = made.labels != None  # noqa: E711
    assert made.summary["scope"] == "all" and "share one" in repr(made)
    assert given.sum() == made.summary["overall"]["count"] > 2500
    assert np.mean(made.labels[given] == truth[given]) > 0.95
    assert made.summary["classes"]["0"]["count"] == 0 < asked.summary["classes"]["0"]["count"]
    assert pseudo_label(oof, y, test, scope="class").summary["overall"]["count"] < 1000
