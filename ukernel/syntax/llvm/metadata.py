"""Reads the metadata on an instruction: keeps what makes a promise, and passes over hints."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from operator import eq

from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.promises import MetadataNode, Promise, find
from ukernel.ir.types import I64, POINTER, FloatType, IntegerType, as_signed, element_of
from ukernel.syntax import harmless
from ukernel.syntax.llvm.keywords import PROMISING_METADATA
from ukernel.syntax.llvm.lexer import key_of, name_of, read_alignment, read_number, read_size
from ukernel.syntax.llvm.outline import Entity, require_end
from ukernel.syntax.llvm.types import TypeReader
from ukernel.syntax.tokens import Token, Tokens

MUST_PROGRESS = '"llvm.loop.mustprogress"'
# Metadata of a load, by what its node holds: `!{i64 4}` or `!{}`.
WITH_A_NUMBER = ("align", "dereferenceable", "dereferenceable_or_null")
WITH_NOTHING = ("noundef", "nonnull", "invariant.load")
# A node that names another twice is twice as large, so a short text can describe a huge tree.
_MOST_ITEMS, _MOST_LEVELS = 4000, 32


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
        self._items_left = 0
        # The nodes of `!tbaa` by name, since clang gives the same few to every access.
        self._trees: dict[str, MetadataNode] = {}

    def check_definition(self, entity: Entity) -> None:
        self.tokens.rewind(entity.start + len(["!0", "="]))
        self.tokens.accept("distinct")
        if self.tokens.at("metadata"):
            message = "this is from before LLVM 3.6. Today a node has no word metadata in it."
            raise self.tokens.current.invalid(message)
        self.skip()
        require_end(self.tokens, entity)

    def require_harmless_list(self, entity: Entity) -> None:
        """Refuse a `!name = !{...}` of the module, unless it is known to be harmless."""
        tokens, name = self.tokens, entity.first
        if name.text != "!llvm.module.flags":
            _require_harmless(name, harmless.NAMED_METADATA)
            return
        tokens.rewind(entity.start + len(["!name", "=", "!", "{"]))
        for _ in tokens.until("}"):
            with self._inside(tokens.mark()):
                flag = tokens.peek(len(["i32", "1", ",", "!"]))
            if flag.kind != "string":
                raise flag.invalid('a module flag needs a name, as in !{i32 1, !"name", i32 4}.')
            if flag.text[1:-1] not in harmless.MODULE_FLAGS:
                raise flag.not_modeled(f"the module flag {flag.text} is not modeled.")
            self.skip()

    def skip_attachment(self) -> bool:
        """`!kind !0` on a function or a variable, if one is here."""
        if kind := self.tokens.accept_kind("metadata"):
            self.skip()
            _require_harmless(kind)
        return kind is not None

    def skip(self) -> None:
        """A function is often copied without its metadata. That matters only if we look inside."""
        mark = self.tokens.mark()
        skip_node(self.tokens)
        for token in self.tokens.since(mark):
            if token.kind == "node" and key_of(token) not in self._nodes:
                self.tokens.is_standard = False

    def read_attachments(self, op: Op | None, is_call: bool = False) -> None:
        """Read each `, !kind !0` after an instruction. `op` is None after a phi."""
        tokens = self.tokens
        while tokens.accept(","):
            if tokens.current.kind != "metadata":
                raise tokens.expected("no more operands")
            kind, node = tokens.next(), tokens.mark()
            self.skip()
            if kind.text == "!llvm.loop":
                if op and op.edges and self._must_progress(node):
                    op.attributes["mustprogress"] = True
            elif kind.text == "!range":
                if not (op and op.results and (is_call or op.name == "load")):
                    raise kind.invalid("!range can only describe the result of a call or a load.")
                _promise(op, self._range(node, op, kind), kind)
            elif op and is_call and op.results and kind.text == "!noundef":
                _promise(op, Promise("noundef"), kind)
            elif op and kind.text in ("!tbaa", "!tbaa.struct"):
                self._read_types(op, is_call, node, kind)
            elif op and op.name == "call.indirect" and kind.text == "!callees":
                op.attributes["callees"] = self._callees(node, kind)
            elif op and op.name == "call" and kind.text == "!callees":
                # A pass that makes a call direct leaves this behind.
                if op.attributes["callee"] not in self._callees(node, kind):
                    raise kind.not_modeled("a direct call that breaks its !callees is not modeled.")
            elif kind.text in ("!alias.scope", "!noalias"):
                if op:
                    self._read_scopes_of(op, node, kind)
            elif kind.text not in PROMISING_METADATA:
                _require_harmless(kind)
            elif op and op.name in ("load", "store"):
                self._read_of_access(op, node, kind)
            else:
                raise kind.not_modeled(f"{kind.text} on this instruction is not modeled.")

    def _read_of_access(self, op: Op, node: int, kind: Token) -> None:
        name = kind.text[1:]
        if name == "noundef" and op.results:
            return _promise(op, Promise(name), kind)
        if name == "nofpclass" and op.results and isinstance(element_of(op.result.type), FloatType):
            return _promise(op, Promise(name, self._classes(node, kind)), kind)
        if name != "nonnull" and name not in WITH_A_NUMBER:
            return _promise_as_a_whole(op, Promise(name))
        if not op.results or op.result.type != POINTER:
            raise kind.invalid(f"{kind.text} can only describe a pointer that is loaded.")
        last = self.tokens.previous
        if name == "nonnull" and last.kind == "node" and key_of(last) not in self._nodes:
            return _promise(op, Promise(name), kind)  # Its node is always empty.
        with self._inside(node) as is_list:
            number = None
            if is_list and name in WITH_A_NUMBER and self.tokens.accept(str(I64)):
                tokens = self.tokens
                number = read_alignment(tokens) if name == "align" else read_size(tokens, "a size")
            if not is_list or not self.tokens.at("}") or (number is None) != (name == "nonnull"):
                example = "!{}" if name == "nonnull" else "!{i64 4}"
                raise kind.invalid(f"{kind.text} needs a node such as {example}.")
        return _promise(op, Promise(name, None if number is None else str(number)), kind)

    def _callees(self, node: int, kind: Token) -> tuple[str, ...]:
        """`!{ptr @f, ptr @g}`. A function that has been deleted leaves `null` in its place."""
        tokens, names = self.tokens, []
        with self._inside(node) as is_list:
            if not is_list:
                raise _odd_node(kind)
            for _ in tokens.until("}"):
                if not tokens.accept("null"):
                    if not tokens.accept("ptr") or not (name := tokens.accept_kind("global")):
                        raise _odd_node(kind)
                    names.append(name_of(name))
        return tuple(names)

    def _classes(self, node: int, kind: Token) -> str:
        with self._inside(node) as is_list:
            mask = read_number(self.tokens) if is_list and self.tokens.accept("i32") else 0
            if not 0 < mask < 1024 or not self.tokens.at("}"):
                raise kind.invalid("!nofpclass needs a node such as !{i32 3}.")
        return str(mask)

    def read_scopes(self) -> frozenset[str]:
        """A list of alias scopes, each as its domain, a colon and its own name."""
        tokens, node, scopes = self.tokens, self.tokens.mark(), []
        odd = NotModeled("this kind of alias scope is not modeled.", tokens.current.position)
        self.skip()
        with self._inside(node) as is_list:
            if not is_list:
                raise odd
            for _ in tokens.until("}"):
                scope = tokens.mark()
                self.skip()
                with self._inside(scope) as is_scope:
                    name = is_scope and self._identity()
                    if not name or not tokens.accept(","):
                        raise odd
                    start = tokens.mark()
                    self.skip()
                    with self._inside(start) as is_domain:
                        if not is_domain or not (domain := self._identity()):
                            raise odd
                scopes.append(f"{domain}:{name}")
        return frozenset(scopes)

    def _identity(self) -> str | None:
        """A unique name for a scope or a domain, from the first item of its node. That item is the
        node itself, or a string."""
        tokens = self.tokens
        if node := tokens.accept_kind("node"):
            return str(key_of(node))
        text = tokens.accept("!") and tokens.accept_kind("string")
        return f"s{text.text.encode().hex()}" if text else None

    def _read_scopes_of(self, op: Op, node: int, kind: Token) -> None:
        """`!alias.scope` lists the scopes of an access, and `!noalias` those that it avoids."""
        if op.name == "call" and kind.text == "!alias.scope":
            raise kind.not_modeled("!alias.scope on a call is not modeled.")
        self.tokens.rewind(node)
        scopes = " ".join(sorted(self.read_scopes()))
        _promise_as_a_whole(op, Promise(kind.text[1:], scopes))

    def _read_types(self, op: Op, is_call: bool, mark: int, kind: Token) -> None:
        """`!tbaa` is for type-based alias analysis: it gives the C type of an access."""
        if not is_call and op.name not in ("load", "store"):
            if op.definition.meaning.accesses:
                raise kind.not_modeled(f"{kind.text} on {op.spelling} is not modeled.")
            if kind.text == "!tbaa":
                raise kind.invalid("!tbaa can only describe an access to memory.")
            return
        self._items_left = _MOST_ITEMS
        last = self.tokens.previous
        node = self._trees.get(last.text) or self._tree(mark, kind)
        if last.kind == "node":
            self._trees[last.text] = node
        detail = _access_type(node, kind) if kind.text == "!tbaa" else None
        _promise_as_a_whole(op, Promise(kind.text[1:], detail, node=node))

    def _tree(self, mark: int, kind: Token, depth: int = 0) -> MetadataNode:
        tokens = self.tokens
        items: list[str | MetadataNode] = []
        with self._inside(mark) as is_list:
            if not is_list or depth > _MOST_LEVELS:
                raise _odd_node(kind)
            for _ in tokens.until("}"):
                self._items_left -= 1
                if self._items_left < 0:
                    raise _odd_node(kind)
                if tokens.at("!") and tokens.peek(1).kind == "string":
                    items.append(tokens.next().text + tokens.next().text)
                elif tokens.current.text in ("i32", "i64") and tokens.peek(1).kind == "number":
                    items.append(f"{tokens.next().text} {tokens.next().text}")
                elif tokens.at("!") or tokens.current.kind == "node":
                    start = tokens.mark()
                    self.skip()
                    items.append(self._tree(start, kind, depth + 1))
                else:
                    raise _odd_node(kind)
        return tuple(items)

    @contextmanager
    def _inside(self, node: int) -> Iterator[bool]:
        """Move the cursor into the node at a mark, past its `!{`, and back afterward. It yields
        False for a node of another shape, such as `!DILocation(...)`."""
        tokens, mark = self.tokens, self.tokens.mark()
        tokens.rewind(node)
        if tokens.current.kind == "node":
            if key_of(tokens.current) not in self._nodes:
                message = f"the metadata {tokens.current.text} is never defined, and it matters."
                advice = " Copy its definition too, or delete this use of it."
                raise tokens.current.invalid(message + advice)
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
                # LLVM ignores a loop's node unless its first item is itself: `!0 = !{!0, ...}`.
                is_loop = is_list and tokens.at(loop.text)
                self._loops[key_of(loop)] = is_loop and self._lists_progress()
        return self._loops[key_of(loop)]

    def _lists_progress(self) -> bool:
        tokens, found = self.tokens, False
        while not tokens.at("}"):
            if tokens.current.kind == "node" or (tokens.at("!") and tokens.peek(1).text == "{"):
                with self._inside(tokens.mark()) as is_list:
                    if is_list and tokens.at("!") and (name := tokens.peek(1)).kind == "string":
                        if name.text == MUST_PROGRESS:
                            # A property may carry a value that switches it off.
                            found |= tokens.peek(4).text not in ("false", "0")
                        elif name.text[1:-1] not in harmless.LOOP_PROPERTIES:
                            raise name.not_modeled(f"the loop property {name.text} is not modeled.")
                skip_node(tokens)
            else:
                tokens.next()
        return found

    def _range(self, node: int, op: Op, kind: Token) -> Promise:
        type, bounds = element_of(op.result.type), []
        with self._inside(node) as is_list:
            for _ in self.tokens.until("}") if is_list else ():
                if self._types.read() != type or not isinstance(type, IntegerType):
                    message = f"the bounds of this !range must be of {type}, like the result."
                    raise kind.invalid(message)
                truth = self.tokens.accept("true") or self.tokens.accept("false")
                number = int(truth.text == "true") if truth else read_number(self.tokens)
                bounds.append(number % (1 << type.width))
        if not bounds or len(bounds) % 2 or any(map(eq, bounds[::2], bounds[1::2])):
            raise kind.invalid("!range needs pairs of bounds that differ.")
        if len(bounds) > 2:
            assert isinstance(type, IntegerType)
            if not _are_apart_and_in_order(bounds, type.width):
                raise kind.invalid("the intervals of a !range must lie apart, in signed order.")
            if op.name != "load":
                raise kind.not_modeled("a !range of several intervals is modeled only on a load.")
        return Promise("range", tuple(bounds))


def _require_harmless(kind: Token, names: harmless.Names = harmless.METADATA) -> None:
    if kind.text[1:] not in names:
        raise kind.not_modeled(f"the metadata {kind.text} is not modeled.")


def _are_apart_and_in_order(bounds: list[int], width: int) -> bool:
    lows, highs, size = bounds[::2], bounds[1::2], 1 << width
    intervals = zip(lows, highs, lows[1:] + lows[:1], strict=True)
    are_apart = all((high - low) % size < (next - low) % size for low, high, next in intervals)
    return are_apart and lows == sorted(lows, key=lambda low: as_signed(low, width))


def _odd_node(kind: Token) -> NotModeled:
    return kind.not_modeled(f"this kind of {kind.text} is not modeled.")


def _access_type(tag: MetadataNode, kind: Token) -> str:
    """The name of the type that a tag accesses, then those of the types above it."""
    names = []
    match tag:
        case (tuple(), tuple(type), str()) | (tuple(), tuple(type), str(), "i64 0"):
            while type and isinstance(type[0], str) and type[0].startswith("!"):
                names.append(type[0][2:-1])
                match type[1:]:
                    case ():
                        return " < ".join(names)
                    case (tuple(parent),) | (tuple(parent), "i64 0"):
                        type = parent
                    case _:
                        break
    raise _odd_node(kind)


def _promise_as_a_whole(op: Op, promise: Promise) -> None:
    others = [each for each in op.promises.whole if each.name != promise.name]
    op.promises = replace(op.promises, whole=(*others, promise))


def _promise(op: Op, promise: Promise, kind: Token) -> None:
    earlier = find(op.promises.result, promise.name)
    if earlier is None:
        op.promises = replace(op.promises, result=(*op.promises.result, promise))
    elif earlier != promise:
        raise kind.not_modeled(f"two different values for {promise.name} are not modeled.")
