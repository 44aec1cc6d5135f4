"""Exercises for "Undef chooses again at every use". Poison is not taught yet, so none is tried."""

from ukernel.course.find_fault import FindInput
from ukernel.course.goals import only
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import Repair

_AND = """
    define i3 @src(i3 %x, i3 %y) {
      %r = and i3 %x, %y
      ret i3 %r
    }"""
_SUM_LESS_OR = """
    define i3 @tgt(i3 %x, i3 %y) {
      %sum = add i3 %x, %y
      %either = or i3 %x, %y
      %r = sub i3 %sum, %either
      ret i3 %r
    }"""

EXERCISES = [
    PredictBehaviors(
        id="predict-undef-sum",
        task="""What does `@sum` return? Write `any of {...}` for an undefined value, and
            `one of {...}` for separate behaviors.""",
        given="""
            define i4 @sum() {
              %m = and i4 undef, 5
              %r = add i4 %m, %m
              ret i4 %r
            }""",
        hints=[
            "`%m` is a set of four numbers, and each operand of the `add` picks from it.",
            "Add each member of {0, 1, 4, 5} to each member. Nothing here is frozen.",
        ],
        answer="returns any of {0, 1, 2, 4, 5, 6, 8, 9, 10}",
        explanation="""The two uses of `%m` pick separately, so sums such as 1 + 4 occur. With no
            `freeze` there is one execution, and its result is still undefined.""",
    ),
    PredictBehaviors(
        id="predict-half-frozen",
        task="List the behaviors of `@mixed`, one on each line.",
        given="""
            define i4 @mixed() {
              %m = and i4 undef, 1
              %f = freeze i4 %m
              %high = mul i4 %f, 4
              %r = add i4 %high, %m
              ret i4 %r
            }""",
        hints=[
            "The `freeze` forks the execution. How many ways?",
            "Freezing `%m` makes a new value, `%f`. It does nothing to `%m` itself.",
        ],
        answer="""
            returns any of {0, 1}
            returns any of {4, 5}""",
        explanation="""`%f` is 0 in one execution and 1 in the other. In both, `%m` is still the
            set {0, 1} when the `add` uses it.""",
    ),
    Repair(
        id="repair-double",
        task="Make the rewrite of `x * 2` as `x + x` correct.",
        given="""
            define i4 @src(i4 %x) {
              %r = mul i4 %x, 2
              ret i4 %r
            }""",
        starter="""
            define i4 @tgt(i4 %x) {
              %r = add i4 %x, %x
              ret i4 %r
            }""",
        inputs="no-poison",
        goals=[only("add", "freeze")],
        hints=[
            "Both operands of the `add` must be the same number, even if `%x` is undef.",
            "Freeze `%x` once, and use the result twice.",
        ],
        answer="""
            define i4 @tgt(i4 %x) {
              %f = freeze i4 %x
              %r = add i4 %f, %f
              ret i4 %r
            }""",
        explanation="The `freeze` uses `%x` once, as the `mul` did. What follows sees a number.",
    ),
    FindInput(
        id="break-and-by-sum",
        task="""For all numbers, `x & y` equals `(x + y) - (x | y)`. Find an input on which the
            rewrite is wrong all the same.""",
        given=f"{_AND}\n{_SUM_LESS_OR}",
        starter="x = ?, y = ?",
        inputs="no-poison",
        hints=[
            "The target uses each argument twice. Which kind of value notices that?",
            """If both are undef, the source can return anything too. Make one undef, and choose
            the other so that the source has little freedom.""",
        ],
        answer="x = undef, y = 0",
        explanation="""The source clears each bit that is 0 in the other argument. The target
            subtracts one pick from another, and can give any number.""",
    ),
    Repair(
        id="repair-and-by-sum",
        task="""Someone has tried to mend the rewrite of the last exercise, by freezing what
            looked undefined. Do it properly.""",
        given=_AND,
        starter="""
            define i3 @tgt(i3 %x, i3 %y) {
              %sum = add i3 %x, %y
              %either = or i3 %x, %y
              %s = freeze i3 %sum
              %e = freeze i3 %either
              %r = sub i3 %s, %e
              ret i3 %r
            }""",
        inputs="no-poison",
        explains_starter=False,
        goals=[only("add", "sub", "or", "freeze")],
        hints=[
            "By the time these freezes run, the `add` and the `or` have made different picks.",
            "Freeze each value that is used twice, before its first use.",
        ],
        answer="""
            define i3 @tgt(i3 %x, i3 %y) {
              %a = freeze i3 %x
              %b = freeze i3 %y
              %sum = add i3 %a, %b
              %either = or i3 %a, %b
              %r = sub i3 %sum, %either
              ret i3 %r
            }""",
        explanation="A `freeze` helps only above the point where the uses of a value part ways.",
    ),
]
