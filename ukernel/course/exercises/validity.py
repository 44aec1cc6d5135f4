"""Exercises for "Invalid, or only undefined?"."""

from ukernel.api.learner_code import verifier_rule
from ukernel.course.diffs import after, before, both
from ukernel.course.find_fault import BreakRule, FindInput
from ukernel.course.goals import DIVISIONS, aborts_in_place_of_ub, without
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import Repair
from ukernel.course.writing import WritePass
from ukernel.ir.nodes import Constant, Op


@verifier_rule
def no_zero_divisor(op: Op) -> str | None:
    match op:
        case Op("udiv" | "sdiv" | "urem" | "srem", (_, Constant(0))):
            return "the divisor is the constant 0"
    return None


_HALF = """
    define i2 @share(i2 noundef %x) {
    entry:
      %d = add i2 1, 1
      %q = udiv i2 %x, %d
      ret i2 %q
    }"""
_SLICE_CHECK = """
    func.func @tgt(%at: i3) -> tensor<2xi4> {
      %row = arith.constant dense<[1, 2, 3, 4, 5]> : tensor<5xi4>
      %i = arith.index_castui %at : i3 to index
  -   %limit = arith.constant 5 : index
  -   %inside = arith.cmpi ult, %i, %limit : index
  +   %limit = arith.constant 3 : index
  +   %inside = arith.cmpi ule, %i, %limit : index
      cf.assert %inside, "slice out of bounds"
      %s = tensor.extract_slice %row[%i] [2] [1] : tensor<5xi4> to tensor<2xi4>
      return %s : tensor<2xi4>
    }"""

EXERCISES = [
    PredictBehaviors(
        id="predict-late-overrun",
        task="Two of these loads are out of bounds. What does `@peek` do when `%deep` is false?",
        given="""
            @table = constant [2 x i4] [i4 1, i4 2]
            declare void @print(i4)

            define void @peek(i1 %deep) {
            entry:
              %first = load i4, ptr @table
              call void @print(i4 %first)
              br i1 %deep, label %far, label %near
            far:
              %p = getelementptr i4, ptr @table, i64 10
              %a = load i4, ptr %p
              ret void
            near:
              %q = getelementptr i4, ptr @table, i64 2
              %b = load i4, ptr %q
              call void @print(i4 %b)
              ret void
            }""",
        input="deep=false",
        starter="print(?), then ?",
        hints=[
            "The program is valid, so it runs. Only the ops that it reaches count.",
            "The table has the elements 0 and 1. What has been printed before the load in `near`?",
        ],
        answer="print(1), then undefined behavior",
        explanation="""The load in `far` never runs, and does no harm. The one in `near` is just
            past the end, and is UB once the first print has happened.""",
    ),
    FindInput(
        id="break-hoisted-assertion",
        task="""A pass adds a bounds check, and puts it as early as it can. Find an input on which
            that is wrong.""",
        given=both("""
            func.func @src(%go: i1, %at: i2) {
              %row = arith.constant dense<[5, 6, 7]> : tensor<3xi4>
              %i = arith.index_castui %at : i2 to index
          +   %size = arith.constant 3 : index
          +   %inside = arith.cmpi ult, %i, %size : index
          +   cf.assert %inside, "index out of bounds"
              scf.if %go {
                %e = tensor.extract %row[%i] : tensor<3xi4>
                vector.print %e : i4
              }
              return
            }"""),
        inputs="no-poison",
        starter="go = ?, at = ?",
        hints=[
            "Where the source has UB, the target may abort.",
            "Look for an index that is out of bounds, on an execution that never uses it.",
        ],
        answer="go = false, at = 3",
        explanation="""The early check makes the mistake of the strict verifier, at run time: it
            blames an execution for an op that the execution does not reach.""",
    ),
    Repair(
        id="repair-slice-check",
        task="The check in the answer cell lets a bad slice through. Mend it.",
        given="""
            func.func @src(%at: i3) -> tensor<2xi4> {
              %row = arith.constant dense<[1, 2, 3, 4, 5]> : tensor<5xi4>
              %i = arith.index_castui %at : i3 to index
              %s = tensor.extract_slice %row[%i] [2] [1] : tensor<5xi4> to tensor<2xi4>
              return %s : tensor<2xi4>
            }""",
        inputs="no-poison",
        goals=[aborts_in_place_of_ub()],
        starter=before(_SLICE_CHECK),
        hints=[
            "A check must fail on every bad slice, and on no good one.",
            "The slice has two elements. Where may its last one be?",
        ],
        answer=after(_SLICE_CHECK),
        explanation="""Only one check is right here. A stricter one would add an abort where the
            source had no UB, and a looser one would leave some UB.""",
    ),
    BreakRule(
        id="break-rule-zero-divisor",
        task="""A verifier rejects each division or remainder whose divisor is the constant 0. The
            pass `sccp` works out the values that are constant. This function keeps the rule, before
            `sccp` and after.""",
        given=_HALF,
        rule=no_zero_divisor,
        passes=["sccp"],
        starter=_HALF,
        hints=[
            "The divisor must be 0, though not yet a constant. So the division must never run.",
            "Let `%d` work out to 0, and divide only behind a test that `%d` is not 0.",
        ],
        answer="""
            define i2 @share(i2 noundef %x) {
            entry:
              %d = sub i2 1, 1
              %nonzero = icmp ne i2 %d, 0
              br i1 %nonzero, label %divide, label %done
            divide:
              %q = udiv i2 %x, %d
              ret i2 %q
            done:
              ret i2 0
            }""",
        explanation="""This is what any careful division looks like once its divisor turns out to
            be 0. The dead block will go, but the verifier runs before it does.""",
    ),
    WritePass(
        id="write-zero-divisor-to-poison",
        task="""Suppose that we are stuck with that rule, and must clean up after `sccp`. A
            *rewrite* sees each op, as a rule does, and returns a value to take its place, or
            `None`. Write one that replaces each op that breaks the rule, as by `build.poison()`.
            [Lesson 12](12-write-a-pass.ipynb) says more about rewrites.""",
        given="""
            define i4 @careful(i4 %x, i1 %never) {
            entry:
              br i1 %never, label %divide, label %done
            divide:
              %q = udiv i4 %x, 0
              %r = srem i4 %q, 0
              ret i4 %r
            done:
              ret i4 %x
            }""",
        goals=[without(*DIVISIONS)],
        hidden="".join(
            f"""
            define {type} @{op}_by_zero({type} %x) {{
              %r = {op} {type} %x, 0
              ret {type} %r
            }}"""
            for op, type in zip(DIVISIONS, ("i1", "i8", "i32", "i3"), strict=True)
        ),
        traps="""
            define i4 @zero_above(i4 noundef %x) {
              %q = udiv i4 0, %x
              ret i4 %q
            }

            define i4 @by_three(i4 %x) {
              %q = udiv i4 %x, 3
              %r = srem i4 %q, 3
              ret i4 %r
            }

            define i4 @plus_zero(i4 %x) {
              %r = add i4 %x, 0
              ret i4 %r
            }""",
        starter="""
            @ukernel.rewrite
            def drop_zero_divisors(op, build):
                match op:
                    case Op("udiv", (x, y)):
                        return None""",
        hints=[
            '`Constant(0)` matches a 0, and `"udiv" | "sdiv"` matches either op.',
            "If the op runs it is UB, so anything at all may take its place.",
        ],
        answer="""
            @ukernel.rewrite
            def drop_zero_divisors(op, build):
                match op:
                    case Op("udiv" | "sdiv" | "urem" | "srem", (_, Constant(0))):
                        return build.poison()""",
        explanation="""It is sound, and the rule is kept. But every pass that might make a constant
            would have to do this, and the evidence of a real bug goes with the op.""",
    ),
]
