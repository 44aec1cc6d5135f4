"""Where MLIR allows several outcomes, no verdict may rest on the one that ukernel shows."""

import pytest

import ukernel

CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(5))


def check(signature, source, target, **options):
    functions = (
        f"func.func @{name}{signature} {{\n{CONSTANTS}\n{body}\n}}"
        for name, body in (("src", source), ("tgt", target))
    )
    return ukernel.check(ukernel.parse("\n".join(functions)), **options)


def verdicts(signature, op, lowered, other, broken, **options):
    """`lowered` is how the op is usually run, `other` another way, and `broken` none at all."""
    pairs = [(op, op), (op, lowered), (lowered, op), (op, other), (op, broken)]
    return [check(signature, *pair, **options).verdict for pair in pairs]


AS_THE_ORDER_DEMANDS = ["refines", "refines", "unknown", "unknown", "wrong"]


def reducing(type, combine):
    return f"""
    %t = tensor.from_elements %a, %b : tensor<2x{type}>
    %init = tensor.from_elements %start : tensor<{type}>
    %r = linalg.reduce ins(%t : tensor<2x{type}>) outs(%init : tensor<{type}>) dimensions = [0]
      (%x: {type}, %total: {type}) {{
        %next = {combine} %total, %x : {type}
        linalg.yield %next : {type}
      }}
    %e = tensor.extract %r[] : tensor<{type}>
    return %e : {type}"""


def folding(type, combine, first, second):
    return f"""
    %p = {combine} %start, {first} : {type}
    %q = {combine} %p, {second} : {type}
    return %q : {type}"""


DOT = """
    %one = arith.constant dense<1.0> : tensor<2xf16>
    %t = tensor.from_elements %a, %b : tensor<2xf16>
    %init = tensor.from_elements %start : tensor<f16>
    %r = linalg.dot ins(%t, %one : tensor<2xf16>, tensor<2xf16>) outs(%init : tensor<f16>)
      -> tensor<f16>
    %e = tensor.extract %r[] : tensor<f16>
    return %e : f16"""


@pytest.mark.parametrize("op", [reducing("f16", "arith.addf"), DOT])
def test_a_sum_of_floats_may_go_in_any_order(op):
    sums = (folding("f16", "arith.addf", *x) for x in (("%a", "%b"), ("%b", "%a"), ("%a", "%a")))
    inputs = {"start": [1.0, 2048.0], "a": [1.0, 3.0], "b": [2.0, -2048.0]}
    found = verdicts("(%start: f16, %a: f16, %b: f16) -> f16", op, *sums, inputs=inputs)
    assert found == AS_THE_ORDER_DEMANDS


@pytest.mark.parametrize(
    ("combine", "expected"),
    [
        ("arith.addi", ["refines", "refines", "refines", "refines", "wrong"]),
        ("arith.divui", ["refines", "refines", "unknown", "refines", "unknown"]),
    ],
)
def test_the_order_of_an_associative_reduction_does_not_show(combine, expected):
    folds = (folding("i3", combine, *x) for x in (("%a", "%b"), ("%b", "%a"), ("%a", "%a")))
    signature = "(%start: i3, %a: i3, %b: i3) -> i3"
    assert verdicts(signature, reducing("i3", combine), *folds) == expected


PRINTING = {
    "generate": """
    %t = tensor.generate {
    ^bb0(%i: index):
      vector.print %i : index
      tensor.yield %i : index
    } : tensor<2xindex>""",
    "map": """
    %e = tensor.empty() : tensor<2xindex>
    %t = linalg.map outs(%e : tensor<2xindex>) (%old: index) {
      %i = linalg.index 0 : index
      vector.print %i : index
      linalg.yield %i : index
    }""",
    "pad": """
    %e = tensor.empty() : tensor<0xindex>
    %t = tensor.pad %e low[0] high[2] {
    ^bb0(%i: index):
      vector.print %i : index
      tensor.yield %i : index
    } : tensor<0xindex> to tensor<2xindex>""",
}


@pytest.mark.parametrize("op", PRINTING)
def test_the_effects_of_a_body_come_in_any_order(op):
    prints = "vector.print %c{} : index\nvector.print %c{} : index\nreturn".format
    found = verdicts("()", PRINTING[op] + "\nreturn", prints(0, 1), prints(1, 0), prints(0, 0))
    assert found[:4] == AS_THE_ORDER_DEMANDS[:4]


def test_parallel_points_that_write_one_element_conflict():
    op = """
    %t = tensor.from_elements %a, %b : tensor<2xi2>
    %init = tensor.empty() : tensor<i2>
    %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
        iterator_types = ["parallel"]} ins(%t : tensor<2xi2>) outs(%init : tensor<i2>) {
    ^bb0(%x: i2, %old: i2):
      linalg.yield %x : i2
    } -> tensor<i2>
    %e = tensor.extract %r[] : tensor<i2>
    return %e : i2"""
    last, first = "return %b : i2", "return %a : i2"
    assert (
        verdicts("(%a: i2, %b: i2) -> i2", op, last, first, first)[:4] == AS_THE_ORDER_DEMANDS[:4]
    )


def moving(offset, how):
    low, high = "memref<2xi2, strided<[1]>>", f"memref<2xi2, strided<[1], offset: {offset}>>"
    if how == "linalg":
        moves = f"linalg.copy ins(%low : {low}) outs(%high : {high})"
    elif how == "memref":
        moves = f"memref.copy %low, %high : {low} to {high}"
    else:
        moves = "\n".join(
            f"%x{n} = memref.load %low[%c{at}] : {low}\nmemref.store %x{n}, %high[%c{at}] : {high}"
            for n, at in enumerate(how)
        )
    return f"""
    %low = memref.subview %m[0] [2] [1] : memref<4xi2> to {low}
    %high = memref.subview %m[{offset}] [2] [1] : memref<4xi2> to {high}
    {moves}
    return"""


@pytest.mark.parametrize("op", ["linalg", "memref"])
def test_a_copy_has_an_open_order_only_where_its_sides_overlap(op):
    def found(offset):
        ways = (moving(offset, how) for how in (op, (0, 1), (1, 0), (0,)))
        return verdicts("(%m: memref<4xi2>)", *ways)

    assert found(1)[:4] == AS_THE_ORDER_DEMANDS[:4]
    assert found(2) == ["refines"] * 4 + ["wrong"]
    assert found(0) == ["refines"] * 5


def test_a_slice_with_stride_zero_takes_any_of_its_elements():
    op = """
    %part = tensor.from_elements %a, %b : tensor<2xi2>
    %t = tensor.empty() : tensor<2xi2>
    %r = tensor.insert_slice %part into %t[0] [2] [%c0] : tensor<2xi2> into tensor<2xi2>
    %e = tensor.extract %r[%c0] : tensor<2xi2>
    return %e : i2"""
    last, first = "return %b : i2", "return %a : i2"
    assert (
        verdicts("(%a: i2, %b: i2) -> i2", op, last, first, first)[:4] == AS_THE_ORDER_DEMANDS[:4]
    )


def test_a_vector_load_may_run_out_of_bounds():
    wide = """
    %v = vector.load %m[%c0] : memref<1xi8>, vector<2xi8>
    %x = vector.extract %v[0] : i8 from vector<2xi8>
    return %x : i8"""
    narrow = "%x = memref.load %m[%c0] : memref<1xi8>\nreturn %x : i8"
    zero = "%x = arith.constant 0 : i8\nreturn %x : i8"
    found = verdicts("(%m: memref<1xi8>) -> i8", wide, narrow, zero, zero)
    assert found[:4] == ["refines", "refines", "unknown", "unknown"]
    assert check("(%m: memref<1xi8>) -> i8", zero, wide).verdict == "wrong"


def test_a_transfer_must_be_in_bounds_along_a_dimension_that_its_vector_lacks():
    read = """
    %v = vector.transfer_read %t[%c1, %c2], %pad : tensor<1x2xi2>, vector<1xi2>
    return"""
    assert check("(%t: tensor<1x2xi2>, %pad: i2)", "return", read).verdict == "wrong"


def test_a_false_cast_may_be_caught():
    cast = """
    %a = memref.cast %m : memref<2xi2> to memref<?xi2>
    %b = memref.cast %a : memref<?xi2> to memref<3xi2>
    return"""
    pairs = [(cast, cast), (cast, "return"), ("return", cast)]
    found = [check("(%m: memref<2xi2>)", *pair).verdict for pair in pairs]
    assert found == ["refines", "unknown", "wrong"]


def test_a_sum_of_lanes_may_start_from_either_zero():
    op = """
    %v = vector.from_elements %a, %b : vector<2xf16>
    %r = vector.reduction <add>, %v : vector<2xf16> into f16
    return %r : f16"""
    add = "%r = arith.addf %a, {} : f16\nreturn %r : f16".format
    inputs = {"a": [-0.0, 1.0], "b": [-0.0, 2.0]}
    found = verdicts("(%a: f16, %b: f16) -> f16", op, op, add("%b"), add("%a"), inputs=inputs)
    assert found[2:] == ["refines", "unknown", "wrong"]


def test_the_reason_names_the_question():
    report = check("()", PRINTING["generate"] + "\nreturn", "return")
    assert "the order in which tensor.generate takes its elements" in " ".join(repr(report).split())


def test_ceildiv_of_the_smallest_index_is_negative():
    op = f"""
    %least = arith.constant {-(2**63)} : index
    %r = affine.apply affine_map<(d) -> (d ceildiv 2)>(%least)
    return %r : index"""
    half = f"%r = arith.constant {-(2**62)} : index\nreturn %r : index"
    assert check("() -> index", op, half).verdict == "refines"
