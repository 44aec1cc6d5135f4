"""Values, ops, blocks, regions, functions and modules.

LLVM IR is kept in the same shape as MLIR. A phi is a block argument, and a literal operand is the
result of a constant op that stands in no block.

As in LLVM, each value has a list of its uses, and each block of the edges that arrive at it. They
follow every change, so a pass pays for what it touches and not for the size of the function.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from typing import Any

from ukernel.ir.accesses import PointerEffect
from ukernel.ir.errors import InvalidProgram, NotModeled, Position
from ukernel.ir.layout import DataLayout
from ukernel.ir.ordered import Ordered
from ukernel.ir.promises import PromiseList, Promises
from ukernel.ir.registry import Definition, Language
from ukernel.ir.traits import Traits
from ukernel.ir.types import I8, IntegerType, Type, as_signed

NO_PROMISES = Promises()
_DEFAULT_LAYOUT = DataLayout()
_OPS = attrgetter("ops")
_REPLACEABLE = {"weak", "linkonce", "common"}


@dataclass(eq=False, repr=False)
class Value:
    """An op's result or a block's argument. `name` has no % and no quotes."""

    type: Type
    name: str | None = None
    position: Position | None = None
    owner: Op | Block | None = None
    # The ops that take it as an operand, and the edges that pass it on, each once.
    uses: dict[Op | Edge, None] = field(default_factory=dict, init=False)
    rank: int = field(default=0, init=False)

    @property
    def op(self) -> Op | None:
        return self.owner if isinstance(self.owner, Op) else None

    @property
    def block(self) -> Block | None:
        """The block that defines this value; none for a literal."""
        return self.owner.block if isinstance(self.owner, Op) else self.owner

    @property
    def is_literal(self) -> bool:
        return isinstance(self.owner, Op) and self.owner._siblings is None

    # A value answers for the op that makes it, so that a learner's patterns can nest.

    @property
    def meaning(self) -> str | None:
        return self.op.name if self.op else None

    @property
    def operands(self) -> tuple[Value, ...]:
        return self.op.operands if self.op else ()

    @property
    def flags(self) -> frozenset[str]:
        return self.op.flags if self.op else frozenset()

    @property
    def predicate(self) -> Hashable:
        return self.op.predicate if self.op else None

    def __repr__(self) -> str:
        return f"%{self.name}" if self.name is not None else f"<{self.type}>"


class Constant(Value):
    """The result of an integer `constant` op. It matches `Constant(2)` or `Constant(signed=-1)`."""

    __match_args__ = ("number",)
    # The user wrote it without a minus sign, and should get it back that way: 255, not -1.
    written_unsigned = False

    @property
    def number(self) -> int:
        assert self.op is not None
        number = self.op.attributes["value"]
        assert isinstance(number, int)
        return number

    @property
    def signed(self) -> int:
        assert isinstance(self.type, IntegerType)
        return as_signed(self.number, self.type.width)

    @property
    def as_written(self) -> int:
        return self.number if self.written_unsigned else self.signed


def _change_uses(user: Op | Edge, old: tuple[Value, ...], new: tuple[Value, ...]) -> None:
    # An edge that gains one phi after another need not look at its earlier values again.
    if new[: len(old)] == old:
        old, new = (), new[len(old) :]
    before, after = set(old), set(new)
    for value in before - after:
        del value.uses[user]
    for value in after - before:
        value.uses[user] = None


class Edge:
    """Where a terminator may go, and the values that it gives to that block's arguments."""

    def __init__(self, target: Block, arguments: tuple[Value, ...] = ()) -> None:
        self._target, self._arguments = target, arguments
        # Once its terminator stands in a block: that op, and which of its edges this is.
        self.branch: Op | None = None
        self.way = 0

    @property
    def origin(self) -> Block:
        assert self.branch is not None and self.branch.block is not None
        return self.branch.block

    @property
    def target(self) -> Block:
        return self._target

    @target.setter
    def target(self, block: Block) -> None:
        if self.branch:
            del self._target.arrivals[self]
            block.arrivals[self] = None
        self._target = block

    @property
    def arguments(self) -> tuple[Value, ...]:
        return self._arguments

    @arguments.setter
    def arguments(self, values: tuple[Value, ...]) -> None:
        if self.branch:
            _change_uses(self, self._arguments, values)
        self._arguments = values


class Op:
    """One operation. It matches by meaning, in any language: `Op("mul", (x, Constant(2)))`.

    `attributes` are the keyword arguments of its meaning; a flag that is not set is left out.
    """

    __match_args__ = ("name", "operands")
    # The alias scopes that begin anew just before it, by llvm.experimental.noalias.scope.decl.
    declared_scopes: frozenset[str] = frozenset()

    def __init__(
        self,
        definition: Definition,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        attributes: Mapping[str, Hashable] | None = None,
        *,
        edges: Iterable[Edge] = (),
        regions: Iterable[Region] = (),
        promises: Promises = NO_PROMISES,
        position: Position | None = None,
    ) -> None:
        self.definition = definition
        self._operands = tuple(operands)
        self.attributes = dict(attributes or {})
        self.edges = tuple(edges)
        self.regions = tuple(regions)
        self.promises = promises
        self.position = position
        self._siblings: _Ops | None = None
        self.rank = 0
        # It stands in a block, and has not been erased. Only then do its uses count.
        self.is_placed = False
        # A cache for ir/implied_calls.py, which must give the same call each time it is asked.
        self.implied: dict[Hashable, Any] = {}
        self.results = tuple(map(self._result, result_types))
        for region in self.regions:
            region.owner = self

    def _result(self, type: Type) -> Value:
        is_number = self.name == "constant" and isinstance(type, IntegerType)
        return (Constant if is_number else Value)(type, None, self.position, self)

    @property
    def operands(self) -> tuple[Value, ...]:
        return self._operands

    @operands.setter
    def operands(self, values: tuple[Value, ...]) -> None:
        if self.is_placed:
            _change_uses(self, self._operands, values)
        self._operands = values

    @property
    def block(self) -> Block | None:
        """Where it stands, or stood until it was erased."""
        return None if self._siblings is None else self._siblings.block

    @block.setter
    def block(self, block: Block | None) -> None:
        self._siblings = block.ops if block else None

    def add_uses(self) -> None:
        self.is_placed = True
        for value in self._operands:
            value.uses[self] = None
        for way, edge in enumerate(self.edges):
            edge.branch, edge.way = self, way
            edge.target.arrivals[edge] = None
            _change_uses(edge, (), edge.arguments)

    def drop_uses(self) -> None:
        if self.is_placed:
            self.is_placed = False
            _change_uses(self, self._operands, ())
            # A jump that replaces a branch has taken over one of its edges.
            for edge in (edge for edge in self.edges if edge.branch is self):
                edge.branch = None
                del edge.target.arrivals[edge]
                _change_uses(edge, edge.arguments, ())

    @property
    def name(self) -> str:
        return self.definition.meaning.name

    meaning = name

    @property
    def flags(self) -> frozenset[str]:
        return frozenset(flag for flag in self.definition.flags if self.attributes.get(flag))

    @property
    def predicate(self) -> Hashable:
        return self.attributes.get("predicate")

    @property
    def spelling(self) -> str:
        return self.definition.spelling

    @property
    def traits(self) -> Traits:
        function = self.function
        module = function.module if function else None
        changed = module.changed_traits.get(self.definition) if module else None
        return changed or self.definition.traits

    def has(self, effects: PointerEffect) -> bool:
        """Whether its meaning declares any of these effects."""
        return bool(self.definition.meaning.pointer_effects & effects)

    @property
    def is_terminator(self) -> bool:
        return self.definition.meaning.ends_block

    @property
    def result(self) -> Value:
        (only,) = self.results
        return only

    @property
    def parent(self) -> Op | Function | None:
        """The op or function whose region holds this op."""
        region = None if self._siblings is None else self._siblings.block.region
        return region.owner if region else None

    @property
    def function(self) -> Function | None:
        region = None if self._siblings is None else self._siblings.block.region
        return region.function if region else None

    def invalid(self, message: str) -> InvalidProgram:
        return InvalidProgram(message, self.position)

    def not_modeled(self, message: str) -> NotModeled:
        return NotModeled(message, self.position)

    def used_values(self) -> Iterator[Value]:
        yield from self._operands
        for edge in self.edges:
            yield from edge.arguments

    def with_literals(self) -> Iterator[Op]:
        """This op, then those of the literals that it uses, at any depth."""
        yield self
        for value in self.used_values():
            if value.op and value.is_literal:
                yield from value.op.with_literals()

    def children(self) -> Iterator[Op]:
        for region in self.regions:
            for block in region.blocks:
                yield from block.ops

    def walk(self) -> Iterator[Op]:
        """This op, then every op nested in it."""
        yield self
        for region in self.regions:
            yield from region.walk()

    def __repr__(self) -> str:
        results = ", ".join(map(repr, self.results))
        return f"{results} = {self.spelling}" if results else self.spelling


class _Ops(Ordered[Op]):
    """An op finds its block through this list. So a whole list can move to another in one step."""

    block: Block

    def adopt(self, at: int, ops: Sequence[Op]) -> None:
        self.insert_all(at, ops)
        for op in ops:
            op._siblings = self


@dataclass(eq=False, repr=False)
class Block:
    """Straight-line ops that end in a terminator. `label` has no % or ^ and no quotes."""

    label: str | None = None
    position: Position | None = None
    arguments: Ordered[Value] = field(default_factory=Ordered, init=False)
    ops: _Ops = field(default_factory=_Ops, init=False)
    region: Region | None = None
    # In LLVM IR, its predecessors in the order in which its first phi lists them.
    listed_predecessors: tuple[Block, ...] = ()
    # The edges that lead here, in no particular order.
    arrivals: dict[Edge, None] = field(default_factory=dict, init=False)
    rank: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self.ops.block = self

    def add_argument(self, argument: Value) -> Value:
        argument.owner = self
        self.arguments.append(argument)
        return argument

    def append(self, op: Op) -> Op:
        op._siblings = self.ops
        self.ops.append(op)
        op.add_uses()
        return op

    def insert(self, at: int, op: Op) -> None:
        self.ops.adopt(at, [op])
        for each in () if op.is_placed else op.walk():
            each.add_uses()

    def absorb(self, other: Block, at: int) -> None:
        """Move all the ops of another block here. The longer of the two lists stays as it is."""
        if len(other.ops) > len(self.ops):
            self._swap_ops(other)
            self.ops.adopt(0, other.ops[:at])
            self.ops.adopt(len(self.ops), other.ops[at:])
        else:
            self.ops.adopt(at, other.ops)
        other.ops.clear()

    def split(self, at: int, empty: Block) -> None:
        """Move the ops from this index on to an empty block. The longer part stays in its list."""
        moved, source, target = slice(at, None), self, empty
        if 2 * at < len(self.ops):
            self._swap_ops(empty)
            moved, source, target = slice(at), empty, self
        target.ops.adopt(0, source.ops[moved])
        del source.ops[moved]

    def _swap_ops(self, other: Block) -> None:
        self.ops, other.ops = other.ops, self.ops
        self.ops.block, other.ops.block = self, other

    @property
    def edges(self) -> tuple[Edge, ...]:
        return self.ops[-1].edges if self.ops else ()

    @property
    def successors(self) -> list[Block]:
        """A branch lists its true edge first, and a switch its default."""
        return [edge.target for edge in self.edges]

    @property
    def predecessors(self) -> list[Block]:
        """The block that each arriving edge leaves. One that has two such edges is there twice."""
        origins = [edge.origin for edge in self.arrivals]
        return sorted(origins, key=self.region.blocks.index) if self.region else []

    # These three are None unless the block ends in a branch with a true and a false edge.

    @property
    def condition(self) -> Value | None:
        return self.ops[-1].operands[0] if self.ops and self.ops[-1].name == "cond_br" else None

    @property
    def if_true(self) -> Block | None:
        return self.edges[0].target if self.condition else None

    @property
    def if_false(self) -> Block | None:
        return self.edges[1].target if self.condition else None

    def __repr__(self) -> str:
        return self.label or "entry"


class Region:
    """A control-flow graph. Its first block is the entry."""

    def __init__(self, blocks: Iterable[Block] = (), owner: Op | Function | None = None) -> None:
        self.blocks: Ordered[Block] = Ordered()
        self.owner = owner
        self._function: Function | None = None
        for block in blocks:
            self.append(block)

    def append(self, block: Block) -> Block:
        block.region = self
        self.blocks.append(block)
        return block

    @property
    def function(self) -> Function | None:
        # A region never leaves its function, so the way up is climbed only once.
        if self._function is None:
            self._function = self.owner.function if isinstance(self.owner, Op) else self.owner
        return self._function

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def walk(self) -> Iterator[Op]:
        """Every op in the region, at any depth, in the order of the text."""
        # With a stack and no recursion, an op costs the same however deep it lies.
        stack: list[Iterator[Op]] = [chain.from_iterable(map(_OPS, self.blocks))]
        while stack:
            for op in stack[-1]:
                yield op
                if op.regions:
                    stack.append(op.children())
                    break
            else:
                stack.pop()


@dataclass(eq=False, repr=False)
class Function:
    """A definition, or a declaration if `body` has no blocks. `name` has no @ and no quotes."""

    name: str
    argument_types: Sequence[Type] = ()
    result_types: Sequence[Type] = ()
    promises: Promises = NO_PROMISES
    position: Position | None = None
    # The keyword that introduces it in MLIR: func.func or llvm.func. LLVM IR has none.
    spelling: str = ""
    # The header of the gpu.module that holds it, if one does.
    container: str = ""
    # Linkage, visibility and calling convention, as written.
    modifiers: tuple[str, ...] = ()
    # Why the function could not be read, if it uses something that we do not model.
    not_modeled: NotModeled | None = None
    # It is a declaration that is not modeled. Its text is in the module's `other_text`.
    is_kept_as_text: bool = False
    # A definition in MLIR as it was written, to stand in for a body that turns out not modeled.
    text: str = ""
    # The text gives it no name, as with bare instructions, so we chose one.
    is_anonymous: bool = False
    # It is not the user's: linking/drivers.py wrote it, to run the module from its start.
    is_startup: bool = False
    # A call may give it more arguments than it lists.
    is_variadic: bool = False
    body: Region = field(default_factory=Region)
    module: Module | None = None

    def __post_init__(self) -> None:
        self.body.owner = self

    @property
    def is_declaration(self) -> bool:
        return self.is_kept_as_text or (not self.body.blocks and self.not_modeled is None)

    @property
    def runs_first(self) -> bool:
        """Whether it runs first, so that every variable still holds its initializer."""
        return self.is_startup or self.name == "main"

    @property
    def is_replaceable(self) -> bool:
        """Whether the linker may put other code in its place."""
        return not _REPLACEABLE.isdisjoint(self.modifiers)

    @property
    def arguments(self) -> list[Value]:
        return self.body.entry.arguments

    def promises_of(self, argument: Value) -> PromiseList:
        return self.promises.of_argument(self.arguments.index(argument))

    def __repr__(self) -> str:
        return f"@{self.name}"


@dataclass(eq=False)
class Global:
    """A variable of the module. `name` has no @ and no quotes."""

    name: str
    type: Type
    # The result of an op that stands in no block, as do its operands. None if it is external.
    initializer: Value | None = None
    is_constant: bool = False
    align: int | None = None
    # Linkage, visibility and `unnamed_addr`, as written.
    modifiers: tuple[str, ...] = ()
    position: Position | None = None
    not_modeled: NotModeled | None = None
    # It is no variable, but stands for the object that a function's address points to.
    is_code: bool = False

    @property
    def definitive_initializer(self) -> Value | None:
        """Its initializer, unless the linker or the loader may put something else there."""
        is_open = {*_REPLACEABLE, "externally_initialized"} & {*self.modifiers}
        return None if is_open else self.initializer

    def alignment(self, layout: DataLayout) -> int:
        """The stated alignment, or else what LLVM gives it, which may be more than its type needs.

        Code may count on that extra alignment only if no other module can supply the definition.
        """
        if self.align:
            return self.align
        is_open = {"weak_odr", "linkonce_odr", "available_externally", *_REPLACEABLE}
        if self.initializer is None or is_open & {*self.modifiers}:
            return layout.align_of(self.type)
        least = 16 if layout.stored_size_of(self.type) > 16 else 1
        return max(least, layout.align_of(self.type, preferred=True))


@dataclass(eq=False)
class Module:
    language: Language
    functions: dict[str, Function] = field(default_factory=dict)
    globals: dict[str, Global] = field(default_factory=dict)
    layout: DataLayout = _DEFAULT_LAYOUT
    # Top-level text with no bearing on the functions that we model, kept to be printed back.
    other_text: list[str] = field(default_factory=list)
    # The text of all of MLIR's aliases, which the `text` of a function may need.
    aliases: tuple[str, ...] = ()
    # In SPIR-V assembly, the function for the name of each export and entry point.
    exports: dict[str, str] = field(default_factory=dict)
    exported_variables: tuple[str, ...] = ()
    # False if today's tools would not read its text: bare instructions, or an older spelling.
    is_standard_text: bool = True
    # What some ops declare in this module, in place of what their dialect says.
    changed_traits: Mapping[Definition, Traits] = field(default_factory=dict)
    # The variables of C's library that its calls have needed so far. See target/c_variables.py.
    provided: dict[str, Global] = field(default_factory=dict)
    # Once nothing will change it any more: the results of analyses. See `queries.once_per_module`.
    facts: dict[object, Any] | None = field(default=None, init=False, repr=False)

    def object_named(self, name: str) -> Global | None:
        """A variable, or the code of a function: a constant whose size and bytes are unknown."""
        if name in self.globals or (function := self.functions.get(name)) is None:
            return self.globals.get(name) or self.provided.get(name)
        code = Global(name, I8, None, True, 1, position=function.position, is_code=True)
        if "extern_weak" in function.modifiers:
            message = f"the address of {function} may be null, which is not modeled."
            code.not_modeled = NotModeled(message, function.position)
        return code

    def add(self, function: Function) -> Function:
        function.module = self
        self.functions[function.name] = function
        return function
