"""The guard of a table with a column for each of many classes."""

import numpy as np
import pytest

from tasks.engine.checks import BETWEEN, NOT_NULL
from tasks.engine.guarding import guard
from tasks.scorers.trained.trial import PredictionTable

CLASSES = 30
ROWS = 40


def verdict_on(p, folder):
    columns = {f"p_{label}": column for label, column in enumerate(p.T)}
    table = PredictionTable({"id": [f"row {row}" for row in range(len(p))], **columns})
    table.path = str(folder / "table.parquet")
    table.write(table.path)
    return guard([table])


def test_the_columns_of_many_classes_are_checked_as_one(tmp_path):
    verdict = verdict_on(np.random.default_rng(0).random((ROWS, CLASSES)), tmp_path)
    assert not verdict.failures
    made = [(check.expectation, check.arguments["column"]) for check in verdict.checks]
    assert made == [(NOT_NULL, "id"), (NOT_NULL, "p_<class>"), (BETWEEN, "p_<class>")]


@pytest.mark.parametrize(
    "value, label, expectation", [(1.01, 29, BETWEEN), (-0.01, 3, BETWEEN), (np.nan, 26, NOT_NULL)]
)
def test_one_bad_cell_is_found_and_named(value, label, expectation, tmp_path):
    p = np.random.default_rng(0).random((ROWS, CLASSES))
    p[17, label] = value
    (failure,) = verdict_on(p, tmp_path).failures
    assert "'row 17'" in failure and f"{expectation} failed on predictions.p_{label})" in failure


def test_a_table_without_rows_passes(tmp_path):
    assert not verdict_on(np.empty((0, CLASSES)), tmp_path).failures
