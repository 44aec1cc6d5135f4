"""Bare instructions, and the spellings of older posts, read as today's text does."""

import re

import pytest

import ukernel
from ukernel import syntax
from ukernel.kernel.cells import holds_ir


def printed(text):
    return syntax.write(ukernel.parse(text)._module)


def llvm(body, before=""):
    return f"{before}\ndefine void @f(ptr %p, i8 %x, <2 x i8> %v) {{\n{body}\nret void\n}}"


def mlir(body):
    arguments = "%a: i8, %c: i1, %i: index, %m: memref<2xi8>, %t: tensor<2xi8>"
    return f"func.func private @g()\nfunc.func @f({arguments}) {{\n{body}\nreturn\n}}"


BARE = {
    "%a = add i8 %x, 1\n%r = mul i8 %a, %y": (
        "define i8 @f(i8 %x, i8 %y) { %a = add i8 %x, 1 %r = mul i8 %a, %y ret i8 %r }"
    ),
    "Title\n> %2 = icmp eq i8 %0, %1, !dbg !7": (
        "define i1 @f(i8 %0, i8 %1) { entry: %2 = icmp eq i8 %0, %1 ret i1 %2 }"
    ),
    "store i8 1, ptr %p": "define void @f(ptr %p) { store i8 1, ptr %p ret void }",
    "%a = add i8 %x, 1\nret i8 %x": "define i8 @f(i8 %x) { %a = add i8 %x, 1 ret i8 %x }",
    "declare void @f(i8)\ncall void @f(i8 %x)": (
        "declare void @f(i8) define void @f_(i8 %x) { call void @f(i8 %x) ret void }"
    ),
    "top:\nbr i1 %c, label %a, label %b\na:\nbr label %b\nb:\n%r = phi i8 [0, %top], [%x, %a]": (
        "define i8 @f(i1 %c, i8 %x) { top: br i1 %c, label %a, label %b a: br label %b "
        "b: %r = phi i8 [0, %top], [%x, %a] ret i8 %r }"
    ),
    "%r = arith.addi %x, %y : i8": (
        "func.func @f(%x: i8, %y: i8) -> i8 { %r = arith.addi %x, %y : i8 return %r : i8 }"
    ),
    "%r = addi %x, %x : i8\nvector.print %r : i8": (
        "func.func @f(%x: i8) -> i8 { %r = arith.addi %x, %x : i8 vector.print %r : i8 "
        "return %r : i8 }"
    ),
    "func.func private @g(i1)\nscf.if %c {\n  func.call @g(%c) : (i1) -> ()\n}": (
        "func.func private @g(i1) func.func @f(%c: i1) { "
        "scf.if %c { func.call @g(%c) : (i1) -> () } return }"
    ),
    "`%r = freeze i8 %x`": "define i8 @f(i8 %x) { %r = freeze i8 %x ret i8 %r }",
    "!b = type i8\n^top(%x: !b):\nllvm.return %x : i8\n^end:\nllvm.return %y : i8": (
        "llvm.func @f(%x: i8, %y: i8) -> i8 { llvm.return %x : i8 ^end: llvm.return %y : i8 }"
    ),
    "Name: fold\n%r = sub i8 %x, %y\n  =>\n%r = add i8 %y, %z": (
        "define i8 @src(i8 %x, i8 %y, i8 %z) { %r = sub i8 %x, %y ret i8 %r } "
        "define i8 @tgt(i8 %x, i8 %y, i8 %z) { %r = add i8 %y, %z ret i8 %r }"
    ),
    "%r = arith.subi %x, %x : i8\n=>\n%r = arith.constant 0 : i8": (
        "func.func @src(%x: i8) -> i8 { %r = arith.subi %x, %x : i8 return %r : i8 } "
        "func.func @tgt(%x: i8) -> i8 { %r = arith.constant 0 : i8 return %r : i8 }"
    ),
    "-----\ndefine void @src() {\nret void\n}\n=>\ndefine void @tgt() {\nret void\n}\nIt is!": (
        "define void @src() { ret void } define void @tgt() { ret void }"
    ),
}


@pytest.mark.parametrize("bare", BARE)
def test_bare_instructions_get_a_function(bare):
    assert holds_ir(bare)
    assert printed(bare) == printed(BARE[bare])


def test_bare_instructions_can_be_checked_and_optimized():
    assert ukernel.check(ukernel.parse("%r = mul i4 %x, 2\n=>\n%r = shl i4 %x, 1")).verdict == (
        "refines"
    )
    program = ukernel.parse("%r = mul i4 %x, 2")
    assert ukernel.check(program, program.apply("double-to-add")).verdict == "wrong"


TYPES = "%s = type { i8, %s* }\n@g = global [2 x i8] zeroinitializer"
OLDER_LLVM = {
    "%r = load i8* %p, align 1": "%r = load i8, ptr %p, align 1",
    "%r = load volatile i8** %p": "%r = load volatile ptr, ptr %p",
    "%r = load i8*, i8** %p": "%r = load ptr, ptr %p",
    "%r = load %s** %p": "%r = load ptr, ptr %p",
    "%r = getelementptr inbounds %s* %p, i32 0, i32 1": (
        "%r = getelementptr inbounds %s, ptr %p, i32 0, i32 1"
    ),
    "store i8 1, i8* getelementptr ([2 x i8]* @g, i32 0, i32 1)": (
        "store i8 1, ptr getelementptr ([2 x i8], ptr @g, i32 0, i32 1)"
    ),
    "store i16 1, i16* bitcast ([2 x i8]* @g to i16*)": "store i16 1, ptr @g",
    "call void @llvm.memset.p0i8.i64(i8* %p, i8 0, i64 2, i32 4, i1 true)": (
        "call void @llvm.memset(ptr align 4 %p, i8 0, i64 2, i1 true)"
    ),
    "call void @llvm.memcpy.p0i8.p0i8.i64(i8* %p, i8* %p, i64 2, i32 0, i1 false)": (
        "call void @llvm.memcpy(ptr %p, ptr %p, i64 2, i1 false)"
    ),
    "%r = call i8 @llvm.ctlz.i8(i8 %x)": "%r = call i8 @llvm.ctlz.i8(i8 %x, i1 false)",
    "%r = call i8 @llvm.experimental.vector.reduce.add.i8.v2i8(<2 x i8> %v)": (
        "%r = call i8 @llvm.vector.reduce.add(<2 x i8> %v)"
    ),
    "#dbg_value(i8 %x, !1, !DIExpression(), !2) store i8 1, ptr %p, !dbg !3": "store i8 1, ptr %p",
}
OLDER_MLIR = {
    "%r = addi %a, %a : i8 loc(#loc3)": "%r = arith.addi %a, %a : i8",
    "%r = std.divi_signed %a, %a : i8": "%r = arith.divsi %a, %a : i8",
    '%r = "std.xor"(%a, %a) : (i8, i8) -> i8': "%r = arith.xori %a, %a : i8",
    "%r = constant 1 : i8": "%r = arith.constant 1 : i8",
    '%r = cmpi "slt", %a, %a : i8': "%r = arith.cmpi slt, %a, %a : i8",
    "%r = select %c, %a, %a : i8": "%r = arith.select %c, %a, %a : i8",
    "cond_br %c, ^a, ^b ^a: br ^b ^b:": "cf.cond_br %c, ^a, ^b ^a: cf.br ^b ^b:",
    "%r = alloc() : memref<2xi8>": "%r = memref.alloc() : memref<2xi8>",
    "store %a, %m[%i] : memref<2xi8>": "memref.store %a, %m[%i] : memref<2xi8>",
    "%r = dim %t, %i : tensor<2xi8>": "%r = tensor.dim %t, %i : tensor<2xi8>",
    "%r = dim %m, %i : memref<2xi8>": "%r = memref.dim %m, %i : memref<2xi8>",
    "%r = extract_element %t[%i] : tensor<2xi8>": "%r = tensor.extract %t[%i] : tensor<2xi8>",
    "loop.for %j = %i to %i step %i { call @g() : () -> () }": (
        "scf.for %j = %i to %i step %i { func.call @g() : () -> () }"
    ),
    "%r = linalg.init_tensor [2, %i] : tensor<2x?xi8>": "%r = tensor.empty(%i) : tensor<2x?xi8>",
    "%r = llvm.add %a, %a : !llvm.i8": "%r = llvm.add %a, %a : i8",
    "%r = spv.IAdd %a, %a : i8": "%r = spirv.IAdd %a, %a : i8",
}


@pytest.mark.parametrize("old", OLDER_LLVM)
def test_older_llvm(old):
    assert printed(llvm(old, TYPES)) == printed(llvm(OLDER_LLVM[old], TYPES))


@pytest.mark.parametrize("old", OLDER_MLIR)
def test_older_mlir(old):
    text = mlir(old).replace("func.func private", "func").replace("func.func", "func")
    assert holds_ir(text)
    assert printed(text) == printed(mlir(OLDER_MLIR[old]))


def test_older_spirv_dialect():
    text = """spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> {
      spirv.func @f(%p: !spirv.ptr<i32, Function>) -> i32 "None" {
        %r = spirv.Constant 1 : i32
        spirv.ReturnValue %r : i32
      }
    }"""
    old = text.replace("spirv.", "spv.").replace("Constant", "constant")
    assert printed(old) == printed(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (llvm("%r = malloc i8"), "Today, call @malloc."),
        (llvm("store i8 mul (i8 1, i8 2), i8* %p"), "an instruction of its own"),
        (llvm("", '!0 = metadata !{metadata !"a"}'), "before LLVM 3.6"),
        (mlir("%r = splat %a : vector<2xi8>"), "Today it is vector.broadcast or tensor.splat."),
        (mlir("%r = llvm.mlir.undef : !llvm.ptr<i8>"), "Today it is just !llvm.ptr"),
        (mlir("%r = linalg.init_tensor [3] : tensor<2xi8>"), "do not match"),
        ("%a = add i8 %x, 1\n%r = mul i8 %a, 2\n=>\n%r = shl i8 %a, 1", "Repeat its definition"),
        ("%r = add i8 %x, 1\n=>\n%r = zext i4 %x to i8", "%x is i8 before =>"),
        ("%r = add i8 %x, 1\n=>\n%r = add i8 %x, 1\n=>\nret i8 0", "only one =>"),
        ("%r = add i8 %x, 1\n=>", "expected an instruction"),
        ("%r = add i8 %x, 1\nunreachabel", "Did you mean unreachable?"),
        ("declare void @f(i8* sret)", "as in sret(i32)."),
        ("define void @f(int)(i32 %x) { ret void }", "this name is demangled"),
        (llvm("..."), "delete the dots"),
        ("%r = freeze &lt;2 x i8&gt; %x", "an escape of HTML"),
        ("1  define void @f() {\n2    ret void\n3  }", "the lines begin with numbers"),
        ("linalg.fill(%x, %m) : i8, memref<2xi8>", "Today it is linalg.fill ins("),
        ('%r = vector.reduction "add", %v : vector<2xi8> into i8', "vector.reduction <add>"),
        ("%r = vector.extract %v[0] : vector<2xi8>", "as in : i8 from vector<2xi8>."),
        ("dealloc %m : memref<2xi8, offset: ?, strides: [1]>", "Today it is strided<"),
        ("%r = add %x, 1", "expected a type such as i8"),
        ("%a = add i8 %b, 1\n%b = add i8 1, 1", "%b is used before it is defined."),
        ("Pre: %x != 0\n%r = udiv i8 %x, %x\n=>\nret i8 1", "a precondition is not modeled"),
        ("%r = arith.addii %x, %x : i8", "Did you mean arith.addi?"),
        ("%r = arith.addi %x, %x overflow<nws> : i8", "Did you mean nsw?"),
        ("%r = arith.addi %x, %x overflw<nsw> : i8", "Did you mean overflow?"),
        ("%r = arith.divui %x, %x exakt : i8", "Did you mean exact?"),
        ("%r = arith.addf %x, %x fastmath<nann> : f32", "Did you mean nnan?"),
        ("%r = arith.constant ture", "Did you mean true?"),
        ("%r = add nws i8 %x, 1", "Did you mean nsw?"),
        ("%r = add i8 %x, posion", "Did you mean poison?"),
        ("%r = call i8 @llvm.smaxx.i8(i8 %x, i8 1)", "Did you mean llvm.smax?"),
        (llvm("%sum = add i8 1, 1 store i8 %smu, ptr %p"), "Did you mean %sum?"),
        (mlir("%sum = arith.addi %a, %a : i8 vector.print %smu : i8"), "Did you mean %sum?"),
    ],
)
def test_what_is_not_read_says_what_to_write(text, words):
    with pytest.raises(ukernel.UkernelError, match=re.escape(words)):
        ukernel.parse(text).behaviors()


def test_a_misspelled_input_suggests_the_nearest():
    with pytest.raises(ukernel.InvalidRequest, match="Did you mean poison"):
        ukernel.parse("%r = freeze i2 %x").behaviors("x=posion")
