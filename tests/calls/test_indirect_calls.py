"""Calls through pointers, tables of functions, and calls with a variable number of arguments."""

import pytest

import ukernel as uk
from ukernel import syntax

FUNCTIONS = """
define internal i8 @next(i8 %x) {
  %r = add i8 %x, 1
  ret i8 %r
}
define internal i8 @twice(i8 %x) {
  %r = shl i8 %x, 1
  ret i8 %r
}
@table = constant [2 x ptr] [ptr @next, ptr @twice]
"""
LOOKUP = """%i = zext i1 %c to i64; %s = getelementptr ptr, ptr @table, i64 %i
  %f = load ptr, ptr %s; %r = call i8 %f(i8 5); ret i8 %r"""
THROUGH = "%r = call i8 %p(i8 5); ret i8 %r"
PROMOTED = f"%e = icmp eq ptr %p, @next; br i1 %e, label %a, label %b; a:; ret i8 6; b:; {THROUGH}"
SETTER = "define void @set(ptr %p) {\nstore i8 1, ptr %p\nret void\n}"
SET = "%f = freeze ptr @set; call void %f(ptr {} %p); ret i8 0"
LOG = "declare void @log(i8, ...)"


def function(name, body):
    body = body.replace("; ", "\n")
    return f"define i8 @{name}(ptr %p, i1 %c) {{\n{body}\n}}\n"


def logged(more):
    return f"call void (i8, ...) @log(i8 1{more}); ret i8 0"


@pytest.mark.parametrize(
    ("prelude", "source", "target", "verdict"),
    [
        (FUNCTIONS, LOOKUP, "%r = select i1 %c, i8 10, i8 6; ret i8 %r", "refines"),
        (FUNCTIONS, LOOKUP, "ret i8 6", "wrong"),
        (FUNCTIONS, THROUGH, PROMOTED, "refines"),
        (FUNCTIONS, THROUGH, PROMOTED.replace("i8 6", "i8 7"), "wrong"),
        (FUNCTIONS, "ret i8 0", "%f = load ptr, ptr @table; call void %f(); ret i8 0", "wrong"),
        ("", THROUGH, THROUGH, "refines"),
        ("", THROUGH, THROUGH.replace("5", "4"), "wrong"),
        ("", THROUGH, THROUGH.replace("call", "call noundef"), "wrong"),
        ("", "call void %p(); ret i8 0", "ret i8 0", "wrong"),
        ("", "call void null(); ret i8 0", "unreachable", "refines"),
        ("", "call void undef(); ret i8 0", "unreachable", "refines"),
        (
            "@g = global i8 0",
            "store i8 1, ptr @g; call void %p(); %r = load i8, ptr @g; ret i8 %r",
            "store i8 1, ptr @g; call void %p(); ret i8 1",
            "wrong",
        ),
        (SETTER, SET.format(""), SET.format("readonly"), "wrong"),
        (LOG, logged(", ptr %p"), logged(", ptr %p"), "refines"),
        (LOG, logged(", i32 2"), logged(""), "wrong"),
    ],
)
def test_verdict(prelude, source, target, verdict):
    text = f"{prelude}\n{function('src', source)}{function('tgt', target)}"
    assert uk.check(uk.parse(text)).verdict == verdict


def test_a_private_function_that_is_handed_out_is_checked_too():
    text = FUNCTIONS.partition("@table")[0] + "define ptr @get() {\nret ptr @next\n}"
    changed = text.replace("add i8 %x, 1", "add i8 %x, 2")
    assert uk.check(uk.parse(text), uk.parse(text)).verdict == "refines"
    assert uk.check(uk.parse(text), uk.parse(changed)).verdict == "wrong"


def test_a_callback_may_change_a_private_variable_under_main():
    prelude = """
        @g = internal global i8 0
        declare void @run(ptr)
        define internal void @set() {
          store i8 1, ptr @g
          ret void
        }
        define i8 @main() {
          call void @run(ptr @set)
          %r = load i8, ptr @g
          ret i8 RESULT
        }"""
    source, target = (uk.parse(prelude.replace("RESULT", each)) for each in ("%r", "0"))
    assert uk.check(source, target).verdict == "wrong"


def test_they_are_printed_back():
    lines = ["%r = call fastcc noundef i8 %p(i8 signext 5) nounwind", logged(", ptr @next")[:-10]]
    text = f"{FUNCTIONS}{LOG}\n{function('f', '; '.join([*lines, 'ret i8 %r']))}"
    printed = syntax.write(syntax.read(text))
    assert all(line in printed for line in (*lines, LOG, "[ptr @next, ptr @twice]"))


def test_the_llvm_dialect_has_them_too():
    call = "llvm.call %p(%x) : !llvm.ptr, (i8) -> i8"
    text = f"""
        llvm.func @same(%x: i8) -> i8 {{ llvm.return %x : i8 }}
        llvm.func @src(%x: i8) -> i8 {{
          %p = llvm.mlir.addressof @same : !llvm.ptr
          %r = {call}
          llvm.return %r : i8
        }}
        llvm.func @tgt(%x: i8) -> i8 {{ llvm.return %x : i8 }}"""
    assert uk.check(uk.parse(text)).verdict == "refines"
    assert call in syntax.write(syntax.read(text))
