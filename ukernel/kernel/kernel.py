"""The kernel: IPython's own, so that Python and widgets work, with cells of IR added."""

from threading import current_thread, main_thread
from typing import Any

from comm.base_comm import BaseComm
from ipykernel.ipkernel import IPythonKernel
from ipykernel.zmqshell import ZMQInteractiveShell
from traitlets import Type

from ukernel.interrupts import InterruptHandler
from ukernel.kernel import replies


class Shell(replies.ShortErrors, ZMQInteractiveShell):
    pass


class Kernel(IPythonKernel):
    implementation = "ukernel"
    banner = replies.BANNER
    shell_class = Type(Shell)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        assert self.shell is not None
        self._magics = replies.equip(self.shell)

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
        return replies.completion(self._magics, code, cursor) or super().do_complete(code, cursor)

    def do_inspect(self, code: str, cursor_pos: int, *args: Any, **kwargs: Any) -> Any:
        reply = replies.inspection(self._magics, code, cursor_pos)
        return reply or super().do_inspect(code, cursor_pos, *args, **kwargs)

    def do_is_complete(self, code: str) -> Any:
        return replies.completeness(self._magics, code) or super().do_is_complete(code)
