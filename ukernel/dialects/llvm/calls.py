"""LLVM's calls: to a function by its name, or through a pointer."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING

from ukernel.analysis.calls import is_heap_function
from ukernel.analysis.convergence.convergent_ops import convergent_ops, lane_function
from ukernel.analysis.memory.address_spaces import has_valid_null
from ukernel.dialects.common import control
from ukernel.dialects.common.control_forms import Call, callee_of
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import FastMathFlags, Forms, IntrinsicCall, op_of_call
from ukernel.ir.errors import NotModeled
from ukernel.ir.implied_calls import has_type_of, named_calls, unknown_call
from ukernel.ir.nodes import Function, Module, Op
from ukernel.ir.promises import as_tail_call, find
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.ir.rules import require, require_counts, types_of
from ukernel.ir.target.abi import convention_named, convention_of_call, set_convention
from ukernel.ir.traits import CALLING
from ukernel.ir.types import I1, POINTER
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.memory.addresses import address, compare_pointers
from ukernel.semantics.objects import NULL, ObjectKind
from ukernel.syntax.mlir.directives import Directive
from ukernel.syntax.mlir.form import NO_INDEX, Form
from ukernel.syntax.mlir.lexer import show_dictionary

if TYPE_CHECKING:
    from ukernel.syntax.llvm.form import InstructionPrinter, InstructionReader
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader

ops = Family(__name__)

# A call through a pointer branches to each function that it may reach, so their number is limited.
_MOST_FUNCTIONS = 64


def _calling(op: Op) -> None:
    require_counts(op, None, None)
    require(bool(op.operands) and op.operands[-1].type == POINTER, op, "a call needs a pointer.")


@on_values("call.indirect", _calling)
def call_through(
    flow: Flow,
    *operands: SymbolicValue,
    convention: str = "ccc",
    callees: tuple[str, ...] | None = None,
) -> list[SymbolicValue]:
    """Call the function at an address. One of the caller's is an unknown callee. It is UB if the
    pointer is null, poison or undef, if the function has another type, or if `!callees` lists
    only others."""
    *arguments, pointer = operands
    op, calls = flow.op, named_calls(flow.op)
    _require_modeled(flow, list(calls))
    if unseen := {*(callees or ())} - {function.name for function in calls}:
        message = f"!callees with @{min(unseen)}, whose address is not taken, is not modeled."
        raise op.not_modeled(message)
    flow.require_number(pointer, "a call through a pointer that is {}")
    (is_local,) = flow.compute(_is_local, [pointer], I1)
    flow.give_up_if(is_local, "a call goes to memory on the stack or the heap")

    def call_named(function: Function) -> list[SymbolicValue]:
        if call := calls[function]:
            return flow.perform(call, arguments)
        if function.not_modeled or function.is_variadic or has_type_of(op, function):
            reason = f"a call through a pointer goes to {function}, in a way that is not modeled"
            flow.give_up_if(flow.number(1, I1), reason)
        return undefined(f"{function} is called through a pointer, as a function of another type")

    def undefined(reason: str) -> list[SymbolicValue]:
        flow.ub(reason)
        return [flow.constant(result.type, "poison") for result in op.results]

    def call_among(functions: list[Function]) -> list[SymbolicValue]:
        if not functions and callees is not None:
            return undefined("a call goes to a function that its !callees does not list")
        if not functions:
            return flow.perform(unknown_call(op), [pointer, *arguments])
        named = access.address_of(flow, functions[0].name)
        is_it = compare_pointers(flow, pointer, named, "eq", lambda a, b: a == b)
        return flow.either(
            is_it, partial(call_named, functions[0]), partial(call_among, functions[1:])
        )

    return call_among([each for each in calls if callees is None or each.name in callees])


def _is_local(m: Machine, which: Bits, offset: Bits) -> Bits:
    is_wrapped = m.objects.is_placed(which) & (address(m, which, offset) == 0)
    m.ub_if(((which == NULL) & (offset == 0)) | is_wrapped, "a call through a null pointer")
    return m.objects.is_a(which, ObjectKind.STACK, ObjectKind.HEAP)


def _require_modeled(flow: Flow, functions: list[Function]) -> None:
    trouble = None
    if has_valid_null(flow.function):
        trouble = "under null_pointer_is_valid"
    elif len(functions) > _MOST_FUNCTIONS:
        trouble = f"that may go to over {_MOST_FUNCTIONS} functions"
    for each in (each for each in functions if has_type_of(flow.op, each)):
        on_lanes = lane_function(each) or find(each.promises.whole, "convergent")
        if is_heap_function(each) or on_lanes or convergent_ops(each):
            trouble = f"that may go to {each}"
    if trouble:
        raise flow.op.not_modeled(f"a call through a pointer {trouble} is not modeled.")


def _convention_attribute(written: str) -> dict[str, Hashable]:
    """A call through a pointer keeps its calling convention, unless that is C's."""
    convention = convention_named(written)
    return {} if convention == "ccc" else {"convention": convention}


class _Call:
    """`call noundef i8 @f(i8 %a) nounwind`. A call to an intrinsic gives that intrinsic's op.

    In `call i8 %f(i8 %a)`, the pointer becomes the last operand.
    """

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        site = source.call_site()
        if intrinsic := site.intrinsic:
            form: IntrinsicCall = intrinsic.form
            return form.build(site, intrinsic, source.start)
        op = op_of_call(site, definition, site.position)
        if site.pointer:
            op.definition = definitions(Language.LLVM)["call ptr"]
            op.operands += (site.pointer,)
            op.attributes = _convention_attribute(site.convention)
        else:
            op.attributes["callee"] = site.name
            if not (function := source.context.functions[site.name]).not_modeled:
                set_convention(op, function, site.convention)
        return op

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        arguments = printer.arguments(op)
        if "callee" not in op.attributes:
            convention = str(op.attributes.get("convention", "ccc"))
            return printer.call(op, op.operands[-1], arguments[:-1], convention)
        callee, type = callee_of(op), None
        if callee and callee.is_variadic:
            type = printer.function_type(callee.result_types, callee.argument_types, True)
        name = str(op.attributes["callee"])
        return printer.call(op, name, arguments, convention_of_call(op, callee), type)


_TAIL_KINDS = ("none", "tail", "notail", "musttail")


class NoBundles(Directive):
    """Refuses the operand bundles that could stand here."""

    def read(self, reader: Reader, draft: Draft) -> None:
        if reader.tokens.at("["):
            raise NotModeled("operand bundles are not modeled.", draft.position)

    def take(self, reader: Reader, draft: Draft) -> None:
        if draft.properties.take("op_bundle_sizes", reader.values.array):
            raise NotModeled("operand bundles are not modeled.", draft.position)


class _MlirCall(Call):
    """`fastcc tail @f(%a) : (i8) -> i8`, or `%f(%a) : !llvm.ptr, (i8) -> i8`."""

    def read(self, reader: Reader, draft: Draft) -> None:
        from ukernel.syntax.mlir.functions import read_convention

        tokens, convention = reader.tokens, read_convention(reader)
        kind = tokens.next().text if tokens.current.text in _TAIL_KINDS else None
        if tokens.current.kind == "value":
            self._read_indirect(reader, draft)
        else:
            super().read(reader, draft)
        self._finish(reader, draft, convention, kind)

    def _read_indirect(self, reader: Reader, draft: Draft) -> None:
        pointer = reader.use()
        uses = reader.tokens.bracketed("(", reader.use)
        self.read_after_operands(reader, draft)
        reader.colon(draft)
        type = reader.types.read()
        reader.tokens.expect(",")
        self.read_type(reader, draft, uses)
        draft.operands += reader.resolve([pointer], [type])

    def read_after_operands(self, reader: Reader, draft: Draft) -> None:
        NoBundles().read(reader, draft)
        if reader.tokens.at("vararg"):
            raise NotModeled("a variable number of arguments is not modeled.", draft.position)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        from ukernel.syntax.mlir.functions import take_convention
        from ukernel.syntax.mlir.promises import take_promises

        properties, values = draft.properties, reader.values
        NoBundles().take(reader, draft)
        if "callee" not in properties and draft.operands:
            pointer, *arguments = draft.operands
            draft.operands = [*arguments, pointer]
            draft.promises = take_promises(properties, types_of(arguments), draft.result_types)
        else:
            super().complete_generic(reader, draft)
        if draft.need("operandSegmentSizes", values.array) != (len(draft.operands), 0):
            raise draft.invalid("has segment sizes that do not add up to its operands.")
        kind = properties.take(
            "TailCallKind", lambda: values.tagged("#llvm.tailcallkind", _TAIL_KINDS)
        )
        self._finish(reader, draft, take_convention(reader, properties) or "ccc", kind)

    def _finish(self, reader: Reader, draft: Draft, convention: str, tail_kind: str | None) -> None:
        def compare_conventions(module: Module) -> None:
            callee = module.functions.get(str(draft.attributes["callee"]))
            if callee and not callee.not_modeled:
                set_convention(draft.op, callee, convention)

        if tail_kind == "musttail":
            raise NotModeled("musttail is not modeled.", draft.position)
        if tail_kind == "tail":
            draft.promises = as_tail_call(draft.promises)
        if "callee" in draft.attributes:
            reader.later.append(compare_conventions)
        else:
            draft.definition = definitions(Language.MLIR)["llvm.call ptr"]
            draft.attributes |= _convention_attribute(convention)
        FastMathFlags().take(reader, draft)

    def check(self, op: Op) -> None:
        (Call if "callee" in op.attributes else Form).check(self, op)

    def show(self, printer: Printer, op: Op) -> str:
        from ukernel.syntax.mlir import promises

        entries, arguments = promises.whole_entries(op.promises.whole), op.operands
        if "callee" in op.attributes:
            convention = convention_of_call(op, callee_of(op))
            call = f"{self.show_call(printer, op, entries)} :"
        else:
            convention = str(op.attributes.get("convention", "ccc"))
            arguments, pointer = op.operands[:-1], op.operands[-1:]
            call = f"{printer.values(pointer)}({printer.values(arguments)})"
            call += f"{show_dictionary(entries)} : {printer.types(pointer)},"
        takes = ", ".join(
            promises.show_promised_type(argument.type, op.promises.of_argument(index))
            for index, argument in enumerate(arguments)
        )
        gives = promises.show_promised_results(types_of(op.results), op.promises.result)
        keyword = "llvm.call" if convention == "ccc" else f"llvm.call {convention}"
        return f"{keyword} {call} ({takes}) -> {gives}"


_CALL = Forms(_Call(), _MlirCall(limit=NO_INDEX))

ops.instruction(
    "call",
    control.call,
    CALLING,
    _CALL,
    specimen="declare void @g()\ndefine void @f() {\n  call void @g()\n  ret void\n}\n",
    mlir_specimen="llvm.func @g()\nfunc.func @f() {\n  llvm.call @g() : () -> ()\n  return\n}\n",
)
ops.instruction("call ptr", call_through, CALLING, _CALL, specimen="call void %g()")
