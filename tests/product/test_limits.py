"""Work is counted before it is done, so that no program takes minutes or gigabytes."""

import pytest
import z3

import ukernel
from product.programs import pair
from ukernel.engines.budget import Budget
from ukernel.engines.solver.circuits import Circuits
from ukernel.engines.solver.oracle import Undecided, consult


def _floats(op, x, y):
    x, y = (z3.fpBVToFP(each, z3.Float32()) for each in (x, y))
    return z3.fpToIEEEBV(op(z3.RNE(), x, y))


@pytest.mark.parametrize(
    "op",
    [
        lambda x, y: x + y,
        lambda x, y: x << y,
        lambda x, y: x * y,
        lambda x, y: x * 1000 + y,
        lambda x, y: z3.URem(x, y),
        lambda x, y: x / 7 + y,
        lambda x, y: _floats(z3.fpAdd, x, y),
        lambda x, y: _floats(z3.fpMul, x, y),
        lambda x, y: _floats(z3.fpDiv, x, y),
    ],
)
def test_the_estimate_of_a_circuit_is_near_its_real_size(op):
    x, y, z = z3.BitVecs("x y z", 32)
    formula = z3.simplify(op(x, y) == z)
    blasted = z3.Then("simplify", "fpa2bv", "simplify", "bit-blast")(formula)
    real = z3.Probe("num-exprs")(blasted[0])
    assert real / 5 < Circuits(formula.ctx).gates_in(formula) < real * 2


def test_a_shared_term_is_counted_once():
    x, y = z3.BitVecs("x y", 64)
    gates_in = Circuits(x.ctx).gates_in
    assert gates_in(z3.And(x * y > 1, x * y < 9)) < 1.1 * gates_in(x * y > 1)


def test_a_circuit_that_would_fill_the_memory_is_not_built():
    def ask(oracle):
        x, y = oracle.variable(2048), oracle.variable(2048)
        with pytest.raises(Undecided):
            oracle.model(z3.URem(x, y) == 77, x * y == 78, x > y)
        return oracle.meter.left

    assert consult(Budget().solving, ask) > Budget().solving / 2


def test_what_rewriting_settles_needs_no_circuit():
    def ask(oracle):
        x, y, z = (oracle.variable(2048) for _ in range(3))
        return oracle.model(y == z, z3.UDiv(x, y) != z3.UDiv(x, z)) is None

    assert consult(Budget().solving // 100, ask)


def test_algebra_still_proves_what_is_too_wide_for_a_circuit():
    source = "%q = udiv i1024 %x, %y; %m = mul i1024 %q, %y; %r = sub i1024 %x, %m; ret i1024 %r"
    target = "%r = urem i1024 %x, %y; ret i1024 %r"
    both = pair("i1024 @f(i1024 noundef %x, i1024 noundef %y)", source, target)
    assert ukernel.check(both).verdict == "refines"
