"""Spreads the files of a folder over several processes."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from threading import Thread
from typing import TypeVar

from ukernel.ir.errors import InvalidRequest

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_in_order(
    work: Callable[[_Item], _Result], items: Sequence[_Item], jobs: int
) -> Generator[_Result]:
    """Like `map`. No worker outlives the iteration, however that ends."""
    others = multiprocessing.active_children()
    pool = ProcessPoolExecutor(jobs, initializer=_start_worker)
    try:
        for result in [pool.submit(work, item) for item in items]:
            yield result.result()
    except BrokenExecutor:
        message = "a process ended suddenly, perhaps for lack of memory. Try --jobs 1."
        raise InvalidRequest(message) from None
    finally:
        # The pool would let each worker finish its file, which may take long.
        for worker in set(multiprocessing.active_children()) - set(others):
            worker.kill()
        pool.shutdown()


def _start_worker() -> None:
    # The terminal sends Ctrl-C to every process, and the parent answers for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
