"""Lanes against time: where they part, and who meets whom at each convergent op."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.engines.execution import Execution
from ukernel.engines.lane_record import LaneMoment
from ukernel.ir.nodes import Op
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.notation import Notation
from ukernel.semantics.phrases import Phrase, Word, amount, joined
from ukernel.semantics.values import Aggregate, Company
from ukernel.views.document import Beat, Document, Timeline
from ukernel.views.graphs.diagram import shortened
from ukernel.views.grids import word_for

_MOST_ROWS = 40

_Row = dict[int, LaneMoment]


def timeline_view(execution: Execution, upto: int | None, is_brief: bool) -> Document:
    """A brief picture leaves out what each lane computes by itself."""
    lanes = range(execution.executable.semantics.lanes or 0)
    rows = _rows([m for m in execution.moments[:upto] if isinstance(m, LaneMoment)])
    if is_brief:
        rows = list(filter(_is_notable, rows))
    beats = [_Teller(execution).beat(row, lanes) for row in rows]
    if len(beats) > _MOST_ROWS:
        gap = Beat([Word(f"… {amount(len(beats) - _MOST_ROWS + 1, 'more row')} …", "note")], [])
        beats[_MOST_ROWS // 2 : 1 - _MOST_ROWS // 2] = [gap]
    return [Timeline(len(lanes), beats)]


def _rows(moments: Sequence[LaneMoment]) -> list[_Row]:
    rows: dict[object, _Row] = {}
    for moment in moments:
        rows.setdefault((moment.round, moment.subject), {})[moment.lane] = moment
    meeting = {moment.subject for moment in moments if moment.role == "meets"}

    def says_something(moment: LaneMoment) -> bool:
        has_values = moment.values and moment.subject not in meeting
        return bool(has_values or moment.role != "computes" or moment.event or moment.is_last)

    return [row for row in rows.values() if any(map(says_something, row.values()))]


def _is_notable(row: _Row) -> bool:
    if any(m.is_last or m.event or m.chose or m.role in ("meets", "returns") for m in row.values()):
        return True
    return len({moment.given for moment in row.values()}) > 1


class _Teller:
    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.notation = Notation(execution.domain.signed)

    def beat(self, row: _Row, lanes: range) -> Beat:
        first = next(iter(row.values()))
        cells = [self._cell(row[lane]) if lane in row else None for lane in lanes]
        return Beat(self._label(first), cells, is_meeting=first.role == "meets")

    def _label(self, moment: LaneMoment) -> Phrase:
        op = moment.subject
        assert isinstance(op, Op)
        words = f"@{op.attributes['callee']}" if op.name == "call" else op.spelling.split(" ")[0]
        if moment.role == "branches":
            on = [] if op.name in ("for", "while") else [v for v in op.operands[:1] if v.name]
            words = " ".join([words, *map(repr, on)])
        elif moment.role == "computes" and (op.regions or op.is_terminator) and moment.values:
            words = ", ".join(map(repr, moment.values))
        elif moment.role != "meets" and (named := [v for v in op.results if v.name]):
            words = f"{', '.join(map(repr, named))} = {words}"
        line: Phrase = [Word(f"{op.position.line:>3} ", "note")] if op.position else []
        return [*line, Word(shortened(words, 44), "code")]

    def _cell(self, moment: LaneMoment) -> Phrase:
        given = moment.given
        if moment.event:
            arguments = moment.event.arguments
            given = tuple(
                a for a in arguments if not (isinstance(a, Aggregate) and type(a.type) is Company)
            )
        sides = (
            joined(", ", ([word_for(datum, self.notation)] for datum in data))
            for data in (given, moment.values.values())
        )
        told = list(joined(" → ", filter(None, sides)))
        if moment.is_last:
            told += [" "] * bool(told) + [self._ending()]
        return told or ["✓"]

    def _ending(self) -> Word:
        behavior = self.execution.behavior
        if self.execution.fork:
            return Word("chooses", "choice")
        is_ub = behavior is not None and isinstance(behavior.ending, UndefinedBehavior)
        return Word("UB", "ub") if is_ub else Word("unknown", "unknown")
