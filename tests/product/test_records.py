"""A record behaves as a frozen dataclass does."""

from dataclasses import FrozenInstanceError, field, replace

import pytest

import ukernel
from ukernel.records import record


@record
class Point:
    x: int
    label: str = field(default="", compare=False, repr=False)


@record
class Other(Point):
    pass


@record(eq=False)
class Thing:
    x: int


def test_it_compares_hashes_and_prints_by_its_fields():
    assert {Point(1), Point(1, "a"), replace(Point(1), x=2)} == {Point(1), Point(2)}
    assert Point(1) != Other(1)
    assert Thing(1) != Thing(1)
    assert repr(Point(1, "a")) == "Point(x=1)"


def test_a_public_one_cannot_be_changed():
    with pytest.raises(FrozenInstanceError):
        ukernel.Semantics().undef = "frozen"
