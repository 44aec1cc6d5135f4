"""How vector.extract and vector.insert are written, and the older ops that MLIR 22 has dropped."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.dialects.vector_forms import FromNumbers, read_two_types, read_vector_type
from ukernel.dialects.vector_positions import position_of
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Definition
from ukernel.ir.rules import require_types
from ukernel.ir.types import INDEX, VectorType
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type

# What the generic form has in a position where an operand gives the index.
_AN_OPERAND = -(1 << 63)


def _refuse_one_type(reader: Reader, draft: Draft) -> None:
    """An older MLIR wrote only the vector's."""
    with reader.values.visiting(reader.tokens.mark()):
        reader.types.skip()
        if not reader.tokens.at("from"):
            raise draft.invalid("needs two types today, as in : i8 from vector<2xi8>.")


@dataclass(frozen=True, kw_only=True)
class Positioned(Form):
    """`%v[1, %i] : i8 from vector<2x4xi8>`, or `%x, %v[1, %i] : i8 into vector<2x4xi8>`."""

    inserts: bool = False

    @property
    def _values(self) -> int:
        """How many operands come before the indices."""
        return 1 + self.inserts

    def read(self, reader: Reader, draft: Draft) -> None:
        def read_index() -> int | None:
            if reader.tokens.current.kind != "value":
                return read_int64(reader.tokens, "a number or a value")
            draft.operands.append(reader.operand(INDEX))
            return None

        uses = reader.uses(self._values)
        draft.attributes["position"] = tuple(reader.tokens.bracketed("[", read_index))
        reader.colon(draft)
        if not self.inserts:
            _refuse_one_type(reader, draft)
        part, vector = read_two_types(reader, "into" if self.inserts else "from")
        draft.operands[:0] = reader.resolve(uses, [part, vector][-self._values :])
        draft.result_types = [vector if self.inserts else part]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        numbers = draft.need("static_position", reader.values.array)
        draft.attributes["position"] = tuple(None if n == _AN_OPERAND else n for n in numbers)

    def check(self, op: Op) -> None:
        indices = op.operands[self._values :]
        require_types(indices, [INDEX] * len(indices), op, f"the position of {op.spelling} takes")

    def show(self, printer: Printer, op: Op) -> str:
        values, names = op.operands[: self._values], map(printer.value, op.operands[self._values :])
        position = ", ".join(next(names) if at is None else str(at) for at in position_of(op))
        part, link = (values[0], "into") if self.inserts else (op.result, "from")
        types = f"{show_type(part.type)} {link} {show_type(values[-1].type)}"
        return f"{op.spelling} {printer.values(values)}[{position}] : {types}"


@dataclass(frozen=True, kw_only=True)
class OlderPositioned(Positioned):
    """`%v[%i : i32] : vector<4xi8>`. It becomes its `successor` if that takes such an index."""

    successor: Definition

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses(self._values)
        reader.tokens.expect("[")
        indices = reader.typed_operands()
        reader.tokens.expect("]")
        reader.colon(draft)
        type = read_vector_type(reader)
        draft.operands = reader.resolve(uses, [type.element, type][-self._values :]) + indices
        draft.result_types = [type if self.inserts else type.element]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        """It has no properties."""

    def complete(self, reader: Reader, draft: Draft) -> None:
        indices = draft.operands[self._values :]
        vector = draft.operands[self.inserts].type if draft.operands[self.inserts :] else None
        if not isinstance(vector, VectorType) or not len(indices) == len(vector.shape) <= 1:
            raise draft.invalid("takes one row and an index, or a vector with no dimensions.")
        draft.attributes["position"] = (None,) * len(indices)
        if all(index.type == INDEX for index in indices):
            draft.definition = self.successor

    def check(self, op: Op) -> None:
        """Its index may be any integer."""

    def show(self, printer: Printer, op: Op) -> str:
        values, index = op.operands[: self._values], printer.typed(op.operands[self._values :])
        return f"{op.spelling} {printer.values(values)}[{index}] : {show_type(values[-1].type)}"


@dataclass(frozen=True, kw_only=True)
class OlderSplat(FromNumbers):
    """`%x : vector<4xi8>`. It becomes its `successor`."""

    successor: Definition

    def complete(self, reader: Reader, draft: Draft) -> None:
        draft.definition = self.successor
