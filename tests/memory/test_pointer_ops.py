"""Vectors of pointers, accesses under a mask, and the ops that look at an address."""

import pytest

import ukernel
from product.programs import pair, pair_text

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


SWAPPED = "%v = shufflevector <2 x ptr> %w, <2 x ptr> %w, <2 x i32> <i32 1, i32 0>; " + SECOND
FIELD = (
    "%q = extractvalue { i8, ptr } %s, 1; %n = extractvalue { i8, ptr } %s, 0; store i8 %n, ptr %q"
)


@pytest.mark.parametrize(
    ("signature", "source", "target", "verdict"),
    [
        ("ptr @f(<2 x ptr> %w)", SWAPPED, SECOND.replace("%v, i8 1", "%w, i8 0"), "refines"),
        ("ptr @f(<2 x ptr> %w)", SWAPPED, SECOND.replace("%v", "%w"), "wrong"),
        (
            "i8 @f({ i8, ptr } %s)",
            f"{FIELD}; %r = load i8, ptr %q; ret i8 %r",
            f"{FIELD}; ret i8 %n",
            "refines",
        ),
        ("i8 @f({ i8, ptr } %s)", f"{FIELD}; ret i8 0", f"{FIELD}; ret i8 %n", "wrong"),
    ],
)
def test_an_argument_may_hold_pointers(signature, source, target, verdict):
    report = ukernel.check(pair(signature, source, target))
    assert report.verdict == verdict, report


NARROW = 'target datalayout = "p:32:32"\ndeclare ptr @malloc(i32)\ndeclare void @free(ptr)\n'
NARROW += "@g = global i8 0\n@t = constant [2 x ptr] [ptr null, ptr @g]\n"
KEEP = "store ptr %q, ptr %p"


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (f"{KEEP}; %r = load ptr, ptr %p; ret ptr %r", f"{KEEP}; ret ptr %q", "refines"),
        (f"{KEEP}; ret ptr null", "store ptr %p, ptr %p; ret ptr null", "wrong"),
        (
            "%r = load ptr, ptr getelementptr (i8, ptr @t, i32 4); ret ptr %r",
            "ret ptr @g",
            "refines",
        ),
        (
            "%a = load ptr, ptr %p; store ptr null, ptr %q; %r = load ptr, ptr %p; ret ptr %r",
            "%a = load ptr, ptr %p; store ptr null, ptr %q; ret ptr %a",
            "wrong",
        ),
        (
            "%m = call ptr @malloc(i32 4); call void @free(ptr %m); ret ptr %p",
            "ret ptr %p",
            "refines",
        ),
        ("%m = call ptr @malloc(i32 -1); ret ptr %m", "ret ptr null", "refines"),
        (
            "%m = call ptr @malloc(i32 4); ret ptr %m",
            "%m = call ptr @malloc(i32 2); ret ptr %m",
            "wrong",
        ),
    ],
)
def test_narrow_pointers_in_memory(source, target, verdict):
    text = pair_text("ptr @f(ptr %p, ptr %q)", source, target)
    report = ukernel.check(ukernel.parse(NARROW + text))
    assert report.verdict == verdict, report


@pytest.mark.parametrize(
    ("prelude", "result", "verdict"),
    [("", "%r", "refines"), ("", "1", "wrong"), ('target triple = "nvptx64"\n', "1", "unknown")],
)
def test_address_spaces_may_overlap_unless_a_target_is_named(prelude, result, verdict):
    body = "store i8 1, ptr %p; store i8 2, ptr addrspace(1) %q; %r = load i8, ptr %p; ret i8 "
    text = pair_text("i8 @f(ptr %p, ptr addrspace(1) %q)", f"{body}%r", body + result)
    assert ukernel.check(ukernel.parse(prelude + text)).verdict == verdict
