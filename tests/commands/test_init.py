import tomllib

import numpy as np
import pandas as pd
import pytest

from flows import DataError, SettingsError
from tasks.guessing.draft import write_draft
from tests.project import MODELS, table


def guessed(project):
    project.config.unlink(missing_ok=True)
    write_draft(project.folder)
    return tomllib.loads(project.config.read_text())


def test_a_competition_folder_runs_unedited(project):
    project.scored().write("twins.csv", "a,b\nr0001,r0002\n").write("README.txt", "Good luck")
    project.write("sample_submission.csv", project.read("sub_a.csv").assign(pred=0.5))
    project.edit("train.csv", lambda rows: rows.assign(label=rows.label.map({0: "well", 1: "ill"})))
    settings = guessed(project)
    assert settings["data"] == {
        "labelled": "train.csv",
        "unlabelled": "test.csv",
        "id": "id",
        "label": "label",
        "groups": ["group"],
        "positive": "ill",
    }
    assert settings["duplicates"] == {"pairs": "twins.csv"}
    assert table(project.run(), "stages/cutoffs").model.tolist() == list(MODELS)


def test_other_names_and_layouts(project):
    project.scored()
    names = {"id": "Nr", "group": "Halter", "label": "krank"}
    for old, new in {"train.csv": "bekannt.tsv", "test.csv": "offen.tsv"}.items():
        project.write(new, project.read(old).rename(columns=names).to_csv(sep="\t", index=False))
    for model in MODELS:
        for fold, scores in project.read(f"oof_{model}.csv").groupby("fold"):
            project.write(
                f"runs/{model}/val_fold{fold}.csv",
                pd.DataFrame({"Nr": scores.id, model: scores.pred}),
            )
        project.write(
            f"runs/{model}/final.csv",
            project.read(f"sub_{model}.csv").set_axis(["Nr", model], axis=1),
        )
    for path in project.folder.glob("*.csv"):
        path.unlink()
    settings = guessed(project)
    assert [settings["data"][key] for key in ("id", "label", "groups")] == [
        "Nr",
        "krank",
        ["Halter"],
    ]
    assert settings["scores"]["labelled"] == {
        "files": "runs/{model}/val_fold{fold}.csv",
        "column": "{model}",
    }
    assert len(table(project.run(), "stages/cutoffs")) == 3


def test_video_columns(project):
    step = np.tile(np.arange(200), 3)
    frames = {
        "take": np.repeat(["x", "y", "z"], 200),
        "t": step,
        "found": np.where(step % 70 < 9, "[[1, 2]]", "[]"),
    }
    assert guessed(project.write("all.csv", frames))["sequences"] == {
        "keys": ["take"],
        "frame": "t",
        "objects": "found",
    }
    assert project.run().summary["folds"]["subsequences"] == 9


def test_features_without_scores_propose_training(project):
    assert guessed(project.scored(models=()))["training"] == {"features": ["x", "colour"]}


def test_what_is_unclear_is_left_as_a_marked_comment(project):
    settings = guessed(project.write("t.csv", {"a": [0, 1] * 10, 'b"\n': [1, 1, 0, 0] * 5}))
    assert settings["data"] == {"labelled": "t.csv"}
    assert (
        "# TODO: which column, if any, holds each row's class? It could be 'a'"
        in project.config.read_text()
    )


def test_init_never_overwrites_and_needs_a_table(project):
    with pytest.raises(DataError, match="no readable"):
        write_draft(project.folder)
    with pytest.raises(SettingsError, match="never overwrites"):
        write_draft(project.write("pipeline.toml", "mine").write("t.csv", {"a": [1]}).folder)
    assert project.config.read_text() == "mine"
