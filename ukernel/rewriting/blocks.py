"""Changing control flow: making and folding branches, and splitting and merging blocks."""

from collections.abc import Container, Iterable, Sequence
from itertools import compress, islice

from ukernel.ir.nodes import Block, Edge, Op, Region, Value
from ukernel.ir.queries import (
    are_same,
    block_of,
    edges_between,
    is_used_outside,
    ops_in,
    region_of,
)
from ukernel.ir.registry import Language, dialect_of
from ukernel.rewriting.ops import erase, insert_before, new_op, replace_uses
from ukernel.rewriting.spelling import spell
from ukernel.rewriting.work import spend


def respell_branch(branch: Op) -> None:
    """The branches of MLIR's llvm dialect cannot pass an index or a tensor; those of cf can."""
    if dialect_of(branch.definition).name == "llvm":
        branch.definition = spell(branch, branch.name, [v.type for v in branch.used_values()])


def emit(before: Op, op: Op, name: str | None = None) -> Value:
    """Put a new op in place, and give its result."""
    insert_before(before, op)
    op.result.name = name
    return op.result


def goto(near: Op, target: Block, arguments: Iterable[Value] = ()) -> Op:
    return new_op(near, "br", edges=[Edge(target, tuple(arguments))])


def yielding(near: Op, ops: Iterable[Op], values: Sequence[Value]) -> Region:
    """A region that runs the ops and yields the values."""
    block = Block(position=near.position)
    for op in (*ops, new_op(near, "yield", values)):
        block.append(op)
    return Region([block])


def replace_op(old: Op, new: Op) -> None:
    """The new op takes the old one's place, and the names and uses of its results."""
    insert_before(old, new)
    for result, heir in zip(old.results, new.results, strict=True):
        heir.name = result.name
    dissolve(old, new.results)


def dissolve(op: Op, values: Sequence[Value]) -> None:
    """Erase an op, and use these values in place of its results."""
    if op.results:
        replace_uses(dict(zip(op.results, values, strict=True)))
    erase(op)


def take(branch: Op, way: int) -> None:
    """Fold a branch: replace it by the edge or the region with this index."""
    if branch.edges:
        jump = new_op(branch, "br", edges=[branch.edges[way]])
        if branch.attributes.get("mustprogress"):
            jump.attributes["mustprogress"] = True
        replace_op(branch, jump)
    elif branch.regions[way].blocks:
        dissolve(branch, move_body(branch.regions[way].entry, before=branch).operands)
    else:
        erase(branch)


def move_body(block: Block, before: Op) -> Op:
    """Empty a block: erase its terminator, which is returned, and move the rest before an op."""
    erase(last := block.ops[-1])
    home = block_of(before)
    home.absorb(block, home.ops.index(before))
    return last


def erase_arguments(block: Block, unused: Container[Value]) -> None:
    """Delete some arguments of a block, and what each edge gives to them."""
    stays = [argument not in unused for argument in block.arguments]
    block.arguments[:] = list(compress(block.arguments, stays))
    for edge in block.arrivals:
        edge.arguments = tuple(compress(edge.arguments, stays))


def would_clash(origin: Block, target: Block, arguments: Sequence[Value]) -> bool:
    """Whether a second edge between two blocks would pass other values. A phi cannot say that."""
    return origin.ops[-1].definition.language is Language.LLVM and any(
        not are_same(edge.arguments, arguments) for edge in islice(edges_between(origin, target), 1)
    )


def place_after(anchor: Block, *blocks: Block) -> None:
    region = region_of(anchor)
    region.blocks.insert_all(region.blocks.index(anchor) + 1, blocks)
    for block in blocks:
        block.region = region


def place_before(anchor: Block, block: Block) -> None:
    region = block.region = region_of(anchor)
    region.blocks.insert_all(region.blocks.index(anchor), [block])


def remove_block(block: Block) -> None:
    region_of(block).blocks.remove(block)
    block.region = None
    for op in ops_in([block]):
        op.drop_uses()


def split_after(op: Op, label: str) -> Block:
    """Move what follows the op to a new block, whose arguments stand for the op's results.

    The op is left last in its block, for the caller to replace by a terminator.
    """
    block, rest = block_of(op), Block(label, op.position)
    place_after(block, rest)
    block.split(block.ops.index(op) + 1, rest)
    for result in op.results:
        rest.add_argument(Value(result.type, result.name, result.position))
    replace_uses(dict(zip(op.results, rest.arguments, strict=True)))
    op.results = ()
    return rest


def join_to_predecessor(block: Block) -> Block | None:
    """If the only way here is a plain jump, move the ops to where it is, and give that block."""
    if len(block.arrivals) != 1:
        return None
    (edge,) = block.arrivals
    origin = edge.origin
    if origin.ops[-1].name != "br" or origin is block:
        return None
    replace_uses(dict(zip(block.arguments, edge.arguments, strict=True)))
    erase(origin.ops[-1])
    origin.absorb(block, len(origin.ops))
    remove_block(block)
    return origin


def bypass(block: Block) -> bool:
    """If the block only jumps on, send its predecessors straight there. True if all could go."""
    jump = block.ops[0]
    if (
        jump.name != "br"
        or not block.arrivals
        or block in block.successors
        or is_used_outside(block)
    ):
        return False
    (onward,) = jump.edges
    passed = {}
    for edge in block.arrivals:
        spend()
        given = dict(zip(block.arguments, edge.arguments, strict=True))
        passed[edge] = tuple(given.get(value, value) for value in onward.arguments)
        if would_clash(edge.origin, onward.target, passed[edge]):
            return False
    for edge, arguments in passed.items():
        edge.target, edge.arguments = onward.target, arguments
    remove_block(block)
    return True


def split_edge(origin: Block, edge: Edge, label: str) -> Block:
    """Put a new block, which only passes control on, in the middle of an edge."""
    target, branch, middle = edge.target, origin.ops[-1], Block(label, edge.target.position)
    place_before(target, middle)
    middle.append(goto(branch, target, edge.arguments))
    edge.target, edge.arguments = middle, ()
    listed = target.listed_predecessors
    target.listed_predecessors = tuple(middle if block is origin else block for block in listed)
    return middle
