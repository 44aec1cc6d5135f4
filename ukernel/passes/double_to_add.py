"""Strength reduction that is right for every number, and wrong all the same.

If x is undef, `x * 2` is always even. But `x + x` uses x twice, and each use picks its own number,
so the sum may be odd: a new behavior.
"""

from ukernel.ir.nodes import Constant, Op, Value
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import OpBuilder, rewrite


@compiler_pass("double-to-add", sound=False)
@rewrite
def double_by_adding(op: Op, build: OpBuilder) -> Value | None:
    """Rewrite x * 2 as x + x."""
    match op:
        case Op("mul", (x, Constant(2)) | (Constant(2), x)):
            return build.add(x, x)
    return None
