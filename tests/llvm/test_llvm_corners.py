"""Corners of LLVM IR where a verdict is easily false."""

import pytest

import ukernel
from product.programs import define, pair

SPLAT = "%r = shufflevector <2 x i2> %v, <2 x i2> poison, <2 x i32> zeroinitializer"
BY_HAND = "%e = extractelement <2 x i2> %v, i32 0; %r = insertelement <2 x i2> %v, i2 %e, i32 1"


@pytest.mark.parametrize("engine", ["enumerate", "solve"])
@pytest.mark.parametrize("bodies", [(SPLAT, BY_HAND), (BY_HAND, SPLAT)])
def test_each_copy_of_an_undef_lane_picks_for_itself(bodies, engine):
    program = pair("<2 x i2> @f(<2 x i2> %v)", *(f"{body}; ret <2 x i2> %r" for body in bodies))
    assert ukernel.check(program, engine=engine).verdict == "refines"


@pytest.mark.parametrize(
    ("attribute", "verdict"),
    [
        ('"denormal-fp-math"="preserve-sign,preserve-sign"', "unknown"),
        ('"no-nans-fp-math"="true"', "unknown"),
        ('"no-nans-fp-math"="false"', "refines"),
        ('"denormal-fp-math"="ieee,ieee" "no-trapping-math"="true"', "refines"),
    ],
)
def test_a_mode_for_floats_is_not_read_past(attribute, verdict):
    program = ukernel.parse(define(f"half @f() {attribute}", "ret half 1.0"))
    assert ukernel.check(program, program.apply("dce")).verdict == verdict
    assert (attribute in str(program.apply("dce"))) == (verdict == "unknown")


TYPES = """
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"S", !2, i64 0, !2, i64 4}
!4 = !{!"T", !2, i64 0, !3, i64 4}
"""
TAGS = {
    "int": "!2, !2, i64 0",
    "char": "!1, !1, i64 0",
    "S.a": "!3, !2, i64 0",
    "S.b": "!3, !2, i64 4",
    "T.a": "!4, !2, i64 0",
    "T.s.b": "!4, !2, i64 8",
}


@pytest.mark.parametrize(
    ("one", "other", "verdict"),
    [
        ("S.a", "S.b", "wrong"),
        ("S.a", "T.a", "wrong"),
        ("T.s.b", "S.a", "wrong"),
        ("T.s.b", "S.b", "refines"),
        ("S.b", "int", "refines"),
        ("char", "T.s.b", "refines"),
    ],
)
def test_tbaa_tells_fields_apart(one, other, verdict):
    body = "%a = alloca i2; store i2 1, ptr %a, !tbaa !5; %v = load i2, ptr %a, !tbaa !6; ret i2 %v"
    tags = f"!5 = !{{{TAGS[one]}}}\n!6 = !{{{TAGS[other]}}}\n"
    text = define("i2 @src()", "ret i2 1") + define("i2 @tgt()", body) + TYPES + tags
    assert ukernel.check(ukernel.parse(text)).verdict == verdict
