"""The memory that a caller can see: what is in it is part of an input, and part of a behavior."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ukernel.analysis.extents import extent_of
from ukernel.analysis.origins import Origins
from ukernel.analysis.pointers import pointee_of
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import store_size
from ukernel.ir.nodes import Function, Module
from ukernel.ir.records import record
from ukernel.ir.types import OBJECT, POINTER, MemRefType, TensorType, Type, leaf_types
from ukernel.semantics.globals import Variable, globals_of, is_only_read
from ukernel.semantics.objects import FIRST_OBJECT, Kind
from ukernel.semantics.values import Addresses, Aggregate, Number

# More than any access asks for, so that only a pointer's offset can leave it misaligned.
_PAGE = 4096
_MOST_ELEMENTS = 64


@record
class Buffer:
    """What an argument refers to, or a global. `name` is the argument's, or begins with @."""

    name: str
    # A memref's or a global's own. Behind a pointer lies a row of elements, of any length.
    type: Type
    kind: Kind = Kind.ARGUMENT
    align: int = _PAGE
    # Behind a pointer, how many elements the code is seen to reach.
    reach: int = 0
    # And how many before the one that it points to.
    lead: int = 0
    # The caller passed a pointer to a constant.
    is_read_only: bool = False
    # After its elements come so many bytes of zeros, which no behavior shows.
    tail: int = 0

    @property
    def symbol(self) -> str | None:
        return self.name[1:] if self.kind in (Kind.GLOBAL, Kind.CONSTANT) else None

    @property
    def contents(self) -> str:
        """The name of the argument of a domain that says what it holds."""
        return self.name if self.symbol else f"{self.name}[]"

    @property
    def label(self) -> str:
        return f"%{self.name}" if self.kind is Kind.TENSOR else self.contents

    @property
    def step(self) -> int:
        """The bytes from one element to the next."""
        if not isinstance(self.type, TensorType | MemRefType):
            return 1
        return 1 << (store_size(self.type.element) - 1).bit_length()


def addresses_in(buffers: Sequence[Buffer]) -> Addresses:
    return Addresses(tuple((buffer.name, buffer.step) for buffer in buffers))


def address_in(buffers: Sequence[Buffer], buffer: Buffer, offset: int) -> Aggregate:
    id = Number(FIRST_OBJECT + buffers.index(buffer), OBJECT.width)
    return Aggregate([id, Number(offset % (1 << 64), 64)], POINTER, addresses_in(buffers))


def buffers_of(entries: Sequence[Function], functions: Sequence[Function]) -> list[Buffer]:
    """`entries` are the functions to run, and `functions` those with all that they call."""
    function, buffers = entries[0], []
    for index, argument in enumerate(function.arguments):
        if isinstance(argument.type, MemRefType):
            buffers.append(Buffer(str(argument.name), argument.type))
        elif argument.type == POINTER:
            element, reach = pointee_of(entries, index)
            buffer = Buffer(str(argument.name), TensorType((None,), element), reach=reach)
            spans = extent_of([Origins(entry) for entry in entries], index).spans
            first = min([0, *(start for start, end in spans if start < end)])
            buffers.append(replace(buffer, lead=-(first // buffer.step)))
    for buffer in (buffers := buffers + _variables(entries, functions)):
        _require_modeled(buffer, function)
    return buffers


def _require_modeled(buffer: Buffer, function: Function) -> None:
    type, trouble = buffer.type, None
    if OBJECT in leaf_types(type.element if isinstance(type, TensorType | MemRefType) else type):
        trouble = "holds pointers"
    elif buffer.lead + buffer.reach > _MOST_ELEMENTS:
        trouble = f"is used for more than {_MOST_ELEMENTS} elements"
    elif isinstance(type, MemRefType) and type.layout:
        is_backward = any((each or 0) < 0 for each in (type.layout.offset, *type.layout.strides))
        trouble = "is laid out backward" if is_backward else None
    if trouble:
        message = f"{buffer.label} is memory of the caller that {trouble}, which is not modeled."
        raise NotModeled(message, function.position)


def _variables(entries: Sequence[Function], functions: Sequence[Function]) -> list[Buffer]:
    """A function may be called at any time, so a global may hold anything. @main runs first."""
    modules = list(dict.fromkeys(function.module for function in entries if function.module))
    buffers: dict[str, Buffer] = {}
    for module in modules:
        module_functions = [function for function in functions if function.module is module]
        for name, variable in globals_of(module_functions).items():
            is_fixed = variable.is_constant or entries[0].runs_first or is_only_read(module, name)
            if not (is_fixed and variable.definitive_initializer):
                _require_in_each(modules, module, name)
                object = Variable.of(variable, module).object
                buffers[name] = Buffer(f"@{name}", variable.type, object.kind, object.align)
    return list(buffers.values())


def _require_in_each(modules: Sequence[Module], module: Module, name: str) -> None:
    variable = module.globals[name]
    for other in (other.globals.get(name) for other in modules):
        if not other or (other.type, other.is_constant) != (variable.type, variable.is_constant):
            raise NotModeled(f"the two programs declare @{name} differently.", variable.position)
