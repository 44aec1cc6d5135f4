"""Questions about the IR that need no analysis: who holds, uses or branches to what."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from functools import wraps
from typing import TypeVar

from ukernel.ir.affine import AffineMap
from ukernel.ir.nodes import Block, Edge, Function, Module, Op, Region, Value
from ukernel.ir.promises import find
from ukernel.ir.types import MemRefType, ShapeType, TensorType, Type

# The ops whose one operand picks one of their ways: an edge, or a region.
BRANCHES = ("cond_br", "switch", "if", "index_switch")

_Fact = TypeVar("_Fact")


def once_per_module(analysis: Callable[[Module], _Fact]) -> Callable[[Module], _Fact]:
    """Keeps the result, if the module is final. Else each function's check would scan it all."""

    @wraps(analysis)
    def remembered(module: Module) -> _Fact:
        facts = {} if module.facts is None else module.facts
        if analysis not in facts:
            facts[analysis] = analysis(module)
        fact: _Fact = facts[analysis]
        return fact

    return remembered


def block_of(part: Op | Value) -> Block:
    assert part.block is not None
    return part.block


def region_of(block: Block) -> Region:
    assert block.region is not None
    return block.region


def module_of(part: Op | Function) -> Module:
    module = (function_of(part) if isinstance(part, Op) else part).module
    assert module is not None
    return module


def function_of(op: Op) -> Function:
    assert op.function is not None
    return op.function


def cases_of(branch: Op) -> tuple[int, ...]:
    cases = branch.attributes.get("cases", ())
    assert isinstance(cases, tuple)
    return cases


def numbers_for_ways(op: Op) -> tuple[int | None, ...]:
    """The number on which a branch takes each of its edges or regions; None marks the default.

    An op that is no such branch has no ways.
    """
    if op.name in ("cond_br", "if"):
        return 1, 0
    return (None, *cases_of(op)) if op.name in BRANCHES else ()


def number_for_way(op: Op, way: int) -> int | None:
    """One item of `numbers_for_ways`, or None if the op is no such branch."""
    if op.name in ("cond_br", "if"):
        return 1 - way
    return cases_of(op)[way - 1] if way and op.name in BRANCHES else None


def way_for(branch: Op, number: int) -> int:
    """Which of its ways a branch takes on this number."""
    numbers = numbers_for_ways(branch)
    return numbers.index(number if number in numbers else None)


def edges_into(block: Block) -> list[tuple[Block, Edge]]:
    """Each edge that arrives at the block, with the block that it leaves, in the text's order."""
    if block.region is None:
        return []
    place = block.region.blocks.index
    edges = sorted(block.arrivals, key=lambda edge: (place(edge.origin), edge.way))
    return [(edge.origin, edge) for edge in edges]


def edges_between(origin: Block, target: Block) -> Iterator[Edge]:
    """A switch has many edges out and a join many in, so this looks through the fewer."""
    if len(origin.edges) <= len(target.arrivals):
        return (edge for edge in origin.edges if edge.target is target)
    return (edge for edge in target.arrivals if edge.origin is origin)


def arrivals_in(region: Region) -> dict[Block, list[tuple[Block, Edge]]]:
    """What `edges_into` gives, for all the blocks at once."""
    arrivals: dict[Block, list[tuple[Block, Edge]]] = defaultdict(list)
    for block in region.blocks:
        for edge in block.edges:
            arrivals[edge.target].append((block, edge))
    return arrivals


def with_holders(op: Op) -> list[Op]:
    """The op, the op whose region holds it, and so on outward."""
    ops = [op]
    while isinstance(holder := ops[-1].parent, Op):
        ops.append(holder)
    return ops


def holder_in(region: Region | None, op: Op) -> Op:
    """The op itself if it stands in the region, or else the op there that holds it."""
    while block_of(op).region is not region and isinstance(holder := op.parent, Op):
        op = holder
    return op


def place_in_text(op: Op) -> list[tuple[int, ...]]:
    """A key that sorts the ops of a function as its text lists them."""
    place: list[tuple[int, ...]] = []
    for each in reversed(with_holders(op)):
        region = region_of(block := block_of(each))
        which = region.owner.regions.index(region) if isinstance(region.owner, Op) else 0
        place.append((which, region.blocks.index(block), block.ops.index(each)))
    return place


def users_of(value: Value) -> Iterator[Op]:
    """The op of each of its uses, in no particular order. A phi's use is its branch's."""
    return (use if isinstance(use, Op) else use.origin.ops[-1] for use in value.uses)


def users_in_order(value: Value) -> list[Op]:
    """Each op that uses it, once, in the order of the text."""
    return sorted(set(users_of(value)), key=place_in_text)


def number_of_uses(value: Value) -> int:
    lists = (use.operands if isinstance(use, Op) else use.arguments for use in value.uses)
    return sum(values.count(value) for values in lists)


def is_used_outside(block: Block) -> bool:
    """Whether another block uses a value that this one defines."""
    values = (*block.arguments, *(result for op in block.ops for result in op.results))
    users = (user for value in values for user in users_of(value))
    return any(holder_in(block.region, user).block is not block for user in users)


def is_same(a: Value, b: Value) -> bool:
    """LLVM IR writes its constants in place, so two literals may be one value."""
    if a.op and b.op and a.is_literal and b.is_literal:
        alike = (a.type, a.op.name, a.op.attributes) == (b.type, b.op.name, b.op.attributes)
        return alike and are_same(a.op.operands, b.op.operands)
    return a is b


def identity_of(value: Value) -> Hashable:
    """A key that is equal for the values of which `is_same` holds."""
    if not (value.op and value.is_literal):
        return value
    parts = tuple(map(identity_of, value.op.operands))
    return value.type, value.op.name, frozenset(value.op.attributes.items()), parts


def are_same(these: Sequence[Value], those: Sequence[Value]) -> bool:
    return len(these) == len(those) and all(map(is_same, these, those))


def ops_in(blocks: Iterable[Block]) -> list[Op]:
    """Every op in these blocks, at any depth."""
    return [inner for block in blocks for op in block.ops for inner in op.walk()]


def values_in(body: Region) -> list[Value]:
    """The results of its ops, then the arguments of its blocks, at any depth."""
    ops = list(body.walk())
    regions = [body, *(region for op in ops for region in op.regions)]
    arguments = [value for each in regions for block in each.blocks for value in block.arguments]
    return [result for op in ops for result in op.results] + arguments


def ops_of(functions: Iterable[Function]) -> Iterator[Op]:
    """Every op of these functions, at any depth."""
    return (op for function in functions for op in function.body.walk())


def symbol_of(value: Value) -> str | None:
    """The name of the global, if the value is the address of one."""
    return str(value.op.attributes["symbol"]) if value.op and value.op.name == "global" else None


def is_marked(op: Op, attribute: str) -> bool:
    """Whether the op, or the function that it calls, has this attribute."""
    promises = op.promises.whole
    if op.name == "call" and op.function and op.function.module:
        promises += op.function.module.functions[str(op.attributes["callee"])].promises.whole
    return find(promises, attribute) is not None


def count_uses(function: Function) -> Counter[Value]:
    return Counter(value for op in function.body.walk() for value in op.used_values())


def users_of_values(function: Function) -> defaultdict[Value, list[Op]]:
    """Each op is listed once for each use that it makes."""
    users = defaultdict(list)
    for op in function.body.walk():
        for value in op.used_values():
            users[value].append(op)
    return users


def needs_any_of(op: Op, blocks: Container[Block | None]) -> bool:
    """Whether an op, or one inside it, uses a value that is defined in one of these blocks."""
    return any(value.block in blocks for inner in op.walk() for value in inner.used_values())


# Loop nests over tensors and memrefs, as the ops of linalg are


def is_array(type: Type) -> bool:
    """A loop nest indexes into a tensor or a memref. Any other operand counts as one element."""
    return isinstance(type, TensorType | MemRefType) and not isinstance(type, ShapeType)


def maps_of(nest: Op) -> tuple[AffineMap, ...]:
    """For each operand, which of its elements belongs to a point of the nest."""
    maps = nest.attributes["maps"]
    assert isinstance(maps, tuple)
    return maps


def ins_and_outs(nest: Op) -> tuple[Sequence[Value], Sequence[Value]]:
    inputs = nest.attributes["inputs"]
    assert isinstance(inputs, int)
    return nest.operands[:inputs], nest.operands[inputs:]
