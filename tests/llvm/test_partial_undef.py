"""A partly undefined argument is tried as sets, each no larger than a fault could need."""

import pytest

import ukernel
from ukernel.engines.executable import shared_domain
from ukernel.engines.partial_undef import largest_sets

_MANY = 9
_SAME = "%r = add i4 %x, 0"
_FREEZE = "%r = freeze i4 %x"
_BRANCH = "%c = icmp eq i4 %x, 0\nbr i1 %c, label %a, label %a\na:\n%r = add i4 0, 0"
_LOOP = """br label %a
a:
%s = phi i4 [0, %0], [%r, %a]
{}
%c = freeze i1 poison
br i1 %c, label %a, label %b
b:"""


def pair(source, target):
    sides = {"src": source, "tgt": target}.items()
    return ukernel.parse(
        "".join(f"define i4 @{n}(i4 %x) {{\n{b}\nret i4 %r\n}}\n" for n, b in sides)
    )


@pytest.mark.parametrize(
    ("source", "target", "size"),
    [
        (_SAME, _SAME, 1),
        (_SAME, "%a = add i4 %x, %x\n%r = mul i4 %a, %x", 3),
        (_SAME, "%c = icmp eq i4 %x, 0\n%r = select i1 %c, i4 %x, i4 %x", 2),
        (_SAME, _BRANCH, 2),
        (_FREEZE, "%f = freeze i4 %x\n%r = mul i4 %f, %f", 1),
        (_SAME, "%f = freeze i4 %x\n%g = freeze i4 %x\n%h = add i4 %f, %g\n%r = or i4 %h, %x", 3),
        (_FREEZE, _SAME, _MANY),
        (_SAME, _LOOP.format("%r = add i4 %s, %x"), _MANY),
        (_SAME, _LOOP.format("%f = freeze i4 %x\n%r = add i4 %s, %f"), _MANY),
        (_SAME, "%p = alloca i4\nstore i4 %x, ptr %p\n%r = load i4, ptr %p", _MANY),
        (
            _SAME,
            "%f = uitofp i4 %x to half\n%g = fadd half %f, %f\n%r = fptoui half %g to i4",
            _MANY,
        ),
    ],
)
def test_a_set_has_a_number_for_each_pick(source, target, size):
    program = pair(source, target)
    sides = [program[name]._executable(ukernel.Semantics()) for name in ("src", "tgt")]
    assert largest_sets(*sides, shared_domain(*sides, None)) == {"x": size}


@pytest.mark.parametrize(
    ("target", "size"),
    [
        ("%r = and i4 %x, %x", 2),
        ("%f = freeze i4 %x\n%g = freeze i4 %x\n%r = and i4 %f, %g", 2),
        # The majority of three picks, bit by bit, is one of them if two are equal.
        (
            "%a = freeze i4 %x\n%b = freeze i4 %x\n%c = freeze i4 %x\n%both = and i4 %a, %b\n"
            "%one = or i4 %a, %b\n%third = and i4 %one, %c\n%r = or i4 %both, %third",
            3,
        ),
    ],
)
def test_a_fault_that_needs_every_pick_is_found(target, size):
    report = ukernel.check(pair(_SAME, target))
    assert report.verdict == "wrong"
    assert report.counterexample.input["x"].numbers.count == size
