"""Traces a poison or an undefined value back to the moment at which it arose.

This is dynamic taint analysis, done afterward over the record of an execution of compiled code.
"""

from collections.abc import Sequence

from ukernel.engines.tracing.execution import Execution, Moment
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.semantics.values import Aggregate, Datum, Number, Poison, Undefined, scalars_of


def is_tainted(datum: Datum | None) -> bool:
    scalars = () if datum is None else scalars_of(datum)
    return any(isinstance(scalar, Poison | Undefined) for scalar in scalars)


def address_in(pointer: Datum | None) -> tuple[int, int] | None:
    """The object and the offset of a plain pointer."""
    match pointer:
        case Aggregate((Number() as object, Number() as offset)):
            return int(object), offset.signed
    return None


def origin_of_ending(execution: Execution) -> Moment | None:
    """Where the poison or the undefined value arose that the last op used, if it used one."""
    # What each value and each address last held that was tainted. Values are by depth of call.
    values: dict[tuple[int, Value], Moment] = {}
    memory: dict[tuple[int, int] | None, Moment] = {}

    def origin(moment: Moment, among: Sequence[Value]) -> Moment | None:
        tainted = (each for each in among if is_tainted(moment.operands.get(each)))
        return next((values.get((moment.depth, each), moment) for each in tainted), None)

    moments = execution.moments
    for before, now in zip([moments[0], *moments], moments, strict=False):
        op = now.subject
        for value in (value for value, datum in now.values.items() if is_tainted(datum)):
            if isinstance(op, Block):
                found = origin(before, _passed_to(op, value, before.subject))
            elif before.depth > now.depth:
                found = origin(before, list(before.operands))
            elif op.name == "load":
                found = memory.get(address_in(now.operands.get(op.operands[0])))
            else:
                found = origin(now, op.operands)
            values[now.depth, value] = found or now
        if isinstance(op, Op) and op.name == "store":
            address = address_in(now.operands.get(op.operands[1]))
            memory.pop(address, None)
            if stored := origin(now, op.operands[:1]):
                memory[address] = stored
    last = moments[-1]
    if isinstance(last.subject, Block):
        return next(
            (values[last.depth, v] for v in last.values if is_tainted(last.values[v])), None
        )
    # To store poison is harmless, so a store can be at fault only for its pointer.
    return origin(last, last.subject.operands[last.subject.name == "store" :])


def _passed_to(block: Block, argument: Value, sender: Op | Block) -> Sequence[Value]:
    """What a branch or a call gave for an argument of a block."""
    if not isinstance(sender, Op):
        return ()
    at = block.arguments.index(argument)
    owner = block.region.owner if block.region else None
    if isinstance(owner, Function) and block is owner.body.entry:
        return sender.operands[len(sender.operands) - len(block.arguments) :][at : at + 1]
    return [edge.arguments[at] for edge in sender.edges if edge.target is block]


def callers_of(execution: Execution, moment: Moment) -> list[Moment]:
    """The calls that are under way at a moment, from the innermost out."""
    calls, depth = [], moment.depth
    for earlier in reversed(execution.moments[: execution.moments.index(moment)]):
        if earlier.depth < depth:
            calls.append(earlier)
            depth = earlier.depth
    return calls
