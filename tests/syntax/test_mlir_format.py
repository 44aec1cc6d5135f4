"""A format reads and prints what it describes, and says what is wrong with itself."""

from dataclasses import replace

import pytest

from ukernel.analysis.verifier import verify
from ukernel.ir import registry
from ukernel.ir.errors import InvalidProgram, InvalidRequest
from ukernel.ir.registry import Language, definitions
from ukernel.ir.traits import PURE
from ukernel.ir.types import I1, INDEX, TensorType, VectorType, element_of
from ukernel.syntax import read, write
from ukernel.syntax.mlir.directives import (
    Body,
    Boolean,
    Choice,
    Fixed,
    Integer,
    Integers,
    MixedList,
    ResultList,
    Symbol,
    TypeAttribute,
    Unit,
)
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.format import Format

T, V = "tensor<2xi8>", "vector<2xi8>"
HEADER = f"func.func @f(%x: i8, %c: i1, %i: index, %t: {T}, %v: {V}) {{"


@pytest.fixture
def read_op(monkeypatch):
    """Read a line, in which `t.op` has the given format. Gives the op and how it prints."""

    def read_op(format, line, verifies=False):
        known = definitions(Language.MLIR)
        meaning = replace(known["arith.addi"].meaning, type_rule=format.verify)
        definition = registry.Definition(Language.MLIR, "t.op", meaning, format, PURE)
        monkeypatch.setitem(known._known, "t.op", definition)
        monkeypatch.setitem(registry._DIALECTS, definition, registry.Dialect(Language.MLIR, "t"))
        module = read(f"{HEADER}\n{line}\nreturn\n}}")
        if verifies:
            verify(module)
        printed = " ".join(each.strip() for each in write(module).splitlines()[1:-2])
        return module.functions["f"].body.entry.ops[0], printed

    return read_op


ACCESS = Format(
    "source, indices* -> result",
    "$source `[` $indices `]` attr-dict `:` type($source)",
    source=TypeLimit("a tensor", lambda type: isinstance(type, TensorType)),
    indices=INDEX,
    result=lambda source: element_of(source),
    align=Integer("alignment", optional=True),
)
SLICE = Format(
    "source, offsets*, sizes* -> result",
    "$source `` $offsets $sizes (`nofold` $nofold^)? attr-dict `:` type($source)",
    offsets=MixedList("static_offsets"),
    sizes=MixedList("static_sizes"),
    nofold=Unit(),
    result="source",
)
SHUFFLE = Format(
    "a, b? -> result",
    "`<` $kind `>` $a (`,` $b^)? $mask attr-dict `:` type($a)",
    kind=Choice(("up", "down"), "up or down", tag="#t<kind"),
    mask=Integers(),
    b="a",
    result=lambda a, mask: VectorType((len(mask),), a.element),
)
CALL = Format(
    "first, rest* -> outputs*",
    "$callee `(` $first `,` $rest `)` attr-dict `:` functional-type(operands, results)",
    callee=Symbol(),
)
EITHER = Format("value? ->", "($value^ `:` type($value))? `as` $element", element=TypeAttribute())
SCOPE = Format(
    "condition -> results*",
    "$condition (`->` $types^)? $body attr-dict",
    condition=I1,
    types=ResultList(),
    body=Body("scf.yield"),
    level=Integer(optional=True),
)
GENERIC = Format("a ->", None, volatile=Boolean("isVolatile"), predicate=Fixed("eq"))
SLICE_PROPERTIES = "static_offsets = array<i64: -9223372036854775808>, static_sizes = array<i64: 1>"


@pytest.mark.parametrize(
    ("format", "custom", "generic", "attributes"),
    [
        (ACCESS, f"%r = t.op %t[] : {T}", f"(%t) : ({T}) -> i8", {}),
        (
            ACCESS,
            f"%r = t.op %t[%i, %i] {{alignment = 4 : i64}} : {T}",
            f"(%t, %i, %i) <{{alignment = 4}}> : ({T}, index, index) -> i8",
            {"align": 4},
        ),
        (
            SLICE,
            f"%r = t.op %t[%i] [1] nofold : {T}",
            f"(%t, %i) <{{{SLICE_PROPERTIES}, nofold, operandSegmentSizes = array<i32: 1, 1, 0>}}>"
            f" : ({T}, index) -> {T}",
            {"offsets": (None,), "sizes": (1,), "nofold": True},
        ),
        (
            SHUFFLE,
            f"%r = t.op<up> %v, %v [3] : {V}",
            f"(%v, %v) <{{kind = #t<kind up>, mask = array<i64: 3>}}> : ({V}, {V}) -> vector<1xi8>",
            {"kind": "up", "mask": (3,)},
        ),
        (
            CALL,
            "%r:2 = t.op @g(%x, %c, %i) : (i8, i1, index) -> (i1, i8)",
            "(%x, %c, %i) <{callee = @g}> : (i8, i1, index) -> (i1, i8)",
            {"callee": "g"},
        ),
        (EITHER, "t.op as i1", "() <{element = i1}> : () -> ()", {"element": I1}),
        (EITHER, "t.op %x : i8 as i1", "(%x) <{element = i1}> : (i8) -> ()", {"element": I1}),
        (SCOPE, "t.op %c { }", "(%c) ({ scf.yield }) : (i1) -> ()", {}),
        (
            SCOPE,
            "%r = t.op %c -> (i8) { scf.yield %x : i8 } {level = 2 : i64}",
            "(%c) ({ scf.yield %x : i8 }) {level = 2} : (i1) -> i8",
            {"level": 2},
        ),
        (
            GENERIC,
            '"t.op"(%x) <{isVolatile = false}> : (i8) -> ()',
            "(%x) {isVolatile = false} : (i8) -> ()",
            {"volatile": False, "predicate": "eq"},
        ),
    ],
)
def test_both_forms_give_one_op_which_prints_as_the_custom_form(
    read_op, format, custom, generic, attributes
):
    names = custom[: custom.index("= ") + 2] if custom.startswith("%") else ""
    found = []
    for text in (custom, f'{names}"t.op"{generic}'):
        op, printed = read_op(format, text)
        assert (printed, op.attributes) == (custom, attributes)
        found.append([(value.name, value.type) for value in op.operands + op.results])
    assert found[0] == found[1]


@pytest.mark.parametrize("text", ["t.op %c, %x : i8", '"t.op"(%c, %x) : (i1, i8) -> ()'])
def test_the_meaning_may_take_the_operands_in_another_order(read_op, text):
    format = Format("a, b ->", "$a `,` $b `:` type($b)", a=I1, order="b a")
    op, printed = read_op(format, text)
    assert [operand.name for operand in op.operands] == ["x", "c"]
    assert printed == "t.op %c, %x : i8"


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        (ACCESS, "t.op %x[] : i8", "t.op needs a tensor here, not i8."),
        (ACCESS, f"t.op %t[%x] : {T}", "%x is i8, but here it must be index."),
        (ACCESS, f"t.op %t[0] : {T}", "an operand must be a value"),
        (ACCESS, f"t.op %t[%i %i] : {T}", "expected ',' or ']'"),
        (ACCESS, "t.op %t[]", "expected ':' and a type after ']'."),
        (ACCESS, f"t.op %t[] {{alignment = 4 : i8}} : {T}", "needs an i64 for alignment."),
        (ACCESS, f'"t.op"(%t) : ({T}) -> ()', "t.op must have 1 result, not 0."),
        (SHUFFLE, f"t.op <upp> %v [0] : {V}", "expected up or down, but found 'upp'"),
        (SHUFFLE, f'"t.op"(%v) : ({V}) -> {V}', "t.op needs the attribute kind."),
        (CALL, "t.op @g(%x, %x) : (i8) -> ()", "this gives 1 type for 2 values."),
        (GENERIC, "t.op %x : i8", "has only the generic form"),
        (
            SLICE,
            f'"t.op"(%t, %i) <{{{SLICE_PROPERTIES}, operandSegmentSizes = array<i32: 1, 0, 1>}}>'
            f" : ({T}, index) -> {T}",
            "t.op needs the segment sizes 1, 1, 0.",
        ),
    ],
)
def test_text_that_does_not_fit_is_explained(read_op, format, text, message):
    with pytest.raises(InvalidProgram) as raised:
        read_op(format, text)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        (ACCESS, "() : () -> i8", "t.op must have at least 1 operand, not 0."),
        (ACCESS, "(%x) : (i8) -> i8", "t.op needs a tensor here, not i8."),
        (ACCESS, f"(%t, %x) : ({T}, i8) -> i8", "the indices of t.op must be index, but"),
        (ACCESS, f"(%t) : ({T}) -> i1", "the result of t.op must be i8, but here it gets i1."),
        (ACCESS, f"(%t) ({{}}) : ({T}) -> i8", "t.op must have 0 regions, not 1."),
        (SCOPE, "(%c) : (i1) -> ()", "t.op must have 1 region, not 0."),
        (EITHER, "(%x, %x) <{element = i1}> : (i8, i8) -> ()", "at most 1 operand, not 2."),
        (
            SLICE,
            f"(%t, %x) <{{{SLICE_PROPERTIES}, operandSegmentSizes = array<i32: 1, 1, 0>}}>"
            f" : ({T}, i8) -> {T}",
            "the offsets of t.op must be index, but here it gets i8.",
        ),
    ],
)
def test_a_format_verifies_what_it_would_infer(read_op, format, text, message):
    with pytest.raises(InvalidProgram) as raised:
        read_op(format, f'"t.op"{text}', verifies=True)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("format", "message"),
    [
        (Format("a ->", "$a : type($a)"), "cannot have :. A word or a sign"),
        (Format("a ->", "$b `:` type($a)"), "has $b, which is not declared."),
        (Format("a, b ->", "$a", a=I1, b=I1), "has no place for $b."),
        (Format("a ->", "$a `,` $a", a=I1), "has $a twice."),
        (Format("a -> r", "$a `:` type($a)"), "must write type($r), or say what it is."),
        (Format("a ->", "$a `:` type($b)"), "asks for the type of $b"),
        (Format("a ->", "$a `:` type($a"), "lacks a ) before its end."),
        (Format("a? ->", "($a)?", a=I1), "no part is marked with ^."),
        (Format("a ->", "$a^", a=I1), "has a ^ outside an optional group."),
        (Format("a ->", "$a", a=I1, b=I1), "gives a type to b"),
        (Format("a ->", "$a", a="b"), "takes the type of a from b, which is not declared."),
        (Format("a -> r", "$a", a="r", r=lambda a: a), "takes the type of a from itself."),
        (Format("a ->", "$a", a=I1, order="a b"), "must have each operand once in its order."),
        (Format("a ->", "$a", a=I1, n=Integer()), "needs $n or attr-dict."),
        (Format("a*, b* ->", "$a `and` $b", a=I1, b=I1), "needs `counts` to tell a and b apart."),
        (Format("a ->", "(type($a)^)? $a"), "must begin each optional group with a word"),
    ],
)
def test_a_faulty_format_is_explained_when_it_is_first_used(read_op, format, message):
    with pytest.raises(InvalidRequest) as raised:
        read_op(format, "t.op %c")
    assert message in str(raised.value)
