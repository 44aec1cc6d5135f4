"""A recursive function against its like, by induction on the depth of the calls.

Each call of a function to itself is taken for an event, to which any answer may come. If both sides
make the same ones, and the source's arguments allow the target's, then by hypothesis the source's
call allows whatever the target's does. An endless descent is matched call by call.

The hypothesis is needed for all arguments, whichever the user chose. An unknown callee cannot reach
all the memory that the function can, so only functions that use no memory are proved this way.
"""

from collections.abc import Sequence

from ukernel.analysis.calls import reachable_from
from ukernel.attributes.callee_powers import Powers, UnknownCall
from ukernel.engines.executable import Executable
from ukernel.ir.nodes import Function
from ukernel.ir.promises import Exits, find
from ukernel.ir.types import FloatType, IntegerType
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Outline


def is_plainly_recursive(*sides: Executable) -> bool:
    return all(map(_is_plainly_recursive, sides))


def _is_plainly_recursive(side: Executable) -> bool:
    function = side.function
    exits = (node.exit for plan in side.plans.values() for node in plan.order)
    types = (*function.argument_types, *function.result_types)
    return (
        any(isinstance(exit, steps.Call) and exit.callee is function for exit in exits)
        and all(isinstance(type, IntegerType | FloatType) for type in types)
        and not side.uses_memory
        and not any(
            find(each.promises.whole, "norecurse") and function in reachable_from(each)
            for each in side.plans
        )
    )


def as_an_event(call: steps.Call, exits: Exits, active: Sequence[Function]) -> UnknownCall:
    """Its name holds the promises of the `active` functions, so that only its like can match it."""
    function, results = call.callee, call.jumps[0].target.parameters
    must_progress = any(find(each.promises.whole, "mustprogress") for each in active)
    name = f"itself, {(call.exits | exits).value}, {must_progress}"
    types = tuple(function.argument_types)
    powers = Powers.of((), [(type, ()) for type in types], bool(results))
    signature = name, Outline(types), Exits.ANY, powers, tuple(function.result_types), False
    return UnknownCall(call.op, call.reads, results, *signature)
