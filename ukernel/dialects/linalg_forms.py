"""How linalg ops are written. Whatever the text says of the loops is turned into `maps`."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.dialects.linalg_rules import (
    element_in,
    elements_in,
    ins_and_outs,
    maps_of,
    shape_of,
)
from ukernel.ir.affine import AffineMap
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Block, Op, Region, Value
from ukernel.ir.registry import Language, definitions
from ukernel.ir.rules import types_of
from ukernel.ir.types import TensorType
from ukernel.rewriting.cloning import region_of
from ukernel.syntax.mlir.affine import read_affine_map
from ukernel.syntax.mlir.attributes import Properties
from ukernel.syntax.mlir.catalog import refusal
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.lexer import read_choice, read_int64, unquote
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Argument, Reader
from ukernel.syntax.mlir.types import show_results, show_type

_ITERATORS = ("parallel", "reduction")


def read_operands(reader: Reader, draft: Draft) -> None:
    """`ins(%a, %b : tensor<2xi8>, i8) outs(%c : tensor<2xi8>)`. Either part may be missing."""
    for keyword in ("ins", "outs"):
        draft.attributes["inputs"] = len(draft.operands)
        if reader.tokens.accept(keyword):
            reader.tokens.expect("(")
            draft.operands += reader.typed_operands()
            reader.tokens.expect(")")


def show_operands(printer: Printer, op: Op) -> str:
    parts = zip(("ins", "outs"), ins_and_outs(op), strict=True)
    return "".join(f" {word}({printer.typed(values)})" for word, values in parts if values)


def take_segments(reader: Reader, draft: Draft) -> None:
    sizes = draft.need("operandSegmentSizes", reader.values.array)
    if len(sizes) != 2 or min(sizes) < 0 or sum(sizes) != len(draft.operands):
        raise draft.invalid("needs two segment sizes that add up to its operands.")
    draft.attributes["inputs"] = sizes[0]


def require_operands(draft: Draft, inputs: int, outputs: int) -> None:
    if draft.attributes["inputs"] != inputs or len(draft.operands) != inputs + outputs:
        raise draft.invalid(f"takes {inputs} in its ins and {outputs} in its outs.")


def read_arrow(reader: Reader, draft: Draft) -> None:
    if reader.tokens.accept("->"):
        draft.result_types = reader.types.read_results()


def show_arrow(op: Op) -> str:
    return f" -> {show_results(types_of(op.results))}" if op.results else ""


def imply_results(draft: Draft) -> None:
    inputs = draft.attributes["inputs"]
    assert isinstance(inputs, int)
    outs = types_of(draft.operands[inputs:])
    draft.result_types = [type for type in outs if isinstance(type, TensorType)]


def read_maps(reader: Reader) -> tuple[AffineMap, ...]:
    values = reader.values
    with values.visiting(values.skip()):
        return tuple(reader.tokens.bracketed("[", lambda: read_affine_map(values)))


def show_list(items: object) -> str:
    assert isinstance(items, tuple)
    return f"[{', '.join(map(str, items))}]"


def read_numbers(reader: Reader, draft: Draft, name: str) -> None:
    """`dimensions = [0, 2]`"""
    tokens = reader.tokens
    tokens.expect(name)
    tokens.expect("=")
    draft.attributes[name] = tuple(tokens.bracketed("[", lambda: read_int64(tokens)))


def distinct_dimensions(draft: Draft, name: str, rank: int) -> tuple[int, ...]:
    numbers = draft.attributes[name]
    assert isinstance(numbers, tuple)
    if len(set(numbers)) < len(numbers) or not all(0 <= each < rank for each in numbers):
        raise draft.invalid(f"needs its {name} to be distinct numbers below the rank, {rank}.")
    return numbers


def leaving_out(dimensions: Sequence[int], rank: int) -> AffineMap:
    return AffineMap.picking(rank, (each for each in range(rank) if each not in dimensions))


class Generic(Form):
    """`{indexing_maps = [...], iterator_types = [...]} ins(...) outs(...) { ... } -> types`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        with reader.values.visiting(reader.values.skip()):
            draft.properties.read()
        draft.properties.read_if_any()
        read_operands(reader, draft)
        if reader.tokens.accept("attrs"):
            reader.tokens.expect("=")
            draft.properties.read()
        draft.regions = [reader.region()]
        read_arrow(reader, draft)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        take_segments(reader, draft)

    def complete(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens

        def iterator() -> str:
            if tokens.current.kind == "string":
                return read_choice(tokens, _ITERATORS, '"parallel" or "reduction"')
            with reader.values.visiting(reader.values.skip()):
                return reader.values.tagged("#linalg.iterator_type", _ITERATORS)

        iterators = draft.need("iterator_types", lambda: tuple(tokens.bracketed("[", iterator)))
        maps = draft.need("indexing_maps", lambda: read_maps(reader))
        if any(each.dims != len(iterators) for each in maps):
            raise draft.invalid("needs each map to take one dimension for each iterator type.")
        if not draft.operands:
            raise NotModeled("a linalg.generic without operands is not modeled.", draft.position)
        draft.attributes |= {"maps": maps, "iterators": iterators}

    def write(self, printer: Printer, op: Op) -> None:
        iterators = op.attributes["iterators"]
        assert isinstance(iterators, tuple)
        maps, quoted = show_list(maps_of(op)), show_list(tuple(f'"{each}"' for each in iterators))
        traits = f"{{indexing_maps = {maps}, iterator_types = {quoted}}}"
        printer.heading(op, f"{op.spelling} {traits}{show_operands(printer, op)} {{")
        printer.region(op.regions[0], label_entry=True)
        printer.line("}" + show_arrow(op), op)


class _WithPayload(Form):
    """A body of one op may go by that op's name: `{ arith.addf } ins(...) outs(...)`. Any other
    follows the operands: `ins(...) outs(...) (%x: f32, %init: f32) { ... }`."""

    def payload_operands(self, arguments: Sequence[Value]) -> Sequence[Value]:
        raise NotImplementedError

    def read_loops(self, reader: Reader, draft: Draft) -> None:
        """Read what follows the operands."""

    def show_loops(self, op: Op) -> str:
        return ""

    def read(self, reader: Reader, draft: Draft) -> None:
        payload = self._read_payload(reader) if reader.tokens.at("{") else None
        read_operands(reader, draft)
        imply_results(draft)
        self.read_loops(reader, draft)
        draft.properties.read_if_any()
        if not draft.operands:
            raise draft.invalid("needs its outs.")
        if payload:
            draft.regions = [self._body_of(reader, payload, draft)]
        else:
            arguments = reader.tokens.bracketed("(", lambda: self._read_argument(reader))
            draft.regions = [reader.region(arguments)]

    def _read_argument(self, reader: Reader) -> Argument:
        name = reader.new_name()
        reader.colon()
        type = reader.types.read()
        reader.values.skip_location()
        return name, type

    def _read_payload(self, reader: Reader) -> Draft:
        tokens, known = reader.tokens, definitions(Language.MLIR)
        tokens.expect("{")
        name = tokens.expect_kind("word", "an op, such as arith.addf")
        if unquote(name) not in known:
            raise refusal(unquote(name), name.position)
        payload = Draft(known[unquote(name)], name.position, Properties(reader.values))
        payload.properties.read_if_any()
        tokens.expect("}")
        return payload

    def _body_of(self, reader: Reader, payload: Draft, draft: Draft) -> Region:
        block = Block(position=payload.position)
        *inputs, output = elements_in(draft.operands)
        for at, type in enumerate(inputs):
            block.add_argument(Value(type, f"in_{at}" if at else "in", payload.position))
        block.add_argument(Value(output, "init", payload.position))
        payload.operands = list(self.payload_operands(block.arguments))
        payload.result_types = [output]
        payload.definition.form.complete_generic(reader, payload)
        payload.definition.form.complete(reader, payload)
        results = block.append(payload.build()).results
        ending = definitions(Language.MLIR)["linalg.yield"]
        block.append(Op(ending, results, position=payload.position))
        return region_of(block)

    def _short_name(self, body: Block) -> str | None:
        match body.ops:
            case [only, last] if len(only.results) == 1 and last.operands == only.results:
                is_plain = only.spelling.startswith("arith.") and not only.attributes
                if is_plain and list(only.operands) == self.payload_operands(body.arguments):
                    return only.spelling
        return None

    def write(self, printer: Printer, op: Op) -> None:
        body, middle = op.regions[0].entry, show_operands(printer, op) + self.show_loops(op)
        if name := self._short_name(body):
            return printer.heading(op, f"{op.spelling} {{ {name} }}{middle}")
        arguments = (f"{printer.value(each)}: {show_type(each.type)}" for each in body.arguments)
        printer.heading(op, f"{op.spelling}{middle} ({', '.join(arguments)}) {{")
        printer.region(op.regions[0])
        return printer.line("}", op)


class Map(_WithPayload):
    def payload_operands(self, arguments: Sequence[Value]) -> Sequence[Value]:
        return arguments[:-1]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["inputs"] = len(draft.operands) - 1

    def complete(self, reader: Reader, draft: Draft) -> None:
        inputs = max(len(draft.operands) - 1, 0)
        require_operands(draft, inputs, 1)
        out = draft.operands[-1].type
        draft.attributes["maps"] = (AffineMap.identity(len(shape_of(out))),) * (inputs + 1)
        # Before MLIR 22, the body had no argument for the element of outs.
        for region in draft.regions:
            if region.blocks and len(region.entry.arguments) == inputs:
                region.entry.add_argument(Value(element_in(out), "init", draft.position))


class Reduce(_WithPayload):
    def payload_operands(self, arguments: Sequence[Value]) -> Sequence[Value]:
        return [*arguments[-1:], *arguments[:-1]]

    def read_loops(self, reader: Reader, draft: Draft) -> None:
        read_numbers(reader, draft, "dimensions")

    def show_loops(self, op: Op) -> str:
        return f" dimensions = {show_list(op.attributes['dimensions'])}"

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["inputs"] = len(draft.operands) // 2
        draft.attributes["dimensions"] = draft.need("dimensions", reader.values.array)

    def complete(self, reader: Reader, draft: Draft) -> None:
        count = max(len(draft.operands) // 2, 1)
        require_operands(draft, count, count)
        rank = len(shape_of(draft.operands[0].type))
        reduced = distinct_dimensions(draft, "dimensions", rank)
        if list(reduced) != sorted(reduced):
            raise draft.invalid("needs its dimensions in increasing order.")
        ins, outs = AffineMap.identity(rank), leaving_out(reduced, rank)
        draft.attributes["maps"] = (ins,) * count + (outs,) * count


class Index(Form):
    """`0 : index`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["loop"] = read_int64(reader.tokens, "the number of a loop")
        reader.colon(draft)
        draft.result_types = [reader.types.read()]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["loop"] = draft.need("dim", reader.values.number).unsigned

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {op.attributes['loop']} : index"
