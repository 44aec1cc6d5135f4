"""MLIR's linalg dialect: loop nests over tensors and memrefs.

On tensors an op gives new tensors, which start as its outs. On memrefs it writes to its outs.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from ukernel.dialects import linalg_rules as rules
from ukernel.dialects.linalg_forms import Generic, Index, Map, Reduce
from ukernel.dialects.linalg_named_forms import Matmul, Named, Rearranging
from ukernel.dialects.linalg_nests import run_body, run_formula
from ukernel.ir.affine import AffineMap
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import (
    COPIES_MEMORY,
    ON_A_MEMREF,
    PURE,
    WRITES_MEMORY,
    Condition,
    Effects,
    on_memrefs,
)
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.syntax.mlir.control_forms import Handover


@on_values("linalg.generic", rules.with_body)
def generic(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """At each point of a loop nest, run the body on the elements that the maps pick, and put what
    it yields in outs. Shapes that do not fit are UB."""
    return run_body(flow, operands)


@on_values("linalg.map", rules.with_body_and_same_shapes)
def map_elements(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Run the body once for each element of outs, on the elements at the same place in ins.
    Shapes that differ are UB."""
    return run_body(flow, operands)


@on_values("linalg.reduce", rules.with_body_and_same_shapes)
def reduce(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Fold the elements along some dimensions onto what outs holds. Their order is open."""
    return run_body(flow, operands)


@on_values("linalg.index", rules.names_a_loop)
def index(flow: Flow, *, loop: int) -> SymbolicValue:
    """How far one loop of the op that holds it has come. That op is not among its operands."""
    point: list[SymbolicValue] = flow.context[rules.holder_of(flow.op)]
    return point[loop]


@on_values("linalg.yield", rules.ends_body, ends_block=True)
def yield_elements(flow: Flow, *elements: SymbolicValue) -> None:
    """End the body of a linalg op, and give an element for each of its outs."""


@on_values("linalg.matmul", rules.without_body)
def matmul(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Add the product of two matrices to outs. Their elements are first converted to its type, as
    signed numbers unless it says otherwise. Shapes that do not fit are UB."""
    return run_formula(flow, operands)


@on_values("linalg.matvec", rules.without_body)
def matvec(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Add the product of a matrix and a vector to outs. Shapes that do not fit are UB."""
    return run_formula(flow, operands)


@on_values("linalg.dot", rules.without_body)
def dot(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Add the dot product of two vectors to outs. Lengths that differ are UB."""
    return run_formula(flow, operands)


@on_values("linalg.fill", rules.fills)
def fill(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Put one value in every element of outs."""
    return run_formula(flow, operands)


@on_values("linalg.copy", rules.without_body)
def copy(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Copy each element to outs, and convert it to that type. Shapes that differ are UB."""
    return run_formula(flow, operands)


@on_values("linalg.transpose", rules.rearranges)
def transpose(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Copy with the dimensions in another order: dimension i of outs is permutation[i] of ins."""
    return run_formula(flow, operands)


@on_values("linalg.broadcast", rules.rearranges)
def broadcast(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Copy to outs, again and again along the dimensions that only outs has."""
    return run_formula(flow, operands)


def _loops(count: int, *picks: tuple[int, ...]) -> tuple[AffineMap, ...]:
    return tuple(AffineMap.picking(count, each) for each in picks)


# MLIR 22 asks only that it work on tensors, which lets its LICM add UB. We declare the truth.
_IF_SHAPES_FIT = Condition(
    "if it works on tensors whose types show that they fit",
    lambda op: not ON_A_MEMREF.holds(op) and rules.sizes_must_fit(op),
)
_NAMED = replace(on_memrefs(COPIES_MEMORY), speculatable=_IF_SHAPES_FIT)
_FILLING = replace(on_memrefs(WRITES_MEMORY), speculatable=_IF_SHAPES_FIT)
_WITH_BODY = replace(_NAMED, effects=Effects.NESTED)

LINALG = Dialect(Language.MLIR, "linalg")

LINALG.define("linalg.generic", generic, Generic(), _WITH_BODY)
LINALG.define("linalg.map", map_elements, Map(), _WITH_BODY)
LINALG.define("linalg.reduce", reduce, Reduce(), _WITH_BODY)
LINALG.define("linalg.yield", yield_elements, Handover(), PURE)
# MLIR 22 declares it just Pure, which lets its CSE take an outer index for an inner one.
LINALG.define("linalg.index", index, Index(), replace(PURE, tied=True))

LINALG.define("linalg.matmul", matmul, Matmul(_loops(3, (0, 2), (2, 1), (0, 1)), True), _NAMED)
LINALG.define("linalg.matvec", matvec, Named(_loops(2, (0, 1), (1,), (0,))), _NAMED)
LINALG.define("linalg.dot", dot, Named(_loops(1, (0,), (0,), ())), _NAMED)
LINALG.define("linalg.fill", fill, Named(), _FILLING)
LINALG.define("linalg.copy", copy, Named(casts=True), _NAMED)
LINALG.define("linalg.transpose", transpose, Rearranging("permutation"), _NAMED)
LINALG.define("linalg.broadcast", broadcast, Rearranging("dimensions"), _NAMED)
