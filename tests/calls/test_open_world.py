"""What the environment may choose: a callee's answer, an address, and whether memory runs out."""

from pathlib import Path

import pytest

import ukernel
from product.programs import pair_text
from ukernel.engines.budget import Budget, allowance
from ukernel.engines.executable import Executable, shared_domain
from ukernel.engines.judge.closed_world import Judge

PURE = "nounwind willreturn memory(none)"
READS = "nounwind willreturn memory(read)"


def check(declarations, signature, source, target, **options):
    text = declarations.replace("; ", "\n") + "\n" + pair_text(signature, source, target)
    return ukernel.check(ukernel.parse(text), **options)


ONCE = "%a = call noundef i8 @g(); %r = sub i8 %a, %a; ret i8 %r"
TWICE = "%a = call noundef i8 @g(); %b = call noundef i8 @g(); %r = sub i8 %a, %b; ret i8 %r"
ACROSS = TWICE.replace("; %b", "; store i8 1, ptr %p; %b")
STORED = ONCE.replace("; %r", "; store i8 1, ptr %p; %r")
DROPPED = "%a = call i8 @g(); ret i8 0", "ret i8 0"


@pytest.mark.parametrize(
    ("attributes", "source", "target", "verdict"),
    [
        ("", TWICE, ONCE, "wrong"),
        (PURE, TWICE, ONCE, "refines"),
        (READS, TWICE, ONCE, "refines"),
        (PURE, ACROSS, STORED, "refines"),
        (READS, ACROSS, STORED, "wrong"),
        (READS, *DROPPED, "refines"),
        ("nounwind memory(none)", *DROPPED, "wrong"),
        ("willreturn memory(none)", *DROPPED, "wrong"),
        (PURE, *reversed(DROPPED), "wrong"),
        (f"{PURE} speculatable", *reversed(DROPPED), "refines"),
    ],
)
def test_attributes_say_when_calls_may_be_merged_dropped_or_added(
    attributes, source, target, verdict
):
    report = check(f"declare i8 @g() {attributes}", "i8 @f(ptr %p)", source, target)
    assert report.verdict == verdict, report.reason


@pytest.mark.parametrize(
    ("declared", "verdict"),
    [
        ("(ptr)", "wrong"),
        ("(ptr captures(none))", "refines"),
    ],
)
def test_a_callee_that_keeps_a_pointer_may_write_through_it_later(declared, verdict):
    start = "%a = alloca i8; call void @g(ptr %a); store i8 1, ptr %a; call void @h()"
    source, target = f"{start}; %v = load i8, ptr %a; ret i8 %v", f"{start}; ret i8 1"
    report = check(f"declare void @g{declared}; declare void @h()", "i8 @f()", source, target)
    assert report.verdict == verdict, report.reason


@pytest.mark.parametrize(("attributes", "verdict"), [("", "wrong"), ("nofree nosync", "refines")])
def test_a_callee_may_free_the_memory_of_the_caller(attributes, verdict):
    source = "%v = load i8, ptr %p; call void @g(); ret void"
    target = source.replace("ret", "%w = load i8, ptr %p; ret")
    report = check(f"declare void @g() {attributes}", "void @f(ptr noundef %p)", source, target)
    assert report.verdict == verdict, report.reason


@pytest.mark.parametrize(
    ("attributes", "verdict"),
    [
        (READS.replace("read", "readwrite"), "wrong"),
        ("willreturn memory(inaccessiblemem: readwrite)", "wrong"),
        ("nounwind willreturn memory(inaccessiblemem: readwrite)", "refines"),
    ],
)
def test_a_store_is_dead_only_across_a_call_that_neither_reads_nor_throws(attributes, verdict):
    target = "call void @g(); store i8 2, ptr %p; ret void"
    declared, source = f"declare void @g() {attributes}", f"store i8 1, ptr %p; {target}"
    assert check(declared, "void @f(ptr %p)", source, target).verdict == verdict


ROUND_TRIP = "%n = ptrtoint ptr %p to i64; %q = inttoptr i64 %n to ptr"
READ_P, READ_Q = (f"%v = load i8, ptr {name}; ret i8 %v" for name in ("%p", "%q"))


@pytest.mark.parametrize(("provenance", "verdict"), [("exposed", "refines"), ("strict", "wrong")])
def test_a_round_trip_through_a_number_keeps_the_object_unless_strict(provenance, verdict):
    sides, semantics = (READ_P, f"{ROUND_TRIP}; {READ_Q}"), f"provenance={provenance}"
    report = check("", "i8 @f(ptr noundef %p)", *sides, semantics=semantics, inputs="no-undef")
    assert report.verdict == verdict, report.reason


def test_an_equal_pointer_is_another_pointer():
    equal = "%c = icmp eq ptr %p, %q; call void @llvm.assume(i1 %c)"
    sides = f"{equal}; {READ_P}", f"{equal}; {READ_Q}"
    assert check("", "i8 @f(ptr noundef %p, ptr noundef %q)", *sides).verdict == "wrong"


@pytest.mark.parametrize(("provenance", "verdict"), [("exposed", "refines"), ("address", "wrong")])
def test_only_a_bare_address_may_step_into_the_next_object(provenance, verdict):
    step = "%s = getelementptr i8, ptr @a, i64 1; %v = load i8, ptr %s; ret i8 %v"
    variables, semantics = "@a = global i8 0", f"provenance={provenance}"
    report = check(variables, "i8 @f()", step, "ret i8 0", semantics=semantics)
    assert report.verdict == verdict, report.reason


@pytest.mark.parametrize(("mask", "verdict"), [(7, "refines"), (15, "wrong")])
def test_an_address_is_as_aligned_as_promised_and_no_more(mask, verdict):
    low = f"%n = ptrtoint ptr %p to i64; %r = and i64 %n, {mask}; ret i64 %r"
    assert check("", "i64 @f(ptr noundef align 8 %p)", low, "ret i64 0").verdict == verdict


MALLOC, TEST = "%m = call ptr @malloc(i64 1)", "%r = icmp eq ptr %m, null; ret i1 %r"


@pytest.mark.parametrize(
    ("source", "target", "semantics", "verdict"),
    [
        (f"{MALLOC}; {TEST}", "ret i1 false", "llvm", "refines"),
        (f"{MALLOC}; {TEST}", "ret i1 true", "llvm", "wrong"),
        (f"{MALLOC}; ret i1 false", f"{MALLOC}; {TEST}", "llvm", "wrong"),
        (f"{MALLOC}; ret i1 false", f"{MALLOC}; {TEST}", "allocation=succeeds", "refines"),
    ],
)
def test_both_worlds_of_allocation_must_refine(source, target, semantics, verdict):
    report = check("declare ptr @malloc(i64)", "i1 @f()", source, target, semantics=semantics)
    assert report.verdict == verdict, report.reason


@pytest.mark.parametrize("width", [4, 32])
@pytest.mark.parametrize(("inputs", "verdict"), [(None, "wrong"), ("no-undef", "refines")])
def test_an_argument_may_be_undefined_in_part(width, inputs, verdict):
    twice = f"%d = sub i{width} %x, %x; %r = add i{width} %x, %d; ret i{width} %r"
    report = check("", f"i{width} @f(i{width} %x)", f"ret i{width} %x", twice, inputs=inputs)
    assert report.verdict == verdict, report.reason


def test_a_huge_offset_is_modeled_and_not_allocated():
    far = f"%s = getelementptr inbounds i8, ptr %p, i64 {2**45}; store i8 1, ptr %s; ret void"
    report = check("", "void @f(ptr %p)", far, "ret void")
    assert report.verdict == "wrong"
    assert len(report.reason) < 600


def test_a_counterexample_has_a_short_buffer_even_if_the_solver_gives_a_huge_one():
    case = Path(__file__).parents[2] / "benchmarks" / "cases" / "calls" / "037.ll"
    _, offset = ukernel.check(ukernel.load(case)).counterexample.input["p"]
    assert offset < 16


@pytest.mark.parametrize(("result", "verdict"), [(7, "unknown"), (8, "wrong")])
def test_a_behavior_taken_on_trust_is_held_against_the_source_though_no_allowance_is_left(
    result, verdict
):
    source = "%p = alloca i8; store i8 7, ptr %p; %r = load i8, ptr %p; ret i8 %r"
    functions = ukernel.parse(pair_text("i8 @f()", source, f"ret i8 {result}"))._module.functions
    sides = [Executable(functions[name], ukernel.Semantics()) for name in ("src", "tgt")]
    with allowance(1000) as meter:
        meter.spend(1000)
        found = Judge(*sides, shared_domain(*sides, None), Budget()).take_on_trust()
    assert found.verdict == verdict


def test_a_set_in_a_counterexample_has_no_more_members_than_it_needs():
    case = Path(__file__).parents[2] / "benchmarks" / "cases" / "memory" / "013.ll"
    (x,) = ukernel.check(ukernel.load(case)).counterexample.input.values()
    assert x.numbers.count == 2
