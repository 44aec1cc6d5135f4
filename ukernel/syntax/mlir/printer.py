"""Prints MLIR in its custom form. Each op's form prints the rest of that op."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from ukernel.ir.nodes import Block, Edge, Function, Module, Op, Region, Value
from ukernel.ir.rules import types_of
from ukernel.syntax.lines import Line
from ukernel.syntax.mlir.functions import show_header
from ukernel.syntax.mlir.names import Names
from ukernel.syntax.mlir.spirv_modules import foreigner_in, show_spirv_header
from ukernel.syntax.mlir.types import show_results, show_type


def lines(subject: Module | Function) -> list[Line]:
    """Raises NotModeled rather than leave out a function that could not be read."""
    if isinstance(subject, Function):
        return Printer(subject).print()
    aliases: list[Line] = []
    body: list[Line] = []
    headers: list[str] = []
    # An entry point must come after its function.
    last: list[Line] = []
    for text in subject.other_text:
        if text.startswith("module"):
            headers.append(text)
        elif text.startswith("spirv.module"):
            # A pass may have brought in an op that the dialect lacks, such as a freeze.
            headers += [] if foreigner_in(subject) else [text]
        elif text.lstrip('"').startswith(("spirv.EntryPoint", "spirv.ExecutionMode")):
            last += map(Line, text.split("\n"))
        elif text.startswith(("#", "!", "{-#")):
            aliases += map(Line, text.split("\n"))
        else:
            body += map(Line, text.split("\n"))
    functions = [f for f in subject.functions.values() if f.text or not f.is_kept_as_text]
    if any(function.is_kept_as_text for function in functions):
        resources = (text for text in subject.other_text if text.startswith("{-#"))
        aliases = list(map(Line, "\n".join([*subject.aliases, *resources]).splitlines()))
    for container, some in groupby(functions, lambda function: function.container):
        own = [line for function in some for line in (Line(""), *Printer(function).print())][1:]
        body += [Line("")] if body else []
        body += _inside(container, own) if container else own
    body += last
    for header in reversed(headers):
        body = _inside(header, body)
    return aliases + body


def _inside(header: str, body: list[Line]) -> list[Line]:
    indented = [replace(line, depth=line.depth + 1) if line.text else line for line in body]
    return [*map(Line, f"{header} {{".split("\n")), *indented, Line("}")]


class Printer:
    def __init__(self, function: Function) -> None:
        self.function = function
        self._names = Names(function.body)
        self._lines: list[Line] = []
        self._depth = 0

    def print(self) -> list[Line]:
        function = self.function
        if function.is_kept_as_text and function.text:
            return [Line(text, 0, function) for text in function.text.split("\n")]
        if function.not_modeled:
            raise function.not_modeled
        header = show_spirv_header if function.spelling == "spirv.func" else show_header
        if function.is_declaration:
            return [Line(header(function, []), 0, function)]
        self.line(header(function, list(map(self.value, function.arguments))) + " {", function)
        self.region(function.body)
        self.line("}", function)
        return self._lines

    def line(self, text: str, subject: Op | Block | Function) -> None:
        self._lines.append(Line(text, self._depth, subject))

    def heading(self, op: Op, text: str) -> None:
        """The op's first line: the names of its results, then `text`."""
        if len(op.results) == 1:
            return self.line(f"{self.value(op.results[0]).partition('#')[0]} = {text}", op)
        stems = (self.value(result).partition("#")[0] for result in op.results)
        sizes = [(stem, len(list(group))) for stem, group in groupby(stems)]
        names = ", ".join(stem if size == 1 else f"{stem}:{size}" for stem, size in sizes)
        return self.line(f"{names} = {text}" if names else text, op)

    def region(self, region: Region, label_entry: bool = False, implied_end: bool = False) -> None:
        """All between the braces. `implied_end` leaves out a terminator with no operands."""
        for block in region.blocks:
            if label_entry or block is not region.entry:
                named = (f"{self.value(each)}: {show_type(each.type)}" for each in block.arguments)
                arguments = f"({', '.join(named)})" if block.arguments else ""
                self.line(f"{self.label(block)}{arguments}:", block)
            self._depth += 1
            for op in block.ops:
                if not (implied_end and op.is_terminator and not op.operands):
                    op.definition.form.write(self, op)
            self._depth -= 1

    def value(self, value: Value) -> str:
        # A broken pass may use a value that is defined nowhere, and its output must still show.
        return "%" + self._names.values.get(value, value.name or "undefined")

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.value, values))

    def typed(self, values: Sequence[Value]) -> str:
        """`%a, %b : i8, i1`, or nothing."""
        return f"{self.values(values)} : {self.types(values)}" if values else ""

    def types(self, values: Iterable[Value]) -> str:
        return ", ".join([show_type(value.type) for value in values])

    def signature(self, op: Op) -> str:
        return self.functional_type(op.operands, op.results)

    def functional_type(self, inputs: Sequence[Value], outputs: Sequence[Value]) -> str:
        return f"({self.types(inputs)}) -> {show_results(types_of(outputs))}"

    def label(self, block: Block) -> str:
        return "^" + self._names.labels.get(block, block.label or "undefined")

    def edge(self, edge: Edge) -> str:
        arguments = f"({self.typed(edge.arguments)})" if edge.arguments else ""
        return self.label(edge.target) + arguments
