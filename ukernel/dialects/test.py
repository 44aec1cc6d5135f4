"""The op on which MLIR's tests have a pass write the range that it has inferred for a number.

Every other op of the test dialect is an unknown callee: see syntax/mlir/unregistered.py.
"""

from ukernel.ir import rules
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import PURE
from ukernel.ir.types import IntegerType, element_of
from ukernel.semantics.bits import Bits
from ukernel.semantics.machine import Machine, on_numbers
from ukernel.syntax.mlir.directives import Attribute
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_number
from ukernel.syntax.mlir.reader import Reader


class _Bound(Attribute):
    """`-1 : si8`. Only its bits count, and its type may have a sign."""

    def parse(self, reader: Reader, draft: Draft) -> int:
        if reader.tokens.current.text in ("true", "false"):
            return reader.values.boolean()
        number = read_number(reader.tokens)
        if reader.tokens.accept(":"):
            reader.types.skip()
        return number

    def spell(self, value: int) -> str:
        return f"{value:d} : i{max(64, value.bit_length() + 1)}"


def _of_an_integer(op: Op) -> None:
    rules.require_counts(op, 1, 1)
    rules.require_one_type(op, [*op.operands, op.result])
    is_integer = isinstance(element_of(op.result.type), IntegerType)
    rules.require(is_integer, op, f"{op.spelling} works on integers, not {op.result.type}.")


@on_numbers("reflect_bounds", _of_an_integer)
def reflect_bounds(m: Machine, a: Bits, **bounds: int) -> Bits:
    """The operand, or poison if it is outside the bounds. So a check tests what a pass inferred."""
    for name, number in bounds.items():
        bound = a.like(number % (1 << a.width))
        low, high = (a, bound) if name.endswith("min") else (bound, a)
        is_outside = low.signed_less(high) if name.startswith("s") else low < high
        m.poison_if(is_outside, f"the number is beyond the {name} that was inferred")
    return a


_FORM = Format(
    "value -> result",
    "attr-dict $value `:` type($result)",
    value="result",
    smax=_Bound(optional=True),
    smin=_Bound(optional=True),
    umax=_Bound(optional=True),
    umin=_Bound(optional=True),
)

Dialect(Language.MLIR, "test").define("test.reflect_bounds", reflect_bounds, _FORM, PURE)
