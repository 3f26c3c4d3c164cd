"""A process that decodes images for `Decoders`. It ends when its input is closed."""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tasks.formats import images

PIPE_BYTES = 2**20


def _result_or_none(decode: Callable[[Any], Any], file: Any) -> Any:
    try:
        return decode(file)
    except Exception:  # The main process tries the file again, and reports what is wrong.
        return None


def main() -> None:
    # The main process decodes those one at a time, which bounds the memory.
    images.refuses_large_images = True
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # What a library prints must not get among the replies.
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
    if sys.platform == "linux":
        import fcntl

        # A larger pipe wakes the main process less often. Linux may refuse it, which does no harm.
        with suppress(OSError):
            fcntl.fcntl(replies, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    with suppress(EOFError, BrokenPipeError), replies:
        while True:
            decode, files = pickle.load(sys.stdin.buffer)
            results = [_result_or_none(decode, file) for file in files]
            pickle.dump(results, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()


if __name__ == "__main__":
    main()
