"""Melanoma from the command line, beside what its libraries cost before any work is done."""

import tempfile

import pandas as pd

from benchmarks.measuring import python, real_data, show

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
REPEATS = 3


def main():
    with tempfile.TemporaryDirectory() as folder:
        env = {"PREFECT_HOME": f"{folder}/prefect"}
        run = [
            "-m",
            "flows",
            "run",
            real_data() / "melanoma/pipeline.toml",
            "--out",
            f"{folder}/out",
        ]
        commands = {
            "empty flow": ["-c", EMPTY_FLOW],
            "tracked": [*run, "--force"],
            "imports": ["-c", IMPORTS],
            "untracked": [*run, "--force", "--no-tracking"],
            "untracked, nothing changed": [*run, "--no-tracking"],
            "--help": ["-m", "flows", "--help"],
        }
        python(*commands["empty flow"], env=env)  # Creates Prefect's database.
        rounds = [
            {name: python(*command, env=env)[0] for name, command in commands.items()}
            for _ in range(REPEATS)
        ]
    seconds = pd.DataFrame(rounds).median()
    against = {"tracked": "empty flow"} | dict.fromkeys(list(commands)[3:], "imports")
    show(
        f"Median of {REPEATS}",
        (
            {
                "run": name,
                "seconds": f"{seconds[name]:.1f}",
                "beside": f"{peer}, {seconds[peer]:.1f} s",
                "ratio": f"{seconds[name] / seconds[peer]:.2f}",
            }
            for name, peer in against.items()
        ),
    )
