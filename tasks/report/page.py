"""report.html: one page with no remote assets, whose size doesn't grow with the input."""

import base64
import json
import posixpath
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from tasks.report import words
from tasks.storage.results import Stored

MOST_ROWS = 150
MOST_CHARACTERS = 20_000
# The stored tables that the page shows: the step, its table, and the columns.
SHOWN = {
    "drift": (
        "detect_drift",
        "drift",
        "model class ks_distance ks_p_holm welch_t welch_p_holm cohen_d",
    ),
    "cutoffs": ("fit_cutoffs", "cutoffs", "model class cutoff auc youden tp fp tn fn left_out"),
    "regression": (
        "regress_cutoffs",
        "regression",
        "model class method labelled_cutoff cutoff extrapolated",
    ),
    "methods": (
        "allocate_folds",
        "methods",
        "method imbalance rows_std objects_std objects_per_frame_std",
    ),
    "counts": (
        "allocate_folds",
        "counts",
        "count imbalance rows_std objects_std objects_per_frame_std",
    ),
    "duplicates": ("remove_duplicates", "duplicates", "cluster id status"),
}


def chart_images(results: dict[str, Stored]) -> dict[str, tuple[str, str]]:
    """Each chart's title and `data:` address, by name."""
    return {
        name.removesuffix(".svg"): (
            title,
            "data:image/svg+xml;base64," + base64.b64encode(stored.read_bytes(name)).decode(),
        )
        for stored in results.values()
        if stored.stage == "charts"
        for name, title in stored.facts["titles"].items()
    }


def guard_rows(guards: dict[str, list[dict[str, Any]]]) -> words.Rows:
    """A line for each kind of check on each table, failures first."""
    lines: dict[tuple[str, str, str, bool], list[str]] = {}
    for stage, checks in guards.items():
        for check in checks:
            key = stage, check["table"], check["expectation"], check["success"]
            lines.setdefault(key, []).append(check["arguments"].get("column", ""))
    return [
        {
            "result": "passed" if success else "FAILED",
            "stage": stage,
            "table": table,
            "expectation": expectation,
            "columns": words.printable(", ".join(dict.fromkeys(columns))),
            "checks": str(len(columns)),
        }
        for (stage, table, expectation, success), columns in sorted(
            lines.items(), key=lambda line: line[0][3]
        )
    ]


def stored_rows(results: dict[str, Stored], name: str) -> tuple[words.Rows, int]:
    """The first rows of one of the SHOWN tables as text, and how many there are in all."""
    step, table, columns = SHOWN[name]
    if step not in results:
        return [], 0
    frame = results[step].frame(table).filter(columns.split())
    first = frame.nsmallest(MOST_ROWS, "cluster") if "cluster" in frame else frame[:MOST_ROWS]
    return _as_text(first), len(frame)


def _as_text(frame: pd.DataFrame) -> words.Rows:
    def cell(column: str, value: Any) -> str:
        if column == "imbalance":
            return words.percent(value, 2)
        if isinstance(value, bool):
            return "yes" if value else ""
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return f"{value:,}" if isinstance(value, int) else words.printable(value)

    return [
        {name.replace("_", " "): cell(name, value) for name, value in row.items()}
        for row in frame.to_dict("records")
    ]


def render_page(
    summary: words.Summary,
    results: dict[str, Stored],
    guards: dict[str, list[dict[str, Any]]],
    failure: str | None,
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    inputs = [
        {"file": posixpath.basename(path), "sha-256": digest}
        for path, digest in summary["inputs"].items()
    ]
    stages = [
        {
            "stage": name,
            "reused": "yes" if stage["cached"] else "",
            "seconds": f"{stage['seconds']:.2f}",
        }
        for name, stage in summary["stages"].items()
    ]
    return environment.get_template("page.html").render(
        summary=summary,
        failure=failure and failure[:MOST_CHARACTERS],
        headlines=words.headlines(summary),
        main=words.tables(summary),
        stored={name: stored_rows(results, name) for name in SHOWN},
        charts=chart_images(results),
        guards=guard_rows(guards),
        inputs=(inputs[:MOST_ROWS], len(inputs)),
        stages=stages,
        settings=json.dumps(summary["settings"], indent=2, ensure_ascii=False)[:MOST_CHARACTERS],
        percent=words.percent,
    )
