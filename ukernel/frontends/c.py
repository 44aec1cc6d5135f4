"""Compiles C to the LLVM IR that ukernel judges."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ukernel.frontends.clang import HEADERS_NAME, run_clang
from ukernel.frontends.flags import LEVELS, FlagChoice, checked
from ukernel.frontends.store import Output
from ukernel.ir.errors import InvalidProgram, InvalidRequest, Position
from ukernel.records import record
from ukernel.syntax import MAX_CHARACTERS, too_long
from ukernel.syntax.pasted import with_plain_line_ends

# These differ between versions and builds of clang, unless they are given.
_FIXED = (
    *("-x", "c", "-std=gnu17", "-fPIE", "-fno-stack-protector", "-ffp-contract=off"),
    *("-fno-discard-value-names", "-fno-ident", "-fno-caret-diagnostics"),
    # The IR holds the C that it came from, so that the C goes wherever the IR goes.
    *("-gdwarf-5", "-gembed-source", "-fdebug-compilation-dir=."),
)
# What the optimizer starts from. Unlike -O0, it has every promise that the optimizer may use.
_UNOPTIMIZED = ("-O2", "-Xclang", "-disable-llvm-passes")
_HEADER_TEXT = re.compile(rf'(filename: "{HEADERS_NAME}[^"]*", directory: "[^"]*").*source: ".*"')
_MESSAGE = re.compile(
    r"^(?:(?P<file>.*?):(?P<line>\d+):(?P<column>\d+): |[\w.-]+: )?"
    r"(?:fatal )?(?P<kind>error|warning): (?P<text>.*)|^In file included from .*:(?P<via>\d+):$",
    re.MULTILINE,
)
_MOST_WARNINGS = 10
_HINTS = {
    r"<U\+(201[0-9A-F]|2212)>": "A word processor put that there. Type a plain quote or minus.",
    r"^'[a-z_]+' file not found": "That is a header of C++, and only C is compiled.",
    r"file not found": "ukernel has the standard headers, and finds others beside a C file.",
}

# Something that does what `run_clang` does.
Runner = Callable[[Sequence[str], str, str, Path | None], Output]


@record
class Message:
    """An error or a warning of clang's, at a place in the user's file."""

    is_error: bool
    text: str
    position: Position | None


@record
class Compiled:
    ir: str
    source: str
    # That of the file, as in "overflow.c".
    name: str
    flags: tuple[str, ...]
    warnings: tuple[str, ...]
    folder: Path | None

    @property
    def level(self) -> str | None:
        """Such as "-O2". With None, the IR is what the optimizer starts from."""
        return next((flag for flag in reversed(self.flags) if flag in LEVELS), None)


def compile_to_ir(
    source: str,
    flags: FlagChoice = (),
    name: str = "program.c",
    folder: Path | None = None,
    run: Runner = run_clang,
) -> Compiled:
    if len(source) > MAX_CHARACTERS:
        raise too_long()
    if not re.fullmatch(r"[^/\0\n]{1,200}", name) or Path(name).name != name or name == "..":
        raise InvalidRequest(f"{name!r} cannot be the name of a C file.")
    source, words = with_plain_line_ends(source).rstrip() + "\n", checked(flags)
    if not re.search(r"#\s*(include|embed)\s*[^<\s]", source):
        folder = None
    output = run(arguments_for(words), source, name, folder)
    messages = _messages_in(output.messages, name, source)
    if not output.succeeded:
        raise _error_from(messages, source)
    ir = without_header_text(output.printed)
    _require_intact_strings(source, ir)
    warnings = (
        f"{name}{f':{each.position.line}' if each.position else ''}: clang warns: {each.text}"
        for each in messages[:_MOST_WARNINGS]
    )
    return Compiled(ir, source, name, words, tuple(warnings), folder)


def _require_intact_strings(source: str, ir: str) -> None:
    """A byte that could not be decoded does no harm in a comment, but it would change a string."""
    if "\ufffd" in source and re.search(r' c"[^"]*\\EF\\BF\\BD', ir):
        lines = enumerate(source.split("\n"), 1)
        number = next((at for at, line in lines if re.search('".*\ufffd', line)), 1)
        message = "this string is not in UTF-8. Save the file as UTF-8."
        raise InvalidProgram(message, Position(number, 1))


def without_header_text(ir: str) -> str:
    """Debug info holds the text of every file, and that of our own headers is of no use."""
    return _HEADER_TEXT.sub(r'\1, source: ""', ir)


def arguments_for(flags: tuple[str, ...]) -> list[str]:
    """All of clang's arguments, for a user's checked flags."""
    has_level = any(flag in LEVELS for flag in flags)
    # At -O0, clang would mark each function so that passes skip it.
    level = ("-Xclang", "-disable-O0-optnone") if has_level else _UNOPTIMIZED
    return [*_FIXED, *level, *flags]


def _messages_in(printed: str, name: str, source: str) -> list[Message]:
    messages, lines = [], source.encode(errors="replace").split(b"\n")
    included_at: Position | None = None
    for match in _MESSAGE.finditer(printed):
        if match["via"]:
            if match[0].removeprefix("In file included from ").removeprefix("./").startswith(name):
                included_at = Position(int(match["via"]), 1)
            continue
        text, position = match["text"], None
        if match["file"] in (name, f"./{name}") and 0 < int(match["line"]) <= len(lines):
            # clang counts columns in bytes.
            before = lines[int(match["line"]) - 1][: int(match["column"]) - 1]
            position = Position(int(match["line"]), len(before.decode(errors="replace")) + 1)
        elif match["file"]:
            text = f"in {Path(match['file']).name}:{match['line']}: {text}"
            position = included_at
        messages.append(Message(match["kind"] == "error", text, position))
    return messages


def _error_from(messages: list[Message], source: str) -> InvalidProgram:
    errors = [message for message in messages if message.is_error]
    if not errors:
        return InvalidProgram("clang stopped, and did not say why.")
    first = errors[0]
    hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, first.text)), "")
    error = InvalidProgram(f"{first.text}. {hint}" if hint else first.text, first.position)
    error._quote(source)
    return error
