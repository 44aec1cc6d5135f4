"""Each op's meaning gives what its plain definition does, on Python ints, NumPy and Z3."""

from itertools import product
from random import Random

import numpy as np
import pytest
import z3

from properties.op_cases import CASES, DISTINCT_CASES, boundary_values
from properties.plain_ops import POISON, UB, on_numbers
from ukernel.engines.enumerator.algebra import ARRAYS
from ukernel.engines.enumerator.arrays import dtype_for
from ukernel.engines.solver.terms import Terms
from ukernel.ir.types import leaf_widths
from ukernel.semantics.algebra import INTS
from ukernel.semantics.machine import Formula, extremes

SMALL, WIDE = [1, 2, 3, 4], [8, 16, 32, 33, 64, 65, 128]
TERMS = Terms(z3.Context())


def formula_of(case, width):
    op = next(
        op for op in case.program(width)._function.body.walk() if op.definition.meaning.on_numbers
    )
    operands, results = (
        tuple(leaf for value in values for leaf in leaf_widths(value.type))
        for values in (op.operands, op.results)
    )
    return Formula(op.definition.meaning.function, op.attributes, operands, results)


def outcome(results, ub, poison):
    if any(ub) or any(poison):
        return UB if any(ub) else POISON
    return tuple(results) if results[1:] else results[0]


def raw_outcome(formula, algebra, operands):
    results, machine = formula.evaluate(algebra, operands)
    return results, [held for held, _ in machine.ub], [held for held, _ in machine.poison]


def on_ints(formula, rows):
    return [outcome(*raw_outcome(formula, INTS, row)) for row in rows]


def on_arrays(formula, rows):
    dtype = dtype_for(formula.operand_widths[0])
    parts = raw_outcome(formula, ARRAYS, [np.array(c, dtype) for c in zip(*rows, strict=True)])
    assert [column.dtype for column in parts[0]] == list(map(dtype_for, formula.result_widths))
    return [outcome(*([int(c[at]) for c in part] for part in parts)) for at in range(len(rows))]


def on_terms(formula, rows):
    width = formula.operand_widths[0]
    variables = [z3.BitVec(name, width, TERMS.context) for name in "abc"[: len(rows[0])]]
    parts = raw_outcome(formula, TERMS, variables)
    found = []
    for row in rows:
        model = z3.Model(TERMS.context)
        for variable, number in zip(variables, row, strict=True):
            model.update_value(variable, TERMS.constant(number, width))
        found.append(outcome(*([model.eval(term).as_long() for term in part] for part in parts)))
    return found


def assert_agrees(case, evaluate, widths, most):
    for width in filter(case.takes, widths):
        formula = formula_of(case, width)
        numbers = range(1 << width) if width in SMALL else boundary_values(width)
        rows = list(product(numbers, repeat=len(formula.operand_widths)))
        rows = Random(f"{case} {width}").sample(rows, min(most, len(rows)))
        to = case.result_width(width)
        expected = {row: on_numbers(case.op, case.flags, width, to, row) for row in rows}
        assert dict(zip(rows, evaluate(formula, rows), strict=True)) == expected, f"i{width}"


@pytest.mark.parametrize("case", CASES, ids=str)
def test_each_spelling_on_arrays(case):
    assert_agrees(case, on_arrays, SMALL + WIDE, most=512)


@pytest.mark.parametrize("case", DISTINCT_CASES, ids=str)
def test_each_meaning_on_ints(case):
    assert_agrees(case, on_ints, SMALL + WIDE, most=256)


@pytest.mark.parametrize("case", DISTINCT_CASES, ids=str)
def test_each_meaning_on_terms(case):
    assert_agrees(case, on_terms, [1, 2, 3], most=64)
    assert_agrees(case, on_terms, WIDE, most=12)


def test_an_extreme_finds_ub_wherever_any_number_does():
    """Whichever operands are poison, and whatever the others are."""
    cases_with_ub = set()
    for case, width in product(DISTINCT_CASES, SMALL):
        if not case.takes(width) or not (formula := formula_of(case, width)).conditions.ub:
            continue
        cases_with_ub.add(case.op)
        numbers = range(1 << width)
        rows = list(product(numbers, repeat=len(formula.operand_widths)))
        ub = {row for row, found in zip(rows, on_ints(formula, rows), strict=True) if found == UB}
        for row in ub:
            for poisoned in product([False, True], repeat=len(row)):
                tried = (extremes(width) if p else [n] for p, n in zip(poisoned, row, strict=True))
                assert ub.intersection(product(*tried)), (case, width, row, poisoned)
    assert {"udiv", "srem", "sfloordiv"} <= cases_with_ub
