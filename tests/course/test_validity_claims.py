"""The verdicts that the prose of lesson 9 relies on, and what it says of the real verifier."""

import re
import subprocess

import pytest

from mlir_oracle import mlir_opt_each
from test_claims import named_programs, stored
from tools import tool
from ukernel.course import exercise

LESSON = "09-validity"
PROGRAMS = dict(named_programs(LESSON))


@pytest.mark.parametrize(
    ("code", "pattern"),
    [
        ("%%puzzle window", "false.*returns.*true.*undefined behavior"),
        ("def try_to_parse", "^valid invalid: .*offset 10"),
        ("%%ir every_other", r"Refines.*tensor\.cast"),
        ("%%ir matrix", "returns.* 3 , 4 "),
        ("@step(", "^invalid: .* valid invalid: "),
        ("%opt fold-indices:blind", "Invalid IR after the pass"),
        ("careless =", "Invalid.*stores through null"),
        ("%%ir optional", "^(?!.*Invalid).*Valid"),
        ("--rules no_null_store", "Invalid IR after the pass"),
        ("%behaviors optional", "^(?!.*undefined).*returns.*Refines"),
        ("%opt fold-indices window", "Refines.*left the operands"),
        ("%opt fold-indices:poison", "Refines.*by poison"),
        ("%lint window", "may or may not reach it.*No call of @main reaches it"),
        ("%opt assert-bounds", "Refines.*aborts"),
        ("designs =", r"reject no program no program( [a-z ]+ returns \[0, 0\] .*){4}"),
        ("--rules constant_shifts", "Invalid IR after the pass.*phi"),
        ("@pick(", "Refines.*kept right apart from left"),
        (
            "setups =",
            ".*".join(f"returns {w} UB" for w in ("yes", "no", "yes", "no", "yes")),
        ),
        ("%trace go=true", "freed"),
        ('.apply("mem2reg")', "a store through undef"),
        ("%%ir copy", "false returns.*true.*undefined behavior"),
        ("folded =", "^invalid: "),
    ],
)
def test_what_a_cell_shows(code, pattern):
    assert re.search(pattern, stored(LESSON, code))


def test_mlir_takes_the_operand_leaves_it_dynamic_and_rejects_the_attribute():
    window = PROGRAMS["window"]
    operand, attribute = mlir_opt_each([window, window.replace("[%ten]", "[10]")])
    assert operand is not None and attribute is None
    kept = canonicalized(window)
    assert "[%c10] [2] [1]" in kept.stdout


def canonicalized(text):
    command = [tool("mlir-opt", "22"), "--canonicalize"]
    return subprocess.run(command, input=text, capture_output=True, text=True)


def test_mlir_22_folds_the_copy_into_invalid_ir():
    assert mlir_opt_each([PROGRAMS["copy"]]) != [None]
    said = canonicalized(PROGRAMS["copy"]).stderr
    assert "error: 'memref.copy' op requires the same shape for all operands" in said


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("udiv i2 %x, %d", "udiv i2 %x, 0", "The divisor is the constant 0"),
        ("sub i2 1, 1", "sub i2 %x, %x", "The rule accepts"),
    ],
)
def test_a_rule_must_hold_before_the_pass_and_fail_after_it(old, new, reason):
    task = exercise("break-rule-zero-divisor")
    feedback = task.check(task.answer.replace(old, new))
    assert feedback.grade == "wrong" and reason in feedback.reason
