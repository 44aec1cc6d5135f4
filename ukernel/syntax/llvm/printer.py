"""Prints a module or a function as LLVM IR."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ukernel.ir.nodes import Block, Edge, Function, Module, Op, Value
from ukernel.ir.promises import MetadataNode, Promise
from ukernel.ir.queries import arrivals_in
from ukernel.ir.types import element_of
from ukernel.syntax.lines import Line
from ukernel.syntax.llvm.attributes import show_promises
from ukernel.syntax.llvm.constants import is_written_inline, show_number
from ukernel.syntax.llvm.debug_printer import DebugPrinter
from ukernel.syntax.llvm.form import Form, InstructionPrinter
from ukernel.syntax.llvm.globals import show_global
from ukernel.syntax.llvm.keywords import UNNAMED_ADDRESSES
from ukernel.syntax.llvm.lexer import PATTERN, is_numbered, name_of, spell_global
from ukernel.syntax.llvm.metadata import MUST_PROGRESS, WITH_A_NUMBER, WITH_NOTHING
from ukernel.syntax.llvm.names import Names
from ukernel.syntax.llvm.types import show_result
from ukernel.syntax.tokens import tokenize


def lines(subject: Module | Function) -> list[Line]:
    """Only a module is complete: it also has the declarations and metadata that its ops need.

    Raises the NotModeled of a function that could not be read, rather than leave it out.
    """
    if isinstance(subject, Function):
        return list(_function(subject, MetadataPrinter(subject.body.walk())))
    printed: list[Line] = []
    for paragraph in filter(None, _paragraphs(subject)):
        printed += [Line(""), *paragraph] if printed else paragraph
    return printed


def _paragraphs(module: Module) -> Iterator[list[Line]]:
    ops = [op for function in module.functions.values() for op in function.body.walk()]
    metadata = MetadataPrinter(ops)
    debug = DebugPrinter(metadata.definitions)
    modeled = (each for each in module.globals.values() if not each.not_modeled)
    variables = [show_global(each) + debug.of_global(each) for each in modeled]
    gone = _dangling(module, [*module.other_text, *variables])
    yield [Line(text) for text in module.other_text if text not in gone]
    yield [Line(text) for text in variables if text not in gone]
    kept = {_names_in(text)[0] for text in module.other_text if text.startswith("declare")}
    for function in module.functions.values():
        if function.name not in kept:
            yield list(_function(function, metadata, debug))
    intrinsics = [(op.definition.form, op) for op in ops if op.spelling.startswith("llvm.")]
    declarations = {form.full_name(op): form.declaration(op) for form, op in intrinsics}
    yield [Line(text) for name, text in sorted(declarations.items()) if name not in kept]
    yield [Line(text) for text in debug.lists()]
    yield [Line(text) for text in metadata.definitions]


def _dangling(module: Module, texts: list[str]) -> set[str]:
    """The texts of the variables that point to something that the module no longer has."""
    named = {text: _names_in(text) for text in texts if text.startswith("@") and "@" in text[1:]}
    present, pointing = {*module.functions, *module.globals}, set(named)
    while dangling := [text for text, names in named.items() if not present.issuperset(names)]:
        present -= {named.pop(text)[0] for text in dangling}
    return pointing - named.keys()


def _names_in(text: str) -> list[str]:
    return [name_of(token) for token in tokenize(PATTERN, text) if token.kind == "global"]


def _function(
    function: Function, metadata: MetadataPrinter, debug: DebugPrinter | None = None
) -> Iterator[Line]:
    if function.not_modeled is not None:
        raise function.not_modeled
    names = InstructionPrinter(function)
    if function.is_declaration:
        yield Line(f"declare {_header(function, names)}", 0, function)
        return
    subprogram = debug.begin(function) if debug else ""
    yield Line(f"define {_header(function, names)}{subprogram} {{", 0, function)

    def records(values: Iterable[Value]) -> Iterator[Line]:
        texts = (debug.record(v, names.value(v)) for v in values) if debug and subprogram else ()
        return (Line(text, 2) for text in texts if text)

    arriving = arrivals_in(function.body)
    for block in function.body.blocks:
        is_entry = block is function.body.entry
        if not is_entry or names.bare(block) != _implicit_label(function, names):
            yield Line(f"{names.bare(block)}:", 0, block)
        if not is_entry:
            yield from _phis(block, arriving[block], names)
        yield from records(block.arguments)
        for op in block.ops:
            if not is_written_inline(op):
                attachments = metadata.attachments(op) + (debug.of_op(op) if debug else "")
                yield Line(_instruction(op, names) + attachments, 1, op)
                yield from records(op.results)
    yield Line("}")


def _header(function: Function, names: Names) -> str:
    promises, parameters = function.promises, []
    for index, type in enumerate(function.argument_types):
        name = [] if function.is_declaration else [names.value(function.arguments[index])]
        words = [str(type), *show_promises(promises.of_argument(index), [type]), *name]
        parameters.append(" ".join(words))
    parameters += ["..."] * function.is_variadic
    words = [
        *(word for word in function.modifiers if word not in UNNAMED_ADDRESSES),
        *show_promises(promises.result, function.result_types),
        show_result(function.result_types),
        f"{spell_global(function.name)}({', '.join(parameters)})",
        *(word for word in function.modifiers if word in UNNAMED_ADDRESSES),
        *show_promises(promises.whole),
    ]
    return " ".join(words)


def _implicit_label(function: Function, names: Names) -> str:
    """The number that the entry block gets if no label is written."""
    numbers = [int(name) for name in map(names.bare, function.arguments) if is_numbered(name)]
    return str(max(numbers, default=-1) + 1)


def _phis(block: Block, arriving: list[tuple[Block, Edge]], names: Names) -> Iterator[Line]:
    places = {origin: place for place, origin in enumerate(block.listed_predecessors)}
    arriving = sorted(arriving, key=lambda pair: places.get(pair[0], len(places)))
    for index, phi in enumerate(block.arguments):
        entries = ", ".join(
            f"[ {names.value(edge.arguments[index])}, %{names.bare(origin)} ]"
            for origin, edge in arriving
            if index < len(edge.arguments)
        )
        yield Line(f"{names.value(phi)} = phi {phi.type} {entries}".rstrip(), 1, phi)


def _instruction(op: Op, names: InstructionPrinter) -> str:
    form: Form = op.definition.form
    text = form.show(op, names)
    return f"{names.value(op.result)} = {text}" if op.results else text


# The promises of an instruction that LLVM writes as metadata


# All loops share one node, because LLVM heeds it only if every back edge of a loop agrees.
_LOOP_NODES = ("!0 = distinct !{!0, !1}", f"!1 = !{{!{MUST_PROGRESS}}}")


class MetadataPrinter:
    """Numbers the nodes that some ops need, in the order of their first use."""

    def __init__(self, ops: Iterable[Op]) -> None:
        has_loops = any(op.attributes.get("mustprogress") for op in ops)
        self.definitions = list(_LOOP_NODES if has_loops else ())
        self._names: dict[MetadataNode, str] = {}

    def attachments(self, op: Op) -> str:
        """A promise whose node was not kept, such as !alias.scope, is left out. That adds no UB."""
        text = ", !llvm.loop !0" if op.attributes.get("mustprogress") else ""
        if op.name in ("load", "store"):
            text += "".join(f", !{kind} {_inline(node)}" for kind, node in _short_nodes(op))
        for promise in op.promises.whole:
            if promise.node is not None:
                text += f", !{promise.name} {self._name(promise.node)}"
        return text

    def _name(self, node: MetadataNode) -> str:
        if node not in self._names:
            items = [item if isinstance(item, str) else self._name(item) for item in node]
            self._names[node] = f"!{len(self.definitions)}"
            self.definitions.append(f"{self._names[node]} = {_inline(items)}")
        return self._names[node]


def _inline(items: Iterable[str]) -> str:
    return f"!{{{', '.join(items)}}}"


def _short_nodes(op: Op) -> Iterator[tuple[str, list[str]]]:
    for promise in (*op.promises.result, *op.promises.whole):
        match promise:
            case Promise("range", tuple(bounds)):
                type = element_of(op.result.type)
                yield "range", [f"{type} {show_number(bound, type)}" for bound in bounds]
            case Promise("nofpclass", str(mask)):
                yield "nofpclass", [f"i32 {mask}"]
            case Promise(name, detail) if name in WITH_A_NUMBER:
                yield name, [f"i64 {detail}"]
            case Promise(name) if name in WITH_NOTHING:
                yield name, []
