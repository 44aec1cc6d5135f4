"""Compares a function on tensors with what bufferization has made of it, a function on memrefs.

Their signatures differ, so the target is called from a driver that has the source's. It puts each
tensor in a buffer of its own, which the target may overwrite, and reads each result from its
buffer. That is the contract of One-Shot Bufferize at the boundary of a function.
"""

from collections.abc import Hashable, Sequence

from ukernel.analysis.calls import reachable_from
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.ir.queries import module_of
from ukernel.ir.registry import Language, definitions
from ukernel.ir.types import MemRefType, TensorType, Type

NOTE = (
    "The target works on buffers where the source has tensors. So each tensor is passed in a "
    "buffer of its own, which the target may overwrite, and each result is read from its buffer."
)


def is_bufferized(source: Function, target: Function) -> bool:
    """Whether the two differ in their signatures, and only by memrefs in place of tensors."""
    ours, theirs = _signature(source), _signature(target)
    are_read = not (source.not_modeled or target.not_modeled)
    if ours == theirs or not are_read or source.is_declaration or target.is_declaration:
        return False
    # What an unknown function does with a buffer says nothing of what it would do with a tensor.
    declared = (each for each in reachable_from(target) if each.is_declaration)
    twins = ((each, module_of(source).functions.get(each.name, each)) for each in declared)
    return all(_signature(one) == _signature(other) for one, other in twins) and all(
        len(old) == len(new) and all(map(_may_hold, new, old))
        for old, new in zip(ours, theirs, strict=True)
    )


def _signature(function: Function) -> tuple[list[Type], list[Type]]:
    return list(function.argument_types), list(function.result_types)


def _may_hold(buffer: Type, value: Type) -> bool:
    if not isinstance(buffer, MemRefType) or type(value) is not TensorType:
        return buffer == value
    sizes = zip(buffer.shape, value.shape, strict=False)
    is_alike = (buffer.element, len(buffer.shape)) == (value.element, len(value.shape))
    return is_alike and all(a == b or None in (a, b) for a, b in sizes)


def on_tensors(source: Function, target: Function) -> Function:
    """The driver. It belongs to the target's module without being listed in it."""
    driver = Function(f"{target.name}.on_tensors", spelling="func.func", module=module_of(target))
    driver.argument_types, driver.result_types = _signature(source)
    block = driver.body.append(Block("entry"))

    def add(
        spelling: str, operands: Sequence[Value], types: Sequence[Type], **attributes: Hashable
    ) -> Sequence[Value]:
        op = block.append(Op(definitions(Language.MLIR)[spelling], operands, types, attributes))
        return op.results

    def converted(value: Value, type: Type) -> Value:
        if isinstance(type, MemRefType) and isinstance(value.type, TensorType):
            tensor = converted(value, TensorType(type.shape, type.element))
            return add("bufferization.to_buffer", [tensor], [type])[0]
        if isinstance(type, TensorType) and isinstance(value.type, MemRefType):
            held = TensorType(value.type.shape, value.type.element)
            (value,) = add("bufferization.to_tensor", [value], [held])
        return value if value.type == type else add("tensor.cast", [value], [type])[0]

    given = [block.add_argument(Value(each.type, each.name)) for each in source.arguments]
    buffers = list(map(converted, given, target.argument_types))
    results = add("func.call", buffers, target.result_types, callee=target.name)
    add("func.return", list(map(converted, results, source.result_types)), [])
    for number, value in enumerate(result for op in block.ops for result in op.results):
        value.name = f"r{number}"
    return driver
