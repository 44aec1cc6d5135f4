"""How branches, returns and calls are written in several of MLIR's dialects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.foreign import ForeignOp, UnregisteredOp
from ukernel.ir.nodes import Function, Op
from ukernel.ir.registry import dialect_of
from ukernel.ir.rules import types_of
from ukernel.ir.types import I1, IntegerType, as_signed
from ukernel.records import record
from ukernel.syntax import harmless
from ukernel.syntax.mlir import lexer
from ukernel.syntax.mlir.directives import Directive, Successor
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.format import Format

if TYPE_CHECKING:
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader
    from ukernel.syntax.mlir.scopes import Use


class Handover(Format):
    """`%a, %b : i8, i1`, or nothing: the values that a terminator hands back."""

    def __init__(self, **declarations: Any) -> None:
        super().__init__("values* ->", "attr-dict ($values^ `:` type($values))?", **declarations)


class LoopAnnotation(Directive):
    """What a branch promises about the loop that it closes."""

    def take(self, reader: Reader, draft: Draft) -> None:
        def must_progress() -> bool:
            reader.tokens.expect("#llvm.loop_annotation")
            fields = reader.values.dictionary("<")
            promised = fields.take("mustProgress", reader.values.boolean)
            fields.require_understood("a loop annotation", harmless.OF_LOOPS)
            return bool(promised)

        if draft.properties.take("loop_annotation", must_progress):
            draft.attributes["mustprogress"] = True

    def entries(self, printer: Printer, op: Op) -> list[str]:
        annotation = "loop_annotation = #llvm.loop_annotation<mustProgress = true>"
        return [annotation] if op.attributes.get("mustprogress") else []


class _Weights(Directive):
    """`[1, 9]`: how likely each successor is. That is only a hint, so it is not kept."""

    def read(self, reader: Reader, draft: Draft) -> None:
        reader.tokens.bracketed("[", lambda: lexer.read_int64(reader.tokens))


class Branch(Format):
    def __init__(self, **declarations: Any) -> None:
        super().__init__(
            "->", "$to attr-dict", to=Successor(), loop=LoopAnnotation(), **declarations
        )


class ConditionalBranch(Format):
    def __init__(self, **declarations: Any) -> None:
        super().__init__(
            "condition ->",
            "$condition (`weights` `(` $weights^ `)`)? `,` $yes `,` $no attr-dict",
            condition=I1,
            weights=_Weights(),
            yes=Successor(),
            no=Successor(),
            loop=LoopAnnotation(),
            **declarations,
        )


@record
class Switch(Form):
    """`%x : i8, [default: ^a, 1: ^b]`, or with `default_outside`, `%x : i8, ^a [1: ^b]`."""

    default_outside: bool = False
    cases_attribute: str = "case_values"

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens, use = reader.tokens, reader.use()
        reader.colon()
        draft.operands = reader.resolve([use], [reader.types.read()])
        tokens.expect(",")
        if self.default_outside:
            draft.edges.append(reader.edge())
        tokens.expect("[")
        cases = []
        for _ in tokens.until("]"):
            if draft.edges:
                cases.append(lexer.read_int64(tokens, "the number of a case"))
            else:
                tokens.expect("default")
            tokens.expect(":")
            draft.edges.append(reader.edge())
        if not draft.edges:
            raise draft.invalid("needs a default.")
        draft.properties.read_if_any()
        # As in MLIR, a case is read as a signed 64-bit number and then cut or extended to fit.
        self._set_cases(draft, [as_signed(case % (1 << 64), 64) for case in cases])

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        sizes = draft.need("operandSegmentSizes", reader.values.array)
        if len(sizes) != 3 or sizes[0] != 1:
            raise draft.invalid("needs three segment sizes, of which the first is 1.")
        to_cases = draft.need("case_operand_segments", reader.values.array)
        draft.split_among_edges(1, [sizes[1], *to_cases])
        cases = draft.properties.take(self.cases_attribute, lambda: self._read_dense(reader, draft))
        is_splat = cases is not None and len(cases) == 1
        self._set_cases(draft, (cases or []) * (len(to_cases) if is_splat else 1))
        if any(not -(1 << 63) <= case < 1 << 63 for case in _signed_cases(draft)):
            raise NotModeled("a case of more than 64 bits is not modeled.", draft.position)

    def complete(self, reader: Reader, draft: Draft) -> None:
        LoopAnnotation().take(reader, draft)

    def _read_dense(self, reader: Reader, draft: Draft) -> list[int]:
        """`dense<[1, 2]>` or `dense<1>`. MLIR writes a long list as a string of bytes."""
        tokens = reader.tokens

        def number() -> int:
            if tokens.current.text in ("true", "false"):
                return reader.values.boolean()
            return lexer.read_number(tokens)

        tokens.expect("dense")
        tokens.expect("<")
        if tokens.current.kind != "string":
            return tokens.bracketed("[", number) if tokens.at("[") else [number()]
        try:
            data = bytes.fromhex(lexer.read_string(tokens).removeprefix("0x"))
        except ValueError:
            raise draft.invalid("has cases that are not written in hexadecimal.") from None
        size = (_width(draft) + 7) // 8
        return [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]

    def _set_cases(self, draft: Draft, cases: list[int]) -> None:
        draft.attributes["cases"] = tuple(case % (1 << _width(draft)) for case in cases)

    def check(self, op: Op) -> None:
        if self.limit:
            self.limit.enforce(op, op.operands[0].type)

    def show(self, printer: Printer, op: Op) -> str:
        default, *edges = map(printer.edge, op.edges)
        cases = [f"{case}: {edge}" for case, edge in zip(_signed_cases(op), edges, strict=True)]
        if self.default_outside:
            targets = f"{default} [{', '.join(cases)}]"
        else:
            targets = f"[{', '.join([f'default: {default}', *cases])}]"
        annotation = lexer.show_dictionary(LoopAnnotation().entries(printer, op))
        return f"{op.spelling} {printer.typed(op.operands)}, {targets}{annotation}"


def _width(switch: Op | Draft) -> int:
    type = switch.operands[0].type
    if not isinstance(type, IntegerType):
        raise InvalidProgram(f"a switch works on integers, not {type}.", switch.position)
    return type.width


def _signed_cases(switch: Op | Draft) -> list[int]:
    cases, width = switch.attributes.get("cases", ()), _width(switch)
    assert isinstance(cases, tuple)
    return [as_signed(case, width) if width > 1 else case for case in cases]


class Call(Form):
    """`@f(%a) : (i8) -> i8`. It may call only functions of its own dialect."""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["callee"] = lexer.read_symbol(reader.tokens)
        uses = reader.tokens.bracketed("(", reader.use)
        self.read_after_operands(reader, draft)
        reader.colon(draft)
        self.read_type(reader, draft, uses)

    def read_type(self, reader: Reader, draft: Draft, uses: list[Use]) -> None:
        from ukernel.syntax.mlir.functions import read_signature

        signature = read_signature(reader, named=False)
        if not signature.has_arrow:
            raise reader.tokens.expected("'->' and the types of the results, or '-> ()'")
        draft.operands = reader.resolve(uses, signature.argument_types)
        draft.result_types = signature.result_types
        draft.promises = signature.take_promises(draft.properties)

    def read_after_operands(self, reader: Reader, draft: Draft) -> None:
        """Read what a dialect allows between the operands and the attributes."""

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        from ukernel.syntax.mlir.promises import take_promises

        draft.attributes["callee"] = draft.need("callee", lambda: lexer.read_symbol(reader.tokens))
        operand_types = types_of(draft.operands)
        draft.promises = take_promises(draft.properties, operand_types, draft.result_types)

    def check(self, op: Op) -> None:
        super().check(op)
        callee = callee_of(op)
        is_known = callee and not isinstance(callee, ForeignOp)
        if callee and is_known and callee.spelling != f"{dialect_of(op.definition).name}.func":
            message = f"{op.spelling} cannot call {callee}, which is defined by {callee.spelling}."
            raise op.invalid(message)

    def show(self, printer: Printer, op: Op) -> str:
        from ukernel.syntax.mlir.promises import listed_entries, whole_entries

        if isinstance(callee := callee_of(op), UnregisteredOp):
            head = f"{lexer.quote(callee.op_name)}({printer.values(op.operands)})"
            return f"{head}{callee.attributes} : {printer.signature(op)}"
        entries = listed_entries(op.promises, types_of(op.operands), types_of(op.results))
        call = self.show_call(printer, op, entries + whole_entries(op.promises.whole))
        return f"{op.spelling} {call} : {printer.signature(op)}"

    def show_call(self, printer: Printer, op: Op, entries: list[str]) -> str:
        callee = lexer.show_symbol(str(op.attributes["callee"]))
        return f"{callee}({printer.values(op.operands)}){lexer.show_dictionary(entries)}"


def callee_of(call: Op) -> Function | None:
    module = call.function.module if call.function else None
    return module.functions.get(str(call.attributes["callee"])) if module else None
