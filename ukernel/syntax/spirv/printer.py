"""Prints SPIR-V assembly. Each instruction's form prints its operands."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import count, cycle, takewhile

from ukernel.analysis.cfg.dominance import dominators
from ukernel.ir.dialect_types import SpirvArray, SpirvPointer, SpirvStruct
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Block, Edge, Function, Module, Op, Value
from ukernel.ir.queries import arrivals_in, function_of, region_of, values_in
from ukernel.ir.rules import types_of
from ukernel.ir.types import I1, I32, IntegerType, Type, VectorType, parts_of
from ukernel.syntax.lines import Line
from ukernel.syntax.spirv.form import DECORATIONS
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
        yield Line(f"{self._label(block)} = OpLabel", 0, block)
        if block is region_of(block).entry:
            # Every variable must come first in the entry.
            variables = (op for op in region_of(block).walk() if op.name == "variable")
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
        in_entry = variable.block is function_of(variable).body.entry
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
        is_entry = block is region_of(block).entry
        return self.ids.of(block, block.label or ("entry" if is_entry else None))

    # The `Names` that the forms print with

    def value(self, value: Value) -> str:
        return self._outside.get(value) or self.ids.of(value, value.name)

    def edge(self, edge: Edge) -> str:
        return self._detours.get(edge) or self._label(edge.target)

    def function_id(self, name: str) -> str:
        return self.ids.of(("function", name), name)


_INTEGERS = {8: "uchar", 16: "ushort", 32: "uint", 64: "ulong"}


class Ids:
    """Gives out ids, which are unique in a module, and declares the types and constants in use.

    `wanted` are the user's names, which an id that we make up must leave free.
    """

    def __init__(self, wanted: set[str]) -> None:
        self.declarations: list[Line] = []
        self._wanted = wanted
        self._ids: dict[Hashable, str] = {}
        self._taken: set[str] = set()
        self._counters: dict[str, Iterator[int]] = {}

    def of(self, subject: Hashable, name: str | None, *, is_own: bool = True) -> str:
        """The subject's id: its name if that is free, else `x_1` for `x`, or a number."""
        if subject not in self._ids:
            id = stem = re.sub(r"[^A-Za-z0-9_]", "_", name or "")
            prefix = "" if stem.isdigit() or not stem else f"{stem}_"
            numbers = self._counters.setdefault(prefix, count(1))
            while (
                not id or id in self._taken or (id in self._wanted and not (is_own and id == name))
            ):
                id = f"{prefix}{next(numbers)}"
            self._taken.add(id)
            self._ids[subject] = f"%{id}"
        return self._ids[subject]

    def declare(self, text: str, name: str | None, subject: Op | None = None) -> str:
        """Equal declarations of one name are made once."""
        is_new = (key := (text, name)) not in self._ids
        id = self.of(key, name, is_own=subject is not None)
        if is_new:
            self.declarations.append(Line(f"{id} = {text}", 0, subject))
        return id

    def type(self, type: Type) -> str:
        """Named as spirv-dis names it."""
        match type:
            case IntegerType(1):
                return self.declare("OpTypeBool", "bool")
            case IntegerType(width) if width in _INTEGERS:
                return self.declare(f"OpTypeInt {width} 0", _INTEGERS[width])
            case VectorType((length,), element):
                inner = self.type(element)
                return self.declare(f"OpTypeVector {inner} {length}", f"v{length}{inner[1:]}")
            case SpirvArray(length, element):
                inner, size = self.type(element), self._number(length, I32)
                return self.declare(f"OpTypeArray {inner} {size}", f"_arr_{inner[1:]}_{size[1:]}")
            case SpirvStruct(fields):
                return self.declare(" ".join(["OpTypeStruct", *map(self.type, fields)]), "_struct")
            case SpirvPointer(pointee):
                inner = self.type(pointee)
                return self.declare(f"OpTypePointer Function {inner}", f"_ptr_{inner[1:]}")
        raise NotModeled(f"{type} is not modeled in SPIR-V assembly.")

    def result_type(self, types: Sequence[Type]) -> str:
        return self.type(types[0]) if types else self.declare("OpTypeVoid", "void")

    def signature(self, arguments: Sequence[Type], results: Sequence[Type]) -> str:
        types = [self.result_type(results), *map(self.type, arguments)]
        return self.declare(" ".join(["OpTypeFunction", *types]), "fn")

    def constant(self, op: Op) -> str:
        value, type = op.attributes["value"], op.result.type
        assert isinstance(value, int | tuple)
        if op.spelling == "OpConstantNull":
            text, name = f"OpConstantNull {self.type(type)}", "null"
        else:
            text, name = self._spell(cycle(value if isinstance(value, tuple) else [value]), type)
        return self.declare(text, op.result.name or name, op)

    def _number(self, number: int, type: Type) -> str:
        return self.declare(*self._spell(iter([number]), type))

    def _spell(self, numbers: Iterator[int], type: Type) -> tuple[str, str]:
        """The text of a constant, and a name for it."""
        id = self.type(type)
        if type == I1:
            truth = bool(next(numbers))
            return f"OpConstant{truth} {id}", str(truth).lower()
        if isinstance(type, IntegerType):
            number = next(numbers)
            return f"OpConstant {id} {number}", f"{id[1:]}_{number}"
        parts = [self.declare(*self._spell(numbers, part)) for part in parts_of(type)]
        return " ".join(["OpConstantComposite", id, *parts]), "composite"
