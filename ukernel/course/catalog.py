"""Every exercise, by its ID. Notebooks in learners' hands use these IDs, so none ever changes."""

from importlib import import_module

from ukernel.course.base import Exercise
from ukernel.ir.errors import InvalidRequest, suggestion

# The files in exercises/, in the order of the course.
_LESSONS = """
    tour sets undef poison dominance speculation conflicts purity guards validity crossing
    convergence passes gallery memory_gallery c pointers loops design
"""
EXERCISES: dict[str, Exercise] = {
    each.id: each
    for lesson in _LESSONS.split()
    for each in import_module(f"ukernel.course.exercises.{lesson}").EXERCISES
}


def exercise(id: str) -> Exercise:
    """The exercise with this ID, such as "predict-mask"."""
    if id not in EXERCISES:
        raise InvalidRequest(f"there is no exercise called {id}.{suggestion(str(id), EXERCISES)}")
    return EXERCISES[id]
