"""The passes believe what ops declare, and nothing else."""

import pytest

import ukernel

DIVIDES_IF_IT_CAN = {
    "udiv": """
define i4 @f(i4 %x, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %body, label %end
body:
  %q = udiv i4 1, %x
  br label %loop
end:
  ret i4 0
}""",
    "arith.divui": """
func.func @f(%x: i4, %lo: i4, %hi: i4) {
  %one = arith.constant 1 : i4
  scf.for %i = %lo to %hi step %one : i4 {
    %q = arith.divui %one, %x : i4
  }
  return
}""",
}

NESTED = """
func.func @f(%x: i4, %c: i1) {
  %a = arith.addi %x, %x : i4
  %m = arith.muli %x, %x : i4
  scf.if %c {
    %b = arith.addi %x, %x : i4
    vector.print %b : i4
    vector.print %m : i4
  }
  return
}"""


def verdict(text, name, traits=None):
    before = ukernel.parse(text)
    return ukernel.check(before, before.apply(name, traits=traits)).verdict


@pytest.mark.parametrize("name", ["spite", "licm", "licm:guarded"])
@pytest.mark.parametrize("op", DIVIDES_IF_IT_CAN)
def test_a_division_that_is_declared_pure_adds_ub(op, name):
    assert verdict(DIVIDES_IF_IT_CAN[op], name) == "refines"
    assert verdict(DIVIDES_IF_IT_CAN[op], name, f"{op}=pure") == "wrong"


def test_spite_finds_the_one_case_that_a_condition_forgets():
    text = "define i4 @f(i4 %x) {\n  %q = sdiv i4 %x, 2\n  ret i4 %q\n}"
    after = ukernel.parse(text).apply("spite", traits="sdiv=speculatable:nonzero-divisor")
    assert "%spite = sdiv i4 -8, -1" in after.text
    assert verdict(text, "spite", "sdiv=speculatable:safe-divisor") == "refines"


@pytest.mark.parametrize("name", ["cse", "gvn", "hoist", "sink"])
def test_nothing_crosses_the_edge_of_an_isolated_region(name):
    program = ukernel.parse(NESTED)
    assert program.apply(name).text.split() != NESTED.split()
    assert program.apply(name, traits="scf.if=isolated").text.split() == NESTED.split()


@pytest.mark.parametrize(("written", "left"), [("mode", ["%a", "%b"]), ("other", ["%a"])])
def test_a_read_is_reused_until_its_resource_is_written(written, left):
    program = ukernel.parse("""
define i4 @f(i4 %x) {
  %a = add i4 %x, 1
  %w = mul i4 %a, %x
  %b = add i4 %x, 1
  %c = add i4 %x, 1
  %unused = add i4 %x, 2
  ret i4 %c
}""")
    after = program.apply("cse", "dce", traits=f"add=reads:mode mul=writes:{written}")
    assert [line.split()[0] for line in after.text.splitlines() if "add" in line] == left
    assert "mul" in after.text
