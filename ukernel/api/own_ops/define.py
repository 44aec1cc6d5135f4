"""`define_op`, which makes an op of a function, and `local_ops`, which limits how long it lasts."""

from __future__ import annotations

import inspect
import linecache
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import wraps
from inspect import Parameter
from types import CellType, FrameType, FunctionType
from typing import Any, TypeVar

from ukernel import syntax
from ukernel.analysis.verifier import verify
from ukernel.api.learner_code import LearnersCode
from ukernel.api.own_ops.formats import OwnFormat, attribute_for
from ukernel.api.own_ops.on_numbers import Attributes, Call, OnNumbers, OwnMachine
from ukernel.api.own_ops.on_values import write_steps
from ukernel.api.own_ops.samples import FormatFault, derive_specimens
from ukernel.api.own_ops.signatures import Signature, read_signature
from ukernel.engines.executable import Executable
from ukernel.hunter.specimens import specimens
from ukernel.ir.errors import InvalidProgram, InvalidRequest, NotModeled, require_type
from ukernel.ir.nodes import Op
from ukernel.ir.registry import (
    Definition,
    Language,
    Meaning,
    OwnOps,
    TypeRule,
    all_ops,
    own_ops,
)
from ukernel.ir.trait_overrides import claimed
from ukernel.ir.traits import OPAQUE, Traits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.settings import Semantics

F = TypeVar("F", bound=Callable[..., Any])
_NAME = re.compile(r"[a-z_][a-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)+")
# What MLIR calls some of our claims.
_IN_MLIR = {
    "Pure": "pure",
    "NoMemoryEffect": "no-effects",
    "AlwaysSpeculatable": "speculatable",
    "Commutative": "commutative",
    "MemRead": "reads:memory",
    "MemWrite": "writes:memory",
}


def define_op(
    name: str,
    types: str | None = None,
    *,
    format: str | None = None,
    traits: str = "",
    rule: Callable[[Op], str | None] | None = None,
    signed: bool = False,
    strict: bool = True,
    examples: str | Sequence[str] = (),
) -> Callable[[F], F]:
    """Make an MLIR op whose meaning is the function below, for this notebook.

        @ukernel.define_op("toy.div", "(T, T) -> T", traits="no-effects")
        def div(m, a, b):
            m.ub_if(b == 0, "division by zero")
            return a // b

    `types` may hold variables, as in "(tensor<NxT>, index) -> T". `format` is MLIR's
    assemblyFormat. `traits` are claims, as for %traits; without any, the op promises nothing.
    `rule(op)` returns why an op is invalid, or None. With `signed`, operands are read with a sign.
    Unless an op on integers is `strict`, a poison operand spoils only what is computed from it.
    `examples` are uses of the op for %audit, where none follows from its types.
    """
    frame = inspect.currentframe()
    site = _Site(name, frame.f_back if frame else None)
    with site.blaming(name):
        _require_free(name)
    with site.blaming(types):
        require_type(types, str | None, 'the types are text, such as "(T, T) -> T"')
        stated = None if types is None else read_signature(types)

    def define(function: F) -> F:
        with site.blaming():
            names, has_rest, keywords = _parameters(function)
            signature = _signature(stated, names, has_rest)
            attributes = {each.name: attribute_for(each, each.annotation) for each in keywords}
        with site.blaming("format"):
            require_type(format, str | None, "a format is text")
            form = OwnFormat(format, names, signature, attributes)
        with site.blaming("rule"):
            type_rule = _type_rule(signature, rule)
        assert isinstance(function, FunctionType)
        meaning = _meaning(name, _as_it_is_now(function), signature, type_rule, signed, strict)
        definition = Definition(Language.MLIR, name, meaning, form, OPAQUE, is_own=True)
        with site.blaming("traits"):
            definition = replace(definition, traits=_traits(definition, signature, traits))
        with local_ops():
            own_ops().add(definition)
            texts = _checked(definition, examples, site) if examples else _derived(definition, site)
        own_ops().add(replace(definition, specimens=tuple(texts)))
        return function

    return define


def local_ops() -> AbstractContextManager[None]:
    """In a `with` block, ops can be defined and redefined. After it, all is as before."""
    return OwnOps(own_ops().defined).in_force()


def with_meaning(definition: Definition, function: FunctionType) -> Definition:
    """The same op in all but what it does."""
    old, form = definition.meaning, definition.form
    names, has_rest, keywords = _parameters(function)
    _signature(form.types, names, has_rest)
    if {each.name for each in keywords} != form.attributes.keys():
        raise InvalidRequest(f"{function.__name__} must have the attributes of {old.name}.")
    copy = _as_it_is_now(function)
    meaning = _meaning(old.name, copy, form.types, old.type_rule, old.signed, old.on_numbers)
    return replace(definition, meaning=meaning)


class _Site:
    """The lines on which `define_op` is called."""

    def __init__(self, name: object, frame: FrameType | None) -> None:
        self._name = name if isinstance(name, str) else "define_op"
        self._lines: dict[int, str] = {}
        if frame and (place := inspect.getframeinfo(frame, context=0).positions) and place.lineno:
            for number in range(place.lineno, (place.end_lineno or place.lineno) + 1):
                self._lines[number] = linecache.getline(frame.f_code.co_filename, number).strip()

    def fault(self, message: str, word: object = None) -> InvalidRequest:
        """It quotes the line that has the word, or else the first."""
        having = [number for number, line in self._lines.items() if str(word) in line]
        number = min(having or self._lines, default=1)
        quoted = self._lines.get(number, "")
        return InvalidRequest(f"{self._name}, line {number}: {message}\n    {quoted}".rstrip())

    @contextmanager
    def blaming(self, word: object = None) -> Iterator[None]:
        try:
            yield
        except InvalidRequest as error:
            raise self.fault(error.message, word) from None


def _require_free(name: object) -> None:
    if not isinstance(name, str):
        raise InvalidRequest('the op needs a name, as in @ukernel.define_op("toy.div").')
    if not _NAME.fullmatch(name):
        raise InvalidRequest("a name is a dialect, a dot and a word, as in toy.div.")
    dialect, _, rest = name.partition(".")
    built_in = [spelling for spelling, each in all_ops().items() if not each.is_own]
    if any(spelling.partition(".")[0] == dialect for spelling in built_in if "." in spelling):
        raise InvalidRequest(
            f"the dialect {dialect} is built in, and cannot be changed. Put the op in a dialect "
            f"of your own, as my.{rest}."
        )


def _parameters(function: object) -> tuple[list[str], bool, list[Parameter]]:
    """The names of the operands, whether the last is variadic, and the attributes."""
    shape = "define_op goes above a function like def div(m, a, b), whose first parameter is m"
    if not isinstance(function, FunctionType):
        raise InvalidRequest(f"{shape}.")
    try:
        parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    except NameError as error:
        raise InvalidRequest(f"an annotation cannot be read: {error}.") from None
    keywords = [each for each in parameters if each.kind is Parameter.KEYWORD_ONLY]
    others = [each for each in parameters if each not in keywords]
    if not others or others[0].name not in ("m", "_"):
        raise InvalidRequest(f"{shape}. The operands follow it.")
    for each in others:
        if each.kind is Parameter.VAR_KEYWORD or each.default is not Parameter.empty:
            raise InvalidRequest(
                f"{each.name} is no operand. Name each attribute after a *, as in "
                "def shift(m, a, *, amount=1)."
            )
    has_rest = others[-1].kind is Parameter.VAR_POSITIONAL
    return [each.name for each in others[1:]], has_rest, keywords


def _signature(stated: Signature | None, names: Sequence[str], has_rest: bool) -> Signature:
    if stated is None:
        return read_signature(f"({', '.join('T' * len(names))}{'...' * has_rest}) -> T")
    if (len(stated.operands), stated.is_variadic) != (len(names), has_rest):
        found = ", ".join(["m", *names[:-1], *("*" * has_rest + last for last in names[-1:])])
        raise InvalidRequest(
            f"the types {stated} do not fit the parameters ({found}). After m, there is one for "
            "each operand; and a *rest for a type that ends in ..."
        )
    return stated


def _traits(definition: Definition, types: Signature, text: object) -> Traits:
    if not isinstance(text, str):
        raise InvalidRequest('traits are text, such as "pure+commutative".')
    claims = [_IN_MLIR.get(word, word) for word in re.findall(r"[^\s,+]+", text)]
    traits = claimed(definition, OPAQUE, claims)
    is_pair = len(types.operands) == 2 and not types.is_variadic
    if traits.commutative and not (is_pair and types.operands[0] == types.operands[1]):
        raise InvalidRequest("only an op with two operands of one type can be commutative.")
    return traits


def _type_rule(types: Signature, rule: Callable[[Op], str | None] | None) -> TypeRule:
    if rule is None:
        return types.verify
    try:
        code = LearnersCode(
            _as_it_is_now(rule) if isinstance(rule, FunctionType) else rule, "", "op"
        )
    except InvalidRequest:
        raise InvalidRequest("a rule is a function of the op: lambda op: ...") from None

    def type_rule(op: Op) -> None:
        types.verify(op)
        objection = code(op)
        if isinstance(objection, str) and objection.strip():
            raise op.invalid(f"{op.spelling}: {objection.strip().rstrip('.')}.")
        if objection is not None:
            raise code.fault(f"a rule returns a message or None, not {objection!r}.")

    return type_rule


def _meaning(
    name: str, function: FunctionType, types: Signature, rule: TypeRule, signed: bool, strict: bool
) -> Meaning:
    call = _caller(function)
    if strict and types.has_plain_widths:
        numbers = OnNumbers(call, types.result_widths, signed)

        @wraps(function)
        def formula(*arguments: Any, **attributes: Hashable) -> object:
            return numbers.formula(*arguments, **attributes)

        return Meaning(name, formula, rule, True, signed=signed, steps=numbers.steps)

    @wraps(function)
    def steps(flow: Flow, /, *operands: SymbolicValue, **_: Hashable) -> list[SymbolicValue]:
        return write_steps(call, types, signed, flow, operands)

    return Meaning(name, steps, rule, False, signed=signed)


def _caller(function: FunctionType) -> Call:
    def call(
        machine: OwnMachine,
        operands: Sequence[object],
        attributes: Attributes,
        finish: Callable[[object], None],
    ) -> None:
        # The attributes are its keyword arguments.
        given = _copy(function, function.__globals__, function.__closure__)
        given.__kwdefaults__ = {**(function.__kwdefaults__ or {}), **attributes}
        for flag, kind in inspect.get_annotations(function).items():
            if kind in (bool, "bool"):
                given.__kwdefaults__.setdefault(flag, False)
        code = LearnersCode(given, "define_op", "m", *map(repr, operands))
        returned = code(machine, *operands)
        try:
            finish(returned)
        except InvalidRequest as error:
            raise code.fault(error.message) from None

    return call


def _as_it_is_now(function: FunctionType) -> FunctionType:
    """A copy that sees the variables as they are now, as do the helpers that it calls.

    It runs again for each new type. If a later cell could change what it does, one op would have
    two meanings.
    """
    variables = dict(function.__globals__)

    def detached(each: FunctionType) -> FunctionType:
        cells = list(each.__closure__ or ())
        for at, cell in enumerate(cells):
            with suppress(ValueError):  # It has no value yet.
                cells[at] = CellType(cell.cell_contents)
        return _copy(each, variables, tuple(cells))

    for name, value in variables.items():
        if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
            variables[name] = detached(value)
        elif type(value) in (list, dict, set) and not name.startswith("_"):
            variables[name] = value.copy()
    return detached(function)


def _copy(
    function: FunctionType, variables: Mapping[str, Any], cells: tuple[CellType, ...] | None
) -> FunctionType:
    assert isinstance(variables, dict)
    copy = FunctionType(function.__code__, variables, None, function.__defaults__, cells)
    copy.__kwdefaults__, copy.__annotations__ = function.__kwdefaults__, function.__annotations__
    copy.__doc__ = function.__doc__
    return copy


def _derived(definition: Definition, site: _Site) -> list[str]:
    try:
        return derive_specimens(definition)
    except FormatFault as fault:
        raise site.fault(str(fault), "format") from None


def _checked(definition: Definition, examples: str | Sequence[str], site: _Site) -> list[str]:
    """The user's own specimens, each of which must be valid, and run the op."""
    lines = examples.strip().splitlines() if isinstance(examples, str) else examples
    with site.blaming("examples"):
        texts = specimens(replace(definition, specimens=tuple(map(str, lines))), False)
    for text in texts:
        try:
            verify(module := syntax.read(text))
            function = module.functions.get("f")
            if not function or all(op.definition is not definition for op in function.body.walk()):
                raise InvalidProgram(f"it does not use {definition.spelling}.")
            Executable(function, Semantics())
        except (InvalidProgram, NotModeled) as error:
            raise site.fault(f"an example will not do: {error.message}", "examples") from None
    return texts
