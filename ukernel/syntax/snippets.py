"""Makes functions of bare instructions. Their free names are the arguments."""

from collections.abc import Sequence

from ukernel.ir.errors import InvalidProgram, Position
from ukernel.ir.nodes import Block, Function, Module, Op, Region, Value
from ukernel.ir.registry import Definition
from ukernel.ir.rules import types_of
from ukernel.records import record


@record
class Snippet:
    """`free` holds a value for each name that is used and never defined, in order of use."""

    body: Region
    free: Sequence[Value]
    position: Position


def end_with_return(block: Block, definition: Definition, position: Position) -> None:
    """Return the last value that the block defines, unless it has an ending of its own."""
    if not block.ops or not block.ops[-1].is_terminator:
        last = next((op.results for op in block.ops[::-1] if op.results), block.arguments[-1:])
        block.append(Op(definition, last, position=position))


def add_functions(module: Module, snippets: Sequence[Snippet], spelling: str = "") -> None:
    """One snippet is @f. Two, with `=>` between them, are @src and @tgt, of one signature."""
    if snippets[2:]:
        message = "bare instructions can have only one => between them."
        raise InvalidProgram(message, snippets[2].position)
    arguments: dict[str | None, Value] = {}
    for value in (value for snippet in snippets for value in snippet.free):
        first = arguments.setdefault(value.name, value)
        if first.type != value.type:
            message = f"{value} is {first.type} before =>, but here it is used as {value.type}."
            raise InvalidProgram(message, value.position)
    for title, snippet in zip(["src", "tgt"] if snippets[1:] else ["f"], snippets, strict=True):
        body, own = snippet.body, {value.name: value for value in snippet.free}
        for value in _defined_in(body):
            if value.name in arguments and value.name not in own:
                message = (
                    f"{value} is defined on one side of => and only used on the other. Repeat its "
                    "definition there."
                )
                raise InvalidProgram(message, arguments[value.name].position)
        for name, value in arguments.items():
            body.entry.add_argument(own.get(name) or Value(value.type, name, value.position))
        ends = (block.ops[-1] for block in body.blocks if block.ops)
        results = next((types_of(op.operands) for op in ends if op.name == "ret"), [])
        while title in module.functions or title in module.globals:
            title += "_"
        function = Function(title, types_of(body.entry.arguments), results, body=body)
        function.position, function.spelling = snippet.position, spelling
        function.is_anonymous = not snippets[1:]
        module.add(function)


def _defined_in(body: Region) -> list[Value]:
    results = [value for op in body.walk() for value in op.results]
    return results + [value for block in body.blocks for value in block.arguments]
