"""linalg and shape ops: we reject what mlir-opt rejects, and print the rest so that it agrees."""

import random

import pytest

from mlir_oracle import disagreements, reprint
from ukernel.ir.errors import InvalidProgram, NotModeled

TYPES = {
    "a": "tensor<2x3xi8>",
    "b": "tensor<3x2xi8>",
    "c": "tensor<2x2xi32>",
    "d": "tensor<?x?xi8>",
    "v": "tensor<3xi8>",
    "w": "tensor<2xi8>",
    "q": "tensor<?xi8>",
    "z": "tensor<i8>",
    "p": "tensor<3xi1>",
    "f": "tensor<3xf32>",
    "g": "tensor<2x2xf64>",
    "e": "tensor<3xindex>",
    "m": "memref<3xi8>",
    "n": "memref<?xi8, strided<[2]>>",
    "s": "i8",
    "k": "i1",
    "i": "index",
    "l": "vector<3xi8>",
    "h": "!shape.shape",
    "t": "!shape.witness",
}
ALIASES = """#id = affine_map<(i) -> (i)>
#maps = [#id, #id]
#trait = {indexing_maps = #maps, iterator_types = ["parallel"]}
"""


def function(op):
    arguments = ", ".join(f"%{name}: {type}" for name, type in TYPES.items())
    return f"{ALIASES}func.func @f({arguments}) {{\n  {op}\n  return\n}}"


def typed(names):
    return f"{', '.join('%' + name for name in names)} : {', '.join(map(TYPES.get, names))}"


def operands(ins, outs):
    return " ".join(f"{w}({typed(names)})" for w, names in (("ins", ins), ("outs", outs)) if names)


def named(op, ins, outs):
    return f"linalg.{op} {operands(ins, outs)}" + arrow(outs)


def arrow(outs):
    tensors = [TYPES[name] for name in outs if TYPES[name].startswith("tensor")]
    return f" -> ({', '.join(tensors)})" if tensors else ""


def generic(loops, results, ins, outs, body=""):
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({each})>" for each in results)
    iterators = ", ".join('"parallel"' for _ in loops)
    arguments = ", ".join(f"%x{at}: i8" for at in range(len(ins + outs)))
    given = f"{', '.join(['%x0'] * len(outs))} : {', '.join(['i8'] * len(outs))}" if outs else ""
    return (
        f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} "
        f"{operands(ins, outs)} {{\n^bb0({arguments}):\n{body}\n"
        f"linalg.yield {given}\n}}{arrow(outs)}"
    )


def matmul_with(*results):
    maps = ", ".join(f"affine_map<(i, j, k) -> ({each})>" for each in results)
    return f"matmul indexing_maps = [{maps}]"


UNSIGNED = "{cast = #linalg.type_fn<cast_unsigned>}"
NAMED = [
    *(named("matmul", ins, out) for ins in ("ab", "ba", "aa", "dd", "ad", "a") for out in "cgdv"),
    *(named("copy", source, out) for source in "vpfesmqw" for out in "vpfmn"),
    *(named("fill", source, out) for source in "skzv" for out in "vzdm"),
    *(named("dot", ins, "z") for ins in ("vv", "vw", "vq", "pp", "fv", "ee", "aa")),
    *(named("matvec", ins, "w") for ins in ("av", "bv", "dq")),
    named(f"matmul {UNSIGNED}", "ab", "g"),
    named(f"copy {UNSIGNED}", "f", "v"),
    named(matmul_with("i, k", "j, k", "j, i"), "aa", "c"),
    named(matmul_with("k", "k, j", "i, j"), "vb", "c"),
    named(matmul_with("i, j", "k, j", "i, j"), "dd", "d"),
    named(matmul_with("i, k", "k, j"), "dd", "d"),
    f"linalg.fill {operands('s', 'v')}",
    *(
        f"linalg.transpose {operands(source, out)} permutation = {order}"
        for source, out in ("ab", "aa", "ad", "dd", "vp", "mm")
        for order in ([1, 0], [0, 1], [0], [1, 1], [-1, 0])
    ),
    *(
        f"linalg.broadcast {operands(source, out)} dimensions = {added}"
        for source, out in ("vb", "va", "za", "qd", "qa", "sv")
        for added in ([0], [1], [1, 0], [2], [])
    ),
]
BODIES = [
    *(f"linalg.map {{ arith.subi }} {operands(ins, 'v')}" for ins in ("vv", "v", "vq", "vm")),
    f"linalg.map {{ arith.addf {{fastmath = #arith.fastmath<nnan>}} }} {operands('ff', 'f')}",
    f"linalg.map {{ arith.addi {{overflowFlags = #arith.overflow<nsw>}} }} {operands('mm', 'm')}",
    f"linalg.map {{ arith.cmpi {{predicate = 2}} }} {operands('vv', 'p')}",
    f"linalg.map {{ arith.sitofp }} {operands('v', 'f')}",
    f"linalg.map {{ arith.addf }} {operands('vv', 'v')}",
    f"linalg.map {{ arith.addi }} {operands('vv', 'vv')}",
    f"linalg.map {{ arith.addii }} {operands('vv', 'v')}",
    *(
        f"linalg.map {operands('v', 'v')} (%x: i8, %o: i8) {{ {body} }}"
        for body in (
            "linalg.yield %o : i8",
            "%y = arith.addi %x, %o : i8 linalg.yield %y : i8",
            "linalg.yield %k : i1",
            "linalg.yield",
            "scf.yield %o : i8",
            "%j = linalg.index 0 : index linalg.yield %o : i8",
            "%j = linalg.index 1 : index linalg.yield %o : i8",
            "%j = linalg.index 0 : i8 linalg.yield %o : i8",
            "scf.if %k { %j = linalg.index 0 : index } linalg.yield %o : i8",
            "cf.br ^next ^next: linalg.yield %o : i8",
            "",
        )
    ),
    *(
        f"linalg.reduce {{ arith.subi }} {operands(source, out)} dimensions = {along}"
        for source, out in ("aw", "av", "az", "aa", "dq", "dv", "aq")
        for along in ([0], [1], [0, 1], [1, 0], [0, 0], [2], [])
    ),
    f"linalg.reduce {operands('vv', 'zz')} dimensions = [0] (%x: i8, %y: i8, %o: i8, %r: i8) "
    "{ linalg.yield %x, %r : i8, i8 }",
    f"linalg.generic #trait {operands('m', 'n')} {{ ^b(%x: i8, %y: i8): linalg.yield %x : i8 }}",
    generic("ij", ["i, j", "", "i"], "as", "w", "%j = linalg.index 1 : index"),
    generic("i", ["i"], "v", ""),
    generic("i", ["i", "i", "i"], "v", "vq"),
    generic("i", ["i"], "v", "v"),
    generic("i", ["i", ""], "v", "s"),
    generic("", ["", ""], "z", "z"),
    "%j = linalg.index 0 : index",
    "linalg.matmull",
]
SHAPES = [
    *(
        f"shape.const_shape [1, -2, 3] : {type}"
        for type in (*map(TYPES.get, "hevi"), "tensor<?xindex>")
    ),
    "shape.const_shape [] : tensor<0xindex>",
    "shape.const_shape [2, 2] : tensor<2xindex>",
    *(
        f"shape.shape_of {typed(source)} -> {type}"
        for source in "amlzsh"
        for type in ("!shape.shape", "tensor<?xindex>", "tensor<1xindex>", "tensor<2xi8>")
    ),
    *(
        f"shape.cstr_{kind} {typed(shapes)}"
        for kind in ("eq", "broadcastable")
        for shapes in ("h", "he", "eeh", "hv")
    ),
    *(f'shape.cstr_require %{name}, "a \\"b\\""' for name in "ks"),
    *(f"shape.const_witness {word}" for word in ("true", "false", "1")),
    *(f"shape.assuming_all {uses}" for uses in ("%t", "%t, %t", "%k", "")),
    "shape.assuming %t { }",
    "shape.assuming %k { }",
    "shape.assuming %t -> i8 { }",
    "shape.assuming %t -> (i8, i1) { shape.assuming_yield %s, %k : i8, i1 }",
    "scf.if %k { shape.assuming_yield }",
    "shape.cstr_equal %h : !shape.shape",
    *(
        f"tensor.generate {sizes} {{ ^b(%x: index): tensor.yield %s : i8 }} : {TYPES[made]}"
        for sizes in ("", "%i")
        for made in "vqafm"
    ),
    "tensor.generate { tensor.yield %s : i8 } : tensor<i8>",
]


def random_generics(count):
    pick = random.Random(0).choice
    indices = ["i", "i", "j", "j", "0", "2", "i + j", "1 - i", "i * 2", "j floordiv 2", "j mod 2"]
    for _ in range(count):
        names = [pick("abdvwqzs"), pick("abdvwq")]
        ranks = [TYPES[name].count("x") for name in names]
        yield generic("ij", [", ".join(pick(indices) for _ in range(r)) for r in ranks], *names)


@pytest.mark.parametrize(
    "ops",
    [NAMED, BODIES, SHAPES, list(random_generics(300))],
    ids=["named", "bodies", "shapes", "maps"],
)
def test_we_agree_with_mlir_opt(ops):
    assert disagreements(list(map(function, ops))) == []


def test_an_older_map_gains_the_argument_for_its_outs():
    older = function(f"linalg.map {operands('v', 'v')} (%x: i8) {{ linalg.yield %x : i8 }}")
    assert "(%x: i8, %init: i8) {" in reprint(older)
    assert disagreements([reprint(older)]) == []


def test_shapes_that_cannot_fit_are_named():
    with pytest.raises(InvalidProgram, match="dimension 0 of %a must be 3, not 2"):
        reprint(function(named("matmul", "aa", "d")))


def test_a_named_op_with_another_body_is_not_taken_for_the_usual_one():
    fill = """"linalg.fill"(%s, %m) <{operandSegmentSizes = array<i32: 1, 1>}> ({
      ^b(%x: i8, %o: i8): linalg.yield %o : i8 }) : (i8, memref<3xi8>) -> ()"""
    with pytest.raises(NotModeled, match="unusual body"):
        reprint(function(fill))
