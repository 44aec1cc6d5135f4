"""Structural equality of modules: did a pass change anything but names and the way of printing?"""

from collections.abc import Hashable, Iterator, Mapping
from typing import cast

from ukernel.analysis.cfg.graph import closure
from ukernel.analysis.memory.accesses import alignment_of
from ukernel.ir.nodes import Block, Edge, Function, Global, Module, Op, Region, Value
from ukernel.ir.promises import Promises, find
from ukernel.ir.queries import arrivals_in, module_of
from ukernel.ir.registry import Language
from ukernel.ir.types import Type
from ukernel.linking.symbols import LinkerSymbol, UnmodeledSymbol, symbols_of


def is_unchanged(before: Module, after: Module) -> bool:
    """False too where a function is not modeled, since then we cannot tell."""
    old, new = outlines_of(before), outlines_of(after)
    return old == new and _lists(before) == _lists(after)


def outlines_of(module: Module, *, by_meaning: bool = False) -> dict[str, object]:
    """For each symbol, something that is equal in two modules if they define it alike.

    `by_meaning` also looks past what cannot matter to a run: a phi with one way in, as LCSSA
    makes them, and `local_unnamed_addr`.
    """
    return {name: _outline(symbol, by_meaning) for name, symbol in symbols_of(module).items()}


def skipped_for_optnone(before: Module, after: Module) -> list[str]:
    """The `optnone` functions that came through unchanged, which may surprise a user."""
    if before.language is not Language.LLVM:
        return []
    return [
        name
        for name, function in before.functions.items()
        if find(function.promises.whole, "optnone") and function.body.blocks
        if name in after.functions and _code(function, {}) == _code(after.functions[name], {})
    ]


def _lists(module: Module) -> list[str]:
    texts = ("".join(text.split()) for text in module.other_text)
    return [text for text in texts if "global_ctors" in text or "global_dtors" in text]


def _outline(symbol: LinkerSymbol, by_meaning: bool) -> object:
    entity = symbol.entity
    modifiers = symbol.modifiers - {"local_unnamed_addr"} if by_meaning else symbol.modifiers
    if isinstance(entity, UnmodeledSymbol):
        return entity
    if isinstance(entity, Global):
        value = entity.initializer and _literal(entity.initializer)
        return modifiers, entity.type, entity.is_constant, entity.align, value
    if entity.not_modeled:
        return modifiers if entity.is_declaration else entity
    types = list(entity.argument_types), list(entity.result_types)
    header = module_of(entity).language, entity.spelling, modifiers, _promised(entity.promises)
    return header, types, entity.is_variadic, _code(entity, _copies(entity) if by_meaning else {})


def _copies(function: Function) -> dict[Value, Value]:
    """Each phi of a block with one way in, and the value that it stands for."""
    reached = closure(function.body.blocks[:1], lambda block: block.successors)
    arrivals = arrivals_in(function.body)
    return {
        phi: value
        for block in reached
        if len(arrivals[block]) == 1 and block is not function.body.entry
        for phi, value in zip(block.arguments, arrivals[block][0][1].arguments, strict=False)
    }


def _code(function: Function, copies: Mapping[Value, Value]) -> list[Hashable]:
    """Each block and op in order, with a number in place of each name."""
    numbers: dict[Value | Block, int] = {}

    def numbered(part: Value | Block) -> Hashable:
        while isinstance(part, Value) and part in copies:
            part = copies[part]
        if isinstance(part, Value) and part.is_literal:
            return _literal(part)
        return numbers.setdefault(part, len(numbers))

    def of_edge(edge: Edge) -> Hashable:
        is_copied = any(phi in copies for phi in edge.target.arguments)
        return numbered(edge.target), *map(numbered, () if is_copied else edge.arguments)

    def of_region(region: Region) -> Iterator[Hashable]:
        for block in region.blocks:
            phis = (each for each in block.arguments if each not in copies)
            yield numbered(block), *((numbered(each), each.type) for each in phis)
            for op in block.ops:
                yield op.definition, _attributes(op), _promised(op.promises), op.declared_scopes
                yield *map(numbered, op.operands), *map(of_edge, op.edges)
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
