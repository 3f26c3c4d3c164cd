"""Give a network as many pictures or texts at once as fit in memory."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

# PyTorch has an error class for a full CUDA device only. For the CPU, Apple's GPUs and cuBLAS it
# raises a plain RuntimeError, so the message has to tell.
OUT_OF_MEMORY = re.compile(r"out of memory|DefaultCPUAllocator|bad_alloc|_ALLOC_FAILED")
MEMORY_ADVICE = (
    "Free some memory, or name a smaller model in embeddings.model. If it is a GPU's memory that "
    "is full, CUDA_VISIBLE_DEVICES=-1 runs the model on the CPU"
)
# A pass may hold this share of its tokens as padding. Beyond that, one more pass costs less.
MOST_PADDING = 1 / 4


def text_passes(lengths: np.ndarray, tokens_per_pass: int) -> Iterator[np.ndarray]:
    """The positions of the texts of each pass, given each text's number of tokens."""
    waiting = np.argsort(-lengths, kind="stable")
    while len(waiting):
        longest = max(lengths[waiting[0]], 1)
        fitting = waiting[: int(tokens_per_pass / longest)]
        padding = np.cumsum(longest - lengths[fitting])
        count = max(np.count_nonzero(padding <= MOST_PADDING * tokens_per_pass), 1)
        yield waiting[:count]
        waiting = waiting[count:]


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, RuntimeError):
        return bool(OUT_OF_MEMORY.search(str(error)))
    return isinstance(error, MemoryError)


def embed_in_parts(
    embed: Callable[[list[Any]], np.ndarray], items: list[Any], medium: str
) -> np.ndarray:
    """The items' vectors. The batch is halved each time that it doesn't fit in memory."""
    size = len(items)
    parts = []
    while items:
        batch = items[:size]
        try:
            parts.append(embed(batch))
            items = items[size:]
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if len(batch) == 1:
                message = f"There is too little memory to embed even one {medium}."
                raise MemoryError(f"{message} {MEMORY_ADVICE}") from error
            # Retry outside this block: until it ends, the failed pass's tensors stay in memory.
            size = len(batch) // 2
    return np.vstack(parts)
