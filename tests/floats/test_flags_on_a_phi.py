"""Fast-math flags on a phi hold of the value that arrives."""

import pytest

import ukernel
from product.programs import pair


def joined(flags):
    phi = f"%1 = phi {flags} half [ %x, %a ], [ 1.0, %0 ]; %2 = phi i8 [ 0, %a ], [ 1, %0 ]"
    return f"br i1 %c, label %a, label %b; a:; br label %b; b:; {phi}; ret half %1"


@pytest.mark.parametrize(
    ("source", "target", "verdict"), [("nnan", "", "refines"), ("", "nnan", "wrong")]
)
def test_a_pass_may_drop_them_but_not_add_them(source, target, verdict):
    program = pair("half @f(i1 %c, half %x)", joined(source), joined(target))
    assert ukernel.check(program).verdict == verdict


def test_a_pass_keeps_them_on_a_select():
    program = pair("half @f(i1 %c, half %x)", joined("nnan"), joined(""))
    assert "select nnan i1 true" in program.apply("dce").text
