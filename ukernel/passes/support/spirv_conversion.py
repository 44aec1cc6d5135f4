"""Carrying a module between MLIR's spirv dialect and SPIR-V assembly, op for op."""

from ukernel.ir.dialect_types import SpirvStruct, is_spirv_type, types_within, unmarked
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.nodes import Function, Module, Op, Value
from ukernel.ir.queries import block_of, values_in
from ukernel.ir.registry import Language, definitions, spirv_op
from ukernel.ir.rules import types_of
from ukernel.ir.types import leaf_types, parts_of
from ukernel.rewriting.blocks import (
    dissolve,
    goto,
    join_to_predecessor,
    place_after,
    replace_op,
    split_after,
)
from ukernel.rewriting.ops import OpBuilder, insert_before, new_op
from ukernel.rewriting.ssa import remove_unreachable
from ukernel.syntax.spirv_functions import requirements, types_in

# Ops of other dialects that mean in SPIR-V just what they mean there.
_PLAIN = {"constant", "undef", "poison", "freeze", "br", "cond_br", "switch", "call", "ret"}


def to_assembly(module: Module) -> None:
    _require(module, Language.MLIR, "serialize")
    for function in module.functions.values():
        foreign = next((type for type in types_in(function) if not is_spirv_type(type)), None)
        if foreign or len(function.result_types) > 1:
            what = f"the type {foreign}" if foreign else "a function with several results"
            raise InvalidRequest(f"{function} cannot be serialized: SPIR-V lacks {what}.")
        if function.body.blocks:
            _flatten(function)
        function.argument_types = list(map(unmarked, function.argument_types))
        function.result_types = list(map(unmarked, function.result_types))
        for value in values_in(function.body):
            value.type = unmarked(value.type)
        for op in function.body.walk():
            _respell(op, Language.SPIRV)
    module.language, module.other_text = Language.SPIRV, []


def to_dialect(module: Module) -> None:
    _require(module, Language.SPIRV, "deserialize")
    for function in module.functions.values():
        for op in list(function.body.walk()):
            _simplify_for_mlir(op)
        for op in function.body.walk():
            _respell(op, Language.MLIR)
        function.spelling = "spirv.func"
        function.modifiers += ("Import",) * function.is_declaration
        function.modifiers += ("Export",) * (function.name in module.exports.values())
    capabilities, extensions = map(", ".join, requirements(module))
    triple = f"#spirv.vce<v1.4, [{capabilities}], [{extensions}]>"
    module.language, module.exports = Language.MLIR, {}
    module.other_text = [f"spirv.module Physical64 OpenCL requires {triple}"]


def _require(module: Module, language: Language, verb: str) -> None:
    if module.language is not language:
        wanted = "MLIR's spirv dialect" if language is Language.MLIR else language.value
        raise InvalidRequest(f"{verb} takes {wanted}, but this program is {module.language.value}.")


def _respell(op: Op, language: Language) -> None:
    is_plain = op.definition.suits or (op.name in _PLAIN and not op.promises)
    types = types_of(op.results + op.operands)
    definition = spirv_op(language, op.name, types, op.attributes) if is_plain else None
    if language is Language.MLIR and op.name in ("freeze", "poison"):
        # MLIR 22 has these only in other dialects.
        definition = definitions(language)["llvm.freeze" if op.name == "freeze" else "ub.poison"]
    if definition is None:
        where = "MLIR's spirv dialect" if language is Language.MLIR else "SPIR-V"
        raise InvalidRequest(f"{op.spelling} has no counterpart in {where}.", op.position)
    op.definition = definition


def _flatten(function: Function) -> None:
    """Put the blocks of each selection and loop among those of the function."""
    for op in [op for op in function.body.walk() if op.name in ("selection", "loop")]:
        blocks = list(op.regions[0].blocks)
        op.regions = ()
        if not blocks:
            dissolve(op, ())
            continue
        rest, merge = split_after(op, f"after_{op.name}"), blocks[-1].ops[-1]
        place_after(block_of(op), *blocks)
        replace_op(merge, goto(merge, rest, merge.operands))
        replace_op(op, goto(op, blocks[0], op.operands))
        join_to_predecessor(blocks[0])
        join_to_predecessor(rest)
    remove_unreachable(function.body)


def _simplify_for_mlir(op: Op) -> None:
    """The dialect has no copy, no cast that changes nothing, and no constant struct."""
    if op.name in ("copy_object", "repack") and op.operands[0].type == op.result.type:
        dissolve(op, op.operands)
    elif op.name == "constant" and _holds_a_struct(op.result):
        value, build = op.attributes["value"], OpBuilder(op)
        numbers = list(value) if isinstance(value, tuple) else [0] * len(leaf_types(op.result.type))
        parts = []
        for type in parts_of(op.result.type):
            own = tuple(numbers.pop(0) for _ in leaf_types(type))
            parts.append(build.op("constant", type=type, value=own if parts_of(type) else own[0]))
        replace_op(op, new_op(op, "struct", parts, [op.result.type]))
        for part in parts:
            assert part.op is not None
            _simplify_for_mlir(part.op)
    elif op.name == "variable" and op.operands and op.operands[0].meaning != "constant":
        following = block_of(op).ops[block_of(op).ops.index(op) + 1]
        insert_before(following, new_op(op, "store", [op.operands[0], op.result]))
        op.operands = ()


def _holds_a_struct(value: Value) -> bool:
    return any(isinstance(type, SpirvStruct) for type in types_within(value.type))
