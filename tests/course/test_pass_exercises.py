"""What is special to choosing traits and to writing a pass."""

from dataclasses import replace

import pytest

from ukernel.course import exercise
from ukernel.teaching.problem import Problem
from ukernel.teaching.trial import hunts, run_isolated

MASK = exercise("write-remainder-mask")
HEAD = "@ukernel.rewrite\ndef mine(op, build):\n"


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("urem=default shl=default", "Spell out what urem declares"),
        ("urem=opaque+default shl=pure", "Spell out what urem declares"),
        ("mlir-22", "not mlir-22"),
        ("urem=no-effects", "too modest"),
        ("urem=no-effects shl=pure+commutative", "shl is declared commutative"),
        ("urem=pure+speculatable:nonzero-divisor shl=pure", "urem is declared speculatable"),
        ("urem=pure urem=no-effects+speculatable:safe-divisor shl=pure", "declared speculatable"),
        ("urem=pure+not-speculatable shl=pure", "cannot be declared both"),
        ("urem=allocates shl=pure", "gives no new object"),
    ],
)
def test_traits_must_be_spelled_out_true_and_on_the_tasks_ops(answer, reason):
    feedback = exercise("traits-unused-ops").check(answer)
    assert feedback.grade == "wrong"
    assert reason in feedback.reason


@pytest.mark.parametrize("id", ["traits-unused-ops", "traits-constant-divisors"])
def test_each_op_of_a_task_must_be_declared(id):
    task = exercise(id)
    for line in task.answer.splitlines():
        assert "too modest" in task.check(line).reason


@pytest.mark.parametrize("effects", ["pure", "no-effects", "reads:memory"])
def test_a_mask_cannot_disown_the_effects_of_the_op_inside_it(effects):
    task = exercise("traits-mask")
    assert (
        "any op inside it" in task.check(task.answer.replace("recursive-effects", effects)).reason
    )


def test_traits_are_audited_under_the_semantics_of_the_task():
    task = exercise("traits-poison-division")
    assert "A declaration is false" in replace(task, semantics="default").check(task.answer).reason


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (HEAD + "    return None", "must compute with nothing but"),
        (HEAD + "    return 0", "miscompiles @rests"),
        (HEAD + "    return op.operands[7]", "line 3: IndexError"),
        (HEAD + "    return 'x'", "returns a value, an int or None"),
        (HEAD + "    return build.op(op.meaning, *op.operands)", "never settles"),
        (HEAD + "return None", "line 3: IndentationError"),
        ("x = 1\ny = x / 0", "line 2: ZeroDivisionError"),
        ("raise SystemExit", "line 1: SystemExit"),
        (HEAD + "    raise SystemExit", "SystemExit"),
        ("@ukernel.rewrite\ndef mine(op):\n    pass", "def my_pass(op, build)"),
        ("def mine(op, build):\n    return None", "it defines none"),
        (HEAD + "    pass\n" + HEAD.replace("mine", "other") + "    pass", "it defines 2"),
    ],
)
def test_a_faulty_pass_gets_feedback_and_no_traceback(answer, reason):
    feedback = MASK.check(answer)
    is_no_pass = any(word in reason for word in ("Indentation", "my_pass", "it defines"))
    assert feedback.grade == ("unreadable" if is_no_pass else "wrong")
    assert reason in feedback.reason
    assert "Traceback" not in repr(feedback)


@pytest.mark.parametrize("answer", [HEAD + "    return alike(op)", "alike"])
def test_a_name_from_another_cell_is_explained(answer):
    assert "An answer sees nothing of the other cells" in MASK.check(answer).reason


def test_an_exception_quotes_the_learners_line():
    assert "return op.operands[7]" in repr(MASK.check(HEAD + "    return op.operands[7]"))


def test_the_hunt_catches_what_the_tasks_programs_and_traps_miss():
    also = '\n        case Op("udiv", (x, Constant(2))):\n            return x'
    assert MASK.check(MASK.answer + also).reason == "The pass miscompiles @f."


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("write-remainder-mask", "k.bit_count() == 1", "(k.bit_count() == 1 or k % 4 == 0)"),
        ("write-licm", "if is_safe and", 'if (is_safe or op.meaning == "load") and'),
        ("write-licm", "if is_safe and", 'if (is_safe or op.meaning == "store") and'),
    ],
)
def test_a_fault_that_no_trap_shows_is_found_here_and_by_the_grader(name, right, wrong):
    answer = exercise(name).answer.replace(right, wrong)
    assert replace(exercise(name), traps="").check(answer).reason == "The pass miscompiles @f."
    problem = Problem(id=name, lesson=12, kind="write", task="", given=exercise(name).given)
    with run_isolated(answer, seconds=60, trusted=True) as isolated:
        assert next(hunts(problem, isolated)).found


def test_a_print_is_heard_only_on_the_tasks_program(capsys):
    chatty = MASK.answer.replace("    match", "    print(op.meaning)\n    match")
    assert MASK.check(chatty.replace("k.bit_count() == 1", "k > 0")).grade == "wrong"
    printed = capsys.readouterr().out.split()
    assert "urem" in printed and "srem" not in printed and printed.count("urem") == 2
