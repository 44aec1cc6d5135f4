"""The clauses that the forms of linalg ops share, such as `ins(...) outs(...)`."""

from collections.abc import Sequence

from ukernel.ir.affine import AffineMap
from ukernel.ir.nodes import Op
from ukernel.ir.queries import ins_and_outs
from ukernel.ir.rules import types_of
from ukernel.ir.types import TensorType
from ukernel.syntax.mlir.affine import read_affine_map
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_results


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
