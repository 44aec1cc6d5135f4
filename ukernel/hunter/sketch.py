"""A builder for the hunter's programs, which writes them op by op in either language."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import count

from ukernel import syntax
from ukernel.ir.nodes import Block, Edge, Function, Module, Op, Region, Value
from ukernel.ir.promises import PromiseList, Promises
from ukernel.ir.registry import Definition, Language, definitions, dialect_of
from ukernel.ir.types import FloatType, IntegerType, Type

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
    if isinstance(literal, str):
        return Op(spellings(language)[literal], (), [type])
    assert isinstance(type, IntegerType | FloatType)
    return Op(spellings(language)["constant"], (), [type], {"value": literal % (1 << type.width)})


class Sketch:
    """One function of a module. New ops go at the end of `block`."""

    def __init__(self, module: Module, name: str = "f") -> None:
        self.module, self.language = module, module.language
        self._keyword = "func.func" if self.language is Language.MLIR else ""
        self.function = Function(name, spelling=self._keyword)
        self.block = self.function.body.append(Block())
        self._literals: dict[tuple[Literal, Type], Value] = {}
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))

    def argument(self, name: str, type: Type) -> Value:
        """The argument of this name, which is added when it is first asked for."""
        known = next((each for each in self.function.arguments if each.name == name), None)
        return known or self.function.body.entry.add_argument(Value(type, name))

    def literal(self, literal: Literal, type: Type) -> Value:
        if isinstance(literal, int) and isinstance(type, IntegerType):
            literal %= 1 << type.width
        if (literal, type) not in self._literals:
            op = literal_op(self.language, literal, type)
            if self.language is Language.MLIR:
                op.result.name = self._name("k")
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
            result.name = self._name("v")
        return self.block.append(op)

    def new_block(self, label: str, *types: Type, region: Region | None = None) -> Block:
        """A block that stands nowhere until it is entered, unless a region is given."""
        block = Block(self._name(label))
        for type in types:
            block.add_argument(Value(type, self._name("phi")))
        return region.append(block) if region else block

    def enter(self, block: Block) -> None:
        self.block = block if block.region else self.function.body.append(block)

    def jump(self, target: Block, *arguments: Value) -> None:
        self.add("br", edges=[Edge(target, arguments)])

    def call(
        self,
        stem: str,
        operands: Sequence[Value],
        types: Sequence[Type] = (),
        promises: PromiseList = (),
    ) -> Op:
        """Call a function that is only declared. Each signature gets a name of its own."""
        signature = [each.type for each in operands], list(types)
        # In MLIR only a function of the llvm dialect can make promises.
        is_llvm = bool(self._keyword and promises)
        for at in count():
            name = f"{stem}{at or ''}"
            if (callee := self.module.functions.get(name)) is None:
                callee = self.module.add(Function(name, *signature, Promises(promises)))
                callee.spelling = "llvm.func" if is_llvm else self._keyword
                callee.modifiers = ("private",) * (callee.spelling == "func.func")
            if (callee.argument_types, callee.result_types) == signature:
                break
        call = definitions(self.language)["llvm.call"] if is_llvm else "call"
        return self.add(call, operands, types, {"callee": name})

    def close(self, *results: Value) -> None:
        """Return these values, and put the function in its module."""
        self.add("ret", results)
        self.function.argument_types = [argument.type for argument in self.function.arguments]
        self.function.result_types = [result.type for result in results]
        self.module.add(self.function)

    def finish(self, *results: Value) -> str:
        """Close the function, and give the text of the whole module."""
        self.close(*results)
        return syntax.write(self.module)

    def _name(self, stem: str) -> str:
        return f"{stem}{next(self._numbers[stem])}"
