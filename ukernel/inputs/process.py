"""What a C program is started with: the text on its stdin, and its command line."""

import re
import shlex
from collections.abc import Mapping, Sequence

from ukernel.analysis.calls import callee_of, is_unknown_call
from ukernel.analysis.memory.globals import globals_of, is_fixed
from ukernel.ir.errors import InvalidRequest, source_of
from ukernel.ir.implied_calls import (
    INDIRECT,
    VOLATILE,
    ImpliedCall,
    reads_stdin,
    with_implied_calls,
)
from ukernel.ir.nodes import Function, Op
from ukernel.ir.queries import module_of
from ukernel.ir.target import c_math
from ukernel.ir.target.c_library import is_missing
from ukernel.ir.target.c_scanning import END_OF_FILE
from ukernel.ir.types import I32, POINTER, holds_pointers
from ukernel.records import record

STDIN, ARGUMENTS = "stdin", "args"
_QUOTED = re.compile(
    rf"""(?<![\w%.@])({STDIN}|{ARGUMENTS})\s*=\s*
        (?: ["“]((?:[^"”\\]|\\.)*)["”] | '((?:[^'\\]|\\.)*)' )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}


@record
class Process:
    """In its texts, each character stands for a byte."""

    # If the user gave no text, each thing that is read is an input of its own.
    stdin: str | None = None
    # The words that make argc and argv, which are then no inputs.
    command_line: tuple[str, ...] = ()
    # It is a main that trades no pointer with the world, so a call through one stays inside it.
    is_whole_program: bool = False
    # Which texts the user gave.
    chosen: tuple[str, ...] = ()
    # A run of C makes up no answer for the library. It computes these, and stops at the missing.
    computed: frozenset[str] = frozenset()
    missing: frozenset[str] = frozenset()

    def reads_text(self, callee: str) -> bool:
        return self.stdin is not None and reads_stdin(callee)

    def never_calls(self, callee: str) -> bool:
        return self.is_whole_program and callee.startswith(INDIRECT)

    def asks(self, callee: str) -> bool:
        """Whether the answers of an unknown function are inputs."""
        is_library = callee in self.computed or callee in self.missing
        return not (is_library or self.reads_text(callee) or self.never_calls(callee))


NO_PROCESS = Process()


def telling_answers(name: str, most: int) -> list[int]:
    """For an input such as getchar#1: the numbers that a sample should have, the best first."""
    callee = name.partition("#")[0] if "#" in name else ""
    if callee in ("getchar", "scanf.char"):
        return [ord("a"), END_OF_FILE, *b"\n7Z "]
    return {"scanf": [most, 0, END_OF_FILE], "time": [1_700_000_000]}.get(callee, [])


def texts_in(choice: str) -> tuple[dict[str, object], str]:
    """The texts that a choice such as `stdin="3 4\\n" x=1` gives, and the rest of it."""

    def unescaped(text: str) -> str:
        return re.sub(r"\\(.)", lambda each: _ESCAPES.get(each[1], each[1]), text, flags=re.DOTALL)

    texts = {each[1]: unescaped(each[2] or each[3] or "") for each in _QUOTED.finditer(choice)}
    rest = _QUOTED.sub(" ", choice)
    if left_open := re.search(rf"""\b({STDIN}|{ARGUMENTS})\s*=\s*["“']""", rest):
        raise InvalidRequest(f"a quotation mark is left open in {left_open[1]}.")
    return {**texts}, rest


def is_text(name: str, value: object) -> bool:
    return name in (STDIN, ARGUMENTS) and isinstance(value, str | bytes)


def process_of(
    functions: Sequence[Function], said: Mapping[str, object], is_check: bool
) -> Process:
    """`said` is what the user chose. A check covers every command line, and a run shows one."""
    main = functions[0]
    names = {each.name for each in main.arguments}
    texts = {n: _as_bytes(n, said[n]) for n in (STDIN, ARGUMENTS) if n in said and n not in names}
    is_general = is_check or not names.isdisjoint(name.removesuffix("[]") for name in said)
    has_line = main.runs_first and [*main.argument_types] == [I32, POINTER] and not is_general
    if ARGUMENTS in texts and not has_line:
        raise InvalidRequest(f"{ARGUMENTS} is for running a main that takes argc and argv.")
    try:
        words = ("a.out", *shlex.split(texts.get(ARGUMENTS, ""))) if has_line else ()
    except ValueError:
        raise InvalidRequest(f"a quotation mark is left open in {ARGUMENTS}.") from None
    library = [] if is_check or not source_of(main) else _unanswered(functions, said)
    computed = frozenset(
        f.name for f in library if c_math.is_computed(f.name, f.argument_types, f.result_types)
    )
    missing = frozenset(f.name for f in library if main.runs_first and is_missing(f.name))
    is_whole = _is_whole_program(functions, missing, has_command_line=has_line)
    return Process(texts.get(STDIN), words, is_whole, tuple(texts), computed, missing - computed)


def _unanswered(functions: Sequence[Function], said: Mapping[str, object]) -> list[Function]:
    """The unknown functions for which the user has chosen no answer."""
    ops = (op for function in functions for op in with_implied_calls(function))
    callees = map(callee_of, filter(is_unknown_call, ops))
    return [f for f in callees if not any(f"{f.name}#" in name for name in said)]


def _as_bytes(name: str, text: object) -> str:
    if not isinstance(text, str | bytes):
        raise InvalidRequest(f'{name} is a text, as in {name}="3 4".')
    return (text if isinstance(text, bytes) else text.encode(errors="replace")).decode("latin-1")


def _is_whole_program(
    functions: Sequence[Function], missing: frozenset[str], *, has_command_line: bool
) -> bool:
    main = functions[0]
    given = () if has_command_line else main.argument_types
    if not main.runs_first or any(map(holds_pointers, (*given, *main.result_types))):
        return False
    ops = (op for function in functions for op in with_implied_calls(function))
    calls = (op for op in filter(is_unknown_call, ops) if callee_of(op).name not in missing)
    return not any(map(_trades_pointers, calls)) and all(
        variable.is_code or is_fixed(variable, module_of(function), main)
        for function in functions
        for variable in globals_of([function]).values()
    )


def _trades_pointers(call: Op) -> bool:
    name = call.callee.name if isinstance(call, ImpliedCall) else ""
    operands = call.operands[1:] if name.startswith(VOLATILE) else call.operands
    has_pointers = any(holds_pointers(value.type) for value in (*operands, *call.results))
    return has_pointers and not name.startswith(INDIRECT)
