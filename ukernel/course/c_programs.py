"""Exercises on C: find an input with UB, name the line that has it, and repair the function.

They go by C's rules and not by the IR's, so an overflow counts even if its result is never used.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ukernel.api.checking import check
from ukernel.api.loading import compile_c
from ukernel.api.program import Program, parse
from ukernel.api.reports import Report
from ukernel.course.base import Attempt, Exercise, Feedback, undecided
from ukernel.course.find_fault import FindInput
from ukernel.course.reading.code import tidy_c
from ukernel.course.reading.scanner import Impossible, Scanner
from ukernel.frontends.c import Runner
from ukernel.frontends.clang import run_clang
from ukernel.frontends.strict import StrictIR, compile_strictly
from ukernel.inputs.domain import Input
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import InvalidRequest, NotModeled, source_of
from ukernel.ir.nodes import Function
from ukernel.phrases import Phrase, Word, plain
from ukernel.records import record
from ukernel.semantics.behaviors import Behavior, UndefinedBehavior, reason_of
from ukernel.syntax.pasted import in_plain_characters, with_plain_line_ends
from ukernel.views.document import CodeLine, Document, Listing, Paragraph, Part, prose

# No C program without UB passes these.
_C_VALUES = "no-undef no-poison"
_INT_LIMITS = {"MIN": -(2**31), "MAX": 2**31 - 1}


@record
class Fault:
    """Where the C has UB, and of what kind."""

    line: int
    what: str


def fault_in(behavior: Behavior, strict: StrictIR) -> Fault | None:
    if not isinstance(behavior.ending, UndefinedBehavior):
        return None
    cause = behavior.ending.cause.origin or behavior.ending.cause
    place = source_of(cause)
    what = strict.fault_at(cause.line) if cause.line else None
    return Fault(place.line if place else 0, what or reason_of(cause))


@contextmanager
def _with_a_compiler() -> Iterator[None]:
    """If clang is missing or is stopped, the answer is not to blame."""
    try:
        yield
    except InvalidRequest as error:
        raise NotModeled(error.message) from None


def _c_listing(source: str) -> Listing:
    lines = enumerate(source.expandtabs(4).split("\n"), 1)
    return Listing([CodeLine(line, number, language="c") for number, line in lines])


def _marked(source: str, fault: Fault) -> Document:
    lines = (line for line in _c_listing(source).lines if line.number == fault.line)
    marked = [replace(line, mark="culprit", notes=[prose(fault.what)]) for line in lines]
    return [Listing(marked)] if marked else []


def _given(input: Input, notation: Notation) -> Phrase:
    """As in "With x = 3, ", with the names that the arguments have in C."""
    said = plain(notation.input(input)).replace("%", "")
    return [f"With {said}, it "] if said else ["It "]


@dataclass(kw_only=True, repr=False, eq=False)
class OnC(Exercise):
    """`given` is C."""

    _if_undecided = ""

    @property
    def statement(self) -> str:
        return f"{self._question()}\n\n```c\n{self._as_printed()}\n```"

    def _question(self) -> str:
        return " ".join(self.task.split())

    def _as_printed(self) -> str:
        return self.given

    @cached_property
    def _strict(self) -> StrictIR:
        with _with_a_compiler():
            return compile_strictly(self.given, "task.c")

    @cached_property
    def _program(self) -> Program:
        """The function that the task is about: `main`, or else the one that no other calls."""
        program = parse(self._strict.undefined)
        if len(program._entry_points) != 1:
            raise NotModeled("the task's C must have one function that no other calls.")
        return program[program._entry_points[0]]

    def _outcomes(self, input: Input | None = None) -> dict[Behavior, Fault | None]:
        found = self._program.behaviors(input, semantics="allocation=succeeds")[input or ()]
        if not found.is_exact:
            raise NotModeled("the interpreter could not follow that run to its end.")
        return {behavior: fault_in(behavior, self._strict) for behavior in found}

    def _answer_listing(self) -> Part:
        return Paragraph([Word(self.answer, "code")])

    def _draw(self) -> Document:
        return [Paragraph(prose(self._question())), _c_listing(self.given)]


@dataclass(kw_only=True, repr=False, eq=False)
class FindUndefinedInput(OnC, FindInput):
    """The answer is an input on which the function has UB."""

    def _sides(self) -> tuple[Program, Function, Function]:
        return self._program, self._program._function, self._program._function

    def _read(self, answer: str) -> Attempt:
        """C has more ways to write a number than IR has, as in `int n = INT_MAX - 1;`."""

        def number(said: re.Match[str]) -> str:
            return str(_INT_LIMITS[said[1]] + int(re.sub(r"\s", "", said[2])))

        answer = in_plain_characters(answer)
        answer = re.sub(r"\bINT_(MIN|MAX)(\s*[-+]\s*\d{1,10})\b", number, answer)
        answer = re.sub(r"(?<![\w.])(\d+|0x[\da-fA-F]+)[uUlL]{1,3}\b", r"\1", answer)
        answer = re.sub(r"\b(int|long|short|char|unsigned|signed) +(?=\w)", "", answer)
        attempt = super()._read(re.sub(rf"\b{self._program.name}(?=\()", "", answer))
        return Attempt([plain(attempt.read_as).replace("%", "")], attempt.judge)

    def _judge(self, pair: Program, input: Input) -> Feedback:
        outcomes, notation = self._outcomes(input), Notation(True)
        if fault := next(filter(None, outcomes.values()), None):
            reason = [*_given(input, notation), f"has UB on line {fault.line}."]
            return Feedback("right", reason, _marked(self.given, fault))
        does = notation.behavior(next(iter(outcomes)))
        return Feedback("wrong", [*_given(input, notation), "has no UB. It ", *does, "."])

    def _solved(self) -> str | None:
        """An input with UB is one on which UB may not replace an abort."""
        aborting = parse(self._strict.aborting)[self._program.name]
        report = check(aborting, self._program, inputs=self.inputs)
        if (example := report.counterexample) is None:
            return None
        return plain(Notation(True).input(example.input)).replace("%", "")


@dataclass(kw_only=True, repr=False, eq=False)
class NameLine(OnC):
    """`given` has a `main`. The answer is the line at which its run first has UB."""

    def _as_printed(self) -> str:
        lines = enumerate(self.given.split("\n"), 1)
        return "\n".join(f"{number:2}  {line}".rstrip() for number, line in lines)

    @cached_property
    def _fault(self) -> Fault | None:
        """None unless every execution has UB, and at one line."""
        first, *others = self._outcomes().values()
        return first if all(other == first for other in others) else None

    def _read(self, answer: str) -> Attempt:
        lines = [" ".join(line.split()) for line in self.given.split("\n")]
        quoted = " ".join(in_plain_characters(answer).strip().strip("`").split())
        if lines.count(quoted) == 1 and re.search(r"\w", quoted):
            number = lines.index(quoted) + 1
        else:
            number = _line_number_in(answer)
        if not 0 < number <= len(lines):
            raise Impossible(f"the program has lines 1 to {len(lines)}.")
        return Attempt([f"line {number}"], partial(self._judge, number))

    def _judge(self, number: int) -> Feedback:
        if (fault := self._fault) is None:
            raise NotModeled("the task's program does not have UB at just one line.")
        if number != fault.line:
            return Feedback("wrong", [f"The first undefined operation is not on line {number}."])
        with _with_a_compiler():
            story = compile_c(self.given, name="task").behaviors()._document
        return Feedback("right", prose(f"Line {number} has {fault.what}."), story)


def _line_number_in(answer: str) -> int:
    scanner = Scanner(answer, "Name one line, as in: line 3.")
    opening = r"(?:(?:it|the\ ub|ub)\ is\ )?(?:(?:on|at|in)\ )?(?:lines?\ *[:=#]?\ *|l|\w+\.c:)?"

    def one_line() -> int:
        number = int(scanner.need(rf"{opening}(\d{{1,6}})")[1])
        scanner.take(r"(?::|,(?!\ *(?:or|and|line|\d)\b)).*")
        return number

    first, *others = scanner.each(one_line, rf"{opening}\d")
    if set(others) - {first}:
        raise InvalidRequest("name one line, and no alternatives.")
    return first


@dataclass(kw_only=True, repr=False, eq=False)
class RepairC(OnC):
    """The task says what the function must do where `given` has UB, and `model` does just that.

    An answer is right if it refines the model. That proves both that it has no UB, and that it
    keeps the meaning of `given` elsewhere.
    """

    # By default, the answer.
    model: str = ""
    inputs: str = "all"
    # What compiles the answer. The grader puts an isolated clang here.
    run_clang: Runner = run_clang

    def _question(self) -> str:
        goal = "Repair it, so that it has no UB and keeps its meaning on all other inputs."
        return f"{super()._question()} {goal}"

    def _read(self, answer: str) -> Attempt:
        answer = tidy_c(answer)
        # Lines are emptied and not removed, so that their numbers hold.
        source = re.sub(r"(?m)^[ \t]*(```|%%c\b).*", "", with_plain_line_ends(answer))
        source = source if source.isascii() else in_plain_characters(source)
        with _with_a_compiler():
            strict = compile_strictly(source, "answer.c", self.run_clang)
        written, name = parse(strict.undefined), self._program.name
        if name not in written.functions:
            raise InvalidRequest(f"define the function {name}, and not as static or inline.")
        read_as: Phrase = ["the C function ", Word(name, "code")]
        return Attempt(read_as, partial(self._judge, source, strict, written[name]))

    def _judge(self, source: str, strict: StrictIR, written: Program) -> Feedback:
        model = self._model()
        if _types_of(written._function) != _types_of(model._function):
            return Feedback("wrong", ["Keep the types of the arguments and of the result."])
        report = self._check(model, written)
        if report.verdict == "refines":
            return Feedback("right", ["It has no UB, and gives the right result, on every input."])
        if report.counterexample is None:
            advice = " Try a simpler answer, which keeps close to the task's function."
            return Feedback("undecided", [*undecided(report)._reason, advice])
        input, behavior = report.counterexample.input, report.counterexample.behavior
        notation = Notation(True)
        if fault := fault_in(behavior, strict):
            reason = [*_given(input, notation), f"still has UB, on line {fault.line}."]
            return Feedback("wrong", reason, _marked(source, fault))
        wanted = next(iter(report._comparison.surveys[0].at(input)))
        does, should = notation.behavior(behavior), notation.behavior(wanted)
        return Feedback("wrong", [*_given(input, notation), *does, ". A right one ", *should, "."])

    def _model(self) -> Program:
        """If it aborts where it has UB, no answer is right, and so its author finds out."""
        with _with_a_compiler():
            strict = compile_strictly(self.model or self.answer, "answer.c")
        return parse(strict.aborting)[self._program.name]

    def _check(self, source: Program, target: Program) -> Report:
        chosen = "" if self.inputs == "all" else self.inputs
        return check(source, target, inputs=f"{chosen} {_C_VALUES}")

    def _keeps_the_meaning(self) -> bool:
        """Whether the model does as `given` does, wherever that has no UB."""
        return self._check(self._program, self._model()).verdict == "refines"

    def _answer_listing(self) -> Part:
        return _c_listing(self.answer)


def _types_of(function: Function) -> list[object]:
    return [[argument.type for argument in function.arguments], function.result_types]
