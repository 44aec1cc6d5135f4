"""The verdicts that the prose of lesson 16 relies on. nbval alone would accept any stored one."""

import pytest

from test_claims import cells, stored

LESSON = "16-design-an-op"


@pytest.mark.parametrize(
    ("code", "claims"),
    [
        ("%%puzzle", ["Refines"]),
        ("%%ir quotient", ["the argument %a is poison", "since an operand is undefined or poison"]),
        ("%%ir shares", ["licm changed nothing"]),
        ("%audit toy.div --traits", ["declared speculatable, but UB"]),
        ('ukernel.audit("toy.pdiv")', ["No false declaration found"]),
        ("%explore", ["Refines", "hoisted %share", "every behavior"]),
        ("%%ir half", ["Refines", "arith.constant 5"]),
        ('Op("mul"', ["Miscompilation found", "arith.muli"]),
        (
            "return 1\n\n\nukernel.hunt",
            ["No miscompilation found", "The programs had your toy.pdiv"],
        ),
        ("ukernel.hunt(lower_div)", ["Miscompilation found", "This needs poison"]),
        ("quotient.apply(lower_safely)", ["Refines", "llvm.freeze"]),
        ('ukernel.audit("toy.get")', ["No false declaration found"]),
        ("%%ir element", ["the index is out of bounds"]),
        ('ukernel.audit("toy.ticket")', ["not declared writes:memory"]),
        ("%%ir queue", ["Wrong", "replaced %second by the earlier %first"]),
        ("%opt cse queue", ["cse changed nothing"]),
    ],
)
def test_a_cell_shows_what_the_prose_says(code, claims):
    shown = stored(LESSON, code)
    assert [claim for claim in claims if claim not in shown] == []


def test_no_meaning_allows_every_transformation():
    (cell,) = (cell for cell in cells(LESSON) if "wishes =" in cell.source)
    rows = [" ".join(row.split()) for row in cell.outputs[0].data["text/plain"].splitlines()]
    assert rows[:7] == [
        "ub poison unspecified abort",
        "merge two of them refines refines refines refines",
        "delete an unused one refines refines refines wrong",
        "hoist it out of a branch wrong refines refines wrong",
        "compute it a second time refines refines wrong refines",
        "drop a later test for 0 refines wrong wrong refines",
        "lower it to arith.divui refines wrong wrong wrong",
    ]
