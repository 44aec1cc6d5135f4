"""The *stages* of a pipeline: the module at the start, and as each pass left it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ukernel import syntax
from ukernel.analysis.calls import calls_in
from ukernel.analysis.cfg.graph import closure
from ukernel.analysis.memory.globals import globals_of
from ukernel.api.program import Program
from ukernel.engines.budget import progress
from ukernel.frontends.c import Compiled
from ukernel.frontends.optimizer import Dump, dumps_of
from ukernel.ir.errors import InvalidRequest, NotModeled, UkernelError
from ukernel.ir.nodes import Function
from ukernel.ir.registry import Language
from ukernel.linking.structural_equality import outlines_of
from ukernel.pipeline.face_value import at_face_value
from ukernel.syntax.pasted import code_in

_TARGET = re.compile(r'^target (?:triple|datalayout) = "[^"]*"', re.MULTILINE)


@dataclass(eq=False)
class Stage:
    dump: Dump
    # Or why it cannot be read.
    reading: Program | UkernelError
    # A cache: the symbols that each function names.
    _named: dict[Function, Iterable[str]] = field(default_factory=dict)

    @property
    def program(self) -> Program | None:
        return self.reading if isinstance(self.reading, Program) else None

    @cached_property
    def outlines(self) -> dict[str, object]:
        return outlines_of(self.program._module, by_meaning=True) if self.program else {}

    @cached_property
    def at_face_value(self) -> Program:
        assert self.program is not None
        return at_face_value(self.program)

    def changes_since(self, earlier: "Stage") -> set[str]:
        """The symbols that this stage's pass has added, removed, or changed in meaning."""
        old, new = earlier.outlines, self.outlines
        changed = {name for name in {*old, *new} if old.get(name) != new.get(name)}
        # A function that we cannot read equals none, but a pass on another one leaves it alone.
        if self.dump.functions and self.program:
            unread = {f.name for f in self.program._module.functions.values() if f.not_modeled}
            changed -= (unread & old.keys()) - {*self.dump.functions}
        return changed

    def needed_by(self, function: Function) -> set[str]:
        """The symbols on which a run of the function may depend, itself among them."""
        assert self.program is not None
        functions = self.program._module.functions

        def named_by(name: str) -> Iterable[str]:
            own = function if name == function.name else functions.get(name)
            if own and own not in self._named:
                self._named[own] = self._named_by(own)
            return self._named[own] if own else ()

        return set(closure([function.name], named_by))

    def _named_by(self, function: Function) -> Iterable[str]:
        if function.not_modeled and not function.is_declaration:
            return self._named_in_the_text_of(function)
        try:
            return [*globals_of([function]), *(callee.name for _, callee in calls_in(function))]
        except NotModeled:
            return self.outlines.keys()

    def _named_in_the_text_of(self, function: Function) -> Iterable[str]:
        """LLVM ends each function with a brace on a line of its own."""
        lines = self.dump.ir.split("\n")[function.position.line - 1 if function.position else 0 :]
        text = "\n".join(lines).partition("\n}")[0]
        return self.outlines.keys() if '@"' in text else re.findall(r"@([-\w$.]+)", text)


def code_of(program: Program) -> Compiled | str:
    """What to give to clang: the C if there is any, and else IR as today's LLVM reads it."""
    if program._module.language is not Language.LLVM:
        raise InvalidRequest(
            f"LLVM's optimizer takes C or LLVM IR, and this is {program.language}. "
            "Give a tool as the pass instead, as in --with 'mlir-opt --canonicalize'."
        )
    if program._compiled:
        return program._compiled
    is_standard = program._module.is_standard_text
    return code_in(program.text) if is_standard else syntax.write(program._editable())


def stages_of(code: Compiled | str, level: str) -> list[Stage]:
    progress.get()("Running the optimizer", 0)
    dumps, stages = dumps_of(code, level), list[Stage]()
    for dump in dumps:
        progress.get()("Reading each step", len(stages) / len(dumps))
        stages.append(read_stage(dump))
    if isinstance(code, str):
        stages[0] = _as_the_user_wrote_it(code, stages[0])
    return stages


def read_stage(dump: Dump) -> Stage:
    try:
        return Stage(dump, Program(dump.ir))
    except UkernelError as error:
        return Stage(dump, error)


def _as_the_user_wrote_it(text: str, start: Stage) -> Stage:
    """The first stage in the user's own text if that says the same, so that line numbers hold."""
    # clang gives its own target to a module that names none. It goes on the first line.
    if not re.search(r"\btarget (triple|datalayout)", text):
        text = " ".join([*_TARGET.findall(start.dump.ir), text])
    own = read_stage(Dump(start.dump.pass_name, (), text))
    if own.program is None or start.program is None or own.changes_since(start):
        return start
    return own if own.program._module.layout == start.program._module.layout else start
