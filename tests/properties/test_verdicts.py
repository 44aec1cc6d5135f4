"""Verdicts on random pairs are those of the reference, whichever engine gives them."""

from collections import Counter

import pytest

import ukernel
from properties.agreement import (
    EFFORT,
    LANGUAGES,
    SETTINGS,
    added_by_input,
    as_seen,
    compare_verdict,
    is_simplest,
    plain_behaviors,
    random_pair,
    spelled,
    undef_pair,
)
from ukernel.semantics.settings import PRESETS


def assert_mostly_decided(verdicts, share):
    assert verdicts["unknown"] <= (1 - share) * verdicts.total(), verdicts
    assert min(verdicts["refines"], verdicts["wrong"]) >= 0.15 * verdicts.total(), verdicts


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_enumerator_gives_the_reference_verdict_and_the_simplest_counterexample(language):
    verdicts = Counter()
    for seed in range(1000, 1100):
        source, target = random_pair(language, seed)
        report = compare_verdict(source, target, "enumerate")
        verdicts[report.verdict] += 1
        assert report.verdict != "wrong" or is_simplest(report, source, target), report.reason
        assert repr(report) and report._repr_html_()
    assert_mostly_decided(verdicts, 0.95)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_two_engines_agree(language):
    verdicts = Counter()
    for seed in range(2000, 2050):
        source, target = random_pair(language, seed)
        solved, enumerated = (
            compare_verdict(source, target, e, effort=0.04) for e in ("solve", "enumerate")
        )
        assert {solved.verdict, enumerated.verdict} != {"refines", "wrong"}, solved.reason
        verdicts[solved.verdict] += 1
        if solved.verdict == "wrong" and not (source.may_repeat or target.may_repeat):
            assert is_simplest(solved, source, target), solved.reason
        assert repr(solved) and solved._repr_html_()
    assert_mostly_decided(verdicts, 0.75)


@pytest.mark.parametrize("engine", ["enumerate", "solve"])
def test_each_use_of_an_undef_picks_afresh_and_each_freeze_once(engine):
    verdicts = Counter(compare_verdict(*undef_pair(seed), engine).verdict for seed in range(80))
    assert_mostly_decided(verdicts, 0.9)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_other_settings_give_the_reference_verdict(settings):
    verdicts = Counter()
    for seed in range(3000, 3024):
        source, target = random_pair(LANGUAGES[seed % 2], seed, **settings)
        engine = "solve" if seed % 3 == 0 else "enumerate"
        verdicts[compare_verdict(source, target, engine, effort=0.04).verdict] += 1
    assert verdicts["refines"] and verdicts["wrong"]


def test_a_small_budget_gives_unknown_and_never_a_false_verdict():
    verdicts = Counter()
    for seed in range(4000, 4080):
        source, target = random_pair(LANGUAGES[seed % 2], seed)
        verdicts[compare_verdict(source, target, "auto", effort=1e-4).verdict] += 1
    assert len(verdicts) == 3, verdicts


@pytest.mark.parametrize("engine", ["enumerate", "solve"])
def test_every_program_refines_itself(engine):
    verdicts = Counter()
    for seed in range(5000, 5100 if engine == "enumerate" else 5030):
        program = random_pair(LANGUAGES[seed % 2], seed)[0].program
        verdicts[ukernel.check(program, program, engine=engine, effort=EFFORT).verdict] += 1
    assert not verdicts["wrong"]
    assert verdicts["refines"] > 0.75 * verdicts.total()


def test_the_added_behaviors_are_those_of_the_reference():
    for seed in range(6000, 6060):
        source, target = random_pair(LANGUAGES[seed % 2], seed)
        report = compare_verdict(source, target, "enumerate")
        ours, theirs = (side.program.behaviors(effort=EFFORT) for side in (source, target))
        for input, added in added_by_input(source, target).items():
            given = spelled(input)
            if added is not None and ours[given].is_exact and theirs[given].is_exact:
                assert plain_behaviors(report.added[given]) == as_seen(added), (
                    source.text + target.text
                )


@pytest.mark.parametrize(
    "semantics",
    [
        *PRESETS,
        "select=any division=poison",
        "select=ub division=abort",
        "select=either undef=frozen division=undef",
        "source:undef=frozen",
        "target:poison-only",
    ],
)
def test_the_two_engines_agree_under_every_setting(semantics):
    decided = 0
    for seed in range(7000, 7008):
        pair = [side.program for side in random_pair("llvm", seed + len(semantics) * 100)]
        verdicts = {
            ukernel.check(*pair, semantics=semantics, engine=engine, effort=0.04).verdict
            for engine in ("solve", "enumerate")
        }
        assert verdicts != {"refines", "wrong"}, pair[0].text + pair[1].text
        decided += "unknown" not in verdicts
    assert decided >= 4
