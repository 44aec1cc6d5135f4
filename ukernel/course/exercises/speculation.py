"""Exercises for "No side effect is not the same as safe"."""

from ukernel.course.diffs import both
from ukernel.course.find_fault import FindInput
from ukernel.course.goals import outside_loops, straight_line, without
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import ChooseTraits

EXERCISES = [
    PredictBehaviors(
        id="predict-unused-division",
        task="Nothing uses `%q`. What does `@unused` do when `%d` is 0?",
        given="""
            declare void @print(i4)

            define void @unused(i4 %d) {
              call void @print(i4 1)
              %q = udiv i4 7, %d
              call void @print(i4 2)
              ret void
            }""",
        input="d=0",
        starter="print(?), then ?",
        hints=[
            "The question is about the function as it stands, before any pass has run.",
            "An op runs whether or not its result is used. What has happened by then?",
        ],
        answer="print(1), then undefined behavior",
        explanation="""The division runs, and is UB. A pass may delete it, and then both prints
            happen: that is one of the things that the UB allows.""",
    ),
    FindInput(
        id="break-signed-divisor",
        task="""A pass hoists any division whose divisor is a constant other than 0. Find an input
            on which it is wrong here. A signed `i4` runs from -8 to 7.""",
        given=both("""
            define i4 @src(i1 noundef %flip, i4 noundef %x) {
            entry:
          +   %q = sdiv i4 %x, -1
              br i1 %flip, label %yes, label %no
            yes:
          -   %q = sdiv i4 %x, -1
              ret i4 %q
            no:
              ret i4 %x
            }"""),
        starter="flip = ?, x = ?",
        hints=[
            "`%source sdiv` shows when a signed division is UB.",
            "One quotient does not fit in an `i4`. The source must not compute it.",
        ],
        answer="flip = false, x = -8",
        explanation="-8 divided by -1 is 8, which does not fit. That is UB, like a division by 0.",
    ),
    ChooseTraits(
        id="traits-unused-ops",
        task="Declare `urem` and `shl`, which so far promise nothing.",
        given="""
            define i4 @tidy(i1 %c, i4 %x, i4 %y) {
            entry:
              %unused = urem i4 %x, %y
              br i1 %c, label %shift, label %done
            shift:
              %s = shl i4 %x, %y
              br label %done
            done:
              %r = phi i4 [ %s, %shift ], [ %x, %entry ]
              ret i4 %r
            }""",
        ops=["urem", "shl"],
        passes=["dce", "branch-to-select"],
        goals=[without("urem"), straight_line()],
        starter="urem=opaque\nshl=opaque",
        hints=[
            "One op is to be deleted, and one speculated. Which promise does each move need?",
            "Both ops have bad operands. Which one answers with UB, and which with poison?",
        ],
        answer="urem=no-effects\nshl=pure",
        explanation="""An oversized shift only gives poison, so `shl` is pure. A remainder by 0 is
            UB, but to be deleted it need only have no side effects.""",
    ),
    ChooseTraits(
        id="traits-constant-divisors",
        task="""Do better than MLIR 22: declare `arith.remui`, and `arith.floordivsi`, a signed
            division that rounds down.""",
        given="""
            func.func @mix(%x: i4, %n: i4) -> i4 {
              %zero = arith.constant 0 : i4
              %one = arith.constant 1 : i4
              %three = arith.constant 3 : i4
              %ones = arith.constant -1 : i4
              %r = scf.for %i = %zero to %n step %one iter_args(%sum = %zero) -> (i4) : i4 {
                %rest = arith.remui %x, %ones : i4
                %third = arith.floordivsi %x, %three : i4
                %both = arith.xori %rest, %third : i4
                %next = arith.addi %sum, %both : i4
                scf.yield %next : i4
              }
              return %r : i4
            }""",
        ops=["arith.remui", "arith.floordivsi"],
        passes=["licm"],
        goals=[outside_loops("arith.remui", "arith.floordivsi")],
        starter="arith.remui=pure\narith.floordivsi=pure",
        hints=[
            "Each op needs two claims, with `+` between: one on effects, and one on speculation.",
            "The two need different conditions. To an unsigned op, -1 is just 15.",
        ],
        answer="""
            arith.remui=no-effects+speculatable:nonzero-divisor
            arith.floordivsi=no-effects+speculatable:safe-divisor""",
        explanation="""A signed division must avoid -1 as well as 0. The same caution would be true
            of the unsigned remainder, but would keep it in the loop for nothing.""",
    ),
    ChooseTraits(
        id="traits-poison-division",
        task="What is true of an op depends on the semantics. Declare `udiv` for another language.",
        given="""
            define i3 @ratio(i3 %n, i3 %d) {
            entry:
              %ok = icmp ne i3 %d, 0
              br i1 %ok, label %divide, label %done
            divide:
              %q = udiv i3 %n, %d
              br label %done
            done:
              %r = phi i3 [ %q, %divide ], [ 0, %entry ]
              ret i3 %r
            }""",
        semantics="division=poison",
        ops=["udiv"],
        passes=["branch-to-select"],
        goals=[straight_line()],
        starter="udiv=no-effects+speculatable:nonzero-divisor",
        hints=[
            "The divisor is not a constant, so no condition on constants will do.",
            "In this language, can a `udiv` do anything worse than an `add nsw` can?",
        ],
        answer="udiv=pure",
        explanation="""With its UB turned into poison, a division may go anywhere. The price is
            paid on machines whose division traps, where the compiler must guard each one.""",
    ),
]
