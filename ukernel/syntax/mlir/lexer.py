"""MLIR's tokens, and the numbers, strings and symbols that single tokens hold."""

import re
from collections.abc import Collection

from ukernel.ir.errors import InvalidProgram, suggestion
from ukernel.ir.types import MAX_WIDTH
from ukernel.syntax.tokens import Token, Tokens, why_no_token

# What may follow a % or a ^.
NAME = r"[0-9]+|[A-Za-z$._-][A-Za-z0-9$._-]*"
_WORD = r"[A-Za-z_][A-Za-z0-9_$.]*"
_STRING = r'"(?:[^"\\\n]|\\.)*"'

PATTERN = re.compile(
    rf"""[ ]? (?:
      (?P<skip> [ \t\r\n]+ | //[^\n]* )
    | (?P<value> %(?:{NAME}) )
    | (?P<word> {_WORD} )
    | (?P<metadata> \{{-\# | \#-\}} )
    | (?P<punctuation> -> | <= | \.\.\. | [-()\[\]{{}}<>,:=+*?|/] )
    | (?P<float> [0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)? )
    | (?P<number> 0x[0-9A-Fa-f]+ | [0-9]+ )
    | (?P<label> \^(?:{NAME}) )
    | (?P<symbol> @(?:{_WORD}|{_STRING}) )
    | (?P<string> {_STRING} )
    | (?P<hash> \#(?:{NAME}) )
    | (?P<bang> !(?:{NAME}) )
    )""",
    re.VERBOSE,
)

# Between the angle brackets of its type or attribute, a dialect may use any character.
_WITH_ANY_CHARACTER = rf'{PATTERN.pattern} | (?P<other> [^"] )'

_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


def tokens_of(text: str) -> Tokens:
    try:
        return Tokens(PATTERN, text)
    except InvalidProgram:
        tokens = Tokens(re.compile(_WITH_ANY_CHARACTER, re.VERBOSE), text)
        while not tokens.at_end:
            token = tokens.next()
            if token.kind == "other":
                raise token.invalid(why_no_token(text, token.offset)) from None
            if token.kind in ("hash", "bang") and tokens.at("<"):
                tokens.skip_group()
        tokens.rewind(0)
        return tokens


def read_number(tokens: Tokens, what: str = "a number") -> int:
    sign = -1 if tokens.accept("-") else 1
    token = tokens.expect_kind("number", what)
    digits = token.text.removeprefix("0x").lstrip("0") or "0"
    if len(digits) > MAX_WIDTH // 3:
        raise token.invalid(f"the number {token} is too large.")
    return sign * int(digits, 16 if token.text.startswith("0x") else 10)


def read_int64(tokens: Tokens, what: str = "a number") -> int:
    start = tokens.current
    number = read_number(tokens, what)
    if not -(1 << 63) <= number < 1 << 64:
        raise start.invalid("this number must fit in 64 bits.")
    return number


def read_choice(tokens: Tokens, words: Collection[str], what: str) -> str:
    """One of a few words, which MLIR often allows in quotation marks too."""
    word = tokens.current.text.strip('"')
    if word not in words:
        raise tokens.expected(what, suggestion(word, words))
    tokens.next()
    return word


def read_string(tokens: Tokens) -> str:
    return unquote(tokens.expect_kind("string", "a string in quotation marks"))


def read_symbol(tokens: Tokens) -> str:
    return unquote(tokens.expect_kind("symbol", "the name of a function, such as @f"))


def unquote(token: Token) -> str:
    """The text of a word, a string or a symbol, without @, quotation marks and escapes."""

    def unescape(match: re.Match[bytes]) -> bytes:
        if len(match[1]) == 2:
            return bytes([int(match[1], 16)])
        if match[1] not in _ESCAPES:
            raise token.invalid("this string has an unknown escape.")
        return _ESCAPES[match[1]]

    text = token.text.removeprefix("@")
    if not text.startswith('"'):
        return text
    try:
        return re.sub(rb"\\([0-9A-Fa-f]{2}|.)", unescape, text[1:-1].encode()).decode()
    except UnicodeError:
        raise token.not_modeled("a string that is not UTF-8 is not modeled.") from None


def quote(text: str) -> str:
    def escape(character: str) -> str:
        if character.isprintable() and character not in '"\\':
            return character
        return "".join(f"\\{byte:02X}" for byte in character.encode())

    return '"' + "".join(map(escape, text)) + '"'


def show_symbol(name: str) -> str:
    return "@" + (name if re.fullmatch(_WORD, name) else quote(name))


def show_dictionary(entries: list[str]) -> str:
    """With a leading space, or nothing."""
    return f" {{{', '.join(entries)}}}" if entries else ""
