"""Runs the pipeline's steps through the store, and remembers their results."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from tasks.problems import LabelfoldError, Problems
from tasks.storage.results import GuardFailure, Stored
from tasks.storage.store import Stage, Store

# Each worker holds one model's scores, so this also bounds memory.
WORKERS = min(os.cpu_count() or 1, 8)
Outcome = Stored | LabelfoldError


class Progress(Protocol):
    def __call__(self, step: str, done: int, total: int) -> None: ...


@dataclass(frozen=True)
class Call:
    step: Stage
    arguments: tuple[Any, ...]
    item: str = ""

    @property
    def title(self) -> str:
        words = self.step.__name__.replace("_", " ")
        return f"{words}: {self.item}" if self.item else words


class Runner:
    """Runs steps on threads, without Prefect."""

    def __init__(self, store: Store, progress: Progress | None = None) -> None:
        self.store, self.progress = store, progress
        # In order of running: each step's name, the item that it was mapped over, and its result.
        self.results: list[tuple[str, str, Stored]] = []
        self.failed: list[tuple[str, Stored]] = []

    def __call__(self, step: Stage, *arguments: Any) -> Stored:
        return self._collect([Call(step, arguments)])[0]

    def map(self, step: Stage, items: dict[str, Any], *shared: Any) -> list[Stored]:
        return self._collect([Call(step, (item, *shared), name) for name, item in items.items()])

    @property
    def by_step(self) -> dict[str, Stored]:
        return {name: stored for name, _, stored in self.results}

    def report_waiting(self) -> None:
        if self.progress:
            self.progress("wait for another run to leave the output folder", 0, 1)

    def _collect(self, calls: list[Call]) -> list[Stored]:
        if not calls:
            return []
        results, problems = [], Problems()
        self._report(calls, 0)
        for done, (call, outcome) in enumerate(zip(calls, self._execute(calls), strict=True), 1):
            if isinstance(outcome, Stored):
                results.append(outcome)
                self.results.append((call.step.__name__, call.item, outcome))
                self._report(calls, done)
                continue
            if isinstance(outcome, GuardFailure):
                self.failed.append((call.item, outcome.stored))
            with problems.gather():
                raise outcome
        problems.raise_any()
        return results

    def _report(self, calls: list[Call], done: int) -> None:
        if self.progress:
            self.progress(Call(calls[0].step, ()).title, done, len(calls))

    def _execute(self, calls: list[Call]) -> Iterator[Outcome]:
        if not calls[0].item:
            yield attempt(self.store, calls[0])
            return
        pool = ThreadPoolExecutor(WORKERS)
        try:
            yield from pool.map(partial(attempt, self.store), calls)
        finally:
            pool.shutdown(cancel_futures=True)


def attempt(store: Store, call: Call) -> Outcome:
    """One item's problem doesn't stop the others, so that the user hears of them all."""
    try:
        return store.produce(call.step, call.arguments)
    except LabelfoldError as error:
        return error
