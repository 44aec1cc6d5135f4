"""The table of commands. Running, %help and completion all read it.

A command is a function from a Request to the things to display. Its docstring is its help:

    @command("%show [PROGRAM]")
    def show(request: Request) -> Iterator[Drawn]:
        "Show the code."
        yield request.only_program()
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from inspect import getdoc
from typing import TypeVar

from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.kernel.requests import Request, read_request
from ukernel.kernel.session import Session

Action = Callable[[Request], Iterable[object]]
AnAction = TypeVar("AnAction", bound=Action)


@dataclass(frozen=True)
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
        yield from self.action(read_request(session, arguments, self.options, body))


# By name, with the percent signs.
COMMANDS: dict[str, Command] = {}


def command(
    usage: str,
    *options: str,
    keywords: Callable[[], Iterable[str]] = tuple,
    example: str = "",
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
