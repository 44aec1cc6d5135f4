"""A module as the linker sees it: its symbols, and its constructors and destructors."""

import re
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from itertools import takewhile

from ukernel.analysis.calls import calls_in
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Function, Global, Module
from ukernel.ir.registry import Language
from ukernel.records import record
from ukernel.syntax.tokens import Token, tokenize


class Linkage(Enum):
    """What the rest of a program can count on."""

    STRONG = "is the one definition"
    WEAK = "is there, and gives way to another definition"
    DISCARDABLE = "may be used by others, but need not be there"
    LOCAL = "cannot be named by others"
    DECLARED = "is defined by others"


_LINKAGES = {
    Linkage.LOCAL: {"internal", "private", 'sym_visibility = "private"'},
    Linkage.DISCARDABLE: {"linkonce", "linkonce_odr", "available_externally", "LinkOnceODR"}
    | {"nested", 'sym_visibility = "nested"'},
    Linkage.WEAK: {"weak", "weak_odr", "common"},
}
_LIST = re.compile(r'@llvm\.global_([cd]tors)\b|"?llvm\.mlir\.global_([cd]tors)\b')
_MLIR_VARIABLE = re.compile(r'"?(\w+\.(mlir\.)?global\b(?!_)|spirv\.(GlobalVariable|SpecConstant))')
# The loader calls the functions that these sections point to.
_STARTUP_SECTION = re.compile(r"section\W+(\.?(\w*init|fini)_array|[cd]tors|CRT\$X|\w+,__mod_)")
# A tool adds these as it finds them true, or as it prints a default.
_IMMATERIAL = {"unnamed_addr", "local_unnamed_addr", "dso_local", "external", "public"}


@record
class UnmodeledSymbol:
    """A variable or an alias that is not modeled, and so can only be compared word for word.

    `references` are the symbols that its text names.
    """

    words: tuple[str, ...]
    references: tuple[str, ...]


@record
class LinkerSymbol:
    name: str
    noun: str
    linkage: Linkage
    modifiers: frozenset[str]
    # An alias of a function stands for that function.
    entity: Function | Global | UnmodeledSymbol

    @property
    def is_public(self) -> bool:
        return self.linkage in (Linkage.STRONG, Linkage.WEAK)


def symbols_of(module: Module, like: Module | None = None) -> dict[str, LinkerSymbol]:
    """The symbols by their linker names. For a target, `like` is its source."""
    symbols = {each.name: each for each in _functions(module, like or module)}
    for name, variable in module.globals.items():
        modifiers = frozenset(variable.modifiers)
        linkage = _linkage(modifiers, is_defined=variable.initializer is not None)
        symbols[name] = LinkerSymbol(name, "variable", linkage, modifiers, variable)
    for name in module.exported_variables:
        # Its text is made of ids, which say nothing in another module.
        unknown = UnmodeledSymbol((), ())
        symbols[name] = LinkerSymbol(name, "variable", Linkage.STRONG, frozenset(), unknown)
    for text in module.other_text:
        if (text.startswith("@") or _MLIR_VARIABLE.match(text)) and not _LIST.match(text):
            symbol = _from_text(text, module)
            if symbol.name not in module.globals or module.globals[symbol.name].not_modeled:
                symbols[symbol.name] = symbol
    return symbols


def _linkage(modifiers: frozenset[str], *, is_defined: bool) -> Linkage:
    found = (linkage for linkage, words in _LINKAGES.items() if words & modifiers)
    return next(found, Linkage.STRONG) if is_defined else Linkage.DECLARED


def _functions(module: Module, like: Module) -> Iterator[LinkerSymbol]:
    """SPIR-V offers its exports and entry points. A fragment that has none offers all it has."""
    exports, functions = exports_of(module), module.functions.values()
    is_fragment = not exports and (module.language is not like.language or not exports_of(like))
    called = {callee for each in functions for _, callee in calls_in(each) if callee is not each}
    for function in functions:
        modifiers = frozenset(function.modifiers)
        linkage = _linkage(modifiers, is_defined=not function.is_declaration)
        is_spirv = module.language is Language.SPIRV or function.spelling == "spirv.func"
        names = [name for name, own in exports.items() if own == function.name]
        if is_spirv and linkage is Linkage.STRONG and not names:
            is_helper = function in called and module is like
            inside = Linkage.DISCARDABLE if is_helper else linkage
            linkage = inside if is_fragment else Linkage.LOCAL
        for name in names or [function.name] * (function.name not in exports):
            yield LinkerSymbol(name, "function", linkage, modifiers, function)


def exports_of(module: Module) -> dict[str, str]:
    names = [name for name, function in module.functions.items() if "Export" in function.modifiers]
    for text in module.other_text:
        if text.lstrip('"').startswith("spirv.EntryPoint"):
            names += _names(_tokens(text, module), module)[:1]
    return module.exports | {name: name for name in names}


def _from_text(text: str, module: Module) -> LinkerSymbol:
    """The symbol for a definition that the reader kept as text."""
    tokens = _tokens(text, module)
    words, names = [token.text.strip('"') for token in tokens], _names(tokens, module)
    generic = re.findall(r'sym_name\s*=\s*"([^"]*)"', text) if text[0] == '"' else []
    name, *references = [*generic, *names] or [""]
    modifiers = frozenset(words)
    if module.language is Language.LLVM:
        is_defined = modifiers.isdisjoint({"external", "extern_weak"})
    elif words[0] == "llvm.mlir.global" and text[0] != '"':
        is_defined = not re.search(r"@\S+\(\)[^{]*(\{[^%]*)?$", text)
    else:
        is_defined = words[0] != "memref.global" or "=" in words
    linkage = _linkage(modifiers, is_defined=is_defined)
    if words[0].startswith("spirv.") and "Export" not in words:
        linkage = Linkage.LOCAL
    gist = tuple(word for word in words if word not in _IMMATERIAL)
    unmodeled = UnmodeledSymbol(gist, tuple(references))
    symbol = LinkerSymbol(name, "variable", linkage, modifiers, unmodeled)
    if module.language is not Language.LLVM or "alias" not in words:
        return symbol
    is_plain = tokens[-1].kind == "global" and names[-1] in module.functions
    entity = module.functions[names[-1]] if is_plain else symbol.entity
    return replace(symbol, noun="alias", entity=entity)


def assembly_in(module: Module) -> list[str]:
    return [text for text in module.other_text if text.startswith("module asm")]


def constructors_of(module: Module) -> list[tuple[int, Function]]:
    """The functions that run before @main, with their priorities, from first to last."""
    return sorted(_listed(module, "ctors"), key=lambda entry: entry[0])


def destructors_of(module: Module) -> list[tuple[int, Function]]:
    """The functions that run after @main, with their priorities, from first to last."""
    return sorted(_listed(module, "dtors"), key=lambda entry: -entry[0])


def _listed(module: Module, kind: str) -> Iterator[tuple[int, Function]]:
    for text in module.other_text:
        if _STARTUP_SECTION.search(text):
            raise NotModeled("a constructor or destructor that a section lists is not modeled.")
        if (match := _LIST.match(text)) and kind in match.groups():
            for priority, name in _entries(_tokens(text, module), module, kind):
                function = module.functions.get(name)
                if function is None or function.argument_types or function.result_types:
                    message = f"@{name} is listed in the {kind}, but is no function of type void()."
                    raise NotModeled(message)
                yield priority, function


def _entries(tokens: list[Token], module: Module, kind: str) -> list[tuple[int, str]]:
    """`{ i32 65535, ptr @f, ptr null }, ...`, or `ctors = [@f], priorities = [65535 : i32]`."""
    words = [token.text for token in tokens]
    if module.language is Language.LLVM:
        after_i32 = (at for at in range(1, len(tokens) - 3) if words[at - 1] == "i32")
        places = [at for at in after_i32 if tokens[at].kind == "number"]
        numbers = [words[at] for at in places]
        fields = (takewhile(lambda each: each.text != ",", tokens[at + 2 :]) for at in places)
        names = [name for field in fields for name in _names(list(field), module)]
    else:

        def listed(key: str) -> list[Token]:
            start = words.index(key) if key in words else len(words)
            return tokens[start : [*words, "]"].index("]", start)]

        numbers = [token.text for token in listed("priorities") if token.kind == "number"]
        names = _names(listed(kind), module)
    is_empty = not _names(tokens[1:], module)
    if len(names) != len(numbers) or not all(map(str.isdigit, numbers)) or not (names or is_empty):
        raise NotModeled(f"this way of listing the {kind} is not modeled.")
    return list(zip(map(int, numbers), names, strict=True))


def _tokens(text: str, module: Module) -> list[Token]:
    if module.language is Language.LLVM:
        from ukernel.syntax.llvm.lexer import PATTERN
    else:
        from ukernel.syntax.mlir.lexer import PATTERN
    return [token for token in tokenize(PATTERN, text) if token.text]


def _names(tokens: list[Token], module: Module) -> list[str]:
    if module.language is Language.LLVM:
        from ukernel.syntax.llvm.lexer import name_of as name
    else:
        from ukernel.syntax.mlir.lexer import unquote as name
    return [name(token) for token in tokens if token.kind in ("global", "symbol")]
