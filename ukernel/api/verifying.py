"""A learner's own rules for the verifier, and what is said when a pass breaks any rule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

from ukernel.api.blame import LearnersCode
from ukernel.ir.errors import InvalidProgram, InvalidRequest
from ukernel.ir.nodes import Module, Op
from ukernel.views.drawn import Drawn, Page
from ukernel.views.lint import breakage_view


class VerifierRule:
    def __init__(self, judge: Callable[[Op], str | None]) -> None:
        self._code = LearnersCode(judge, "verifier_rule", "op")

    def _enforce(self, module: Module) -> None:
        for op in (op for function in module.functions.values() for op in function.body.walk()):
            objection = self._code(op)
            if objection is None:
                continue
            if not isinstance(objection, str) or not objection.strip():
                raise self._code.fault(f"a rule returns a message or None, not {objection!r}.")
            message = f"{objection.strip().rstrip('.')} (your rule {self._code.name})."
            raise InvalidProgram(message, op.position)

    def __repr__(self) -> str:
        return f"<verifier rule {self._code.name}>"


RuleChoice = VerifierRule | Sequence[VerifierRule]


def verifier_rule(judge: Callable[[Op], str | None], /) -> VerifierRule:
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
