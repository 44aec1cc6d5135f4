"""A mutant of a solution passes only if it is really right.

That is shown by a second opinion, which shares neither the exercise's judge nor the grammar of
answers; or the mutant is listed with its reason. By default a few mutants of each answer are
tried. UKERNEL_MUTANTS=1000 tries them all.
"""

import os
import re
from dataclasses import replace
from random import Random

import pytest

import ukernel
from answer_mutants import mutants_of
from ukernel.course.c_programs import FindUndefinedInput, RepairC
from ukernel.course.catalog import EXERCISES
from ukernel.course.defining import DefineOp
from ukernel.course.find_fault import BreakRule, ExposePass, FindInput
from ukernel.course.predict import PredictBehaviors
from ukernel.course.python_code import with_only
from ukernel.course.repair import ChooseTraits, Repair
from ukernel.course.writing import WritePass
from ukernel.teaching.marking import mark
from ukernel.teaching.problem import Problem
from ukernel.teaching.variants import BUILT_IN, _fill, _solve, read_templates

SAMPLE = int(os.environ.get("UKERNEL_MUTANTS", "0"))
TEMPLATES = {id: each for file in BUILT_IN for id, each in read_templates(file).items()}

# What marks a mutant in Python as right, and why it is.
RIGHT_IN_PYTHON = {
    # Without `poison_if`, a divisor of 0 gives some fixed number, and the task allows any.
    "define-ceiling-division": [r"(?s)\A(?!.*_if\().*choose\(a % b == 0, a // b, a // b \+ 1\)"],
}

_SPECULATES = {"pure", "speculatable", "speculatable:constant-divisor", "speculatable:on-tensors"}
_NO_READS = {"pure", "no-effects", "recursive-effects"}
# From the specifications: the claims that are false of an op. Any other promises no more than is
# true, as "reads:memory" does of an op that reads nothing.
FALSE_CLAIMS = {
    r"urem|udiv|arith\.remui": _SPECULATES | {"commutative"},
    r"sdiv|srem|arith\.floordivsi": _SPECULATES | {"speculatable:nonzero-divisor", "commutative"},
    r"shl|lshr|ashr|sub|vector\.\w*reduction|linalg\.index|toy\.\w+": {"commutative"},
    r"vector\.mask": {"pure", "no-effects", "reads:memory", "writes:memory", "commutative"},
    r"toy\.first": _NO_READS,
    r".*": {"allocates"},
}


def adds_a_behavior(source, target, inputs, semantics):
    """By listing what each side does, where a check would search for a witness."""
    old, new = (side.behaviors(inputs, semantics=semantics) for side in (source, target))
    assert old.is_exact and new.is_exact
    return any(not all(map(old[each].allows, new[tuple(each.values())])) for each in old)


def is_wrong(source, target, inputs, semantics):
    """Callers, callees and wide numbers are too many to list, so those go to the solver."""
    if re.search(r"ptr|i32|index\b|\?x|declare void @[^p]", source.text + target.text):
        report = ukernel.check(source, target, inputs=inputs, semantics=semantics, engine="solve")
        return report.verdict == "wrong"
    return adds_a_behavior(source, target, inputs, semantics)


def same_prediction(task, mutant):
    """The same lines, but for the sign with which a number is written."""
    size = 1 << max(map(int, re.findall(r"(?:[ x]i|OpTypeInt )(\d)\b", task.given)), default=32)

    def lines(text):
        text = re.sub(r"-?\d+", lambda number: str(int(number[0]) % size), text)
        return set(re.split(r"\n|, (?:or |and )?(?=returns|undefined)", text.strip()))

    return lines(mutant) == lines(task.answer)


def true_claims(task, mutant):
    declared = [line.split("=") for line in mutant.split()]
    has_ub = "division=poison" not in task.semantics
    for op, claims in declared:
        false = set().union(*(FALSE_CLAIMS[ops] for ops in FALSE_CLAIMS if re.fullmatch(ops, op)))
        if op.startswith("toy."):
            body = task.dialect.split(f'"{op}"')[1].split("@ukernel")[0]
            false |= _SPECULATES if "ub_if" in body else _NO_READS if "buffer[" in body else set()
        if set(claims.split("+")) & (false if has_ub else false - _SPECULATES):
            return False
    needed = {"linalg.index": "tied", "vector.mask": "isolated"}
    return all(needed.get(op, "") in dict(declared).get(op, "") for op in task.ops)


def avoids_what_is_banned(task, text):
    """The conditions as the learner reads them, looked for in the text."""
    question = task._question()
    banned = re.findall(
        r"`([\w.]+)`", "".join(re.findall(r"contain no ((?:`\S+`,? ?(?:or )?)+)", question))
    )
    banned += [r"br i1", "switch", r"scf\.\w+"] * ("not branch" in question)
    banned += ["call", "FunctionCall"] * ("make no call" in question)
    return not any(re.search(rf"(?<![%\w.]){word}\b", text) for word in banned)


def has_ub_in_c(task, mutant):
    """In the IR that clang makes for anyone, an overflow shows as poison."""
    limits = {"INT_MAX": 2**31 - 1, "INT_MIN": -(2**31)}
    input = eval(f"dict({mutant.replace('%', '')})", limits)
    (found,) = ukernel.compile_c(task.given).behaviors(input).values()
    return bool(re.search("poison|undefined behavior", repr(found)))


def same_guards(task, mutant):
    """Two guards of opposite signs exclude each other, and neither can fire for a bonus of 0."""

    def lines(text):
        text = text.replace("bonus > -1", "bonus > 0").replace("bonus < 1", "bonus < 0")
        each = text.split("\n")
        return sorted(each), [line for line in each if "if (bonus" not in line]

    return lines(mutant) == lines(task.answer)


def is_really_right(task, mutant):
    semantics = task.semantics
    match task:
        case PredictBehaviors():
            return same_prediction(task, mutant)
        case FindUndefinedInput():
            return has_ub_in_c(task, mutant)
        case RepairC():
            return same_guards(task, mutant)
        case FindInput():
            pair = ukernel.parse(task.given)
            return is_wrong(pair["src"], pair["tgt"], mutant, semantics)
        case Repair():
            source, target = ukernel.parse(task.given)["src"], ukernel.parse(mutant)
            is_right = not is_wrong(source, target, task.inputs, semantics)
            return is_right and avoids_what_is_banned(task, mutant)
        case ChooseTraits():
            return true_claims(task, mutant)
        case ExposePass():
            source = ukernel.parse(mutant)
            is_exposed = is_wrong(source, source.apply(task.suspect), None, semantics)
            return is_exposed and avoids_what_is_banned(task, mutant)
        case BreakRule():
            source = ukernel.parse(mutant)
            after, by_zero = source.apply(task.passes).text, r"(?m)[us](?:div|rem) .*, 0$"
            is_defined = "undefined behavior" not in str(source.behaviors().to_dict())
            return is_defined and re.search(by_zero, after) and not re.search(by_zero, mutant)
        case WritePass() | DefineOp():
            return any(re.search(sign, mutant) for sign in RIGHT_IN_PYTHON.get(task.id, ()))
    return False


def undeserved(task, passes):
    mutants = mutants_of(task)
    assert mutants
    count = SAMPLE or (1 if isinstance(task, WritePass | ChooseTraits) else 6)
    sample = Random(task.id).sample(mutants, min(count, len(mutants)))
    with with_only(task.dialect):
        return [each for each in sample if passes(each) and not is_really_right(task, each)]


@pytest.mark.parametrize("id", EXERCISES)
def test_an_exercise_takes_no_wrong_mutant(id):
    task = EXERCISES[id]
    assert undeserved(task, lambda answer: task.check(answer).grade == "right") == []


@pytest.mark.parametrize("id", TEMPLATES)
def test_a_problem_takes_no_wrong_mutant(id):
    values = {name: choices[0] for name, choices in TEMPLATES[id]["vary"].items()}
    fields = {name: _fill(text, values) for name, text in TEMPLATES[id].items() if name != "vary"}
    problem = Problem.of(fields | {"id": id})
    with with_only(problem.dialect):
        problem = replace(problem, answer=problem.answer or _solve(problem))
    assert undeserved(problem.exercise(), lambda answer: mark(problem, answer).share == 1) == []


@pytest.mark.parametrize(
    ("id", "change"),
    [
        ("repair-rounding", {"inputs": "no-undef"}),
        ("repair-select-to-or", {"inputs": "no-poison"}),
    ],
)
def test_the_mutants_expose_a_check_that_is_too_lenient(id, change):
    task = EXERCISES[id]
    lenient = replace(task, **change)
    passing = (each for each in mutants_of(task) if lenient.check(each).grade == "right")
    assert any(not is_really_right(task, each) for each in passing)


def edited(id, old, new):
    assert old in EXERCISES[id].answer
    return id, EXERCISES[id].answer.replace(old, new)


# It skips the guard for one large index.
SKIPS = """%odd = arith.constant 100 : index
  %usual = arith.cmpi ne, %i, %odd : index
  %some = arith.cmpi sgt, %n, %zero : i2
  %runs = arith.andi %some, %usual : i1"""
LOOP = """spirv.Branch ^again
^again:
  %no = spirv.Constant false
  spirv.BranchConditional %no, ^again, ^done
^done:
  spirv.ReturnValue %r : i8"""
CALL = """spirv.func @f() -> i8 "None" {
  %u = spirv.Undef : i8
  %r = spirv.FunctionCall @twice(%u) : (i8) -> i8
  spirv.ReturnValue %r : i8
}
spirv.func @twice(%x: i8) -> i8 "None" {
  %r = spirv.ISub %x, %x : i8
  spirv.ReturnValue %r : i8
}"""
CLAMPED = EXERCISES["repair-slice-check"].given.replace(
    "%s = tensor.extract_slice %row[%i]",
    """%last = arith.constant 3 : index
  %near = arith.minui %i, %last : index
  %s = tensor.extract_slice %row[%near]""",
)


@pytest.mark.parametrize(
    ("id", "answer", "reason"),
    [
        (*edited("write-zero-divisor-to-poison", '"sdiv" | "urem" | ', ""), "sdiv_by_zero"),
        (*edited("write-remainder-mask", "k.bit_count() == 1", "k in (4, 8)"), "must compute"),
        (*edited("write-triple", "(3))):", "(3))) if x.type.width == 4:"), "must compute"),
        (*edited("write-licm", "if is_safe", 'if op.meaning in ("mul", "xor")'), "must keep no"),
        (*edited("repair-hoisted-guard", "%runs = arith.cmpi sgt, %n, %zero : i2", SKIPS), "%i = "),
        (*edited("expose-one-use", "spirv.ReturnValue %r : i8", LOOP), "have no loop"),
        ("expose-one-use", CALL, "make no call"),
        ("repair-slice-check", CLAMPED, "abort wherever"),
    ],
)
def test_each_condition_of_a_task_is_checked(id, answer, reason):
    feedback = EXERCISES[id].check(answer)
    assert feedback.grade == "wrong" and reason in feedback.reason, feedback.reason
