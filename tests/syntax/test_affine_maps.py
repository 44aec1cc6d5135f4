"""Affine maps read as mlir-opt reads them, and print so that it reads them back."""

import itertools
import re
import subprocess

import pytest

from tools import tool
from ukernel.ir.affine import AffineMap, Dim
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.syntax.mlir.affine import read_affine_map
from ukernel.syntax.mlir.attributes import AttributeReader
from ukernel.syntax.mlir.lexer import PATTERN
from ukernel.syntax.mlir.types import TypeReader
from ukernel.syntax.tokens import Tokens

EXPRESSIONS = {
    "j": lambda i, j: j,
    "3": lambda i, j: 3,
    "i - j - 1": lambda i, j: i - j - 1,
    "i - (j - 1)": lambda i, j: i - j + 1,
    "2 * i + j * 3": lambda i, j: 2 * i + 3 * j,
    "-i floordiv 2": lambda i, j: -i // 2,
    "i - j floordiv 2": lambda i, j: i - j // 2,
    "(i + j) ceildiv 3": lambda i, j: (i + j + 2) // 3,
    "(i - 5) mod 3 * 2": lambda i, j: (i - 5) % 3 * 2,
    "i * 6 floordiv 3 + j * 4 mod 2": lambda i, j: 2 * i,
    "i + (j + i mod 2)": lambda i, j: i + j + i % 2,
}


def read(text):
    tokens = Tokens(PATTERN, text)
    values = AttributeReader(tokens, TypeReader(tokens))
    while tokens.peek(1).text == "=":
        values.read_alias()
    return read_affine_map(values)


def of_two(results):
    return read(f"affine_map<(i, j) -> ({results})>")


def test_a_map_means_the_same_after_mlir_opt_has_read_our_text():
    ours = of_two(", ".join(EXPRESSIONS))
    assert read(str(ours)) == ours
    text = f"module attributes {{some.map = {ours}}} {{}}"
    done = subprocess.run([tool("mlir-opt")], input=text, capture_output=True, text=True)
    theirs = read(re.search(r"#map = .*", done.stdout)[0] + "\n#map")
    for point in itertools.product(range(-3, 5), repeat=2):
        wanted = tuple(meaning(*point) for meaning in EXPRESSIONS.values())
        assert ours(point) == theirs(point) == wanted


def test_what_changes_nothing_is_simplified_away():
    assert of_two("i * 1 + 0, (j + 1) - 1") == AffineMap.identity(2)
    assert of_two("j * 0, 2 * i floordiv 2").results == (0, Dim(0))


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("affine_map<(i, j) -> (i * j)>", InvalidProgram, "not affine"),
        ("affine_map<(i) -> (4 mod i)>", InvalidProgram, "not affine"),
        ("affine_map<(i, i) -> (i)>", InvalidProgram, "named twice"),
        ("affine_map<(i) -> (k)>", InvalidProgram, "the map's dimensions"),
        ("affine_map<(i)[s] -> (i + s)>", InvalidProgram, "symbols"),
        ("#map", InvalidProgram, "not defined"),
        ("affine_map<(i) -> (i mod 0)>", NotModeled, "by 0"),
        (f"affine_map<(i) -> (i * {2**62} * 4)>", NotModeled, "overflows"),
        (f"affine_map<(i) -> ({'(' * 2000}i{')' * 2000})>", NotModeled, "this long"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_map_gets_a_message(text, error, words):
    with pytest.raises(error, match=words):
        read(text)
