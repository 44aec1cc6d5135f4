"""What we print means what we read, to us and to LLVM."""

import re
import subprocess
from pathlib import Path

import pytest

import ukernel
from tools import tool
from ukernel.analysis.verifier import verify
from ukernel.ir.registry import Language, definitions
from ukernel.syntax.lines import join
from ukernel.syntax.llvm import lines, read

FOLDER = Path(__file__).parent / "llvm"
PLAIN = ["instructions.ll", "control.ll", "intrinsics.ll", "memory.ll", "vectors.ll", "floats.ll"]
PLAIN += ["gpu.ll", "events.ll", "pointer_lanes.ll", "hints.ll"]
ALL = [*PLAIN, "decorated.ll"]


def sample(name):
    return (FOLDER / name).read_text()


def reprint(text):
    module = read(text)
    verify(module)
    return join(lines(module))


def run(name, *arguments, text):
    done = subprocess.run([tool(name), *arguments], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def as_llvm_sees_it(text):
    return re.sub(r" *;.*", "", run("opt", "-S", text=text))


@pytest.mark.parametrize("name", ALL)
def test_print_then_read_is_the_identity(name):
    printed = reprint(sample(name))
    assert reprint(printed) == printed


@pytest.mark.parametrize("name", PLAIN)
def test_text_in_our_layout_comes_back_as_written(name):
    assert reprint(sample(name)) == sample(name)


@pytest.mark.parametrize("name", ALL)
def test_llvm_accepts_what_we_read_and_what_we_print(name):
    run("llvm-as", "-disable-output", text=sample(name))
    run("llvm-as", "-disable-output", text=reprint(sample(name)))


@pytest.mark.parametrize("name", PLAIN)
def test_llvm_sees_the_same_program_after_we_reprint_its_text(name):
    theirs = as_llvm_sees_it(sample(name))
    assert as_llvm_sees_it(reprint(theirs)) == theirs


def test_the_samples_use_every_op():
    functions = [function for name in PLAIN for function in read(sample(name)).functions.values()]
    ops = [op for function in functions for op in function.body.walk()]
    ops += [value.op for op in ops for value in op.used_values() if value.is_literal]
    variables = [each for name in PLAIN for each in read(sample(name)).globals.values()]
    ops += [part.op for each in variables if each.initializer for part in each.initializer.operands]
    assert {op.spelling for op in ops} == set(definitions(Language.LLVM))


@pytest.mark.parametrize(
    "text",
    [
        "define i8 @f() { ret i8 300 }",
        "define i8 @f() { ret i8 -300 }",
        "define i8 @f() { ret i8 u0xF0 }",
        "define i8 @f() { ret i8 s0x0A }",
        "define i1 @f() { ret i1 -1 }",
        "define i8 @f() { ret i8 zeroinitializer }",
        "define i8 @f(i8 %3, i8) { add nsw nuw i8 %3, %4 ret i8 %6 ret i8 0 }",
        r'define i8 @"\66"(i8 %"\78", i8 %"é\\\ff") { ret i8 %x }',
        "define i8 @f() { %r = call i8 @llvm.smax(i8 1, i8 2) ret i8 %r }",
        "define i8 @f() { %r = call i8 @llvm.smax.i32(i8 1, i8 2) ret i8 %r }",
        "define void @f(i8 %x) { call void (i8) @f(i8 %x) #9 ret void }",
        "define i8 @f() { ret i8 0 dead: %p = phi i8 ret i8 %p }",
        "declare void @f() readonly argmemonly",
        "declare void @f() readonly writeonly",
        "declare cc 10 void @f(i8 range(i8 200, 255), i1 range(i1 0, 1)) alignstack(8)",
        "declare void @f(i8*, void (i8)*, i8 (i8*)** nocapture align(8), ptr addrspace(0))",
        "%t = type { %t*, i8 } @g = global %t zeroinitializer",
        "@g = global <2 x i8> <i8 3, i8 3> @h = global [2 x i8] [i8 0, i8 0]",
        "@g = global [3 x half] [half 0xH0001, half 0x7FF8000000000000, half 6.5504e+4]",
        "@g = global [2 x float] [float 0xFFF0000020000000, float 0x36A0000000000000]",
        "define void @f() { freeze <2 x i8> <i8 undef, i8 poison> ret void }",
        "%byte = type i8 declare void @f(%byte)",
    ],
)
def test_unusual_spellings_mean_what_they_mean_to_llvm(text):
    assert as_llvm_sees_it(reprint(text)) == as_llvm_sees_it(text)


C_PROGRAM = """
int printf(const char *, ...);
typedef unsigned char u8;
void print(u8);
struct point { float x, y; } origin;
u8 gcd(u8 a, u8 b) { while (b) { u8 rest = a % b; a = b; b = rest; print(a); } return a; }
int larger(int a, int b) { return a > b ? a : b; }
int checked(int a, int b) { int sum; return __builtin_add_overflow(a, b, &sum) ? 0 : sum; }
int main(void) { printf("%d %f\\n", gcd(4, 6), origin.x); }
"""


@pytest.mark.parametrize("options", ["-O1", "-O2 -g"])
def test_what_clang_prints_is_read(options):
    command = ["-xc", "-", "-S", "-emit-llvm", "-o", "-", *options.split()]
    module = read(run("clang", *command, text=C_PROGRAM))
    verify(module)
    modeled = [name for name, function in module.functions.items() if function.body.blocks]
    assert modeled == ["gcd", "larger", "checked", "main"]
    run("llvm-as", "-disable-output", text=join(lines(module)))


@pytest.mark.parametrize("name", ["memory.ll", "vectors.ll", "floats.ll"])
@pytest.mark.parametrize("step", ["spite", "select-to-branch", "cse", "sccp", "canonicalize"])
def test_llvm_accepts_what_a_pass_leaves(name, step):
    run("llvm-as", "-disable-output", text=ukernel.parse(sample(name)).apply(step).text)
