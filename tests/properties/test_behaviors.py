"""The behavior sets of random programs are those that the reference finds."""

from collections import Counter

import pytest

import ukernel
from properties.agreement import (
    EFFORT,
    LANGUAGES,
    SETTINGS,
    compare_behaviors,
    random_pair,
    spelled,
)
from ukernel import syntax


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_enumerator_finds_the_reference_sets(language):
    claims, kinds = [], Counter()
    for seed in range(150):
        subject, _ = random_pair(language, seed)
        claims += compare_behaviors(subject, "enumerate")
        for behaviors in filter(None, map(subject.expected, subject.reference.inputs())):
            kinds.update((ending[0], bool(events)) for events, ending in behaviors)
    assert sum(claims) > 0.97 * len(claims)
    # Each of the four endings occurs with and without events.
    assert len(kinds) == 8, kinds


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_solver_finds_the_reference_sets(language):
    claims = []
    for seed in range(200, 230):
        subject, _ = random_pair(language, seed)
        claims += compare_behaviors(subject, "solve", subject.reference.inputs()[::-4][:3])
    assert sum(claims) > 0.7 * len(claims)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_other_settings_give_the_reference_sets(settings):
    claims = []
    for seed in range(300, 340):
        subject, _ = random_pair(LANGUAGES[seed % 2], seed, **settings)
        claims += compare_behaviors(subject, "enumerate")
    assert sum(claims) > 0.9 * len(claims)


def test_a_set_that_was_cut_short_says_so():
    claims = []
    for seed in range(400, 460):
        subject, _ = random_pair(LANGUAGES[seed % 2], seed)
        claims += compare_behaviors(subject, "enumerate", effort=1e-4)
    assert 0.1 < sum(claims) / len(claims) < 0.9


@pytest.mark.parametrize("language", LANGUAGES)
def test_printing_and_reading_changes_nothing(language):
    for seed in range(500, 550):
        subject, _ = random_pair(language, seed)
        printed = subject.program = ukernel.parse(write_back(subject.program))["f"]
        assert write_back(printed) == printed.text
        compare_behaviors(subject, "enumerate")


def write_back(program):
    return syntax.write(program._module)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_trace_ends_in_a_behavior_of_the_set_and_all_of_it_draws(language):
    for seed in range(600, 640):
        subject, _ = random_pair(language, seed)
        inputs = subject.reference.inputs()
        input = spelled(inputs[seed % len(inputs)])
        behaviors = subject.program.behaviors(effort=EFFORT)
        traces = [subject.program.trace(input, effort=EFFORT)]
        while traces[-1].options is not None and len(traces) < 6:
            traces.append(traces[-1].choose(max(traces[-1].options)))
        if traces[-1].behavior is not None and behaviors[input].is_exact:
            assert traces[-1].behavior in behaviors[input], subject.text
        for drawn in [behaviors, behaviors[input], traces[0].tree(), *traces]:
            assert repr(drawn) and drawn._repr_html_()
