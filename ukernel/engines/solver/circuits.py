"""Estimates the circuit that a formula is bit-blasted to, without building it.

Z3 looks at its limit only between one op and the next, and counts few of the gates that it makes.
A single division of 1024 bits has seven million, which take gigabytes. So the size of a question
has to be known before it is asked.
"""

from collections.abc import Sequence

import z3

from ukernel.engines.solver.terms import Formula, Term

_WIRES = {z3.Z3_OP_CONCAT, z3.Z3_OP_EXTRACT, z3.Z3_OP_ZERO_EXT, z3.Z3_OP_SIGN_EXT, z3.Z3_OP_REPEAT}
_WIRES |= {z3.Z3_OP_BNUM, z3.Z3_OP_BNOT, z3.Z3_OP_ROTATE_LEFT, z3.Z3_OP_ROTATE_RIGHT}
_SUMS = {z3.Z3_OP_BADD, z3.Z3_OP_BSUB, z3.Z3_OP_BNEG}
_SHIFTS = {z3.Z3_OP_BSHL, z3.Z3_OP_BLSHR, z3.Z3_OP_BASHR}
_DIVISIONS = {z3.Z3_OP_BUDIV, z3.Z3_OP_BUREM, z3.Z3_OP_BSDIV, z3.Z3_OP_BSREM, z3.Z3_OP_BSMOD}
_DIVISIONS |= {z3.Z3_OP_BUDIV_I, z3.Z3_OP_BUREM_I, z3.Z3_OP_BSDIV_I, z3.Z3_OP_BSREM_I}
# For each op on floats: the gates for each digit of the significand, and for each pair of digits.
_FLOAT_OPS = {
    z3.Z3_OP_FPA_ADD: (90, 0),
    z3.Z3_OP_FPA_SUB: (90, 0),
    z3.Z3_OP_FPA_MUL: (100, 7),
    z3.Z3_OP_FPA_FMA: (250, 7),
    z3.Z3_OP_FPA_DIV: (100, 30),
    z3.Z3_OP_FPA_SQRT: (100, 15),
    z3.Z3_OP_FPA_ROUND_TO_INTEGRAL: (50, 0),
    z3.Z3_OP_FPA_TO_FP_UNSIGNED: (50, 0),
}


class Circuits:
    """Questions in a row have most of their terms in common, so each term is read only once."""

    def __init__(self, context: z3.Context) -> None:
        self._context = context
        # By address: the gates of a term's own op, and its operands.
        self._terms: dict[int, tuple[int, list[z3.Ast]]] = {}
        self._ops: dict[int, tuple[int, int]] = {}
        # Z3 would reuse the address of a term that is freed.
        self._kept: list[Formula] = []

    @property
    def terms_read(self) -> int:
        return len(self._terms)

    def gates_in(self, formula: Formula) -> int:
        """A term that occurs twice is built once."""
        self._kept.append(formula)
        gates, seen, pending = 0, set(), [formula.ast]
        while pending:
            if (address := (term := pending.pop()).value) not in seen:
                seen.add(address)
                if address not in self._terms:
                    self._terms[address] = self._read(term)
                own, operands = self._terms[address]
                gates += own
                pending += operands
        return gates

    def _read(self, term: z3.Ast) -> tuple[int, list[z3.Ast]]:
        """It uses Z3's C interface, since a Python object for each term would take far longer."""
        context = self._context.ctx
        form = z3.Z3_get_ast_kind(context, term)
        if form == z3.Z3_QUANTIFIER_AST:
            return 0, [z3.Z3_get_quantifier_body(context, term)]
        if form != z3.Z3_APP_AST:
            return 0, []
        count, op = z3.Z3_get_app_num_args(context, term), z3.Z3_get_app_decl(context, term)
        operands = [z3.Z3_get_app_arg(context, term, at) for at in range(count)]
        if op.value not in self._ops:
            self._ops[op.value] = _kind_and_gates(z3.FuncDeclRef(op, self._context))
        kind, gates = self._ops[op.value]
        if kind == z3.Z3_OP_BMUL:
            gates = _product([z3.BitVecRef(factor, self._context) for factor in operands])
        elif kind in _DIVISIONS:
            gates = _quotient(z3.BitVecRef(operands[1], self._context))
        else:
            gates *= max(1, count - 1)
        return gates, operands


def _kind_and_gates(op: z3.FuncDeclRef) -> tuple[int, int]:
    """The gates for two operands, as far as they do not depend on what those are."""
    kind = op.kind()
    if kind in _WIRES or not op.arity():
        return kind, 0
    if (sort := op.range()).kind() == z3.Z3_BOOL_SORT:
        sort = op.domain(0)
    if isinstance(sort, z3.FPSortRef):
        digits = sort.sbits()
        if kind == z3.Z3_OP_FPA_REM:
            # Z3 shifts the dividend by the whole range of exponents, and divides that.
            return kind, 3 * (digits + 2 ** sort.ebits()) ** 2
        linear, square = _FLOAT_OPS.get(kind, (3, 0))
        return kind, digits * (linear + square * digits)
    width = sort.size() if isinstance(sort, z3.BitVecSortRef) else 1
    if kind in _SHIFTS:
        return kind, width * width.bit_length()
    return kind, width * (6 if kind in _SUMS else 1)


def _product(factors: Sequence[Term]) -> int:
    """Long multiplication has a row of adders for each bit of a factor that may be set."""
    width = factors[0].size()
    rows = sorted(map(_rows, factors))[:-1]
    return sum(7 * each * (2 * width - each) // 2 for each in rows)


def _quotient(divisor: Term) -> int:
    """Long division has a row for each bit. A constant divisor makes the rows simpler."""
    return int(divisor.size()) ** 2 * (2 if z3.is_bv_value(divisor) else 7)


def _rows(factor: Term) -> int:
    if z3.is_bv_value(factor):
        number = z3.BitVecNumRef(factor.ast, factor.ctx).as_signed_long()
        # Z3 shares the rows for the leading ones of a negative number, but still goes through them.
        is_wide = factor.size() > 256 and number != -1
        return int((number % 2 ** factor.size() if is_wide else abs(number)).bit_count())
    if z3.is_app_of(factor, z3.Z3_OP_CONCAT):
        # A sign extension repeats one part many times.
        context, count = factor.ctx.ctx, factor.num_args()
        parts = [z3.Z3_get_app_arg(context, factor.ast, at) for at in range(count)]
        distinct = {part.value: part for part in parts}
        rows = {at: _rows(z3.BitVecRef(part, factor.ctx)) for at, part in distinct.items()}
        return sum(rows[part.value] for part in parts)
    return int(factor.size())
