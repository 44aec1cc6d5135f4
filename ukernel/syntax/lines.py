"""Printed text that remembers what each line shows, so that a view can draw or mark it."""

from collections.abc import Iterable

from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.records import record


@record
class Line:
    """`subject` is the op, the labeled block, the argument of a phi, or the function.

    An op with regions has several lines, of which the first is its heading.
    """

    text: str
    depth: int = 0
    subject: Op | Block | Value | Function | None = None


def join(lines: Iterable[Line]) -> str:
    return "".join(f"{'  ' * line.depth}{line.text}\n" for line in lines)
