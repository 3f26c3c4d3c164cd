"""Whatever is done to valid inputs, a run ends in a result or in a message."""

import contextlib
import os
import random

import pytest

from flows import DataError, SettingsError

SCRAPS = [
    b"",
    b",",
    b";",
    b'"',
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"-",
    b"1e999",
    b"nan",
    b"[",
    b"]",
    b" ",
    b"{",
    b"=",
    b"\xe7\x8c\xab",
    b"9" * 25,
]


def damaged(content, rng):
    lines = content.split(b"\n")
    at, line = rng.randrange(len(content)), rng.choice([0, 1, rng.randrange(len(lines))])
    cells = lines[line].split(b",")
    cells[rng.randrange(len(cells))] = rng.choice(SCRAPS)
    return rng.choice(
        [
            content[:at],
            content[at:],
            content[:at] + rng.choice(SCRAPS) + content[at + rng.randrange(3) :],
            b"\n".join([*lines[:line], b",".join(cells), *lines[line + 1 :]]),
            b"\n".join([*lines[:line], b",".join(cells), *lines[line + 1 :]]),
            b"\n".join(lines[:line] + lines[line + 1 :]),
            b"\n".join(lines[: line + 1] + lines[line:]),
            content.replace(rng.choice([b"1", b"0", b",", b".", b"r"]), rng.choice(SCRAPS)),
        ]
    )


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl", "xlsx"])
def test_damaged_inputs_never_give_a_traceback(project, ending):
    project.scored(60, 20, models="a").write("pairs.csv", "keep,drop\nr0000,r0001\n")
    rows = project.read("train.csv").assign(frame=range(0, 600, 10), boxes="[[1, 2]]", cost=1.5)
    writers = {"csv": rows.to_csv, "parquet": rows.to_parquet, "xlsx": rows.to_excel}
    writers["jsonl"] = lambda path: rows.to_json(path, orient="records", lines=True)
    writers[ending](project.folder / f"train.{ending}")
    project.set(
        data={"labelled": f"train.{ending}"},
        duplicates={"pairs": "pairs.csv"},
        scores={"fold": "fold"},
        sequences={"keys": ["group"], "frame": "frame", "objects": "boxes", "background": 0.5},
        folds={"count": 2, "stratify": ["colour", "x"], "totals": ["cost"]},
    )
    assert project.run().summary["labels"]["rows"] == 20
    others = ["test.csv", "oof_a.csv", "sub_a.csv", "pairs.csv", "pipeline.toml"] * (
        ending == "csv"
    )
    for seed in range(int(os.environ.get("LABELFOLD_DAMAGE_RUNS", 60 if others else 15))):
        rng = random.Random(seed)
        path = project.folder / rng.choice([f"train.{ending}"] * 3 + others)
        sound = path.read_bytes()
        path.write_bytes(damaged(sound, rng))
        with contextlib.suppress(DataError, SettingsError):
            project.run()
        path.write_bytes(sound)
