"""Keep Ctrl-C, which a terminal sends to every process of ours, from the ones that we start."""

import os
import signal
import sys
import threading
from multiprocessing import resource_tracker


def take_ctrl_c_as_sigterm() -> None:
    """Prefect answers SIGTERM by stopping its runs in order. Call before any thread starts."""
    if sys.platform == "win32":
        return

    def forward() -> None:
        while signal.sigwait({signal.SIGINT}):
            os.kill(os.getpid(), signal.SIGTERM)

    resource_tracker.ensure_running()  # Started later, it would unblock the signal again.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})  # Threads and children inherit this.
    threading.Thread(target=forward, daemon=True).start()
