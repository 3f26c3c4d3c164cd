"""What the Prefect UI shows of a run."""

import re

import httpx
from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from flows.publishing import Run
from tasks.engine.runner import Runner
from tasks.labels.cutoffs import CutoffTable
from tasks.labels.drift import DriftTable
from tasks.report import words
from tasks.report.page import chart_images, guard_rows, stored_rows
from tasks.summary import Summary

MARKUP = re.compile(r"[\\`*\[\]<>&|~#@$]|://|www\.|(?<![^\W_])_|_(?![^\W_])")
MAIN_CHARTS = ("labels", "folds", "timeline", "scores")


def publish(run: Runner, finished: Run | None) -> None:
    """After a failure, only the guards' results."""
    pages = {"guards": _table(guard_rows(run))}
    if finished:
        summary = Summary.model_validate(finished.summary)
        lines = [*words.headlines(summary), *summary.changes, f"Files: {finished.path}"]
        warnings = [f"- **{found.code}**: {_text(found.message)}" for found in summary.warnings]
        pages["summary"] = "\n\n".join([*map(_text, lines), "\n".join(warnings)])
        pages |= {title.lower(): _table(rows) for title, rows in words.tables(summary).items()}
        for name, kind in {"cutoffs": CutoffTable, "drift": DriftTable}.items():
            pages[name] = _table(stored_rows(run, kind)[0])
        charts = chart_images(run)
        pages["charts"] = "\n\n".join(
            f"![{name}]({address})"
            for name, (_, address) in charts.items()
            if name.startswith(MAIN_CHARTS)
        )
    for name, markdown in pages.items():
        if markdown:
            _create(name, markdown)


def _create(name: str, markdown: str) -> None:
    """The run's outcome is settled by now, and a server's size limit must not change it."""
    try:
        create_markdown_artifact(markdown, key=f"labelfold-{name}", description=name.capitalize())
    except httpx.HTTPError as error:
        why = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else "no reply"
        get_run_logger().warning("The server did not take the %s artifact (%s).", name, why)


def _text(text: str) -> str:
    """Users' text stays text: any word that Markdown could act on becomes a code span."""

    def safe(word: str) -> str:
        return "`" + word.replace("`", "'").replace("|", "¦") + "`" if MARKUP.search(word) else word

    return " ".join(map(safe, text.split()))


def _table(rows: words.TextRows) -> str:
    if not rows:
        return ""
    lines = [
        map(_text, rows[0]),
        ["---"] * len(rows[0]),
        *(map(_text, row.values()) for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
