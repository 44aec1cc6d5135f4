"""Volatile accesses are events. Atomics run as on one thread, and no proof reorders them."""

import pytest

import ukernel as uk
from ukernel import syntax

LOAD = "%r = load volatile i8, ptr %p"
STORE = "store volatile i8 1, ptr %p"
FILL = "call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 2, i1 true)"
COPY = "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 true)"
ACQUIRE = "%r = load atomic i8, ptr %p acquire, align 1"
RELEASE = "store atomic i8 1, ptr %p release, align 1"
ADD = "%r = atomicrmw add ptr %p, i8 1 monotonic"
SWAP = "%s = cmpxchg ptr %p, i8 0, i8 1 seq_cst acquire; %r = extractvalue { i8, i1 } %s, 0"
AGAIN = "; %t = {}; %d = sub i8 %r, %t; ret i8 {}"


def function(name, body):
    body += "" if "ret " in body else "; ret i8 %r" if "%r =" in body else "; ret i8 0"
    body = body.replace("; ", "\n")
    return f"define i8 @{name}(ptr %p, ptr %q) {{\n{body}\n}}\n"


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (LOAD, LOAD, "refines"),
        (f"{LOAD}; ret i8 0", "ret i8 0", "wrong"),
        (LOAD + AGAIN.format(LOAD[5:], "%d"), LOAD + AGAIN.format(LOAD[5:], 0), "wrong"),
        (f"store i8 1, ptr %p; {LOAD}; store i8 2, ptr %p", f"{LOAD}; store i8 2, ptr %p", "wrong"),
        (f"{LOAD}; %t = load i8, ptr %p; ret i8 %t", LOAD, "unknown"),
        (f"{STORE}; {STORE}", STORE, "wrong"),
        (f"{STORE}; %r = load i8, ptr %p", f"{STORE}; ret i8 1", "refines"),
        ("store volatile i8 1, ptr null", "unreachable; b:; ret i8 0", "wrong"),
        (f"{STORE}; %r = udiv i8 1, 0", "%r = udiv i8 1, 0", "wrong"),
        (f"{LOAD}; %t = udiv i8 1, 0", "%r = udiv i8 1, 0", "refines"),
        (FILL, FILL, "refines"),
        (FILL, FILL.replace("true", "false"), "wrong"),
        (COPY, COPY, "refines"),
        (COPY, COPY.replace("true", "false"), "wrong"),
        (ACQUIRE, ACQUIRE, "refines"),
        (ACQUIRE, ACQUIRE.replace("acquire", "monotonic"), "unknown"),
        (ACQUIRE, "%r = load i8, ptr %p", "unknown"),
        (
            ACQUIRE + AGAIN.format(ACQUIRE[5:], "%d"),
            ACQUIRE + AGAIN.format(ACQUIRE[5:], 0),
            "unknown",
        ),
        (RELEASE, RELEASE.replace("i8 1", "i8 2"), "wrong"),
        ("store i8 1, ptr %p; fence release", "fence release; store i8 1, ptr %p", "unknown"),
        (ADD, ADD.replace("add ptr %p, i8 1", "sub ptr %p, i8 -1"), "refines"),
        (ADD, ADD.replace("add", "or"), "wrong"),
        (SWAP, SWAP, "refines"),
        (SWAP, SWAP.replace("cmpxchg", "cmpxchg weak"), "wrong"),
    ],
)
def test_verdict(source, target, verdict):
    assert uk.check(uk.parse(function("src", source) + function("tgt", target))).verdict == verdict


@pytest.mark.parametrize(
    ("update", "left"),
    [
        *(
            (f"atomicrmw {operation} ptr %a, i8 {number} monotonic", left)
            for operation, number, left in [
                ("xchg", 3, 3),
                ("nand", 3, 253),
                ("max", -1, 6),
                ("min", -1, 255),
                ("umax", -1, 255),
                ("umin", 3, 3),
                ("uinc_wrap", 6, 0),
                ("udec_wrap", 3, 3),
                ("usub_cond", 7, 6),
                ("usub_sat", 7, 0),
            ]
        ),
        ("cmpxchg ptr %a, i8 6, i8 9 monotonic monotonic", 9),
        ("cmpxchg ptr %a, i8 5, i8 9 monotonic monotonic", 6),
    ],
)
def test_what_an_update_leaves(update, left):
    body = f"%a = alloca i8\nstore i8 6, ptr %a\n%o = {update}\n%r = load i8, ptr %a\nret i8 %r"
    ((behavior,),) = uk.parse(f"define i8 @f() {{\n{body}\n}}").behaviors().values()
    assert behavior.ending.values == (left,)


@pytest.mark.parametrize(
    "line",
    [
        '%r = load atomic volatile i8, ptr %p syncscope("agent") seq_cst, align 1',
        "%s = cmpxchg weak ptr %p, i8 0, i8 1 acq_rel monotonic, align 1",
        "%s = atomicrmw fadd ptr %p, float 1.0 release",
        "fence acquire",
        RELEASE,
    ],
)
def test_they_are_printed_back(line):
    assert line.partition("1.0")[0] in syntax.write(syntax.read(function("f", line)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (ACQUIRE.replace("acquire", "release"), "load cannot be release"),
        (ACQUIRE.replace(", align 1", ""), "must state its alignment"),
        (ADD.replace("add", "fadd"), "fadd cannot take a i8"),
        ("fence monotonic", "a fence cannot be monotonic"),
    ],
)
def test_what_llvm_rejects(line, message):
    with pytest.raises(uk.InvalidProgram, match=message):
        uk.parse(function("f", line))
