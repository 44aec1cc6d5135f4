"""Machines with another byte order, narrower pointers or a narrower index."""

import pytest

import ukernel
from tools import tool

from .programs import mlir, written


def narrow_index(*functions, before=""):
    layout = "dlti.dl_spec = #dlti.dl_spec<index = 8 : i64>"
    return ukernel.parse(f"{before}module attributes {{{layout}}} {{\n{''.join(functions)}}}")


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("%i = index.sizeof", 8),
        ("%i = arith.constant 258 : index", 2),
        ("%a = index.constant 100; %b = index.add %a, %a; %i = index.add %b, %a", 44),
        ("%a = arith.constant 300 : i64; %i = arith.index_cast %a : i64 to !size", 44),
        ("%a = arith.constant 7 : i8; %i = builtin.unrealized_conversion_cast %a : i8 to index", 7),
        (
            "%z = index.constant 0; %one = index.constant 1; %n = index.constant 259;"
            "%i = scf.for %k = %z to %n step %one iter_args(%s = %z) -> index {;"
            "%t = arith.addi %s, %k : index; scf.yield %t : index; }",
            3,
        ),
    ],
)
def test_an_index_has_the_width_that_the_layout_gives(body, result):
    body += "; %r = index.castu %i : index to i64; return %r : i64"
    program = narrow_index(mlir("() -> i64", body), before="!size = index\n")
    for each in (program, program.apply("fold", "dce")):
        assert written(each.behaviors()[()]) == {f"returns {result}"}


def test_a_narrow_index_is_lowered_to_an_integer_of_its_width():
    body = "%r = arith.muli %a, %a : index; return %r : index"
    program = narrow_index(mlir("(%a: index) -> index", body))
    lowered = program.apply_tool(
        f"{tool('mlir-opt')} --convert-func-to-llvm --convert-arith-to-llvm=index-bitwidth=8"
    )
    assert "llvm.mul" in lowered.text
    assert ukernel.check(program, lowered).verdict == "refines"


def test_shapes_need_an_index_of_64_bits():
    body = "%v = memref.load %m[%i] : memref<2xi8>; return %v : i8"
    program = narrow_index(mlir("(%m: memref<2xi8>, %i: index) -> i8", body))
    assert "an index of 8 bits" in ukernel.check(program, program).reason
