"""Convergent ops: those to which it matters which lanes come to them together.

LLVM IR has no portable ones, so a program may declare plainly named *lane functions*, such as
`@ballot` and `@shuffle`, at any width.
"""

from itertools import chain

from ukernel.analysis.calls import callee_of, promises_of_call
from ukernel.analysis.cfg.graph import closure, reverse
from ukernel.ir.nodes import Function, Module, Op
from ukernel.ir.promises import find
from ukernel.ir.queries import is_marked, ops_of
from ukernel.ir.traits import LANES, Effects, is_opaque, is_speculatable
from ukernel.ir.types import I1, IntegerType

# A call that only exchanges values with other lanes cannot break these promises.
_ALWAYS_KEPT = {"convergent", "memory", "nocallback", "nofree", "nounwind", "willreturn"}
_REDUCTIONS = {"add": "add", "mul": "mul", "and": "and", "or": "or", "xor": "xor"}
_REDUCTIONS |= {"umin": "minui", "umax": "maxui", "smin": "minsi", "smax": "maxsi"}
# For the name of each reduction, its kind as MLIR names it.
REDUCTIONS = {f"subgroup_{word}": kind for word, kind in _REDUCTIONS.items()}


def is_convergent(op: Op) -> bool:
    """A call is convergent too, if it may lead to a convergent op."""
    if op.name != "call":
        return _is_marked_convergent(op)
    reached = closure([callee_of(op)], _called_by_name)
    return any(map(_is_marked_convergent, (op, *ops_of(reached))))


def _called_by_name(caller: Function) -> list[Function]:
    return [callee_of(op) for op in caller.body.walk() if op.name == "call"]


def _is_marked_convergent(op: Op) -> bool:
    return op.traits.writes >= LANES or is_marked(op, "convergent")


def convergent_functions(module: Module) -> set[Function]:
    """Those that hold a convergent op, found for all of them in one walk."""
    functions = module.functions.values()
    callers = reverse({function: _called_by_name(function) for function in functions})
    marked = (f for f in functions if any(map(_is_marked_convergent, f.body.walk())))
    return set(closure(marked, callers.__getitem__))


def convergent_ops(function: Function) -> list[Op]:
    return list(filter(is_convergent, function.body.walk()))


def only_trades(op: Op) -> bool:
    """Whether its only effect is to exchange values with other lanes."""
    if op.name == "call":
        return lane_function(callee_of(op)) not in (None, "lane_id", "barrier")
    traits = op.traits
    is_listed = traits.effects is Effects.LISTED and not is_opaque(op) and not traits.tied
    return is_listed and traits.writes == LANES and traits.reads <= LANES


def involves_the_block(op: Op) -> bool:
    """Whether it is or may hide a barrier, to which it matters what other subgroups do."""
    return is_convergent(op) and not only_trades(op)


def trades_without_ub(op: Op) -> bool:
    if not only_trades(op) or op.name != "call":
        return only_trades(op) and is_speculatable(op)
    said = promises_of_call(op)
    names = {promise.name for promise in chain(said.whole, said.result, *said.arguments)}
    return callee_of(op).name != "shuffle" and names <= _ALWAYS_KEPT


def lane_function(function: Function) -> str | None:
    """Its name, if it is a lane function.

    That is only declared, has the right type and, unless it is `lane_id`, is marked convergent.
    """
    name, takes, gives = function.name, [*function.argument_types], [*function.result_types]
    if not function.is_declaration or not all(isinstance(t, IntegerType) for t in takes + gives):
        return None
    if name == "lane_id":
        return name if not takes and len(gives) == 1 else None
    fits = {
        "barrier": not takes and not gives,
        "ballot": takes == [I1] and len(gives) == 1,
        "shuffle": len(takes) == 2 and takes[:1] == gives,
        **dict.fromkeys(REDUCTIONS, len(takes) == 1 and takes == gives),
    }
    return name if fits.get(name) and find(function.promises.whole, "convergent") else None


def lane_op_name(op: Op) -> str:
    """The op's name; of a call, that of the lane function that it calls, if it calls one."""
    return lane_function(callee_of(op)) or "" if op.name == "call" else op.name
