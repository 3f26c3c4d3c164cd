"""Reading a million rows of clean CSV, beside pyarrow alone, and reading wide tables."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv

from benchmarks.measuring import show, timed
from tasks.dataset.ingest import ingest
from tasks.dataset.layout import Layout
from tasks.io.formats import read_sheet
from tasks.settings.sections import Dialect, Settings

ROWS = 1_000_000


def read(path):
    return read_sheet(str(path), ["id", "target", "pred"], Dialect())


def read_and_convert(path):
    sheet = read(path)
    return sheet.text("id"), sheet.names("target"), sheet.numbers("pred")


def cpu_seconds_to_ingest(path):
    """Every column is read, given its type and stored."""
    settings = Settings.model_validate({"data": {"labelled": str(path), "id": "id"}})
    started = time.process_time()
    for copy in ingest(Layout.of(settings)).copies.values():
        copy.table.write(f"{path}.stored")
    return time.process_time() - started


def wide():
    rng, rows = np.random.default_rng(0), []
    writers = {"csv": pd.DataFrame.to_csv, "parquet": pd.DataFrame.to_parquet}
    with tempfile.TemporaryDirectory() as folder:
        for ending, write in writers.items():
            seconds = {}
            for columns in (1_000, 10_000):
                cells = pd.DataFrame(rng.integers(99, size=(100, columns)) / 10).add_prefix("x")
                write(cells.rename_axis("id"), path := Path(folder, f"wide.{ending}"))
                seconds[columns] = min(cpu_seconds_to_ingest(path) for _ in range(2))
            times = {f"{columns:,} columns": f"{took:.2f} s" for columns, took in seconds.items()}
            ratio = f"{seconds[10_000] / seconds[1_000]:.1f}"
            rows.append({"format": ending, **times, "ratio (target: at most 12)": ratio})
    show("CPU time to ingest 100 rows", rows)


def main():
    long()
    wide()


def long():
    rng = np.random.default_rng(0)
    columns = {"id": [f"image_{n:08}" for n in range(ROWS)], "target": rng.integers(0, 2, ROWS)}
    columns |= {"pred": rng.random(ROWS), "fold": rng.integers(0, 5, ROWS)}
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(columns).to_csv(path := Path(folder, "scores.csv"), index=False)
        arrow = timed(lambda: csv.read_csv(path), 15)[0]
        ours = {
            "read": timed(lambda: read(path), 15)[0],
            "read, then ids trimmed, classes named and scores parsed": timed(
                lambda: read_and_convert(path), 15
            )[0],
        }
    show(
        "An id, a label, a score and a fold",
        (
            {
                "work": work,
                "labelfold": f"{seconds:.3f} s",
                "pyarrow": f"{arrow:.3f} s",
                "ratio": f"{seconds / arrow:.2f}",
            }
            for work, seconds in ours.items()
        ),
    )
