"""fold-indices and assert-bounds, against what the interpreter says of each slice."""

from itertools import product

import pytest

import ukernel
from mlir_oracle import mlir_opt_each
from properties import shaped_programs

VIEW = "memref<?xi2, strided<[?], offset: ?>>"
FIRST = {
    "extract_slice": """%s = tensor.extract_slice %t[%o] [%n] [%k] : tensor<3xi2> to tensor<?xi2>
        %r = tensor.dim %s, %zero : tensor<?xi2>""",
    "insert_slice": """%part = tensor.empty(%n) : tensor<?xi2>
        %s = tensor.insert_slice %part into %t[%o] [%n] [%k] : tensor<?xi2> into tensor<3xi2>
        %r = tensor.dim %s, %zero : tensor<3xi2>""",
    "subview": f"""%m = memref.alloc() : memref<3xi2>
        %s = memref.subview %m[%o] [%n] [%k] : memref<3xi2> to {VIEW}
        %r = memref.dim %s, %zero : {VIEW}""",
}
# Offsets, sizes and strides.
SLICES = [(0, 3, 1), (2, 2, -2), (1, 2, 0), (3, 0, 1), (4, 0, 1), (1, 3, 1), (0, 2, -1), (-1, 1, 1)]
SLICES += [(0, -1, 1), (3, 1, 1)]


def program(body, arguments="", **numbers):
    constants = [f"%{name} = arith.constant {n} : index" for name, n in numbers.items()]
    start = [
        "%zero = arith.constant 0 : index",
        "%t = arith.constant dense<[0, 1, 2]> : tensor<3xi2>",
    ]
    lines = "\n".join([*start, *constants, body, "return %r : index"])
    return ukernel.parse(f"func.func @f({arguments}) -> index {{\n{lines}\n}}")


def does(program, input=""):
    (behavior,) = program.behaviors(input)[input]
    return behavior.ending


def is_ub(program, input=""):
    return isinstance(does(program, input), ukernel.UndefinedBehavior)


@pytest.mark.parametrize("op", FIRST)
def test_folding_keeps_the_meaning_and_only_ub_becomes_poison(op):
    texts = []
    for o, n, k in SLICES:
        source = program(FIRST[op], o=o, n=n, k=k)
        folded, poisoned = source.apply("fold-indices"), source.apply("fold-indices:poison")
        assert is_ub(folded) if is_ub(source) else does(folded) == does(source)
        assert ("ub.poison" in poisoned.text) <= is_ub(source)
        assert ("ub.poison" in poisoned.text) == is_ub(source) or n < 0
        assert bool(source.lint().warnings) == is_ub(source)
        if folded.remarks[0].done:
            assert f"[{o}] [{n}] [{k}]" in folded.text
            assert source.apply("fold-indices:blind") == folded
        else:
            with pytest.raises(ukernel.InvalidRequest, match="blind leaves invalid IR: in "):
                source.apply("fold-indices:blind")
        texts += [folded.text, poisoned.text]
    assert None not in mlir_opt_each(texts)


def test_a_static_size_reaches_the_type():
    text = program(FIRST["extract_slice"], o=1, n=2, k=1).apply("fold-indices").text
    assert "to tensor<2xi2>" in text and "tensor.cast %s.static" in text


@pytest.mark.parametrize(
    ("body", "folded"),
    [
        (
            """%m = memref.alloc() : memref<3x4xi2>
            %s = memref.subview %m[%one, %i] [1, %one] [1, 1]
              : memref<3x4xi2> to memref<?xi2, strided<[1], offset: ?>>""",
            "%m[1, %i] [1, 1] [1, 1]",
        ),
        (
            f"""%m = memref.alloc() : memref<3xi2>
            %s = memref.reinterpret_cast %m to offset: [%one], sizes: [%i], strides: [%zero]
              : memref<3xi2> to {VIEW}""",
            "offset: [1], sizes: [%i], strides: [0]",
        ),
        (
            """%v = arith.constant dense<1> : vector<2x2xi2>
            %e = vector.extract %v[%one, %i] : i2 from vector<2x2xi2>
            %s = vector.insert %e, %v[%i, %zero] : i2 into vector<2x2xi2>""",
            "%e, %v[%i, 0]",
        ),
    ],
)
def test_other_operands_stay(body, folded):
    source = program(body + "\n%r = arith.constant 0 : index", "%i: index", one=1)
    target = source.apply("fold-indices")
    assert folded in target.text and mlir_opt_each([target.text]) != [None]
    assert ukernel.check(source, target, inputs="i=0..4").verdict == "refines"


def test_a_position_outside_a_vector():
    body = """%v = arith.constant dense<1> : vector<2xindex>
        %r = vector.extract %v[%two] : index from vector<2xindex>"""
    source = program(body, two=2)
    assert "%v[%two]" in source.apply("fold-indices").text
    assert "%r = ub.poison" in source.apply("fold-indices:poison").text
    with pytest.raises(ukernel.InvalidRequest, match="The IR that it was given is valid"):
        source.apply("fold-indices:blind")


LOW, HIGH = -(1 << 63), (1 << 63) - 1
ELEMENTS = {
    "extract": "%e = tensor.extract %t[%o] : tensor<3xi2>\n%r = arith.addi %n, %n : index",
    "store": """%r = arith.minui %n, %three : index
        %m = memref.alloc(%r) : memref<2x?xindex>
        memref.store %o, %m[%o, %k] : memref<2x?xindex>""",
    "unit stride": FIRST["extract_slice"].replace("[%k]", "[1]"),
}


@pytest.mark.parametrize("body", [FIRST["extract_slice"], FIRST["subview"], *ELEMENTS.values()])
def test_an_assertion_fails_just_where_there_was_ub(body):
    source = program(body, "%o: index, %n: index, %k: index", three=3)
    target = source.apply("assert-bounds")
    assert mlir_opt_each([target.text]) != [None]
    numbers = [LOW, -2, -1, 0, 1, 2, 3, 4, HIGH]
    before, after = (each.behaviors(dict.fromkeys("onk", numbers)) for each in (source, target))
    for input in product(numbers, repeat=3):
        (was,), (now,) = before[input], after[input]
        if isinstance(was.ending, ukernel.UndefinedBehavior):
            assert isinstance(now.ending, ukernel.Aborts), input
        else:
            assert now == was, input


def test_what_constants_show_to_be_inside_is_not_checked():
    for body in (ELEMENTS["extract"], FIRST["insert_slice"]):
        assert "cf.assert" not in program(body, o=1, n=2, k=1).apply("assert-bounds").text


@pytest.mark.parametrize("kind", ["tensor", "memref"])
def test_random_programs_print_what_they_did(kind):
    texts = []
    for seed in range(6):
        source = ukernel.parse(shaped_programs.program(kind, seed))
        target = source.apply("assert-bounds, sccp, fold-indices:poison")
        assert target.behaviors() == source.behaviors()
        texts.append(target.text)
    assert any(".static" in text for text in texts) and None not in mlir_opt_each(texts)
