"""Values, ops, blocks, regions, functions and modules.

LLVM IR is kept in the same shape as MLIR. A phi is a block argument, and a literal operand is the
result of a constant op that stands in no block.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ukernel.ir.accesses import PointerEffect
from ukernel.ir.errors import InvalidProgram, NotModeled, Position
from ukernel.ir.layout import DataLayout
from ukernel.ir.promises import PromiseList, Promises
from ukernel.ir.registry import Definition, Language
from ukernel.ir.traits import Traits
from ukernel.ir.types import I8, IntegerType, Type, as_signed

NO_PROMISES = Promises()
_DEFAULT_LAYOUT = DataLayout()
_REPLACEABLE = {"weak", "linkonce", "common"}


@dataclass(eq=False, repr=False)
class Value:
    """An op's result or a block's argument. `name` has no % and no quotes."""

    type: Type
    name: str | None = None
    position: Position | None = None
    owner: Op | Block | None = None

    @property
    def op(self) -> Op | None:
        return self.owner if isinstance(self.owner, Op) else None

    @property
    def block(self) -> Block | None:
        """The block that defines this value; none for a literal."""
        return self.owner.block if isinstance(self.owner, Op) else self.owner

    @property
    def is_literal(self) -> bool:
        return isinstance(self.owner, Op) and self.owner.block is None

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


@dataclass(eq=False)
class Edge:
    """Where a terminator may go, and the values that it gives to that block's arguments."""

    target: Block
    arguments: tuple[Value, ...] = ()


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
        self.operands = tuple(operands)
        self.attributes = dict(attributes or {})
        self.edges = tuple(edges)
        self.regions = tuple(regions)
        self.promises = promises
        self.position = position
        self.block: Block | None = None
        # A cache for ir/implied_calls.py, which must give the same call each time it is asked.
        self.implied: dict[Hashable, Any] = {}
        self.results = tuple(map(self._result, result_types))
        for region in self.regions:
            region.owner = self

    def _result(self, type: Type) -> Value:
        is_number = self.name == "constant" and isinstance(type, IntegerType)
        return (Constant if is_number else Value)(type, None, self.position, self)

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
        return self.block.region.owner if self.block and self.block.region else None

    @property
    def function(self) -> Function | None:
        parent = self.parent
        return parent.function if isinstance(parent, Op) else parent

    def invalid(self, message: str) -> InvalidProgram:
        return InvalidProgram(message, self.position)

    def not_modeled(self, message: str) -> NotModeled:
        return NotModeled(message, self.position)

    def used_values(self) -> Iterator[Value]:
        yield from self.operands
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


@dataclass(eq=False, repr=False)
class Block:
    """Straight-line ops that end in a terminator. `label` has no % or ^ and no quotes."""

    label: str | None = None
    position: Position | None = None
    arguments: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    region: Region | None = None
    # In LLVM IR, its predecessors in the order in which its first phi lists them.
    listed_predecessors: tuple[Block, ...] = ()

    def add_argument(self, argument: Value) -> Value:
        argument.owner = self
        self.arguments.append(argument)
        return argument

    def append(self, op: Op) -> Op:
        op.block = self
        self.ops.append(op)
        return op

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
        blocks = self.region.blocks if self.region else []
        return [block for block in blocks for edge in block.edges if edge.target is self]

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


@dataclass(eq=False, repr=False)
class Region:
    """A control-flow graph. Its first block is the entry."""

    blocks: list[Block] = field(default_factory=list)
    owner: Op | Function | None = None

    def __post_init__(self) -> None:
        for block in self.blocks:
            block.region = self

    def append(self, block: Block) -> Block:
        block.region = self
        self.blocks.append(block)
        return block

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def walk(self) -> Iterator[Op]:
        """Every op in the region, at any depth, in the order of the text."""
        for block in self.blocks:
            for op in block.ops:
                yield op
                for region in op.regions:
                    yield from region.walk()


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
