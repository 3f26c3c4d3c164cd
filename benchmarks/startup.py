"""Melanoma from the command line, beside what its libraries cost before any work is done.

It is installed as users have it. Without bytecode, compiling the libraries would hide our own time.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import flows.environment  # noqa: F401  # The empty flow must report no usage either.
from benchmarks.measuring import ROOT, cost_of, real_data, show

IMPORTS = "import great_expectations, xgboost, scipy.stats, matplotlib.pyplot"
EMPTY_FLOW = f"""{IMPORTS}
from prefect import flow, task
@task
def step(number): return number
@flow
def empty():
    for number in range(8): step(number)
empty()
"""
REPEATS = 5


def install(folder):
    """The last commit, in a fresh environment. Returns the folder of its programs."""
    uv, package = [sys.executable, "-m", "uv", "--quiet"], f"labelfold @ git+{ROOT.as_uri()}"
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run(
        [*uv, "pip", "install", "--python", folder, "--compile-bytecode", package], check=True
    )
    return folder / "bin"


def commands(programs, out):
    run = [programs / "labelfold", "run", real_data() / "melanoma/pipeline.toml", "--out"]
    return {
        "empty flow": [programs / "python", "-c", EMPTY_FLOW],
        "tracked": [*run, out / "tracked"],
        "imports": [programs / "python", "-c", IMPORTS],
        "untracked": [*run, out / "untracked", "--no-tracking"],
        "untracked, nothing changed": [*run, out / "untracked", "--no-tracking"],
        "--help": [programs / "labelfold", "--help"],
    }


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        programs, env = install(folder / "env"), {"PREFECT_HOME": str(folder / "prefect")}
        cost_of([programs / "python", "-c", EMPTY_FLOW], env, folder)  # Creates Prefect's database.
        costs = [
            {"run": name, **cost_of(command, env, folder)}
            for turn in range(REPEATS)
            for name, command in commands(programs, folder / str(turn)).items()
        ]
    median = pd.DataFrame(costs).groupby("run", sort=False).median()
    against = {"tracked": "empty flow"} | dict.fromkeys(median.index[3:], "imports")
    show(
        f"Median of {REPEATS}",
        (
            {
                "run": name,
                "seconds": f"{median.seconds[name]:.1f}",
                "beside": f"{peer}, {median.seconds[peer]:.1f} s",
                "ratio": f"{median.seconds[name] / median.seconds[peer]:.2f}",
                "ratio of CPU time": f"{median.cpu[name] / median.cpu[peer]:.2f}",
            }
            for name, peer in against.items()
        ),
    )
