"""Keeps Python's garbage collector from pausing a process that is ours alone."""

import gc


def spare_what_is_loaded() -> None:
    """What is imported lasts to the end, so the collector need not look at it again."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
