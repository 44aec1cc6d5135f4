"""The text of vector ops: we accept, reject and print what mlir-opt does."""

from pathlib import Path

import pytest

from mlir_oracle import disagreements, reprint
from ukernel.ir.errors import InvalidProgram, NotModeled

ARGUMENTS = """%a: i8, %f: f32, %c: i1, %i: index, %z: vector<i8>, %v1: vector<1xi8>,
  %v: vector<4xi8>, %w: vector<2x4xi8>, %vf: vector<4xf32>, %vi: vector<4xindex>, %k1: vector<1xi1>,
  %k: vector<4xi1>, %kk: vector<2x4xi1>, %kt: vector<4x2xi1>, %m0: memref<i8>, %m: memref<8xi8>,
  %mm: memref<4x6xi8>, %ms: memref<8xi8, strided<[2]>>, %t: tensor<?xi8>"""


def body(op):
    return f"func.func @f({ARGUMENTS}) {{\n  {op}\n  return\n}}"


def printed(op):
    return reprint(body(op)).splitlines()[1].strip()


def test_we_accept_and_reject_what_mlir_opt_does():
    ops = (Path(__file__).parent / "vector_ops.txt").read_text().splitlines()
    assert disagreements(list(map(body, ops))) == []


@pytest.mark.parametrize(
    ("older", "expected"),
    [
        ("vector.splat %a : vector<4xi8>", "vector.broadcast %a : i8 to vector<4xi8>"),
        (
            "vector.extractelement %v[%i : index] : vector<4xi8>",
            "vector.extract %v[%i] : i8 from vector<4xi8>",
        ),
        (
            "vector.insertelement %a, %z[] : vector<i8>",
            "vector.insert %a, %z[] : i8 into vector<i8>",
        ),
        ("vector.insertelement %a, %v[%a : i8] : vector<4xi8>",) * 2,
    ],
)
def test_an_older_op_prints_as_its_successor_where_it_can(older, expected):
    assert printed(f"%r = {older}") == f"%r = {expected}"


@pytest.mark.parametrize(
    ("op", "error", "words"),
    [
        ("vector.extractelement %w[%i : index] : vector<2x4xi8>", InvalidProgram, "one row"),
        ("vector.extractelement %v[%f : f32] : vector<4xi8>", InvalidProgram, "on integers"),
        ("vector.splat %a, %a : vector<4xi8>", InvalidProgram, "must have 1 operand"),
        ("vector.load %m[%i] {alignment = 4} : memref<8xi8>, vector<4xi8>", NotModeled, "align"),
    ],
)
def test_refusals(op, error, words):
    with pytest.raises(error, match=words):
        printed(op)
