"""Tab and Shift-Tab. A | marks the cursor."""

import pytest

from cell_samples import DOUBLE

LLVM = "define i8 @f(i8 %first) {\nentry:\n  %fine = add i8 1, 1\n  "
MLIR = "func.func @f(%x: i8) {\n^start:\n  "


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        (LLVM + "%r = ud|", ["udiv"]),
        (LLVM + "%r = p|", ["phi", "ptrtoaddr", "ptrtoint"]),
        (LLVM + "%r = add n|", ["noundef", "nsw", "nuw"]),
        (LLVM + "%r = icmp sl|", ["sle", "slt"]),
        (LLVM + "ret i8 %fi|\n}", ["%fine", "%first"]),
        (LLVM + "br label %|", ["%entry"]),
        (LLVM + "%r = call i8 @llvm.sma|", ["@llvm.smax"]),
        (MLIR + "%r = arith.divu|", ["arith.divui"]),
        (MLIR + "cf.br ^s|", ["^start"]),
        (DOUBLE + "%beh|", ["%behaviors"]),
        ("%%ir\ndef|", ["define"]),
        ("%opt cse,dc|", ["dce"]),
        ("%opt cse --w|", ["--with"]),
        ("%opt cse doubled|", ["doubled"]),
        ("%check @|", ["@f"]),
        ("%check --engine s|", ["solve"]),
        ("%graph po|", ["postdom"]),
        ("%graph --after dce,cs|", ["cse", "cse:keep-flags"]),
        ("%semantics undef=f|", ["undef=frozen"]),
        ("%trace x|", ["x="]),
        ("%behav|", ["%behaviors"]),
        ("import ukernel\nukernel.pars|", ["parse"]),
    ],
)
def test_completion(kernel, marked, expected):
    kernel.run("%%ir doubled\n" + DOUBLE)
    reply = kernel.ask("complete", marked)
    assert reply["matches"] == expected
    assert expected[0].startswith(marked[reply["cursor_start"] : reply["cursor_end"]])


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        (LLVM + "%r = ud|iv i8 1, 1", "zero divisor"),
        (LLVM + "%r = udiv i8 1, |1", "May be speculated"),
        (LLVM + "%r = call i8 @llvm.smax.i8(|", "The larger operand"),
        (MLIR + "%r = arith.divui| %x, %x : i8", "arith.divui (MLIR)"),
        (LLVM + "b|r i1 %c, label %a, label %b", "br i1 (LLVM IR)"),
        (LLVM + "%r = phi| i8", "control came from"),
        ("%opt li|cm", "out of a loop"),
        ("%o|pt licm", "%opt PASSES"),
        ("zip|", "tuples"),
    ],
)
def test_inspection(kernel, marked, expected):
    assert expected in kernel.ask("inspect", marked)["data"]["text/plain"]


def test_a_word_of_ir_is_not_looked_up_in_python(kernel):
    assert not kernel.ask("inspect", LLVM + "zip|")["found"]


def test_what_a_callee_does_is_completed_and_read(kernel):
    kernel.run(
        "declare i8 @next(ptr)\ndefine i8 @f(ptr %p) {\n%r = call i8 @next(ptr %p)\nret i8 %r\n}"
    )
    assert kernel.ask("complete", "%trace ne|")["matches"] == ["next#1="]
    assert kernel.ask("complete", "%trace p[|")["matches"] == ["p[] after next#1=", "p[]="]
    shown = kernel.run("%trace next#1=3 p[] after next#1=freed  # a comment").text
    assert "3 (the input next#1)" in shown
    assert "frees p[]" in shown
