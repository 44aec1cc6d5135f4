"""The operand bundles of llvm.assume. Each is read as one more operand, with attributes."""

from __future__ import annotations

from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Constant, Value
from ukernel.ir.promises import Promise, PromiseList
from ukernel.ir.types import POINTER
from ukernel.syntax.llvm.operands import OperandReader

Bundle = tuple[Value, PromiseList]
# It turns the poison that the other attributes give into UB.
_NOUNDEF = Promise("noundef")


def read_bundle(source: OperandReader) -> Bundle:
    """`"nonnull"(ptr %p)` or `"align"(ptr %p, i64 8)`."""
    tag = source.tokens.expect_kind("string", 'a tag such as "nonnull"')
    name = tag.text[1:-1]
    match name, source.tokens.bracketed("(", source.typed_value):
        case "noundef", [value]:
            return value, (_NOUNDEF,)
        case "nonnull", [value] if value.type == POINTER:
            return value, (Promise(name), _NOUNDEF)
        case "align" | "dereferenceable", [value, Constant(number)] if value.type == POINTER:
            if 0 < number <= 1 << 32 and (name != "align" or number.bit_count() == 1):
                return value, (Promise(name, str(number)), _NOUNDEF)
    raise NotModeled("operand bundles of this kind are not modeled.", tag.position)


def show_bundle(operand: str, promises: PromiseList) -> str:
    if not promises:
        return f'"ignore"({operand})'
    number = f", i64 {promises[0].detail}" if promises[0].detail else ""
    return f'"{promises[0].name}"({operand}{number})'
