"""Graph layout: DOT to SVG, by Graphviz's `dot`, or by its copy in pygraphviz or in the page."""

import atexit
import json
import re
import subprocess
import sys
from contextlib import suppress
from functools import cache, lru_cache
from html import unescape
from importlib.util import find_spec
from threading import Lock

from ukernel.host import IN_BROWSER, find_program, page
from ukernel.ir.errors import InvalidRequest
from ukernel.views.graphs.dot import INK
from ukernel.views.highlighting import marked_up

# In a process of its own, Graphviz can neither write font warnings into a cell nor bring the kernel
# down. The process stays, since starting it takes ten times as long as a layout.
_SERVE = """
import json, sys, pygraphviz
for line in sys.stdin:
    svg = pygraphviz.AGraph(string=json.loads(line)).draw(format="svg", prog="dot")
    print(json.dumps(svg.decode()), flush=True)
"""
_one_at_a_time = Lock()
_USUAL_SIZE = 'font-size="10.00"'
_PAPER = '<rect width="100%" height="100%" rx="5" fill="#fff"/>'
_TOKEN = (
    r"""(?P<name>[%^@](?:"[^"]*"|[\w.$#-]+))|(?P<undef>\bundef\b)|(?P<poison>\bpoison\b)"""
    r"|(?P<op>(?:(?<==\s)|(?<=^\W\s)|^)[a-z][\w.]*)"
)


class NoLayout(InvalidRequest):
    """There is no picture, and the message says why."""


@lru_cache(maxsize=256)
def lay_out(dot: str) -> str:
    svg = page().lay_out(dot) if IN_BROWSER else _by_installed_graphviz(dot)
    if "</svg>" not in svg:
        raise NoLayout("Graphviz could not draw this graph.")
    return _tidied(svg.replace("\r\n", "\n"))


def _by_installed_graphviz(dot: str) -> str:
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
    return svg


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


def _tidied(svg: str) -> str:
    """Strip Graphviz's comments and repeated attributes, and add a style sheet."""
    svg = svg[svg.index("<svg") :]
    svg = re.sub(r'<!--.*?-->|<title>.*?</title>|(?<=<g) id="\w+" class="\w+"', "", svg, flags=re.S)
    svg = re.sub(r"(?<=>)\s*\n\s*(?=<)", "", svg)
    svg = re.sub(r'font-family="Courier[^"]*"', 'class="code"', svg)
    svg = re.sub(r' font-family="Arial[^"]*"', "", svg)
    svg = re.sub(
        rf' (xml:space="preserve"|text-anchor="start"|{_USUAL_SIZE}|fill="{INK}")', "", svg
    )
    svg = svg.replace("<g", f'<g {_USUAL_SIZE} fill="{INK}"', 1)
    svg = re.sub(r'<polygon fill="white"[^>]*>', "", svg, count=1)
    svg = re.sub(r'(class="code"[^>]*>)([^<]*)', lambda line: line[1] + _colored(line[2]), svg)
    style = (
        "<style>text{font-family:Arial,'Liberation Sans',Helvetica,sans-serif}"
        ".code{font-family:Menlo,'DejaVu Sans Mono','Liberation Mono','Courier New',monospace}"
        ".name{fill:#1a5aa8}.op{font-weight:bold}"
        ".undef{fill:#855000;font-weight:bold}.poison{fill:#7830b0;font-weight:bold}</style>"
    )
    return svg.replace(">", ">" + style + _PAPER, 1)


def _colored(code: str) -> str:
    """Colors are added after layout. Graphviz would place each colored word by its own guess at
    the font's widths, and leave gaps."""
    return marked_up(
        unescape(code), _TOKEN, lambda kind, text: f'<tspan class="{kind}">{text}</tspan>'
    )
