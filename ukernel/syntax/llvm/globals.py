"""Global variables, to IR and back."""

from collections import defaultdict
from collections.abc import Iterable

from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Global
from ukernel.ir.types import I8
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.constants import show_literal
from ukernel.syntax.llvm.headers import MODIFIERS, skip_placement
from ukernel.syntax.llvm.lexer import name_of, read_alignment, spell_global
from ukernel.syntax.llvm.literals import LiteralReader
from ukernel.syntax.llvm.operands import ModuleContext
from ukernel.syntax.llvm.outline import Entity, require_end, skip_entity
from ukernel.syntax.llvm.types import read_address_space
from ukernel.syntax.tokens import Token

_KINDS = ("global", "constant", "alias", "ifunc")
_NOT_MODELED = {
    "appending": "the linker joins it with others",
    "extern_weak": "its address may be null",
    "thread_local": "it is thread-local",
    "alias": "it is an alias",
    "ifunc": "it is an indirect function",
}


def read_globals(context: ModuleContext, entities: Iterable[Entity]) -> None:
    """Fill `context.globals`. A variable is not modeled if it points to another that is not."""
    users: dict[str, list[Global]] = defaultdict(list)
    for entity in entities:
        reader = _GlobalReader(context, entity)
        context.globals[reader.variable.name] = reader.read()
        for name in reader.used:
            users[name].append(reader.variable)
    spoiled = [each for each in context.globals.values() if each.not_modeled]
    for variable in spoiled:
        for user in users[variable.name]:
            if user.not_modeled is None:
                user.not_modeled = variable.not_modeled
                spoiled.append(user)


class _GlobalReader:
    def __init__(self, context: ModuleContext, entity: Entity) -> None:
        self.context = context
        self.tokens = context.tokens
        self.entity = entity
        self.variable = Global(name_of(entity.first), I8, position=entity.first.position)
        self.used: list[str] = []

    def read(self) -> Global:
        tokens, first = self.tokens, self.entity.first
        skip_entity(tokens, self.entity)
        if not any(token.text in _KINDS for token in tokens.since(self.entity.start)):
            message = f"the definition of {first.text} needs the word global or constant."
            raise first.invalid(message)
        tokens.rewind(self.entity.start + len(["@name", "="]))
        try:
            self._read_definition()
            self._read_properties()
        except NotModeled as reason:
            self.variable.not_modeled = reason.with_traceback(None)
        return self.variable

    def _read_definition(self) -> None:
        tokens, variable = self.tokens, self.variable
        modifiers = []
        for words in (*MODIFIERS, keywords.UNNAMED_ADDRESSES):
            self._require_modeled()
            if tokens.current.text in words:
                modifiers.append(tokens.next().text)
        self._require_modeled()
        if space := read_address_space(tokens):
            modifiers.append(f"addrspace({space})")
        if tokens.accept("externally_initialized"):
            modifiers.append("externally_initialized")
        variable.modifiers = tuple(modifiers)
        variable.is_constant = bool(tokens.accept("constant"))
        if not variable.is_constant and not tokens.accept("global"):
            raise tokens.expected("'global' or 'constant'")
        variable.type = self.context.types.read()
        if "external" in modifiers:
            return
        if tokens.mark() == self.entity.end or tokens.at(","):
            message = f"{self.entity.first.text} needs an initial value, unless it is external."
            raise InvalidProgram(message, variable.position)
        variable.initializer = LiteralReader(self.context.types, self._use).read(variable.type)

    def _require_modeled(self) -> None:
        if reason := _NOT_MODELED.get(self.tokens.current.text):
            raise self._refusal(reason)

    def _refusal(self, reason: str) -> NotModeled:
        message = f"{self.entity.first.text} is not modeled: {reason}."
        return self.tokens.current.not_modeled(message)

    def _use(self, token: Token) -> None:
        self.context.require_symbol(token)
        self.used.append(name_of(token))

    def _read_properties(self) -> None:
        tokens = self.tokens
        while tokens.accept(","):
            if tokens.accept("align"):
                self.variable.align = read_alignment(tokens)
            elif self.context.metadata.skip_attachment():
                pass
            elif tokens.accept("code_model"):
                tokens.expect_kind("string", "a name in quotation marks")
            elif tokens.current.text in keywords.SANITIZER_HINTS:
                tokens.next()
            elif tokens.at("section") and not self.context.functions.keys().isdisjoint(self.used):
                raise self._refusal("a loader may call what it holds")
            elif not skip_placement(tokens):
                raise tokens.expected("a property such as align 4")
        if tokens.current.kind in ("group", "string"):
            for promise in self.context.attributes.of_function():
                message = f"the attribute {promise.name} of a variable is not modeled."
                raise NotModeled(message, self.variable.position)
        require_end(tokens, self.entity)


def show_global(variable: Global) -> str:
    words = [spell_global(variable.name), "=", *variable.modifiers]
    words += ["constant" if variable.is_constant else "global", str(variable.type)]
    if variable.initializer is not None:
        words.append(show_literal(variable.initializer))
    return " ".join(words) + (f", align {variable.align}" if variable.align else "")
