"""Proofs by algebra: no fact that they rest on is false, and they reach what circuits do not."""

import operator

import pytest
import z3
from hypothesis import given, settings
from hypothesis import strategies as st

import ukernel
from ukernel.engines.budget import Meter
from ukernel.engines.solver.abstraction import (
    AbstractedOp,
    abstracted,
    facts_of_both,
    facts_of_float,
    facts_of_product,
    facts_of_quotient,
)
from ukernel.engines.solver.oracle import consult
from ukernel.engines.solver.terms import Terms

OPS = [
    *(operator.add, operator.sub, operator.mul, operator.mul, operator.lshift, operator.xor),
    *(z3.UDiv, z3.URem, operator.truediv, z3.SRem),
    lambda a, b: -a * b,
    lambda a, b: z3.Extract(5, 2, z3.SignExt(4, a) * z3.SignExt(4, b)),
    lambda a, b: z3.Extract(3, 0, z3.UDiv(z3.ZeroExt(4, a), z3.ZeroExt(4, b))),
]
TREES = st.recursive(
    st.sampled_from(["x", "y", "z", "x", "y", 0, 1, 2, 3, 8, 15]),
    lambda parts: st.tuples(st.sampled_from(OPS), parts, parts),
    max_leaves=7,
)


def term_of(tree):
    if isinstance(tree, tuple):
        return tree[0](term_of(tree[1]), term_of(tree[2]))
    return z3.BitVec(tree, 4) if isinstance(tree, str) else z3.BitVecVal(tree, 4)


def is_possible(*formulas):
    return z3.Solver().check(*formulas) == z3.sat


@settings(max_examples=150)
@given(TREES, st.tuples(*[st.integers(0, 15)] * 3), st.booleans())
def test_the_true_value_of_a_term_stays_possible(tree, numbers, is_simplified):
    term = z3.BitVec("x", 4) * z3.BitVec("y", 4) + term_of(tree)
    # Z3 writes divisions with other ops once it has simplified them.
    term = z3.simplify(term) if is_simplified else term
    fixed = [
        (z3.BitVec(name, 4), z3.BitVecVal(n, 4)) for name, n in zip("xyz", numbers, strict=True)
    ]
    truth = z3.simplify(z3.substitute(term, *fixed))
    simpler = abstracted(term == truth, Terms(z3.main_ctx()), Meter(1))
    assert simpler is None or is_possible(simpler, *(name == number for name, number in fixed))


@pytest.mark.parametrize(
    ("width", "other"),
    [(1, 1), (2, 1), (4, 4), (3, 5), (5, 3), (6, 2), (3, 6), (2, 5), (1, 2), (9, 1)],
)
def test_each_fact_holds_of_all_operands(width, other):
    (a, b), (c, d) = z3.BitVecs("a b", width), z3.BitVecs("c d", other)
    facts = [
        *facts_of_product(AbstractedOp(a, b, a * b), [AbstractedOp(c, d, c * d)]),
        *facts_of_quotient(
            AbstractedOp(a, b, z3.UDiv(a, b)), z3.URem(a, b), [AbstractedOp(c, d, z3.UDiv(c, d))]
        ),
        *facts_of_both(AbstractedOp(a, b, z3.UDiv(a, b)), AbstractedOp(c, d, c * d)),
    ]
    assert len(facts) > 10
    assert [fact for fact in facts if is_possible(z3.Not(fact))] == []


@pytest.mark.parametrize("op", [z3.fpAdd, z3.fpMul, z3.fpDiv])
def test_each_fact_holds_of_all_floats(op):
    a, b, c, d = z3.FPs("a b c d", z3.FPSort(3, 3))
    new, old = AbstractedOp(a, b, op(z3.RNE(), a, b)), AbstractedOp(c, d, op(z3.RNE(), c, d))
    facts = list(facts_of_float(new.result.decl().kind(), new, [old]))
    assert len(facts) > 3
    assert [fact for fact in facts if is_possible(z3.Not(fact))] == []


WIDENED = "%x = sext i32 %a to i64; %y = sext i32 %b to i64"


def verdict(source, target, type="i32"):
    def function(name, body):
        lines = body.replace("; ", "\n")
        head = f"define {type} @{name}({type} noundef %a, {type} noundef %b)"
        return f"{head} {{\n{lines}\nret {type} %r\n}}\n"

    return ukernel.check(ukernel.parse(function("src", source) + function("tgt", target))).verdict


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (
            "%q = sdiv i32 %a, %b; %p = mul nsw i32 %q, %b; %r = sub i32 %a, %p",
            "%r = srem i32 %a, %b",
        ),
        (
            "%s = mul i32 %a, %a; %t = mul i32 %s, %a; %u = mul i32 %s, %b; %r = add i32 %t, %u",
            "%s = add i32 %a, %b; %t = mul i32 %s, %a; %r = mul i32 %a, %t",
        ),
        (
            "%n = sub nsw i32 0, %a; %r = sdiv i32 %n, %b",
            "%q = sdiv i32 %a, %b; %r = sub i32 0, %q",
        ),
        ("%p = mul nsw i32 %a, %b; %r = sdiv i32 %p, %b", "%r = add i32 %a, 0"),
        ("%p = mul nuw i32 %a, %b; %r = udiv i32 %p, %b", "%r = add i32 %a, 0"),
        (
            f"{WIDENED}; %p = mul i64 %x, %y; %r = trunc i64 %p to i32",
            f"{WIDENED}; %p = mul nsw i64 %y, %x; %r = trunc i64 %p to i32",
        ),
        ("%s = mul nsw i32 %a, %a; %r = lshr i32 %s, 31", "%r = and i32 %a, 0"),
    ],
)
def test_an_identity_of_wide_numbers_is_proved(source, target):
    assert verdict(source, target) == "refines"


@pytest.mark.parametrize("op", ["fmul", "fdiv"])
def test_the_signs_of_two_floats_cancel(op):
    source = f"%n = fneg double %a; %m = fneg double %b; %r = {op} double %n, %m"
    assert verdict(source, f"%r = {op} double %a, %b", "double") == "refines"


def test_an_identity_that_needs_a_flag_is_wrong_without_it():
    source = "%n = sub i32 0, %a; %r = sdiv i32 %n, %b"
    assert verdict(source, "%q = sdiv i32 %a, %b; %r = sub i32 0, %q") == "wrong"


def test_writing_a_formula_down_is_charged_to_the_budget():
    def ask(oracle):
        term, run = oracle.variable(8), Meter(10**9, within=oracle.meter)
        assert run.left
        for _ in range(1000):
            term = oracle.terms.add(term, term, 8)
        return run.left

    assert consult(10_000, ask) == 0
    assert consult(1_000_000, ask) > 0
