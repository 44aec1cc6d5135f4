"""The llvm dialect's `tbaa`, `alias_scopes` and `noalias_scopes`, as LLVM's metadata.

They are not printed back, which adds no UB.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ukernel.ir.errors import NotModeled
from ukernel.ir.promises import MetadataNode, Promise
from ukernel.syntax.mlir.attributes import AttributeReader, Properties
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.lexer import read_int64

T = TypeVar("T")

SCOPE_DECLARATION = "llvm.intr.experimental.noalias.scope.decl"
_SCOPE_LISTS = {"alias_scopes": "alias.scope", "noalias_scopes": "noalias"}
# Through aliases, a type can double in size with each line.
_MOST_TYPES = 200


class AliasingReader:
    def __init__(self, values: AttributeReader) -> None:
        self.values, self.tokens = values, values.tokens
        self._types_left = _MOST_TYPES

    def take_from(self, draft: Draft) -> None:
        tokens, found = self.tokens, list[Promise]()
        for name, kind in _SCOPE_LISTS.items():
            if scopes := draft.properties.take(name, lambda: tokens.bracketed("[", self.scope)):
                found.append(Promise(kind, " ".join(sorted(scopes))))
        tags = draft.properties.take("tbaa", lambda: tokens.bracketed("[", self._tag)) or []
        if tags[1:]:
            raise NotModeled("an access with several tbaa tags is not modeled.", draft.position)
        found += (Promise("tbaa", node=tag) for tag in tags)
        draft.promises = replace(draft.promises, whole=(*draft.promises.whole, *found))

    def scope(self) -> str:
        """As its domain, a colon and its own name."""
        fields = self._fields("#llvm.alias_scope")
        domain = self._need(fields, "domain", lambda: self._fields("#llvm.alias_scope_domain"))
        return ":".join(self._need(each, "id", self._identity) for each in (domain, fields))

    def _identity(self) -> str:
        """`distinct[0]<>`, or a string."""
        start = self.tokens.mark()
        self.values.skip()
        return "".join(token.text for token in self.tokens.since(start)).encode().hex()

    def _tag(self) -> MetadataNode:
        fields = self._fields("#llvm.tbaa_tag")
        base = self._need(fields, "base_type", self._type)
        access = self._need(fields, "access_type", self._type)
        offset = self._need(fields, "offset", lambda: read_int64(self.tokens))
        if fields.take("constant", self.values.boolean):
            raise self.tokens.previous.not_modeled("a constant tbaa tag is not modeled.")
        return base, access, f"i64 {offset}"

    def _type(self) -> MetadataNode:
        self._types_left -= 1
        if self._types_left < 0:
            raise self.tokens.current.not_modeled("so large a tbaa type is not modeled.")
        fields = self._fields("#llvm.tbaa_type_desc", "#llvm.tbaa_root")
        name = fields.take("id", lambda: self.tokens.expect_kind("string", "a string").text)
        members = fields.take("members", lambda: self.tokens.bracketed("{", self._member)) or []
        return "!" + (name or '""'), *(item for member in members for item in member)

    def _member(self) -> MetadataNode:
        """`<#type, 4>`"""
        self.tokens.expect("<")
        type = self._type()
        self.tokens.expect(",")
        offset = read_int64(self.tokens)
        self.tokens.expect(">")
        return type, f"i64 {offset}"

    def _fields(self, *kinds: str) -> Properties:
        """`#kind<name = value, ...>`, or an alias of that. Inside another, it may lack its kind."""
        tokens, fields = self.tokens, Properties(self.values)
        if self.values.at_alias:
            with self.values.visiting(self.values.skip()):
                return self._fields(*kinds)
        if not any(map(tokens.accept, kinds)) and not tokens.at("<"):
            raise tokens.expected(kinds[0])
        if tokens.at("<"):
            fields.read("<")
        return fields

    def _need(self, fields: Properties, name: str, read: Callable[[], T]) -> T:
        if (found := fields.take(name, read)) is None:
            raise self.tokens.previous.invalid(f"this attribute needs its {name}.")
        return found
