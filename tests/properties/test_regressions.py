"""Corners of the model, each with the answer that the rules give."""

import pytest

import ukernel
from product.programs import why_unknown
from ukernel.engines.enumerator.rows import Rows

ENGINES = ["auto", "enumerate", "solve"]


def check(text, engine="auto", **options):
    return ukernel.check(ukernel.parse(text), engine=engine, **options)


def verdict(text, engine="auto", **options):
    return check(text, engine, **options).verdict


def endings(text, input=(), **options):
    found = ukernel.parse(text).behaviors(**options)[input]
    assert found.is_exact
    return {type(behavior.ending) for behavior in found}


@pytest.mark.parametrize("engine", ENGINES)
def test_an_abort_under_willreturn_is_ub(engine):
    text = """
    define void @src() {
      call void @llvm.trap()
      ret void
    }
    define void @tgt() willreturn {
      call void @llvm.trap()
      ret void
    }"""
    assert verdict(text, engine) == "wrong"


def test_ub_in_an_endless_loop_keeps_the_calls_that_might_not_have_returned():
    text = """
    declare void @ping()
    define void @forever() willreturn {
      br label %loop
    loop:
      call void @ping()
      br label %loop
    }
    define void @src() {
      call void @ping()
      call void @forever()
      ret void
    }
    define void @tgt() {
      ret void
    }"""
    assert verdict(text) == "wrong"


# The sum is 0 just when the flag is set, so the source never divides by zero.
TIED_FIELDS = """
define i8 @src() {
  %pair = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 undef, i8 1)
  %frozen = freeze { i8, i1 } %pair
  %sum = extractvalue { i8, i1 } %frozen, 0
  %flag = extractvalue { i8, i1 } %frozen, 1
  %carry = zext i1 %flag to i8
  %divisor = or i8 %sum, %carry
  %quotient = udiv i8 0, %divisor
  ret i8 %quotient
}
define i8 @tgt() {
  ret i8 1
}"""


def test_ub_that_needs_an_invented_combination_of_fields_allows_nothing():
    assert "the same undef" in why_unknown(check(TIED_FIELDS, "enumerate"))
    assert verdict(TIED_FIELDS) == "wrong"


@pytest.mark.parametrize("width", [8, 18, 32])
def test_a_sample_of_a_set_does_not_break_the_promise_of_returned(width):
    text = f"""
    define i{width} @same(i{width} returned %x) {{
      %y = xor i{width} %x, 5
      ret i{width} %y
    }}
    define i1 @src() {{
      %y = call i{width} @same(i{width} undef)
      ret i1 false
    }}
    define i1 @tgt() {{
      ret i1 true
    }}"""
    if width == 8:
        assert verdict(text, "enumerate") == "wrong"
    else:
        assert "too many picks" in why_unknown(check(text, "enumerate"))


def test_equal_sets_keep_the_promise_of_returned_however_they_were_made():
    text = """
    define i17 @f(i17 returned %x) {
      %low = zext i16 undef to i17
      %high = select i1 undef, i17 0, i17 65536
      %all = or i17 %low, %high
      ret i17 %all
    }"""
    assert endings(text, "undef", engine="enumerate") == {ukernel.Returns}


@pytest.mark.parametrize(
    "call",
    ["noundef i8 @llvm.umin.i8(i8 %x, i8 3)", "i8 @llvm.umin.i8(i8 noundef %x, i8 3)"],
)
def test_licm_does_not_speculate_a_promise(call):
    program = ukernel.parse(f"""
    define i8 @f(i8 %x, i1 noundef %go) {{
      br label %head
    head:
      br i1 %go, label %body, label %exit
    body:
      %least = call {call}
      br label %head
    exit:
      ret i8 0
    }}""")
    assert ukernel.check(program, program.apply("licm")).verdict == "refines"


def test_the_counterexample_is_the_simplest_whichever_argument_is_poison():
    text = """
    define i8 @src(i8 %x, i8 %y) {
      ret i8 0
    }
    define i8 @tgt(i8 %x, i8 %y) {
      %large = icmp ugt i8 %x, 199
      %chosen = select i1 %large, i8 %y, i8 0
      %zero = and i8 %chosen, 0
      ret i8 %zero
    }"""
    assert ukernel.check(ukernel.parse(text)).counterexample.input["y"] == 0


def test_mustprogress_on_a_call_is_not_ignored():
    text = """
    define void @hang() {
      br label %loop
    loop:
      br label %loop
    }
    define void @src() {
      call void @hang()
      ret void
    }
    define void @tgt() {
      call void @hang() mustprogress
      ret void
    }"""
    assert "mustprogress on a call" in why_unknown(check(text))


def test_a_promise_not_to_write_memory_is_not_ignored_around_an_abort():
    text = """
    define void @src() {
      call void @llvm.trap()
      ret void
    }
    define void @tgt() memory(none) {
      call void @llvm.trap()
      ret void
    }"""
    assert "promise not to write memory" in why_unknown(check(text))


def test_poison_in_one_arm_of_an_undefined_select_goes_with_that_arm():
    text = """
    define { i8, i8 } @src() {
      %pair = select i1 undef, { i8, i8 } { i8 poison, i8 0 }, { i8, i8 } { i8 1, i8 1 }
      ret { i8, i8 } %pair
    }
    define { i8, i8 } @tgt() {
      ret { i8, i8 } { i8 0, i8 1 }
    }"""
    assert verdict(text) == "wrong"


@pytest.mark.parametrize(
    "poisoning",
    [
        "add nsw <2 x i2> %v, <i2 1, i2 1>",
        "select <2 x i1> %bits, <2 x i2> poison, <2 x i2> <i2 1, i2 1>",
    ],
)
def test_lanes_that_are_poison_for_different_picks_are_never_poison_together(poisoning):
    text = f"""
    define <2 x i2> @src() {{
      %v = select i1 undef, <2 x i2> <i2 1, i2 0>, <2 x i2> <i2 0, i2 1>
      %bits = trunc <2 x i2> %v to <2 x i1>
      %r = {poisoning}
      ret <2 x i2> %r
    }}
    define <2 x i2> @tgt() {{
      ret <2 x i2> poison
    }}"""
    assert verdict(text) == "wrong"


def printing(name, constant, then="return"):
    type = constant.partition(" : ")[2]
    return f"""func.func @{name}() {{
      %a = arith.constant {constant}
      cf.br ^again
    ^again:
      vector.print %a : {type}
      {then}
    }}\n"""


@pytest.mark.parametrize("other", ["0.0 : f32", "0 : i16"])
@pytest.mark.parametrize(
    ("engine", "then"),
    [("enumerate", "return"), ("solve", "return"), ("enumerate", "cf.br ^again")],
)
def test_the_same_bits_at_another_type_are_another_event(other, engine, then):
    text = printing("src", "0 : i32", then) + printing("tgt", other, then)
    assert verdict(text, engine) == "wrong"
    assert ukernel.parse(text)["src"].behaviors() != ukernel.parse(text)["tgt"].behaviors()


def test_no_count_of_inputs_with_ub_is_given_if_a_sample_may_have_missed_some():
    text = """
    define i8 @src(i8 noundef %x) {
      %seen = udiv i8 1, %x
      %is_three = icmp eq i8 %x, 3
      br i1 %is_three, label %rare, label %end
    rare:
      %divisor = xor i32 undef, 1000
      %missed = udiv i32 1, %divisor
      br label %end
    end:
      ret i8 0
    }
    define i8 @tgt(i8 noundef %x) {
      ret i8 0
    }"""
    assert "On some inputs the source has" in ukernel.check(ukernel.parse(text)).reason


def either_of(one, other):
    text = f"""
    define i32 @f() {{
      %n = freeze i32 undef
      %way = freeze i1 undef
      br i1 %way, label %a, label %b
    a:
      %one = {one}
      ret i32 %one
    b:
      %other = {other}
      ret i32 %other
    }}"""
    return ukernel.parse(text).behaviors()[()]


@pytest.mark.parametrize(
    ("one", "other", "count"),
    [
        ("or i32 %n, 0", "or i32 %n, 1", 1 << 32),
        ("or i32 0, 7", "or i32 %n, 1", 1 << 31),
        ("or i32 0, 6", "or i32 %n, 1", (1 << 31) + 1),
        ("shl i32 %n, 1", "or i32 %n, 1", 1 << 32),
        ("or i32 undef, 1", "or i32 %n, 1", (1 << 31) + 1),
    ],
)
def test_a_behavior_that_two_paths_have_counts_once(one, other, count):
    found = either_of(one, other)
    assert (found.is_exact, found.count) == (True, count)


def test_families_that_overlap_are_not_counted_as_exact():
    assert not either_of("or i32 %n, 1", "or i32 %n, 2").is_exact


def test_a_loop_that_is_over_leaves_no_snapshot_behind(monkeypatch):
    text = """
    define void @f() {
    entry:
      br label %outer
    outer:
      %i = phi i8 [ 0, %entry ], [ %next, %rest ]
      br label %inner
    inner:
      %again = phi i1 [ true, %outer ], [ false, %inner ]
      br i1 %again, label %inner, label %rest
    rest:
      %next = add i8 %i, 1
      %done = icmp eq i8 %next, 50
      br i1 %done, label %end, label %outer
    end:
      ret void
    }"""
    kept = []
    monkeypatch.setattr(Rows, "recurse", lambda rows, depth: kept.append(len(rows.ancestries)))
    assert endings(text) == {ukernel.Returns}
    assert max(kept) == 2
