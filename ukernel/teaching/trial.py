"""A student's pass, as a function from the text of a program to the text that it makes of it.

That is all that the answer's process does. The checks and the hunt run on the other side of the
pipe, so an answer gains nothing by patching them.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from random import Random

from ukernel.api.program import parse
from ukernel.course.writing import HUNTED_PROGRAMS, pass_in
from ukernel.engines.findings import Finding
from ukernel.hunter.search import Search, Tally, Trial
from ukernel.hunter.vocabulary import Vocabulary, constants_in
from ukernel.ir.errors import InvalidProgram, InvalidRequest
from ukernel.ir.nodes import Constant
from ukernel.ir.registry import Language
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.records import record
from ukernel.semantics.settings import Semantics
from ukernel.syntax import language_of
from ukernel.teaching.problem import Problem
from ukernel.teaching.worker import isolated_worker, serve, shortened

Transform = Callable[[str], str]

_pass_in = cache(pass_in)


def _apply(answer: str, program: str) -> str:
    return parse(program).apply(_pass_in(answer)).text


@contextmanager
def run_here(answer: str) -> Iterator[Transform]:
    """For the instructor's own answers."""
    yield partial(_apply, answer)


@contextmanager
def run_isolated(answer: str, *, seconds: float, trusted: bool = False) -> Iterator[Transform]:
    with isolated_worker(__name__, seconds=seconds, trusted=trusted) as worker:
        yield lambda program: shortened(str(worker.ask(answer, program)), 100_000)


def hunts(problem: Problem, answer: str, transform: Transform) -> Iterator[Tally]:
    """One around what the answer names, and one around the task, which no answer can steer."""
    given = parse(problem.given)
    ops = [op for function in given._module.functions.values() for op in function.body.walk()]
    numbers = [each.number for op in ops for each in op.operands if isinstance(each, Constant)]
    in_answer: list[object] = []
    with suppress(SyntaxError, ValueError, RecursionError):
        in_answer += constants_in(compile(answer, "<answer>", "exec", dont_inherit=True))
    source, target = (
        Semantics._given(problem.semantics, side, Language.LLVM) for side in ("source", "target")
    )
    name = given.name if given.name.isidentifier() else "f"
    # The pass fires on the task's function, so it is likely to on variations of it.
    editable = {*Vocabulary(Language.LLVM).meanings, "ret"}
    is_simple = [*given.functions] == [name] and {op.name for op in ops} <= editable
    is_simple &= language_of(given.text) is Language.LLVM
    known = [given.text.replace(f"@{name}(", "@f(")] * is_simple
    for words, programs in (
        (in_answer, HUNTED_PROGRAMS),
        ([op.name for op in ops] + numbers, HUNTED_PROGRAMS // 2),
    ):
        trial = _TextTrial((), TraitOverrides(""), (source, target), "", transform, words, name)
        search = Search(trial, Language.LLVM, Random(0), promising=list(known))
        yield search.run(programs, programs)


@record
class _TextTrial(Trial):
    transform: Transform
    words: Sequence[object]
    # The answer sees each program under the name of the task's function, and not as the hunter's.
    name: str

    def named(self) -> Sequence[object]:
        return self.words

    def finding(self, text: str) -> Finding | None:
        source = parse(text.replace("@f(", f"@{self.name}("))
        try:
            result = self.transform(source.text)
            if result == source.text:
                return None
            target = parse(result.replace(f"@{self.name}(", "@f("))
            if set(target.functions) != set(parse(text).functions):
                raise InvalidRequest("the pass may neither add nor remove a function.")
        except (InvalidProgram, InvalidRequest) as error:
            raise InvalidRequest(f"{error.message}\nIt happened on:\n{text}".rstrip()) from None
        return self._judge(parse(text)._editable(), target._editable())


if __name__ == "__main__":
    serve(_apply, gigabytes=1)
