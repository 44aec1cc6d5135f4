"""What unusual thing a fault needs, found by checking the pair again without it.

That a counterexample has poison in it proves little, for a plain number might do as well. Only a
proof that the target refines on all other inputs shows that the poison is needed.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from ukernel.engines.findings import Finding, Need, Needs
from ukernel.inputs.arguments import Argument, CompoundArgument, Special
from ukernel.inputs.domain import Domain, Input
from ukernel.ir.types import POINTER
from ukernel.semantics import values
from ukernel.semantics.objects import FIRST_OBJECT
from ukernel.semantics.values import FREED, Aggregate, Datum, Descriptor, Number, Poison, Undefined

_VALUES: dict[Need, Special] = {Need.POISON: Poison, Need.UNDEF: Undefined}

# Checks the same pair without these. It gives nothing if no input is left.
Recheck = Callable[[list[Need]], tuple[Domain, Finding] | None]


def needs_of(domain: Domain, finding: Finding, recheck: Recheck) -> Needs | None:
    """Rules out one thing after another, until the target refines or fails on an ordinary input."""
    ruled_out: list[Need] = []
    while finding.witness:
        used = _unusual(domain, finding.witness.input)
        if (need := next((each for each in used if each not in ruled_out), None)) is None:
            return None
        ruled_out.append(need)
        if (again := recheck(ruled_out)) is None:
            return None
        domain, finding = again
    return Needs(tuple(ruled_out), is_proved=finding.verdict == "refines")


def _unusual(domain: Domain, input: Input) -> Iterator[Need]:
    """The unusual things that this input has, the least usual first."""
    if any(buffer.contended is not None for buffer in domain.buffers):
        yield Need.RACE
    effects = (e for script in domain.scripts for each in script.answers for e in each.effects)
    if any(getattr(input[effect.name], "type", None) == FREED for effect in effects):
        yield Need.FREEING_CALLEE
    scalars = [scalar for value in input.values() for scalar in values.scalars_of(value)]
    for need in (Need.UNDEF, Need.POISON):
        if any(isinstance(scalar, _VALUES[need]) for scalar in scalars):
            yield need
    if any(_is_foreign(domain, name, value) for name, value in input.items()):
        yield Need.OVERLAP


def _is_foreign(domain: Domain, name: str, value: Datum) -> bool:
    """Whether it is an argument that points into a variable, or into another one's buffer."""
    if name not in domain.parameters or not isinstance(value, Aggregate):
        return False
    if value.type != POINTER and not isinstance(value.type, Descriptor):
        return False
    object = value[0]
    if not isinstance(object, Number) or not 0 <= object - FIRST_OBJECT < len(domain.buffers):
        return False
    return domain.buffers[object - FIRST_OBJECT].name != name


def values_among(needs: Collection[Need]) -> list[Special]:
    return [kind for need, kind in _VALUES.items() if need in needs]


def without(domain: Domain, needs: Collection[Need]) -> Domain:
    """The inputs of the domain that have none of these."""

    def narrowed(argument: Argument) -> Argument:
        for kind in values_among(needs):
            argument = argument.without(kind)
        if Need.OVERLAP in needs and isinstance(argument, CompoundArgument):
            own = (v for v in argument.others if not _is_foreign(domain, argument.name, v))
            argument = replace(argument, others=tuple(own))
        return argument

    return domain.with_arguments(map(narrowed, domain.arguments))
