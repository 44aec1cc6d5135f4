"""Verdicts on random functions with pointers and calls hold under random callers and callees."""

from collections import Counter
from random import Random

import ukernel
from properties.open_programs import write
from properties.open_reference import fault
from properties.open_rewrites import random_pair

EFFORT = 0.04
WORLDS = 80


def check(pair, engine, inputs=None):
    programs = (ukernel.parse(write(side))["f"] for side in pair)
    return ukernel.check(*programs, engine=engine, inputs=inputs, effort=EFFORT)


def first_fault(pair, seed):
    faults = (fault(*pair, f"{seed} {world}") for world in range(WORLDS))
    return next(filter(None, faults), None)


def shown(pair, *findings):
    return "\n".join([*map(str, findings), *map(write, pair)])


def few_inputs(program, random):
    """So few that the enumerator can run them all."""
    names = [pointer[1:] for pointer in program.pointers]
    inputs = {"x": [1, 4, "poison"], "c": [0, 1]}
    for count, name in enumerate(names, 1):
        inputs[name] = [
            f"&{random.choice(names[:count])}[{random.choice([0, 0, 1])}]",
            f"&{name}[0]",
        ]
        inputs[f"{name}[]"] = [random.choice([0, 1, 2, 100]) for _ in range(12)]
    return inputs


def test_a_proof_survives_random_callers_and_callees_and_the_enumerator():
    verdicts, confirmed = Counter(), 0
    for seed in range(100):
        pair = random_pair(seed)
        report, found = check(pair, "solve"), first_fault(pair, seed)
        verdicts[report.verdict] += 1
        confirmed += report.verdict == "wrong" and found is not None
        if report.verdict == "refines":
            assert found is None, shown(pair, found)
            enumerated = check(pair, "enumerate")
            assert enumerated.verdict != "wrong", shown(pair, enumerated.reason)
    assert verdicts["unknown"] <= 0.25 * verdicts.total(), verdicts
    assert min(verdicts["refines"], verdicts["wrong"]) >= 0.15 * verdicts.total(), verdicts
    # Random worlds that found no faults would vouch for any proof.
    assert confirmed >= 0.6 * verdicts["wrong"], (confirmed, verdicts)


def test_the_two_engines_agree_on_chosen_buffers():
    agreed = Counter()
    for seed in range(1000, 1060):
        pair = random_pair(seed, types=("i8", "i16", "i32"), most_callees=0)
        inputs = few_inputs(pair[0], Random(seed))
        solved, enumerated = (check(pair, engine, inputs) for engine in ("solve", "enumerate"))
        verdicts = {solved.verdict, enumerated.verdict}
        assert verdicts != {"refines", "wrong"}, shown(pair, solved.reason, enumerated.reason)
        agreed[solved.verdict] += len(verdicts) == 1
    assert min(agreed["refines"], agreed["wrong"]) >= 6, agreed
