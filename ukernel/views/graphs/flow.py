"""A function as one flat control-flow graph, with the code in its nodes.

In LLVM IR a node is a block. In MLIR an op with regions cuts its block in two, and control goes
through the regions in between, as it will once the op is lowered to branches.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ukernel.analysis.cfg.dominance import DominatorTree, post_dominator_tree
from ukernel.ir.nodes import Block, Function, Op, Region
from ukernel.ir.types import IntegerType, as_signed
from ukernel.syntax import lines_of
from ukernel.syntax.lines import Line


@dataclass(eq=False, repr=False)
class Node:
    name: str
    # The ops whose regions hold it, outermost first.
    inside: tuple[Op, ...] = ()
    lines: list[Line] = field(default_factory=list)
    # Where control may go next, and on what condition.
    exits: list[tuple[Node, str]] = field(default_factory=list)

    def __repr__(self) -> str:
        return self.name


class FlowGraph:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.nodes: list[Node] = []
        # The nodes in which each block begins and ends.
        self.first: dict[Block, Node] = {}
        self.last: dict[Block, Node] = {}
        self.region_names: dict[Region, str] = {}
        self.lines: dict[object, list[Line]] = defaultdict(list)
        for line in lines_of(function):
            self.lines[line.subject].append(line)
        self._names: Counter[str] = Counter()
        self._op_counts: Counter[str] = Counter()
        self._add_region(function.body, "entry", ())
        self.entry = self.nodes[0]
        self.successors = {node: [target for target, _ in node.exits] for node in self.nodes}

    @cached_property
    def dominators(self) -> DominatorTree[Node]:
        return DominatorTree(self.successors, self.entry)

    @cached_property
    def post_dominators(self) -> DominatorTree[Node]:
        return post_dominator_tree(self.successors, self.entry, Node("(end)"))

    @cached_property
    def reachable(self) -> list[Node]:
        return [node for node in self.nodes if node in self.dominators]

    def lines_in(self, block: Block) -> list[Line]:
        """What binds the block's arguments: its phis, or in MLIR its label."""
        phis = [line for argument in block.arguments for line in self.lines[argument]]
        return phis or [line for line in self.lines[block] if block.arguments and "(" in line.text]

    def heading(self, op: Op) -> list[Line]:
        """The op's first line. It has none if the syntax leaves the op out."""
        return [Line(line.text.removesuffix(" {"), 0, op) for line in self.lines[op][:1]]

    def _node(self, name: str, inside: tuple[Op, ...]) -> Node:
        self._names[name] += 1
        self.nodes.append(Node(name + "′" * (self._names[name] - 1), inside))
        return self.nodes[-1]

    def _add_region(self, region: Region, name: str, inside: tuple[Op, ...]) -> None:
        self.region_names[region] = name
        for block in region.blocks:
            is_named_by_role = block is region.entry and (inside or not block.label)
            node = self.first[block] = self._node(name if is_named_by_role else repr(block), inside)
            node.lines += self.lines_in(block)
            for op in block.ops:
                if op.regions:
                    node = self._add_structured(op, node)
                else:
                    node.lines += self.heading(op)
            self.last[block] = node
        for block in region.blocks:
            if block.edges:
                targets = [self.first[target] for target in block.successors]
                self.last[block].exits += zip(targets, _conditions(block.ops[-1]), strict=False)

    def _add_structured(self, op: Op, head: Node) -> Node:
        """Add the op after `head`, and return the node in which its block goes on."""
        kind = _kind(op)
        self._op_counts[kind] += 1
        suffix = f" {self._op_counts[kind]}" if self._op_counts[kind] > 1 else ""
        outside, inside = head.inside, (*head.inside, op)
        # The body of a linalg op or a tensor.generate runs once for each element.
        is_counted = op.definition.traits.is_counted or op.definition.meaning.shaped.per_element
        if is_counted:
            head.exits.append((test := self._node(kind + suffix, inside), ""))
            head = test
        head.lines += self.heading(op)
        roles = dict(zip(op.regions, _roles(op), strict=True))
        # A switch keeps its default first, but writes it last.
        for region in [*op.regions[1:], op.regions[0]] if kind == "switch" else op.regions:
            self._add_region(region, roles[region] + suffix, inside)
        after = self._node(f"after {kind}{suffix}", outside)
        starts = [self.first[region.entry] if region.blocks else after for region in op.regions]
        blocks = (block for region in op.regions for block in region.blocks)
        ends = [self.last[block] for block in blocks if not block.edges]
        if is_counted:
            head.exits += [(starts[0], "next"), (after, "done")]
            ends[0].exits.append((head, ""))
        elif op.is_terminator:
            # The regions of an scf.reduce run one after the other.
            for end, start in zip([head, *ends], [*starts, after], strict=True):
                end.exits.append((start, ""))
        elif op.name == "while":
            head.exits.append((starts[0], ""))
            ends[0].exits += [(starts[1], "true"), (after, "false")]
            ends[1].exits.append((starts[0], ""))
        else:
            head.exits += zip(starts, _conditions(op), strict=False)
            for end in ends:
                end.exits.append((after, ""))
        return after


def _kind(op: Op) -> str:
    """A short name. An affine.for is drawn just as an scf.for is."""
    return op.name.removeprefix("index_").removeprefix("affine.").removeprefix("scf.")


def _conditions(op: Op) -> Sequence[str]:
    """When each of the op's edges or regions is taken."""
    if _kind(op) in ("cond_br", "if"):
        return ["true", "false"]
    if op.name in ("switch", "index_switch"):
        cases, type = op.attributes.get("cases", ()), op.operands[0].type
        assert isinstance(cases, tuple) and isinstance(type, IntegerType)
        numbers = (as_signed(case, type.width) if type.width > 1 else case for case in cases)
        return ["default", *(f"case {number}" for number in numbers)]
    return [""] * (len(op.edges) + len(op.regions))


def _roles(op: Op) -> Sequence[str]:
    """What to call each of the op's regions."""
    if op.name == "index_switch":
        return _conditions(op)
    known = {"if": ["then", "else"], "while": ["while", "do"]}
    return known.get(_kind(op), ["body"] * len(op.regions))
