"""How ops on numbers are written in several of MLIR's dialects, with their flags."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ukernel.ir.nodes import Op
from ukernel.ir.types import I1, ShapeType, Type, with_element
from ukernel.syntax.mlir.directives import Directive, Output
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_choice

if TYPE_CHECKING:
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader

FAST_MATH_FLAGS = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")
# In the order of their bits in the generic form.
_OVERFLOW_FLAGS = ("nsw", "nuw")
# The flags that are a single word, with their names in the generic form.
_WORD_FLAGS = {"exact": "isExact", "disjoint": "isDisjoint", "nneg": "nonNeg"}
_FLAG_WORDS = {*_WORD_FLAGS, *_OVERFLOW_FLAGS, "overflow"}


class Flags(Directive):
    """`exact` or `overflow<nsw>`, after the operands. The op's definition says which it may have.

    With `words_first`, as in the llvm dialect, a word such as `exact` comes before the operands.
    """

    def __init__(self, words_first: bool = False) -> None:
        self.words_first = words_first

    def read(self, reader: Reader, draft: Draft, before_operands: bool = False) -> None:
        tokens, allowed = reader.tokens, draft.definition.flags
        word = tokens.current.text
        if word not in _FLAG_WORDS:
            return
        if word == "overflow" and "nsw" in allowed and not before_operands:
            tokens.next()
            _read_overflow(reader, draft)
        elif word in _WORD_FLAGS and word in allowed and before_operands == self.words_first:
            draft.attributes[tokens.next().text] = True
        else:
            spelling = draft.definition.spelling
            if word in _WORD_FLAGS and word in allowed:
                side = "before" if self.words_first else "after"
                message = f"{spelling} takes {word} {side} its operands."
            elif word not in _WORD_FLAGS and "nsw" in allowed:
                flag = "nsw" if word == "overflow" else word
                message = f"{spelling} takes this flag after its operands, as overflow<{flag}>."
            else:
                message = f"{spelling} has no {word} flag."
            raise tokens.current.invalid(message)

    def take(self, reader: Reader, draft: Draft) -> None:
        def read_overflow() -> None:
            if reader.tokens.current.text in ("#arith.overflow", "#llvm.overflow"):
                reader.tokens.next()
                _read_overflow(reader, draft)
            else:
                bits = reader.values.number().unsigned
                flags = (flag for at, flag in enumerate(_OVERFLOW_FLAGS) if bits >> at & 1)
                draft.attributes |= dict.fromkeys(flags, True)

        if "nsw" in draft.definition.flags:
            draft.properties.take("overflowFlags", read_overflow)
        for flag in draft.definition.flags:
            if flag in _WORD_FLAGS and draft.properties.take_flag(_WORD_FLAGS[flag]):
                draft.attributes[flag] = True

    def show(self, printer: Printer, op: Op, before_operands: bool = False) -> str:
        words, overflow = [], []
        for flag in op.definition.flags:
            if flag in _OVERFLOW_FLAGS and op.attributes.get(flag):
                overflow.append(flag)
            elif flag in _WORD_FLAGS and before_operands == self.words_first:
                words += [flag] if op.attributes.get(flag) else []
        if overflow and not before_operands:
            words.append(f"overflow<{', '.join(sorted(overflow))}>")
        return " ".join(words)


def _read_overflow(reader: Reader, draft: Draft) -> None:
    tokens = reader.tokens
    tokens.expect("<")
    if tokens.at(">"):
        raise tokens.expected("nsw or nuw")
    for _ in tokens.until(">"):
        flag = read_choice(tokens, (*_OVERFLOW_FLAGS, "none"), "nsw or nuw")
        if flag != "none":
            draft.attributes[flag] = True


class FastMath(Flags):
    """`fastmath<nnan>`, after the operands."""

    def read(self, reader: Reader, draft: Draft, before_operands: bool = False) -> None:
        if not before_operands and reader.tokens.accept("fastmath"):
            read_fast_math(reader, draft)
        elif (flag := reader.tokens.current.text) in (*FAST_MATH_FLAGS, "fast"):
            raise draft.invalid(f"takes this flag after its operands, as fastmath<{flag}>.")
        super().read(reader, draft, before_operands)

    def take(self, reader: Reader, draft: Draft) -> None:
        def read_attribute() -> None:
            reader.tokens.expect("#arith.fastmath")
            read_fast_math(reader, draft)

        draft.properties.take("fastmath", read_attribute)

    def show(self, printer: Printer, op: Op, before_operands: bool = False) -> str:
        flags = "" if before_operands else show_fast_math(op)
        return flags and f"fastmath{flags}"


def read_fast_math(reader: Reader, draft: Draft) -> None:
    """`<nnan, ninf>`"""
    tokens, what = reader.tokens, "a fast-math flag, such as nnan"
    tokens.expect("<")
    if tokens.at(">"):
        raise tokens.expected(what)
    for _ in tokens.until(">"):
        word = read_choice(tokens, (*FAST_MATH_FLAGS, "fast", "none"), what)
        draft.attributes |= {flag: True for flag in FAST_MATH_FLAGS if word in (flag, "fast")}


def show_fast_math(op: Op) -> str:
    """`<nnan,ninf>`, or nothing."""
    flags = tuple(flag for flag in FAST_MATH_FLAGS if op.attributes.get(flag))
    return f"<{'fast' if flags == FAST_MATH_FLAGS else ','.join(flags)}>" if flags else ""


class _LeadingFlags(Directive):
    def __init__(self, flags: Flags) -> None:
        self.flags = flags

    def read(self, reader: Reader, draft: Draft) -> None:
        if reader.tokens.current.kind != "value":
            self.flags.read(reader, draft, before_operands=True)

    def write(self, out: Output) -> None:
        if self.flags.words_first:
            out.add(self.flags.show(out.printer, out.op, before_operands=True))


class Elementwise(Format):
    """The format of an op on numbers, or on vectors or tensors of them. Its text has `$flags`.

    A flag straight after the name of the op, as in LLVM IR, gets a message that says where it goes.
    """

    def __init__(
        self, signature: str, text: str, flags: Flags | None = None, **declarations: Any
    ) -> None:
        flags = flags or Flags()
        leading = _LeadingFlags(flags)
        super().__init__(
            signature, f"$leading {text}", leading=leading, flags=flags, **declarations
        )

    def check(self, op: Op) -> None:
        super().check(op)
        # We hold a shape as a tensor, but to MLIR it is none.
        for value in (*op.operands, *op.results):
            if isinstance(value.type, ShapeType):
                raise op.invalid(f"{op.spelling} works on numbers, not {value.type}.")


class SameType(Elementwise):
    """`%a, %b : i8`, where so many operands and the result are all of that type."""

    def __init__(self, count: int, **declarations: Any) -> None:
        names = "abc"[:count]
        operands = " `,` ".join(f"${name}" for name in names)
        types: dict[str, Any] = dict.fromkeys([*names[1:], "result"], "a")
        super().__init__(
            f"{', '.join(names)} -> result",
            f"{operands} $flags attr-dict `:` type($a)",
            **types | declarations,
        )


class Cast(Elementwise):
    """`%a : i8 to i16`"""

    def __init__(self, **declarations: Any) -> None:
        text = "$a $flags attr-dict `:` type($a) `to` type($result)"
        super().__init__("a -> result", text, **declarations)


# A cast that is no op on numbers, and has no flags.
PLAIN_CAST = Format("source -> result", "$source attr-dict `:` type($source) `to` type($result)")


def booleans_like(a: Type) -> Type:
    """The type of a comparison whose first operand is called `a`."""
    return with_element(a, I1)


class OnlyType(Format):
    """`: i8`, for an op that makes a value from nothing."""

    def __init__(self, **declarations: Any) -> None:
        super().__init__("-> result", "attr-dict `:` type($result)", **declarations)
