"""A target may promise less of an unknown callee than its source does, and never more."""

import re

import pytest

import ukernel
from product.programs import define, why_unknown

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


def check(signature, body, helper=""):
    """«a|b» is a in the source and b in the target."""

    def side(group):
        text = re.sub(r"«(.*?)\|(.*?)»", group, helper + define(signature, body), flags=re.S)
        return ukernel.parse(text + PRELUDE)["f"]

    return ukernel.check(side(r"\1"), side(r"\2"))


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
    assert check(signature, body).verdict == "refines"


@pytest.mark.parametrize(
    ("why", "signature", "body"),
    [
        ("could not be confirmed", ONE, CALL.format("«|readonly»", "")),
        ("newly promises noalias", ONE, CALL.format("«|noalias»", "")),
        ("newly promises initializes", ONE, CALL.format("«|initializes((0, 1))»", "")),
        ("newly promises dead_on_return", ONE, CALL.format("«|dead_on_return»", "")),
        ("newly promises nounwind", ONE, CALL.format("", "«|nounwind»")),
        ("disagree on byval", ONE, CALL.format("«readonly captures(none)|byval(i8)»", "")),
        ("newly promises noalias", "ptr @f()", "%r = call «|noalias» ptr @make(); ret ptr %r"),
        (
            "newly promises initializes",
            "i8 @f(ptr noundef «|initializes((0, 1))» %p)",
            "%r = call i8 @f2(ptr %p); store i8 1, ptr %p; ret i8 %r",
        ),
        # Both promise the same, but only the target lets the callee break it.
        (
            "promise of readonly",
            "i8 @f(ptr noundef readonly %p, ptr noundef %q)",
            IF_EQUAL.format("call void @g(ptr %p, ptr «%q|%p»)"),
        ),
    ],
)
def test_a_new_promise_about_a_callee_is_never_proved(why, signature, body):
    assert why in why_unknown(check(signature, body))


def test_a_target_may_not_hand_a_readonly_argument_to_a_writer():
    body = IF_EQUAL.format("call void @fill(ptr «%p|%q»)")
    assert check("i8 @f(ptr noundef %p, ptr noundef readonly %q)", body).verdict == "wrong"


def test_the_promise_of_a_function_in_between_counts_too():
    helper = define("i8 @f(ptr «|readonly» %p)", CALL.format("", ""), "between")
    report = check(ONE, "%r = call i8 @between(ptr %p); ret i8 %r", helper)
    assert "newly promises readonly" in why_unknown(report)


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
    assert check(ONE, body).verdict == verdict
