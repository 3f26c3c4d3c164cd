"""Runs steps through the store, and remembers their results."""

import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from inspect import signature
from typing import Any, Concatenate, ParamSpec, TypeVar

from tasks import progress
from tasks.engine.results import Result
from tasks.engine.store import GuardFailure, StepRecord, Store, is_worth_retrying
from tasks.engine.tables import File
from tasks.problems import Notice, Problems, stop_unless_allowed

# Each worker holds one item's data, so this also bounds memory.
WORKERS = min(os.cpu_count() or 1, 8)
RETRY_PAUSES = (0.5, 2.0)
P = ParamSpec("P")
R = TypeVar("R", bound=Result)
Item = TypeVar("Item")
# For each item, a function that waits for its result.
Waits = Mapping[str, Callable[[], StepRecord]]


class Runner:
    """Runs a stage's steps. Mapped ones go to threads or, given a `dask_client`, to Dask."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.dask_client: Any = None
        # The codes of the notices that the user has chosen not to stop at.
        self.allowed: list[str] = []
        self.produced: list[StepRecord] = []
        self.failed: list[StepRecord] = []

    def __call__(self, step: Callable[P, R], /, *arguments: P.args, **named: P.kwargs) -> R:
        call = call_of(step, *arguments, **named)
        begun = progress.begin(title_of(step), [""])
        return self._collect(step, {"": partial(self._produce_part, begun, call, "")})[0]

    def map(
        self,
        step: Callable[Concatenate[Item, P], R],
        items: Mapping[str, Item],
        /,
        *shared: P.args,
        **named: P.kwargs,
    ) -> list[R]:
        """The step's result for each item. A problem with one item doesn't stop the others."""
        calls = {name: call_of(step, item, *shared, **named) for name, item in items.items()}
        # Twice the Dask cluster's threads, so that no worker idles between two items.
        threads = 2 * sum(self.dask_client.nthreads().values()) if self.dask_client else 0
        begun = progress.begin(title_of(step), calls)
        pool = ThreadPoolExecutor(threads or WORKERS)
        try:
            waits = {
                item: pool.submit(self._produce_part, begun, calls[item], item).result
                for item in calls
            }
            return self._collect(step, waits)
        finally:
            # After Ctrl-C, long items stop when they next report their progress.
            begun.is_cancelled = True
            pool.shutdown(cancel_futures=True)

    def _produce_part(self, begun: progress.Step, call: partial[Any], item: str) -> StepRecord:
        with begun.working_on(item):
            return self.produce_with_retries(call, item)

    def produce_with_retries(self, call: partial[Any], item: str) -> StepRecord:
        for pause in RETRY_PAUSES:
            try:
                return self.produce_once(call, item)
            except Exception as error:
                if not is_worth_retrying(error):
                    raise
            time.sleep(pause)
        return self.produce_once(call, item)

    def produce_once(self, call: partial[Any], item: str) -> StepRecord:
        if item and self.dask_client:  # Workers use the store themselves; only handles travel.
            return self.dask_client.submit(partial(self.store.produce, call), pure=False).result()
        return self.store.produce(call)

    def results(self, result_type: type[R]) -> list[R]:
        all_results = (result for record in self.produced for result in record.result.with_nested())
        return [result for result in all_results if isinstance(result, result_type)]

    def result(self, result_type: type[R]) -> R | None:
        """The last result of that type, if its step has run."""
        return next(reversed(self.results(result_type)), None)

    def published(self) -> dict[str, File]:
        files: dict[str, File] = {}
        for record in self.produced:
            files |= record.result.published()
        return files

    def notices(self) -> list[Notice]:
        """The warnings. A notice that stopped the run is left out, since it is the error."""
        distinct = dict.fromkeys(
            notice for record in self.produced for notice in record.result.notices
        )
        return [notice for notice in distinct if not notice.stops or notice.code in self.allowed]

    def _collect(self, step: Callable[..., Result], waits: Waits) -> list[Any]:
        results = []
        problems = Problems()
        for item, wait in waits.items():
            with problems.gather():
                try:
                    produced = wait()
                except GuardFailure as failure:
                    failure.produced.item = item
                    self.failed.append(failure.produced)
                    raise
                produced.item = item
                produced.title = title_of(step)
                self.produced.append(produced)
                stop_unless_allowed(produced.result.notices, self.allowed)
                results.append(produced.result)
        problems.raise_any()
        return results


def call_of(step: Callable[..., Result], /, *arguments: Any, **named: Any) -> partial[Any]:
    """Bind the arguments and their defaults, so that a call has one key however it is made."""
    bound = signature(step).bind(*arguments, **named)
    bound.apply_defaults()
    return partial(step, *bound.args, **bound.kwargs)


def title_of(step: Callable[..., Result]) -> str:
    return step.__name__.replace("_", " ")
