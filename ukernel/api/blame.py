"""Turns whatever goes wrong in a learner's pass into a message that points at their line."""

from __future__ import annotations

import linecache
import sys
import traceback
from collections.abc import Callable
from inspect import currentframe, signature, unwrap
from types import CodeType, FrameType

from ukernel.ir.errors import InvalidRequest, UkernelError


class LearnersCode:
    """A function that a learner wrote, called with care."""

    def __init__(self, function: Callable[..., object], decorator: str, *parameters: str) -> None:
        try:
            self._code: CodeType = unwrap(function).__code__
            signature(function).bind(*parameters)
        except (AttributeError, TypeError):
            raise InvalidRequest(
                f"@{decorator} goes above a function like def my_pass({', '.join(parameters)})."
            ) from None
        self.function, self.name = function, function.__name__
        # The line at which the latest call returned.
        self.returned_at = self._code.co_firstlineno

    def __call__(self, *arguments: object) -> object:
        # A return leaves no traceback, so listen for it, unless a profiler is listening already.
        listens = sys.getprofile() is None
        try:
            if listens:
                sys.setprofile(self._note_return)
            return self.function(*arguments)
        except Exception as error:
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if self._is_theirs(frame)]
            is_ours = isinstance(error, UkernelError)
            message = str(error) if is_ours else f"{type(error).__name__}: {error}"
            raise self.fault(message, lines[-1] if lines else None) from None
        finally:
            if listens:
                sys.setprofile(None)

    @property
    def running_line(self) -> int | None:
        """The learner's line that led to the code that is running now."""
        frames = traceback.walk_stack(currentframe())
        return next((line for frame, line in frames if self._is_theirs(frame)), None)

    def fault(self, message: str, line: int | None = None) -> InvalidRequest:
        """By default, the fault of the line that returned."""
        line = line or self.returned_at
        text = linecache.getline(self._code.co_filename, line).strip()
        return InvalidRequest(f"{self.name}, line {line}: {message}\n    {text}".rstrip())

    def _is_theirs(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename == self._code.co_filename

    def _note_return(self, frame: FrameType, event: str, value: object) -> None:
        if event == "return" and frame.f_code is self._code:
            self.returned_at = frame.f_lineno
