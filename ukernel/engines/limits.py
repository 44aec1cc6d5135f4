"""Why an engine stopped short of a full answer. views/limits.py puts each reason into words."""

# ruff: noqa: PIE796

from __future__ import annotations

from dataclasses import replace
from enum import Enum, auto

from ukernel.ir.errors import Position
from ukernel.records import record


class Remedy(Enum):
    """What may get past a limit."""

    NONE = auto()
    MORE_EFFORT = auto()
    SOLVER = auto()


class Reason(Enum):
    """The kinds of limit, each with its remedy."""

    remedy: Remedy

    def __new__(cls, remedy: Remedy) -> Reason:
        # Numbered apart, since Enum would make one member of all that have the same remedy.
        reason = object.__new__(cls)
        reason._value_, reason.remedy = len(cls.__members__), remedy
        return reason

    # The budget ran out. More effort may help.
    RUN_TOO_LONG = Remedy.MORE_EFFORT
    CALLS_TOO_DEEP = Remedy.MORE_EFFORT
    TOO_MANY_EXECUTIONS = Remedy.MORE_EFFORT
    TOO_MANY_EVENTS = Remedy.MORE_EFFORT
    SOLVER_OUT_OF_BUDGET = Remedy.MORE_EFFORT
    LOOP_MAY_RUN_LONGER = Remedy.MORE_EFFORT
    CALLS_MAY_NEST_DEEPER = Remedy.MORE_EFFORT
    SOURCE_RUNS_LONGER = Remedy.MORE_EFFORT

    # There is too much for the enumerator to list. The solver may do better.
    TOO_MANY_INPUTS = Remedy.SOLVER
    ONLY_SAMPLED = Remedy.SOLVER
    TOO_MANY_PICKS = Remedy.SOLVER
    TOO_MANY_CHOICES = Remedy.SOLVER
    TOO_MANY_ADDRESSES = Remedy.SOLVER
    TOO_MANY_BEHAVIORS = Remedy.SOLVER
    TOO_MANY_NANS = Remedy.SOLVER
    NANS_ONLY_SAMPLED = Remedy.SOLVER
    UNDEFINED_FIELDS = Remedy.SOLVER

    # An op's meaning, or the lane model, does not cover the case, and says why in its own words.
    NOT_MODELED = Remedy.NONE

    # The interpreter cannot follow an execution.
    POISON_SHAPE = Remedy.NONE
    ENDLESS_CHOICES = Remedy.NONE
    RACE = Remedy.NONE
    POSSIBLE_RACE = Remedy.NONE
    STACK_OF_CALLER = Remedy.NONE
    LONG_FILL = Remedy.NONE
    FROZEN_COPY = Remedy.NONE
    POINTER_AS_NUMBER = Remedy.NONE
    NUMBER_AS_POINTER = Remedy.NONE
    READ_AS_OTHER_TYPE = Remedy.NONE
    FILLER_AS_OTHER_TYPE = Remedy.NONE
    LARGE_ESCAPE = Remedy.NONE
    LARGE_INPUT = Remedy.NONE
    LARGE_RESULT = Remedy.NONE
    RESULT_OUT_OF_BOUNDS = Remedy.NONE
    FOREIGN_MEMREF = Remedy.NONE
    MISSING_ANSWER = Remedy.NONE
    IMPOSSIBLE_ANSWER = Remedy.NONE

    # The solver cannot express an execution.
    ADDRESS_VARIES = Remedy.NONE
    VALUE_OF_MANY_PICKS = Remedy.NONE
    UNDEFINED_COMPARED = Remedy.NONE
    PARTIAL_BYTE = Remedy.NONE
    NARROW_POINTER_AS_NUMBER = Remedy.NONE
    FROZEN_MEMORY = Remedy.NONE
    STACK_VARIES = Remedy.NONE
    ANY_SIZE = Remedy.NONE
    RELATIVE_TABLE = Remedy.NONE
    LONG_MARKED_STRETCH = Remedy.NONE
    MEMORY_OUT_OF_STEP = Remedy.NONE
    POISON_RESULT = Remedy.NONE
    CHOSEN_ELEMENTS = Remedy.NONE

    # No counterexample was found, but that is no proof.
    SHAPES_ONLY_SAMPLED = Remedy.NONE
    CALLERS_ONLY_SAMPLED = Remedy.NONE
    CALLEE_ONLY_SAMPLED = Remedy.NONE
    TRIPS_COVERED = Remedy.NONE
    TRIPS_COVERED_WITHOUT_UNDEF = Remedy.NONE
    NO_INDUCTION = Remedy.NONE
    NO_PROOF_UNDER_NEW_TBAA = Remedy.NONE
    CONVENTION_CHANGED = Remedy.NONE
    NEW_CALLEE_PROMISE = Remedy.NONE
    NEW_HEAP_ALIGNMENT = Remedy.NONE
    LESS_ALIGNED_LOCAL = Remedy.NONE
    DEREFERENCEABLE_MAY_BE_FREED = Remedy.NONE
    NEW_TBAA = Remedy.NONE
    NEW_UNNAMED_ADDR = Remedy.NONE
    NEW_PARTIAL_BYTE_LOAD = Remedy.NONE

    # A counterexample was found, but could not be replayed.
    UNCONFIRMED = Remedy.NONE
    INEXPRESSIBLE = Remedy.NONE

    # A counterexample was replayed, but may be an artifact of the model. The `cause` says how.
    DOUBTFUL_COUNTEREXAMPLE = Remedy.NONE
    ORDER_OF_ATOMICS = Remedy.NONE
    VOLATILE_COPY = Remedy.NONE
    VOLATILE_LOAD_REUSED = Remedy.NONE
    CALLEE_KNOWN_TO_ONE_SIDE = Remedy.NONE
    CALLEE_RENAMED = Remedy.NONE
    LIBRARY_FUNCTION = Remedy.NONE
    SAME_DIGITS = Remedy.NONE
    ORDER_OF_STREAMS = Remedy.NONE
    NO_SUCH_TEXT = Remedy.NONE
    PROMISES_DIFFER = Remedy.NONE
    PROMISE_MAY_BREAK = Remedy.NONE
    PROMISE_NOT_MODELED = Remedy.NONE
    NOALIAS_MAY_BREAK = Remedy.NONE
    OTHER_MEMORY_LENT = Remedy.NONE
    CALLEE_SEES_PROVENANCE = Remedy.NONE
    CALLEE_FREEZES = Remedy.NONE
    FREED_BY_A_THREAD = Remedy.NONE
    PLAIN_BESIDE_ATOMIC = Remedy.NONE
    WILD_PROVENANCE = Remedy.NONE
    STRINGS_MERGED = Remedy.NONE
    INDEPENDENT_CALLS = Remedy.NONE
    LARGER_LOCAL = Remedy.NONE
    BEYOND_BYVAL = Remedy.NONE
    NEVER_READ = Remedy.NONE
    NEVER_STORED = Remedy.NONE

    # The verdict depends on something that the specifications leave open.
    LANES_BEFORE_UB = Remedy.NONE
    ORDER_OF_FLOAT_SUM = Remedy.NONE
    WRONG_ON_SMALL_GROUP = Remedy.NONE
    WRONG_UNDER_ONE_READING = Remedy.NONE
    REFINES_UNDER_ONE_READING = Remedy.NONE


@record
class Limit:
    """A reason for stopping, with the facts that belong to it."""

    reason: Reason
    # The functions, types or attributes that it is about.
    names: tuple[str, ...] = ()
    # The bound that was reached, or how much was covered.
    count: int = 0
    line: int | None = None
    # The limit that led to this one.
    cause: Limit | None = None
    # A choice of inputs that stays within the limit, such as "n=0..10", if one is known.
    inputs: str = ""
    # In compiled code, what messages call that line, as in "a.c:3".
    place: str = ""
    # What the execution had written to stdout when it was given up, if there was only one.
    printed: str = ""

    def at(self, position: Position | None) -> Limit:
        place = position.place if position and position.source else ""
        return replace(self, line=position.line if position else None, place=place)

    @property
    def tells_trips_covered(self) -> bool:
        return self.reason in (Reason.TRIPS_COVERED, Reason.TRIPS_COVERED_WITHOUT_UNDEF)

    @property
    def remedy(self) -> Remedy:
        return self.cause.remedy if self.cause else self.reason.remedy
