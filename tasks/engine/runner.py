"""Runs steps through the store, and remembers their results."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from tasks.engine.results import Result
from tasks.engine.store import GuardFailure, Produced, Store
from tasks.engine.tables import File
from tasks.problems import Notice, Problems, stop_unless_allowed

# Each worker holds one item's data, so this also bounds memory.
WORKERS = min(os.cpu_count() or 1, 8)
P = ParamSpec("P")
R = TypeVar("R", bound=Result)
Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, step: str, done: int, total: int) -> None: ...


class Runner:
    """Runs steps on this machine. Mapped ones go to threads or, given a `cluster`, to Dask."""

    def __init__(self, store: Store, progress: Progress | None = None) -> None:
        self.store, self.progress = store, progress or (lambda step, done, total: None)
        self.cluster: Any = None
        # The codes of the notices that the user has chosen not to stop at.
        self.allowed: list[str] = []
        self.produced: list[Produced] = []
        self.failed: list[Produced] = []

    def __call__(self, step: Callable[P, R], /, *arguments: P.args, **named: P.kwargs) -> R:
        call = partial(step, *arguments, **named)
        return self._collect(call, {"": partial(self.produce, call, "")})[0]

    def map(
        self,
        step: Callable[Concatenate[Item, P], R],
        items: Mapping[str, Item],
        /,
        *shared: P.args,
        **named: P.kwargs,
    ) -> list[R]:
        """The step's result for each item. One's problem doesn't stop the others."""
        # Twice the cluster's threads, so that none idles between two items.
        threads = 2 * sum(self.cluster.nthreads().values()) if self.cluster else 0
        pool = ThreadPoolExecutor(threads or WORKERS)
        try:
            calls = {name: partial(step, item, *shared, **named) for name, item in items.items()}
            waits = {
                name: pool.submit(copy_context().run, self.produce, call, name).result
                for name, call in calls.items()
            }
            return self._collect(partial(step), waits)
        finally:
            pool.shutdown(cancel_futures=True)

    def produce(self, call: partial[Any], item: str) -> Produced:
        if item and self.cluster:  # Workers use the store themselves; only handles travel.
            return self.cluster.submit(partial(self.store.produce, call), pure=False).result()
        return self.store.produce(call)

    def results(self, kind: type[R]) -> list[R]:
        return [done.result for done in self.produced if isinstance(done.result, kind)]

    def result(self, kind: type[R]) -> R | None:
        """The last result of that kind, if its step has run."""
        return next(reversed(self.results(kind)), None)

    def published(self) -> dict[str, File]:
        return {p: f for done in self.produced for p, f in done.result.published().items()}

    def notices(self) -> list[Notice]:
        """The warnings. One that stopped the run is told as its error."""
        every = dict.fromkeys(notice for done in self.produced for notice in done.result.notices)
        return [notice for notice in every if not notice.stops or notice.code in self.allowed]

    def _collect(
        self, call: partial[Any], waits: Mapping[str, Callable[[], Produced]]
    ) -> list[Any]:
        results, problems = [], Problems()
        for done, (item, wait) in enumerate(waits.items()):
            self.progress(title_of(call), done, len(waits))
            with problems.gather():
                try:
                    produced = wait()
                except GuardFailure as failure:
                    failure.produced.item = item
                    self.failed.append(failure.produced)
                    raise
                produced.item = item
                self.produced.append(produced)
                stop_unless_allowed(produced.result.notices, self.allowed)
                results.append(produced.result)
        problems.raise_any()
        return results


def title_of(call: partial[Any]) -> str:
    return call.func.__name__.replace("_", " ")
