"""Tells JupyterLab how far long work has come. The extension in extension/ draws the bar.

Reports travel on a comm and are never outputs, so a slow machine stores the same notebook as a
fast one.
"""

import time
from contextvars import copy_context
from threading import Lock, Timer

import comm
from comm.base_comm import BaseComm
from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell

from ukernel.engines.budget import progress
from ukernel.host import IN_BROWSER

_TARGET = "ukernel.progress"
_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_REPORTS = 0.1


class ProgressBar:
    """The bar of one cell. It opens a second after the first report, unless closed by then."""

    def __init__(self) -> None:
        self._state: dict[str, object] = {}
        self._comm: BaseComm | None = None
        self._timer: Timer | None = None
        self._closed = False
        self._sent_at = 0.0
        self._lock = Lock()

    def report(self, task: str, fraction: float) -> None:
        # When one task is done, nothing is known of the next.
        known = fraction < 1
        self._state = {"task": task if known else "Working", "fraction": fraction if known else 0}
        if IN_BROWSER and self._comm is None:
            # There no timer runs beside the work. book/web/plugins.js hides the bar for a second.
            self._open()
        elif self._timer is None and self._comm is None:
            # A timer, because one step of the work may be long. The context says which cell runs.
            self._timer = Timer(_QUIET_SECONDS, copy_context().run, [self._open])
            self._timer.daemon = True
            self._timer.start()
        elif self._comm and time.monotonic() - self._sent_at > _SECONDS_BETWEEN_REPORTS:
            self._sent_at = time.monotonic()
            self._comm.send(self._state)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._timer:
                self._timer.cancel()
            if self._comm:
                self._comm.close()
                self._comm = None

    def _open(self) -> None:
        with self._lock:
            if not self._closed:
                # A kernel may replace this function after we are imported.
                self._comm = comm.create_comm(target_name=_TARGET, data=self._state)


def show_progress(shell: InteractiveShell) -> None:
    bars: list[ProgressBar] = []

    def before_cell(info: ExecutionInfo) -> None:
        # Editors say which cell they run. Batch tools do not, and some warn of unknown comms.
        if info.cell_id:
            bars.append(ProgressBar())
            progress.set(bars[-1].report)

    def after_cell(result: object) -> None:
        while bars:
            bars.pop().close()

    shell.events.register("pre_run_cell", before_cell)
    shell.events.register("post_run_cell", after_cell)
