"""Inline and element-wise atomic transfers, and the questions that the compiler answers."""

import pytest

import ukernel
from product.programs import function, pair, why_unknown, written

COPY = "call void @llvm.memcpy{}(ptr %p, ptr %q, i64 2, i1 false); ret void"
FILL = "call void @llvm.memset{}(ptr %p, i8 {}, i64 2, i1 false); ret void"
ATOMIC = "call void @llvm.{}.element.unordered.atomic(ptr align 2 %p, {}, i64 {}, i32 {})"
SOURCE = "ptr align 2 %q"
OVERWRITE = "; %e = getelementptr i8, ptr %p, i64 2; store i16 0, ptr %e; ret void"


def atomic(name="memset", given="i8 1", length=4, size=2, rest="; ret void"):
    return ATOMIC.format(name, given, length, size) + rest


def check(source, target, result="void"):
    return ukernel.check(pair(f"{result} @f(ptr %p, ptr %q)", source, target))


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (COPY.format(".inline"), COPY.format(""), "refines"),
        (COPY.format("").replace("memcpy", "memmove"), COPY.format(".inline"), "wrong"),
        (FILL.format(".inline", 1), "store i16 257, ptr %p, align 1; ret void", "refines"),
        (FILL.format(".inline", 1), FILL.format(".inline", 2), "wrong"),
        (atomic(rest=OVERWRITE), atomic(length=2, rest=OVERWRITE), "refines"),
        (atomic(), atomic(length=2), "wrong"),
        (atomic(), atomic(given="i8 2"), "wrong"),
        (atomic(length=3), "unreachable", "refines"),
        (atomic("memcpy", SOURCE), atomic("memcpy", SOURCE), "refines"),
        (atomic("memmove", SOURCE), atomic("memcpy", SOURCE), "wrong"),
    ],
)
def test_a_transfer_moves_the_bytes_that_the_plain_one_does(source, target, verdict):
    assert check(source, target).verdict == verdict


@pytest.mark.parametrize("target", [FILL.format("", 1), atomic(length=2, size=1)])
def test_no_proof_makes_a_transfer_less_atomic(target):
    assert "atomics" in why_unknown(check(atomic(length=2), target))


def test_an_atomic_transfer_of_nothing_is_left_open():
    assert "length of 0" in why_unknown(check(atomic(length=0), "ret void"))


@pytest.mark.parametrize(("size", "message"), [(3, "power of two"), (4, "align of 4 or more")])
def test_an_element_is_a_power_of_two_and_aligned(size, message):
    with pytest.raises(ukernel.InvalidProgram, match=message):
        function("void @f(ptr %p)", atomic(size=size))


def results(type, body):
    return written(function(f"{type} @f()", f"{body}; ret {type} %r").behaviors()[()])


@pytest.mark.parametrize(
    ("pointer", "flags", "numbers"),
    [
        ("getelementptr i8, ptr %a, i64 1", "i1 true, i1 false", range(5)),
        ("getelementptr i8, ptr %a, i64 1", "i1 false, i1 false", range(4, 8)),
        ("getelementptr i8, ptr %a, i64 -1", "i1 true, i1 false", [0]),
        ("alloca [9 x i8]", "i1 false, i1 false", [7]),
        ("getelementptr i8, ptr null, i64 0", "i1 true, i1 true", [0]),
        ("getelementptr i8, ptr null, i64 0", "i1 false, i1 true", [7]),
    ],
)
def test_objectsize_is_any_bound_on_the_bytes_that_are_left(pointer, flags, numbers):
    size = f"%n = call i3 @llvm.objectsize(ptr %b, {flags}, i1 false); %r = zext i3 %n to i8"
    found = results("i8", f"%a = alloca [5 x i8]; %b = {pointer}; {size}")
    assert found == {f"returns {number}" for number in numbers}


WIDEN = "%r = call i1 @llvm.experimental.widenable.condition()"


def test_a_widenable_condition_is_one_choice_and_not_undef():
    assert check(f"{WIDEN}; ret i1 %r", "ret i1 true", "i1").verdict == "refines"
    assert check(f"{WIDEN}; ret i1 %r", "ret i1 false", "i1").verdict == "refines"
    assert check(f"{WIDEN}; ret i1 %r", "ret i1 undef", "i1").verdict == "wrong"
    assert check("ret i1 true", f"{WIDEN}; ret i1 %r", "i1").verdict == "wrong"


def test_a_constant_is_constant():
    source = "%r = call i1 @llvm.is.constant(float 1.0); ret i1 %r"
    assert check(source, "ret i1 true", "i1").verdict == "refines"
    assert check(source, "ret i1 false", "i1").verdict == "wrong"


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("call i1 @llvm.is.constant(ptr %p)", "llvm.is.constant"),
        ("call i64 @llvm.objectsize(ptr %p, i1 false)", "llvm.objectsize"),
        ("call ptr @llvm.invariant.start(i64 1, ptr %p)", "llvm.invariant.start"),
        ("call ptr @llvm.launder.invariant.group(ptr %p)", "llvm.launder.invariant.group"),
        ("call ptr @llvm.strip.invariant.group(ptr %p)", "llvm.strip.invariant.group"),
        ("addrspacecast ptr %p to ptr addrspace(1)", "addrspacecast"),
    ],
)
def test_what_has_no_sound_meaning_here_is_unknown_by_name(line, name):
    assert name in why_unknown(check(f"{line}; ret void", "ret void"))
