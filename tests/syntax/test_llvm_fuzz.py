"""Whatever the text, the LLVM reader gives a module or a plain error."""

import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from ukernel.analysis.verifier import verify
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.syntax.lines import join
from ukernel.syntax.llvm import lines, read

SAMPLES = [path.read_text() for path in sorted((Path(__file__).parent / "llvm").glob("*.ll"))]
PIECE = re.compile(r'\s+|[%@!#]?(?:"[^"]*"|[-\w.]+):?|.')
ODDITIES = [
    '"',
    "\\",
    "é",
    "\0",
    '%""',
    '@""',
    "i0",
    "i9999",
    "ptr",
    "void",
    "...",
    "*",
    "9" * 5000,
]
VOCABULARY = sorted({piece for text in SAMPLES for piece in PIECE.findall(text)}) + ODDITIES


def mutate(text, rng):
    pieces = PIECE.findall(text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.choice([index for index, piece in enumerate(pieces) if piece.strip()])
        similar = [piece for piece in pieces if piece[:1] == pieces[at][:1]]
        other = rng.choice(VOCABULARY)
        pieces[at] = rng.choice(["", other, f"{other} {pieces[at]}", rng.choice(similar)])
    mutant = "".join(pieces)
    return mutant[: rng.randrange(len(mutant))] if rng.random() < 0.05 else mutant


def read_or_refuse(text):
    try:
        module = read(text)
        verify(module)
    except InvalidProgram as error:
        assert error.position is not None
        assert 1 <= error.line <= text.count("\n") + 1
        assert error.message.endswith((".", "?"))
        return
    with suppress(NotModeled):
        printed = join(lines(module))
        assert join(lines(read(printed))) == printed


@pytest.mark.parametrize("seed", range(4))
def test_mutants_give_a_module_or_a_plain_error(seed):
    rng = random.Random(seed)
    for _ in range(300):
        read_or_refuse(mutate(rng.choice(SAMPLES), rng))


def returning(type, value):
    return f"define {type} @f() {{ ret {type} {value} }}"


def named_types(count, fields):
    later = (f"%t{n} = type {{ {', '.join([f'%t{n - 1}'] * fields)} }}" for n in range(1, count))
    return "\n".join(["%t0 = type { i1 }", *later, returning(f"%t{count - 1}", "zeroinitializer")])


EXTREMES = {
    "deep type": returning("{" * 5000 + "i8" + "}" * 5000, "undef"),
    "deep literal": returning("{ i8 }", "{" * 5000),
    "deep metadata": "!0 = " + "!{" * 5000 + "}" * 5000,
    "chain of types": named_types(1500, 1),
    "doubling types": named_types(100, 2),
    "type in itself": "%t = type { %t }\n" + returning("%t", "undef"),
    "deep array": returning("[1 x " * 5000 + "i8" + "]" * 5000, "undef"),
    "vast array": returning(f"[{2**64 - 1} x [{2**64 - 1} x i8]]", "zeroinitializer"),
    "vast vector": returning(f"<{2**32 - 1} x i8>", "splat (i8 1)"),
    "deep address": returning("ptr", "getelementptr (i8, ptr " * 5000 + "null" + ")" * 5000),
    "long float": returning("float", "0x" + "9" * 100_000),
    "long length": returning(f"[{'9' * 100_000} x i8]", "undef"),
    "tbaa in itself": "define void @f() { store i8 0, ptr null, !tbaa !0 ret void } !0 = !{!0, !0}",
    "long number": returning("i8", "9" * 100_000),
    "long width": returning("i" + "9" * 100_000, "0"),
    "padded width": returning("i" + "0" * 100_000 + "x", "0"),
    "long numbered name": returning("i8", "%" + "9" * 100_000),
    "long word": "1-" * 100_000,
    "long quotation": 'define void @"' + "a" * 100_000,
    "surrogate": 'declare void @"\ud800\\ff"()',
    "empty": "",
}


@pytest.mark.parametrize("name", EXTREMES)
def test_extreme_text_gives_a_module_or_a_plain_error(name):
    read_or_refuse(EXTREMES[name])
