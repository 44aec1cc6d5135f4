"""Traces: one execution shown beside its code, and the tree of all executions on one input."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice

from ukernel.analysis.calls import heap_function
from ukernel.engines.interpreter.view_layout import ViewLayout
from ukernel.engines.tracing.execution import Execution, Fork, Moment, Snapshot
from ukernel.engines.tracing.picks import Picks
from ukernel.engines.tracing.recording import resume
from ukernel.inputs.arguments import label
from ukernel.inputs.chosen_callees import memory_in
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import source_of
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.ir.queries import count_uses
from ukernel.ir.types import I1, POINTER, MemRefType, TensorType, VectorType
from ukernel.phrases import Phrase, Word, amount, joined
from ukernel.semantics.behaviors import Aborts, Behavior, UndefinedBehavior
from ukernel.semantics.values import FREED, Aggregate, Descriptor, Number, Poison, Undefined
from ukernel.syntax.lines import Line
from ukernel.views.code import code_line, lines_in, listing
from ukernel.views.contrast import idle_inputs
from ukernel.views.document import CodeLine, Document, Fold, Paragraph, Tree
from ukernel.views.grids import input_grids, is_grid
from ukernel.views.lane_timeline import lanes_to_show, timeline_view
from ukernel.views.limits import limit_clause
from ukernel.views.memory import memory_view
from ukernel.views.source_code import SHOW_IR, has_source
from ukernel.views.source_traces import SourceTrace

_MOST_REPEATS = 5
_MOST_BLOCKS = 14
_MOST_DIM_LINES = 7
_MOST_CHIPS = 4
_LONGEST_VALUE = 56
_LEAVES = 16
_MOST_FORKS = 24


def trace_view(
    execution: Execution,
    upto: int | None = None,
    ending: Behavior | None = None,
    is_brief: bool = False,
    lanes: tuple[int, ...] = (),
    notation: Notation | None = None,
    as_ir: bool = False,
) -> Document:
    """The code with the values that each line gave, in the first `upto` moments or in all.

    `ending` is shown in place of the execution's own outcome, if the caller knows a more exact one.
    A group of lanes is drawn as a timeline, which if brief shows only where lanes part and meet.
    A program in C is shown as C, unless it is wanted `as_ir`.
    """
    lanes = lanes or lanes_to_show([execution])
    notation = replace(notation or notation_for(execution), lanes=lanes)
    trace = _AnnotatedTrace(execution, upto, notation)
    steps = timeline_view(execution, upto, is_brief, lanes) if lanes else trace.steps()
    outcome = trace.outcome(ending or execution.behavior)
    if as_ir or lanes or not runs_c(execution):
        return [*steps, *trace.memory(), *outcome]
    in_c = SourceTrace(execution, upto, notation)
    ir = [Fold(SHOW_IR, [*steps, *trace.memory()])] * (upto is None)
    return [*in_c.code(), *in_c.memory(), *outcome, *in_c.diagnosis(), *ir]


def runs_c(execution: Execution) -> bool:
    return bool(execution.moments) and any(map(has_source, execution.executable.plans))


def asks_about_allocation(fork: Fork) -> bool:
    """In C, where the IR that would explain the choice is out of sight."""
    op = fork.op
    return isinstance(op, Op) and source_of(op) is not None and heap_function(op) is not None


def notation_for(*executions: Execution) -> Notation:
    return Notation(executions[0].domain.signed, idle=idle_inputs(*executions))


class _AnnotatedTrace:
    def __init__(self, execution: Execution, upto: int | None, notation: Notation) -> None:
        self.execution = execution
        self.main = execution.executable.function
        self.notation = notation
        self.moments = execution.moments[:upto]
        self.is_stepping = upto is not None
        self.is_over = len(self.moments) == len(execution.moments)
        self.at: dict[object, list[Moment]] = defaultdict(list)
        for moment in self.moments:
            self.at[moment.subject].append(moment)

    @cached_property
    def passed(self) -> set[Op]:
        return ops_passed(self.moments)

    @cached_property
    def used(self) -> set[Value]:
        return {value for each in self.execution.executable.plans for value in count_uses(each)}

    def steps(self) -> Document:
        functions = [f for f in self.execution.executable.plans if f.body.entry in self.at]
        lines, told = [], set()
        for line in lines_in(functions):
            lines.append(self._line(line, line.subject not in told))
            told.add(line.subject)
        lines = lines if self.is_stepping else _without_long_dim_runs(lines)
        return [listing(lines), *self._path()]

    def memory(self) -> Document:
        if not self.moments:
            return []
        before = self.moments[-2].memory if self.is_stepping and self.moments[1:] else None
        first, last = self.moments[0].memory, self.moments[-1].memory
        return memory_view(last, before, self.notation, self._aliases(), first)

    def _aliases(self) -> dict[int, str]:
        """For each object that several arguments point into, a list such as "%p at 0, %q at 4"."""
        found: dict[int, list[str]] = defaultdict(list)
        for name in self.execution.domain.parameters:
            value = self.execution.input.get(name)
            if not isinstance(value, Aggregate):
                continue
            if value.type == POINTER:
                object, offset = value
                if isinstance(object, Number) and isinstance(offset, Number):
                    found[object].append(f"{label(name)} at {offset.signed:,}")
            elif isinstance(value.type, Descriptor) and isinstance(value[0], Number):
                found[value[0]].append(label(name))
        return {id: ", ".join(places) for id, places in found.items() if places[1:]}

    def _line(self, line: Line, is_first: bool) -> CodeLine:
        subject, code = line.subject, code_line(line)
        if isinstance(subject, Function) and is_first and subject is not self.main:
            return replace(code, notes=self._arguments(subject.body.entry))
        if subject is None or isinstance(subject, Function):
            return code
        if isinstance(subject, Value):
            if not (visits := self.at[subject.owner]):
                return replace(code, mark="dim")
            told = self._values(visits, subject) or self._if_unused(subject)
            return replace(code, notes=[told] if told else ())
        if not is_first:
            return code
        if isinstance(subject, Block):
            notes = self._arguments(subject) if "(" in line.text else ()
            return replace(code, mark=self._mark(subject), notes=notes)
        return replace(code, mark=self._mark(subject), notes=self._notes(subject))

    def _mark(self, subject: Op | Block) -> str:
        is_last = self.moments[-1].subject is subject
        is_trouble = self._ub_at(subject) or self._aborts_at(subject)
        if is_trouble or any(moment.gave_poison for moment in self.at[subject]):
            return "culprit"
        if is_last and (self.is_stepping or self.execution.fork):
            return "current"
        return "" if self._has_run(subject) else "dim"

    def _has_run(self, subject: Op | Block) -> bool:
        return bool(self.at[subject]) or subject in self.passed

    def _if_unused(self, *values: Value) -> Phrase:
        """Why a line that has run shows no value."""
        return [Word("(never used)", "note")] if values and self.used.isdisjoint(values) else []

    def _ub_at(self, subject: Op | Block) -> str | None:
        match self.execution.behavior if self.is_over else None:
            case Behavior(ending=UndefinedBehavior(cause, after_noreturn=False)):
                return cause.reason if cause.position == subject.position else None
        return None

    def _aborts_at(self, subject: Op | Block) -> bool:
        behavior = self.execution.behavior if self.is_over else None
        has_aborted = behavior is not None and isinstance(behavior.ending, Aborts)
        return has_aborted and self.moments[-1].subject is subject

    def _arguments(self, block: Block) -> list[Phrase]:
        told = ((argument, self._values(self.at[block], argument)) for argument in block.arguments)
        return [[f"{each} = ", *values] for each, values in told if values and each.name]

    def _notes(self, op: Op) -> list[Phrase]:
        moments = self.at[op]
        notes = self._arguments(op.regions[0].entry) if op.regions else []
        for result in op.results if op.name != "constant" else ():
            if values := self._values(moments, result):
                named = [f"{result} = "] if op.regions or len(op.results) > 1 else []
                notes.append([*named, *values, *self._remark(moments, result)])
        # The memory that a callee can see is drawn below.
        events = [replace(each, memory=()) for moment in moments for each in moment.events]
        if told := self.notation.events(events):
            notes.append(told)
        notes += self._effects(moments)
        notes += [self._picks(op, picks) for moment in moments for picks in moment.picks][:4]
        if reason := self._ub_at(op):
            notes.append([Word("UB", "ub"), " ", Word(f"({reason})", "note")])
        if self._aborts_at(op):
            notes.append([Word("aborts", "abort")])
        if not notes and op in self.passed and (unused := self._if_unused(*op.results)):
            notes.append(unused)
        return notes

    def _effects(self, moments: Sequence[Moment]) -> list[Phrase]:
        """What an unknown callee did to memory."""
        notes: list[Phrase] = []
        for name in dict.fromkeys(name for moment in moments for name in moment.answers):
            value, memory = self.execution.input[name], memory_in(name)
            if memory and getattr(value, "type", None) == FREED:
                notes.append([Word(f"↳ frees {memory}", "note")])
            elif memory:
                notes.append([Word(f"↳ writes to {memory} ", "note"), *self.notation.datum(value)])
        return notes[:_MOST_REPEATS]

    def _remark(self, moments: Sequence[Moment], result: Value) -> Phrase:
        """Where a value came from, if not from its operands: a callee, new poison, or a choice."""
        if answers := [n for moment in moments for n in moment.answers if not memory_in(n)]:
            first, *later = dict.fromkeys(answers)
            return [" ", Word(f"(the input {first}{', and so on' * bool(later)})", "note")]
        for moment in moments:
            value = moment.values.get(result)
            if moment.gave_poison and isinstance(value, Poison) and value.cause:
                return [" ", Word(f"(born here: {value.cause.reason})", "note")]
        return [" ", Word("(chosen here)", "note")] if any(m.chose for m in moments) else []

    def _values(self, moments: Sequence[Moment], value: Value) -> Phrase:
        moments = [m for m in moments if value in m.values or value in m.views]
        # A value with many elements needs the room of several.
        is_long = isinstance(value.type, TensorType | MemRefType | VectorType)
        most, each_end = (2, 1) if is_long else (_MOST_REPEATS, 2)
        if len(moments) <= most:
            return joined(", ", (self._value(moment, value) for moment in moments))
        first, last = (self._values(m, value) for m in (moments[:each_end], moments[-each_end:]))
        skipped = Word(f"… {len(moments) - 2 * each_end} more …", "note")
        return [*first, ", ", skipped, ", ", *last]

    def _value(self, moment: Moment, value: Value) -> Phrase:
        datum = self.execution.value_at(moment, value)
        if datum is None:
            return [_view_in_words(moment.views[value], moment.memory)]
        if isinstance(datum, Aggregate) and (len(datum) > _MOST_CHIPS or _is_blank(datum)):
            text = self.notation.argument(datum).text
            text = text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"
            return [Word(text, "code")]
        if moment.sampled and isinstance(datum, Undefined):
            return [Word("an undefined value", "undef")]
        remark: Phrase = [" ", Word("(for some picks)", "note")] if moment.sampled else []
        return [*self.notation.datum(datum), *remark]

    def _picks(self, op: Op, picks: Picks) -> Phrase:
        uses: list[Phrase] = [
            [f"{'undef' if operand.is_literal else operand} as ", self.notation.scalar(number)]
            for operand, number in zip(op.operands, picks.picked, strict=False)
            if number is not None
        ]
        phrase = [Word("↳ picking ", "note"), *joined(" and ", uses)]
        if picks.result is not None:
            phrase += [" gives ", self.notation.scalar(picks.result)]
        return phrase

    def _path(self) -> Document:
        body = self.main.body
        if len(body.blocks) == 1:
            return []
        entered = (moment.subject for moment in self.moments if isinstance(moment.subject, Block))
        blocks = (block for block in entered if block.region is body)
        runs = ((block, len(list(visits))) for block, visits in groupby(blocks))
        names = [f"{block} ×{times}" if times > 1 else repr(block) for block, times in runs]
        if len(names) > _MOST_BLOCKS:
            names = [*names[:8], f"… {len(names) - 12} more …", *names[-4:]]
        return [Paragraph(["Path: " + " → ".join(names)], "note")]

    def outcome(self, behavior: Behavior | None) -> Document:
        fork, limit = self.execution.fork, self.execution.limit
        if not self.is_over:
            return []
        if fork and asks_about_allocation(fork):
            return [Paragraph(["Waits for a choice: the allocation succeeds (1), or it fails (0)"])]
        if fork:
            options = Word(self.notation.numbers(fork.options), "choice")
            return [Paragraph(["Waits for a choice among ", options])]
        # Picks that were not tried may widen the values, or be UB.
        if behavior is None or (limit and behavior is self.execution.behavior):
            return [Paragraph(["Outcome: ", *unknown_ending(self.execution)])]
        return [Paragraph(["Outcome: ", *self.notation.explained(behavior)])]


def _is_blank(value: Aggregate) -> bool:
    return all(isinstance(scalar, Undefined) and scalar.numbers.is_every for scalar in value)


def _view_in_words(view: Sequence[int], memory: Snapshot) -> Word:
    offset, sizes, strides, base = ViewLayout.of_view(view[1:])
    shape = "×".join(map(str, sizes)) or "1"
    start = f", from element {offset}" if offset else ""
    start += f"{' after' if offset else ', from'} byte {base}" if base else ""
    is_dense = strides == ViewLayout.of_input(I1, TensorType(tuple(sizes), I1)).strides
    steps = "" if is_dense else f", by strides {list(strides)}"
    return Word(f"{shape} of {memory.objects[view[0]].name}{start}{steps}", "number")


def _without_long_dim_runs(lines: list[CodeLine]) -> list[CodeLine]:
    shown = []
    for is_dim, group in groupby(lines, lambda line: line.mark == "dim"):
        run = list(group)
        summary = CodeLine(f"  … {len(run)} lines that do not run", mark="dim")
        shown += [summary] if is_dim and len(run) > _MOST_DIM_LINES else run
    return shown


def unknown_ending(execution: Execution) -> Phrase:
    limit = execution.limit
    reason = limit_clause(limit) if limit else "a freeze cannot give that number"
    return [Word("unknown", "unknown"), " ", Word(f"(step by step, {reason})", "note")]


def input_view(
    execution: Execution,
    title: Phrase,
    irrelevant: Collection[str] = (),
    notation: Notation | None = None,
) -> Document:
    """A heading that ends with the input, and the grids of that."""
    notation = notation or notation_for(execution)
    grids = input_grids(execution.input, notation)
    given = input_phrase(execution, irrelevant, notation, are_drawn=bool(grids))
    return [Paragraph([*title, *given], "heading"), *grids]


def input_phrase(
    execution: Execution,
    irrelevant: Collection[str] = (),
    notation: Notation | None = None,
    *,
    are_drawn: bool = False,
) -> Phrase:
    notation = notation or Notation(execution.domain.signed)
    parts: list[Phrase] = []
    for name, value in notation._in_play(execution.input.items()):
        shrug: Phrase = [" ", Word("(any number will do)", "note")] if name in irrelevant else []
        is_drawn = are_drawn and is_grid(value)
        word = Word("as drawn", "note") if is_drawn else notation.argument(value)
        parts.append([f"{label(name)} " + ("" if is_drawn else "= "), word, *shrug])
    return joined(", ", parts)


def ops_passed(moments: Sequence[Moment]) -> set[Op]:
    """The ops that the execution has gone past.

    Some leave no moment, such as a yield or an op with an unused result. So this infers them: all
    that stand above an op that ran, or in a block that was left.
    """
    passed: set[Op] = set()
    # Where each call that has not returned stands.
    calls: list[Op | Block] = []
    for here in (moment.subject for moment in moments):
        if _starts_a_call(here):
            calls.append(here)
            continue
        last = calls[-1]
        if calls[1:] and isinstance(last, Op) and last.name == "ret" and last is not here:
            calls.pop()
        standing = dict(_blocks_around(here))
        for block, _ in _blocks_around(calls[-1]):
            if block is here or block not in standing:
                passed.update(block.ops)
        for block, op in standing.items():
            passed.update(block.ops[: block.ops.index(op)] if op else ())
        calls[-1] = here
    return passed


def _starts_a_call(place: Op | Block) -> bool:
    owner = place.region.owner if isinstance(place, Block) and place.region else None
    return isinstance(owner, Function) and place is owner.body.entry


def _blocks_around(place: Op | Block) -> Iterator[tuple[Block, Op | None]]:
    """From the inside out, each with its op that is or holds the place."""
    block, op = (place, None) if isinstance(place, Block) else (place.block, place)
    if block is not None:
        yield block, op
        if block.region and isinstance(block.region.owner, Op):
            yield from _blocks_around(block.region.owner)


def tree_view(execution: Execution) -> Document:
    given = input_phrase(execution)
    title = [f"Executions of {execution.executable.function}", " with " if given else "", *given]
    grower = _TreeBuilder(Notation(execution.domain.signed))
    return [Paragraph(title, "heading"), grower.grow(execution, ["start"], 0, _LEAVES)]


@dataclass
class _TreeBuilder:
    notation: Notation
    forks: int = 0

    def grow(self, execution: Execution, label: Phrase, told: int, room: int) -> Tree:
        """The subtree from here, with about `room` leaves. `told` events are drawn above it."""
        events = self.notation.events(execution.events[told:])
        if execution.fork:
            children = self._branches(execution, execution.fork, room)
            return Tree(label, [Tree(events, children)] if events else children)
        ending = unknown_ending(execution)
        if execution.behavior and not execution.limit:
            ending = self.notation.explained(Behavior((), execution.behavior.ending))
        return Tree(label, [Tree(joined(", then ", filter(None, [events, ending])))])

    def _branches(self, execution: Execution, fork: Fork, room: int) -> list[Tree]:
        """A wide fork shows its first branches, and counts the rest."""
        op, options = fork.op, fork.options
        self.forks += 1
        shown = options.count if options.count <= room else min(4, room)
        name = f"the pick on line {op.position.as_written.line}" if op.position else "the pick"
        if isinstance(op, Op) and op.results and op.block and not op.regions:
            name = repr(op.results[0])
        branches = []
        for number in islice(options, shown if self.forks <= _MOST_FORKS else 0):
            choice = Word(f"{name} = {self.notation.number(number, options.width)}", "choice")
            told, share = len(execution.events), max(2, room // shown)
            branches.append(self.grow(resume(execution, number), [choice], told, share))
        if left := options.count - len(branches):
            branches.append(Tree([Word(f"… {amount(left, 'more choice')}", "note")]))
        return branches
