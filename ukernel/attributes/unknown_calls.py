"""The meaning of a call to a function that is only declared."""

import re
from collections.abc import Sequence

from ukernel.analysis.calls import callee_of, gives_new_object, promises_of_call
from ukernel.analysis.memory.accesses import number_in
from ukernel.attributes.callee_powers import UnknownCall, powers_of
from ukernel.attributes.on_values import hold_to
from ukernel.ir import types as ir
from ukernel.ir.errors import NotModeled
from ukernel.ir.implied_calls import is_world_call, library_call
from ukernel.ir.nodes import Op
from ukernel.ir.promises import Promise, find
from ukernel.semantics.behaviors import Outline
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.lane_primitives import company
from ukernel.semantics.memory import access
from ukernel.semantics.memory.addresses import with_object
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.objects import ObjectKind


def call_unknown(flow: Flow, arguments: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    op, callee = flow.op, callee_of(flow.op)
    own, powers, types = callee.promises, powers_of(op), tuple(callee.result_types)
    _require_modeled(flow, arguments)
    given = [_as_given(flow, each) for each in arguments]
    if find(op.promises.whole + own.whole, "convergent"):
        given.append(company(flow))
    results, outline = [flow.fresh(type) for type in types], Outline(tuple(g.type for g in given))
    call = callee.name, outline, powers.exits, powers, types, bool(find(own.result, "noundef"))
    flow.write(UnknownCall(op, slots_of(given), slots_of(results), *call))
    for at, argument in enumerate(arguments):
        if results and find(op.promises.of_argument(at) + own.of_argument(at), "returned"):
            results = [argument]
    results = [hold_to(flow, result, own.result, "a noundef result") for result in results]
    return [_new_object_like(flow, results[0])] if gives_new_object(op) else results


def _new_object_like(flow: Flow, answer: SymbolicValue) -> SymbolicValue:
    """A `noalias` result must be a new object. So allocate a copy of what the answer points to."""
    promises = promises_of_call(flow.op).result
    if find(promises, "noundef"):
        flow.require_number(answer, "a noundef result is {}")
    model = answer if find(promises, "noundef") else flow.freeze(answer)
    # An answer that leads to no live object stands for null.
    (which, offset), size = flow.parts(model), access.size_of_object(flow, model)

    def allocate() -> list[SymbolicValue]:
        new = access.allocate(flow, size, ObjectKind.HEAP, number_in(promises, "align") or 1)
        start = access.start_of(flow, which)
        access.copy(flow, new, start, size, "a new object", may_overlap=True)
        return flow.parts(new)[:1]

    is_object = access.is_alive(flow, model)
    offset = flow.select(is_object, offset, flow.number(0, ir.I64))
    (new,) = flow.either(is_object, allocate, lambda: [flow.number(0, ir.OBJECT)])
    halves = [flow.spoiled_by(each, flow.parts(answer)[1]) for each in (new, offset)]
    return flow.assemble(ir.POINTER, halves)


def _as_given(flow: Flow, argument: SymbolicValue) -> SymbolicValue:
    if isinstance(argument.type, ir.MemRefType):
        return View.unchecked(flow, argument).descriptor(argument.type)
    return with_object(flow, argument) if argument.type == ir.POINTER else argument


def _names_target_memory(promise: Promise) -> bool:
    said = str(promise.detail) if promise.name == "memory" else ""
    return bool(re.search(r"target_mem\d*: *(read|write)", said))


def _require_modeled(flow: Flow, arguments: Sequence[SymbolicValue]) -> None:
    callee = callee_of(flow.op)
    types = [*(argument.type for argument in arguments), *callee.result_types]
    trouble = None
    if find(callee.promises.whole, "nocreateundeforpoison"):
        trouble = "is nocreateundeforpoison"
    elif any(map(_names_target_memory, promises_of_call(flow.op).whole)):
        trouble = "uses memory that only its target knows"
    elif callee.name == "ungetc":
        trouble = "puts a byte back on a stream"
    elif any(isinstance(type, ir.TensorType | ir.MemRefType) for type in callee.result_types):
        trouble = "is only declared and returns a memref or a tensor"
    elif any(isinstance(type, ir.TensorType) for type in types):
        trouble = "is only declared and is given a tensor of dynamic shape"
    elif find(promises_of_call(flow.op).whole, "convergent") and (
        not powers_of(flow.op).is_event or callee.result_types or any(map(ir.holds_pointers, types))
    ):
        trouble = "is only declared, is convergent, and is more than an event"
    if trouble:
        message = f"a call to {callee}, which {trouble}, is not modeled."
        raise NotModeled(message, flow.op.position)


def asks_the_world(call: UnknownCall) -> bool:
    """Whether C's library makes the call for its input, and not the program itself."""
    is_library = isinstance(call.op, Op) and (call.op.name != "call" or library_call(call.op))
    return bool(is_library) and is_world_call(call.callee)
