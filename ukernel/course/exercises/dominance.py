"""Exercises for "Dominance"."""

from ukernel.course.diffs import after, before, both
from ukernel.course.find_fault import FindInput
from ukernel.course.goals import DIVISIONS, outside_loops, without
from ukernel.course.predict import PredictBehaviors, PredictBlocks
from ukernel.course.repair import Repair

_MAZE = """
    define void @maze(i1 %p, i1 %q, i1 %r) {
    entry:
      br label %a
    a:
      br i1 %p, label %b, label %f
    b:
      br i1 %q, label %c, label %d
    c:
      br label %e
    d:
      br label %e
    e:
      br i1 %r, label %a, label %f
    f:
      ret void
    }"""
_HOISTED_DIVISION = """
    define i3 @src(i3 noundef %n, i3 noundef %d) {
    entry:
  +   %q = udiv i3 6, %d
      br label %head
    head:
      %i = phi i3 [ 0, %entry ], [ %next, %body ]
      %sum = phi i3 [ 0, %entry ], [ %more, %body ]
      %go = icmp ult i3 %i, %n
      br i1 %go, label %body, label %done
    body:
  -   %q = udiv i3 6, %d
      %more = add i3 %sum, %q
      %next = add i3 %i, 1
      br label %head
    done:
      ret i3 %sum
    }"""
_MISSING_PHI = """
    define i4 @tgt(i4 noundef %x) {
    entry:
      %negative = icmp slt i4 %x, 0
      br i1 %negative, label %flip, label %done
    flip:
      %minus = sub i4 0, %x
      br label %done
    done:
  -   ret i4 %minus
  +   %r = phi i4 [ %minus, %flip ], [ %x, %entry ]
  +   ret i4 %r
    }"""

EXERCISES = [
    PredictBlocks(
        id="predict-dominators",
        task="List every block that dominates `e`. Sketch the graph on paper first.",
        given=_MAZE,
        block="e",
        analysis="dominators",
        hints=[
            "Cover one block with a finger. Can you still get from `entry` to `e`?",
            "Remember the two blocks that lie on every path for trivial reasons: its two ends.",
        ],
        answer="entry, a, b, e",
        explanation="A path to `e` may go through `c` or through `d`, so neither dominates it.",
    ),
    PredictBlocks(
        id="predict-frontier",
        task="In the same function, list the dominance frontier of `b`.",
        given=_MAZE,
        block="b",
        analysis="frontier",
        hints=[
            "First find all the blocks that `b` dominates.",
            "Follow each edge that leaves those blocks, including any that goes back up.",
        ],
        answer="a, f",
        explanation="""`b` dominates `b`, `c`, `d` and `e`. The two edges out of `e` leave that
            territory, so a variable assigned in `b` may need a phi in `a` and in `f`.""",
    ),
    PredictBehaviors(
        id="predict-phis-together",
        task="What does `@steps` return?",
        given="""
            define i4 @steps() {
            entry:
              br label %loop
            loop:
              %new = phi i4 [ 1, %entry ], [ %sum, %loop ]
              %old = phi i4 [ 1, %entry ], [ %new, %loop ]
              %sum = add i4 %new, %old
              %again = icmp ult i4 %sum, 7
              br i1 %again, label %loop, label %done
            done:
              ret i4 %old
            }""",
        hints=[
            "Make a table with a row for each trip, and columns for `%new`, `%old` and `%sum`.",
            "`%old` gets the value that `%new` had on the trip before, not its fresh one.",
        ],
        answer="returns 3",
        explanation="""The pair (`%new`, `%old`) runs through (1, 1), (2, 1), (3, 2) and (5, 3).
            Both phis read their values before either is assigned.""",
    ),
    Repair(
        id="repair-missing-phi",
        task="A pass turned this `select` into a branch, and left invalid IR. Mend the result.",
        given="""
            define i4 @src(i4 noundef %x) {
              %negative = icmp slt i4 %x, 0
              %minus = sub i4 0, %x
              %r = select i1 %negative, i4 %minus, i4 %x
              ret i4 %r
            }""",
        starter=before(_MISSING_PHI),
        goals=[without("select")],
        hints=[
            "`done` is in the frontier of `flip`. What belongs there?",
            "A phi reads `%r = phi i4 [ VALUE, %BLOCK ], [ VALUE, %BLOCK ]`.",
        ],
        answer=after(_MISSING_PHI),
        explanation="A phi uses `%minus` on the edge from `flip`, where it is always defined.",
    ),
    FindInput(
        id="break-hoisted-division",
        task="""A pass has hoisted an invariant division. Every definition still dominates its
            uses. Find an input on which the pass is wrong.""",
        given=both(_HOISTED_DIVISION),
        starter="n = ?, d = ?",
        hints=[
            "The target must have UB on an input where the source has none.",
            "`body` does not post-dominate `entry`. When does it not run at all?",
        ],
        answer="n = 0, d = 0",
        explanation="The source divides only if the loop runs. The target divides in any case.",
    ),
    Repair(
        id="repair-hoisted-division",
        task="Mend the result of that pass, and keep the division out of the loop.",
        given=before(_HOISTED_DIVISION),
        starter=after(_HOISTED_DIVISION),
        explains_starter=False,
        goals=[outside_loops(*DIVISIONS)],
        hints=[
            "Put the division in a new block, which runs only if the loop will run at least once.",
            """Test `%n` in `entry`, and return 0 at once if it is 0. The phis in `head` must then
            name your new block in place of `entry`.""",
        ],
        answer="""
            define i3 @tgt(i3 noundef %n, i3 noundef %d) {
            entry:
              %runs = icmp ne i3 %n, 0
              br i1 %runs, label %before, label %never
            never:
              ret i3 0
            before:
              %q = udiv i3 6, %d
              br label %head
            head:
              %i = phi i3 [ 0, %before ], [ %next, %body ]
              %sum = phi i3 [ 0, %before ], [ %more, %body ]
              %go = icmp ult i3 %i, %n
              br i1 %go, label %body, label %done
            body:
              %more = add i3 %sum, %q
              %next = add i3 %i, 1
              br label %head
            done:
              ret i3 %sum
            }""",
        explanation="""The division can go in a block that dominates the loop and runs only when
            the body will. Making the divisor harmless, as in lesson 3, works too.""",
    ),
]
