"""Every setting, in both engines, and the tables of transformations against them."""

import pytest

import ukernel
from product.programs import function, pair, written
from ukernel.semantics.settings import PRESETS

ENGINES = ["enumerate", "solve"]
UB = "undefined behavior"
ABORT = 'aborts with "division by zero"'
SELECT = "%r = select i1 {}, i2 1, i2 {}"


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("semantics", "body", "expected"),
    [
        ("default", "%u = or i2 undef, 0; %r = xor i2 %u, %u", {"returns any i2"}),
        ("undef=frozen", "%u = or i2 undef, 0; %r = xor i2 %u, %u", {"returns 0"}),
        ("undef=frozen", "%r = and i2 undef, 1", {"returns 0", "returns 1"}),
        ("undef=poison", "%r = and i2 undef, 0", {"returns poison"}),
        ("undef=zero", "%r = add i2 undef, 1", {"returns 1"}),
        ("default", SELECT.format("true", "poison"), {"returns 1"}),
        ("select=any", SELECT.format("true", "poison"), {"returns poison"}),
        ("select=any", SELECT.format("undef", "2"), {"returns any of {1, 2}"}),
        ("select=ub", SELECT.format("undef", "1"), {UB}),
        ("select=ub", SELECT.format("poison", "1"), {UB}),
        ("select=ub", SELECT.format("true", "poison"), {"returns 1"}),
        ("select=either", SELECT.format("poison", "2"), {"returns 1", "returns 2"}),
        ("division=undef", "%r = udiv exact i2 1, 0", {"returns any i2"}),
        ("division=undef", "%r = udiv i2 poison, 0", {"returns poison"}),
        ("division=undef", "%r = udiv i2 3, 2", {"returns 1"}),
        ("division=undef", "%r = urem i2 0, undef", {"returns any i2"}),
        ("division=undef", "%r = sdiv i2 2, 3", {UB}),
        ("division=undef undef=zero", "%r = udiv i2 1, 0", {"returns 0"}),
        ("division=undef undef=frozen", "%q = udiv i2 1, 0; %r = sub i2 %q, %q", {"returns 0"}),
        ("division=poison", "%r = urem i2 1, undef", {"returns poison"}),
        ("division=abort", "%r = udiv i2 1, 0", {ABORT}),
        ("division=abort", "%r = udiv i2 3, undef", {ABORT, "returns any of {1, 3}"}),
        ("division=abort", "%r = udiv i2 3, poison", {ABORT, "returns poison"}),
        ("default", "%r = shl i2 1, 2", {"returns poison"}),
        ("shift=undef", "%r = shl nuw i2 1, 2", {"returns any i2"}),
        ("shift=undef", "%r = shl nuw i2 2, 1", {"returns poison"}),
        ("shift=undef", "%r = lshr i2 2, 1", {"returns 1"}),
    ],
)
def test_what_a_setting_makes_of_an_op(semantics, body, expected, engine):
    program = function("i2 @f()", f"{body}; ret i2 %r")
    behaviors = program.behaviors(semantics=semantics, engine=engine)[()]
    assert behaviors.is_exact
    assert written(behaviors) == expected


BRANCHY = "br i1 %c, label %a, label %b; a:; ret i2 %x; b:; ret i2 %y"
SELECTING = "%r = select i1 %c, i2 %x, i2 %y; ret i2 %r"
GUARDED = "{} br i1 %g, label %a, label %b; a:; {} ret i2 %r; b:; ret i2 0"
THREE = "i2 @f(i1 %c, i2 %x, i2 %y)"
READINGS = ["select=chosen", "select=any", "select=ub", "select=either"]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("signature", "source", "target", "branch", "sound"),
    [
        (THREE, BRANCHY, SELECTING, "ub", "ynyy"),
        (THREE, BRANCHY, SELECTING, "either", "nnny"),
        (THREE, SELECTING, BRANCHY, "ub", "nnyn"),
        (THREE, SELECTING, BRANCHY, "either", "yyyy"),
        (
            "i1 @f(i1 %c, i1 %x)",
            "%r = select i1 %c, i1 true, i1 %x; ret i1 %r",
            "%r = or i1 %c, %x; ret i1 %r",
            "ub",
            "nynn",
        ),
        (
            "i2 @f(i1 %c, i2 %x)",
            "%r = select i1 %c, i2 %x, i2 undef; ret i2 %r",
            "ret i2 %x",
            "ub",
            "nynn",
        ),
        (
            "i3 @f(i3 %x)",
            "%r = udiv i3 %x, 5; ret i3 %r",
            "%c = icmp ult i3 %x, 5; %r = select i1 %c, i3 0, i3 1; ret i3 %r",
            "ub",
            "yyny",
        ),
        (
            "i2 @f(i1 %g, i1 %c, i2 %x)",
            GUARDED.format("", "%r = select i1 %c, i2 %x, i2 1;"),
            GUARDED.format("%r = select i1 %c, i2 %x, i2 1;", ""),
            "ub",
            "yyny",
        ),
    ],
)
def test_the_four_readings_of_select(signature, source, target, branch, sound, engine):
    columns = [f"{reading},branch={branch}" for reading in READINGS]
    table = ukernel.soundness_table({"it": pair(signature, source, target)}, columns, engine=engine)
    expected = ["refines" if letter == "y" else "wrong" for letter in sound]
    assert [report.verdict for report in table.values()] == expected


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        ("each-use", "frozen", "refines"),
        ("frozen", "each-use", "wrong"),
        ("each-use", "poison", "wrong"),
        ("poison", "each-use", "refines"),
        ("frozen", "zero", "refines"),
    ],
)
def test_each_side_has_its_own_semantics(source, target, verdict, engine):
    program = function("i2 @f()", "%u = or i2 undef, 0; %r = sub i2 %u, %u; ret i2 %r")
    sides = {"semantics": f"undef={source}", "target_semantics": f"undef={target}"}
    assert ukernel.check(program, program, engine=engine, **sides).verdict == verdict
    in_one = f"source:undef={source} target:undef={target}"
    assert ukernel.check(program, program, engine=engine, semantics=in_one).verdict == verdict


@pytest.mark.parametrize("engine", ENGINES)
def test_an_undef_argument_is_poison_to_a_target_without_undef(engine):
    program = function("i2 @f(i2 %x)", "ret i2 %x")
    report = ukernel.check(program, program, target_semantics="poison-only", engine=engine)
    assert report.reason.startswith("With %x = undef, the target can return poison")


def test_settings_hold_at_full_width():
    program = pair("i32 @f(i32 %x, i32 %y)", "ret i32 %x", "%q = udiv i32 %x, %y; ret i32 %x")
    answers = ["ub", "undef", "poison", "abort"]
    verdicts = [ukernel.check(program, semantics=f"division={a}").verdict for a in answers]
    assert verdicts == ["wrong", "refines", "refines", "wrong"]


def test_every_output_names_the_settings_that_are_not_the_default():
    program = function("i2 @f()", "ret i2 undef")
    report = ukernel.check(program, program, semantics="target:undef=zero")
    outputs = [
        program.behaviors(semantics="undef=zero"),
        program.trace(semantics="undef=zero"),
        report,
    ]
    for output in outputs:
        assert "an undef is zero" in repr(output)
        assert "an undef is zero" in output._repr_html_()
    assert "in the target, an undef is zero" in report.to_dict()["caveats"][0]
    assert "semantics" not in repr(program.behaviors())


def test_a_setting_after_a_preset_changes_it():
    semantics = ukernel.Semantics.parse("spirv-2019 division=ub allocation=64")
    assert semantics == ukernel.Semantics(branch="either", shift="undef", allocation=64)
    assert len(set(PRESETS.values())) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("undef=frozn", "Did you mean frozen?"),
        ("spirv2019", "Did you mean spirv-2019?"),
        ("allocation=big", "a number of bytes"),
        ("target:undef=zero", "only a check has them"),
    ],
)
def test_a_bad_setting_is_explained(text, message):
    with pytest.raises(ukernel.InvalidRequest, match=message.replace("?", r"\?")):
        ukernel.Semantics.parse(text)


def test_a_cell_of_the_table_opens_its_counterexample():
    double = pair("i2 @f(i2 %x)", "%r = mul i2 %x, 2; ret i2 %r", "%r = add i2 %x, %x; ret i2 %r")
    table = ukernel.soundness_table({"x*2 <to> x+x": double}, ["llvm", "poison-only"])
    assert repr(table).split("\n")[1].split()[-2:] == ["wrong", "refines"]
    html = table._repr_html_()
    assert "x*2 &lt;to&gt; x+x" in html
    assert "How it goes wrong" in html.split("<details>")[1]


def test_one_program_under_several_semantics():
    program = function("i2 @f()", "%r = udiv i2 1, 0; ret i2 %r")
    text = repr(ukernel.compare_semantics(program, ["llvm", "safe"]))
    under_llvm, under_safe = text.split("Under safe")
    assert UB in under_llvm
    assert ABORT in under_safe
