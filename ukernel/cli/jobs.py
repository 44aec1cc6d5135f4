"""Runs the checks of a command, in one process or in several, with the same results."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from typing import TypeVar

from ukernel.api.checking import Task
from ukernel.engines.budget import progress
from ukernel.ir.errors import InvalidRequest, UkernelError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# A hard pair may take much memory in each process.
_MOST_BY_DEFAULT = 8
# Windows cannot wait for many more at once.
_MOST = 60


def jobs_for(options: Namespace) -> int:
    if options.jobs is not None:
        if options.jobs < 1:
            raise InvalidRequest(f"--jobs must be at least 1, not {options.jobs}.")
        return min(int(options.jobs), _MOST)
    # An application that calls `main` may not bear a fork.
    if not options.is_own_process:
        return 1
    if sys.platform == "linux":
        # A container or `taskset` may allow only some of the cores.
        return min(len(os.sched_getaffinity(0)), _MOST_BY_DEFAULT)
    return min(os.cpu_count() or 1, _MOST_BY_DEFAULT)


def map_in_order(
    work: Callable[[_Item], _Result],
    items: Sequence[_Item],
    lost: Callable[[_Item, str], _Result],
    jobs: int,
) -> Generator[_Result]:
    """Like `map`, with progress. `lost` stands in for `work` on an item whose process has died."""
    if len(items) < 2:
        yield from map(work, items)
        return
    if jobs > 1:

        def lost_at(index: int, trouble: str) -> _Result:
            return lost(items[index], trouble)

        indices = range(len(items))
        yield from spread(jobs, partial(_work_at, work, items), indices, len(items), lost_at)
        return
    note_done = _counting(len(items))
    # Each check reports progress of its own, which would hide that of the whole.
    listener = progress.set(lambda task, fraction: None)
    try:
        for count, item in enumerate(items, 1):
            yield work(item)
            note_done(count)
    finally:
        progress.reset(listener)


def spread(
    jobs: int,
    work: Callable[[_Item], _Result],
    items: Iterable[_Item],
    count: int,
    lost: Callable[[_Item, str], _Result],
) -> Generator[_Result]:
    """For `count` items that are small enough to send, and are each made when their turn comes."""
    from ukernel.cli.workers import in_processes

    return in_processes(work, items, lost, min(jobs, count), _counting(count))


def _work_at(work: Callable[[_Item], _Result], items: Sequence[_Item], index: int) -> _Result:
    return work(items[index])


def _counting(total: int) -> Callable[[int], None]:
    report = progress.get()
    report(f"Checked 0 of {total}", 0)
    return lambda count: report(f"Checked {count} of {total}", count / total)


def error_for_lost(task: Task | UkernelError, trouble: str) -> UkernelError:
    if isinstance(task, UkernelError):
        return task
    whose = f"@{task.subject}" if task.subject else "the module"
    return InvalidRequest(f"the process that checked {whose} {trouble}. Try --jobs 1.")
