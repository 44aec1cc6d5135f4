"""Spreads checks over several processes, and gives their results in order."""

import multiprocessing
import os
import pickle
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from threading import Thread
from typing import Any, TypeVar

from ukernel.collector import spare_what_is_loaded
from ukernel.views import advice

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Job = tuple[Callable[[Any], Any], Sequence[Any]]


def in_processes(
    work: Callable[[_Item], _Result],
    items: Sequence[_Item],
    lost: Callable[[_Item, str], _Result],
    count: int,
    note_done: Callable[[int], None],
) -> Generator[_Result]:
    """Like `map`. No worker outlives the iteration, however that ends.

    If a worker dies, `lost` is told its item and why, and another worker takes its place. The
    standard pools would give up every item then, or wait forever.
    """
    pool, results = _Pool((work, items)), dict[int, _Result]()
    try:
        pool.grow(count)
        for index in range(len(items)):
            while index not in results:
                for at, result, trouble in pool.finished():
                    results[at] = lost(items[at], trouble) if trouble else result
                note_done(index + len(results))
            yield results.pop(index)
    finally:
        pool.close()


class _Pool:
    """Each worker is given all the items once, and after that only the index of its next one."""

    def __init__(self, job: _Job) -> None:
        # A fork inherits the job. Any other worker is sent it once it has started, so that the
        # workers start side by side.
        is_forked = multiprocessing.get_start_method() == "fork"
        self._inherited = job if is_forked else None
        self._sent = b"" if is_forked else pickle.dumps(job)
        self._left = list(reversed(range(len(job[1]))))
        self._workers: dict[Connection, multiprocessing.Process] = {}
        self._busy: dict[Connection, int] = {}

    def grow(self, count: int) -> None:
        for line in [self._start() for _ in range(count)]:
            if self._sent:
                with suppress(OSError):
                    line.send_bytes(self._sent)
            self._assign(line)

    def finished(self) -> list[tuple[int, Any, str]]:
        """Waits for results. Each comes with its index, and with what went wrong if it is lost."""
        found, ready = list[tuple[int, Any, str]](), wait(list(self._busy))
        for line in [line for line in self._busy if line in ready]:
            index = self._busy.pop(line)
            try:
                result = line.recv()
            except (EOFError, OSError):
                found.append((index, None, _cause_of_death(self._end(line))))
                self.grow(min(1, len(self._left)))
            else:
                found.append((index, result, ""))
                self._assign(line)
        return found

    def close(self) -> None:
        for worker in self._workers.values():
            worker.kill()
        for line in list(self._workers):
            self._end(line)

    def _start(self) -> Connection:
        ours, theirs = multiprocessing.Pipe()
        worker = multiprocessing.Process(target=_serve, args=(theirs, self._inherited), daemon=True)
        with theirs:
            worker.start()
            self._workers[ours] = worker
        return ours

    def _assign(self, line: Connection) -> None:
        if self._left:
            self._busy[line] = self._left.pop()
            # If the worker is dead, that shows when its result is read.
            with suppress(OSError):
                line.send(self._busy[line])

    def _end(self, line: Connection) -> int:
        worker = self._workers.pop(line)
        worker.join()
        line.close()
        return worker.exitcode or 0


def _cause_of_death(status: int) -> str:
    how = f"by signal {-status}" if status < 0 else f"with status {status}"
    return f"ended suddenly {how}, perhaps for lack of memory"


def _serve(line: Connection, job: _Job | None) -> None:
    # The terminal sends Ctrl-C to every process, and the parent answers for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    advice.address(advice.TERMINAL)
    with suppress(EOFError, ConnectionError):
        work, items = job or line.recv()
        spare_what_is_loaded()
        while True:
            line.send(work(items[line.recv()]))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
