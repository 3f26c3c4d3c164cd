"""The Prefect flow: the same pipeline, with each step as a task."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, cast, get_type_hints

import flows.environment  # noqa: F401

# isort: split
from prefect import Task, flow, get_client, get_run_logger, runtime
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.settings import get_current_settings
from prefect.states import Cancelled, Completed, State

from flows import artifacts
from flows.locations import deployed_settings, output_folder
from flows.publishing import Run, execute
from tasks.engine.results import parts_of
from tasks.engine.runner import Progress, Runner, title_of
from tasks.engine.store import Produced, Store
from tasks.paths import resolve
from tasks.settings.loading import load_settings
from tasks.settings.sections import Settings

HISTORY_SECONDS = 30
# The terminal's progress display. It can't be a parameter, since Prefect records those.
progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


class TrackedRunner(Runner):
    def __init__(self, store: Store, progress: Progress | None) -> None:
        super().__init__(store, progress)
        self.states: list[State[Any]] = []
        # The task that gave each result, so that the UI can draw what depends on what.
        self._givers: dict[int, State[Any]] = {}

    def produce(self, call: partial[Any], item: str) -> Produced:
        done: list[Produced] = []

        title = f"{title_of(call)}: {item}" if item else title_of(call)
        stage = get_type_hints(call.func)["return"].stage

        def work() -> State[Any]:
            try:
                done.append(Runner.produce(self, call, item))
            except Exception:
                get_run_logger().error("Stage %s failed at %s.", stage, title)
                raise
            for warning in done[0].result.notices:
                get_run_logger().warning(
                    "%s, in stage %s: %s", warning.code, stage, warning.message
                )
            # Prefect logs the final state, with its message.
            name = "Cached" if done[0].cached else "Completed"
            return Completed(name=name, message=f"Stage {stage}, {title}")

        # Prefect's own cache can't see into files, so the store decides what is reused.
        task: Any = Task(
            work,
            name=call.func.__name__,
            task_run_name=lambda: title,
            cache_policy=NO_CACHE,
            persist_result=False,
        )
        upstream = [self._givers[id(p)] for p in parts_of(call.args) if id(p) in self._givers]
        self.states.append(state := task(wait_for=upstream, return_state=True))
        state.result()  # Raises what the step raised.
        self._givers[id(done[0].result)] = state
        return done[0]


def _run_name() -> str:
    config = runtime.flow_run.parameters.get("config")
    name = "settings"
    if isinstance(config, str | Path):
        path = Path(config) if runtime.deployment.id else Path(config).absolute()
        name = f"{path.parent.name}/{path.stem}".lstrip("/")
    return f"{name} {datetime.now(UTC):%Y-%m-%d %H:%M:%S}"


_as_flow = flow(
    name="labelfold",
    flow_run_name=_run_name,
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
            usual = client.read_deployment(runtime.deployment.id).parameters
        path = deployed_settings(config, usual.get("config", ""))
        _cancel_overdue_runs()
        return _prepare(path, resolve(out or "output", path.parent), force, rebalance)


def _cancel_overdue_runs() -> None:
    """This run does the work of the scheduled ones that are waiting, so they never pile up."""
    overdue = {
        "state": {"type": {"any_": ["SCHEDULED"]}},
        "next_scheduled_start_time": {"before_": datetime.now(UTC)},
    }
    ours = {"id": {"any_": [runtime.deployment.id]}}
    with get_client(sync_client=True) as client:
        parameters = client.read_flow_run(runtime.flow_run.id).parameters
        for run in client.read_flow_runs(
            flow_run_filter=FlowRunFilter.model_validate(overdue),
            deployment_filter=DeploymentFilter.model_validate(ours),
        ):
            if run.auto_scheduled and not run.run_count and run.parameters == parameters:
                client.set_flow_run_state(run.id, Cancelled(message="Another run did its work."))


@contextmanager
def _failure_shown() -> Iterator[None]:
    """Whatever the cause, a failed run has one summary: that of its last attempt."""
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
    settings, folder = load_settings(config), output_folder(config, out)
    run = TrackedRunner(Store(folder, force), progress.get())
    try:
        finished = execute(run, settings, folder, rebalance)
    except Exception:
        _record(run, None)
        raise
    _record(run, finished)
    # Prefect's last log line quotes the state's message, and the caller gets its data.
    return cast(Run, Completed(message=artifacts.report_line(finished), data=finished))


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
            if client.request("POST", "/task_runs/count", json=final).json() >= len(run.states):
                return
            time.sleep(0.1)
