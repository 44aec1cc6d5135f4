"""What a learner reads and may choose where there are callers and unknown callees."""

import re

import pytest

import ukernel
from ukernel import InvalidRequest


def pair(signature, source, target, top=""):
    result, parameters = signature.split(" ", 1)
    sides = {"src": source, "tgt": target}
    bodies = (f"define {result} @{n}{parameters} {{\n{b}\n}}" for n, b in sides.items())
    return ukernel.parse("\n".join([top, *bodies]).replace("; ", "\n"))


STORES = "store i8 1, ptr %p; store i8 2, ptr %q; "
TWO = "i8 (ptr noundef %p, ptr noundef %q)"
OVERLAP = pair(TWO, STORES + "%v = load i8, ptr %p; ret i8 %v", STORES + "ret i8 1")
RACE = pair(
    "void ()", "ret void", "%v = load i8, ptr @g; store i8 %v, ptr @g; ret void", "@g = global i8 0"
)
FREES = pair(
    "void (ptr noundef %p)",
    "%v = load i8, ptr %p; call void @f(); ret void",
    "call void @f(); %v = load i8, ptr %p; call void @llvm.assume(i1 true); ret void",
    "declare void @f() willreturn nounwind; declare void @llvm.assume(i1)",
)
FAR = pair(
    "void (ptr noundef %p)",
    "%at = getelementptr i8, ptr %p, i64 5000; store i8 1, ptr %at; ret void",
    "ret void",
)
LEND = ukernel.parse("""
@g = global i8 0
declare i8 @next(ptr)
declare i8 @peek(ptr) memory(read)
define i8 @f(ptr noundef %p) {
  %x = alloca i8
  %a = call i8 @next(ptr %p)
  %b = call i8 @next(ptr %p)
  %c = call i8 @peek(ptr @g)
  %v = load i8, ptr %p
  ret i8 %v
}""")


@pytest.mark.parametrize(
    ("program", "words"),
    [
        (OVERLAP, "needs an argument that shares its memory"),
        (RACE, "needs a data race"),
        (FREES, "needs a callee that frees"),
        (pair("i4 (i4 %x)", "%r = mul i4 %x, 2; ret i4 %r", "%r = add i4 %x, %x; ret i4 %r"),
         "needs an undefined value"),
        (pair("i4 (i4 %x)", "ret i4 0", "%r = and i4 %x, 0; ret i4 %r"), "needs poison in"),
        (pair("i4 (i4 %x)", "%r = freeze i4 %x; ret i4 %r", "ret i4 %x"), "needs poison or undef"),
    ],
)  # fmt: skip
def test_a_report_says_what_the_fault_needs(program, words):
    report = ukernel.check(program)
    assert "needs" not in vars(report._comparison)
    assert words in report.reason


def test_overlap_is_not_blamed_if_a_rare_number_does_as_well():
    rare = "%m = mul i32 %x, 77; %c = icmp eq i32 %m, 9506112; "
    program = pair(
        "i8 (ptr noundef %p, ptr noundef %q, i32 noundef %x)",
        STORES + "%v = load i8, ptr %p; ret i8 %v",
        STORES + rare + "%r = select i1 %c, i8 9, i8 1; ret i8 %r",
    )
    reason = ukernel.check(program).reason
    assert "%q = &p[0]" in reason
    assert "This" not in reason


def test_overlapping_arguments_are_one_buffer():
    report = ukernel.check(OVERLAP)
    assert "%p at 0, %q at 0" in str(report)
    assert "q[]" not in report.reason + str(report.counterexample)
    assert "leaving" not in report.reason


def test_the_wrong_element_of_a_long_buffer_is_shown():
    store = "%at = getelementptr i8, ptr %p, i64 30; store i8 {}, ptr %at; ret void"
    report = ukernel.check(pair("void (ptr noundef %p)", store.format(7), store.format(8)))
    assert re.search(
        r"leaving p\[\] = \[…, \[30\] = 8.*leaving p\[\] = \[…, \[30\] = 7", report.reason
    )
    assert "30: 8" in str(report.counterexample)


def test_a_far_store_gets_a_buffer_no_longer_than_it_needs():
    assert "p[] = {5,001 bytes; byte 5,000: 0}" in ukernel.check(FAR).reason


@pytest.mark.parametrize("program", [OVERLAP, RACE, FREES, FAR])
def test_the_input_of_a_counterexample_runs_again(program):
    report = ukernel.check(program)
    input, behavior = report.counterexample.input, report.counterexample.behavior
    assert report.target.trace(input).behavior == behavior != report.source.trace(input).behavior
    assert list(report.target.behaviors(input)[input]) == [behavior]
    assert str(report.source.trace(input).memory_use())
    assert ukernel.check(program, inputs=input).verdict == "wrong"
    with pytest.raises(InvalidRequest, match="other arguments or variables"):
        LEND.trace(input)


def test_refines_names_what_the_user_narrowed():
    same = "%v = call i8 @f(ptr %p); ret i8 %v"
    program = pair("i8 (ptr %p, i8 %x, i8 %y)", same, same, "declare i8 @f(ptr)")
    assert "given" not in ukernel.check(program).reason
    reason = ukernel.check(program, inputs="x=3 no-undef").reason
    assert "given %x = 3 and no undef. Within that, it holds for every caller" in reason
    reason = ukernel.check(program, inputs="p=&p[0] p[]=[1] f#1=3 x=0 y=0").reason
    assert "nothing of other callers, nor of callees" in reason


@pytest.mark.parametrize(
    ("input", "shown"),
    [
        ("p[] after next#1=[7]", "returns 7"),
        ("p[] after next#1 = 7, p[] after next#2 = {byte 0: 8}", "returns 8"),
        ({"p[] after next#2": [9]}, "↳ writes to p[] {byte 0: 9}"),
        ("p[] after next#2=freed", "a load from memory that was freed"),
        ("next#2=42", "42 (the input next#2)"),
        ("x[] after next#1=1", "which has not escaped"),
        ("p[]=[1] p[] after next#1=[1, 2]", "write beyond the end of p[]"),
    ],
)
def test_a_learner_plays_the_callee(input, shown):
    assert shown in " ".join(str(LEND.trace(input)).split())


def test_a_table_has_a_row_for_each_effect():
    table = str(LEND.behaviors("p=&p[0] p[]=[1] @g=0 next#1=0 next#2=0 p[] after next#2=[7],freed"))
    assert "returns 7" in table
    assert "undefined behavior" in table


@pytest.mark.parametrize(
    ("input", "message"),
    [
        ("p[] after nxt#1=[7]", "Did you mean @next"),
        ("p[] after next=[7]", "write next#1"),
        ("p after next#1=[7]", "p names no memory"),
        ("p[] after next#0=[7]", "counted from next#1"),
        ("p[] after peek()=[7]", "its attributes forbid"),
        ("@g after next#1=freed", "cannot be freed"),
        ("p[] after next#1=[]", "can be the first elements"),
        ("p[] after next#1=[1] [2]", "a single value"),
        ("p[] after next#1=[300]", "does not fit"),
        ("peek#1=3", r"write peek\(\)"),
    ],
)
def test_a_careless_choice_is_explained(input, message):
    with pytest.raises(InvalidRequest, match=message):
        LEND.trace(input)


def test_the_input_of_a_trace_can_be_checked_wherever_its_pointers_lead():
    input = OVERLAP["src"].trace("p=&p[5] q=&p[5] p[]=[1,2,3,4,5,6]").input
    assert ukernel.check(OVERLAP, inputs=input).verdict == "wrong"
