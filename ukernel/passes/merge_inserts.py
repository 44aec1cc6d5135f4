"""Merging a chain of inserts into one op that builds the whole struct or vector.

Front ends fill a composite by starting from undef and inserting one part at a time. If the chain
sets every part, nothing is left of the undef, and the chain can go.
"""

from ukernel.ir.nodes import Constant, Function, Op, Value
from ukernel.ir.registry import Language, dialect_of
from ukernel.ir.traits import has_no_effects
from ukernel.ir.types import parts_of
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import OpBuilder, apply_rewrites, erase
from ukernel.rewriting.remarks import declined


@compiler_pass("merge-inserts")
def merge_inserts(function: Function) -> None:
    """Replace a chain of inserts that sets every part of a composite by that composite."""
    inserts = [op for op in function.body.walk() if _insertion(op) and has_no_effects(op)]
    continued = {op.operands[0] for op in inserts}
    replaced: list[Op] = []

    def as_one_composite(op: Op, build: OpBuilder) -> Value | None:
        chain, parts = _chain_to(op)
        places = range(len(parts_of(op.result.type)))
        if missing := [at for at in places if at not in parts]:
            declined(op, f"kept the inserts up to {mention(op)}: none sets part {missing[0]}")
        elif not _can_build(op, list(parts.values())):
            declined(op, f"kept the inserts up to {mention(op)}: no op makes it in one step")
        else:
            replaced.extend(chain[1:])
            return build.op("struct", *(parts[at] for at in places), type=op.result.type)
        return None

    ends = {op for op in inserts if op.result not in continued}
    apply_rewrites(function, [as_one_composite], only=ends.__contains__)
    # Erase the earlier links of each chain, unless something else uses them.
    links = set(replaced)
    for op in replaced:
        if op.is_placed and not op.result.uses:
            erase(op)
            replaced += [value.op for value in op.operands if value.op and value.op in links]


def _insertion(op: Op | None) -> tuple[int, Value] | None:
    """Which part an op sets, and to what."""
    match op:
        case Op("insertvalue", (_, part), attributes={"indices": (int(at),)}):
            return at, part
        case Op("insertelement", (whole, part, Constant(at))) if at < len(parts_of(whole.type)):
            return at, part
    return None


def _chain_to(last: Op) -> tuple[list[Op], dict[int, Value]]:
    """The chain of inserts that ends in `last`, from last to first; and the value of each part.

    The chain includes the undef or poison op that it starts from, which may be erased with it.
    """
    chain: dict[Op, None] = {}
    parts: dict[int, Value] = {}
    op: Op | None = last
    # Code that is never reached may define a value by itself.
    while op and op not in chain and has_no_effects(op) and (found := _insertion(op)):
        chain[op] = None
        parts.setdefault(*found)
        op = op.operands[0].op
    return [*chain] + ([op] if op and op.block and op.name in ("undef", "poison") else []), parts


def _can_build(op: Op, parts: list[Value]) -> bool:
    """SPIR-V has an op for it. LLVM IR has only a literal, so there each part must be one."""
    if op.definition.language is Language.LLVM:
        return all(part.is_literal for part in parts)
    return dialect_of(op.definition).name == "spirv"
