"""Reading SPIR-V assembly into MLIR's spirv dialect. `to_dialect` translates op for op.

What is left to decide is undef. Each use of an OpUndef picks afresh. One spirv.Undef can be shared
by all the uses, or each use can get its own.
"""

from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.spirv_conversion import to_dialect
from ukernel.rewriting.ops import erase, insert_before, with_operands
from ukernel.rewriting.remarks import did


@compiler_pass(
    "deserialize",
    crossing=to_dialect,
    options={"per-use": "Deserialize, with one spirv.Undef for each use of an OpUndef."},
)
def deserialize(function: Function, *, per_use: bool = False) -> None:
    """Read SPIR-V assembly into the spirv dialect, with one spirv.Undef for each OpUndef."""
    did(function.body.entry, f"read {function} into the spirv dialect")
    ops = list(function.body.walk())
    for user in ops if per_use else ():
        user.operands = tuple(_own_copy(value, user) for value in user.operands)
        for edge in user.edges:
            edge.arguments = tuple(_own_copy(value, user) for value in edge.arguments)
    for undef in (op for op in ops if op.name == "undef"):
        how = "a spirv.Undef for each use" if per_use else "one spirv.Undef"
        did(undef, f"read {mention(undef)} as {how}")
        if per_use:
            erase(undef)


def _own_copy(value: Value, user: Op) -> Value:
    if value.op is None or value.op.name != "undef":
        return value
    insert_before(user, copy := with_operands(value.op, ()))
    copy.result.name = value.name
    return copy.result
