"""Lesson 12's gallery: miscompilations reported against LLVM and MLIR, restated at small widths."""

from ukernel.course.diffs import after, before
from ukernel.course.goals import at_most_one_op, avoid, without
from ukernel.course.repair import Repair

_MERGED_CONSTANTS = """
    func.func @tgt(%v: i5) -> i5 {
      %both = arith.constant -11 : i5
      %sum = arith.addi %v, %both overflow<nsw> : i5
      return %sum : i5
    }"""
_PUSHED_FREEZE = """
    define i4 @tgt(i4 %count) {
      %fixed = freeze i4 %count
      %size = shl nuw i4 %fixed, 2
      ret i4 %size
    }"""
_MOVED_CONSTANT = """
    define i1 @tgt(i4 noundef %position) {
      %below = icmp samesign slt i4 %position, 3
      ret i1 %below
    }"""
_COMPARED_DIRECTLY = """
    func.func @tgt(%have: i4, %need: i4) -> i1 {
      %a = index.castu %have : i4 to index
      %b = index.castu %need : i4 to index
      %r = index.cmp ugt(%a, %b)
      return %r : i1
    }"""
_CALL_FIRST = """
    define i4 @tgt(i1 %valid, i4 %reading) {
      %capped = call noundef i4 @llvm.umin.i4(i4 %reading, i4 6)
      %r = select i1 %valid, i4 %capped, i4 2
      ret i4 %r
    }

    declare i4 @llvm.umin.i4(i4, i4)"""
_CEILING_DIVISION = """
    func.func @tgt(%n: i6) -> i6 {
      %zero = arith.constant 0 : i6
      %one = arith.constant 1 : i6
      %five = arith.constant 5 : i6
      %less = arith.subi %n, %one : i6
      %part = arith.divsi %less, %five : i6
      %above = arith.addi %part, %one : i6
  -   %flipped = arith.subi %zero, %n : i6
  -   %size = arith.divsi %flipped, %five : i6
  -   %below = arith.subi %zero, %size : i6
  +   %below = arith.divsi %n, %five : i6
      %positive = arith.cmpi sgt, %n, %zero : i6
      %up = arith.select %positive, %above, %below : i6
      return %up : i6
    }"""

EXERCISES = [
    Repair(
        id="repair-merged-constants",
        task="MLIR merged two additions of constants into one.",
        given="""
            func.func @src(%v: i5) -> i5 {
              %nine = arith.constant 9 : i5
              %twelve = arith.constant 12 : i5
              %mid = arith.addi %v, %nine overflow<nsw> : i5
              %sum = arith.addi %mid, %twelve overflow<nsw> : i5
              return %sum : i5
            }""",
        starter=_MERGED_CONSTANTS,
        goals=[at_most_one_op()],
        hints=[
            "9 + 12 does not fit in a signed `i5`. Is -11 still the right constant?",
            "The bits are right. What does the target promise that the source did not?",
        ],
        answer=_MERGED_CONSTANTS.replace(" overflow<nsw>", ""),
        explanation="""The constants wrapped when they were added, so the one addition overflows
            on inputs where neither of the two did.""",
    ),
    Repair(
        id="repair-pushed-freeze",
        task="LLVM moved a `freeze` from the result of an op to its operand.",
        given="""
            define i4 @src(i4 %count) {
              %bytes = shl nuw i4 %count, 2
              %size = freeze i4 %bytes
              ret i4 %size
            }""",
        starter=_PUSHED_FREEZE,
        goals=[
            avoid(
                "freeze nothing but its argument",
                lambda op: op.name == "freeze" and op.operands[0].op is not None,
            )
        ],
        hints=[
            "The source never returns poison. Where can poison come from in the target?",
            "The old `freeze` stopped the poison of the operand, and also that of the op itself.",
        ],
        answer=_PUSHED_FREEZE.replace(" nuw", ""),
        explanation="An op that a `freeze` has passed must make no poison, so it loses its flags.",
    ),
    Repair(
        id="repair-moved-constant",
        task="""LLVM moved a constant across a comparison. The flag `samesign` promises that both
            operands are negative, or neither is.""",
        given="""
            define i1 @src(i4 noundef %position) {
              %ahead = add nsw i4 %position, 2
              %below = icmp samesign slt i4 %ahead, 5
              ret i1 %below
            }""",
        starter=_MOVED_CONSTANT,
        goals=[without("add", "sub")],
        hints=[
            "For which positions does the source keep its promise? And the target?",
            "`%position` can be negative while `%ahead` is not.",
        ],
        answer=_MOVED_CONSTANT.replace(" samesign", ""),
        explanation="A flag is a promise about the old operands, and the comparison has new ones.",
    ),
    Repair(
        id="repair-speculated-call",
        task="""LLVM moved a call above a `select`, so as to fold it for the constant arm. `umin`
            gives the smaller of two unsigned numbers.""",
        given="""
            define i4 @src(i1 %valid, i4 %reading) {
              %value = select i1 %valid, i4 %reading, i4 2
              %r = call noundef i4 @llvm.umin.i4(i4 %value, i4 6)
              ret i4 %r
            }

            declare i4 @llvm.umin.i4(i4, i4)""",
        starter=_CALL_FIRST,
        goals=[
            avoid(
                "give no result of a `select` to `umin`",
                lambda op: op.name == "umin" and any(v.meaning == "select" for v in op.operands),
            )
        ],
        hints=[
            "The call now sees `%reading` even when the source would have ignored it.",
            "`umin` is safe to speculate. Is this call of it?",
        ],
        answer=_CALL_FIRST.replace(" noundef", ""),
        explanation="`noundef` turns poison into UB, so a call that is speculated must lose it.",
    ),
    Repair(
        id="repair-rounding",
        task="LLVM rounded to a multiple of 7 with a remainder, in place of a division.",
        given="""
            define i5 @src(i5 %n) {
              %groups = sdiv i5 %n, 7
              %whole = mul i5 %groups, 7
              ret i5 %whole
            }""",
        starter="""
            define i5 @tgt(i5 %n) {
              %left = srem i5 %n, 7
              %whole = sub i5 %n, %left
              ret i5 %whole
            }""",
        goals=[without("sdiv", "mul")],
        hints=[
            "The two agree on every number. Count the uses of `%n`.",
            "Both uses must see the same number.",
        ],
        answer="""
            define i5 @tgt(i5 %n) {
              %fixed = freeze i5 %n
              %left = srem i5 %fixed, 7
              %whole = sub i5 %fixed, %left
              ret i5 %whole
            }""",
        explanation="The source gives a multiple of 7 even for undef. Two picks of it need not.",
    ),
    Repair(
        id="repair-compared-difference",
        task="""MLIR rewrote `a - b > 0` as `a > b`. An `index` is an integer of 64 bits, and
            `castu` widens a number with zeros.""",
        given="""
            func.func @src(%have: i4, %need: i4) -> i1 {
              %a = index.castu %have : i4 to index
              %b = index.castu %need : i4 to index
              %zero = index.constant 0
              %gap = index.sub %a, %b
              %r = index.cmp ugt(%gap, %zero)
              return %r : i1
            }""",
        starter=_COMPARED_DIRECTLY,
        goals=[without("index.sub")],
        hints=[
            "The comparison is unsigned. What is 0 - 1 then?",
            "Which unsigned number is not above 0?",
        ],
        answer=_COMPARED_DIRECTLY.replace("ugt", "ne"),
        explanation="An unsigned difference wraps, so it is above 0 whenever the operands differ.",
    ),
    Repair(
        id="repair-ceiling-division",
        task="""MLIR expanded a division that rounds up into ones that round toward zero. For a
            dividend that is not positive, it computed `-(-n / 5)`.""",
        given="""
            func.func @src(%n: i6) -> i6 {
              %five = arith.constant 5 : i6
              %up = arith.ceildivsi %n, %five : i6
              return %up : i6
            }""",
        starter=before(_CEILING_DIVISION),
        goals=[without("arith.ceildivsi")],
        hints=[
            "One `i6` has no negation that fits.",
            "For a negative quotient, rounding toward zero already is rounding up.",
        ],
        answer=after(_CEILING_DIVISION),
        explanation="Negating -32 wraps to -32 again, so the result had the wrong sign.",
    ),
]
