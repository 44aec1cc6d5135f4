"""How the vector ops that read and write memrefs and tensors are written."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.dialects.vector_forms import read_two_types
from ukernel.dialects.vector_lanes import numbers_of
from ukernel.dialects.vector_memory_rules import map_of, mask_shape_for, minor_identity
from ukernel.ir.affine import AffineMap
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import types_of
from ukernel.ir.types import I1, INDEX, MemRefType, Shaped, TensorType, Type, VectorType
from ukernel.syntax.mlir.affine import read_affine_map
from ukernel.syntax.mlir.attributes import show_dictionary
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.scopes import Use
from ukernel.syntax.mlir.types import show_type, show_types


@dataclass(frozen=True, kw_only=True)
class _Indexing(Form):
    """A form whose operands are `%m[%i, %j], %others`, with `vector_first` after a vector."""

    vector_first: bool = False

    def read_operands(self, reader: Reader) -> tuple[list[Use], list[Value], list[Use]]:
        first = reader.uses(1 + self.vector_first)
        indices = reader.tokens.bracketed("[", lambda: reader.operand(INDEX))
        return first, indices, reader.uses() if reader.tokens.accept(",") else []

    def show_operands(self, printer: Printer, op: Op) -> str:
        base = op.operands[self.vector_first].type
        assert isinstance(base, Shaped)
        start = 1 + self.vector_first
        end = start + len(base.shape)
        place = f"{printer.values(op.operands[:start])}[{printer.values(op.operands[start:end])}]"
        return ", ".join([f"{op.spelling} {place}", *map(printer.value, op.operands[end:])])


class PlainAccess(_Indexing):
    """`%m[%i] : memref<8xi8>, vector<4xi8>`; a store has its vector first."""

    def read(self, reader: Reader, draft: Draft) -> None:
        first, indices, last = self.read_operands(reader)
        if last:
            raise draft.invalid("takes nothing after its indices.")
        reader.colon(draft)
        memref, vector = read_two_types(reader, ",")
        draft.operands = reader.resolve(first, [vector, memref][-len(first) :]) + indices
        draft.result_types = [] if self.vector_first else [vector]

    def show(self, printer: Printer, op: Op) -> str:
        typed = op.operands[1::-1] if self.vector_first else (op.operands[0], op.result)
        return f"{self.show_operands(printer, op)} : {show_types(types_of(typed))}"


@dataclass(frozen=True, kw_only=True)
class MaskedAccess(_Indexing):
    """`%m[%i], %on, %v : memref<8xi8>, vector<4xi1>, vector<4xi8>`; a load adds `into` a type."""

    loads: bool = False

    def read(self, reader: Reader, draft: Draft) -> None:
        first, indices, last = self.read_operands(reader)
        if len(last) != 2:
            raise draft.invalid("takes a mask and a vector after its indices.")
        reader.colon(draft)
        memref, *others = reader.resolve(first + last, reader.types.read_several())
        draft.operands = [memref, *indices, *others]
        if self.loads:
            reader.tokens.expect("into")
            draft.result_types = [reader.types.read()]

    def show(self, printer: Printer, op: Op) -> str:
        types = show_types(types_of([op.operands[0], *op.operands[-2:]]))
        into = f" into {show_type(op.result.type)}" if self.loads else ""
        return f"{self.show_operands(printer, op)} : {types}{into}"


class Transfer(_Indexing):
    """`%m[%i], %padding, %on {in_bounds = [true]} : memref<8xi8>, vector<4xi8>`, or for a write,
    `%v, %m[%i], %on : vector<4xi8>, memref<8xi8>`. The mask and the attributes may be left out."""

    def read(self, reader: Reader, draft: Draft) -> None:
        first, indices, last = self.read_operands(reader)
        reader.colon(draft)
        types = read_two_types(reader, ",")
        base, vector = types[::-1] if self.vector_first else types
        if not isinstance(base, TensorType | MemRefType) or not isinstance(vector, VectorType):
            wanted = ["a memref or a tensor", "a vector"][:: -1 if self.vector_first else 1]
            raise draft.invalid(f"needs the types of {' and of '.join(wanted)}, in that order.")
        permutation_map = draft.properties.take("permutation_map", lambda: _read_map(reader))
        if permutation_map is None:
            if len(vector.shape) > len(base.shape):
                raise draft.invalid(f"needs a permutation_map: {base} has too few dimensions.")
            permutation_map = minor_identity(len(base.shape), len(vector.shape))
        in_bounds = draft.properties.take("in_bounds", lambda: _read_booleans(reader))
        draft.attributes["permutation_map"] = permutation_map
        draft.attributes["in_bounds"] = (
            (False,) * len(permutation_map.results) if in_bounds is None else in_bounds
        )
        padding: list[Type] = [] if self.vector_first else [base.element]
        if len(last) - len(padding) not in (0, 1):
            what = "the padding and at most a mask" if padding else "at most a mask"
            raise draft.invalid(f"takes {what} after its indices.")
        mask = VectorType(mask_shape_for(vector.shape, permutation_map), I1)
        draft.operands = reader.resolve(first, types[: len(first)]) + indices
        draft.operands += reader.resolve(last, [*padding, mask][: len(last)])
        if not self.vector_first:
            draft.result_types = [vector]
        elif isinstance(base, TensorType):
            draft.result_types = [base]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        permutation_map = draft.need("permutation_map", lambda: _read_map(reader))
        draft.attributes["permutation_map"] = permutation_map
        draft.attributes["in_bounds"] = draft.need("in_bounds", lambda: _read_booleans(reader))
        rank = permutation_map.dims
        sizes = (1, 1, rank) if self.vector_first else (1, rank, 1)
        masks = len(draft.operands) - sum(sizes)
        if draft.need("operandSegmentSizes", reader.values.array) != (*sizes, masks):
            raise draft.invalid("has segment sizes that do not fit its operands and its map.")

    def show(self, printer: Printer, op: Op) -> str:
        entries, in_bounds, permutation_map = [], numbers_of(op, "in_bounds"), map_of(op)
        if any(in_bounds):
            entries.append(f"in_bounds = {str(list(in_bounds)).lower()}")
        rank, vector_rank = permutation_map.dims, len(permutation_map.results)
        if permutation_map != minor_identity(rank, vector_rank):
            entries.append(f"permutation_map = {permutation_map}")
        typed = op.operands[:2] if self.vector_first else (op.operands[0], op.result)
        head = self.show_operands(printer, op) + show_dictionary(entries)
        return f"{head} : {show_types(types_of(typed))}"


def _read_map(reader: Reader) -> AffineMap:
    return read_affine_map(reader.values)


def _read_booleans(reader: Reader) -> tuple[bool, ...]:
    return tuple(reader.tokens.bracketed("[", reader.values.boolean))
