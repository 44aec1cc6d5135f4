"""Where a control-flow pass must decline, or take special care."""

import pytest

import ukernel
from ukernel.rewriting.cloning import MOST_OPS

MARK = '!0 = distinct !{!0, !1}\n!1 = !{!"llvm.loop.mustprogress"}\n'


def refined(text, name):
    before = ukernel.parse(text)["f"]
    after = before.apply(name)
    assert ukernel.check(before, after).verdict == "refines", after.text
    return after


def reasons(text, name):
    """Why the pass leaves the program alone."""
    remarks = ukernel.parse(text).apply(name).remarks
    assert not any(remark.done for remark in remarks), remarks
    return " ".join(remark.text for remark in remarks)


def test_a_mark_does_not_spread_to_a_loop_that_may_run_forever():
    text = """
    define void @f(i1 noundef %c) {
    entry:
      br label %outer
    outer:
      br label %inner
    inner:
      br i1 %c, label %inner, label %again, !llvm.loop !0
    again:
      br label %outer
    }
    """
    assert "llvm.loop" not in refined(text + MARK, "simplify-cfg").text


INVARIANT = """
declare void @work() ATTRIBUTE
define void @f(i1 %c, i1 noundef %more) {
entry:
  br label %loop
loop:
  br i1 %c, label %then, label %latch
then:
  call void @work()
  br label %latch
latch:
  %again = xor i1 %more, true
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret void
}
"""


@pytest.mark.parametrize(("name", "marks"), [("unswitch", 2), ("unroll:twice", 1)])
def test_marks_stay_if_every_loop_has_one(name, marks):
    after = refined(INVARIANT.replace("ATTRIBUTE", "") + MARK, name)
    assert after.text.count("!llvm.loop") == marks


@pytest.mark.parametrize(
    ("name", "attribute"),
    [("unswitch", "convergent"), ("unswitch", "noduplicate"), ("unroll:twice", "noduplicate")],
)
def test_some_calls_are_not_copied(name, attribute):
    assert f"is {attribute}" in reasons(INVARIANT.replace("ATTRIBUTE", attribute) + MARK, name)


def test_a_switch_gets_a_loop_for_each_case_and_numbered_names_stay_valid():
    text = """
    define i2 @f(i2 %0, i2 %1) {
      br label %3
    3:
      %4 = phi i2 [ 0, %2 ], [ %7, %6 ], [ 3, %8 ]
      switch i2 %0, label %9 [ i2 1, label %6  i2 2, label %8 ]
    6:
      %7 = add i2 %4, %1
      br label %3
    8:
      br label %3
    9:
      ret i2 %4
    }
    """
    after = refined(text, "unswitch").text
    assert after.count("switch") == 1
    assert "switch i2 %v0.fr" in after and "bb3.case1:" in after and "bb3.case2:" in after


def test_unswitching_stops_before_the_function_is_too_large():
    conditions = [f"%c{n}" for n in range(12)]
    tests = "".join(f"scf.if {c} {{ vector.print %i : index }}\n" for c in conditions)
    arguments = ", ".join(f"{c}: i1" for c in conditions)
    loop = f"scf.for %i = %n to %n step %n {{ {tests} }}"
    after = ukernel.parse(f"func.func @f(%n: index, {arguments}) {{ {loop} return }}").apply(
        "unswitch"
    )
    assert any(f"beyond {MOST_OPS} ops" in remark.text for remark in after.remarks)
    assert after.text.count("vector.print") < MOST_OPS


def test_an_index_is_not_passed_by_a_branch_of_the_llvm_dialect():
    text = """
    func.func @f(%x: i2, %y: i2, %c: i1) {
      %i = arith.index_cast %x : i2 to index
      %j = arith.index_cast %y : i2 to index
      llvm.cond_br %c, ^left, ^right
    ^left:
      vector.print %i : index
      return
    ^right:
      vector.print %j : index
      return
    }
    """
    assert "cf.cond_br %c, ^left(%i : index)" in refined(text, "merge-blocks").text


def test_an_arm_with_a_side_effect_keeps_its_branch():
    text = "func.func @f(%c: i1) { scf.if %c { vector.print %c : i1 } return }"
    assert "vector.print may have side effects" in reasons(text, "branch-to-select")


def test_a_false_declaration_makes_branch_to_select_wrong():
    before = ukernel.parse("""
    func.func @f(%x: i2, %c: i1) {
      scf.if %c { %q = arith.divui %x, %x : i2 }
      return
    }
    """)
    after = before.apply("branch-to-select", traits="arith.divui=pure")
    assert ukernel.check(before, after).verdict == "wrong"


@pytest.mark.parametrize(
    ("name", "isolated"), [("branch-to-select", "scf.if"), ("unswitch", "scf.for")]
)
def test_nothing_moves_out_of_an_isolated_op(name, isolated):
    before = ukernel.parse("""
    func.func @f(%n: index, %c: i1) {
      scf.for %i = %n to %n step %n { scf.if %c { %twice = arith.addi %i, %i : index } }
      return
    }
    """)
    assert any(remark.done for remark in before.apply(name).remarks)
    (remark,) = before.apply(name, traits=f"{isolated}=isolated").remarks
    assert not remark.done and "isolated" in remark.text


def test_a_condition_that_is_a_number_is_not_frozen():
    text = "define i2 @f(i1 noundef %c) { %r = select i1 %c, i2 1, i2 2  ret i2 %r }"
    assert "br i1 %c," in refined(text, "select-to-branch").text


def test_no_jump_is_threaded_through_the_header_of_a_loop():
    text = """
    define void @f(i1 %c) {
    entry:
      br label %loop
    loop:
      %more = phi i1 [ true, %entry ], [ %c, %loop ]
      br i1 %more, label %loop, label %done
    done:
      ret void
    }
    """
    assert "it heads a loop" in reasons(text, "thread-jumps")


@pytest.mark.parametrize(
    ("callee", "reason"),
    [
        ("define void @g() noinline { ret void }", "noinline"),
        ("define weak void @g() { ret void }", "another definition"),
        ("define void @g() { call void @g()  ret void }", "recursive"),
    ],
)
def test_some_calls_are_not_inlined(callee, reason):
    assert reason in reasons(f"{callee}\ndefine void @f() {{ call void @g()  ret void }}", "inline")


def test_blocks_are_not_inlined_into_a_region():
    text = """
    func.func @g() { cf.br ^next  ^next: return }
    func.func @f(%c: i1) { scf.if %c { func.call @g() : () -> () } return }
    """
    assert "cannot stand inside scf.if" in reasons(text, "inline")


def test_a_marked_loop_does_not_cover_an_inlined_one():
    text = """
    define void @g(i1 %c) {
    entry:
      br label %spin
    spin:
      br i1 %c, label %spin, label %done
    done:
      ret void
    }
    define void @f(i1 %c) {
    entry:
      br label %loop
    loop:
      call void @g(i1 %c)
      br i1 %c, label %loop, label %done, !llvm.loop !0
    done:
      ret void
    }
    """
    after = refined(text + MARK, "inline").text
    assert "call" not in after and "llvm.loop" not in after


def counted(lower, upper, step):
    return f"""
    func.func @f() {{
      %lower = arith.constant {lower} : i4
      %upper = arith.constant {upper} : i4
      %step = arith.constant {step} : i4
      scf.for %i = %lower to %upper step %step : i4 {{ vector.print %i : i4 }}
      return
    }}
    """


@pytest.mark.parametrize(("bounds", "trips"), [((3, 3, 1), 0), ((-2, 1, 1), 3), ((6, 7, 3), 1)])
def test_a_counter_is_signed_and_never_wraps(bounds, trips):
    after = refined(counted(*bounds), "unroll").text
    assert "scf.for" not in after and after.count("vector.print") == trips
    assert refined(counted(*bounds), "unroll:twice").text.count("vector.print") == 2


def test_an_endless_loop_is_not_written_out():
    assert "not known to end" in reasons(counted(0, 1, 0), "unroll")


def test_an_inner_loop_is_unrolled_once_the_outer_one_tells_its_trips():
    text = """
    func.func @f() {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %four = arith.constant 4 : index
      scf.for %i = %zero to %four step %one {
        %end = scf.while (%j = %zero) : (index) -> index {
          %more = arith.cmpi ult, %j, %i : index
          scf.condition(%more) %j : index
        } do {
        ^body(%k: index):
          vector.print %k : index
          %next = arith.addi %k, %one : index
          scf.yield %next : index
        }
      }
      return
    }
    """
    after = refined(text, "unroll")
    assert "scf." not in after.text and after.text.count("vector.print") == 0 + 1 + 2 + 3
