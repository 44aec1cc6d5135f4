"""The kernel of the live site, which runs in Pyodide. book/web/worker.js brings it each message.

ipykernel needs sockets and threads, so this answers Jupyter's requests from a bare IPython shell.
"""

import io
import json
import sys
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import comm
from comm.base_comm import BaseComm
from IPython.core import page as pager
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.utils.tokenutil import line_at_cursor, token_at_cursor
from traitlets.config import Config

from ukernel import host
from ukernel.interrupts import InterruptHandler
from ukernel.ir.errors import InvalidRequest
from ukernel.kernel import replies
from ukernel.kernel.replies import Reply

# As the lessons have it, with no version, or opening one would count as changing it.
_LANGUAGE = {
    "name": "python",
    "mimetype": "text/x-python",
    "codemirror_mode": {"name": "ipython", "version": 3},
    "pygments_lexer": "ipython3",
    "nbconvert_exporter": "python",
    "file_extension": ".py",
}
# A message for each line would freeze the page under a loop that prints.
_SECONDS_BETWEEN_PRINTS = 0.1


def _send(kind: str, content: Reply, metadata: Reply | None = None) -> None:
    if kind != "stream":
        sys.stdout.flush()
        sys.stderr.flush()
    message = {"type": kind, "content": content, "metadata": metadata or {}}
    host.page().send(json.dumps(message, default=_as_text, allow_nan=False))


def _as_text(value: object) -> str:
    return b64encode(value).decode() if isinstance(value, bytes) else str(value)


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, name: str) -> None:
        self.name = name
        self._waiting: list[str] = []
        self._sent_at = 0.0

    def write(self, text: str) -> int:
        self._waiting.append(text)
        if "\n" in text and time.monotonic() > self._sent_at + _SECONDS_BETWEEN_PRINTS:
            self.flush()
        return len(text)

    def flush(self) -> None:
        if text := "".join(self._waiting):
            self._waiting, self._sent_at = [], time.monotonic()
            _send("stream", {"name": self.name, "text": text})


class _Displays(DisplayPublisher):
    def publish(self, data: Any, metadata: Any = None, *_: Any, **options: Any) -> None:
        kind = "update_display_data" if options.get("update") else "display_data"
        transient = options.get("transient") or {}
        _send(kind, {"data": data, "metadata": metadata or {}, "transient": transient})

    def clear_output(self, wait: bool = False) -> None:
        _send("clear_output", {"wait": wait})


class _Results(DisplayHook):
    def write_output_prompt(self) -> None:
        """The page draws it."""

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        content = {"data": format_dict, "metadata": md_dict or {}}
        _send("execute_result", content | {"execution_count": self.prompt_count})

    def finish_displayhook(self) -> None:
        self._is_active = False


class _Comm(BaseComm):
    def publish_msg(
        self,
        msg_type: str,
        data: Any = None,
        metadata: Any = None,
        buffers: Any = None,
        **keys: Any,
    ) -> None:
        if buffers:
            raise InvalidRequest(host.needs_installing("a widget with binary data"))
        _send(msg_type, {"comm_id": self.comm_id, "data": data or {}, **keys}, metadata)


class _Shell(replies.ShortErrors):
    # That of the cell that is running.
    error: Reply

    def _showtraceback(self, etype: Any, evalue: BaseException, stb: list[str]) -> None:
        self.error = {"ename": etype.__name__, "evalue": str(evalue), "traceback": stb}
        _send("error", self.error)

    def system(self, cmd: str) -> None:
        raise InvalidRequest(host.needs_installing("a shell command"))


class _Z3Finder:
    """Downloads Z3 when it is first imported, which many lessons never do."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != "z3":
            return None
        if not host.page().fetch_z3():
            raise InvalidRequest("the solver could not be downloaded. Are you online?")
        invalidate_caches()
        return PathFinder.find_spec(name)


class Kernel:
    def __init__(self) -> None:
        sys.meta_path.append(_Z3Finder())
        comm.create_comm = _Comm
        config = Config(HistoryManager={"enabled": False}, Completer={"use_jedi": False})
        self._shell = _Shell.instance(
            config=config, displayhook_class=_Results, display_pub_class=_Displays
        )
        self._shell.set_hook("show_in_pager", pager.as_hook(pager.display_page), 99)
        self._magics = replies.equip(self._shell)
        # The notebook's folder comes last, or a learner's random.py would hide Python's own.
        sys.path[:] = [*filter(None, sys.path), ""]
        sys.stdout, sys.stderr = _Stream("stdout"), _Stream("stderr")
        self._answers: dict[str, Callable[[Reply], Reply]] = {
            "kernel_info": self._describe,
            "execute": self._execute,
            "complete": self._complete,
            "inspect": self._inspect,
            "is_complete": self._is_complete,
            "comm_info": self._list_comms,
            "history": lambda request: {"history": []},
        }
        # It stays between requests: Python looks for an interrupt while it answers any of them.
        work = _Shell.run_code, BaseComm.handle_msg
        self._interrupts = InterruptHandler(within=[each.__code__ for each in work])
        self._interrupts.install()

    def handle(self, text: str) -> None:
        message = json.loads(text)
        kind = message["header"]["msg_type"]
        self._interrupts.is_waiting = False
        if kind in ("comm_open", "comm_msg", "comm_close"):
            with suppress(KeyboardInterrupt):
                getattr(comm.get_comm_manager(), kind)(None, None, message | {"buffers": []})
            sys.stdout.flush()
        elif answer := self._answers.get(subject := kind.removesuffix("_request")):
            try:
                reply = answer(message["metadata"] | message["content"])
            except Exception as error:
                # The page would take it for the end of Python, and start another.
                named = {"ename": type(error).__name__, "evalue": str(error)}
                reply = {"status": "error", "traceback": [], **named}
            _send(f"{subject}_reply", {"status": "ok"} | reply)

    def _describe(self, request: Reply) -> Reply:
        return {
            "protocol_version": "5.3",
            "implementation": "ukernel",
            "language_info": _LANGUAGE,
            "banner": replies.BANNER,
            "help_links": [],
        }

    def _execute(self, request: Reply) -> Reply:
        shell, code, silent = self._shell, request["code"], request.get("silent", False)
        count = {"execution_count": shell.execution_count}
        if not silent:
            _send("execute_input", {"code": code, **count})
        shell.error = {"ename": "Error", "evalue": "", "traceback": []}
        # A file may have come from the page since the last import.
        PathFinder.invalidate_caches()
        is_kept = request.get("store_history", not silent)
        done = shell.run_cell(code, is_kept, silent, cell_id=request.get("cellId"))
        outcome = {} if done.success else {"status": "error", **shell.error}
        return {"user_expressions": {}, "payload": [], **count, **outcome}

    def _complete(self, request: Reply) -> Reply:
        code, cursor = request["code"], request["cursor_pos"]
        if reply := replies.completion(self._magics, code, cursor):
            return reply
        line, start = line_at_cursor(code, cursor)
        typed, matches = self._shell.complete("", line, cursor - start)
        return replies.offering(list(matches), cursor - len(typed), cursor)

    def _inspect(self, request: Reply) -> Reply:
        code, cursor = request["code"], request["cursor_pos"]
        if reply := replies.inspection(self._magics, code, cursor):
            return reply
        with suppress(KeyError):
            name, detail = token_at_cursor(code, cursor), request.get("detail_level", 0)
            return replies.explaining(self._shell.object_inspect_mime(name, detail))
        return replies.explaining({})

    def _is_complete(self, request: Reply) -> Reply:
        if reply := replies.completeness(self._magics, request["code"]):
            return reply
        status, indent = self._shell.check_complete(request["code"])
        return {"status": status, "indent": indent}

    def _list_comms(self, request: Reply) -> Reply:
        comms, wanted = comm.get_comm_manager().comms, request.get("target_name")
        targets = {key: each.target_name for key, each in comms.items()}
        kept = {key: name for key, name in targets.items() if wanted in (None, name)}
        return {"comms": {key: {"target_name": name} for key, name in kept.items()}}
