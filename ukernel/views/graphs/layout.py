"""Turns DOT into SVG, with Graphviz's `dot` or with the copy of it inside pygraphviz."""

from __future__ import annotations

import atexit
import json
import subprocess
import sys
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from threading import Lock

from ukernel.host import find_program
from ukernel.ir.errors import InvalidRequest
from ukernel.views.graphs.svg import tidied

# In a process of its own, Graphviz can neither write font warnings into a cell nor bring the kernel
# down. The process stays, since starting it takes ten times as long as a layout.
_SERVE = """
import json, sys, pygraphviz
for line in sys.stdin:
    svg = pygraphviz.AGraph(string=json.loads(line)).draw(format="svg", prog="dot")
    print(json.dumps(svg.decode()), flush=True)
"""
_one_at_a_time = Lock()


class NoLayout(InvalidRequest):
    """There is no picture, and the message says why."""


@lru_cache(maxsize=256)
def lay_out(dot: str) -> str:
    svg = ""
    if program := find_program("dot"):
        with suppress(OSError):
            done = subprocess.run([program, "-Tsvg"], input=dot.encode(), capture_output=True)
            svg = done.stdout.decode(errors="replace")
    if "</svg>" not in svg and find_spec("pygraphviz"):
        svg = _ask_pygraphviz(dot)
    elif not program:
        raise NoLayout("a picture needs Graphviz: run `pip install pygraphviz`, or install `dot`.")
    if "</svg>" not in svg:
        raise NoLayout(
            "Graphviz could not draw this graph. On Linux it needs libX11, libXrender and glib."
            " Installing its `dot` program may also help."
        )
    return tidied(svg.replace("\r\n", "\n"))


@cache
def _worker() -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    # -P keeps a learner's own json.py from being imported.
    command = [sys.executable, "-P", "-c", _SERVE]
    worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    atexit.register(_stop, worker)
    return worker


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:
        worker.kill()


def _ask_pygraphviz(dot: str) -> str:
    with _one_at_a_time:
        # An interrupt of the kernel also ends the worker.
        if _worker().poll() is not None:
            _worker.cache_clear()
        worker, svg = _worker(), ""
        assert worker.stdin and worker.stdout
        try:
            with suppress(OSError, ValueError):
                worker.stdin.write(json.dumps(dot).encode() + b"\n")
                worker.stdin.flush()
                svg = json.loads(worker.stdout.readline())
        finally:
            # An answer that comes late must not be taken for that of the next graph.
            if not svg:
                _stop(worker)
        return svg
