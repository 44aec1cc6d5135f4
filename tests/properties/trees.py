"""Programs as plain data: what the generator makes, the writers print and the reference runs."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Pair(NamedTuple):
    """The type {iN, i1}."""

    width: int


class Operand(NamedTuple):
    # A name such as "%v3", a number, "undef" or "poison".
    value: str | int
    # A width, or a Pair.
    type: int | Pair

    @property
    def is_name(self):
        return str(self.value).startswith("%")


@dataclass
class Promises:
    """The attributes of an argument or a result."""

    noundef: bool = False
    range: tuple[int, int] | None = None
    returned: bool = False


@dataclass
class Step:
    op: str
    results: list[Operand] = field(default_factory=list)
    operands: list[Operand] = field(default_factory=list)
    flags: tuple[str, ...] = ()
    # A callee, a message, a field's index, or the cases of a switch.
    detail: object = None
    # Where a terminator may go, as (label, arguments). A switch's default comes first.
    edges: list[tuple[str, list[Operand]]] = field(default_factory=list)
    regions: list["Block"] = field(default_factory=list)
    # What a mutation may use here.
    visible: list[Operand] = field(default_factory=list)


@dataclass
class Block:
    label: str
    parameters: list[Operand]
    steps: list[Step]

    def walk(self):
        """Each step at any depth, with the block that holds it."""
        for step in self.steps:
            yield self, step
            for region in step.regions:
                yield from region.walk()


@dataclass
class Function:
    name: str
    blocks: list[Block]
    result: int
    argument_promises: list[Promises]
    result_promises: Promises
    # Attributes such as "mustprogress" or "willreturn nounwind".
    progress: str = ""

    @property
    def arguments(self):
        return self.blocks[0].parameters


@dataclass
class Module:
    language: str
    # The main function, @f, comes last.
    functions: list[Function]
