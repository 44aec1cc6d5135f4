"""Structural equality of modules: did a pass change anything but names and the way of printing?"""

from collections.abc import Hashable, Iterator
from typing import cast

from ukernel.analysis.memory.accesses import alignment_of
from ukernel.ir.nodes import Block, Function, Global, Module, Op, Region, Value
from ukernel.ir.promises import Promises, find
from ukernel.ir.registry import Language
from ukernel.ir.types import Type
from ukernel.linking.symbols import LinkerSymbol, UnmodeledSymbol, symbols_of


def is_unchanged(before: Module, after: Module) -> bool:
    """False too where a function is not modeled, since then we cannot tell."""
    old, new = (
        {name: _outline(symbol, side) for name, symbol in symbols_of(side).items()}
        for side in (before, after)
    )
    return old == new and _lists(before) == _lists(after)


def skipped_for_optnone(before: Module, after: Module) -> list[str]:
    """The `optnone` functions that came through unchanged, which may surprise a user."""
    if before.language is not Language.LLVM:
        return []
    return [
        name
        for name, function in before.functions.items()
        if find(function.promises.whole, "optnone") and function.body.blocks
        if name in after.functions and _code(function) == _code(after.functions[name])
    ]


def _lists(module: Module) -> list[str]:
    texts = ("".join(text.split()) for text in module.other_text)
    return [text for text in texts if "global_ctors" in text or "global_dtors" in text]


def _outline(symbol: LinkerSymbol, module: Module) -> object:
    entity = symbol.entity
    if isinstance(entity, UnmodeledSymbol):
        return entity
    if isinstance(entity, Global):
        value = entity.initializer and _literal(entity.initializer)
        return symbol.modifiers, entity.type, entity.is_constant, entity.align, value
    if entity.not_modeled:
        return symbol.modifiers if entity.is_declaration else entity
    types = list(entity.argument_types), list(entity.result_types)
    header = module.language, entity.spelling, symbol.modifiers, _promised(entity.promises)
    return header, types, _code(entity)


def _code(function: Function) -> list[Hashable]:
    """Each block and op in order, with a number in place of each name."""
    numbers: dict[Value | Block, int] = {}

    def numbered(part: Value | Block) -> Hashable:
        if isinstance(part, Value) and part.is_literal:
            return _literal(part)
        return numbers.setdefault(part, len(numbers))

    def of_region(region: Region) -> Iterator[Hashable]:
        for block in region.blocks:
            yield numbered(block), *((numbered(each), each.type) for each in block.arguments)
            for op in block.ops:
                yield op.definition, _attributes(op), _promised(op.promises)
                yield *map(numbered, op.used_values()), *(numbered(e.target) for e in op.edges)
                yield tuple((numbered(each), each.type) for each in op.results)
                yield from (tuple(of_region(inner)) for inner in op.regions)

    return list(of_region(function.body))


def _literal(value: Value) -> Hashable:
    assert value.op is not None
    return value.type, value.meaning, _attributes(value.op), *map(_literal, value.operands)


def _attributes(op: Op) -> Hashable:
    """The op's attributes, with the default alignment filled in, as a real tool would print it."""
    attributes = dict(op.attributes)
    if op.name in ("load", "store", "alloca") and "align" in attributes:
        type = attributes.get("allocated") or (op.results or op.operands)[0].type
        attributes["align"] = alignment_of(op, cast("Type", type), preferred=op.name == "alloca")
    return frozenset(attributes.items())


def _promised(promises: Promises) -> Hashable:
    of_arguments = ((at, each) for at, some in enumerate(promises.arguments) for each in some)
    return frozenset(promises.whole), frozenset(promises.result), frozenset(of_arguments)
