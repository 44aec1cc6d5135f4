"""Passes that a learner writes, and the mistakes that they make."""

import inspect

import pytest

import ukernel
from ukernel import Constant, Op, function_pass, rewrite

LLVM = ukernel.parse("""
define i4 @f(i4 %x, i4 %y) {
  %a = add nsw i4 %x, %y
  %b = sub i4 %a, %y
  %r = mul i4 %b, 2
  ret i4 %r
}""")
MLIR = ukernel.parse("""
func.func @f(%x: i4, %y: i4) -> i4 {
  %two = arith.constant 2 : i4
  %a = arith.addi %x, %y overflow<nsw> : i4
  %b = arith.subi %a, %y : i4
  %r = arith.muli %b, %two : i4
  return %r : i4
}""")
LOOP = ukernel.parse("""
func.func @f(%n: i3, %x: i3) -> i3 {
  %one = arith.constant 1 : i3
  %r = scf.for %i = %one to %n step %one iter_args(%sum = %one) -> (i3) : i3 {
    %q = arith.divui %one, %x : i3
    %t = arith.addi %sum, %q : i3
    scf.yield %t : i3
  }
  return %r : i3
}""")


@rewrite
def simplify(op, build):
    match op:
        case Op("mul", (x, Constant(2))):
            return build.shl(x, 1)
        case Op("sub", (Op("add", (x, y)) as total, z)) if z is y and "nsw" in total.flags:
            return x
    return None


@function_pass
def hoist(function):
    for loop in function.loops:
        for op in loop.ops:
            invariant = not any(operand in loop for operand in op.operands)
            stays = op.is_terminator or op.meaning == "load"
            if invariant and function.is_speculatable(op) and not stays:
                function.move(op, before=loop.entrance)


def looks(op):
    return op.meaning, op.operands, op.predicate


@function_pass
def merge(function):
    for op in function.ops:
        for twin in function.ops:
            same = looks(twin) == looks(op)
            if same and op.meaning in ("add", "mul", "icmp") and function.dominates(twin, op):
                function.drop_flags(twin)
                function.replace(op, twin)
                function.erase(op)
                break


@pytest.mark.parametrize(("program", "shift"), [(LLVM, "shl i4 %x, 1"), (MLIR, "arith.shli %x")])
def test_one_rewrite_serves_both_languages(program, shift):
    after = program.apply(simplify, "dce")
    assert f"%r = {shift}" in after.text and "add" not in after.text
    assert ukernel.check(program, after).verdict == "refines"
    assert after.remarks[0].pass_name == "simplify"


def test_what_a_rule_builds_and_does_not_return_is_dropped():
    @rewrite
    def dither(op, build):
        build.select(build.icmp("eq", op.operands[0], 0), 1, build.freeze(op.operands[0]))

    assert MLIR.apply(dither).text == MLIR.apply("dce").text


def test_a_function_pass_reads_changed_traits():
    assert ukernel.check(LOOP, LOOP.apply(hoist)).verdict == "refines"
    assert ukernel.check(LOOP, LOOP.apply(hoist, traits="arith.divui=pure")).verdict == "wrong"


@pytest.mark.parametrize("language", ["llvm", "mlir"])
@pytest.mark.parametrize("own", [simplify, merge, hoist], ids=lambda each: each.name)
def test_a_right_pass_survives_the_hunter(own, language):
    found = ukernel.hunt(own, language=language, programs=200)
    assert found.program is None and found.fired


def divides(op, build):
    return 1 // 0  # here


def returns_text(op, build):
    if op.meaning == "add":
        return "x"  # here
    return None


def never_settles(op, build):
    if op.meaning == "add":
        return build.add(*reversed(op.operands))  # here
    return None


def changes_type(op, build):
    return build.icmp("eq", *op.operands)  # here


def mixes_types(op, build):
    wide = build.zext(op.operands[0], 8)
    mixed = build.add(wide, op.operands[1])  # here
    return build.trunc(mixed, 4)


def wrong_flag(op, build):
    return build.xor(*op.operands, nsw=True)  # here


def misspells(op, build):
    return build.ad(*op.operands)  # here


def uses_itself(op, build):
    return build.freeze(op.result)  # here


def builds_a_pattern(op, build):
    return Op("add", op.operands)  # here


def looks_ahead(op, build):
    return op.block.ops[-2].result  # here


def moves_too_far(function):
    first, second, *_ = function.ops
    function.move(second, before=first)  # here
    function.before(first).add(function.arguments[0], 1)


def erases_what_is_used(function):
    function.erase(function.ops[0])  # here


def revives(function):
    first = function.ops[0]
    function.replace(first, 0)
    function.erase(first)
    function.replace(function.ops[0], first)  # here


def returns_something(function):
    return function.ops[:0]  # here


@pytest.mark.parametrize(
    ("decorator", "code", "expected"),
    [
        (rewrite, divides, "ZeroDivisionError"),
        (rewrite, returns_text, "a value, an int or None, not 'x'"),
        (rewrite, never_settles, "never settles"),
        (rewrite, changes_type, "cannot become an i1"),
        (rewrite, mixes_types, "gets i8 and i4"),
        (rewrite, wrong_flag, "no flag nsw"),
        (rewrite, misspells, "Did you mean add?"),
        (rewrite, uses_itself, "cannot use it"),
        (rewrite, builds_a_pattern, "build.add"),
        (rewrite, looks_ahead, "used before it is defined"),
        (function_pass, moves_too_far, "used before it is defined"),
        (function_pass, erases_what_is_used, "still used"),
        (function_pass, revives, "has been erased"),
        (function_pass, returns_something, "returns nothing"),
    ],
)
def test_a_mistake_is_pinned_on_its_line(decorator, code, expected):
    lines, first = inspect.getsourcelines(code)
    (at,) = (at for at, line in enumerate(lines) if "# here" in line)
    before = repr(LLVM.behaviors())
    with pytest.raises(ukernel.InvalidRequest) as caught:
        LLVM.apply(decorator(code))
    message = str(caught.value)
    assert message.startswith(f"{code.__name__}, line {first + at}: ")
    assert expected in message and message.endswith(lines[at].strip())
    assert repr(LLVM.behaviors()) == before


def test_a_mistake_in_a_hunt_comes_with_its_program():
    with pytest.raises(ukernel.InvalidRequest, match=r"(?s)ZeroDivisionError.*define i4 @f"):
        ukernel.hunt(rewrite(divides))


def test_the_decorator_must_be_there_and_fit():
    with pytest.raises(ukernel.InvalidRequest, match=r"Put @ukernel\.rewrite"):
        LLVM.apply(divides)
    with pytest.raises(ukernel.InvalidRequest, match=r"my_pass\(op, build\)"):
        rewrite(revives)
