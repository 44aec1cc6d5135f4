"""Exercises for "Passes that cannot both be right"."""

from ukernel.course.diffs import after, before, both
from ukernel.course.find_fault import FindInput
from ukernel.course.goals import DIVISIONS, at_most_one_branch, outside_loops, without
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import Repair

_MERGED_TESTS = """
    define i2 @src(i1 %a, i1 %b) {
    entry:
  -   br i1 %a, label %inner, label %no
  - inner:
  -   br i1 %b, label %yes, label %no
  +   %both = and i1 %a, %b
  +   br i1 %both, label %yes, label %no
    yes:
      ret i2 1
    no:
      ret i2 0
    }"""
_UNSWITCHED_SELECT = """
    define i3 @src(i3 noundef %n, i1 %fast) {
    entry:
  +   br i1 %fast, label %two, label %head
  + two:
      br label %head
    head:
  -   %i = phi i3 [ 0, %entry ], [ %next, %body ]
  -   %sum = phi i3 [ 0, %entry ], [ %more, %body ]
  +   %step = phi i3 [ 1, %entry ], [ 2, %two ], [ %step, %body ]
  +   %i = phi i3 [ 0, %entry ], [ 0, %two ], [ %next, %body ]
  +   %sum = phi i3 [ 0, %entry ], [ 0, %two ], [ %more, %body ]
      %go = icmp ult i3 %i, %n
      br i1 %go, label %body, label %done
    body:
  -   %step = select i1 %fast, i3 2, i3 1
      %more = add i3 %sum, %step
      %next = add i3 %i, 1
      br label %head
    done:
      ret i3 %sum
    }"""
_HOISTED_DIVISION = """
    define i2 @src(i2 noundef %n, i2 %k) {
    entry:
      %nonzero = icmp ne i2 %k, 0
  -   br i1 %nonzero, label %head, label %done
  +   br i1 %nonzero, label %before, label %done
  + before:
  +   %q = udiv i2 3, %k
  +   br label %head
    head:
  -   %i = phi i2 [ 0, %entry ], [ %next, %body ]
  -   %last = phi i2 [ 0, %entry ], [ %q, %body ]
  +   %i = phi i2 [ 0, %before ], [ %next, %body ]
  +   %last = phi i2 [ 0, %before ], [ %q, %body ]
      %go = icmp ult i2 %i, %n
      br i1 %go, label %body, label %done
    body:
  -   %q = udiv i2 3, %k
      %next = add i2 %i, 1
      br label %head
    done:
      %r = phi i2 [ 0, %entry ], [ %last, %head ]
      ret i2 %r
    }"""

EXERCISES = [
    PredictBehaviors(
        id="predict-lenient-branches",
        task="List the behaviors of `@twice` when `%c` is poison.",
        given="""
            define i4 @twice(i1 %c) {
            entry:
              br i1 %c, label %yes, label %no
            yes:
              br i1 %c, label %yes_yes, label %yes_no
            yes_yes:
              ret i4 1
            yes_no:
              ret i4 2
            no:
              ret i4 3
            }""",
        input="c=poison",
        semantics="branch=either",
        hints=[
            "The first branch goes either way. Does that change `%c`?",
            "`%c` is still poison at the second branch, which makes a choice of its own.",
        ],
        answer="returns one of {1, 2, 3}",
        explanation="""A lenient branch does not freeze its condition, so the second branch may
            contradict the first. That is why no pass can learn anything from it.""",
    ),
    FindInput(
        id="break-select-as-arithmetic",
        task="""The source adds 1 to `%x` unless that would overflow. A pass has replaced its
            branch by a `select`. Find an input on which that is wrong.""",
        given="""
            define i4 @src(i4 noundef %x) {
            entry:
              %full = icmp eq i4 %x, 7
              br i1 %full, label %keep, label %raise
            keep:
              ret i4 %x
            raise:
              %next = add nsw i4 %x, 1
              ret i4 %next
            }

            define i4 @tgt(i4 noundef %x) {
              %full = icmp eq i4 %x, 7
              %next = add nsw i4 %x, 1
              %r = select i1 %full, i4 %x, i4 %next
              ret i4 %r
            }""",
        starter="x = ?",
        semantics="select=any",
        hints=[
            "The argument is never poison, but the target can make some.",
            "The `add` now runs even when its result is not wanted.",
        ],
        answer="x = 7",
        explanation="""The branch kept the overflow from happening. Under this reading a `select`
            cannot discard its poison. Under today's it can, and the pass is right.""",
    ),
    FindInput(
        id="break-merged-tests",
        task="A pass has merged two tests into one. Find an input on which it is wrong.",
        given=both(_MERGED_TESTS),
        starter="a = ?, b = ?",
        hints=[
            "Look for an input on which the target branches on poison and the source does not.",
            "When does the source never look at `%b`?",
        ],
        answer="a = false, b = poison",
        explanation="""Like unswitching, this pass makes a branch depend on a value that the
            source might never have tested.""",
    ),
    Repair(
        id="repair-merged-tests",
        task="Mend the result of that pass.",
        given=before(_MERGED_TESTS),
        starter=after(_MERGED_TESTS),
        explains_starter=False,
        goals=[at_most_one_branch()],
        hints=[
            "Freezing `%both` takes the UB away. Does it give the right result when `%a` is false?",
            "Lesson 3 has two ops that stop poison, and either will do. Apply one to `%b`.",
        ],
        answer=after(_MERGED_TESTS).replace("and i1 %a, %b", "select i1 %a, i1 %b, i1 false"),
        explanation="""This `select` ignores `%b` exactly when the source did. An `and` with a
            frozen `%b` works too, but a `freeze` after the `and` comes too late.""",
    ),
    Repair(
        id="repair-unswitched-select",
        task="A pass has turned an invariant `select` into a branch before the loop. Mend it.",
        given=before(_UNSWITCHED_SELECT),
        starter=after(_UNSWITCHED_SELECT),
        goals=[without("select")],
        hints=[
            "The source never branches on `%fast`, however often the loop runs.",
            "Make the condition of the new branch a plain bit.",
        ],
        answer=after(_UNSWITCHED_SELECT).replace(
            "br i1 %fast,", "%frozen = freeze i1 %fast\n  br i1 %frozen,"
        ),
        explanation="""Testing `%n` first would not have been enough here. Even if the loop runs,
            a `select` on poison only gives poison, where a branch has UB.""",
    ),
    Repair(
        id="repair-lenient-guard",
        task="""Suppose that LLVM had chosen lenient branches. Then a pass that believes a
            branch must pay. This one has hoisted a guarded division. Mend the result.""",
        given=before(_HOISTED_DIVISION),
        starter=after(_HOISTED_DIVISION),
        semantics="branch=either",
        goals=[outside_loops(*DIVISIONS)],
        hints=[
            "The test and the division must see the same number.",
            "Freezing `%nonzero` does not help, nor does freezing `%k` after the test.",
        ],
        answer=after(_HOISTED_DIVISION)
        .replace("%nonzero = icmp ne i2 %k", "%f = freeze i2 %k\n  %nonzero = icmp ne i2 %f")
        .replace("3, %k", "3, %f"),
        explanation="""A test of a frozen value can be believed under any reading. So either
            column can be made to work, and the choice is about which passes need a `freeze`.""",
    ),
]
