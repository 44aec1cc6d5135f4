"""A candidate for cegis.py: which NaNs the source should choose, to give the target's.

If any choices make a result the NaN that the target has there, then so does asking every op that
leads to it for just that NaN.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import z3

from ukernel.engines.solver.runs import Trail
from ukernel.engines.solver.terms import Term, Terms, occurring, substitute
from ukernel.ir.floats import FRACTION_BITS
from ukernel.semantics.bits import Bits
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.floating_point.nans import resized_nan

# Where the picks begin that name a NaN, and that say whether to pass on an operand's instead.
NAN, PASSES_ON = "nan", "passes on"


def asking_for_the_targets_nans(
    variables: Sequence[Term],
    moves: Sequence[Term],
    pairs: Sequence[tuple[Term, Term]],
    trails: Mapping[int, Trail],
    terms: Terms,
) -> list[Term] | None:
    """The moves, with others for those of the source's variables that choose a NaN, if any do."""
    guess = {variable.get_id(): move for variable, move in zip(variables, moves, strict=True)}
    nans, flags = (
        [v for v in variables if trails.get(v.get_id(), (None,))[0] == kind]
        for kind in (NAN, PASSES_ON)
    )
    floats = [pair for pair in pairs if z3.is_bv(pair[1]) and pair[1].size() in FRACTION_BITS]
    # Where the moves already make the two sides alike, another guess would only add work.
    if not nans or all(
        z3.is_true(z3.simplify(substitute(ours, variables, moves) == theirs))
        for ours, theirs in floats
    ):
        return None
    guess |= {v.get_id(): z3.BitVecVal(0, v.sort()) for v in nans}
    guess |= {v.get_id(): z3.BitVecVal(1, v.sort()) for v in flags}
    for ours, theirs in floats:
        if leading := occurring(nans, ours):
            wanted = FloatBits(Bits(terms, theirs.size(), theirs))
            guess |= _asking_for(wanted, leading)
            # An fneg may follow the last of them.
            got = Bits(terms, theirs.size(), substitute(ours, variables, list(guess.values())))
            guess |= _asking_for(wanted.negated_if(FloatBits(got).sign ^ wanted.sign), leading)
    return list(guess.values())


def _asking_for(wanted: FloatBits, nans: Sequence[Term]) -> dict[int, Term]:
    by_width = {width: resized_nan(wanted, width).bits.raw for width in {v.size() for v in nans}}
    return {variable.get_id(): by_width[variable.size()] for variable in nans}
