"""Reads the top level of a text: aliases, the module, its functions and its globals."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import count

from ukernel.ir.errors import InvalidProgram, NotModeled, suggestion
from ukernel.ir.foreign import ForeignOp, perhaps_misreading
from ukernel.ir.nodes import Function, Module, Region
from ukernel.ir.our_choices import INDEX_WIDTH
from ukernel.ir.queries import module_of
from ukernel.ir.registry import Language, definitions
from ukernel.ir.rules import require
from ukernel.syntax import harmless
from ukernel.syntax.mlir import spirv_modules
from ukernel.syntax.mlir.attributes import AttributeReader, Properties
from ukernel.syntax.mlir.catalog import GLOBALS, is_foreign_op, is_real_op
from ukernel.syntax.mlir.functions import FUNCTION_OPS, open_generic, read_function, skip_function
from ukernel.syntax.mlir.layouts import StatedLayout
from ukernel.syntax.mlir.lexer import read_string, read_symbol, show_symbol, tokens_of
from ukernel.syntax.mlir.llvm_globals import read_global
from ukernel.syntax.mlir.memrefs import read_layout_and_space, read_memref_global
from ukernel.syntax.mlir.older import respell
from ukernel.syntax.mlir.outline import (
    MODULE_OPS,
    RESOURCES,
    defined_names,
    functions_in,
    is_last_op,
    is_script,
    skip_item,
)
from ukernel.syntax.mlir.reader import MAX_DEPTH, Reader
from ukernel.syntax.mlir.types import TypeReader
from ukernel.syntax.snippets import add_functions
from ukernel.syntax.tokens import Token

_VARIABLES = {"llvm.mlir.global": read_global, "memref.global": read_memref_global}


def read(text: str) -> Module:
    """Read MLIR. Types and dominance are left to the verifier."""
    return _ModuleReader(text).read()


class _ModuleReader:
    def __init__(self, text: str) -> None:
        self.tokens = tokens_of(text)
        respell(self.tokens)
        self.values = AttributeReader(self.tokens, TypeReader(self.tokens))
        self.values.types.read_layout_and_space = partial(read_layout_and_space, self.values)
        self.module = Module(Language.MLIR)
        self.stated = StatedLayout(self.values, index_width=64 if INDEX_WIDTH.holds() else 32)
        self.module.layout = self.stated.layout
        self.values.types.set_index_width(self.stated.index_width)
        self.readers: dict[Function, Reader] = {}
        # The text of each alias with its tokens, and the tokens of all the text that we keep.
        self.aliases: dict[str, tuple[str, list[Token]]] = {}
        self.kept_tokens: list[Token] = []
        self.is_spirv = False
        # The header of the inner module that is being read, such as a gpu.module.
        self.container = ""
        self.depth = 0
        # Something about the whole module that is not modeled, and may bear on any function.
        self.doubt: NotModeled | None = None

    def read(self) -> Module:
        tokens, has_ops = self.tokens, False
        while not tokens.at_end:
            start = tokens.current
            if start.kind in ("hash", "bang"):
                self.alias()
            elif start.text == RESOURCES:
                self.keep_resources()
            else:
                self.item(is_first=not has_ops)
                has_ops = True
        if self.is_spirv and (complaint := spirv_modules.foreigner_in(self.module)):
            raise complaint
        for function, reader in self.readers.items():
            self.check(function, reader)
        self.keep_aliases()
        self.module.is_standard_text = tokens.is_standard
        return self.module

    def keep_resources(self) -> None:
        start = self.tokens.mark()
        skip_item(self.tokens)
        self.module.other_text.append(self.tokens.text_since(start))

    @property
    def has_definition(self) -> bool:
        return not all(function.is_declaration for function in self.module.functions.values())

    def at_bare_op(self) -> bool:
        token = self.tokens.current
        spelling = token.text.strip('"')
        if spelling in (*FUNCTION_OPS, *MODULE_OPS, "spirv.module") or spelling in GLOBALS:
            return False
        is_op = self.tokens.peek(1).kind == "value" or spelling in definitions(Language.MLIR)
        return token.kind in ("value", "label") or is_op or spelling == "call"

    def snippets(self) -> None:
        tokens, readers, snippets = self.tokens, list[Reader](), []

        def at_end() -> bool:
            is_item = tokens.current.kind in ("hash", "bang") or tokens.current.text in FUNCTION_OPS
            return tokens.at_end or tokens.at_arrow or is_item or tokens.at(RESOURCES)

        tokens.is_standard = False
        while not readers or (tokens.at_arrow and tokens.accept("=") and tokens.accept(">")):
            readers.append(Reader(self.values, "func"))
            snippets.append(readers[-1].snippet(at_end))
        blocks = (block for each in snippets for block in each.body.blocks)
        ends = {block.ops[-1].spelling for block in blocks if block.ops}
        add_functions(self.module, snippets, "llvm.func" if "llvm.return" in ends else "func.func")
        added = list(self.module.functions.values())[-len(readers) :]
        self.readers.update(zip(added, readers, strict=True))

    def alias(self) -> None:
        tokens, start, name = self.tokens, self.tokens.mark(), self.tokens.current
        if "." in name.text:
            raise name.invalid("the name of an alias cannot hold a dot.")
        if name.kind == "hash":
            self.values.read_alias()
        else:
            self.values.types.read_alias()
        self.aliases[name.text] = (tokens.text_since(start), tokens.since(start))

    def wrapper(self) -> None:
        """`module @name attributes {...} { ... }`, whose header is kept if it says anything."""
        name, properties, body = _open_module(self.values)
        with self.doubting():
            self.keep_header(name, properties)
        self.body(body, may_nest=True)

    @contextmanager
    def doubting(self) -> Iterator[None]:
        """What is not modeled in here makes every function unknown, and the reading goes on."""
        start = self.tokens.mark()
        try:
            yield
        except NotModeled as reason:
            self.doubt = self.doubt or reason
            self.tokens.rewind(start)

    def spirv_wrapper(self) -> None:
        header, quoted, body = spirv_modules.read_module_header(self.values)
        self.module.other_text.append(header)
        self.kept_tokens += quoted
        self.is_spirv = True
        self.body(body)

    def inner_module(self) -> None:
        """Its functions join the others, unless a name in it may also mean something outside."""
        tokens, start = self.tokens, self.tokens.mark()
        skip_item(tokens)
        inside = Counter(defined_names(tokens.since(start)))
        tokens.rewind(start)
        for name in (name for name in inside if self.definitions[name] > inside[name]):
            message = f"two modules that each have a @{name} are not modeled."
            raise tokens.current.not_modeled(message)
        is_gpu = tokens.current.text.strip('"') == "gpu.module"
        self.container, body = (_read_gpu_header if is_gpu else _read_inner_header)(self.values)
        self.body(body)
        self.container = ""

    @cached_property
    def definitions(self) -> Counter[str]:
        """How often the text defines each symbol."""
        with self.values.visiting(self.tokens.last_mark):
            return Counter(defined_names(self.tokens.since(0)))

    def keep_header(self, name: str | None, properties: Properties) -> None:
        words = ["module"] if name is None else ["module", show_symbol(name)]
        entries = []
        for text, tokens in properties.as_written():
            entries.append(text)
            self.kept_tokens += tokens
        if entries:
            words.append(f"attributes {{{', '.join(entries)}}}")
        if len(words) > 1:
            self.module.other_text.append(" ".join(words))
        self.stated.take(properties)
        self.module.layout = self.stated.layout
        self.values.types.set_index_width(self.module.layout.index_width)
        properties.take("llvm.module_asm", self.require_harmless_assembly)
        properties.require_understood("a module", harmless.OF_MODULES)

    def require_harmless_assembly(self) -> None:
        tokens, position = self.tokens, self.tokens.current.position
        lines = tokens.bracketed("[", lambda: read_string(tokens))
        if not all(map(harmless.is_module_assembly, lines)):
            raise NotModeled("inline assembly in a module is not modeled.", position)

    def body(self, mark: int | None, may_nest: bool = False) -> None:
        """A module's region: at the cursor, or in the generic form at a mark further back."""
        if mark is None:
            self.items(may_nest)
        else:
            with self.values.visiting(mark):
                self.items(may_nest)
                self.tokens.expect(")")
        self.values.skip_location()

    def items(self, may_nest: bool) -> None:
        """A module may hold another, if it holds nothing else."""
        tokens = self.tokens
        opening = tokens.expect("{")
        if tokens.accept_kind("label"):
            tokens.expect(":")
        self.depth += 1
        is_first = may_nest and self.depth < MAX_DEPTH
        while not tokens.accept("}"):
            if tokens.at_end:
                raise opening.invalid("this '{' is never closed.")
            self.item(is_first=is_first)
            is_first = False
        self.depth -= 1

    def item(self, *, is_first: bool) -> None:
        """An op that stands beside the functions, and is not modeled, is kept as text."""
        if self.tokens.current.text.strip('"') in FUNCTION_OPS:
            return self.function()
        start, module, depth = self.tokens.mark(), self.module, self.depth
        is_inside = self.container or self.is_spirv
        before = dict(module.functions), dict(module.globals), list(module.other_text)
        try:
            with perhaps_misreading():
                self.modeled_item(is_first=is_first)
        except NotModeled as reason:
            if is_inside:
                raise
            module.functions, module.globals, module.other_text = before
            self.readers = {f: r for f, r in self.readers.items() if f.name in module.functions}
            self.container, self.is_spirv, self.depth = "", False, depth
            self.tokens.rewind(start)
            self.keep_foreign(reason)
        return None

    def modeled_item(self, *, is_first: bool) -> None:
        tokens, start = self.tokens, self.tokens.current
        spelling = start.text.strip('"')
        is_module = spelling in (*MODULE_OPS, "gpu.module")
        if spelling in (*MODULE_OPS, "spirv.module") and is_first and is_last_op(tokens):
            return self.wrapper() if is_module else self.spirv_wrapper()
        if not self.depth and not self.has_definition and self.at_bare_op():
            return self.snippets()
        if self.container and (is_module or is_real_op(spelling)):
            raise start.not_modeled(f"{spelling} is not modeled in an inner module.")
        if is_module:
            return self.inner_module()
        if spelling in GLOBALS:
            return self.keep_global()
        if start.kind == "value" and tokens.peek(1).text in ("=", ",", ":"):
            raise start.not_modeled("an op outside a function is not modeled.")
        is_generic = start.kind == "string" and tokens.peek(1).text == "("
        is_foreign = "." in spelling and start.kind == "word" and is_foreign_op(spelling)
        if is_real_op(spelling) or is_generic or is_foreign:
            raise start.not_modeled(f"{spelling[:80]} is not modeled outside a function.")
        advice = suggestion(spelling[:80], [*FUNCTION_OPS, "module"])
        if not advice and tokens.at_line_start and start.kind == "word":
            advice = " If this line is not code, put // before it."
        raise tokens.expected("a function, such as func.func @f()", advice)

    def keep_foreign(self, reason: NotModeled) -> None:
        """Only the functions in it, and whatever names it, are then unknown."""
        tokens, start = self.tokens, self.tokens.mark()
        is_bare = not self.depth and not self.module.functions and self.at_bare_op()
        name = skip_item(tokens)
        while is_bare and not tokens.at_end and self.at_bare_op():
            skip_item(tokens)
        item = tokens.since(start)
        self.module.other_text.append(f"// Not modeled:\n{tokens.text_since(start)}")
        self.kept_tokens += item
        if is_script(item):
            return
        outlines = list(functions_in(item, reason))
        if is_bare:
            outlines = [
                Function("f", position=name.position, not_modeled=reason, is_anonymous=True)
            ]
        elif not outlines:
            label = next(defined_names(item), name.text.strip('"'))
            words = tuple(token.text for token in item)
            outlines = [ForeignOp(label, not_modeled=reason, is_kept_as_text=True, words=words)]
        for function in outlines:
            # A function outside keeps its name, whether it stands before or after this op.
            own = function.name
            is_shadowed = function.spelling and self.definitions[own] > 1
            labels = (f"{own}#{n}" if n else own for n in count(1 if is_shadowed else 0))
            function.name = next(each for each in labels if each not in self.module.functions)
            function.position = function.position or name.position
            self.module.add(function)

    def function(self) -> None:
        tokens, start = self.tokens, self.tokens.mark()
        reader = Reader(self.values, "func" if "func.func" in tokens.current.text else "")
        try:
            is_spirv = "spirv.func" in tokens.current.text
            read = spirv_modules.read_spirv_function if is_spirv else read_function
            with perhaps_misreading():
                function = read(reader)
            self.readers[function] = reader
        except NotModeled as reason:
            tokens.rewind(start)
            function, has_body = skip_function(self.values)
            function.not_modeled = reason
            if not has_body and not self.container:
                function.is_kept_as_text = True
                self.keep(start)
        function.container = self.container
        function.text = "" if function.is_declaration else tokens.text_since(start)
        if twin := self.module.functions.get(function.name):
            if not (twin.is_anonymous or isinstance(twin, ForeignOp)):
                raise InvalidProgram(f"{function} is defined twice.", function.position)
            twin.name += "#1"
            self.module.add(twin)
        self.module.add(function)

    def keep_global(self) -> None:
        """We do not know a global's syntax, so it ends where something else begins."""
        tokens, start = self.tokens, self.tokens.mark()
        if read := _VARIABLES.get(tokens.current.text.strip('"')):
            with self.values.visiting(start):
                found = read(self.values)
            if self.module.globals.setdefault(found.name, found) is not found:
                raise InvalidProgram(f"@{found.name} is defined twice.", found.position)
        skip_item(tokens)
        with self.doubting():
            self.require_harmless(tokens.since(start))
        self.keep(start)

    def require_harmless(self, item: list[Token]) -> None:
        """What stands beside the functions, and may bear on them though none of them names it."""
        item = self.with_aliases(item)
        for at, token in enumerate(item):
            before = [each.text for each in item[max(at - 4, 0) : at]]
            name = token.text.strip('"')
            if before[:1] == ["#llvm.mlir.module_flag"] and name not in harmless.MODULE_FLAGS:
                raise token.not_modeled(f"the module flag {token.text} is not modeled.")
            is_mode = before[-2:] == ["#spirv.execution_mode", "<"] or (
                before[:1] == ["spirv.ExecutionMode"] and token.kind == "string"
            )
            if is_mode and name not in harmless.EXECUTION_MODES:
                raise token.not_modeled(f"the execution mode {name} is not modeled.")

    def keep(self, start: int) -> None:
        self.module.other_text.append(self.tokens.text_since(start))
        self.kept_tokens += self.tokens.since(start)

    def with_aliases(self, tokens: list[Token]) -> list[Token]:
        """These tokens, and then those that define the aliases among them."""
        found, seen = list(tokens), set()
        for token in found:
            if token.text in self.aliases and token.text not in seen:
                seen.add(token.text)
                found += self.aliases[token.text][1]
        return found

    def keep_aliases(self) -> None:
        """Keep the aliases that the text we keep refers to."""
        needed = {token.text for token in self.with_aliases(self.kept_tokens)}
        texts = [text for name, (text, _) in self.aliases.items() if name in needed]
        self.module.other_text[:0] = texts
        self.module.aliases = tuple(text for text, _ in self.aliases.values())

    def check(self, function: Function, reader: Reader) -> None:
        try:
            if self.doubt and not function.is_declaration:
                raise self.doubt
            with perhaps_misreading():
                spirv_modules.require_modeled_types(function)
                _check_placement(function)
                for op in function.body.walk():
                    op.definition.form.check(op)
                for check in reader.later:
                    check(self.module)
        except NotModeled as reason:
            function.not_modeled = reason
            function.body = Region(owner=function)


# The headers of modules, and what sets a gpu.func apart from other functions.


def _read_gpu_header(values: AttributeReader) -> tuple[str, int | None]:
    """`gpu.module @name [targets]`. Gives it as text, and of the generic form the body's mark."""
    tokens, properties = values.tokens, Properties(values)
    start, body = tokens.next(), None

    def read_targets() -> str:
        return f"[{', '.join(tokens.bracketed('[', read_target))}]"

    def read_target() -> str:
        with values.visiting(values.skip()):
            mark, name, fields = tokens.mark(), tokens.next(), Properties(values)
            if name.text in ("#nvvm.target", "#rocdl.target") and tokens.at("<"):
                fields.read("<")
            elif name.text == "#spirv.target_env":
                tokens.skip_group()
            elif name.text not in ("#nvvm.target", "#rocdl.target"):
                raise name.not_modeled(f"the target {name} is not modeled.")
            fields.require_understood(name.text, harmless.OF_GPU_TARGETS)
            return tokens.text_since(mark)

    if start.kind == "string":
        body = open_generic(values, properties)
        name = properties.take_string("sym_name")
        targets = properties.take("targets", read_targets)
        if name is None:
            raise start.invalid("gpu.module needs the attribute sym_name.")
    else:
        name = read_symbol(tokens)
        if tokens.at("<"):
            raise tokens.current.not_modeled("an offloading handler is not modeled.")
        targets = read_targets() if tokens.at("[") else None
        properties.read_after_keyword()
    properties.require_understood("gpu.module")
    return " ".join(filter(None, ["gpu.module", show_symbol(name), targets])), body


def _open_module(values: AttributeReader) -> tuple[str | None, Properties, int | None]:
    """Gives its name, its attributes, and of the generic form the body's mark."""
    tokens, properties = values.tokens, Properties(values)
    if tokens.next().kind == "string":
        body = open_generic(values, properties)
        name = properties.take_string("sym_name")
    else:
        body, name = None, read_symbol(tokens) if tokens.current.kind == "symbol" else None
        properties.read_after_keyword()
    return name, properties, body


def _read_inner_header(values: AttributeReader) -> tuple[str, int | None]:
    name, properties, body = _open_module(values)
    properties.require_understood("an inner module", harmless.OF_MODULES)
    return "module" if name is None else f"module {show_symbol(name)}", body


def _check_placement(function: Function) -> None:
    if function.spelling == "gpu.func" and not function.container:
        raise InvalidProgram("a gpu.func must stand in a gpu.module.", function.position)
    functions = module_of(function).functions
    for op in function.body.walk():
        if op.name == "call" and (callee := functions.get(str(op.attributes["callee"]))):
            message = f"{callee} is in another module, and cannot be called from here."
            is_near = callee.container == function.container or callee.is_kept_as_text
            require(is_near, op, message)
        elif op.name == "ret" and function.spelling == "gpu.func":
            require(op.spelling == "gpu.return", op, "a gpu.func must end in gpu.return.")
