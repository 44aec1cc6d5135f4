"""How messages refer to values, ops and blocks."""

from ukernel.ir.nodes import Block, Constant, Op, Value
from ukernel.ir.types import I1


def mention(subject: Value | Op | Block) -> str:
    """`%x`, `5`, `undef`, "the block then"; what has no name is described."""
    if isinstance(subject, Block):
        owner = subject.region.owner if subject.region else None
        return f"the {owner.spelling}" if isinstance(owner, Op) else f"the block {subject}"
    if isinstance(subject, Op):
        names = [repr(result) for result in subject.results if result.name is not None]
        return ", ".join(names) or f"the {subject.spelling}"
    if subject.op is None or subject.name is not None:
        return repr(subject)
    return f"({sketch(subject.op)})" if subject.op.operands else sketch(subject.op)


def located(op: Op) -> str:
    """Another op than the one that a remark is about: `%x`, or "the store of line 3"."""
    is_named = any(result.name is not None for result in op.results)
    return mention(op) + (f" of line {op.position.line}" if op.position and not is_named else "")


def sketch(op: Op) -> str:
    """What an op computes, in short: `add nsw %x, 1`."""
    if op.results and isinstance(number := op.results[0], Constant):
        return str(bool(number.number)).lower() if number.type == I1 else str(number.as_written)
    predicate = [str(op.attributes["predicate"])] if "predicate" in op.attributes else []
    operands = ", ".join(map(mention, op.operands))
    return " ".join([op.spelling, *flags_of(op), *predicate, operands]).rstrip()


def flags_of(op: Op) -> list[str]:
    return [flag for flag in op.definition.flags if op.attributes.get(flag)]
