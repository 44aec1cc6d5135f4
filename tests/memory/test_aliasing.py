"""`noalias`, `!tbaa` and alias scopes are UB just where they are broken, for every caller."""

import re

import pytest

import ukernel
from product.programs import define, why_unknown

PRELUDE = """
declare void @g() nounwind
declare void @may_throw()
declare void @use(ptr captures(none)) nounwind
declare i8 @peek() nounwind willreturn memory(read)
declare void @llvm.experimental.noalias.scope.decl(metadata)
define void @set(ptr %p) {
  store i8 2, ptr %p
  ret void
}
define ptr @either(i1 %c, ptr %a, ptr %b) {
  %r = select i1 %c, ptr %a, ptr %b
  ret ptr %r
}
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"short", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 1}
!5 = !{!"another root"}
!6 = !{!"float", !5, i64 0}
!10 = !{!1, !1, i64 0}
!11 = !{!2, !2, i64 0}
!12 = !{!3, !3, i64 0}
!13 = !{!4, !2, i64 0}
!14 = !{!4, !2, i64 1}
!15 = !{!6, !6, i64 0}
!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = distinct !{!22, !20}
!23 = !{!"a domain"}
!24 = !{!"a scope", !23}
!30 = !{!21}
!31 = !{!22}
!32 = !{!21, !22}
!33 = !{!21, !24}
"""
DECLARE = "call void @llvm.experimental.noalias.scope.decl(metadata !30)"


def check(signature, body, engine="auto"):
    """«a|b» is a in the source and b in the target."""

    def side(name, group):
        return re.sub(r"«(.*?)\|(.*?)»", group, define(signature, body, name), flags=re.S)

    text = side("src", r"\1") + side("tgt", r"\2") + PRELUDE
    return ukernel.check(ukernel.parse(text), engine=engine)


def forwarding(first, second, between=""):
    """The target takes it that the store through %q leaves %p alone."""
    return f"""store i8 1, ptr %p{first}; {between or "%unused = add i8 0, 0"}
        ; store i8 2, ptr %q{second}; %r = load i8, ptr %p; ret i8 «%r|1»"""


TWO = "i8 @f(ptr noundef %p, ptr noundef %q)"
RESTRICT = "i8 @f(ptr noalias noundef %p, ptr noundef %q, i1 noundef %c)"
ACROSS = "store i8 1, ptr %p; {}; %r = load i8, ptr %p; ret i8 «%r|1»"
CHOICES = [
    "%x = select i1 %c, ptr %p, ptr %q",
    "br i1 %c, label %a, label %b; a:; br label %j; b:; br label %j; j:"
    "; %x = phi ptr [ %p, %a ], [ %q, %b ]",
    "%x = call ptr @either(i1 %c, ptr %p, ptr %q)",
    "%s = alloca ptr; store ptr %q, ptr %s; br i1 %c, label %a, label %j; a:"
    "; store ptr %p, ptr %s; br label %j; j:; %x = load ptr, ptr %s",
]

CASES = [
    # Types
    ("refines", TWO, forwarding(", !tbaa !11", ", !tbaa !12")),
    ("refines", TWO, forwarding(", !tbaa !13", ", !tbaa !14")),
    ("wrong", TWO, forwarding(", !tbaa !11", ", !tbaa !10")),
    ("wrong", TWO, forwarding(", !tbaa !11", ", !tbaa !14")),
    ("wrong", TWO, forwarding(", !tbaa !11", ", !tbaa !15")),
    ("wrong", TWO, "store i8 1, ptr %p, !tbaa !11; store i8 2, ptr %q«|, !tbaa !12»; ret i8 0"),
    (
        "refines",
        TWO,
        "%a = load i8, ptr %p, !tbaa !11; %b = load i8, ptr %q, !tbaa !12; ret i8 0",
    ),
    # Scopes
    ("refines", TWO, forwarding(", !alias.scope !30", ", !noalias !32")),
    ("refines", TWO, forwarding(", !alias.scope !33", ", !noalias !30")),
    ("wrong", TWO, forwarding(", !alias.scope !32", ", !noalias !30")),
    ("wrong", TWO, forwarding(", !alias.scope !30", ", !noalias !31")),
    ("wrong", TWO, forwarding(", !alias.scope !30", ", !noalias !30", DECLARE)),
    (
        "refines",
        TWO,
        "store i8 1, ptr %p, !alias.scope !30; call void @g(), !noalias !30"
        "; %r = load i8, ptr %p; ret i8 «%r|1»",
    ),
    # Arguments
    ("refines", RESTRICT, ACROSS.format("call void @set(ptr %q)")),
    ("wrong", RESTRICT, ACROSS.format("call void @set(ptr %p)")),
    ("refines", RESTRICT, ACROSS.format("%x = load ptr, ptr %q; store i8 2, ptr %x")),
    (
        "wrong",
        RESTRICT,
        ACROSS.format("store ptr %p, ptr %q; %x = load ptr, ptr %q; store i8 2, ptr %x"),
    ),
    *(
        (
            "refines",
            RESTRICT,
            f"store i8 1, ptr %p; {choice}; store i8 2, ptr %x; %r = load i8, ptr %p"
            "; %t = select i1 %c, i8 2, i8 1; ret i8 «%r|%t»",
        )
        for choice in CHOICES
    ),
    *(("wrong", RESTRICT, ACROSS.format(f"{each}; store i8 2, ptr %x")) for each in CHOICES),
    # Unknown callees
    ("refines", RESTRICT, ACROSS.format("call void @may_throw()")),
    ("refines", RESTRICT, "«store i8 1, ptr %p|»; call void @g(); store i8 2, ptr %p; ret i8 0"),
    (
        "refines",
        RESTRICT,
        "«store i8 1, ptr %p|»; %r = call i8 @peek(); store i8 2, ptr %p; ret i8 %r",
    ),
    (
        "wrong",
        "i8 @f(ptr «|noalias» noundef %p)",
        "call void @g(); %r = load i8, ptr %p; ret i8 %r",
    ),
    ("refines", RESTRICT, "store i8 1, ptr %p; call void @use(ptr %p); call void @g(); ret i8 0"),
    # Both promise the same, and only the target breaks it.
    (
        "wrong",
        RESTRICT,
        "%e = icmp eq ptr %p, %q; br i1 %e, label %a, label %b; a:; store i8 1, ptr «%q|%p»"
        "; %r = call i8 @peek(); ret i8 0; b:; ret i8 0",
    ),
]

NEVER_PROVED = [
    ("@use may then access memory", RESTRICT, ACROSS.format("call void @use(ptr %p)")),
    (
        "@may_throw may then access memory",
        RESTRICT,
        "«store i8 1, ptr %p|»; call void @may_throw(); store i8 2, ptr %p; ret i8 0",
    ),
    (
        "could not be confirmed",
        "i8 @f(ptr «|noalias» noundef %p)",
        "store i8 1, ptr %p; %r = call i8 @peek(); ret i8 %r",
    ),
]


@pytest.mark.parametrize(("verdict", "signature", "body"), CASES)
def test_the_verdict_holds_for_every_caller(verdict, signature, body):
    report = check(signature, body)
    assert report.verdict == verdict, report.reason


@pytest.mark.parametrize(("why", "signature", "body"), NEVER_PROVED)
def test_a_callee_that_may_break_a_promise_prevents_a_proof(why, signature, body):
    assert why in why_unknown(check(signature, body))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("store i8 1, ptr %p, !tbaa !11; store i8 1, ptr %p, !tbaa !12", "as int and as short"),
        ("store i8 1, ptr %p, !tbaa !13; store i8 1, ptr %p, !tbaa !14", "two different fields"),
        ("store i8 1, ptr %p, !noalias !30; store i8 1, ptr %p, !alias.scope !30", "!alias.scope"),
    ],
)
def test_an_execution_says_which_promise_it_broke(body, words):
    text = define("void @f()", f"%p = alloca i8; {body}; ret void") + PRELUDE
    (behavior,) = ukernel.parse(text)["f"].behaviors()[()]
    assert isinstance(behavior.ending, ukernel.UndefinedBehavior)
    assert words in str(behavior)


MLIR = """
#root = #llvm.tbaa_root<id = "root">
#int = #llvm.tbaa_type_desc<id = "int", members = {{<#root, 0>}}>
#short = #llvm.tbaa_type_desc<id = "short", members = {{<#root, 0>}}>
#an_int = #llvm.tbaa_tag<base_type = #int, access_type = #int, offset = 0>
#a_short = #llvm.tbaa_tag<base_type = #short, access_type = #short, offset = 0>
#scope = #llvm.alias_scope<id = distinct[1]<>, domain = <id = distinct[0]<>>>
llvm.func @f() {{
  %one = llvm.mlir.constant(1 : i8) : i8
  %p = llvm.alloca %one x i8 : (i8) -> !llvm.ptr
  llvm.store %one, %p {{tbaa = [#an_int], alias_scopes = [#scope]}} : i8, !llvm.ptr
  {}
  %r = llvm.load %p {{{}}} : !llvm.ptr -> i8
  llvm.return
}}"""


@pytest.mark.parametrize(
    ("between", "attribute", "is_ub"),
    [
        ("", "tbaa = [#an_int]", False),
        ("", "tbaa = [#a_short]", True),
        ("", "noalias_scopes = [#scope]", True),
        ("llvm.intr.experimental.noalias.scope.decl #scope", "noalias_scopes = [#scope]", False),
    ],
)
def test_mlir_says_the_same_in_attributes(between, attribute, is_ub):
    (behavior,) = ukernel.parse(MLIR.format(between, attribute)).behaviors()[()]
    assert isinstance(behavior.ending, ukernel.UndefinedBehavior) == is_ub
