"""Says why an answer is `unknown` or incomplete, and what to do about it."""

from ukernel.engines.limits import Limit, Reason, Remedy
from ukernel.phrases import amount
from ukernel.views import advice

_NONE_FOUND = "there is no counterexample in {inputs}"
_NOT_FOLLOWED = ". ukernel cannot follow that yet"
_NO_ORDER = "with no barrier between them, and the lane model does not say which comes first"
_NANS = "the bits of NaNs can be chosen in too many ways to try"
_ONE_READING = "under one reading of {0}, which MLIR leaves open"

# {0} and {1} are the limit's names. {at} is "on line 4, " and {on_line} is " on line 4".
_CLAUSES = {
    Reason.RUN_TOO_LONG: "{0} ran for longer than the budget allows",
    Reason.CALLS_TOO_DEEP: "calls nest more than {count} deep",
    Reason.TOO_MANY_EXECUTIONS: "there are more executions than the budget allows",
    Reason.TOO_MANY_EVENTS: "the program makes more calls and prints than can be recorded",
    Reason.SOLVER_OUT_OF_BUDGET: "the solver ran out of budget",
    Reason.LOOP_MAY_RUN_LONGER: "the loop{on_line} may run more than {count} times",
    Reason.CALLS_MAY_NEST_DEEPER: "calls may nest more than {count} deep",
    Reason.SOURCE_RUNS_LONGER: (
        "a loop or a recursion of the source may run more than {count} times"
    ),
    Reason.TOO_MANY_INPUTS: "there are {inputs}, too many to run them all",
    Reason.ONLY_SAMPLED: _NONE_FOUND + ", but there are too many to cover them all",
    Reason.TOO_MANY_PICKS: "an undefined value has too many picks to try them all",
    Reason.TOO_MANY_CHOICES: "there are too many choices to try them all",
    Reason.TOO_MANY_ADDRESSES: "an address or a size takes too many different values to try each",
    Reason.TOO_MANY_BEHAVIORS: "there are too many behaviors to list",
    Reason.TOO_MANY_NANS: _NANS,
    Reason.NANS_ONLY_SAMPLED: _NONE_FOUND + ", but on some, " + _NANS,
    Reason.UNDEFINED_FIELDS: (
        "several fields of a struct depend on the same undef, and running the program does not"
        " tell which of their values occur together"
    ),
    Reason.NOT_MODELED: "{at}{0}",
    Reason.POISON_SHAPE: (
        "a tensor or a memref is poison or undefined as a whole, which is not modeled"
    ),
    Reason.ENDLESS_CHOICES: (
        "the loop{on_line} makes both choices and events, and may go on without end"
    ),
    Reason.RACE: "{at}{0} race for {1}, " + _NO_ORDER,
    Reason.POSSIBLE_RACE: "{at}two lanes may race for memory, " + _NO_ORDER,
    Reason.STACK_OF_CALLER: "{at}a function restores the stack of its caller" + _NOT_FOLLOWED,
    Reason.LONG_FILL: (
        "{at}more than {count:,} bytes are set to a value that varies" + _NOT_FOLLOWED
    ),
    Reason.FROZEN_COPY: "{at}uninitialized memory is copied while undef is frozen" + _NOT_FOLLOWED,
    Reason.POINTER_AS_NUMBER: "{at}a pointer is read as a number" + _NOT_FOLLOWED,
    Reason.NUMBER_AS_POINTER: (
        "{at}a pointer is read from memory that the caller filled with numbers" + _NOT_FOLLOWED
    ),
    Reason.READ_AS_OTHER_TYPE: "{at}memory that was written as {0} is read as {1}" + _NOT_FOLLOWED,
    Reason.FILLER_AS_OTHER_TYPE: (
        "{at}memory is read as {0}, but was not written as that type" + _NOT_FOLLOWED
    ),
    Reason.LARGE_ESCAPE: "{at}an object of more than {count:,} bytes escapes" + _NOT_FOLLOWED,
    Reason.LARGE_INPUT: (
        "an argument has more than {count:,} elements, which are too many to run one by one"
    ),
    Reason.LARGE_RESULT: "{at}a result has more than {count:,} elements" + _NOT_FOLLOWED,
    Reason.RESULT_OUT_OF_BOUNDS: "{at}a result reaches outside its object" + _NOT_FOLLOWED,
    Reason.FOREIGN_MEMREF: (
        "{at}a memref is returned that is neither an argument's nor newly allocated" + _NOT_FOLLOWED
    ),
    Reason.MISSING_ANSWER: "{at}@{0} returns a value, and the input does not say which",
    Reason.IMPOSSIBLE_ANSWER: "{at}the input has @{0} {1}. Choose something that it can do",
    Reason.ADDRESS_VARIES: "an address or a size may be more than {count} different numbers",
    Reason.VALUE_OF_MANY_PICKS: "a value depends on more than {count} picks of undef",
    Reason.UNDEFINED_COMPARED: "the solver cannot tell whether two undefined values are the same",
    Reason.PARTIAL_BYTE: (
        "memory is written as one type and read as another, and one of them does not fill its"
        " bytes, such as i1" + _NOT_FOLLOWED
    ),
    Reason.NARROW_POINTER_AS_NUMBER: (
        "a pointer to a local is read as a number, and has fewer than 64 bits" + _NOT_FOLLOWED
    ),
    Reason.FROZEN_MEMORY: (
        "uninitialized memory is not modeled for every caller while undef is frozen"
    ),
    Reason.STACK_VARIES: (
        "a function restores the stack to a state that it may not have saved itself" + _NOT_FOLLOWED
    ),
    Reason.ANY_SIZE: "an op goes over all elements of a shape that may have any size",
    Reason.RELATIVE_TABLE: "a table of relative pointers is not modeled for every caller",
    Reason.LONG_MARKED_STRETCH: (
        "an access of many bytes, or of an unknown number, would have to be checked byte by byte"
        " against what an attribute promises" + _NOT_FOLLOWED
    ),
    Reason.MEMORY_OUT_OF_STEP: (
        "the program does more with the caller's memory than load and store numbers"
    ),
    Reason.POISON_RESULT: "a memref or a tensor that is returned may be poison",
    Reason.CHOSEN_ELEMENTS: (
        "the source makes choices, and returns more elements than can be listed"
    ),
    Reason.SHAPES_ONLY_SAMPLED: (
        _NONE_FOUND + ", but a dynamic shape has more sizes than can be tried"
    ),
    Reason.CALLERS_ONLY_SAMPLED: "there is no counterexample among a few small callers",
    Reason.CALLEE_ONLY_SAMPLED: (
        "there is no counterexample, but @{0} has more ways to behave than were tried"
    ),
    Reason.TRIPS_COVERED: "{cause}. There is no counterexample within {iterations}",
    Reason.TRIPS_COVERED_WITHOUT_UNDEF: (
        "{cause}. There is no counterexample within {iterations} among the inputs without undef"
    ),
    Reason.NO_INDUCTION: "{cause}. No proof by induction was found",
    Reason.NO_PROOF_UNDER_NEW_TBAA: (
        "{cause}. More work may find a fault, but no proof: the target has a new !tbaa, which the "
        "caller's own accesses may break. Clang adds !tbaa from -O1 on, unless it is given "
        "-fno-strict-aliasing"
    ),
    Reason.CONVENTION_CHANGED: "the two differ in {0}, so a caller of one cannot call the other",
    Reason.NEW_CALLEE_PROMISE: (
        "the target newly promises {0} of a call to @{1}, whose code is not given"
    ),
    Reason.NEW_HEAP_ALIGNMENT: "the target newly promises how an allocation is aligned",
    Reason.LESS_ALIGNED_LOCAL: "{0} is less aligned in the target, so a callee may see other bits",
    Reason.DEREFERENCEABLE_MAY_BE_FREED: (
        "the target newly promises that {0} is dereferenceable throughout, but @{1} may free it"
    ),
    Reason.NEW_TBAA: (
        "the target has a new !tbaa, which the caller's own accesses may break. All else refines. "
        "Clang adds !tbaa from -O1 on, unless it is given -fno-strict-aliasing"
    ),
    Reason.NEW_UNNAMED_ADDR: (
        "the target makes @{0} unnamed_addr, though its address may be compared"
    ),
    Reason.NEW_PARTIAL_BYTE_LOAD: (
        "only the target loads an {0}, which may have been stored as another type"
    ),
    Reason.UNCONFIRMED: (
        "a counterexample was found, but could not be confirmed by running it again"
    ),
    Reason.INEXPRESSIBLE: "a counterexample was found, but could not be turned into an input",
    Reason.DOUBTFUL_COUNTEREXAMPLE: "there may be a counterexample, but {cause}",
    Reason.ORDER_OF_ATOMICS: (
        "it turns on how the two order their atomics, and threads are not modeled"
    ),
    Reason.VOLATILE_COPY: "what a volatile copy does to memory is not modeled exactly",
    Reason.VOLATILE_LOAD_REUSED: "LLVM may reuse the result of a volatile load for a plain one",
    Reason.CALLEE_KNOWN_TO_ONE_SIDE: "only one side knows that a pointer may lead to @{0}",
    Reason.CALLEE_RENAMED: "the target's @{1} may stand for the source's @{0}",
    Reason.LIBRARY_FUNCTION: "LLVM knows more about C's @{0} than ukernel does",
    Reason.SAME_DIGITS: "the two may print the same digits by different conversions",
    Reason.ORDER_OF_STREAMS: "they differ only in when they read input or flush their output",
    Reason.NO_SUCH_TEXT: 'no text on stdin may give its answers (choose one, as in stdin="3")',
    Reason.PROMISES_DIFFER: "the two sides promise different things of @{0}",
    Reason.PROMISE_MAY_BREAK: "it may break the source's promise of {0} about @{1}",
    Reason.PROMISE_NOT_MODELED: "{0} on a call to {1} is not modeled",
    Reason.NOALIAS_MAY_BREAK: (
        "@{0} may then access memory that the source keeps from it by noalias"
    ),
    Reason.OTHER_MEMORY_LENT: (
        "one side passes a callee a pointer to its own memory, where the other passes one to the"
        " caller's, and the callee may be unable to tell"
    ),
    Reason.CALLEE_SEES_PROVENANCE: "it needs @{0} to tell apart two pointers with one address",
    Reason.CALLEE_FREEZES: (
        "it needs @{0} to answer differently when a call is repeated, as it may if it is given"
        " undef or poison and freezes that"
    ),
    Reason.FREED_BY_A_THREAD: (
        "it needs @{0}, which is nofree but not nosync, to have another thread free memory, and"
        " threads are not modeled"
    ),
    Reason.PLAIN_BESIDE_ATOMIC: (
        "the target adds a plain access to memory that it uses atomically, where another thread"
        " may race with it, and threads are not modeled"
    ),
    Reason.WILD_PROVENANCE: "it turns on the provenance of a pointer that belongs to no object",
    Reason.STRINGS_MERGED: "one string literal may have been put at the end of another",
    Reason.INDEPENDENT_CALLS: (
        "it may turn on the order of @{0} and @{1}, which their attributes keep from affecting"
        " each other"
    ),
    Reason.LARGER_LOCAL: "the target's {0} is larger than the source's, which does no harm",
    Reason.BEYOND_BYVAL: "it may turn on bytes of {0} that byval does not copy for @{1}",
    Reason.NEVER_READ: "it turns on what is left in {0}, which is private and never read",
    Reason.NEVER_STORED: "it needs a value in the private {0} that no code stores there",
    Reason.LANES_BEFORE_UB: (
        "the target lacks events of some lanes that the source has before its UB, and the lane"
        " model does not say whether those lanes get so far"
    ),
    Reason.ORDER_OF_FLOAT_SUM: (
        "only one side has the lanes add or multiply floats in this way, and MLIR does not say in"
        " which order they do"
    ),
    Reason.WRONG_ON_SMALL_GROUP: (
        "the target is wrong, but few GPUs have so few lanes. Choose a size with a setting such as"
        " {0} or {1}"
    ),
    Reason.WRONG_UNDER_ONE_READING: "the target is wrong " + _ONE_READING,
    Reason.REFINES_UNDER_ONE_READING: "the target refines " + _ONE_READING,
}


def limit_clause(limit: Limit) -> str:
    """What stopped the engine, such as "calls nest more than 500 deep"."""
    cause = limit_clause(limit.cause) if limit.cause else ""
    where = f"at {limit.place}" if limit.place else limit.line and f"on line {limit.line}"
    clause = _CLAUSES[limit.reason].format(
        *limit.names,
        count=limit.count,
        inputs=amount(limit.count, "input"),
        iterations=amount(limit.count, "iteration"),
        at=f"{where}, " if where else "",
        on_line=f" {where}" if where else "",
        cause=cause,
    )
    match limit.reason:
        case Reason.NO_INDUCTION if limit.cause and not limit.cause.tells_trips_covered:
            return f"{clause}, and not even the first iteration was covered for every input"
        case Reason.WRONG_UNDER_ONE_READING | Reason.REFINES_UNDER_ONE_READING:
            return clause + (f"; under another, {cause}" if cause else ", and not under another")
    return clause


def what_to_do(limit: Limit) -> str:
    """A sentence of advice, or nothing if there is none to give."""
    if limit.inputs:
        choice = advice.current.choose_inputs.format(limit.inputs)
        return f"To check the shorter runs, try {choice}."
    if limit.cause:
        return what_to_do(limit.cause)
    shrink = "choose fewer inputs or narrower types"
    return {
        Remedy.NONE: "",
        Remedy.MORE_EFFORT: f"Allow more work with {advice.current.more_effort}, or {shrink}.",
        Remedy.SOLVER: f"To make the job smaller, {shrink}.",
    }[limit.remedy]
