"""On tensors and memrefs, the verifier accepts and rejects what mlir-opt does."""

import random
import re
from dataclasses import replace
from itertools import product

import pytest

from mlir_oracle import disagreements, mlir_opt_each, reprint
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.slices import Slice, layout_of, sliced_memref, sliced_tensor
from ukernel.ir.types import I8, MemRefType, Strided, TensorType


def function(op, a="i8", b="i8"):
    """In `op`, A and B stand for the types of %a and %b."""
    op = re.sub(r"\b[AB]\b", lambda match: str(a if match[0] == "A" else b), op)
    return f"func.func @f(%a: {a}, %b: {b}, %x: i8, %i: index) {{\n  {op}\n  return\n}}"


TYPES = """i8 vector<2xi8> !shape.shape tensor<i8> tensor<2xi8> tensor<?xi8> tensor<3xi8>
    tensor<2xi4> tensor<2x?xi8> tensor<0xi8> memref<i8> memref<2xi8> memref<?xi8> memref<3xi8>
    memref<2xi4> memref<2x?xi8> memref<2xi8,strided<[1]>> memref<2xi8,strided<[0],offset:1>>
    """.split()  # noqa: SIM905
ON_ONE_TYPE = """
tensor.empty() : A; tensor.empty(%i) : A; tensor.empty(%x) : A; tensor.splat %x : A
tensor.splat %x[%i] : A; tensor.from_elements %x, %x : A; tensor.from_elements %x : A
tensor.extract %a[] : A; tensor.extract %a[%i] : A; tensor.insert %x into %a[%i, %i] : A
tensor.insert %x into %a[%i] : A; tensor.dim %a, %i : A; memref.dim %a, %i : A
memref.alloc() : A; memref.alloca(%i) : A; memref.alloc()[%i] : A; memref.dealloc %a : A
memref.alloc() {alignment = 3} : A; memref.alloca() {alignment = 8 : i32} : A
memref.load %a[%i] : A; memref.load %a[%x] : A; memref.store %x, %a[] : A
memref.store %i, %a[%i] : A; arith.addi %a, %a : A; arith.cmpi eq, %a, %a : A; ub.poison : A
tensor.rank %a : A; memref.rank %a : A; shape.shape_eq %a, %a : A, A
memref.extract_strided_metadata %a : A -> memref<i8>, index, index, index
index.casts %a : A to index; index.castu %a : A to tensor<2xindex>
"tensor.extract"(%a, %i) : (A, index) -> i8; "memref.store"(%x, %a) : (i8, A) -> ()
"tensor.insert"(%x, %a, %i) : (i8, A, index) -> tensor<2xi8>; "memref.load"() : () -> A
"""
ON_TWO_TYPES = """
tensor.cast %a : A to B; memref.cast %a : A to B; memref.copy %a, %b : A to B
memref.realloc %a : A to B; memref.realloc %a(%i) : A to B
"""


def listed(text):
    return [each.strip() for each in re.split("[;\n]", text.strip())]


def test_each_op_on_each_type():
    texts = [function(op, type) for op, type in product(listed(ON_ONE_TYPE), TYPES)]
    assert disagreements(texts) == []


@pytest.mark.parametrize("op", listed(ON_TWO_TYPES))
def test_each_pair_of_types(op):
    types = [type for type in TYPES if type.startswith(op[:6])] + ["i8"]
    assert disagreements([function(op, a, b) for a, b in product(types, repeat=2)]) == []


SHAPES = ("", "1x", "4x", "?x", "1x1x", "2x2x", "?x2x")
RESHAPES = """
K.collapse_shape %a [] : A into B; K.collapse_shape %a [[0, 1]] : A into B
K.collapse_shape %a [[1], [0]] : A into B; K.expand_shape %a [] output_shape [1] : A into B
K.expand_shape %a [[0, 1]] output_shape [2, 2] : A into B
K.expand_shape %a [[0, 1]] output_shape [%i, 2] : A into B
"""
ENLARGEMENTS = """
tensor.pad %a low[1] high[2] { ^b(%j: index): tensor.yield %x : i8 } : A to B
tensor.pad %a low[%i, 0] high[0, 0] { ^b(%j: index, %k: index): tensor.yield %x : i8 } : A to B
tensor.concat dim(0) %a, %b : (A, B) -> tensor<?xi8>; tensor.concat dim(1) %a, %a : (A, A) -> B
"""


def test_each_change_of_shape():
    ops = [op.replace("K", kind) for op in listed(RESHAPES) for kind in ("tensor", "memref")]
    texts = [
        function(op, f"{op[:6]}<{a}i8>", f"{op[:6]}<{b}i8>")
        for op, a, b in product(ops + listed(ENLARGEMENTS), SHAPES, SHAPES)
    ]
    # MLIR lets some through on tensors that make no sense, and those are not modeled.
    assert [each for each in disagreements(texts) if not each.endswith("is not modeled.")] == []


class Dice(random.Random):
    def extents(self, rank, *choices):
        return tuple(self.choice(choices) for _ in range(rank))

    def memref(self, rank):
        shape = self.extents(rank, None, 0, 1, 1, 2, 4, 4, 4)
        layout = Strided(self.extents(rank, None, 0, 1, 1, 4, -1), self.choice([0, 2, None]))
        return MemRefType(shape, I8, self.choice([None, layout]))

    def slice(self, rank):
        return Slice(
            self.extents(rank, *[None, 0, 0, 0, 1] * 4, 3, 4, -1),
            self.extents(rank, *[None, 1, 1, 2] * 4, 0, 4, -1),
            self.extents(rank, None, 1, 1, 1, 2, 0, -1),
        )

    def dropped(self, slice):
        return [axis for axis, size in enumerate(slice.sizes) if size == 1 and self.random() < 0.5]

    def nudged(self, type):
        """Mostly the type itself, or else one that is nearly it."""
        shape = tuple(size and abs(size) for size in type.shape)
        type = replace(type, shape=shape)
        changes = [{"shape": shape[::-1]}, {"shape": self.extents(len(shape), None, 1, 2)}]
        if isinstance(type, MemRefType):
            strides, offset = layout_of(type).strides, layout_of(type).offset
            others = [None, Strided(strides[::-1], offset), Strided(strides, None)]
            changes += [{"layout": each} for each in [*others, Strided((None,) * len(shape))]]
        return replace(type, **self.choice(changes)) if self.random() < 0.4 else type


def written(slice):
    return [str(entries).replace("'", "") for entries in slice.filled(["%i"] * 9)]


def extraction(dice, rank):
    whole, slice = TensorType(dice.memref(rank).shape, I8), dice.slice(rank)
    part = dice.nudged(sliced_tensor(whole, slice, dice.dropped(slice)))
    op = dice.choice(["extract_slice %a{} : A to B", "insert_slice %b into %a{} : B into A"])
    return function("tensor." + op.format("".join(written(slice))), whole, part)


def subview(dice, rank):
    whole, slice = dice.memref(rank), dice.slice(rank)
    part = dice.nudged(sliced_memref(whole, slice, dice.dropped(slice)))
    return function(f"memref.subview %a{''.join(written(slice))} : A to B", whole, part)


def reinterpretation(dice, rank):
    slice = dice.slice(rank)._replace(offsets=dice.slice(1).offsets)
    made = dice.nudged(MemRefType(slice.sizes, I8, Strided(slice.strides, *slice.offsets)))
    op = "memref.reinterpret_cast %a to offset: {}, sizes: {}, strides: {} : A to B"
    return function(op.format(*written(slice)), dice.memref(1), made)


def cast(dice, rank):
    before = dice.memref(rank)
    return function("memref.cast %a : A to B", before, dice.nudged(dice.nudged(before)))


@pytest.mark.parametrize("make", [extraction, subview, reinterpretation, cast])
def test_random_slices_and_casts(make):
    dice = Dice(0)
    texts = [make(dice, dice.choice([0, 1, 1, 2, 2, 3, 3, 3])) for _ in range(300)]
    assert 10 < mlir_opt_each(texts).count(None) < 250
    assert disagreements(texts) == []


FOUR = "tensor<4xi8>"


@pytest.mark.parametrize(
    ("op", "words"),
    [
        ("tensor.extract_slice %a[6][1][1] : A to tensor<1xi8>", "offset 6 lies outside"),
        ("tensor.extract_slice %a[1][3][2] : A to tensor<3xi8>", "last position, 5, lies outside"),
        ("tensor.extract_slice %a[0][2][1] : A to tensor<?xi8>", "has the type tensor<2xi8>;"),
        ("tensor.extract_slice %a[0, 0][2][1] : A to A", "must be a list of 1, not of 2"),
        ("tensor.extract %a[0] : A", "make this one with arith.constant first"),
        ("tensor.extract %a[] : A", "an index for each dimension of tensor<4xi8>: 1, not 0"),
        ("memref.load %a[%i] : A", "needs a memref here, not tensor<4xi8>"),
        ("tensor.extrct %a[%i] : A", "Did you mean tensor.extract?"),
    ],
)
def test_a_rejection_says_why(op, words):
    with pytest.raises(InvalidProgram, match=re.escape(words)) as caught:
        reprint(function(op, FOUR))
    assert caught.value.position.line == 2


def test_a_valid_attribute_without_a_meaning_is_not_modeled():
    text = function("memref.load %a[%i] {alignment = 8} : A", "memref<2xi8>")
    assert all(mlir_opt_each([text]))
    with pytest.raises(NotModeled):
        reprint(text)
