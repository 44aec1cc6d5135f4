"""The objects and values of an execution, by the names and types that they have in C."""

from collections.abc import Iterator
from dataclasses import replace

from ukernel.engines.interpreter.cells import Cell
from ukernel.engines.tracing.blame import address_in
from ukernel.engines.tracing.execution import Execution, Moment, Snapshot
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import source_of
from ukernel.ir.nodes import Op
from ukernel.ir.source import SourceLocation, SourceType, Variable
from ukernel.ir.types import POINTER
from ukernel.phrases import Phrase, Word
from ukernel.semantics.notation import bytes_in_words
from ukernel.semantics.objects import ObjectKind
from ukernel.semantics.values import Aggregate, Datum, Number, Undefined
from ukernel.views.document import Box, Document, Grid, Grids, Paragraph
from ukernel.views.memory import object_grid

_MOST_OBJECTS = 12


class SourceNames:
    def __init__(self, execution: Execution, notation: Notation) -> None:
        self.notation = notation
        self.objects = execution.moments[-1].memory.objects
        self.variables: dict[int, Variable] = {}
        # For each object, the moment that made it, and the last one that ended its life.
        self.births: dict[int, Moment] = {}
        self.deaths: dict[int, Moment] = {}
        globals, memory = execution.executable.module.globals, execution.moments[0].memory
        for id, object in memory.objects.items():
            if object.name[0] == "@" and (variable := globals.get(object.name[1:])):
                self._declare(id, source_of(variable))
        line = execution.moments[0]
        for moment in execution.moments:
            # What a library function does counts as done by the line that calls it.
            line = moment if source_of(moment.subject) else line
            if moment.memory is not memory:
                now = moment.memory
                self.births |= dict.fromkeys(
                    range(max(memory.objects, default=0) + 1, max(now.objects, default=0) + 1), line
                )
                self.deaths |= dict.fromkeys(memory.alive.keys() - now.alive.keys(), line)
                memory = now
            for value, datum in moment.values.items():
                if value.type == POINTER and (address := address_in(datum)) and not address[1]:
                    self._declare(address[0], source_of(value))

    def _declare(self, id: int, declared: SourceLocation | None) -> None:
        if declared and declared.variable and declared.variable.is_in_memory:
            self.variables.setdefault(id, declared.variable)

    def of_object(self, id: int) -> str:
        """As in "`a`", or "the block allocated at a.c:7"."""
        if id in self.variables:
            return f"`{self.variables[id].name}`"
        object = self.objects[id]
        made = source_of(self.births[id].subject) if id in self.births else None
        if object.kind is ObjectKind.HEAP and made:
            return f"the block allocated at {made}"
        if object.name.startswith("@.str"):
            return "a string literal"
        return "a temporary" if object.kind is ObjectKind.STACK else object.name

    def of_place(self, id: int, offset: int, size: int) -> tuple[str, SourceType | None] | None:
        """As in "a[2].next", with its type, if these bytes are in a variable."""
        if (variable := self.variables.get(id)) is None:
            return None
        path, type = variable.type.part_at(offset, size) if variable.type else ("", None)
        return variable.name + path, type

    def value(self, datum: Datum, type: SourceType | None = None) -> Phrase:
        if isinstance(datum, Aggregate) and datum.type == POINTER:
            if (address := address_in(datum)) and address[0] in self.objects:
                return [Word(self._pointer(*address), "number")]
        elif isinstance(datum, Undefined) and datum.numbers.is_every:
            return [Word("uninitialized", "undef")]
        elif type and type.kind == "char" and isinstance(datum, Number) and 32 <= datum < 127:
            return [Word(f"'{chr(datum)}'", "number")]
        is_signed = type.kind != "unsigned" if type else self.notation.signed
        return replace(self.notation, signed=is_signed).datum(datum)

    def _pointer(self, id: int, offset: int) -> str:
        variable = self.variables.get(id)
        if variable and variable.type and variable.type.kind == "array":
            index, offset = divmod(offset, variable.type.parts[0][2].size or 1)
            name = f"&{variable.name}[{index}]"
        else:
            name = f"&{variable.name}" if variable else f"→ {self._title(id)}"
        return f"{name}, byte {offset}" if offset else name

    def _title(self, id: int) -> str:
        if self.objects[id].kind is not ObjectKind.HEAP:
            return self.of_object(id).strip("`")
        heap = [other for other, each in self.objects.items() if each.kind is ObjectKind.HEAP]
        return f"block {heap.index(id) + 1}"

    def assignments(self, moment: Moment) -> Iterator[tuple[str, Phrase]]:
        """What the moment gives to variables, whether they are in memory or were optimized."""
        op = moment.subject
        if isinstance(op, Op) and op.name == "store":
            stored, pointer = map(moment.operands.get, op.operands[:2])
            if stored is not None and (address := address_in(pointer)) and op.function:
                assert op.function.module
                size = op.function.module.layout.stored_size_of(op.operands[0].type)
                if place := self.of_place(*address, size):
                    yield place[0], self.value(stored, place[1])
                elif (
                    object := self.objects.get(address[0])
                ) and object.kind is not ObjectKind.STACK:
                    yield f"{self._title(address[0])}, byte {address[1]}", self.value(stored)
        for value, datum in moment.values.items():
            declared = source_of(value)
            if declared and declared.variable and not declared.variable.is_in_memory:
                yield declared.variable.name, self.value(datum, declared.variable.type)

    def memory_view(self, now: Snapshot, before: Snapshot | None, start: Snapshot) -> Document:
        """The variables that are alive, and what lies on the heap or with the caller."""
        ids = [
            id
            for id, object in now.objects.items()
            if (id in self.variables and id in now.alive)
            or object.kind in (ObjectKind.HEAP, ObjectKind.ARGUMENT)
            if object.name not in self.notation.idle
        ]
        if before is None:
            # The lines of a finished trace show what each plain variable was given.
            ids = [id for id in ids if not self._is_plain(id)]
        ids = ids[-_MOST_OBJECTS:]
        grids = [self._grid(id, now, before, start) for id in ids]
        return [Paragraph(["Variables and memory"], "note"), Grids(grids)] if grids else []

    def _is_plain(self, id: int) -> bool:
        type = self.variables[id].type if id in self.variables else None
        return type is not None and not type.parts and self.objects[id].kind is ObjectKind.STACK

    def _grid(self, id: int, now: Snapshot, before: Snapshot | None, start: Snapshot) -> Grid:
        def box(cell: Cell, plain: Box) -> Box:
            name, type = self.of_place(id, cell.start, cell.size) or ("", None)
            held = now.held_in(cell)
            first, *more = [plain.word] if held is None else self.value(held, type)
            word = first if isinstance(first, Word) and not more else plain.word
            is_known = type is not None or cell.size == now.objects[id].size
            caption = name.removeprefix(self._title(id)) if is_known else f"byte {plain.caption}"
            return replace(plain, word=word, caption=caption)

        grid = object_grid(id, now, before, self.notation, "", start, box)
        title, made = self._title(id), self.births.get(id)
        if now.objects[id].kind is ObjectKind.HEAP and made:
            title += f": {bytes_in_words(now.objects[id].size)}, from {source_of(made.subject)}"
        return replace(grid, title=title)
