"""Reading a million rows of clean CSV, beside pyarrow alone."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv

from benchmarks.measuring import show, timed
from tasks.io.formats import read_sheet
from tasks.settings.sections import Dialect

ROWS = 1_000_000


def read(path):
    return read_sheet(str(path), ["id", "target", "pred"], Dialect())


def read_and_convert(path):
    sheet = read(path)
    return sheet.text("id"), sheet.names("target"), sheet.numbers("pred")


def main():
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
