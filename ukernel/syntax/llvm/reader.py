"""Reads a module: first what functions may refer to, then their headers, then their bodies."""

from contextlib import suppress

from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.layout import parse_layout
from ukernel.ir.nodes import Function, Module
from ukernel.ir.registry import Language
from ukernel.ir.target.triples import layout_for
from ukernel.syntax import harmless
from ukernel.syntax.llvm.attributes import AttributeReader, show_promises
from ukernel.syntax.llvm.body import BodyReader
from ukernel.syntax.llvm.calls import intrinsic_named, is_annotation
from ukernel.syntax.llvm.globals import read_globals
from ukernel.syntax.llvm.headers import MODIFIERS, HeaderReader, Parameter
from ukernel.syntax.llvm.lexer import PATTERN, key_of, name_of, spell_global
from ukernel.syntax.llvm.metadata import MetadataReader, skip_node
from ukernel.syntax.llvm.operands import ModuleContext
from ukernel.syntax.llvm.outline import Entity, by_name, outline, require_end, skip_entity
from ukernel.syntax.llvm.types import TypeReader
from ukernel.syntax.snippets import Snippet, add_functions
from ukernel.syntax.tokens import Token, Tokens


def read(text: str) -> Module:
    """Raise InvalidProgram if the text is not LLVM IR. Types and dominance are the verifier's.

    A function that uses something we do not model has no body, and says why in `not_modeled`.
    """
    return _ModuleReader(Tokens(PATTERN, text)).read()


class _ModuleReader:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.entities = outline(tokens)
        types = TypeReader(tokens, by_name(self.entities, "type"))
        attributes = AttributeReader(tokens, types)
        metadata = MetadataReader(tokens, types, by_name(self.entities, "node"))
        variables = set(map(str, by_name(self.entities, "global")))
        self.context = ModuleContext(tokens, types, attributes, metadata, variables=variables)
        self.headers = HeaderReader(attributes, metadata)
        self.module = Module(Language.LLVM, globals=self.context.globals)
        self.triple = ""
        # Each definition whose body is still to be read, with the mark where that begins.
        self.bodies: list[tuple[Function, list[Parameter], Entity, int]] = []

    def read(self) -> Module:
        for entity in self.entities:
            if entity.kind == "attributes":
                self.context.attributes.read_group(entity)
        for entity in self.entities:
            self.tokens.rewind(entity.start)
            self._read_entity(entity)
        if not self.module.layout.text:
            self.module.layout = layout_for(self.triple)
        for entity in self.entities:
            if entity.kind == "metadata":
                self.context.metadata.require_harmless_list(entity)
        variables = [entity for entity in self.entities if entity.kind == "global"]
        read_globals(self.context, variables)
        for entity in variables:
            if self.module.globals[name_of(entity.first)].not_modeled:
                self._keep(entity)
        for function, parameters, entity, mark in self.bodies:
            self.tokens.rewind(mark)
            self._read_body(function, parameters, entity)
        if snippets := [entity for entity in self.entities if entity.kind == "snippet"]:
            self._read_snippets(snippets)
        self.module.is_standard_text = self.tokens.is_standard
        if "!DISubprogram" in self.tokens.text:
            from ukernel.syntax.llvm.debug_info import read_debug_info

            read_debug_info(self.module, self.tokens, self.entities)
        return self.module

    def _read_snippets(self, entities: list[Entity]) -> None:
        tokens, snippets = self.tokens, list[Snippet]()
        tokens.is_standard = False
        for entity in entities:
            tokens.rewind(entity.start)
            if snippets:
                if not tokens.at_arrow:
                    raise tokens.expected("=>", " Bare instructions must stand together.")
                tokens.rewind(entity.start + len("=>"))
            snippets.append(BodyReader(self.context, entity).read_snippet())
            require_end(tokens, entity)
        add_functions(self.module, snippets)

    def _read_entity(self, entity: Entity) -> None:
        match entity.kind:
            case "define" | "declare":
                self._read_header(entity)
            case "node" | "metadata":
                self.context.metadata.check_definition(entity)
            case "source_filename" | "target" | "module":
                self._read_setting(entity)
                self._keep(entity)
            case "comdat":
                self.tokens.next()
                self.tokens.expect_all("=", "comdat")
                self.tokens.expect_kind("word", "a kind of comdat, such as any")
                require_end(self.tokens, entity)
                self._keep(entity)
            case "type":
                self._check_type(entity)
                self._keep(entity)
            case "summary":
                skip_entity(self.tokens, entity)

    def _read_setting(self, entity: Entity) -> None:
        tokens = self.tokens
        name = tokens.next().text
        if name != "source_filename":
            name = tokens.next().text
        if entity.kind != "module":
            tokens.expect("=")
        string = tokens.expect_kind("string", "text in quotation marks")
        require_end(tokens, entity)
        text = string.text[1:-1]
        if name == "datalayout":
            self.module.layout = parse_layout(text, string.position)
        elif name == "triple":
            self.triple = text
        elif name == "asm" and not harmless.is_module_assembly(text):
            raise string.not_modeled("inline assembly in a module is not modeled.")

    def _check_type(self, entity: Entity) -> None:
        skip_entity(self.tokens, entity)
        self.tokens.rewind(entity.start)
        with suppress(NotModeled):
            self.context.types.read()

    def _read_header(self, entity: Entity) -> None:
        try:
            function, parameters = self.headers.read(entity)
        except NotModeled as reason:
            name = name_of(self._skip_function(entity))
            function = Function(name, position=entity.first.position)
            function.not_modeled = reason.with_traceback(None)
            words = [token.text for token in self.tokens.since(entity.start)[: len(MODIFIERS) + 1]]
            function.modifiers = tuple(w for w in words if any(w in some for some in MODIFIERS))
            if entity.kind == "declare" and not is_annotation(function.name):
                function.is_kept_as_text = True
                self._keep(entity)
        else:
            if entity.kind == "define":
                self.bodies.append((function, parameters, entity, self.tokens.mark()))
            elif self.tokens.at("{"):
                raise self.tokens.current.invalid("a declaration has no body. Did you mean define?")
            else:
                require_end(self.tokens, entity)
        self._add(function)

    def _add(self, function: Function) -> None:
        name = function.name
        if name in self.context.functions or name in self.context.variables:
            raise InvalidProgram(f"the name {function} is already taken.", function.position)
        self.context.functions[name] = function
        if is_annotation(name):
            return
        # A call to an intrinsic becomes an op, for which the printer writes a declaration anew.
        if function.not_modeled or not intrinsic_named(name):
            self.module.add(function)

    def _read_body(self, function: Function, parameters: list[Parameter], entity: Entity) -> None:
        try:
            function.body = BodyReader(self.context, entity).read(parameters)
        except NotModeled as reason:
            function.not_modeled = reason.with_traceback(None)
            self._skip_function(entity)
        function.body.owner = function
        require_end(self.tokens, entity)

    def _skip_function(self, entity: Entity) -> Token:
        """Pass over a function that is not modeled, and give its name."""
        skip_entity(self.tokens, entity)
        if entity.kind == "define" and self.tokens.previous.text != "}":
            message = f"expected this function to end in '}}', but found {self.tokens.previous}."
            raise self.tokens.previous.invalid(message)
        for token in self.tokens.since(entity.start):
            if token.kind == "global":
                return token
        raise entity.first.invalid("a function needs a name, such as @f.")

    def _keep(self, entity: Entity) -> None:
        """Keep the text of an entity, without what refers to the groups and metadata we drop."""
        tokens = self.tokens
        tokens.rewind(entity.start)
        pieces = []
        while tokens.mark() < entity.end:
            gap = " " if tokens.current.offset > tokens.previous.end else ""
            token = tokens.next()
            if token.kind == "metadata":
                skip_node(tokens)
            elif token.kind == "group":
                promises = self.context.attributes.groups.get(key_of(token), ())
                pieces += [f" {word}" for word in show_promises(promises)]
            elif token.kind == "global":
                pieces.append(gap + spell_global(name_of(token)))
            elif token.text != "," or tokens.current.kind != "metadata":
                pieces.append(gap + token.text)
        self.module.other_text.append("".join(pieces).strip())
