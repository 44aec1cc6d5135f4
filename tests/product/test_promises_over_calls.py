"""A target may promise less of an unknown callee than its source does, and never more."""

import re

import pytest

import ukernel
from product.programs import define

PRELUDE = """
declare void @g(ptr, ptr)
declare i8 @f2(ptr)
declare ptr @make()
declare noalias ptr @fresh()
declare void @fill(ptr captures(none)) memory(argmem: write)
"""
ONE = "i8 @f(ptr noundef %p)"
CALL = "call void @g(ptr {} %p, ptr null) {}; ret i8 0"
IF_EQUAL = "%e = icmp eq ptr %p, %q; br i1 %e, label %a, label %b; a:; {}; ret i8 0; b:; ret i8 0"


def verdict_on(signature, body, helper=""):
    """«a|b» is a in the source and b in the target."""

    def side(group):
        text = re.sub(r"«(.*?)\|(.*?)»", group, helper + define(signature, body), flags=re.S)
        return ukernel.parse(text + PRELUDE)["f"]

    return ukernel.check(side(r"\1"), side(r"\2")).verdict


@pytest.mark.parametrize(
    ("signature", "body"),
    [
        (ONE, CALL.format("«readonly|»", "")),
        (ONE, CALL.format("«captures(none)|»", "«nofree nounwind willreturn|»")),
        (ONE, "%r = call i8 @f2(ptr %p) «memory(read)|»; ret i8 %r"),
        (f"{ONE} nounwind", CALL.format("", "«|nounwind»")),
        ("i8 @f(ptr noundef readonly %p)", CALL.format("", "")),
        (
            "i8 @f(ptr noundef «|initializes((0, 1))» %p)",
            f"store i8 1, ptr %p; {CALL.format('', '')}",
        ),
    ],
)
def test_a_target_may_forget_a_promise_or_repeat_one(signature, body):
    assert verdict_on(signature, body) == "refines"


@pytest.mark.parametrize(
    ("signature", "body"),
    [
        *(
            (ONE, CALL.format(f"«|{attribute}»", ""))
            for attribute in ("readonly", "noalias", "initializes((0, 1))", "dead_on_return")
        ),
        (ONE, CALL.format("", "«|nounwind»")),
        (ONE, CALL.format("«readonly captures(none)|byval(i8)»", "")),
        ("ptr @f()", "%r = call «|noalias» ptr @make(); ret ptr %r"),
        (
            "i8 @f(ptr noundef «|initializes((0, 1))» %p)",
            "%r = call i8 @f2(ptr %p); store i8 1, ptr %p; ret i8 %r",
        ),
        # Both promise the same, but only the target lets the callee break it.
        (
            "i8 @f(ptr noundef readonly %p, ptr noundef %q)",
            IF_EQUAL.format("call void @g(ptr %p, ptr «%q|%p»)"),
        ),
        (
            "i8 @f(ptr noundef %p, ptr noundef readonly %q)",
            IF_EQUAL.format("call void @fill(ptr «%p|%q»)"),
        ),
    ],
)
def test_a_new_promise_about_a_callee_is_never_proved(signature, body):
    assert verdict_on(signature, body) != "refines"


def test_the_promise_of_a_function_in_between_counts_too():
    helper = define("i8 @f(ptr «|readonly» %p)", CALL.format("", ""), "between")
    assert verdict_on(ONE, "%r = call i8 @between(ptr %p); ret i8 %r", helper) != "refines"


NEW = "%n = call noundef ptr @fresh(); store i8 1, ptr %n; {}; %r = load i8, ptr %n; ret i8 «%r|1»"


@pytest.mark.parametrize(
    ("verdict", "body"),
    [
        ("refines", NEW.format("store i8 2, ptr %p")),
        ("refines", NEW.format("%m = call ptr @fresh(); store i8 2, ptr %m")),
        ("refines", NEW.format("call void @g(ptr %p, ptr null)")),
        ("wrong", NEW.format("call void @g(ptr %n, ptr null)")),
        ("wrong", NEW.format("store i8 2, ptr %p").replace("@fresh", "@make")),
        ("wrong", "%n = call ptr @fresh(); %r = load i8, ptr %n; ret i8 «%r|0»"),
    ],
)
def test_a_noalias_result_is_a_new_object_that_may_hold_anything(verdict, body):
    assert verdict_on(ONE, body) == verdict
