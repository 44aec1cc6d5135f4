"""What mlir-opt makes of an op refines it, and the ops that its passes leave behind are read."""

import pytest

import ukernel
from mlir_runner import mlir_opt, printed_by_runner

VIEW = "memref<2xi8, strided<[2], offset: ?>>"
THROUGH_A_VIEW = f"""(%m: memref<6xi8>, %i: index, %j: index) -> i8 {{
  %s = memref.subview %m[%i] [2] [2] : memref<6xi8> to {VIEW}
  %r = memref.load %s[%j] : {VIEW}
  return %r : i8"""
REGROUPED = """(%m: memref<2x3xi8>, %i: index) -> i8 {
  %flat = memref.collapse_shape %m [[0, 1]] : memref<2x3xi8> into memref<6xi8>
  %s = memref.expand_shape %flat [[0, 1]] output_shape [3, 2] : memref<6xi8> into memref<3x2xi8>
  %r = memref.load %s[%i, %i] : memref<3x2xi8>
  return %r : i8"""
AFFINE = """(%a: i4, %b: i4) -> (index, index) {
  %i = arith.index_cast %a : i4 to index
  %n = arith.index_cast %b : i4 to index
  %r = affine.min affine_map<(i)[n] -> (i * n - i floordiv 3, n ceildiv 2)>(%i)[%n]
  %s = affine.max affine_map<(i)[n] -> (i mod 3, n)>(%i)[%n]
  return %r, %s : index, index"""
ON_SHAPES = """(%s: tensor<2xindex>, %t: tensor<{}xindex>) {{
  %w = shape.{} %s, %t : tensor<2xindex>, tensor<{}xindex>
  return"""
LOWERINGS = [
    (THROUGH_A_VIEW, "--fold-memref-alias-ops", "affine.apply"),
    (THROUGH_A_VIEW, "--expand-strided-metadata", "memref.extract_strided_metadata"),
    (REGROUPED, "--expand-strided-metadata", "memref.reinterpret_cast"),
    (
        """(%n: i3) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %to = arith.index_castui %n : i3 to index
  scf.for %i = %c0 to %to step %c2 {
    vector.print %i : index
  }
  return""",
        "--scf-for-loop-peeling",
        "mod s2",
    ),
    (AFFINE, "--lower-affine", "arith.minsi"),
    (AFFINE, "--convert-arith-to-llvm", "builtin.unrealized_conversion_cast"),
    (ON_SHAPES.format(2, "cstr_eq", 2), "--convert-shape-constraints", "shape.shape_eq"),
    (ON_SHAPES.format(1, "cstr_broadcastable", 1), "--convert-shape-constraints", "is_broadcast"),
    (
        """(%v: vector<2xi4>, %w: vector<2xi4>) -> vector<4xi4> {
  %r = vector.shuffle %v, %w [0, 2, 1, 3] : vector<2xi4>, vector<2xi4>
  return %r : vector<4xi4>""",
        "--canonicalize",
        "vector.interleave",
    ),
]


def before_and_after(function, *passes):
    text = f"func.func @f{function}\n}}"
    return ukernel.parse(text), ukernel.parse(mlir_opt(text, *passes))


@pytest.mark.parametrize(("function", "lowering", "left"), LOWERINGS, ids=[x[2] for x in LOWERINGS])
def test_a_lowering_refines(function, lowering, left):
    before, after = before_and_after(function, lowering)
    assert left in after.text
    assert ukernel.check(before, after).verdict == "refines"


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        ("(%x: i8) {\nvector.print %x : i8\nreturn", "vector.print"),
        ('() {\nvector.print str "a"\nreturn', "vector.print"),
        ("(%x: i8) -> (i8, i8) {\nreturn %x, %x : i8, i8", "several results"),
        ("(%m: memref<2xi8>) {\nreturn", "a memref"),
    ],
)
def test_what_the_llvm_dialect_does_in_another_way_is_unknown(function, reason):
    programs = before_and_after(function, "--convert-vector-to-llvm", "--convert-to-llvm")
    for pair in (programs, reversed(programs)):
        report = ukernel.check(*pair)
        assert report.verdict == "unknown"
        assert reason in report.reason


def test_tensors_change_shape_as_under_mlir_runner():
    text = """
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %all = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xindex>
  %t = tensor.extract_slice %all[0, 0] [2, 2] [1, 2] : tensor<2x3xindex> to tensor<2x2xindex>
  %w = tensor.concat dim(1) %t, %all : (tensor<2x2xindex>, tensor<2x3xindex>) -> tensor<2x5xindex>
  %padded = tensor.pad %w low[1, 0] high[0, 1] {
  ^body(%i: index, %j: index):
    %sum = arith.addi %i, %j : index
    tensor.yield %sum : index
  } : tensor<2x5xindex> to tensor<3x6xindex>
  %f = tensor.collapse_shape %padded [[0, 1]] : tensor<3x6xindex> into tensor<18xindex>
  %r = tensor.expand_shape %f [[0, 1]] output_shape [9, 2] : tensor<18xindex> into tensor<9x2xindex>
  %count = tensor.dim %r, %c0 : tensor<9x2xindex>
  scf.for %i = %c0 to %count step %c1 {
    %x = tensor.extract %r[%i, %c1] : tensor<9x2xindex>
    vector.print %x : index
  }
  return
}"""
    (behavior,) = ukernel.parse(text).behaviors()[()]
    assert [str(event.arguments[0]) for event in behavior.events] == printed_by_runner(text)


@pytest.mark.parametrize(("rows", "fits"), [(3, True), (2, False), (2**62 + 3, False)])
def test_sizes_must_multiply_to_what_is_expanded(rows, fits):
    program = ukernel.parse("""
func.func @f(%rows: index) {
  %fixed = tensor.empty() : tensor<12xi8>
  %t = tensor.cast %fixed : tensor<12xi8> to tensor<?xi8>
  %r = tensor.expand_shape %t [[0, 1]] output_shape [%rows, 4] : tensor<?xi8> into tensor<?x4xi8>
  return
}""")
    (behavior,) = program.behaviors({"rows": rows})[rows]
    assert str(behavior).startswith("returns") == fits


def test_a_printed_string_is_an_event():
    def printing(text):
        return ukernel.parse(f'func.func @f() {{\nvector.print str "{text}"\nreturn\n}}')

    assert ukernel.check(printing("a"), printing("a")).verdict == "refines"
    assert "print('b') and then" in ukernel.check(printing("a"), printing("b")).reason


def test_any_stride_will_do_along_one_element():
    before, after = before_and_after(
        """(%t: tensor<2x3xi4>, %i: index) -> tensor<1xi4> {
  %r = tensor.extract_slice %t[0, 1] [1, 1] [%i, %i] : tensor<2x3xi4> to tensor<1xi4>
  return %r : tensor<1xi4>"""
    )
    assert ukernel.check(before, after).verdict == "refines"


def test_a_declared_function_is_shown_the_elements_of_a_tensor():
    def using(elements):
        return ukernel.parse(f"""
func.func private @use(tensor<2x2xi4>)
func.func @f(%a: i4, %b: i4) {{
  %t = tensor.from_elements {elements} : tensor<2x2xi4>
  call @use(%t) : (tensor<2x2xi4>) -> ()
  return
}}""")

    source = using("%a, %b, %a, %a")
    assert ukernel.check(source, source).verdict == "refines"
    report = ukernel.check(source, using("%a, %a, %b, %a"), inputs="a=1 b=2")
    assert "The source can only call use([[1, 2], [1, 1]])" in report.reason


def test_a_returned_view_of_an_argument_is_the_places_of_its_elements():
    def view(offset):
        return f"""(%m: memref<4xi2>) -> {VIEW} {{
  %i = arith.constant {offset} : index
  %s = memref.subview %m[%i] [2] [2] : memref<4xi2> to {VIEW}
  return %s : {VIEW}""".replace("i8", "i2")

    before, after = before_and_after(view(1), "--canonicalize")
    assert ukernel.check(before, after).verdict == "refines"
    report = ukernel.check(before, before_and_after(view(0))[1])
    assert "The source can only return [&m[1], &m[3]]" in report.reason
    assert "&amp;m[3]" in report._repr_html_()
