"""`allows` compares endless behaviors as infinite sequences."""

from itertools import product
from random import Random

from properties import reference
from properties.plain_ops import POISON
from ukernel import Aborts, Behavior, Event, Number, Poison, Returns, RunsForever, UndefinedBehavior
from ukernel.semantics.behaviors import endless
from ukernel.semantics.refinement import allows
from ukernel.semantics.values import Cause, undef

VALUES = {
    frozenset([0]): Number(0, 1),
    frozenset([1]): Number(1, 1),
    frozenset([0, 1]): undef(1),
    POISON: Poison(1),
}


def events_of(events):
    return tuple(Event("print", (VALUES[value],), will_return) for value, will_return in events)


def behavior_of(events, ending):
    match ending:
        case ("forever", cycle):
            return Behavior(events_of(events), RunsForever(events_of(cycle)))
        case ("returns", value):
            return Behavior(events_of(events), Returns((VALUES[value],)))
        case ("aborts", message):
            return Behavior(events_of(events), Aborts(message))
    return Behavior(events_of(events), UndefinedBehavior(Cause("a test")))


def random_behavior(random):
    def events(most):
        values = random.choices(list(VALUES), [6, 1, 2, 2], k=random.randint(0, most))
        return tuple((value, random.random() < 0.2) for value in values)

    others = [("ub",), ("aborts", random.choice("ab")), ("returns", random.choice(list(VALUES)))]
    return events(3), ("forever", events(4)) if random.random() < 0.6 else random.choice(others)


def test_allows_agrees_with_the_reference():
    random, allowed_without_end = Random(0), 0
    for _ in range(10_000):
        source, target = random_behavior(random), random_behavior(random)
        answer = allows(behavior_of(*source), behavior_of(*target))
        assert answer == reference.allows(source, target), (source, target)
        allowed_without_end += answer and source[1][0] == "forever"
    assert allowed_without_end > 200


def test_equal_infinite_sequences_are_equal_behaviors():
    bits = [(frozenset([bit]), False) for bit in (0, 1)]
    words = [events_of(word) for length in range(5) for word in product(bits, repeat=length)]
    spellings = {}
    for prefix, cycle in product(words, words[1:]):
        behavior = endless(prefix, cycle)
        beginning = (prefix + cycle * 20)[:20]
        assert (behavior.events + behavior.ending.cycle * 20)[:20] == beginning
        assert spellings.setdefault(beginning, behavior) == behavior
