"""The op that gives the memref of a memref.global. `syntax/mlir/memrefs.py` reads the global."""

from collections.abc import Hashable

from ukernel.dialects.shaped import shapes
from ukernel.dialects.shaped.shapes import MEMREF
from ukernel.ir.nodes import Module
from ukernel.ir.slices import as_array, layout_of
from ukernel.ir.traits import PURE
from ukernel.ir.types import MemRefType
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory import access
from ukernel.syntax.mlir.directives import Symbol
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.reader import Reader


class _GlobalName(Symbol):
    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        def check(module: Module) -> None:
            if (variable := module.globals.get(str(name))) is None:
                raise draft.invalid(f"names @{name}, but there is no memref.global of that name.")
            if variable.not_modeled:
                raise variable.not_modeled
            type = shapes.as_memref(draft.result_types[0])
            if type.layout or as_array(type) != variable.type:
                raise draft.invalid(f"gives a {type}, which is not the type of @{name}.")

        name = super().parse(reader, draft)
        reader.later.append(check)
        return name


_STATIC = TypeLimit(
    "a memref of a static shape",
    lambda type: isinstance(type, MemRefType) and None not in type.shape,
)


@MEMREF.op(
    "memref.get_global",
    Format(
        "-> result",
        "$symbol `:` type($result) attr-dict",
        symbol=_GlobalName("name"),
        result=_STATIC,
    ),
    PURE,
    name="global",
    specimens=[
        """memref.global @g : memref<2xi2> = dense<[1, 2]>
        func.func @f() {
          %m = memref.get_global @g : memref<2xi2>
          return
        }"""
    ],
)
def get_global(flow: Flow, *, symbol: str) -> SymbolicValue:
    """The memref of a global, which is the same every time. To write to a constant one is UB."""
    type = shapes.as_memref(flow.op.result.type)
    numbers = (0, *type.shape, *layout_of(type).strides)
    descriptor = [flow.number(each or 0) for each in numbers]
    return flow.assemble(type, [access.address_of(flow, symbol), *descriptor])
