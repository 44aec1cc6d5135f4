"""The tokens of LLVM IR, and how names and numbers are spelled."""

import re

from ukernel.syntax.tokens import Token, Tokens

_LETTER = r"[-a-zA-Z$._0-9]"
_BARE_NAME = rf"[-a-zA-Z$._]{_LETTER}*"
_NAME = rf'(?:{_BARE_NAME}|[0-9]+|"[^"]*")'

PATTERN = re.compile(
    rf"""[ ]? (?:
      (?P<skip>        [ \t\r\n]+ | ;[^\n]* | /\*(?s:.*?)\*/ )
    | (?P<local>       %{_NAME} )
    | (?P<punctuation> [,=()\[\]{{}}<>*|] )
    | (?P<label>       (?:{_LETTER}++ | "[^"]*"): )
    | (?P<number>      (?:-?[0-9]++ | [us]0x[0-9a-fA-F]++) (?!{_LETTER}) )
    | (?P<float>       [-+]?[0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)? | 0x[KLMHR]?[0-9a-fA-F]+ )
    | (?P<comdat>      \${_NAME} )
    | (?P<word>        {_LETTER}+ )
    | (?P<global>      @{_NAME} )
    | (?P<string>      "[^"]*" )
    | (?P<group>       \#[0-9]+ )
    | (?P<record>      \#dbg_[a-z_]+ )
    | (?P<node>        ![0-9]+ )
    | (?P<metadata>    ![-a-zA-Z$._0-9\\]+ )
    | (?P<summary>     \^[0-9]+ )
    | (?P<mark>        [!:] )
    )""",
    re.VERBOSE,
)

# LLVM keeps field indices and the numbers of unnamed values in 32 bits.
MAX_INDEX = 2**32 - 2
# Python refuses to convert much longer numbers.
MAX_DIGITS = 4000

_IS_BARE = re.compile(_BARE_NAME).fullmatch
_IS_NUMERAL = re.compile("0|[1-9][0-9]{0,9}").fullmatch
_ESCAPE = re.compile(rb"\\(\\|[0-9a-fA-F]{2})")


def key_of(token: Token) -> str | int:
    """What a name or a label refers to: `%7` gives a number, and `%"7"` and `%x` give text."""
    text = token.text[:-1] if token.kind == "label" else token.text[1:]
    if text[0] == '"':
        name = _canonical(text[1:-1])
        if "\\00" in name:
            raise token.invalid("a name cannot hold a null character.")
        return name
    return _small_number(text, token) if text.isdigit() else text


def name_of(token: Token) -> str:
    return str(key_of(token))


def is_numbered(name: str) -> bool:
    return name.isdigit() and bool(_IS_NUMERAL(name)) and int(name) <= MAX_INDEX


def spell_local(name: str) -> str:
    """The name as it stands after a % or before a colon."""
    return name if _IS_BARE(name) or is_numbered(name) else f'"{_canonical(name)}"'


def spell_global(name: str) -> str:
    # A number is quoted too, as in @"3". LLVM wants bare numbers such as @3 to be in rising order.
    return f"@{name}" if _IS_BARE(name) else f'@"{_canonical(name)}"'


def bytes_of(quoted: str) -> bytes:
    """What the text between quotation marks stands for."""
    return _ESCAPE.sub(
        lambda escape: b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)]),
        quoted.encode(errors="surrogatepass"),
    )


def _canonical(quoted: str) -> str:
    """One spelling for each quoted name, with an escape only where it needs one."""
    return "".join(
        character
        if character.isprintable() and character not in '"\\'
        else "".join(f"\\{byte:02X}" for byte in character.encode(errors="surrogateescape"))
        for character in bytes_of(quoted).decode(errors="surrogateescape")
    )


def read_number(tokens: Tokens) -> int:
    token = tokens.expect_kind("number", "a whole number")
    if len(token.text) > MAX_DIGITS:
        raise token.not_modeled(f"numbers of over {MAX_DIGITS} digits are not modeled.")
    if token.text[0] not in "us":
        return int(token.text)
    number = int(token.text[3:], 16)
    # In s0x, the highest 1 is the sign bit, however many zeros stand before it.
    return number - (1 << number.bit_length()) if token.text[0] == "s" and number else number


def read_index(tokens: Tokens, what: str) -> int:
    """A small number without a sign. `what` describes it to the user."""
    token = _read_digits(tokens, what)
    return _small_number(token.text, token)


def read_size(tokens: Tokens, what: str) -> int:
    """A number of up to 64 bits without a sign."""
    token = _read_digits(tokens, what)
    if len(token.text) > MAX_DIGITS or int(token.text) >> 64:
        raise token.invalid(f"the number in {token} is too large.")
    return int(token.text)


def _read_digits(tokens: Tokens, what: str) -> Token:
    if not tokens.current.text.isdigit():
        raise tokens.expected(what)
    return tokens.expect_kind("number", what)


def read_alignment(tokens: Tokens) -> int:
    align = read_size(tokens, "an alignment")
    if align.bit_count() != 1 or align > 1 << 32:
        raise tokens.previous.invalid("an alignment must be a power of two, up to 2^32.")
    return align


def _small_number(digits: str, token: Token) -> int:
    digits = digits.lstrip("0") or "0"
    if not is_numbered(digits):
        raise token.invalid(f"the number in {token} is too large.")
    return int(digits)
