"""Buffers: the memory that a caller can see. Its contents are part of inputs and of behaviors.

A table or a quick search needs concrete buffers, so this file guesses small ones from the accesses
of the code. A proof covers any caller, and does not use them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import gcd

from ukernel.analysis.calls import is_unknown_call
from ukernel.analysis.memory.accesses import accesses_of, all_accesses, promised_size
from ukernel.analysis.memory.globals import GlobalImage, globals_of, is_fixed
from ukernel.analysis.memory.points_to import PointsTo, Root
from ukernel.ir import types
from ukernel.ir.errors import NotModeled
from ukernel.ir.implied_calls import with_implied_calls
from ukernel.ir.layout import store_size
from ukernel.ir.nodes import Function, Global, Module, Value
from ukernel.ir.types import FloatType, IntegerType, MemRefType, TensorType, Type
from ukernel.records import record
from ukernel.semantics.objects import FIRST_OBJECT, ObjectKind, usual_address
from ukernel.semantics.values import Addresses, Aggregate, Number, Sparse

# More than any access asks for, so that only a pointer's offset can leave it misaligned.
_PAGE = 4096
_MOST_ELEMENTS = 64
# Room for an index or a length that is known only at run time.
_ELEMENTS_FOR_ANY_INDEX = 4


@record
class Buffer:
    """What an argument refers to, or a global. `name` is the argument's, or begins with @."""

    name: str
    # The type of the memref or the global. Behind a pointer it is a tensor of dynamic length.
    type: Type
    kind: ObjectKind = ObjectKind.ARGUMENT
    align: int = _PAGE
    # Behind a pointer, how many elements the code is seen to reach.
    reach: int = 0
    # And how many before the one that it points to.
    lead: int = 0
    # The caller passed a pointer to a constant.
    is_read_only: bool = False
    # The remaining fields are set for a counterexample, which describes its objects in full.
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
    id = Number(FIRST_OBJECT + buffers.index(buffer), types.OBJECT.width)
    return Aggregate([id, Number(offset % (1 << 64), 64)], types.POINTER, addresses_in(buffers))


def far_apart(buffers: Sequence[Buffer], keeping: int = 1) -> list[Buffer]:
    """The buffers at their usual addresses, but with the same address modulo `keeping`."""
    placed, end = list[Buffer](), 0
    for id, buffer in enumerate(buffers, FIRST_OBJECT):
        # A huge buffer pushes the next one further out.
        start = max(usual_address(id), end - end % -usual_address(1))
        placed.append(replace(buffer, address=start + (buffer.address or 0) % keeping))
        end = start + keeping + (buffer.size or 0)
    return placed if end < 1 << 64 else list(buffers)


def buffers_of(entries: Sequence[Function], functions: Sequence[Function]) -> list[Buffer]:
    """`entries` are the functions to run, and `functions` those with all that they call."""
    function, buffers = entries[0], []
    for index, argument in enumerate(function.arguments):
        if isinstance(argument.type, MemRefType):
            buffers.append(Buffer(str(argument.name), argument.type))
        elif argument.type == types.POINTER:
            buffers.append(_pointee(entries, index, str(argument.name)))
    buffers += _variables(entries, functions)
    if _gets_pointers(functions, buffers):
        names = {*(buffer.name for buffer in buffers), *(each.name for each in function.arguments)}
        buffers.append(_pointee(entries, None, "other." if "other" in names else "other"))
    for buffer in buffers:
        _require_modeled(buffer, function)
    return buffers


def _pointee(entries: Sequence[Function], root: int | None, name: str) -> Buffer:
    """The buffer behind a pointer. It need not hold all that the code may reach."""
    element, reach, lead = pointee_of(entries, root)
    reach, lead = min(reach, _MOST_ELEMENTS), min(lead, _MOST_ELEMENTS)
    return Buffer(name, TensorType((None,), element), reach=reach, lead=lead)


def _gets_pointers(functions: Sequence[Function], buffers: Sequence[Buffer]) -> bool:
    """Whether the environment hands over pointers besides the arguments."""
    ops = (op for function in functions for op in with_implied_calls(function))
    handed = [
        *(result.type for op in ops if is_unknown_call(op) for result in op.results),
        *(types.element_of(b.type) for b in buffers),
        *(type for type in functions[0].argument_types if type != types.POINTER),
    ]
    return any(map(types.holds_pointers, handed))


def _require_modeled(buffer: Buffer, function: Function) -> None:
    if not isinstance(type := buffer.type, MemRefType):
        return
    memref, position = f"the memref %{buffer.name}", function.position
    if types.OBJECT in types.leaf_types(type.element):
        raise NotModeled(f"{memref} holds pointers, which is not modeled.", position)
    if type.layout and any((each or 0) < 0 for each in (type.layout.offset, *type.layout.strides)):
        raise NotModeled(f"a negative stride or offset in {memref} is not modeled.", position)


def _variables(entries: Sequence[Function], functions: Sequence[Function]) -> list[Buffer]:
    """A buffer for each global that may hold anything when the function is called."""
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
        if not other:
            raise NotModeled(f"only one of the two programs has @{name}.", variable.position)
        if (other.type, other.is_constant) != (variable.type, variable.is_constant):
            raise NotModeled(f"the two programs declare @{name} differently.", variable.position)


def pointee_of(functions: Sequence[Function], root: int | None) -> tuple[Type, int, int]:
    """A guess at the array behind a pointer, from the accesses through it.

    Gives its element type, how many elements are used, and how many lie before the pointer. `root`
    is the number of an argument, or None for all other pointers that come from outside.
    """
    pieces: list[tuple[int | None, Type]] = []
    ends: list[int | None] = []
    for function in functions:
        points_to = PointsTo(function)
        wanted: Root = "unknown" if root is None else function.arguments[root]
        for offset, type, size in _uses_of(points_to, wanted):
            ends.append(None if offset is None or size is None else offset + size)
            for at, part in points_to.module.layout.pieces_of(type) if type else ():
                pieces.append((None if offset is None else offset + at, part))
    used = {type for _, type in pieces}
    size = gcd(*map(store_size, used), *(offset or 0 for offset, _ in pieces)) or 1
    is_uniform = len(used) == 1 and store_size(pieces[0][1]) == size
    element = pieces[0][1] if is_uniform else IntegerType(8 * size) if pieces else types.I8
    counts = (_ELEMENTS_FOR_ANY_INDEX if end is None else -(-end // size) for end in ends)
    return element, max([1, *counts]), max([0, *(-((at or 0) // size) for at, _ in pieces)])


def local_element(functions: Sequence[Function]) -> Type:
    """The one type at which the functions load and store, if there is one; else i8."""
    ops = (op for function in functions for op in function.body.walk())
    accessed = {access.type for op in ops for access in accesses_of(op)}
    numbers = [type for type in accessed if isinstance(type, IntegerType | FloatType)]
    only = numbers[0] if len(numbers) == 1 else types.I8
    return only if only.width == 8 * store_size(only) and only.width.bit_count() == 1 else types.I8


def _uses_of(
    points_to: PointsTo, wanted: Root | None
) -> Iterator[tuple[int | None, Type | None, int | None]]:
    """The offset, type and size of each access to a root, and of each promise about its size."""

    def offsets(pointer: Value) -> list[int | None]:
        places = points_to.places(pointer)
        return [offset for root, offset in places if root is wanted or root == wanted == "unknown"]

    for access in all_accesses(points_to):
        if not access.frees:
            yield from ((at, access.type, access.size) for at in offsets(access.pointer))
    promised = [(op.operands, op.promises.arguments) for op in points_to.ops]
    promised += [(op.results, (op.promises.result,)) for op in points_to.ops]
    promised += [(f.arguments, f.promises.arguments) for f in points_to.functions if f.body.blocks]  # type: ignore[misc]
    for values, lists in promised:
        for value, promises in zip(values, lists, strict=False):
            if size := promised_size(promises, points_to.module.layout):
                yield from ((at, None, size) for at in offsets(value))
