"""Every pass picks the dialect of a new op by one rule."""

import pytest

import ukernel
from ukernel.ir.nodes import Value
from ukernel.ir.types import I8, I64, INDEX, MemRefType, TensorType, VectorType
from ukernel.rewriting.ops import OpBuilder, new_op
from ukernel.rewriting.spelling import spell

TENSOR, MEMREF = TensorType((2,), I8), MemRefType((2,), I8)
PLACES = {
    "arith": "func.func @f(%x: i8) { %r = arith.addi %x, %x : i8 \n return }",
    "index": "func.func @f(%x: index) { %r = index.add %x, %x \n return }",
    "llvm": "func.func @f(%x: i8) { %r = llvm.add %x, %x : i8 \n return }",
    "func": "func.func @f() { return }",
    "ub in llvm.func": "llvm.func @f() { %p = ub.poison : i8 \n llvm.return }",
    "spirv": 'spirv.func @f() "None" { spirv.Return }',
    "LLVM IR": "define void @f() { ret void }",
}


def first_op(place):
    return ukernel.parse(PLACES[place])._function.body.entry.ops[0]


@pytest.mark.parametrize(
    ("place", "meaning", "type", "spelling"),
    [
        ("arith", "mul", I8, "arith.muli"),
        ("arith", "mul", INDEX, "arith.muli"),
        ("arith", "freeze", I8, "llvm.freeze"),
        ("arith", "poison", I8, "ub.poison"),
        ("index", "mul", INDEX, "index.mul"),
        ("index", "mul", I64, "arith.muli"),
        ("index", "constant", INDEX, "arith.constant"),
        ("llvm", "mul", I8, "llvm.mul"),
        ("llvm", "mul", INDEX, "arith.muli"),
        ("llvm", "mul", TENSOR, "arith.muli"),
        ("llvm", "mul", VectorType((2, 2), I8), "arith.muli"),
        ("llvm", "poison", MEMREF, "ub.poison"),
        ("func", "mul", I8, "arith.muli"),
        ("func", "dim", TENSOR, "tensor.dim"),
        ("func", "dim", MEMREF, "memref.dim"),
        ("ub in llvm.func", "mul", I8, "llvm.mul"),
        ("ub in llvm.func", "poison", I8, "ub.poison"),
        ("spirv", "mul", I8, "spirv.IMul"),
        ("LLVM IR", "mul", I8, "mul"),
    ],
)
def test_both_ways_to_build_an_op_agree(place, meaning, type, spelling):
    near, operand = first_op(place), Value(type)
    assert OpBuilder(near).draft(meaning, operand).spelling == spelling
    assert new_op(near, meaning, [operand], [type]).spelling == spelling


def test_a_type_that_no_op_takes_is_refused():
    with pytest.raises(ukernel.InvalidRequest, match="no op for freeze on index"):
        spell(first_op("arith"), "freeze", [INDEX])


@pytest.mark.parametrize("name", ["andi", "arith.andi"])
def test_a_spelling_is_not_taken_for_a_meaning(name):
    with pytest.raises(ukernel.InvalidRequest, match=r"none is called .*andi\. Did you mean and\?"):
        spell(first_op("arith"), name, [I8])
