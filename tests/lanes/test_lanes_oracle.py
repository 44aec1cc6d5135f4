"""Random programs on lanes: both engines against a naive simulator, and against each other."""

import pytest

import ukernel
from lane_programs import POISON, as_llvm, as_mlir, places, random_graph, random_tree, simulate

KINDS = {"graph": (random_graph, as_llvm), "tree": (random_tree, as_mlir)}


def outline(behavior, lanes):
    def plain(value):
        return POISON if isinstance(value, ukernel.Poison) else int(value)

    if isinstance(behavior.ending, ukernel.UndefinedBehavior):
        return "UB"
    events = [[plain(e.arguments[0]) for e in behavior.events if e.lane == n] for n in range(lanes)]
    return tuple(map(tuple, events)), tuple(map(plain, behavior.ending.values[0]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("engine", "seeds"), [("enumerate", 50), ("solve", 9)])
def test_the_behaviors_are_those_of_a_naive_simulator(kind, engine, seeds):
    make, write = KINDS[kind]
    compared = 0
    for seed in range(seeds):
        program, lanes = make(seed), (2, 3, 4, 4, 8)[seed % 5]
        behaviors = ukernel.parse(write(program)).behaviors(
            "x=1,6,11,poison", semantics=f"lanes={lanes}", engine=engine
        )
        for x in (1, 6, 11, POISON):
            wanted, found = simulate(program, lanes, x), behaviors[x]
            if wanted is not None and found.is_exact and found.count == len(found):
                assert {outline(each, lanes) for each in found} == wanted, (seed, x)
                compared += 1
    assert compared > 3 * seeds


BLOCKS = [((32, 1, 1), 32), ((8, 1, 1), 4), ((2, 3, 2), 4), ((5, 2, 1), 4)]


@pytest.mark.parametrize(("block", "subgroup"), BLOCKS)
def test_wide_groups_and_blocks_behave_as_in_the_simulator(block, subgroup):
    setting, compared = f"block={'x'.join(map(str, block))} subgroup={subgroup}", 0
    for seed, (place, ids) in enumerate(places(block, subgroup).items(), sum(block)):
        program = random_tree(seed, rare=0.06 * (subgroup < 8))
        text = as_mlir(program, place=place)
        wanted = simulate(program, len(ids), 6, subgroup, ids)
        if wanted is not None:
            found = ukernel.parse(text).behaviors("x=6", semantics=setting)[6]
            if found.is_exact and found.count == len(found):
                assert {outline(each, len(ids)) for each in found} == wanted, (seed, place)
                compared += 1
    assert compared >= 7
