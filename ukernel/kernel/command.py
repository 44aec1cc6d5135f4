"""What a command is, and how the words and options after it are read into a `Request`.

A command is a function from a request to the things to display, under `@command`. Its docstring is
its help. Running, %help and completion all read the table `COMMANDS`. The commands themselves are
in `commands/`, and docs/contributing.md shows how to add one.
"""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from inspect import getdoc
from itertools import takewhile
from typing import TypedDict, TypeVar, cast

from ukernel.api.learner_code import VerifierRule, rules_in
from ukernel.api.program import Program
from ukernel.inputs.choices import listed_values
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.kernel.outline import holds_program, programs_named
from ukernel.kernel.session import Session
from ukernel.passes import PASSES, Pass, passes_in, undecorated
from ukernel.phrases import Phrase, Word, joined
from ukernel.records import record
from ukernel.views.document import Document, Paragraph
from ukernel.views.drawn import Drawn, Page

# For each option, the name of its value and what it does.
OPTIONS = {
    "--input": ("SPEC", "Only these inputs, as in x=0..3,poison no-undef."),
    "--semantics": ("SPEC", "Other semantics, as in undef=frozen."),
    "--traits": ("SPEC", "Changed traits, as in udiv=pure, on top of those of %traits."),
    "--rules": ("RULES", "Verifier rules of your own, which must hold before and after each pass."),
    "--programs": ("N", "Try so many programs."),
    "--language": ("LANGUAGE", "llvm or mlir."),
    "--seed": ("N", "Another seed gives other programs."),
    "--engine": ("ENGINE", "auto, enumerate or solve."),
    "--effort": ("N", "Allow N times as much work."),
    "--as": ("NAME", "Keep the new program in a Python variable."),
    "--with": (
        "'CMD'",
        "Use a real tool that reads IR on standard input, such as 'mlir-opt --cse'.",
    ),
    "--after": ("PASSES", "Draw it before and after these passes."),
    "--choose": ("N,N", "The numbers that the execution's choices take, in order."),
    "--passes": ("PASSES", "The passes to start with."),
}
RUN_OPTIONS = ("--input", "--semantics", "--engine", "--effort")
# An input without names, as in `%trace 3 undef`, may end in one of these and not in a program.
_VALUE_WORDS = ("undef", "poison", "true", "false", "True", "False", "null", "nan", "inf", "any")
# Their values may be several words, as in `--input x=3 y=4`.
_SPECS = ("--input", "--semantics", "--traits")
# What a caption may name, in order, each with its plural.
_SUBJECTS = {"program": "programs", "pass": "passes", "rule": "rules"}
_SUBJECTS |= {kind: kind for kind in ("traits", "semantics", "inputs")}
_NOT_THE_ONE_ABOVE = "This is the program that ran last, and not the one above. Did you mean that?"


class RunOptions(TypedDict):
    """The keyword arguments that `Program.behaviors` and `check` share."""

    inputs: str
    semantics: str
    engine: str
    effort: float


@dataclass
class Request:
    """One use of a command."""

    session: Session
    words: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)
    # For a %%command, the cell with its first line left blank, so that line numbers hold.
    body: str = ""
    # The options that the command takes.
    allowed: Collection[str] = ()
    # What the command has turned out to be about, as {"program": ["careful"], "pass": ["hoist"]}.
    subjects: dict[str, list[str]] = field(default_factory=dict)
    # Whether its first words are passes or rules.
    takes_names: bool = False
    _takes_last: bool = False

    def program(self, word: str | None = None) -> Program:
        """The program that a word names, or else the last one."""
        program, session = self.session.program(word), self.session
        self._takes_last |= word is None
        self._note("program", word or session.name_of(session.last or program))
        return program

    def take_program(self, keywords: Collection[str] = (), most: int | None = None) -> Program:
        """Remove the last word if it names a program. If it does not, the last program is meant.

        As the only word, one of the command's `keywords` wins over a variable of that name. If the
        command takes at `most` so many other words, one more must be meant as a program. So must
        a name that is no keyword, though the cell that defines it may not have run.
        """
        words = self.words
        if most is not None and len(words) > most:
            self.allow_words(most + 1)
            return self.program(words.pop())
        if not words or (len(words) == 1 and words[0] in keywords):
            return self.program()
        word, session = words[-1], self.session
        is_undefined = word.isidentifier() and word not in (*keywords, *session.variables)
        if session.names_program(word) or (is_undefined and self._awaits_program(word, keywords)):
            return self.program(words.pop())
        return self.program()

    def _awaits_program(self, word: str, keywords: Collection[str]) -> bool:
        """Whether a last word that nothing has defined is meant as a program."""
        if self.session.expects(word):
            # A command that takes passes or rules needs one, and names it first.
            cell = self.session.outline.cell_defining(word) or ""
            is_function = re.search(rf"^def +{word}\b", cell, re.MULTILINE)
            return not self.takes_names or (len(self.words) > 1 and not is_function)
        if self.takes_names:
            if len(self.words) > 1 and not self.words[-2].endswith(","):
                known = [*keywords, *self.session.own_passes, *self.session.program_names]
                kind = "pass or program" if keywords else "program"
                raise self.session.missing(kind, word, known)
            return False
        is_value = word in _VALUE_WORDS or " ".join(self.words[:-1]).endswith(("=", ","))
        return not is_value and not suggestion(word, keywords)

    def take_level(self) -> str | None:
        """Remove the word that names a level of the optimizer, such as -O2, if there is one."""
        levels = [word for word in self.words if re.fullmatch(r"-[Oo0].*|O[0-9sz]", word)]
        self.words = [word for word in self.words if word not in levels]
        return levels[-1] if levels else None

    def only_program(self) -> Program:
        """The program, for a command that has no other words left."""
        self.allow_words(1)
        return self.program(*self.words)

    @property
    def traits(self) -> TraitOverrides:
        text = f"{self.session.traits.text} {self.options.get('--traits', '')}"
        self._note("traits", text.strip())
        return TraitOverrides(text)

    def passes(self, *words: str) -> list[Pass]:
        """A learner's pass goes by its variable, and wins over one of ours with that name."""
        own, found = self.session.own_passes, []
        functions = [name for name in self.session.program_names if name.startswith("@")]
        for name in names_in(*words):
            if name not in PASSES and name not in own and name.rpartition(":")[0] not in PASSES:
                if callable(self.session.variables.get(name)):
                    raise undecorated(name)
                raise self.session.missing("pass", name, [*own, *PASSES, *functions])
            found.append(own.get(name, name))
            self._note("pass", name)
        return passes_in(found)

    def rules(self, *words: str) -> list[VerifierRule]:
        """A learner's verifier rules, by their variables."""
        variables, names = self.session.variables, names_in(*words)
        known = [name for name, value in variables.items() if isinstance(value, VerifierRule)]
        for name in names:
            if name not in known and not callable(variables.get(name)):
                raise self.session.missing("rule", name, known)
            self._note("rule", name)
        return rules_in([variables[name] for name in names])

    def allow_words(self, most: int) -> None:
        if len(self.words) > most:
            extra = " ".join(self.words[most:])
            raise InvalidRequest(f"{extra} is more than this command takes. See %help.")

    def run_options(self, program: Program) -> RunOptions:
        """The options given, and for the rest whatever sticks to the program."""
        settings = self.session.settings(program)
        effort = self.options.get("--effort", "1")
        try:
            factor = float(effort)
        except ValueError:
            raise InvalidRequest(f"--effort takes a number, not {effort}.") from None
        inputs = self.options.get("--input", settings.inputs.get(program.name, ""))
        semantics = self.options.get("--semantics", settings.semantics)
        self._note("inputs", inputs if "--input" in self.allowed else "")
        self._note("semantics", semantics if "--semantics" in self.allowed else "")
        engine = self.options.get("--engine", "auto")
        return RunOptions(inputs=inputs, semantics=semantics, engine=engine, effort=factor)

    def _note(self, kind: str, name: str) -> None:
        if name and name not in self.subjects.get(kind, ()):
            self.subjects.setdefault(kind, []).append(name)

    def caption(self) -> Document:
        """Says what the output is about, since the cells may have run in any order."""
        if "program" not in self.subjects:
            return []
        parts: list[Phrase] = []
        for kind, plural in _SUBJECTS.items():
            if names := self.subjects.get(kind):
                listed = joined(", ", ([Word(name, "code")] for name in names))
                title = plural if names[1:] else kind
                parts.append([f"{title if parts else title.capitalize()} ", *listed])
        caption = [Paragraph(joined(" · ", parts), "note")]
        outline = self.session.outline
        above = None if holds_program(outline.running) else outline.program_above
        if self._takes_last and above not in (None, self.session.last_cell):
            warning = f"{_NOT_THE_ONE_ABOVE} {outline.advice(above or '')}"
            caption.append(Paragraph([warning], "caveat"))
        return caption


def read_request(session: Session, text: str, allowed: Collection[str], body: str = "") -> Request:
    request = Request(session, body=body, allowed=allowed)
    words = _split(text)
    while words:
        word = words.pop(0)
        if not word.startswith("--"):
            request.words.append(word)
            continue
        option, has_value, value = word.partition("=")
        if option not in allowed:
            hint = suggestion(option, allowed) or f" It takes {', '.join(allowed) or 'none'}."
            raise InvalidRequest(f"this command has no option {option}.{hint}")
        if not has_value:
            if not words or words[0].startswith("--"):
                raise InvalidRequest(f"{option} needs a value: {option} {OPTIONS[option][0]}.")
            value = words.pop(0)
        while words and not words[0].startswith("--") and _continues(option, value, words[0]):
            value += " " + words.pop(0)
        if option in _SPECS and option in request.options:
            value = f"{request.options[option]} {value}"
        request.options[option] = value
    return request


def names_in(*words: str) -> list[str]:
    """Commas separate names as spaces do."""
    return " ".join(words).replace(",", " ").split()


def integer(word: str) -> int:
    try:
        return int(word, 0)
    except ValueError:
        raise InvalidRequest(f"{word} is not a whole number.") from None


def one_input_in(text: str) -> object:
    """Values without names are in the order of the arguments."""
    return text if "=" in text else listed_values(text)


def _continues(option: str, value: str, word: str) -> bool:
    """Whether the next word is more of an option's value, as y=4 is in `--input x=3 y=4`."""
    return value.endswith(",") or (option in _SPECS and ("=" in word or word.startswith("no-")))


def _split(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split = True
    lexer.escape = ""  # A backslash is part of a path on Windows.
    lexer.commenters = ""  # A comment begins only where a word does, and so not in next#1.
    try:
        words = list(takewhile(lambda word: not word.startswith("#"), lexer))
    except ValueError:
        raise InvalidRequest("a quotation mark is not closed.") from None
    # The name of an input may have spaces, as in p[] after fill#1=[7].
    for at in reversed(range(1, len(words) - 1)):
        if words[at] == "after" and "=" in "".join(words[at + 1 : at + 2]):
            words[at - 1 : at + 2] = [" ".join(words[at - 1 : at + 2])]
    return words


Action = Callable[[Request], Iterable[object]]
AnAction = TypeVar("AnAction", bound=Action)


@record
class Command:
    # As in "%opt PASSES [PROGRAM]". With two percent signs, it takes the whole cell.
    usage: str
    action: Action
    options: tuple[str, ...]
    # The words to offer as completions, besides options and programs.
    keywords: Callable[[], Iterable[str]]
    example: str

    @property
    def name(self) -> str:
        return self.usage.split()[0]

    @property
    def paragraphs(self) -> list[str]:
        return [" ".join(part.split()) for part in (getdoc(self.action) or "").split("\n\n")]

    def run(self, session: Session, arguments: str, body: str = "") -> Iterator[object]:
        if self.usage.split()[1:2] == ["[NAME]"]:
            # Before anything can fail, even the reading of the options.
            for name in programs_named(arguments):
                session.forget_program(name)
        request = read_request(session, arguments, self.options, body)
        request.takes_names = self.usage.split()[1:2] in (["PASSES"], ["RULES"])
        # If `--as` gets no new program, it must not keep the old one, unless that is its source.
        kept = request.options.get("--as", "")
        if isinstance(session.variables.get(kept), Program) and kept not in request.words:
            session.forget(kept)
        for count, result in enumerate(self.action(request)):
            caption = request.caption() if count == 0 and isinstance(result, Drawn) else []
            yield Page([*caption, *cast(Drawn, result)._document]) if caption else result


# By name, with the percent signs.
COMMANDS: dict[str, Command] = {}


def command(
    usage: str, *options: str, keywords: Callable[[], Iterable[str]] = tuple, example: str = ""
) -> Callable[[AnAction], AnAction]:
    def register(action: AnAction) -> AnAction:
        new = Command(usage, action, options, keywords, example)
        COMMANDS[new.name] = new
        return action

    return register


def find_command(name: str) -> Command:
    if name not in COMMANDS:
        raise no_such_command(name)
    return COMMANDS[name]


def no_such_command(name: str) -> InvalidRequest:
    if f"%{name}" in COMMANDS:
        return InvalidRequest(f"write %{name}, with two percent signs, as the cell's first line.")
    if name[1:] in COMMANDS:
        return InvalidRequest(f"write {name[1:]}, with one percent sign.")
    hint = suggestion(name, COMMANDS) or " %help lists them."
    return InvalidRequest(f"there is no command {name}.{hint}")
