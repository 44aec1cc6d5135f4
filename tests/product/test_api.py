"""The Python API, as the README presents it."""

import subprocess
import sys

import pytest

import ukernel
from product.programs import define, function, pair, pair_text, written
from ukernel import Behavior, Poison, Returns

DOUBLE = function("i4 @f(i4 %x)", "%r = mul i4 %x, 2; ret i4 %r")


def returning(*values):
    return {Behavior((), Returns((value,))) for value in values}


@pytest.mark.parametrize("index", [3, (3,), "3", "x=3", {"x": 3}, {"%x": 3}])
def test_behaviors_are_indexed_by_input(index):
    assert DOUBLE.behaviors()[index] == returning(6)


def test_poison_and_undef_are_inputs_too():
    behaviors = DOUBLE.behaviors()
    assert len(behaviors) == 18
    assert behaviors["poison"] == returning(Poison(4))
    assert written(behaviors["undef"]) == {"returns any of {0, 2, 4, 6, 8, 10, 12, 14}"}
    assert written(behaviors["{0,1}"]) == {"returns any of {0, 2}"}
    assert "undef" in behaviors
    assert "{0,1}" not in behaviors
    assert [behaviors[input] for input in behaviors][9] == returning(2)


def test_behaviors_compare_as_values():
    shifted = function("i4 @f(i4 %y)", "%r = shl i4 %y, 1; ret i4 %r")
    added = DOUBLE.apply("double-to-add")
    assert DOUBLE.behaviors() == shifted.behaviors()
    assert DOUBLE.behaviors() != added.behaviors()
    assert DOUBLE.behaviors("no-undef") == added.behaviors("no-undef")


def test_samples_that_agree_are_not_called_equal():
    a = function("i32 @f(i32 noundef %x)", "ret i32 0")
    b = function(
        "i32 @f(i32 noundef %x)", "%c = icmp eq i32 %x, 77; %r = zext i1 %c to i32; ret i32 %r"
    )
    with pytest.raises(ukernel.InvalidRequest, match="not known on every input"):
        _ = a.behaviors() == b.behaviors()


def test_a_pass_leaves_its_program_as_it_was():
    text = DOUBLE.text
    assert "add i4 %x, %x" in DOUBLE.apply("double-to-add").text
    assert DOUBLE.text == text
    assert ukernel.check(DOUBLE, DOUBLE).verdict == "refines"


def test_a_report_says_what_was_removed_and_added():
    masks = [f"%v = freeze i8 undef; %r = and i8 %v, {mask}; ret i8 %r" for mask in (2, 1)]
    report = ukernel.check(pair("i8 @f()", *masks))
    assert (report.verdict, report.counterexample.input) == ("wrong", {})
    assert report.removed[()] == returning(2)
    assert report.added[()] == returning(1) == {report.counterexample.behavior}
    assert report.reason == "The target can return 1. The source can only return one of {0, 2}."


def test_a_narrowed_behavior_is_not_an_added_one():
    report = ukernel.check(pair("i4 @f(i4 %x)", "%r = and i4 %x, undef; ret i4 %r", "ret i4 0"))
    assert not report.added
    assert not report.removed[0]
    assert written(report.removed[1]) == {"returns any of {0, 1}"}


def test_a_report_has_no_truth_value():
    with pytest.raises(ukernel.InvalidRequest, match="three verdicts"):
        bool(ukernel.check(DOUBLE, DOUBLE))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("%r = udiv i4 1, %x; ret i4 %r", "On 3 inputs the source has undefined behavior"),
        ("unreachable", "undefined behavior on every input"),
    ],
)
def test_a_report_says_when_the_source_is_ub(body, words):
    assert words in ukernel.check(pair("i4 @f(i4 %x)", body, body)).reason


@pytest.mark.parametrize(
    ("inputs", "size"),
    [
        ("x=3", 1),
        ("x=0..3,poison", 5),
        ("%x = -2 .. 1", 4),
        ("x=any", 16),
        ("no-undef no-poison", 16),
        ({"x": range(4)}, 4),
        ({"x": [1, "undef", "{0,1}"]}, 3),
    ],
)
def test_inputs_can_be_chosen(inputs, size):
    assert len(DOUBLE.behaviors(inputs)) == size


def test_a_verdict_on_chosen_inputs_states_them():
    report = ukernel.check(DOUBLE, DOUBLE.apply("double-to-add"), inputs="x=0..7,poison")
    assert report.verdict == "refines"
    assert report.reason.endswith("given %x = 0..7, poison.")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DOUBLE.behaviors("y=1"), "has no argument %y"),
        (lambda: DOUBLE.behaviors("x=16"), "does not fit"),
        (lambda: DOUBLE.behaviors("x=3..1"), "is empty"),
        (lambda: DOUBLE.behaviors("x=three"), "is not a value"),
        (lambda: DOUBLE.behaviors("x=undef no-undef"), "no value is left"),
        (lambda: DOUBLE.behaviors("everything"), "not a choice of inputs"),
        (lambda: DOUBLE.behaviors()[1, 2], "a value for each argument: 1, not 2"),
        (lambda: DOUBLE.behaviors(engine="z3"), "the engine can be"),
        (lambda: DOUBLE.behaviors(effort=0), "effort must be"),
        (lambda: DOUBLE.apply("lcim"), "Did you mean licm"),
        (lambda: DOUBLE["g"], "defines no function @g"),
        (lambda: DOUBLE.trace(), "give a value for %x"),
        (lambda: ukernel.check(DOUBLE), "@src and @tgt"),
        (lambda: DOUBLE.behaviors(3), "inputs are text"),
        (lambda: DOUBLE.behaviors(semantics={"undef": "zero"}), "semantics are text"),
        (lambda: DOUBLE.behaviors()[3].allows("returns 6"), "takes a Behavior"),
        (lambda: DOUBLE.apply_tool(["opt", "-S"]), "one string"),
        (lambda: DOUBLE.graph(before="cse"), "takes a program"),
        (lambda: DOUBLE.narrow(), "no wider than that"),
        (lambda: ukernel.check(DOUBLE.text), "use ukernel.parse"),
        (lambda: ukernel.load("no such file.ll"), "cannot be read"),
    ],
)
def test_a_bad_request_is_explained(call, message):
    with pytest.raises(ukernel.InvalidRequest, match=message):
        call()


def test_what_is_not_modeled_is_unknown_and_named():
    program = pair("i4 @f()", "ret i4 0", "%v = va_arg ptr null, i8; ret i4 0")
    report = ukernel.check(program)
    assert report.verdict == "unknown"
    assert "va_arg" in report.reason
    assert program["src"].behaviors()[()] == returning(0)


def test_a_pair_of_different_signatures_cannot_be_compared():
    text = define("i4 @f(i4 %x)", "ret i4 0", "src") + define("i4 @f(i8 %x)", "ret i4 0", "tgt")
    with pytest.raises(ukernel.InvalidProgram, match="takes i8, but the source takes i4"):
        ukernel.check(ukernel.parse(text))


def test_a_callee_that_only_one_side_defines_is_no_miscompilation():
    caller = define("void @f()", "call void @g(); ret void")
    declared = ukernel.parse(caller + "declare void @g()")
    defined = ukernel.parse(caller + define("void @g()", "ret void"))
    assert ukernel.check(declared, defined).verdict == "unknown"


def test_the_worst_of_several_functions_is_reported():
    program = ukernel.parse(define("i4 @f(i4 %x)", "ret i4 %x", "harmless") + DOUBLE.text)
    report = ukernel.check(program, program.apply("double-to-add"))
    assert (report.verdict, report.source.name) == ("wrong", "f")


def test_a_trace_waits_at_each_choice():
    program = function("i4 @f(i4 %x)", "%a = freeze i4 %x; %b = add i4 %a, 1; ret i4 %b")
    waiting = program.trace("{3,5}")
    assert (waiting.behavior, list(waiting.options)) == (None, [3, 5])
    assert {waiting.choose(5).behavior} == returning(6)
    assert {program.trace(2).behavior} == returning(3)
    with pytest.raises(ukernel.InvalidRequest, match="cannot be 4"):
        waiting.choose(4)


def test_a_narrow_check_loads_no_heavy_library():
    script = (
        f"import sys, ukernel; p = ukernel.parse({DOUBLE.text!r}); "
        "print(ukernel.check(p, p.apply('double-to-add')).verdict, "
        "*{'z3', 'graphviz', 'IPython', 'ipywidgets'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "wrong\n"


@pytest.mark.parametrize(
    "text",
    [
        "declare void @g(fp128)\ndefine void @f() {\n  ret void\n}",
        "func.func private @g(f32)\nfunc.func @f() {\n  return\n}",
    ],
)
def test_a_declaration_that_is_not_modeled_is_still_only_a_declaration(text):
    program = ukernel.parse(text)
    assert (program.functions, program.name) == (("f",), "f")
    assert "@g(" in program.apply("dce").text


def test_a_function_that_the_linker_may_replace_is_not_followed():
    calling = pair_text("i4 @f()", "%r = call i4 @g(); ret i4 %r", "ret i4 1")
    for linkage, verdict in [("weak", "unknown"), ("internal", "refines")]:
        program = ukernel.parse(calling + define(f"{linkage} i4 @g()", "ret i4 1"))
        assert ukernel.check(program).verdict == verdict


def test_a_pass_on_a_chosen_function_says_what_it_had_to_leave_out():
    program = ukernel.parse(DOUBLE.text + define("void @g()", "%v = va_arg ptr null, i8; ret void"))
    with pytest.raises(ukernel.NotModeled, match="va_arg"):
        program.apply("dce")
    after = program["f"].apply("double-to-add")
    assert after.functions == ("f",)
    assert "Left out, as some of it is not modeled: @g." in repr(ukernel.check(program["f"], after))


@pytest.mark.parametrize(("linkage", "verdict"), [("", "wrong"), ("internal", "refines")])
def test_a_public_callee_is_judged_even_if_its_caller_hides_the_fault(linkage, verdict):
    caller = define("i4 @main()", "%r = call i4 @f(i4 1); ret i4 %r")
    program = ukernel.parse(caller + DOUBLE.text.replace("define", f"define {linkage}"))
    assert ukernel.check(program, program.apply("double-to-add")).verdict == verdict


def test_a_report_is_asked_with_in_as_it_is_indexed():
    program = ukernel.parse("define i4 @f(i4 %x) {\n%r = mul i4 %x, 2\nret i4 %r\n}")
    added = ukernel.check(program, program.apply("double-to-add")).added
    assert ["undef" in added, 3 in added, 99 in added] == [True, False, False]
    assert added.get("undef") == added["undef"] == next(iter(added.values()))


def test_a_table_takes_a_semantics_as_a_value_and_refuses_other_rows():
    program = ukernel.parse("define i4 @f(i4 %x) {\nret i4 %x\n}")
    frozen = ukernel.Semantics(undef="frozen")
    table = ukernel.soundness_table({"same": [program, program]}, frozen)
    assert table["same", frozen].verdict == "refines"
    assert "same" not in table
    with pytest.raises(ukernel.InvalidRequest, match="two programs"):
        ukernel.soundness_table({"three": (program,) * 3}, ["default"])
