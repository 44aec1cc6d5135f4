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


def function(body):
    return f"@g = global i8 0\ndefine i8 @f(i32 %x) {{\nentry:\n{body}\nret i8 %r\n}}"


@pytest.mark.parametrize(
    ("once", "twice"),
    [
        ("%a = add i8 undef, 1", "%a = add i8 undef, 1\n%b = add i8 undef, 1\n%r = sub i8 %a, %b"),
        (
            "br label %next\nnext:\n%a = phi i8 [ undef, %entry ]",
            "br label %next\nnext:\n%r = sub i8 undef, undef",
        ),
    ],
)
def test_a_frozen_undef_is_chosen_where_it_is_written(once, twice):
    source, target = function(f"{once}\n%r = sub i8 %a, %a"), function(twice)
    frozen = ukernel.Semantics(undef="frozen")
    assert are_alike(source, source, frozen, frozen)
    report = ukernel.check(ukernel.parse(source), ukernel.parse(target), semantics=frozen)
    assert report.verdict == "wrong"


def test_a_literal_that_exposes_an_object_pins_its_user():
    load = "%r = load i8, ptr @g"
    assert are_alike(function(load), function(f"%dead = getelementptr i8, ptr @g, i32 %x\n{load}"))
    exposing = f"%dead = add i64 ptrtoint (ptr @g to i64), 1\n{load}"
    assert not are_alike(function(exposing), function(load))


def test_a_marker_that_is_never_reached_still_makes_a_local_start_dead():
    code = "%p = alloca i8\nstore i8 1, ptr %p\n%r = load i8, ptr %p"
    never = "ret i8 %r\nnever:\ncall void @llvm.lifetime.start.p0(ptr %p)"
    source, target = function(code), function(f"{code}\n{never}")
    assert are_alike(target, target)
    assert ukernel.check(ukernel.parse(source), ukernel.parse(target)).verdict == "wrong"


def test_the_target_triple_decides_which_nans_there_are():
    code = """define i32 @f(float noundef %x) {
      %nan = fdiv float 0.0, %x
      %bits = bitcast float %nan to i32
      ret i32 %bits
    }"""
    x86, sparc = (f'target triple = "{cpu}-unknown-linux"\n{code}' for cpu in ("x86_64", "sparc"))
    assert are_alike(sparc, sparc)
    assert ukernel.check(ukernel.parse(x86), ukernel.parse(sparc)).verdict == "wrong"


def test_dead_code_makes_a_linalg_op_load():
    source = """func.func @f(%out: memref<i32>, %x: i32) {
      %freed = memref.alloc() : memref<i32>
      memref.dealloc %freed : memref<i32>
      linalg.generic {indexing_maps = [affine_map<() -> ()>, affine_map<() -> ()>],
                      iterator_types = []} ins(%freed : memref<i32>) outs(%out : memref<i32>) {
      ^bb0(%a: i32, %b: i32):
        %dead = arith.addi %x, %x : i32
        linalg.yield %x : i32
      }
      return
    }"""
    assert are_alike(source, source.replace("addi", "muli"))
    target = source.replace("%x, %x", "%a, %a")
    assert ukernel.check(ukernel.parse(source), ukernel.parse(target)).verdict == "wrong"


def test_a_library_call_may_need_a_loop_on_one_side_only():
    code = """declare i32 @printf(ptr, ...)
    @format = constant [4 x i8] c"a%d\\00"
    define void @f(i32 %x) {
    entry:
      %start = getelementptr i8, ptr @format, i64 0
      br label %next
    next:
      %same = phi ptr [ %start, %entry ]
      call i32 (ptr, ...) @printf(ptr %same, i32 %x)
      ret void
    }"""
    literal = code.replace("ptr %same", "ptr getelementptr (i8, ptr @format, i64 0)")
    assert ukernel.check(ukernel.parse(literal), ukernel.parse(code)).verdict == "refines"
