"""Clocks, child processes, and the rows that every part reports."""

from __future__ import annotations

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ROOT = Path(__file__).parent.parent
UKERNEL = (sys.executable, "-m", "ukernel")


@dataclass(frozen=True)
class Options:
    # Only so many cases of each family, passes and lessons, and smaller problems.
    limit: int | None = None
    # CPU time suffers less from other work on the machine than the clock on the wall.
    cpu: bool = False

    def now(self) -> float:
        if not self.cpu:
            return time.perf_counter()
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    def timed(self, work: Callable[[], T]) -> tuple[float, T]:
        start = self.now()
        result = work()
        return self.now() - start, result

    def best(self, work: Callable[[], T], times: int = 3) -> tuple[float, T]:
        runs = [self.timed(work) for _ in range(1 if self.limit else times)]
        return min(runs, key=lambda run: run[0])


@dataclass(frozen=True)
class Row:
    measure: str
    result: str
    target: str = ""
    # None where there is no target, or nothing to compare with.
    met: bool | None = None


@dataclass
class Results:
    rows: list[Row] = field(default_factory=list)
    # Sections of Markdown, which follow the table.
    details: list[str] = field(default_factory=list)
    # Wrong answers. Unlike a missed target, any of these fails the run.
    faults: list[str] = field(default_factory=list)


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, capture_output=True, text=True, cwd=ROOT).stdout


def in_new_process(work: Callable[..., T], *arguments: object) -> T:
    """Nothing that was measured before has warmed its caches, or raised its peak of memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell).replace("|", "\\|") for cell in row] for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *cells)]
    return "\n".join([f"### {title}", "", *(lines if rows else ["None."])])
