"""Exercises for "Design an op"."""

from ukernel.course.defining import DefineOp
from ukernel.course.find_fault import FindInput
from ukernel.course.goals import at_most_one, outside_loops, without
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import ChooseTraits, Repair

_ROUNDED_UP = """
    func.func @src(%a: TYPE, %b: TYPE) -> TYPE {
      %r = arith.ceildivui %a, %b : TYPE
      return %r : TYPE
    }
    func.func @tgt(%a: TYPE, %b: TYPE) -> TYPE {
      %r = toy.ceil_div %a, %b : TYPE
      return %r : TYPE
    }"""
_CLAMPED = """
    func.func @src(%v: vector<SIZExi4>, %i: index) -> i4 {
      %last = arith.constant LAST : index
      %at = arith.minui %i, %last : index
      %r = vector.extract %v[%at] : i4 from vector<SIZExi4>
      return %r : i4
    }
    func.func @tgt(%v: vector<SIZExi4>, %i: index) -> i4 {
      %r = toy.nearest %v, %i : vector<SIZExi4>
      return %r : i4
    }"""

EXERCISES = [
    PredictBehaviors(
        id="predict-unspecified-remainder",
        task="What can this function return?",
        dialect="""
            @ukernel.define_op("toy.rem")
            def rem(m, a, b):
                m.unspecified_if(b == 0)
                return a % b""",
        given="""
            func.func @f() -> i3 {
              %zero = arith.constant 0 : i3
              %three = arith.constant 3 : i3
              %r = toy.rem %three, %zero : i3
              %twice = arith.addi %r, %r : i3
              return %twice : i3
            }""",
        starter="returns ?",
        hints=[
            "The divisor is 0, so the line with `%` does not matter.",
            "The op runs once. Do the two uses of `%r` see one number, or two?",
        ],
        answer="returns one of {0, 2, 4, 6}",
        explanation="""An unspecified value is some number, and both uses see the same. So each
            execution returns an even number. Undef could have given an odd one.""",
    ),
    FindInput(
        id="break-lowered-distance",
        task="A lowering has replaced this op by three others. Find an input on which it is wrong.",
        dialect="""
            @ukernel.define_op("toy.distance")
            def distance(m, a, b):
                return m.choose(a < b, b - a, a - b)""",
        given="""
            func.func @src(%a: i8, %b: i8) -> i8 {
              %r = toy.distance %a, %b : i8
              return %r : i8
            }

            func.func @tgt(%a: i8, %b: i8) -> i8 {
              %up = arith.subi %b, %a : i8
              %down = arith.subi %a, %b : i8
              %r = arith.minui %up, %down : i8
              return %r : i8
            }""",
        starter="a = ?, b = ?",
        hints=[
            "The op reads its operands as unsigned. One of the two subtractions wraps.",
            "The lowering expects the difference that wraps to be the larger. When is it not?",
        ],
        answer="a = 0, b = 200",
        explanation="""The lowering measures the shorter way around a circle of 256 numbers. That
            is the distance only up to 128.""",
    ),
    ChooseTraits(
        id="traits-own-ops",
        task="Declare the traits of these two ops.",
        dialect="""
            @ukernel.define_op("toy.scale")
            def scale(m, a, amount):
                m.poison_if(amount >= a.width, "the shift is too far")
                return a << amount

            @ukernel.define_op("toy.first", "(memref<2xT>) -> T")
            def first(m, buffer):
                return buffer[0]""",
        given="""
            func.func @f(%buffer: memref<2xi2>, %k: i2, %n: i2) -> i2 {
              %zero = arith.constant 0 : i2
              %one = arith.constant 1 : i2
              %r = scf.for %i = %zero to %n step %one iter_args(%sum = %zero) -> i2 : i2 {
                %x = toy.first %buffer : memref<2xi2>
                %y = toy.first %buffer : memref<2xi2>
                %big = toy.scale %k, %n : i2
                %both = arith.muli %x, %y : i2
                %term = arith.xori %both, %big : i2
                %next = arith.addi %sum, %term : i2
                scf.yield %next : i2
              }
              return %r : i2
            }""",
        ops=["toy.scale", "toy.first"],
        passes=["cse", "licm"],
        goals=[outside_loops("toy.scale"), at_most_one("toy.first")],
        starter="toy.scale=opaque\ntoy.first=opaque",
        hints=[
            "Can `toy.scale` do any harm where the program would not have run it?",
            "`toy.first` has an effect, but `cse` merges two reads with no write between them.",
        ],
        answer="toy.scale=pure\ntoy.first=reads:memory",
        explanation="""Poison does no harm until it is used, so the shift may run early. The other
            op depends on memory, and must say so.""",
    ),
    Repair(
        id="repair-lowered-share",
        task="A lowering has taken this op for a plain division.",
        dialect="""
            @ukernel.define_op("toy.share")
            def share(m, total, people):
                return m.choose(people == 0, 0, total // people)""",
        given="""
            func.func @src(%total: i8, %people: i8) -> i8 {
              %r = toy.share %total, %people : i8
              return %r : i8
            }""",
        goals=[without("toy.share")],
        starter="""
            func.func @tgt(%total: i8, %people: i8) -> i8 {
              %r = arith.divui %total, %people : i8
              return %r : i8
            }""",
        hints=[
            "A select can supply the 0. But the division runs too, so it needs a safe divisor.",
            "The op has no UB, even for a poison divisor. `llvm.freeze %x : i8` gives a number.",
        ],
        answer="""
            func.func @tgt(%total: i8, %people: i8) -> i8 {
              %zero = arith.constant 0 : i8
              %one = arith.constant 1 : i8
              %some = llvm.freeze %people : i8
              %safe = arith.maxui %some, %one : i8
              %each = arith.divui %total, %safe : i8
              %nobody = arith.cmpi eq, %people, %zero : i8
              %r = arith.select %nobody, %zero, %each : i8
              return %r : i8
            }""",
        explanation="""A select alone comes too late, since the UB has happened. The divisor
            itself must be made safe, from poison as well as from 0.""",
    ),
    DefineOp(
        id="define-ceiling-division",
        op="toy.ceil_div",
        task="""Define `toy.ceil_div`, which divides unsigned numbers of any width and rounds up.
            What it does for a divisor of 0 is your decision.""",
        given="""
            func.func @f(%bytes: i4, %page: i4, %n: i4) -> i4 {
              %zero = arith.constant 0 : i4
              %one = arith.constant 1 : i4
              %r = scf.for %i = %zero to %n step %one iter_args(%sum = %zero) -> i4 : i4 {
                %pages = toy.ceil_div %bytes, %page : i4
                %next = arith.addi %sum, %pages : i4
                scf.yield %next : i4
              }
              return %r : i4
            }""",
        requirements=[_ROUNDED_UP.replace("TYPE", type) for type in ("i4", "i3", "i8")],
        passes=["licm"],
        goals=[outside_loops("toy.ceil_div")],
        starter="""
            @ukernel.define_op("toy.ceil_div", traits="no-effects")
            def ceil_div(m, a, b):
                m.ub_if(b == 0, "division by zero")
                return (a + b - 1) // b""",
        hints=[
            "`a + b - 1` may wrap. Round the quotient down, and add 1 if something is left over.",
            "The loop may make no trip. Which columns of the table allow hoisting?",
        ],
        answer="""
            @ukernel.define_op("toy.ceil_div", traits="pure")
            def ceil_div(m, a, b):
                m.poison_if(b == 0, "division by zero")
                return m.choose(a % b == 0, a // b, a // b + 1)""",
        explanation="""Poison, an unspecified value or any fixed number would do for a divisor of
            0. With UB or an abort, `pure` would be false.""",
    ),
    DefineOp(
        id="define-nearest-element",
        op="toy.nearest",
        task="""Define `toy.nearest`, which reads an element from a vector of any length. An index
            is unsigned, and one past the end or further gives the last element.""",
        given="""
            func.func @f(%v: vector<2xi2>, %at: index, %n: i2) -> i2 {
              %zero = arith.constant 0 : i2
              %one = arith.constant 1 : i2
              %r = scf.for %i = %zero to %n step %one iter_args(%sum = %zero) -> i2 : i2 {
                %x = toy.nearest %v, %at : vector<2xi2>
                %next = arith.addi %sum, %x : i2
                scf.yield %next : i2
              }
              return %r : i2
            }""",
        requirements=[
            _CLAMPED.replace("SIZE", str(size)).replace("LAST", str(size - 1)) for size in (3, 1, 5)
        ],
        passes=["licm"],
        goals=[outside_loops("toy.nearest")],
        starter="""
            @ukernel.define_op("toy.nearest", "(vector<NxT>, index) -> T")
            def nearest(m, v, i):
                return v[i]""",
        hints=[
            "`len(v)` is the length, as a Python int.",
            "`m.choose` computes both of its values, so choose the index and not the element.",
        ],
        answer="""
            @ukernel.define_op("toy.nearest", "(vector<NxT>, index) -> T", traits="pure")
            def nearest(m, v, i):
                last = len(v) - 1
                return v[m.choose(i < len(v), i, last)]""",
        explanation="""Every index now has a meaning, so the op is pure. The price is a comparison
            in each use, even where the index is in bounds.""",
    ),
]
