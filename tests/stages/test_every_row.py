"""`labels.max_error` and `flows.finish`, from the first sample to the last label."""

import re

import numpy as np
import pandas as pd
import pytest

import flows
from flows.untracked import prepare_untracked
from tests.every_row import Enough, Oracle, job_rows, job_settings, read, wrong_labels
from tests.pictures import picture, saved

ROWS = job_rows(500)


def codes(run):
    return {warning["code"] for warning in run.summary["warnings"]}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    out = tmp_path_factory.mktemp("done")
    oracle = Oracle(ROWS)
    return flows.finish(job_settings(ROWS), oracle, out), oracle.asked


def test_every_row_ends_with_a_label_and_is_asked_about_at_most_once(done):
    run, asked = done
    plan = run.summary["plan"]
    assert plan["finished"] and plan["answers_left"] == 0
    assert plan["answers"] == len(asked) == len(set(asked)) < 250
    assert wrong_labels(run, ROWS) / len(ROWS) <= plan["error_at_most"] <= 0.05
    assert read(run, "review").empty
    labels = read(run, "pseudo_labels").set_index("id")
    trained = read(run, "training_set").set_index("id")
    assert trained.label.sort_index().equals(labels.label.sort_index().astype(trained.label.dtype))
    assert labels.index.tolist() == ROWS.id.tolist() and trained.label.notna().all()
    assert set(trained.index[trained.source == "answered"]) == set(asked)
    assert set(labels.index[labels.reason == "answered"]) == set(asked)
    assert run.summary["training_set"]["labelled"] == 0
    guessed = labels[labels.reason.isna()]
    assert ("p_" + guessed.label == guessed.filter(like="p_").idxmax(axis=1)).all()


def test_the_end_of_the_job_says_that_few_rows_have_a_fold(done):
    run, _ = done
    assert read(run, "training_set").fold.count() == 60
    assert "No fold holds 440 of the new labels" in (run.path / "report.html").read_text()
    with pytest.warns(UserWarning, match="only the first 60 answered rows"):
        flows.splits(run.path)


def test_a_second_call_asks_nothing_and_old_rounds_are_gone(done):
    run, _ = done
    out = run.path.parents[1]
    assert len(list(out.glob("runs/*"))) == 2
    again = flows.finish(job_settings(ROWS), pytest.fail, out)
    assert read(again, "pseudo_labels").equals(read(run, "pseudo_labels"))


def test_a_round_draws_nothing_and_trains_only_on_answers(tmp_path):
    settings = job_settings(ROWS, labelled=40, text="text") | {"training": {}}
    run = prepare_untracked(flows.Settings(**settings), str(tmp_path), light=True)
    assert not {"trial", "charts", "drift", "cutoffs"} & set(run.summary["stages"])
    assert set(read(run, "training_set").source) == {"labelled"}
    assert list(read(run, "pseudo_labels")) == ["id", "label", "reason"]
    assert run.summary["plan"]["error_at_most"] is None


@pytest.mark.parametrize(
    ("count", "labelled", "two_tables"),
    [(1, 0, False), (3, 0, False), (12, 4, False), (200, 3, False), (200, 3, True)],
)
def test_it_finishes_from_a_handful(count, labelled, two_tables, tmp_path):
    rows = ROWS[:count]
    tables = {"labelled": rows[:labelled], "unlabelled": rows[labelled:].drop(columns="label")}
    settings = job_settings(rows, labelled)
    settings["data"] |= tables if two_tables else {}
    run = flows.finish(settings, Oracle(rows), tmp_path)
    labels = read(run, "pseudo_labels")
    assert run.summary["plan"]["finished"]
    assert labels.label.notna().all() and set(labels.id) == set(rows.id[labelled:])


@pytest.mark.parametrize("two_tables", [False, True])
def test_it_finishes_from_labelled_rows_of_one_class(two_tables, tmp_path):
    rows = pd.concat([ROWS[400:].query("label == 'ant'")[:25], ROWS[:200]], ignore_index=True)
    settings = job_settings(rows, 25)
    if two_tables:
        settings["data"] |= {"labelled": rows[:25], "unlabelled": rows[25:].drop(columns="label")}
    run = flows.finish(settings, Oracle(rows), tmp_path)
    assert run.summary["plan"]["finished"] and wrong_labels(run, rows) <= 10


def test_with_useless_voters_nearly_every_row_is_asked_about(tmp_path):
    rows = ROWS[:150].assign(label=ROWS.label[-150:].to_numpy())
    run = flows.finish(job_settings(rows), Oracle(rows), tmp_path)
    assert run.summary["plan"]["finished"] and run.summary["plan"]["answers"] > 130
    assert wrong_labels(run, rows) <= 7


def test_exact_duplicates_get_a_label_but_are_trained_on_once(tmp_path):
    rows = pd.concat([ROWS[:200], ROWS[:200].assign(id=ROWS.id + "b")], ignore_index=True)
    settings = job_settings(rows, 30) | {"duplicates": {"same": "text"}}
    run = flows.finish(settings, Oracle(rows), tmp_path)
    labels = read(run, "pseudo_labels").set_index("id")
    assert len(labels) == 370 and labels.label.notna().all()
    of_labelled = labels.loc[ROWS.id[:30] + "b"]
    assert of_labelled.label.tolist() == ROWS.label[:30].tolist()
    trained = read(run, "training_set")
    assert set(trained.text) == set(rows.text)
    assert not trained.text.duplicated(keep=False)[trained.source == "pseudo"].any()


def test_it_stops_asking_if_too_many_rows_cannot_be_told(tmp_path):
    # The first sample has fewer such rows than may be wrong, but shows that all rows have more.
    oracle = Oracle(ROWS.assign(label=ROWS.label.mask(ROWS.index % 4 == 0)))
    run = flows.finish(job_settings(ROWS), oracle, tmp_path)
    labels = read(run, "pseudo_labels")
    assert not run.summary["plan"]["finished"] and "cannot-finish" in codes(run)
    assert len(oracle.asked) == 60 and read(run, "review").empty
    assert 0 < sum(labels.reason == "cannot-tell") <= 25
    assert set(labels.reason[labels.label.notna()]) == {"answered"}
    assert len(read(flows.run(job_settings(ROWS, max_error=0.3), tmp_path), "review"))


def test_answers_of_one_class_lead_to_a_check(tmp_path):
    rows = job_rows(1000).assign(label="ant")
    first = Oracle(rows, stops_at="spot-check")
    with pytest.raises(Enough):
        flows.finish(job_settings(rows), first, tmp_path)
    check = pd.read_parquet(tmp_path / "latest/stages/check.parquet")
    # Another class turns up in the check, which must not be drawn again for that.
    rows.loc[rows.id == check.id[check.sampled].iloc[0], "label"] = "bee"
    run = flows.finish(job_settings(rows), Oracle(rows), tmp_path)
    assert read(run, "stages/check").equals(check) and "one-class" in codes(run)
    assert run.summary["plan"]["finished"] and run.summary["plan"]["answers"] < 450
    assert read(run, "training_set").label.value_counts().to_dict() == {"ant": 999, "bee": 1}


def test_a_class_that_is_listed_later_gets_its_answers_back(tmp_path):
    rows = ROWS[:120]
    first = Oracle(rows)
    run = flows.finish(job_settings(rows, classes=["ant", "bee"]), first, tmp_path)
    labels = read(run, "pseudo_labels")
    cats = set(rows.id[rows.label == "cat"]) & set(first.asked)
    assert set(labels.id[labels.reason == "none-of-these"]) == cats
    assert not cats & set(read(run, "training_set").id) and wrong_labels(run, rows) <= 6
    second = Oracle(rows)
    run = flows.finish(job_settings(rows), second, tmp_path)
    assert set(read(run, "pseudo_labels").set_index("id").label[list(cats)]) == {"cat"}
    assert not set(second.asked) & set(first.asked)


def test_good_answers_outlast_a_misspelt_one_and_a_failing_ask(tmp_path):
    rows = ROWS.replace("ant", "antelope")
    settings = job_settings(rows, classes=["antelope", "bee", "cat"])
    first = Oracle(rows)
    with pytest.raises(flows.DataError, match="Did you mean 'antelope'"):
        flows.finish(settings, lambda sheet: ["antellope", *first(sheet)[1:]], tmp_path)
    second = Oracle(rows, stops_at="spot-check")
    with pytest.raises(Enough):
        flows.finish(settings, second, tmp_path)
    assert set(second.asked) & set(first.asked) == {first.asked[0]}
    answers = flows.run(settings, tmp_path).summary["plan"]["answers"]
    assert answers == len({*first.asked, *second.asked})


def test_a_file_that_labelfold_did_not_write_is_left_alone(tmp_path):
    theirs = tmp_path / "finish-answers.csv"
    theirs.write_text("id,answer\nr1,ant\n")
    with pytest.raises(flows.SettingsError, match="not as labelfold wrote it"):
        flows.finish(job_settings(ROWS), pytest.fail, tmp_path)
    assert theirs.read_text() == "id,answer\nr1,ant\n"


def rare_rows_kept(seed, out):
    """Whether each row of a class of 3% ends with its label."""
    rng = np.random.default_rng(seed)
    is_rare = rng.random(4000) < 0.03
    margin = rng.normal(3 * is_rare)
    rows = pd.DataFrame({"id": np.arange(4000).astype(str), "label": is_rare.astype(int)})
    rows["p"] = 1 / (1 + np.exp(8 - 3 * margin))
    settings = job_settings(rows, 500, classes=[0, 1])
    del settings["votes"]
    settings["scores"] = {"labelled": {"column": "p"}, "unlabelled": {"column": "p"}}
    run = flows.finish(settings, Oracle(rows), out)
    assert 0 < run.summary["plan"]["rare_loss"] < 0.2
    assert run.summary["plan"]["answers"] < 800
    labels = read(run, "pseudo_labels").set_index("id").label
    return labels[rows.id[500:][is_rare[500:]]] == "1"


def test_a_rare_class_keeps_three_quarters_of_its_rows(tmp_path):
    kept = pd.concat(rare_rows_kept(seed, tmp_path / str(seed)) for seed in range(3))
    assert kept.mean() >= 0.75


@pytest.mark.parametrize(
    ("section", "change", "cause"),
    [
        ("labels", {"precision": 0.9}, "replaces labels.precision"),
        ("labels", {"max_error": 5}, "should be less than 1"),
        ("labels", {"max_error": None}, "finish needs labels.max_error"),
        ("data", {"multilabel": True}, "is for one class a row"),
    ],
)
def test_settings_that_do_not_fit_are_refused(section, change, cause, tmp_path):
    settings = job_settings(ROWS)
    settings[section] |= change
    with pytest.raises(flows.SettingsError, match=re.escape(cause)):
        flows.finish(settings, pytest.fail, tmp_path)


def test_the_sheet_for_ask_has_each_images_file(tmp_path):
    rows = ROWS[:80]
    for number, name in enumerate(rows.id):
        (tmp_path / f"{name}.png").write_bytes(saved(picture(number), "PNG"))
    sheets = []

    def ask(sheet):
        sheets.append(sheet)
        raise Enough

    with pytest.raises(Enough):
        flows.finish(job_settings(rows, images=f"{tmp_path}/{{id}}.png"), ask, tmp_path / "out")
    (sheet,) = sheets
    assert sheet.image_file.tolist() == [f"{tmp_path}/{name}.png" for name in sheet.id]
    assert "text" in sheet and "vote_a" not in sheet
