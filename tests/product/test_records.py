"""A record behaves as a frozen dataclass does."""

from dataclasses import FrozenInstanceError, field, replace
from inspect import signature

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


def test_it_is_made_as_a_dataclass_is():
    @record
    class Range:
        low: int
        notes: list = field(default_factory=list)
        step: int = field(default=1, kw_only=True)

        def __post_init__(self):
            self.notes.append(self.low)

    assert list(signature(Range).parameters) == ["low", "notes", "step"]
    assert (vars(Range(1)), Range(2, step=3).notes) == ({"low": 1, "notes": [1], "step": 1}, [2])
    with pytest.raises(TypeError, match="positional"):
        Range(1, [], 2)
