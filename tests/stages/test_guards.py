"""Each stage's guard, given a result that breaks its contract."""

import functools
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from flows import DataError, copies, labelling, pipeline, scorers, targets
from tasks.engine.checks import between
from tasks.engine.expectations import validate
from tasks.folds import user_split, withheld
from tests.stages.test_labels import per_fold


def failed_run(project):
    assert not (project.out / "latest.json").exists()
    (run,) = (project.out / "runs").iterdir()
    assert {path.name for path in run.iterdir()} == {
        "checks",
        "failure.json",
        "manifest.json",
        "report.html",
    }
    return run


BREAKS = [
    ("ingest", "table", "id", None),
    ("remove_duplicates", "table", "status", "lost"),
    ("read_scores", "labelled", "score", 1.5),
    ("match_scores", "table", "missing_share", 0.5),
    ("build_units", "members", "unit", -1),
    ("allocate_folds", "units", "fold", 7),
    ("allocate_folds", "by_count", "imbalance", None),
    ("allocate_folds", "by_method", "imbalance", None),
    ("settle_folds", "table", "fold", 7),
    ("settle_folds", "assignment", "fold", 7),
    ("settle_folds", "units", "fold", 7),
    ("settle_folds", "totals", "rows", None),
    ("train_model", "unlabelled", "fold_0", -0.1),
    ("detect_drift", "table", "ks_p", None),
    ("fit_cutoffs", "table", "cutoff", np.inf),
    ("regress_cutoffs", "table", "cutoff", None),
    ("write_labels", "table", "label", "cat"),
    ("decide_labels", "curve", "precision", 1.1),
    ("label_for_fold", "table", "p_1", 2.0),
    ("gather_fold_labels", "table", "fold", 7),
    ("judge_trial", "predictions", "p_1", None),
    ("write_training_set", "faults", "pseudo_row_is_validated", True),
]


@pytest.mark.parametrize(("step", "field", "column", "value"), BREAKS)
def test_a_broken_result_stops_the_run(project, monkeypatch, step, field, column, value):
    caller = next(
        module
        for module in (pipeline, copies, scorers, targets, labelling)
        if hasattr(module, step)
    )
    sound = getattr(caller, step)
    kind = sound.__annotations__["return"]

    @functools.wraps(sound)
    def broken(*arguments):
        result = sound(*arguments)
        table = getattr(result, field)
        data = pa.concat_tables(table.parts)
        spoilt = pa.array([value, *data[column].to_pylist()[1:]], data[column].type)
        table.parts = iter([data.set_column(data.column_names.index(column), column, spoilt)])
        return result

    monkeypatch.setattr(caller, step, broken)
    project.scored(240, 90, models="a").write("pairs.csv", "keep,drop\nr0000,r0001\n")
    project.set(duplicates={"pairs": "pairs.csv"}, folds={"count": 2})
    if kind.stage in ("training", "fold_labels", "trial"):
        project.set(training={"models": 1}, scores=None)
    table = kind.model_fields[field].annotation.name.rpartition("/")[2]
    with pytest.raises(DataError, match=rf"expect_\w+ failed on {table}\.{column}"):
        project.run()
    assert not json.loads((failed_run(project) / f"checks/{kind.stage}.json").read_text())[
        "success"
    ]


def test_the_offending_rows_are_named_and_kept(project):
    project.scored().edit(
        "sub_b.csv", lambda scores: scores.assign(pred=scores.pred.mask(scores.index < 250, np.inf))
    )
    with pytest.raises(DataError, match=r"sub_b\.csv.*250 rows: 'r0600'"):
        project.run()
    (kept,) = failed_run(project).glob("checks/*.parquet")
    assert pd.read_parquet(kept).id.tolist() == project.read("test.csv").id[:250].tolist()


def test_the_audit_catches_an_allocator_that_splits_groups(project, monkeypatch):
    monkeypatch.setattr("tasks.methods.folds.units.link", lambda rows, keys: np.arange(rows))
    with pytest.raises(DataError, match="The folds leak: group groups"):
        project.rows({"group": np.arange(100) // 10}).run()


def test_the_guard_catches_pseudo_rows_that_are_not_withheld(project, monkeypatch):
    monkeypatch.setattr(
        withheld,
        "linked_folds",
        lambda keys, fold, asked, count: sparse.csr_array((len(fold), count), dtype=bool),
    )
    with pytest.raises(DataError, match="pseudo_row_reaches_its_groups_fold"):
        per_fold(project).edit("test.csv", lambda rows: rows.assign(group="g1")).set(
            labels={"agreement": 1}
        ).run()


def test_the_guard_catches_rows_that_are_tied_to_the_test_part(project, monkeypatch):
    monkeypatch.setattr(user_split, "_tied", lambda rows, *_: np.zeros(rows.total, bool))
    rows = {"group": np.arange(40) // 2, "part": ["test"] * 5 + ["train"] * 35}
    with pytest.raises(DataError, match="row_is_tied_to_the_test_part"):
        project.rows(rows, split="part").run()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("train.csv", lambda rows: rows[:0], "no rows"),
        ("test.csv", lambda rows: rows[:0], r"test\.csv has a header but no rows"),
        ("sub_a.csv", lambda rows: rows[:0], "lacks scores.*'a'"),
        ("oof_a.csv", lambda rows: rows.assign(pred=None), "lacks scores.*'a'"),
        ("train.csv", lambda rows: pd.concat([rows, rows[:1]]), r"twice.*train\.csv: 'r0000'"),
        (
            "test.csv",
            lambda rows: rows.replace("r0600", "r0007"),
            r"train\.csv and test\.csv: 'r0007'",
        ),
        (
            "train.csv",
            lambda rows: rows.assign(label=rows.label.mask(rows.index == 4)),
            "no label.*'r0004'",
        ),
    ],
)
def test_bad_input_fails_a_guard(project, name, change, message):
    with pytest.raises(DataError, match=f"{message}.*expect_"):
        project.scored().edit(name, change).run()
    assert "This run failed" in (failed_run(project) / "report.html").read_text()


def test_a_check_on_a_missing_column_fails():
    assert not validate("t", pd.DataFrame({"a": [1]}), [between("b", 0, 1)])[0].success
