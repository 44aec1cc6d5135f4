"""Tiny programs that each run one op, so that its declarations can be tested."""

import re
from collections.abc import Hashable, Sequence
from itertools import combinations, product

from ukernel import syntax
from ukernel.analysis.verifier import verify
from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.hunter.sketch import Sketch
from ukernel.ir.errors import InvalidProgram, InvalidRequest, UkernelError
from ukernel.ir.nodes import Module, Op, Value
from ukernel.ir.registry import Definition, Language, definitions, dialect_of
from ukernel.ir.rules import types_of
from ukernel.ir.types import I1, I32, INDEX, FloatType, IntegerType, StructType, Type, VectorType
from ukernel.passes.support.spirv_conversion import to_assembly

_I2, _I4, _I16 = IntegerType(2), IntegerType(4), IntegerType(16)
_F32, _F64 = FloatType(32, in_llvm_ir=True), FloatType(64, in_llvm_ir=True)
# With more, only none, each by itself and all together are tried.
_FEW_FLAGS = 3
_PAIR = StructType((_I4, I1))
# Types of operands and of results. An op gets the first that its type rule accepts.
_SIGNATURES: list[tuple[Sequence[Type], Sequence[Type]]] = [
    *(([type] * count, [type]) for type in (_I4, INDEX, _I16, I1) for count in range(4)),
    *(([type, type], [I1]) for type in (_I4, INDEX)),
    *(([_I4, _I4], results) for results in ([_I4, I1], [_I4, _I4], [_PAIR])),
    *(([_I4], [type]) for type in (_I2, _I16, INDEX)),
    ([I1, _I4, _I4], [_I4]),
    *((operands, []) for operands in ([_I4], [I1], [])),
    *(([_F32] * count, [_F32]) for count in (1, 2, 3)),
    *(([_F32] * count, [I1]) for count in (2, 1)),
    *(([a], [b]) for a, b in ((_F32, _F64), (_F64, _F32), (_F32, _I4), (_I4, _F32))),
    *(([VectorType((2,), type, in_llvm_ir=True)], [type]) for type in (_I4, _F32)),
    ([_F32, VectorType((2,), _F32, in_llvm_ir=True)], [_F32]),
    ([], [I32]),
]
_ATTRIBUTES: dict[str, list[dict[str, Hashable]]] = {
    "icmp": [{"predicate": predicate} for predicate in PREDICATES],
    "fcmp": [{"predicate": "olt"}],
    "constant": [{"value": 1}],
    "assert": [{"message": "failed"}],
}


def specimens(definition: Definition, with_constants: bool) -> list[str]:
    """The op on arguments, with its flags; if wanted, on constant divisors too."""
    if definition.suits:
        return _spirv_specimens(definition, with_constants)
    if definition.specimens or definition.is_own:
        texts = [_program(text, definition.language) for text in definition.specimens]
        wants_more = texts and with_constants and definition.is_own
        return texts + _on_constants(definition, texts[0]) if wants_more else texts
    if like := _like_llvm_ir(definition):
        return [like]
    flags = definition.flags
    sizes = range(len(flags) + 1) if len(flags) <= _FEW_FLAGS else (0, 1, len(flags))
    subsets = [some for size in sizes for some in combinations(flags, size)]
    variants = [
        needed | dict.fromkeys(some, True)
        for needed, some in product(_ATTRIBUTES.get(definition.meaning.name, [{}]), subsets)
    ]
    for operands, results in () if definition.meaning.ends_block else _SIGNATURES:
        if _specimen(definition, operands, results, variants[0], None):
            has_divisor = len(operands) == 2 and isinstance(operands[1], IntegerType)
            constants = [None, *(range(-8, 8) if with_constants and has_divisor else ())]
            made = (
                _specimen(definition, operands, results, attributes, constant)
                for attributes, constant in product(variants, constants)
            )
            return [text for text in made if text]
    return []


def _on_constants(definition: Definition, text: str) -> list[str]:
    """The op of a specimen again, with constants for its second operand."""
    op = subject(syntax.read(text), definition)
    if len(op.operands) != 2 or not isinstance(op.operands[1].type, IntegerType):
        return []
    operands, results = types_of(op.operands), types_of(op.results)
    made = (_specimen(definition, operands, results, op.attributes, n) for n in range(-8, 8))
    return [each for each in made if each]


def _spirv_specimens(definition: Definition, with_constants: bool) -> list[str]:
    """An op of SPIR-V has one set of specimens for both of its spellings, written in MLIR."""
    texts = list(definition.specimens)
    if with_constants:
        texts += [
            f"%b = arith.constant {number} : i8\n{text}"
            for text in definition.specimens
            if "%a, %b" in text
            for number in (-1, 0, 1, 2)
        ]
    return [_program(text, definition.language) for text in texts]


def _like_llvm_ir(definition: Definition) -> str | None:
    """For an op of the llvm dialect: on the types and attributes of its specimen in LLVM IR."""
    if dialect_of(definition).name != "llvm":
        return None
    spelling = definition.spelling.removeprefix("llvm.").replace("intr.", "llvm.")
    same = definitions(Language.LLVM).get(spelling)
    if not (same and same.specimens):
        return None
    op = subject(syntax.read(_program(same.specimens[0], Language.LLVM)), same)
    return _specimen(definition, types_of(op.operands), types_of(op.results), op.attributes, None)


def twins(definition: Definition) -> str | None:
    """A function that goes wrong if a pass merges all that looks alike."""
    return _program(definition.twins, definition.language) if definition.twins else None


def _program(text: str, language: Language) -> str:
    """Put a function around bare ops, as `Dialect.define` describes it."""
    if language is Language.SPIRV and "OpFunction " not in text:
        to_assembly(module := syntax.read(_program(text, Language.MLIR)))
        return syntax.write(module)
    if "@f(" in text or language is Language.SPIRV:
        return text
    lines = text.strip().splitlines()
    if not lines[-1].lstrip().startswith("%"):
        lines.append("ret void" if language is Language.LLVM else "return")
    if language is Language.MLIR:
        numbers = sorted(set(re.findall(r"%c(\d+)\b", text)))
        lines[:0] = [f"%c{number} = arith.constant {number} : index" for number in numbers]
    else:
        lines.insert(0, "entry:")
    try:
        return syntax.write(syntax.syntax_of(language).read("\n".join(lines)))
    except InvalidProgram as error:
        raise InvalidRequest(f'the specimen "{text}" is not valid: {error.message}') from None


def subject(module: Module, definition: Definition) -> Op:
    """The op that a specimen is about."""
    return [op for op in module.functions["f"].body.walk() if op.definition is definition][-1]


def _in_mlir(type: Type) -> Type:
    if isinstance(type, VectorType):
        return VectorType(type.shape, _in_mlir(type.element))
    return FloatType(type.width) if isinstance(type, FloatType) else type


def _specimen(
    definition: Definition,
    operand_types: Sequence[Type],
    result_types: Sequence[Type],
    attributes: dict[str, Hashable],
    constant: int | None,
) -> str | None:
    if len(result_types) > 1 and definition.language is Language.LLVM:
        return None
    sketch = Sketch(Module(definition.language))
    if definition.language is Language.MLIR:
        operand_types = [*map(_in_mlir, operand_types)]
        result_types = [*map(_in_mlir, result_types)]
    divides = "div" in definition.meaning.name or "rem" in definition.meaning.name
    names = ("dividend", "divisor", "c") if divides else "abcde"
    operands: list[Value] = [
        sketch.literal(constant, type)
        if at == 1 and constant is not None
        else sketch.argument(names[at], type)
        for at, type in enumerate(operand_types)
    ]
    op = sketch.add(definition, operands, result_types, attributes)
    try:
        definition.meaning.type_rule(op)
        text = sketch.finish(*op.results)
        verify(module := syntax.read(text))
    # A type rule may count on an attribute that only the op's own form would supply.
    except (UkernelError, KeyError, AssertionError):
        return None
    # LLVM IR writes a constant in place, and then there is no op to test.
    is_there = any(each.definition is definition for each in module.functions["f"].body.walk())
    return text if is_there else None
