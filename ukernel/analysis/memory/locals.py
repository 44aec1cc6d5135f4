"""The locals of a function: its allocas, and which of them are used as plain variables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ukernel.ir.accesses import PointerEffect
from ukernel.ir.nodes import Constant, Function, Op, Value
from ukernel.ir.types import MemRefType, Type
from ukernel.ir.wording import mention

LOADS = ("load", "read_element")
STORES = ("store", "memref.store")


def locals_of(function: Function) -> list[Op]:
    return [op for op in function.body.walk() if op.name in ("alloca", "memref.alloca")]


def element_type(local: Op) -> Type:
    """The type of each thing that it holds."""
    type = local.result.type
    element = type.element if isinstance(type, MemRefType) else local.attributes["allocated"]
    assert isinstance(element, Type)
    return element


def holds_one(local: Op) -> bool:
    if isinstance(type := local.result.type, MemRefType):
        return all(size == 1 for size in type.shape)
    return _is_number(local.operands[0], 1)


def why_not_a_variable(local: Op, users: Iterable[Op]) -> str | None:
    """Why mem2reg cannot promote it, if so: it must be one value, loaded and stored whole."""
    if not holds_one(local):
        return "it holds more than one element, or may"
    return next(filter(None, (_objection(local, user) for user in users)), None)


def escapes(pointer: Value, users: Mapping[Value, Sequence[Op]]) -> bool:
    """Whether the address is used for anything but to access the memory behind it."""
    for user in users.get(pointer, ()):
        if user.name == "getelementptr":
            if escapes(user.result, users):
                return True
        elif not user.has(PointerEffect.MARKS_LIFETIME) and pointer in _other_operands(user):
            return True
    return False


def _other_operands(op: Op) -> list[Value]:
    """All that it uses, but for the pointers through which it accesses memory."""
    pointers = {use.pointer for use in op.definition.meaning.accesses}
    others = [operand for at, operand in enumerate(op.operands) if at not in pointers]
    return others if pointers else list(op.used_values())


def _objection(local: Op, user: Op) -> str | None:
    if user.has(PointerEffect.MARKS_LIFETIME):
        return None
    if user.name not in LOADS + STORES:
        return f"its address is passed to {mention(user)}"
    if user.name in LOADS:
        value, (_, *indices) = user.result, user.operands
    else:
        value, _, *indices = user.operands
    if value is local.result:
        return "its address is stored"
    if user.flags:
        return f"a {user.spelling} is volatile"
    if "ordering" in user.attributes:
        return f"a {user.spelling} is atomic"
    if value.type != element_type(local):
        return f"it holds {element_type(local)}, but is used as {value.type}"
    if not all(_is_number(index, 0) for index in indices):
        return f"an index of {user.spelling} may not be 0"
    return None


def _is_number(value: Value, number: int) -> bool:
    return isinstance(value, Constant) and value.number == number
