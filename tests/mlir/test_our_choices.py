"""A report names a choice of ours when its verdict rests on it, and only then."""

import pytest

import ukernel

_TWO_WAYS = "%r = scf.if %c -> i4 { scf.yield %x : i4 } else { scf.yield %y : i4 }"
_ROUND_TRIP = """%w = arith.extui %x : i4 to i64
    %n = arith.constant 40 : i64
    %s = arith.shli %w, %n : i64
    %i = arith.index_cast %s : i64 to index
    %b = arith.index_cast %i : index to i64
    %t = arith.shrui %b, %n : i64
    %r = arith.trunci %t : i64 to i4"""
_SAME = "%r = arith.ori %x, %x : i4"
_BY_ODD = "%k = arith.constant 1 : i4\n %o = arith.ori %y, %k : i4\n %q = arith.divui %x, %o : i4\n"
_BY_MINUS_ONE = "%k = arith.constant -1 : i4\n %r = arith.remsi %x, %k : i4"


def report_on(source, target, inputs=None):
    header = "(%c: i1, %x: i4, %y: i4) -> i4"
    sides = {"src": source, "tgt": target}.items()
    text = "\n".join(f"func.func @{n}{header} {{\n {b}\n return %r : i4\n}}" for n, b in sides)
    return ukernel.check(ukernel.parse(text), inputs=inputs)


@pytest.mark.parametrize(
    ("source", "target", "inputs", "verdict", "rule"),
    [
        (_TWO_WAYS, "%r = arith.select %c, %x, %y : i4", None, "refines", "a branch on poison"),
        (_SAME, _TWO_WAYS.replace("%y", "%x"), None, "wrong", "a branch on poison"),
        (_SAME, _BY_ODD + _SAME, None, "wrong", "a division with poison"),
        ("%r = arith.subi %x, %x : i4", _BY_MINUS_ONE, "no-poison", "wrong", "the remainder"),
        (_ROUND_TRIP, _SAME, None, "refines", "an index has 64 bits"),
    ],
)
def test_a_deciding_choice_is_named(source, target, inputs, verdict, rule):
    report = report_on(source, target, inputs)
    (sentence,) = report.rests_on
    assert report.verdict == verdict and rule in sentence
    assert sentence in " ".join(repr(report).split())
    assert report.to_dict()["rests_on"] == [sentence]


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (_TWO_WAYS, _TWO_WAYS, "refines"),
        (_TWO_WAYS, _SAME, "wrong"),
        (_BY_ODD + _SAME, _SAME, "refines"),
        (_SAME, "%q = arith.remsi %x, %y : i4\n" + _SAME, "wrong"),
        (_SAME, _ROUND_TRIP.replace("40", "4"), "refines"),
    ],
)
def test_a_choice_that_decides_nothing_is_not_named(source, target, verdict):
    report = report_on(source, target)
    assert (report.verdict, report.rests_on) == (verdict, [])
    assert "rests on" not in repr(report)


def _sum(lanes):
    return ukernel.parse(f"""func.func @f(%v: vector<3xf32>) -> f32 {{
        %w = vector.shuffle %v, %v {lanes} : vector<3xf32>, vector<3xf32>
        %r = vector.reduction <add>, %w : vector<3xf32> into f32
        return %r : f32
    }}""")


def test_the_order_of_a_sum_is_named_only_if_nothing_else_differs():
    (sentence,) = ukernel.check(_sum([0, 1, 2]), _sum([2, 1, 0])).rests_on
    assert "from left to right" in sentence
    report = ukernel.check(_sum([0, 1, 2]), _sum([2, 1, 1]))
    assert (report.verdict, report.rests_on) == ("wrong", [])


def test_poison_for_an_overflow_in_linearize_index_is_named():
    text = "func.func @f(%i: index, %j: index) {{\n{}\nreturn\n}}"
    sides = "", "%k = affine.linearize_index [%i, %j] by (4) : index"
    report = ukernel.check(*(ukernel.parse(text.format(each)) for each in sides))
    (sentence,) = report.rests_on
    assert report.verdict == "refines" and "documents disagree" in sentence
