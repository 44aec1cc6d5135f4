"""Reads the ops, blocks and regions of one function. Each op's form reads the rest of that op."""

from collections.abc import Callable, Sequence

from ukernel.ir.errors import InvalidProgram, NotModeled, suggestion
from ukernel.ir.foreign import UnregisteredOp
from ukernel.ir.nodes import Block, Edge, Module, Op, Region, Value
from ukernel.ir.registry import Language, definitions
from ukernel.ir.types import INDEX, Type
from ukernel.syntax import harmless
from ukernel.syntax.mlir.aliasing import SCOPE_DECLARATION, AliasingReader
from ukernel.syntax.mlir.attributes import AttributeReader, Properties
from ukernel.syntax.mlir.catalog import is_unregistered, refusal
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.lexer import read_int64, unquote
from ukernel.syntax.mlir.older import name_today, refuse_older_form
from ukernel.syntax.mlir.scopes import Scopes, Use
from ukernel.syntax.mlir.unregistered import WITH_BOUNDS, UnregisteredReader
from ukernel.syntax.snippets import Snippet, end_with_return
from ukernel.syntax.tokens import Token

# Everything that walks the IR recurses, so this keeps Python's stack from overflowing.
MAX_DEPTH = 50
# The other dialects have sizes, strides or the numbers of lanes, which always have 64 bits.
_WITH_ANY_INDEX = ("arith", "builtin", "cf", "func", "index", "llvm", "math", "scf", "ub")

Argument = tuple[Token, Type]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _declare(callee: UnregisteredOp, module: Module) -> None:
    twin = module.functions.setdefault(callee.name, callee)
    if not isinstance(twin, UnregisteredOp) or twin.op_name != callee.op_name:
        other = "another" if isinstance(twin, UnregisteredOp) else "a function"
        message = f"an unknown op and {other} that are both called {callee.name} are not modeled."
        raise NotModeled(message, callee.position)
    callee.module = module


class Reader:
    def __init__(self, values: AttributeReader, home_dialect: str = "") -> None:
        self.tokens = values.tokens
        self.types = values.types
        self.values = values
        self.scopes = Scopes()
        # Ops of this dialect may leave out its name, though not inside another op's region.
        self.home_dialect = home_dialect
        # Checks that must wait until every function has been read.
        self.later: list[Callable[[Module], None]] = []
        self._definitions = definitions(Language.MLIR)
        self._unregistered: dict[Op, UnregisteredOp] = {}

    def use(self) -> Use:
        tokens = self.tokens
        token = tokens.current
        if token.kind != "value":
            if token.kind in ("number", "float") or token.text in ("-", "true", "false"):
                message = "an operand must be a value: make this one with arith.constant first."
                raise token.invalid(message)
            raise tokens.expected("a value, such as %x")
        tokens.next()
        if tokens.current.kind != "hash":
            return Use(token)
        number = tokens.current.text[1:]
        if not number.isdigit() or len(number) > 9:
            raise tokens.expected("the number of a result, such as #0")
        tokens.next()
        return Use(token, int(number))

    def uses(self, wanted: int | None = None) -> list[Use]:
        """`%a, %b`: so many, or else one or more."""
        uses = [self.use()]
        while self.tokens.at(",") if wanted is None else len(uses) < wanted:
            self.tokens.expect(",")
            uses.append(self.use())
        return uses

    def operand(self, type: Type) -> Value:
        """An operand whose type goes without saying."""
        return self.scopes.value(self.use(), type)

    def resolve(self, uses: Sequence[Use], types: Sequence[Type]) -> list[Value]:
        if len(uses) != len(types):
            message = f"this gives {count(len(types), 'type')} for {count(len(uses), 'value')}."
            raise self.tokens.previous.invalid(message)
        return [self.scopes.value(use, type) for use, type in zip(uses, types, strict=True)]

    def colon(self, draft: Draft | None = None) -> None:
        """The colon before the types. An op may have a dictionary of attributes before it."""
        if draft:
            draft.properties.read_if_any()
        self.expect_colon(draft)

    def expect_colon(self, draft: Draft | None) -> None:
        if not self.tokens.accept(":"):
            found, last = self.tokens.current, self.tokens.previous
            if found.line > last.line:
                raise last.invalid(f"expected ':' and a type after {last}.")
            flags = ["overflow", "fastmath", *draft.definition.flags] if draft else []
            if found.text == "dereferenceable" and self.tokens.peek(1).text == "<":
                raise found.not_modeled("dereferenceable on this op is not modeled.")
            raise self.tokens.expected("':' and a type", suggestion(found.text, flags))

    def typed_operands(self) -> list[Value]:
        """`%a, %b : i8, i1`, or nothing."""
        if self.tokens.current.kind not in ("value", "number"):
            return []
        uses = self.uses()
        self.colon()
        return self.resolve(uses, self.types.read_several())

    def successor(self) -> Block:
        return self.scopes.block(self.tokens.expect_kind("label", "a block, such as ^next"))

    def edge(self) -> Edge:
        """`^next` or `^next(%a : i8)`"""
        edge = Edge(self.successor())
        if self.tokens.at("("):
            edge.arguments = tuple(self.tokens.enclosed("(", self.typed_operands))
        return edge

    def new_name(self) -> Token:
        return self.tokens.expect_kind("value", "a name, such as %x")

    def region(self, arguments: Sequence[Argument] = (), implied_end: str = "") -> Region:
        """`{ ... }`. `implied_end` is the op that ends it, where the text may leave that out."""
        tokens, region = self.tokens, Region()
        opening = tokens.expect("{")
        if self.scopes.depth >= MAX_DEPTH:
            raise opening.not_modeled(f"regions nested more than {MAX_DEPTH} deep are not modeled.")
        self.scopes.enter()
        if tokens.current.kind == "label":
            if arguments:
                message = "the first block takes no label here, since its arguments have names."
                raise tokens.current.invalid(message)
        elif arguments or implied_end or not tokens.at("}"):
            entry = region.append(Block(position=opening.position))
            for name, type in arguments:
                self.scopes.define(name, [entry.add_argument(Value(type))])
        declared = frozenset[str]()
        while not tokens.at("}"):
            if tokens.at_end:
                raise opening.invalid("this '{' is never closed.")
            if tokens.current.kind == "label":
                self._label(region)
            elif tokens.current.text.strip('"') in harmless.DEBUG_OPS:
                self._skip_debug_op()
            elif tokens.current.text.strip('"') == SCOPE_DECLARATION:
                declared |= {self._declared_scope()}
            else:
                region.blocks[-1].append(self._op()).declared_scopes = declared
                declared = frozenset()
        closing = tokens.next()
        if implied_end:
            last = region.blocks[-1]
            if not last.ops or not last.ops[-1].is_terminator:
                last.append(Op(self._definitions[implied_end], position=closing.position))
        self._require_known_terminators(region)
        self.scopes.leave()
        return region

    def region_at(self, mark: int) -> Region:
        """The body of a function in the generic form, which `open_generic` has passed over."""
        with self.values.visiting(mark):
            body = self.region()
            self.tokens.expect(")")
        return body

    def snippet(self, at_end: Callable[[], bool]) -> Snippet:
        """Ops with no function around them."""
        tokens, position = self.tokens, self.tokens.current.position
        body = Region()
        self.scopes.enter()
        last = position
        if tokens.current.kind != "label":
            body.append(Block(position=position)).append(self._op())
        while not at_end():
            last = tokens.current.position
            if tokens.current.kind == "label":
                self._label(body)
            else:
                body.blocks[-1].append(self._op())
        end_with_return(body.blocks[-1], self._definitions["func.return"], last)
        free = self.scopes.define_free_names()
        self.scopes.leave()
        self.scopes.finish(body)
        return Snippet(body, free, position)

    def _label(self, region: Region) -> None:
        """`^next(%x: i8):`"""
        tokens = self.tokens
        block = self.scopes.define_block(tokens.next(), region)
        if tokens.accept("("):
            for _ in tokens.until(")"):
                name = self.new_name()
                self.colon()
                self.scopes.define(name, [block.add_argument(Value(self.types.read()))])
                self.values.skip_location()
        tokens.expect(":")

    def _skip_debug_op(self) -> None:
        """`llvm.intr.dbg.value #variable #expression = %x : i8`, or `llvm.intr.dbg.label #label`"""
        tokens = self.tokens
        if tokens.next().kind == "string":
            uses = tokens.bracketed("(", self.use)
            Properties(self.values).read_inherent()
            self.colon()
            self.resolve(uses, self.types.read_signature()[0])
        else:
            while tokens.accept_kind("hash"):
                if tokens.at("<"):
                    tokens.skip_group()
            if tokens.accept("="):
                self.typed_operands()
        self.values.skip_location()

    def _declared_scope(self) -> str:
        """The start of an alias scope becomes a note on the next op."""
        start, read = self.tokens.next(), AliasingReader(self.values).scope
        if start.kind == "string":
            self.tokens.bracketed("(", self.use)
            (properties := Properties(self.values)).read_inherent()
            self.colon()
            self.types.read_signature()
            scope = properties.take("scope", read)
        else:
            scope = read()
        if scope is None:
            raise start.invalid(f"{SCOPE_DECLARATION} needs a scope.")
        self.values.skip_location()
        return scope

    def _op(self) -> Op:
        names = self._result_names()
        op = self._unregistered_op() if self._at_unregistered_op() else self._known_op()
        named = sum(size for _, size in names)
        if names and named != len(op.results):
            message = (
                f"{self._name_of(op)} has {count(len(op.results), 'result')} here, not {named}."
            )
            raise InvalidProgram(message, names[0][0].position)
        start = 0
        for name, size in names:
            self.scopes.define(name, list(op.results[start : start + size]))
            start += size
        return op

    def _name_of(self, op: Op) -> str:
        return self._unregistered[op].op_name if op in self._unregistered else op.spelling

    def _at_unregistered_op(self) -> bool:
        if self.tokens.current.kind != "string":
            return self.tokens.at(WITH_BOUNDS)
        spelling = unquote(self.tokens.current)
        if spelling.startswith(("std.", "spv.", "loop.")):
            spelling = name_today(spelling, self.tokens, self.tokens.current.position)
        return is_unregistered(spelling) and spelling not in self._definitions

    def _unregistered_op(self) -> Op:
        """It may do anything that a function of another module can, so it is a call to one."""
        tokens = self.tokens
        unknown = UnregisteredReader(self.values, tokens.next())
        if unknown.name.kind == "word":
            unknown.read_attributes()  # `test.with_bounds {...} : i8`
            self.colon()
            uses, takes, gives = list[Use](), list[Type](), [self.types.read()]
        else:
            uses = tokens.bracketed("(", self.use)
            if tokens.at("["):
                raise unknown.refusal("may go to any of its successors")
            unknown.read_properties()
            if tokens.at("("):
                raise unknown.refusal("may run its regions in any way")
            unknown.read_attributes()
            self.colon()
            takes, gives = self.types.read_signature()
        operands, callee = self.resolve(uses, takes), unknown.callee(takes, gives)
        self.values.skip_location()
        call, position = self._definitions["func.call"], callee.position
        op = Op(call, operands, gives, {"callee": callee.name}, position=position)
        self._unregistered[op] = callee
        self.later.append(lambda module: _declare(callee, module))
        return op

    def _require_known_terminators(self, region: Region) -> None:
        for block in region.blocks:
            if block.ops and (callee := self._unregistered.get(block.ops[-1])):
                message = f"{callee.op_name} is an unknown op, and ends a block."
                raise NotModeled(f"{message} That is not modeled.", callee.position)

    def _known_op(self) -> Op:
        token = self.tokens.current
        draft = self._start_op()
        form = draft.definition.form
        if token.kind == "string":
            self._generic(draft)
            form.complete_generic(self, draft)
        else:
            refuse_older_form(token, self.tokens.current)
            form.read(self, draft)
        form.complete(self, draft)
        self.values.skip_location()
        return draft.build()

    def _result_names(self) -> list[tuple[Token, int]]:
        """`%a, %b:2 =`, as each name with the number of results that it stands for."""
        tokens = self.tokens
        names: list[tuple[Token, int]] = []
        if tokens.current.kind != "value":
            return names
        while not names or tokens.accept(","):
            name = self.new_name()
            size = read_int64(tokens, "the number of results") if tokens.accept(":") else 1
            if size < 1:
                raise name.invalid("a name must stand for at least one result.")
            names.append((name, size))
        tokens.expect("=")
        return names

    def _start_op(self) -> Draft:
        token = self.tokens.current
        if token.kind not in ("word", "string"):
            raise self.tokens.expected("an op, such as arith.addi")
        spelling = unquote(self.tokens.next())
        if "." not in spelling or spelling not in self._definitions:
            home = "builtin" if spelling == "unrealized_conversion_cast" else self.home_dialect
            in_full = f"{home}.{spelling}"
            at_home = token.kind == "word" and self.scopes.depth == 1
            if spelling in ("func.func", "llvm.func", "spirv.func") and token.column == 1:
                message = "a new function starts here, but the one before it lacks its closing '}'."
                raise token.invalid(message)
            is_function = in_full == "func.constant" and self.tokens.current.kind == "symbol"
            if at_home and (is_function or in_full == "func.call_indirect"):
                raise refusal(in_full, token.position)
            if not at_home or in_full not in self._definitions:
                in_full = name_today(spelling, self.tokens, token.position)
                if in_full not in self._definitions:
                    raise refusal(in_full, token.position)
                self.tokens.is_standard = False
            spelling = in_full
        draft = Draft(self._definitions[spelling], token.position, Properties(self.values))
        if spelling.partition(".")[0] not in _WITH_ANY_INDEX:
            self.require_wide_index(draft)
        return draft

    def require_wide_index(self, draft: Draft) -> None:
        if self.types.index != INDEX:
            spelling, width = draft.definition.spelling, self.types.index.width
            message = f"{spelling} is not modeled with an index of {width} bits."
            raise NotModeled(message, draft.position)

    def _generic(self, draft: Draft) -> None:
        """`(operands) [successors] <{properties}> (regions) {attributes} : (types) -> types`"""
        tokens, draft.is_generic = self.tokens, True
        uses = tokens.bracketed("(", self.use)
        if tokens.at("["):
            draft.edges = [Edge(block) for block in tokens.bracketed("[", self.successor)]
        draft.properties.read_inherent()
        if tokens.at("("):
            draft.regions = tokens.bracketed("(", self.region)
        self.colon(draft)
        operand_types, draft.result_types = self.types.read_signature()
        draft.operands = self.resolve(uses, operand_types)
