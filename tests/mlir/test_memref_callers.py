"""Functions on memrefs and tensors are checked for every caller and every callee."""

import pytest

import ukernel
from product.programs import mlir

INDICES = "".join(f"%c{n} = arith.constant {n} : index;" for n in range(3))
M, BIG, T = "memref<2xi8>", "memref<40xi8>", "tensor<2xi8>"
ANY = "memref<?x?xi8, strided<[?, ?], offset: ?>>"
ONE = "memref<1xi8, strided<[1], offset: ?>>"
CALLEES = f"func.func private @f({M}) -> i8\nfunc.func private @g(memref<?xi8>)\n"

LOAD, CALL = f"%v = memref.load %a[%c0] : {M};", f"%r = func.call @f(%a) : ({M}) -> i8;"
STORE = f"memref.store %x, %b[%c1] : {M};"
LOCAL = f"%a = memref.alloca() : {M}; memref.store %x, %a[%c0] : {M};"
V, X = "return %v : i8", "return %x : i8"
INSERT, U = f"%u = tensor.insert %v into %t[%c0] : {T};", f"return %u : {T}"
FILL = f"linalg.fill ins(%x : i8) outs(%a : {BIG});"


def check(signature, source, target, **options):
    sides = (mlir(signature, INDICES + body, n) for n, body in (("src", source), ("tgt", target)))
    return ukernel.check(ukernel.parse(CALLEES + "".join(sides)), **options)


def write_back(type):
    return f"%v = memref.load %a[%c0] : {type}; memref.store %v, %a[%c0] : {type};"


def slice_at(index):
    return f"%s = memref.subview %a[{index}][1][1] : {M} to {ONE}; return %s : {ONE}"


def copied(op):
    return f"%n = memref.alloc() : {M}; {op}; return %n : {M}"


def grown(value):
    return f"""%d = memref.dim %a, %c0 : memref<?xi8>; %n = memref.alloc(%d) : memref<?xi8>
    %i = arith.constant 9 : index; memref.store {value}, %n[%i] : memref<?xi8>
    return %n : memref<?xi8>"""


def prefix(size):
    return f"""%s = memref.reinterpret_cast %b to offset: [0], sizes: [{size}], strides: [1]
    : {M} to memref<?xi8>; func.call @g(%s) : (memref<?xi8>) -> (); return"""


def swapped(signature, one, other, end):
    return signature, one + other + end, other + one + end


WRONG = {
    "%a = &b[1]": swapped(f"(%a: {M}, %b: {M}, %x: i8) -> i8", STORE, LOAD, V),
    "%b = &a[0], %x = 1, a[] = [0, 0]": swapped(
        f"(%a: {M}, %b: memref<i16>, %x: i16) -> i8",
        "memref.store %x, %b[] : memref<i16>;",
        LOAD,
        V,
    ),
    "%t = [0, 0]": swapped(f"(%a: {M}, %b: {M}, %t: {T}, %x: i8) -> {T}", STORE, LOAD, INSERT + U),
    "%a = &a[0] as memref<2x2xi8, strided<[1, 1]>>": swapped(
        f"(%a: {ANY}, %x: i8) -> i8",
        f"memref.store %x, %a[%c0, %c1] : {ANY};",
        f"%v = memref.load %a[%c1, %c0] : {ANY};",
        V,
    ),
    ", 0]>>": swapped(
        f"(%a: {ANY}, %x: i8) -> i8",
        f"memref.store %x, %a[%c0, %c1] : {ANY};",
        f"%v = memref.load %a[%c0, %c0] : {ANY};",
        V,
    ),
    "as memref<1000xi8>": (
        "(%a: memref<?xi8>) -> i1",
        """%n = memref.dim %a, %c0 : memref<?xi8>; %k = arith.constant 1000 : index
        %r = arith.cmpi ne, %n, %k : index; return %r : i1""",
        "%r = arith.constant true; return %r : i1",
    ),
    "a[] = [0, 0, 0, 0, 0, ": (
        f"(%a: {M}, %x: i8) -> i8",
        f"""%w = memref.reinterpret_cast %a to offset: [5], sizes: [1], strides: [1] : {M} to {ONE}
        %v = memref.load %w[%c0] : {ONE}; {V}""".replace("offset: ?", "offset: 5"),
        X,
    ),
    "a store to a constant": (
        "(%a: memref<2xi4>)",
        "return",
        write_back("memref<2xi4>") + "return",
    ),
    "another thread is reading": (
        f"(%a: {BIG}, %x: i8)",
        f"memref.store %x, %a[%c1] : {BIG}; return",
        f"memref.store %x, %a[%c1] : {BIG}; {write_back(BIG)} return",
    ),
    "a[] after f#1": swapped(f"(%a: {M}) -> i8", CALL, LOAD, V),
    "call f(&a[0]) and then return 1": (
        "(%x: i8) -> i8",
        LOCAL + CALL + LOAD + V,
        LOCAL + CALL + X,
    ),
    "g(&b[0] as memref<2xi8>)": (f"(%b: {M})", prefix("%c1"), prefix("%c2")),
    "return [&a[1]]": (f"(%a: {M}, %i: index) -> {ONE}", slice_at("%i"), slice_at("%c1")),
    "%a = &a[0] as memref<": (
        "(%a: memref<?xi8>, %x: i8, %y: i8) -> memref<?xi8>",
        grown("%x"),
        grown("%y"),
    ),
}


@pytest.mark.parametrize("shown", WRONG)
def test_some_caller_or_callee_shows_a_fault(shown):
    report = check(*WRONG[shown])
    assert report.verdict == "wrong", report.reason
    assert shown in report.reason


RIGHT = {
    "a load after a store": (
        f"(%a: {ANY}, %i: index, %j: index, %x: i8) -> i8",
        f"memref.store %x, %a[%i, %j] : {ANY}; %v = memref.load %a[%i, %j] : {ANY}; {V}",
        f"memref.store %x, %a[%i, %j] : {ANY}; {X}",
    ),
    "a store of what was there": (
        "(%a: memref<2xi4>)",
        write_back("memref<2xi4>") + "return",
        "return",
    ),
    "a tensor overlaps nothing": swapped(
        f"(%b: {M}, %t: tensor<?xi8>, %x: i8) -> i8",
        STORE,
        "%v = tensor.extract %t[%c1] : tensor<?xi8>;",
        V,
    ),
    "a tensor result": (
        f"(%a: {M}, %b: {M}, %t: {T}, %x: i8) -> {T}",
        LOAD + INSERT + STORE + U,
        LOAD + STORE + INSERT + U,
    ),
    "a local before it is lent": ("(%x: i8) -> i8", LOCAL + LOAD + CALL + V, LOCAL + CALL + X),
    "a returned view": (
        f"(%a: {M}, %i: index) -> {ONE}",
        slice_at("%i"),
        "%j = arith.andi %i, %c1 : index;" + slice_at("%j"),
    ),
    "a returned allocation": (
        f"(%a: {M}) -> {M}",
        copied(f"memref.copy %a, %n : {M} to {M}"),
        copied(f"linalg.copy ins(%a : {M}) outs(%n : {M})"),
    ),
    "one of any size": ("(%a: memref<?xi8>, %x: i8) -> memref<?xi8>", grown("%x"), grown("%x")),
    "one large memref": (f"(%a: {BIG}, %x: i8)", FILL * 2 + "return", FILL + "return"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_proof_covers_every_caller(name):
    report = check(*RIGHT[name])
    assert report.verdict == "refines", report.reason
    assert "for every caller" in report.reason


def test_large_memrefs_may_overlap_too():
    signature = f"(%a: {BIG}, %b: {BIG}, %x: i8) -> i8"
    store, load = f"memref.store %x, %b[%c1] : {BIG};", f"%v = memref.load %a[%c0] : {BIG};"
    assert check(*swapped(signature, store, load, V)).verdict == "wrong"


def test_a_float_product_refines_as_its_loops_however_its_memrefs_overlap():
    type = "memref<2x2xf32>"
    loops = "".join(f"scf.for %{i} = %c0 to %c2 step %c1 {{" for i in "ijk")
    body = f"""%x = memref.load %a[%i, %k] : {type}; %y = memref.load %b[%k, %j] : {type}
    %z = memref.load %c[%i, %j] : {type}; %p = arith.mulf %x, %y : f32
    %s = arith.addf %z, %p : f32; memref.store %s, %c[%i, %j] : {type}"""
    source = f"linalg.matmul ins(%a, %b : {type}, {type}) outs(%c : {type}); return"
    signature = f"(%a: {type}, %b: {type}, %c: {type})"
    assert check(signature, source, loops + body + "}}}; return").verdict == "refines"


def test_an_op_over_a_dynamic_shape_is_not_proved_by_small_sizes():
    body = "linalg.fill ins(%x : i8) outs(%a : memref<?xi8>); return"
    assert check("(%a: memref<?xi8>, %x: i8)", body, body).verdict == "refines"
    unless_vast = """%n = memref.dim %a, %c0 : memref<?xi8>; %most = arith.constant 100000 : index
    %is_small = arith.cmpi ult, %n, %most : index
    scf.if %is_small { linalg.fill ins(%x : i8) outs(%a : memref<?xi8>) }; return"""
    report = check("(%a: memref<?xi8>, %x: i8)", body, unless_vast)
    assert report.verdict == "unknown"
    assert "dynamic shape" in report.reason


ROW = "memref<4xi8>"
OWN_LOAD = f"%v = memref.load %a[%lane] : {ROW};"


def on_lanes(source, target):
    sides = ("%lane = gpu.lane_id;" + body for body in (source, target))
    return check(f"(%a: {ROW}, %b: {ROW}, %x: i8) -> i8", *sides, semantics="lanes=4")


def test_lanes_are_proved_for_every_caller():
    store = f"memref.store %x, %a[%lane] : {ROW};"
    report = on_lanes(store + OWN_LOAD + V, store + X)
    assert (report.verdict, "for every caller" in report.reason) == ("refines", True)


def test_wide_groups_that_are_only_searched_are_not_said_to_refine():
    body = "%lane = gpu.lane_id;" + LOAD + V
    report = check(f"(%a: {M}) -> i8", body, body)
    assert report.verdict == "refines"
    assert "A partial search of groups of 8, 32 and 64" in report.reason


def test_lanes_race_where_their_memrefs_may_overlap():
    store = f"memref.store %x, %b[%lane] : {ROW};"
    racing = on_lanes(OWN_LOAD + store + V, OWN_LOAD + store + V)
    assert (racing.verdict, "may race" in racing.reason) == ("unknown", True)
    in_turn = OWN_LOAD + "gpu.barrier;" + store + V
    assert on_lanes(in_turn, in_turn).verdict == "refines"
