"""What linalg and shape ops compute: as mlir-runner does, on both engines, and when they fail."""

import pytest

import ukernel
from mlir_runner import printed_by_runner
from tools import tool

ENGINES = pytest.mark.parametrize("engine", ["enumerate", "solve"])
A, B, C = "tensor<2x3xi8>", "tensor<3x2xi8>", "tensor<2x2xi32>"
V, W, Z, F = "tensor<3xi8>", "tensor<2xi8>", "tensor<i8>", "tensor<2x2xf32>"
D, P = "tensor<?x?xi8>", "tensor<3xi1>"
GIVEN = f"""
  %a = arith.constant dense<[[1, -2, 3], [40, 5, -60]]> : {A}
  %b = arith.constant dense<[[7, 8], [-9, 10], [11, 127]]> : {B}
  %c = arith.constant dense<[[100, 200], [300, 400]]> : {C}
  %v = arith.constant dense<[2, -3, 5]> : {V}
  %w = arith.constant dense<[1, 9]> : {W}
  %z = arith.constant dense<4> : {Z}
  %f = arith.constant dense<[[0.5, 1.5], [-2.5, 4.0]]> : {F}
  %p = arith.constant dense<[true, false, true]> : {P}
  %s = arith.constant 6 : i8
  %ad = tensor.cast %a : {A} to {D}
  %bd = tensor.cast %b : {B} to {D}
"""


def generic(loops, results, rest):
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({each})>" for each in results)
    iterators = ", ".join('"reduction"' if each == "k" else '"parallel"' for each in loops)
    return (
        f"%r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} {rest}"
    )


PRODUCT = f"ins(%a, %b : {A}, {B}) outs(%c : {C}) -> {C}"
# Each makes %r, a tensor of integers with this shape.
CASES = {
    "matmul": (C, f"%r = linalg.matmul {PRODUCT}"),
    "unsigned": (C, f"%r = linalg.matmul {{cast = #linalg.type_fn<cast_unsigned>}} {PRODUCT}"),
    "dynamic": (C, f"%r = linalg.matmul ins(%ad, %bd : {D}, {D}) outs(%c : {C}) -> {C}"),
    "floats": (
        C,
        f"""%m = linalg.matmul ins(%f, %c : {F}, {C}) outs(%f : {F}) -> {F}
        %r = linalg.copy ins(%m : {F}) outs(%c : {C}) -> {C}""",
    ),
    "matvec": (W, f"%r = linalg.matvec ins(%a, %v : {A}, {V}) outs(%w : {W}) -> {W}"),
    "dot": (Z, f"%r = linalg.dot ins(%p, %v : {P}, {V}) outs(%z : {Z}) -> {Z}"),
    "fill": (A, f"%r = linalg.fill ins(%s : i8) outs(%a : {A}) -> {A}"),
    "transpose": (
        "tensor<3x2x1xi8>",
        f"""%e = tensor.empty() : tensor<1x3x2xi8>
        %o = tensor.empty() : tensor<3x2x1xi8>
        %t = linalg.broadcast ins(%b : {B}) outs(%e : tensor<1x3x2xi8>) dimensions = [0]
        %r = linalg.transpose ins(%t : tensor<1x3x2xi8>) outs(%o : tensor<3x2x1xi8>)
          permutation = [1, 2, 0]""",
    ),
    "broadcast": (B, f"%r = linalg.broadcast ins(%v : {V}) outs(%b : {B}) dimensions = [1]"),
    "reduce": (
        V,
        f"%r = linalg.reduce {{ arith.subi }} ins(%a : {A}) outs(%v : {V}) dimensions = [0]",
    ),
    "outs stay": (
        V,
        f"""%m = linalg.matvec ins(%b, %w : {B}, {W}) outs(%v : {V}) -> {V}
        %r = linalg.map {{ arith.subi }} ins(%m, %v : {V}, {V}) outs(%v : {V})""",
    ),
    "order": (
        Z,
        f"""%r = linalg.reduce ins(%a : {A}) outs(%z : {Z}) dimensions = [0, 1]
          (%x: i8, %sum: i8) {{
          %y = arith.subi %x, %sum : i8
          linalg.yield %y : i8
        }}""",
    ),
    "window": (
        W,
        generic(
            "ik",
            ["i + k", "k", "(i - k - 1) mod 3", "(i + k) ceildiv 2", "i"],
            f"""ins(%v, %w, %v, %w : {V}, {W}, {V}, {W}) outs(%w : {W}) {{
            ^b(%x: i8, %y: i8, %u: i8, %t: i8, %sum: i8):
              %m = arith.muli %x, %y : i8
              %n = arith.addi %m, %u : i8
              %o = arith.xori %n, %t : i8
              %next = arith.addi %sum, %o : i8
              linalg.yield %next : i8
            }} -> {W}""",
        ),
    ),
    "part of outs": (
        V,
        generic(
            "i",
            ["i", "i * 2"],
            f"""ins(%w : {W}) outs(%v : {V}) {{
            ^b(%x: i8, %old: i8):
              %y = arith.muli %x, %old : i8
              linalg.yield %y : i8
            }} -> {V}""",
        ),
    ),
    "memrefs": (
        V,
        f"""%m = memref.alloca() : memref<4xi8>
        linalg.fill ins(%s : i8) outs(%m : memref<4xi8>)
        %low = memref.subview %m[0] [3] [1] : memref<4xi8> to memref<3xi8, strided<[1]>>
        %high = memref.subview %m[1] [3] [1]
          : memref<4xi8> to memref<3xi8, strided<[1], offset: 1>>
        linalg.map {{ arith.addi }} ins(%low, %low : memref<3xi8, strided<[1]>>,
          memref<3xi8, strided<[1]>>) outs(%high : memref<3xi8, strided<[1], offset: 1>>)
        %r = tensor.generate {{
        ^b(%i: index):
          %x = memref.load %high[%i] : memref<3xi8, strided<[1], offset: 1>>
          tensor.yield %x : i8
        }} : {V}""",
    ),
}


def printing(type, ops):
    """The ops, and then a print of each element of %r."""
    *shape, element = type.removeprefix("tensor<").removesuffix(">").split("x")
    places = [[]]
    for size in shape:
        places = [[*place, f"%i{index}"] for place in places for index in range(int(size))]
    lines = [f"%i{index} = arith.constant {index} : index" for index in range(3)]
    for at, place in enumerate(places):
        lines += [f"%e{at} = tensor.extract %r[{', '.join(place)}] : {type}"]
        lines += [f"vector.print %e{at} : {element}"]
    return "\n".join(["func.func @main() {", GIVEN, ops, *lines, "return\n}"])


@pytest.mark.parametrize("name", CASES)
def test_the_numbers_are_those_of_mlir_runner(name):
    type, ops = CASES[name]
    text, element = printing(type, ops), type.rpartition("x")[2].strip("tensor<>")
    prints = [
        f"%n{at} = arith.constant {number} : {element} vector.print %n{at} : {element}"
        for at, number in enumerate(printed_by_runner(text))
    ]
    theirs = ukernel.parse("\n".join(["func.func @main() {", *prints, "return\n}"]))
    for engine in ("enumerate", "solve"):
        assert ukernel.parse(text).behaviors(engine=engine)[()] == theirs.behaviors()[()]


def ending(body, arguments="", semantics="default"):
    program = ukernel.parse(f"func.func @f({arguments}) {{\n{GIVEN}{body}\nreturn\n}}")
    return " ".join(repr(program.behaviors(semantics=semantics)).split())


def test_outs_supplies_its_elements_even_where_the_lowering_of_mlir_drops_them():
    """Its bufferization leaves outs uninitialized for any map, and for a body that ignores it."""
    reading = f"%r = linalg.map outs(%w : {W}) (%old: i8) {{ linalg.yield %old : i8 }}"
    body = f"outs(%v : {V}) {{ ^b(%x: i8, %old: i8): linalg.yield %x : i8 }} -> {V}"
    skipping = generic("i", ["i", "i * 2"], f"ins(%w : {W}) {body}")
    for type, ops, prints in ((W, reading, "print(1), print(9)"), (V, skipping, "print(253)")):
        assert prints in repr(ukernel.parse(printing(type, ops)).behaviors())


MISFIT = f"%r = linalg.matmul ins(%ad, %ad : {D}, {D}) outs(%c : {C}) -> {C}"


def test_shapes_that_do_not_fit_are_ub_or_abort_as_the_settings_say():
    assert "the shapes of linalg.matmul do not fit: dimension 1 of %ad differs" in ending(MISFIT)
    assert "aborts" in ending(MISFIT, semantics="bounds=abort")


def constrained(kind, *shapes):
    lines = [f"%s{at} = shape.const_shape {each} : !shape.shape" for at, each in enumerate(shapes)]
    names = ", ".join(f"%s{at}" for at in range(len(shapes)))
    types = ", ".join(["!shape.shape"] * len(shapes))
    return "\n".join([*lines, f"%witness = shape.cstr_{kind} {names} : {types}"])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (constrained("eq", [2, 3], [2, 3], [2, 3]), "returns"),
        (constrained("eq", [2, 3], [2, 3], [2, 4]), "required equal shapes"),
        (constrained("eq", [2], [2, 3]), "required equal shapes"),
        (constrained("broadcastable", [2, 2], [3, 1, 2], []), "returns"),
        (constrained("broadcastable", [2, 2], [3, 2]), "required broadcastable shapes"),
        (constrained("broadcastable", [1], [2], [3]), "required broadcastable shapes"),
        (
            f"""%x = shape.shape_of %ad : {D} -> tensor<2xindex>
            %y = shape.const_shape [2, 3] : tensor<2xindex>
            %k = shape.cstr_eq %x, %y : tensor<2xindex>, tensor<2xindex>
            %all = shape.assuming_all %k, %k
            shape.assuming %all {{ vector.print %s : i8 }}""",
            "print(6), then returns",
        ),
        ('%no = arith.constant false %k = shape.cstr_require %no, "too big"', "too big"),
        ("%k = shape.const_witness false", "returns"),
        ("%k = shape.const_witness false shape.assuming %k {}", "an assumed witness is false"),
    ],
)
def test_a_constraint_aborts_just_when_it_fails(body, words):
    assert words in ending(body)


def nested_product(rows, inner, columns, element):
    a, b = f"tensor<{rows}x{inner}x{element}>", f"tensor<{inner}x{columns}x{element}>"
    c, line = f"tensor<{rows}x{columns}x{element}>", f"tensor<{inner}x{element}>"
    kind, zero = ("f", "0.0") if element.startswith("f") else ("i", "0")
    return ukernel.parse(f"""
func.func @product(%a: {a}, %b: {b}) -> {c} {{
  %out = tensor.empty() : {c}
  %c = linalg.map outs(%out : {c}) () {{
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %room = tensor.empty() : {line}
    %terms = linalg.map outs(%room : {line}) (%unused: {element}) {{
      %k = linalg.index 0 : index
      %x = tensor.extract %a[%i, %k] : {a}
      %y = tensor.extract %b[%k, %j] : {b}
      %term = arith.mul{kind} %x, %y : {element}
      linalg.yield %term : {element}
    }}
    %zero = arith.constant dense<{zero}> : tensor<{element}>
    %total = linalg.reduce {{ arith.add{kind} }} ins(%terms : {line})
      outs(%zero : tensor<{element}>) dimensions = [0]
    %sum = tensor.extract %total[] : tensor<{element}>
    linalg.yield %sum : {element}
  }}
  return %c : {c}
}}""")


@ENGINES
def test_a_product_of_nested_maps_is_a_matmul(engine):
    nested = nested_product(1, 2, 1, "i2")
    a, b, c = "tensor<1x2xi2>", "tensor<2x1xi2>", "tensor<1x1xi2>"
    named = ukernel.parse(f"""
func.func @product(%a: {a}, %b: {b}) -> {c} {{
  %zero = arith.constant dense<0> : {c}
  %c = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zero : {c}) -> {c}
  return %c : {c}
}}""")
    assert ukernel.check(named, nested, engine=engine).verdict == "refines"
    assert ukernel.check(nested, named, engine=engine).verdict == "refines"
    merged = nested.apply("cse", traits="mlir-22")
    assert ukernel.check(nested, merged, engine=engine).verdict == "wrong"


def test_the_cse_of_mlir_opt_miscompiles_a_float_product():
    product = nested_product(3, 4, 2, "f64")
    merged = ukernel.parse(product.text.replace(") () {", ") (%old: f64) {"))
    merged = merged.apply_tool(f"{tool('mlir-opt')} --cse")
    assert ukernel.check(product, merged).verdict == "wrong"
    assert ukernel.check(product, product.apply("cse")).verdict == "refines"


def indexed(type, ins_map, outs_map):
    """Adds its row to each element."""
    op = generic(
        "ij",
        [ins_map, "", outs_map],
        f"""ins(%t, %x : {type}, i2) outs(%out : {type}) {{
        ^b(%element: i2, %same: i2, %old: i2):
          %i = linalg.index 0 : index
          %row = arith.index_cast %i : index to i2
          %p = arith.muli %element, %same : i2
          %q = arith.subi %p, %old : i2
          %sum = arith.addi %q, %row : i2
          linalg.yield %sum : i2
        }} -> {type}""",
    )
    header = f"func.func @f(%t: {type}, %out: {type}, %x: i2) -> {type}"
    return ukernel.parse(f"{header} {{\n{op}\nreturn %r : {type}\n}}")


@pytest.mark.parametrize("type", ["tensor<2x2xi2>", "tensor<?x?xi2>"])
def test_indices_become_block_arguments_that_mlir_opt_accepts(type):
    before = indexed(type, "j, i", "i, j")
    after = before.apply("index-to-arguments").apply_tool(f"{tool('mlir-opt')} --cse")
    assert "linalg" not in after.text
    assert ukernel.check(before, after).verdict == "refines"


@pytest.mark.parametrize("maps", [("i, j", "j, i"), ("1 - i, j", "i, j")])
def test_indices_stay_ops_where_a_map_is_in_the_way(maps):
    after = indexed("tensor<2x2xi2>", *maps).apply("index-to-arguments")
    assert "linalg.index" in after.text and not after.remarks[0].done


ROW, COLUMN, ONE = "tensor<1x?xi2>", "tensor<?x1xi2>", "tensor<1x1xi2>"


@pytest.mark.parametrize(
    "op",
    [
        f"linalg.matmul ins(%a, %b : {ROW}, {COLUMN}) outs(%c : {ONE}) -> {ONE}",
        f"tensor.extract %a[%zero, %zero] : {ROW}",
    ],
)
def test_licm_lifts_ub_over_a_guard_only_under_the_declarations_of_mlir(op):
    program = ukernel.parse(f"""
func.func @f(%a: {ROW}, %b: {COLUMN}, %c: {ONE}) {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %fit = arith.constant false
  scf.for %i = %zero to %one step %one {{
    cf.assert %fit, "no"
    %r = {op}
  }}
  return
}}""")
    real = program.apply_tool(f"{tool('mlir-opt')} --loop-invariant-code-motion")
    for after in (real, program.apply("licm", traits="mlir-22")):
        assert ukernel.check(program, after).verdict == "wrong"
    ours = program.apply("licm").text
    assert ours.index("cf.assert") < ours.index("%r =")
