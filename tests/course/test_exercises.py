"""Every exercise takes right answers, however written, and refuses wrong ones with a reason."""

import re
from dataclasses import replace
from itertools import pairwise

import pytest

import ukernel
from ukernel.course import exercise
from ukernel.course.catalog import EXERCISES
from ukernel.course.find_fault import FindInput
from ukernel.course.predict import PredictBehaviors
from ukernel.course.python_code import with_only
from ukernel.course.repair import Repair


def ids_of(kind):
    return [id for id, each in EXERCISES.items() if isinstance(each, kind)]


def edited(id, old, new):
    answer = exercise(id).answer
    assert old in answer
    return answer.replace(old, new)


def with_body(id, body):
    header = exercise(id).starter.split("\n")[0]
    return f"{header}\n{body}\n}}"


# For each exercise, a mistake that a learner could well make, and what they must be told.
MISTAKES = {
    "c-input-padding": ("size = INT_MAX - 7", "has no UB. It returns 2147483640"),
    "c-line-checksum": ("line 9", "not on line 9"),
    "c-input-shared-bill": ("bill = 1, guests = 0", "has no UB"),
    "c-repair-late-test": (edited("c-repair-late-test", "<= 0", "< 0"), "A right one returns 0"),
    "c-repair-capped-sum": (edited("c-repair-capped-sum", "bonus < 0 && ", ""), "still has UB"),
    "predict-unspecified-remainder": ("returns one of {0..7}", "No execution does this"),
    "break-lowered-distance": ("a = 0, b = 128", "the source allows"),
    "traits-own-ops": ("toy.scale=pure toy.first=no-effects", "it reads %buffer"),
    "repair-lowered-share": (
        edited("repair-lowered-share", "maxui %some", "maxui %people"),
        "%people = poison",
    ),
    "define-ceiling-division": (
        edited("define-ceiling-division", "poison_if", "ub_if"),
        "A trait is false",
    ),
    "define-nearest-element": (
        edited("define-nearest-element", "i < len(v)", "i <= len(v)"),
        "out of bounds",
    ),
    "predict-unguarded-loop": ("returns", "No execution does this"),
    "break-narrow-tally": ("n = 255", "the source allows"),
    "break-widened-counter": ("start = -1", "the source allows"),
    "repair-hoisted-share": (
        edited("repair-hoisted-share", "ne i32 %n, 0", "ugt i32 %n, 1"),
        "%n = 1",
    ),
    "predict-past-the-end": ("4, 5, 6 or UB", "A compiler could settle on this: returns 6"),
    "break-reordered-load": ("p = &p[0], q = &p[0]", "the source allows"),
    "break-hidden-write": ("@count = 5, @count after tick#1 = 6", "the source allows"),
    "repair-forwarded-stores": (
        edited("repair-forwarded-stores", "load i8, ptr %p", "load i8, ptr %q"),
        "can only return",
    ),
    "repair-added-store": (edited("repair-added-store", "ptr %spare\n", "ptr null\n"), "null"),
    "predict-lanes-in-arms": ("returns (9 | 9 | 9 | 9)", "No execution does this"),
    "predict-lanes-in-a-loop": ("6, 6, 6, 6", "No execution does this"),
    "break-sunk-sum": ("x = 9", "the source allows"),
    "break-frozen-condition": ("a = true, b = poison", "the source allows"),
    "repair-merged-sums": (edited("repair-merged-sums", "%id, i4 0", "%id, i4 1"), "%x = 1"),
    "predict-phi": ("returns 11", "No execution does this: returns 11"),
    "break-halving": ("x = 7", "the source allows"),
    "predict-mask": ("0..5", "No execution does this: returns 2"),
    "predict-two-prints": ("print(one of {0, 2}), print(one of {1, 3})", "print(0), print(1)"),
    "repair-dropped-pick": (edited("repair-dropped-pick", "%x, 3", "%x, 6"), "%x = 0"),
    "break-round-up": ("x = 15", "the source allows"),
    "repair-round-up": (edited("repair-round-up", "%x, 3", "%x, 0"), "%x = 1"),
    "predict-undef-sum": ("any of {0, 2, 8, 10}", "leaves more open"),
    "predict-half-frozen": ("any of {0, 1, 4, 5}", "wrong form"),
    "repair-double": (edited("repair-double", "%f, %f", "%f, %x"), "%x = undef"),
    "break-and-by-sum": ("x = undef, y = undef", "the source allows"),
    "repair-and-by-sum": (edited("repair-and-by-sum", "%a, %b", "%a, %y"), "%y = undef"),
    "predict-masked-overflow": ("undefined behavior", "No execution does this"),
    "predict-frozen-divisor": ("4, 6, 12", "more behaviors"),
    "break-reassociation": ("a = 1, b = 7, c = 1", "the source allows"),
    "repair-select-to-or": (
        with_body("repair-select-to-or", "%o = or i1 %a, %b\n%r = freeze i1 %o\nret i1 %r"),
        "%b = poison",
    ),
    "repair-guarded-division": (
        edited("repair-guarded-division", "select i1 %ok, i3 %d, i3 1", "or i3 %d, 1"),
        "%d = 2",
    ),
    "predict-dominators": ("entry, a, b, c, e", "entry → a → b → d → e avoids c"),
    "predict-frontier": ("e", "b strictly dominates e"),
    "predict-phis-together": ("4", "No execution does this: returns 4"),
    "repair-missing-phi": (edited("repair-missing-phi", "[ %x,", "[ %minus,"), "not valid IR"),
    "break-hoisted-division": ("n = 1, d = 0", "the source allows"),
    "repair-hoisted-division": (edited("repair-hoisted-division", "%n, 0", "%d, 9"), "%d = "),
    "predict-unused-division": ("print(1), print(2), then returns", "A compiler could settle"),
    "break-signed-divisor": ("flip = true, x = -8", "the source allows"),
    "traits-unused-ops": ("urem=pure\nshl=pure", "A declaration is false: urem"),
    "traits-constant-divisors": (
        edited("traits-constant-divisors", "nonzero-divisor", "safe-divisor"),
        "too modest",
    ),
    "traits-poison-division": ("udiv=speculatable", "too modest"),
    "predict-lenient-branches": ("1, 3", "more behaviors"),
    "break-select-as-arithmetic": ("x = 6", "the source allows"),
    "break-merged-tests": ("a = true, b = poison", "the source allows"),
    "repair-merged-tests": (
        edited(
            "repair-merged-tests",
            "%both = select i1 %a, i1 %b, i1 false",
            "%and = and i1 %a, %b\n%both = freeze i1 %and",
        ),
        "%b = poison",
    ),
    "repair-unswitched-select": (
        edited("repair-unswitched-select", "freeze i1 %fast", "or i1 %fast, false"),
        "%fast = poison",
    ),
    "repair-lenient-guard": (edited("repair-lenient-guard", "ne i2 %f", "ne i2 %k"), "%k = poison"),
    "predict-inner-index": ("returns 6", "No execution does this: returns 6"),
    "break-masked-maximum": ("x = 5, y = 2, both = false", "the source allows"),
    "repair-masked-product": (edited("repair-masked-product", "dense<1>", "dense<0>"), "%on = "),
    "traits-index": ("linalg.index=reads:loop+speculatable", "too modest"),
    "traits-mask": ("vector.reduction=pure+tied\nvector.mask=recursive-effects", "is false"),
    "expose-patched-cse": (
        exercise("expose-patched-cse").starter.replace("<add>", "<mul>"),
        "but rightly",
    ),
    "predict-written-undef": ("any of {0, 4}", "compiler could settle"),
    "predict-read-undef": ("one of {0, 2, 4}", "No execution does this: returns 2"),
    "break-modulo-as-remainder": ("x = -6, n = 3", "the source allows"),
    "expose-one-use": (edited("expose-one-use", "%n, %n", "%n, %u"), "%u has 2 uses"),
    "repair-written-division": (edited("repair-written-division", "%one %d", "%d %one"), "%d = "),
    "predict-exact-error": ("print(7), print(5), then returns", "No execution does this"),
    "predict-zero-stride": ("returns, leaving row[] = [2, 5]", "No execution does this"),
    "break-unrelated-witness": ("a = [1, 2], b = [1], c = [1, 2]", "the source allows"),
    "repair-peak-memory": (exercise("repair-peak-memory").given, "Its peak is 32 bytes"),
    "repair-hoisted-guard": (edited("repair-hoisted-guard", "sgt", "ne"), "can abort"),
    "predict-late-overrun": ("print(1), print(2), then UB", "A compiler could settle"),
    "break-hoisted-assertion": ("go = true, at = 3", "the source allows"),
    "repair-slice-check": (edited("repair-slice-check", "cmpi ule", "cmpi ult"), "%at = 3"),
    "break-rule-zero-divisor": (
        edited("break-rule-zero-divisor", "br i1 %nonzero", "br i1 true"),
        "broken already",
    ),
    "write-zero-divisor-to-poison": (
        edited(
            "write-zero-divisor-to-poison",
            "(_, Constant(0))",
            "(Constant(0), _) | (_, Constant(0))",
        ),
        "miscompiles @zero_above",
    ),
    "write-remainder-mask": (
        edited("write-remainder-mask", "k.bit_count() == 1", "k % 2 == 0"),
        "miscompiles @by_six",
    ),
    "write-triple": (edited("write-triple", "build.freeze(x)", "x"), "miscompiles"),
    "write-licm": (
        edited("write-licm", "function.is_speculatable(op)", "not op.is_terminator"),
        "miscompiles @divides",
    ),
    "expose-shifts": (edited("expose-shifts", "sdiv", "udiv"), "but rightly"),
    "expose-comparisons": (edited("expose-comparisons", " nuw", ""), "nothing to change"),
    "expose-sinking": (edited("expose-sinking", "freeze i2 %x", "add i2 %x, 1"), "but rightly"),
    "repair-merged-constants": (edited("repair-merged-constants", "-11", "11"), "can only return"),
    "repair-pushed-freeze": (edited("repair-pushed-freeze", "shl", "shl nsw"), "return poison"),
    "repair-moved-constant": (edited("repair-moved-constant", "slt", "ult"), "%position = -1"),
    "repair-speculated-call": (
        edited("repair-speculated-call", "(i4 %reading", "(i4 noundef %reading"),
        "%reading = poison",
    ),
    "repair-rounding": (edited("repair-rounding", "sub i5 %fixed", "sub i5 %n"), "%n = undef"),
    "repair-compared-difference": (
        edited("repair-compared-difference", "ne(", "sgt("),
        "%need = 1",
    ),
    "repair-ceiling-division": (
        edited("repair-ceiling-division", "divsi %n", "floordivsi %n"),
        "%n = -1",
    ),
    "repair-merged-allocations": (
        edited("repair-merged-allocations", "load %left", "load %right"),
        "can only return",
    ),
    "repair-speculated-load": (
        edited("repair-speculated-load", "ptr %link\n  br", "ptr %link, !dereferenceable !0\n  br")
        + "\n!0 = !{i64 1}",
        "%present = false",
    ),
    "repair-shuffled-divisor": (
        edited("repair-shuffled-divisor", "<i32 1, i32 0>", "<i32 1, i32 2>"),
        "undefined behavior",
    ),
    "repair-dropped-transpose": (
        edited("repair-dropped-transpose", "0, 2, 1, 3", "3, 1, 2, 0"),
        "can only return",
    ),
    "repair-partial-write": (
        edited("repair-partial-write", "%row[1]", "%row[0]"),
        "can only return",
    ),
}

OTHER_RIGHT_ANSWERS = [
    ("define-ceiling-division", edited("define-ceiling-division", "poison_if", "unspecified_if")),
    (
        "define-nearest-element",
        edited(
            "define-nearest-element",
            "v[m.choose(i < len(v), i, last)]",
            "m.choose(i > last, v[-1], v[i % len(v)])",
        ),
    ),
    ("predict-phi", "5"),
    ("predict-mask", "{5, 4, 1, 0}"),
    ("predict-mask", "0 1 4 5"),
    ("predict-mask", "; the two bits\nReturns 0..1\nreturn 4 or 0b101"),
    ("predict-mask", "returns one of 0b0?0?"),
    ("predict-two-prints", "print(2) print(1); print(0), print(3)"),
    ("predict-undef-sum", "returns undef: any of {0..2, 4..6, 8..10}"),
    ("predict-half-frozen", "any of {4, 5}, any of {0, 1}"),
    ("predict-masked-overflow", "☠ poison"),
    ("predict-frozen-divisor", "4, 6, 12 and UB"),
    ("predict-frozen-divisor", "{12, 6, 4, UB}"),
    ("predict-frozen-divisor", "-4 or 6 or 4 or undefined behavior"),
    ("predict-dominators", "{%e, %b, %a and %entry}"),
    ("break-halving", "15"),
    ("break-merged-tests", "b = poison, a = 0"),
    ("traits-unused-ops", "; safe\nshl = no-effects + speculatable, urem=no-effects"),
    ("traits-unused-ops", "urem=no-effects+speculatable:nonzero-divisor shl=pure"),
    ("expose-comparisons", edited("expose-comparisons", "nuw", "nsw").replace("sgt", "ugt")),
    (
        "expose-shifts",
        """func.func @g(%x: i8) -> i8 {
          %two = arith.constant 2 : i8
          %r = arith.divsi %x, %two : i8
          return %r : i8
        }""",
    ),
    (
        "write-triple",
        edited("write-triple", "add(build.shl(frozen, 1)", "add(build.add(frozen, frozen)"),
    ),
    (
        "repair-merged-tests",
        edited(
            "repair-merged-tests",
            "%both = select i1 %a, i1 %b, i1 false",
            "%f = freeze i1 %b\n%both = and i1 %a, %f",
        ),
    ),
    ("break-round-up", "%x = 0"),
    ("break-and-by-sum", "y = undef\nx = 5"),
    ("break-and-by-sum", "x = {0,1}, y = 0"),
    ("break-reassociation", "(1, -8, -1)"),
    ("repair-dropped-pick", "define i4 @f(i4 %y) {\n%r = sub i4 %y, -7\nret i4 %r\n}"),
    (
        "repair-dropped-pick",
        """func.func @tgt(%x: i4) -> i4 {
          %one = arith.constant 1 : i4
          %r = arith.addi %x, %one : i4
          return %r : i4
        }""",
    ),
    ("repair-double", f"{exercise('repair-double').given}\n{exercise('repair-double').answer}"),
    (
        "repair-hoisted-division",
        with_body(
            "repair-hoisted-division",
            """%zero = icmp eq i3 %d, 0
            %safe = select i1 %zero, i3 1, i3 %d
            %q = udiv i3 6, %safe
            %r = mul i3 %q, %n
            ret i3 %r""",
        ),
    ),
]


@pytest.mark.parametrize("id", EXERCISES)
def test_the_solution_is_right(id):
    feedback = exercise(id).check(exercise(id).answer)
    assert feedback.grade == "right"
    assert feedback.read_as and "Read as: " in repr(feedback)


@pytest.mark.parametrize(("id", "answer"), OTHER_RIGHT_ANSWERS)
def test_another_answer_or_spelling_is_right(id, answer):
    feedback = exercise(id).check(answer)
    assert feedback.grade == "right", feedback.reason


@pytest.mark.parametrize("id", EXERCISES)
def test_the_starter_and_a_blank_are_unanswered(id):
    task = exercise(id)
    assert task.check(f"\n{task.starter}\n").grade == "unanswered"
    assert task.check("; later\n").grade == "unanswered"


@pytest.mark.parametrize("id", EXERCISES)
def test_a_plausible_mistake_gets_a_reason_and_not_the_solution(id):
    task, (mistake, reason) = exercise(id), MISTAKES[id]
    feedback = task.check(mistake)
    assert feedback.grade == "wrong"
    assert reason in feedback.reason
    shown = " ".join(repr(feedback).split())
    assert " ".join(task.answer.split()) not in shown
    assert " ".join(task.explanation.replace("`", "").split()) not in shown


@pytest.mark.parametrize("id", EXERCISES)
@pytest.mark.parametrize("nonsense", ["<b>what</b>", "1..", "{", "x = = 3", "any of {}", "?!"])
def test_nonsense_is_unreadable_and_raises_nothing(id, nonsense):
    feedback = exercise(id).check(nonsense)
    assert (feedback.grade, feedback.read_as) == ("unreadable", "")
    assert "<b>" not in feedback._repr_html_()


@pytest.mark.parametrize("id", ids_of(PredictBehaviors))
def test_a_prediction_may_be_copied_from_the_view(id):
    task = exercise(id)
    with with_only(task.dialect):
        program = ukernel.parse(task.given)
    found = program.behaviors(task.input, semantics=task.semantics)[task.input]
    _heading, *lines = repr(found).split("\n\n")[-1].split("\n")
    assert task.check("\n".join(lines)).grade == "right"


@pytest.mark.parametrize("id", ids_of(Repair))
def test_a_repair_cannot_be_dodged(id):
    task = exercise(id)
    copy = task.given.replace("@src", "@tgt")
    dodges = {
        "the starter, reworded": re.sub(r"(?<=[@%])tgt", "mine", task.starter),
        "the source": task.given,
        "a copy of the source": copy,
        "other types": re.sub(r"(?:\b|(?<=x))i[2-68]\b|(?<=define )i1", "i7", task.answer).replace(
            "OpTypeInt 8", "OpTypeInt 16"
        ),
    }
    if dodges["other types"] == task.answer:
        dodges["other types"] = task.answer.replace("i32", "i7")
    if task.given.startswith("define"):
        dodges |= {
            "always UB": with_body(id, "unreachable"),
            "always poison": with_body(id, f"ret {task.given.split()[1]} poison"),
            "endless": with_body(id, "br label %spin\nspin:\nbr label %spin"),
            "another argument": task.answer.replace("@tgt(", "@tgt(i1 %extra, "),
            "a promise about arguments": re.sub(
                r"(?<=[(,] )(i\d) %(?=.*\{)|(?<=\()(i\d) %",
                r"\1\2 noundef %",
                task.starter.replace("@tgt", "@mine"),
            ),
        }
    grades = {name: task.check(text).grade for name, text in dodges.items()}
    # A change of types may leave no valid program.
    assert set(grades.values()) <= {"wrong", "unreadable"}, grades
    assert grades["the source"] == grades["the starter, reworded"] == "wrong"


def test_no_repair_answers_the_exercise_before_it():
    follow_ups = [
        task
        for before, task in pairwise(EXERCISES.values())
        if isinstance(before, FindInput) and isinstance(task, Repair) and task.given in before.given
    ]
    assert len(follow_ups) >= 4
    for task in follow_ups:
        assert "<details" not in task.check(task.starter)._repr_html_(), task.id
    alone = exercise("repair-double")
    assert "<details" in alone.check(alone.starter)._repr_html_()


def test_a_banned_op_cannot_hide_in_a_callee():
    task = exercise("repair-double")
    hidden = task.given + "\n" + with_body(task.id, "%r = call i4 @src(i4 %x)\nret i4 %r")
    assert task.check(hidden).reason == "Keep the whole answer in one function."


@pytest.mark.parametrize(
    ("id", "answer"), [("break-halving", "x = undef"), ("break-and-by-sum", "x = poison, y = 0")]
)
def test_an_input_outside_the_exercise_is_refused(id, answer):
    feedback = exercise(id).check(answer)
    assert feedback.grade == "wrong"
    assert "only ranges over" in feedback.reason


def test_what_the_interpreter_cannot_tell_is_undecided():
    answer = with_body("repair-double", "%v = va_arg ptr null, i8\nret i4 0")
    feedback = exercise("repair-double").check(answer)
    assert feedback.grade == "undecided"
    assert "Try a simpler answer" in feedback.reason and "--effort" not in feedback.reason


def test_a_check_uses_the_semantics_that_it_pins():
    frozen = replace(exercise("predict-undef-sum"), semantics="undef=frozen")
    assert "frozen" in frozen.statement
    assert frozen.check("one of {0, 2, 8, 10}").grade == "right"
    assert frozen.check(frozen.answer).grade == "wrong"


@pytest.mark.parametrize("id", EXERCISES)
def test_hints_come_one_at_a_time_and_stop_short_of_the_solution(id):
    task = exercise(id)
    assert "Hint 2" not in repr(task.hint(1))
    assert "Hint 2" in repr(task.hint(2))
    assert task.answer not in repr(task.hint(99))
    assert task.answer.split("\n")[0] in repr(task.solution())


def test_feedback_is_not_a_truth_value():
    with pytest.raises(ukernel.InvalidRequest, match="five grades"):
        bool(exercise("predict-mask").check("0"))


def test_a_misspelled_id_suggests_the_nearest():
    with pytest.raises(ukernel.InvalidRequest, match="Did you mean predict-mask"):
        exercise("predict-masks")
