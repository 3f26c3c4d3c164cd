"""What a release stored must open in every later one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from flows import splits
from tasks.output.pruning import prune
from tasks.output.runs import FORMAT_VERSION, OutputFolder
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
