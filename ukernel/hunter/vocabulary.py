"""The ops and constants that the hunter's programs are made of."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from dis import get_instructions
from types import CodeType, FunctionType

from ukernel.hunter.sketch import Literal, spellings
from ukernel.ir.registry import Language
from ukernel.ir.rules import BINARY, UNARY
from ukernel.ir.signatures import Signature
from ukernel.records import record

DIVISIONS = ("udiv", "sdiv", "urem", "srem")
LOGIC = ("and", "or", "xor")
ARITHMETIC = ("add", "sub", "mul", "shl", "lshr", "ashr", *LOGIC, *DIVISIONS)
CASTS = ("zext", "sext", "trunc")


@record
class Vocabulary:
    language: Language
    meanings: tuple[str, ...] = (*ARITHMETIC, "icmp", "select", "freeze", *CASTS)
    # Besides 0, 1, 2, -1 and the smallest signed number.
    numbers: tuple[int, ...] = ()
    width: int = 4

    def literals(self, width: int) -> list[Literal]:
        numbers = (0, 1, 2, -1, *self.numbers, 1 << (width - 1))
        unknown = "undef" if self.language is Language.LLVM else "poison"
        return [*dict.fromkeys(number % (1 << width) for number in numbers), unknown]

    def flags(self, meaning: str) -> tuple[str, ...]:
        return spellings(self.language)[meaning].flags

    def arity(self, meaning: str) -> int:
        """Of an op whose operands and result have one type; for any other, 0."""
        rule = spellings(self.language)[meaning].meaning.type_rule
        if isinstance(rule, Signature):
            return 2 if rule.text == "anyint ($0, $0)" else 0
        return 2 if rule is BINARY else 1 if rule is UNARY or meaning == "freeze" else 0

    def focused(self, named: Sequence[object]) -> Vocabulary:
        """Only the ops and numbers that are named."""
        meanings = [
            meaning
            for meaning in spellings(self.language)
            if meaning in named and (meaning in self.meanings or self.arity(meaning))
        ]
        numbers = sorted({each for each in named if type(each) is int and -128 <= each < 256})
        width = self.width if all(-8 <= number < 16 for number in numbers) else 8
        return replace(self, meanings=tuple(meanings), numbers=tuple(numbers), width=width)


def named_by(function: object) -> Iterator[object]:
    """The strings and numbers in a pass's code and its helpers, like a fuzzer's dictionary.

    A pass that mentions "udiv" and 2 is likely to fire on programs that have those.
    """
    if isinstance(function, FunctionType):
        helpers = (function.__globals__.get(name) for name in function.__code__.co_names)
        for each in (function, *helpers):
            if isinstance(each, FunctionType) and each.__module__ == function.__module__:
                yield from constants_in(each.__code__)


def constants_in(code: object) -> Iterator[object]:
    if isinstance(code, CodeType):
        # Not co_consts, from which Python 3.14 leaves out small numbers.
        loads = ("LOAD_CONST", "LOAD_SMALL_INT", "RETURN_CONST")
        loaded = tuple(each.argval for each in get_instructions(code) if each.opname in loads)
        yield from constants_in(loaded)
    elif isinstance(code, tuple | frozenset):
        for part in code:
            yield from constants_in(part)
    else:
        yield code
