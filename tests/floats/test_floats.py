"""Verdicts on the classic rewrites of floats."""

import pytest

import ukernel
from product.programs import function, pair, written

# The source, the target and the verdict. T is the type, and the last line is what is returned.
ONE_ARGUMENT = [
    ("fadd T %x, 0.0", "%x", "wrong"),
    ("fadd T %x, -0.0", "%x", "refines"),
    ("fadd nsz T %x, 0.0", "%x", "refines"),
    ("%x", "fadd nsz T %x, -0.0", "wrong"),
    ("fmul T %x, 1.0", "%x", "refines"),
    ("%x", "fmul T %x, 1.0", "wrong"),
    ("%x", "fmul nnan T %x, 1.0", "wrong"),
    ("fsub T %x, %x", "0.0", "wrong"),
    ("fsub ninf T %x, %x", "0.0", "wrong"),
    ("fsub nnan T %x, %x", "0.0", "refines"),
    ("fmul nnan T %x, 0.0", "0.0", "wrong"),
    ("fmul nnan nsz T %x, 0.0", "0.0", "refines"),
    ("fmul T %x, 2.0", "fadd T %x, %x", "refines"),
    ("fdiv T %x, 2.0", "fmul T %x, 0.5", "refines"),
    ("fsub T -0.0, %x", "fneg T %x", "refines"),
    ("fsub T 0.0, %x", "fneg T %x", "wrong"),
    ("%a = fadd T %x, 1.0; fadd T %a, 1.0", "fadd T %x, 2.0", "wrong"),
    ("%c = fcmp olt T %x, 0.0; %n = fneg T %x; select i1 %c, T %n, T %x", "@fabs(T %x)", "wrong"),
    ("@minnum(T %x, T 0.0)", "@minnum(T 0.0, T %x)", "refines"),
    ("@minnum(T %x, T 0.0)", "@minimum(T %x, T 0.0)", "wrong"),
    ("@minimum(T %x, T 0.0)", "@minnum(T %x, T 0.0)", "wrong"),
    ("@fmuladd(T %x, T 3.0, T 1.0)", "@fma(T %x, T 3.0, T 1.0)", "refines"),
    ("@fmuladd(T %x, T 3.0, T 1.0)", "%p = fmul T %x, 3.0; fadd T %p, 1.0", "refines"),
    ("@fma(T %x, T 3.0, T 1.0)", "@fmuladd(T %x, T 3.0, T 1.0)", "wrong"),
]
NUMBERS = "no-undef"


def body(text, type, result=None):
    *lines, last = text.replace("@", "call T @llvm.").split("; ")
    lines += [f"%r = {last}", "ret R %r"] if " " in last else [f"ret R {last}"]
    return "; ".join(lines).replace("R ", f"{result or type} ").replace("T ", f"{type} ")


def check(source, target, type="float", arguments="x", result=None, **options):
    signature = f"{result or type} @f({', '.join(f'{type} %{name}' for name in arguments)})"
    bodies = (body(text, type, result) for text in (source, target))
    return ukernel.check(pair(signature, *bodies), **options)


@pytest.mark.parametrize(("type", "engine"), [("half", "enumerate"), ("float", "solve")])
@pytest.mark.parametrize(("source", "target", "verdict"), ONE_ARGUMENT)
def test_rewrites_of_one_argument(source, target, verdict, type, engine):
    assert check(source, target, type, engine=engine, inputs=NUMBERS).verdict == verdict


@pytest.mark.parametrize("type", ["half", "float", "double"])
def test_addition_commutes_but_is_not_associative(type):
    assert check("fadd T %x, %y", "fadd T %y, %x", type, "xy").verdict == "refines"
    left, right = "%a = fadd T %x, %y; fadd T %a, %z", "%a = fadd T %y, %z; fadd T %x, %a"
    assert check(left, right, type, "xyz").verdict == "wrong"


def test_adding_an_undef_to_itself_is_not_doubling():
    report = check("fmul T %x, 2.0", "fadd T %x, %x")
    assert (report.verdict, repr(report.counterexample.input["x"])) == ("wrong", "undef")


@pytest.mark.parametrize(
    ("source", "inverse", "verdict"),
    [
        ("olt", "uge", "refines"),
        ("olt", "oge", "wrong"),
        ("nnan olt", "oge", "refines"),
        ("oeq", "une", "refines"),
        ("oeq", "one", "wrong"),
        ("ord", "uno", "refines"),
    ],
)
def test_the_inverse_of_a_comparison_must_mind_nan(source, inverse, verdict):
    negated = f"%c = fcmp {source} T %x, %y; xor i1 %c, true"
    assert check(negated, f"fcmp {inverse} T %x, %y", "double", "xy", "i1").verdict == verdict


def test_the_bits_of_an_argument_are_kept():
    source, target = "%n = fneg T %x; bitcast T %n to i32", "%b = bitcast T %x to i32; xor i32 %b, "
    assert check(source, target + "-2147483648", result="i32").verdict == "refines"


@pytest.mark.parametrize("engine", ["enumerate", "solve"])
@pytest.mark.parametrize(
    "shows",
    [
        "@copysign(T 1.0, T V)",
        "%b = bitcast T V to i16; uitofp i16 %b to T ",
        "%b = bitcast T V to <2 x i8>; %h = extractelement <2 x i8> %b, i8 1; uitofp i8 %h to T ",
        "%p = alloca T ; store T V, ptr %p; %b = load i16, ptr %p; uitofp i16 %b to T ",
    ],
)
def test_the_bits_of_a_computed_nan_may_be_those_of_its_operand(shows, engine):
    source, target = "%m = fmul T %x, 1.0; " + shows.replace("V", "%m"), shows.replace("V", "%x")
    assert check(source, target, "half", engine=engine, inputs=NUMBERS).verdict == "refines"
    assert check(target, source, "half", engine=engine, inputs=NUMBERS).verdict == "wrong"


def test_an_argument_is_any_nan_where_its_bits_can_be_seen():
    by_bits = "%b = bitcast T %x to i16; icmp eq i16 %b, 32256"
    report = check("fcmp uno T %x, %x", by_bits, "half", result="i1", inputs=NUMBERS)
    assert report.verdict == "wrong"
    assert "nan" in report.reason


@pytest.mark.parametrize("flag", ["reassoc", "arcp", "contract", "afn"])
def test_a_license_to_rewrite_is_not_modeled(flag):
    report = check(f"fdiv {flag} T %x, 3.0", "%x", inputs="x=1.0")
    assert report.verdict == "unknown"
    assert f"the fast-math flag {flag} allows other results" in report.reason


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        ("fadd reassoc T %x, %y", "fadd reassoc nnan T %x, %y", "wrong"),
        ("fdiv arcp nnan T %x, %y", "fdiv fast T %x, %y", "wrong"),
        ("fadd fast T %x, %y", "fadd nnan T %x, %y", "refines"),
        ("fadd T %x, %y", "fadd reassoc T %x, %y", "unknown"),
        ("%d = fmul contract T %x, %y; fneg T %x", "fneg T %y", "wrong"),
    ],
)
def test_a_license_hides_only_what_it_could_change(source, target, verdict):
    assert check(source, target, "half", "xy", inputs="x=0,1,inf,nan y=0,3").verdict == verdict


@pytest.mark.parametrize(("flags", "verdict"), [("fast", "wrong"), ("", "refines")])
def test_a_select_may_move_into_a_product_only_without_its_flags(flags, verdict):
    signature = "half @f(i1 noundef %c, half noundef nofpclass(nan) %x, half noundef %y)"
    source = "%p = fmul fast T %x, %y; select i1 %c, T %x, T %p"
    target = f"%by = select i1 %c, T 1.0, T %y; fmul {flags} T %x, %by"
    program = pair(signature, body(source, "half"), body(target, "half"))
    assert ukernel.check(program).verdict == verdict


@pytest.mark.parametrize("engine", ["enumerate", "solve"])
def test_a_zero_under_nsz_has_one_sign_for_all_its_uses(engine):
    lines = "%z = fadd nsz half 0.0, 0.0; %b = bitcast half %z to i16; "
    signs = function("i16 @f()", lines + "%s = lshr i16 %b, 15; ret i16 %s")
    assert written(signs.behaviors(engine=engine)[()]) == {"returns 0", "returns 1"}
    twice = function("i16 @f()", lines + "%s = xor i16 %b, %b; ret i16 %s")
    assert written(twice.behaviors(engine=engine)[()]) == {"returns 0"}


@pytest.mark.parametrize(("bits", "verdict"), [(12, "refines"), (13, "wrong")])
def test_a_half_holds_the_integers_of_twelve_bits(bits, verdict):
    t = f"i{bits}"
    there_and_back = f"%f = sitofp {t} %x to half; %r = fptosi half %f to {t}; ret {t} %r"
    program = pair(f"{t} @f({t} %x)", f"ret {t} %x", there_and_back)
    assert ukernel.check(program).verdict == verdict
