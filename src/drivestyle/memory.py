"""The memory allocator, set up for many short-lived arrays."""

from functools import cache

KEPT_BYTES = 16_000_000


@cache
def keep_freed_pages() -> None:
    """Once glibc has freed a block this large, it keeps the pages of smaller ones.

    Without that, each trip or window of a finely sampled log waits for its pages to be mapped
    again. The block is never touched, so it costs no memory.
    """
    bytes(KEPT_BYTES)
