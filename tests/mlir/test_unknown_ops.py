"""An op that no dialect defines is an unknown callee, and rejects nothing."""

import pytest

import ukernel
from mlir_runner import mlir_opt
from tools import tool


def program(body, above=""):
    return ukernel.parse(f"{above}\nfunc.func @f(%x: i4, %m: memref<1xi4>) {{\n{body}\nreturn\n}}")


def verdict(source, target, above=""):
    return ukernel.check(program(source, above), program(target)).verdict


def use(attributes="", operand="%x", name="my.use"):
    return f'"{name}"({operand}) {attributes} : (i4) -> ()\n'


_ZERO = "%i = arith.constant 0 : index\n"
_LOAD = "%v = memref.load %m[%i] : memref<1xi4>\n"
_TOUCH = '"test.touch"(%m) : (memref<1xi4>) -> ()\n'
_MAKE = '"my.make"() : () -> i4\n'


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (use(), ""),
        (use() + use(name="other"), use(name="other") + use()),
        (use("{size = 1}"), use("{size = 2}")),
        (f"%a = {_MAKE}%b = {_MAKE}" + use("", "%b"), f"%a = {_MAKE}%b = {_MAKE}" + use("", "%a")),
        (_ZERO + _TOUCH + _LOAD + use("", "%v"), _ZERO + _LOAD + _TOUCH + use("", "%v")),
    ],
)
def test_it_may_do_anything(source, target):
    assert (verdict(source, source), verdict(source, target)) == ("refines", "wrong")


def test_attributes_are_compared_by_value():
    written = use('{b = [0x10, #n], "a" = unit, c = #map}')
    above = "#n = 15 : i4\n#map = affine_map<(d0) -> (d0)>"
    printed = use("{a, b = [16 : i64, -1 : i4], c = affine_map<(d0) -> (d0)>}")
    assert verdict(written, printed, above) == "refines"
    assert verdict(written, printed.replace("d0", "i"), above) == "unknown"


def test_a_pass_keeps_it_as_it_was():
    before = program("%y = arith.ori %x, %x : i4\n" + use('<{p = "q"}> {n = 1 : i8}', "%y"))
    assert '"my.use"(%x) <{p = "q"}> {n = 1 : i8} : (i4) -> ()' in before.apply("canonicalize").text


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('"my.loop"() ({ "my.end"() : () -> () }) : () -> ()', "my.loop .* its regions"),
        ('"my.br"()[^next] : () -> ()\n^next:', "my.br .* successors"),
        ('"test.done"() : () -> ()\n^next:', "test.done .* ends a block"),
        (use("{callee = @f}"), "may use @f in any way"),
        ('%h = "my.open"() : () -> !my.handle<a & b>', "!my.handle"),
        ("my.use %x : i4", "my.use is an unknown op, so only its generic form"),
    ],
)
def test_what_a_call_cannot_stand_for_is_unknown_by_name(body, words):
    both = program(body, "func.func @g() { return }")
    assert ukernel.check(both["g"], both["g"]).verdict == "refines"
    with pytest.raises(ukernel.NotModeled, match=words) as caught:
        both["f"].behaviors()
    assert "Did you mean" not in str(caught.value)


@pytest.mark.parametrize("name", ["arith.addii", "artih.addi", "arit.addi", "Arith.addi"])
def test_a_misspelling_is_still_an_error(name):
    with pytest.raises(ukernel.InvalidProgram, match=r"Did you mean arith.addi"):
        program(f"%r = {name} %x, %x : i4")


def test_the_bounds_that_a_test_gives_and_reflects():
    def bounds(low, high):
        return f"{{umin = {low} : i4, umax = {high} : i4, smin = {low} : si4, smax = {high} : si4}}"

    def reflected(claim):
        given = f"%a = test.with_bounds {bounds(1, 3)} : i4\n%b = arith.addi %a, %a : i4\n"
        return given + f"%c = test.reflect_bounds {claim} %b : i4\n" + use("", "%c")

    assert verdict(reflected(""), reflected(bounds(2, 6))) == "refines"
    assert verdict(reflected(""), reflected(bounds(2, 5))) == "wrong"


def test_a_test_pass_that_replaces_it_is_not_blamed():
    before = program(
        '%v = "test_create_broadcast"(%x) {broadcast_dims = array<i64: 0>} : (i4) -> vector<2xi4>'
    )
    after = before.apply_tool(f"{tool('mlir-opt')} --test-create-vector-broadcast")
    report = ukernel.check(before, after)
    assert report.verdict == "unknown" and "replaced test_create_broadcast" in report.reason
    assert ukernel.check(before, ukernel.parse(after.text)).verdict == "wrong"


@pytest.mark.parametrize("wrapper", ["{}", "module @m {{\n{}\n}}"])
def test_a_pass_keeps_a_function_that_is_not_modeled_as_it_is(wrapper):
    functions = """func.func @odd(%x: i4) -> i4 {
  "my.loop"() ({ "my.end"() {map = #map} : () -> () }) : () -> ()
  %r = func.call @f(%x) : (i4) -> i4
  return %r : i4
}
func.func @f(%x: i4) -> i4 {
  %dead = arith.muli %x, %x : i4
  return %x : i4
}
async.func @other() -> !async.token { return }"""
    before = ukernel.parse("#map = affine_map<(i) -> (i)>\n" + wrapper.format(functions))
    after = before.apply("inline", "dce")
    assert set(after.functions) == set(before.functions)
    assert mlir_opt(after.text, "--allow-unregistered-dialect").count("my.end") == 1
    assert "muli" not in after.text and "inline passed over @odd" in repr(after)
    assert ukernel.check(before["f"], after["f"]).verdict == "refines"


@pytest.mark.parametrize("used", ["%a", "%b"])
def test_outside_a_function_a_use_may_come_before_its_definition(used):
    program = ukernel.parse(f"%b = arith.addi {used}, {used} : i4\n%a = arith.constant 1 : i4")
    report = ukernel.check(program, program)
    assert report.verdict == "unknown" and "used before it is defined" in report.reason


@pytest.mark.parametrize("attribute", ["passthrough = [1]", "dso_local = true", "linkage"])
def test_an_attribute_that_mlir_does_not_check_may_hold_anything(attribute):
    text = f"func.func @f() attributes {{{attribute}}} {{ return }}"
    assert attribute in mlir_opt(text)
    assert ukernel.check(ukernel.parse(text), ukernel.parse(text)).verdict == "unknown"


def test_two_ops_whose_callees_would_have_one_name_are_not_confused():
    assert verdict(use() + '"my.use.i4"() : () -> ()', use()) == "unknown"
