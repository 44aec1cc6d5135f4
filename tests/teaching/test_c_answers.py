"""A student's C is compiled where it can read none of the test's own files, and cannot run wild."""

from contextlib import closing
from dataclasses import replace
from functools import cache, partial

import pytest

from teaching_guide import can_isolate
from ukernel.frontends import clang
from ukernel.ir.errors import InvalidRequest
from ukernel.teaching.compiler import run_isolated_clang
from ukernel.teaching.grader import Grader
from ukernel.teaching.marking import mark
from ukernel.teaching.problem import to_json
from ukernel.teaching.variants import BUILT_IN, read_templates, variant
from ukernel.teaching.worker import why_not_isolated

(FILE,) = (file for file in BUILT_IN if file.name == "13-c.toml")
TEMPLATES = read_templates(FILE)
WINDOW = TEMPLATES["a-window-that-fits"]
ISOLATED = partial(run_isolated_clang, seconds=60)
BOMB = "#define A0 x x x x\n" + "".join(f"#define A{n + 1} {f'A{n} ' * 4}\n" for n in range(30))


@cache
def window():
    return variant("window", WINDOW, {"header": 8})


@pytest.fixture
def isolation():
    if not can_isolate():
        pytest.skip(why_not_isolated())


@pytest.mark.parametrize(
    "reading", ['#include "{}"\n', "#include <{}>\n", 'char all[] = {{\n#embed "{}"\n}};\n']
)
def test_an_answer_reads_no_file(reading, isolation, tmp_path):
    (secret := tmp_path / "solution.h").write_text("int the_secret;")
    answer = reading.format(secret) + window().answer
    if "embed" not in reading:
        assert mark(window(), answer).share == 1
    feedback = mark(window(), answer, clang=ISOLATED).feedback
    assert feedback.grade == "unreadable" and "the_secret" not in repr(feedback)


def test_assembly_is_never_assembled(isolation, tmp_path):
    (secret := tmp_path / "solution").write_text("the_secret")
    answer = f'__asm__(".incbin \\"{secret}\\"");\n{window().answer}'
    feedback = mark(window(), answer, clang=ISOLATED).feedback
    assert "assembly" in feedback.reason and "the_secret" not in repr(feedback)


@pytest.mark.parametrize(
    ("costly", "seconds", "reason"),
    [
        (f"#define x\n{BOMB}A30\n", 1, "stopped after 1 seconds"),
        ("char big[1 << 30] = {[0 ... (1 << 30) - 1] = 1};\n", 60, "out of memory"),
    ],
    ids=["time", "memory"],
)
def test_an_answer_that_exhausts_clang_is_left_to_a_person(costly, seconds, reason, isolation):
    limited = partial(run_isolated_clang, seconds=seconds)
    given = mark(window(), costly + window().answer, clang=limited)
    assert given.share is None and reason in given.feedback.reason


def test_the_grader_isolates_clang_and_needs_only_the_hidden_test(isolation, tmp_path):
    (secret := tmp_path / "solution.h").write_text(window().answer)
    stored = replace(window(), answer="")
    answers = [f"#include <limits.h>\n{window().answer}", f'#include "{secret}"\nint x;']
    with closing(Grader(seconds=60, trusted=False)) as grader:
        assert [grader._result(stored, each).share for each in answers] == [1, None]
    assert "(long)" not in to_json([window().public])


def test_with_no_compiler_an_answer_is_left_to_a_person(monkeypatch):
    problem = window()
    monkeypatch.setattr(clang, "_candidates", tuple)
    given = mark(problem, problem.answer, clang=ISOLATED)
    assert given.share is None and "needs a C compiler" in given.feedback.reason


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (WINDOW["answer"].replace("(long)", ""), "its own answer is wrong"),
        (WINDOW["answer"].replace("<=", "<"), "not proved to keep the meaning"),
    ],
)
def test_an_instructors_own_answer_is_checked(answer, complaint):
    with pytest.raises(InvalidRequest, match=complaint):
        variant("window", WINDOW | {"answer": answer}, {"header": 8})


def test_the_line_at_fault_differs_between_variants():
    template = TEMPLATES["first-to-go-wrong"]
    rows = template["vary"]["row"][:4]
    answers = [variant("p", template, {"row": row, "first": 6}).answer for row in rows]
    assert answers == ["line 6", "line 8", "line 9", "line 10"]
