"""Memref arguments may overlap in any way, and a user may say how."""

import pytest

import ukernel
from product.programs import mlir, mlir_pair

FOUR, TWO = "memref<4xi2>", "memref<2xi2>"
THIRD_ON = "memref<2xi2, strided<[1], offset: 2>>"


def swapped_stores(first, first_at, second, second_at):
    indices = "%0 = arith.constant 0 : index; %1 = arith.constant 1 : index"
    indices += "; %2 = arith.constant 2 : index"
    one = f"memref.store %x, %a[{first_at}] : {first}"
    other = f"memref.store %y, %b[{second_at}] : {second}"
    return mlir_pair(
        f"(%a: {first}, %b: {second}, %x: i2, %y: i2)",
        f"{indices}; {one}; {other}; return",
        f"{indices}; {other}; {one}; return",
    )


@pytest.mark.parametrize(
    ("stores", "shown"),
    [
        (("memref<i2>", "", "memref<i2>", ""), "%b = &a[0]"),
        ((FOUR, "%1", TWO, "%1"), "%b = &a[0]"),
        ((TWO, "%1", FOUR, "%1"), "%a = &b[0]"),
        ((FOUR, "%2", "memref<2x2xi2>", "%1, %0"), "%b = &a[0]"),
        ((THIRD_ON, "%0", FOUR, "%2"), "%a = &b[0]"),
        ((FOUR, "%2", TWO, "%1"), "%b = &a[1]"),
    ],
)
def test_stores_to_one_element_cannot_be_swapped(stores, shown):
    program = swapped_stores(*stores)
    report = ukernel.check(program)
    assert report.verdict == "wrong"
    assert shown in report.reason
    assert ukernel.check(program, inputs=shown.replace(" ", "")).verdict == "wrong"


@pytest.mark.parametrize(
    ("stores", "place"),
    [
        ((FOUR, "%2", TWO, "%1"), "b=&a[0]"),
        ((FOUR, "%1", "memref<2x2xi2>", "%1, %0"), "b=&a[0]"),
        ((THIRD_ON, "%0", FOUR, "%0"), "a=&b[0]"),
    ],
)
def test_a_memref_keeps_its_own_layout_in_the_buffer_of_another(stores, place):
    assert ukernel.check(swapped_stores(*stores), inputs=place).verdict == "refines"
    assert ukernel.check(swapped_stores(*stores)).verdict == "wrong"


def test_a_trace_can_put_one_memref_inside_another():
    body = f"%0 = arith.constant 0 : index; memref.store %x, %b[%0] : {TWO}; return"
    program = ukernel.parse(mlir(f"(%a: {FOUR}, %b: {TWO}, %x: i2)", body))
    trace = program.trace("b=&a[2] x=1 a[]=[0,0,0,0]")
    assert "a[] = [0, 0, 1, 0]" in str(trace.behavior)


def test_a_memref_keeps_its_own_bounds_in_a_larger_buffer():
    program = swapped_stores(FOUR, "%0", TWO, "%2")
    assert "undefined behavior on every input" in ukernel.check(program, inputs="b=&a[0]").reason


def test_a_user_can_keep_memrefs_apart():
    program = swapped_stores(TWO, "%0", TWO, "%0")
    assert ukernel.check(program, inputs="b=&b[0]").verdict == "refines"


def test_the_order_of_a_linalg_op_shows_where_its_memrefs_may_overlap():
    wide, tall = "memref<2x3xi1>", "memref<3x2xi1>"
    source = f"linalg.transpose ins(%a : {wide}) outs(%b : {tall}) permutation = [1, 0]; return"
    target = (
        f"%t = memref.alloca() : {wide}; memref.copy %a, %t : {wide} to {wide};"
        + source.replace("%a", "%t")
    )
    program = mlir_pair(f"(%a: {wide}, %b: {tall})", source, target)
    assert "under one reading of the order" in ukernel.check(program).reason
    assert ukernel.check(program, inputs="b=&b[0]").verdict == "refines"


@pytest.mark.parametrize("place", ["&a[1]", "&a[0]+1", "null", "poison", "undef", "&z[0]"])
def test_a_memref_must_lie_within_a_buffer(place):
    with pytest.raises(ukernel.InvalidRequest, match=r"%b can be &b\[0\] or &a\[0\]; not"):
        ukernel.check(swapped_stores(TWO, "%0", TWO, "%0"), inputs=f"b={place}")
