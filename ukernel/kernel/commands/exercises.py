"""The commands for exercises: %%answer, %hint and %solution."""

from collections import Counter
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from ukernel.course import Exercise, exercise
from ukernel.course.catalog import EXERCISES
from ukernel.ir.errors import InvalidRequest
from ukernel.kernel.command import Request, command
from ukernel.kernel.session import Session
from ukernel.teaching.problem import PREFIX
from ukernel.teaching.validation import preview
from ukernel.views.drawn import Drawn

_HINTS_GIVEN: WeakKeyDictionary[Session, Counter[str]] = WeakKeyDictionary()


@command("%%answer ID", keywords=EXERCISES.keys)
def answer(request: Request) -> Iterator[Drawn]:
    """Check the cell as an answer to an exercise.

    The exercise has its own semantics and inputs, and the last program stays as it was.
    An answer to homework is only read: it is judged after it is handed in.
    """
    if request.words and request.words[0].startswith(PREFIX):
        name, *on_the_line = request.words
        yield preview(name.removeprefix(PREFIX), " ".join(on_the_line) + request.body)
        return
    yield _named(request).check(request.body)


@command("%hint ID", keywords=EXERCISES.keys, example="%hint predict-mask")
def hint(request: Request) -> Iterator[Drawn]:
    """Show a hint for an exercise: one more each time."""
    asked = _named(request)
    given = _HINTS_GIVEN.setdefault(request.session, Counter())
    given[asked.id] += 1
    yield asked.hint(given[asked.id])


@command("%solution ID", keywords=EXERCISES.keys, example="%solution predict-mask")
def solution(request: Request) -> Iterator[Drawn]:
    """Show one right answer to an exercise."""
    yield _named(request).solution()


def _named(request: Request) -> Exercise:
    request.allow_words(1)
    if not request.words:
        raise InvalidRequest("name an exercise. Its ID follows %%answer in the lesson.")
    if request.words[0].startswith(PREFIX):
        raise InvalidRequest("homework has no hints and no solutions. Its lesson's exercises do.")
    return exercise(request.words[0])
