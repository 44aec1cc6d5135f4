"""The intrinsics that are only hints."""

import pytest

import ukernel
from product.programs import define, pair
from tools import tool

NOTE = "ptr null, ptr null, i32 1"
IN_BOTH = [
    "%r = call i8 @llvm.expect.with.probability.i8(i8 %x, i8 1, double 0.5)",
    f"%r = call i8 @llvm.annotation.i8.p0(i8 %x, {NOTE})",
    "%a = alloca i8; store i8 %x, ptr %a;"
    f"%b = call ptr @llvm.ptr.annotation.p0.p0(ptr %a, {NOTE}, ptr null); %r = load i8, ptr %b",
    f"call void @llvm.var.annotation.p0.p0(ptr null, {NOTE}, ptr null); %r = or i8 %x, 0",
    "call void @llvm.prefetch.p0(ptr poison, i32 0, i32 3, i32 1); %r = or i8 %x, 0",
]
OTHERS = [
    "%r = call i8 @llvm.ssa.copy.i8(i8 %x)",
    "call void @llvm.donothing(); call void @llvm.sideeffect(); %r = or i8 %x, 0",
    "call void @llvm.pseudoprobe(i64 1, i64 1, i32 0, i64 -1); %r = or i8 %x, 0",
]


@pytest.mark.parametrize("body", IN_BOTH + OTHERS)
def test_a_hint_changes_nothing(body):
    plain = ukernel.parse(define("i8 @f(i8 %x)", "ret i8 %x"))
    hinted = ukernel.parse(define("i8 @f(i8 %x)", f"{body}; ret i8 %r")).apply("cse")
    programs = [hinted, hinted.apply_tool(f"{tool('opt')} -S")]
    if body in IN_BOTH:
        imported = hinted.apply_tool(f"{tool('mlir-translate')} --import-llvm").apply("cse")
        programs.append(imported.apply_tool(f"{tool('mlir-opt')} --mlir-print-op-generic"))
    for program in programs:
        assert ukernel.check(plain, program).verdict == "refines"
        assert ukernel.check(program, plain).verdict == "refines"


@pytest.mark.parametrize(("promise", "verdict"), [("", "wrong"), ("mustprogress", "unknown")])
def test_a_loop_with_a_side_effect_is_not_taken_to_end(promise, verdict):
    loop = "br label %a; a:; call void @llvm.sideeffect(); br label %a"
    assert ukernel.check(pair(f"void @f() {promise}", loop, "ret void")).verdict == verdict
