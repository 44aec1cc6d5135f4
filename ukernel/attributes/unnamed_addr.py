"""An `unnamed_addr` constant may share its address with another that holds the same.

Whether it does is the compiler's choice, made once for a whole execution.
"""

from itertools import combinations

from ukernel.analysis.calls import called_functions
from ukernel.analysis.convergence.convergent_ops import convergent_ops
from ukernel.analysis.memory.globals import GlobalImage, globals_of
from ukernel.analysis.memory.points_to import PointsTo, Root
from ukernel.ir.accesses import PointerEffect
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import store_size
from ukernel.ir.nodes import Function, Global, Module, Op
from ukernel.ir.queries import module_of
from ukernel.ir.types import MAX_ELEMENTS, POINTER, holds_pointers
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory import access


def choose_addresses(flow: Flow, points_to: PointsTo) -> dict[str, SymbolicValue]:
    """For each constant that may have been merged, a frozen choice between it and its twin.

    Only constants whose addresses the function looks at are considered.
    """
    module, chosen = points_to.module, dict[str, SymbolicValue]()
    _require_no_look_at_code(points_to)
    seen = _with_addresses_seen(points_to)
    pairs = [pair for pair in combinations(seen, 2) if _may_merge(*pair, module)]
    for first, second in pairs:
        # Two constants without unnamed_addr must not both be merged with a third.
        has_one_named = sum(not _is_unnamed(each) for pair in pairs for each in pair) < 2
        held = _bytes_of(first, module)
        is_plain = has_one_named and held and held == _bytes_of(second, module)
        if not is_plain or not _is_named_by_one_call(points_to, first, second):
            message = f"@{first.name} and @{second.name} may be merged, since one is unnamed_addr."
            raise NotModeled(f"{message} That is not modeled here.", second.position)
        at_first, at_second = (
            chosen.get(each.name) or access.address_of(flow, each.name) for each in (first, second)
        )
        chosen[second.name] = flow.select(flow.any_bit(), at_first, at_second)
    return chosen


def _with_addresses_seen(points_to: PointsTo) -> list[Global]:
    """The constants whose pointers may be compared, or made numbers. The most aligned are first."""
    pointers = (operand for op in _ops_on_addresses(points_to) for operand in op.operands)
    module, roots = points_to.module, set[Root]().union(*map(points_to.roots, pointers))
    seen = [each for each in module.globals.values() if each in roots and each.is_constant]
    return sorted(seen, key=lambda each: -each.alignment(module.layout))


def _ops_on_addresses(points_to: PointsTo) -> list[Op]:
    """The ops whose results depend on an address."""
    ops = (each for op in points_to.ops for each in op.with_literals())
    looking = (op for op in ops if op.name == "icmp" or op.has(PointerEffect.READS_ADDRESS))
    return [op for op in looking if holds_pointers(op.operands[0].type)]


def _require_no_look_at_code(points_to: PointsTo) -> None:
    """Refuse ops that depend on a function's address, which may be shared or unaligned."""
    if not (looking := _ops_on_addresses(points_to)):
        return
    named = globals_of(each for each in points_to.functions if each.body.blocks).values()
    code = [points_to.module.functions[each.name] for each in named if each.is_code]
    may_merge = code[1:] and any("unnamed_addr" in function.modifiers for function in code)
    for op in looking if code else ():
        roots = [points_to.roots(each) for each in op.operands if holds_pointers(each.type)]
        if all("unknown" in each for each in roots) and (may_merge or op.name != "icmp"):
            message = f"this {op.spelling} may depend on where {code[0]} lies"
            raise NotModeled(f"{message}, which is not modeled.", op.position)


def _is_unnamed(variable: Global) -> bool:
    return "unnamed_addr" in variable.modifiers


def _may_merge(one: Global, other: Global, module: Module) -> bool:
    """A linker also puts a string at the end of a longer one."""
    if not (_is_unnamed(one) or _is_unnamed(other)):
        return False
    ours, theirs = _bytes_of(one, module), _bytes_of(other, module)
    return not ours or not theirs or ours.endswith(theirs) or theirs.endswith(ours)


def _bytes_of(variable: Global, module: Module) -> bytes | None:
    """What it holds, if that is known to be plain numbers. Padding comes out as zeros."""
    layout = module.layout
    if not variable.definitive_initializer or layout.size_of(variable.type) > 16 * MAX_ELEMENTS:
        return None
    held = bytearray(layout.size_of(variable.type))
    for start, type, numbers in GlobalImage.of(variable, module).initial:
        match numbers:
            case (int(number),) if type != POINTER:
                size = store_size(type)
                data = number.to_bytes(size, "big" if layout.is_big_endian else "little")
                held[start : start + size] = data
            case 0:
                pass
            case _:
                return None
    return bytes(held)


def _is_named_by_one_call(points_to: PointsTo, *variables: Global) -> bool:
    """Whether a choice that is made when the function starts holds for every use of them."""
    function, names = points_to.function, {each.name for each in variables}
    tables = globals_of([function]).values()
    is_held = any(root in variables for each in tables for root in points_to.held_in(each))
    is_named = bool(names & globals_of(points_to.functions[1:]).keys())
    return not (is_held or is_named or _is_called(function) or convergent_ops(function))


def _is_called(function: Function) -> bool:
    return function in called_functions(module_of(function))
