"""Memory, drawn: each object as a row of its cells, and how much of it an execution holds."""

from collections.abc import Callable, Iterator, Mapping
from itertools import groupby

from ukernel.engines.interpreter.cells import Cell
from ukernel.engines.tracing.execution import Execution, MemoryFootprint, Snapshot, footprints
from ukernel.inputs.notation import Notation
from ukernel.ir.nodes import Op
from ukernel.phrases import Phrase, Word, amount
from ukernel.semantics.notation import bytes_in_words
from ukernel.semantics.objects import Object, ObjectKind
from ukernel.views.document import Box, Document, Grid, Grids, Paragraph, Table
from ukernel.views.grids import word_for

_MOST_OBJECTS = 8
_MOST_CELLS = 16
_MOST_ROWS = 24
_LONGEST_BAR = 32
_PLACES = {
    ObjectKind.STACK: "on the stack",
    ObjectKind.HEAP: "on the heap",
    ObjectKind.GLOBAL: "global",
    ObjectKind.CONSTANT: "constant",
    ObjectKind.ARGUMENT: "the caller's",
}


def memory_view(
    now: Snapshot,
    before: Snapshot | None,
    notation: Notation,
    aliases: Mapping[int, str],
    start: Snapshot,
) -> Document:
    """A row of cells for each object, with those marked that have changed since `before`.

    `aliases` names the arguments that share an object. If an object has too many cells, those that
    have changed since the `start` are kept.
    """
    ids = [id for id, o in now.objects.items() if o.kind in _PLACES and o.name not in notation.idle]
    if not ids:
        return []
    shown = sorted(sorted(ids, key=lambda id: (id in now.alive, id))[-_MOST_OBJECTS:])
    grids = [object_grid(id, now, before, notation, aliases.get(id, ""), start) for id in shown]
    left_out = f" ({amount(len(ids) - len(shown), 'older object')} not shown)"
    title = "Memory, with offsets in bytes" + (left_out if ids != shown else "")
    return [Paragraph([title], "note"), Grids(grids)]


def object_grid(
    id: int,
    now: Snapshot,
    before: Snapshot | None,
    notation: Notation,
    aliases: str,
    start: Snapshot,
    reword: Callable[[Cell, Box], Box] = lambda _, box: box,
) -> Grid:
    object = now.objects[id]
    title = f"{object.name}: {bytes_in_words(object.size)}, {_PLACES[object.kind]}"
    title += f"; {aliases}" if aliases else ""
    if id not in now.alive:
        end = "outside its lifetime" if object.kind is ObjectKind.STACK else "freed"
        return Grid(title, [[Box(Word(end, "dead"), before is not None and id in before.alive)]])
    cells, earlier = now.alive[id], before.alive.get(id, ()) if before else now.alive[id]
    first = start.alive.get(id, ())
    by_interest = sorted(range(len(cells)), key=lambda at: _is_among(cells[at], first))
    boxes = []
    for is_shown, run in groupby(range(len(cells)), by_interest[:_MOST_CELLS].__contains__):
        own = [cells[at] for at in run]
        boxes += (
            [
                reword(c, Box(_held(c, now, notation), not _is_among(c, earlier), _offsets(c)))
                for c in own
            ]
            if is_shown
            else [Box(Word(f"… {len(own):,} more", "note"))]
        )
    return Grid(title, [boxes or [Box(Word("empty", "note"))]])


def _is_among(cell: Cell, earlier: tuple[Cell, ...]) -> bool:
    """Whether a cell was there earlier, perhaps as part of a longer run of equal bytes."""
    if cell.type:
        return cell in earlier
    return any(old.filler == cell.filler and old.start <= cell.start < old.end for old in earlier)


def _offsets(cell: Cell) -> str:
    return f"{cell.start}..{cell.end - 1}" if cell.size > 1 else str(cell.start)


def _held(cell: Cell, snapshot: Snapshot, notation: Notation) -> Word:
    if (value := snapshot.held_in(cell)) is not None:
        return word_for(value, notation)
    words = {
        "undef": Word("uninitialized", "undef"),
        "poison": Word("poison", "poison"),
        "hidden": Word("part of a value", "unknown"),
    }
    return words.get(str(cell.filler)) or Word(f"each byte {cell.filler}", "number")


def footprint_view(execution: Execution) -> Document:
    changes = list(_changes(execution))
    peak = max((footprint.size for footprint in changes), default=0)
    if len(changes) > _MOST_ROWS:
        highest = next(footprint for footprint in changes if footprint.size == peak)
        changes = [f for at, f in enumerate(changes) if at < _MOST_ROWS - 1 or f is highest]
    rows = [[[_after(each)], [_bar(each.size, peak)], [_names(each.objects)]] for each in changes]
    function = execution.executable.function
    heading = Paragraph([f"Peak live memory of {function}: {amount(peak, 'byte')}"], "heading")
    rule = "Arguments, globals and constants are not counted. A tensor counts until its last use."
    table = [Table(["After", "Bytes", "Held by"], rows)] if rows else []
    return [heading, *table, Paragraph([rule], "note")]


def _changes(execution: Execution) -> Iterator[MemoryFootprint]:
    held: tuple[Object, ...] = ()
    for footprint in footprints(execution):
        if footprint.objects != held:
            held = footprint.objects
            yield footprint


def _after(footprint: MemoryFootprint) -> Phrase:
    subject = footprint.moment.subject
    line = f"{subject.position.place}: " if subject.position else ""
    return [line, Word(repr(subject) if isinstance(subject, Op) else f"entering {subject}", "code")]


def _bar(size: int, peak: int) -> Phrase:
    length = -(-size * _LONGEST_BAR // peak) if peak else 0
    return [Word("█" * length, "code"), f" {size:,}"]


def _names(objects: tuple[Object, ...]) -> Phrase:
    return [", ".join(object.name for object in objects) or "nothing"]
