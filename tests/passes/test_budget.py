"""A pass that would run very long is stopped by a count of its work, and nothing is lost."""

import re
import sys
from pathlib import Path

import pytest

import ukernel
from benchmarks.large_functions import SHAPES
from ukernel import function_pass
from ukernel.passes import Pass
from ukernel.rewriting import work
from ukernel.rewriting.ops import apply_rewrites

TEXT = "define i4 @f(i4 %x) {\n  %a = mul i4 %x, 2\n  ret i4 %a\n}"


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(work, "SPARE_STEPS", 1000)


def doubling_calls(depth):
    """The first function makes 2 ** depth calls in all, and stays small while they are inlined."""
    twice = "define void @g{0}() {{\ncall void @g{1}()\ncall void @g{1}()\nret void\n}}\n"
    last = f"define void @g{depth}() {{\nret void\n}}"
    return ukernel.parse("".join(twice.format(at, at + 1) for at in range(depth)) + last)


def test_inlining_that_explodes_is_stopped():
    assert "call" not in doubling_calls(6).apply("inline").text
    with pytest.raises(ukernel.InvalidRequest, match=r"inline was stopped: .* 212,100 steps"):
        doubling_calls(40).apply("inline")


def test_built_in_rewrites_that_undo_each_other_are_stopped(small_budget):
    def swap(op, build):
        return build.op("mul", *op.operands[::-1])

    endless = Pass("swap", lambda function: apply_rewrites(function, [swap]), "")
    with pytest.raises(ukernel.InvalidRequest, match=r"swap was stopped: .* 1,200 steps"):
        ukernel.parse(TEXT).apply(endless)


def spins(function):
    while True:
        try:
            len(function.arguments)
        except Exception:
            continue


def grows(function):
    while True:
        function.before(function.ops[-1]).add(function.arguments[0], 1)


def shuffles(function):
    while True:
        function.move(function.ops[0], before=function.ops[-1])


@pytest.mark.parametrize("endless", [spins, grows, shuffles])
def test_a_learners_endless_pass_is_stopped_at_its_line(endless, small_budget):
    program, tracer = ukernel.parse(TEXT), sys.gettrace()
    sys.settrace(None)  # Under a debugger or a coverage tool, lines are not counted.
    try:
        with pytest.raises(ukernel.InvalidRequest, match=r"line \d+: the pass was stopped here"):
            program.apply(function_pass(endless))
        assert sys.gettrace() is None
    finally:
        sys.settrace(tracer)
    assert program.text == TEXT and "shl" in program.apply("canonicalize").text


def test_a_hunt_ends_at_the_first_program_on_which_the_pass_does_not(small_budget):
    with pytest.raises(ukernel.InvalidRequest, match=r"(?s)was stopped here.*It happened on"):
        ukernel.hunt(function_pass(spins))


def test_a_learners_pass_may_change_every_op_of_a_large_function(small_budget):
    @function_pass
    def drop_all_flags(function):
        for op in function.ops:
            if op.flags:
                new = function.before(op).add(*op.operands)
                function.replace(op, new)
                function.erase(op)

    assert "nsw" not in ukernel.parse(SHAPES["one long chain"](60)).apply(drop_all_flags).text


def test_invalid_ir_is_caught_however_late_a_pass_makes_it():
    @function_pass
    def breaks_it_last(function):
        first, second, *others = function.ops
        for op in others[:-1]:
            function.move(op, before=others[-1])
        function.move(second, before=first)

    with pytest.raises(ukernel.InvalidRequest, match="leaves invalid IR"):
        ukernel.parse(SHAPES["one long chain"](30)).apply(breaks_it_last)


def test_the_manual_states_the_budget():
    page = (Path(__file__).parents[2] / "docs/passes.md").read_text("utf-8")
    stated = re.search(r"([\d,]+) steps, and ([\d,]+) more for each op", page).groups()
    assert stated == (f"{work.SPARE_STEPS:,}", f"{work.STEPS_PER_OP:,}")
