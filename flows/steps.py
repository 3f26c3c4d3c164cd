"""The pipeline's steps as Prefect tasks, with Prefect's retries and threads."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial, wraps
from inspect import Parameter, signature
from typing import Any, get_type_hints

from prefect import Task, get_run_logger, runtime, task
from prefect.context import TaskRunContext
from prefect.states import Completed, State
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import opaque, quote

from tasks.engine.results import Result, parts_of
from tasks.engine.runner import RETRY_PAUSES, Progress, Runner, Waits, call_of, title_of
from tasks.engine.store import Produced, Store, is_worth_retrying
from tasks.words import printable

MAX_ITEM_LENGTH = 200


class TrackedRunner(Runner):
    def __init__(self, store: Store, progress: Progress | None = None) -> None:
        super().__init__(store, progress)
        self.task_run_ids: set[str] = set()
        self._task_of = cache(self._make_task)

    def produce(self, call: partial[Any], item: str) -> Produced:
        return self._task_of(call.func)(**_parameters(call, item), return_state=True).result()

    @contextmanager
    def in_threads(self, calls: Mapping[str, partial[Any]], threads: int) -> Iterator[Waits]:
        # Not the flow's task runner, since a user's flow may put no limit on threads or memory.
        with ThreadPoolTaskRunner[Any](threads) as pool:
            yield {
                item: pool.submit(self._task_of(call.func), _parameters(call, item)).result
                for item, call in calls.items()
            }

    def _make_task(self, step: Callable[..., Result]) -> Task[..., Any]:
        """A task with the step's parameters, and `mapped_item` to name each of its runs."""
        stage = get_type_hints(step)["return"].stage

        # A function, because Prefect would treat braces in a model's name as a template.
        def run_name(parameters: dict[str, Any]) -> str:
            item = printable(parameters["mapped_item"], MAX_ITEM_LENGTH)
            return f"{title_of(step)}: {item}" if item else title_of(step)

        @wraps(step)
        def stored_step(*arguments: Any, mapped_item: str, **named: Any) -> State[Any]:
            self.task_run_ids.add(runtime.task_run.id)
            _tag_this_run(stage)
            log, name = get_run_logger(), runtime.task_run.name
            try:
                produced = self.attempt(call_of(step, *arguments, **named), mapped_item)
            except Exception:
                log.error("Stage %s failed at %s.", stage, name)
                raise
            for notice in produced.result.notices:
                log.warning("%s, in stage %s: %s", notice.code, stage, notice.message)
            outcome = "Cached" if produced.cached else "Completed"
            return Completed(name=outcome, message=f"Stage {stage}, {name}", data=produced)

        parameters = signature(step).parameters.values()
        vars(stored_step)["__signature__"] = signature(step).replace(
            parameters=[*parameters, Parameter("mapped_item", Parameter.KEYWORD_ONLY)]
        )
        return task(
            task_run_name=run_name,
            retries=len(RETRY_PAUSES),
            retry_delay_seconds=list(RETRY_PAUSES),
            retry_condition_fn=lambda task, task_run, state: is_worth_retrying(state.data),
            # The store keeps results, so that runs with and without Prefect share them.
            persist_result=False,
        )(stored_step)


def _tag_this_run(tag: str) -> None:
    """A task that starts with a tag first asks the server for a concurrency slot. On SQLite that
    often meets a lock and waits two seconds or more, so the tag is added once the run has started.
    """
    if (context := TaskRunContext.get()) and tag not in context.task_run.tags:
        context.task_run.tags.append(tag)


def _parameters(call: partial[Any], item: str) -> dict[str, Any]:
    named = signature(call.func).bind(*call.args, **call.keywords).arguments
    return {name: _annotated(value) for name, value in named.items()} | {"mapped_item": item}


def _annotated(argument: Any) -> Any:
    """Prefect searches arguments for earlier results, to draw the graph. Spare it the big ones."""
    if isinstance(argument, Result):
        return opaque(argument)
    holds_results = any(isinstance(part, Result) for part in parts_of(argument))
    return argument if holds_results else quote(argument)
