"""Exercises for "When 'pure' is a lie"."""

from ukernel.course import suspects
from ukernel.course.find_fault import ExposePass, FindInput
from ukernel.course.goals import outside_loops, without
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import ChooseTraits, Repair

_THREE_SUMS = """
    func.func @f(%v: vector<2xi2>, %on: vector<2xi1>) -> (i2, i2, i2) {
      %all = vector.reduction <add>, %v : vector<2xi2> into i2
      %again = vector.reduction <add>, %v : vector<2xi2> into i2
      %some = vector.mask %on {
        vector.reduction <add>, %v : vector<2xi2> into i2
      } : vector<2xi1> -> i2
      return %all, %again, %some : i2, i2, i2
    }"""

EXERCISES = [
    PredictBehaviors(
        id="predict-inner-index",
        task="The lines of `%i` and `%k` are alike. What does `@twins` return?",
        given="""
            func.func @twins() -> i4 {
              %c1 = arith.constant 1 : index
              %c2 = arith.constant 2 : index
              %t = arith.constant dense<[1, 3, 4]> : tensor<3xi4>
              %outer = linalg.map outs(%t : tensor<3xi4>) (%old: i4) {
                %i = linalg.index 0 : index
                %inner = linalg.map outs(%t : tensor<3xi4>) (%older: i4) {
                  %k = linalg.index 0 : index
                  %x = tensor.extract %t[%i] : tensor<3xi4>
                  %y = tensor.extract %t[%k] : tensor<3xi4>
                  %sum = arith.addi %x, %y : i4
                  linalg.yield %sum : i4
                }
                %last = tensor.extract %inner[%c2] : tensor<3xi4>
                linalg.yield %last : i4
              }
              %r = tensor.extract %outer[%c1] : tensor<3xi4>
              return %r : i4
            }""",
        hints=[
            "Only element 1 of `%outer` matters, and to make it, only element 2 of `%inner`.",
            "Each `linalg.index` belongs to the map that holds it. So `%i` is 1. And `%k`?",
        ],
        answer="returns 7",
        explanation="""`%i` is 1 and `%k` is 2, which picks 3 and 4. A CSE that put `%i` for `%k`
            would make it return 6.""",
    ),
    FindInput(
        id="break-masked-maximum",
        task="""CSE has taken the masked maximum for the unmasked one. A test with `x = 5, y = 2`
            passes, whatever `%both` is. Find an input that shows the fault.""",
        given="""
            func.func @src(%x: i3, %y: i3, %both: i1) -> i3 {
              %true = arith.constant true
              %v = vector.from_elements %x, %y : vector<2xi3>
              %on = vector.from_elements %true, %both : vector<2xi1>
              %all = vector.reduction <maxui>, %v : vector<2xi3> into i3
              %some = vector.mask %on {
                vector.reduction <maxui>, %v : vector<2xi3> into i3
              } : vector<2xi1> -> i3
              %gap = arith.subi %all, %some : i3
              return %gap : i3
            }

            func.func @tgt(%x: i3, %y: i3, %both: i1) -> i3 {
              %v = vector.from_elements %x, %y : vector<2xi3>
              %all = vector.reduction <maxui>, %v : vector<2xi3> into i3
              %gap = arith.subi %all, %all : i3
              return %gap : i3
            }""",
        starter="x = ?, y = ?, both = ?",
        hints=[
            "With every lane on, the two maxima are the same.",
            "The lane that is off must be the one that would have won.",
        ],
        answer="x = 1, y = 2, both = false",
        explanation="""The mask matters only if it hides the largest lane. A fault that most inputs
            do not show can live long.""",
    ),
    Repair(
        id="repair-masked-product",
        task="""A pass can see what is an operand. Rewrite this product so that the mask reaches it
            through its operand, and not from the op around it.""",
        given="""
            func.func @src(%v: vector<2xi2>, %on: vector<2xi1>) -> i2 {
              %p = vector.mask %on {
                vector.reduction <mul>, %v : vector<2xi2> into i2
              } : vector<2xi1> -> i2
              return %p : i2
            }""",
        goals=[without("vector.mask")],
        starter="""
            func.func @tgt(%v: vector<2xi2>, %on: vector<2xi1>) -> i2 {
              %p = vector.reduction <mul>, %v : vector<2xi2> into i2
              return %p : i2
            }""",
        hints=[
            "Put a number that does no harm in each lane that is off.",
            """`arith.select %on, %v, %other : vector<2xi1>, vector<2xi2>` chooses lane by lane, and
            `arith.constant dense<3> : vector<2xi2>` has 3 in every lane.""",
        ],
        answer="""
            func.func @tgt(%v: vector<2xi2>, %on: vector<2xi1>) -> i2 {
              %ones = arith.constant dense<1> : vector<2xi2>
              %kept = arith.select %on, %v, %ones : vector<2xi1>, vector<2xi2>
              %p = vector.reduction <mul>, %kept : vector<2xi2> into i2
              return %p : i2
            }""",
        explanation="""Now the product has another operand than its unmasked twin, and no CSE can
            confuse them, whatever they declare.""",
    ),
    ChooseTraits(
        id="traits-index",
        task="Do better than MLIR 22: declare `linalg.index`.",
        given="""
            func.func @ramps(%n: i2) {
              %zero = arith.constant 0 : i2
              %one = arith.constant 1 : i2
              %c1 = arith.constant 1 : index
              %room = tensor.empty() : tensor<2xindex>
              scf.for %trip = %zero to %n step %one : i2 {
                %ramp = linalg.map outs(%room : tensor<2xindex>) (%old: index) {
                  %i = linalg.index 0 : index
                  linalg.yield %i : index
                }
                %top = tensor.extract %ramp[%c1] : tensor<2xindex>
                vector.print %top : index
              }
              return
            }""",
        ops=["linalg.index"],
        passes=["cse", "licm"],
        goals=[outside_loops("linalg.map")],
        starter="linalg.index=pure",
        hints=[
            "A map can be hoisted only if all that is in it has no effects and is speculatable.",
            "So keep those two promises, and add a claim that says what else the op depends on.",
        ],
        answer="linalg.index=pure+tied",
        explanation="""The tie ends at the edge of the map. Seen from outside, the map depends on
            nothing but its operands, and may go anywhere.""",
    ),
    ChooseTraits(
        id="traits-mask",
        task="Declare `vector.reduction` and `vector.mask`.",
        given="""
            func.func @sums(%v: vector<2xi2>, %on: vector<2xi1>, %n: i2) -> i2 {
              %zero = arith.constant 0 : i2
              %one = arith.constant 1 : i2
              scf.for %trip = %zero to %n step %one : i2 {
                %all = vector.reduction <add>, %v : vector<2xi2> into i2
                vector.print %all : i2
              }
              %some = vector.mask %on {
                vector.reduction <add>, %v : vector<2xi2> into i2
              } : vector<2xi1> -> i2
              return %some : i2
            }""",
        ops=["vector.reduction", "vector.mask"],
        passes=["licm", "cse"],
        goals=[outside_loops("vector.reduction")],
        starter="vector.reduction=pure\nvector.mask=recursive-effects",
        hints=[
            "Once the plain sum has left the loop, it dominates the masked one.",
            "The plain sum must stay free to move. So which of the two ops has to speak up?",
        ],
        answer="vector.reduction=pure\nvector.mask=recursive-effects+isolated",
        explanation="""It is the mask that changes the meaning, so it is the mask that must declare
            it. Reductions elsewhere lose nothing.""",
    ),
    ExposePass(
        id="expose-patched-cse",
        task="""Someone has patched a CSE that believes MLIR 22, by tying `linalg.index` and
            `vector.reduction` to the ops that hold them.""",
        given=_THREE_SUMS,
        suspect=suspects.patched_cse,
        starter=_THREE_SUMS,
        hints=[
            "The patch names two ops. Are they the only ones whose meaning can depend on a parent?",
            """A mask can also hold a `vector.transfer_read`, as in this lesson, or
            `vector.multi_reduction <add>, %v, %start [0] : vector<2xi2> to i2`.""",
        ],
        answer="""
            func.func @f(%v: vector<2xi2>, %on: vector<2xi1>) -> (i2, i2) {
              %start = arith.constant 0 : i2
              %all = vector.multi_reduction <add>, %v, %start [0] : vector<2xi2> to i2
              %some = vector.mask %on {
                vector.multi_reduction <add>, %v, %start [0] : vector<2xi2> to i2
              } : vector<2xi1> -> i2
              return %all, %some : i2, i2
            }""",
        explanation="""Every op that can be masked has the same trouble, and so will the next one
            that somebody adds. A barrier on the mask covers them all.""",
    ),
]
