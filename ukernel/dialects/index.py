"""MLIR's index dialect: arithmetic on `index`."""

from ukernel.dialects.arith import TypedNumber
from ukernel.dialects.common import arithmetic, bitwise, casts, comparisons, whole_values
from ukernel.dialects.common.forms import Cast, Elementwise
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import NO_EFFECTS, PURE, PURE_COMMUTATIVE
from ukernel.ir.types import I1, INDEX, IntegerType, is_index
from ukernel.records import record
from ukernel.syntax.mlir.attributes import show_number
from ukernel.syntax.mlir.directives import Choice, Directive
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import INTEGERS, ONLY_INDEX
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader


@record
class BareNumber(TypedNumber):
    """`5` or `true`, whose type goes without saying."""

    is_bool: bool = False

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.properties.read_if_any()
        draft.attributes["value"], type = reader.values.number(self._type(reader))
        draft.result_types = [type]

    def complete(self, reader: Reader, draft: Draft) -> None:
        if draft.result_types != [self._type(reader)]:
            raise draft.invalid(f"must give one {self._type(reader)}.")

    def _type(self, reader: Reader) -> IntegerType:
        return I1 if self.is_bool else reader.types.index

    def show(self, printer: Printer, op: Op) -> str:
        # Folding a comparison or a cast makes a constant that this op cannot spell.
        if not (op.result.type == I1 if self.is_bool else is_index(op.result.type)):
            return super().show(printer, op)
        assert isinstance(op.result, Constant)
        return f"{op.spelling} {show_number(op.result).removesuffix(' : index')}"


class _Width(Directive):
    """The width of an index, which is a constant here."""

    def take(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["value"] = reader.types.index.width


class _NoType(Directive):
    def read(self, reader: Reader, draft: Draft) -> None:
        if reader.tokens.at(":"):
            index = reader.types.index
            raise draft.invalid(f"always works on {index}, so it is written without a type.")


class _Comparison(Format):
    def check(self, op: Op) -> None:
        super().check(op)
        for operand in op.operands:
            ONLY_INDEX.enforce(op, operand.type)


SIZE_OF = Format("-> result", "attr-dict", value=_Width(), result=INDEX, limit=ONLY_INDEX)
BINARY = Elementwise(
    "a, b -> result",
    "$a `,` $b $flags attr-dict custom<NoType>",
    NoType=_NoType(),
    a=INDEX,
    b=INDEX,
    result=INDEX,
    limit=ONLY_INDEX,
)
COMPARISON = _Comparison(
    "a, b -> result",
    "$predicate `(` $a `,` $b `)` attr-dict",
    predicate=Choice(
        comparisons.PREDICATES,
        "a comparison, such as eq or slt",
        "pred",
        tag="#index<cmp_predicate",
    ),
    a=INDEX,
    b=INDEX,
    result=I1,
)

INDEX_OPS = Dialect(Language.MLIR, "index")

INDEX_OPS.define("index.constant", whole_values.constant, BareNumber(), PURE)
INDEX_OPS.define("index.bool.constant", whole_values.constant, BareNumber(is_bool=True), PURE)
INDEX_OPS.define("index.sizeof", whole_values.constant, SIZE_OF, PURE)
INDEX_OPS.define("index.cmp", comparisons.compare, COMPARISON, PURE)
INDEX_OPS.define("index.casts", casts.signed_index_cast, Cast(limit=INTEGERS), PURE)
INDEX_OPS.define("index.castu", casts.unsigned_index_cast, Cast(limit=INTEGERS), PURE)

INDEX_OPS.define("index.add", arithmetic.add, BINARY, PURE_COMMUTATIVE)
INDEX_OPS.define("index.sub", arithmetic.subtract, BINARY, PURE)
INDEX_OPS.define("index.mul", arithmetic.multiply, BINARY, PURE_COMMUTATIVE)
INDEX_OPS.define("index.minu", arithmetic.unsigned_min, BINARY, PURE_COMMUTATIVE)
INDEX_OPS.define("index.maxu", arithmetic.unsigned_max, BINARY, PURE_COMMUTATIVE)
INDEX_OPS.define("index.mins", arithmetic.signed_min, BINARY, PURE_COMMUTATIVE)
INDEX_OPS.define("index.maxs", arithmetic.signed_max, BINARY, PURE_COMMUTATIVE)

INDEX_OPS.define("index.divu", arithmetic.unsigned_divide, BINARY, NO_EFFECTS)
INDEX_OPS.define("index.divs", arithmetic.signed_divide, BINARY, NO_EFFECTS)
INDEX_OPS.define("index.ceildivu", arithmetic.unsigned_divide_up, BINARY, NO_EFFECTS)
INDEX_OPS.define("index.ceildivs", arithmetic.signed_divide_up, BINARY, NO_EFFECTS)
INDEX_OPS.define("index.floordivs", arithmetic.signed_divide_down, BINARY, NO_EFFECTS)
INDEX_OPS.define("index.remu", arithmetic.unsigned_remainder, BINARY, NO_EFFECTS)
INDEX_OPS.define("index.rems", arithmetic.signed_remainder, BINARY, NO_EFFECTS)

INDEX_OPS.define("index.and", bitwise.bit_and, BINARY, PURE_COMMUTATIVE)
INDEX_OPS.define("index.or", bitwise.bit_or, BINARY, PURE_COMMUTATIVE)
INDEX_OPS.define("index.xor", bitwise.bit_xor, BINARY, PURE_COMMUTATIVE)
INDEX_OPS.define("index.shl", bitwise.shift_left, BINARY, PURE)
INDEX_OPS.define("index.shru", bitwise.shift_right, BINARY, PURE)
INDEX_OPS.define("index.shrs", bitwise.signed_shift_right, BINARY, PURE)
