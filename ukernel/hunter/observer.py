"""Watches the code of a pass as it runs: which way each test goes, and which words it looks for.

It follows single bytecode instructions, so each part of a pattern or of an `and` counts by itself,
in whatever style the pass is written. The pass runs unchanged, on ordinary IR.
"""

import dis
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from inspect import unwrap
from itertools import islice, pairwise
from pathlib import Path
from types import CellType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from ukernel.hunter.vocabulary import SURROUNDINGS, Word
from ukernel.ir.nodes import Function
from ukernel.passes import Pass
from ukernel.records import record
from ukernel.rewriting.work import STEPS_PER_LINE, spend

_PACKAGE = f"{Path(__file__).parent.parent}{os.sep}"
_LIBRARIES = (_PACKAGE, f"{Path(os.__file__).parent}{os.sep}", "<frozen")
# Not co_consts, from which Python 3.14 leaves out small numbers.
_LOADS = ("LOAD_CONST", "LOAD_SMALL_INT", "RETURN_CONST")
# A pass may hold any data. These bound how much of it is searched for words.
_MOST_ITEMS, _DEEPEST, _LONGEST_WORD, MOST_WORDS = 100, 12, 40, 400
_INSTRUCTIONS_PER_LINE = 4


@record
class Observation:
    """What one run of the passes did. The numbers mean nothing, except when they are equal."""

    # Each step from one instruction to the next, told apart by the calls that led to it.
    steps: frozenset[int] = frozenset()
    # Each whole way through the code, from when we call it until it returns.
    paths: frozenset[int] = frozenset()
    # The words in those instructions that no earlier run had reached.
    asked: tuple[Word, ...] = ()


def is_built_in(code: CodeType) -> bool:
    return code.co_filename.startswith(_PACKAGE)


class PassCode:
    """The functions that make up some passes, and the words in them and in their tables."""

    def __init__(self, runs: Iterable[Callable[..., object]]) -> None:
        self.functions: list[CodeType] = []
        # The words that each instruction loads, by the id of its code and its offset.
        self.loaded: dict[int, dict[int, list[Word]]] = {}
        self._roots = [unwrap(run) for run in runs]
        self._homes = {id(getattr(root, "__globals__", None)) for root in self._roots}
        self._found: dict[int, tuple[object, list[Word]]] = {}
        words = [word for root in self._roots for word in self._words_in(root, 0)]
        self.words = list(dict.fromkeys(words))[:MOST_WORDS]

    def _words_in(self, thing: object, depth: int) -> list[Word]:
        if isinstance(thing, str):
            # A key such as "add-mul" or "add nsw" has several.
            parts = "".join(c if c.isalnum() or c == "." else " " for c in thing[:99]).split()
            is_key = 1 < len(parts) <= 3
            return [thing, *parts * is_key] if len(thing) <= _LONGEST_WORD else []
        if isinstance(thing, int):
            return [] if isinstance(thing, bool) or thing.bit_length() > 256 else [int(thing)]
        if id(thing) not in self._found and depth < _DEEPEST:
            words: list[Word] = []
            self._found[id(thing)] = thing, words
            if isinstance(thing, FunctionType) and self._is_theirs(thing):
                cells = zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True)
                names = {**thing.__globals__, **dict(cells)}
                words += self._read(thing.__code__, names, depth)
                # A method such as visit_add may be found by its name.
                words += thing.__name__.split("_")[1:]
            words += [w for part in self._parts(thing) for w in self._words_in(part, depth + 1)]
        return self._found.get(id(thing), (None, []))[1][:MOST_WORDS]

    def _is_theirs(self, thing: FunctionType | ModuleType) -> bool:
        if isinstance(thing, FunctionType) and id(thing.__globals__) in self._homes:
            return True
        is_module = isinstance(thing, ModuleType)
        file = vars(thing).get("__file__") if is_module else thing.__code__.co_filename
        return bool(file) and not str(file).startswith(_LIBRARIES) and "-packages" not in str(file)

    def _parts(self, thing: Any) -> Iterable[object]:
        match thing:
            case set() | frozenset():
                # The order of a set changes from one process to the next.
                return sorted(islice(thing, _MOST_ITEMS), key=repr)
            case tuple() | list():
                return thing[:_MOST_ITEMS]
            case dict():
                return [part for item in islice(thing.items(), _MOST_ITEMS) for part in item]
            case range():
                return thing.start, thing.stop
            case partial():
                return thing.func, thing.args, thing.keywords
            case MethodType():
                return thing.__func__, thing.__self__
            case FunctionType() if self._is_theirs(thing):
                return thing.__defaults__, thing.__kwdefaults__, vars(thing).get("__wrapped__")
            case CellType():
                with suppress(ValueError):  # The variable has no value yet.
                    return [thing.cell_contents]
                return ()
            case ModuleType():
                return _attributes(thing) if self._is_theirs(thing) else ()
        if callable(thing) and hasattr(type(thing), "__get__") and not isinstance(thing, type):
            return [getattr(thing, "__wrapped__", None)]
        kind = thing if isinstance(thing, type) else type(thing)
        home = sys.modules.get(kind.__module__)
        is_library = home is not None and not self._is_theirs(home) and home.__name__ != "__main__"
        # A class that was made by `exec` claims to be from builtins.
        if is_library and not (kind.__module__ == "builtins" and "__dict__" in vars(kind)):
            return ()
        return [*_attributes(thing), *(kind.__bases__ if kind is thing else [kind])]

    def _read(self, code: CodeType, names: Mapping[str, object], depth: int) -> list[Word]:
        if id(code) not in self.loaded:
            self.functions.append(code)
        loaded, everything = self.loaded.setdefault(id(code), {}), []
        for each in dis.get_instructions(code):
            words = []
            if isinstance(each.argval, CodeType):
                words = self._read(each.argval, names, depth)
            elif each.opname in _LOADS:
                words = self._words_in(each.argval, depth)
            elif each.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME"):
                words = self._words_in(names.get(each.argval), depth + 1)
            elif each.opname == "LOAD_ATTR" and f".{each.argval}" in SURROUNDINGS:
                words = [f".{each.argval}"]
            loaded.setdefault(each.offset, []).extend(words)
            everything += words
        return list(dict.fromkeys(everything))


def _attributes(thing: object) -> list[object]:
    own = getattr(thing, "__dict__", {}).items()
    return [v for k, v in own if not k.startswith("__") or callable(v)][:_MOST_ITEMS]


class Observer:
    """Watches all the runs of one hunt."""

    def __init__(self, code: PassCode) -> None:
        self.code = code
        self._numbers = {id(each): at for at, each in enumerate(code.functions)}
        # The offsets of the instructions that have run, by the id of their code.
        self._reached: dict[int, set[int]] = {id(each): set() for each in code.functions}
        self._summaries: dict[tuple[int, ...], tuple[list[int], int]] = {}
        self._start()

    def _start(self) -> None:
        self._steps: set[int] = set()
        self._paths: set[int] = set()
        self._asked: list[Word] = []
        # For each watched call that is under way: its frame, and how we came to it.
        self._calls: list[tuple[FrameType, int]] = []
        self._finished: list[int] = []

    def watched(self, original: Pass) -> Pass:
        """The same pass, under watch. A debugger or a coverage tool gets its place back after."""

        def run(function: Function) -> None:
            before = sys.gettrace()
            # Python 3.12 reports instructions only if some frame has asked for them beforehand.
            sys._getframe().f_trace_opcodes = True
            sys.settrace(self._enter)
            try:
                original.run(function)
            finally:
                sys.settrace(before)

        return replace(original, run=run)

    def take(self) -> Observation:
        """What has happened since the last time."""
        seen = Observation(frozenset(self._steps), frozenset(self._paths), (*self._asked,))
        self._start()
        return seen

    def places_run(self, code: CodeType) -> set[tuple[int, int]]:
        """The line and the column at which each instruction that has run begins."""
        positions, reached = list(code.co_positions()), self._reached[id(code)]
        starts = (positions[offset // 2][::2] for offset in reached)
        return {(line, column or 0) for line, column in starts if line}

    def _enter(self, frame: FrameType, event: str, argument: object) -> Any:
        number = self._numbers.get(id(frame.f_code))
        return None if number is None else self._follow(frame, number)

    def _follow(self, frame: FrameType, number: int) -> Any:
        caller, outer = self._calls[-1] if self._calls else (None, 0)
        context = hash((number, outer, caller.f_lasti if caller else 0))
        self._calls.append((frame, context))
        offsets: list[int] = []

        def step(frame: FrameType, event: str, argument: object) -> Any:
            if event == "opcode":
                offsets.append(frame.f_lasti)
                if len(offsets) % 1000 == 0:
                    spend(1000 / _INSTRUCTIONS_PER_LINE * STEPS_PER_LINE)
            elif event == "return":
                self._leave(frame.f_code, context, offsets)
            return step

        frame.f_trace, frame.f_trace_lines, frame.f_trace_opcodes = step, False, True
        return step

    def _leave(self, code: CodeType, context: int, offsets: list[int]) -> None:
        if (key := (context, *offsets)) not in self._summaries:
            counts = Counter(hash((context, *pair)) for pair in pairwise(offsets))
            self._summaries[key] = list(counts), hash(frozenset(counts.items()))
            reached, loaded = self._reached[id(code)], self.code.loaded[id(code)]
            self._asked += [w for at in offsets if at not in reached for w in loaded.get(at, ())]
            reached.update(offsets)
        steps, path = self._summaries[key]
        self._steps.update(steps)
        self._finished.append(path)
        del self._calls[-1:]
        if not self._calls:
            self._paths.add(hash(tuple(sorted(self._finished))))
            self._finished = []
