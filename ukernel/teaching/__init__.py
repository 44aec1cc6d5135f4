"""Homework: seeded problems, their marks, and their way through nbgrader.

The names in `__all__` are the public API. The modules inside the package are not.
"""

from typing import Any

__all__ = ["configure_nbgrader"]


def configure_nbgrader(config: Any, *, seconds: float = 30, trust_answers: bool = False) -> None:
    """For nbgrader_config.py. An answer in Python is stopped after so many seconds.

    With `trust_answers`, Python that cannot be isolated runs with your rights.
    """
    # A student's kernel imports this package too, and need not have nbgrader.
    from ukernel.teaching.preprocessors import configure

    configure(config, seconds, trust_answers)
