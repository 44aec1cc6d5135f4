"""mem2reg and zero-initialize."""

import pytest

import ukernel
from tools import tool


def llvm(body, arguments="i1 noundef %c, i2 %x"):
    return ukernel.parse(f"declare void @see(i2)\ndefine i2 @f({arguments}) {{\n{body}\n}}")


def mlir(body, type="i2"):
    return ukernel.parse(f"func.func @f(%c: i1, %x: i2) -> {type} {{\n{body}\n}}")


def after(program, passes):
    result = program.apply(passes)
    assert ukernel.check(program, result).verdict == "refines"
    result.apply_tool(tool("mlir-opt") if result.language == "MLIR" else f"{tool('opt')} -S")
    return result


ONE_ARM = """entry:
  %v = alloca i2
  br i1 %c, label %set, label %join
set:
  store i2 %x, ptr %v
  br label %join
join:
  %r = load i2, ptr %v
  ret i2 %r"""

COUNTER = """entry:
  %v = alloca i2
  store i2 0, ptr %v
  br label %loop
loop:
  %old = load i2, ptr %v
  call void @see(i2 %old)
  %new = add i2 %old, 1
  store i2 %new, ptr %v
  %done = icmp eq i2 %new, 3
  br i1 %done, label %exit, label %loop
exit:
  %r = load i2, ptr %v
  ret i2 %r"""

REBORN = """  %v = alloca i2
  call void @llvm.lifetime.start.p0(ptr %v)
  store i2 poison, ptr %v
  call void @llvm.lifetime.end.p0(ptr %v)
  call void @llvm.lifetime.start.p0(ptr %v)
  %r = load i2, ptr %v
  ret i2 %r"""

MADE_IN_A_LOOP = """entry:
  br label %loop
loop:
  %again = phi i1 [ true, %entry ], [ false, %loop ]
  %v = alloca i2
  %r = load i2, ptr %v
  store i2 poison, ptr %v
  br i1 %again, label %loop, label %exit
exit:
  ret i2 %r"""

THROUGH_A_POINTER = """  %v = alloca i2
  %p = alloca ptr
  store ptr %v, ptr %p
  %q = load ptr, ptr %p
  store i2 %x, ptr %q
  %r = load i2, ptr %v
  ret i2 %r"""


@pytest.mark.parametrize(
    ("body", "line"),
    [
        (ONE_ARM, "phi i2 [ undef, %entry ], [ %x, %set ]"),
        (COUNTER, "phi i2 [ 0, %entry ], [ %new, %loop ]"),
        (REBORN, "ret i2 undef"),
        (MADE_IN_A_LOOP, "ret i2 undef"),
        (THROUGH_A_POINTER, "ret i2 %x"),
    ],
)
def test_a_variable_leaves_memory(body, line):
    text = after(llvm(body), "mem2reg").text
    assert (
        line in text
        and "alloca" not in text
        and text.count("phi") == body.count("phi") + ("phi" in line)
    )


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("%v = alloca i2, i32 2", "more than one element"),
        ("%v = alloca i2\nstore i8 0, ptr %v", "is used as i8"),
        ("%v = alloca i2\nstore volatile i2 0, ptr %v", "volatile"),
        ("%v = alloca i2\n%g = getelementptr i8, ptr %v, i2 %x", "passed to %g"),
    ],
)
def test_anything_else_stays(body, reason):
    result = llvm(body + "\nret i2 0").apply("mem2reg")
    assert "alloca" in result.text and reason in result.remarks[0].text


@pytest.mark.parametrize(("type", "line"), [("i2", "llvm.mlir.undef"), ("index", "constant 0")])
def test_a_memref_of_one_element_is_a_variable(type, line):
    body = f"""%v = memref.alloca() : memref<{type}>
      cf.cond_br %c, ^set, ^join
    ^set:
      %one = arith.constant 1 : {type}
      memref.store %one, %v[] : memref<{type}>
      cf.br ^join
    ^join:
      %r = memref.load %v[] : memref<{type}>
      return %r : {type}"""
    text = after(mlir(body, type), "mem2reg").text
    assert line in text and "memref" not in text


@pytest.mark.parametrize(
    ("inside", "stays"),
    [
        ("%in = memref.load %v[] : memref<i2>\nvector.print %in : i2", False),
        ("memref.store %x, %v[] : memref<i2>", True),
    ],
)
def test_a_region_may_load_a_variable_but_not_store_it(inside, stays):
    body = f"""%v = memref.alloca() : memref<i2>
      scf.if %c {{ {inside} }}
      %r = memref.load %v[] : memref<i2>
      return %r : i2"""
    assert ("alloca" in after(mlir(body), "mem2reg").text) == stays


@pytest.mark.parametrize(
    "program",
    [
        llvm(REBORN),
        llvm(MADE_IN_A_LOOP),
        llvm(
            "%v = alloca i16, align 1\n%w = load i16, ptr %v, align 1\n"
            "%r = trunc i16 %w to i2\nret i2 %r"
        ),
        llvm(
            "%v = alloca {i8, i16}\n%p = getelementptr i8, ptr %v, i8 1\n"
            "%r = load i2, ptr %p\nret i2 %r"
        ),
        llvm(
            "%n = select i1 %c, i8 1, i8 2\n%v = alloca i16, i8 %n\n%r = load i2, ptr %v\nret i2 %r"
        ),
        mlir(
            "%v = memref.alloca() : memref<i2>\n%r = memref.load %v[] : memref<i2>\nreturn %r : i2"
        ),
        mlir(
            "%i = arith.constant 1 : index\n%v = memref.alloca(%i) : memref<2x?xi2>\n"
            "%z = arith.constant 0 : index\n"
            "%r = memref.load %v[%i, %z] : memref<2x?xi2>\nreturn %r : i2"
        ),
        mlir(
            "%n = llvm.mlir.constant(1 : i32) : i32\n"
            "%v = llvm.alloca %n x !llvm.ptr : (i32) -> !llvm.ptr\n"
            "%p = llvm.load %v : !llvm.ptr -> !llvm.ptr\n"
            "%r = llvm.ptrtoint %p : !llvm.ptr to i2\nreturn %r : i2"
        ),
    ],
)
def test_a_zeroed_local_reads_as_zero(program):
    result = program.apply("zero-initialize")
    assert ukernel.check(program, result).verdict == "refines"
    result.apply_tool(tool("mlir-opt") if result.language == "MLIR" else f"{tool('opt')} -S")
    assert [str(each) for each in result.behaviors("c=1 x=0")[1, 0]] == ["returns 0"]
