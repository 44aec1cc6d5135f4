"""Predictions, breaking inputs and repairs, on vectors, tensors, pointers and floats."""

import pytest

import ukernel
from ukernel.course.find_fault import FindInput
from ukernel.course.goals import without
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import Repair

PROSE = {"id": "sample", "task": "Try.", "hints": [], "answer": "", "explanation": ""}

# A program and its input; then right answers, and wrong ones with what they must be told.
PREDICTIONS = {
    "vector": (
        """define <3 x i2> @f(<3 x i2> %x) {
          %r = add nuw <3 x i2> %x, <i2 1, i2 1, i2 0>
          ret <3 x i2> %r
        }""",
        "x=[1,3,undef]",
        ["returns <2, poison, any i2>", "[2, poison, undef]", "<2, poison, any of {0..3}>"],
        {"<2, 0, undef>": "leaves more open", "2": "in brackets", "<2, poison>": "No execution"},
    ),
    "frozen lane": (
        """define <2 x i1> @f() {
          %r = freeze <2 x i1> <i1 true, i1 poison>
          ret <2 x i1> %r
        }""",
        "",
        ["<true, one of {false, true}>", "<1, 0> or <1, 1>"],
        {"<1, 0>": "more behaviors", "<1, undef>": "wrong form"},
    ),
    "tensor": (
        """func.func @f(%t: tensor<?x?xi4>) -> (tensor<?x?xi4>, i1) {
          %r = arith.addi %t, %t : tensor<?x?xi4>
          %true = arith.constant true
          return %r, %true : tensor<?x?xi4>, i1
        }""",
        "t=[[1,2],[3,4]]",
        ["returns [[2, 4], [6, 8]], true"],
        {
            "[[2, 4, 6, 8]], true": "No execution does this: returns [[2, 4, 6, 8]]",
            "[[2, 4], [6]], true": "differ in length",
            "[[2, 4]]": "returns 2 values, not 1",
        },
    ),
    "float": (
        """define float @f(float %x) {
          %r = fadd nsz float %x, 0.0
          ret float %r
        }""",
        "x=0.0",
        ["0.0, -0.0", "returns 0 or returns -0.0", "one of {-0.0, 0.0}"],
        {"0.0": "more behaviors", "nan": "does this: returns nan", "zero": "not understood"},
    ),
    "computed nan": (
        """define float @f(float %x) {
          %r = fdiv float %x, 0.0
          ret float %r
        }""",
        "x=0.0",
        ["returns nan", "returns ±nan", "nan, -nan"],
        {"-nan": "more behaviors", "inf": "does this: returns inf"},
    ),
    "uninitialized float": (
        """define float @f() {
          %p = alloca float
          %r = load float, ptr %p
          ret float %r
        }""",
        "",
        ["undef", "returns any f32"],
        {"1.5": "A compiler could settle on this: returns 1.5", "poison": "No execution"},
    ),
    "pointer": (
        """define ptr @f(ptr %p) {
          store i8 7, ptr %p
          %next = getelementptr i8, ptr %p, i64 1
          ret ptr %next
        }""",
        "p=&p[0] p[]=[1,2]",
        ["returns &p[1], leaving p[] = [7, 2]", "&p[1] leaving %p = [7, 2]"],
        {
            "&p[1]": "leaving p[] = …",
            "null, leaving p = [7, 2]": "does this: returns null",
            "&p[1], leaving p = [7, 2] and q = [1]": "something in q",
        },
    ),
    "abort": (
        """func.func @f(%v: vector<2xi4>, %ok: i1) {
          vector.print %v : vector<2xi4>
          cf.assert %ok, "too long, or too short"
          return
        }""",
        "v=[1,2] ok=false",
        ['print(<1, 2>), then aborts with "too long, or too short"', "print([1, 2]), then aborts"],
        {"aborts": "No execution", "print(<1, 2>), then UB": "No execution"},
    ),
}


def prediction(name):
    given, input, _, _ = PREDICTIONS[name]
    return PredictBehaviors(given=given, input=input, **PROSE)


@pytest.mark.parametrize("name", PREDICTIONS)
def test_right_predictions(name):
    task = prediction(name)
    shown = map(str, ukernel.parse(task.given).behaviors(task.input)[task.input])
    for answer in [*PREDICTIONS[name][2], "\n".join(shown)]:
        assert task.check(answer).grade == "right", (answer, task.check(answer).reason)


@pytest.mark.parametrize("name", PREDICTIONS)
def test_wrong_predictions(name):
    nonsense = dict.fromkeys(["[", "]]", "[,]", "<>", "leaving", "leaving =", '"', "[[[1]]]"], "")
    for answer, reason in (PREDICTIONS[name][3] | nonsense).items():
        feedback = prediction(name).check(answer)
        assert reason in feedback.reason, (answer, feedback.reason)
        assert feedback.grade == ("wrong" if feedback.read_as else "unreadable")


FIRST = """
    func.func @src(%t: tensor<?xf32>, %x: f32) -> f32 {
      %c0 = arith.constant 0 : index
      %r = tensor.extract %t[%c0] : tensor<?xf32>
      return %r : f32
    }"""
LAST = """
    func.func @tgt(%t: tensor<?xf32>, %x: f32) -> f32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %size = tensor.dim %t, %c0 : tensor<?xf32>
      %last = arith.subi %size, %c1 : index
      %r = tensor.extract %t[%last] : tensor<?xf32>
      return %r : f32
    }"""
FORWARDED = """
    define i8 @src(ptr %p, ptr %q) {
      store i8 1, ptr %p
      store i8 2, ptr %q
      %r = load i8, ptr %p
      ret i8 %r
    }
    define i8 @tgt(ptr %p, ptr %q) {
      store i8 1, ptr %p
      store i8 2, ptr %q
      ret i8 1
    }"""


@pytest.mark.parametrize(
    ("given", "inputs", "answer", "grade", "reason"),
    [
        (FIRST + LAST, "all", "t = [1.5, 2, 3, 4, 5, 6.25], x = 0", "right", "6.25"),
        (FIRST + LAST, "all", "[1, 2], 0.5", "right", "2.0"),
        (FIRST + LAST, "x=1.5", "t = [1, poison]", "right", "poison"),
        (FIRST + LAST, "all", "t = [3, 3], x = 0", "wrong", "the source allows"),
        (FIRST + LAST, "all", "x = 0", "unreadable", "a value for %t"),
        (FIRST + LAST, "no-poison", "t = [1, poison], x = 0", "wrong", "only ranges over"),
        (FIRST + LAST, "t=[1],[1,2]", "t = [1, 3], x = 0", "wrong", "only ranges over"),
        (FORWARDED, "all", "p = &p[0], q = &p[0]", "right", "return 1"),
        (FORWARDED, "all", "p = &p[1], q = &p[1], p[] = [5, 6]", "right", "return 1"),
        (FORWARDED, "all", "p = &p[0], q = &q[0]", "wrong", "the source allows"),
        (FORWARDED, "all", "null, null", "wrong", "the source allows"),
    ],
)
def test_breaking_inputs(given, inputs, answer, grade, reason):
    feedback = FindInput(given=given, inputs=inputs, starter="?", **PROSE).check(answer)
    assert feedback.grade == grade and reason in feedback.reason, feedback.reason


def test_a_repair_of_a_dynamic_tensor_is_judged_on_the_inputs_that_it_names():
    goals = [without("tensor.dim")]
    task = Repair(given=FIRST, starter="?", goals=goals, inputs="t=[1],[1,2] x=0", **PROSE)
    assert task.check(LAST).grade == "wrong"
    assert task.check(FIRST.replace("@src", "@tgt")).grade == "right"


def test_an_answer_need_not_say_at_which_type_a_number_is_printed():
    given = """func.func @f() {
      %a = arith.constant 1 : i8
      %b = arith.constant 2 : i32
      vector.print %a : i8
      vector.print %b : i32
      return
    }"""
    task = PredictBehaviors(given=given, **PROSE)
    assert task.check("print(1), print(2), then returns").grade == "right"
    assert task.check("print(2), print(1), then returns").grade == "wrong"
