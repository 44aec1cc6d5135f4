"""The control-flow passes refine random programs, and what they print is valid IR."""

import subprocess
from collections import Counter
from functools import cache
from random import Random

import pytest

import ukernel
from properties.generator import Generator
from properties.trees import Block, Operand, Step
from properties.writers import write
from tools import tool
from ukernel import syntax

LANGUAGES = ["llvm", "mlir"]
SOUND = [
    *("simplify-cfg", "branch-to-select", "select-to-branch", "thread-jumps", "merge-blocks"),
    *("inline", "unswitch", "unroll", "unroll:twice"),
]


class Branchy(Generator):
    """Programs rich in what these passes look for: old conditions, twins and counted loops."""

    def module(self):
        if self.chance(0.2):
            self.callees.append(self.function("h"))
        return super().module()

    def shape(self):
        while len(successors := super().shape()) < 3:
            pass
        return successors

    def condition(self, visible):
        earlier = [value for value in visible if value.type == 1]
        if earlier and self.chance(0.5):
            visible.append(self.random.choice(earlier))
            return []
        return super().condition(visible)

    def structured(self, visible, depth):
        steps = super().structured(visible, depth)
        if steps[-1].op == "for" and self.chance(0.5):
            steps[-1].operands[:3] = [self.operand(self.width, []) for _ in range(3)]
        return steps

    def blocks(self, arguments):
        blocks = super().blocks(arguments)
        if self.chance(0.3):
            self.count_the_runs_of(self.random.choice(blocks[1:]), blocks)
        if self.chance(0.3):
            self.add_twins(blocks)
        return blocks

    def count_the_runs_of(self, block, blocks):
        """Repeat the block's steps up to three times, under a counter that starts at 0."""
        counter, after, more = self.fresh(self.width), self.fresh(self.width), self.fresh(1)
        for step in (other.steps[-1] for other in blocks):
            zero = [Operand(0, self.width)]
            step.edges = [(to, passed + zero * (to == block.label)) for to, passed in step.edges]
        rest = Block(f"{block.label}.rest", [], [block.steps.pop()])
        again = [self.operand(each.type, block.parameters) for each in block.parameters]
        block.parameters.append(counter)
        block.steps += [
            Step("add", [after], [counter, Operand(1, self.width)]),
            Step("ult", [more], [after, Operand(self.random.randrange(4), self.width)]),
            Step("cond_br", [], [more], edges=[(block.label, [*again, after]), (rest.label, [])]),
        ]
        blocks.append(rest)

    def add_twins(self, blocks):
        """In place of a return, branch to two blocks that differ only in operands and flags."""
        for block in [block for block in blocks if block.steps[-1].op == "ret"][:1]:
            visible, op = block.steps.pop().visible, self.random.choice(["add", "shl", "udiv"])
            block.steps += self.condition(visible)
            edges = [("left", []), ("right", [])]
            block.steps.append(Step("cond_br", [], visible[-1:], edges=edges))
            numbers = [value for value in visible if value.type == self.width]
            for label, _ in edges:
                step = self.step(op, [self.width], [], [], self.random.choices(numbers, k=2))
                blocks.append(Block(label, [], [step, Step("ret", [], step.results)]))


@cache
def random_program(language, seed):
    return ukernel.parse(write(Branchy(Random(f"{language} {seed}"), language).module()))["f"]


@cache
def changes(name, language, wanted=12):
    """The first programs that the pass changes, before and after."""
    pairs = []
    for seed in range(300):
        before = random_program(language, seed)
        after = before.apply(name)
        if any(remark.done for remark in after.remarks):
            pairs.append((before, after))
        else:
            assert after.text == syntax.write(before._module), "it changed and did not say so"
        if len(pairs) == wanted:
            return pairs
    raise AssertionError(f"{name} changed only {len(pairs)} programs")


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", SOUND)
def test_a_sound_pass_refines(name, language):
    verdicts = Counter()
    for before, after in changes(name, language):
        report = ukernel.check(before, after, engine="enumerate", effort=0.08)
        assert report.verdict != "wrong", f"{report.reason}\n{before}\n{after}"
        verdicts[report.verdict] += 1
    assert verdicts["refines"] >= 9, verdicts


@pytest.mark.parametrize("name", SOUND)
def test_llvm_accepts_the_output(name):
    for _, after in changes(name, "llvm")[:4]:
        assert_accepted([tool("llvm-as"), "--disable-output"], after.text)


@pytest.mark.parametrize("name", SOUND)
def test_mlir_accepts_the_output(name):
    texts = [after.text for _, after in changes(name, "mlir")]
    assert_accepted([tool("mlir-opt"), "--split-input-file"], "// -----\n".join(texts))


def assert_accepted(command, text):
    run = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert run.returncode == 0, f"{run.stderr}\n{text}"
