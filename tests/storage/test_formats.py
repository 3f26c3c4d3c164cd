"""What a release stored must open in every later one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from flows import splits
from tasks.output.pruning import prune
from tasks.output.runs import FORMAT_VERSION, OutputFolder
from tasks.summary import Summary
from tests.project import Project, codes, folds_of


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def released(request, tmp_path):
    """Made-up inputs, and an output whose kept folds differ from a fresh allocation."""
    folder = shutil.copytree(Path(__file__).with_name(f"format_{request.param}"), tmp_path / "old")
    project = Project(folder)
    project.last = project.out / json.loads((project.out / "latest.json").read_text())["run"]
    project.kept = pd.read_parquet(project.last / "folds.parquet").set_index("id").fold
    return project


def test_its_splits_open(released):
    found = list(splits(released.out, pseudo=True))
    assert len(found) == 3
    for fold, (train, valid) in enumerate(found):
        assert valid.tolist() == (released.kept == fold).to_numpy().nonzero()[0].tolist()
        assert not set(train) & set(valid) and train.max() >= len(released.kept)


def test_the_next_run_keeps_its_folds(released):
    prune(OutputFolder(str(released.out)), keep=0)
    run = released.run()
    assert len(folds_of(run)) > len(released.kept) and "folds-reset" not in codes(run)
    assert folds_of(run)[released.kept.index].equals(released.kept)
    assert not folds_of(released.run(rebalance=True))[released.kept.index].equals(released.kept)


def key_paths(value, path=()):
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, path)}
    if isinstance(value, dict):
        return {path} | {found for k, v in value.items() for found in key_paths(v, (*path, k))}
    return {path}


def test_its_summary_opens_whole(released):
    stored = json.loads((released.last / "summary.json").read_text())
    assert Summary.model_validate(stored).as_json() == stored


def test_its_stages_keys_files_and_column_types_are_still_written(released):
    run = released.run()
    stored = json.loads((released.last / "summary.json").read_text())
    by_data = {("inputs",), ("versions",), ("labels", "reasons"), ("labels", "rules")}
    missing = key_paths(stored) - key_paths(run.summary)
    assert not {path for path in missing if not {path[:1], path[:2]} & by_data}
    for old in released.last.rglob("*.*"):
        new = run.path / old.relative_to(released.last)
        assert new.exists()
        if old.suffix == ".parquet":
            fields = list(pq.read_schema(old))
            assert [f for f in pq.read_schema(new) if f.name in pq.read_schema(old).names] == fields
