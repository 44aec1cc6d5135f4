"""Globals, views, tiles and the ops of bufferization: their text, and what they compute."""

import re

import pytest

import ukernel
from mlir_oracle import disagreements
from mlir_runner import mlir_opt, printed_by_runner
from ukernel.ir.queries import maps_of
from ukernel.ir.registry import Language, definitions

ARGUMENTS = """%i: index, %x: i8, %b: i1, %t: tensor<2x3xi8>, %d: tensor<?xi8>, %m: memref<2x3xi8>,
    %n: memref<?xi8>, %s: memref<2x3xi8, strided<[8, 2], offset: ?>>, %far: memref<?xi8, 3>,
    %sizes: tensor<2xi32>, %listed: memref<2xindex>, %tiles: tensor<2x2x2xi8>,
    %at: tensor<4x1xi32>"""
GLOBALS = """#far = #gpu.address_space<workgroup>
memref.global "private" constant @table : memref<2xi8> = dense<[1, 2]> {alignment = 8}
memref.global @fresh : memref<i8> = uninitialized
memref.global "private" @elsewhere : memref<2x2xf32>
"""
STRIDED = "memref<2x3xi8, strided<[8, 2], offset: ?>>"
PACK = "inner_dims_pos = [1] inner_tiles"
# Valid and invalid ones alike.
OPS = f"""
memref.get_global @table : memref<2xi8>; memref.get_global @table : memref<3xi8>
memref.get_global @fresh : memref<i8>; memref.get_global @none : memref<i8>
memref.get_global @elsewhere : memref<2x2xf32>; memref.get_global @table : memref<?xi8>
memref.alloc() : memref<2xi8, #far>; memref.alloc() : memref<2xi8, 1 : i64>
memref.alloc(%i)[%i] : memref<?xi8, strided<[?]>, "near">; memref.alloc() : memref<2xi8, strided<[?]>>
memref.memory_space_cast %n : memref<?xi8> to memref<?xi8, 3>
memref.memory_space_cast %n : memref<?xi8> to memref<2xi8, 3>
memref.cast %far : memref<?xi8, 3> to memref<2xi8>; memref.copy %far, %n : memref<?xi8, 3> to memref<?xi8>
memref.subview %far[0] [1] [1] : memref<?xi8, 3> to memref<1xi8, strided<[1]>, 3>
memref.subview %far[0] [1] [1] : memref<?xi8, 3> to memref<1xi8, strided<[1]>>
memref.extract_strided_metadata %far : memref<?xi8, 3> -> memref<i8, 3>, index, index, index
memref.view %n[%i][%i] : memref<?xi8> to memref<?x2xf32>; memref.view %n[%i][] : memref<?xi8> to memref<?xf32>
memref.view %m[%i][] : memref<2x3xi8> to memref<f32>; memref.view %far[%i][] : memref<?xi8, 3> to memref<f32>
memref.transpose %m (i, j) -> (j, i) : memref<2x3xi8> to memref<3x2xi8, strided<[1, 3]>>
memref.transpose %m (i, j) -> (j, i) : memref<2x3xi8> to memref<3x2xi8>
memref.transpose %m (i, j) -> (j, j) : memref<2x3xi8> to memref<3x3xi8, strided<[1, 1]>>
memref.collapse_shape %s [[0, 1]] : {STRIDED} into memref<6xi8, strided<[2], offset: ?>>
memref.expand_shape %s [[0, 1], [2]] output_shape [2, 1, 3] : {STRIDED} into memref<2x1x3xi8, strided<[8, 8, 2], offset: ?>>
memref.expand_shape %s [[0, 1], [2]] output_shape [2, 1, 3] : {STRIDED} into memref<2x1x3xi8>
memref.reshape %m(%listed) : (memref<2x3xi8>, memref<2xindex>) -> memref<?x2xi8>
memref.reshape %s(%listed) : ({STRIDED}, memref<2xindex>) -> memref<?x2xi8>
tensor.reshape %t(%sizes) : (tensor<2x3xi8>, tensor<2xi32>) -> tensor<3x2xi8>
tensor.reshape %t(%sizes) : (tensor<2x3xi8>, tensor<2xi32>) -> tensor<3x3xi8>
tensor.reshape %t(%sizes) : (tensor<2x3xi8>, tensor<2xi32>) -> tensor<6xi8>
tensor.bitcast %sizes : tensor<2xi32> to tensor<?xf32>; tensor.bitcast %sizes : tensor<2xi32> to tensor<2xf16>
tensor.gather %t[%at] gather_dims([1]) unique : (tensor<2x3xi8>, tensor<4x1xi32>) -> tensor<4x2xi8>
tensor.gather %t[%at] gather_dims([1]) : (tensor<2x3xi8>, tensor<4x1xi32>) -> tensor<4x3xi8>
tensor.scatter %t into %t[%at] scatter_dims([0]) unique : (tensor<2x3xi8>, tensor<2x3xi8>, tensor<4x1xi32>) -> tensor<2x3xi8>
memref.assume_alignment %n, 16 : memref<?xi8>; memref.assume_alignment %n, 3 : memref<?xi8>
memref.prefetch %n[%i], write, locality<2>, instr : memref<?xi8>
memref.atomic_rmw maxu %x, %n[%i] : (i8, memref<?xi8>) -> i8; memref.atomic_rmw addf %x, %n[%i] : (i8, memref<?xi8>) -> i8
memref.generic_atomic_rmw %n[%i] : memref<?xi8> {{ ^b(%old: i8): memref.atomic_yield %old : i8 }}
memref.alloca_scope {{ %a = memref.alloca() : memref<i8> }}
memref.alloca_scope -> (i8) {{ memref.alloca_scope.return %x : i8 }}
linalg.pack %t padding_value(%x : i8) outer_dims_perm = [1, 0] {PACK} = [2] into %tiles : tensor<2x3xi8> -> tensor<2x2x2xi8>
linalg.pack %t {PACK} = [2] into %tiles : tensor<2x3xi8> -> tensor<2x2x2xi8>
linalg.pack %t padding_value(%x : i8) {PACK} = [3] into %tiles : tensor<2x3xi8> -> tensor<2x2x2xi8>
linalg.unpack %tiles {PACK} = [2] into %t : tensor<2x2x2xi8> -> tensor<2x3xi8>
linalg.unpack %tiles {PACK} = [%i] into %t : tensor<2x2x2xi8> -> tensor<2x3xi8>
bufferization.to_tensor %s restrict writable : {STRIDED} to tensor<2x3xi8>
bufferization.to_tensor %n : memref<?xi8> to tensor<?xi4>
bufferization.to_buffer %t read_only : tensor<2x3xi8> to {STRIDED}
bufferization.alloc_tensor(%i) {{memory_space = 1 : i64}} : tensor<?xi8>; bufferization.alloc_tensor() : tensor<?xi8>
bufferization.alloc_tensor() copy(%d) : tensor<?xi8>; bufferization.dealloc_tensor %d : tensor<?xi8>
bufferization.materialize_in_destination %d in %d : (tensor<?xi8>, tensor<?xi8>) -> tensor<?xi8>
bufferization.materialize_in_destination %d in restrict writable %n : (tensor<?xi8>, memref<?xi8>) -> ()
bufferization.materialize_in_destination %d in %n : (tensor<?xi8>, memref<?xi8>) -> ()
bufferization.clone %n : memref<?xi8> to memref<2xi8>; bufferization.dealloc
bufferization.dealloc (%n, %m : memref<?xi8>, memref<2x3xi8>) if (%b, %b) retain (%n : memref<?xi8>)
bufferization.dealloc (%n : memref<?xi8>) if (%b, %b)
"""  # noqa: E501


def test_the_ops_are_accepted_and_printed_as_by_mlir_opt():
    ops = (each.strip() for each in re.split("[;\n]", OPS.strip()))
    texts = [f"{GLOBALS}func.func @f({ARGUMENTS}) {{\n  {op}\n  return\n}}" for op in ops]
    assert disagreements(texts) == []


def test_each_named_op_has_the_maps_and_the_body_that_mlir_gives_it():
    functions = []
    for name, definition in definitions(Language.MLIR).items():
        if name.startswith("linalg.") and "%out" in (op := "".join(definition.specimens)):
            if "_n" in name and (count := len(getattr(definition.form, "space", ()))):
                strides, dilations = [2, 3, 4][:count], [5, 6, 7][:count]
                steps = f"strides = dense<{strides}> : T, dilations = dense<{dilations}> : T"
                op = op.replace(" ins", f" {{{steps}}} ins".replace("T", f"tensor<{count}xi64>"))
            *types, _ = re.findall(r"tensor<[1x]*[if]\d+>", op.partition("ins(")[2])
            given = [f"%in{at}: {type}" for at, type in enumerate(types[:-1])]
            header = f"func.func @{name}({', '.join(given)}, %out: {types[-1]}) -> {types[-1]}"
            functions.append(f"{header} {{\n  %r = {op}\n  return %r : {types[-1]}\n}}")
    text = "\n".join(functions)
    assert len(functions) > 60 and disagreements([text]) == []

    def maps(text):
        # The generic form spells out each body, and is read only if that is the one we imply.
        read = ukernel.parse(text)._module.functions.values()
        return [maps_of(next(function.body.walk())) for function in read]

    assert maps(text) == maps(mlir_opt(text, "--linalg-generalize-named-ops"))
    assert maps(text) == maps(mlir_opt(text, "--mlir-print-op-generic"))


PRINTING = """
func.func @show(%t: tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %t, %c0 : tensor<?xi32>
  scf.for %i = %c0 to %n step %c1 {
    %x = tensor.extract %t[%i] : tensor<?xi32>
    vector.print %x : i32
  }
  return
}"""
PROGRAM = """
memref.global "private" constant @table : memref<2x3xi32> = dense<[[1, 2, 3], [4, 5, 6]]>
memref.global "private" @count : memref<i32> = dense<7>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %nine = arith.constant 9 : i32
  %table = memref.get_global @table : memref<2x3xi32>
  %count = memref.get_global @count : memref<i32>
  %old = memref.atomic_rmw addi %nine, %count[] : (i32, memref<i32>) -> i32
  %sum = memref.generic_atomic_rmw %count[] : memref<i32> {
  ^b(%a: i32):
    %twice = arith.addi %a, %a : i32
    memref.atomic_yield %twice : i32
  }
  %last = memref.load %count[] : memref<i32>
  vector.print %old : i32
  vector.print %sum : i32
  vector.print %last : i32

  %turned = memref.transpose %table (i, j) -> (j, i) : memref<2x3xi32> to TURNED
  %column = memref.subview %turned[1, 0] [1, 2] [1, 1] : TURNED to COLUMN
  %line = memref.collapse_shape %column [[0, 1]]
      : COLUMN into memref<2xi32, strided<[3], offset: 1>>
  %five = memref.load %line[%c1] : memref<2xi32, strided<[3], offset: 1>>
  vector.print %five : i32

  %bytes = memref.alloc() : memref<12xi8>
  %words = memref.view %bytes[%c4][] : memref<12xi8> to memref<2xi32>
  memref.store %nine, %words[%c0] : memref<2xi32>
  %byte = memref.load %bytes[%c4] : memref<12xi8>
  vector.print %byte : i8

  %t = bufferization.to_tensor %table restrict : memref<2x3xi32> to tensor<2x3xi32>
  %tiles = tensor.empty() : tensor<2x2x2xi32>
  %packed = linalg.pack %t padding_value(%nine : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1]
      inner_tiles = [2] into %tiles : tensor<2x3xi32> -> tensor<2x2x2xi32>
  %eight = arith.constant dense<8> : tensor<1xindex>
  %flat = tensor.reshape %packed(%eight) : (tensor<2x2x2xi32>, tensor<1xindex>) -> tensor<?xi32>
  call @show(%flat) : (tensor<?xi32>) -> ()
  %plain = tensor.empty() : tensor<4x2xi32>
  %unpacked = linalg.unpack %packed inner_dims_pos = [0] inner_tiles = [2] into %plain
      : tensor<2x2x2xi32> -> tensor<4x2xi32>
  %again = tensor.reshape %unpacked(%eight) : (tensor<4x2xi32>, tensor<1xindex>) -> tensor<?xi32>
  call @show(%again) : (tensor<?xi32>) -> ()
  return
}""".replace("TURNED", "memref<3x2xi32, strided<[1, 3]>>").replace(
    "COLUMN", "memref<1x2xi32, strided<[1, 3], offset: 1>>"
)
# No pass of mlir-opt lowers the tiles, but its transform dialect can.
UNTILE = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %p = transform.structured.match ops{["linalg.pack"]} in %root : (ANY) -> OP<"linalg.pack">
    transform.structured.lower_pack %p : (OP<"linalg.pack">)
        -> (OP<"tensor.pad">, OP<"tensor.expand_shape">, OP<"linalg.transpose">)
    %u = transform.structured.match ops{["linalg.unpack"]} in %root : (ANY) -> OP<"linalg.unpack">
    transform.structured.lower_unpack %u : (OP<"linalg.unpack">) -> (OP<"tensor.empty">,
        OP<"linalg.transpose">, OP<"tensor.collapse_shape">, OP<"tensor.extract_slice">)
    transform.yield
  }
}""".replace("ANY", "!transform.any_op").replace("OP<", "!transform.op<")


def test_the_ops_compute_what_machine_code_does():
    (behavior,) = ukernel.parse(PROGRAM + PRINTING)["main"].behaviors()[()]
    lowered = mlir_opt(PROGRAM + PRINTING + UNTILE, "--transform-interpreter")
    lowered = lowered[: lowered.index("  module attributes")] + "}"
    lowered = mlir_opt(
        lowered, "--one-shot-bufferize=bufferize-function-boundaries", "--memref-expand"
    )
    assert [str(event.arguments[0]) for event in behavior.events] == printed_by_runner(lowered)


def ending(body, inputs, before=""):
    program = ukernel.parse(f"{before}\nfunc.func @f(%i: index) {{\n{body}\nreturn\n}}")
    (behavior,) = program.behaviors({"i": inputs})[inputs]
    return str(behavior)


VIEWED = """%bytes = memref.alloc() : memref<8xi8>
%word = memref.view %bytes[%i][] : memref<8xi8> to memref<i32>
%x = memref.load %word[] : memref<i32>"""
JOINED = """%all = memref.alloc() : memref<2x2xi8>
%some = memref.subview %all[0, 0] [2, %i] [1, 1] : memref<2x2xi8> to memref<2x?xi8, strided<[2, 1]>>
%row = memref.collapse_shape %some [[0, 1]]
    : memref<2x?xi8, strided<[2, 1]>> into memref<?xi8, strided<[?]>>"""
FREED = """%a = memref.alloc() : memref<i8>
%other = memref.alloc() : memref<i8>
%yes = arith.constant true
%is_kept = arith.index_cast %i : index to i1
%kept = arith.select %is_kept, %a, %other : memref<i8>
bufferization.dealloc (%a, %a : memref<i8>, memref<i8>) if (%yes, %yes) retain (%kept : memref<i8>)
%x = memref.load %a[] : memref<i8>"""
SCATTERED = """%c0 = arith.constant 0 : index
%at = tensor.from_elements %c0, %i : tensor<2x1xindex>
%t = tensor.empty() : tensor<2xi8>
tensor.scatter %t into %t[%at] scatter_dims([0]) unique
    : (tensor<2xi8>, tensor<2xi8>, tensor<2x1xindex>) -> tensor<2xi8>"""
TILED = """%t = tensor.empty(%i) : tensor<?xi8>
%tiles = tensor.empty() : tensor<2x2xi8>
linalg.pack %t inner_dims_pos = [0] inner_tiles = [2] into %tiles
    : tensor<?xi8> -> tensor<2x2xi8>"""


@pytest.mark.parametrize(
    ("body", "good", "bad", "reason"),
    [
        (VIEWED, 4, 2, "not aligned"),
        (VIEWED, 0, 8, "out of bounds"),
        (JOINED, 1, 3, "out of bounds"),
        (JOINED.replace("2x2x", "2x3x").replace("[2, 1]", "[3, 1]"), 3, 2, "gaps"),
        (FREED, 1, 0, "freed"),
        (SCATTERED, 1, 0, "not unique"),
        (TILED, 4, 3, "incomplete"),
        (TILED, 4, 2, "do not fit"),
    ],
    ids=lambda each: each if isinstance(each, str) and "\n" not in each else "",
)
def test_what_is_undefined(body, good, bad, reason):
    assert ending(body, good) == "returns"
    assert reason in ending(body, bad)


def test_a_global_is_state_that_the_caller_sees():
    def program(header, number):
        return ukernel.parse(f"""memref.global {header} @g : memref<i8> = dense<1>
func.func @f() {{
  %m = memref.get_global @g : memref<i8>
  %x = arith.constant {number} : i8
  memref.store %x, %m[] : memref<i8>
  return
}}""")

    assert ukernel.check(program("", 2), program("", 2)).verdict == "refines"
    assert ukernel.check(program("", 2), program("", 3)).verdict == "wrong"
    assert "a store to a constant" in str(*program("constant", 2).behaviors()[()])


@pytest.mark.parametrize(
    ("header", "verdict"),
    [("constant @g : memref<i8> = dense<1>", "refines"), ("@g : memref<i8> = dense<1>", "wrong")],
)
def test_only_a_constant_global_is_sure_to_hold_its_initial_value(header, verdict):
    text = f"""memref.global {header}
func.func @src() -> i8 {{
  %m = memref.get_global @g : memref<i8>
  %x = memref.load %m[] : memref<i8>
  return %x : i8
}}
func.func @tgt() -> i8 {{
  %x = arith.constant 1 : i8
  return %x : i8
}}"""
    assert ukernel.check(ukernel.parse(text)).verdict == verdict
