"""How far a long job is. The work reports here, and whoever started it chooses the display."""

import sys
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from threading import Event, Thread
from typing import TypeVar

# A job that is silent for much longer seems to hang.
QUIET_SECONDS = 8.0
REFRESH_SECONDS = 0.2
Item = TypeVar("Item")


class Step:
    """A piece of work that has begun. Its parts may run side by side."""

    def __init__(self, title: str, parts: Collection[str]) -> None:
        self.title = title
        self.started = time.monotonic()
        self.shares = dict.fromkeys(parts, 0.0)
        self.is_cancelled = False

    def share_done(self) -> float:
        return sum(self.shares.values()) / max(len(self.shares), 1)

    def text(self) -> str:
        share = self.share_done()
        percent = f"{int(100 * share)}%, " if share else ""
        return f"{self.title} ({percent}{time.monotonic() - self.started:.0f} s)"

    @contextmanager
    def working_on(self, part: str) -> Iterator[None]:
        """Within the block, `advance` reports on that part."""
        token = _advance.set(partial(self._advance_part, part))
        try:
            yield
        finally:
            _advance.reset(token)
            self.shares[part] = 1.0

    def _advance_part(self, part: str, share: float) -> None:
        if self.is_cancelled:
            raise CancelledError
        self.shares[part] = share


class Display:
    """Prints a line to stderr whenever the job has been silent for a while."""

    def __init__(self) -> None:
        self.step = Step("start", ())
        # How far the whole job is, if it has several runs.
        self.overall = ""
        self.is_paused = False
        self.last_line = time.monotonic()

    def begin(self, step: Step) -> None:
        self.step = step

    def refresh(self) -> None:
        if not self.is_paused and time.monotonic() - self.last_line >= QUIET_SECONDS:
            self.print_line(f"{self.overall}{self.step.text()}")

    def print_line(self, text: str) -> None:
        self.last_line = time.monotonic()
        if sys.stderr:  # A program without a console has none.
            print(f"... {text}", file=sys.stderr, flush=True)


_display: ContextVar[Display | None] = ContextVar("display", default=None)
_advance: ContextVar[Callable[[float], None]] = ContextVar("advance", default=lambda share: None)


def begin(title: str, parts: Collection[str] = ()) -> Step:
    """Say what the job does from now on."""
    step = Step(title, parts)
    display = _display.get()
    if display:
        display.begin(step)
    return step


def set_overall(text: str) -> None:
    """Say how far the whole job is. Each later line starts with that."""
    display = _display.get()
    if display:
        display.overall = f"{text}: "


def advance(share: float) -> None:
    """Say what share of its work this thread has done. If its step was cancelled, that ends it."""
    _advance.get()(share)


def tracked(title: str, items: Collection[Item]) -> Iterator[Item]:
    """The items, as a step that advances with each."""
    step = begin(title, [title])
    for count, item in enumerate(items):
        step.shares[title] = count / len(items)
        yield item


@contextmanager
def shown(title: str, display: Display | None = None) -> Iterator[Display]:
    """Show the block's progress, unless an outer block does so already."""
    outer = _display.get()
    if outer:
        yield outer
        return
    display = display or Display()
    display.step = Step(title, ())
    has_ended = Event()

    def keep_refreshing() -> None:
        while not has_ended.wait(REFRESH_SECONDS):
            display.refresh()

    refreshing = Thread(target=keep_refreshing, daemon=True)
    refreshing.start()
    token = _display.set(display)
    try:
        yield display
    finally:
        _display.reset(token)
        has_ended.set()
        refreshing.join()


@contextmanager
def paused() -> Iterator[None]:
    """Print nothing within the block, where a person may be typing."""
    display = _display.get() or Display()
    display.is_paused = True
    try:
        yield
    finally:
        display.is_paused = False
