"""One whole run: take the output folder, run the pipeline, publish its result or its failure."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from flows.cluster import dask_client
from flows.pipeline import PLAIN_STAGES, Stages, pipeline
from tasks import progress
from tasks.advice import advise
from tasks.context import Context
from tasks.engine.check_files import check_files
from tasks.engine.keys import package_versions
from tasks.engine.results import Result, to_json
from tasks.engine.runner import Runner
from tasks.engine.tables import File, Table
from tasks.folds.kept import folds_to_keep
from tasks.images.scanning import Images
from tasks.ingestion.stage import RowsAndLabels
from tasks.kinds.choice import kind_of, wording_of
from tasks.labels.labels import Labels
from tasks.output.documents import Manifest
from tasks.output.pruning import remove_old_rounds
from tasks.output.runs import FORMAT_VERSION, Latest, OutputFolder, new_run_name
from tasks.output.stored_frames import frames_in, naming_frames, with_frames_stored
from tasks.paths import is_remote
from tasks.problems import LabelfoldError, Notice, stop_unless_allowed
from tasks.pseudo_labels.planned import is_beside_the_point
from tasks.pseudo_labels.stage import PipelineResult
from tasks.report.changes import changes_since
from tasks.report.figures import draw_charts
from tasks.report.page import render_page
from tasks.review.answers import Answers
from tasks.review.finish_answers import with_finish_answers
from tasks.review.safekeeping import missing_answers, refuse_answers_in_latest_folder
from tasks.settings.sections import Settings
from tasks.summary import StepTime, Summary, SummarySection

NO_REPORT = (
    b"<!doctype html><title>labelfold</title><p>This was a round between two sheets of answers, "
    b"which draws no report. <code>labelfold run</code> draws one.</p>"
)


@dataclass(frozen=True)
class Run:
    """A finished run: its folder (text for an s3:// address), and what summary.json holds."""

    path: Path | str
    summary: dict[str, Any]


def execute(
    run: Runner,
    settings: Settings,
    out: str,
    rebalance: bool,
    draw: Callable[[Runner, PipelineResult], None] = draw_charts,
    stages: Stages = PLAIN_STAGES,
    light: bool = False,
) -> Run:
    output = OutputFolder(out)
    output.require_room()
    refuse_answers_in_latest_folder(output, settings.review)
    with working_in(output, run, settings) as settings:
        name = new_run_name()
        last = output.latest()
        try:
            result = pipeline(Context(run, output, rebalance, light), settings, stages)
            lost_answers = check_answers_remain(run, settings, last)
            if result and not light:
                draw(run, result)
        except Exception as error:
            with suppress(OSError):  # On a full disk, the first error is the one to report.
                summary = summarise(name, settings, run)
                path = _publish_failure(output, settings, summary, run, error, bool(last))
                error.add_note(f"Nothing was published. Details: {path}/report.html")
            raise
        progress.begin("write the run's folder")
        summary = summarise(name, settings, run, lost_answers)
        changes = changes_since(last.summary if last else None, summary)
        summary = summary.model_copy(update={"changes": changes, "out": out})
        if light:
            summary = summary.model_copy(update={"light": True})
        manifest = _manifest(run, settings, run.published())
        if result:
            allocated = result.rows, result.units, result.allocation, result.folds
            manifest.kept_folds = folds_to_keep(settings, *allocated)
        documents = {"report.html": NO_REPORT} if light else _documents(run, summary, bool(last))
        documents["summary.json"] = _json(summary.as_json())
        path = output.write_run(name, manifest, documents, _tables_also_as_csv(run, settings))
        output.make_latest(name)
        output.keep_spare(manifest)
        if last and last.summary and last.summary.light:
            # The review page may still be reading the last round.
            remove_old_rounds(output, keep={path, last.path})
    return Run(path if is_remote(path) else Path(path), summary.as_json())


@contextmanager
def working_in(output: OutputFolder, run: Runner, settings: Settings) -> Iterator[Settings]:
    """Connect the runner to any cluster, lock the output folder, and store any frames in it.

    Gives the settings to go on with, which have paths in place of the frames.
    """
    with (
        progress.shown("start"),
        dask_client(settings.cluster.dask) as run.dask_client,
        output.exclusive(lambda: progress.begin("wait for another run to leave the folder")),
    ):
        stored = with_frames_stored(with_finish_answers(settings, output.path), run.store)
        try:
            yield stored
        except LabelfoldError as error:
            error.args = (naming_frames(str(error), stored, run.store),)
            raise


def check_answers_remain(run: Runner, settings: Settings, last: Latest | None) -> Sequence[Notice]:
    """Stop if review answers that the last run used are gone. If that is allowed, warn."""
    given = run.result(RowsAndLabels)
    if not (last and given):
        return []
    in_use = partial(kind_of(settings).answers_in_use, given.rows, given.labels)
    lost_answers = missing_answers(last.path, run.result(Answers), in_use)
    stop_unless_allowed(lost_answers, run.allowed)
    return lost_answers


def summarise(
    name: str, settings: Settings, run: Runner, lost_answers: Sequence[Notice] = ()
) -> Summary:
    fields = [field for result in run.results(Result) for _, field in result]
    sections: dict[str, Any] = {
        part.key: part for part in fields if isinstance(part, SummarySection)
    }
    stages: dict[str, StepTime] = {}
    for step in run.produced:
        so_far = stages.get(step.result.stage, StepTime(cached=True, seconds=0))
        stages[step.result.stage] = StepTime(
            cached=so_far.cached and step.cached, seconds=round(so_far.seconds + step.seconds, 3)
        )
    overall = sections["labels"].overall if "labels" in sections else None
    spot_checked = bool(overall and overall.basis == "spot-check")
    labels = run.result(Labels)
    has_images = bool(run.result(Images))
    export_format = kind_of(settings).export_format(labels, has_images) if labels else None
    notices = [
        replace(notice, message=naming_frames(notice.message, settings, run.store))
        for notice in (*run.notices(), *lost_answers)
        if not (settings.labels.max_error and is_beside_the_point(notice, run))
    ]
    return Summary(
        format_version=FORMAT_VERSION,
        run=name,
        config=settings.file,
        kind=kind_of(settings).name,
        noun="image" if export_format or has_images else "row",
        export_format=export_format,
        **sections,
        warnings=advise(notices, spot_checked),
        stages=stages,
        settings=settings.model_dump(mode="json"),
        inputs={
            path: digest
            for step in [*run.produced, *run.failed]
            for path, digest in step.sources.items()
        },
        versions=package_versions(),
    )


def _publish_failure(
    output: OutputFolder,
    settings: Settings,
    summary: Summary,
    run: Runner,
    error: Exception,
    has_earlier_run: bool,
) -> str:
    cause = str(error) if isinstance(error, LabelfoldError) else f"{type(error).__name__}: {error}"
    summary = summary.model_copy(update={"error": naming_frames(cause, settings, run.store)})
    offending: dict[str, File] = {}
    for number, step in enumerate(run.failed, 1):
        prefix = f"checks/{step.result.stage}"
        if len(run.failed) > 1:
            prefix += f"-{number}"
        for name, file in step.offending.items():
            offending[f"{prefix}-{name}-offending.parquet"] = file
    manifest = _manifest(run, settings, offending)
    documents = _documents(run, summary, has_earlier_run)
    documents["failure.json"] = _json(summary.as_json())
    return output.write_run(summary.run, manifest, documents)


def _documents(run: Runner, summary: Summary, has_earlier_run: bool) -> dict[str, bytes]:
    report = render_page(summary, run, has_earlier_run, wording_of(summary)).encode(
        errors="replace"
    )
    return check_files([*run.produced, *run.failed]) | {"report.html": report}


def _tables_also_as_csv(run: Runner, settings: Settings) -> set[str]:
    return {
        path
        for path, file in run.published().items()
        if isinstance(file, Table) and "/" not in path and (settings.output.csv or file.for_people)
    }


def _manifest(run: Runner, settings: Settings, files: dict[str, File]) -> Manifest:
    used = {f"{step.key}.json" for step in run.produced}
    steps = [*run.produced, *run.failed]
    used |= {file.stored_name for step in steps for file in step.result.files()}
    used |= {*frames_in(settings, run.store)}
    names = {path: file.stored_name for path, file in files.items()}
    return Manifest(time=datetime.now(UTC).isoformat(), files=names, stored=sorted(used))


def _json(value: Any) -> bytes:
    return to_json(value, indent=1).encode()
