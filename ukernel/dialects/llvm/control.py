"""LLVM's terminators. A phi is no op: it is an argument of its block, as in MLIR."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ukernel.dialects.common import control, control_forms
from ukernel.dialects.common.control_forms import Handover
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import Forms, Operands
from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Constant, Function, Op
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.ir.rules import numbers_of
from ukernel.ir.traits import OPAQUE
from ukernel.ir.types import I1
from ukernel.syntax.mlir.form import NO_INDEX, Form

if TYPE_CHECKING:
    from ukernel.syntax.llvm.form import InstructionPrinter, InstructionReader

ops = Family(__name__)


class _Return:
    """`ret i8 %a` or `ret void`"""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        return Op(definition, [] if source.tokens.accept("void") else [source.typed_value()])

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        return f"ret {printer.operands(op) or 'void'}"


class _MlirReturn(Handover):
    def check(self, op: Op) -> None:
        # MLIR allows this halfway through a lowering, and does not even compare the types.
        if isinstance(op.parent, Function) and op.parent.spelling != "llvm.func":
            raise op.not_modeled("llvm.return outside an llvm.func is not modeled.")


class _Branch:
    """`br label %next` or `br i1 %c, label %yes, label %no`: two ops with one keyword."""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        tokens, first = source.tokens, source.tokens.current
        if tokens.at("label"):
            return Op(definition, edges=[source.edge()])
        if first.kind == "local" or not source.at_type():
            raise tokens.expected("'label' or 'i1'")
        condition = source.typed_value()
        if condition.type != I1:
            raise first.invalid(f"the condition of br must be an i1, not {condition.type}.")
        edges = []
        for _ in ("true", "false"):
            tokens.expect(",")
            edges.append(source.edge())
        return Op(definitions(Language.LLVM)["br i1"], [condition], edges=edges)

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        return f"br {', '.join([*map(printer.typed, op.operands), *map(printer.edge, op.edges)])}"


class _Switch:
    """`switch i8 %a, label %default [ i8 0, label %zero  i8 1, label %one ]`"""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        tokens = source.tokens
        operand = source.typed_value()
        tokens.expect(",")
        edges = [source.edge()]
        cases: dict[int, None] = {}
        tokens.expect("[")
        while not tokens.accept("]"):
            first = tokens.current
            if not source.at_type():
                raise tokens.expected("a case or ']'")
            case = source.literal(source.type())
            if not isinstance(case, Constant) or case.type != operand.type:
                raise first.invalid(f"each case must be a number of type {operand.type}.")
            if case.number in cases:
                raise InvalidProgram("this number already has a case.", case.position)
            cases[case.number] = None
            tokens.expect(",")
            edges.append(source.edge())
        return Op(definition, [operand], [], {"cases": tuple(cases)}, edges=edges)

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        default, *edges = map(printer.edge, op.edges)
        type, numbers = op.operands[0].type, numbers_of(op, "cases")
        cases = "".join(
            f" {type} {printer.number(number, type)}, {edge} "
            for number, edge in zip(numbers, edges, strict=True)
        )
        return f"switch {printer.typed(op.operands[0])}, {default} [{cases}]"


_GOTO = Forms(_Branch(), control_forms.Branch(limit=NO_INDEX))
_BRANCH = Forms(_Branch(), control_forms.ConditionalBranch(limit=NO_INDEX))
_SWITCH = Forms(_Switch(), control_forms.Switch(default_outside=True, limit=NO_INDEX))

ops.instruction(
    "ret", control.give_back, OPAQUE, Forms(_Return(), _MlirReturn()), mlir_name="return"
)
ops.instruction("br", control.goto, OPAQUE, _GOTO)
ops.instruction("br i1", control.branch, OPAQUE, _BRANCH, mlir_name="cond_br")
ops.instruction("switch", control.switch, OPAQUE, _SWITCH)
ops.instruction("unreachable", control.unreachable, OPAQUE, Forms(Operands(0), Form()))
