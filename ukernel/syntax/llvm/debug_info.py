"""Reads debug info into the positions of ops and values.

Debug info has no bearing on meaning, and is often pasted only in part. So whatever is missing or
odd in it is passed over.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise

from ukernel.ir.errors import Position
from ukernel.ir.nodes import Function, Global, Module, Value
from ukernel.ir.source import SourceFile, SourceLocation, SourceType, TypeKind, Variable
from ukernel.syntax.llvm.lexer import bytes_of, key_of, name_of
from ukernel.syntax.llvm.outline import Entity
from ukernel.syntax.tokens import Token, Tokens

_C_LANGUAGES = ("DW_LANG_C", "DW_LNAME_C")
_ENCODINGS: dict[str, TypeKind] = {
    "DW_ATE_signed": "signed",
    "DW_ATE_unsigned": "unsigned",
    "DW_ATE_unsigned_char": "unsigned",
    "DW_ATE_boolean": "unsigned",
    "DW_ATE_signed_char": "char",
}
# Nodes may refer to each other in a circle.
_DEEPEST = 40


class _Node:
    """`!DIKind(field: value, ...)` or `!{item, ...}`. One that is missing has no fields."""

    def __init__(self, nodes: _Nodes, tokens: list[Token]) -> None:
        self._nodes, self._tokens = nodes, tokens
        self._fields = {a.text[:-1]: b for a, b in pairwise(tokens) if a.kind == "label"}

    def __bool__(self) -> bool:
        return bool(self._tokens)

    def __getitem__(self, field: str) -> _Node:
        return self._nodes.named(self._fields.get(field))

    @property
    def kind(self) -> str:
        return next((token.text[1:] for token in self._tokens if token.kind == "metadata"), "")

    @property
    def items(self) -> list[_Node]:
        return [self._nodes.named(t) for t in self._tokens if t.kind == "node" or t.text == "null"]

    def word(self, field: str) -> str:
        return self._fields[field].text if field in self._fields else ""

    def number(self, field: str) -> int:
        return int(word) if (word := self.word(field)).isdigit() and len(word) < 20 else 0

    def string(self, field: str) -> str:
        return bytes_of(self.word(field)[1:-1]).decode(errors="replace")


class _Nodes:
    def __init__(self, tokens: Tokens, entities: list[Entity]) -> None:
        self._tokens = tokens
        self._entities = {key_of(each.first): each for each in entities if each.kind == "node"}
        self._read: dict[str | int | None, _Node] = {None: _Node(self, [])}

    def named(self, token: Token | None) -> _Node:
        key = key_of(token) if token and token.kind == "node" else None
        if key not in self._read:
            entity = self._entities.get(key) if key is not None else None
            self._read[key] = _Node(self, _tokens_of(self._tokens, entity)[2:] if entity else [])
        return self._read[key]


def _tokens_of(tokens: Tokens, entity: Entity) -> list[Token]:
    tokens.rewind(entity.end)
    return tokens.since(entity.start)


def read_debug_info(module: Module, tokens: Tokens, entities: list[Entity]) -> None:
    reader = _Reader(_Nodes(tokens, entities))
    for entity in (entity for entity in entities if entity.kind in ("define", "global")):
        own = _tokens_of(tokens, entity)
        name = name_of(next(token for token in own if token.kind == "global"))
        if entity.kind == "global":
            reader.read_global(module.globals[name], own)
        elif name in module.functions:
            reader.read_function(module.functions[name], own)


class _Reader:
    def __init__(self, nodes: _Nodes) -> None:
        self.nodes = nodes
        self.files: dict[str, SourceFile] = {}
        self.is_c = True
        self.type = cache(self._type)
        self.location = cache(self._location)

    def read_global(self, variable: Global, tokens: list[Token]) -> None:
        for _, node in self._attachments(tokens):
            if variable.position and (declared := self._declaration(node["var"], True)):
                variable.position = variable.position.compiled_from(declared)

    def read_function(self, function: Function, tokens: list[Token]) -> None:
        attached = list(self._attachments(tokens))
        if not attached or (subprogram := attached[0][1]).kind != "DISubprogram":
            return
        unit = subprogram["unit"]
        self.is_c = (unit.word("language") or unit.word("sourceLanguageName")).startswith(
            _C_LANGUAGES
        )
        if (whole := self._in(subprogram, subprogram.number("line"))) is None:
            return
        results = [self.type(each) for each in subprogram["type"]["types"].items[:1]]
        function.position = _with(function.position, replace(whole, result=[*results, None][0]))
        nowhere = replace(whole, line=0)
        by_line = {token.line: self.location(node) for token, node in attached[1:]}
        if error := function.not_modeled:
            error.position = _with(error.position, by_line.get(error.line or 0) or whole)
            return
        ops = list(function.body.walk())
        for op in (op for op in ops if op.position):
            assert op.position
            # A switch has a line for each case, and its attachments after those.
            last = op.position.line + len(op.edges) * (op.name == "switch")
            location = by_line.get(op.position.line) or by_line.get(last) or nowhere
            for part in op.with_literals():
                part.position = _with(part.position, location)
        values = [value for block in function.body.blocks for value in block.arguments]
        self._name_values([*values, *(result for op in ops for result in op.results)], tokens)

    def _attachments(self, tokens: list[Token]) -> Iterator[tuple[Token, _Node]]:
        return ((a, self.nodes.named(b)) for a, b in pairwise(tokens) if a.text == "!dbg")

    def _name_values(self, values: list[Value], tokens: list[Token]) -> None:
        """Reads each `#dbg_value(i32 %x, !7, !DIExpression(), !9)`, or its older form, a call."""
        unnamed = {value.name: value for value in values}
        for at, token in enumerate(tokens):
            if token.kind != "record" and not token.text.startswith("@llvm.dbg."):
                continue
            words = [t for t in tokens[at + 2 : at + 14] if t.text not in (",", "metadata")]
            match words:
                # Any other expression describes a part of the variable, or computes it.
                case [_, Token("local") as name, variable, _, _, Token(text=")"), *_]:
                    declared = self._declaration(
                        self.nodes.named(variable), "declare" in token.text
                    )
                    if declared and (value := unnamed.pop(name_of(name), None)):
                        value.position = _with(value.position, declared)

    def _declaration(self, node: _Node, is_in_memory: bool) -> SourceLocation | None:
        place = self._in(node, node.number("line"))
        variable = Variable(node.string("name"), self.type(node["type"]), is_in_memory)
        return replace(place, variable=variable) if place and variable.name else None

    def _location(self, node: _Node, depth: int = 0) -> SourceLocation | None:
        if node.kind != "DILocation" or depth > _DEEPEST:
            return None
        here = self._in(node["scope"], node.number("line"))
        call = self.location(node["inlinedAt"], depth + 1)
        # Code that was inlined from a library, such as Rust's, counts as the user's call.
        if here is None or (call and here.file is not call.file and not here.file.text):
            return call
        return replace(here, column=node.number("column"), inlined_at=call)

    def _in(self, scope: _Node, line: int) -> SourceLocation | None:
        file = scope["file"]
        if not (path := file.string("filename")):
            return None
        if path not in self.files:
            is_c = self.is_c and not path.endswith(".rs")
            self.files[path] = SourceFile(path, file.string("source") or None, is_c)
        for _ in range(_DEEPEST):
            if not scope or scope.kind == "DISubprogram":
                break
            scope = scope["scope"]
        return SourceLocation(self.files[path], line, function=scope.string("name"))

    def _type(self, node: _Node, depth: int = 0) -> SourceType | None:
        size, tag = node.number("size") // 8, node.word("tag")
        if not node or depth > _DEEPEST:
            return None
        if node.kind == "DIBasicType" or tag == "DW_TAG_pointer_type":
            return SourceType(_ENCODINGS.get(node.word("encoding"), "other"), size)
        base, elements = self.type(node["baseType"], depth + 1), node["elements"].items
        if tag == "DW_TAG_array_type" and base:
            for dimension in reversed(elements):
                base = SourceType("array", base.size * dimension.number("count"), ((0, "", base),))
            return base
        if tag == "DW_TAG_structure_type":
            members = (
                (each.number("offset") // 8, each.string("name"), self.type(each, depth + 1))
                for each in elements
                if "BitField" not in each.word("flags")
            )
            return SourceType("struct", size, tuple((at, n, t) for at, n, t in members if t))
        # A typedef, a qualifier, a member or an enum is as its base. A union has none.
        return base or SourceType("other", size)


def _with(position: Position | None, location: SourceLocation) -> Position | None:
    return position and position.compiled_from(location)
