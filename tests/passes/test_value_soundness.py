"""The sound value and code-motion passes refine, and each unsound option is caught."""

import subprocess
from collections import Counter
from functools import cache
from itertools import product
from random import Random

import pytest

import ukernel
from properties.generator import Generator
from properties.writers import write
from tools import tool
from ukernel import syntax

SOUND = [
    "canonicalize",
    "gvn",
    "sccp",
    "hoist",
    "sink",
    "insert-freeze",
    "push-freeze",
    "drop-freeze",
    "spite",
    "cse",
    "licm:guarded",
]


@cache
def random_programs(language):
    """Each as it is printed, so that only a pass changes its text."""
    modules = (Generator(Random(f"{language} {seed}"), language).module() for seed in range(70))
    return [ukernel.parse(syntax.write(syntax.read(write(module))))["f"] for module in modules]


@cache
def changes(name, language):
    pairs = ((program, program.apply(name)) for program in random_programs(language))
    return [(before, after) for before, after in pairs if after.text != before.text]


@pytest.mark.parametrize("language", ["llvm", "mlir"])
@pytest.mark.parametrize("name", SOUND)
def test_a_sound_pass_refines_random_programs(name, language):
    verdicts = Counter()
    for before, after in changes(name, language)[:25]:
        report = ukernel.check(before, after, engine="enumerate", effort=0.05)
        assert report.verdict != "wrong", f"{report.reason}\n{before}\n{after}"
        assert any(remark.done for remark in after.remarks), after
        verdicts[report.verdict] += 1
    assert verdicts["refines"] >= max(5, 0.9 * verdicts.total()), verdicts


@pytest.mark.parametrize(("language", "reader"), [("llvm", "llvm-as"), ("mlir", "mlir-opt")])
def test_the_real_tools_accept_what_the_passes_make(language, reader):
    for name in SOUND:
        for _, after in changes(name, language)[:3]:
            command = [tool(reader), "-o", "-"]
            ran = subprocess.run(command, input=after.text.encode(), capture_output=True)
            assert ran.returncode == 0, f"{name}: {ran.stderr.decode()}\n{after}"


def function(result, body):
    lines = body.replace("; ", "\n")
    return ukernel.parse(f"define {result} @f(i3 %x, i3 %y, i1 %c, i1 %d) {{\n{lines}\n}}")


def test_canonicalize_is_right_for_every_constant_and_flag():
    ops = "add,sub,and,or,xor,shl,lshr,ashr,urem,sdiv,udiv,udiv exact,mul,mul nsw,mul nuw"
    bodies = [f"%r = {op} i3 %x, {k}" for op in ops.split(",") for k in [*range(8), "%x"]]
    programs = [function("i3", f"{body}; ret i3 %r") for body in bodies]
    predicates = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
    for flag, predicate, sides in product(["nsw", "nuw"], predicates, ["%a, %x", "%x, %a"]):
        body = f"%a = add {flag} i3 %x, 1; %r = icmp {predicate} i3 {sides}; ret i1 %r"
        programs.append(function("i1", body))
    programs += [function("i1", f"%r = icmp {p} i3 %x, %x; ret i1 %r") for p in predicates]
    for arms in product(["true", "false", "undef", "poison", "%d"], repeat=2):
        programs.append(function("i1", "%r = select i1 %c, i1 {}, i1 {}; ret i1 %r".format(*arms)))
    fired = 0
    for before in programs:
        after = before.apply("canonicalize")
        if any(remark.done for remark in after.remarks):
            fired += 1
            assert ukernel.check(before, after).verdict == "refines", f"{before}\n{after}"
    assert fired > 80


DIVISION_IN_A_LOOP = "loop:; br i1 %c, label %body, label %end; body:; %q = udiv i3 1, %x; "
DIVISION_IN_A_LOOP += "br label %loop; end:; ret i3 0"
EXPOSED_BY = {
    "canonicalize:select-to-or": ("i1", "%r = select i1 %c, i1 true, i1 %d; ret i1 %r"),
    "canonicalize:select-undef": ("i3", "%r = select i1 %c, i3 %x, i3 undef; ret i3 %r"),
    "cse:keep-flags": ("i3", "%a = add nsw i3 %x, 1; %b = add i3 %x, 1; ret i3 %b"),
    "drop-freeze:always": ("i3", "%f = freeze i3 %x; ret i3 %f"),
    "hoist:no-effects": (
        "i3",
        "br i1 %c, label %a, label %b; a:; %q = udiv i3 1, %x; ret i3 %q; b:; ret i3 0",
    ),
    "licm:no-effects": ("i3", f"br label %loop; {DIVISION_IN_A_LOOP}"),
    "push-freeze:keep-flags": ("i3", "%a = add nsw i3 %x, 1; %f = freeze i3 %a; ret i3 %f"),
    "push-freeze:duplicate": ("i3", "%f = freeze i3 %x; %r = sub i3 %f, %f; ret i3 %r"),
}


@pytest.mark.parametrize("option", EXPOSED_BY)
def test_an_unsound_option_is_wrong_where_its_pass_is_right(option):
    program = function(*EXPOSED_BY[option])
    assert ukernel.check(program, program.apply(option)).verdict == "wrong"
    assert ukernel.check(program, program.apply(option.split(":")[0])).verdict == "refines"


@pytest.mark.parametrize(
    ("name", "body"),
    [
        (
            "gvn",
            "%e = icmp eq i3 %x, %y; br i1 %e, label %a, label %b; a:; ret i3 %x; b:; ret i3 0",
        ),
        (
            "licm:guarded",
            f"%e = icmp ne i3 %x, 0; br i1 %e, label %loop, label %end; {DIVISION_IN_A_LOOP}",
        ),
    ],
)
def test_trusting_a_branch_needs_a_branch_on_undef_to_be_ub(name, body):
    before = function("i3", body)
    after = before.apply(name)
    assert ukernel.check(before, after).verdict == "refines"
    assert ukernel.check(before, after, semantics="branch=either").verdict == "wrong"


@pytest.mark.parametrize("name", SOUND)
def test_a_pass_survives_circular_code_that_is_never_reached(name):
    before = function(
        "i3",
        "%k = add i3 %x, 1; ret i3 %x; dead:; %a = add i3 %f, %k; %f = freeze i3 %a; "
        "%g = freeze i3 %g; %m = mul i3 2, %m; %e = xor i1 %e, true; %z = add i3 %z, 0; "
        "br i1 %e, label %dead, label %also; also:; ret i3 %g",
    )
    assert ukernel.check(before, before.apply(name)).verdict == "refines"


@pytest.mark.parametrize("division", ["udiv", "srem"])
def test_guarded_licm_trusts_only_the_guards_that_suffice(division):
    hoisted, loop = set(), DIVISION_IN_A_LOOP.replace("udiv i3 1", f"{division} i3 %y")
    predicates = ["eq", "ne", "sgt", "slt", "ugt", "ult"]
    for predicate, k, holds in product(predicates, [-1, 0, 1], [True, False]):
        ways = "label %loop, label %end" if holds else "label %end, label %loop"
        before = function("i3", f"%e = icmp {predicate} i3 %x, {k}; br i1 %e, {ways}; {loop}")
        after = before.apply("licm:guarded")
        if after.text.index("%q") < after.text.index("loop:"):
            hoisted.add((predicate, k, holds))
            assert ukernel.check(before, after).verdict == "refines", after
    assert ("sgt", 0, True) in hoisted
    assert ({("ne", 0, True), ("eq", 0, False)} <= hoisted) == (division == "udiv")
