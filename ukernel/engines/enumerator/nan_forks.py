"""How rows fork where a float op gives a NaN. floating_point/nans.py says which are allowed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ukernel.engines.enumerator.algebra import ARRAYS
from ukernel.engines.enumerator.arrays import Array
from ukernel.engines.enumerator.columns import Column
from ukernel.engines.enumerator.row_storage import RowStorage
from ukernel.engines.limits import Limit, Reason
from ukernel.ir.floats import infinity, nan
from ukernel.semantics.floating_point.nans import ComputeFloat

# Each NaN at least doubles an input's rows, so forking stops at this many rows for one input.
_ROWS_AMONG_MANY, _ROWS_ALONE = 32, 1024
# A fork copies every value of every row. With more inputs and more values, the solver does better.
_FEW_INPUTS, _FEW_VALUES = 64, 24
_TOO_MANY = Limit(Reason.TOO_MANY_NANS)


def is_nan(bits: Array | int, width: int) -> Array:
    return np.asarray(bits & ((1 << width - 1) - 1) > infinity(width))


def nans_to_try(rows: RowStorage, step: ComputeFloat, operands: Sequence[Column]) -> Column | None:
    """For each row, the set of NaNs to fork into, or else 0. None if no row is to fork.

    The step's result has been written, with some NaN that is allowed.
    """
    (result,), sets, outcomes = rows.read(step.writes), rows.store.sets, rows.run.outcomes
    is_open = is_nan(result.bits, step.width)
    if result.tags is not None:
        is_open &= result.tags == 0
    if tags := [operand.tags for operand in operands if operand.tags is not None]:
        is_undefined = np.maximum.reduce(tags) > 0
        outcomes.mark_incomplete(
            rows.inputs[is_undefined & _has_some_nans(rows, result)], _TOO_MANY
        )
        is_open &= ~is_undefined
    # An input that already lacks executions cannot be made complete by forking.
    at = np.flatnonzero(is_open)
    if not len(at := at[outcomes.incomplete[rows.inputs[at]] == 0]):
        return None
    if outcomes.size > _FEW_INPUTS and sum(1 for _ in rows.state()) > _FEW_VALUES:
        outcomes.mark_incomplete(rows.inputs[at], _TOO_MANY)
        return None
    numbers = [operand.bits[at] for operand in operands]
    options = sets.gather(
        step.width, np.stack(np.broadcast_arrays(*step.options(ARRAYS, numbers)), axis=1)
    )
    if step.extra == "wasm":
        for bits, width in zip(numbers, step.formula.operand_widths, strict=True):
            if width in (16, 32, 64):
                is_odd = is_nan(bits, width) & (bits & ((1 << width - 1) - 1) != nan(width))
                outcomes.mark_incomplete(rows.inputs[at[is_odd]], _TOO_MANY)
    choices = Column.filled(step.width, len(rows))
    choices.tags = choices.all_tags
    choices.tags[at] = options.all_tags
    return choices


def is_crowded(rows: RowStorage, choices: Column) -> Array:
    """Row by row, whether its fork would leave its input with too many rows."""
    most = _ROWS_ALONE if rows.run.outcomes.size == 1 else _ROWS_AMONG_MANY
    counts = np.bincount(rows.inputs, rows.store.sets.sizes(choices))[rows.inputs]
    return np.asarray((counts > most) & (choices.all_tags > 0))


def within_bounds(rows: RowStorage, choices: Column) -> Column:
    """The same choices, but none for an input that would have too many rows."""
    is_over = is_crowded(rows, choices)
    rows.run.outcomes.mark_incomplete(rows.inputs[is_over], _TOO_MANY)
    return Column(choices.width, choices.bits, np.where(is_over, 0, choices.all_tags))


def _has_some_nans(rows: RowStorage, result: Column) -> Array:
    """Row by row, whether it may be a NaN but not every NaN, so that a choice could add to it."""
    sets, width, tags = rows.store.sets, result.width, result.all_tags
    every = 2 * ((1 << width - 1) - 1 - infinity(width))
    found: Array = is_nan(result.bits, width) & (tags == 0)
    for tag in np.unique(tags[tags > 0]).tolist():
        members = sets.picks(Column.filled(width, 1, tag=tag))
        found[tags == tag] = 0 < np.count_nonzero(is_nan(members, width)) < every
    return found
