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
BYTES_PER_TOKEN = 4
# A tokenizer reads a text to its end, also where the model doesn't. That takes memory too, about as
# much for this many tokens as the model needs for one.
READ_TOKENS_PER_TOKEN = 16


def text_passes(texts: list[str], tokens_per_pass: int, most_tokens: float) -> Iterator[np.ndarray]:
    """The positions of the texts of each pass. They are of like length, so need little padding."""
    tokens = np.array([len(text.encode()) for text in texts]) / BYTES_PER_TOKEN + 2
    waiting = np.argsort(-tokens, kind="stable")
    while len(waiting):
        longest = tokens[waiting[0]]
        cost = max(min(longest, most_tokens), longest / READ_TOKENS_PER_TOKEN)
        count = max(int(tokens_per_pass / cost), 1)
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
