"""What LLVM's ops on the elements of vectors mean, in both engines."""

import random
import subprocess

import pytest

import ukernel
from product.programs import pair, why_unknown
from tools import tool

ENGINES = pytest.mark.parametrize("engine", ["enumerate", "solve"])
V2, V3, V4 = "<2 x i4>", "<3 x i4>", "<4 x i4>"
HOLED = f"{V3} <i4 1, i4 poison, i4 3>"
REALS = "<3 x half> <half 2048.0, half 1.0, half 1.0>"
WITH_NAN = "<2 x half> <half 0xH7E00, half 1.0>"
REDUCE = "@llvm.vector.reduce"

RESULTS = [
    (f"extractelement {HOLED}, i32 2", "i4", "3"),
    (f"extractelement {HOLED}, i32 1", "i4", "poison"),
    (f"extractelement {HOLED}, i32 3", "i4", "poison"),
    (f"extractelement {HOLED}, i64 4294967296", "i4", "poison"),
    (f"extractelement {HOLED}, i2 poison", "i4", "poison"),
    (f"extractelement {V3} splat (i4 1), i2 undef", "i4", "poison"),
    (f"extractelement {V3} <i4 1, i4 1, i4 poison>, i1 undef", "i4", "1"),
    ("extractelement <2 x i1> <i1 true, i1 false>, i1 undef", "i1", "undef"),
    ("extractelement <1 x i4> <i4 1>, i1 undef", "i4", "poison"),
    (f"insertelement {HOLED}, i4 2, i8 1", V3, "<i4 1, i4 2, i4 3>"),
    (f"insertelement {HOLED}, i4 undef, i1 0", V3, "<i4 undef, i4 poison, i4 3>"),
    (f"insertelement {HOLED}, i4 2, i8 3", V3, "poison"),
    (f"insertelement {HOLED}, i4 2, i8 undef", V3, "poison"),
    (f"insertelement {HOLED}, i4 2, i1 poison", V3, "poison"),
    (f"shufflevector {HOLED}, {V3} undef, <2 x i32> <i32 4, i32 2>", V2, "<i4 undef, i4 3>"),
    (f"shufflevector {HOLED}, {HOLED}, <2 x i32> <i32 undef, i32 3>", V2, "<i4 poison, i4 1>"),
    (f"bitcast {V2} <i4 1, i4 2> to i8", "i8", "33"),
    (f"bitcast {V2} <i4 1, i4 poison> to i8", "i8", "poison"),
    (f"bitcast i8 poison to {V2}", V2, "poison"),
    (f"bitcast {HOLED} to <4 x i3>", "<4 x i3>", "<i3 1, i3 poison, i3 poison, i3 1>"),
    ("bitcast <2 x i8> <i8 0, i8 60> to half", "half", "1.0"),
    (f"call i4 {REDUCE}.or({HOLED})", "i4", "poison"),
    (f"call i4 {REDUCE}.and({V2} <i4 undef, i4 0>)", "i4", "0"),
    (f"call half {REDUCE}.fadd(half 0.0, {REALS})", "half", "2048.0"),
    (f"call half {REDUCE}.fmul(half 2.0, {REALS})", "half", "4096.0"),
    (f"call half {REDUCE}.fmax({WITH_NAN})", "half", "1.0"),
    (f"call nnan half {REDUCE}.fminimum({WITH_NAN})", "half", "poison"),
    (f"call nnan half {REDUCE}.fmax({WITH_NAN})", "half", "poison"),
    (f"call range(i4 0, 2) {V2} @llvm.abs({V2} <i4 -1, i4 2>, i1 0)", V2, "<i4 1, i4 poison>"),
    ("select nnan i1 true, half 1.0, half 0xH7E00", "half", "1.0"),
    ("select nnan i1 false, half 1.0, half 0xH7E00", "half", "poison"),
    ('extractvalue [2 x i8] c"ab", 1', "i8", "98"),
]


@ENGINES
@pytest.mark.parametrize(("instruction", "type", "result"), RESULTS)
def test_an_op_gives_just_this(instruction, type, result, engine):
    bodies = f"%r = {instruction}; ret {type} %r", f"ret {type} {result}"
    for source, target in (bodies, bodies[::-1]):
        assert (
            ukernel.check(pair(f"{type} @f()", source, target), engine=engine).verdict == "refines"
        )


PAIRS = {
    "an element is read back": (
        "i2 @f(<2 x i2> %v, i2 %x, i1 noundef %i)",
        "%w = insertelement <2 x i2> %v, i2 %x, i1 %i; %r = extractelement <2 x i2> %w, i1 %i;"
        "ret i2 %r",
        "ret i2 %x",
        "refines",
    ),
    "an index beyond the end is no no-op": (
        f"{V2} @f(i2 noundef %i)",
        f"ret {V2} zeroinitializer",
        f"%r = insertelement {V2} zeroinitializer, i4 0, i2 %i; ret {V2} %r",
        "wrong",
    ),
    "an index counts from the first element": (
        "i2 @f(i2 %i)",
        "ret i2 %i",
        "%r = extractelement <4 x i2> <i2 0, i2 1, i2 2, i2 3>, i2 %i; ret i2 %r",
        "refines",
    ),
    "a detour through an integer spreads poison": (
        "<2 x i2> @f(<2 x i2> %v)",
        "ret <2 x i2> %v",
        "%n = bitcast <2 x i2> %v to i4; %r = bitcast i4 %n to <2 x i2>; ret <2 x i2> %r",
        "wrong",
    ),
    "an undef in a mask is poison": (
        "<1 x i2> @f(<1 x i2> %v)",
        "ret <1 x i2> undef",
        "%r = shufflevector <1 x i2> %v, <1 x i2> %v, <1 x i32> undef; ret <1 x i2> %r",
        "wrong",
    ),
}


@ENGINES
@pytest.mark.parametrize("name", PAIRS)
def test_verdicts(name, engine):
    *parts, verdict = PAIRS[name]
    assert ukernel.check(pair(*parts), engine=engine).verdict == verdict


# Each element can be what the target says, but not in that combination.
IMPOSSIBLE = {
    "the halves of a number": (
        f"%n = select i1 undef, i8 0, i8 17; %r = bitcast i8 %n to {V2}; ret {V2} %r"
    ),
    "one insertion": f"%t = insertelement {V2} zeroinitializer, i4 1, i1 undef;"
    f"%r = xor {V2} %t, <i4 1, i4 0>; ret {V2} %r",
}


def assert_wrong_unless_enumerated(program, engine):
    """The enumerator keeps a set for each element, and so loses which values go together."""
    report = ukernel.check(program, engine=engine)
    if engine == "enumerate":
        assert "the same undef" in why_unknown(report)
    else:
        assert report.verdict == "wrong"


@pytest.mark.parametrize("engine", ["enumerate", "solve", "auto"])
@pytest.mark.parametrize("name", IMPOSSIBLE)
def test_elements_that_go_together_invent_no_combination(name, engine):
    program = pair(f"{V2} @f()", IMPOSSIBLE[name], f"ret {V2} <i4 0, i4 1>")
    assert_wrong_unless_enumerated(program, engine)


@ENGINES
@pytest.mark.parametrize("lanes", ["i4 6, i4 7, i4 8", "i4 poison, i4 5, i4 5"])
def test_an_undefined_index_names_only_its_own_elements(lanes, engine):
    source = (
        f"%i = select i1 undef, i2 0, i2 3; %r = extractelement {V4} <i4 5, {lanes}>, i2 %i;"
        "ret i4 %r"
    )
    assert_wrong_unless_enumerated(pair("i4 @f()", source, "ret i4 6"), engine)


def test_the_halves_of_an_undef_are_any_two_numbers():
    source = f"%r = bitcast i8 undef to {V2}; ret {V2} %r"
    assert ukernel.check(pair(f"{V2} @f()", source, f"ret {V2} undef")).verdict == "refines"


def test_a_sum_in_any_order_is_not_judged():
    source = f"%r = call reassoc half {REDUCE}.fadd(half 0.0, {REALS}); ret half %r"
    program = pair("half @f()", source, "ret half 2050.0")
    assert ukernel.check(program).verdict == "unknown"


def random_function(rng, name):
    length, width = rng.randint(1, 6), rng.choice([1, 3, 4, 8])
    type, element = f"<{length} x i{width}>", f"i{width}"
    a, b = (
        f"{type} <{', '.join(f'{element} {rng.getrandbits(width)}' for _ in range(length))}>"
        for _ in "ab"
    )
    mask = ", ".join(f"i32 {rng.randrange(2 * length)}" for _ in range(length))
    bits = length * width
    count = rng.choice([n for n in range(1, bits + 1) if bits % n == 0])
    other, cut = f"i{bits // count}", f"<{count} x i{bits // count}>"
    kind = rng.choice(["add", "mul", "and", "or", "xor", "umin", "umax", "smin", "smax"])
    return f"""define {{ {cut}, {other} }} @{name}() {{
      %i = add i8 0, {rng.randrange(length)}
      %j = add i8 0, {rng.randrange(length)}
      %x = extractelement {a}, i8 %i
      %v = insertelement {b}, {element} %x, i8 %j
      %w = shufflevector {a}, {type} %v, <{length} x i32> <{mask}>
      %c = bitcast {type} %w to {cut}
      %r = call {other} {REDUCE}.{kind}({cut} %c)
      %s = insertvalue {{ {cut}, {other} }} poison, {cut} %c, 0
      %t = insertvalue {{ {cut}, {other} }} %s, {other} %r, 1
      ret {{ {cut}, {other} }} %t
    }}\n"""


@ENGINES
def test_numbers_agree_with_what_llvm_folds(engine):
    rng = random.Random(0)
    text = "".join(random_function(rng, f"f{n}") for n in range(30))
    command = [tool("opt"), "-S", "-passes=instsimplify"]
    folded = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    ours, theirs = ukernel.parse(text), ukernel.parse(folded)
    assert ukernel.check(ours, theirs, engine=engine).verdict == "refines"
    assert ukernel.check(theirs, ours, engine=engine).verdict == "refines"
