"""The locals of a function: its allocas, which are plain variables, and which escape."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import count

from ukernel.analysis.calls import callee_of, is_unknown_call, reachable_from
from ukernel.analysis.cfg.graph import closure
from ukernel.analysis.memory.accesses import all_accesses
from ukernel.analysis.memory.points_to import PointsTo, Root
from ukernel.ir.accesses import PointerEffect
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Constant, Function, Op, Value
from ukernel.ir.queries import ops_of, users_of
from ukernel.ir.types import IntegerType, MemRefType, Type, VectorType, holds_pointers
from ukernel.ir.wording import mention

LOADS = ("load", "read_element")
STORES = ("store", "memref.store")


def locals_of(function: Function) -> list[Op]:
    return [op for op in function.body.walk() if op.name in ("alloca", "memref.alloca")]


def element_type(local: Op) -> Type:
    """The type of each thing that it holds."""
    type = local.result.type
    element = type.element if isinstance(type, MemRefType) else local.attributes["allocated"]
    assert isinstance(element, Type)
    return element


def holds_one(local: Op) -> bool:
    if isinstance(type := local.result.type, MemRefType):
        return all(size == 1 for size in type.shape)
    return _is_number(local.operands[0], 1)


def why_not_a_variable(local: Op, users: Iterable[Op]) -> str | None:
    """Why mem2reg cannot promote it, if so: it must be one value, loaded and stored whole."""
    if not holds_one(local):
        return "it holds more than one element, or may"
    return next(filter(None, (_objection(local, user) for user in users)), None)


def escapes(pointer: Value) -> bool:
    """Whether the address is used for anything but to access the memory behind it."""

    def offsets(base: Value) -> Iterator[Value]:
        return (user.result for user in users_of(base) if user.name == "getelementptr")

    return any(
        each in _other_operands(user)
        for each in closure([pointer], offsets)
        for user in users_of(each)
        if user.name != "getelementptr" and not user.has(PointerEffect.MARKS_LIFETIME)
    )


def _other_operands(op: Op) -> list[Value]:
    """All that it uses, but for the pointers through which it accesses memory."""
    pointers = {use.pointer for use in op.definition.meaning.accesses}
    others = [operand for at, operand in enumerate(op.operands) if at not in pointers]
    return others if pointers else list(op.used_values())


def _objection(local: Op, user: Op) -> str | None:
    if user.has(PointerEffect.MARKS_LIFETIME):
        return None
    if user.name not in LOADS + STORES:
        return f"its address is passed to {mention(user)}"
    if user.name in LOADS:
        value, (_, *indices) = user.result, user.operands
    else:
        value, _, *indices = user.operands
    if value is local.result:
        return "its address is stored"
    if user.flags:
        return f"a {user.spelling} is volatile"
    if "ordering" in user.attributes:
        return f"a {user.spelling} is atomic"
    if value.type != element_type(local):
        return f"it holds {element_type(local)}, but is used as {value.type}"
    if not all(_is_number(index, 0) for index in indices):
        return f"an index of {user.spelling} may not be 0"
    return None


def _is_number(value: Value, number: int) -> bool:
    return isinstance(value, Constant) and value.number == number


# Escape analysis: which locals a caller or a callee may come to see.


def escaping_sites(function: Function) -> list[Op]:
    """The ops that allocate an object that may escape, in the order of their first escapes."""
    points_to, roots = PointsTo(function), list[Root]()
    for op in points_to.ops:
        is_shown = is_unknown_call(op) or (op.name == "ret" and op.function is function)
        for operand in op.operands if is_shown or op.has(PointerEffect.EXPOSES) else ():
            roots += _in_order(points_to, points_to.roots(operand))
    roots += _in_order(points_to, points_to.escaped)
    for access in all_accesses(points_to):
        # A pointer may be read as a number, which exposes its object.
        if access.type and not access.writes and not holds_pointers(access.type):
            read = _in_order(points_to, points_to.roots(access.pointer))
            roots += _in_order(points_to, {held for r in read for held in points_to.held_in(r)})
    for root in roots:
        roots += _in_order(points_to, points_to.held_in(root) - {*roots})
    return [root for root in dict.fromkeys(roots) if isinstance(root, Op)]


def _in_order(points_to: PointsTo, roots: set[Root]) -> list[Op]:
    has_sites = any(isinstance(root, Op) for root in roots)
    return [op for op in points_to.ops if op in roots] if has_sites else []


def shared_sites(source: Function, target: Function) -> dict[Op, Hashable]:
    """A guess at which escaping allocation of the target stands for which of the source.

    Counterparts get equal keys. Sites are paired by name where both sides have it once, and else in
    order.
    """

    def kind(op: Op) -> str:
        return callee_of(op).name.replace("calloc", "malloc") if op.name == "call" else op.name

    sides = [escaping_sites(source), escaping_sites(target)]
    names = [[(kind(op), op.result.name) for op in sites] for sites in sides]
    keys: dict[Op, Hashable] = {}
    for sites, own in zip(sides, names, strict=True):
        others = {each: count() for each, _ in own}
        for op, name in zip(sites, own, strict=True):
            is_unique = all(each.count(name) == 1 for each in names)
            is_shared = is_unique and not str(name[1]).isdecimal()
            keys[op] = name if is_shared else (name[0], next(others[name[0]]))
    return keys


def makes_pointers(function: Function) -> bool:
    """Whether a number may become a pointer: by `inttoptr`, or by being loaded as one."""
    values = (value for op in ops_of(reachable_from(function)) for value in op.used_values())
    if not any(holds_pointers(value.type) for value in values):
        return False
    points_to = PointsTo(function)
    initializers = filter(None, (each.initializer for each in points_to.module.globals.values()))
    ops = [*points_to.ops, *(value.op for value in initializers if value.op)]
    if any(each.has(PointerEffect.MAKES_FROM_ADDRESS) for op in ops for each in op.with_literals()):
        return True
    typed = [(access, access.type) for access in all_accesses(points_to) if access.type]
    loads = (access for access, type in typed if not access.writes and holds_pointers(type))
    read = {place for load in loads for place in points_to.places(load.pointer)}
    read = {place for place in read if place[0] != "unknown"}
    return any(
        access.writes and _could_be_an_address(type) and read & points_to.places(access.pointer)
        for access, type in typed
    )


def _could_be_an_address(type: Type) -> bool:
    is_number = isinstance(type, IntegerType | VectorType) and not holds_pointers(type)
    return is_number and size_in_bits(type) >= 64
