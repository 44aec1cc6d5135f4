"""The solver's bundle for views of any shape: memory holds elements, and they have coordinates.

An object of the program is a pile of layers, each of which supplies the elements at some
coordinates. The caller's memrefs may overlap in any way, so their memory is one opaque state, as in
open_world/lockstep.py: both sides must write it alike.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import permutations
from typing import Self

import z3

from ukernel.engines.limits import Limit
from ukernel.engines.solver.open_world.environment import CALLERS
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.open_world.side import Side
from ukernel.engines.solver.open_world.write_log import Entry
from ukernel.engines.solver.oracle import Undecided
from ukernel.engines.solver.runs import SolverValue, picks_of
from ukernel.engines.solver.shapes.coordinates import Coordinates, Frame, as_linear, is_number
from ukernel.engines.solver.terms import Formula, Term, occurring, same, substitute
from ukernel.ir.types import Type, leaf_widths
from ukernel.records import record
from ukernel.semantics import steps
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.memory.access import TOO_LARGE
from ukernel.semantics.objects import NULL, Filler

STATE = 32
# The work for a question that only makes the formula simpler.
_ASIDE = 100_000
_MOST_LOOPS_PERMUTED = 3


class BeyondReach(Exception):
    """The program does something that has no place in this model of memory."""


# Given a bundle that reads and some coordinates: whether the layer lies there, and its element.
Supply = Callable[["ElementPaths", Coordinates], tuple[Formula, SolverValue]]


@record(eq=False)
class Layer(Entry):
    object: int
    supply: Supply


@record(eq=False)
class OneElement(Layer):
    at: Coordinates
    value: SolverValue


@record(eq=False)
class _NanChoice:
    kind: Hashable
    operands: Sequence[Term]
    choice: Term
    # How many loops of a nest were around it.
    depth: int


@dataclass
class Shapes:
    """What all bundles of a check share."""

    # Whether a view may step from one row of its object into the next.
    may_cross_rows: bool
    frames: dict[int, Frame] = field(default_factory=dict)
    # What an object holds under all layers, if it is a tensor argument or a constant.
    given: dict[int, Supply] = field(default_factory=dict)
    # For each side, how many choices and nests of each kind it has come to.
    turns: Counter[Hashable] = field(default_factory=Counter)
    targets_nans: list[_NanChoice] = field(default_factory=list)


class ElementPaths(OpenPaths):
    def __init__(self, side: Side) -> None:
        super().__init__(side)
        self.shapes: Shapes
        self.version = self.terms.constant(0, STATE)
        # In the body of a nest: its point, the guard of the nest itself, and what it has read.
        self.point: Sequence[Term] = ()
        self.outer_guard = self.terms.true
        self.reads: list[tuple[int, Coordinates, Formula]] = []

    def _joined(self, other: Self, condition: Formula) -> Self:
        both = super()._joined(other, condition)
        both.version = self.terms.if_else(condition, self.version, other.version)
        return both

    def surely(self, claim: Formula, given: Formula | None = None) -> bool:
        """Whether a brief question shows that the claim holds in all of these executions."""
        if z3.is_true(claim := z3.simplify(claim)):
            return True
        oracle, guard = self.run.oracle, self.guard if given is None else given
        with suppress(Undecided), oracle.at_most(_ASIDE):
            facts = self.run.assumptions, self.outer_guard, guard
            return oracle.model(*facts, self.terms.no(claim)) is None
        return False

    def give_up_if(self, condition: SolverValue, limit: Limit) -> None:
        """The proof is for the world in which every allocation succeeds. There is no such world if
        one is too large whatever the input."""
        if limit.names != (TOO_LARGE,) or z3.is_bv_value(condition.bits):
            super().give_up_if(condition, limit)

    # Steps on memory

    def take(self, step: steps.Concrete | steps.Expose) -> None:
        operands = self.read(step.reads)
        match step:
            case steps.Read(pieces=((0, type),)) if len(step.writes) == 1:
                value = self.element(operands[0].bits, operands[1].bits, type)
                self.write(step.writes, [self.known_if_plain(value)])
            case steps.Write(pieces=((0, type),)) if len(operands) == 3:
                self._put(operands[0].bits, operands[1].bits, type, operands[2])
            case steps.Allocate() if not self.point:
                super().take(step)
                self._give_frame(step, operands)
            case steps.Release() if not self.point:
                self._note_release(operands[0].bits)
                super().take(step)
            case steps.Locate():
                super().take(step)
            case _:
                raise BeyondReach

    def _give_frame(self, step: steps.Allocate, operands: Sequence[SolverValue]) -> None:
        if step.element is not None:
            rank, (object,) = len(operands) // 2, self.read(step.writes)
            sizes = [z3.simplify(each.bits) for each in operands[1 : 1 + rank]]
            strides = [self.environment.variable(64) for _ in sizes]
            frame = Frame(self.terms, step.element, sizes, strides)
            self.shapes.frames[object.bits.as_long()] = frame
            self.write(step.reads[1 + rank :], [SolverValue(s, self.terms.false) for s in strides])

    def _fill_object(self, object: Term, filler: Filler) -> None:
        if filler == "undef" and self.side.executable.semantics.undef == "frozen":
            raise BeyondReach
        for id, is_it in self._objects(object):

            def supply(
                paths: ElementPaths, _: Coordinates, id: int = id
            ) -> tuple[Formula, SolverValue]:
                (width,) = leaf_widths(self.shapes.frames[id].element)
                return self.terms.true, paths.constant(filler, width)

            self.log += (Layer(is_it, id, supply),)

    def _note_release(self, object: Term) -> None:
        for id, is_it in self._objects(object):
            if id == CALLERS:
                freed = self.environment.choice("after a free", [self.version, object], STATE)
                self.version = self.terms.if_else(is_it, freed, self.version)

    def _objects(self, object: Term) -> list[tuple[int, Formula]]:
        """Each object that the term may name, and when it does. CALLERS stands for all that are
        part of the opaque state, which variables are too."""
        environment, terms = self.environment, self.terms
        if (pointees := environment.points_to(object)) is None:
            raise BeyondReach
        ids = pointees - {NULL}
        own = sorted(id for id in ids if id in self.side.locals or id in self.shapes.given)
        found = [(id, environment.are_one(object, environment.id(id))) for id in own]
        is_other = terms.no(terms.any(is_it for _, is_it in found))
        return [(CALLERS, is_other)] * (len(own) < len(ids)) + found

    def element(self, object: Term, offset: Term, type: Type) -> SolverValue:
        """What a defined load gives."""
        value = None
        for id, is_it in self._objects(object):
            if id == CALLERS:
                own = self._of_the_caller(object, offset, type)
            else:
                own = self.element_at(id, self._coordinates(id, is_it, offset, type), is_it)
            value = own if value is None else self.either(is_it, own, value)
        return value or self.constant("poison", leaf_widths(type)[0])

    def _of_the_caller(self, object: Term, offset: Term, type: Type) -> SolverValue:
        where, (width,) = [self.version, object, offset], leaf_widths(type)
        return SolverValue(*self.environment.value(f"the caller's {type}", where, (), width))

    def element_at(self, id: int, at: Coordinates, when: Formula) -> SolverValue:
        terms, chain = self.terms, list[tuple[Formula, SolverValue]]()
        self.reads.append((id, at, terms.all([self.guard, when])))
        layers = [each for each in self.log if isinstance(each, Layer) and each.object == id]
        lowest = [Layer(terms.true, id, self.shapes.given[id])] if id in self.shapes.given else []
        for layer in reversed(lowest + layers):
            # To supply an element may show that its nest has UB, but only if that nest did run.
            covers, value = layer.supply(self.where(layer.guard), at)
            if not z3.is_false(covers := z3.simplify(terms.all([layer.guard, covers]))):
                chain.append((covers, value))
            if z3.is_true(covers):
                break
        self.run.meter.spend(len(layers))
        # An object is filled as it is made, so some layer lies under every defined access.
        _, value = chain.pop()
        for covers, newer in reversed(chain):
            value = self.either(covers, newer, value)
        return self.use("load", value)[0][0]

    def _put(self, object: Term, offset: Term, type: Type, value: SolverValue) -> None:
        terms = self.terms
        for id, is_it in self._objects(object):
            if id == CALLERS:
                after = self._after_store(object, offset, type, value)
                self.version = terms.if_else(is_it, after, self.version)
                continue
            place = self._coordinates(id, is_it, offset, type)

            def supply(
                _: object, at: Coordinates, place: Coordinates = place
            ) -> tuple[Formula, SolverValue]:
                return terms.all(map(terms.equals, at, place)), value

            self.log += (OneElement(is_it, id, supply, place, value),)

    def _after_store(self, object: Term, offset: Term, type: Type, value: SolverValue) -> Term:
        stored = self.as_key(value)
        if all(map(same, stored, self.as_key(self._of_the_caller(object, offset, type)))):
            return self.version
        operands = [self.version, object, offset, *stored]
        return self.environment.choice(f"after a store of {type}", operands, STATE)

    def as_key(self, value: SolverValue) -> list[Term]:
        """Terms that are equal for two values just if those are. An undefined value has none."""
        bits, poison = z3.simplify(value.bits), z3.simplify(value.poison)
        if occurring(value.picks, bits) or occurring(value.picks, poison):
            raise BeyondReach
        zero = self.terms.constant(0, bits.size())
        return [self.terms.if_else(poison, zero, bits), self.terms.as_bit(poison)]

    def _coordinates(self, id: int, is_it: Formula, offset: Term, type: Type) -> Coordinates:
        frame, terms = self.shapes.frames.get(id), self.terms
        if frame is None or frame.element != type:
            raise BeyondReach
        guard = terms.all([self.guard, is_it])
        position = self._position(offset, self.side.executable.module.layout.size_of(type), guard)
        if len(frame.sizes) > 1:
            at, rest = as_linear(terms, position, frame.strides)
            if is_number(rest, 0) and not self.shapes.may_cross_rows:
                return at
            is_strided = not all(is_number(each, 0) for each in at)
            if is_strided and self.surely(terms.all([rest == 0, frame.holds(at)]), guard):
                return at
        return frame.by_division(position)

    def _position(self, offset: Term, step: int, guard: Formula) -> Term:
        """The offset in elements. A view gives it in bytes, as `start + position * step`."""
        if z3.is_bv_value(offset) and not offset.as_long() % step:
            return self.terms.constant(offset.as_long() // step, 64)
        match offset.children() if z3.is_app_of(offset, z3.Z3_OP_BADD) else None:
            case [start, bytes] if z3.is_app_of(bytes, z3.Z3_OP_BMUL) and bytes.num_args() == 2:
                if is_number(bytes.arg(1), step) and self.surely(start == 0, guard):
                    return bytes.arg(0)
        raise BeyondReach

    # Choices. In a nest, each is a function of the point. The target's may be any function, and the
    # source does best to take the same one.

    def turn(self, *kind: Hashable) -> str:
        """A name that the other side gives to its own choice or nest of this kind and number."""
        self.shapes.turns[self.side, kind] += 1
        return f"{kind} {self.shapes.turns[self.side, kind]}"

    def _choice(self, kind: str, width: int) -> Term:
        return self.environment.choice(self.turn(kind, width, len(self.point)), self.point, width)

    def freeze(self, step: steps.Freeze, dying: Sequence[steps.Slot]) -> None:
        given = self.read(step.reads)
        picks = picks_of(given)
        chosen = [self._choice("pick", pick.size()) for pick in picks]
        for slot, value in zip(step.writes, given, strict=True):
            bits, poison = (substitute(each, picks, chosen) for each in (value.bits, value.poison))
            if not same(poison, self.terms.false):
                bits = self.terms.if_else(poison, self._choice("freeze", bits.size()), bits)
            self.values[slot] = SolverValue(bits, self.terms.false)

    def _choose_nan(self, step: ComputeFloat) -> None:
        kind = step.formula.function.__name__, step.width
        operands = [z3.simplify(each.bits) for each in self.read(step.reads)]
        choice = self._choice(str(kind), step.width)
        if self.side.target is None:
            self.shapes.targets_nans.append(_NanChoice(kind, operands, choice, len(self.point)))
        else:
            choice = next(iter(self._like_the_targets(kind, operands)), choice)
        self._compute_with(step, [choice])

    def _like_the_targets(self, kind: Hashable, operands: Sequence[Term]) -> Iterable[Term]:
        """What the target chose for the same op on the same operands, in any order of loops."""
        point = self.point
        # A choice that the source makes once cannot follow a loop that only the target is in.
        known = [each for each in self.shapes.targets_nans if each.depth <= len(point)]
        for order in permutations(point) if len(point) <= _MOST_LOOPS_PERMUTED else [point]:
            for theirs in known:
                moved = (z3.simplify(substitute(each, point, order)) for each in theirs.operands)
                if theirs.kind == kind and all(map(same, moved, operands)):
                    yield substitute(theirs.choice, point, order)
