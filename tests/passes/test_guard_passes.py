"""Guards to witnesses, the early schedule, and broadcasts by zero stride."""

import subprocess

import pytest

import ukernel
from tools import tool

ROW, GRID = "memref<2xi2>", "memref<2x2xi2>"
BROADCAST = f"linalg.broadcast ins(%row : {ROW}) outs(%grid : {GRID}) dimensions = [0]"
READ = f"%r = memref.load %grid[%c1, %c0] : {GRID}"


def function(arguments, *lines):
    return ukernel.parse("\n".join([f"func.func @f({arguments}) -> i2 {{", *lines, "}"]))


def guarded(*lines):
    return function(
        "%a: i2, %b: i2, %c: i1",
        "%zero = arith.constant 0 : i2",
        "%one = arith.constant 1 : i2",
        "%a_ok = arith.cmpi ne, %a, %zero : i2",
        "%b_ok = arith.cmpi ne, %b, %zero : i2",
        'cf.assert %a_ok, "a is 0"',
        'cf.assert %b_ok, "b is 0"',
        *lines,
        "return %r : i2",
    )


def broadcasting(*lines, broadcast=BROADCAST):
    return function(
        f"%row: {ROW}, %other: {ROW}, %x: i2, %c: i1",
        "%c0 = arith.constant 0 : index",
        "%c1 = arith.constant 1 : index",
        f"%local = memref.alloca() : {GRID}",
        f"%grid = memref.alloc() : {GRID}",
        broadcast,
        *lines,
        "return %r : i2",
    )


def applied(source, passes):
    """The verdict and the remarks. The real verifier must accept the result too."""
    target = source.apply(passes)
    subprocess.run(
        [tool("mlir-opt", "22")], input=target.text, text=True, check=True, capture_output=True
    )
    said = ". ".join(remark.text for remark in target.remarks)
    return ukernel.check(source, target, inputs="no-poison").verdict, said


@pytest.mark.parametrize(
    ("lines", "placed"),
    [
        (["%r = arith.divui %one, %a : i2"], "%r under %a_ok.holds"),
        (["%r = arith.divui %a, %b : i2"], "%r under %a_ok.holds and %b_ok.holds"),
        (["cf.br ^next", "^next:", "%r = arith.divui %one, %b : i2"], "%r under %b_ok.holds"),
        (
            ["scf.if %c {", "%q = arith.divui %one, %b : i2", "}", "%r = arith.addi %a, %b : i2"],
            "%q under %b_ok.holds",
        ),
        (["%d = arith.extui %c : i1 to i2", "%r = arith.divui %one, %d : i2"], ""),
    ],
)
def test_only_an_unsafe_op_on_a_tested_value_goes_under_the_witness(lines, placed):
    verdict, said = applied(guarded(*lines), "guards-to-witnesses")
    assert (verdict, said.partition(". put ")[2]) == ("refines", placed)


def test_a_witness_lets_an_op_pass_a_check_that_it_does_not_need():
    source = guarded("%r = arith.divui %one, %a : i2")
    for passes, remark in [
        ("advance", "left %r below the cf.assert of line 7"),
        ("guards-to-witnesses,advance", "left %r below %b_ok.holds"),
        ("guards-to-witnesses,advance:witnesses", "moved %r above %b_ok.holds"),
    ]:
        verdict, said = applied(source, passes)
        assert verdict == "refines" and remark in said


def test_to_trust_a_witness_that_does_not_cover_its_op_is_wrong():
    source = guarded("%d = arith.ori %b, %b : i2", "%r = arith.divui %a, %d : i2")
    assert applied(source, "guards-to-witnesses,advance")[0] == "refines"
    assert applied(source, "guards-to-witnesses,advance:witnesses")[0] == "wrong"


@pytest.mark.parametrize(
    "lines",
    [
        [READ],
        [
            f"%v = vector.transfer_read %grid[%c0, %c0], %x : {GRID}, vector<2x2xi2>",
            "%r = vector.extract %v[1, 0] : i2 from vector<2x2xi2>",
        ],
        [READ, f"memref.dealloc %grid : {GRID}"],
        [READ, f"memref.store %x, %row[%c0] : {ROW}"],
        [
            f"memref.copy %grid, %local : {GRID} to {GRID}",
            READ.replace("%grid", "%local"),
        ],
        [
            f"linalg.transpose ins(%grid : {GRID}) outs(%local : {GRID}) permutation = [1, 0]",
            READ.replace("%grid", "%local"),
        ],
    ],
)
@pytest.mark.parametrize("axis", "01")
def test_a_copy_that_is_only_read_becomes_a_view(lines, axis):
    source = broadcasting(*lines, broadcast=BROADCAST.replace("[0]", f"[{axis}]"))
    assert applied(source, "zero-stride") == ("refines", "made %grid a view of %row")


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (f"memref.store %x, %grid[%c0, %c0] : {GRID}", "writes to it"),
        (f"linalg.fill ins(%x : i2) outs(%grid : {GRID})", "writes to it"),
        (f"memref.store %x, %row[%c0] : {ROW}", "may write to %row"),
        (f"scf.if %c {{ memref.store %x, %other[%c0] : {ROW} }}", "may write to %row"),
    ],
)
def test_a_write_to_either_side_tells_a_view_from_a_copy(write, reason):
    source = broadcasting(write, READ)
    verdict, said = applied(source, "zero-stride")
    assert verdict == "refines" and said.startswith("kept") and reason in said
    assert applied(source, "zero-stride:always")[0] == "wrong"


@pytest.mark.parametrize(
    ("broadcast", "reason"),
    [
        (f"{BROADCAST}\n%v = memref.cast %grid : {GRID} to memref<?x2xi2>", "present layout"),
        (f"%early = memref.load %grid[%c0, %c0] : {GRID}\n{BROADCAST}", "does not follow"),
        (f"scf.if %c {{ {BROADCAST} }}", "not allocated in the same block"),
    ],
)
def test_a_copy_stays_where_no_view_could_stand_for_it(broadcast, reason):
    after = broadcasting(READ, broadcast=broadcast).apply("zero-stride:always")
    assert "linalg.broadcast" in after.text and reason in after.remarks[0].text
