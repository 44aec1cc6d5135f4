"""Reads the metadata on an instruction: keeps what makes a promise, and passes over the rest."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.promises import Promise, find
from ukernel.ir.types import IntegerType
from ukernel.syntax.llvm.keywords import PROMISING_METADATA
from ukernel.syntax.llvm.lexer import key_of, read_number
from ukernel.syntax.llvm.outline import Entity, require_end
from ukernel.syntax.llvm.types import TypeReader
from ukernel.syntax.tokens import Token, Tokens

MUST_PROGRESS = '"llvm.loop.mustprogress"'


def skip_node(tokens: Tokens) -> None:
    """Pass over `!7`, `!{...}` or `!DILocation(...)`."""
    if tokens.accept_kind("node"):
        return
    opening = "(" if tokens.current.kind == "metadata" else "{" if tokens.at("!") else None
    if tokens.peek(1).text != opening:
        raise tokens.expected("metadata such as !0")
    tokens.next()
    tokens.skip_group()


class MetadataReader:
    def __init__(self, tokens: Tokens, types: TypeReader, nodes: dict[str | int, Entity]) -> None:
        self.tokens = tokens
        self._types = types
        self._nodes = nodes
        self._loops: dict[str | int, bool] = {}

    def check_definition(self, entity: Entity) -> None:
        self.tokens.rewind(entity.start + len(["!0", "="]))
        self.tokens.accept("distinct")
        self.skip()
        require_end(self.tokens, entity)

    def skip(self) -> None:
        mark = self.tokens.mark()
        skip_node(self.tokens)
        for token in self.tokens.since(mark):
            if token.kind == "node" and key_of(token) not in self._nodes:
                raise InvalidProgram(f"the metadata {token.text} is never defined.", token.position)

    def read_attachments(self, op: Op | None, is_call: bool = False) -> None:
        """Read each `, !kind !0` after an instruction. There is no op for a phi."""
        tokens = self.tokens
        while tokens.accept(","):
            if tokens.current.kind != "metadata":
                raise tokens.expected("no more operands")
            kind, node = tokens.next(), tokens.mark()
            self.skip()
            if op and kind.text == "!llvm.loop" and op.edges:
                if self._must_progress(node):
                    op.attributes["mustprogress"] = True
            elif op and is_call and op.results and kind.text == "!noundef":
                _promise(op, Promise("noundef"), kind)
            elif kind.text == "!range":
                if not (op and is_call and op.results):
                    message = "!range can only describe the result of a call or a load."
                    raise InvalidProgram(message, kind.position)
                _promise(op, self._range(node, op, kind), kind)
            elif kind.text in PROMISING_METADATA:
                raise NotModeled(f"{kind.text} on this instruction is not modeled.", kind.position)

    @contextmanager
    def _inside(self, node: int) -> Iterator[bool]:
        """Visit the node at a mark, just past its `!{`. Gives False if it is no such list."""
        tokens, mark = self.tokens, self.tokens.mark()
        tokens.rewind(node)
        if tokens.current.kind == "node":
            tokens.rewind(self._nodes[key_of(tokens.current)].start + len(["!0", "="]))
            tokens.accept("distinct")
        yield bool(tokens.accept("!") and tokens.accept("{"))
        tokens.rewind(mark)

    def _must_progress(self, node: int) -> bool:
        tokens = self.tokens
        loop = tokens.previous
        if loop.kind != "node":
            return False
        if key_of(loop) not in self._loops:
            with self._inside(node) as is_list:
                # LLVM heeds only a node that begins by naming itself.
                is_loop = is_list and tokens.at(loop.text)
                self._loops[key_of(loop)] = is_loop and self._lists_progress()
        return self._loops[key_of(loop)]

    def _lists_progress(self) -> bool:
        tokens = self.tokens
        while not tokens.at("}"):
            if tokens.current.kind == "node" or (tokens.at("!") and tokens.peek(1).text == "{"):
                with self._inside(tokens.mark()) as is_list:
                    found = is_list and tokens.at("!") and tokens.peek(1).text == MUST_PROGRESS
                    # A property may carry a value that switches it off.
                    found = found and tokens.peek(4).text not in ("false", "0")
                if found:
                    return True
                skip_node(tokens)
            else:
                tokens.next()
        return False

    def _range(self, node: int, op: Op, kind: Token) -> Promise:
        type, bounds = op.result.type, []
        with self._inside(node) as is_list:
            for _ in self.tokens.until("}") if is_list else ():
                if self._types.read() != type or not isinstance(type, IntegerType):
                    message = f"the bounds of this !range must be of {type}, like the result."
                    raise InvalidProgram(message, kind.position)
                truth = self.tokens.accept("true") or self.tokens.accept("false")
                number = int(truth.text == "true") if truth else read_number(self.tokens)
                bounds.append(number % (1 << type.width))
        if not bounds or len(bounds) % 2 or bounds[0] == bounds[1]:
            raise InvalidProgram("!range needs pairs of bounds that differ.", kind.position)
        if len(bounds) > 2:
            raise NotModeled("a !range of several intervals is not modeled.", kind.position)
        return Promise("range", (bounds[0], bounds[1]))


def _promise(op: Op, promise: Promise, kind: Token) -> None:
    earlier = find(op.promises.result, promise.name)
    if earlier is None:
        op.promises = replace(op.promises, result=(*op.promises.result, promise))
    elif earlier != promise:
        raise NotModeled("a call with two different ranges is not modeled.", kind.position)
