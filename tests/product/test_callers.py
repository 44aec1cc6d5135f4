"""A caller may pass pointers that the default buffers do not show."""

import pytest

import ukernel

from .programs import define, pair


def at(offset, base="%p", flags=""):
    return f"%s = getelementptr {flags} i8, ptr {base}, i64 {offset}"


def load(align):
    return f"%v = load i32, ptr %p, align {align}; ret i32 %v"


ONE, TWO = "i8 @f(ptr %p)", "i8 @f(ptr %p, ptr %q)"
READ = "%v = load i8, ptr %s; ret i8 %v"
CLOBBER = f"store i8 1, ptr %p; {at(3, '%q')}; store i8 2, ptr %s"
IS_100 = "%c = icmp eq i64 %i, 100; call void @llvm.assume(i1 %c)"
COPY = "call void @llvm.memcpy.p0.p0.i64(ptr align 4 %p, ptr align 4 %q, i64 4, i1 false)"


@pytest.mark.parametrize(
    ("signature", "source", "target", "shown"),
    [
        (ONE, f"{at(-2)}; {READ}", "ret i8 0", "%p = &p[2]"),
        ("i8 @f(ptr %p, i64 %i)", f"{IS_100}; {at('%i')}; {READ}", "ret i8 0", "%i = 100"),
        ("ptr @f(ptr %p)", f"{at(8, flags='inbounds')}; ret ptr %s", "ret ptr poison", "&p[8]"),
        ("ptr @f(ptr %p)", f"{at(-2, flags='inbounds')}; ret ptr %s", "ret ptr null", "&p[2]"),
        ("i32 @f(ptr %p)", load(2), load(4), "%p = &p[0]+2"),
        ("i32 @f(ptr %p)", load(8), load(16), "%p = &p[2]"),
        (TWO, f"{CLOBBER}; %v = load i8, ptr %p; ret i8 %v", f"{CLOBBER}; ret i8 1", "%p = &q[3]"),
        (ONE, f"{at(0)}; {READ}", "%v = load i8, ptr %p; store i8 %v, ptr %p; ret i8 %v", "const"),
        (
            TWO,
            f"{COPY}; ret i8 0",
            "%v = load i32, ptr %q; store i32 %v, ptr %p; ret i8 0",
            "poison",
        ),
    ],
)
def test_a_counterexample_beyond_the_default_buffers(signature, source, target, shown):
    report = ukernel.check(pair(signature, source, target))
    assert report.verdict == "wrong"
    assert shown in report.reason
    assert report.added[report.counterexample.input]
    assert "Wrong" in repr(report)


@pytest.mark.parametrize(
    ("signature", "source", "target"),
    [
        (
            ONE,
            f"{at(-2)}; {READ}",
            f"%t = getelementptr i16, ptr %p, i64 -1; {at(0, '%t')}; {READ}",
        ),
        ("i32 @f(ptr %p)", load(4), load(2)),
        ("ptr @f(ptr %p)", f"{at(8, flags='inbounds')}; ret ptr %s", f"{at(8)}; ret ptr %s"),
        ("ptr @f(ptr %p)", f"{at(8)}; ret ptr %s", f"{at(8)}; ret ptr %s"),
        (
            "i8 @f(ptr writable dereferenceable(1) %p)",
            "ret i8 0",
            "%v = load i8, ptr %p; store i8 %v, ptr %p; ret i8 0",
        ),
    ],
)
def test_what_holds_for_any_caller(signature, source, target):
    assert ukernel.check(pair(signature, source, target)).verdict == "refines"


def test_buffers_that_a_user_chose_are_the_only_ones():
    program = pair("i32 @f(ptr %p)", load(2), load(4))
    assert ukernel.check(program, inputs="p=&p[0]").verdict == "refines"


@pytest.mark.parametrize(
    ("variable", "source", "reason"),
    [
        ("", f"{at(99999, flags='inbounds')}; %v = icmp eq ptr %s, %p; ret i1 %v", "too far"),
        ("@g = constant i8 1", "%v = icmp eq ptr %p, @g; ret i1 %v", "into the constant @g"),
        ("@g = external global [0 x i1]", "%v = load i1, ptr @g; ret i1 %v", "may be larger"),
    ],
)
def test_callers_that_cannot_be_tried_leave_it_open(variable, source, reason):
    sides = define("i1 @src(ptr noundef %p)", source), define("i1 @tgt(ptr %p)", "ret i1 false")
    report = ukernel.check(ukernel.parse("\n".join([variable, *sides])))
    assert report.verdict == "unknown"
    assert reason in report.reason
