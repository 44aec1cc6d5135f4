"""Passes with one hidden fault each. To read this file is to spoil their exercises."""

from ukernel.api.editor import Builder, Editor
from ukernel.api.own_passes import function_pass, rewrite
from ukernel.ir.nodes import Constant, Function, Op, Value
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import Pass
from ukernel.passes.cse import eliminate_common_subexpressions

_SHIFTS = {"mul": "shl", "udiv": "lshr", "sdiv": "ashr"}


@rewrite
def shifts(op: Op, build: Builder) -> Value | None:
    match op:
        case Op(name, (x, Constant(signed=k))) if k > 0 and k.bit_count() == 1:
            if name in _SHIFTS:
                return build.op(_SHIFTS[name], x, k.bit_length() - 1)
            if name == "urem":
                return build.and_(x, k - 1)
    return None


@rewrite
def comparisons(op: Op, build: Builder) -> Value | None:
    match op:
        case Op("icmp", (Value(op=Op("add", (x, Constant(signed=k)))) as total, y)) if x is y:
            if k > 0 and total.flags and op.predicate in ("sgt", "ugt"):
                return build.constant(1)
    return None


@function_pass
def sinking(function: Editor) -> None:
    for op in reversed(function.ops):
        if len(op.results) == 1 and function.has_no_effects(op) and function.always_ends(op):
            match function.uses(op):
                case [user] if user.block is not op.block:
                    function.move(op, before=user)


def _patched_cse(function: Function) -> None:
    assert function.module is not None
    patched = TraitOverrides("mlir-22 linalg.index=tied vector.reduction=tied")
    function.module.changed_traits = patched._changed
    eliminate_common_subexpressions(function)


patched_cse = Pass("cse", _patched_cse, "CSE, with two of MLIR's ops tied to their parents.")
