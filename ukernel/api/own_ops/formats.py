"""How a user's op is written. Its function's parameters name its operands and attributes."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from inspect import Parameter
from typing import TYPE_CHECKING, Literal, get_args, get_origin

from ukernel.api.own_ops.signatures import Pattern, Signature
from ukernel.ir.errors import InvalidProgram, InvalidRequest
from ukernel.ir.nodes import Op
from ukernel.ir.types import Type, as_signed
from ukernel.records import record
from ukernel.syntax.mlir import directives, lexer
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import IS_GENERIC
from ukernel.syntax.mlir.format import Format

if TYPE_CHECKING:
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader

# A format gives these names a meaning of its own.
_RESERVED = re.compile(r"operands|results?[0-9]*|draft")


class _Integer(directives.Integer):
    """The meaning sees it as a Python int, with its sign."""

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        return as_signed(reader.values.number(self.type).unsigned, self.type.width)

    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        number = reader.values.number()
        return as_signed(number.unsigned, number.type.width)

    def spell(self, value: int) -> str:
        return str(value)


class _Word(directives.Choice):
    """In a dictionary it is a string, which a tool can read without knowing the dialect."""

    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        return self.parse(reader, draft)

    def spell_entry(self, value: str) -> str:
        return lexer.quote(value)


@record
class OwnAttribute:
    directive: directives.Attribute
    # Values to try it with, the most ordinary first. None leaves it out.
    samples: tuple[Hashable, ...]
    takes: Callable[[object], bool]


def attribute_for(parameter: Parameter, annotation: object) -> OwnAttribute:
    """Its annotation tells its kind, or else its default. With neither, it is an integer."""
    default, optional = parameter.default, parameter.default is not Parameter.empty
    first: tuple[Hashable, ...] = (None,) * optional
    words = get_args(annotation)
    if get_origin(annotation) is Literal and all(str(w).isidentifier() for w in words):
        choice = _Word(words, " or ".join(words), optional=optional)
        return OwnAttribute(choice, (*first, *words), lambda value: value in words)
    kind = get_origin(annotation) or annotation
    if kind is Parameter.empty:
        kind = type(default) if optional and default is not None else int
    if kind is bool and default is not True:
        return OwnAttribute(directives.Unit(), (None, True), _is_a(bool))
    if kind is bool:
        return OwnAttribute(directives.Boolean(optional=True), (None, False), _is_a(bool))
    if kind is int:
        return OwnAttribute(_Integer(optional=optional), (*first, 1, 0, 2, -1), _is_a(int))
    if kind is str:
        return OwnAttribute(directives.String(optional=optional), (*first, "text"), _is_a(str))
    if kind in (tuple, list):
        lists = (*first, (1, 0), (0,), (0, 1))
        return OwnAttribute(directives.IntegerList(optional=optional), lists, _is_a(tuple))
    raise InvalidRequest(
        f"the attribute {parameter.name} must be an int, a bool, a str, a tuple of ints, or one "
        'of some words, as in Literal["up", "down"].'
    )


def _is_a(kind: type) -> Callable[[object], bool]:
    return lambda value: isinstance(value, kind)


class OwnFormat(Format):
    """A format whose unwritten types follow from the op's signature."""

    def __init__(
        self,
        text: str | None,
        names: Sequence[str],
        types: Signature,
        attributes: Mapping[str, OwnAttribute],
    ) -> None:
        self.names, self.types, self.attributes = names, types, attributes
        for name in (*names, *attributes):
            if _RESERVED.fullmatch(name):
                raise InvalidRequest(f"a format needs the name {name}. Rename that parameter.")
        count = len(types.results)
        results = ["result"] if count == 1 else [f"result{at}" for at in range(count)]
        self._patterns = dict(zip([*names, *results], types.patterns, strict=True))
        self._results = results
        operands = ", ".join(names) + "*" * types.is_variadic
        super().__init__(f"{operands} -> {', '.join(results)}", text or self._usual_text())
        self.declarations.update({name: each.directive for name, each in attributes.items()})
        written = self._typed_in(str(self.text))
        for name, pattern in self._patterns.items():
            if name not in written and self._follows(pattern, written):
                self.declarations[name] = self._inference(pattern)
        try:
            self._compiled  # noqa: B018
        except InvalidRequest as error:
            known = ", ".join(f"${name}" for name in (*self._patterns, *attributes))
            raise InvalidRequest(f"{error.message} Its names are {known}.") from None

    def _usual_text(self) -> str:
        """`%a, %b : i8` if one type tells the others, and else `%a, %b : (i8, i1) -> i8`."""
        parts = [f"${name}" for name in self.names]
        if self.types.is_variadic and parts[1:]:
            parts[-2:] = [f"{parts[-2]} (`,` {parts[-1]}^)?"]
        opening = f"{' `,` '.join(parts)} attr-dict `:`".strip()
        for name, own in self._patterns.items():
            others = (pattern for other, pattern in self._patterns.items() if other != name)
            is_telling = own.kind or own.variables or not any(p.kind for p in self.types.patterns)
            tells_all = all(self._follows(pattern, [name]) for pattern in others)
            if is_telling and tells_all and not self._is_variadic(name):
                return f"{opening} type(${name})"
        return f"{opening} functional-type(operands, results)"

    def _is_variadic(self, name: str) -> bool:
        return self.types.is_variadic and name == self.names[-1]

    def _typed_in(self, text: str) -> list[str]:
        inside = " ".join(re.findall(r"type\s*\(([^)]*)\)", re.sub("`[^`]*`", "", text)))
        groups = {"operands": self.names, "results": self._results}
        names = [name for word in re.findall(r"\w+", inside) for name in groups.get(word, [word])]
        return [name for name in names if name in self._patterns]

    def _follows(self, pattern: Pattern, written: Sequence[str]) -> bool:
        sources = [self._patterns[name] for name in written if not self._is_variadic(name)]
        is_told = pattern.variables <= {each for source in sources for each in source.variables}
        # Only its own type can tell a memref's layout, or a size that has no name.
        return is_told and pattern.kind != "memref" and "?" not in pattern.sizes

    def result_for(self, name: str, operands: Sequence[Type], usual: Type) -> Type:
        """The one result of an op that a pass builds. It is `usual` if nothing else tells."""
        patterns = self.types.operands_for(len(operands))
        if len(patterns) != len(operands) or len(self.types.results) != 1:
            raise InvalidRequest(f"{name} has the types {self.types}, so it cannot be built so.")
        (wanted,) = self.types.results
        if not wanted.variables <= {each for pattern in patterns for each in pattern.variables}:
            return usual
        return self.types.inferred(wanted, zip(patterns, operands, strict=True), name)

    def require_attributes(self, name: str, given: Mapping[str, Hashable]) -> None:
        for key, each in self.attributes.items():
            if key not in given and None not in each.samples:
                raise InvalidRequest(f"{name} needs the attribute {key}.")
        for key, value in given.items():
            if key not in self.attributes:
                known = ", ".join(self.attributes) or "none"
                raise InvalidRequest(f"{name} has no attribute {key}. It takes {known}.")
            if not self.attributes[key].takes(value):
                raise InvalidRequest(f"the attribute {key} of {name} cannot be {value!r}.")

    def _inference(self, wanted: Pattern) -> Callable[[Draft], Type]:
        def infer(draft: Draft) -> Type:
            named = draft.named_types.items()
            known = [
                (self._patterns[n], t) for n, some in named if n in self._patterns for t in some
            ]
            try:
                return self.types.inferred(wanted, known, draft.definition.spelling)
            except InvalidRequest as error:
                raise InvalidProgram(error.message, draft.position) from None

        return infer

    def show(self, printer: Printer, op: Op) -> str:
        if not IS_GENERIC.get():
            return super().show(printer, op)
        entries: list[str] = []
        for directive in self._compiled.directives.values():
            entries += directive.entries(printer, op)
        dictionary = f" {{{', '.join(entries)}}}" if entries else ""
        operands = printer.values(op.operands)
        return f'"{op.spelling}"({operands}){dictionary} : {printer.signature(op)}'
