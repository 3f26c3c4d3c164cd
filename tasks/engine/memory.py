"""Freeing memory early takes time, which only a large run needs to spend."""

import pyarrow as pa

MUCH_MEMORY = 100 * 2**20


def has_used_much_memory() -> bool:
    return bool(pa.default_memory_pool().max_memory() > MUCH_MEMORY)
