"""Calling Python that a learner wrote, so that whatever goes wrong points at their line.

Also what that code is written with besides the editor: verifier rules, and the pattern `Op`.
"""

import linecache
import sys
import traceback
from collections.abc import Callable, Sequence
from inspect import currentframe, signature, unwrap
from types import CodeType, FrameType
from typing import Any, cast

from ukernel.api.literals import unique_literals
from ukernel.ir import nodes
from ukernel.ir.errors import InvalidProgram, InvalidRequest, UkernelError
from ukernel.ir.nodes import Module
from ukernel.rewriting.work import STEPS_PER_LINE, OutOfWork, PassStopped, spend
from ukernel.views.diagnostics import breakage_view
from ukernel.views.drawn import Drawn, Page


class LearnersCode:
    """A learner's function. An exception in it, or a bad answer from it, quotes its line."""

    def __init__(self, function: Callable[..., object], decorator: str, *parameters: str) -> None:
        try:
            self._code: CodeType = unwrap(function).__code__
            self._globals = unwrap(function).__globals__
            signature(function).bind(*parameters)
        except (AttributeError, TypeError):
            heading = f"def my_pass({', '.join(parameters)}):"
            message = f"@ukernel.{decorator} goes above a function like {heading}"
            raise InvalidRequest(message) from None
        self.function, self.name = function, function.__name__
        # The line at which the latest call returned.
        self.returned_at = self._code.co_firstlineno

    def __call__(self, *arguments: object) -> object:
        # To blame a bad return value we need the line of the `return`, which no traceback has.
        # A profile hook sees it. A real profiler keeps its place.
        # Likewise a trace hook counts the lines that run, unless a debugger or the hunter has one.
        listens, counts = sys.getprofile() is None, sys.gettrace() is None
        try:
            if listens:
                sys.setprofile(self._note_return)
            if counts:
                sys.settrace(self._count_lines)
            return self.function(*arguments)
        except (Exception, OutOfWork) as error:
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if self._is_theirs(frame)]
            line = lines[-1] if lines else None
            if isinstance(error, OutOfWork):
                message = f"the pass was stopped here: {error} Does a loop never end?"
                raise PassStopped(self.fault(message, line).message) from None
            is_ours = isinstance(error, UkernelError)
            message = str(error) if is_ours else f"{type(error).__name__}: {error}"
            raise self.fault(message, line) from None
        finally:
            if listens:
                sys.setprofile(None)
            if counts:
                sys.settrace(None)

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

    def _count_lines(self, frame: FrameType, event: str, value: object) -> Any:
        # A helper from another cell has another file's name, but the same globals.
        if event == "call" and frame.f_globals is not self._globals:
            return None
        spend(STEPS_PER_LINE)
        return self._count_lines

    def _note_return(self, frame: FrameType, event: str, value: object) -> None:
        if event == "return" and frame.f_code is self._code:
            self.returned_at = frame.f_lineno


class VerifierRule:
    def __init__(self, judge: Callable[[nodes.Op], str | None]) -> None:
        self._code = LearnersCode(judge, "verifier_rule", "op")

    def _enforce(self, module: Module) -> None:
        for function in module.functions.values():
            with unique_literals(function):
                for op in function.body.walk():
                    self._judge(op)

    def _judge(self, op: nodes.Op) -> None:
        objection = self._code(op)
        if objection is None:
            return
        if not isinstance(objection, str) or not objection.strip():
            raise self._code.fault(f"a rule returns a message or None, not {objection!r}.")
        message = f"{objection.strip().rstrip('.')} (your rule {self._code.name})."
        raise InvalidProgram(message, op.position)

    def __repr__(self) -> str:
        return f"<verifier rule {self._code.name}>"


RuleChoice = VerifierRule | Sequence[VerifierRule]


def verifier_rule(judge: Callable[[nodes.Op], str | None], /) -> VerifierRule:
    """Make a rule of `judge(op)`, which returns why the op is invalid, or None.

    `parse` and `apply` take it as `rules=`, and show it every op of every function.
    """
    return VerifierRule(judge)


def rules_in(given: object) -> list[VerifierRule]:
    rules = list(given) if isinstance(given, list | tuple) else [given]
    for rule in rules:
        if not isinstance(rule, VerifierRule):
            name = getattr(rule, "__name__", repr(rule))
            raise InvalidRequest(f"{name} is not a rule. Put @ukernel.verifier_rule above one.")
    return cast("list[VerifierRule]", rules)


class InvalidResult(InvalidRequest):
    """A pass was given valid IR, and left invalid IR."""

    def __init__(self, name: str, before: str, after: str, error: InvalidProgram) -> None:
        quoted = f"\n    {error._quoted_line.strip()}" if error._quoted_line else ""
        super().__init__(
            f"{name} leaves invalid IR: {error.message} The IR that it was given is valid.{quoted}"
        )
        self._view: Drawn = Page(breakage_view(name, before, after, error.line, error.message))


class _MatchesResultsToo(type):
    """Lets the pattern `Op(...)` match the value that an op defines, as LLVM's m_Add does."""

    def __instancecheck__(cls, subject: object) -> bool:
        return isinstance(subject.op if isinstance(subject, nodes.Value) else subject, nodes.Op)


class Op(metaclass=_MatchesResultsToo):
    """Matches an op by its meaning, in any language, or a value that such an op makes:

    case Op("sub", (Op("add", (x, y)), z)) if z is y: ...
    case Op("icmp", (x, Constant(0)), predicate="eq"): ...
    """

    __match_args__ = ("meaning", "operands")

    def __init__(self, *arguments: object, **attributes: object) -> None:
        raise TypeError("Op(...) is a pattern for `case`. To make an op, write build.add(x, y)")
