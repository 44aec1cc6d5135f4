"""The IR as a learner's pass sees it: a `Builder` for new ops, and an `Editor` of one function.

Unlike the helpers of the built-in passes, these check each request and refuse a bad one at once.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, cached_property, partialmethod
from itertools import zip_longest

from ukernel.analysis.cfg import dominance
from ukernel.analysis.cfg.dominance import Place, dominators
from ukernel.analysis.cfg.loops import loops_of
from ukernel.analysis.verifier import verify_function
from ukernel.api.learner_code import LearnersCode
from ukernel.api.literals import Literals
from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.ir import traits
from ukernel.ir.errors import InvalidProgram, InvalidRequest, suggestion
from ukernel.ir.nodes import Block, Edge, Function, Op, Value
from ukernel.ir.queries import module_of, place_in_text, users_of, with_holders
from ukernel.ir.registry import Definition, definitions, own_ops
from ukernel.ir.types import I1, IntegerType, Type, element_of, leaf_widths, with_element
from ukernel.ir.wording import mention
from ukernel.records import record
from ukernel.rewriting import ops as rewriting
from ukernel.rewriting.remarks import did
from ukernel.rewriting.work import spend

Operand = Value | int

# What it costs of the pass's budget to make one op or one change, and to list one op.
_STEPS_PER_CHANGE, _STEPS_PER_LISTED = 10, 0.02
# So many ops in all are verified after single changes, to blame the very line that broke the IR.
# From then on only the result is, or else each change would cost a walk of the function.
_MOST_VERIFIED_EARLY = 10_000


class Builder:
    """Makes ops just before one op, in its language. A plain int takes the type beside it."""

    def __init__(
        self, anchor: Op, literals: Literals, on_change: Callable[[], None] = lambda: None
    ) -> None:
        self._anchor, self._literals, self._on_change = anchor, literals, on_change
        self._made: list[Op] = []

    def op(self, meaning: str, *operands: Operand, **flags: bool) -> Value:
        """Any op whose operands and result have one type, such as "umin" or "ctpop".

        Or an op of the user's own, with its attributes.
        """
        if own := own_ops().defined.get(str(meaning)):
            return self._own(own, operands, flags)
        type = self._type_of(*operands)
        return self._make(meaning, [self._value(each, type) for each in operands], type, flags)

    add = partialmethod(op, "add")
    sub = partialmethod(op, "sub")
    mul = partialmethod(op, "mul")
    udiv = partialmethod(op, "udiv")
    sdiv = partialmethod(op, "sdiv")
    urem = partialmethod(op, "urem")
    srem = partialmethod(op, "srem")
    shl = partialmethod(op, "shl")
    lshr = partialmethod(op, "lshr")
    ashr = partialmethod(op, "ashr")
    and_ = partialmethod(op, "and")
    or_ = partialmethod(op, "or")
    xor = partialmethod(op, "xor")
    freeze = partialmethod(op, "freeze")

    def icmp(self, predicate: str, a: Operand, b: Operand, **flags: bool) -> Value:
        if predicate not in PREDICATES:
            known = ", ".join(f'"{each}"' for each in PREDICATES)
            raise InvalidRequest(f'icmp starts with one of {known}, as in build.icmp("eq", x, 0)')
        operands = [self._value(each, self._type_of(a, b)) for each in (a, b)]
        type = with_element(operands[0].type, I1)
        return self._make("icmp", operands, type, flags, predicate=predicate)

    def select(self, condition: Operand, if_true: Operand, if_false: Operand) -> Value:
        type = self._type_of(if_true, if_false)
        arms = [self._value(arm, type) for arm in (if_true, if_false)]
        return self._make("select", [self._value(condition, I1), *arms], type, {})

    def _cast(self, meaning: str, value: Value, to: Type | int, **flags: bool) -> Value:
        operand = self._value(value, self._type_of(value))
        type = with_element(operand.type, _type(to)) if isinstance(to, int) else _type(to)
        return self._make(meaning, [operand], type, flags)

    zext = partialmethod(_cast, "zext")
    sext = partialmethod(_cast, "sext")
    trunc = partialmethod(_cast, "trunc")

    def constant(self, number: int, type: Type | int | None = None) -> Value:
        """It has the type of the op at hand, unless a type or a width is given. It wraps."""
        type = self._type_of() if type is None else _type(type)
        if not isinstance(number, int) or not rewriting.has_constants(type):
            raise InvalidRequest(f"{number!r} cannot be a constant of type {type}.")
        (width,) = leaf_widths(element_of(type))
        return self._make("constant", [], type, {}, value=number % (1 << width))

    def poison(self, type: Type | int | None = None) -> Value:
        return self._make("poison", [], self._type_of() if type is None else _type(type), {})

    def undef(self, type: Type | int | None = None) -> Value:
        return self._make("undef", [], self._type_of() if type is None else _type(type), {})

    def __getattr__(self, name: str) -> object:
        known = [each for each in dir(self) if not each.startswith("_")]
        hint = suggestion(name, known) or f" It has {', '.join(known)}."
        raise AttributeError(f"the builder has no {name}.{hint}")

    def _own(
        self, definition: Definition, operands: Sequence[Operand], given: Mapping[str, Hashable]
    ) -> Value:
        name, form = definition.spelling, definition.form
        form.require_attributes(name, given)
        patterns = form.types.operands_for(len(operands))
        known = [
            (p, x.type) for p, x in zip(patterns, operands, strict=False) if isinstance(x, Value)
        ]
        values = []
        for pattern, operand in zip_longest(patterns[: len(operands)], operands):
            if isinstance(operand, int) and pattern:
                is_told = pattern.variables <= {each for p, _ in known for each in p.variables}
                type = form.types.inferred(pattern, known, name) if is_told else self._type_of()
                operand = self.constant(operand, type)
            values.append(value_in(self._anchor, operand))
        usual = self._type_of(*self._anchor.results, *values)
        type = form.result_for(name, [each.type for each in values], usual)
        present = {
            key: value
            for key, value in given.items()
            if value is not False or False in form.attributes[key].samples
        }
        op = Op(definition, values, [type], present, position=self._anchor.position)
        if definition.language is not self._anchor.definition.language:
            raise InvalidRequest(f"{name} is an op of MLIR, and this program is not in MLIR.")
        self._made.append(rewriting.OpBuilder(self._anchor).place(op))
        definition.meaning.type_rule(op)
        self._on_change()
        return op.result

    def _type_of(self, *operands: Operand) -> Type:
        values = [each for each in (*operands, *self._anchor.results) if isinstance(each, Value)]
        if not values:
            raise InvalidRequest("the type is not known here. Give a width: build.constant(0, 8)")
        return values[0].type

    def _value(self, given: object, type: Type) -> Value:
        if isinstance(given, int):
            return self.constant(given, type)
        return value_in(self._anchor, given)

    def _make(
        self,
        meaning: str,
        operands: list[Value],
        type: Type,
        flags: dict[str, bool],
        **attributes: Hashable,
    ) -> Value:
        spend(_STEPS_PER_CHANGE)
        language = self._anchor.definition.language
        if not definitions(language).meaning(meaning):
            known = {each.meaning.name for each in definitions(language).values()}
            hint = suggestion(str(meaning), known)
            raise InvalidRequest(f"{language.value} has no op that means {meaning!r}.{hint}")
        attributes |= {flag: True for flag, is_set in flags.items() if is_set}
        value = rewriting.OpBuilder(self._anchor).op(meaning, *operands, type=type, **attributes)
        op = value.op
        assert op is not None
        self._made.append(op)
        for flag in flags:
            if flags[flag] and flag not in op.definition.flags:
                allowed = ", ".join(op.definition.flags) or "none"
                raise InvalidRequest(f"{op.spelling} has no flag {flag}. It takes {allowed}.")
        op.definition.meaning.type_rule(op)
        self._on_change()
        return self._literals.unique(value)


def value_in(anchor: Op, given: object) -> Value:
    """The value that a learner means, if the anchor's function has it. An op means its result."""
    if isinstance(given, Op) and len(given.results) == 1:
        given = given.result
    if not isinstance(given, Value):
        raise InvalidRequest(f"a value or an int is needed here, not {given!r}.")
    if block := given.block:
        is_erased = given.op is not None and not given.op.is_placed
        if is_erased or block.ops[-1].function is not anchor.function:
            raise InvalidRequest(f"{given} has been erased, or belongs to another function.")
    return given


def _type(given: object) -> Type:
    if isinstance(given, int) and given > 0:
        return IntegerType(given)
    if not isinstance(given, Type):
        raise InvalidRequest(f"a type is a width such as 8, or x.type; not {given!r}.")
    return given


@record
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
        holders = with_holders(block.ops[-1]) if block else []
        return any(op.block in self._members for op in holders)

    @cached_property
    def _members(self) -> frozenset[Block]:
        return frozenset(self.blocks)


class Editor:
    """Every list is a snapshot, so a pass may edit while it loops. Analyses are never stale."""

    def __init__(self, function: Function, code: LearnersCode, literals: Literals) -> None:
        self._function, self._code, self._literals = function, code, literals
        # Why the IR is invalid, and the learner's line since which it has been.
        self._broken: tuple[str, int | None] | None = None
        self._verified = 0
        self._tree_of = cache(dominators)

    @property
    def arguments(self) -> list[Value]:
        return list(self._function.arguments)

    @property
    def blocks(self) -> list[Block]:
        return list(self._function.body.blocks)

    @property
    def ops(self) -> list[Op]:
        """Every op, at any depth, in the order of the text."""
        ops = list(self._function.body.walk())
        spend(_STEPS_PER_LISTED * len(ops))
        return ops

    @property
    def loops(self) -> list[Loop]:
        """Inner loops come first."""
        tree = self._tree_of(self._function.body)
        spend(len(tree.order))
        return [
            Loop(tuple(block for region in op.regions for block in region.blocks), op)
            for op in reversed(self.ops)
            if op.traits.is_loop
        ] + [Loop(loop.blocks, tree.parent[loop.header].ops[-1]) for loop in loops_of(tree)]

    def uses(self, value: Value | Op) -> list[Op]:
        """The ops that use a value, or any result of an op. A phi's use is its branch's."""
        wanted = value.results if isinstance(value, Op) else [self._value(value)]
        users = {user for each in wanted for user in users_of(each)}
        spend(len(users))
        return sorted((op for op in users if op.function is self._function), key=place_in_text)

    def dominates(self, a: Place, b: Place) -> bool:
        """Has `a` always run by the time that `b` does? An op does not dominate itself."""
        return dominance.dominates(_place(a), _place(b), self._tree_of)

    has_no_effects = staticmethod(traits.has_no_effects)
    is_speculatable = staticmethod(traits.is_speculatable)
    always_ends = staticmethod(traits.always_ends)

    def before(self, op: Op) -> Builder:
        """A builder whose ops go just before this one."""
        return Builder(self._op(op), self._literals, self._note_change)

    def move(self, op: Op, *, before: Op) -> None:
        if self._op(before) in self._op(op).walk():
            raise InvalidRequest(f"{op} cannot be moved before itself, or into itself.")
        rewriting.insert_before(before, op)
        if op.is_terminator:
            self._tree_of.cache_clear()
        did(op, f"moved {mention(op)} before {mention(before)}")
        self._note_change()

    def replace(self, old: Value | Op, new: Value | Op | int, *, within: Op | None = None) -> None:
        """Use `new` wherever `old` is used, or only `within` one op. The old op stays."""
        old = self._value(old)
        if isinstance(new, int):
            first = old.op if old.op and old.block else (old.block or self.blocks[0]).ops[0]
            new = Builder(first, self._literals).constant(new, old.type)
        new = self._value(new)
        if new.type != old.type:
            raise InvalidRequest(f"{old} is an {old.type}, and cannot become an {new.type}.")
        uses: list[Op | Edge] = [*old.uses] if within is None else [self._op(within), *within.edges]
        for use in uses:
            # So that x can become freeze(x).
            if use is not new.op:
                rewriting.substitute(use, {old: new})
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
        if not isinstance(given, Op):
            hint = " Its op is value.op." if isinstance(given, Value) and given.op else ""
            raise InvalidRequest(f"an op is needed here, not {given!r}.{hint}")
        if not given.is_placed or given.function is not self._function:
            raise InvalidRequest(f"{given} has been erased, or belongs to another function.")
        return given

    def _value(self, given: object) -> Value:
        return value_in(self._function.body.entry.ops[-1], given)

    def _note_change(self) -> None:
        """Note the line at which the IR became invalid. That is no fault if the pass mends it."""
        spend(_STEPS_PER_CHANGE)
        if self._verifies_early():
            self._verify(self._code.running_line)
        else:
            self._broken = None

    def _verifies_early(self) -> bool:
        if self._verified <= _MOST_VERIFIED_EARLY:
            self._verified += sum(1 for _ in self._function.body.walk())
            return True
        return False

    def _verify(self, line: int | None) -> None:
        try:
            verify_function(self._function, module_of(self._function).language)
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
    if isinstance(place, Op) and place.block and not place.is_placed:
        raise InvalidRequest(f"{place} has been erased.")
    return place
