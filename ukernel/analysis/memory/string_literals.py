"""String literals. Their addresses mean nothing, so a returned one is known by its text."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from ukernel.analysis.memory.globals import globals_of
from ukernel.analysis.memory.points_to import holds_pointers, is_unknown_call
from ukernel.ir.nodes import Function, Global
from ukernel.ir.types import I8, ArrayType


def text_of(variable: Global) -> bytes | None:
    """Its bytes, if it is a string literal."""
    op, type = variable.initializer and variable.initializer.op, variable.type
    is_literal = variable.is_constant and {"private", "unnamed_addr"} <= set(variable.modifiers)
    if not (is_literal and op and isinstance(type, ArrayType) and type.element == I8):
        return None
    numbers = op.attributes.get("value")
    return bytes(numbers) if isinstance(numbers, tuple) and variable.align == 1 else None


def returnable_strings(functions: Sequence[Function]) -> tuple[bytes, ...]:
    """Those that the functions name, if the first returns a pointer or one is given away.

    One that lies within another is left out, for a compiler may put that other in its place.
    """
    calls = (op for function in functions for op in function.body.walk() if is_unknown_call(op))
    given = (operand.type for call in calls for operand in call.operands)
    if not any(map(holds_pointers, chain(functions[0].result_types, given))):
        return ()
    # A frozen pointer may be any object of its own side, but not a string of the other.
    ops = (op for function in functions for op in function.body.walk())
    if any(op.name == "freeze" and holds_pointers(op.result.type) for op in ops):
        return ()
    variables = (each for function in functions for each in globals_of([function]).values())
    texts = dict.fromkeys(filter(None, map(text_of, variables)))
    return tuple(
        text for text in texts if not any(text in other for other in texts.keys() - {text})
    )


def quoted(text: bytes) -> str:
    """As C would write it."""
    shown = repr(text.removesuffix(b"\0"))[2:-1].replace('"', '\\"')
    return f'"{shown}"'
