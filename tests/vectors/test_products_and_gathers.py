"""Contractions, scans and gathers, against what NumPy computes."""

import numpy as np
import pytest

import ukernel

A, B, C = (
    np.array([[1, -2, 3], [4, 5, -6]]),
    np.array([[7, 8], [-9, 1], [2, 3]]),
    np.eye(2, dtype=int),
)
ROW, ON, AT = np.array([5, 6, 7]), np.array([1, 0, 1]), np.array([1, 9, -1])
_MATMUL = """vector.contract {indexing_maps = [affine_map<(i, j, k) -> (i, k)>,
    affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<KIND>} %a, %b, %c
    : vector<2x3xi8>, vector<3x2xi8> into vector<2x2xi16>"""
_SCAN = "%r, %last = vector.scan <add>, %a, %row {{inclusive = {}, reduction_dim = 0}} : {}"
_SCAN_TYPES = "vector<2x3xi8>, vector<3xi8>"
_MASKED = "memref<3xi8>, vector<3xi1>, vector<3xi8>"
_INDEXED = "memref<3xi8>, vector<3xi8>, vector<3xi1>, vector<3xi8>"
_READ_BACK = "\n%r = vector.load %m[%c0] : memref<3xi8>, vector<3xi8>"


def constant(name, array, bits=8):
    type = f"vector<{'x'.join(map(str, array.shape))}xi{bits}>"
    return f"%{name} = arith.constant dense<{array.tolist()}> : {type}\n", type


def function(body, type):
    given = [("a", A), ("b", B), ("c", C, 16), ("row", ROW), ("on", ON, 1), ("at", AT)]
    start = "".join(constant(*each)[0] for each in [*given, ("held", ROW * 10)])
    start += """%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %m = memref.alloca() : memref<3xi8>
        vector.store %held, %m[%c0] : memref<3xi8>, vector<3xi8>"""
    return ukernel.parse(f"func.func @f() -> {type} {{\n{start}\n{body}\nreturn %r : {type}\n}}")


@pytest.mark.parametrize(
    ("body", "expected", "bits"),
    [
        ("%r = " + _MATMUL.replace("KIND", "add"), A @ B + C, 16),
        ("%r = " + _MATMUL.replace("KIND", "maxsi"), np.maximum((A[..., None] * B).max(1), C), 16),
        (
            "%k = vector.constant_mask [2, 2, 1] : vector<2x2x3xi1>\n%r = vector.mask %k { "
            + _MATMUL.replace("KIND", "add")
            + " } : vector<2x2x3xi1> -> vector<2x2xi16>",
            A[:, :1] @ B[:1] + C,
            16,
        ),
        ("%r = vector.outerproduct %row, %at : vector<3xi8>, vector<3xi8>", np.outer(ROW, AT), 8),
        (_SCAN.format("true", _SCAN_TYPES), A.cumsum(0), 8),
        (_SCAN.format("false", _SCAN_TYPES), np.array([ROW, ROW + A[0]]), 8),
        (
            f"%r = vector.gather %m[%c1][%at], %on, %row : {_INDEXED} into vector<3xi8>",
            [70, 6, 50],
            8,
        ),
        (f"vector.scatter %m[%c1][%at], %on, %row : {_INDEXED}" + _READ_BACK, [7, 60, 5], 8),
        (
            f"%r = vector.expandload %m[%c1], %on, %row : {_MASKED} into vector<3xi8>",
            [60, 6, 70],
            8,
        ),
        (f"vector.compressstore %m[%c1], %on, %row : {_MASKED}" + _READ_BACK, [50, 5, 7], 8),
    ],
)
def test_the_result_before_and_after_printing(body, expected, bits):
    answer, type = constant("r", np.array(expected), bits)
    program = function(body, type)
    for source in (program, program.apply("cse")):
        assert ukernel.check(function(answer, type), source).verdict == "refines"


def test_a_scatter_to_one_place_twice_is_ub():
    twice = constant("same", np.array([1, 0, 1]))[0]
    body = twice + f"vector.scatter %m[%c0][%same], %on, %row : {_INDEXED}" + _READ_BACK
    assert "two lanes of a scatter" in repr(function(body, "vector<3xi8>").behaviors())
