"""affine.parallel: a nest of loops whose iterations may run in any order, with reductions.

Its map `lower` gives the lower bounds of all counters in a row, and `lower_groups` says how many
belong to each. So it is with the upper bounds.
"""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import TypeVar

from ukernel.dialects.affine import loops
from ukernel.dialects.affine.operands import map_of
from ukernel.dialects.common import combining_kinds
from ukernel.dialects.common.affine_maps import apply_map
from ukernel.dialects.common.counted_loops import COUNTED_LOOP
from ukernel.dialects.common.parallel_loops import ParallelLoop
from ukernel.dialects.common.structured import require_region
from ukernel.ir import rules
from ukernel.ir.affine import AffineMap, Expression
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import numbers_of, require
from ukernel.ir.types import I1, INDEX, FloatType, IntegerType, Type, element_of
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.syntax.mlir.affine import Subscripts, read_affine_map, show_subscripts
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.lexer import read_choice, read_int64
from ukernel.syntax.mlir.literals import read_literal
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader

AFFINE = Dialect(Language.MLIR, "affine", __name__)

T = TypeVar("T")

# MLIR's AtomicRMWKind, in the order of its numbers: what each combines, and with which kind.
_REDUCTIONS: dict[str, tuple[type, str]] = {
    "addf": (FloatType, "add"),
    "addi": (IntegerType, "add"),
    "andi": (IntegerType, "and"),
    "assign": (object, ""),
    "maximumf": (FloatType, "maximumf"),
    "maxnumf": (FloatType, "maxnumf"),
    "maxs": (IntegerType, "maxsi"),
    "maxu": (IntegerType, "maxui"),
    "minimumf": (FloatType, "minimumf"),
    "minnumf": (FloatType, "minnumf"),
    "mins": (IntegerType, "minsi"),
    "minu": (IntegerType, "minui"),
    "mulf": (FloatType, "mul"),
    "muli": (IntegerType, "mul"),
    "ori": (IntegerType, "or"),
    "xori": (IntegerType, "xor"),
}
_SIDES = {"lower": "max", "upper": "min"}


def _grouped(items: Sequence[T], sizes: Sequence[int]) -> list[Sequence[T]]:
    return [items[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def _reductions_of(op: Op) -> tuple[str, ...]:
    reductions = op.attributes["reductions"]
    assert isinstance(reductions, tuple)
    return reductions


class _Parallel(Form):
    """`(%i, %j) = (0, max(%k, 1)) to (8, symbol(%n)) step (2, 1) reduce ("addf") -> f32 { ... }`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        counters = tokens.bracketed("(", reader.new_name)
        for sign, name in zip(("=", "to"), _SIDES, strict=True):
            tokens.expect(sign)
            self._read_bounds(reader, draft, name)
        steps, reductions = [1] * len(counters), []
        if tokens.accept("step"):
            steps = tokens.bracketed("(", lambda: read_int64(tokens, "a number"))
        if tokens.accept("reduce"):
            what = 'a reduction, such as "addf"'
            reductions = tokens.bracketed("(", lambda: read_choice(tokens, (*_REDUCTIONS,), what))
        draft.attributes |= {"steps": tuple(steps), "reductions": tuple(reductions)}
        if tokens.accept("->"):
            draft.result_types = reader.types.read_results()
        arguments = [(counter, INDEX) for counter in counters]
        draft.regions = [reader.region(arguments, implied_end=loops.YIELD)]
        draft.properties.read_if_any()

    def _read_bounds(self, reader: Reader, draft: Draft, name: str) -> None:
        tokens, subscripts = reader.tokens, Subscripts(reader.tokens, reader.use)

        def group() -> list[Expression]:
            if tokens.accept(_SIDES[name]):
                return tokens.bracketed("(", subscripts.result)
            return [subscripts.result()]

        groups = tokens.bracketed("(", group)
        bounds, uses = subscripts.map_of([each for some in groups for each in some])
        draft.attributes |= {name: bounds, f"{name}_groups": tuple(map(len, groups))}
        draft.operands += reader.resolve(uses, [INDEX] * len(uses))

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        values = reader.values

        def sizes() -> tuple[int, ...]:
            literal = read_literal(values)
            (count,) = getattr(literal.type, "shape", (1,))
            numbers = literal.value
            return numbers if isinstance(numbers, tuple) else (numbers,) * count

        def reductions() -> list[str]:
            return reader.tokens.bracketed(
                "[", lambda: values.numbered((*_REDUCTIONS,), "a reduction")
            )

        for name in _SIDES:
            read_map = partial(read_affine_map, values, True)
            draft.attributes[name] = draft.need(f"{name}BoundsMap", read_map)
            draft.attributes[f"{name}_groups"] = draft.need(f"{name}BoundsGroups", sizes)
        draft.attributes["steps"] = draft.need("steps", values.numbers)
        draft.attributes["reductions"] = tuple(draft.need("reductions", reductions))

    def verify(self, op: Op) -> None:
        inputs = map_of(op, "lower").inputs + map_of(op, "upper").inputs
        rules.require_counts(op, inputs, len(_reductions_of(op)), regions=1)

    def write(self, printer: Printer, op: Op) -> None:
        of_lower, of_upper, _ = loops.split_operands(op, op.operands)
        text = f"{op.spelling} ({printer.values(op.regions[0].entry.arguments)})"
        text += f" = ({self._show_bounds(printer, op, 'lower', of_lower)})"
        text += f" to ({self._show_bounds(printer, op, 'upper', of_upper)})"
        if set(steps := numbers_of(op, "steps")) - {1}:
            text += f" step ({', '.join(map(str, steps))})"
        if op.results:
            reductions = ", ".join(f'"{each}"' for each in _reductions_of(op))
            text += f" reduce ({reductions}) -> ({printer.types(op.results)})"
        printer.heading(op, text + " {")
        printer.region(op.regions[0], implied_end=True)
        printer.line("}", op)

    def _show_bounds(self, printer: Printer, op: Op, name: str, inputs: Sequence[Value]) -> str:
        texts = show_subscripts(map_of(op, name), list(map(printer.value, inputs)))
        return ", ".join(
            some[0] if len(some) == 1 else f"{_SIDES[name]}({', '.join(some)})"
            for some in _grouped(texts, numbers_of(op, f"{name}_groups"))
        )


def _parallel(op: Op) -> None:
    loops.require_bounds(op)
    steps = numbers_of(op, "steps")
    for step in steps:
        loops.require_step(op, step)
    for name in _SIDES:
        groups = numbers_of(op, f"{name}_groups")
        fits = len(groups) == len(steps) and sum(groups) == len(map_of(op, name).results)
        message = f"{op.spelling} needs one {name} bound and one step for each counter."
        require(fits and all(groups), op, message)
    require_region(op, op.regions[0], [INDEX] * len(steps), rules.types_of(op.results), loops.YIELD)
    for name, result in zip(_reductions_of(op), op.results, strict=True):
        fits = isinstance(element_of(result.type), _REDUCTIONS[name][0])
        require(fits, op, f'the reduction "{name}" does not work on {result.type}.')
        if name != "assign" and element_of(result.type) != result.type:
            raise op.not_modeled(f"a reduction of {result.type} is not modeled.")


def _identity(flow: Flow, name: str, type: Type) -> SymbolicValue:
    """What a loop of no iterations gives. For a sum of floats MLIR takes 0.0, and not -0.0."""
    if name in ("addf", "assign"):
        return flow.constant(type, 0)
    return combining_kinds.neutral(flow, _REDUCTIONS[name][1], type)


@AFFINE.op(
    "affine.parallel",
    _Parallel(),
    COUNTED_LOOP,
    _parallel,
    specimens="affine.parallel (%i) = (symbol(%n)) to (2) {}",
)
def parallel(
    flow: Flow,
    *operands: SymbolicValue,
    lower: AffineMap,
    upper: AffineMap,
    lower_groups: tuple[int, ...],
    upper_groups: tuple[int, ...],
    steps: tuple[int, ...],
    reductions: tuple[str, ...],
) -> list[SymbolicValue]:
    """Run the body once for each point between the bounds, in any order, and reduce what it yields.
    A data race between two iterations is UB, and so is a poison bound."""
    of_lower, of_upper, _ = loops.split_operands(flow.op, operands)
    starts = _grouped(apply_map(flow, lower, of_lower), lower_groups)
    ends = _grouped(apply_map(flow, upper, of_upper), upper_groups)
    written = _grouped(upper.results, upper_groups)
    axes = list(map(partial(loops.axis_between, flow), starts, ends, steps, written))
    loop, types = ParallelLoop(flow, axes), rules.types_of(flow.op.results)
    if "assign" in reductions:
        (is_open,) = flow.compute(lambda m, trips: trips != 1, [loop.trips()], I1)
        flow.give_up_if(is_open, 'the reduction "assign" has more or fewer values than one')

    def combine(name: str, total: SymbolicValue, value: SymbolicValue) -> SymbolicValue:
        if name == "assign":
            return value
        result = combining_kinds.combined(flow, _REDUCTIONS[name][1], total, [flow.use(value)])
        rounding = {"addf": "fadd", "mulf": "fmul"}.get(name)
        return loop.reduced(result, [total, value], rounding) if rounding else result

    def iteration(*values: SymbolicValue) -> list[SymbolicValue]:
        yielded = flow.run(flow.op.regions[0], *values[: len(axes)])
        return list(map(combine, reductions, values[len(axes) :], yielded))

    return loop.run(list(map(partial(_identity, flow), reductions, types)), iteration)
