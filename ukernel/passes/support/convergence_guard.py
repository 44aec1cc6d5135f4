"""Keeps a pass from changing which lanes meet at a convergent op.

A pass asks whether it may take a step. The step is tried, the control dependences of the convergent
ops are compared before and after under the current rule, and the step is undone.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from typing import Concatenate, ParamSpec

from ukernel.analysis.convergence.convergent_ops import convergent_functions, convergent_ops
from ukernel.analysis.convergence.rules import RULES, DependenceSnapshot, by_position
from ukernel.ir.nodes import Function, Op
from ukernel.ir.queries import function_of, module_of
from ukernel.passes.support.catalog import Pass
from ukernel.rewriting.ops import insert_before
from ukernel.rewriting.remarks import collected, declined
from ukernel.rewriting.work import once_per_pass, spend

Options = ParamSpec("Options")
Step = Callable[[], None]

# What it costs, for each op of the function, to try a step and undo it.
_STEPS_TO_TRY = 4

_rule: ContextVar[str] = ContextVar("convergence", default="uniform")
_asked: ContextVar[set[str] | None] = ContextVar("rules asked", default=None)


def under_rule(plain: Pass, rule: str) -> Pass:
    """The same pass, held to another of the RULES than the sound one."""

    @wraps(plain.run)
    def run(function: Function) -> None:
        token = _rule.set(rule)
        try:
            plain.run(function)
        finally:
            _rule.reset(token)

    sound = plain.sound and rule in ("uniform", "control-equivalent")
    return replace(plain, name=f"{plain.name}:{rule}", run=run, sound=sound)


@contextmanager
def rules_asked() -> Iterator[set[str]]:
    """Collects the rules that the passes in here consult. Most passes consult none."""
    asked: set[str] = set()
    token = _asked.set(asked)
    try:
        yield asked
    finally:
        _asked.reset(token)


def may_have_convergent_ops(function: Function) -> bool:
    """No pass gives one to a function that had none."""
    return function in once_per_pass(convergent_functions, module_of(function))


def why_not_take(step: Step, function: Function) -> str | None:
    """What the rule has against a step, if anything. The function is left as it was."""
    if not may_have_convergent_ops(function) or not convergent_ops(function):
        return None
    if (asked := _asked.get()) is not None:
        asked.add(_rule.get())
    before = DependenceSnapshot(function, by_position)
    with _undone(function), collected(""):
        step()
        changes = before.changes_to(DependenceSnapshot(function, by_position))
    return RULES[_rule.get()].objection(changes)


def why_not_move(op: Op, before: Op) -> str | None:
    return why_not_take(lambda: insert_before(before, op), function_of(op))


def keeps_lanes_together(
    run: Callable[Concatenate[Function, Options], None],
) -> Callable[Concatenate[Function, Options], None]:
    """Try the whole pass first. It is for one that moves no convergent op, yet reshapes the
    control flow, and so may change where lanes meet again."""

    @wraps(run)
    def careful(function: Function, /, *args: Options.args, **options: Options.kwargs) -> None:
        if why := why_not_take(lambda: run(function, *args, **options), function):
            declined(function.body.entry, f"left {function} as it is: {why}")
        else:
            run(function, *args, **options)

    return careful


@contextmanager
def _undone(function: Function) -> Iterator[None]:
    """Restore the function afterward, in place, because the pass still holds its ops and blocks."""
    ops = list(function.body.walk())
    regions = [function.body, *(region for op in ops for region in op.regions)]
    blocks = [block for region in regions for block in region.blocks]
    parts: list[object] = [function, *regions, *blocks, *ops]
    spend(_STEPS_TO_TRY * len(ops))
    parts += [part for block in blocks for part in (block.ops, *block.arguments)]
    parts += [part for op in ops for part in (*op.results, *op.edges, *op.used_values())]
    parts = list({id(part): part for part in parts}.values())
    fields = [dict(vars(part)) for part in parts]
    held = [(v, v.copy()) for own in fields for v in own.values() if isinstance(v, list | dict)]
    try:
        yield
    finally:
        for part, own in zip(parts, fields, strict=True):
            vars(part).update(own)
        for container, contents in held:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(contents)
