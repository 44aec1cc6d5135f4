"""Each op of SPIR-V against a plain Python reading of its rule, in both engines."""

from itertools import product

import pytest

import ukernel
from spirv_tools import SHADER, in_assembly, in_dialect
from ukernel.dialects.spirv import integers
from ukernel.semantics.algebra import INTS
from ukernel.semantics.machine import Formula

UB, POISON = "UB", "poison"
BYTES = [0, 1, 2, 7, 8, 100, 127, 128, 129, 249, 255]


def signed(byte):
    return byte - 256 * (byte > 127)


def fitting(number, low):
    return number if low <= number < low + 256 else UB


def dividing(rule):
    return lambda a, b: UB if b == 0 or (a, b) == (128, 255) else rule(signed(a), signed(b))


def shifting(rule):
    return lambda a, b: POISON if b >= 8 else rule(a, b)


NSW, NUW = "{no_signed_wrap}", "{no_unsigned_wrap}"
RULES = {
    "IAdd %a, %b": lambda a, b: a + b,
    f"IAdd %a, %b {NSW}": lambda a, b: fitting(signed(a) + signed(b), -128),
    f"IAdd %a, %b {NUW}": lambda a, b: fitting(a + b, 0),
    "ISub %a, %b": lambda a, b: a - b,
    f"ISub %a, %b {NSW}": lambda a, b: fitting(signed(a) - signed(b), -128),
    f"ISub %a, %b {NUW}": lambda a, b: fitting(a - b, 0),
    "IMul %a, %b": lambda a, b: a * b,
    f"IMul %a, %b {NSW}": lambda a, b: fitting(signed(a) * signed(b), -128),
    f"IMul %a, %b {NUW}": lambda a, b: fitting(a * b, 0),
    "SNegate %a": lambda a, b: -a,
    f"SNegate %a {NSW}": lambda a, b: fitting(-signed(a), -128),
    "UDiv %a, %b": lambda a, b: a // b if b else UB,
    "UMod %a, %b": lambda a, b: a % b if b else UB,
    "SDiv %a, %b": dividing(lambda a, b: int(a / b)),
    "SRem %a, %b": dividing(lambda a, b: a - b * int(a / b)),
    "SMod %a, %b": dividing(lambda a, b: a % b),
    "BitwiseAnd %a, %b": lambda a, b: a & b,
    "BitwiseOr %a, %b": lambda a, b: a | b,
    "BitwiseXor %a, %b": lambda a, b: a ^ b,
    "Not %a": lambda a, b: ~a,
    "BitCount %a": lambda a, b: a.bit_count(),
    "BitReverse %a": lambda a, b: int(f"{a:08b}"[::-1], 2),
    "ShiftLeftLogical %a, %b": shifting(lambda a, b: a << b),
    f"ShiftLeftLogical %a, %b {NUW}": lambda a, b: (
        POISON if b >= 8 and not a else fitting(a << b, 0)
    ),
    f"ShiftLeftLogical %a, %b {NSW}": lambda a, b: (
        POISON if b >= 8 and not a else fitting(signed(a) << b, -128)
    ),
    "ShiftRightLogical %a, %b": shifting(lambda a, b: a >> b),
    "ShiftRightArithmetic %a, %b": shifting(lambda a, b: signed(a) >> b),
}
HALVES = {
    "IAddCarry": lambda a, b: a + b,
    "ISubBorrow": lambda a, b: (a - b) % 256 + 256 * (a < b),
    "UMulExtended": lambda a, b: a * b,
    "SMulExtended": lambda a, b: signed(a) * signed(b),
}
ORDERS = {"LessThan": "<", "LessThanEqual": "<=", "GreaterThan": ">", "GreaterThanEqual": ">="}
COMPARISONS = {"IEqual": "a == b", "INotEqual": "a != b"}
COMPARISONS |= {f"U{name}": f"a {sign} b" for name, sign in ORDERS.items()}
COMPARISONS |= {f"S{name}": f"signed(a) {sign} signed(b)" for name, sign in ORDERS.items()}
LOGIC = {"And": "a and b", "Or": "a or b", "Equal": "a == b", "NotEqual": "a != b"}


def outcome(behaviors):
    (behavior,) = behaviors
    if isinstance(behavior.ending, ukernel.UndefinedBehavior):
        return UB
    (value,) = behavior.ending.values
    return POISON if isinstance(value, ukernel.Poison) else int(value)


def assert_follows(rule, body, takes="i8", gives="i8", numbers=BYTES):
    dialect = ukernel.parse(in_dialect(f"%a: {takes}, %b: {takes}", gives, body))
    for program in (dialect, dialect.apply("serialize")):
        found = program.behaviors({"a": numbers, "b": numbers})
        for a, b in product(numbers, repeat=2):
            wanted = rule(a, b)
            wanted = wanted if isinstance(wanted, str) else wanted % (1 << int(gives[1:]))
            assert outcome(found[a, b]) == wanted, (a, b)


@pytest.mark.parametrize("op", RULES)
def test_ops_on_bytes(op):
    assert_follows(RULES[op], f"%r = spirv.{op} : i8" + ", i8" * op.startswith("Shift"))


@pytest.mark.parametrize(("op", "half"), [*product(HALVES, [0, 1])])
def test_ops_with_two_halves(op, half):
    pair = "!spirv.struct<(i8, i8)>"
    body = f"%p = spirv.{op} %a, %b : {pair}\n%r = spirv.CompositeExtract %p[{half} : i32] : {pair}"
    assert_follows(lambda a, b: HALVES[op](a, b) >> 8 * half, body)


@pytest.mark.parametrize("op", COMPARISONS)
def test_comparisons(op):
    assert_follows(
        eval(f"lambda a, b: {COMPARISONS[op]}"), f"%r = spirv.{op} %a, %b : i8", gives="i1"
    )


@pytest.mark.parametrize("op", LOGIC)
def test_logic(op):
    body = f"%r = spirv.Logical{op} %a, %b : i1"
    assert_follows(eval(f"lambda a, b: {LOGIC[op]}"), body, "i1", "i1", [0, 1])


def test_conversions():
    assert_follows(lambda a, b: a, "%r = spirv.UConvert %a : i8 to i16", gives="i16")
    assert_follows(lambda a, b: signed(a), "%r = spirv.SConvert %a : i8 to i16", gives="i16")
    assert_follows(lambda a, b: a, "%r = spirv.SConvert %a : i16 to i8", "i16", numbers=[5, 0x1FF])


def test_a_wide_amount_is_not_cut_to_fit():
    body = "%n = spirv.UConvert %a : i16 to i8\n%r = spirv.ShiftLeftLogical %n, %b : i8, i16"
    assert_follows(shifting(lambda a, b: a << b), body, "i16", numbers=[1, 7, 8, 256, 257])


@pytest.mark.parametrize(
    ("meaning", "flag"), [*product(["add", "subtract", "multiply", "shift_left"], ["nsw", "nuw"])]
)
def test_a_stand_in_for_poison_finds_ub_wherever_any_number_does(meaning, flag):
    formula = Formula(getattr(integers, meaning).function, {flag: True}, (4, 4), (4,))
    rows = product(range(16), repeat=2)
    ub = {row for row in rows if any(held for held, _ in formula.evaluate(INTS, row)[1].ub)}
    tried = formula.conditions.stand_ins(4)
    assert ub and all(any((n, b) in ub for n in tried) for _, b in ub)
    assert all(any((a, n) in ub for n in tried) for a, _ in ub)


def only(text, input=(), engine="auto", **options):
    found = ukernel.parse(text).behaviors(input or None, engine=engine, **options)
    return outcome(found[input])


@pytest.mark.parametrize("engine", ["enumerate", "solve"])
class TestInBothEngines:
    def test_poison_may_overflow_under_a_decoration(self, engine):
        text = in_assembly("%r = OpIAdd %byte %x %one\nOpReturnValue %r")
        assert only(text, "x=poison", engine) == POISON
        assert only(f"OpDecorate %r NoSignedWrap\n{text}", "x=poison", engine) == UB

    def test_each_copy_of_a_shuffled_undef_picks_for_itself(self, engine):
        def returning(body):
            head = 'spirv.func @f() -> vector<2xi8> "None"'
            return ukernel.parse(f"{head} {{\n{body}\nspirv.ReturnValue %r : vector<2xi8>\n}}")

        twice = returning(
            "%u = spirv.Undef : vector<2xi8>\n%r = spirv.VectorShuffle [0 : i32, 0 : i32] %u, %u"
            " : vector<2xi8>, vector<2xi8> -> vector<2xi8>"
        )
        unequal = returning("%r = spirv.Constant dense<[1, 2]> : vector<2xi8>")
        report = ukernel.check(twice, unequal, engine=engine, semantics="spirv-2019")
        assert report.verdict == "refines"

    @pytest.mark.parametrize("access", ["Extract", "Insert"])
    def test_a_dynamic_index_follows_the_setting(self, engine, access):
        body = "%v = OpCompositeConstruct %pair %one %x\n" + (
            "%r = OpVectorExtractDynamic %byte %v %x"
            if access == "Extract"
            else "%w = OpVectorInsertDynamic %pair %v %x %x\n%r = OpCompositeExtract %byte %w 0"
        )
        text = in_assembly(f"{body}\nOpReturnValue %r")
        found = [only(text, f"x={x}", engine) for x in (0, 1, 2, "poison")]
        assert found == [int(access == "Extract"), 1, UB, UB]
        assert only(text, "x=2", engine, semantics="bounds=poison") == POISON

    def test_a_variable_starts_as_the_semantics_say(self, engine):
        text = in_assembly("%v = OpVariable %ptr Function\n%r = OpLoad %byte %v\nOpReturnValue %r")
        assert only(text, "x=0", engine) == POISON
        assert only(text, "x=0", engine, semantics="uninitialized=zero") == 0
        (behavior,) = ukernel.parse(text).behaviors("x=0", semantics="spirv-2019")[0]
        assert isinstance(behavior.ending.values[0], ukernel.Undefined)

    def test_a_shader(self, engine):
        shader = ukernel.parse(SHADER)
        sums = shader["sum"].behaviors("n=0,5,17", engine=engine)
        assert [outcome(sums[n]) for n in (0, 5, 17)] == [0, 10, 255]
        parts = shader["parts"].behaviors("k=-1..2", engine=engine)
        assert [outcome(parts[k]) for k in (-1, 0, 1, 2)] == [UB, 0, 255, UB]


def test_an_index_stays_inside_its_own_array():
    """The element after a row is in the variable, but is not the row's."""
    row = "!spirv.array<2 x i8>"
    rows = f"!spirv.ptr<!spirv.array<2 x {row}>, Function>"
    text = in_dialect(
        "%i: i8",
        "i8",
        f"""%k = spirv.Constant dense<[1, 2, 3, 4]> : tensor<4xi8> : !spirv.array<2 x {row}>
        %zero = spirv.Constant 0 : i8
        %v = spirv.Variable init(%k) : {rows}
        %p = spirv.AccessChain %v[%zero, %i] : {rows}, i8, i8 -> !spirv.ptr<i8, Function>
        %r = spirv.Load "Function" %p : i8""",
    )
    assert [only(text, f"i={i}") for i in range(3)] == [1, 2, UB]
    assert only(text, "i=2", semantics="bounds=poison") == POISON


@pytest.mark.parametrize(("op", "wanted"), [("OpAny", 1), ("OpAll", 0)])
def test_a_vote(op, wanted):
    before = "%v2 = OpTypeVector %bool 2\n%t = OpConstantTrue %bool\n%n = OpConstantNull %bool\n"
    body = f"""%v = OpCompositeConstruct %v2 %t %n
        %c = {op} %bool %v
        %r = OpSelect %byte %c %one %x
        OpReturnValue %r"""
    assert only(in_assembly(body, before), "x=0") == wanted


def test_each_part_of_a_construct_is_a_use_of_its_own():
    def halves(second):
        body = f"""%u = spirv.Undef : i8
            %w = spirv.Undef : i8
            %v = spirv.CompositeConstruct %u, {second} : (i8, i8) -> vector<2xi8>
            %r = spirv.Bitcast %v : vector<2xi8> to i16"""
        return ukernel.parse(in_dialect("", "i16", body))

    assert ukernel.check(halves("%u"), halves("%w")).verdict == "refines"
    assert ukernel.check(halves("%u"), halves("%w"), semantics="undef=frozen").verdict == "wrong"


@pytest.mark.parametrize(
    ("decoration", "flag", "onward", "back"),
    [("", "", "refines", "refines"), ("{no_signed_wrap}", "nsw", "refines", "wrong")],
)
def test_a_check_against_llvm_ir_at_full_width(decoration, flag, onward, back):
    """LLVM's nsw makes poison of what is UB in SPIR-V, so only one way is sound."""
    text = in_dialect("%a: i32, %b: i32", "i32", f"%r = spirv.IAdd %a, %b {decoration} : i32")
    spirv = ukernel.parse(text).apply("serialize")
    llvm = ukernel.parse(
        f"define i32 @f(i32 %a, i32 %b) {{\n%r = add {flag} i32 %a, %b\nret i32 %r\n}}"
    )
    assert [ukernel.check(*pair).verdict for pair in ((spirv, llvm), (llvm, spirv))] == [
        onward,
        back,
    ]
