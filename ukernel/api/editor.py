"""What a learner's pass sees of a function: its code, the analyses, and a few safe edits."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.analysis.cfg import order
from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.loops import natural_loops
from ukernel.analysis.cfg.order import Place
from ukernel.analysis.verifier import verify
from ukernel.api.blame import LearnersCode
from ukernel.api.builder import Builder, value_in
from ukernel.ir import rewriting, traits
from ukernel.ir.errors import InvalidProgram, InvalidRequest
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.ir.remarks import did
from ukernel.ir.wording import mention


@dataclass(frozen=True)
class Loop:
    """A loop of blocks, or an op such as scf.for. `x in loop` asks whether x stands inside it."""

    blocks: tuple[Block, ...]
    # What is moved before this op runs once, ahead of the loop.
    entrance: Op

    @property
    def ops(self) -> list[Op]:
        return [op for block in self.blocks for op in block.ops]

    def __contains__(self, place: Place) -> bool:
        block = place if isinstance(place, Block) else place.block
        return any(
            block is own or any(inner.block is block for op in own.ops for inner in op.walk())
            for own in self.blocks
        )


class Editor:
    """Every list is a snapshot, so a pass may edit while it loops. Analyses are never stale."""

    def __init__(self, function: Function, code: LearnersCode) -> None:
        self._function, self._code = function, code
        # Why the IR is invalid, and the learner's line since which it has been.
        self._broken: tuple[str, int | None] | None = None

    @property
    def arguments(self) -> list[Value]:
        return list(self._function.arguments)

    @property
    def blocks(self) -> list[Block]:
        return list(self._function.body.blocks)

    @property
    def ops(self) -> list[Op]:
        """Every op, at any depth, in the order of the text."""
        return list(self._function.body.walk())

    @property
    def loops(self) -> list[Loop]:
        """Inner loops come first."""
        body = self._function.body
        tree = dominators(body)
        return [
            Loop(tuple(block for region in op.regions for block in region.blocks), op)
            for op in reversed(self.ops)
            if op.traits.is_loop
        ] + [Loop(loop.blocks, tree.parent[loop.header].ops[-1]) for loop in natural_loops(body)]

    def uses(self, value: Value | Op) -> list[Op]:
        """The ops that use a value, or any result of an op. A phi's use is its branch's."""
        wanted = set(value.results) if isinstance(value, Op) else {self._value(value)}
        return [op for op in self.ops if wanted.intersection(op.used_values())]

    def dominates(self, a: Place, b: Place) -> bool:
        """Has `a` always run by the time that `b` does? An op does not dominate itself."""
        return order.dominates(_place(a), _place(b))

    has_no_effects = staticmethod(traits.has_no_effects)
    is_speculatable = staticmethod(traits.is_speculatable)
    always_ends = staticmethod(traits.always_ends)

    def before(self, op: Op) -> Builder:
        """A builder whose ops go just before this one."""
        return Builder(self._op(op), self._note_change)

    def move(self, op: Op, *, before: Op) -> None:
        if self._op(before) in self._op(op).walk():
            raise InvalidRequest(f"{op} cannot be moved before itself, or into itself.")
        rewriting.insert_before(before, op)
        did(op, f"moved {mention(op)} before {mention(before)}")
        self._note_change()

    def replace(self, old: Value | Op, new: Value | Op | int, *, within: Op | None = None) -> None:
        """Use `new` wherever `old` is used, or only `within` one op. The old op stays."""
        old = self._value(old)
        if isinstance(new, int):
            first = old.op if old.op and old.block else (old.block or self.blocks[0]).ops[0]
            new = Builder(first).constant(new, old.type)
        new = self._value(new)
        if new.type != old.type:
            raise InvalidRequest(f"{old} is an {old.type}, and cannot become an {new.type}.")
        for user in self.ops if within is None else [self._op(within)]:
            # So that x can become freeze(x).
            if user is not new.op and new is not old:
                rewriting.substitute(user, {old: new})
        did(old, f"replaced {mention(old)} by {mention(new)}")
        self._note_change()

    def erase(self, op: Op) -> None:
        if self._op(op).is_terminator:
            raise InvalidRequest(f"{op.spelling} ends its block, and cannot be erased.")
        if users := self.uses(op):
            raise InvalidRequest(f"{op} is still used by {users[0]}. Replace it first.")
        rewriting.erase(op)
        did(op, f"erased {mention(op)}")
        self._note_change()

    def drop_flags(self, op: Op, *flags: str) -> None:
        """Take these flags off the op, or all of them."""
        kept = self._op(op).flags.difference(flags or op.flags)
        for flag in rewriting.drop_flags(op, keep=kept):
            did(op, f"dropped {flag} from {mention(op)}")

    def _op(self, given: object) -> Op:
        op = given.op if isinstance(given, Value) else given
        if not isinstance(given, Op):
            hint = " Its op is value.op." if op is not given and op else ""
            raise InvalidRequest(f"an op is needed here, not {given!r}.{hint}")
        if given not in self.ops:
            raise InvalidRequest(f"{given} has been erased, or belongs to another function.")
        return given

    def _value(self, given: object) -> Value:
        return value_in(self._function.body.entry.ops[-1], given)

    def _note_change(self) -> None:
        """A pass may break the IR for a while, as long as it mends it."""
        self._verify(self._code.running_line)

    def _verify(self, line: int | None) -> None:
        assert self._function.module is not None
        try:
            verify(self._function.module)
            self._broken = None
        except InvalidProgram as error:
            self._broken = error.message, self._broken[1] if self._broken else line

    def _require_valid(self) -> None:
        try:
            self._verify(self._code.returned_at)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self._code.fault("the pass changed the IR by hand, and broke it.") from None
        if self._broken:
            message, line = self._broken
            raise self._code.fault(f"this leaves invalid IR: {message}", line)


def _place(given: object) -> Place:
    place = given.owner if isinstance(given, Value) else given
    if not isinstance(place, Op | Block):
        raise InvalidRequest(f"an op, a value or a block is needed here, not {place!r}.")
    if isinstance(place, Op) and place.block and place not in place.block.ops:
        raise InvalidRequest(f"{place} has been erased.")
    return place
