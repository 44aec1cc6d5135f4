"""A builder for the hunter's programs, which writes them op by op in either language."""

from collections.abc import Hashable, Sequence
from functools import cache
from itertools import count

from ukernel import syntax
from ukernel.ir.nodes import Block, Edge, Function, Module, Op, Region, Value
from ukernel.ir.registry import Definition, Language, definitions, dialect_of
from ukernel.ir.types import IntegerType, Type

# A number, "undef" or "poison".
Literal = int | str
# Where several of MLIR's dialects have an op, the earliest of these is used.
_DIALECTS = ("llvm-ir", "arith", "func", "cf", "scf", "ub", "vector", "llvm")


@cache
def spellings(language: Language) -> dict[str, Definition]:
    """The usual op for each meaning."""
    return {
        definition.meaning.name: definition
        for name in reversed(_DIALECTS)
        for definition in reversed([*definitions(language).values()])
        if dialect_of(definition).name == name
    }


def literal_op(language: Language, literal: Literal, type: Type) -> Op:
    assert isinstance(type, IntegerType)
    if isinstance(literal, str):
        return Op(spellings(language)[literal], (), [type])
    return Op(spellings(language)["constant"], (), [type], {"value": literal % (1 << type.width)})


class Sketch:
    """One function of a module. New ops go at the end of `block`."""

    def __init__(self, module: Module, name: str = "f") -> None:
        self.module, self.language = module, module.language
        self._keyword = "func.func" if self.language is Language.MLIR else ""
        self.function = Function(name, spelling=self._keyword)
        self.block = self.function.body.append(Block())
        self._literals: dict[tuple[Literal, Type], Value] = {}
        self._numbers = count(1)

    def argument(self, name: str, type: Type) -> Value:
        """The argument of this name, which is added when it is first asked for."""
        known = next((each for each in self.function.arguments if each.name == name), None)
        return known or self.function.body.entry.add_argument(Value(type, name))

    def literal(self, literal: Literal, type: Type) -> Value:
        if (literal, type) not in self._literals:
            op = literal_op(self.language, literal, type)
            if self.language is Language.MLIR:
                op.block = self.function.body.entry
                op.block.ops.insert(0, op)
            self._literals[literal, type] = op.result
        return self._literals[literal, type]

    def add(
        self,
        meaning: str | Definition,
        operands: Sequence[Value] = (),
        types: Sequence[Type] = (),
        attributes: dict[str, Hashable] | None = None,
        *,
        edges: Sequence[Edge] = (),
        regions: Sequence[Region] = (),
    ) -> Op:
        definition = spellings(self.language)[meaning] if isinstance(meaning, str) else meaning
        op = Op(definition, operands, types, attributes, edges=edges, regions=regions)
        for result in op.results:
            result.name = f"v{next(self._numbers)}"
        return self.block.append(op)

    def new_block(self, label: str, *types: Type, region: Region | None = None) -> Block:
        """A block that stands nowhere until it is entered, unless a region is given."""
        block = Block(f"{label}{next(self._numbers)}")
        for type in types:
            block.add_argument(Value(type, f"p{next(self._numbers)}"))
        return region.append(block) if region else block

    def enter(self, block: Block) -> None:
        self.block = block if block.region else self.function.body.append(block)

    def jump(self, target: Block, *arguments: Value) -> None:
        self.add("br", edges=[Edge(target, arguments)])

    def show(self, value: Value) -> None:
        """Make an event of the value, by a call to a function that is only declared."""
        name = f"use_{value.type}"
        if name not in self.module.functions:
            modifiers = ("private",) if self._keyword else ()
            self.module.add(
                Function(name, [value.type], spelling=self._keyword, modifiers=modifiers)
            )
        self.add("call", [value], attributes={"callee": name})

    def finish(self, *results: Value) -> str:
        """Return these values, and give the text of the whole module."""
        self.add("ret", results)
        self.function.argument_types = [argument.type for argument in self.function.arguments]
        self.function.result_types = [result.type for result in results]
        self.module.add(self.function)
        return syntax.write(self.module)
