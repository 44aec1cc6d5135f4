"""Writing MLIR's spirv dialect out as SPIR-V assembly. `to_assembly` translates op for op.

What is left to decide is undef. Every use of an OpUndef picks afresh. If the dialect's undef does
so too, each option is sound. If it is one frozen number, only `freeze` and `null` are.
"""

from ukernel.ir.errors import InvalidRequest
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.queries import count_uses
from ukernel.ir.registry import Language, definitions
from ukernel.ir.types import IntegerType, Type, element_of
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.spirv_conversion import to_assembly
from ukernel.rewriting.blocks import dissolve
from ukernel.rewriting.ops import OpBuilder, insert_before
from ukernel.rewriting.remarks import did


@compiler_pass(
    "serialize",
    crossing=to_assembly,
    options={
        "one-use": "Serialize, but refuse an undef that has more than one use.",
        "or-zero": "Serialize, and pass each undef through an or with zero.",
        "freeze": "Serialize, and pass each undef through a freeze.",
        "null": "Serialize, and write each undef as a null constant.",
    },
)
def serialize(
    function: Function,
    *,
    one_use: bool = False,
    or_zero: bool = False,
    freeze: bool = False,
    null: bool = False,
) -> None:
    """Write the spirv dialect as SPIR-V assembly, with one OpUndef for each type."""
    did(function.body.entry, f"wrote {function} as SPIR-V assembly")
    uses, shared = count_uses(function), dict[Type, Value]()
    for op in [op for op in function.body.walk() if op.name == "undef"]:
        type, build = op.result.type, OpBuilder(op)
        if one_use and uses[op.result] > 1:
            message = f"{mention(op)} has {uses[op.result]} uses, but serialize:one-use allows one."
            raise InvalidRequest(message, op.position)
        if null:
            new = build.place(_null(type)).result
        else:
            new = shared.get(type) or shared.setdefault(type, _undef_at_start(function, op))
        if freeze:
            new = build.op("freeze", new)
        elif or_zero and isinstance(element_of(type), IntegerType):
            new = build.op("or", new, build.op("constant", type=type, value=0))
        assert new.op is not None
        did(op, f"wrote {mention(op)} as {new.op.spelling}")
        if new is not shared.get(type) or new.name is None:
            new.name = op.result.name
        dissolve(op, [new])
    for undef in shared.values():
        undef.name = undef.name or "undef"


def _null(type: Type) -> Op:
    return Op(definitions(Language.SPIRV)["OpConstantNull"], (), [type], {"value": 0})


def _undef_at_start(function: Function, model: Op) -> Value:
    first = function.body.entry.ops[0]
    insert_before(first, undef := Op(model.definition, (), [model.result.type]))
    return undef.result
