"""Exercises for the tour."""

from ukernel.course.find_fault import FindInput
from ukernel.course.predict import PredictBehaviors

EXERCISES = [
    PredictBehaviors(
        id="predict-phi",
        task="What does `@distance` return when `%a` is 2 and `%b` is 7?",
        given="""
            define i4 @distance(i4 noundef %a, i4 noundef %b) {
            entry:
              %less = icmp ult i4 %a, %b
              %down = sub i4 %a, %b
              br i1 %less, label %flip, label %done
            flip:
              %up = sub i4 0, %down
              br label %done
            done:
              %r = phi i4 [ %down, %entry ], [ %up, %flip ]
              ret i4 %r
            }""",
        input="a=2 b=7",
        hints=[
            "Decide first which way the branch goes. `ult` is unsigned less than.",
            "The phi takes the value that is paired with the block that control came from.",
        ],
        answer="returns 5",
        explanation="""2 - 7 wraps around to 11, and 0 - 11 wraps around to 5. Control reaches
            `done` from `flip`, so the phi takes `%up`.""",
    ),
    FindInput(
        id="break-halving",
        task="""A pass has decided that doubling a number and then halving it changes nothing.
            Find an input on which it is wrong.""",
        given="""
            define i4 @src(i4 noundef %x) {
              %twice = mul i4 %x, 2
              %r = udiv i4 %twice, 2
              ret i4 %r
            }

            define i4 @tgt(i4 noundef %x) {
              ret i4 %x
            }""",
        starter="x = ?",
        hints=[
            "An `i4` holds the numbers from 0 to 15.",
            "Look for a number whose double does not fit.",
        ],
        answer="x = 8",
        explanation="Doubling loses the top bit, so the two disagree on every number from 8 up.",
    ),
]
