"""The Prefect flow: the same pipeline, with each step as a task."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from prefect import Task, flow, get_client, get_run_logger, runtime, unmapped
from prefect.cache_policies import NO_CACHE
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.states import Completed
from prefect.task_runners import ThreadPoolTaskRunner

from flows import artifacts
from flows.cluster import dask_client
from flows.locations import output_folder
from flows.publishing import Run, execute
from flows.runner import WORKERS, Call, Outcome, Progress, Runner
from tasks.inputs.settings import Settings
from tasks.inputs.settings_file import load_settings
from tasks.problems import LabelfoldError
from tasks.storage.store import Stage, Store

HISTORY_SECONDS = 30
# The terminal's progress display. It can't be a parameter, since Prefect records those.
progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


def _produce(title: str, store: Store, step: Stage, arguments: tuple[Any, ...]) -> Any:
    stored = store.produce(step, arguments)
    for warning in stored.notices:
        get_run_logger().warning("%s: %s", warning["code"], warning["message"])
    return Completed(name="Cached", data=stored) if stored.cached else stored


class TrackedRunner(Runner):
    tasks = 0
    # Where mapped tasks go: the flow's threads, or Dask.
    task_runner: Any = None

    def _execute(self, calls: list[Call]) -> Iterator[Outcome]:
        step = calls[0].step
        # Prefect's own cache can't see into files, so the store decides what is reused.
        task: Any = Task(
            _produce,
            name=step.__name__,
            task_run_name="{title}",
            cache_policy=NO_CACHE,
            persist_result=False,
        )
        self.tasks += len(calls)
        if not calls[0].item:
            states = [task(calls[0].title, self.store, step, calls[0].arguments, return_state=True)]
        else:
            parameters = {
                "title": [call.title for call in calls],
                "store": unmapped(self.store),
                "step": unmapped(step),
                "arguments": [call.arguments for call in calls],
            }
            states = (
                self.task_runner.map(task, parameters)
                if self.task_runner
                else task.map(**parameters)
            )
        for state in states:
            try:
                yield state.result()
            except LabelfoldError as error:
                yield error


def _run_name() -> str:
    config = runtime.flow_run.parameters.get("config")
    name = (
        "/".join(Path(config).absolute().with_suffix("").parts[-2:])
        if isinstance(config, str | Path)
        else "settings"
    )
    return f"{name} {datetime.now(UTC):%Y-%m-%d %H:%M:%S}"


_as_flow: Any = flow(
    name="labelfold",
    flow_run_name=_run_name,
    task_runner=ThreadPoolTaskRunner(max_workers=WORKERS),
    validate_parameters=False,
    persist_result=False,
    result_serializer="json",  # Prefect stores a failed run's error even so, by default pickled.
)


@_as_flow
def prepare(
    config: str | Path | Settings | dict[str, Any],
    out: str | Path | None = None,
    force: bool = False,
    rebalance: bool = False,
) -> Run:
    """Prepare a training set from a settings file, or from settings given as a dict."""
    return _prepare(config, out, force, rebalance)


@_as_flow
def deployed(config: str, out: str = "", force: bool = False, rebalance: bool = False) -> Run:
    """Prepare a training set: folds that don't leak, and pseudo-labels with a measured error.

    Args:
        config: Absolute path of the settings file.
        out: Output folder or s3:// address. If empty, output/ beside the settings file.
        force: Recompute every stage.
        rebalance: Allocate the folds afresh, instead of keeping each row's.
    """
    return _prepare(config, out or None, force, rebalance)


def _prepare(config: Any, out: str | Path | None, force: bool, rebalance: bool) -> Run:
    settings, log = load_settings(config), get_run_logger()
    folder = output_folder(config, out)
    run = TrackedRunner(Store(folder, force), progress.get())
    try:
        with ExitStack() as stack:
            if address := settings.cluster.dask:
                run.task_runner = _dask_runner(address, stack)
            finished = execute(run, settings, folder, rebalance)
    except Exception:
        _record(run, None)
        raise
    log.info("Published %s", finished.path)
    _record(run, finished)
    return finished


def _dask_runner(address: str, stack: ExitStack) -> Any:
    scheduler = stack.enter_context(dask_client(address)).scheduler.address
    from prefect_dask import DaskTaskRunner

    # Left to themselves, workers would each start a temporary server of their own.
    with get_client(sync_client=True) as client:
        stack.enter_context(temporary_settings({PREFECT_API_URL: str(client.api_url)}))
    return stack.enter_context(DaskTaskRunner(address=scheduler))


def _record(run: TrackedRunner, finished: Run | None) -> None:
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
            if client.request("POST", "/task_runs/count", json=final).json() >= run.tasks:
                return
            time.sleep(0.1)
