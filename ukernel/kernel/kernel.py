"""The kernel: IPython's own, so that Python and widgets work, with cells of IR added."""

import gc
import re
import sys
from threading import current_thread, main_thread
from typing import Any

from comm.base_comm import BaseComm
from ipykernel.ipkernel import IPythonKernel
from ipykernel.zmqshell import ZMQInteractiveShell
from IPython.core.error import UsageError
from traitlets import Type

from ukernel.collector import spare_what_is_loaded
from ukernel.interrupts import InterruptHandler, forget_frames
from ukernel.kernel import magics
from ukernel.kernel.cells import open_braces, split_header
from ukernel.kernel.command import no_such_command
from ukernel.kernel.completion import complete, explain
from ukernel.views.html import to_html
from ukernel.views.text import to_text


class Shell(ZMQInteractiveShell):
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


class Kernel(IPythonKernel):
    implementation = "ukernel"
    banner = "ukernel: a cell holds LLVM IR, MLIR or Python. %help lists the commands.\n"
    shell_class = Type(Shell)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        assert self.shell is not None
        # Otherwise an undefined Python name such as `graph` would run the command.
        self.shell.automagic = self.shell.magics_manager.auto_magic = False
        self._magics = magics.load(self.shell, detect_ir=True)
        spare_what_is_loaded()

    def pre_handler_hook(self) -> None:
        # An interrupt in the kernel's own steps around these would leave a request unanswered.
        if current_thread() is main_thread():
            work = Shell.run_code, BaseComm.handle_msg
            self._interrupts = InterruptHandler(within=[each.__code__ for each in work])
            self._interrupts.install()

    def post_handler_hook(self) -> None:
        if current_thread() is main_thread():
            self._interrupts.remove()

    def do_complete(self, code: str, cursor_pos: int | None) -> Any:
        cursor = len(code) if cursor_pos is None else cursor_pos
        found = complete(self._magics.session, code, cursor, self._magics.claims(code))
        if found is None:
            return super().do_complete(code, cursor)
        return {
            "status": "ok",
            "matches": found.matches,
            "cursor_start": cursor - len(found.typed),
            "cursor_end": cursor,
            "metadata": {},
        }

    def do_inspect(self, code: str, cursor_pos: int, *args: Any, **kwargs: Any) -> Any:
        is_ir = self._magics.claims(code)
        view = explain(code, cursor_pos, is_ir)
        if view is None and not is_ir:
            return super().do_inspect(code, cursor_pos, *args, **kwargs)
        data = {"text/plain": to_text(view), "text/html": to_html(view)} if view else {}
        return {"status": "ok", "found": bool(view), "data": data, "metadata": {}}

    def do_is_complete(self, code: str) -> Any:
        if not self._magics.claims(code):
            return super().do_is_complete(code)
        depth = open_braces(code)
        if depth < 0:
            return {"status": "invalid"}
        # In a console, a @src waits for its @tgt, unless a blank line ends it.
        waits = "@src" in code and "@tgt" not in code and not code.endswith("\n")
        if depth > 0 or waits or not split_header(code)[1].strip():
            return {"status": "incomplete", "indent": "  " * depth}
        return {"status": "complete"}
