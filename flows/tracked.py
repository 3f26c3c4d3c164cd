"""The Prefect flow: the same pipeline, with each stage as a task."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ParamSpec, cast
from uuid import UUID

import flows.environment  # noqa: F401

# isort: split
from prefect import Flow, get_client, get_run_logger, runtime
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.settings import get_current_settings
from prefect.states import Cancelled, Completed

from flows import artifacts
from flows.locations import deployed_settings, output_folder
from flows.prefect_tasks import tracked_stages
from flows.publishing import Run, execute
from flows.without_frames import FlowWithoutFrames
from tasks.engine.runner import Runner
from tasks.engine.store import Store
from tasks.paths import resolve
from tasks.settings.loading import load_settings
from tasks.settings.sections import Settings

P = ParamSpec("P")
HISTORY_SECONDS = 30


def _run_name() -> str:
    config = runtime.flow_run.parameters.get("config")
    name = "settings"
    if isinstance(config, str | Path):
        path = Path(config) if runtime.deployment.id else Path(config).absolute()
        name = f"{path.parent.name}/{path.stem}".lstrip("/")
    return f"{name} {datetime.now(UTC):%Y-%m-%d %H:%M:%S}"


def _as_flow(function: Callable[P, Run]) -> Flow[P, Run]:
    return FlowWithoutFrames(
        function,
        name="labelfold",
        flow_run_name=_run_name,
        validate_parameters=False,
        persist_result=False,
        # Prefect still stores a failed run's error, and would pickle it.
        result_serializer="json",
    )


@_as_flow
def prepare(
    config: str | Path | Settings | dict[str, Any],
    out: str | Path | None = None,
    force: bool = False,
    rebalance: bool = False,
) -> Run:
    """Prepare a training set from a settings file, or from settings given as a dict."""
    with _failure_shown():
        return _prepare(config, out, force, rebalance)


@_as_flow
def deployed(config: str, out: str = "", force: bool = False, rebalance: bool = False) -> Run:
    """Prepare a training set: folds that don't leak, and pseudo-labels with a measured error.

    Args:
        config: The settings file. A relative path starts beside the deployment's own.
        out: Output folder or s3:// address. A relative path starts beside the settings file.
            If empty, output/ there.
        force: Recompute every stage.
        rebalance: Allocate the folds afresh, instead of keeping each row's.
    """
    with _failure_shown():
        with get_client(sync_client=True) as client:
            defaults = client.read_deployment(runtime.deployment.id).parameters
        path = deployed_settings(config, defaults.get("config", ""))
        _cancel_overdue_runs()
        return _prepare(path, resolve(out or "output", path.parent), force, rebalance)


def _cancel_overdue_runs() -> None:
    """This run does the work of the scheduled ones that are waiting, so they never pile up."""
    with get_client(sync_client=True) as client:
        parameters = client.read_flow_run(runtime.flow_run.id).parameters
        for run in overdue_runs(client, runtime.deployment.id):
            if run.auto_scheduled and not run.run_count and run.parameters == parameters:
                client.set_flow_run_state(run.id, Cancelled(message="Another run did its work."))


def overdue_runs(client: SyncPrefectClient, deployment_id: UUID | str) -> list[FlowRun]:
    """The scheduled runs whose time has passed. The server lists them a page at a time."""
    overdue = {
        "state": {"type": {"any_": ["SCHEDULED"]}},
        "next_scheduled_start_time": {"before_": datetime.now(UTC)},
    }
    runs: list[FlowRun] = []
    while True:
        page = client.read_flow_runs(
            flow_run_filter=FlowRunFilter.model_validate(overdue),
            deployment_filter=DeploymentFilter.model_validate({"id": {"any_": [deployment_id]}}),
            sort=FlowRunSort.ID_DESC,
            offset=len(runs),
        )
        if not page:
            return runs
        runs += page


@contextmanager
def _failure_shown() -> Iterator[None]:
    """Give a failed run a summary artifact, which replaces that of any earlier attempt."""
    artifacts.remove_earlier_attempts()
    try:
        yield
    except Exception as error:
        details = getattr(error, "__notes__", [])  # They say where the failure's report is.
        artifacts.publish_failure([str(error) or type(error).__name__, *details])
        for line in details:
            get_run_logger().error("%s", line)
        raise


def _prepare(config: Any, out: str | Path | None, force: bool, rebalance: bool) -> Run:
    settings = load_settings(config)
    folder = output_folder(config, out)
    run = Runner(Store(folder, force))
    started: list[str] = []
    try:
        finished = execute(run, settings, folder, rebalance, stages=tracked_stages(started))
    except Exception:
        _report_to_prefect(run, None, len(started))
        raise
    _report_to_prefect(run, finished, len(started))
    # Prefect's last log line quotes the state's message, and the caller gets its data.
    return cast(Run, Completed(message=artifacts.report_line(finished), data=finished))


def _report_to_prefect(run: Runner, finished: Run | None, task_runs: int) -> None:
    artifacts.publish(run, finished)
    if get_current_settings().api.url:
        return
    # A temporary server stops with this process, and would lose the states still in its queue.
    final = {
        "flow_runs": {"id": {"any_": [runtime.flow_run.id]}},
        "task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}},
    }
    deadline = time.monotonic() + HISTORY_SECONDS
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            recorded = client.request("POST", "/task_runs/count", json=final).json()
            if recorded >= task_runs:
                return
            time.sleep(0.1)
