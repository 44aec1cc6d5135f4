"""Making the indices of a linalg op into block arguments, by rewriting it as tensor.generate.

Two `linalg.index 0` in nested ops look alike and yet differ, so a CSE that trusts looks merges
them. Two block arguments are two values, and no pass can confuse them.
"""

from ukernel.ir.affine import AffineMap, Dim
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.queries import ins_and_outs, is_array, maps_of
from ukernel.ir.types import INDEX, TensorType
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.blocks import emit
from ukernel.rewriting.ops import OpBuilder, erase, new_op, replace_uses
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.spelling import spell


@compiler_pass("index-to-arguments")
def turn_indices_into_arguments(function: Function) -> None:
    """Rewrite a linalg op that uses linalg.index as a tensor.generate, whose body takes indices."""
    for op in list(function.body.walk()):
        if any(inner.name == "linalg.index" for inner in op.children()):
            if obstacle := _obstacle(op):
                declined(op, f"left the indices of {mention(op)} as ops: {obstacle}")
            else:
                did(op, f"gave the body of {mention(op)} its indices as arguments")
                _rewrite(op)


def _obstacle(op: Op) -> str | None:
    maps = maps_of(op)
    if len(op.results) != 1:
        return "it does not make exactly one tensor"
    if maps[-1] != AffineMap.identity(maps[-1].dims):
        return "its loops are not just those of its result"
    if not all(isinstance(result, Dim) for each in maps for result in each.results):
        return "its maps compute indices"
    return None


def _rewrite(op: Op) -> None:
    body, type = op.regions[0].entry, op.result.type
    assert isinstance(type, TensorType)
    # The body took an element of each operand. Now it takes an index for each dimension.
    elements = list(body.arguments)
    body.arguments.clear()
    indices = [body.add_argument(Value(INDEX, position=op.position)) for _ in type.shape]
    replacements: dict[Value, Value] = {}
    for inner in [each for each in body.ops if each.name == "linalg.index"]:
        loop = inner.attributes["loop"]
        assert isinstance(loop, int)
        replacements[inner.result] = indices[loop]
        indices[loop].name = indices[loop].name or inner.result.name
        erase(inner)
    # So it must fetch those elements itself.
    first = body.ops[0]
    for element, operand, affine_map in zip(elements, op.operands, maps_of(op), strict=True):
        if not is_array(operand.type):
            replacements[element] = operand
        elif element.uses:
            at = [indices[each.position] for each in affine_map.results if isinstance(each, Dim)]
            read = new_op(first, "read_element", [operand, *at], [element.type])
            replacements[element] = emit(first, read, element.name)
    body.ops[-1].definition = spell(op, "tensor.yield", [type])
    (out,) = ins_and_outs(op)[1]
    op.operands = tuple(_size(op, out, at) for at, size in enumerate(type.shape) if size is None)
    op.definition, op.attributes = spell(op, "tensor.generate", [type]), {}
    replace_uses(replacements)


def _size(anchor: Op, tensor: Value, dimension: int) -> Value:
    number = OpBuilder(anchor).named_constant(dimension, INDEX)
    return emit(anchor, new_op(anchor, "dim", [tensor, number], [INDEX]), "size")
