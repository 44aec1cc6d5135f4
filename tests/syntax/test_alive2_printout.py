"""What Alive2 prints is read as the LLVM IR that it stands for."""

import pytest

import ukernel

_HALVING = """
----------------------------------------
define i8 @halve(i8 noundef %#0) noundef {
#1:
  %#2 = sdiv i8 noundef %#0, 2
  ret i8 %#2
}
=>
define i8 @halve(i8 noundef %#0) noundef {
#1:
  %#2 = ashr i8 noundef %#0, 1
  ret i8 %#2
}
Transformation doesn't verify!

ERROR: Value mismatch

Example:
i8 noundef %#0 = #xff (255, -1)

Source:
i8 %#2 = #x00 (0)
"""
_HEADER = "(i4 %x, i4 %y, <2 x i4> %v, ptr %p)"


def test_a_report_with_its_counterexample():
    report = ukernel.check(ukernel.parse(f"I think this is a bug:\n```\n{_HALVING}```\nThanks!"))
    assert report.verdict == "wrong" and list(report.counterexample.input.values()) == [255]


def test_each_pair_of_a_log_is_checked():
    sound = _HALVING.replace("sdiv", "sdiv exact")
    program = ukernel.parse(sound + _HALVING)
    assert program.functions == ("src1_halve", "tgt1_halve", "src2_halve", "tgt2_halve")
    assert ukernel.check(program["src1_halve"], program["tgt1_halve"]).verdict == "refines"
    assert ukernel.check(program).verdict == "wrong"


@pytest.mark.parametrize(
    ("printed", "meant"),
    [
        ("%r = smax i4 %x, 15", "%r = call i4 @llvm.smax.i4(i4 %x, i4 -1)"),
        ("%r = abs i4 %x, 1", "%r = call i4 @llvm.abs.i4(i4 %x, i1 true)"),
        ("%r = fshl i4 %x, i4 %y, i4 1", "%r = call i4 @llvm.fshl.i4(i4 %x, i4 %y, i4 1)"),
        ("%r = ucmp i4 i4 %x, 3", "%r = call i4 @llvm.ucmp.i4.i4(i4 %x, i4 3)"),
        (
            "%o = uadd_overflow i4 %x, %y\n%r = extractvalue {i4, i1} %o, 0",
            "%r = add i4 %x, %y",
        ),
        (
            "%r = !range i4 %x, i4 0, i4 3",
            "%c = icmp ult i4 %x, 3\n%r = select i1 %c, i4 %x, i4 poison",
        ),
        (
            "%w = add <2 x i4> %v, { 1, poison }\n"
            "%s = shufflevector <2 x i4> %w, <2 x i4> poison, 0, 0\n%r = reduce_add <2 x i4> %s",
            "%e = extractelement <2 x i4> %v, i32 0\n%a = add i4 %e, 1\n%r = shl i4 %a, 1",
        ),
        (
            "%q = gep ptr %p, 8 x i64 1, 2 x i64 3\n%r = load i4, ptr %q, align 1",
            "%q = getelementptr i8, ptr %p, i64 14\n%r = load i4, ptr %q, align 1",
        ),
    ],
)
def test_an_opcode_of_alive2_means_the_same(printed, meant):
    ours = ukernel.parse(f"define i4 @f{_HEADER} {{\n%#0:\n{printed}\nret i4 %r\n}}")
    theirs = ukernel.parse(f"define i4 @f{_HEADER} {{\n{meant}\nret i4 %r\n}}")
    for source, target in ((ours, theirs), (theirs, ours)):
        assert ukernel.check(source, target, inputs="no-undef").verdict == "refines"


def test_a_rounded_float_is_not_guessed():
    text = _HALVING.replace("%#2 = sdiv", "%f = fneg double 0.100000\n%#2 = sdiv")
    with pytest.raises(ukernel.NotModeled, match=r"line 5: Alive2 has rounded the float 0.100000"):
        ukernel.parse(text)


_LOADING = "define ptr @f(ptr %p) !prof !3 {{\n  %r = load ptr, ptr %p, {}\n  ret ptr %r\n}}"


@pytest.mark.parametrize("kind", ["!annotation", "!nontemporal", "!noundef", "!nonnull"])
def test_metadata_that_was_not_copied_and_cannot_matter(kind):
    copied = ukernel.parse(_LOADING.format(f"{kind} !7") + "\n!3 = !{}\n!7 = !{}")
    assert ukernel.check(copied, ukernel.parse(_LOADING.format(f"{kind} !7"))).verdict == "refines"
    assert ukernel.check(ukernel.parse(_LOADING.format(f"{kind} !7")), copied).verdict == "refines"


@pytest.mark.parametrize("kind", ["!tbaa", "!align", "!alias.scope"])
def test_metadata_that_was_not_copied_and_matters(kind):
    with pytest.raises(ukernel.InvalidProgram, match="!7 is never defined, and it matters"):
        ukernel.parse(_LOADING.format(f"{kind} !7"))
