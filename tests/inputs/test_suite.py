"""`data.expectations`: the user's own Great Expectations suite."""

import json

import great_expectations as gx
import pandas as pd
import pytest

from flows import DataError
from flows.cli import exit_status
from tasks.dataset.suite import read_suite

WEIGHT = "expect_column_values_to_be_between", {"column": "weight", "max_value": 50}


def suite_of(*expectations):
    entries = [{"type": name, "kwargs": arguments} for name, arguments in expectations]
    return json.dumps({"name": "mine", "expectations": entries})


@pytest.fixture
def animals(project):
    rows = pd.DataFrame({"id": list("abcdefgh"), "weight": range(1, 9), "file": "x", "limit": 6})
    project.write("test.csv", {"id": ["y", "z"], "weight": [1, 70], "label": None})
    return project.rows(
        rows.assign(label=[0, 1] * 4), unlabelled="test.csv", expectations="suite.json"
    )


def test_a_saved_suite_passes_and_a_change_to_it_is_noticed(animals):
    expect = gx.expectations
    expectations = [
        expect.ExpectColumnValuesToBeBetween(column="Weight", max_value=70, notes="in grams"),
        expect.ExpectColumnValuesToBeBetween(column="weight", max_value=7, mostly=0.5),
        expect.ExpectColumnValuesToNotBeNull(column="label"),
        expect.ExpectColumnValuesToMatchRegex(column="file", regex="^x$"),
        expect.ExpectColumnValuesToBeOfType(column="file", type_="str"),
        expect.ExpectCompoundColumnsToBeUnique(column_list=["id", "weight"]),
        expect.ExpectTableRowCountToEqual(value=8),
        expect.ExpectTableColumnsToMatchOrderedList(
            column_list=["id", "weight", "file", "limit", "label"]
        ),
    ]
    saved = gx.ExpectationSuite("mine", expectations=expectations).to_json_dict()
    run = animals.write("suite.json", json.dumps(saved)).run()
    results = json.loads((run.path / "checks/expectations.json").read_text())["results"]
    assert [result["table"] for result in results] == ["labelled"] * 8 + ["unlabelled"] * 3

    with pytest.raises(DataError, match=r"test\.csv does not meet suite\.json.*'z'.*be_between"):
        animals.write("suite.json", suite_of(WEIGHT)).run()
    (kept,) = animals.out.glob("runs/*/checks/expectations-unlabelled-offending.parquet")
    assert pd.read_parquet(kept)[["id", "weight"]].to_numpy().tolist() == [["z", 70]]
    assert exit_status(["check", str(animals.config)]) == 3


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        (
            "expect_column_pair_values_a_to_be_greater_than_b",
            {"column_A": "limit", "column_B": "weight"},
            r"3 rows in train\.csv: 'f', 'g', 'h' .*limit and weight",
        ),
        ("expect_column_values_to_be_unique", {"column": "file"}, r"8 rows in train\.csv: 'a'"),
        ("expect_column_mean_to_be_between", {"column": "limit", "max_value": 5}, "found 6"),
        ("expect_table_row_count_to_equal", {"value": 2}, "found 8"),
        ("expect_column_to_exist", {"column": "colour"}, r"train\.csv.*labelled\.colour"),
        (WEIGHT[0], {"column": "wieght", "max_value": 1}, "no table has. Did you mean 'weight'"),
        (WEIGHT[0], {"column": "file", "max_value": 1}, "could not run: Column values"),
        ("expect_column_values_to_match_regex", {"column": "id", "regex": "("}, "could not run"),
    ],
)
def test_a_breach_or_a_check_that_cannot_run_stops_the_run(animals, name, arguments, message):
    with pytest.raises(DataError, match=message):
        animals.write("suite.json", suite_of((name, arguments))).run()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "is not a file"),
        ("{", "not valid JSON"),
        (suite_of((WEIGHT[0], {"max_value": float("nan")})), "not valid JSON"),
        ("[]", "no list"),
        (suite_of(), "no list"),
        ('{"expectations": [{"expectation_type": "x"}]}', 'needs a "type"'),
        (suite_of(WEIGHT, ("expect_wonders", {})), "expectation 2.*no expectation of that name"),
        (suite_of((WEIGHT[0], WEIGHT[1] | {"most": 1})), "most extra fields"),
        (suite_of((WEIGHT[0], {"max_value": 1})), "column field required"),
        (suite_of((WEIGHT[0], WEIGHT[1] | {"row_condition": "weight > 1"})), "as code"),
        (suite_of((WEIGHT[0], WEIGHT[1] | {"row_condition": {"type": "nullity"}})), "as code"),
        (suite_of((WEIGHT[0], WEIGHT[1] | {"min_value": {"$PARAMETER": "1+1"}})), "not run"),
        (suite_of(("unexpected_rows_expectation", {"unexpected_rows_query": "SELECT 1"})), "SQL"),
        (suite_of(("expect_query_results_to_match_comparison", {})), "SQL"),
        (
            suite_of(("expect_column_values_to_match_json_schema", {"json_schema": {"$ref": "a"}})),
            "could fetch",
        ),
    ],
)
def test_a_faulty_suite_is_refused(tmp_path, text, message):
    if text:
        (tmp_path / "suite.json").write_text(text)
    with pytest.raises(DataError, match=rf"suite\.json.*{message}"):
        read_suite(str(tmp_path / "suite.json"))
