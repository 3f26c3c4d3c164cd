"""What `[training]` on text costs, beside a scikit-learn script that only fits its models."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import cost_of, real_data, show
from benchmarks.sizes import few

SETTINGS = """[training]
[labels]
precision = 0.9
[data]
labelled = "old.parquet"
unlabelled = "new.parquet"
id = "id"
label = "label"
text = "text"
"""
# No setting turns the trial off, so this runs the command with that one step taken out.
WITHOUT_TRIAL = """from unittest.mock import patch
from flows.cli import main
with patch("tasks.kinds.one_class.labeller.labels_do_harm", return_value=False):
    main()
"""
TITLE = "A whole run with its trial"
LONG_TEXT = 5000
FIRST_LABELS = 2000
ADDED_LABELS = 50


def write(folder, rows, labelled):
    rows = rows[["id", "text", "label"]]
    rows[:labelled].to_parquet(f"{folder}/old.parquet")
    rows[labelled:].drop(columns="label").to_parquet(f"{folder}/new.parquet")
    Path(folder, "pipeline.toml").write_text(SETTINGS)


def run(folder, program=("-m", "flows"), out="output"):
    arguments = ["run", f"{folder}/pipeline.toml", "--out", f"{folder}/{out}", "--no-tracking"]
    return described(cost_of([sys.executable, *program, *arguments]))


def described(cost):
    return f"{cost['cpu']:.0f} CPU s, {cost['gigabytes']:.1f} GB"


def beside_script(title, rows, labelled, with_script=True):
    with tempfile.TemporaryDirectory() as folder:
        write(folder, rows, labelled)
        line = {"data": title, "labelfold": run(folder)}
        if with_script:
            line["without the trial"] = run(folder, ("-c", WITHOUT_TRIAL), out="without-trial")
            script = [sys.executable, "-m", "benchmarks.ridge_script", folder]
            line["script"] = described(cost_of(script))
    return line


def long_texts(count):
    """Words by Zipf's law. Each of four classes uses some of them a little more often."""
    rng = np.random.default_rng(0)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    words = np.array(["".join(rng.choice(letters, 3 + n % 7)) for n in range(30_000)], object)
    shares = rng.lognormal(0, 0.15, (4, len(words))) / np.arange(1, len(words) + 1)
    shares /= shares.sum(axis=1, keepdims=True)
    labels = rng.integers(4, size=count)
    texts = [" ".join(rng.choice(words, 1000, p=shares[label]))[:LONG_TEXT] for label in labels]
    return pd.DataFrame({"id": range(count), "text": texts, "label": labels})


def clinc():
    rows = pd.read_parquet(real_data() / "new-classes/clinc/rows.parquet")
    old = rows[rows.part == "train"]
    both = pd.concat([old, rows[rows.part == "test"]])
    show(TITLE, [beside_script(f"clinc, {len(old):,} labelled", both, len(old))])


def more_labels():
    rows = pd.read_parquet(real_data() / "text/banking77/rows.parquet")
    rows = rows.sample(frac=1, random_state=0)
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (FIRST_LABELS, FIRST_LABELS + ADDED_LABELS):
            write(folder, rows, count)
            lines.append({"labelled": f"{count:,}", "labelfold": run(folder)})
    show("banking77, and again in the same output folder", lines)


def long_runs():
    lines = []
    for size in few((200, 2000, 20_000)):
        title = f"{size:,} texts of {LONG_TEXT:,} characters"
        lines.append(beside_script(title, long_texts(size), size // 2, with_script=size <= 2000))
    show(TITLE, lines)


def main():
    for measure in few((long_runs, clinc, more_labels)):
        measure()
