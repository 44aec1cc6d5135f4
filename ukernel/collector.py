"""Keeps Python's garbage collector from pausing a process of ours, or slowing a large program."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def spare_what_is_loaded() -> None:
    """What is imported lasts to the end, so the collector need not look at it again."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


@contextmanager
def collector_paused() -> Iterator[None]:
    """While a large IR is built, the collector would go through it again and again, in vain."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()
