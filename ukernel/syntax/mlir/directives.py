"""The parts of an op's text that a format names: its attributes, successors and regions.

Each reads and prints itself. For a new kind of attribute, subclass `Attribute`. For anything else,
such as flags that set several attributes, subclass `Directive`.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Op, Region, Value
from ukernel.ir.types import I64, INDEX, IntegerType, as_signed
from ukernel.syntax.mlir import lexer

if TYPE_CHECKING:
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader


class Output:
    """The line of an op that is being printed. It puts spaces where MLIR does."""

    def __init__(self, printer: Printer, op: Op, values: Mapping[str, Sequence[Value]]) -> None:
        self.printer, self.op = printer, op
        # The op's operands and results, under the names that its format gives them.
        self.values = values
        self.text = op.spelling
        self.gap = " "
        self.after_punctuation = False
        self._is_first_line = True

    def add(self, text: str) -> None:
        if text:
            self.text += self.gap + text
            self.gap, self.after_punctuation = " ", False

    def end_line(self) -> None:
        if self._is_first_line:
            self.printer.heading(self.op, self.text)
        else:
            self.printer.line(self.text, self.op)
        self.text, self.gap, self._is_first_line = "", "", False


class Directive:
    """One part of an op's text. By itself, it reads nothing and prints nothing."""

    # The format sets these on its own copy: what it calls this directive, and whether its text
    # has a place for it. One that has no place is among the entries of `attr-dict`.
    name = ""
    has_place = False

    def read(self, reader: Reader, draft: Draft) -> None:
        """Read it at its place in the custom form."""

    def omit(self, draft: Draft) -> None:
        """Called in place of `read` if its optional group is left out."""

    def take(self, reader: Reader, draft: Draft) -> None:
        """Take what concerns it from `draft.properties`, in the custom and the generic form."""

    def count_operands(self, op: Op | Draft) -> int | None:
        """How many operands it stands for, if it shares its name with some and knows that."""
        return None

    def is_present(self, out: Output) -> bool:
        """Whether to print the optional group of which it is the anchor."""
        return bool(self.show(out.printer, out.op))

    def show(self, printer: Printer, op: Op) -> str:
        """Its text at its place."""
        return ""

    def write(self, out: Output) -> None:
        """For a directive that needs more than `show`: several lines, or operands by name."""
        out.add(self.show(out.printer, out.op))

    def entries(self, printer: Printer, op: Op) -> list[str]:
        """Its text in a dictionary, if it has no place."""
        return []


class Attribute(Directive):
    """One of `op.attributes`. The generic form calls it `mlir_name`, if that is another name.

    One that is `optional` may be missing from the op. A subclass says how the value is written, in
    `parse` and `spell`.
    """

    def __init__(self, mlir_name: str = "", *, optional: bool = False) -> None:
        self.mlir_name, self.optional = mlir_name, optional

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        """The value at the cursor. None means that there is nothing to keep."""
        raise NotImplementedError

    def spell(self, value: Any) -> str:
        return str(value)

    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        """The value after `name =` in a dictionary."""
        return self.parse(reader, draft)

    def spell_entry(self, value: Any) -> str:
        return self.spell(value)

    def read(self, reader: Reader, draft: Draft) -> None:
        self._keep(draft, self.parse(reader, draft))

    def take(self, reader: Reader, draft: Draft) -> None:
        name = self.mlir_name or self.name
        if self.has_place and not draft.is_generic and not self.optional:
            return
        if name in draft.properties:
            self._keep(draft, draft.properties.take(name, lambda: self.parse_entry(reader, draft)))
        elif not self.optional:
            raise draft.invalid(f"needs the attribute {name}.")

    def _keep(self, draft: Draft, value: Hashable) -> None:
        if value is not None:
            draft.attributes[self.name] = value

    def is_present(self, out: Output) -> bool:
        value = out.op.attributes.get(self.name)
        return value is not None and value is not False

    def show(self, printer: Printer, op: Op) -> str:
        value = op.attributes.get(self.name)
        return "" if value is None else self.spell(value)

    def entries(self, printer: Printer, op: Op) -> list[str]:
        if (value := op.attributes.get(self.name)) is None:
            return []
        return [f"{self.mlir_name or self.name} = {self.spell_entry(value)}"]


class Unit(Attribute):
    """True or missing. It has no text, and is the anchor of a word: (`nofold` $nofold^)?"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.attributes[self.name] = True

    def take(self, reader: Reader, draft: Draft) -> None:
        if draft.properties.take_flag(self.mlir_name or self.name):
            draft.attributes[self.name] = True

    def show(self, printer: Printer, op: Op) -> str:
        return ""

    def entries(self, printer: Printer, op: Op) -> list[str]:
        return [self.mlir_name or self.name] if op.attributes.get(self.name) else []


class Fixed(Directive):
    """An attribute that is never written, since the op's name implies it."""

    def __init__(self, value: Hashable) -> None:
        self.value = value

    def take(self, reader: Reader, draft: Draft) -> None:
        draft.attributes[self.name] = self.value


class Boolean(Attribute):
    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        return reader.values.boolean()

    def spell(self, value: bool) -> str:
        return "true" if value else "false"


class Integer(Attribute):
    """`-1`, and in a dictionary `-1 : i64`. It is kept as its bits."""

    def __init__(self, mlir_name: str = "", *, type: IntegerType = I64, **options: Any) -> None:
        super().__init__(mlir_name, **options)
        self.type = type

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        return reader.values.number(self.type).unsigned

    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        number = reader.values.number()
        if number.type != self.type:
            raise draft.invalid(f"needs an {self.type} for {self.mlir_name or self.name}.")
        return number.unsigned

    def spell(self, value: int) -> str:
        return str(as_signed(value, self.type.width))

    def spell_entry(self, value: int) -> str:
        return f"{self.spell(value)} : {self.type}"


class Integers(Attribute):
    """`[1, 0]`, and in a dictionary `array<i64: 1, 0>`: MLIR's DenseI64ArrayAttr."""

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        return tuple(reader.tokens.bracketed("[", lambda: lexer.read_int64(reader.tokens)))

    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        return reader.values.array()

    def spell(self, value: Sequence[int]) -> str:
        return str(list(value))

    def spell_entry(self, value: Sequence[int]) -> str:
        return f"array<i64: {', '.join(map(str, value))}>" if value else "array<i64>"


class IntegerList(Attribute):
    """`[1, 0]`, in a dictionary too: MLIR's I64ArrayAttr."""

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        return reader.values.numbers()

    def spell(self, value: Sequence[int]) -> str:
        return str(list(value))


class MixedList(Attribute):
    """`[%i, 2]`: MLIR's DynamicIndexList. The attribute has None where a value stands.

    The values, of type index, are the op's operands of the same name as the attribute.
    """

    # What the generic form has where a value stands.
    _DYNAMIC = -(1 << 63)

    def __init__(self, mlir_name: str = "", *, brackets: str = "[]") -> None:
        super().__init__(mlir_name)
        self.brackets = brackets

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        values = draft.named_operands[self.name] = []

        def entry() -> int | None:
            start = reader.tokens.current
            if start.kind == "value":
                values.append(reader.operand(INDEX))
                return None
            number = lexer.read_number(reader.tokens, "a number or a value")
            if not self._DYNAMIC < number < -self._DYNAMIC:
                raise InvalidProgram("this number must fit in 64 bits.", start.position)
            return number

        return tuple(reader.tokens.bracketed(self.brackets[0], entry))

    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        numbers = (as_signed(number % (1 << 64), 64) for number in reader.values.array())
        return tuple(None if number == self._DYNAMIC else number for number in numbers)

    def _numbers(self, op: Op | Draft) -> tuple[int | None, ...]:
        numbers = op.attributes[self.name]
        assert isinstance(numbers, tuple)
        return numbers

    def count_operands(self, op: Op | Draft) -> int:
        return self._numbers(op).count(None)

    def write(self, out: Output) -> None:
        names = map(out.printer.value, out.values[self.name])
        texts = (next(names) if each is None else str(each) for each in self._numbers(out.op))
        out.add(", ".join(texts).join(self.brackets))


class Choice(Attribute):
    """One of a few words: MLIR's EnumAttr. `what` describes them, as in "a mode, such as xor".

    In a dictionary it is the word's number, unless a `tag` such as `#gpu<dim` opens it.
    """

    def __init__(
        self,
        words: Collection[str],
        what: str,
        mlir_name: str = "",
        *,
        tag: str = "",
        quoted: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(mlir_name, **options)
        self.words, self.what, self.tag, self.quoted = tuple(words), what, tag, quoted

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        if self.quoted and reader.tokens.current.kind != "string":
            raise reader.tokens.expected(self.what)
        return lexer.read_choice(reader.tokens, self.words, self.what)

    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        if not self.tag:
            return reader.values.numbered(self.words, f"a {self.name}")
        for text in re.findall("<|[^<]+", self.tag):
            reader.tokens.expect(text)
        word = lexer.read_choice(reader.tokens, self.words, self.what)
        reader.tokens.expect(">")
        return word

    def spell(self, value: str) -> str:
        return f'"{value}"' if self.quoted else value

    def spell_entry(self, value: str) -> str:
        return f"{self.tag} {value}>" if self.tag else f"{self.words.index(value)} : i64"


class String(Attribute):
    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        return lexer.read_string(reader.tokens)

    def spell(self, value: str) -> str:
        return lexer.quote(value)


class Symbol(Attribute):
    """`@f`"""

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        return lexer.read_symbol(reader.tokens)

    def spell(self, value: str) -> str:
        return lexer.show_symbol(value)


class TypeAttribute(Attribute):
    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        return reader.types.read()

    def spell(self, value: Any) -> str:
        from ukernel.syntax.mlir.types import show_type

        return show_type(value)


class Map(Attribute):
    """`affine_map<(i)[n] -> (i + n)>`, or an alias such as `#map`."""

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        from ukernel.syntax.mlir.affine import read_affine_map

        return read_affine_map(reader.values, True)


class Successor(Directive):
    """`^next(%a : i8)`. An op's successors are in the order in which its format declares them."""

    index = 0

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.edges.append(reader.edge())

    def show(self, printer: Printer, op: Op) -> str:
        return printer.edge(op.edges[self.index])


class Body(Directive):
    """`{ ... }`. An op's regions are in the order in which its format declares them.

    `implied_end` is the op that ends the region, where the text may leave that out.
    """

    index = 0

    def __init__(self, implied_end: str = "") -> None:
        self.implied_end = implied_end

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.regions.append(reader.region(implied_end=self.implied_end))

    def omit(self, draft: Draft) -> None:
        draft.regions.append(Region())

    def is_present(self, out: Output) -> bool:
        return bool(out.op.regions[self.index].blocks)

    def write(self, out: Output) -> None:
        region = out.op.regions[self.index]
        out.add("{")
        out.end_line()
        has_arguments = bool(region.blocks and region.entry.arguments)
        out.printer.region(region, has_arguments, bool(self.implied_end))
        out.add("}")


class ResultList(Directive):
    """The types of all results, after an arrow: `(i8, i1)`. Around one, `()` may be left out."""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.named_types["results"] = reader.types.read_results()

    def omit(self, draft: Draft) -> None:
        draft.named_types["results"] = []

    def show(self, printer: Printer, op: Op) -> str:
        return f"({printer.types(op.results)})" if op.results else ""
