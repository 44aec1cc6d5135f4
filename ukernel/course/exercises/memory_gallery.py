"""The rest of lesson 12's gallery: miscompilations that need memory, vectors or tensors."""

from ukernel.course.diffs import after, before
from ukernel.course.goals import at_most_one, avoid, without
from ukernel.course.repair import Repair
from ukernel.ir.nodes import Op
from ukernel.ir.types import POINTER

_DIVIDED_LAST = """
    define <2 x i2> @tgt(<2 x i2> %n, <2 x i2> %d) {
      %top = shufflevector <2 x i2> %n, <2 x i2> splat (i2 3), <2 x i32> <i32 3, i32 poison>
      %bottom = shufflevector <2 x i2> %d, <2 x i2> poison, <2 x i32> <i32 1, i32 poison>
      %r = udiv <2 x i2> %top, %bottom
      ret <2 x i2> %r
    }"""
_LINKED = """
    define i8 @{name}(i1 noundef %present, i8 %value) {{
    entry:
      %cell = alloca i8
      %link = alloca ptr
      store i8 %value, ptr %cell
      %maybe = select i1 %present, ptr %cell, ptr null
      store ptr %maybe, ptr %link{rest}"""
_FOLLOW = """
      br i1 %present, label %follow, label %skip
    follow:{}
      %got = load i8, ptr %where
      ret i8 %got
    skip:
      ret i8 0
    }}"""
_LOAD_LINK = "\n      %where = load ptr, ptr %link"
_PATCH = """
    func.func @{name}(%pair: vector<2xi4>) -> tensor<4xi4> {{
      %row = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi4>
      %tile = arith.constant dense<[5, 6, 7]> : tensor<3xi4>
      {body}
      return %r : tensor<4xi4>
    }}"""


def _loads_a_pointer_late(op: Op) -> bool:
    is_in_entry = op.function is not None and op.block is op.function.body.entry
    return op.name == "load" and op.result.type == POINTER and not is_in_entry


_MERGED_ALLOCATIONS = """
    func.func @tgt(%p: i4, %q: i4) -> i4 {
      %c0 = arith.constant 0 : index
      %left = memref.alloca() : memref<1xi4>
  +   %right = memref.alloca() : memref<1xi4>
      memref.store %p, %left[%c0] : memref<1xi4>
  -   memref.store %q, %left[%c0] : memref<1xi4>
  +   memref.store %q, %right[%c0] : memref<1xi4>
      %r = memref.load %left[%c0] : memref<1xi4>
      return %r : i4
    }"""

EXERCISES = [
    Repair(
        id="repair-merged-allocations",
        task="MLIR's CSE merged all the ops that looked alike.",
        given="""
            func.func @src(%p: i4, %q: i4) -> i4 {
              %c0 = arith.constant 0 : index
              %also0 = arith.constant 0 : index
              %left = memref.alloca() : memref<1xi4>
              %right = memref.alloca() : memref<1xi4>
              memref.store %p, %left[%c0] : memref<1xi4>
              memref.store %q, %right[%also0] : memref<1xi4>
              %r = memref.load %left[%c0] : memref<1xi4>
              return %r : i4
            }""",
        starter=before(_MERGED_ALLOCATIONS),
        goals=[at_most_one("arith.constant")],
        hints=[
            "Two pairs of ops were merged. Does each pair really give the same result?",
            "Where does the second store go in the source, and where in the target?",
        ],
        answer=after(_MERGED_ALLOCATIONS),
        explanation="""An allocation may be deleted if it is unused, but it gives a new object each
            time, so two are never twins.""",
    ),
    Repair(
        id="repair-speculated-load",
        task="""LLVM hoisted two loads over a branch. `!dereferenceable` promises that the pointer
            that is loaded may be read through.""",
        given=_LINKED.format(name="src", rest=_FOLLOW.format(f"{_LOAD_LINK}, !dereferenceable !0"))
        + "\n\n    !0 = !{i64 1}",
        starter=_LINKED.format(
            name="tgt",
            rest=f"""{_LOAD_LINK}
      %got = load i8, ptr %where
      %r = select i1 %present, i8 %got, i8 0
      ret i8 %r
    }}""",
        ),
        goals=[avoid("load no pointer outside its entry block", _loads_a_pointer_late)],
        hints=["`%link` is always valid. When is `%where`?", "Only one of the two loads may move."],
        answer=_LINKED.format(name="tgt", rest=_LOAD_LINK + _FOLLOW.format("")),
        explanation="""The promise held only behind the branch. A load that is hoisted loses it, and
            so it cannot excuse the hoisting of the next.""",
    ),
    Repair(
        id="repair-shuffled-divisor",
        task="""LLVM shuffled before dividing, to save a division. `shufflevector` numbers the lanes
            of both its operands in a row, and picks those that its last operand lists.""",
        given="""
            define <2 x i2> @src(<2 x i2> %n, <2 x i2> %d) {
              %a = udiv <2 x i2> %n, %d
              %b = udiv <2 x i2> splat (i2 3), %d
              %r = shufflevector <2 x i2> %a, <2 x i2> %b, <2 x i32> <i32 3, i32 poison>
              ret <2 x i2> %r
            }""",
        starter=_DIVIDED_LAST,
        goals=[at_most_one("udiv")],
        hints=[
            "Nobody wants the second lane of the result. Is it still computed?",
            "Fill the spare lane of the divisor with one that the source divides by.",
        ],
        answer=_DIVIDED_LAST.replace("<i32 1, i32 poison>", "<i32 1, i32 0>"),
        explanation="Poison stays in its lane, but UB does not: one poison divisor ruins them all.",
    ),
    Repair(
        id="repair-dropped-transpose",
        task="""MLIR merged a transpose into a `vector.shape_cast`, which only regroups the lanes.
            You may use `vector.shuffle %v, %v [3, 2, 1, 0] : vector<4xi2>, vector<4xi2>`, with
            other numbers.""",
        given="""
            func.func @src(%v: vector<4xi2>) -> vector<2x2xi2> {
              %grid = vector.shape_cast %v : vector<4xi2> to vector<2x2xi2>
              %r = vector.transpose %grid, [1, 0] : vector<2x2xi2> to vector<2x2xi2>
              return %r : vector<2x2xi2>
            }""",
        starter="""
            func.func @tgt(%v: vector<4xi2>) -> vector<2x2xi2> {
              %r = vector.shape_cast %v : vector<4xi2> to vector<2x2xi2>
              return %r : vector<2x2xi2>
            }""",
        goals=[without("vector.transpose")],
        hints=[
            "The transpose leaves the type as it was. Does it leave the lanes?",
            "Two lanes lie on the diagonal, and two change places.",
        ],
        answer="""
            func.func @tgt(%v: vector<4xi2>) -> vector<2x2xi2> {
              %swapped = vector.shuffle %v, %v [0, 2, 1, 3] : vector<4xi2>, vector<4xi2>
              %r = vector.shape_cast %swapped : vector<4xi2> to vector<2x2xi2>
              return %r : vector<2x2xi2>
            }""",
        explanation="An op whose result has the type of its operand need not do nothing.",
    ),
    Repair(
        id="repair-partial-write",
        task="""MLIR wrote a vector straight into a row, where the source wrote it into a tile and
            put the tile in the row. `[1] [3] [1]` are the offset, the size and the stride.""",
        given=_PATCH.format(
            name="src",
            body="""%c0 = arith.constant 0 : index
      %new = vector.transfer_write %pair, %tile[%c0] : vector<2xi4>, tensor<3xi4>
      %r = tensor.insert_slice %new into %row[1] [3] [1] : tensor<3xi4> into tensor<4xi4>""",
        ),
        starter=_PATCH.format(
            name="tgt",
            body="""%c1 = arith.constant 1 : index
      %r = vector.transfer_write %pair, %row[%c1] : vector<2xi4>, tensor<4xi4>""",
        ),
        goals=[
            avoid(
                "insert no result of a `vector.transfer_write`",
                lambda op: (
                    op.name == "tensor.insert_slice"
                    and op.operands[0].meaning == "vector.transfer_write"
                ),
            )
        ],
        hints=[
            "The tile has three elements. How many does the write replace?",
            "The rest of the tile must still reach the row. Insert first, and write afterward.",
        ],
        answer=_PATCH.format(
            name="tgt",
            body="""%c1 = arith.constant 1 : index
      %new = tensor.insert_slice %tile into %row[1] [3] [1] : tensor<3xi4> into tensor<4xi4>
      %r = vector.transfer_write %pair, %new[%c1] : vector<2xi4>, tensor<4xi4>""",
        ),
        explanation="The tile can be skipped only if the write covers all of it.",
    ),
]
