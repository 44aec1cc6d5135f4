"""The loops of affine and scf do what their machine code does, and our own tools work on them."""

import pytest

import ukernel
from mlir_runner import mlir_opt, printed_by_runner

PROGRAM = """
#tile = affine_map<(i)[n] -> (i + 3, n)>
#odd = affine_set<(i)[n] : (i mod 2 == 1, i <= n - 2)>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = arith.constant 7 : index
  %one = arith.constant 1 : i32
  %m = memref.alloc() : memref<2x8xi32>
  affine.parallel (%i, %j) = (0, 0) to (2, 8) {
    %k = affine.linearize_index disjoint [%i, %j] by (2, 8) : index
    %x = arith.index_cast %k : index to i32
    affine.store %x, %m[%i, %j] : memref<2x8xi32>
  }
  affine.for %i = -5 to %n step 3 {
    %at:3 = affine.delinearize_index %i into (3, %c2) : index, index, index
    %a = affine.apply affine_map<(i, j, k) -> (i * 100 + j * 10 + k)>(%at#0, %at#1, %at#2)
    %b = affine.apply affine_map<(i) -> (i floordiv 4 + i ceildiv 4 * 10 + i mod 4 * 100)>(%i)
    %c = affine.apply affine_map<(i) -> (i floordiv 3 + i ceildiv 3 * 10 + i mod 3 * 100)>(%i)
    %sum = affine.for %j = max affine_map<(i) -> (i, 0)>(%i) to min #tile(%i)[%n]
        iter_args(%total = %one) -> i32 {
      %x = affine.if #odd(%j)[%n] -> i32 {
        %y = affine.load %m[1, symbol(%n) - %j] : memref<2x8xi32>
        affine.yield %y : i32
      } else {
        %twice = arith.addi %one, %one : i32
        affine.yield %twice : i32
      }
      %next = arith.addi %total, %x : i32
      affine.yield %next : i32
    }
    %all = arith.addi %a, %b : index
    %both = arith.muli %all, %c : index
    %narrow = arith.index_cast %both : index to i32
    vector.print %narrow : i32
    vector.print %sum : i32
  }
  %v = affine.vector_load %m[1, 2] : memref<2x8xi32>, vector<4xi32>
  affine.vector_store %v, %m[0, 1] : memref<2x8xi32>, vector<4xi32>
  %r:2 = affine.parallel (%i) = (1) to (min(symbol(%n), 9)) step (2) reduce ("addi", "muli")
      -> (i32, i32) {
    %x = affine.load %m[0, %i] : memref<2x8xi32>
    affine.yield %x, %x : i32, i32
  }
  vector.print %r#0 : i32
  vector.print %r#1 : i32
  scf.forall (%i) = (1) to (%n) step (2) {
    memref.store %one, %m[%c0, %i] : memref<2x8xi32>
  }
  %folded = scf.parallel (%i) = (%c0) to (%n) step (%c2) init (%one) -> i32 {
    %j = affine.apply affine_map<(i) -> (i floordiv 2)>(%i)
    %x = memref.load %m[%c0, %j] : memref<2x8xi32>
    scf.reduce(%x : i32) {
    ^bb0(%p: i32, %q: i32):
      %s = arith.addi %p, %q : i32
      scf.reduce.return %s : i32
    }
  }
  %chosen = scf.execute_region -> i32 {
    %is_less = arith.cmpi slt, %folded, %r#0 : i32
    cf.cond_br %is_less, ^less, ^more
  ^less:
    scf.yield %folded : i32
  ^more:
    scf.yield %one : i32
  }
  vector.print %chosen : i32
  memref.dealloc %m : memref<2x8xi32>
  return
}"""


def printed(program):
    (behavior,) = program.behaviors()[()]
    return [str(event.arguments[0].signed) for event in behavior.events]


def test_the_loops_print_what_their_machine_code_prints():
    lowered = mlir_opt(PROGRAM, "--affine-expand-index-ops", "--lower-affine")
    assert printed(ukernel.parse(PROGRAM)) == printed_by_runner(lowered)


PASSES = "licm cse gvn dce sccp fold canonicalize hoist sink unswitch unroll simplify-cfg spite"


@pytest.mark.parametrize("name", PASSES.split())
def test_our_passes_keep_the_meaning_and_give_what_mlir_opt_accepts(name):
    program = ukernel.parse(PROGRAM)
    after = program.apply(name)
    assert printed(ukernel.parse(mlir_opt(after.text))) == printed(program)


def test_an_affine_loop_is_unrolled():
    assert "affine.for" not in ukernel.parse(PROGRAM).apply("unroll").text


def test_a_graph_and_a_trace_go_around_an_affine_loop():
    loop = "affine.for %i = 3 to 5 {\nvector.print %i : index\n}"
    program = ukernel.parse(f"func.func @f() {{\n{loop}\nreturn\n}}")
    assert all(word in repr(program.graph()) for word in ("next", "done", "after for"))
    assert "%i = 3, 4" in repr(program.trace())


def test_an_invariant_leaves_an_affine_loop():
    loop = "affine.for %i = 0 to %n {\n%y = arith.muli %x, %x : i8\nvector.print %y : i8\n}"
    program = ukernel.parse(f"func.func @f(%x: i8, %n: index) {{\n{loop}\nreturn\n}}")
    after = program.apply("licm")
    assert after.text.index("arith.muli") < after.text.index("affine.for")
    assert ukernel.check(program, after).verdict == "refines"


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("affine.for %i = 0 to 4 step -1 {}", "must be positive"),
        ("affine.for %i = 0 to affine_map<() -> (1, 2)>() {}", "needs min before"),
        ("affine.for %i = 0 to 4 { affine.for %j = 0 to %i {} }", "cannot be a symbol"),
        ("scf.for %i = %n to %n step %n { affine.load %m[%i] : memref<4xi8> }", "a dimension"),
        ("affine.load %m[0, 0] : memref<4xi8>", "an index for each dimension"),
        ("affine.load %m[%n * %n] : memref<4xi8>", "not affine"),
        ("affine.for %i = 0 to 4 { scf.yield }", "affine.yield"),
        ("affine.if affine_set<(i) : (i > 0)>(%n) {}", "'>='"),
        ("%r = affine.if affine_set<() : ()>() -> index { affine.yield %n : index }", "an else"),
        ('affine.parallel (%i) = (0) to (4) reduce ("addf") {}', "1 result"),
        ("affine.parallel (%i, %j) = (0) to (4) {}", "for each counter"),
        ("%a:3 = affine.delinearize_index %n into (2) : index, index, index", "a size for each"),
        ("scf.parallel (%i) = (%n) to (%n, %n) step (%n) {}", "for each counter"),
        ("scf.forall (%i) in (4) { scf.forall.in_parallel { arith.addi %n, %n : index } }", "only"),
        ("%r = scf.execute_region -> i8 { scf.yield %n : index }", "gives i8"),
    ],
)
def test_what_mlir_rejects_is_rejected(body, complaint):
    text = f"func.func @f(%m: memref<4xi8>, %n: index) {{\n{body}\nreturn\n}}"
    with pytest.raises(AssertionError, match="error"):
        mlir_opt(text)
    with pytest.raises(ukernel.InvalidProgram, match=complaint):
        ukernel.parse(text)
