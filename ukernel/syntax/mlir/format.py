"""A declarative format, after MLIR's `assemblyFormat`. It reads, prints and verifies an op.

    Format(
        "scalar, dest, indices* -> result",
        "$scalar `into` $dest `[` $indices `]` attr-dict `:` type($dest)",
        scalar=lambda dest: element_of(dest),
        indices=INDEX,
        result="dest",
    )

The signature names the operands and the results, in the order of the generic form. After a name,
`?` means none or one, `*` any number, and `+` at least one. The text is made of:

    `into`                      a word or a sign. `` takes a space away
    $dest                       operands, or a directive that a keyword argument declares
    type($dest)                 their types; also type(operands) and type(results)
    functional-type($a, $b)     `(i8, i8) -> i1`
    attr-dict                   the attributes that have no other place
    ( ... $x^ ... )?            read if its first part is next, and printed if the op has an x
    custom<Name>($a, type($a))  the directive Name, with the operands and types that it reads

A keyword argument declares a `Directive`, such as an attribute, or says what type a name has:

    INDEX                       this type
    "dest"                      the same as that of another name
    lambda dest, mask: ...      what this gives for the types or attributes of those names: a type,
                                or a list of them. A parameter called `draft` gets the `Draft`,
                                or the op once it is built
    TypeLimit(...)              the one that is written, which must be of this kind
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require_counts, require_types, types_of
from ukernel.ir.types import INDEX, Type
from ukernel.syntax.mlir.directives import Attribute, Body, Directive, MixedList, Output, Successor
from ukernel.syntax.mlir.form import Form, TypeLimit

if TYPE_CHECKING:
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.format_parser import FormatParser
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader

T = TypeVar("T")
Declaration = Directive | Type | str | Callable[..., Type | Sequence[Type]] | TypeLimit
# Names in order, each with "", "?", "*" or "+".
Arities = Mapping[str, str]
_RANGES = {"": (1, 1), "?": (0, 1), "*": (0, inf), "+": (1, inf)}


class Format(Form):
    """With None for its text, the op has only the generic form.

    `order` lists the operands as the meaning takes them, if the generic form has another order.
    If several names may stand for more or fewer than one, `counts` must tell how many an op has of
    all but one of them. A `MixedList` knows that by itself.
    """

    def __init__(
        self,
        signature: str,
        text: str | None,
        /,
        *,
        order: str = "",
        counts: Mapping[str, Callable[[Any], int]] | None = None,
        limit: TypeLimit | None = None,
        **declarations: Declaration,
    ) -> None:
        super().__init__(limit=limit)
        self.signature, self.text, self.order = signature, text, order
        self.counts, self.declarations = counts or {}, declarations

    @cached_property
    def _compiled(self) -> _Compiled:
        """Most programs use few of a dialect's ops, so this waits until the op is met."""
        return _Compiled(self)

    def read(self, reader: Reader, draft: Draft) -> None:
        compiled = self._compiled
        if self.text is None:
            spelling = draft.definition.spelling
            raise draft.invalid(f'has only the generic form, which starts "{spelling}"(...).')
        for part in compiled.parts:
            part.read(reader, draft)
        for directive in compiled.takers:
            directive.take(reader, draft)
        compiled.resolve(reader, draft)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        compiled = self._compiled
        for directive in compiled.takers:
            directive.take(reader, draft)
        if compiled.successors:
            draft.give_to_edges(len(compiled.operands), compiled.successors)
        named = compiled.split(draft.operands, compiled.operands, draft)
        if compiled.has_segments:
            sizes = draft.need("operandSegmentSizes", reader.values.array)
            if named is None:
                raise draft.invalid("has segment sizes that do not add up to its operands.")
            if sizes != (wanted := tuple(map(len, named.values()))):
                raise draft.invalid(f"needs the segment sizes {', '.join(map(str, wanted))}.")
        if named:
            draft.operands = [value for name in compiled.ordered for value in named[name]]

    def check(self, op: Op) -> None:
        """The generic form can give an op any operands, but they must fit its custom form."""
        super().check(op)
        compiled = self._compiled
        if compiled.fixed_counts == (len(op.operands), len(op.results)):
            return
        if compiled.named_values(op) is None:
            require_counts(op, *compiled.fixed_counts, len(op.edges), len(op.regions))
            # The type rule may know a better message.
            op.definition.meaning.type_rule(op)
            compiled.require_counts(op)

    def verify(self, op: Op) -> None:
        """Every type that the reader would infer is the one that the op has."""
        from ukernel.syntax.mlir.format_parser import require_limit

        compiled = self._compiled
        compiled.require_counts(op)
        named = compiled.named_values(op)
        assert named is not None

        def argument(name: str) -> Any:
            if name not in named or name in compiled.directives:
                return op if name == "draft" else op.attributes.get(name)
            return types_of(named[name]) if compiled.is_variadic[name] else named[name][0].type

        # The limits come first, since the other rules rely on them.
        for name, rule in compiled.type_rules.items():
            if isinstance(rule, TypeLimit):
                require_limit(rule, types_of(named[name]), op.spelling, op.position)
        for name, rule in compiled.type_rules.items():
            if not isinstance(rule, TypeLimit):
                wanted = _inferred(rule, argument)
                types = [wanted] * len(named[name]) if isinstance(wanted, Type) else wanted
                require_types(named[name], types, op, f"the {name} of {op.spelling} must be")

    def show(self, printer: Printer, op: Op) -> str:
        if self.text is None:
            directives = self._compiled.directives.values()
            entries = [entry for each in directives for entry in each.entries(printer, op)]
            properties = f" <{{{', '.join(entries)}}}>" if entries else ""
            operands = printer.values(op.operands)
            return f'"{op.spelling}"({operands}){properties} : {printer.signature(op)}'
        return self._output(printer, op).text

    def write(self, printer: Printer, op: Op) -> None:
        if op.regions:
            self._output(printer, op).end_line()
        else:
            super().write(printer, op)

    def _output(self, printer: Printer, op: Op) -> Output:
        named = self._compiled.named_values(op)
        if named is None:
            # A broken pass may make such an op, and its output must still show.
            out = Output(printer, op, {})
            out.text = f'"{op.spelling}"({printer.values(op.operands)}) : {printer.signature(op)}'
            return out
        out = Output(printer, op, named)
        for part in self._compiled.parts:
            part.write(out)
        return out


def _arities(text: str) -> dict[str, str]:
    words = text.replace(",", " ").split()
    return {word.rstrip("?*+"): word[-1] if word[-1] in "?*+" else "" for word in words}


def _fixed_count(arities: Arities) -> int | None:
    return None if any(arities.values()) else len(arities)


def _sources(rule: Any) -> tuple[str, ...]:
    """The names that a type is inferred from: the one given, or a function's parameters."""
    if isinstance(rule, str):
        return (rule,)
    return rule.__code__.co_varnames[: rule.__code__.co_argcount] if callable(rule) else ()


def _inferred(rule: Any, argument: Callable[[str], Any]) -> Any:
    """The type or the types that a rule gives. `argument` tells what a name stands for."""
    if isinstance(rule, str):
        return argument(rule)
    return rule(*map(argument, _sources(rule))) if callable(rule) else rule


class _Compiled:
    """A format, taken apart and checked."""

    def __init__(self, format: Format) -> None:
        from ukernel.syntax.mlir.format_parser import FormatParser

        inputs, _, outputs = format.signature.partition("->")
        self.operands, self.results = _arities(inputs), _arities(outputs)
        order = _arities(format.order or inputs)
        self.ordered = {name: self.operands.get(name, "") for name in order}
        self.names = (*self.ordered, *self.results)
        self.has_segments = sum(map(bool, self.operands.values())) > 1
        self.fixed_counts = _fixed_count(self.operands), _fixed_count(self.results)
        self.counts = format.counts
        self.is_reordered = bool(format.order)
        self.directives: dict[str, Directive] = {}
        self.type_rules: dict[str, Any] = {}
        for name, declaration in format.declarations.items():
            if isinstance(declaration, Directive):
                self.directives[name] = copy(declaration)
                self.directives[name].name = name
                if isinstance(declaration, MixedList):
                    self.type_rules[name] = INDEX
            else:
                self.type_rules[name] = declaration
        self.successors, self.regions = self._number(Successor), self._number(Body)
        self.takers = [d for d in self.directives.values() if type(d).take is not Directive.take]

        arities = self.operands | self.results
        self.is_variadic = {name: bool(arity) for name, arity in arities.items()}
        parser = FormatParser(format.text or "", arities, self.directives, self.type_rules)
        self.parts = parser.parse()
        if complaint := next(self._faults(parser, format.text is not None), None):
            raise parser.fault(complaint)

    def _faults(self, parser: FormatParser, has_text: bool) -> Iterator[str]:
        """What would keep some op from being read, or from being printed in full."""
        arities = self.operands | self.results
        if self.ordered.keys() != self.operands.keys():
            yield "must have each operand once in its order."
        for some in (self.operands, self.results):
            counted = self.counts.keys() | self.directives.keys()
            if len(varying := [name for name in some if some[name] and name not in counted]) > 1:
                yield f"needs `counts` to tell {' and '.join(varying)} apart."
        for name in self.type_rules:
            if name not in arities:
                yield f"gives a type to {name}, which is no operand or result."
            sources = list(_sources(self.type_rules[name]))
            for source in sources:
                if source not in (*arities, *self.directives, "draft"):
                    yield f"takes the type of {name} from {source}, which is not declared."
                elif source == name and name not in parser.typed:
                    yield f"takes the type of {name} from itself."
                elif source not in parser.typed:
                    sources += set(_sources(self.type_rules.get(source))) - set(sources)
        if not has_text:
            return
        for name in arities:
            whole = "operands" if name in self.operands else "results"
            if whole == "operands" and name not in parser.placed:
                yield f"has no place for ${name}."
            is_inferred = not isinstance(self.type_rules.get(name), TypeLimit | None)
            if not is_inferred and not {name, whole} & parser.typed:
                yield f"must write type(${name}), or say what it is."
        for name, each in self.directives.items():
            if isinstance(each, Attribute) and not each.has_place and not parser.has_dictionary:
                yield f"needs ${name} or attr-dict."

    def _number(self, kind: type[Successor | Body]) -> int:
        """Give each its index among the op's successors or regions, and count them."""
        found = [each for each in self.directives.values() if isinstance(each, kind)]
        for index, each in enumerate(found):
            each.index = index
        return len(found)

    def named_values(self, op: Op) -> dict[str, Sequence[Value]] | None:
        named: dict[str, Sequence[Value]] = {"operands": op.operands, "results": op.results}
        if self.fixed_counts == (len(op.operands), len(op.results)):
            for name, value in zip(self.names, op.operands + op.results, strict=True):
                named[name] = (value,)
        else:
            operands = self.split(op.operands, self.ordered, op)
            results = self.split(op.results, self.results, op)
            if operands is None or results is None:
                return None
            named |= operands | results
        if self.is_reordered:
            named["operands"] = [value for name in self.operands for value in named[name]]
        return named

    def split(
        self, items: Sequence[T], arities: Arities, op: Op | Draft
    ) -> dict[str, Sequence[T]] | None:
        """The items under their names, or None if they are too many or too few."""
        sizes = [self._count(name, op) if arity else 1 for name, arity in arities.items()]
        rest = len(items) - sum(filter(None, sizes))
        named, start = {}, 0
        for (name, arity), known in zip(arities.items(), sizes, strict=True):
            size = rest if known is None else known
            fewest, most = _RANGES[arity]
            if not fewest <= size <= most:
                return None
            named[name] = items[start : start + size]
            start += size
        return named if start == len(items) else None

    def require_counts(self, op: Op) -> None:
        self._require_count(op, "operand", len(op.operands), self.operands)
        self._require_count(op, "result", len(op.results), self.results)
        require_counts(op, None, None, self.successors, self.regions)

    def _require_count(self, op: Op, noun: str, found: int, arities: Arities) -> None:
        fewest = most = 0.0
        for name, arity in arities.items():
            known = self._count(name, op) if arity else 1
            low, high = _RANGES[arity] if known is None else (known, known)
            fewest, most = fewest + low, most + high
        if not fewest <= found <= most:
            bound, wanted = ("at least ", fewest) if found < fewest else ("at most ", most)
            amount = f"{bound * (fewest < most)}{wanted:.0f} {noun}{'s' * (wanted != 1)}"
            raise InvalidProgram(f"{op.spelling} must have {amount}, not {found}.", op.position)

    def _count(self, name: str, op: Op | Draft) -> int | None:
        if name in self.counts:
            return self.counts[name](op)
        return self.directives[name].count_operands(op) if name in self.directives else None

    def resolve(self, reader: Reader, draft: Draft) -> None:
        """Once the whole text is read, give each operand and result its type."""
        uses, types, operands = draft.named_uses, draft.named_types, draft.named_operands
        if "operands" in types and "operands" not in self.operands:
            listed = [use for name in self.operands for use in uses.get(name, ())]
            values = iter(reader.resolve(listed, types["operands"]))
            for name in (name for name in self.operands if name in uses):
                operands[name] = [next(values) for _ in uses[name]]
                types[name] = [value.type for value in operands[name]]
        if "results" in types and "results" not in self.results:
            draft.result_types = types["results"]
            named = self.split(draft.result_types, self.results, draft)
            if named is None:
                count = self.fixed_counts[1]
                wanted = "other results" if count is None else f"{count} result{'s' * (count != 1)}"
                raise draft.invalid(f"must have {wanted}, not {len(draft.result_types)}.")
            types |= {name: list(some) for name, some in named.items()}
        for name, some in uses.items():
            if name not in operands and (some or types.get(name)):
                own = types.get(name) or self._types(name, reader, draft, len(some))
                operands[name] = reader.resolve(some, own)
        draft.operands = [value for name in self.ordered for value in operands.get(name, ())]
        draft.result_types = [
            type for name in self.results for type in self._types(name, reader, draft, 1)
        ]

    def _types(self, name: str, reader: Reader, draft: Draft, count: int) -> list[Type]:
        """Those that are written, or else those that are inferred for `count` values."""
        rule = self.type_rules.get(name)
        written = draft.named_types.get(name)
        if written or (written is not None and isinstance(rule, TypeLimit | None)):
            return written
        if isinstance(rule, str):
            same = draft.named_types.get(rule)
            if same and len(same) == 1 and not self.is_variadic[rule]:
                return same * count
        rule = _inferred(rule, lambda source: self._argument(source, reader, draft))
        if isinstance(rule, Type):
            return [reader.types.index if rule is INDEX else rule] * count
        return list(rule or ())

    def _argument(self, name: str, reader: Reader, draft: Draft) -> Any:
        """What a name stands for in a type's rule: an attribute, a type, or a list of types."""
        if name == "draft":
            return draft
        if name in self.directives:
            return draft.attributes.get(name)
        types = self._types(name, reader, draft, 1)
        is_single = not self.is_variadic[name]
        if is_single and len(types) != 1:
            raise draft.invalid(f"needs one type for its {name}.")
        return types[0] if is_single else types
