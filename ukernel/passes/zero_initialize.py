"""Zeroing locals, as clang's -ftrivial-auto-var-init=zero does.

A new local holds undef, and zero is one of the things that undef may be. So this only removes
behaviors.
"""

from ukernel.analysis.memory.accesses import starts_dead
from ukernel.analysis.memory.locals import element_type, holds_one, locals_of
from ukernel.ir.accesses import PointerEffect
from ukernel.ir.affine import AffineMap
from ukernel.ir.nodes import Constant, Function, Op, Value
from ukernel.ir.queries import module_of, users_of_values
from ukernel.ir.types import I8, I64, ArrayType, IntegerType, MemRefType, StructType
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import OpBuilder
from ukernel.rewriting.remarks import did


@compiler_pass("zero-initialize")
def zero_locals(function: Function) -> None:
    """Fill each local with zeros where its life begins."""
    users = users_of_values(function)
    for local in locals_of(function):
        births = [user for user in users[local.result] if user.has(PointerEffect.STARTS_LIFETIME)]
        for birth in births if starts_dead(local) else [local]:
            assert birth.block is not None
            build = OpBuilder(birth.block.ops[birth.block.ops.index(birth) + 1])
            (_zero_pointee if local.name == "alloca" else _zero_memref)(local, build)
        did(local, f"filled {mention(local)} with zeros")


def _zero_pointee(local: Op, build: OpBuilder) -> None:
    type = element_type(local)
    # A store would leave the padding between fields as it is.
    if holds_one(local) and not isinstance(type, StructType | ArrayType):
        alignment = {name: n for name, n in local.attributes.items() if name == "align"}
        build.effect("store", build.zero(type), local.result, **alignment)
    else:
        build.effect("memset", local.result, build.zero(I8), _bytes_in(local, build))


def _bytes_in(local: Op, build: OpBuilder) -> Value:
    (count,), each = local.operands, module_of(local).layout.size_of(element_type(local))
    if isinstance(count, Constant):
        return build.constant(count.number * each, I64)
    assert isinstance(count.type, IntegerType)
    if count.type != I64:
        count = build.op("zext" if count.type.width < 64 else "trunc", count, type=I64)
    return build.op("mul", count, build.constant(each, I64))


def _zero_memref(local: Op, build: OpBuilder) -> None:
    type = local.result.type
    assert isinstance(type, MemRefType)
    zero, rank = build.zero(type.element), len(type.shape)
    if rank == 0:
        build.effect("memref.store", zero, local.result)
    else:
        maps = (AffineMap(rank, ()), AffineMap.identity(rank))
        build.effect("linalg.fill", zero, local.result, inputs=1, maps=maps)
