"""`prefect` with the given arguments, for as long as the parent keeps its standard input open.

systemd signals every process at once, but the parent needs its server in order to stop cleanly.
The pipe also closes if the parent is killed, so no server is left behind.
"""

import os
import runpy
import signal
import sys
import threading


def stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGINT)


if __name__ == "__main__":
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_SETMASK, {signal.SIGTERM, signal.SIGHUP})
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=stop_with_parent, daemon=True).start()
    runpy.run_module("prefect", run_name="__main__")
