"""A correct pass, ours or LLVM's, is never judged wrong."""

from collections import Counter

import pytest

import ukernel
from properties.agreement import EFFORT, LANGUAGES, random_pair
from tools import tool
from ukernel import syntax


def judged(before, after):
    report = ukernel.check(before, after, engine="enumerate", effort=EFFORT)
    assert report.verdict != "wrong", f"{report.reason}\n{before}\n{after}"
    return report.verdict


@pytest.mark.parametrize("language", LANGUAGES)
def test_our_passes_refine(language):
    fired, verdicts = Counter(), Counter()
    for seed in range(7000, 7100):
        program = random_pair(language, seed)[0].program
        printed = syntax.write(program._module)
        for name in ["fold", "dce", "cse", "licm"]:
            if (after := program.apply(name)).text != printed:
                fired[name] += 1
                verdicts[judged(program, after)] += 1
    assert len(fired) == 4 and min(fired.values()) >= 10, fired
    assert verdicts["refines"] > 0.95 * verdicts.total()


@pytest.mark.parametrize(
    "passes", ["instcombine<no-verify-fixpoint>", "sccp,simplifycfg,gvn", "default<O2>"]
)
def test_what_opt_makes_of_a_program_refines_it(passes):
    command, verdicts = f"{tool('opt')} -S '-passes={passes}'", Counter()
    for seed in range(8000, 8040):
        program = random_pair("llvm", seed)[0].program
        verdicts[judged(program, program.apply_tool(command))] += 1
    assert verdicts["refines"] > 0.85 * verdicts.total()
