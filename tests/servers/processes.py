"""Servers that tests start on loopback, and stop again."""

import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.25)  # Asking more often takes processor time from the server that is awaited.
    return result


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def alive(processes):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    return list(filter(running, processes))


@contextmanager
def running(command, log, **options):
    with log.open("w") as file:
        process = psutil.Popen(
            list(map(str, command)), stdout=file, stderr=subprocess.STDOUT, **options
        )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
