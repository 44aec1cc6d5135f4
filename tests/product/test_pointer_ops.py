"""Vectors of pointers, accesses under a mask, and the ops that look at an address."""

import pytest

import ukernel

from .programs import pair

BOTH = "%v = getelementptr i8, ptr %p, <2 x i64> <i64 0, i64 3>"
SECOND = "%r = extractelement <2 x ptr> %v, i8 1; ret ptr %r"
THIRD = "%r = getelementptr i8, ptr %p, i64 3; ret ptr %r"
FIRST_ONLY = "<2 x i1> <i1 true, i1 false>"
LOAD = f"%r = call <2 x i8> @llvm.masked.load(ptr %p, {FIRST_ONLY}, <2 x i8> splat (i8 9))"
SCALAR = "%x = load i8, ptr %p; %r = insertelement <2 x i8> splat (i8 9), i8 %x, i8 0"
WIDE = "%x = load <2 x i8>, ptr %p, align 1; %r = insertelement <2 x i8> %x, i8 9, i8 1"
GATHER = f"{BOTH}; " + LOAD.replace("load(ptr %p", "gather(<2 x ptr> align 1 %v")
STORE = f"call void @llvm.masked.store(<2 x i8> <i8 1, i8 2>, ptr %p, i32 1, {FIRST_ONLY})"
SCATTER = (
    "%v = getelementptr i8, ptr %p, <2 x i64> zeroinitializer; "
    "call void @llvm.masked.scatter(<2 x i8> <i8 1, i8 2>, <2 x ptr> %v, <2 x i1> splat (i1 1))"
)
MASK = "%r = call ptr @llvm.ptrmask(ptr %p, i64 -4); ret ptr %r"
LEAD_BACK = (
    "%a = alloca i8; store i8 1, ptr %a; %n = {} ptr %a to i64; "
    "%q = getelementptr i8, ptr inttoptr (i64 1 to ptr), i64 %n; "
    "%b = getelementptr i8, ptr %q, i64 -1; %r = load i8, ptr %b; ret i8 %r"
)
LESS = "%r = icmp {} ptr %p, %q; ret i1 %r"
VECTOR, GIVE = "<2 x i8> @f(ptr %p)", "; ret <2 x i8> %r"


@pytest.mark.parametrize(
    ("signature", "source", "target", "verdict"),
    [
        ("ptr @f(ptr %p)", f"{BOTH}; {SECOND}", THIRD, "refines"),
        ("ptr @f(ptr %p)", f"{BOTH}; {SECOND}", "ret ptr %p", "wrong"),
        (
            "ptr @f(ptr %p)",
            f"{BOTH}; %a = alloca <2 x ptr>; store <2 x ptr> %v, ptr %a; "
            "%s = getelementptr ptr, ptr %a, i64 1; %r = load ptr, ptr %s; ret ptr %r",
            THIRD,
            "refines",
        ),
        (
            "<2 x ptr> @f(ptr %p)",
            f"{BOTH}; ret <2 x ptr> %v",
            BOTH.replace("i8", "inbounds i8") + "; ret <2 x ptr> %v",
            "wrong",
        ),
        (
            "<2 x i1> @f(ptr noundef %p)",
            f"{BOTH}; %w = shufflevector <2 x ptr> %v, <2 x ptr> %v, <2 x i32> zeroinitializer; "
            "%r = icmp eq <2 x ptr> %v, %w; ret <2 x i1> %r",
            f"ret {FIRST_ONLY}",
            "refines",
        ),
        (VECTOR, LOAD + GIVE, SCALAR + GIVE, "refines"),
        (VECTOR, LOAD + GIVE, WIDE + GIVE, "wrong"),
        (VECTOR, SCALAR + GIVE, GATHER + GIVE, "refines"),
        ("void @f(ptr %p)", f"{STORE}; ret void", "store i8 1, ptr %p; ret void", "refines"),
        ("void @f(ptr %p)", f"{SCATTER}; ret void", "store i8 2, ptr %p; ret void", "refines"),
        ("void @f(ptr %p)", f"{SCATTER}; ret void", "store i8 1, ptr %p; ret void", "wrong"),
        ("ptr @f(ptr align 4 %p)", MASK, "ret ptr %p", "refines"),
        ("ptr @f(ptr %p)", MASK, "ret ptr %p", "wrong"),
        ("i8 @f()", LEAD_BACK.format("ptrtoint"), LEAD_BACK.format("ptrtoaddr"), "wrong"),
        ("i1 @f(ptr %p, ptr %q)", LESS.format("samesign ult"), LESS.format("slt"), "refines"),
        ("i1 @f(ptr %p, ptr %q)", LESS.format("ult"), LESS.format("samesign ult"), "wrong"),
    ],
)
def test_verdict(signature, source, target, verdict):
    report = ukernel.check(pair(signature, source, target))
    assert report.verdict == verdict, report
