"""Spreads checks over several processes, and gives their results in order."""

import multiprocessing
import os
import pickle
import signal
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from threading import Thread
from typing import Any, TypeVar

from ukernel.collector import spare_what_is_loaded
from ukernel.views import advice

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Work = Callable[[Any], Any]


def in_processes(
    work: Callable[[_Item], _Result],
    items: Iterable[_Item],
    lost: Callable[[_Item, str], _Result],
    count: int,
    note_done: Callable[[int], None],
) -> Generator[_Result]:
    """Like `map`. No worker outlives the iteration, however that ends.

    `work` reaches each worker once, and so may hold much. An item is taken only when a worker is
    free for it. If a worker dies, `lost` is told its item and why, and another takes its place. The
    standard pools would give up every item then, or wait forever.
    """
    pool, results, given = _Pool(work, items, lost), dict[int, _Result](), 0
    try:
        pool.grow(count)
        pool.assign()
        while pool.is_busy:
            results.update(pool.finished())
            pool.assign()
            note_done(given + len(results))
            while given in results:
                yield results.pop(given)
                given += 1
    finally:
        pool.close()


class _Pool:
    def __init__(self, work: _Work, items: Iterable[Any], lost: Callable[[Any, str], Any]) -> None:
        # A fork inherits the work. Any other worker is sent it once it has started, so that the
        # workers start side by side.
        is_forked = multiprocessing.get_start_method() == "fork"
        self._inherited = work if is_forked else None
        self._sent = b"" if is_forked else pickle.dumps(work)
        self._left, self._lost = enumerate(items), lost
        self._workers: dict[Connection, multiprocessing.Process] = {}
        # The number and the item of each worker that has one.
        self._busy: dict[Connection, tuple[int, Any]] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._busy)

    def grow(self, count: int) -> None:
        for line in [self._start() for _ in range(count)]:
            if self._sent:
                with suppress(OSError):
                    line.send_bytes(self._sent)

    def assign(self) -> None:
        """Gives an item to each worker that is free."""
        free = [line for line in self._workers if line not in self._busy]
        for line, (number, item) in zip(free, self._left, strict=False):
            self._busy[line] = number, item
            # If the worker is dead, that shows when its result is read.
            with suppress(OSError):
                line.send(item)

    def finished(self) -> Iterator[tuple[int, Any]]:
        """Waits for results, and gives each with the number of its item."""
        ready = wait(list(self._busy))
        for line in [line for line in self._busy if line in ready]:
            number, item = self._busy.pop(line)
            try:
                result = line.recv()
            except (EOFError, OSError):
                result = self._lost(item, _cause_of_death(self._end(line)))
                self.grow(1)
            yield number, result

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

    def _end(self, line: Connection) -> int:
        worker = self._workers.pop(line)
        worker.join()
        line.close()
        return worker.exitcode or 0


def _cause_of_death(status: int) -> str:
    how = f"by signal {-status}" if status < 0 else f"with status {status}"
    return f"ended suddenly {how}, perhaps for lack of memory"


def _serve(line: Connection, inherited: _Work | None) -> None:
    # The terminal sends Ctrl-C to every process, and the parent answers for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    advice.address(advice.TERMINAL)
    with suppress(EOFError, ConnectionError):
        work = inherited or line.recv()
        spare_what_is_loaded()
        while True:
            line.send(work(line.recv()))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
