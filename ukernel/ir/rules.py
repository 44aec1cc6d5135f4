"""Type rules that many ops share. Each raises InvalidProgram at the op that breaks it."""

from collections.abc import Iterable, Sequence

from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Language, TypeRule
from ukernel.ir.types import I1, IntegerType, TensorType, Type, element_of, with_element


def require(holds: bool, op: Op, message: str) -> None:
    if not holds:
        raise InvalidProgram(message, op.position)


def require_sensible(holds: bool, op: Op, message: str) -> None:
    """For a rule that LLVM enforces, and that MLIR's llvm and cf dialects let pass."""
    is_lax = op.definition.language is Language.MLIR and op.spelling.startswith(("llvm.", "cf."))
    if is_lax and not holds:
        raise op.not_modeled(f"{message} MLIR accepts this, but gives it no meaning.")
    require(holds, op, message)


def types_of(values: Iterable[Value]) -> list[Type]:
    return [value.type for value in values]


def numbers_of(op: Op, name: str) -> tuple[int, ...]:
    """An attribute that is a list of numbers."""
    numbers = op.attributes.get(name, ())
    assert isinstance(numbers, tuple)
    return numbers


def show_types(types: Sequence[Type]) -> str:
    return ", ".join(map(str, types)) or "nothing"


def require_types(values: Iterable[Value], wanted: Sequence[Type], op: Op, who: str) -> None:
    """`who` starts the message, as in "the function returns"."""
    found = types_of(values)
    if found != list(wanted):
        message = f"{who} {show_types(wanted)}, but here it gets {show_types(found)}."
        raise InvalidProgram(message, op.position)


def require_counts(
    op: Op, operands: int | None, results: int | None, edges: int = 0, regions: int = 0
) -> None:
    """None allows any number."""
    for noun, wanted, found in (
        ("operand", operands, op.operands),
        ("result", results, op.results),
        ("successor", edges, op.edges),
        ("region", regions, op.regions),
    ):
        if wanted is not None and wanted != len(found):
            plural = "" if wanted == 1 else "s"
            message = f"{op.spelling} must have {wanted} {noun}{plural}, not {len(found)}."
            raise InvalidProgram(message, op.position)


def width_of(value: Value, op: Op) -> int:
    if not isinstance(value.type, IntegerType):
        raise InvalidProgram(f"{op.spelling} works on integers, not {value.type}.", op.position)
    return value.type.width


def element_width_of(value: Value, op: Op) -> int:
    """The width of an integer, or of the integers in a vector or a tensor."""
    element = element_of(value.type)
    if not isinstance(element, IntegerType):
        raise InvalidProgram(f"{op.spelling} works on integers, not {value.type}.", op.position)
    return element.width


def require_one_shape(op: Op, values: Sequence[Value]) -> None:
    """An op that works element by element takes and gives values that differ in no other way."""
    first = values[0].type
    for other in values[1:]:
        message = f"{op.spelling} needs one shape, but gets {first} and {other.type}."
        require(with_element(other.type, I1) == with_element(first, I1), op, message)


def require_one_type(op: Op, values: Sequence[Value]) -> None:
    for other in values[1:]:
        if other.type != values[0].type:
            if op.definition.meaning.on_numbers:
                _refuse_open_size(op, values[0].type, other.type)
            message = f"{op.spelling} needs one type, but gets {values[0].type} and {other.type}."
            raise InvalidProgram(message, op.position)


def _refuse_open_size(op: Op, one: Type, other: Type) -> None:
    """MLIR's generic form lets arithmetic mix a dynamic size with a static one. We do not."""
    if one != other and isinstance(one, TensorType) and isinstance(other, TensorType):
        is_alike = (one.element, len(one.shape)) == (other.element, len(other.shape))
        sizes = zip(one.shape, other.shape, strict=False)
        if is_alike and all(a == b or None in (a, b) for a, b in sizes):
            raise NotModeled(f"{op.spelling} on {one} and {other} is not modeled.", op.position)


def require_condition(op: Op) -> None:
    require_types(op.operands[:1], [I1], op, f"the condition of {op.spelling} must be")


def same_in_and_out(op: Op) -> None:
    """One operand of any type, and one result of that type."""
    require_counts(op, 1, 1)
    require_one_type(op, op.operands + op.results)


def integers(operands: int) -> TypeRule:
    """So many operands and one result, all integers or all vectors or tensors of them."""

    def rule(op: Op) -> None:
        require_counts(op, operands, 1)
        require_one_type(op, op.operands + op.results)
        element_width_of(op.result, op)

    return rule


UNARY, BINARY = integers(1), integers(2)
