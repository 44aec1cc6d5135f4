"""The limits are as the manual states them, and below them the work is linear."""

import re
import sys
from pathlib import Path

import pytest

import large_programs as large
import ukernel
from ukernel import syntax
from ukernel.engines.judge.closed_world import Judge

PAGE = (Path(__file__).parents[2] / "docs/language.md").read_text("utf-8")
TABLE = PAGE.partition("| What | At most |\n|---|---|\n")[2].partition("\n\n")[0]
LIMITS = {
    what: int(number.replace(",", "")) for what, number in re.findall(r"\| (.*) \| (.*) \|", TABLE)
}


def freezing(type):
    return large.llvm(f"%r = freeze {type} zeroinitializer\nret i2 0")


def poison(type):
    return large.mlir(f"%r = ub.poison : {type}\nreturn %v0 : i2")


def aliases(n):
    chain = "!t0 = i1\n" + large.rows("!t‹N› = !llvm.struct<(!t‹P›)>", n)
    return f"{chain}\n{poison(f'!t{n}')}"


def spirv_type(n):
    types = "%t0 = OpTypeInt 8 0\n" + large.rows("%t‹N› = OpTypeStruct %t‹P›", n)
    return f"{types}\n" + large.spirv(f"%r = OpUndef %t{n}\nOpReturnValue %v0")


def many_spirv_types(n):
    """A struct that is written with n types. Each array in it counts with its element."""
    arrays = "%n‹N› = OpConstant %t0 ‹N›\n%a‹N› = OpTypeArray %t0 %n‹N›"
    fields = large.rows("%a‹N›", (n - 1) // 2, " ") + " %t0" * ((n - 1) % 2)
    struct = f"{large.rows(arrays, n // 2)}\n%t1 = OpTypeStruct {fields}"
    return spirv_type(1).replace("%t1 = OpTypeStruct %t0", struct)


def recursion(n):
    return f"""define i2 @f() {{ %r = call i2 @down(i16 {n - 1}) ret i2 %r }}
    define internal i2 @down(i16 %n) {{
      %done = icmp eq i16 %n, 1
      br i1 %done, label %end, label %again
    again:
      %less = sub i16 %n, 1
      %r = call i2 @down(i16 %less)
      ret i2 %r
    end:
      ret i2 0
    }}"""


def calling_many(n):
    calls = large.rows("call void @g‹N›() willreturn", n)
    return large.rows("declare void @g‹N›()", n) + "\n" + large.llvm(f"{calls}\nret i2 0")


# For each row of the table, in order: the programs of a given size.
AT_SIZE = [
    [lambda n: large.llvm("ret i2 0").ljust(n)],
    [lambda n: freezing(f"i{n}")],
    [lambda n: freezing(f"<{n} x i1>")],
    [lambda n: freezing("{" + ", ".join(["i1"] * n) + "}")],
    [many_spirv_types],
    [
        aliases,
        lambda n: freezing("[1 x " * n + "i1" + "]" * n),
        lambda n: poison("!llvm.array<1 x " * n + "i1" + ">" * n),
        spirv_type,
    ],
    [lambda n: poison(f"vector<{'1x' * n}i1>")],
    [lambda n: large.mlir_deep_regions(n - 1)],
    [large.nested_loops],
    [large.many_arguments],
    [calling_many],
]
CASES = [
    pytest.param(make, limit, id=what)
    for (what, limit), makers in zip(LIMITS.items(), [*AT_SIZE, []], strict=True)
    for make in makers
]


@pytest.mark.parametrize(("make", "limit"), CASES)
def test_a_limit_is_where_the_manual_says(make, limit):
    assert ukernel.parse(make(limit))["f"].behaviors() is not None
    with pytest.raises(ukernel.NotModeled, match=f"{limit:,}|{limit}"):
        ukernel.parse(make(limit + 1))["f"].behaviors()


def test_calls_nest_as_deep_as_the_manual_says():
    *_, limit = LIMITS.values()
    assert ukernel.parse(recursion(limit)).behaviors(engine="enumerate").is_exact
    too_deep = ukernel.parse(recursion(limit + 2)).behaviors(engine="enumerate")
    assert f"more than {limit} deep" in repr(too_deep)


def lines_run(text):
    """The lines of Python that it takes to read, verify and print a text."""
    count = 0

    def note(*_):
        nonlocal count
        count += 1
        return note

    before = sys.gettrace()
    sys.settrace(note)
    try:
        syntax.write(ukernel.parse(text)._module)
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("shape", large.SHAPES)
def test_ten_times_the_text_takes_ten_times_the_work(shape):
    make, size = large.SHAPES[shape], 4 if shape == "mlir_deep_regions" else 25
    syntax.write(ukernel.parse(make(size))._module)  # What is imported must not count.
    assert lines_run(make(10 * size)) < 11 * lines_run(make(size))


@pytest.mark.parametrize("shape", ["diamonds", "chain_of_addresses", "mlir_many_blocks"])
def test_a_chain_longer_than_the_stack_is_checked(shape):
    program = ukernel.parse(large.SHAPES[shape](sys.getrecursionlimit() + 100))
    assert ukernel.check(program, program, inputs="v0=1 c=1").verdict == "refines"


@pytest.mark.parametrize("failure", [MemoryError, RecursionError])
def test_running_out_of_room_is_unknown(failure, monkeypatch):
    def fail(*_):
        raise failure

    program = ukernel.parse(large.long_block(1))
    monkeypatch.setattr(Judge, "decide", fail)
    report = ukernel.check(program, program)
    assert report.verdict == "unknown" and "too large" in report.reason
    monkeypatch.setattr(syntax, "read", fail)
    with pytest.raises(ukernel.NotModeled, match="too large"):
        ukernel.parse(program.text)
