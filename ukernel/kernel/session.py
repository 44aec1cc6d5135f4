"""What a notebook remembers between cells: its programs, and the settings that stick to each."""

import keyword
from collections.abc import Iterable, Sequence
from dataclasses import field, replace
from weakref import WeakKeyDictionary

from ukernel.api.loading import compile_c
from ukernel.api.program import Program, parse
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.nodes import Module
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.kernel.outline import Outline, functions_of
from ukernel.passes import Pass
from ukernel.records import record


@record
class Settings:
    """As the learner wrote them. Inputs are by function, since each has its own arguments."""

    semantics: str = ""
    inputs: dict[str, str] = field(default_factory=dict)


class Session:
    def __init__(self, variables: dict[str, object]) -> None:
        # The notebook's Python variables.
        self.variables = variables
        self.last: Program | None = None
        # The text of the cell that it was read from.
        self.last_cell = ""
        self.traits = TraitOverrides()
        self.outline = Outline()
        # The names that were forgotten when their cell ran again, and have not been defined since.
        self.failed: set[str] = set()
        # For each function, the latest program that defined it.
        self._definers: dict[str, Program] = {}
        # Keyed by module, so `program["f"]` shares its program's, and a rerun cell starts afresh.
        self._settings: WeakKeyDictionary[Module, Settings] = WeakKeyDictionary()

    def read(self, text: str) -> Program:
        """Read the IR of a cell, which becomes the last program."""
        self.last = None  # After an error, commands must not fall back on an older cell.
        for name in functions_of(text):
            self.forget(name)
        return self._take(parse(text))

    def compile(self, text: str, flags: Sequence[str], name: str) -> Program:
        """Likewise for a cell of C."""
        self.last = None
        return self._take(compile_c(text, flags, name=name))

    def _take(self, program: Program) -> Program:
        self.last, self.last_cell = program, self.outline.running
        self._definers |= dict.fromkeys(program.functions, program)
        return program

    def assign(self, name: str, program: Program) -> None:
        self.variables[variable_name(name)] = program

    def forget(self, name: str) -> None:
        """Drop a variable or a `@function` whose cell is running again, or has failed.

        Otherwise later cells would judge a text that is no longer on the screen.
        """
        old = self._definers.pop(name[1:], None) if name[0] == "@" else self.variables.pop(name)
        if old is not None:
            self.failed.add(name)

    def forget_program(self, name: str) -> None:
        if isinstance(old := self.variables.get(name), Program):
            self.forget(name)
            self.last = None if self.last is old else self.last
            for function in [each for each, program in self._definers.items() if program is old]:
                self.forget(f"@{function}")

    def expects(self, name: str) -> bool:
        """Whether some cell is known to define the name."""
        return name in self.failed or self.outline.cell_defining(name) is not None

    def missing(self, kind: str, name: str, known: Iterable[str] = ()) -> InvalidRequest:
        """The error for a name that is not defined. It may be a misspelling of a `known` one."""
        is_program = kind == "program" and name.isidentifier()
        start = f"starts with %%ir {name}" if is_program else f"defines {name}"
        if cell := self.outline.cell_defining(name):
            hint = f" {self.outline.advice(cell, name)}"
        elif name in self.failed:
            hint = f" Run the cell that {start}."
        elif kind == "pass or program":
            hint = suggestion(name, known) or (
                f" Run the cell that starts with %%ir {name}, or see %help passes."
            )
        elif kind == "pass":
            hint = suggestion(name, known) or (
                " If it is your own, run the cell that defines it. %help passes lists ours."
            )
        else:
            hint = suggestion(name, known) or f" Run the cell that {start}."
        hint += " Its last run did not define it." * (name in self.failed)
        return InvalidRequest(f"There is no {kind} called {name}.{hint}")

    @property
    def program_names(self) -> list[str]:
        held = [name for name, value in self.variables.items() if isinstance(value, Program)]
        # IPython keeps earlier results in _, _1 and so on.
        return [f"@{name}" for name in self._definers] + [n for n in held if n[0] != "_"]

    @property
    def own_passes(self) -> dict[str, Pass]:
        """The learner's, by the variables that hold them."""
        variables = self.variables.items()
        return {name: v for name, v in variables if isinstance(v, Pass) and name[0] != "_"}

    def names_program(self, word: str) -> bool:
        return word.startswith("@") or isinstance(self.variables.get(word), Program)

    def program(self, word: str | None = None) -> Program:
        """The program that `@function` or a Python variable names, or else the last one."""
        return self._named(word)._current()

    def _named(self, word: str | None) -> Program:
        if word is None:
            if self.last is None:
                cell = self.outline.program_above
                advice = self.outline.advice(cell) if cell else "Run a cell of valid IR first."
                raise InvalidRequest(f"There is no program to act on. {advice}")
            return self.last
        if word.startswith("@") and (name := word[1:]) in self._definers:
            return self._definers[name][name]
        if isinstance(value := self.variables.get(word), Program):
            return value
        if word in self.variables:
            raise InvalidRequest(f"{word} holds a {type(value).__name__}, not a program.")
        raise self.missing("program", word, self.program_names)

    def name_of(self, program: Program) -> str:
        """What the learner calls it: its variable, or else its main functions."""
        held = (name for name in self.program_names if self.variables.get(name) is program)
        return next(held, "") or ", ".join(f"@{name}" for name in program._roots)

    def settings(self, program: Program) -> Settings:
        return self._settings.get(program._first_reading, Settings())

    def stick(self, program: Program, settings: Settings) -> None:
        self._settings[program._first_reading] = settings

    def with_inputs(self, program: Program, inputs: str) -> Settings:
        """The program's settings, with these inputs for its main functions."""
        names = set(program._roots)
        for pair in program._pairs.items():
            if names.intersection(pair):
                names.update(pair)
        settings = self.settings(program)
        return replace(settings, inputs=settings.inputs | dict.fromkeys(names, inputs))


def variable_name(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InvalidRequest(f"{name} cannot be the name of a Python variable.")
    return name
