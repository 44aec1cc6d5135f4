"""Whatever a view writes, a prediction may say."""

import random

import pytest

from ukernel import (
    Aborts,
    Behavior,
    Event,
    InvalidRequest,
    Number,
    OneOf,
    Returns,
    RunsForever,
    Undefined,
)
from ukernel.course.reading.behaviors import BehaviorReader, spelled_out
from ukernel.inputs.notation import Notation
from ukernel.ir.types import IntegerType
from ukernel.phrases import plain
from ukernel.semantics.numbers import Numbers

WIDTH = 6
READER = BehaviorReader([IntegerType(WIDTH)], {"print": [(IntegerType(WIDTH),)]})
_SEEDED = random.Random(0)
SETS = [
    range(64),
    range(0, 64, 2),
    range(1, 64, 2),
    range(0, 64, 4),
    range(1, 31, 3),
    [n for n in range(64) if n & 0b000110 == 0b000100],
    *(_SEEDED.sample(range(64), _SEEDED.randint(2, 8)) for _ in range(10)),
]


@pytest.mark.parametrize("members", SETS)
@pytest.mark.parametrize("signed", [False, True])
def test_sets_of_numbers_read_back(members, signed):
    numbers = Numbers.of(WIDTH, members)
    for value in (OneOf(numbers), Undefined(numbers)):
        returned = Behavior((), Returns((value,)))
        printed = Behavior((Event("print", (value,)),), Returns((Number(1, WIDTH),)))
        for behavior in (returned, printed):
            text = plain(Notation(signed).behavior(behavior))
            assert READER.read(text) == [behavior], text


@pytest.mark.parametrize("ending", [Aborts("trap"), Aborts("Too large"), RunsForever()])
def test_endings_read_back(ending):
    behavior = Behavior((Event("print", (Number(2, WIDTH),)),), ending)
    assert READER.read(str(behavior)) == [behavior]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("64", "does not fit"),
        ("5..2", "is empty"),
        ("0, 2, 5, …, 20", "equal steps"),
        ("returns", "which value"),
        ("puts(1), then returns 0", '"puts" was not understood'),
        ("print(0..63), print(0..63), print(0..63), then returns 0", "far more"),
    ],
)
def test_a_bad_prediction_says_why(text, message):
    with pytest.raises(InvalidRequest, match=message):
        list(spelled_out(READER.read(text)))
