"""Reads phis, and turns them into the arguments of blocks and of the edges that reach them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Block, Edge, Region, Value
from ukernel.ir.types import Type
from ukernel.syntax.llvm.operands import OperandReader, is_same_value
from ukernel.syntax.tokens import Token


@dataclass(frozen=True)
class Incoming:
    """One `[ %value, %block ]` of a phi."""

    value: Value
    block: Block
    block_name: Token


def read_phi(source: OperandReader) -> tuple[Type, list[Incoming]]:
    tokens = source.tokens
    type, entries = source.type(), []
    # A phi may list nothing, if no edge reaches its block. Then the next instruction follows.
    if tokens.current.kind in ("local", "number") and tokens.peek(1).text != "=":
        raise tokens.expected("a value and a block in brackets, such as [ 0, %entry ]")
    while tokens.accept("["):
        value = source.value(type)
        tokens.expect(",")
        block_name = tokens.current
        entries.append(Incoming(value, source.block(), block_name))
        tokens.expect("]")
        if tokens.at("["):
            raise tokens.expected("','")
        if not tokens.at(",") or tokens.peek(1).kind == "metadata":
            break
        tokens.next()
        tokens.require("[")
    return type, entries


def connect(body: Region, phis: dict[Value, list[Incoming]]) -> None:
    """Give each edge the values that the phis of its target list for it."""
    arriving: dict[Block, dict[Block, list[Edge]]] = defaultdict(dict)
    for block in body.blocks:
        for edge in block.edges:
            arriving[edge.target].setdefault(block, []).append(edge)
    arguments: dict[Edge, list[Value]] = defaultdict(list)
    for phi, entries in phis.items():
        assert phi.block is not None
        if not phi.block.listed_predecessors:
            phi.block.listed_predecessors = tuple(entry.block for entry in entries)
        edges_from = arriving[phi.block]
        values_from = _values_by_block(phi, entries, edges_from)
        for block, edges in edges_from.items():
            values = values_from.get(block, [])
            if len(values) != len(edges):
                counts = f"{len(edges)}, not {len(values)}"
                message = f"this phi must list %{block} once per edge from there: {counts}."
                if not values:
                    message = f"this phi has no value for the edge from %{block}."
                raise InvalidProgram(message, phi.position)
            for edge, value in zip(edges, values, strict=True):
                arguments[edge].append(value)
    for edge, values in arguments.items():
        edge.arguments = tuple(values)


def _values_by_block(
    phi: Value, entries: list[Incoming], edges_from: dict[Block, list[Edge]]
) -> dict[Block, list[Value]]:
    values_from: dict[Block, list[Value]] = {}
    for entry in entries:
        name, position = entry.block_name.text, entry.block_name.position
        if entry.block not in edges_from:
            message = f"this phi lists {name}, but {name} does not branch to %{phi.block}."
            raise InvalidProgram(message, position)
        values = values_from.setdefault(entry.block, [])
        if values and not is_same_value(values[0], entry.value):
            raise InvalidProgram(f"this phi has two different values for {name}.", position)
        values.append(entry.value)
    return values_from
