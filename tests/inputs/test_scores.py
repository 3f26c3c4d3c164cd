import numpy as np
import pandas as pd
import pytest

from flows import DataError
from tests.project import MODELS, Project, table


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return table(Project(tmp_path_factory.mktemp("clean")).scored().run(), "pseudo_labels")


def same_labels(project, clean):
    return table(project.run(), "pseudo_labels").equals(clean)


def test_a_file_a_fold(project, clean):
    project.scored()
    for model in MODELS:
        for fold, scores in project.read(f"oof_{model}.csv").groupby("fold"):
            project.write(f"{model}/fold{fold}.csv", scores.drop(columns="fold"))
    project.set(scores={"labelled": {"files": "{model}/fold{fold}.csv"}})
    assert table(project.run(), "pseudo_labels").votes.equals(clean.votes)
    with pytest.raises(DataError, match="a second time"):
        project.write("a/fold9.csv", project.read("a/fold0.csv")).run()


def test_a_column_named_after_each_model(project, clean):
    project.scored()
    for model in MODELS:
        project.write(
            f"m/{model}.csv", project.read(f"oof_{model}.csv").rename(columns={"pred": model})
        )
        project.write(
            f"m/{model}_test.csv",
            project.read(f"sub_{model}.csv").rename(columns={"pred": model.upper(), "id": "name"}),
        )
    unlabelled = {"files": "m/{model}_test.csv", "column": "{model}", "id": "name"}
    project.set(
        scores={
            "labelled": {"files": "m/{model}.csv", "column": "{model}"},
            "unlabelled": unlabelled,
        }
    )
    assert same_labels(project, clean)


def test_models_side_by_side_with_decimal_commas(project, clean):
    project.scored()
    wide = pd.DataFrame({m: project.read(f"sub_{m}.csv").set_index("id").pred for m in MODELS})
    project.write("all.csv", wide[::-1].to_csv(sep=";", decimal=","))
    assert same_labels(
        project.set(scores={"unlabelled": {"files": "all.csv", "column": "{model}"}}), clean
    )


def test_ids_with_a_folder_and_an_ending(project, clean):
    project.scored().edit("sub_a.csv", lambda scores: scores.assign(id="img/" + scores.id + ".jpg"))
    with pytest.raises(
        DataError, match=r"'img/r0600\.jpg' where the table has 'r0600'.*scores\.strip_ids"
    ):
        project.run()
    assert same_labels(project.set(scores={"strip_ids": True}), clean)


def test_scores_without_ids_need_the_users_word(project, clean):
    project.scored()
    for model in MODELS:
        np.save(project.folder / f"{model}.npy", project.read(f"sub_{model}.csv").pred)
    project.set(scores={"unlabelled": {"files": "{model}.npy"}})
    with pytest.raises(DataError, match=r"a\.npy has no id column.*scores\.in_table_order"):
        project.run()
    assert same_labels(project.set(scores={"in_table_order": True}), clean)
    np.save(project.folder / "a.npy", np.ones(299))
    with pytest.raises(DataError, match=r"299 rows.*300"):
        project.run()


@pytest.mark.parametrize("options", [{"header": ["0"]}, {"header": False, "index": False}])
def test_bare_columns_of_scores_in_table_order(project, clean, options):
    project.scored().write("sub_a.csv", project.read("sub_a.csv").pred.to_csv(**options))
    assert same_labels(project.set(scores={"in_table_order": True}), clean)


def test_a_missing_file_is_named(project):
    (project.scored().folder / "sub_b.csv").unlink()
    with pytest.raises(DataError, match=r"sub_b\.csv is missing"):
        project.run()


def test_an_id_twice_in_a_score_file(project):
    with pytest.raises(DataError, match=r"oof_a\.csv.*'r0003'"):
        project.scored().edit("oof_a.csv", lambda scores: pd.concat([scores, scores[3:4]])).run()


def test_a_score_files_own_labels_must_agree(project, clean):
    label = project.scored().read("train.csv").label
    assert same_labels(
        project.edit(
            "oof_a.csv", lambda scores: scores.assign(label=label.map({0: "no", 1: "yes"}))
        ),
        clean,
    )
    project.edit(
        "oof_a.csv", lambda scores: scores.assign(label=label.mask(label.index < 2, 1 - label))
    )
    with pytest.raises(DataError, match="on 2 rows: 'r0000', 'r0001'"):
        project.run()


def test_table_order_is_not_believed_against_the_files_own_ids(project):
    project.scored().edit("sub_a.csv", lambda scores: scores[::-1].rename(columns={"id": "image"}))
    with pytest.raises(DataError, match=r"'image' holds the table's ids.*scores\.unlabelled\.id"):
        project.set(scores={"in_table_order": True}).run()
