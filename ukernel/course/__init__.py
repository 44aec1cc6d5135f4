"""The exercises of the lessons. The interpreter judges each answer by its meaning.

    from ukernel.course import exercise

    task = exercise("predict-mask")
    task.check("returns one of 0, 1").grade  # "right", "wrong", "unreadable", and so on
    task.hint(1)
    task.solution()

The names in `__all__` are the public API. The modules inside the package are not.
"""

from ukernel.course.base import Exercise, Feedback
from ukernel.course.catalog import exercise

__all__ = ["Exercise", "Feedback", "exercise"]
