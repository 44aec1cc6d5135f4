"""Holds each user to `mem_limit`, which JupyterHub's own local spawner only announces."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import psutil
from jupyterhub.spawner import LocalProcessSpawner
from traitlets import Integer


class MemoryLimitedSpawner(LocalProcessSpawner):
    """The system limits each process (see `__main__`), and this limits their sum."""

    poll_interval = Integer(1, help="Seconds between two looks at a user's memory.").tag(
        config=True
    )

    async def poll(self) -> int | None:
        status: int | None = await super().poll()
        if status is None and self.mem_limit:
            self._end_the_largest()
        return status

    def _end_the_largest(self) -> None:
        """As many as it takes. The server stays, so that the notebooks can be saved."""
        with suppress(psutil.NoSuchProcess):
            sizes = {each: _own_memory(each) for each in _descendants(self.pid)}
            server = _own_memory(psutil.Process(self.pid))
            while sizes and server + sum(sizes.values()) > self.mem_limit:
                largest = max(sizes, key=sizes.__getitem__)
                self.log.warning(
                    "%s is over the memory limit: ending process %i, of %i MB",
                    self.user.name,
                    largest.pid,
                    sizes.pop(largest) >> 20,
                )
                largest.kill()


def _own_memory(process: psutil.Process) -> int:
    """Libraries do not count, since the whole class shares one copy."""
    try:
        memory = process.memory_info()
    except psutil.NoSuchProcess:
        return 0
    return int(memory.rss - memory.shared)


def _descendants(pid: int) -> Iterator[psutil.Process]:
    children, waiting = _children_by_parent(int(time.monotonic())), [pid]
    while waiting:
        for child in children.get(waiting.pop(), ()):
            waiting.append(child.pid)
            yield child


@lru_cache(maxsize=1)
def _children_by_parent(second: int) -> dict[int, list[psutil.Process]]:
    """One look at the machine's processes each second serves all users."""
    children = defaultdict(list)
    for process in psutil.process_iter(["ppid"]):
        children[process.info["ppid"]].append(process)
    return children
