"""tensor.generate, whose body gets its indices as block arguments."""

from __future__ import annotations

from ukernel.dialects.common import open_order
from ukernel.dialects.common.structured import require_region
from ukernel.dialects.shaped import shaped, sizes_of_result
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require, require_counts, require_types
from ukernel.ir.traits import PURE, Condition, Effects, Traits
from ukernel.ir.types import INDEX, TensorType
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.control_forms import Handover
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type


def _generate(op: Op) -> None:
    require_counts(op, None, 1, regions=1)
    made = op.result.type
    require(type(made) is TensorType, op, f"{op.spelling} makes a tensor, not {made}.")
    assert isinstance(made, TensorType)
    require_types(op.operands, [INDEX] * made.shape.count(None), op, f"the sizes of {made} take")
    require_region(op, op.regions[0], [INDEX] * len(made.shape), [made.element], "tensor.yield")


@on_values("tensor.generate", _generate)
def generate(flow: Flow, *dynamic_sizes: SymbolicValue) -> SymbolicValue:
    """A tensor whose every element is what the body yields for that element's indices. A size that
    is negative or poison is UB."""
    op, type, sizes = flow.op, shaped(flow.op.result.type), sizes_of_result(flow, dynamic_sizes)
    if open_order.has_effects(op.regions[0]):
        open_order.forbid_several(flow, sizes)
    made = View.generate(flow, type.element, sizes, lambda at: flow.run(op.regions[0], *at)[0])
    return made.whole(type)


def _inside_generate(op: Op) -> None:
    require_counts(op, 1, 0)
    inside = isinstance(op.parent, Op) and op.parent.name in ("tensor.generate", "tensor.pad")
    require(inside, op, f"{op.spelling} can only end the body of tensor.generate or tensor.pad.")


@on_values("tensor.yield", _inside_generate, ends_block=True)
def yield_element(flow: Flow, element: SymbolicValue) -> None:
    """End the body of a tensor.generate or a tensor.pad, and give the element."""


class Generate(Form):
    """`%rows { ^bb0(%i: index, %j: index): ... } : tensor<?x2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = [] if reader.tokens.at("{") else reader.uses()
        draft.operands = reader.resolve(uses, [INDEX] * len(uses))
        draft.regions = [reader.region()]
        reader.colon(draft)
        draft.result_types = [reader.types.read()]

    def write(self, printer: Printer, op: Op) -> None:
        body = op.regions[0]
        printer.heading(op, f"{op.spelling} {printer.values(op.operands)}".rstrip() + " {")
        printer.region(body, label_entry=bool(body.entry.arguments))
        printer.line(f"}} : {show_type(op.result.type)}", op)


_IF_STATIC = Condition("if its shape is static", lambda op: not op.operands)

TENSOR = Dialect(Language.MLIR, "tensor")

TENSOR.define("tensor.generate", generate, Generate(), Traits(Effects.NESTED, _IF_STATIC))
TENSOR.define("tensor.yield", yield_element, Handover(), PURE)
