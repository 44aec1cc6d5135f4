"""The shape of a call, to a function or to an intrinsic."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.promises import Promise, find
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.ir.rules import types_of
from ukernel.ir.target.abi import convention_named, convention_of_call, set_convention
from ukernel.ir.types import (
    I1,
    POINTER,
    ArrayType,
    FloatType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from ukernel.rewriting.ops import with_operands
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.assumptions import show_bundle
from ukernel.syntax.llvm.attributes import check_immediates, gather, show_promises
from ukernel.syntax.llvm.calls import (
    CallSite,
    check_callee,
    intrinsic_named,
    read_call_site,
    show_signature,
)
from ukernel.syntax.llvm.constants import show_number
from ukernel.syntax.llvm.flags import read_fast_math, require_float_result, show_fast_math
from ukernel.syntax.llvm.forms import Form
from ukernel.syntax.llvm.lexer import name_of, spell_global
from ukernel.syntax.llvm.names import Names
from ukernel.syntax.llvm.operands import OperandReader
from ukernel.syntax.llvm.types import show_result


class Call(Form):
    """`call noundef i8 @f(i8 %a) nounwind`. A call to an intrinsic gives that intrinsic's op."""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        first = source.tokens.current
        flags = read_fast_math(source.tokens)
        site = read_call_site(source)
        callee = "" if site.pointer else name_of(site.callee)
        if not site.pointer:
            check_callee(site, source.context)
        intrinsic = intrinsic_named(callee)
        if flags and not (intrinsic and set(flags) <= set(intrinsic.flags)):
            require_float_result(site.result_types, "call", first)
            raise NotModeled("fast-math flags on this call are not modeled.", first.position)
        if intrinsic:
            assert isinstance(intrinsic.form, Intrinsic)
            op = intrinsic.form.build(site, intrinsic)
            op.attributes |= flags
            return op
        if site.pointer:
            return _indirect(site, site.pointer)
        attributes = {"callee": callee}
        op = Op(definition, site.arguments, site.result_types, attributes, promises=site.promises)
        op.position = site.callee.position
        if not (function := source.context.functions[callee]).not_modeled:
            set_convention(op, function, site.convention)
        return op

    def show(self, op: Op, names: Names) -> str:
        name, module = str(op.attributes["callee"]), op.function and op.function.module
        callee = module.functions.get(name) if module else None
        type = None
        if callee and callee.is_variadic:
            type = show_signature(callee.result_types, callee.argument_types, True)
        return _show_call(op, names, name, convention_of_call(op, callee), type=type)


class IndirectCall(Form):
    """`call i8 %f(i8 %a)`. It is read as any call is, and the pointer is its last operand."""

    def show(self, op: Op, names: Names) -> str:
        convention = str(op.attributes.get("convention", "ccc"))
        return _show_call(with_operands(op, op.operands[:-1]), names, op.operands[-1], convention)


def _indirect(site: CallSite, pointer: Value) -> Op:
    check_immediates(site.promises, site.callee.position)
    convention = convention_named(site.convention)
    return Op(
        definitions(Language.LLVM)["call ptr"],
        [*site.arguments, pointer],
        site.result_types,
        {} if convention == "ccc" else {"convention": convention},
        promises=site.promises,
    )


def _show_call(
    op: Op,
    names: Names,
    callee: str | Value,
    convention: str = "ccc",
    immediates: Sequence[str] = (),
    type: str | None = None,
) -> str:
    called = spell_global(callee) if isinstance(callee, str) else names.value(callee)
    arguments = []
    for index, operand in enumerate(op.operands):
        promises = show_promises(op.promises.of_argument(index), [operand.type])
        arguments.append(" ".join([str(operand.type), *promises, names.value(operand)]))
    results = types_of(op.results)
    words = [
        "call",
        *show_fast_math(op),
        *([] if convention == "ccc" else [convention]),
        *show_promises(op.promises.result, results),
        type or show_result(results),
        f"{called}({', '.join([*arguments, *immediates])})",
        *show_promises(op.promises.whole),
    ]
    return " ".join(words)


@dataclass(frozen=True)
class Intrinsic(Form):
    """`call i8 @llvm.abs.i8(i8 %a, i1 true)`.

    The op's flags, fast-math aside, are the last arguments, in order. `overloads` gives the types
    that end its name.
    """

    overloads: Callable[[Op], Sequence[Type]]

    def build(self, site: CallSite, definition: Definition) -> Op:
        spelling, position = definition.spelling, site.callee.position
        operands, flags = list(site.arguments), dict[str, Hashable]()
        # Before LLVM 3.1, these had no flag.
        is_old = spelling in ("llvm.ctlz", "llvm.cttz") and len(operands) == 1
        for flag in [] if is_old else reversed(_immediates(definition)):
            immediate = operands.pop() if operands else None
            if not isinstance(immediate, Constant) or immediate.type != I1:
                message = f"the last argument of {spelling}, {flag}, must be i1 true or i1 false."
                raise InvalidProgram(message, position)
            promised = site.promises.of_argument(len(operands))
            if find(promised, "range") or find(promised, "returned"):
                raise NotModeled(f"an attribute on {flag} is not modeled.", position)
            if immediate.number:
                flags[flag] = True
        for operand in operands:
            is_stray = operand.type == POINTER and definition.meaning.name == "expect"
            if is_stray or isinstance(operand.type, StructType | ArrayType):
                raise InvalidProgram(f"{spelling} cannot take a {operand.type}.", position)
        whole, result = site.promises.whole, site.promises.result
        promises = gather(whole, result, site.promises.arguments[: len(operands)])
        check_immediates(promises, position)
        return Op(definition, operands, site.result_types, flags, promises=promises)

    def full_name(self, op: Op) -> str:
        return ".".join([op.spelling, *map(_mangled, self.overloads(op))])

    def show(self, op: Op, names: Names) -> str:
        flags = [bool(op.attributes.get(flag)) for flag in _immediates(op.definition)]
        immediates = [f"i1 {show_number(flag, I1)}" for flag in flags]
        return _show_call(op, names, self.full_name(op), immediates=immediates)

    def declaration(self, op: Op) -> str:
        """LLVM knows the attributes of an intrinsic, so they need not be written."""
        types = [
            *map(str, types_of(op.operands)),
            *("i1 immarg" for _ in _immediates(op.definition)),
        ]
        result = show_result(types_of(op.results))
        return f"declare {result} @{self.full_name(op)}({', '.join(types)})"


class Lifetime(Intrinsic):
    """Before LLVM 22 a size came first. LLVM now ignores it, and so do we."""

    def build(self, site: CallSite, definition: Definition) -> Op:
        arguments = site.arguments
        if len(arguments) == 2 and isinstance(arguments[0], Constant):
            pointer = arguments[1]
            if pointer.meaning == "repack":
                (pointer,) = pointer.operands
            if pointer.meaning != "alloca":
                message = f"{definition.spelling} is modeled only for the result of an alloca."
                raise NotModeled(message, site.callee.position)
            promises = replace(site.promises, arguments=site.promises.arguments[1:])
            site = replace(site, arguments=[pointer], promises=promises)
        return super().build(site, definition)


class Transfer(Intrinsic):
    """Before LLVM 7, memcpy and its kin took an alignment as their fourth argument of five."""

    def build(self, site: CallSite, definition: Definition) -> Op:
        if len(site.arguments) == 5:
            site = self._with_align_attributes(site, definition)
        return super().build(site, definition)

    def _with_align_attributes(self, site: CallSite, definition: Definition) -> CallSite:
        *operands, align, volatile = site.arguments
        if not isinstance(align, Constant) or align.number.bit_count() > 1 or align.number >> 32:
            message = f"the alignment of {definition.spelling} must be 0 or a power of two."
            raise InvalidProgram(message, site.callee.position)
        promises = [site.promises.of_argument(index) for index in (0, 1, 2, 4)]
        for index, operand in enumerate(operands):
            if operand.type == POINTER and align.number and not find(promises[index], "align"):
                promises[index] += (Promise("align", str(align.number)),)
        gathered = gather(site.promises.whole, site.promises.result, promises)
        return replace(site, arguments=[*operands, volatile], promises=gathered)


@dataclass(frozen=True)
class Masked(Intrinsic):
    """Before LLVM 22, the alignment was an argument that followed the pointer."""

    pointer: int

    def build(self, site: CallSite, definition: Definition) -> Op:
        if len(site.arguments) == 4:
            operands, promises = list(site.arguments), [*map(site.promises.of_argument, range(4))]
            align, _ = operands.pop(self.pointer + 1), promises.pop(self.pointer + 1)
            if not isinstance(align, Constant) or align.number.bit_count() != 1:
                message = f"this alignment of {definition.spelling} is not modeled."
                raise NotModeled(message, site.callee.position)
            promises[self.pointer] += (Promise("align", str(align.number)),)
            gathered = gather(site.promises.whole, site.promises.result, promises)
            site = replace(site, arguments=operands, promises=gathered)
        return super().build(site, definition)


class Assumption(Intrinsic):
    """`call void @llvm.assume(i1 true) [ "nonnull"(ptr %p) ]`"""

    def build(self, site: CallSite, definition: Definition) -> Op:
        if len(site.arguments) != 1:
            raise InvalidProgram("llvm.assume takes one operand.", site.callee.position)
        op = super().build(site, definition)
        if site.bundles:
            if not isinstance(op.operands[0], Constant) or not op.operands[0].number:
                message = "an llvm.assume with operand bundles must be given i1 true."
                raise InvalidProgram(message, site.callee.position)
            values, lists = zip(*site.bundles, strict=True)
            op.operands += values
            op.promises = replace(op.promises, arguments=(op.promises.of_argument(0), *lists))
        return op

    def show(self, op: Op, names: Names) -> str:
        bundles = [
            show_bundle(names.typed(operand), op.promises.of_argument(index))
            for index, operand in enumerate(op.operands[1:], 1)
        ]
        call = super().show(with_operands(op, op.operands[:1]), names)
        return f"{call} [ {', '.join(bundles)} ]" if bundles else call

    def declaration(self, op: Op) -> str:
        return "declare void @llvm.assume(i1)"


class ClassTest(Intrinsic):
    """`call i1 @llvm.is.fpclass.f32(float %x, i32 3)`. The mask is the op's `classes`."""

    def build(self, site: CallSite, definition: Definition) -> Op:
        position, mask = site.callee.position, site.arguments[-1] if site.arguments else None
        if not isinstance(mask, Constant) or str(mask.type) != "i32" or mask.number > 1023:
            message = f"the last argument of {definition.spelling} must be an i32 from 0 to 1023."
            raise InvalidProgram(message, position)
        if find(site.promises.of_argument(len(site.arguments) - 1), "range"):
            raise NotModeled("an attribute on the mask of classes is not modeled.", position)
        op = super().build(replace(site, arguments=site.arguments[:-1]), definition)
        op.attributes["classes"] = mask.number
        return op

    def show(self, op: Op, names: Names) -> str:
        mask = f"i32 {op.attributes.get('classes', 0)}"
        return _show_call(op, names, self.full_name(op), immediates=[mask])

    def declaration(self, op: Op) -> str:
        return f"declare {op.result.type} @{self.full_name(op)}({op.operands[0].type}, i32 immarg)"


def _immediates(definition: Definition) -> list[str]:
    return [flag for flag in definition.flags if flag not in keywords.FAST_MATH_FLAGS]


def _mangled(type: Type) -> str:
    if isinstance(type, VectorType):
        return f"v{type.shape[0]}{_mangled(type.element)}"
    if isinstance(type, FloatType):
        return f"f{type.width}"
    return f"p{type.space}" if isinstance(type, PointerType) else str(type)


CALL = Call()
PLAIN_INTRINSIC = Intrinsic(lambda op: [])
ASSUMPTION = Assumption(lambda op: [])
INTRINSIC = Intrinsic(lambda op: types_of(op.operands[:1]))
TWO_TYPE_INTRINSIC = Intrinsic(lambda op: types_of(op.results + op.operands[:1]))
COPY_INTRINSIC = Transfer(lambda op: types_of(op.operands))
FILL_INTRINSIC = Transfer(lambda op: types_of(op.operands[::2]))
LIFETIME = Lifetime(lambda op: types_of(op.operands))
LOOKUP_INTRINSIC = Intrinsic(lambda op: types_of(op.operands[1:]))
STACK_INTRINSIC = Intrinsic(lambda op: types_of(op.operands + op.results))
ANNOTATION = Intrinsic(lambda op: types_of(op.operands[:2]))
CLASS_TEST = ClassTest(lambda op: types_of(op.operands))
REDUCTION = Intrinsic(lambda op: types_of(op.operands[-1:]))
MASK_INTRINSIC = Intrinsic(lambda op: types_of(op.operands))
MASKED_LOAD = Masked(lambda op: types_of(op.results + op.operands[:1]), pointer=0)
MASKED_STORE = Masked(lambda op: types_of(op.operands[:2]), pointer=1)
