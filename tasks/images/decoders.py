"""Decode many images in other processes, since threads would wait for Python's global lock.

The processes are plain programs, each with its own pipes. A pool of `multiprocessing` would either
fork, which is unsafe once threads or CUDA have started, or run the user's script again. It would
also send every pixel through one pipe.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from tasks.engine.runner import Runner
from tasks.images.batches import Batch
from tasks.paths import is_remote
from tasks.problems import LabelfoldError, a_few

PROCESSES = min(os.cpu_count() or 1, 16)
# Below both of these, decoding takes little longer than the processes take to start.
MANY_FILES = 2000
MANY_BYTES = 200_000_000
FILES_PER_REQUEST = 16
Decode = Callable[[Any], Any]


def decode_here(decode: Decode, file: Any) -> Any:
    """What `decode` gives, or the `UnusableImage` that it raises."""
    from tasks.formats.images import UnusableImage

    try:
        return decode(file)
    except UnusableImage as problem:
        # A new error, since the traceback of this one holds the file's bytes.
        return UnusableImage(str(problem))


class Decoders:
    """Decodes in the caller's thread."""

    def map(self, decode: Decode, files: Sequence[Any]) -> list[Any]:
        """For each file, what `decode` gives, or the `UnusableImage` that it raises."""
        return [decode_here(decode, file) for file in files]


class DecodingProcesses(Decoders):
    """Each thread of a pool starts a process when it first has work, and keeps it."""

    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(PROCESSES)
        self.of_thread: dict[int, subprocess.Popen[bytes]] = {}

    def map(self, decode: Decode, files: Sequence[Any]) -> list[Any]:
        starts = range(0, len(files), FILES_PER_REQUEST)
        requests = [files[start : start + FILES_PER_REQUEST] for start in starts]
        replies = self.threads.map(partial(self._request, decode), requests)
        return [result for reply in replies for result in reply]

    def close(self) -> None:
        self.threads.shutdown(cancel_futures=True)
        for process in self.of_thread.values():
            process.kill()
        for process in self.of_thread.values():
            with suppress(OSError):  # A request to a process that died may still be unsent.
                process.communicate()

    def _request(self, decode: Decode, files: Sequence[Any]) -> list[Any]:
        thread = threading.get_ident()
        if thread not in self.of_thread:
            self.of_thread[thread] = _start_process()
        process = self.of_thread[thread]
        assert process.stdin and process.stdout
        try:
            pickle.dump((decode, files), process.stdin)
            process.stdin.flush()
            results = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise LabelfoldError(
                "A process that decodes images has died. Either memory ran out, or a file crashed "
                f"the decoder. It was reading {a_few(map(str, files), FILES_PER_REQUEST)}."
            ) from None
        # The other process leaves large images to this one. It also lacks any plugin for Pillow
        # that the user's script has registered, so it never decides that a file is broken.
        return [
            decode_here(decode, file) if result is None else result
            for file, result in zip(files, results, strict=True)
        ]


def _start_process() -> "subprocess.Popen[bytes]":
    # -P and PYTHONPATH make it import the same code as this process.
    command = [sys.executable, "-P", "-W", "ignore", "-m", "tasks.images.decoder_process"]
    variables = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | variables,
        # Ctrl-C must reach only this process. The first option is for Unix, the second for Windows.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _are_many_and_local(batches: Collection[Batch]) -> bool:
    if any(is_remote(path) for batch in batches for path in batch.paths):
        return False
    # A local file's stamp starts with its size.
    sizes = [int(stamp.split()[0]) for batch in batches for stamp in batch.stamps]
    return len(sizes) >= MANY_FILES or sum(sizes) >= MANY_BYTES


@contextmanager
def decoders_for(run: Runner, batches: Collection[Batch]) -> Iterator[Decoders]:
    """Processes, if they help. Dask has its own, and files on S3 mostly wait for the network."""
    if run.dask_client or not _are_many_and_local(batches):
        yield Decoders()
        return
    processes = DecodingProcesses()
    try:
        yield processes
    finally:
        processes.close()
