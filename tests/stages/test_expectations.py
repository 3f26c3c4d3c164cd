import gc
import weakref

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tasks.engine import guarding
from tasks.engine.checks import BETWEEN, Check, between, covers, exactly, filled, one_of, unique
from tasks.engine.expectations import MANY_CELLS, validate
from tasks.engine.tables import Column, Table


class Sample(Table):
    name = "sample"
    any_column = Column(None, name="<column>")


@pytest.mark.parametrize("frozen", [False, True])
def test_a_large_table_is_freed_after_its_checks(frozen, request):
    checks = [between("score", 0, 1)]
    validate(pd.DataFrame({"score": [0.5]}), checks)
    if frozen:  # As on the review page, after its first run.
        gc.freeze()
        request.addfinalizer(gc.unfreeze)
    frame = pd.DataFrame({"score": np.zeros(MANY_CELLS + 1)})
    held = weakref.ref(frame)
    assert validate(frame, checks)[0].success
    del frame
    assert held() is None


@pytest.mark.parametrize("seed", range(4))
def test_the_deciding_rows_give_the_verdict_of_all_rows(seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    kinds = {
        "share": (pa.float32(), [0, 0.5, 1], [-0.1, 1.5, np.inf, np.nan, None]),
        "fold": (pa.int8(), [0, 1, 2], [-1, 3, None]),
        "name": (pa.large_string(), ["a", "b"], ["c", "", None]),
        "flag": (pa.bool_(), [False], [True, None]),
    }
    columns, checks = {}, [exactly(200), exactly(199)]
    for kind, (cell_type, usual, strays) in kinds.items():
        for number, stray in enumerate([usual[0], *strays]):
            name, cells = f"{kind}{number}", rng.choice(usual, 200).tolist()
            for row in rng.integers(0, 200, 2):
                cells[row] = stray
            columns[name] = pa.array(cells, cell_type)
            checks += [filled(name), one_of(name, usual), covers(name, usual)]
            if kind in ("share", "fold"):
                most = {"column": name, "min_value": 0, "max_value": 1, "mostly": 0.9}
                checks += [between(name, 0, usual[-1]), Check(BETWEEN, most, "")]
    checks = [checks[n] for n in rng.permutation(len(checks))[:30]]
    ids = [f"row {number}" for number in rng.permutation(198)]
    last_two = [
        ("a", "b"),
        ("a", "a"),
        (ids[7], "b"),
        (None, None),
        ("same start 1", "same start 2"),
    ]
    for number, last in enumerate(last_two):
        columns[f"id{number}"] = pa.array([*ids, *last], pa.large_string())
        checks.append(unique(f"id{number}"))
    table = Sample(columns, checks=checks)
    table.path = str(tmp_path / "sample.parquet")
    table.write(table.path)
    on_all_rows = guarding.guard([table])
    monkeypatch.setattr(guarding, "MANY_ROWS", 0)
    on_few_rows = guarding.guard([table])
    assert (on_few_rows.checks, on_few_rows.failures) == (on_all_rows.checks, on_all_rows.failures)
    assert {check.success for check in on_all_rows.checks} == {True, False}
