"""A million rows and ten million, beside a plain script."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import ROOT, python, show
from benchmarks.synthetic import scored_tables

REPEATS = 3


def first_run(config):
    seconds, peak = python("-m", "flows", "run", config, "--no-tracking")
    out = config.with_name("output")
    stored = sum(path.stat().st_size for path in out.glob("store/objects/*"))
    shutil.rmtree(out)
    return seconds, peak, stored / 1e9


def main():
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (scored_tables(Path(scratch, str(n)), n) for n in (1_000_000, 10_000_000))
        runs = {
            "labelfold, 1M rows": lambda: first_run(small),
            "labelfold, 10M rows": lambda: first_run(large),
            "plain script, 10M rows": lambda: python(
                ROOT / "benchmarks/plain_script.py", large.parent
            ),
        }
        rounds = [{name: run() for name, run in runs.items()} for _ in range(REPEATS)]
    rows = []
    for name in runs:
        measured = np.array([each[name] for each in rounds])
        seconds, *sizes = np.median(measured, axis=0)
        spread = f"{measured[:, 0].min():.0f} to {measured[:, 0].max():.0f}"
        row = {"run": name, "seconds": f"{seconds:.1f} ({spread})"}
        rows.append(row | dict(zip(["peak GB", "store GB"], np.round(sizes, 2), strict=False)))
    show(f"14 models, a group for every ten rows; median of {REPEATS}", rows)
