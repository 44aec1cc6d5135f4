"""The shapes that instructions have in the text. Each form reads its shape and prints it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from ukernel.ir.errors import InvalidProgram, NotModeled, suggestion
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.promises import find
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.ir.rules import types_of
from ukernel.ir.types import I1, IntegerType, StructType, Type
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.attributes import check_immediates, gather, show_promises
from ukernel.syntax.llvm.calls import CallSite, check_callee, intrinsic_named, read_call_site
from ukernel.syntax.llvm.headers import convention_of
from ukernel.syntax.llvm.lexer import name_of, read_index, spell_global
from ukernel.syntax.llvm.names import Names, show_number
from ukernel.syntax.llvm.operands import OperandReader
from ukernel.syntax.llvm.types import begins_type, show_result


class Form:
    """How an op is written. The reader has already taken the result's name and the keyword."""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        raise NotImplementedError

    def show(self, op: Op, names: Names) -> str:
        raise NotImplementedError


class Literal(Form):
    """`7`, `undef` or `{ i8 1, i1 true }`: not an instruction, but written where it is used."""


def _read_flags(source: OperandReader, definition: Definition) -> dict[str, Hashable]:
    tokens = source.tokens
    flags: dict[str, Hashable] = {}
    while tokens.current.text in definition.flags:
        flag = tokens.next()
        if flag.text in flags:
            raise InvalidProgram(f"{flag.text} is written twice.", flag.position)
        flags[flag.text] = True
    token = tokens.current
    if token.text in keywords.INTEGER_FLAGS or token.text in keywords.FAST_MATH_FLAGS:
        allowed = f"only {' and '.join(definition.flags)}" if definition.flags else "no flags"
        message = f"{definition.spelling} cannot have {token.text}: it takes {allowed}."
        raise InvalidProgram(message, token.position)
    could_be_flag = token.kind == "word" and token.text not in keywords.PREDICATES
    if could_be_flag and not begins_type(token):
        advice = suggestion(token.text, definition.flags)
        if advice:
            message = f"{definition.spelling} has no flag {token}.{advice}"
            raise InvalidProgram(message, token.position)
    return flags


def _heading(op: Op) -> str:
    return " ".join([op.spelling, *filter(op.attributes.get, op.definition.flags)])


def _read_pair(source: OperandReader) -> list[Value]:
    left = source.typed_value()
    source.tokens.expect(",")
    return [left, source.value(left.type)]


def _show_pair(op: Op, names: Names) -> str:
    return f"{names.typed(op.operands[0])}, {names.value(op.operands[1])}"


class Binary(Form):
    """`add nsw i8 %a, %b`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        flags = _read_flags(source, definition)
        operands = _read_pair(source)
        return Op(definition, operands, [operands[0].type], flags)

    def show(self, op: Op, names: Names) -> str:
        return f"{_heading(op)} {_show_pair(op, names)}"


class Comparison(Form):
    """`icmp samesign ult i8 %a, %b`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens = source.tokens
        attributes = _read_flags(source, definition)
        word = tokens.current.text
        if word not in keywords.PREDICATES:
            advice = suggestion(word, keywords.PREDICATES)
            if f"s{word}" in keywords.PREDICATES:
                advice = f" Did you mean s{word} (signed) or u{word} (unsigned)?"
            raise tokens.expected("a comparison such as eq or ult", advice)
        attributes["predicate"] = tokens.next().text
        return Op(definition, _read_pair(source), [I1], attributes)

    def show(self, op: Op, names: Names) -> str:
        return f"{_heading(op)} {op.attributes['predicate']} {_show_pair(op, names)}"


class Cast(Form):
    """`zext nneg i8 %a to i16`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        flags = _read_flags(source, definition)
        operand = source.typed_value()
        source.tokens.expect("to")
        return Op(definition, [operand], [source.type()], flags)

    def show(self, op: Op, names: Names) -> str:
        return f"{_heading(op)} {names.typed(op.operands[0])} to {op.result.type}"


@dataclass(frozen=True)
class Operands(Form):
    """`select i1 %c, i8 %a, i8 %b`: each operand has a type, and the last is the result's."""

    count: int

    def read(self, source: OperandReader, definition: Definition) -> Op:
        flags = _read_flags(source, definition) if self.count else {}
        operands = _read_operands(source, self.count)
        return Op(definition, operands, types_of(operands[-1:]), flags)

    def show(self, op: Op, names: Names) -> str:
        return f"{_heading(op)} {', '.join(map(names.typed, op.operands))}".rstrip()


def _read_operands(source: OperandReader, count: int) -> list[Value]:
    operands: list[Value] = []
    for _ in range(count):
        if operands:
            source.tokens.expect(",")
        operands.append(source.typed_value())
    return operands


@dataclass(frozen=True)
class Field(Form):
    """`extractvalue { i8, i1 } %s, 0`, and with a second operand, `insertvalue`."""

    inserts: bool

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens = source.tokens
        operands = _read_operands(source, 2 if self.inserts else 1)
        field, indices = operands[0].type, list[int]()
        while not indices or (tokens.at(",") and tokens.peek(1).kind != "metadata"):
            tokens.expect(",")
            index = read_index(tokens, "the number of a field")
            if not isinstance(field, StructType) or index >= len(field.fields):
                raise InvalidProgram(f"{field} has no field {index}.", tokens.previous.position)
            field = field.fields[index]
            indices.append(index)
        result = operands[0].type if self.inserts else field
        return Op(definition, operands, [result], {"indices": tuple(indices)})

    def show(self, op: Op, names: Names) -> str:
        indices = op.attributes["indices"]
        assert isinstance(indices, tuple)
        return f"{op.spelling} {', '.join([*map(names.typed, op.operands), *map(str, indices)])}"


class Return(Form):
    """`ret i8 %a` or `ret void`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        return Op(definition, [] if source.tokens.accept("void") else [source.typed_value()])

    def show(self, op: Op, names: Names) -> str:
        return f"ret {names.typed(op.operands[0]) if op.operands else 'void'}"


class Branch(Form):
    """`br label %next` or `br i1 %c, label %yes, label %no`: two ops with one keyword."""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens, first = source.tokens, source.tokens.current
        if tokens.at("label"):
            return Op(definition, edges=[source.edge()])
        if first.kind == "local" or not begins_type(first):
            raise tokens.expected("'label' or 'i1'")
        condition = source.typed_value()
        if condition.type != I1:
            message = f"the condition of br must be an i1, not {condition.type}."
            raise InvalidProgram(message, first.position)
        edges = []
        for _ in ("true", "false"):
            tokens.expect(",")
            edges.append(source.edge())
        return Op(definitions(Language.LLVM)["br i1"], [condition], edges=edges)

    def show(self, op: Op, names: Names) -> str:
        return f"br {', '.join([*map(names.typed, op.operands), *map(names.edge, op.edges)])}"


class Switch(Form):
    """`switch i8 %a, label %default [ i8 0, label %zero  i8 1, label %one ]`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens = source.tokens
        operand = source.typed_value()
        tokens.expect(",")
        edges = [source.edge()]
        cases: dict[int, None] = {}
        tokens.expect("[")
        while not tokens.accept("]"):
            first = tokens.current
            if not begins_type(first):
                raise tokens.expected("a case or ']'")
            case = source.literal(source.type())
            if not isinstance(case, Constant) or case.type != operand.type:
                message = f"each case must be a number of type {operand.type}."
                raise InvalidProgram(message, first.position)
            if case.number in cases:
                raise InvalidProgram("this number already has a case.", case.position)
            cases[case.number] = None
            tokens.expect(",")
            edges.append(source.edge())
        return Op(definition, [operand], [], {"cases": tuple(cases)}, edges=edges)

    def show(self, op: Op, names: Names) -> str:
        default, *edges = map(names.edge, op.edges)
        type, numbers = op.operands[0].type, op.attributes.get("cases", ())
        assert isinstance(numbers, tuple)
        cases = "".join(
            f" {type} {show_number(number, type)}, {edge} "
            for number, edge in zip(numbers, edges, strict=True)
        )
        return f"switch {names.typed(op.operands[0])}, {default} [{cases}]"


class Call(Form):
    """`call noundef i8 @f(i8 %a) nounwind`. A call to an intrinsic gives that intrinsic's op."""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        site = read_call_site(source)
        check_callee(site, source.context)
        callee = name_of(site.callee)
        if intrinsic := intrinsic_named(callee):
            assert isinstance(intrinsic.form, Intrinsic)
            return intrinsic.form.build(site, intrinsic)
        attributes = {"callee": callee}
        return Op(definition, site.arguments, site.result_types, attributes, promises=site.promises)

    def show(self, op: Op, names: Names) -> str:
        name, module = str(op.attributes["callee"]), op.function and op.function.module
        callee = module.functions.get(name) if module else None
        return _show_call(op, names, name, convention_of(callee) if callee else "ccc")


def _show_call(
    op: Op, names: Names, callee: str, convention: str = "ccc", immediates: Sequence[str] = ()
) -> str:
    arguments = []
    for index, operand in enumerate(op.operands):
        promises = show_promises(op.promises.of_argument(index), [operand.type])
        arguments.append(" ".join([str(operand.type), *promises, names.value(operand)]))
    results = types_of(op.results)
    words = [
        "call" if convention == "ccc" else f"call {convention}",
        *show_promises(op.promises.result, results),
        show_result(results),
        f"{spell_global(callee)}({', '.join([*arguments, *immediates])})",
        *show_promises(op.promises.whole),
    ]
    return " ".join(words)


@dataclass(frozen=True)
class Intrinsic(Form):
    """`call i8 @llvm.abs.i8(i8 %a, i1 true)`. The op's flags are the last arguments, in order.

    `overloads` gives the types that end its name.
    """

    overloads: Callable[[Op], Sequence[Type]]

    def build(self, site: CallSite, definition: Definition) -> Op:
        spelling, position = definition.spelling, site.callee.position
        operands, flags = list(site.arguments), {}
        for flag in reversed(definition.flags):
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
            if not isinstance(operand.type, IntegerType):
                raise InvalidProgram(f"{spelling} works on integers, not {operand.type}.", position)
        whole, result = site.promises.whole, site.promises.result
        promises = gather(whole, result, site.promises.arguments[: len(operands)])
        check_immediates(promises, position)
        return Op(definition, operands, site.result_types, flags, promises=promises)

    def full_name(self, op: Op) -> str:
        return ".".join([op.spelling, *map(str, self.overloads(op))])

    def show(self, op: Op, names: Names) -> str:
        flags = [bool(op.attributes.get(flag)) for flag in op.definition.flags]
        immediates = [f"i1 {show_number(flag, I1)}" for flag in flags]
        return _show_call(op, names, self.full_name(op), immediates=immediates)

    def declaration(self, op: Op) -> str:
        """LLVM knows the attributes of an intrinsic, so they need not be written."""
        types = [*map(str, types_of(op.operands)), *("i1 immarg" for _ in op.definition.flags)]
        result = show_result(types_of(op.results))
        return f"declare {result} @{self.full_name(op)}({', '.join(types)})"


LITERAL = Literal()
BINARY = Binary()
COMPARISON = Comparison()
CAST = Cast()
RETURN = Return()
BRANCH = Branch()
SWITCH = Switch()
CALL = Call()
PLAIN_INTRINSIC = Intrinsic(lambda op: [])
INTRINSIC = Intrinsic(lambda op: types_of(op.operands[:1]))
TWO_TYPE_INTRINSIC = Intrinsic(lambda op: types_of(op.results + op.operands[:1]))
