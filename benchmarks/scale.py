"""A million rows and ten million, beside a plain script."""

import tempfile
from pathlib import Path

from benchmarks.measuring import ROOT, python, show
from benchmarks.synthetic import scored_tables


def main():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for size in (1_000_000, 10_000_000):
            config = scored_tables(Path(scratch, str(size)), size)
            seconds, peak = python("-m", "flows", "run", config, "--no-tracking")
            stored = sum(
                path.stat().st_size for path in config.parent.glob("output/store/objects/*")
            )
            rows.append(
                {
                    "run": f"labelfold, {size:,} rows",
                    "seconds": f"{seconds:.1f}",
                    "peak GB": f"{peak:.2f}",
                    "store GB": f"{stored / 1e9:.2f}",
                }
            )
        seconds, peak = python(ROOT / "benchmarks/plain_script.py", config.parent)
        rows.append(
            {
                "run": f"plain script, {size:,} rows",
                "seconds": f"{seconds:.1f}",
                "peak GB": f"{peak:.2f}",
            }
        )
    show("14 models, a group for every ten rows", rows)
