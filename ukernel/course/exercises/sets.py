"""Exercises for "A program is a set of behaviors"."""

from ukernel.course.find_fault import FindInput
from ukernel.course.goals import always_returns, without
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import Repair

_PAD = """
    define i4 @src(i4 noundef %x) {
      %pick = freeze i4 undef
      %padding = and i4 %pick, 3
      %r = add i4 %x, %padding
      ret i4 %r
    }"""
_ROUND_UP = """
    define i4 @tgt(i4 noundef %x) {
      %above = add i4 %x, 4
      %r = and i4 %above, 12
      ret i4 %r
    }"""

EXERCISES = [
    PredictBehaviors(
        id="predict-mask",
        task="List every number that `@mask` can return.",
        given="""
            define i4 @mask() {
              %pick = freeze i4 undef
              %r = and i4 %pick, 5
              ret i4 %r
            }""",
        starter="returns one of {?}",
        hints=[
            "Write 5 in binary. Which bits of the pick survive?",
            "Two bits survive, and each is 0 or 1 whatever the other is.",
        ],
        answer="returns one of {0, 1, 4, 5}",
        explanation="5 is `0101`, so the result is any sum of the bits worth 4 and 1.",
    ),
    PredictBehaviors(
        id="predict-two-prints",
        task="List the behaviors of `@pair`, one on each line.",
        given="""
            declare void @print(i4)

            define void @pair() {
              %pick = freeze i4 undef
              %a = and i4 %pick, 2
              %b = xor i4 %a, 3
              call void @print(i4 %a)
              call void @print(i4 %b)
              ret void
            }""",
        starter="print(?), print(?), then returns",
        hints=[
            "Which numbers can `%a` be?",
            "There is only one pick. Once `%a` is known, so is `%b`.",
        ],
        answer="""
            print(0), print(3), then returns
            print(2), print(1), then returns""",
        explanation="""Each print can show two numbers, but both come from one pick, so there are
            two behaviors and not four.""",
    ),
    Repair(
        id="repair-dropped-pick",
        task="""A pass wanted to be rid of this pick. It reasoned that the pick may be 0, and that
            adding 0 does nothing. Mend the result.""",
        given="""
            define i4 @src(i4 noundef %x) {
              %pick = freeze i4 undef
              %some = and i4 %pick, 6
              %step = xor i4 %some, 3
              %r = add i4 %x, %step
              ret i4 %r
            }""",
        starter="""
            define i4 @tgt(i4 noundef %x) {
              ret i4 %x
            }""",
        goals=[without("freeze")],
        hints=[
            "The pass may choose the pick, but it must then follow that pick to the end.",
            "Let the pick be 0. What is `%some`, and what is `%step`?",
        ],
        answer="""
            define i4 @tgt(i4 noundef %x) {
              %r = add i4 %x, 3
              ret i4 %r
            }""",
        explanation="The source adds 1, 3, 5 or 7, and never 0. A compiler may keep any of them.",
    ),
    FindInput(
        id="break-round-up",
        task="""The source adds up to 3 bytes of padding to an offset `%x`. A pass uses that
            freedom to make the result a multiple of 4. Find an input on which it goes too far.""",
        given=f"{_PAD}\n{_ROUND_UP}",
        starter="x = ?",
        hints=[
            "`and` with 12 clears the two low bits: it rounds down to a multiple of 4.",
            "How much padding does the target add to 1? To 3? Can it ever add none?",
        ],
        answer="x = 4",
        explanation="When `%x` is already a multiple of 4, the target adds 4, which is too much.",
    ),
    Repair(
        id="repair-round-up",
        task="Now mend the pass of the last exercise.",
        given=_PAD,
        starter=_ROUND_UP,
        explains_starter=False,
        goals=[always_returns("a multiple of 4", lambda number: number % 4 == 0)],
        hints=[
            "Exactly one of `%x`, `%x` + 1, `%x` + 2 and `%x` + 3 is a multiple of 4.",
            "Go to the largest result that the source allows, and round down from there.",
        ],
        answer="""
            define i4 @tgt(i4 noundef %x) {
              %most = add i4 %x, 3
              %r = and i4 %most, 12
              ret i4 %r
            }""",
        explanation="""Of the four behaviors on each input, the target keeps one. Which one it
            keeps depends on the input, and that is allowed.""",
    ),
]
