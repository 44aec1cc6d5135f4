"""Lanes against time: where they part, and who meets whom at each convergent op."""

from collections.abc import Sequence
from itertools import groupby

from ukernel.analysis.convergence.convergent_ops import involves_the_block
from ukernel.engines.tracing.execution import Execution, LaneMoment
from ukernel.inputs.notation import Notation
from ukernel.ir.nodes import Op
from ukernel.phrases import Phrase, Word, amount, joined
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.notation import MOST_LANES_SHOWN
from ukernel.semantics.values import Aggregate, LanesPresent
from ukernel.views.document import Document, Timeline, TimelineRow, shortened
from ukernel.views.grids import word_for

_MOST_ROWS, _MOST_COLUMNS = 40, 4

# One op on one trip: what each lane that runs it does there.
_Row = dict[int, LaneMoment]


def timeline_view(
    execution: Execution, upto: int | None, is_brief: bool, lanes: Sequence[int]
) -> Document:
    """A brief picture leaves out what each lane computes by itself."""
    rows = _rows([m for m in execution.moments[:upto] if isinstance(m, LaneMoment)])
    if is_brief:
        rows = list(filter(_is_notable, rows))
    builder = _TimelineRows(execution, lanes)
    if len(rows) <= _MOST_ROWS:
        drawn = list(map(builder.draw, rows))
    else:
        left_out = amount(len(rows) - _MOST_ROWS + 1, "more row")
        gap = TimelineRow([Word(f"… {left_out} …", "note")], [])
        first, last = rows[: _MOST_ROWS // 2], rows[1 - _MOST_ROWS // 2 :]
        drawn = [*map(builder.draw, first), gap, *map(builder.draw, last)]
    return [Timeline(["" if n is None else f"lane {n}" for n in builder.columns], drawn)]


def lanes_to_show(executions: Sequence[Execution], at_fault: int | None = None) -> tuple[int, ...]:
    """All lanes of a small group. Of a large one, as many as fit of: the first, the lane at fault
    and its neighbor, one for each path through the code, and the last.
    """
    count = executions[0].executable.semantics.lanes or 0
    if count <= MOST_LANES_SHOWN:
        return tuple(range(count))
    wanted = [0] if at_fault is None else [0, at_fault, max(at_fault - 1, 0)]
    for execution in executions:
        moments = [m for m in execution.moments if isinstance(m, LaneMoment)]
        wanted += [m.lane for m in moments if m.is_last]
        ways: dict[int, list[object]] = {lane: [] for lane in range(count)}
        for row in _rows(moments):
            for lane, moment in row.items():
                ways[lane] += [moment.subject] * (moment.role != "computes")
        first_on = {tuple(way): lane for lane, way in reversed(ways.items())}
        wanted += sorted(first_on.values())
    return tuple(sorted(list(dict.fromkeys([*wanted, count - 1, 1]))[:_MOST_COLUMNS]))


def _rows(moments: Sequence[LaneMoment]) -> list[_Row]:
    rows: dict[object, _Row] = {}
    for moment in moments:
        rows.setdefault((moment.round, moment.subject), {})[moment.lane] = moment
    meeting = {moment.subject for moment in moments if moment.role == "meets"}

    def says_something(moment: LaneMoment) -> bool:
        has_values = moment.values and moment.subject not in meeting
        return bool(has_values or moment.role != "computes" or moment.events or moment.is_last)

    return [row for row in rows.values() if any(map(says_something, row.values()))]


def _is_notable(row: _Row) -> bool:
    if any(
        m.is_last or m.events or m.chose or m.role in ("meets", "returns") for m in row.values()
    ):
        return True
    return len({moment.given for moment in row.values()}) > 1


class _TimelineRows:
    def __init__(self, execution: Execution, lanes: Sequence[int]) -> None:
        self.execution = execution
        self.notation = Notation(execution.domain.signed)
        self.shape = execution.executable.semantics._shape
        # None stands for a run of lanes that are left out.
        shown = (lane if lane in lanes else None for lane in range(self.shape.lanes))
        self.columns = [lane for lane, _ in groupby(shown)]

    def draw(self, row: _Row) -> TimelineRow:
        first = next(iter(row.values()))
        cells = [self._cell(row[n]) if n is not None and n in row else None for n in self.columns]
        parties: dict[int, list[int]] = {}
        for at, lane in enumerate(self.columns if first.role == "meets" else ()):
            if lane is not None and lane in row:
                assert isinstance(first.subject, Op)
                party = 0 if involves_the_block(first.subject) else lane // self.shape.subgroup
                parties.setdefault(party, []).append(at)
        meetings = [(columns[0], columns[-1]) for columns in parties.values()]
        return TimelineRow(self._label(first), cells, meetings)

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
        if moment.events:
            arguments = moment.events[-1].arguments
            given = tuple(
                a
                for a in arguments
                if not (isinstance(a, Aggregate) and type(a.type) is LanesPresent)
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
