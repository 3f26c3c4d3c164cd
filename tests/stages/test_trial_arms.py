"""Which models the trial trains again."""

from collections import Counter
from itertools import cycle

import pytest

from tasks.methods import boosting
from tasks.methods.gain import Gain
from tasks.scorers.trained import trial

NO_GAIN = Gain(0.9, 0.9, 0, -0.01, 0.01)
CLEAR_GAIN = Gain(0.9, 0.95, 0.05, 0.04, 0.06)


@pytest.fixture
def three_models(project, monkeypatch):
    monkeypatch.setattr(boosting, "ROUNDS", 10)
    return project.scored().set(scores=None, training={"models": 3}, folds={"count": 2})


def steps_of(project):
    return Counter(record.title for record in project.runner.produced)


def test_soft_labels_that_win_on_two_models_are_given_to_all(three_models, monkeypatch):
    hard_then_soft = cycle([NO_GAIN, CLEAR_GAIN])
    monkeypatch.setattr(trial, "paired_gain", lambda *_: next(hard_then_soft))
    run = three_models.run()
    assert run.summary["trial"]["labels_used"] == "soft"
    assert steps_of(three_models)["retrain with soft labels"] == 3
    assert len(list(run.path.glob("models/*.ubj"))) == 6


def test_models_are_not_trained_again_where_that_cannot_matter(three_models, monkeypatch):
    monkeypatch.setattr(trial, "paired_gain", lambda *_: NO_GAIN)
    run = three_models.set(labels={"precision": 0.9999}).run()
    assert run.summary["trial"]["pseudo_labels_a_fold"] == [0, 0]
    steps = steps_of(three_models)
    assert (steps["retrain with labels"], steps["retrain with soft labels"]) == (0, 2)
    assert len(list(run.path.glob("models/*.ubj"))) == 6
