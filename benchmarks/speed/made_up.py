"""Made-up columns of any length. `truth` is each row's class, or a 0/1 matrix of its labels."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

VOCABULARY = 20_000


def names_of(classes):
    return np.array([f"topic_{number:03}" for number in range(classes)], object)


def classes_of(rng, rows, classes):
    """The commonest class is about ten times as common as the rarest."""
    shares = np.geomspace(10, 1, classes)
    return rng.choice(classes, rows, p=shares / shares.sum())


def label_matrix(rng, rows, classes):
    return rng.random((rows, classes)) < np.geomspace(0.2, 0.02, classes)


def evidence(rng, truth, classes, strength):
    members = truth if truth.ndim == 2 else truth[:, None] == np.arange(classes)
    return strength * members + rng.normal(size=members.shape)


def scores(rng, truth, classes, models):
    """Models that share most of their mistakes, as real ones do."""
    shared = evidence(rng, truth, classes, strength=2 + np.log10(classes))
    logits = [2 * shared + rng.normal(size=shared.shape) for _ in range(models)]
    return [expit(each - 6) if truth.ndim == 2 else softmax(each, axis=1) for each in logits]


def score_columns(rng, truth, classes, models):
    frames = [
        pd.DataFrame(p.round(6), columns=names_of(classes)).add_prefix(f"p_m{model}_")
        for model, p in enumerate(scores(rng, truth, classes, models))
    ]
    return pd.concat(frames, axis=1)


def votes(rng, truth, classes, voters):
    """Each voter's answers and its confidences. Every second voter answers in a sentence."""
    answers, confidences = {}, {}
    for voter, p in enumerate(scores(rng, truth, classes, voters)):
        name = pd.Series(names_of(classes)[p.argmax(axis=1)])
        answers[f"m{voter}"] = "I would say that this is " + name + "." if voter % 2 else name
        confidences[f"m{voter}"] = p.max(axis=1).round(3)
    return pd.DataFrame(answers), pd.DataFrame(confidences)


def joined_names(matrix):
    names = names_of(matrix.shape[1])
    return ["|".join(names[row]) or "[]" for row in matrix]


def features(rng, truth, classes, width):
    mixing = rng.normal(size=(classes, width)) / np.sqrt(classes)
    mixed = evidence(rng, truth, classes, strength=4) @ mixing
    return mixed + rng.normal(0, 0.3, mixed.shape)


def texts(rng, truth, classes, length=25):
    """Words by Zipf's law, with two of each of the row's classes' own words among them."""
    letters = list("etaoinshrdlucmfwyp")
    words = np.array(["".join(rng.choice(letters, 2 + n % 8)) for n in range(VOCABULARY)], object)
    shares = 1 / np.arange(1, VOCABULARY + 1)
    lines = rng.choice(words, (len(truth), length), p=shares / shares.sum()).tolist()
    own_words = rng.choice(words[100:], (classes, 20))
    for row, label in zip(*np.nonzero(evidence(rng, truth, classes, 5) > 3), strict=True):
        lines[row] += list(rng.choice(own_words[label], 2))
    return [" ".join(line) for line in lines]
