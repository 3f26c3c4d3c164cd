"""One whole run: take the output folder, run the pipeline, publish its result or its failure."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from flows.pipeline import pipeline
from flows.runner import Runner
from flows.summary import summarise
from tasks.allocation import allocate_folds
from tasks.folds import settle_folds
from tasks.ingest import ingest
from tasks.inputs.files import is_remote
from tasks.inputs.settings import Settings
from tasks.problems import LabelfoldError
from tasks.report.changes import changes_since
from tasks.report.page import render_page
from tasks.storage.kept_folds import fold_settings
from tasks.storage.results import to_json
from tasks.storage.runs import Output, new_run_name
from tasks.storage.writing import write_atomically


@dataclass(frozen=True)
class Run:
    """A finished run: its folder (text for an s3:// address), and what summary.json holds."""

    path: Path | str
    summary: dict[str, Any]


def execute(run: Runner, settings: Settings, out: str, rebalance: bool) -> Run:
    output = Output(out)
    with output.exclusive(run.report_waiting):
        name, last = new_run_name(), output.latest()
        try:
            pipeline(run, settings, output, rebalance)
        except Exception as error:
            with suppress(OSError):  # On a full disk, the first error is the one to tell.
                path = _publish_failure(output, name, settings, run, error)
                error.add_note(
                    f"Nothing was published. Details: {posixpath.join(path, 'report.html')}"
                )
            raise
        summary = summarise(name, settings, run)
        summary["changes"] = changes_since(last.summary if last else None, summary)
        files = {
            place: file for _, _, stored in run.results for place, file in stored.published.items()
        }
        manifest = _manifest(run, files) | {"kept_folds": _kept_folds(run, settings)}
        documents = _documents(run, summary, manifest, None) | {"summary.json": _json(summary)}
        path = output.write_run(name, files, documents, settings.output.csv)
        output.make_latest(name)
        with suppress(OSError):  # Only a spare copy, and the run is published.
            write_atomically(
                output.last_manifest, documents["manifest.json"], output.store.incoming
            )
    return Run(path if is_remote(path) else Path(path), summary)


def _publish_failure(
    output: Output, name: str, settings: Settings, run: Runner, error: Exception
) -> str:
    cause = str(error) if isinstance(error, LabelfoldError) else f"{type(error).__name__}: {error}"
    summary = summarise(name, settings, run) | {"error": cause}
    offending = {
        f"checks/{stored.stage}-{f'{place}-' if len(run.failed) > 1 else ''}{table}": file
        for place, (_, stored) in enumerate(run.failed, 1)
        for table, file in stored.published.items()
    }
    documents = _documents(run, summary, _manifest(run, offending), cause)
    return output.write_run(name, offending, documents | {"failure.json": _json(summary)})


def guard_results(run: Runner) -> dict[str, list[dict[str, Any]]]:
    """Every check's outcome, by stage."""
    by_stage: dict[str, list[dict[str, Any]]] = {}
    for item, stored in [*((item, stored) for _, item, stored in run.results), *run.failed]:
        for check in stored.checks:
            by_stage.setdefault(stored.stage, []).append({"item": item or None, **check})
    return by_stage


def _documents(
    run: Runner, summary: dict[str, Any], manifest: dict[str, Any], cause: str | None
) -> dict[str, bytes]:
    guards = guard_results(run)
    documents = {
        f"checks/{stage}.json": _json(
            {"success": all(c["success"] for c in checks), "results": checks}
        )
        for stage, checks in guards.items()
    }
    page = render_page(summary, run.by_step, guards, cause)
    return documents | {
        "report.html": page.encode(errors="replace"),
        "manifest.json": _json(manifest),
    }


def _manifest(run: Runner, files: dict[str, str]) -> dict[str, Any]:
    """What the run's files must hash to, and what pruning must leave in the store."""
    results = [stored for _, _, stored in run.results]
    used = {name for stored in results for name in (f"{stored.key}.json", *stored.files.values())}
    return {"time": datetime.now(UTC).isoformat(), "files": files, "stored": sorted(used)}


def _kept_folds(run: Runner, settings: Settings) -> dict[str, Any]:
    tables, allocation, folds = (
        run.by_step[s.__name__] for s in (ingest, allocate_folds, settle_folds)
    )
    return {
        "settings": fold_settings(settings),
        "count": folds.facts["count"],
        "rows": tables.files["labelled"],
        "allocation": allocation.key,
        "as_allocated": folds.facts["as_allocated"],
    }


def _json(value: Any) -> bytes:
    return to_json(value, indent=1).encode()
