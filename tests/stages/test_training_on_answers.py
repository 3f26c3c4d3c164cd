"""labelfold's own models learn from answered rows, and new labels reuse the text vectors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tasks.folds.taught import ScoredByOneFit, Taught, TaughtTable
from tasks.scorers.trained.scorer import train_models, training_data
from tasks.scorers.trained.terms import Terms
from tests.project import Project

CLASSES = ["apple", "pear", "quince"]
LABELLED = 40
TAUGHT = 60


def fruit(count):
    """No labelled row is a quince."""
    rng = np.random.default_rng(0)
    label = np.append(rng.integers(2, size=LABELLED), rng.integers(3, size=count - LABELLED))
    noise = ["".join(rng.choice(list("bcdfgklmnrst"), 12)) for _ in label]
    rows = pd.DataFrame(
        {"id": [f"r{n:03}" for n in range(count)], "label": np.take(CLASSES, label)}
    )
    vectors = 4 * np.eye(3)[label] + rng.normal(size=(count, 3)) / 2
    return rows.assign(text=rows.label + " " + noise).join(pd.DataFrame(vectors).add_prefix("x_"))


def allocated(project, rows, labelled, **data):
    project.rows(rows[:labelled], unlabelled="new.csv", **data)
    project.write("new.csv", rows[labelled:].drop(columns="label"))
    return project.run_until("fold_allocation").result


def teach(labels: list[int]) -> Taught:
    row = np.arange(len(labels))
    table = {"row": row, "label": labels, "is_evidence": row >= 0, "fold": row % 2, "unit": row}
    return Taught(table=TaughtTable(table), scored_by=ScoredByOneFit({"row": row, "fold": row % 2}))


@pytest.mark.parametrize("features", ["text", "columns", "embeddings"])
def test_answers_teach_a_new_class_but_never_their_own_score(features, project):
    rows = fruit(160)
    project.set(training={}, labels={"max_error": 0.05}, folds={"count": 2})
    if features == "embeddings":
        project.write("vectors.csv", rows.drop(columns=["text", "label"]))
        project.set(embeddings={"files": "vectors.csv"})
    text = {"text": "text"} if features == "text" else {}
    earlier = allocated(project, rows, LABELLED, classes=CLASSES, **text)
    truth = rows.label[LABELLED:].map(earlier.labels.classes.index).to_numpy()

    def scores(answers):
        taught = project.runner(teach, answers.tolist()) if len(answers) else None
        models = train_models(project.runner, replace(earlier, taught=taught))
        assert not any(model.saved for model in models)
        return np.mean([model.read("unlabelled") for model in models], axis=0)

    assert "quince" not in np.take(earlier.labels.classes, scores(truth[:0]).argmax(axis=1))
    learned = scores(truth[:TAUGHT])
    assert np.mean(learned.argmax(axis=1) == truth) > 0.95
    changed = scores(np.append((truth[0] + 1) % 3, truth[1:TAUGHT]))
    assert np.array_equal(changed[0], learned[0])
    assert not np.array_equal(changed[TAUGHT:], learned[TAUGHT:])


def test_more_labels_reuse_the_text_vectors_and_a_test_part_gives_no_terms(tmp_path):
    project = Project(tmp_path).set(training={}, folds={"count": 2})
    rows = fruit(100).assign(split="train")
    rows.loc[:4, "split"] = "test"
    rows.loc[0, "text"] += " zebra"
    matrices = []
    for labelled, is_reused in (60, False), (70, True):
        earlier = allocated(project, rows, labelled, text="text", split="split")
        matrix = training_data(project.runner, earlier).learner.matrix(0)
        matrices.append(matrix @ np.eye(matrix.shape[1]))
        steps = [step for step in project.runner.produced if isinstance(step.result, Terms)]
        assert [step.cached for step in steps] == [is_reused, is_reused]
    assert np.array_equal(*matrices)
    words = steps[0].result.vocabulary.term.to_pylist()
    assert "apple" in words and "zebra" not in words
