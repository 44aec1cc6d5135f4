"""Sets of numbers behave as Python's sets do."""

from itertools import combinations, product
from random import Random

from ukernel.semantics.numbers import Numbers


def random_members(random, width):
    """Spans thinned by a pattern of bits, so that both parts of the form are at work."""
    ends = sorted(random.choices(range(1 << width), k=2 * random.randint(1, 3)))
    spans = [range(low, high + 1) for low, high in zip(ends[::2], ends[1::2], strict=True)]
    fixed = random.getrandbits(width) & random.getrandbits(width)
    return {n for span in spans for n in span if n & fixed == ends[0] & fixed}


def assert_holds(numbers, members):
    assert list(numbers) == sorted(members)
    assert numbers.count == len(members)
    assert numbers.is_every == (len(members) == 1 << numbers.width)
    assert {n for n in range(1 << numbers.width) if n in numbers} == members


def test_every_set_of_three_bits():
    sets = [set(some) for size in range(1, 9) for some in combinations(range(8), size)]
    described = [(Numbers.of(3, members), members) for members in sets]
    for numbers, members in described:
        assert_holds(numbers, members)
    for (a, ours), (b, theirs) in product(described, repeat=2):
        assert (a <= b, a == b) == (ours <= theirs, ours == theirs)


def test_random_sets_and_their_unions():
    random = Random(0)
    for _ in range(1500):
        width = random.randint(4, 7)
        ours, theirs = random_members(random, width), random_members(random, width)
        assert_holds(Numbers.of(width, ours), ours)
        for a, b in product([ours, theirs, ours | theirs], repeat=2):
            assert (Numbers.of(width, a) <= Numbers.of(width, b)) == (a <= b)


def test_spans_give_the_same_form_as_their_members():
    random = Random(1)
    for _ in range(3000):
        fixed, pattern = random.getrandbits(6) & random.getrandbits(6), random.getrandbits(6)
        matching = [n for n in range(64) if n & fixed == pattern & fixed]
        spans = [tuple(sorted(random.choices(matching, k=2))) for _ in range(random.randint(1, 3))]
        members = {n for n in matching if any(low <= n <= high for low, high in spans)}
        assert Numbers.within(6, spans, fixed) == Numbers.of(6, members)


def test_a_huge_set_is_not_written_out():
    even = Numbers.within(64, [(0, 2**64 - 2)], fixed=1)
    assert even.count == 2**63
    assert even <= Numbers.every(64)
    assert not Numbers.every(64) <= even
    assert 2**63 + 1 not in even
