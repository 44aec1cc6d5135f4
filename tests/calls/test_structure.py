"""Proofs by structure: what they reach, and the near misses that they must leave alone."""

import pytest

import ukernel
from ukernel.engines.executable import Executable
from ukernel.engines.judge.structure import have_one_structure

USUAL = ukernel.Semantics()
MODULE = """
target datalayout = "e"
@table = constant i32 7
@count = global i32 0
declare void @use(i32)
define internal i32 @helper(i32 %v) {
  %w = xor i32 %v, 5
  ret i32 %w
}
define i32 @f(ptr %p, i32 %x, i32 %y) {
entry:
  %product = mul nsw i32 %x, %y
  %quotient = udiv i32 %x, %y
  %fixed = freeze i32 %x
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = load i32, ptr %p, align 4
  %seven = load i32, ptr @table
  %new = add i32 %old, %product
  store i32 %new, ptr %p, align 4
  store i32 %fixed, ptr @count
  call void @use(i32 %seven)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %y
  br i1 %more, label %loop, label %done
done:
  %r = call i32 @helper(i32 %quotient)
  ret i32 %r
}
"""


def changed(*edits):
    text = MODULE
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def moved(line, before):
    return changed(f"  {line}\n", "", f"  {before}", f"  {line}\n  {before}")


def are_alike(source, target, ours=USUAL, theirs=USUAL):
    sides = []
    for text, semantics in ((source, ours), (target, theirs)):
        program = ukernel.parse(text)
        sides.append(Executable(program._module.functions["f"], semantics))
    return have_one_structure(*sides)


@pytest.mark.parametrize(
    "target",
    [
        changed("%old", "%was", "%loop", "%again", "loop:", "again:", "%x", "%a"),
        moved("%product = mul nsw i32 %x, %y", "%new ="),
        changed("  %next =", "  %dead = shl i32 %old, %i\n  %next ="),
        changed("  %more = icmp ult i32 %next", "  %n = add i32 %i, 1\n  %more = icmp ult i32 %n"),
        changed(
            "  %r = call",
            "  %q = phi i32 [ %quotient, %loop ]\n  %r = call",
            "2 %quotient)",
            "2 %q)",
        ),
        changed("  %next =", "  %unused = getelementptr inbounds i8, ptr %p, i32 %i\n  %next ="),
        changed("  ret i32 %r\n", "  ret i32 %r\nnever:\n  unreachable\n"),
    ],
)
def test_names_and_floating_ops_do_not_count(target):
    assert are_alike(MODULE, target) and are_alike(target, MODULE)


@pytest.mark.parametrize(
    "target",
    [
        changed("mul nsw", "mul"),
        changed("udiv i32 %x, %y", "udiv i32 %y, %x"),
        moved("%quotient = udiv i32 %x, %y", "%r ="),
        moved("%fixed = freeze i32 %x", "%new ="),
        moved("%old = load i32, ptr %p, align 4", "br label"),
        changed("  %next =", "  %dead = udiv i32 1, %old\n  %next ="),
        changed(
            "  %r = call", "  %q = phi i32 [ %old, %loop ]\n  %r = call", "2 %quotient)", "2 %q)"
        ),
        changed("[ 0, %entry ]", "[ undef, %entry ]"),
        changed("label %loop, label %done", "label %done, label %loop"),
        changed("store i32 %new, ptr %p, align 4", "store i32 %new, ptr %p, align 8"),
        changed("load i32, ptr @table", "load i32, ptr @table, !noundef !{}"),
        changed("i32 %x, i32 %y)", "i32 noundef %x, i32 %y)"),
        changed("i32 %y) {", "i32 %y) mustprogress {"),
        changed("@use(i32)", "@use(i32) willreturn"),
        changed("@use", "@other"),
        changed("xor i32 %v, 5", "xor i32 %v, 6"),
        changed("constant i32 7", "constant i32 8"),
        changed("global i32 0", "constant i32 0"),
        changed('"e"', '"E"'),
    ],
)
def test_any_other_difference_counts(target):
    assert not are_alike(MODULE, target) and not are_alike(target, MODULE)


def test_settings_decide_what_floats():
    selecting = changed("  %next =", "  %dead = select i1 poison, i32 %old, i32 %i\n  %next =")
    strict = ukernel.Semantics(select="ub")
    assert are_alike(MODULE, selecting) and are_alike(MODULE, MODULE, strict, strict)
    assert not are_alike(MODULE, selecting, strict, strict)
    assert not are_alike(MODULE, MODULE, USUAL, strict)


def test_a_private_variable_is_left_to_the_engines():
    private = changed("@count = global", "@count = internal global")
    assert not are_alike(private, private)


def test_a_function_that_is_called_back_is_not_its_copy():
    body = """(i32 %x) norecurse {
      %stop = icmp eq i32 %x, 0
      br i1 %stop, label %done, label %again
    again:
      %r = call i32 @tgt(i32 0)
      ret i32 %r
    done:
      ret i32 0
    }"""
    report = ukernel.check(ukernel.parse(f"define i32 @src{body}\ndefine i32 @tgt{body}"))
    assert report.verdict == "wrong"


def test_an_unchanged_loop_needs_no_engine():
    report = ukernel.check(ukernel.parse(MODULE), ukernel.parse(changed("%old", "%was")))
    assert (report.verdict, report.method) == ("refines", "structure")
    assert "for every caller" in report.reason and "any number of trips" in report.reason
    assert "the source's %i = the target's %i" in report.relation


def test_structure_has_the_last_word_where_the_engines_run_out():
    sunk = ukernel.parse(moved("%product = mul nsw i32 %x, %y", "%new ="))
    report = ukernel.check(ukernel.parse(MODULE), sunk, effort=0.001)
    assert (report.verdict, report.method) == ("refines", "structure")


def test_few_inputs_are_run_all_the_same():
    program = ukernel.parse("%r = udiv i4 %x, %y")
    report = ukernel.check(program, program)
    assert report.method == "enumerate" and "undefined behavior" in report.reason
