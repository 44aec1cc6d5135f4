"""Exercises for "Guards, witnesses and errors"."""

from ukernel.course.diffs import after, before
from ukernel.course.find_fault import FindInput
from ukernel.course.goals import outside_loops, peak_memory_at_most, straight_line
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import Repair

_TWO_CHECKS = """
    func.func @{name}(%a: !list, %b: !list, %c: !list) -> !list {{
      %of_a = shape.shape_of %a : !list -> !shape
      %of_b = shape.shape_of %b : !list -> !shape
      %of_c = shape.shape_of %c : !list -> !shape
      %ab = shape.cstr_eq %of_a, %of_b : !shape, !shape
      {rest}
      return %r : !list
    }}"""
_SECOND_CHECK = "%bc = shape.cstr_eq %of_b, %of_c : !shape, !shape"
_COPY_UNDER = """%r = shape.assuming {} -> (!list) {{
        %copy = linalg.copy ins(%b : !list) outs(%c : !list) -> !list
        shape.assuming_yield %copy : !list
      }}"""

_REPEATED = """
    func.func @{name}(%t: tensor<2xi2>, %i: index, %n: i2) -> i2 {{
      %zero = arith.constant 0 : i2
      %one = arith.constant 1 : i2
      %size = arith.constant 2 : index
      %inside = arith.cmpi ult, %i, %size : index{before}
      %r = scf.for %trip = %zero to %n step %one iter_args(%sum = %zero) -> (i2) : i2 {{{inside}
        %next = arith.addi %sum, %x : i2
        scf.yield %next : i2
      }}
      return %r : i2
    }}"""
_CHECKED_READ = """
        cf.assert %inside, "no such element"
        %x = tensor.extract %t[%i] : tensor<2xi2>"""
_IF_IT_RUNS = f"""
      %runs = arith.cmpi sgt, %n, %zero : i2
      %x = scf.if %runs -> (i2) {{{_CHECKED_READ.replace("%x", "%read")}
        scf.yield %read : i2
      }} else {{
        scf.yield %zero : i2
      }}"""

_SPLATS_FIRST = """
    func.func @src(%w: i2, %x: i2, %y: i2, %z: i2) -> tensor<8xi2> {
      %ws = tensor.splat %w : tensor<8xi2>
      %xs = tensor.splat %x : tensor<8xi2>
      %ys = tensor.splat %y : tensor<8xi2>
      %zs = tensor.splat %z : tensor<8xi2>
      %product = arith.muli %ys, %zs : tensor<8xi2>
      %sum = arith.addi %xs, %product : tensor<8xi2>
      %r = arith.subi %ws, %sum : tensor<8xi2>
      return %r : tensor<8xi2>
    }"""
_PEAK_MEMORY = """
    func.func @tgt(%w: i2, %x: i2, %y: i2, %z: i2) -> tensor<8xi2> {
  -   %xs = tensor.splat %x : tensor<8xi2>
      %ys = tensor.splat %y : tensor<8xi2>
      %zs = tensor.splat %z : tensor<8xi2>
      %product = arith.muli %ys, %zs : tensor<8xi2>
  +   %xs = tensor.splat %x : tensor<8xi2>
  +   %sum = arith.addi %xs, %product : tensor<8xi2>
      %ws = tensor.splat %w : tensor<8xi2>
  -   %sum = arith.addi %xs, %product : tensor<8xi2>
      %r = arith.subi %ws, %sum : tensor<8xi2>
      return %r : tensor<8xi2>
    }"""

EXERCISES = [
    PredictBehaviors(
        id="predict-exact-error",
        task="Nothing uses `%third`. What does `@peek` do when `%t` is `[5, 7]`?",
        given="""
            func.func @peek(%t: tensor<?xi4>) {
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %c2 = arith.constant 2 : index
              %second = tensor.extract %t[%c1] : tensor<?xi4>
              %first = tensor.extract %t[%c0] : tensor<?xi4>
              vector.print %second : i4
              %third = tensor.extract %t[%c2] : tensor<?xi4>
              vector.print %first : i4
              return
            }""",
        input="t=[5,7]",
        semantics="bounds=abort",
        starter="print(?), then ?",
        hints=[
            "Indices count from 0. Which read is out of bounds?",
            "An exact error happens where it is written, whether or not the value is needed.",
        ],
        answer="print(7), then aborts",
        explanation="""The error comes after one print and before the other. A pass may neither
            move it nor delete it.""",
    ),
    PredictBehaviors(
        id="predict-zero-stride",
        task="""`@bump` adds 1 to each element of a grid of three rows, one after another. `%row`
            holds `[1, 4]` at first. What does it hold afterward?""",
        given="""
            !grid = memref<3x2xi4, strided<[0, 1]>>

            func.func @bump(%row: memref<2xi4>) {
              %one = arith.constant 1 : i4
              %grid = memref.reinterpret_cast %row to offset: [0], sizes: [3, 2], strides: [0, 1]
                : memref<2xi4> to !grid
              linalg.map outs(%grid : !grid) (%old: i4) {
                %new = arith.addi %old, %one : i4
                linalg.yield %new : i4
              }
              return
            }""",
        input="row=[1,4]",
        starter="returns, leaving row[] = [?, ?]",
        hints=[
            "The map visits the six elements in turn. Where does element (2, 0) lie?",
            "Each visit reads what the last visit to the same place has written.",
        ],
        answer="returns, leaving row[] = [4, 7]",
        explanation="""The grid has six elements in two places, so each place is bumped three
            times. On a real copy, every row would have become `[2, 5]`.""",
    ),
    FindInput(
        id="break-unrelated-witness",
        task="""`shape.cstr_eq` gives a witness that two shapes are equal, and `linalg.copy` is
            UB unless its two are. A pass took the copy for pure, and put it under an earlier
            witness. Find three lists on which that is wrong.""",
        given="\n    !list = tensor<?xi4>\n    !shape = tensor<1xindex>\n"
        + _TWO_CHECKS.format(name="src", rest=f"{_SECOND_CHECK}\n      {_COPY_UNDER.format('%bc')}")
        + "\n"
        + _TWO_CHECKS.format(
            name="tgt", rest=f"{_COPY_UNDER.format('%ab')}\n      {_SECOND_CHECK}"
        ),
        starter="a = [?], b = [?], c = [?]",
        hints=[
            "Only the lengths matter. Both functions must get past their first check.",
            "The source must abort at a check that the target does not reach.",
        ],
        answer="a = [1], b = [2], c = [3, 4]",
        explanation="""`%ab` vouches for `%a` and `%b`, and says nothing of `%c`. The source aborts
            cleanly, and the target has UB first.""",
    ),
    Repair(
        id="repair-peak-memory",
        task="""Each of these tensors takes 8 bytes, one for each element, and all four are made
            before any is used. The answer cell has a better order. Find a still better one.""",
        given=_SPLATS_FIRST,
        starter=before(_PEAK_MEMORY),
        # With a branch, the one execution that is measured would not speak for the others.
        goals=[straight_line(), peak_memory_at_most(16)],
        hints=[
            "Paste the function into a cell, and end it with `%memory w=0 x=1 y=2 z=3`.",
            "Make each tensor just before the op that uses it up.",
        ],
        answer=after(_PEAK_MEMORY),
        explanation="""The two functions refine each other, and one needs half the memory. That
            difference is a matter of quality, which no check of refinement sees.""",
    ),
    Repair(
        id="repair-hoisted-guard",
        task="""A pass knew that a read must stay behind its guard, and so hoisted the two together.
            It is still wrong. Mend it; `scf.for` compares its bounds as signed numbers.""",
        given=_REPEATED.format(name="src", before="", inside=_CHECKED_READ),
        starter=_REPEATED.format(name="tgt", before=_CHECKED_READ.replace("\n  ", "\n"), inside=""),
        goals=[outside_loops("tensor.extract", "cf.assert")],
        hints=[
            "An abort is a behavior too. When does the source not reach its guard?",
            """Guard the guard: `%x = scf.if %runs -> (i2) { ... } else { ... }`, where each arm
            ends in an `scf.yield`.""",
        ],
        answer=_REPEATED.format(name="tgt", before=_IF_IT_RUNS, inside=""),
        explanation="""A check may leave a loop only for a place that is reached just when the loop
            would have run it. Compilers make such a place by testing for a first trip.""",
    ),
]
