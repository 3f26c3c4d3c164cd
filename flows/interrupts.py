"""A terminal signals all our processes at once. Shield the children, so they stop in order."""

import os
import signal
import sys
import threading
from multiprocessing import resource_tracker


def terminal_signals() -> set[signal.Signals]:
    """Ctrl-C, and the terminal's closing unless `nohup` says to ignore that."""
    if sys.platform == "win32" or signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        return {signal.SIGINT}
    return {signal.SIGINT, signal.SIGHUP}


def block_terminal_signals() -> None:
    """In this thread, and in the threads and processes that it starts."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, terminal_signals())


def take_terminal_signals_as_sigterm() -> None:
    """Prefect answers SIGTERM by stopping its runs in order. Call before any thread starts."""
    if sys.platform == "win32":
        return

    def forward() -> None:
        awaited = terminal_signals()
        while signal.sigwait(awaited):
            os.kill(os.getpid(), signal.SIGTERM)
            # A closing terminal may signal twice, and a second SIGTERM cuts the stop short.
            awaited = {signal.SIGINT}

    block_terminal_signals()
    resource_tracker.ensure_running()  # It unblocks Ctrl-C as it starts, so it can't start later.
    block_terminal_signals()
    threading.Thread(target=forward, daemon=True).start()
