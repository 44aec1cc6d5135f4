"""The forms of ops that compute a value, which several dialects share."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require
from ukernel.ir.types import I1, ShapeType, Type, with_element
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.lexer import read_choice
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type, show_types

# Each in the order in which MLIR numbers them.
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_OVERFLOW_FLAGS = ("nsw", "nuw")
# The flags that are a single word, with their names in the generic form.
_WORD_FLAGS = {"exact": "isExact", "disjoint": "isDisjoint", "nneg": "nonNeg"}


def read_predicate(reader: Reader) -> str:
    return read_choice(reader.tokens, PREDICATES, "a comparison, such as eq or slt")


class Elementwise(Form):
    """The form of an op on numbers, or on vectors or tensors of them."""

    def check(self, op: Op) -> None:
        super().check(op)
        # We hold a shape as a tensor, but to MLIR it is none.
        for value in (*op.operands, *op.results):
            is_shape = isinstance(value.type, ShapeType)
            require(not is_shape, op, f"{op.spelling} works on numbers, not {value.type}.")


@dataclass(frozen=True, kw_only=True)
class Flagged(Elementwise):
    """A form whose operands stand among flags: `exact %a, %b` or `%a, %b overflow<nsw>`."""

    # The llvm dialect writes a word such as exact before the operands, and arith after them.
    words_first: bool = False

    def read_flags(self, reader: Reader, draft: Draft, before_operands: bool) -> None:
        tokens, allowed = reader.tokens, draft.definition.flags
        word = tokens.current.text
        if word == "overflow" and "nsw" in allowed and not before_operands:
            tokens.next()
            self._read_overflow(reader, draft)
        elif word in _WORD_FLAGS and word in allowed and before_operands == self.words_first:
            draft.attributes[tokens.next().text] = True
        elif word in (*_WORD_FLAGS, *_OVERFLOW_FLAGS, "overflow"):
            spelling = draft.definition.spelling
            if word in _WORD_FLAGS and word in allowed:
                side = "before" if self.words_first else "after"
                message = f"{spelling} takes {word} {side} its operands."
            elif word not in _WORD_FLAGS and "nsw" in allowed:
                flag = "nsw" if word == "overflow" else word
                message = f"{spelling} takes this flag after its operands, as overflow<{flag}>."
            else:
                message = f"{spelling} has no {word} flag."
            raise InvalidProgram(message, tokens.current.position)

    def _read_overflow(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        tokens.expect("<")
        if tokens.at(">"):
            raise tokens.expected("nsw or nuw")
        for _ in tokens.until(">"):
            flag = read_choice(tokens, (*_OVERFLOW_FLAGS, "none"), "nsw or nuw")
            if flag != "none":
                draft.attributes[flag] = True

    def complete(self, reader: Reader, draft: Draft) -> None:
        def read_overflow() -> None:
            if reader.tokens.current.text in ("#arith.overflow", "#llvm.overflow"):
                reader.tokens.next()
                return self._read_overflow(reader, draft)
            bits = reader.values.number().unsigned
            for place, flag in enumerate(_OVERFLOW_FLAGS):
                if bits >> place & 1:
                    draft.attributes[flag] = True
            return None

        for flag in draft.definition.flags:
            if flag in _OVERFLOW_FLAGS:
                draft.properties.take("overflowFlags", read_overflow)
            elif draft.properties.take_flag(_WORD_FLAGS[flag]):
                draft.attributes[flag] = True

    def show_operands(self, printer: Printer, op: Op) -> str:
        """The op's name, operands and flags."""
        words = [flag for flag in _WORD_FLAGS if op.attributes.get(flag)]
        operands = [printer.values(op.operands)]
        parts = words + operands if self.words_first else operands + words
        if overflow := [flag for flag in _OVERFLOW_FLAGS if op.attributes.get(flag)]:
            parts.append(f"overflow<{', '.join(overflow)}>")
        return " ".join([op.spelling, *parts])


@dataclass(frozen=True)
class SameType(Flagged):
    """`%a, %b : i8`, where the operands and results are all of that type."""

    operands: int = 2
    results: int = 1
    # The type, if it goes without saying.
    on_index: bool = False

    def read(self, reader: Reader, draft: Draft) -> None:
        self.read_flags(reader, draft, before_operands=True)
        uses = reader.uses(self.operands)
        self.read_flags(reader, draft, before_operands=False)
        type: Type
        if self.on_index:
            type = reader.types.index
            draft.properties.read_if_any()
            if reader.tokens.at(":"):
                raise draft.invalid(f"always works on {type}, so it is written without a type.")
        else:
            reader.colon(draft)
            type = reader.types.read()
        draft.operands = reader.resolve(uses, [type] * self.operands)
        draft.result_types = [type] * self.results

    def show(self, printer: Printer, op: Op) -> str:
        text = self.show_operands(printer, op)
        return text if self.on_index else f"{text} : {show_type(op.operands[0].type)}"


class Cast(Flagged):
    """`%a : i8 to i16`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        self.read_flags(reader, draft, before_operands=True)
        use = reader.use()
        self.read_flags(reader, draft, before_operands=False)
        reader.colon(draft)
        draft.operands = reader.resolve([use], [reader.types.read()])
        reader.tokens.expect("to")
        draft.result_types = [reader.types.read()]

    def show(self, printer: Printer, op: Op) -> str:
        before, after = show_type(op.operands[0].type), show_type(op.result.type)
        return f"{self.show_operands(printer, op)} : {before} to {after}"


class OnlyType(Form):
    """`: i8`, for an op that makes a value from nothing."""

    def read(self, reader: Reader, draft: Draft) -> None:
        reader.colon(draft)
        draft.result_types = [reader.types.read()]

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} : {show_type(op.result.type)}"


@dataclass(frozen=True)
class Comparison(Elementwise):
    """`slt, %a, %b : i8`, or with `quoted`, `"slt" %a, %b : i8`."""

    quoted: bool = False

    def read(self, reader: Reader, draft: Draft) -> None:
        if self.quoted and reader.tokens.current.kind != "string":
            raise reader.tokens.expected('a comparison in quotation marks, such as "slt"')
        draft.attributes["predicate"] = read_predicate(reader)
        if not self.quoted:
            reader.tokens.expect(",")
        uses = reader.uses(2)
        reader.colon(draft)
        draft.operands = reader.resolve(uses, [reader.types.read()] * 2)
        draft.result_types = [with_element(draft.operands[0].type, I1)]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["predicate"] = draft.need(
            "predicate", lambda: reader.values.numbered(PREDICATES, "a predicate")
        )

    def show(self, printer: Printer, op: Op) -> str:
        name = op.attributes["predicate"]
        predicate = f'"{name}"' if self.quoted else f"{name},"
        type = show_type(op.operands[0].type)
        return f"{op.spelling} {predicate} {printer.values(op.operands)} : {type}"


@dataclass(frozen=True)
class Selection(Form):
    """`%c, %a, %b : i8`, or `%c, %a, %b : i1, i8`."""

    needs_condition_type: bool = False

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses(3)
        reader.colon(draft)
        condition: Type = I1
        type = reader.types.read()
        if self.needs_condition_type or reader.tokens.at(","):
            reader.tokens.expect(",")
            condition, type = type, reader.types.read()
        draft.operands = reader.resolve(uses, [condition, type, type])
        draft.result_types = [type]

    def show(self, printer: Printer, op: Op) -> str:
        types = [op.operands[0].type, op.result.type]
        if types[0] == I1 and not self.needs_condition_type:
            del types[0]
        return f"{op.spelling} {printer.values(op.operands)} : {show_types(types)}"
