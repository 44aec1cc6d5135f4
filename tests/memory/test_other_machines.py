"""Machines with another byte order, narrower pointers or a narrower index."""

import subprocess

import pytest

import ukernel
from product.programs import define, mlir, pair_text, written
from tools import tool


def narrow_index(*functions, before=""):
    layout = "dlti.dl_spec = #dlti.dl_spec<index = 8 : i64>"
    return ukernel.parse(f"{before}module attributes {{{layout}}} {{\n{''.join(functions)}}}")


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("%i = index.sizeof", 8),
        ("%i = arith.constant 258 : index", 2),
        ("%a = index.constant 100; %b = index.add %a, %a; %i = index.add %b, %a", 44),
        ("%a = arith.constant 300 : i64; %i = arith.index_cast %a : i64 to !size", 44),
        ("%a = arith.constant 7 : i8; %i = builtin.unrealized_conversion_cast %a : i8 to index", 7),
        (
            "%z = index.constant 0; %one = index.constant 1; %n = index.constant 259;"
            "%i = scf.for %k = %z to %n step %one iter_args(%s = %z) -> index {;"
            "%t = arith.addi %s, %k : index; scf.yield %t : index; }",
            3,
        ),
    ],
)
def test_an_index_has_the_width_that_the_layout_gives(body, result):
    body += "; %r = index.castu %i : index to i64; return %r : i64"
    program = narrow_index(mlir("() -> i64", body), before="!size = index\n")
    for each in (program, program.apply("fold", "dce")):
        assert written(each.behaviors()[()]) == {f"returns {result}"}


def test_a_narrow_index_is_lowered_to_an_integer_of_its_width():
    body = "%r = arith.muli %a, %a : index; return %r : index"
    program = narrow_index(mlir("(%a: index) -> index", body))
    lowered = program.apply_tool(
        f"{tool('mlir-opt')} --convert-func-to-llvm --convert-arith-to-llvm=index-bitwidth=8"
    )
    assert "llvm.mul" in lowered.text
    assert ukernel.check(program, lowered).verdict == "refines"


def test_shapes_need_an_index_of_64_bits():
    body = "%v = memref.load %m[%i] : memref<2xi8>; return %v : i8"
    program = narrow_index(mlir("(%m: memref<2xi8>, %i: index) -> i8", body))
    assert "an index of 8 bits" in ukernel.check(program, program).reason


BIG, NARROW, TINY = "E", "p:32:32", "p:16:8"


def on(layout, text):
    return ukernel.parse(f'target datalayout = "{layout}"\n{text}')


@pytest.mark.parametrize(
    ("body", "little", "big"),
    [
        ("%a = alloca i32; store i32 258, ptr %a; %r = load i16, ptr %a", 258, 0),
        (
            "%a = alloca i16; store i16 258, ptr %a; store i8 3, ptr %a; %r = load i16, ptr %a",
            259,
            770,
        ),
        ("%a = alloca i16; store [2 x i8] [i8 1, i8 2], ptr %a; %r = load i16, ptr %a", 513, 258),
        ("%a = alloca i32; store float 2.0, ptr %a; %r = load i16, ptr %a", 0, 16384),
        ("%r = load i16, ptr getelementptr (i8, ptr @g, i64 1), align 1", 515, 515),
        ("%r = load i16, ptr @g", 772, 258),
        ("%r = bitcast <2 x i8> <i8 1, i8 2> to i16", 513, 258),
        ("%r = bitcast <4 x i4> <i4 1, i4 0, i4 0, i4 0> to i16", 1, 4096),
        ("%v = bitcast i32 1 to <2 x i16>; %r = extractelement <2 x i16> %v, i8 1", 0, 1),
    ],
)
def test_byte_order(body, little, big):
    text = "@g = constant i32 u0x01020304\n" + define("i16 @f()", f"{body}; ret i16 %r")
    for layout, number in (("e", little), (BIG, big)):
        assert written(on(layout, text).behaviors()[()]) == {f"returns {number}"}


@pytest.mark.parametrize("engine", ["auto", "solve"])
@pytest.mark.parametrize(("layout", "shift"), [("e", 0), (BIG, 8)])
def test_byte_order_in_the_memory_of_a_caller(layout, shift, engine):
    def verdict(shift):
        whole = f"%w = load i16, ptr %p; %s = lshr i16 %w, {shift}; %r = trunc i16 %s to i8"
        bodies = (f"{each}; ret i8 %r" for each in (whole, "%r = load i8, ptr %p"))
        return ukernel.check(on(layout, pair_text("i8 @f(ptr %p)", *bodies)), engine=engine).verdict

    assert (verdict(shift), verdict(8 - shift)) == ("refines", "wrong")


def step(index, flags=""):
    return f"%q = getelementptr {flags} i8, ptr %p, {index}; ret ptr %q"


SIZE = "%q = getelementptr {i8, ptr}, ptr null, i8 1; %r = ptrtoint ptr %q to i16; ret i16 %r"
FAR = (
    "%a = alloca i8; %i = shl i64 1, 32; %q = getelementptr {} i8, ptr %a, i64 %i;"
    "%c = icmp eq ptr %a, %q; ret i1 %c"
)
KEPT = (
    "%a = alloca [2 x ptr]; %b = getelementptr i8, ptr %a, i8 4; store ptr %p, ptr %a;"
    "store ptr null, ptr %b, align 4; %q = load ptr, ptr %a; ret ptr %q"
)


@pytest.mark.parametrize(
    ("layout", "signature", "source", "target", "verdict"),
    [
        (NARROW, "i16 @f()", SIZE, "ret i16 8", "refines"),
        (TINY, "i16 @f()", SIZE, "ret i16 3", "refines"),
        (NARROW, "ptr @f(ptr %p)", KEPT, "ret ptr %p", "refines"),
        (NARROW, "i1 @f()", FAR.format(""), "ret i1 true", "refines"),
        ("e", "i1 @f()", FAR.format(""), "ret i1 true", "wrong"),
        (NARROW, "i1 @f()", "ret i1 true", FAR.format("inbounds"), "wrong"),
        (
            NARROW,
            "ptr @f(ptr %p, i64 %i)",
            step("i64 %i", "inbounds"),
            "%j = trunc nsw i64 %i to i32;" + step("i32 %j", "inbounds"),
            "refines",
        ),
        (
            TINY,
            "i1 @f(ptr noundef %p, i16 noundef %i)",
            "%q = getelementptr i16, ptr %p, i16 %i; %c = icmp eq ptr %p, %q; ret i1 %c",
            "%c = icmp eq i16 %i, 0; ret i1 %c",
            "wrong",
        ),
        (TINY, "void @f()", "ret void", "%a = alloca [40000 x i8]; ret void", "unknown"),
        ("p:64:64:64:32", "ptr @f(ptr %p)", step("i8 1"), step("i8 1"), "unknown"),
    ],
)
def test_narrow_pointers(layout, signature, source, target, verdict):
    report = ukernel.check(on(layout, pair_text(signature, source, target)))
    assert report.verdict == verdict, report.reason


@pytest.mark.parametrize(
    "target", ["i686-linux-gnu", "powerpc-linux-gnu", "s390x-linux-gnu", "avr"]
)
def test_c_compiled_for_another_machine(target):
    text = """unsigned char f(unsigned short x) {
      union { unsigned short whole; unsigned char bytes[2]; } u = {x};
      unsigned char *p = u.bytes;
      return p[1];
    }"""
    command = [tool("clang"), f"--target={target}", "-S", "-emit-llvm", "-xc", "-o-", "-"]
    source, optimized = (
        ukernel.parse(subprocess.check_output([*command, level], input=text, text=True))
        for level in ("-O0", "-O2")
    )
    assert ukernel.check(source, optimized).verdict == "refines"


GLOBAL = "ptr addrspace(1)"
COPY = f"%v = load i8, {GLOBAL} %p; store i8 %v, {GLOBAL} %q;"


@pytest.mark.parametrize(
    ("other", "source", "target", "verdict"),
    [
        (GLOBAL, f"{COPY} %r = load i8, {GLOBAL} %q; ret i8 %r", f"{COPY} ret i8 %v", "refines"),
        (GLOBAL, f"{COPY} ret i8 %v", f"%v = load i8, {GLOBAL} %p; ret i8 %v", "wrong"),
        (
            GLOBAL,
            f"{COPY} %c = icmp eq {GLOBAL} %p, null; %r = zext i1 %c to i8; ret i8 %r",
            f"{COPY} ret i8 0",
            "unknown",
        ),
        ("ptr addrspace(3)", "ret i8 0", "ret i8 0", "refines"),
        (
            GLOBAL,
            "%a = alloca i8, addrspace(5); store i8 1, ptr addrspace(5) %a;"
            "%i = shl i64 1, 32; %b = getelementptr i8, ptr addrspace(5) %a, i64 %i;"
            "%r = load i8, ptr addrspace(5) %b; %s = add i8 %r, 1; ret i8 %s",
            "ret i8 1",
            "wrong",
        ),
    ],
)
def test_address_spaces(other, source, target, verdict):
    program = on("p5:32:32", pair_text(f"i8 @f({GLOBAL} %p, {other} %q)", source, target))
    imported = program.apply("cse").apply_tool(f"{tool('mlir-translate')} --import-llvm")
    for each in (program, imported, imported.apply("cse").apply_tool(tool("mlir-opt"))):
        assert ukernel.check(each).verdict == verdict


def test_a_pointer_keeps_its_address_space():
    with pytest.raises(ukernel.InvalidProgram, match=r"ptr addrspace\(1\), but here"):
        ukernel.parse(define(f"i8 @f({GLOBAL} %p)", "%v = load i8, ptr %p; ret i8 %v"))


def test_null_pointer_is_valid_may_be_added_but_not_dropped():
    plain, marked = (
        ukernel.parse(define(f"i1 @f(ptr %p) {each}", "%v = load i1, ptr %p; ret i1 %v"))
        for each in ("", "null_pointer_is_valid")
    )
    assert ukernel.check(plain, marked).verdict == "refines"
    assert ukernel.check(marked, plain).verdict == "unknown"
