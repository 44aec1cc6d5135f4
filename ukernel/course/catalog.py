"""Every exercise, by its ID. Notebooks in learners' hands use these IDs, so none ever changes."""

from __future__ import annotations

from ukernel.course.base import Exercise
from ukernel.course.exercises import (
    conflicts,
    convergence,
    crossing,
    dominance,
    gallery,
    guards,
    loops,
    memory_gallery,
    passes,
    pointers,
    poison,
    purity,
    sets,
    speculation,
    tour,
    undef,
    validity,
)
from ukernel.ir.errors import InvalidRequest, suggestion

_LESSONS = (
    tour,
    sets,
    undef,
    poison,
    dominance,
    speculation,
    conflicts,
    purity,
    guards,
    validity,
    crossing,
    convergence,
    passes,
    gallery,
    memory_gallery,
    pointers,
    loops,
)
EXERCISES: dict[str, Exercise] = {each.id: each for lesson in _LESSONS for each in lesson.EXERCISES}


def exercise(id: str) -> Exercise:
    """The exercise with this ID, such as "predict-mask"."""
    if id not in EXERCISES:
        raise InvalidRequest(f"there is no exercise called {id}.{suggestion(str(id), EXERCISES)}")
    return EXERCISES[id]
