"""Reads what follows the word `call`, and finds the function or intrinsic that it names."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import field, replace

from ukernel.ir.errors import InvalidProgram, NotModeled, Position, suggestion
from ukernel.ir.nodes import Constant, Value
from ukernel.ir.promises import Promise, PromiseList, Promises, find
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.ir.rules import types_of
from ukernel.ir.target.abi import convention_named
from ukernel.ir.types import POINTER, Type
from ukernel.records import record
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.attributes import check_immediates, check_returned, gather
from ukernel.syntax.llvm.flags import read_fast_math, require_float_result
from ukernel.syntax.llvm.headers import read_convention, read_up_to_dots
from ukernel.syntax.llvm.lexer import name_of
from ukernel.syntax.llvm.literals import LITERAL_WORDS
from ukernel.syntax.llvm.operands import ModuleContext, OperandReader
from ukernel.syntax.llvm.types import show_result
from ukernel.syntax.tokens import Token

_TYPE_SUFFIX = re.compile("(?:(?:nx)?v[0-9]+)?(?:p[0-9]+)?(?:[ip]|b?f|ppcf)[0-9]+")
# Before LLVM 12 the reductions were "experimental". Only the "v2" of fadd and fmul mean what the
# intrinsics of today do.
_OLD_REDUCTION = re.compile(r"^llvm\.experimental\.vector\.reduce\.(v2\.|(?!fadd|fmul))")
_VALUE_WORDS = keywords.CONSTANT_EXPRESSIONS.union(
    keywords.CODE_ADDRESSES, LITERAL_WORDS, ["c", "getelementptr", "splat"]
)
# It turns the poison that other attributes give into UB.
_NOUNDEF = Promise("noundef")

# An operand bundle: a value, and what is said about it.
Bundle = tuple[Value, PromiseList]


@record
class CallSite:
    """A call as it is written, before it becomes an op."""

    callee: Token
    convention: str
    arguments: list[Value]
    result_types: list[Type]
    promises: Promises
    bundles: list[Bundle]
    # What is called, if that is not a function by name.
    pointer: Value | None = None
    # With a variable number of arguments, how many come before those.
    fixed: int | None = None
    flags: dict[str, Hashable] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "" if self.pointer else name_of(self.callee)

    @property
    def position(self) -> Position:
        return self.callee.position

    @property
    def intrinsic(self) -> Definition | None:
        return intrinsic_named(self.name)

    @property
    def spelling(self) -> str:
        """The name of an intrinsic, without the types at its end."""
        return _without_suffix(self.name)

    def without_argument(self, index: int) -> CallSite:
        kept = [at for at in range(len(self.arguments)) if at != index]
        lists = [self.promises.of_argument(at) for at in kept]
        promises = gather(self.promises.whole, self.promises.result, lists)
        return replace(self, arguments=[self.arguments[at] for at in kept], promises=promises)

    def with_alignment(self, index: int, align: int) -> CallSite:
        """With an `align` attribute on that argument, unless it has one."""
        lists = [*map(self.promises.of_argument, range(len(self.arguments)))]
        if not find(lists[index], "align"):
            lists[index] += (Promise("align", str(align)),)
        return replace(self, promises=replace(self.promises, arguments=tuple(lists)))

    def require_no_immarg(self) -> None:
        check_immediates(self.promises, self.position)

    @property
    def signature(self) -> str:
        types = types_of(self.arguments[: self.fixed])
        return show_signature(self.result_types, types, self.fixed is not None)


def show_signature(results: Sequence[Type], arguments: Sequence[Type], is_variadic: bool) -> str:
    return f"{show_result(results)} ({', '.join([*map(str, arguments), *['...'] * is_variadic])})"


SCOPE_DECLARATION = "llvm.experimental.noalias.scope.decl"


def is_annotation(name: str) -> bool:
    """Debug info, or the start of an alias scope. Neither becomes an op."""
    return name.startswith("llvm.dbg.") or name == SCOPE_DECLARATION


def intrinsic_named(name: str) -> Definition | None:
    """The op for `llvm.smax.i8`. LLVM 22 mends a suffix that is missing or wrong, and so do we."""
    is_reserved = name.startswith("llvm.")
    return definitions(Language.LLVM).get(_without_suffix(name)) if is_reserved else None


def _without_suffix(name: str) -> str:
    parts = _OLD_REDUCTION.sub("llvm.vector.reduce.", name).split(".")
    while len(parts) > 2 and _TYPE_SUFFIX.fullmatch(parts[-1]):
        parts.pop()
    return ".".join(parts)


def read_call_site(source: OperandReader) -> CallSite:
    first = source.tokens.current
    flags = read_fast_math(source.tokens)
    site = replace(_read_site(source), flags=flags)
    if site.pointer:
        site.require_no_immarg()
    else:
        _check_callee(site, source.context)
    if flags and not (site.intrinsic and set(flags) <= set(site.intrinsic.flags)):
        require_float_result(site.result_types, "call", first)
        raise first.not_modeled("fast-math flags on this call are not modeled.")
    return site


def _read_site(source: OperandReader) -> CallSite:
    tokens, attributes = source.tokens, source.context.attributes
    convention = read_convention(tokens) or "ccc"
    result, result_types = attributes.with_result(keywords.CALLING_CONVENTIONS)
    stated, is_variadic = read_up_to_dots(tokens, source.type) if tokens.at("(") else (None, False)
    fixed = len(stated or ()) if is_variadic else None
    callee, pointer = tokens.current, _callee(source)
    pairs = tokens.bracketed("(", lambda: _argument(source))
    arguments = [argument for argument, _ in pairs]
    if stated is not None and stated != types_of(arguments[:fixed]):
        signature = show_signature(result_types, stated, is_variadic)
        raise callee.invalid(f"the arguments do not match the type {signature}.")
    if is_variadic and (pointer or name_of(callee).startswith("llvm.")):
        message = "a variable number of arguments is modeled only for a declared function."
        raise callee.not_modeled(message)
    promises = gather(attributes.of_function(), result, [promises for _, promises in pairs])
    bundles = []
    if tokens.at("["):
        intrinsic = None if pointer else intrinsic_named(name_of(callee))
        if not (intrinsic and intrinsic.form.takes_bundles):
            raise tokens.current.not_modeled("operand bundles are not modeled.")
        bundles = tokens.bracketed("[", lambda: _read_bundle(source))
    if tokens.current.line == tokens.previous.line and not _begins_instruction(tokens.current):
        attributes.reject_word(keywords.FUNCTION_ATTRIBUTES)
    check_returned(promises, types_of(arguments), result_types, callee.position)
    return CallSite(callee, convention, arguments, result_types, promises, bundles, pointer, fixed)


def _read_bundle(source: OperandReader) -> Bundle:
    """`"nonnull"(ptr %p)` or `"align"(ptr %p, i64 8)`, as the attributes that say the same."""
    tag = source.tokens.expect_kind("string", 'a tag such as "nonnull"')
    name = tag.text[1:-1]
    match name, source.tokens.bracketed("(", source.typed_value):
        case "noundef", [value]:
            return value, (_NOUNDEF,)
        case "nonnull", [value] if value.type == POINTER:
            return value, (Promise(name), _NOUNDEF)
        case "align" | "dereferenceable", [value, Constant(number)] if value.type == POINTER:
            if 0 < number <= 1 << 32 and (name != "align" or number.bit_count() == 1):
                return value, (Promise(name, str(number)), _NOUNDEF)
    raise tag.not_modeled("operand bundles of this kind are not modeled.")


def show_bundle(operand: str, promises: PromiseList) -> str:
    if not promises:
        return f'"ignore"({operand})'
    number = f", i64 {promises[0].detail}" if promises[0].detail else ""
    return f'"{promises[0].name}"({operand}{number})'


def _begins_instruction(token: Token) -> bool:
    word = token.text
    others = (keywords.OTHER_INSTRUCTIONS, keywords.TAIL_MARKERS, ["phi"])
    return word in definitions(Language.LLVM) or any(word in words for words in others)


def _callee(source: OperandReader) -> Value | None:
    """The pointer, unless the call names its function."""
    token = source.tokens.current
    if token.text == "asm":
        raise token.not_modeled("inline assembly is not modeled.")
    pointers = ("null", "undef", "poison", "inttoptr", "bitcast", "getelementptr", "addrspacecast")
    if token.kind == "local" or token.text in (*pointers, "dso_local_equivalent", "no_cfi"):
        return source.value(POINTER)
    source.tokens.expect_kind("global", "the name of a function, such as @f")
    # Refuse it before the arguments are read, or an odd type among them would get the blame.
    name = name_of(token)
    if name.startswith("llvm.") and intrinsic_named(name) is None:
        raise _unknown_intrinsic(token, source.context)
    return None


def _unknown_intrinsic(token: Token, context: ModuleContext) -> InvalidProgram | NotModeled:
    name = name_of(token)
    stem = _without_suffix(name)
    known = [spelling for spelling in definitions(Language.LLVM) if spelling.startswith("llvm.")]
    families = keywords.OTHER_INTRINSIC_FAMILIES.union(each.split(".")[1] for each in known)
    if name in context.functions or name.split(".")[1] in families:
        return token.not_modeled(f"the intrinsic {stem} is not modeled.")
    return token.invalid(f"no intrinsic is called {stem}.{suggestion(stem, known)}")


def _argument(source: OperandReader) -> tuple[Value, PromiseList]:
    tokens, attributes = source.tokens, source.context.attributes
    type = source.type()
    promises = attributes.of_argument(type)
    is_value = tokens.current.text in _VALUE_WORDS
    if not is_value and tokens.peek(1).text not in (",", ")"):
        attributes.reject_word(keywords.ARGUMENT_ATTRIBUTES)
    return source.value(type), promises


def _check_callee(site: CallSite, context: ModuleContext) -> None:
    """LLVM accepts a call that does not fit its function, and leaves open what it does."""
    name, position = name_of(site.callee), site.callee.position
    if name in context.variables:
        raise NotModeled("calls to an alias or a variable are not modeled.", position)
    callee = context.functions.get(name)
    is_intrinsic = name.startswith("llvm.")
    if callee is None and not is_intrinsic:
        advice = suggestion(f"@{name}", map(repr, context.functions.values()))
        raise InvalidProgram(f"@{name} is neither defined nor declared.{advice}", position)
    if callee is not None and callee.not_modeled is not None:
        if is_intrinsic:
            raise NotModeled(callee.not_modeled.message, position)
        return
    if callee is not None:
        signature = show_signature(callee.result_types, callee.argument_types, callee.is_variadic)
        if signature != site.signature:
            mismatch = f"{callee} has the type {signature}, but is called as {site.signature}"
            if is_intrinsic:
                raise InvalidProgram(f"{mismatch}.", position)
            raise NotModeled(f"{mismatch}, and such a call is not modeled.", position)
    if is_intrinsic and convention_named(site.convention) != "ccc":
        raise NotModeled(f"this {site.convention} call to an intrinsic is not modeled.", position)
    if callee is not None and not is_intrinsic:
        said, own = site.promises.whole, callee.promises.whole
        if find(said, "speculatable") and not find(own, "speculatable"):
            raise InvalidProgram(f"a call can be speculatable only if {callee} is.", position)
        site.require_no_immarg()
