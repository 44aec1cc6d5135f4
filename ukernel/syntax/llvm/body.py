"""Reads the body of a function: its blocks, and the instructions in them."""

import re
from collections import defaultdict
from collections.abc import Hashable

from ukernel.ir.accesses import PointerEffect
from ukernel.ir.errors import InvalidProgram, Position, suggestion
from ukernel.ir.nodes import Block, Edge, Op, Region, Value
from ukernel.ir.promises import as_tail_call
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.ir.rules import require, types_of
from ukernel.ir.types import I1, POINTER, Type
from ukernel.records import record
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.calls import SCOPE_DECLARATION, is_annotation
from ukernel.syntax.llvm.flags import read_fast_math, require_float_result
from ukernel.syntax.llvm.form import Form, InstructionReader
from ukernel.syntax.llvm.headers import Parameter
from ukernel.syntax.llvm.lexer import name_of
from ukernel.syntax.llvm.literals import literal
from ukernel.syntax.llvm.operands import ModuleContext, OperandReader, is_same_value
from ukernel.syntax.llvm.outline import Entity
from ukernel.syntax.snippets import Snippet, end_with_return
from ukernel.syntax.tokens import Token

_NUMBERED = re.compile("%[0-9]")


def _is_instruction(definition: Definition) -> bool:
    """Whether its spelling is a keyword. A literal has no form, and an intrinsic is called."""
    return definition.form is not None and definition.spelling.isidentifier()


def _advice(word: str) -> str:
    known = definitions(Language.LLVM)
    if word == "...":
        return " Write out what is left out here, or delete the dots."
    if word in keywords.OLD_INSTRUCTIONS:
        return f" That is from an older LLVM. Today, {keywords.OLD_INSTRUCTIONS[word]}."
    if f"llvm.{word}" in known:
        return f" It is an intrinsic, so call @llvm.{word}."
    if f"s{word}" in known and f"u{word}" in known:
        return f" Did you mean s{word} (signed) or u{word} (unsigned)?"
    words = [spelling for spelling, each in known.items() if _is_instruction(each)]
    words += ["phi", *keywords.OTHER_INSTRUCTIONS]
    related = [other for other in words if other.startswith(word) or word.startswith(other)]
    return suggestion(word, related) or suggestion(word, words)


class BodyReader:
    def __init__(self, context: ModuleContext, entity: Entity) -> None:
        self.context = context
        self.entity = entity
        self.tokens = context.tokens
        self.source = InstructionReader(context)
        self.scope = self.source.scope
        self.body = Region()
        self.tail_calls: list[Op] = []
        self.after_phis: list[Op] = []
        self.declared_scopes: frozenset[str] = frozenset()
        self.phis: dict[Value, list[Incoming]] = {}

    def read(self, parameters: list[Parameter]) -> Region:
        arguments = [
            self.scope.define_value(each.name, Value(each.type), (each.name or each.first).position)
            for each in parameters
        ]
        opening = self.tokens.expect("{")
        if self.tokens.at("}"):
            message = "a function needs at least one instruction, such as ret."
            raise self.tokens.current.invalid(message)
        while not self.tokens.accept("}"):
            self._read_block(opening)
        for argument in arguments:
            self.body.entry.add_argument(argument)
        return self._finish()

    def read_snippet(self) -> Snippet:
        """Instructions with no function around them."""
        tokens, position = self.tokens, self.tokens.current.position
        if tokens.mark() == self.entity.end:
            raise tokens.expected("an instruction")
        block = None
        while tokens.mark() < self.entity.end:
            label, last = tokens.accept_kind("label"), tokens.current.position
            if block is None and label is None and _NUMBERED.search(tokens.text):
                # An unlabeled block would take the number 0, which the text may use for an input.
                block = self.body.append(Block(position=position))
            elif label or block is None or (block.ops and block.ops[-1].is_terminator):
                start = label or tokens.current
                block = self.body.append(self.scope.define_block(label, start.position))
            if tokens.current.kind == "record":
                self._skip_debug_record()
            elif tokens.mark() < self.entity.end:
                self._read_instruction(block)
        for op in self.after_phis:
            self.body.blocks[-1].append(op)
        end_with_return(self.body.blocks[-1], definitions(Language.LLVM)["ret"], last)
        free = self.scope.take_free_values()
        return Snippet(self._finish(), free, position)

    def _finish(self) -> Region:
        self.scope.close()
        connect(self.body, self.phis)
        has_stack = any(op.name == "alloca" for op in self.body.walk())
        for op in self.tail_calls:
            # `tail` promises that the callee leaves the caller's allocas alone. It could reach them
            # through an argument or a global. If it cannot, the op need not keep the promise.
            if (has_stack and op.name == "call") or POINTER in types_of(op.operands):
                op.promises = as_tail_call(op.promises)
        for op in self.body.walk():
            if op.has(PointerEffect.MARKS_LIFETIME) and op.operands:
                fits = op.operands[0].meaning in ("alloca", "poison")
                require(fits, op, f"{op.spelling} needs the result of an alloca.")
        return self.body

    def _read_block(self, opening: Token) -> None:
        tokens = self.tokens
        position = tokens.current.position
        block = self.body.append(self.scope.define_block(tokens.accept_kind("label"), position))
        while not (block.ops and block.ops[-1].is_terminator):
            if tokens.mark() >= self.entity.end:
                raise opening.invalid("this '{' is never closed.")
            if tokens.at("}") or tokens.current.kind == "label":
                message = f"the block %{block} must end in a terminator, such as ret or br."
                raise tokens.current.invalid(message)
            if tokens.current.kind == "record":
                self._skip_debug_record()
            else:
                self._read_instruction(block)

    def _read_instruction(self, block: Block) -> None:
        tokens = self.tokens
        position = self.source.start = tokens.current.position
        name = tokens.accept_kind("local")
        if name:
            tokens.expect("=")
        is_tail = tokens.current.text in ("tail", "musttail")
        if tokens.current.text in keywords.TAIL_MARKERS:
            tokens.next()
            tokens.require("call")
        if tokens.at("call") and self._skip_annotation():
            return
        if tokens.at("phi"):
            self._read_phi(block, name, position)
            return
        while self.after_phis:
            block.append(self.after_phis.pop(0))
        definition = self._definition()
        keyword = tokens.next()
        form: Form = definition.form
        op = block.append(form.read(self.source, definition))
        op.position = position
        op.declared_scopes, self.declared_scopes = self.declared_scopes, frozenset()
        if is_tail:
            self.tail_calls.append(op)
        self._name_result(op, name, position)
        self.context.metadata.read_attachments(op, is_call=keyword.text == "call")

    def _definition(self) -> Definition:
        token = self.tokens.current
        if (known := definitions(Language.LLVM).get(token.text)) and _is_instruction(known):
            return known
        if token.text in keywords.OTHER_INSTRUCTIONS:
            raise token.not_modeled(f"the {token.text} instruction is not modeled.")
        if token.kind != "word":
            raise self.tokens.expected("an instruction")
        if self.tokens.peek(1).text == "=":
            raise self.tokens.expected("a name", " A name begins with %.")
        raise token.invalid(f"no instruction is called {token}.{_advice(token.text)}")

    def _name_result(self, op: Op, name: Token | None, position: Position) -> None:
        if op.results:
            op.results = (self.scope.define_value(name, op.result, position),)
        elif name:
            message = f"this {op.spelling} gives no value, so it cannot be named {name.text}."
            raise InvalidProgram(message, position)

    def _read_phi(self, block: Block, name: Token | None, position: Position) -> None:
        self.tokens.next()
        first, flags = self.tokens.current, read_fast_math(self.tokens)
        type, entries = read_phi(self.source)
        if flags:
            require_float_result([type], "phi", first)
        if block.ops:
            message = "a phi must come before all other instructions of its block."
            raise InvalidProgram(message, position)
        if block is self.body.entry:
            message = "a phi cannot stand in the entry block, since no branch may go there."
            raise InvalidProgram(message, position)
        if flags:
            phi = block.add_argument(Value(type, position=position))
            self._hold_to_flags(phi, flags, first, name)
        else:
            phi = block.add_argument(self.scope.define_value(name, Value(type), position))
        self.phis[phi] = entries
        self.context.metadata.read_attachments(None)

    def _hold_to_flags(
        self, phi: Value, flags: dict[str, Hashable], first: Token, name: Token | None
    ) -> None:
        """A phi becomes an argument of its block, which cannot have fast-math flags. So they go on
        a select that passes the argument on, where they mean the same."""
        operands = [literal("constant", I1, first, value=1), phi, phi]
        select = definitions(Language.LLVM)["select fast"]
        op = Op(select, operands, [phi.type], flags, position=phi.position)
        self._name_result(op, name, phi.position or first.position)
        self.after_phis.append(op)

    def _skip_debug_record(self) -> None:
        tokens = self.tokens
        if tokens.current.text not in keywords.DEBUG_RECORDS:
            advice = suggestion(tokens.current.text, keywords.DEBUG_RECORDS)
            raise tokens.expected("a debug record", advice)
        tokens.next()
        self._skip_arguments()

    def _skip_annotation(self) -> bool:
        """Before LLVM 19, debug records were calls such as `call void @llvm.dbg.value(...)`."""
        tokens, callee = self.tokens, self.tokens.peek(2)
        if callee.kind != "global" or not is_annotation(name_of(callee)):
            return False
        tokens.next()
        tokens.expect("void")
        if name_of(tokens.next()) == SCOPE_DECLARATION:
            tokens.expect_all("(", "metadata")
            self.declared_scopes |= self.context.metadata.read_scopes()
            tokens.expect(")")
        else:
            self._skip_arguments()
        self.context.attributes.of_function()
        self.context.metadata.read_attachments(None)
        return True

    def _skip_arguments(self) -> None:
        self.tokens.require("(")
        self.tokens.skip_group()


# Phis become the arguments of blocks, and of the edges that reach them.


@record
class Incoming:
    """One `[ %value, %block ]` of a phi."""

    value: Value
    block: Block
    block_name: Token


def read_phi(source: OperandReader) -> tuple[Type, list[Incoming]]:
    tokens = source.tokens
    type, entries = source.type(), []
    # A phi may list nothing, if no edge reaches its block. Then the next instruction follows.
    if tokens.current.kind in ("local", "number") and tokens.peek(1).text != "=":
        raise tokens.expected("a value and a block in brackets, such as [ 0, %entry ]")
    while tokens.accept("["):
        value = source.value(type)
        tokens.expect(",")
        block_name = tokens.current
        entries.append(Incoming(value, source.block(), block_name))
        tokens.expect("]")
        if tokens.at("["):
            raise tokens.expected("','")
        if not tokens.at(",") or tokens.peek(1).kind == "metadata":
            break
        tokens.next()
        tokens.require("[")
    return type, entries


def connect(body: Region, phis: dict[Value, list[Incoming]]) -> None:
    """Give each edge the values that the phis of its target list for it."""
    arriving: dict[Block, dict[Block, list[Edge]]] = defaultdict(dict)
    for block in body.blocks:
        for edge in block.edges:
            arriving[edge.target].setdefault(block, []).append(edge)
    arguments: dict[Edge, list[Value]] = defaultdict(list)
    for phi, entries in phis.items():
        assert phi.block is not None
        if not phi.block.listed_predecessors:
            phi.block.listed_predecessors = tuple(entry.block for entry in entries)
        edges_from = arriving[phi.block]
        values_from = _values_by_block(phi, entries, edges_from)
        for block, edges in edges_from.items():
            values = values_from.get(block, [])
            if len(values) != len(edges):
                counts = f"{len(edges)}, not {len(values)}"
                message = f"this phi must list %{block} once per edge from there: {counts}."
                if not values:
                    message = f"this phi has no value for the edge from %{block}."
                raise InvalidProgram(message, phi.position)
            for edge, value in zip(edges, values, strict=True):
                arguments[edge].append(value)
    for edge, values in arguments.items():
        edge.arguments = tuple(values)


def _values_by_block(
    phi: Value, entries: list[Incoming], edges_from: dict[Block, list[Edge]]
) -> dict[Block, list[Value]]:
    values_from: dict[Block, list[Value]] = {}
    for entry in entries:
        name, position = entry.block_name.text, entry.block_name.position
        if entry.block not in edges_from:
            message = f"this phi lists {name}, but {name} does not branch to %{phi.block}."
            raise InvalidProgram(message, position)
        values = values_from.setdefault(entry.block, [])
        if values and not is_same_value(values[0], entry.value):
            raise InvalidProgram(f"this phi has two different values for {name}.", position)
        values.append(entry.value)
    return values_from
