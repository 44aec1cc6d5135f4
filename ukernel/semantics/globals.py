"""The globals that some code refers to, and what they hold when a program starts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal

from ukernel.analysis.origins import constant_offset
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Constant, Function, Global, Module, Op, Value
from ukernel.ir.records import record
from ukernel.ir.types import ArrayType, StructType, Type, VectorType, leaf_types, parts_of
from ukernel.semantics.objects import Filler, Kind, Object

# An offset, a type, and its filler or its numbers. A global's name stands for its object.
Initial = tuple[int, Type, Filler | Literal["hidden"] | tuple[int | str, ...]]

_ADDRESSING = ("global", "getelementptr", "struct", "relative", "ptrtoint")


@record
class Variable:
    object: Object
    initial: tuple[Initial, ...]

    @staticmethod
    def of(variable: Global, module: Module) -> Variable:
        layout = module.layout
        align = variable.alignment(layout)
        kind = Kind.CONSTANT if variable.is_constant else Kind.GLOBAL
        object = Object(f"@{variable.name}", kind, layout.size_of(variable.type), align)
        value = variable.initializer
        return Variable(object, tuple(_initial(value, 0, module)) if value else ())


def globals_of(functions: Iterable[Function]) -> dict[str, Global]:
    """Those that the functions of one module name, and those that these point to."""
    found: dict[str, Global] = {}
    for function in functions:
        assert function.module is not None
        pending = list(function.body.walk())
        for op in pending:
            pending += _literals(op.used_values())
            if op.name == "global" and (name := str(op.attributes["symbol"])) not in found:
                found[name] = _modeled(function.module, name, op)
                pending += _literals(filter(None, [found[name].initializer]))
    return found


def _modeled(module: Module, name: str, op: Op) -> Global:
    if name not in module.globals:
        raise NotModeled(f"the address of the function @{name} is not modeled.", op.position)
    if error := module.globals[name].not_modeled:
        raise error
    return module.globals[name]


def _literals(values: Iterable[Value]) -> list[Op]:
    return [value.op for value in values if value.op and value.is_literal]


def _initial(value: Value, start: int, module: Module) -> Iterator[Initial]:
    op, type, layout = value.op, value.type, module.layout
    assert op is not None
    numbers = op.attributes.get("value")
    if op.name in ("undef", "poison"):
        yield start, type, "undef" if op.name == "undef" else "poison"
    elif op.name == "relative":
        yield start, type, "hidden"
    elif op.name in ("global", "getelementptr"):
        yield start, type, _place(op, module)
    elif op.name == "constant" and numbers == 0:
        yield start, type, 0
    elif op.name == "constant" and isinstance(numbers, int | tuple):
        rest = iter(numbers if isinstance(numbers, tuple) else [numbers] * len(leaf_types(type)))
        for at, piece in layout.pieces_of(type, start):
            yield at, piece, tuple(islice(rest, len(leaf_types(piece))))
    elif op.name == "struct" and len(offsets := _offsets(type, layout)) == len(op.operands):
        for part, at in zip(op.operands, offsets, strict=True):
            yield from _initial(part, start + at, module)
    else:
        raise NotModeled(f"{op.spelling} in an initializer is not modeled.", op.position)


def _place(op: Op, module: Module) -> tuple[str, int]:
    """The global that a constant pointer lies in, and where. Going forward, no flag can fail."""
    if op.name == "global":
        return str(op.attributes["symbol"]), 0
    if op.name == "getelementptr" and (base := op.operands[0].op):
        symbol, offset = _place(base, module)
        if all(isinstance(index, Constant) and index.signed >= 0 for index in op.operands[1:]):
            offset += constant_offset(op, module.layout) or 0
            if offset <= module.layout.size_of(module.globals[symbol].type):
                return symbol, offset
    message = "a pointer in an initializer that may lie outside its object is not modeled."
    raise NotModeled(message, op.position)


def _offsets(type: Type, layout: DataLayout) -> list[int]:
    if isinstance(type, StructType | ArrayType):
        return layout.offsets_of(type)
    pieces = layout.pieces_of(type) if isinstance(type, VectorType) and parts_of(type) else []
    return [at for at, _ in pieces]


def is_only_read(module: Module, name: str) -> bool:
    """Whether no code can change a global: it is private, and its address only leads to loads."""
    if {"internal", "private"}.isdisjoint(module.globals[name].modifiers):
        return False
    unread = [each.not_modeled for each in module.functions.values()]
    if any(unread) or any(each.not_modeled for each in module.globals.values()):
        return False

    def leads_to_it(value: Value) -> bool:
        op = value.op
        if op is None or op.name not in _ADDRESSING:
            return False
        return op.attributes.get("symbol") == name or any(map(leads_to_it, op.operands))

    users = (op for function in module.functions.values() for op in function.body.walk())
    kept = (each.initializer for each in module.globals.values() if each.initializer)
    return not any(map(leads_to_it, kept)) and all(
        op.name in ("load", "getelementptr") or not any(map(leads_to_it, op.used_values()))
        for op in users
    )
