"""The ops that read an element of a memref and write it anew, with no other thread in between."""

from ukernel.dialects.common.combining_kinds import combined
from ukernel.dialects.common.control_forms import Handover
from ukernel.dialects.common.structured import ends_region_of, require_region
from ukernel.dialects.shaped import shapes
from ukernel.dialects.shaped.access import indexing
from ukernel.dialects.shaped.shapes import A_MEMREF, MEMREF
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.nodes import Op
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.promises import Exits
from ukernel.ir.rules import require
from ukernel.ir.traits import COPIES_MEMORY, PURE, has_no_effects
from ukernel.ir.types import INDEX, FloatType
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.directives import Body, Choice
from ukernel.syntax.mlir.format import Format

_ALONE = OurChoice("no other thread watches an atomic op on a memref", "one did")

# In MLIR's order, each with the kind of reduction that combines two numbers as it does.
_KINDS = {
    "addf": "add",
    "addi": "add",
    "andi": "and",
    "assign": "",
    "maximumf": "maximumf",
    "maxnumf": "maxnumf",
    "maxs": "maxsi",
    "maxu": "maxui",
    "minimumf": "minimumf",
    "minnumf": "minnumf",
    "mins": "minsi",
    "minu": "minui",
    "mulf": "mul",
    "muli": "mul",
    "ori": "or",
    "xori": "xor",
}


def _begin(flow: Flow, memref: SymbolicValue) -> View:
    if flow.semantics.lanes:
        raise flow.op.not_modeled(f"{flow.op.spelling} is not modeled on lanes.")
    if not _ALONE.holds():
        flow.emit("other threads", [], Exits.COMES_BACK)
    return View.of(flow, memref)


def _updating(op: Op) -> None:
    indexing(1)(op)
    kind, type = str(op.attributes["kind"]), op.result.type
    fits = kind == "assign" or kind.endswith("f") == isinstance(type, FloatType)
    require(fits and type != INDEX, op, f"{op.spelling} cannot do {kind} on {type}.")


@MEMREF.op(
    "memref.atomic_rmw",
    Format(
        "value, memref, indices* -> result",
        "$kind $value `,` $memref `[` $indices `]` attr-dict `:` "
        "`(` type($value) `,` type($memref) `)` `->` type($result)",
        kind=Choice(_KINDS, "a kind, such as addi or assign"),
        memref=A_MEMREF,
        value=lambda memref: memref.element,
        indices=INDEX,
        result="value",
    ),
    COPIES_MEMORY,
    _updating,
    shaped=ShapedUse(writes=1, takes_any_layout=True),
    specimens="memref.atomic_rmw addi %x, %m[%i] : (i2, memref<2xi2>) -> i2",
)
def update(
    flow: Flow, value: SymbolicValue, memref: SymbolicValue, *indices: SymbolicValue, kind: str
) -> SymbolicValue:
    """Combine an element with a value, store that in its place, and give what was there."""
    view = _begin(flow, memref)
    old = view.load(indices)
    new = combined(flow, _KINDS[kind], flow.use(old), [flow.use(value)]) if _KINDS[kind] else value
    view.store(new, indices)
    return old


def _updating_by_body(op: Op) -> None:
    indexing(0)(op)
    element, (body,) = shapes.shaped(op.operands[0].type).element, op.regions
    require_region(op, body, [element], [element], "memref.atomic_yield")
    is_pure = all(map(has_no_effects, body.entry.ops))
    require(is_pure, op, f"the body of {op.spelling} cannot have side effects.")


@MEMREF.op(
    "memref.generic_atomic_rmw",
    Format(
        "memref, indices* -> result",
        "$memref `[` $indices `]` `:` type($memref) $body attr-dict",
        memref=A_MEMREF,
        indices=INDEX,
        body=Body(),
        result=lambda memref: memref.element,
    ),
    COPIES_MEMORY,
    _updating_by_body,
    shaped=ShapedUse(writes=0, takes_any_layout=True),
    specimens=[
        "memref.generic_atomic_rmw %m[%i] : memref<2xi2> "
        "{ ^b(%a: i2): memref.atomic_yield %x : i2 }"
    ],
)
def update_by_body(flow: Flow, memref: SymbolicValue, *indices: SymbolicValue) -> SymbolicValue:
    """Store what the body makes of an element. As in its lowering, it gives what was there."""
    view = _begin(flow, memref)
    old = view.load(indices)
    view.store(flow.run(flow.op.regions[0], old)[0], indices)
    return old


@MEMREF.op(
    "memref.atomic_yield",
    Handover(),
    PURE,
    ends_region_of("memref.generic_atomic_rmw"),
    ends_block=True,
)
def yield_update(flow: Flow, element: SymbolicValue) -> None:
    """End the body of a memref.generic_atomic_rmw, and give the new element."""
