"""Raises KeyboardInterrupt only where the program can survive it.

Python raises it between almost any two steps. Inside Z3's bindings that upsets a reference count,
and the process dies later. Inside an import it leaves half a module, inside Jupyter's messaging
half a message, and inside a destructor it is printed and forgotten. So an interrupt that arrives
in such a call waits until the call returns.
"""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FrameType

# A call into one of these modules is always finished.
_DELICATE = ("z3.", "jupyter_client.session.", "ipykernel.iostream.")
# So are these functions if ukernel calls them. A user's own may never return.
_DELICATE_FROM_UKERNEL = {
    "_find_and_load",
    "import_module",
    "Thread.start",
    "_GeneratorContextManager.__enter__",
    "_GeneratorContextManager.__exit__",
}
# While an interrupt is being handled, another within this time is the same request.
_REPEAT_SECONDS = 3


class InterruptHandler:
    """With `within`, an interrupt also waits until one of those functions is running."""

    def __init__(self, within: Collection[CodeType] = ()) -> None:
        self.is_waiting = False
        self._within = within
        self._unfinished: FrameType | None = None
        self._raised_at = float("-inf")

    def install(self) -> None:
        """Raises ValueError outside the main thread, which alone is ever interrupted."""
        self._other_handler = signal.signal(signal.SIGINT, self)
        self._other_hook, sys.unraisablehook = sys.unraisablehook, self._on_unraisable

    def remove(self) -> None:
        signal.signal(signal.SIGINT, self._other_handler)
        if sys.unraisablehook == self._on_unraisable:
            sys.unraisablehook = self._other_hook
        if sys.getprofile() == self._watch:
            sys.setprofile(None)

    def __call__(self, number: int, frame: FrameType | None) -> None:
        is_recent = time.monotonic() < self._raised_at + _REPEAT_SECONDS
        is_repeat = is_recent and isinstance(sys.exception(), KeyboardInterrupt)
        if is_repeat or (self.is_waiting and frame and frame.f_globals is globals()):
            return
        self.is_waiting, self._unfinished = True, None
        self._raise_if_safe(frame)
        sys.setprofile(self._watch)

    def _on_unraisable(self, unraisable: sys.UnraisableHookArgs) -> None:
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            self.is_waiting, self._unfinished = True, sys._getframe()
            sys.setprofile(self._watch)
        else:
            self._other_hook(unraisable)

    def _watch(self, frame: FrameType, event: str, argument: object) -> None:
        """As a profiler, this sees every call and return while an interrupt waits."""
        if not self.is_waiting:
            sys.setprofile(None)
        elif self._unfinished is None:
            if event in ("call", "c_return"):
                self._raise_if_safe(frame)
        elif event == "return" and frame is self._unfinished:
            self._unfinished = None
            # An exception from these would be lost, or would skip the matching __exit__.
            if frame.f_code.co_name not in ("__del__", "_on_unraisable", "__enter__"):
                self._raise_if_safe(frame.f_back)

    def _raise_if_safe(self, frame: FrameType | None) -> None:
        is_within = not self._within
        while frame:
            is_within = is_within or frame.f_code in self._within
            if _is_delicate(frame):
                self._unfinished = frame
            frame = frame.f_back
        if is_within and self._unfinished is None:
            self._raised_at, self.is_waiting = time.monotonic(), False
            raise KeyboardInterrupt


def _is_delicate(frame: FrameType) -> bool:
    return _module_of(frame).startswith(_DELICATE) or (
        frame.f_code.co_qualname in _DELICATE_FROM_UKERNEL
        and _module_of(frame.f_back).startswith("ukernel.")
    )


def _module_of(frame: FrameType | None) -> str:
    return f"{frame.f_globals.get('__name__')}." if frame else ""


def take_over(within: Collection[CodeType] = ()) -> InterruptHandler | None:
    """A handler that is already there, ours or an application's own, stays in charge."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        with suppress(ValueError):
            (handler := InterruptHandler(within)).install()
            return handler
    return None


@contextmanager
def safe_interrupts() -> Iterator[None]:
    handler = take_over()
    try:
        yield
    finally:
        if handler:
            handler.remove()
            if handler.is_waiting:
                raise KeyboardInterrupt


def forget_frames(interrupt: BaseException) -> None:
    """An exception keeps alive all that the interrupted work had built."""
    interrupt.__traceback__ = interrupt.__context__ = None
