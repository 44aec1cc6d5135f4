"""A student's pass, as a function from the text of a program to the text that it makes of it.

The answer's process does just that, and says how its code ran. The checks and the hunt run on the
other side of the pipe, so an answer gains nothing by patching them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from ukernel import syntax
from ukernel.analysis.verifier import verify
from ukernel.api.program import parse
from ukernel.course.reading.scanner import Impossible
from ukernel.course.writing import pass_in
from ukernel.hunter.observer import MOST_WORDS, Observation, Observer, PassCode
from ukernel.hunter.oracle import Oracle
from ukernel.hunter.search import USUAL_WORK, Search, Tally
from ukernel.hunter.vocabulary import Vocabulary, Word
from ukernel.ir.errors import InvalidProgram, InvalidRequest
from ukernel.ir.nodes import Constant, Module
from ukernel.ir.registry import Language
from ukernel.linking.interface import changed_signature
from ukernel.passes import Pass
from ukernel.records import record
from ukernel.semantics.settings import Semantics
from ukernel.teaching.problem import Problem
from ukernel.teaching.worker import isolated_worker, serve, shortened

# So that a reply stays well within what the grader reads.
_MOST_STEPS = 2000


def _prepared(answer: str) -> tuple[Pass, Observer]:
    written = pass_in(answer)
    observer = Observer(PassCode([written.run]))
    return observer.watched(written), observer


def _reply(prepare: Callable[[str], tuple[Pass, Observer]], answer: str, program: str) -> object:
    """The new text and what was observed. Given no program, the words of the pass, if any."""
    try:
        written, observer = prepare(answer)
    except InvalidRequest as error:
        if program or isinstance(error, Impossible):
            raise
        return {"unreadable": shortened(error.message)}
    if not program:
        return observer.code.words
    try:
        text = parse(program).apply(written).text
    finally:
        seen = observer.take()
    steps, paths = (sorted(some)[:_MOST_STEPS] for some in (seen.steps, seen.paths))
    return [text, steps, paths[:100], list(dict.fromkeys(seen.asked))[:MOST_WORDS]]


@record
class Answer:
    """Nothing that `ask` gives is trusted. A false observation can only make one hunt weaker."""

    ask: Callable[[str], object]

    def why_unreadable(self) -> str | None:
        match self.ask(""):
            case {"unreadable": str(message)}:
                return shortened(message)
        return None

    def words(self) -> list[Word]:
        return _words(self.ask(""))

    def run(self, program: str) -> tuple[str, Observation]:
        match self.ask(program):
            case [str(text), steps, paths, asked]:
                seen = Observation(_numbers(steps), _numbers(paths), tuple(_words(asked)))
                return shortened(text, 100_000), seen
        raise InvalidRequest("it wrote to the grader's pipe.")

    def apply(self, program: str) -> str:
        return self.run(program)[0]


def _words(given: object, most: int = MOST_WORDS) -> list[Word]:
    listed = given[:most] if isinstance(given, list) else []
    return [each for each in listed if isinstance(each, str | int)]


def _numbers(given: object) -> frozenset[int]:
    return frozenset(each for each in _words(given, _MOST_STEPS) if isinstance(each, int))


@contextmanager
def run_here(answer: str) -> Iterator[Answer]:
    """For the instructor's own answers."""
    yield Answer(partial(_reply, cache(_prepared), answer))


@contextmanager
def run_isolated(answer: str, *, seconds: float, trusted: bool = False) -> Iterator[Answer]:
    with isolated_worker(__name__, seconds=seconds, trusted=trusted) as worker:
        yield Answer(partial(worker.ask, answer))


def hunts(problem: Problem, answer: Answer) -> Iterator[Tally]:
    """The usual hunt, which the answer guides. Then a short one that no answer can steer."""
    given = parse(problem.given)
    ops = [op for function in given._module.functions.values() for op in function.body.walk()]
    in_task: list[Word] = [op.name for op in ops]
    in_task += [each.number for op in ops for each in op.operands if isinstance(each, Constant)]
    source, target = (
        Semantics._given(problem.semantics, side, Language.LLVM) for side in ("source", "target")
    )
    name = given.name if given.name.isidentifier() else "f"
    for is_guided, work in ((True, USUAL_WORK), (False, USUAL_WORK / 6)):
        vocabulary = Vocabulary(Language.LLVM, answer.words() if is_guided else in_task)
        trial = _AnswerOnTrial(answer, name, is_guided)
        yield Search(trial, Oracle((source, target)), vocabulary).run(work=work)


@record
class _AnswerOnTrial:
    answer: Answer
    # The answer sees each program under the name of the task's function, and not as the hunter's.
    name: str
    is_guided: bool

    def run(self, text: str) -> tuple[str, Observation]:
        verify(source := syntax.read(text))
        renamed = text.replace("@f(", f"@{self.name}(")
        result, observation = self.answer.run(renamed)
        if result != renamed:
            result = result.replace(f"@{self.name}(", "@f(")
            _require_same_functions(source, result)
        return (
            text if result == renamed else result,
            observation if self.is_guided else Observation(),
        )


def _require_same_functions(source: Module, after: str) -> None:
    try:
        verify(target := syntax.read(after))
    except InvalidProgram as error:
        raise InvalidRequest(error.message) from None
    if set(source.functions) != set(target.functions):
        raise InvalidRequest("the pass may neither add nor remove a function.")
    if change := changed_signature(source.functions["f"], target.functions["f"]):
        raise InvalidRequest(f"{change}.")


if __name__ == "__main__":
    serve(partial(_reply, cache(_prepared)), gigabytes=1)
