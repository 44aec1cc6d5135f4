"""The memory that a caller can see: what is in it is part of an input, and part of a behavior."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ukernel.analysis.calls import is_unknown_call
from ukernel.analysis.memory.accesses import pointee_of
from ukernel.analysis.memory.globals import GlobalImage, globals_of, is_fixed
from ukernel.ir.errors import NotModeled
from ukernel.ir.implied_calls import with_implied_calls
from ukernel.ir.layout import store_size
from ukernel.ir.nodes import Function, Global, Module
from ukernel.ir.types import (
    OBJECT,
    POINTER,
    MemRefType,
    TensorType,
    Type,
    element_of,
    holds_pointers,
    leaf_types,
)
from ukernel.semantics.objects import FIRST_OBJECT, ObjectKind, usual_address
from ukernel.semantics.values import Addresses, Aggregate, Number, Sparse

# More than any access asks for, so that only a pointer's offset can leave it misaligned.
_PAGE = 4096
_MOST_ELEMENTS = 64


@dataclass(frozen=True)
class Buffer:
    """What an argument refers to, or a global. `name` is the argument's, or begins with @."""

    name: str
    # A memref's or a global's own. Behind a pointer lies a row of elements, of any length.
    type: Type
    kind: ObjectKind = ObjectKind.ARGUMENT
    align: int = _PAGE
    # Behind a pointer, how many elements the code is seen to reach.
    reach: int = 0
    # And how many before the one that it points to.
    lead: int = 0
    # The caller passed a pointer to a constant.
    is_read_only: bool = False
    # The rest is for a counterexample, which says all that there is to say of an object.
    size: int | None = None
    address: int | None = None
    # A byte that another thread is reading.
    contended: int | None = None
    # It is a global that begins with its initializer, so no input says what it holds.
    is_fixed: bool = False
    # Whether an unknown function may use it, and whether the caller sees what is left in it.
    is_public: bool = True
    is_output: bool = True

    @property
    def symbol(self) -> str | None:
        return self.name[1:] if self.kind in (ObjectKind.GLOBAL, ObjectKind.CONSTANT) else None

    @property
    def contents(self) -> str:
        """The name of the argument of a domain that says what it holds."""
        return self.name if self.symbol else f"{self.name}[]"

    @property
    def label(self) -> str:
        return f"%{self.name}" if self.kind is ObjectKind.TENSOR else self.contents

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


def far_apart(buffers: Sequence[Buffer], keeping: int = 1) -> list[Buffer]:
    """At their usual addresses, each with the same remainder by `keeping` as it had."""
    return [
        replace(buffer, address=usual_address(id) + (buffer.address or 0) % keeping)
        for id, buffer in enumerate(buffers, FIRST_OBJECT)
    ]


def buffers_of(entries: Sequence[Function], functions: Sequence[Function]) -> list[Buffer]:
    """`entries` are the functions to run, and `functions` those with all that they call."""
    function, buffers = entries[0], []
    for index, argument in enumerate(function.arguments):
        if isinstance(argument.type, MemRefType):
            buffers.append(Buffer(str(argument.name), argument.type))
        elif argument.type == POINTER:
            buffers.append(_pointee(entries, index, str(argument.name)))
    buffers += _variables(entries, functions)
    if _gets_pointers(functions, buffers):
        names = {*(buffer.name for buffer in buffers), *(each.name for each in function.arguments)}
        buffers.append(
            _pointee(entries, None, next(n for n in ("other", "other.") if n not in names))
        )
    for buffer in buffers:
        _require_modeled(buffer, function)
    return buffers


def _pointee(entries: Sequence[Function], root: int | None, name: str) -> Buffer:
    """It is for pictures and for a first look, so it need not hold all that the code may reach."""
    element, reach, lead = pointee_of(entries, root)
    reach, lead = min(reach, _MOST_ELEMENTS), min(lead, _MOST_ELEMENTS)
    return Buffer(name, TensorType((None,), element), reach=reach, lead=lead)


def _gets_pointers(functions: Sequence[Function], buffers: Sequence[Buffer]) -> bool:
    """Whether the environment hands over pointers besides the arguments."""
    calls = (
        op for function in functions for op in with_implied_calls(function) if is_unknown_call(op)
    )
    types = [
        *(result.type for op in calls for result in op.results),
        *(element_of(b.type) for b in buffers),
        *(type for type in functions[0].argument_types if type != POINTER),
    ]
    return any(map(holds_pointers, types))


def _require_modeled(buffer: Buffer, function: Function) -> None:
    type, trouble = buffer.type, None
    if isinstance(type, MemRefType) and OBJECT in leaf_types(type.element):
        trouble = "holds pointers"
    elif isinstance(type, MemRefType) and type.layout:
        is_backward = any((each or 0) < 0 for each in (type.layout.offset, *type.layout.strides))
        trouble = "is laid out backward" if is_backward else None
    if trouble:
        message = f"{buffer.label} is memory of the caller that {trouble}, which is not modeled."
        raise NotModeled(message, function.position)


def _variables(entries: Sequence[Function], functions: Sequence[Function]) -> list[Buffer]:
    modules = list(dict.fromkeys(function.module for function in entries if function.module))
    buffers: dict[str, Buffer] = {}
    for module in modules:
        module_functions = [function for function in functions if function.module is module]
        for name, variable in globals_of(module_functions).items():
            if not is_fixed(variable, module, entries[0]):
                _require_in_each(modules, variable)
                object = GlobalImage.of(variable, module).object
                buffers[name] = Buffer(f"@{name}", variable.type, object.kind, object.align)
                if variable.is_code or object.size > 8 * _MOST_ELEMENTS:
                    form = Sparse.of([], object.size)
                    buffers[name] = replace(buffers[name], type=form, size=object.size)
                if variable.is_code:
                    buffers[name] = replace(buffers[name], is_public=False, is_output=False)
    return list(buffers.values())


def _require_in_each(modules: Sequence[Module], variable: Global) -> None:
    name = variable.name
    for other in (other.object_named(name) for other in modules):
        if not other or (other.type, other.is_constant) != (variable.type, variable.is_constant):
            raise NotModeled(f"the two programs declare @{name} differently.", variable.position)
