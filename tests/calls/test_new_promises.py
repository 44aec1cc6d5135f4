"""A promise that only the target makes, and that others may break, never gives `refines`."""

import re

import pytest

import ukernel
from product.programs import define, why_unknown

PRELUDE = """
declare void @g(ptr)
declare void @free(ptr)
declare void @v(i8, ...)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"short", !1, i64 0}
!10 = !{!1, !1, i64 0}
!11 = !{!2, !2, i64 0}
!12 = !{!3, !3, i64 0}
"""
STORE, CALL = "store i8 1, ptr %p", "call void @g(ptr null)"


def check(text):
    """Where the text says «a|b», the source has a and the target b."""
    sides = (re.sub(r"«(.*?)\|(.*?)»", side, text, flags=re.S) + PRELUDE for side in (r"\1", r"\2"))
    return ukernel.check(*map(ukernel.parse, sides))


def function(body, argument="", after=""):
    return define(f"void @f(ptr {argument} %p) {after}", f"{body}; ret void")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (function(f"{STORE}; {CALL}", "«|dead_on_unwind»"), "dead_on_unwind"),
        (function(f"{CALL} «|mustprogress»"), "mustprogress"),
        (function(f"{CALL} «|memory(readwrite, errnomem: none)»"), "errnomem"),
        (function(CALL, after="«|memory(readwrite, errnomem: none)»"), "memory"),
        (function(f"{CALL}«|, !tbaa !11»"), "tbaa"),
        (function(f"{STORE}«|, !tbaa !11»"), "!tbaa"),
        (function(f"{STORE}, !tbaa «!12|!11»"), "!tbaa"),
        (function(f"{STORE}, !tbaa «!10|!11»"), "!tbaa"),
        (function("call void (i8, ...) @v(i8 0, ptr «byval(i8)|» %p)"), "ABI attribute"),
        (function(STORE, after="«|unnamed_addr»"), "unnamed_addr"),
        ("@c = «|unnamed_addr» constant i8 1\n" + function(STORE), "unnamed_addr"),
        (
            "@c = private «|unnamed_addr» constant i8 1\n" + function("store ptr @c, ptr %p"),
            "unnamed_addr",
        ),
        ('target datalayout = "«E|e»"\n@c = global i16 1\n' + function(""), "byte order"),
    ],
)
def test_it_is_unknown(text, words):
    report = check(text)
    assert report.verdict == "unknown"
    assert words in report.reason


@pytest.mark.parametrize(
    "text",
    [
        function(f"{STORE}; {CALL}; call void @g(ptr %p)", "dead_on_unwind"),
        function(f"{STORE}; {CALL}", "«dead_on_unwind|»"),
        function(f"{STORE}; {CALL} nounwind", "«|dead_on_unwind»"),
        function(f"{STORE}, !tbaa «!11|!10»"),
        function(f"{STORE}«, !tbaa !11|»"),
        function("%a = alloca i8; store i8 1, ptr %a«|, !tbaa !11»"),
        "@c = private «|unnamed_addr» constant i8 1\n" + function("%x = load i8, ptr @c"),
    ],
)
def test_a_promise_that_is_old_weaker_or_out_of_reach_refines(text):
    assert check(text).verdict == "refines"


def test_a_callee_may_use_an_escaped_local_until_its_lifetime_ends():
    start, end = (f"call void @llvm.lifetime.{each}.p0(ptr %a)" for each in ("start", "end"))
    body = f"%a = alloca i8; {start}; call void @g(ptr %a); «|{end}»; {CALL}; «{end}|»"
    assert check(function(body)).verdict == "wrong"


def test_a_callee_that_cannot_call_back_is_not_blamed_for_a_private_variable():
    body = f"store i8 1, ptr @x; {CALL} nocallback; %v = load i8, ptr @x; ret i8 «%v|1»"
    report = check("@x = internal global i8 0\n" + define("i8 @f()", body))
    assert "promise of nocallback" in why_unknown(report)


def test_free_needs_no_test_for_null():
    test = "%c = icmp eq ptr %p, null; br i1 %c, label %e, label %f; f:"
    body = f"«{test}|»; call void @free(ptr %p); br label %e; e:"
    assert check(function(body, "noundef")).verdict == "refines"
