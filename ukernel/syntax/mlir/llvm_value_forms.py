"""The forms of the llvm dialect's ops on floats and vectors."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.ir.nodes import Op
from ukernel.ir.registry import Language, definitions
from ukernel.ir.types import I1, POINTER, VectorType, element_of, with_element
from ukernel.syntax.mlir.attributes import show_dictionary
from ukernel.syntax.mlir.float_forms import show_fast_math
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.forms import Cast, SameType, Selection
from ukernel.syntax.mlir.lexer import read_choice, read_int64
from ukernel.syntax.mlir.llvm_forms import GenericOnly, Intrinsic, refuse_fast_math, take_fast_math
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type


def _fast_math_entries(op: Op) -> list[str]:
    flags = show_fast_math(op)
    return [f"fastmathFlags = #llvm.fastmath{flags}"] if flags else []


class _FastMath(Form):
    """A form that may have `{fastmathFlags = #llvm.fastmath<nnan>}` before its types."""

    def complete(self, reader: Reader, draft: Draft) -> None:
        if draft.definition.flags:
            take_fast_math(reader, draft)

    def write(self, printer: Printer, op: Op) -> None:
        operands, _, types = self.show(printer, op).partition(" : ")
        printer.heading(op, f"{operands}{show_dictionary(_fast_math_entries(op))} : {types}")


class SameFloats(_FastMath, SameType):
    """`%a, %b : f32`"""


class FloatIntrinsic(_FastMath, Intrinsic):
    """`(%a, %b) : (f32, f32) -> f32`"""


class Reduction(_FastMath, GenericOnly):
    """`"llvm.intr.vector.reduce.add"(%v) : (vector<4xi8>) -> i8`"""

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        """It has no flags but those of fast math."""

    def entries(self, op: Op) -> list[str]:
        return []


# In the order in which the generic form numbers them.
_PREDICATES = (
    *("_false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "_true"),
)


class FloatComparison(_FastMath):
    """`"olt" %a, %b : f32`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        what = 'a comparison of floats in quotation marks, such as "olt"'
        if reader.tokens.current.kind != "string":
            raise reader.tokens.expected(what)
        draft.attributes["predicate"] = read_choice(reader.tokens, _PREDICATES, what).lstrip("_")
        uses = reader.uses(2)
        reader.colon(draft)
        type = reader.types.read()
        draft.operands = reader.resolve(uses, [type, type])
        draft.result_types = [with_element(type, I1)]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        word = draft.need("predicate", lambda: reader.values.numbered(_PREDICATES, "a predicate"))
        draft.attributes["predicate"] = word.lstrip("_")

    def show(self, printer: Printer, op: Op) -> str:
        word = op.predicate if op.predicate in _PREDICATES else f"_{op.predicate}"
        type = show_type(op.operands[0].type)
        return f'{op.spelling} "{word}" {printer.values(op.operands)} : {type}'


class LlvmSelection(Selection):
    def complete(self, reader: Reader, draft: Draft) -> None:
        refuse_fast_math(reader, draft)


class Bitcast(Cast):
    """A bitcast that does not go element by element is an op of its own."""

    def complete(self, reader: Reader, draft: Draft) -> None:
        types = [*(operand.type for operand in draft.operands), *draft.result_types]
        if POINTER in types or len({with_element(type, I1) for type in types}) > 1:
            draft.definition = definitions(Language.MLIR)["llvm.bitcast across"]

    def show_operands(self, printer: Printer, op: Op) -> str:
        return f"llvm.bitcast {printer.values(op.operands)}"


@dataclass(frozen=True)
class ElementAccess(Form):
    """`%v[%i : i32] : vector<4xi8>`, after the new element if it `inserts` one."""

    inserts: bool = False

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses(2 if self.inserts else 1)
        reader.tokens.expect("[")
        index = reader.use()
        reader.colon()
        place = reader.resolve([index], [reader.types.read()])
        reader.tokens.expect("]")
        reader.colon(draft)
        vector = reader.types.read()
        draft.operands = (
            reader.resolve(uses[::-1], [vector, element_of(vector)][: len(uses)]) + place
        )
        draft.result_types = [vector if self.inserts else element_of(vector)]

    def show(self, printer: Printer, op: Op) -> str:
        *values, index = op.operands
        place = f"{printer.values(reversed(values))}[{printer.typed([index])}]"
        return f"{op.spelling} {place} : {show_type(values[0].type)}"


class Shuffle(Form):
    """`%a, %b [0, -1, 5] : vector<4xi8>`, where -1 is poison."""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses(2)
        mask = tuple(reader.tokens.bracketed("[", lambda: read_int64(reader.tokens)))
        if not mask:
            raise draft.invalid("needs at least one number in its mask.")
        reader.colon(draft)
        type = reader.types.read()
        draft.attributes["mask"] = mask
        draft.operands = reader.resolve(uses, [type, type])
        draft.result_types = [VectorType((len(mask),), element_of(type))]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["mask"] = draft.need("mask", reader.values.array)

    def show(self, printer: Printer, op: Op) -> str:
        mask = op.attributes["mask"]
        assert isinstance(mask, tuple)
        type = show_type(op.operands[0].type)
        return f"{op.spelling} {printer.values(op.operands)} {list(mask)} : {type}"
