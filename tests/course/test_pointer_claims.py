"""The verdicts that the prose of lesson 14 relies on. nbval alone would accept any stored one."""

import pytest

from test_claims import cells, stored

LESSON = "14-pointers"


@pytest.mark.parametrize(
    ("code", "claims"),
    [
        ("%%puzzle", ["Wrong", "a store outside the bounds of its object"]),
        ("%%ir look", ["a load outside the bounds"]),
        ("%%ir stale", ["a store to memory that was freed"]),
        ("%%ir apart", ["Refines", "for every caller"]),
        ("%%ir both", ["Wrong", "This needs an argument that shares", "%p at 0, %q at 0"]),
        ("promised =", ["the source allows, for every caller."]),
        ('promised["src"]', ["undefined behavior", "through the noalias %p"]),
        ("%%ir typed", ["undefined behavior", "as float and as int"]),
        ("check(typed)", ["the source allows, for every caller."]),
        ("%%ir lend", ["returns 37"]),
        (
            "rewrites =",
            [
                "no attributes wrong wrong wrong memory(read) refines wrong wrong",
                "memory(read) willreturn nounwind refines wrong refines",
                "memory(none) willreturn nounwind refines refines refines",
            ],
        ),
        ("%%ir escaped", ["Wrong", "x[] after work#1"]),
        ("%%ir write_back", ["Wrong", "This needs a data race"]),
        ("adjacent =", ["returns 7"]),
        ("readings =", ["only because the source has undefined behavior"]),
    ],
)
def test_a_cell_shows_what_the_prose_says(code, claims):
    shown = stored(LESSON, code)
    assert [claim for claim in claims if claim not in shown] == []


def test_a_local_is_safe_if_it_is_not_lent_or_not_kept():
    assert stored(LESSON, "forgotten =").count("Whatever the target can do") == 2


def test_each_reading_of_provenance_has_its_own_culprit():
    (cell,) = (cell for cell in cells(LESSON) if "readings =" in cell.source)
    table = " ".join(cell.outputs[0].data["text/plain"].split())
    assert (
        "1. equal integers refines refines refines 2. a round trip wrong refines refines "
        "3. separate objects refines wrong refines"
    ) in table
