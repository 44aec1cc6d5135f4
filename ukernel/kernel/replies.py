"""What both kernels, the installed one and the one in the browser, add to IPython's answers.

Where a function returns None, the text is Python, and IPython answers.
"""

import gc
import re
import sys
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from ukernel.collector import spare_what_is_loaded
from ukernel.interrupts import forget_frames
from ukernel.kernel import magics
from ukernel.kernel.cells import open_braces, split_header
from ukernel.kernel.command import no_such_command
from ukernel.kernel.completion import complete, explain
from ukernel.views.html import to_html
from ukernel.views.text import to_text

BANNER = "ukernel: a cell holds LLVM IR, MLIR or Python. %help lists the commands.\n"

Reply = dict[str, Any]


class ShortErrors(InteractiveShell):
    def showtraceback(self, exc_tuple: Any = None, *args: Any, **kwargs: Any) -> None:
        error = exc_tuple[1] if exc_tuple else sys.exception()
        if isinstance(error, KeyboardInterrupt):
            forget_frames(error)
            gc.collect()
            exc_tuple = (KeyboardInterrupt, magics.Interrupted(), None)
        elif isinstance(error, UsageError) and (
            name := re.search("`(%.*?)` not found", str(error))
        ):
            # IPython would only write a warning, which no test of a notebook notices.
            missing = no_such_command(name[1])
            exc_tuple = (type(missing), missing, None)
        super().showtraceback(exc_tuple, *args, **kwargs)


def equip(shell: InteractiveShell) -> magics.Magics:
    # Otherwise an undefined Python name such as `graph` would run the command.
    shell.automagic = shell.magics_manager.auto_magic = False
    loaded = magics.load(shell, detect_ir=True)
    spare_what_is_loaded()
    return loaded


def completion(ours: magics.Magics, code: str, cursor: int) -> Reply | None:
    found = complete(ours.session, code, cursor, ours.claims(code))
    return None if found is None else offering(found.matches, cursor - len(found.typed), cursor)


def offering(matches: list[str], start: int, end: int) -> Reply:
    place = {"cursor_start": start, "cursor_end": end}
    return {"status": "ok", "matches": matches, **place, "metadata": {}}


def inspection(ours: magics.Magics, code: str, cursor: int) -> Reply | None:
    is_ir = ours.claims(code)
    view = explain(code, cursor, is_ir)
    if view is None and not is_ir:
        return None
    return explaining({"text/plain": to_text(view), "text/html": to_html(view)} if view else {})


def explaining(data: dict[str, str]) -> Reply:
    return {"status": "ok", "found": bool(data), "data": data, "metadata": {}}


def completeness(ours: magics.Magics, code: str) -> Reply | None:
    if not ours.claims(code):
        return None
    depth = open_braces(code)
    if depth < 0:
        return {"status": "invalid"}
    # In a console, a @src waits for its @tgt, unless a blank line ends it.
    waits = "@src" in code and "@tgt" not in code and not code.endswith("\n")
    if depth > 0 or waits or not split_header(code)[1].strip():
        return {"status": "incomplete", "indent": "  " * depth}
    return {"status": "complete"}
