"""Cuts SPIR-V assembly into instructions, and reads their operands one by one."""

import re
from dataclasses import dataclass, field

from ukernel.ir.errors import InvalidProgram, NotModeled, Position, suggestion
from ukernel.ir.types import IntegerType
from ukernel.syntax.spirv_catalog import is_instruction, known_instructions
from ukernel.syntax.tokens import Token, Tokens

PATTERN = re.compile(
    r"""
      (?P<skip> [ \t\r\n]+ | ;[^\n]* )
    | (?P<id> %[A-Za-z0-9_]+ )
    | (?P<equals> = )
    | (?P<opcode> Op[A-Z][A-Za-z0-9_]* )
    | (?P<string> "(?:[^"\\]|\\[\s\S])*" )
    | (?P<word> [-+!A-Za-z0-9_][-+.|A-Za-z0-9_]* )
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(r"[-+]?(0[xX][0-9A-Fa-f]{1,20}|0[0-7]{0,24}|[1-9][0-9]{0,24})")
_WORD = IntegerType(32)


@dataclass(eq=False)
class Instruction:
    result: Token | None
    opcode: Token
    operands: list[Token] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.opcode.text

    @property
    def position(self) -> Position:
        return self.opcode.position

    @property
    def id(self) -> Token:
        """Its result, which it must have."""
        if self.result is None:
            raise self.invalid(f"needs a name for its result, as in %x = {self.name}.")
        return self.result

    def require_no_result(self) -> None:
        if self.result:
            raise self.invalid("has no result to give a name to.")

    def invalid(self, complaint: str) -> InvalidProgram:
        return InvalidProgram(f"{self.name} {complaint}", self.position)

    def not_modeled(self, what: str = "") -> NotModeled:
        return NotModeled(f"{self.name}{what and ' '}{what} is not modeled.", self.position)


def split(text: str) -> list[Instruction]:
    """As for spirv-as, an instruction ends where the next begins, not at the end of its line."""
    tokens, instructions = Tokens(PATTERN, text), []
    while not tokens.at_end:
        result = tokens.accept_kind("id")
        if result:
            tokens.expect("=")
        opcode = tokens.expect_kind("opcode", "an instruction, such as OpIAdd")
        if not is_instruction(name := opcode.text[2:]):
            advice = suggestion(opcode.text[:80], known_instructions())
            raise opcode.invalid(f"there is no instruction called Op{name[:80]}.{advice}")
        instructions.append(Instruction(result, opcode))
        while tokens.current.kind in ("id", "string", "word") and tokens.peek(1).text != "=":
            if tokens.current.text.startswith("!"):
                raise tokens.current.not_modeled("a raw word, written with !, is not modeled.")
            instructions[-1].operands.append(tokens.next())
    return instructions


class Operands:
    """A cursor over the operands of one instruction."""

    def __init__(self, instruction: Instruction) -> None:
        self.instruction = instruction
        self._left = instruction.operands[::-1]

    def __bool__(self) -> bool:
        return bool(self._left)

    def take(self, kind: str, what: str) -> Token:
        if not self._left:
            raise self.instruction.invalid(f"lacks {what}.")
        if self._left[-1].kind != kind:
            raise _expected(what, self._left[-1])
        return self._left.pop()

    def id(self, what: str = "an operand, such as %x") -> Token:
        return self.take("id", what)

    def word(self, what: str) -> str:
        return self.take("word", what).text

    def string(self) -> str:
        token = self.take("string", "a string in quotation marks")
        return re.sub(r"\\([\s\S])", r"\1", token.text[1:-1])

    def number(self, type: IntegerType = _WORD) -> int:
        """Its bits. It may be written with a sign or without."""
        token = self.take("word", "a number")
        if not (match := _NUMBER.fullmatch(token.text)):
            raise _expected("a whole number", token)
        base = 16 if match[1][:2] in ("0x", "0X") else 8 if match[1][0] == "0" else 10
        number = int(token.text, base)
        if not -(1 << type.width - 1) <= number < 1 << type.width:
            raise token.invalid(f"{token} does not fit in {type.width} bits.")
        return number % (1 << type.width)

    def controls(self, *hints: str) -> list[str]:
        """`None`, or words with bars between them. Only `hints` are known to change nothing."""
        words = [word for word in self.word("a control, such as None").split("|") if word != "None"]
        for word in words:
            if word not in hints:
                reason = self.instruction.not_modeled(f"with {word[:40]}")
                raise NotModeled(reason.message + suggestion(word, hints), reason.position)
        return words

    def finish(self) -> None:
        if self._left:
            message = f"{self._left[-1]} is one operand too many for {self.instruction.name}."
            raise self._left[-1].invalid(message)


def _expected(what: str, found: Token) -> InvalidProgram:
    return found.invalid(f"expected {what}, but found {found}.")


def quote(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
