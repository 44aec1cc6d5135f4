"""Exercises for "Convergence"."""

from inspect import cleandoc

from ukernel.course.diffs import both
from ukernel.course.find_fault import FindInput
from ukernel.course.goals import straight_line
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import Repair

_DECLARED = "declare i4 @lane_id()\ndeclare i4 @subgroup_add(i4) convergent\n\n"

EXERCISES = [
    PredictBehaviors(
        id="predict-lanes-in-arms",
        task="What do the four lanes of `@arms` return?",
        given=_DECLARED
        + cleandoc("""
            define i4 @arms() {
            entry:
              %id = call i4 @lane_id()
              %odd = trunc i4 %id to i1
              br i1 %odd, label %odds, label %join
            odds:
              %part = call i4 @subgroup_add(i4 %id)
              br label %join
            join:
              %own = phi i4 [ %part, %odds ], [ 1, %entry ]
              %all = call i4 @subgroup_add(i4 %own)
              %r = sub i4 %all, %own
              ret i4 %r
            }"""),
        starter="returns (? | ? | ? | ?)",
        hints=[
            "Only lanes 1 and 3 come to the first sum. Which lanes come to the second?",
            "At `join` all four are together again, and `%own` is (1 | 4 | 1 | 4).",
        ],
        answer="returns (9 | 6 | 9 | 6)",
        explanation="""Lanes 1 and 3 add up to 4. All four lanes then meet at `join`, the branch's
            immediate post-dominator, where their total is 10.""",
    ),
    PredictBehaviors(
        id="predict-lanes-in-a-loop",
        task="What do the four lanes of `@trips` return?",
        given=_DECLARED
        + cleandoc("""
            define i4 @trips() {
            entry:
              %id = call i4 @lane_id()
              br label %loop
            loop:
              %i = phi i4 [ 0, %entry ], [ %next, %loop ]
              %sum = call i4 @subgroup_add(i4 %id)
              %next = add i4 %i, 1
              %go = icmp ult i4 %i, %id
              br i1 %go, label %loop, label %done
            done:
              ret i4 %sum
            }"""),
        starter="returns (? | ? | ? | ?)",
        hints=[
            "Lane 0 makes one trip, and lane 3 makes four. Each returns the sum of its last trip.",
            "The second trip has lanes 1, 2 and 3, and the third has lanes 2 and 3.",
        ],
        answer="returns (6 | 6 | 5 | 3)",
        explanation="""All lanes in one trip get the same sum, yet they return different ones: each
            takes along the value of the trip on which it left.""",
    ),
    FindInput(
        id="break-sunk-sum",
        task="""A pass has sunk the sum into the branch. Four lanes run this with the same `%x`.
            For most `%x` no harm is done. Find one for which it is wrong.""",
        given=_DECLARED
        + both("""
            define i4 @src(i4 noundef %x) {
            entry:
              %id = call i4 @lane_id()
              %at = add i4 %x, %id
              %fits = icmp ult i4 %at, 9
          -   %sum = call i4 @subgroup_add(i4 1)
              br i1 %fits, label %use, label %skip
            use:
          +   %sum = call i4 @subgroup_add(i4 1)
              ret i4 %sum
            skip:
              ret i4 0
            }"""),
        starter="x = ?",
        hints=[
            "If all four lanes go the same way, the same lanes meet as before.",
            "Choose `%x` so that `%x + 0` is below 9, and `%x + 3` is not.",
        ],
        answer="x = 7",
        explanation="""A divergent branch only may part the lanes. This one does so at the edge of
            the data, which is where tests tend not to look.""",
    ),
    FindInput(
        id="break-frozen-condition",
        task="""A pass has made the second test first, and has frozen its condition as lesson 6
            demands. All four lanes get the same `%a` and `%b`, and `zext` widens a bit to 0 or 1.
            Find an input on which the pass is wrong.""",
        given="""
            declare void @barrier() convergent

            define i4 @src(i1 noundef %a, i1 %b) {
            entry:
              call void @barrier()
              br i1 %a, label %inner, label %zero
            inner:
              br i1 %b, label %one, label %zero
            one:
              ret i4 1
            zero:
              ret i4 0
            }

            define i4 @tgt(i1 noundef %a, i1 %b) {
            entry:
              %b.fr = freeze i1 %b
              br i1 %b.fr, label %maybe, label %zero
            maybe:
              call void @barrier()
              %r = zext i1 %a to i4
              ret i4 %r
            zero:
              call void @barrier()
              ret i4 0
            }""",
        starter="a = ?, b = ?",
        hints=[
            "If `%b` is a plain number, all lanes go to the same barrier. What else can it be?",
            "Each lane makes its own choice at a `freeze`. Keep the source from branching on `%b`.",
        ],
        answer="a = false, b = poison",
        explanation="""The lanes all have the same poison, but each freezes it for itself. So the
            freeze of a uniform value is divergent, unless that value is known to be a number.""",
    ),
    Repair(
        id="repair-merged-sums",
        task="""A pass saw the same call in both arms, and replaced the branch by a `select` and one
            call. Mend the result, for four lanes that get the same `%x`.""",
        given=_DECLARED
        + cleandoc("""
            define i4 @src(i4 noundef %x) {
            entry:
              %id = call i4 @lane_id()
              %low = icmp ult i4 %id, %x
              br i1 %low, label %lows, label %highs
            lows:
              %a = call i4 @subgroup_add(i4 %id)
              ret i4 %a
            highs:
              %b = call i4 @subgroup_add(i4 1)
              ret i4 %b
            }"""),
        starter=_DECLARED
        + cleandoc("""
            define i4 @tgt(i4 noundef %x) {
              %id = call i4 @lane_id()
              %low = icmp ult i4 %id, %x
              %own = select i1 %low, i4 %id, i4 1
              %r = call i4 @subgroup_add(i4 %own)
              ret i4 %r
            }"""),
        goals=[straight_line()],
        hints=[
            "Without a branch, all four lanes come to every call. One call cannot give two sums.",
            "Make two calls. To each, a lane from the other arm brings a value that adds nothing.",
        ],
        answer=_DECLARED
        + cleandoc("""
            define i4 @tgt(i4 noundef %x) {
              %id = call i4 @lane_id()
              %low = icmp ult i4 %id, %x
              %for_a = select i1 %low, i4 %id, i4 0
              %for_b = select i1 %low, i4 0, i4 1
              %a = call i4 @subgroup_add(i4 %for_a)
              %b = call i4 @subgroup_add(i4 %for_b)
              %r = select i1 %low, i4 %a, i4 %b
              ret i4 %r
            }"""),
        explanation="""The branch was a hidden operand of each sum: it said who takes part. With
            the branch gone, that operand has to be written out.""",
    ),
]
