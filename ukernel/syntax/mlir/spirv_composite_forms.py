"""The forms of the spirv dialect's ops on composites and variables."""

from __future__ import annotations

from ukernel.ir.dialect_types import SpirvPointer, part_at
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require, types_of
from ukernel.ir.types import Type, element_of
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.lexer import read_string
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.spirv_forms import read_indices, show_indices
from ukernel.syntax.mlir.types import show_type, show_types


class Construction(Form):
    """`%a, %b : (i8, i8) -> vector<2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses() if reader.tokens.current.kind == "value" else []
        reader.colon(draft)
        types, draft.result_types = reader.types.read_signature()
        draft.operands = reader.resolve(uses, types)

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.values(op.operands)} : {printer.signature(op)}"


class Extraction(Form):
    """`%v[0 : i32] : vector<2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        use = reader.use()
        indices = draft.attributes["indices"] = read_indices(reader)
        reader.colon()
        draft.operands = reader.resolve([use], [reader.types.read()])
        draft.result_types = [part_at(draft.operands[0].type, indices, draft.position)[0]]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["indices"] = draft.need("indices", lambda: read_indices(reader))

    def show(self, printer: Printer, op: Op) -> str:
        (whole,), indices = op.operands, show_indices(op.attributes["indices"])
        return f"{op.spelling} {printer.value(whole)}{indices} : {whole.type}"


class Insertion(Extraction):
    """`%part, %v[0 : i32] : i8 into vector<2xi8>`. The meaning takes the composite first."""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses(2)
        draft.attributes["indices"] = read_indices(reader)
        reader.colon()
        part = reader.types.read()
        reader.tokens.expect("into")
        draft.result_types = [reader.types.read()]
        draft.operands = reader.resolve(uses, [part, *draft.result_types])

    def complete(self, reader: Reader, draft: Draft) -> None:
        draft.operands.reverse()

    def show(self, printer: Printer, op: Op) -> str:
        (whole, part), indices = op.operands, show_indices(op.attributes["indices"])
        types = f"{part.type} into {whole.type}"
        return f"{op.spelling} {printer.values([part, whole])}{indices} : {types}"


class DynamicAccess(Form):
    """`%v[%i] : vector<2xi8>, i32`, and to insert, `%part, %v[%i] : vector<2xi8>, i32`."""

    def read(self, reader: Reader, draft: Draft) -> None:
        inserts = "insert" in draft.definition.meaning.name
        uses = reader.uses(1 + inserts)[::-1]
        reader.tokens.expect("[")
        uses.append(reader.use())
        reader.tokens.expect("]")
        reader.colon(draft)
        vector = reader.types.read()
        reader.tokens.expect(",")
        types = [vector, *[element_of(vector)] * inserts, reader.types.read()]
        draft.operands = reader.resolve(uses, types)
        draft.result_types = [vector if inserts else element_of(vector)]

    def show(self, printer: Printer, op: Op) -> str:
        vector, *part, index = op.operands
        access = f"{printer.values([*part, vector])}[{printer.value(index)}]"
        return f"{op.spelling} {access} : {vector.type}, {index.type}"


class Shuffle(Form):
    """`[0 : i32, 3 : i32] %a, %b : vector<2xi8>, vector<2xi8> -> vector<2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.properties.read_if_any()
        draft.attributes["indices"] = read_indices(reader)
        draft.operands = reader.typed_operands()
        reader.tokens.expect("->")
        draft.result_types = [reader.types.read()]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["indices"] = draft.need("components", lambda: read_indices(reader))

    def show(self, printer: Printer, op: Op) -> str:
        indices = show_indices(op.attributes["indices"])
        return f"{op.spelling} {indices} {printer.typed(op.operands)} -> {op.result.type}"


class Variable(Form):
    """`init(%c) : !spirv.ptr<i8, Function>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.tokens.bracketed("(", reader.use) if reader.tokens.accept("init") else []
        if reader.tokens.current.text in ("bind", "built_in"):
            raise draft.invalid("stands in a function, so it cannot be bound to anything.")
        reader.colon(draft)
        pointer = reader.types.read()
        if not isinstance(pointer, SpirvPointer):
            raise draft.invalid(f"gives a !spirv.ptr, not {show_type(pointer)}.")
        draft.operands = reader.resolve(uses, [pointer.pointee] * len(uses))
        draft.result_types = [pointer]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.need(
            "storage_class", lambda: reader.values.tagged("#spirv.storage_class", ("Function",))
        )

    def check(self, op: Op) -> None:
        is_constant = all(operand.meaning == "constant" for operand in op.operands)
        require(is_constant, op, f"{op.spelling} can only start out with a constant.")

    def show(self, printer: Printer, op: Op) -> str:
        initial = f" init({printer.values(op.operands)})" if op.operands else ""
        return f"{op.spelling}{initial} : {op.result.type}"


class Access(Form):
    """`"Function" %p : i8`, and to store, `"Function" %p, %a : i8`. That meaning takes %a first."""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens, stores = reader.tokens, draft.definition.meaning.name == "store"
        if (storage := read_string(tokens)) != "Function":
            raise NotModeled(f"{storage[:40]} storage is not modeled.", draft.position)
        uses = reader.uses(1 + stores)
        if tokens.at("["):
            message = "memory operands, such as Volatile and Aligned, are not modeled."
            raise NotModeled(message, tokens.current.position)
        reader.colon(draft)
        type: Type = reader.types.read()
        draft.operands = reader.resolve(uses, [SpirvPointer(type), *[type] * stores])
        draft.result_types = [] if stores else [type]
        draft.properties.read_if_any()

    def complete(self, reader: Reader, draft: Draft) -> None:
        draft.operands.reverse()

    def show(self, printer: Printer, op: Op) -> str:
        moved = (op.results + op.operands)[0].type
        return f'{op.spelling} "Function" {printer.values(op.operands[::-1])} : {moved}'


class AccessChain(Form):
    """`%p[%i] : !spirv.ptr<vector<2xi8>, Function>, i32 -> !spirv.ptr<i8, Function>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = [reader.use(), *reader.tokens.bracketed("[", reader.use)]
        reader.colon(draft)
        draft.operands = reader.resolve(uses, reader.types.read_several())
        reader.tokens.expect("->")
        draft.result_types = [reader.types.read()]

    def check(self, op: Op) -> None:
        require(len(op.operands) > 1, op, f"{op.spelling} needs a pointer and an index.")

    def show(self, printer: Printer, op: Op) -> str:
        access = f"{printer.value(op.operands[0])}[{printer.values(op.operands[1:])}]"
        return f"{op.spelling} {access} : {show_types(types_of(op.operands))} -> {op.result.type}"
