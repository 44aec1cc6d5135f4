"""Twenty students log in to one JupyterHub, and then all run the same lesson at once."""

from __future__ import annotations

import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import median

import psutil

from benchmarks.local_hub import Server, running_hub
from benchmarks.measuring import Options, Results, Row, duration

_STUDENTS = 20
_LESSON = "03-poison.ipynb"


@dataclass
class Session:
    kernel_start: float = 0
    cells: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def measure(options: Options) -> Results:
    """Always by the wall clock, since waiting for the others is what is measured."""
    if sys.platform != "linux":
        return Results([Row("A class", "not measured: the hub needs Linux")])
    names = [f"student{number}" for number in range(options.limit or _STUDENTS)]
    with running_hub(names) as hub, ThreadPoolExecutor(len(names)) as pool:
        idle = _megabytes(hub.process)
        started = time.perf_counter()
        servers = list(pool.map(hub.start_server, names))
        logging_in = time.perf_counter() - started
        running, peak, is_over = [pool.submit(_attend, each) for each in servers], 0.0, False
        while not is_over:
            # Seldom, since measuring memory takes time from the cells.
            is_over = not wait(running, timeout=3).not_done
            peak = max(peak, _megabytes(hub.process))
        sessions = [each.result() for each in running]
    cells = [seconds for session in sessions for seconds in session.cells]
    lessons = [sum(session.cells) for session in sessions]
    starts = [session.kernel_start for session in sessions]
    who = f"A class of {len(names)}"
    memory = f"{peak:,.0f} MB, or {(peak - idle) / len(names):.0f} MB for each student"
    rows = [
        Row(f"{who}: until every server is ready", duration(logging_in)),
        Row(f"{who}: a kernel's start", _spread(starts)),
        Row(f"{who}: all {len(sessions[0].cells)} cells of {_LESSON}", _spread(lessons)),
        Row(f"{who}: one cell", _spread(cells)),
        Row(f"{who}: peak memory, with the hub", memory),
    ]
    return Results(rows, faults=sorted({f for session in sessions for f in session.faults}))


def _attend(server: Server) -> Session:
    cells = server.ask("GET", f"api/contents/ukernel-lessons/{_LESSON}")["content"]["cells"]
    started = time.perf_counter()
    with server.kernel("ukernel-lessons") as kernel:
        kernel.run("pass")
        session = Session(time.perf_counter() - started)
        for number, cell in enumerate(cells, 1):
            if cell["cell_type"] == "code":
                started = time.perf_counter()
                messages = kernel.run(cell["source"])
                session.cells.append(time.perf_counter() - started)
                failed = any(message["msg_type"] == "error" for message in messages)
                if failed != ("raises-exception" in cell["metadata"].get("tags", ())):
                    session.faults.append(f"{_LESSON}, cell {number} fails on the hub")
    return session


def _megabytes(hub: psutil.Process) -> float:
    """The proportional set size, which counts a shared page once."""
    total = 0
    for process in (hub, *hub.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def _spread(times: list[float]) -> str:
    return f"median {duration(median(times))}; longest {duration(max(times))}"
