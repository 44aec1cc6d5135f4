"""What mlir-opt's passes on loops make of programs of our own is proved, or found wrong."""

import pytest

import ukernel
from mlir_runner import mlir_opt


def after(text, *options):
    """The report on what mlir-opt makes of a program, which it must change."""
    changed = mlir_opt(text, *options)
    assert changed != mlir_opt(text)
    return ukernel.check(ukernel.parse(text)["f"], ukernel.parse(changed)["f"])


def toy(stores):
    """A transposed matrix times itself, as chapter 5 of MLIR's Toy tutorial lowers it."""
    return f"""
func.func private @print(memref<3x2xf64>)
func.func @f(%x: f64) {{
  %product = memref.alloc() : memref<3x2xf64>
  %transposed = memref.alloc() : memref<3x2xf64>
  %a = memref.alloc() : memref<2x3xf64>
  {stores}
  affine.for %i = 0 to 3 {{
    affine.for %j = 0 to 2 {{
      %v = affine.load %a[%j, %i] : memref<2x3xf64>
      affine.store %v, %transposed[%i, %j] : memref<3x2xf64>
    }}
  }}
  affine.for %i = 0 to 3 {{
    affine.for %j = 0 to 2 {{
      %v = affine.load %transposed[%i, %j] : memref<3x2xf64>
      %w = affine.load %transposed[%i, %j] : memref<3x2xf64>
      %p = arith.mulf %v, %w : f64
      affine.store %p, %product[%i, %j] : memref<3x2xf64>
    }}
  }}
  func.call @print(%product) : (memref<3x2xf64>) -> ()
  memref.dealloc %a : memref<2x3xf64>
  memref.dealloc %transposed : memref<3x2xf64>
  memref.dealloc %product : memref<3x2xf64>
  return
}}"""


TOY = toy(
    "\n".join(
        f"%c{n} = arith.constant {n + 1}.0 : f64\n"
        f"affine.store {'%x' if n == 4 else f'%c{n}'}, %a[{n // 3}, {n % 3}] : memref<2x3xf64>"
        for n in range(6)
    )
)
FUSE = "--affine-loop-fusion", "--affine-scalrep"


@pytest.mark.parametrize("options", [FUSE[:1], FUSE[1:], FUSE])
def test_fusion_and_scalar_replacement_of_a_toy_program_are_proved(options):
    assert after(TOY, *options).verdict == "refines"


def test_a_fusion_that_transposes_wrongly_is_found():
    fused = mlir_opt(TOY, *FUSE).replace("[%arg2, %arg1]", "[%arg2, 2 - %arg1]")
    assert ukernel.check(ukernel.parse(TOY)["f"], ukernel.parse(fused)["f"]).verdict == "wrong"


STENCIL = """
func.func private @report(index, f32)
func.func @f(%in: memref<12x12xf32>) -> memref<12x12xf32> {
  %rows = memref.alloc() : memref<12x12xf32>
  %out = memref.alloc() : memref<12x12xf32>
  affine.for %i = 0 to 12 {
    affine.for %j = 0 to 12 {
      %two = arith.constant 2.0 : f32
      %x = affine.load %in[%i, %j] : memref<12x12xf32>
      %y = arith.mulf %x, %two : f32
      affine.store %y, %rows[%i, %j] : memref<12x12xf32>
    }
  }
  affine.for %i = 1 to 12 {
    affine.for %j = 0 to 12 {
      %x = affine.load %rows[%i - 1, %j] : memref<12x12xf32>
      %y = affine.load %rows[%i, %j] : memref<12x12xf32>
      %z = arith.addf %x, %y : f32
      affine.store %z, %out[%i, %j] : memref<12x12xf32>
    }
  }
  affine.for %i = 0 to 50 {
    %x = affine.load %out[1 + %i mod 11, %i floordiv 5] : memref<12x12xf32>
    func.call @report(%i, %x) : (index, f32) -> ()
  }
  return %out : memref<12x12xf32>
}"""


@pytest.mark.parametrize(
    "options",
    [
        "--affine-loop-tile{tile-size=5}",
        "--affine-loop-unroll{unroll-factor=4}",
        "--affine-loop-invariant-code-motion",
        "--affine-loop-normalize",
        "--affine-loop-coalescing",
        "--affine-parallelize",
    ],
)
def test_passes_on_long_loops_are_proved(options):
    report = after(STENCIL, f"--pass-pipeline=builtin.module(func.func({options[2:]}))")
    assert (report.verdict, report.method) == ("refines", "value numbering")


SUM = """
func.func @f(%m: memref<?xi32>, %n: index) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = affine.for %i = 0 to %n iter_args(%total = %zero) -> i32 {
    %three = arith.constant 3 : i32
    %x = affine.load %m[%i] : memref<?xi32>
    %y = arith.muli %x, %three : i32
    %next = arith.addi %total, %y : i32
    affine.yield %next : i32
  }
  return %sum : i32
}"""


@pytest.mark.parametrize("option", ["--affine-loop-invariant-code-motion", "--lower-affine"])
def test_a_loop_of_any_length_is_proved_by_induction(option):
    report = after(SUM, option)
    assert (report.verdict, report.method) == ("refines", "induction")


@pytest.mark.parametrize(("row", "verdict"), [("%i", "refines"), ("%c0", "wrong")])
def test_tiles_of_a_parallel_loop_race_only_if_its_iterations_did(row, verdict):
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 6))
    store = f"memref.store %x, %m[{row}, %j] : memref<6x6xi8>"
    header = f"func.func @f(%m: memref<6x6xi8>, %x: i8) {{\n{constants}"
    nest = f"affine.for %i = 0 to 6 {{ affine.for %j = 0 to 6 {{ {store} }} }}"
    parallel = f"scf.parallel (%i, %j) = (%c0, %c0) to (%c6, %c6) step (%c1, %c1) {{ {store} }}"
    source, target = (f"{header}\n{loop}\nreturn\n}}" for loop in (nest, parallel))
    tiled = mlir_opt(target, "--scf-parallel-loop-tiling=parallel-loop-tile-sizes=4,4")
    assert ukernel.check(ukernel.parse(source), ukernel.parse(tiled)).verdict == verdict


def test_a_counted_loop_with_no_effect_may_be_deleted():
    idle = "func.func @f(%n: index) {\naffine.for %i = 0 to %n {}\nreturn\n}"
    assert after(idle, "--canonicalize").verdict == "refines"
