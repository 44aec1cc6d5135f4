"""What branches, calls and the ways to end an execution mean, in every language."""

from itertools import product

from ukernel.analysis.calls import callee_of, heap_function
from ukernel.attributes.callee_powers import powers_of
from ukernel.attributes.calling_conventions import require_fitting_call
from ukernel.attributes.coverage import require_builtin
from ukernel.dialects.common.heap import call_heap_function
from ukernel.ir import rules
from ukernel.ir.errors import suggestion
from ukernel.ir.implied_calls import library_call
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import Exits
from ukernel.ir.types import ArrayType, TensorType, leaf_types
from ukernel.semantics.behaviors import PRINT_TEXT
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.memory.strided_views import View


@on_values("br", lambda op: rules.require_counts(op, 0, 0, edges=1), ends_block=True)
def goto(flow: Flow, *, mustprogress: bool = False) -> None:
    """Go to a block."""
    flow.goto(flow.op.edges[0], must_progress=mustprogress)


def _two_ways(op: Op) -> None:
    rules.require_counts(op, 1, 0, edges=2)
    rules.require_condition(op)


@on_values("cond_br", _two_ways, ends_block=True)
def branch(flow: Flow, condition: SymbolicValue, *, mustprogress: bool = False) -> None:
    """Go to the first block if the condition is true, else to the second. A condition that is
    poison, or that may be either, is UB."""
    if_true, if_false = flow.op.edges
    flow.branch(condition, {1: if_true}, if_false, must_progress=mustprogress)


def distinct_cases(op: Op) -> tuple[int, ...]:
    """The op's `cases`, once it is sure that no number is there twice."""
    cases = rules.numbers_of(op, "cases")
    rules.require_sensible(
        len(set(cases)) == len(cases), op, f"{op.spelling} has two cases for one number."
    )
    return cases


def _many_ways(op: Op) -> None:
    rules.require_counts(op, 1, 0, edges=len(distinct_cases(op)) + 1)
    rules.width_of(op.operands[0], op)


@on_values("switch", _many_ways, ends_block=True)
def switch(
    flow: Flow, number: SymbolicValue, *, cases: tuple[int, ...] = (), mustprogress: bool = False
) -> None:
    """Go to the block of the case that matches, or to the default. A value that is poison, or
    that may be more than one number, is UB."""
    default, *edges = flow.op.edges
    flow.branch(number, dict(zip(cases, edges, strict=True)), default, must_progress=mustprogress)


def _return(op: Op) -> None:
    rules.require_counts(op, None, 0)
    function = op.parent
    if not isinstance(function, Function):
        raise op.invalid(f"{op.spelling} cannot stand inside another op.")
    rules.require_types(op.operands, function.result_types, op, f"{function} returns")


@on_values("ret", _return, ends_block=True)
def give_back(flow: Flow, *results: SymbolicValue) -> None:
    """Return values to the caller, whole: an undefined one stays undefined."""
    flow.give_back(results)


@on_values("unreachable", lambda op: rules.require_counts(op, 0, 0), ends_block=True)
def unreachable(flow: Flow) -> None:
    """UB: the program promised never to come here."""
    flow.ub("unreachable was reached")


def _call(op: Op) -> None:
    rules.require_counts(op, None, None)
    assert op.function is not None and op.function.module is not None
    name, functions = str(op.attributes.get("callee")), op.function.module.functions
    if name not in functions:
        hint = suggestion(f"@{name}", map(repr, functions.values()))
        raise op.invalid(f"@{name} is neither defined nor declared.{hint}")
    if functions[name].not_modeled is None:
        takes = functions[name].argument_types
        fixed = op.operands[: len(takes)] if functions[name].is_variadic else op.operands
        rules.require_types(fixed, takes, op, f"@{name} takes")
        rules.require_types(op.results, functions[name].result_types, op, f"@{name} returns")


@on_values("call", _call)
def call(flow: Flow, *arguments: SymbolicValue, callee: str) -> list[SymbolicValue]:
    """Run a defined function, or make an event of a call to a declared one. Arguments and
    results are passed whole: a call does not freeze. The functions of C's library, such as
    malloc, strlen and printf, do what C says."""
    require_fitting_call(flow)
    if heap_function(flow.op):
        require_builtin(flow.op, callee)
        return call_heap_function(flow, arguments)
    if site := library_call(flow.op):
        from ukernel.dialects.common.libc import call_library  # Most programs never need it.

        return call_library(flow, site, arguments)
    function = callee_of(flow.op)
    if function.is_variadic and not powers_of(flow.op).is_event:
        message = f"{function} takes a variable number of arguments, but is no event."
        raise flow.op.not_modeled(f"{message} That is not modeled.")
    if function.is_declaration:
        arguments = tuple(_as_shown(flow, argument) for argument in arguments)
    return flow.call(callee, arguments)


def _as_shown(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """A tensor is a value, so an event shows its elements, where its type says how many."""
    type = value.type
    if not isinstance(type, TensorType) or None in type.shape:
        return value
    rows, view = type.element, View.of(flow, value)
    for size in reversed(type.shape):
        rows = ArrayType(size or 0, rows)
    leaf_types(rows)  # It refuses a tensor that is too large.
    places = product(*(range(size or 0) for size in type.shape))
    return flow.assemble(rows, [view.load(list(map(flow.number, at))) for at in places])


@on_values("print", lambda op: rules.require_counts(op, int("text" not in op.attributes), 0))
def print_value(flow: Flow, *value: SymbolicValue, text: str | None = None) -> None:
    """An event that shows the value, or a string."""
    flow.emit("print" if text is None else f"{PRINT_TEXT}{text!r})", value, Exits.NO_UNWIND)


def _one_condition(op: Op) -> None:
    rules.require_counts(op, 1, 0)
    rules.require_condition(op)


@on_values("assert", _one_condition)
def abort_unless(flow: Flow, condition: SymbolicValue, *, message: str) -> None:
    """Abort with the message if the condition is false. An abort is not UB."""
    flow.abort_unless(condition, message)
