"""Exercises for "Poison, freeze and undefined behavior"."""

from ukernel.course.diffs import after, before
from ukernel.course.find_fault import FindInput
from ukernel.course.goals import straight_line, without
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import Repair

_GUARDED_DIVISION = """
    define i3 @tgt(i3 %n, i3 %d) {
      %ok = icmp ne i3 %d, 0
  -   %q = udiv i3 %n, %d
  +   %safe = select i1 %ok, i3 %d, i3 1
  +   %q = udiv i3 %n, %safe
      %r = select i1 %ok, i3 %q, i3 0
      ret i3 %r
    }"""

EXERCISES = [
    PredictBehaviors(
        id="predict-masked-overflow",
        task="What does `@low_bit` do when `%x` is 5?",
        given="""
            define i4 @low_bit(i4 %x) {
              %big = mul nuw i4 %x, 4
              %bit = and i4 %big, 1
              %zero = icmp eq i4 %bit, 0
              %r = select i1 %zero, i4 2, i4 3
              ret i4 %r
            }""",
        input="x=5",
        hints=[
            "Does 5 * 4 fit in four bits? What does `nuw` make of that?",
            "Follow `%big` down. Does any op stop it? Does any op turn it into UB?",
        ],
        answer="returns poison",
        explanation="""The product breaks the promise of `nuw`. Poison passes through `and` and
            `icmp`, and a `select` on a poison condition is poison. A branch would be UB.""",
    ),
    PredictBehaviors(
        id="predict-frozen-divisor",
        task="List the behaviors of `@share`, one on each line.",
        given="""
            define i4 @share() {
              %p = shl i4 1, 4
              %f = freeze i4 %p
              %d = and i4 %f, 3
              %r = udiv i4 12, %d
              ret i4 %r
            }""",
        hints=[
            "The shift is too long for an `i4`. What does `freeze` make of its result?",
            "`%d` is a plain number in each execution. Try all four.",
        ],
        answer="""
            returns one of {4, 6, 12}
            undefined behavior""",
        explanation="""Frozen poison may be any number, so `%d` is 0, 1, 2 or 3. A `freeze` gets
            rid of poison, but the number that it picks may still be a bad one.""",
    ),
    FindInput(
        id="break-reassociation",
        task="""A pass regroups a sum and keeps its flags. Find three numbers, each from -8 to 7,
            for which that is wrong.""",
        given="""
            define i4 @src(i4 noundef %a, i4 noundef %b, i4 noundef %c) {
              %ab = add nsw i4 %a, %b
              %r = add nsw i4 %ab, %c
              ret i4 %r
            }

            define i4 @tgt(i4 noundef %a, i4 noundef %b, i4 noundef %c) {
              %bc = add nsw i4 %b, %c
              %r = add nsw i4 %a, %bc
              ret i4 %r
            }""",
        starter="a = ?, b = ?, c = ?",
        hints=[
            "The target must make poison while the source makes none.",
            "Let `%b` + `%c` overflow, and choose `%a` to keep both of the source's sums in range.",
        ],
        answer="a = -1, b = 7, c = 1",
        explanation="""The source promised nothing about `%b` + `%c`. A pass that computes a new
            value may not copy the flags of an old one.""",
    ),
    Repair(
        id="repair-select-to-or",
        task="This is C's `a || b`. A pass turned it into a bitwise `or`. Mend the result.",
        given="""
            define i1 @src(i1 %a, i1 %b) {
              %r = select i1 %a, i1 true, i1 %b
              ret i1 %r
            }""",
        starter="""
            define i1 @tgt(i1 %a, i1 %b) {
              %r = or i1 %a, %b
              ret i1 %r
            }""",
        goals=[without("select"), straight_line()],
        hints=[
            "Which argument can be poison without making the source's result poison?",
            "Stop that poison before it reaches the `or`. Afterward is too late.",
        ],
        answer="""
            define i1 @tgt(i1 %a, i1 %b) {
              %safe = freeze i1 %b
              %r = or i1 %a, %safe
              ret i1 %r
            }""",
        explanation="""When `%a` is true, any plain `%b` gives true. When `%a` is false and `%b`
            is poison, the source is poison, which allows whatever the `freeze` picks.""",
    ),
    Repair(
        id="repair-guarded-division",
        task="A pass replaced this branch by a `select`, and now always divides. Mend the result.",
        given="""
            define i3 @src(i3 %n, i3 %d) {
            entry:
              %ok = icmp ne i3 %d, 0
              br i1 %ok, label %divide, label %skip
            divide:
              %q = udiv i3 %n, %d
              ret i3 %q
            skip:
              ret i3 0
            }""",
        starter=before(_GUARDED_DIVISION),
        goals=[straight_line()],
        hints=[
            "A `select` can discard poison, but not UB. The division itself must be harmless.",
            "When `%d` is 0 the quotient is thrown away, so any other divisor will do.",
        ],
        answer=after(_GUARDED_DIVISION),
        explanation="""No number makes the target divide by 0. An undef or poison `%d` still can,
            but on those inputs the source's branch was UB already.""",
    ),
]
