"""scf.parallel and scf.forall, whose iterations may run in any order, and the ops that end them.

dialects/common/parallel_loops.py says what that freedom means.
"""

from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from functools import partial

from ukernel.analysis.memory.dependence import touches_memory
from ukernel.attributes.races import RaceDetector
from ukernel.dialects.common import counted_loops, unspecified_order
from ukernel.dialects.common.counted_loops import COUNTED_LOOP, Axis
from ukernel.dialects.common.parallel_loops import ParallelLoop
from ukernel.dialects.common.structured import (
    ends_region_of,
    read_assignments,
    require_region,
    show_assignments,
)
from ukernel.dialects.scf.shared_outs import SharedOut
from ukernel.ir import rules
from ukernel.ir.nodes import Block, Op, Region, Value
from ukernel.ir.queries import values_in
from ukernel.ir.registry import Dialect, Language, definitions
from ukernel.ir.rules import numbers_of, require, types_of
from ukernel.ir.slices import constant_in
from ukernel.ir.traits import PURE, Effects, Traits
from ukernel.ir.types import INDEX, Extent, TensorType
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.readings import Paired, reads_loosely
from ukernel.syntax.mlir.directives import MixedList
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.tokens import Token

SCF = Dialect(Language.MLIR, "scf", __name__)
REDUCE, RETURN, IN_PARALLEL = "scf.reduce", "scf.reduce.return", "scf.forall.in_parallel"


def _axis(flow: Flow, lower: Value | int, upper: Value | int, step: Value | int) -> Axis:
    known = (each if isinstance(each, int) else constant_in(each) for each in (upper, step))
    overflows = counted_loops.may_overflow(*known)
    start, end, stride = (
        flow.number(n) if isinstance(n, int) else flow.value(n) for n in (lower, upper, step)
    )
    if isinstance(step, Value):
        counted_loops.require_positive(flow, step)
    elif step <= 0:
        flow.ub("a step that is not positive")
    return Axis(start, end, stride, overflows)


def _require_steps(op: Op, steps: Sequence[Extent]) -> None:
    is_positive = all(step is None or step > 0 for step in steps)
    require(is_positive, op, f"the steps of {op.spelling} must be positive.")


# scf.parallel. Its operands are the lower bounds, the upper bounds, the steps and the first totals.


def _parts(op: Op) -> list[Sequence[Value]]:
    rank = (len(op.operands) - len(op.results)) // 3
    return [*(op.operands[at * rank : (at + 1) * rank] for at in range(3)), op.operands[3 * rank :]]


class _Parallel(Form):
    """`(%i) = (%lower) to (%upper) step (%step) init (%zero) -> f32 { ... }`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        counters = tokens.bracketed("(", reader.new_name)
        for word in ("=", "to", "step"):
            tokens.expect(word)
            values = tokens.bracketed("(", lambda: reader.operand(INDEX))
            if len(values) != len(counters):
                raise draft.invalid(f"needs a value after '{word}' for each counter.")
            draft.operands += values
        initial = tokens.bracketed("(", reader.use) if tokens.accept("init") else []
        if tokens.accept("->"):
            draft.result_types = reader.types.read_results()
        draft.operands += reader.resolve(initial, draft.result_types)
        draft.regions = [reader.region([(name, INDEX) for name in counters], implied_end=REDUCE)]
        draft.properties.read_if_any()

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        results = len(draft.result_types)
        sizes = (*[(len(draft.operands) - results) // 3] * 3, results)
        if draft.need("operandSegmentSizes", reader.values.array) != sizes:
            raise draft.invalid(f"needs the segment sizes {', '.join(map(str, sizes))}.")

    def complete(self, reader: Reader, draft: Draft) -> None:
        reader.require_wide_index(draft)
        _take_mapping(reader, draft)

    def write(self, printer: Printer, op: Op) -> None:
        lower, upper, steps, initial = map(printer.values, _parts(op))
        text = f"{op.spelling} ({printer.values(op.regions[0].entry.arguments)})"
        text += f" = ({lower}) to ({upper}) step ({steps})"
        if op.results:
            text += f" init ({initial}) -> ({printer.types(op.results)})"
        printer.heading(op, text + " {")
        printer.region(op.regions[0], implied_end=True)
        printer.line("}" + _show_mapping(op), op)


def _take_mapping(reader: Reader, draft: Draft) -> None:
    """It says which threads run the iterations. That is one of the orders, so it is only kept."""

    def as_written() -> str:
        start = reader.tokens.mark()
        reader.tokens.skip_group()
        return reader.tokens.text_since(start)

    if mapping := draft.properties.take("mapping", as_written):
        draft.attributes["mapping"] = mapping


def _show_mapping(op: Op) -> str:
    return f" {{mapping = {op.attributes['mapping']}}}" if "mapping" in op.attributes else ""


def _parallel(op: Op) -> None:
    lower, _upper, steps, _initial = _parts(op)
    require(bool(lower), op, f"{op.spelling} needs at least one counter.")
    totals, counters = types_of(op.results), [INDEX] * len(lower)
    rules.require_counts(op, 3 * len(lower) + len(totals), None, regions=1)
    rules.require_types(op.operands, [*counters * 3, *totals], op, f"{op.spelling} takes")
    _require_steps(op, list(map(constant_in, steps)))
    require_region(op, op.regions[0], counters, totals, REDUCE)


@SCF.op(
    "scf.parallel",
    _Parallel(),
    COUNTED_LOOP,
    _parallel,
    specimens="scf.parallel (%i) = (%c0) to (%c2) step (%step) {}",
)
def parallel(flow: Flow, *operands: SymbolicValue, mapping: str = "") -> list[SymbolicValue]:
    """Run the body once for each point between the bounds, in any order, and reduce what it gives.
    A data race between two iterations is UB. So are a poison bound and a step that is not
    positive."""
    op, body = flow.op, flow.op.regions[0]
    axes = list(map(partial(_axis, flow), *_parts(op)[:3]))
    loop = ParallelLoop(flow, axes)

    def combine(region: Region, total: SymbolicValue, value: SymbolicValue) -> SymbolicValue:
        (result,) = flow.run(region, total, value)
        combiner = _combiner_in(region)
        if combiner and unspecified_order.combines_in_any_order(combiner):
            return result
        is_plain = combiner and not combiner.flags
        name = combiner.name if combiner and is_plain else _outline(region)
        return loop.reduced(result, [total, value], name)

    def iteration(*values: SymbolicValue) -> list[SymbolicValue]:
        given = flow.run(body, *values[: len(axes)])
        return list(map(combine, body.entry.ops[-1].regions, values[len(axes) :], given))

    return loop.run(operands[3 * len(axes) :], iteration)


def _combiner_in(region: Region) -> Op | None:
    """The op that combines the two arguments of a reduction, if that is all that it does."""
    match region.entry.ops:
        case [op, end] if end.operands == op.results and set(op.operands) == {
            *region.entry.arguments
        }:
            is_plain = op.definition.traits.commutative or [*op.operands] == region.entry.arguments
            return op if is_plain and len(op.operands) == 2 and not op.definition.is_own else None
    return None


def _outline(region: Region) -> Hashable:
    """Equal for two reductions that apply the same ops in the same way."""
    places = {value: at for at, value in enumerate(values_in(region))}
    return tuple(
        (
            op.name,
            *sorted(op.attributes.items()),
            *(places.get(value, value.name) for value in op.operands),
        )
        for op in region.walk()
    )


class _Reduce(Form):
    """`(%x, %y : f32, i8) { ... }, { ... }`, or nothing."""

    def read(self, reader: Reader, draft: Draft) -> None:
        if reader.tokens.at("("):
            draft.operands = reader.tokens.enclosed("(", reader.typed_operands)
            draft.regions = reader.tokens.separated(reader.region)
        draft.properties.read_if_any()

    def verify(self, op: Op) -> None:
        rules.require_counts(op, None, 0, regions=len(op.operands))

    def write(self, printer: Printer, op: Op) -> None:
        if not op.regions:
            return printer.heading(op, op.spelling)
        printer.heading(op, f"{op.spelling}({printer.typed(op.operands)}) {{")
        for region in op.regions:
            printer.region(region, label_entry=True)
            printer.line("}" if region is op.regions[-1] else "}, {", op)
        return None


def _reduce(op: Op) -> None:
    ends_region_of("scf.parallel")(op)
    for region, type in zip(op.regions, types_of(op.operands), strict=True):
        require_region(op, region, [type, type], [type], RETURN)


@SCF.op(REDUCE, _Reduce(), Traits(Effects.NESTED), _reduce, ends_block=True)
def reduce(flow: Flow, *values: SymbolicValue) -> None:
    """End an iteration of scf.parallel. Each region combines one value with the total so far."""


@SCF.op(
    RETURN,
    Format("total ->", "$total attr-dict `:` type($total)"),
    PURE,
    ends_region_of(REDUCE),
    ends_block=True,
)
def reduce_return(flow: Flow, total: SymbolicValue) -> None:
    """End a region of scf.reduce, and give the new total."""


# scf.forall. Each of its three lists may mix numbers and operands. The shared tensors come last.

_LISTS = {"lower": "staticLowerBound", "upper": "staticUpperBound", "steps": "staticStep"}


def _list(name: str) -> MixedList:
    directive = MixedList(_LISTS[name], brackets="()")
    directive.name = name
    return directive


def _bounds(op: Op) -> list[list[Value | int]]:
    given = iter(op.operands)
    lists: list[Sequence[Extent]] = [numbers_of(op, name) for name in _LISTS]
    return [[next(given) if each is None else each for each in some] for some in lists]


class _Forall(Form):
    """`(%i) = (1) to (%n) step (2) shared_outs(%o = %t) -> (tensor<4xi8>) { ... }`. A loop from 0
    in steps of 1 is written `(%i) in (%n)`."""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        counters = tokens.bracketed("(", reader.new_name)
        draft.attributes |= {"lower": (0,) * len(counters), "steps": (1,) * len(counters)}
        words = (
            {"in": "upper"} if tokens.at("in") else {"=": "lower", "to": "upper", "step": "steps"}
        )
        for word, name in words.items():
            tokens.expect(word)
            _list(name).read(reader, draft)
            draft.operands += draft.named_operands[name]
        names: list[Token] = []
        if tokens.accept("shared_outs"):
            names, uses = read_assignments(reader)
            tokens.expect("->")
            draft.result_types = reader.types.read_results()
            draft.operands += reader.resolve(uses, draft.result_types)
        arguments = [(name, INDEX) for name in counters] + [
            *zip(names, draft.result_types, strict=True)
        ]
        draft.regions = [reader.region(arguments, implied_end=IN_PARALLEL)]
        if not (last := draft.regions[0].blocks[-1].ops[-1]).regions and last.name == IN_PARALLEL:
            last.regions = (Region([Block(position=last.position)], last),)
            _end_inserts(last.regions[0])
        draft.properties.read_if_any()

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        for name in _LISTS:
            _list(name).take(reader, draft)
        sizes = (*(_list(name).count_operands(draft) for name in _LISTS), len(draft.result_types))
        if draft.need("operandSegmentSizes", reader.values.array) != sizes:
            raise draft.invalid(f"needs the segment sizes {', '.join(map(str, sizes))}.")

    def complete(self, reader: Reader, draft: Draft) -> None:
        reader.require_wide_index(draft)
        _take_mapping(reader, draft)

    def verify(self, op: Op) -> None:
        dynamic = sum(_list(name).count_operands(op) for name in _LISTS)
        rules.require_counts(op, dynamic + len(op.results), None, regions=1)
        wanted = [INDEX] * dynamic + types_of(op.results)
        rules.require_types(op.operands, wanted, op, f"{op.spelling} takes")

    def write(self, printer: Printer, op: Op) -> None:
        body, rank = op.regions[0].entry, len(numbers_of(op, "upper"))
        lower, upper, steps = (
            ", ".join(str(each) if isinstance(each, int) else printer.value(each) for each in some)
            for some in _bounds(op)
        )
        text = f"{op.spelling} ({printer.values(body.arguments[:rank])})"
        if (op.attributes["lower"], op.attributes["steps"]) == ((0,) * rank, (1,) * rank):
            text += f" in ({upper})"
        else:
            text += f" = ({lower}) to ({upper}) step ({steps})"
        if op.results:
            shared = show_assignments(
                printer, body.arguments[rank:], op.operands[-len(op.results) :]
            )
            text += f" shared_outs{shared} -> ({printer.types(op.results)})"
        printer.heading(op, text + " {")
        printer.region(op.regions[0], implied_end=not op.results)
        printer.line("}" + _show_mapping(op), op)


def _forall(op: Op) -> None:
    rank, *others = (len(numbers_of(op, name)) for name in _LISTS)
    message = f"{op.spelling} needs two bounds and a step for each counter."
    require(others == [rank, rank], op, message)
    for type in types_of(op.results):
        require(isinstance(type, TensorType), op, f"shared_outs must be tensors, not {type}.")
    require_region(op, op.regions[0], [INDEX] * rank + types_of(op.results), [], IN_PARALLEL)


@SCF.op(
    "scf.forall",
    _Forall(),
    COUNTED_LOOP,
    _forall,
    specimens="scf.forall (%i) = (%n) to (2) step (1) {}",
)
def forall(flow: Flow, *operands: SymbolicValue, **_: object) -> list[SymbolicValue]:
    """Run the body once for each point between the bounds, in any order. The results are the shared
    tensors, with the slices that the iterations insert. A data race on memory is UB. So are a
    poison bound and a step that is not positive."""
    op, body = flow.op, flow.op.regions[0]
    axes = list(map(partial(_axis, flow), *_bounds(op)))
    outs = operands[len(operands) - len(op.results) :]
    results = [View.of(flow, out).copied() for out in outs]
    # Once a tensor has a buffer, an iteration may see what another has inserted, or overwrite that.
    is_watched = bool(outs) and reads_loosely(
        flow, "the order in which {} reads and writes its shared_outs"
    )
    # A tensor of their own tells a read of a shared_out from one of the tensor that it began as.
    seen = [View.of(flow, out).copied() if is_watched else View.of(flow, out) for out in outs]
    shared = body.entry.arguments[len(axes) :]
    flow.context[op] = {
        argument: SharedOut(result, before if is_watched else None)
        for argument, result, before in zip(shared, results, seen, strict=True)
    }
    conflict = "two iterations of scf.forall may use one element of a shared_out"
    react = flow.give_up_if if isinstance(flow.semantics, Paired) else flow.ub_if
    races = RaceDetector(flow, lambda op: not touches_memory(op), lambda bit: react(bit, conflict))

    def iteration(*counters: SymbolicValue) -> list[SymbolicValue]:
        with races.iteration() if is_watched else nullcontext():
            flow.run(
                body, *counters, *(v.whole(out.type) for v, out in zip(seen, outs, strict=True))
            )
            flow.run(body.entry.ops[-1].regions[0])
        return []

    with races.loop() if is_watched else nullcontext():
        ParallelLoop(flow, axes).run([], iteration)
    return [view.whole(out.type) for view, out in zip(results, outs, strict=True)]


def _end_inserts(region: Region) -> None:
    """In MLIR this region has no terminator. Ours need one, so it gets one that is not printed."""
    block = region.entry
    block.append(Op(definitions(Language.MLIR)["scf.yield"], position=block.position))


class _InParallel(Form):
    """`{ ... }`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        region = reader.region()
        draft.regions = [region if region.blocks else Region([Block(position=draft.position)])]
        draft.properties.read_if_any()

    def complete(self, reader: Reader, draft: Draft) -> None:
        if [len(region.blocks) for region in draft.regions] != [1]:
            raise draft.invalid("must have one region, of one block.")
        _end_inserts(draft.regions[0])

    def verify(self, op: Op) -> None:
        rules.require_counts(op, 0, 0, regions=1)

    def write(self, printer: Printer, op: Op) -> None:
        printer.heading(op, op.spelling + " {")
        printer.region(op.regions[0], implied_end=True)
        printer.line("}", op)


def _in_parallel(op: Op) -> None:
    ends_region_of("scf.forall")(op)
    require_region(op, op.regions[0], [], [])
    for inner in op.regions[0].entry.ops[:-1]:
        message = f"{op.spelling} can hold only tensor.parallel_insert_slice, not {inner.spelling}."
        require(inner.name == "tensor.parallel_insert_slice", op, message)


@SCF.op(IN_PARALLEL, _InParallel(), Traits(Effects.NESTED), _in_parallel, ends_block=True)
def in_parallel(flow: Flow) -> None:
    """End an iteration of scf.forall. The ops inside say what it adds to the results."""
