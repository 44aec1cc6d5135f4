"""The meaning of a call to a function that is only declared."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.analysis.origins import callee_of, holds_pointers
from ukernel.ir.c_library import advice_on
from ukernel.ir.errors import NotModeled
from ukernel.ir.promises import find
from ukernel.ir.types import OBJECT, POINTER, MemRefType, TensorType, leaf_types
from ukernel.semantics.addresses import with_object
from ukernel.semantics.behaviors import Outline
from ukernel.semantics.callees import Invoke, powers_of
from ukernel.semantics.flow import Flow, Whole, slots_of
from ukernel.semantics.lanes import company
from ukernel.semantics.strided_views import View
from ukernel.semantics.value_promises import hold_to


def call_unknown(flow: Flow, arguments: Sequence[Whole]) -> list[Whole]:
    op, callee = flow.op, callee_of(flow.op)
    own, powers, types = callee.promises, powers_of(op), tuple(callee.result_types)
    _require_modeled(flow, arguments)
    given = [_as_given(flow, each) for each in arguments]
    if find(op.promises.whole + own.whole, "convergent"):
        given.append(company(flow))
    results, outline = [flow.fresh(type) for type in types], Outline(tuple(g.type for g in given))
    call = callee.name, outline, powers.exits, powers, types, bool(find(own.result, "noundef"))
    flow.write(Invoke(op, slots_of(given), slots_of(results), *call))
    for at, argument in enumerate(arguments):
        if results and find(op.promises.of_argument(at) + own.of_argument(at), "returned"):
            results = [argument]
    return [hold_to(flow, result, own.result, "a noundef result") for result in results]


def _as_given(flow: Flow, argument: Whole) -> Whole:
    if isinstance(argument.type, MemRefType):
        return View.unchecked(flow, argument).descriptor(argument.type)
    return with_object(flow, argument) if argument.type == POINTER else argument


def _require_modeled(flow: Flow, arguments: Sequence[Whole]) -> None:
    callee = callee_of(flow.op)
    types = [*(argument.type for argument in arguments), *callee.result_types]
    is_plain = not callee.result_types and not any(OBJECT in leaf_types(type) for type in types)
    trouble = None
    if find(callee.promises.whole, "nocreateundeforpoison"):
        trouble = "is nocreateundeforpoison"
    elif advice_on(callee.name) and not is_plain:
        trouble = "is part of C's library"
    elif any(isinstance(type, TensorType | MemRefType) for type in callee.result_types):
        trouble = "is only declared and returns a memref or a tensor"
    elif any(isinstance(type, TensorType) for type in types):
        trouble = "is only declared and is given a tensor of dynamic shape"
    elif find(flow.op.promises.whole + callee.promises.whole, "convergent") and (
        not powers_of(flow.op).is_event or callee.result_types or any(map(holds_pointers, types))
    ):
        trouble = "is only declared, is convergent, and is more than an event"
    if trouble:
        message = f"a call to {callee}, which {trouble}, is not modeled.{advice_on(callee.name)}"
        raise NotModeled(message, flow.op.position)
