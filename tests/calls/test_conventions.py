"""What callers, callees and the linker may count on: conventions, linkage and addresses."""

import pytest

import ukernel
from product.programs import define, mlir, pair_text, why_unknown, written


def check(header, *parts):
    return ukernel.check(ukernel.parse(header + "\n" + pair_text(*parts)))


@pytest.mark.parametrize(
    ("declared", "source", "target", "verdict"),
    [
        ("fastcc void @g(i8)", "fastcc void @g(i8 1)", "void @g(i8 1)", "wrong"),
        ("fastcc void @g(i8)", "fastcc void @g(i8 1)", "cc 8 void @g(i8 1)", "refines"),
        ("void @g(i8)", "coldcc void @g(i8 1)", "void @g(i8 2)", "refines"),
        ("void @g(i8)", "void @g(i8 1)", "x86_64_sysvcc void @g(i8 1)", "unknown"),
        ("void @g(i8 zeroext)", "void @g(i8 zeroext 1)", "void @g(i8 signext 1)", "wrong"),
        ("void @g(i8 zeroext)", "void @g(i8 zeroext 1)", "void @g(i8 1)", "unknown"),
        ("void @g(i8)", "void @g(i8 1)", "void @g(i8 inreg 1)", "unknown"),
        ("void @g(i8 zeroext)", "void @g(i8 1)", "void @g(i8 1)", "refines"),
        ("void @g(i8 zeroext)", "void @g(i8 1)", "void @g(i8 zeroext 1)", "refines"),
    ],
)
def test_a_call_must_fit_its_callee(declared, source, target, verdict):
    calls = (f"call {each}; ret void" for each in (source, target))
    assert check(f"declare {declared}", "void @f()", *calls).verdict == verdict


@pytest.mark.parametrize(
    "text",
    [
        "declare fastcc void @g()\n" + define("void @f()", "call coldcc void @g(); ret void"),
        "llvm.func fastcc @g()\nllvm.func @f() {\nllvm.call coldcc @g() : () -> ()\nllvm.return\n}",
    ],
)
def test_a_call_by_another_convention_stays_ub_when_it_is_printed(text):
    behaviors = ukernel.parse(text).apply("dce").behaviors()[()]
    assert "@g is fastcc, but is called as coldcc" in str(*behaviors)


@pytest.mark.parametrize(
    ("header", "verdict", "named"),
    [
        ("fastcc i8 @f(i8 %x)", "wrong", "calling convention"),
        ("signext i8 @f(i8 %x)", "unknown", "signext"),
    ],
)
def test_the_two_functions_are_called_in_one_way(header, verdict, named):
    sides = (ukernel.parse(define(each, "ret i8 %x")) for each in ("i8 @f(i8 %x)", header))
    report = ukernel.check(*sides)
    assert (report.verdict, named in report.reason) == (verdict, True)


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        ("cc 8", "fastcc", "refines"),
        ("cc 10", "ccc", "wrong"),
        ("cc 64", "x86_stdcallcc", "unknown"),
        ("ccc", "x86_64_sysvcc", "unknown"),
    ],
)
def test_a_convention_may_have_several_names(ours, theirs, verdict):
    sides = (ukernel.parse(define(f"{each} i8 @f(i8 %x)", "ret i8 %x")) for each in (ours, theirs))
    assert ukernel.check(*sides).verdict == verdict


def test_abi_attributes_are_compared_from_llvm_ir_to_the_llvm_dialect():
    source = ukernel.parse(define("i8 @f(i8 signext %x)", "ret i8 %x"))
    for attribute, verdict in (("signext", "refines"), ("zeroext", "unknown")):
        text = f"llvm.func @f(%x: i8 {{llvm.{attribute}}}) -> i8 {{ llvm.return %x : i8 }}"
        assert ukernel.check(source, ukernel.parse(text)).verdict == verdict


def test_both_sides_declare_a_callee_alike():
    text = "declare void @g(i8 {0})\n" + define(
        "void @f()", "call void @g(i8 EXT 1); ret void"
    ).replace("EXT", "{0}")
    source, target = (ukernel.parse(text.replace("{0}", each)) for each in ("signext", "zeroext"))
    assert ukernel.check(source, target).verdict == "unknown"


@pytest.mark.parametrize(
    ("attributes", "align", "verdict"),
    [("sret(i32)", 4, "refines"), ("sret(i32)", 8, "wrong"), ("sret(i32) align 1", 4, "wrong")],
)
def test_sret_is_aligned_for_its_type_unless_it_says_otherwise(attributes, align, verdict):
    stores = (f"store i32 0, ptr %p, align {each}; ret void" for each in (1, align))
    assert check("", f"void @f(ptr {attributes} %p)", *stores).verdict == verdict


@pytest.mark.parametrize(
    ("linkage", "verdict"),
    [
        ("weak", "wrong"),
        ("linkonce", "wrong"),
        ("externally_initialized", "wrong"),
        ("weak_odr", "refines"),
        ("available_externally", "refines"),
    ],
)
def test_only_a_definitive_initializer_may_be_folded(linkage, verdict):
    loads = "%v = load i8, ptr @g; ret i8 %v"
    assert check(f"@g = {linkage} constant i8 5", "i8 @f()", loads, "ret i8 5").verdict == verdict


SAME = "%c = icmp eq ptr @a, @b; ret i1 %c"
TWICE = "%c = icmp eq ptr @a, @b; %d = icmp eq ptr @b, @a; %x = xor i1 %c, %d; ret i1 %x"


@pytest.mark.parametrize(
    ("a", "b", "body", "results"),
    [
        ("unnamed_addr constant i8 1", "constant i8 1", SAME, {"false", "true"}),
        ("unnamed_addr constant i16 1", 'constant [2 x i8] c"\\01\\00"', SAME, {"false", "true"}),
        ("unnamed_addr constant i8 1", "constant i8 1", TWICE, {"false"}),
        ("unnamed_addr constant i8 1", "unnamed_addr constant i8 2", SAME, {"false"}),
        ("local_unnamed_addr constant i8 1", "constant i8 1", SAME, {"false"}),
    ],
)
def test_constants_that_hold_the_same_may_be_merged(a, b, body, results):
    program = ukernel.parse(f"@a = private {a}\n@b = private {b}\n" + define("i1 @f()", body))
    assert written(program.behaviors()[()]) == {f"returns {each}" for each in results}


@pytest.mark.parametrize(
    ("b", "body"),
    [("external constant i8", SAME), ("constant i8 1", "%c = call i1 @same(); ret i1 %c")],
)
def test_a_merger_that_cannot_be_followed_is_unknown(b, body):
    header = f"@a = unnamed_addr constant i8 1\n@b = {b}\n" + define("i1 @f()", SAME, "same")
    assert "may be merged" in check(header, "i1 @f()", "ret i1 false", body).reason


@pytest.mark.parametrize(
    ("source", "target", "size", "verdict"),
    [(64, 128, 1, "refines"), (64, 32, 1, "wrong"), (16, 1, 16, "refines"), (16, 1, 8, "wrong")],
)
@pytest.mark.parametrize("engine", ["enumerate", "solve"])
def test_a_returned_allocation_keeps_its_alignment(source, target, size, verdict, engine):
    def side(align, name):
        type = f"memref<{size}xi8>"
        body = f"%a = memref.alloc() {{alignment = {align}}} : {type}; return %a : {type}"
        return mlir(f"() -> {type}", body, name)

    report = ukernel.check(ukernel.parse(side(source, "src") + side(target, "tgt")), engine=engine)
    assert report.verdict == verdict
    assert verdict == "refines" or "the result's address mod" in repr(report)


def test_a_tail_call_may_not_reach_the_stack_through_a_global():
    reader = define("i8 @f()", "%p = load ptr, ptr @g; %v = load i8, ptr %p; ret i8 %v", "read")
    body = "%a = alloca i8; store i8 1, ptr %a; store ptr %a, ptr @g; %v = {} i8 @read(); ret i8 %v"
    text = "@g = global ptr null\n" + reader + define("i8 @f()", body, "main")
    source, target = (ukernel.parse(text.replace("{}", c))["main"] for c in ("call", "tail call"))
    assert ukernel.check(source, source).verdict == "refines"
    assert "a tail call uses its caller's stack" in why_unknown(ukernel.check(source, target))
