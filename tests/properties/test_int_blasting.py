"""Whatever makes a formula on bit-vectors true makes its reading in whole numbers true."""

import operator
from random import Random

import z3

from ukernel.engines.budget import Meter
from ukernel.engines.solver.int_blasting import int_blasted

_NUMBERS = [0, 1, 2, 3, 7, 12, -1, -2, -5, 1 << 62, 1 << 63, (1 << 63) - 1]
_OPS = [
    *(getattr(z3.BitVecRef, f"__{name}__") for name in ["add", "sub", "mul", "and", "or", "xor"]),
    *(z3.BitVecRef.__truediv__, z3.BitVecRef.__lshift__, z3.BitVecRef.__rshift__),
    *(z3.UDiv, z3.URem, z3.SRem, z3.LShR),
    lambda a, b: z3.If(a < b, ~a, -b),
    lambda a, b: z3.If(z3.ULE(a, b), a, b),
    lambda a, b: z3.Concat(z3.Extract(40, 9, a), z3.Extract(31, 0, b)),
    lambda a, b: z3.SignExt(63, z3.Extract(63, 63, a) ^ z3.Extract(0, 0, b)),
    lambda a, b: z3.Extract(100, 37, z3.ZeroExt(64, a) * z3.SignExt(64, b)),
]


def test_no_model_is_lost():
    random, (x, y) = Random(0), z3.BitVecs("x y", 64)

    def term(depth):
        if depth == 0:
            return random.choice([x, y, z3.BitVecVal(random.choice(_NUMBERS), 64)])
        return random.choice(_OPS)(term(depth - 1), term(random.randrange(depth)))

    for _ in range(40):
        given = [(each, z3.BitVecVal(random.choice(_NUMBERS), 64)) for each in (x, y)]
        whole = term(3) + x / 3
        value = z3.simplify(z3.substitute(whole, *given))
        formula = z3.And(whole == value, *(each == number for each, number in given))
        solver = z3.Solver()
        solver.add(int_blasted(formula, Meter(10**9)).formula)
        assert solver.check() == z3.sat, formula


def test_an_identity_of_division_is_proved():
    x, solver = z3.BitVec("x", 64), z3.Solver()
    solver.add(int_blasted(x / 6 * 6 + z3.SRem(x, 6) != x, Meter(10**9)).formula)
    assert solver.check() == z3.unsat


def test_what_is_proved_of_a_mutated_term_holds_for_all_numbers():
    """On three bits, where all can be tried. The wide division only makes the method apply."""
    random, (x, y), wide = Random(0), z3.BitVecs("x y", 3), z3.BitVec("wide", 64)
    ops = [*_OPS[:-3], lambda a, b: z3.Concat(z3.Extract(2, 1, a), z3.Extract(2, 2, b))]
    relations = [operator.ne, operator.lt, operator.gt, z3.ULT, z3.UGT]
    numbers, proofs = [z3.BitVecVal(number, 3) for number in range(8)], 0
    for _ in range(120):
        outer, inner, other = random.choices(ops, k=3)
        a, b, c = random.choices([x, y, x, y, *random.sample(numbers, 3)], k=3)
        mutant = random.choice([outer(other(a, b), c), outer(inner(b, a), c), inner(a, b)])
        claim = random.choice(relations)(outer(inner(a, b), c), mutant)
        solver = z3.SimpleSolver()
        solver.set("rlimit", 50_000)
        solver.add(int_blasted(z3.And(claim, wide / 3 == 1), Meter(10**9)).formula)
        if solver.check() == z3.unsat:
            proofs += 1
            cases = (z3.substitute(claim, (x, m), (y, n)) for m in numbers for n in numbers)
            assert z3.is_false(z3.simplify(z3.Or(*cases))), claim
    assert proofs >= 15
