"""Building ops, moving them and replacing values; and a greedy driver for rewrite patterns."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import wraps

from ukernel.ir.dialect_types import is_llvm_type
from ukernel.ir.nodes import Edge, Function, Op, Region, Value
from ukernel.ir.queries import block_of, users_of
from ukernel.ir.registry import Language
from ukernel.ir.types import I1, POINTER, IntegerType, TensorType, Type, element_of, with_element
from ukernel.ir.wording import flags_of, mention, sketch
from ukernel.rewriting import remarks
from ukernel.rewriting.cloning import name_after
from ukernel.rewriting.spelling import spell
from ukernel.rewriting.work import spend, sweep_until_settled

LITERALS = ("constant", "undef", "poison")


def new_op(
    near: Op,
    meaning: str,
    operands: Sequence[Value] = (),
    types: Sequence[Type] = (),
    attributes: Mapping[str, Hashable] | None = None,
    *,
    edges: Iterable[Edge] = (),
    regions: Iterable[Region] = (),
) -> Op:
    """An op that stands in no block yet, in a dialect that suits the code near it."""
    definition = spell(near, meaning, [*types, *(value.type for value in operands)], attributes)
    position = near.position
    return Op(
        definition, operands, types, attributes, edges=edges, regions=regions, position=position
    )


class OpBuilder:
    """Makes new ops just before `anchor`, in its dialect if that has them."""

    def __init__(self, anchor: Op) -> None:
        holder = anchor.parent
        # A vector.mask holds one op, and has no room for another.
        self.anchor = holder if isinstance(holder, Op) and holder.name == "vector.mask" else anchor

    def op(
        self, meaning: str, *operands: Value, type: Type | None = None, **attributes: Hashable
    ) -> Value:
        """An op with one result, of its last operand's type unless another is given."""
        return self.place(self.draft(meaning, *operands, type=type, **attributes)).result

    def draft(
        self, meaning: str, *operands: Value, type: Type | None = None, **attributes: Hashable
    ) -> Op:
        """Like `op`, but gives the op itself, and puts it in no block."""
        types = [type or operands[-1].type]
        return new_op(self.anchor, meaning, operands, types, attributes)

    def place(self, op: Op) -> Op:
        # LLVM IR writes its constants in place.
        if op.name not in LITERALS or op.definition.language is not Language.LLVM:
            insert_before(self.anchor, op)
        return op

    def effect(self, meaning: str, *operands: Value, **attributes: Hashable) -> Op:
        """An op with no result, such as a store."""
        return self.place(new_op(self.anchor, meaning, operands, (), attributes))

    def add(self, a: Value, b: Value) -> Value:
        return self.op("add", a, b)

    def constant(self, number: int, type: Type) -> Value:
        """For a vector or a tensor, the number is in every element. See `has_constants`."""
        element = element_of(type)
        assert isinstance(element, IntegerType)
        return self.op("constant", type=type, value=number % (1 << element.width))

    def named_constant(self, number: int, type: Type) -> Value:
        """A constant with the name that MLIR's own tools would give it, such as %c5 or %true."""
        constant = self.constant(number, type)
        if not constant.is_literal:
            constant.name = mention(constant) if type == I1 else f"c{mention(constant)}"
        return constant

    def zero(self, type: Type) -> Value:
        """0, null, or a vector of zeros."""
        if type == POINTER and self.anchor.definition.language is Language.MLIR:
            return self.op("zero", type=type)
        return self.op("constant", type=type, value=0)

    def poison(self, type: Type) -> Value:
        return self.op("poison", type=type)

    def compare(self, predicate: str, a: Value, b: Value) -> Value:
        return self.op("icmp", a, b, type=with_element(a.type, I1), predicate=predicate)

    def freeze(self, value: Value) -> Value:
        """A frozen copy, named after the original. See `can_freeze`."""
        frozen = self.op("freeze", value)
        frozen.name = name_after(value, "fr") or "fr"
        return frozen


def has_constants(type: Type) -> bool:
    """Whether `OpBuilder.constant` can make one: it holds integers, and has a static shape."""
    is_dynamic = isinstance(type, TensorType) and None in type.shape
    return isinstance(element_of(type), IntegerType) and not is_dynamic


def can_freeze(value: Value) -> bool:
    """MLIR's only freeze is llvm.freeze, which takes no index, tensor or memref."""
    return is_llvm_type(value.type)


def with_operands(op: Op, operands: Iterable[Value]) -> Op:
    """A copy of an op that has no regions or edges, on other operands and as yet in no block."""
    types = [result.type for result in op.results]
    return Op(
        op.definition, operands, types, op.attributes, promises=op.promises, position=op.position
    )


def would_hold(claim: Callable[[Op], bool], op: Op, operands: Iterable[Value]) -> bool:
    """Ask about an op as if it had other operands.

    A copy would not do: it stands in no module, and so misses the traits that were changed there.
    """
    own, op.operands = op.operands, tuple(operands)
    try:
        return claim(op)
    finally:
        op.operands = own


def drop_flags(op: Op, *, keep: Iterable[str] = ()) -> list[str]:
    """Take flags such as nsw off an op, and say which."""
    dropped = [flag for flag in flags_of(op) if flag not in keep]
    for flag in dropped:
        del op.attributes[flag]
    return dropped


def all_but_flags(op: Op) -> Hashable:
    """The op's attributes without flags such as nsw, in which two merged ops may differ."""
    return frozenset(item for item in op.attributes.items() if item[0] not in op.definition.flags)


def insert_before(anchor: Op, op: Op) -> None:
    """Put an op before the anchor, taking it from wherever it was."""
    spend()
    if op.block is not None:
        op.block.ops.remove(op)
    block = block_of(anchor)
    block.insert(block.ops.index(anchor), op)


def erase(op: Op) -> None:
    spend()
    block_of(op).ops.remove(op)
    for each in op.walk():
        each.drop_uses()


def substitute(user: Op | Edge, replacements: Mapping[Value, Value]) -> None:
    """Replace values among an op's operands, or among those that an edge passes."""
    if isinstance(user, Op):
        user.operands = tuple(map(replacements.get, user.operands, user.operands))
    else:
        user.arguments = tuple(map(replacements.get, user.arguments, user.arguments))


def replace_uses(replacements: Mapping[Value, Value]) -> None:
    """Replace each of these values wherever it is used, by going through its list of uses."""
    for user in dict.fromkeys(user for value in replacements for user in value.uses):
        substitute(user, replacements)


Rewrite = Callable[[Op, OpBuilder], Value | None]


def rewrite(rule: Rewrite) -> Callable[[Function], None]:
    """Make a pass of a rule that offers a replacement for an op's one result, or None."""

    @wraps(rule)
    def run(function: Function) -> None:
        apply_rewrites(function, [rule])

    return run


def apply_rewrites(
    function: Function,
    rules: Sequence[Rewrite],
    only: Callable[[Op], bool] = lambda op: True,
    before_replacing: Callable[[Value], None] = lambda value: None,
) -> None:
    """Give each op to the first rule that has a replacement for it, until none has."""

    def rewrite_one(op: Op) -> list[Op]:
        """It gives the ops that a rule may now fit: the new one, and those that use it."""
        for rule in rules if op.is_placed and len(op.results) == 1 and only(op) else ():
            new = rule(op, OpBuilder(op))
            # Code that is never reached may define a value by itself.
            if new is None or new is op.result:
                continue
            after = sketch(new.op) if new.op and new.name is None else mention(new)
            by = f" ({rule.__name__.replace('_', ' ')})" if len(rules) > 1 else ""
            remarks.did(op, f"rewrote {mention(op)} = {sketch(op)} as {after}{by}")
            if new.name is None and not new.is_literal:
                new.name = op.result.name
            nearby = [new.op or op, *users_of(op.result)]
            before_replacing(op.result)
            replace_uses({op.result: new})
            erase(op)
            return nearby
        return []

    sweep_until_settled(
        lambda: list(function.body.walk()),
        lambda ops, _: [near for op in ops for near in rewrite_one(op)],
    )
