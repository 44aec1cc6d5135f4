"""Prints SPIR-V assembly. Each instruction's form prints its operands."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile

from ukernel.analysis.cfg.dominance import dominators
from ukernel.ir.nodes import Block, Edge, Function, Module, Op, Value
from ukernel.ir.queries import arrivals_in, values_in
from ukernel.ir.rules import types_of
from ukernel.syntax.lines import Line
from ukernel.syntax.spirv.form import DECORATIONS
from ukernel.syntax.spirv.ids import Ids
from ukernel.syntax.spirv.instructions import quote
from ukernel.syntax.spirv_functions import controls_of, requirements


def lines(subject: Module | Function) -> list[Line]:
    """Raises NotModeled rather than leave out a function that could not be read.

    A function alone comes with its decorations and constants, but not with its types.
    """
    if isinstance(subject, Function):
        printer = Printer([subject])
        body = printer.function(subject)
        constants = [line for line in printer.ids.declarations if line.subject]
        return [*printer.decorations, *constants, *printer.undefs, *body]
    # What is only declared must come first.
    functions = sorted(subject.functions.values(), key=lambda f: not f.is_declaration)
    printer = Printer(functions)
    bodies = [line for function in functions for line in [Line(""), *printer.function(function)]]
    capabilities, extensions = requirements(subject)
    header = [f"OpCapability {name}" for name in capabilities]
    header += [f"OpExtension {quote(name)}" for name in extensions]
    header.append("OpMemoryModel Physical64 OpenCL")
    ids = {function: printer.function_id(function.name) for function in functions}
    header += [f"OpName {id} {quote(function.name)}" for function, id in ids.items()]
    exported = {own: name for name, own in subject.exports.items()}
    for function, id in ids.items():
        linkage = "Import" if function.is_declaration else "Export"
        if function.is_declaration or function.name in exported or not exported:
            name = quote(exported.get(function.name, function.name))
            header.append(f"OpDecorate {id} LinkageAttributes {name} {linkage}")
    declarations = [*printer.decorations, *printer.ids.declarations, *printer.undefs]
    return [*map(Line, header), *declarations, *bodies]


def _in_order(function: Function) -> list[Block]:
    """No block may come before one that dominates it."""
    blocks, tree = function.body.blocks, dominators(function.body)
    place = {block: at for at, block in enumerate(blocks)}
    if all(place[parent] <= place[block] for block, parent in tree.parent.items()):
        return blocks
    return [*tree.order, *(block for block in blocks if block not in tree)]


class Printer:
    def __init__(self, functions: Sequence[Function]) -> None:
        names: list[str | None] = [function.name for function in functions]
        names += (block.label for function in functions for block in function.body.blocks)
        names += (value.name for function in functions for value in values_in(function.body))
        self.ids = Ids(set(filter(None, names)))
        self.decorations: list[Line] = []
        # The undefs that stand outside the functions.
        self.undefs: list[Line] = []
        self._outside: dict[Value, str] = {}
        # Edges that need a block of their own, each with that block's label.
        self._detours: dict[Edge, str] = {}
        self._arrivals: dict[Block, list[tuple[Block, Edge]]] = {}
        for function in functions:
            self.function_id(function.name)

    def function(self, function: Function) -> list[Line]:
        if function.not_modeled:
            raise function.not_modeled
        ids, results = self.ids, function.result_types
        text = f"OpFunction {ids.result_type(results)} {controls_of(function)}"
        text += f" {ids.signature(function.argument_types, results)}"
        printed = [Line(f"{self.function_id(function.name)} = {text}", 0, function)]
        declared = function.is_declaration
        for each in map(Value, function.argument_types) if declared else function.arguments:
            text = f"{self.value(each)} = OpFunctionParameter {ids.type(each.type)}"
            printed.append(Line(text, 1, each))
        if not declared:
            self._lift_out(function)
            self._arrivals = arrivals_in(function.body)
            for block in function.body.blocks:
                self._plan_detours(block)
            printed += (line for block in _in_order(function) for line in self._block(block))
        return [*printed, Line("OpFunctionEnd")]

    def _lift_out(self, function: Function) -> None:
        """Constants must stand outside. An undef may, if it is defined once for each call."""
        for op in function.body.walk():
            if op.name == "constant":
                self._outside[op.result] = self.ids.constant(op)
        for op in takewhile(lambda op: op.name in ("constant", "undef"), function.body.entry.ops):
            if op.name == "undef":
                self.undefs.append(Line(self._instruction(op), 0, op))
                self._outside[op.result] = self.value(op.result)

    def _plan_detours(self, block: Block) -> None:
        """Two edges to one block need a block between if their phis differ, or in a conditional
        branch, whose targets must differ."""
        first: dict[Block, Edge] = {}
        for edge in block.edges:
            twin = first.setdefault(edge.target, edge)
            clashes = twin.arguments != edge.arguments or block.ops[-1].name == "cond_br"
            if twin is not edge and clashes:
                self._detours[edge] = self.ids.of(edge, "detour", is_own=False)

    def _block(self, block: Block) -> Iterator[Line]:
        assert block.region is not None
        yield Line(f"{self._label(block)} = OpLabel", 0, block)
        if block is block.region.entry:
            # Every variable must come first in the entry.
            variables = (op for op in block.region.walk() if op.name == "variable")
            yield from (Line(self._variable(op), 1, op) for op in variables)
        else:
            yield from (Line(self._phi(block, at), 1, x) for at, x in enumerate(block.arguments))
        for op in block.ops:
            if op.name == "variable":
                if op.operands and not self._starts_initialized(op):
                    stored = f"{self.value(op.result)} {self.value(op.operands[0])}"
                    yield Line(f"OpStore {stored}", 1, op)
            elif not op.results or op.result not in self._outside:
                yield Line(self._instruction(op), 1, op)
        for edge in block.edges:
            if edge in self._detours:
                yield Line(f"{self._detours[edge]} = OpLabel")
                yield Line(f"OpBranch {self._label(edge.target)}", 1)

    def _starts_initialized(self, variable: Op) -> bool:
        """Whether OpVariable can carry its initializer. If not, an OpStore takes the op's place."""
        assert variable.function is not None
        in_entry = variable.block is variable.function.body.entry
        return in_entry and all(value in self._outside for value in variable.operands)

    def _variable(self, op: Op) -> str:
        initial = map(self.value, op.operands if self._starts_initialized(op) else ())
        head = f"{self.value(op.result)} = OpVariable {self.ids.type(op.result.type)} Function"
        return " ".join([head, *initial])

    def _phi(self, block: Block, at: int) -> str:
        given = {
            self._detours.get(edge) or self._label(origin): self.value(edge.arguments[at])
            for origin, edge in self._arrivals[block]
        }
        phi = block.arguments[at]
        head = f"{self.value(phi)} = OpPhi {self.ids.type(phi.type)}"
        return " ".join([head, *(f"{value} {label}" for label, value in given.items())])

    def _instruction(self, op: Op) -> str:
        words = [op.spelling, *op.definition.form.show(self, op)]
        if not op.definition.form.has_result:
            return " ".join(words)
        id = self.value(op.result) if op.results else self.ids.of(op, None)
        for flag in sorted(op.flags):
            self.decorations.append(Line(f"OpDecorate {id} {DECORATIONS[flag]}"))
        words.insert(1, self.ids.result_type(types_of(op.results)))
        return " ".join([id, "=", *words])

    def _label(self, block: Block) -> str:
        assert block.region is not None
        is_entry = block is block.region.entry
        return self.ids.of(block, block.label or ("entry" if is_entry else None))

    # The `Names` that the forms print with

    def value(self, value: Value) -> str:
        return self._outside.get(value) or self.ids.of(value, value.name)

    def edge(self, edge: Edge) -> str:
        return self._detours.get(edge) or self._label(edge.target)

    def function_id(self, name: str) -> str:
        return self.ids.of(("function", name), name)
