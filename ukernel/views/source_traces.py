"""An execution shown beside its C, with what each line gave to the variables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ukernel.engines.tracing.execution import Execution, Moment
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import source_of
from ukernel.ir.nodes import Block, Function, Op
from ukernel.ir.source import SourceFile
from ukernel.phrases import Phrase, Word, joined
from ukernel.semantics.behaviors import Aborts, Returns
from ukernel.views.code import listing
from ukernel.views.diagnosis import faults_in
from ukernel.views.document import CodeLine, Document, Table
from ukernel.views.source_code import source_lines
from ukernel.views.source_names import SourceNames

_MOST_REPEATS = 5
_MOST_NOTES = 4
_Line = tuple[SourceFile, int]


def _line_of(moment: Moment) -> _Line | None:
    """The line that a debugger would show. It does not stop where a lifetime begins or ends."""
    subject = moment.subject
    if isinstance(subject, Op):
        place = None if "lifetime" in subject.spelling else source_of(subject)
    else:
        function = _function_of(subject)
        place = source_of(function) if function and subject is function.body.entry else None
    return (place.file, place.line) if place and place.line else None


def _function_of(block: Block) -> Function | None:
    owner = block.region.owner if block.region else None
    return owner if isinstance(owner, Function) else None


def line_stops(execution: Execution) -> list[int]:
    """How many moments have passed each time that a line of C is done. The first is a header."""
    stops, current = [], None
    for count, moment in enumerate(execution.moments):
        if (line := _line_of(moment)) and (line, moment.depth) != current:
            stops.append(count)
            current = line, moment.depth
    return sorted({*stops[1:], len(execution.moments)})


class SourceTrace:
    def __init__(self, execution: Execution, upto: int | None, notation: Notation) -> None:
        self.execution = execution
        self.moments = execution.moments[:upto]
        self.is_stepping = upto is not None
        self.is_over = len(self.moments) == len(execution.moments)
        self.names = SourceNames(execution, notation)
        self.faults = faults_in(execution, self.names) if self.is_over else []
        # The moments of each line. Those that pass a function's arguments belong to its header.
        self.at: dict[_Line, list[Moment]] = defaultdict(list)
        self.last: _Line | None = None
        self.functions: dict[Function, None] = {}
        for moment in self.moments:
            self._file(moment)

    def _file(self, moment: Moment) -> None:
        """What has no line, such as the library's code, counts toward the line before."""
        subject, own = moment.subject, source_of(moment.subject)
        self.last = _line_of(moment) or self.last
        if isinstance(subject, Block) and (function := _function_of(subject)):
            self.functions[function] = None
        if line := (own.file, own.line) if own and own.line else self.last:
            self.at[line].append(moment)

    @property
    def _has_returned(self) -> bool:
        behavior = self.execution.behavior
        return behavior is not None and isinstance(behavior.ending, Returns)

    def code(self) -> Document:
        lines = [self._annotated(file, line) for file, line in source_lines(self.functions)]
        return [listing(lines)]

    def diagnosis(self) -> Document:
        told = ([f"⚠ {fault}.", *fault.context] for fault in self.faults)
        rows = [[[[Word(line, "sentence")] for line in lines]] for lines in told]
        return [Table([""], rows)] if rows else []

    def memory(self) -> Document:
        stops = line_stops(self.execution) if self.is_stepping else []
        since = max((stop for stop in stops if stop < len(self.moments)), default=0)
        before = self.moments[since - 1].memory if since else None
        return self.names.memory_view(self.moments[-1].memory, before, self.moments[0].memory)

    def _annotated(self, file: SourceFile, line: CodeLine) -> CodeLine:
        assert line.number
        here = file, line.number
        notes = list(self._notes(self.at.get(here, ())))
        notes[_MOST_NOTES:] = [[Word("…", "note")]] * bool(notes[_MOST_NOTES:])
        behavior = self.execution.behavior if self.is_over else None
        if any((fault.place.file, fault.place.line) == here for fault in self.faults):
            return replace(line, mark="culprit", notes=notes)
        if here == self.last and behavior and isinstance(behavior.ending, Aborts):
            return replace(line, mark="culprit", notes=[*notes, [Word("aborts", "abort")]])
        if here == self.last and (self.is_stepping or self.execution.fork):
            return replace(line, mark="current", notes=notes)
        has_code = any(map(str.isalnum, line.code))
        return replace(line, mark="dim" * (has_code and here not in self.at), notes=notes)

    def _notes(self, moments: Sequence[Moment]) -> Iterator[Phrase]:
        given: dict[str, list[Phrase]] = defaultdict(list)
        for moment in moments:
            if self.faults and moment is self.execution.moments[-1] and not self._has_returned:
                break
            for name, value in self.names.assignments(moment):
                given[f"{name} = "].append(value)
            op = moment.subject
            if isinstance(op, Op) and op.name == "ret" and op.function:
                declared = source_of(op.function)
                type = declared.result if declared else None
                for datum in moment.operands.values() if declared else ():
                    given["returns "].append(self.names.value(datum, type))
        for name, values in given.items():
            if len(values) > _MOST_REPEATS:
                values[2:-2] = [[Word(f"… {len(values) - 4} more …", "note")]]
            yield [name, *joined(", ", values)]
        events = [replace(each, memory=()) for moment in moments for each in moment.events]
        if told := self.names.notation.events(events):
            yield told
