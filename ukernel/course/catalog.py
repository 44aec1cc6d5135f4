"""Every exercise, by its ID. Notebooks in learners' hands use these IDs, so none ever changes."""

from __future__ import annotations

from ukernel.course.exercises import dominance, poison, sets, tour, undef
from ukernel.course.frame import Exercise
from ukernel.ir.errors import InvalidRequest, suggestion

EXERCISES: dict[str, Exercise] = {
    each.id: each for lesson in (tour, sets, undef, poison, dominance) for each in lesson.EXERCISES
}


def exercise(id: str) -> Exercise:
    """The exercise with this ID, such as "predict-mask"."""
    if id not in EXERCISES:
        raise InvalidRequest(f"there is no exercise called {id}.{suggestion(str(id), EXERCISES)}")
    return EXERCISES[id]
