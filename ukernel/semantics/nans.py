"""Where one NaN is not enough.

LLVM leaves open the sign and the payload of a NaN that arithmetic gives, and we always give the
same. An op that would show those bits therefore gives up.
"""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.ir.branching import edges_into
from ukernel.ir.floats import nan
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.registry import Language
from ukernel.ir.rewriting import LITERALS
from ukernel.ir.types import I1, FloatType, element_of
from ukernel.semantics.attributes import calls_in
from ukernel.semantics.bits import Bits
from ukernel.semantics.floats import Float
from ukernel.semantics.flow import Flow, Whole
from ukernel.semantics.machine import Machine

# The meanings that show the bits of their last operand.
SHOW_BITS = ("bitcast", "copysign")
_KEEP_BITS = {*LITERALS, *SHOW_BITS, "fneg", "fabs", "select", "freeze", "sitofp", "uitofp"}
_KEEP_BITS |= {"repack", "struct", "extractelement", "insertelement", "shufflevector"}
_PASS_ON = ("load", "call", "extractvalue")


def show_bits(flow: Flow, value: Whole, origin: Value | None = None) -> None:
    """The bits of these floats are about to matter. Knowing the origin saves giving up."""
    if only_moves_floats(flow.function) or (origin is not None and not _may_be_computed(origin)):
        return
    for leaf in flow.leaves(value):
        if isinstance(leaf.type, FloatType):
            (is_open,) = flow.compute(_is_the_nan, [leaf], I1)
            flow.give_up_if(is_open, "the sign or the payload of a computed NaN is read")


def only_moves_floats(function: Function) -> bool:
    """Whether its LLVM module computes no float, so that one in memory keeps its bits."""
    module = function.module
    return (
        module is not None
        and module.language is Language.LLVM
        and all(
            op.name in _KEEP_BITS or op.name in _PASS_ON
            for each in module.functions.values()
            for op in each.body.walk()
            if any(isinstance(element_of(result.type), FloatType) for result in op.results)
        )
    )


def _is_the_nan(m: Machine, a: Bits) -> Bits:
    return abs(Float(a)).bits == nan(a.width)


def _may_be_computed(value: Value) -> bool:
    pending = [value]
    for each in pending:
        if (sources := _sources(each)) is None:
            return True
        floats = (source for source in sources if isinstance(element_of(source.type), FloatType))
        pending += [source for source in dict.fromkeys(floats) if source not in pending]
    return False


def _sources(value: Value) -> Sequence[Value] | None:
    """The values that it has its bits from, or None if it may have them from arithmetic."""
    if op := value.op:
        return op.operands if op.name in _KEEP_BITS else None
    block = value.block
    assert block is not None and block.region is not None
    index, owner = block.arguments.index(value), block.region.owner
    if block is not block.region.entry:
        return [edge.arguments[index] for _, edge in edges_into(block)]
    return [call.operands[index] for call in _calls(owner)] if isinstance(owner, Function) else None


def _calls(function: Function) -> list[Op]:
    assert function.module is not None
    callers = (each for each in function.module.functions.values() if not each.not_modeled)
    return [op for caller in callers for op, callee in calls_in(caller) if callee is function]
