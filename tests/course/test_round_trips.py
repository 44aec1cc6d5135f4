"""What a view shows of the lessons' programs reads back, as text and as copied from a page."""

import html
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

import nbformat
import pytest

import ukernel
from ukernel.course.catalog import EXERCISES
from ukernel.course.find_fault import FindInput
from ukernel.course.predict import PredictBehaviors
from ukernel.course.python_code import with_only
from ukernel.course.reading.behaviors import BehaviorReader, is_listable
from ukernel.inputs.notation import Notation
from ukernel.phrases import plain
from ukernel.views.document import Paragraph
from ukernel.views.html import to_html

LESSONS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
PROSE = {"id": "sample", "task": "Try.", "hints": [], "answer": "", "explanation": ""}
_MOST_SETS = 6


def copied(page):
    return html.unescape(re.sub("<[^>]*>", "", re.sub("<br>|</div>", "\n", page)))


def both_forms(phrase):
    return plain(phrase), copied(to_html([Paragraph(phrase)]))


def programs_in(lesson):
    """Each function of a cell that holds IR and needs no other cell."""
    for cell in nbformat.read(lesson, as_version=4).cells:
        if cell.cell_type == "code" and re.match(
            r"%%ir|%%puzzle|define|declare|\w+\.func", cell.source
        ):
            with suppress(ukernel.UkernelError):
                program = ukernel.parse(re.sub(r"(?m)^%%?[a-z]+\b(?!.*=\s).*", "", cell.source))
                yield from (program[name] for name in program.functions)


def test_behaviors_read_back():
    count, failures = 0, []
    for program in (each for lesson in LESSONS for each in programs_in(lesson)):
        with suppress(ukernel.NotModeled):
            survey = program.behaviors()._survey
            notation, executable = Notation(survey.domain.signed), survey.executable
            results = executable.plans[executable.function].result_types
            for behaviors in islice(survey.table.sets_in_use, _MOST_SETS):
                reader = BehaviorReader.of(results, behaviors)
                for behavior in filter(is_listable, behaviors):
                    said = plain(notation.behavior(behavior))
                    # What a view has cut short, it does not say.
                    if re.search(r"… \(?[\d,]+ |too many|one of several", said):
                        continue
                    for text in both_forms(notation.explained(behavior)):
                        count += 1
                        try:
                            read = [plain(notation.behavior(b)) for b in reader.read(text)]
                        except ukernel.InvalidRequest as error:
                            read = [error.message]
                        failures += [(text, read)] * (read != [said])
    assert failures == []
    assert count > 500


def pairs():
    for id, task in EXERCISES.items():
        # To run every input of a long range takes seconds, and shows only one more number.
        if type(task) is FindInput and ".." not in task.inputs:
            yield pytest.param(task, id=id)


@pytest.mark.parametrize("task", pairs())
def test_a_counterexample_may_be_copied_from_the_verdict(task):
    with with_only(task.dialect):
        report = ukernel.check(
            ukernel.parse(task.given), inputs=task.inputs, semantics=task.semantics
        )
    input = Notation(report._comparison.domain.signed).input(report.counterexample.input)
    for text in (*both_forms(input), *both_forms(report._reason_phrase)):
        feedback = task.check(text)
        assert feedback.grade == "right", (text, feedback.reason)


@pytest.mark.parametrize("id", [id for id in EXERCISES if type(EXERCISES[id]) is PredictBehaviors])
def test_a_whole_view_may_be_copied(id):
    task = EXERCISES[id]
    with with_only(task.dialect):
        view = task._found
    for text in (repr(view), copied(view._repr_html_())):
        feedback = task.check(text)
        assert feedback.grade == "right", (text, feedback.reason)


@pytest.mark.parametrize(
    ("body", "right", "wrong"),
    [
        (
            "call i32 @puts(ptr @hi)",
            ['prints "hi\\n", then returns 0', "Prints “h”, prints 'i\\n' and returns 0."],
            ['prints "ho\\n", then returns 0', 'prints "hi\\n" on stderr, then returns 0'],
        ),
        (
            "call i32 (ptr, ...) @printf(ptr @number, i32 7)\ncall void @exit(i32 1)",
            ['prints "7\\n", then exits with 1', "prints 7, then exits with status 1"],
            ['prints "7\\n", then exits with 0', "prints 7, then returns 1"],
        ),
        (
            "%b = freeze i1 undef\n%n = zext i1 %b to i32\n"
            "call i32 (ptr, ...) @printf(ptr @number, i32 %n)",
            ['prints "0\\n", then returns 0\nprints "1\\n", then returns 0'],
            ['prints "0\\n", then returns 0'],
        ),
    ],
)
def test_what_c_prints(body, right, wrong):
    given = f"""
        @hi = constant [3 x i8] c"hi\\00"
        @number = constant [4 x i8] c"%d\\0A\\00"
        declare i32 @puts(ptr)
        declare i32 @printf(ptr, ...)
        declare void @exit(i32) noreturn
        define i32 @main() {{
          {body}
          ret i32 0
        }}"""
    task = PredictBehaviors(given=given, **PROSE)
    shown = [repr(task._found), copied(task._found._repr_html_())]
    grades = {answer: task.check(answer).grade for answer in [*right, *shown, *wrong]}
    assert grades == dict.fromkeys([*right, *shown], "right") | dict.fromkeys(wrong, "wrong")
