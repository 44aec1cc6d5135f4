"""The ops of arith and math on floats, vectors and tensors, against mlir-opt."""

import pytest

from mlir_oracle import disagreements, reprint
from ukernel.dialects.common.floats import PREDICATES
from ukernel.ir.errors import InvalidProgram, NotModeled

SHAPES = ["{}", "vector<2x3x{}>", "vector<{}>", "tensor<?x2x{}>"]
BINARY = "addf subf mulf divf remf minimumf maximumf minnumf maxnumf"
UNARY = "absf sqrt floor ceil trunc round roundeven absi ctpop ctlz cttz"
CASTS = "extf truncf sitofp uitofp fptosi fptoui bitcast trunci extui extsi index_cast"


def function(type, line):
    return f"func.func @f(%a: {type}, %b: {type}) {{\n  {line}\n  return\n}}"


def test_ops_of_one_type():
    ops = [f"arith.{name} %a, %b" for name in f"{BINARY} addi shli".split()]
    ops += [f"math.{name} %a" for name in UNARY.split()]
    ops += ["arith.negf %a", "math.copysign %a, %b", "math.fma %a, %b, %a"]
    ops += ["arith.cmpf olt, %a, %b", "arith.cmpi slt, %a, %b"]
    types = [shape.format(element) for shape in SHAPES for element in ("f16", "i8", "index")]
    texts = [function(type, f"%r = {op} : {type}") for op in ops for type in types]
    assert disagreements(texts) == []


def test_casts():
    elements = ["f16", "f32", "i16", "i32", "index"]
    pairs = [(s.format(a), s.format(b)) for s in SHAPES[::3] for a in elements for b in elements]
    pairs += [("vector<2xf16>", to) for to in ("f32", "i32", "vector<3xf32>", "tensor<2xi16>")]
    pairs += [("vector<2xi16>", "vector<2xi32>"), ("tensor<2xi16>", "tensor<?xi32>")]
    texts = [
        function(before, f"%r = arith.{cast} %a : {before} to {after}")
        for cast in CASTS.split()
        for before, after in pairs
    ]
    assert disagreements(texts) == []


def test_flags_and_predicates():
    flags = ["nnan", "ninf, nnan", "nsz,arcp", "reassoc,contract,afn", "fast", "none", "", "nsw"]
    ops = ["arith.addf %a, %b", "arith.cmpf une, %a, %b", "math.sqrt %a"]
    lines = [f"{op} fastmath<{flag}> : f32" for op in ops for flag in flags]
    lines += [f"arith.cmpf {predicate}, %a, %b : f32" for predicate in [*PREDICATES, "eq"]]
    lines += [
        "arith.extf %a fastmath<nnan> : f32 to f64",
        "arith.truncf %a fastmath<fast> : f32 to f16",
        "arith.fptosi %a fastmath<nnan> : f32 to i8",
        "arith.addf nnan %a, %b : f32",
        "arith.addf %a, %b overflow<nsw> : f32",
        "arith.addf %a, %b {fastmath = #arith.fastmath<ninf>} : f32",
    ]
    assert disagreements([function("f32", f"%r = {line}") for line in lines]) == []


def test_integer_ops_with_two_results():
    type = "vector<2xi8>"
    lines = [f"arith.addui_extended %a, %b : {type}, {flag}" for flag in ("vector<2xi1>", "i1")]
    lines.append(f"arith.mulsi_extended %a, %b : {type}")
    assert disagreements([function(type, f"%r:2 = {line}") for line in lines]) == []


def test_a_misplaced_flag_is_explained():
    with pytest.raises(InvalidProgram, match="after its operands, as fastmath<nnan>"):
        reprint(function("f32", "%r = arith.addf nnan %a, %b : f32"))


def test_only_rounding_to_the_nearest_is_modeled():
    text = function("f32", "%r = arith.truncf %a MODE : f32 to f16")
    assert "truncf %a : f32 to f16" in reprint(text.replace("MODE", "to_nearest_even"))
    for mode in ("downward", "{roundingmode = 1 : i32}"):
        with pytest.raises(NotModeled, match="the rounding mode downward"):
            reprint(text.replace("MODE", mode))
