"""LLVM's intrinsics that speak to the optimizer or to tools, and the one that stops a program."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from ukernel.dialects.llvm.calls import NoBundles
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import generic_format, llvm_format, same_type
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.promises import find
from ukernel.ir.queries import module_of
from ukernel.ir.registry import Meaning
from ukernel.ir.rules import require, require_condition, require_counts, require_one_type
from ukernel.ir.signatures import Signature
from ukernel.ir.traits import OPAQUE, PURE
from ukernel.ir.types import I1
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.syntax.mlir.directives import Attribute
from ukernel.syntax.mlir.form import Form

if TYPE_CHECKING:
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.reader import Reader

ops = Family(__name__)

_NOTHING = Signature("void ()")


def _assumption(op: Op) -> None:
    require_counts(op, max(1, len(op.promises.arguments)), 0)
    require_condition(op)
    condition, *bundled = op.operands
    is_true = isinstance(condition, Constant) and condition.number == 1
    require(
        is_true or not bundled, op, "an llvm.assume with operand bundles must be given i1 true."
    )


@on_values("assume", _assumption)
def assume(flow: Flow, condition: SymbolicValue, *bundled: SymbolicValue) -> None:
    """UB unless the condition is true, and what its operand bundles say."""
    flow.require_number(condition, "an assumption is {}")
    flow.ub_unless(condition, "an assumption is false")


@on_values("trap", _NOTHING)
def trap(flow: Flow) -> None:
    """Abort. An abort is not UB."""
    flow.abort("trap")


_WITH_KIND = Signature("void (immarg i8 kind)")


@on_values("ubsantrap", _WITH_KIND)
def sanitizer_trap(flow: Flow, **immediates: Hashable) -> None:
    """Abort, as a test of `-ftrapv` or of a sanitizer does when it fails."""
    flow.abort("trap")


_ASSUME = llvm_format(
    "condition ->", "$condition $bundles `:` type($condition) attr-dict", bundles=NoBundles()
)

ops.intrinsic("assume", assume, OPAQUE, Signature("void (i1)"), in_mlir=_ASSUME, takes_bundles=True)
ops.intrinsic("trap", trap, OPAQUE, in_mlir=Form())
ops.intrinsic(
    "ubsantrap",
    sanitizer_trap,
    OPAQUE,
    _WITH_KIND,
    in_mlir=False,
    specimen="call void @llvm.ubsantrap(i8 0)",
)

# Hints on a value


def _passing_on(op: Op) -> None:
    require_counts(op, None, 1)
    require(bool(op.operands), op, f"{op.spelling} needs an operand.")
    require_one_type(op, (op.operands[0], op.result))


@on_values("hinted", _passing_on)
def hinted(
    flow: Flow, value: SymbolicValue, *hints: SymbolicValue, **immediates: Hashable
) -> SymbolicValue:
    """The first operand. Any others are hints."""
    return value


class _Probability(Attribute):
    """`0.9`. It is only printed back, so it is kept as text."""

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        return reader.tokens.expect_kind("float", "a probability").text


_LIKELY = Signature("anyint ($0, $0, immarg double probability)")
_LIKELY_FORMAT = llvm_format(
    "value, expected -> result",
    "$value `,` $expected `,` $probability attr-dict `:` type($value)",
    probability=_Probability("prob"),
    expected="value",
    result="value",
)
_PASSES_ON = replace(PURE, passes_on=True)

ops.intrinsic("expect", hinted, _PASSES_ON, Signature("anyint ($0, $0)"), in_mlir=same_type(2))
ops.intrinsic(
    "expect.with.probability",
    hinted,
    _PASSES_ON,
    _LIKELY,
    in_mlir=_LIKELY_FORMAT,
    specimen="%r = call i8 @llvm.expect.with.probability(i8 %k, i8 %k, double 0.5)",
    mlir_specimen="%r = llvm.intr.expect.with.probability %k, %k, 0.5 : i8",
)
ops.intrinsic("ssa.copy", hinted, _PASSES_ON, Signature("any ($0)"), in_mlir=same_type(1))
ops.intrinsic("arithmetic.fence", hinted, PURE, Signature("anyfloat ($0)"), in_mlir=False)

# Hints that stand alone


@on_values("hint", lambda op: require_counts(op, None, 0))
def hint(flow: Flow, *operands: SymbolicValue, **immediates: Hashable) -> None:
    """Nothing, whatever the operands are. It is a hint."""


@on_values("sideeffect", _NOTHING)
def side_effect(flow: Flow) -> None:
    """Nothing. It only keeps a pass from deleting an endless loop."""
    for function in module_of(flow.op).functions.values():
        loops = (op.attributes.get("mustprogress") for op in function.body.walk())
        # LLVM keeps such a loop, but the LangRef does not list this op as progress.
        if find(function.promises.whole, "mustprogress") or any(loops):
            raise flow.op.not_modeled("llvm.sideeffect beside mustprogress is not modeled.")


ops.intrinsic("donothing", hint, PURE, _NOTHING, in_mlir=False)
# LLVM gives the rest an effect, so that passes leave them where they are.
ops.intrinsic("sideeffect", side_effect, OPAQUE, in_mlir=False)
ops.intrinsic(
    "pseudoprobe",
    hint,
    OPAQUE,
    Signature("void (immarg i64 guid, immarg i64 index, immarg i32 kind, immarg i64 factor)"),
    in_mlir=False,
)
ops.intrinsic(
    "prefetch",
    hint,
    OPAQUE,
    Signature("void (anyptr, immarg i32 rw, immarg i32 hint, immarg i32 cache)"),
    specimen="call void @llvm.prefetch(ptr %p, i32 0, i32 3, i32 1)",
)


def _define_annotation(
    name: str, meaning: Meaning, result: str, subject: str, example: str
) -> None:
    """After its subject come a text, the name of a file, a line, and perhaps more."""
    signature = Signature(f"{result} ({subject}, anyptr, $1, i32, ...)")
    specimen = f"call {example.format('ptr null, ptr null, i32 1')}"
    ops.intrinsic(
        name, meaning, OPAQUE, signature, in_mlir=generic_format(signature), specimen=specimen
    )


_define_annotation("annotation", hinted, "anyint", "$0", "i8 @llvm.annotation(i8 %k, {})")
_define_annotation(
    "ptr.annotation", hinted, "anyptr", "$0", "ptr @llvm.ptr.annotation(ptr %p, {}, ptr %p)"
)
_define_annotation(
    "var.annotation", hint, "void", "anyptr", "void @llvm.var.annotation(ptr %p, {}, ptr %p)"
)

# Questions that the compiler answers


@on_values("widenable.condition", Signature("i1 ()"))
def widenable_condition(flow: Flow) -> SymbolicValue:
    """True or false, as the compiler chooses each time that the op runs."""
    return flow.any_bit()


@on_values("is.constant", Signature("i1 (any)"))
def is_constant(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """True for a constant that holds no address. For all else it is not modeled, since the answer
    depends on what the optimizer will find out."""
    if flow.op.operands[0].meaning != "constant":
        raise flow.op.not_modeled(f"{flow.op.spelling} is modeled only for a constant.")
    return flow.number(1, I1)


ops.intrinsic("experimental.widenable.condition", widenable_condition, OPAQUE, in_mlir=False)
ops.intrinsic(
    "is.constant", is_constant, OPAQUE, in_mlir=False, specimen="call i1 @llvm.is.constant(i8 1)"
)
