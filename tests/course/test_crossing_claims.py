"""The verdicts that the prose of lesson 10 relies on."""

import re

import pytest

from test_claims import stored


def rows(*verdicts):
    """Each row's name and its first verdict, in order, whatever a cell's reason says between."""
    return ".*".join(rf"{name} \W* ?{verdict}" for name, verdict in verdicts)


@pytest.mark.parametrize(
    ("code", "pattern"),
    [
        ("%%puzzle", "Wrong.*can only return 0.*any i8"),
        ("%%ir differs", "as in SPIR-V.*any i1"),
        ("%opt deserialize differs", "Refines.*narrowed returns false"),
        ("%opt deserialize:per-use", "Refines.*narrowed returns one of"),
        ("as refusal", "%u has 2 uses"),
        ("%%ir call", "Wrong"),
        ("%%ir loop", rows(("one-use", "wrong"))),
        ("%opt serialize:or-zero", "Wrong"),
        ("pinned =", "OpBitwiseOr .* as %undef"),
        ("%opt serialize:freeze", "Refines"),
        ("%opt serialize:null difference", "Refines"),
        ("ways =", rows(("or-zero", "wrong"), ("freeze", "refines"), ("null", "refines"))),
        ("%%ir unwritten", "Wrong"),
        ("%%ir quotient", rows(("null", "wrong"), ("freeze", "wrong"))),
        ("@discard", "every input returns 0.*undefined behavior"),
        ("hoisted, semantics=rules", "Refines.*all 257 inputs"),
        ("%opt serialize hoisted", "Wrong.*%y = 0.*division by zero"),
        ("steps =", rows(("write", "wrong"), ("then read", "refines"), ("no hoist", "wrong"))),
        ("%opt merge-inserts", "Refines.*CompositeConstruct"),
        ("%table filled", "^(?!.*wrong)(?!.*unknown).*refines"),
        ("bodies =", "zero.*any i8.*undefined.*nine.*any i8.*poison.*any i8.*poison.*9.*undefined"),
    ],
)
def test_a_stored_output_says_what_the_prose_does(code, pattern):
    assert re.search(pattern, stored("10-crossing", code))
