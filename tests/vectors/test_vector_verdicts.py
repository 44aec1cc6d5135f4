"""Verdicts on what MLIR's own passes, and ours, do to vector ops."""

import pytest

import ukernel
from tools import tool
from vector_programs import function

V, W, ON = "vector<3xi2>", "vector<2x2xi2>", "%on: <3b>"
READ = "vector.transfer_read {}, %a : tensor<4xi2>, " + V
START = "%c0 = arith.constant 0 : index; %c1 = arith.constant 1 : index;"


def masked_twice(kind, lanes, element):
    vector, mask = f"vector<{lanes}x{element}>", f"<{lanes}b>"
    reduction = f"vector.reduction <{kind}>, %v : {vector} into {element}"
    body = f"%r = {reduction}; %r1 = vector.mask %on {{ {reduction} }} : {mask} -> {element}"
    return ukernel.parse(function(f"%v: {vector}, %on: {mask}", body, f"{element}, {element}"))


@pytest.mark.parametrize("kind", ["add", "maxnumf", "maximumf"])
def test_the_real_cse_loses_the_mask_of_a_reduction_of_sixteen_floats(kind):
    program = masked_twice(kind, 16, "f32")
    after = program.apply_tool(f"{tool('mlir-opt')} --cse")
    assert after.text.count("vector.reduction") == 1
    assert ukernel.check(program, after).verdict == "wrong"


@pytest.mark.parametrize(
    ("traits", "reductions", "verdict"),
    [("default", 2, "refines"), ("vector.mask=not-isolated", 1, "wrong")],
)
def test_our_cse_is_right_as_long_as_a_mask_is_isolated(traits, reductions, verdict):
    program = masked_twice("add", 3, "i2")
    after = program.apply("cse", traits=traits)
    assert after.text.count("vector.reduction") == reductions
    assert ukernel.check(program, after).verdict == verdict


# Each has something that the canonicalizer rewrites.
FOLDED = {
    "extract of broadcast": (
        "%a: i2, %i: index",
        f"%v = vector.broadcast %a : i2 to {V}; %r = vector.extract %v[%i] : i2 from {V}",
        "i2",
    ),
    "constant position": (
        f"%a: i2, %w: {W}",
        f"""{START} %neg = arith.constant -1 : index
        %new = vector.insert %a, %w[%c1, 0] : i2 into {W}
        %r = vector.extract %new[1, %c0] : i2 from {W}
        %r1 = vector.insert %a, %w[%neg, 0] : i2 into {W}""",
        f"i2, {W}",
    ),
    "two transpositions": (
        f"%w: {W}",
        f"""%t = vector.transpose %w, [1, 0] : {W} to {W}
        %r = vector.transpose %t, [1, 0] : {W} to {W}""",
        W,
    ),
    "elements put back": (
        f"%v: {V}",
        f"""%e:3 = vector.to_elements %v : {V}
        %r = vector.from_elements %e#0, %e#1, %e#2 : {V}""",
        V,
    ),
    "shuffle of poison": (
        f"%v: {V}",
        f"""%p = ub.poison : {V}; %k = arith.constant dense<[0, 1, -1]> : {V}
        %r = vector.shuffle %k, %p [2, 4, -1] : {V}, {V}""",
        V,
    ),
    "full mask": (
        f"%v: {V}",
        f"""%n = arith.constant 7 : index; %on = vector.create_mask %n : <3b>
        %r = vector.mask %on {{ vector.reduction <minsi>, %v : {V} into i2 }} : <3b> -> i2""",
        "i2",
    ),
    "empty mask": (
        f"%v: {V}, %u: {V}, {ON}",
        f"%r = vector.mask %on, %u {{ vector.yield %v : {V} }} : <3b> -> {V}",
        V,
    ),
    "one masked lane and a start": (
        "%v: vector<1xi2>, %a: i2, %on: <1b>",
        """%r = vector.mask %on { vector.reduction <mul>, %v, %a : vector<1xi2> into i2 }
        : <1b> -> i2""",
        "i2",
    ),
    "read after write": (
        f"%v: {V}, %a: i2",
        f"""{START} %t = tensor.empty() : tensor<4xi2>
        %new = vector.transfer_write %v, %t[%c1] : {V}, tensor<4xi2>
        %r = {READ.format("%new[%c1]")}""",
        V,
    ),
    "read before the beginning": (
        "%a: i2",
        f"""%neg = arith.constant -1 : index; %t = tensor.splat %a : tensor<4xi2>
        %r = {READ.format("%t[%neg]")}""",
        V,
    ),
    "constant masks on memory": (
        f"%v: {V}, %u: {V}",
        f"""{START} %m = memref.alloca() : memref<4xi2>
        %all = vector.constant_mask [3] : <3b>; %none = vector.constant_mask [0] : <3b>
        vector.maskedstore %m[%c1], %all, %v : memref<4xi2>, <3b>, {V}
        vector.maskedstore %m[%c0], %none, %u : memref<4xi2>, <3b>, {V}
        %r = vector.maskedload %m[%c1], %all, %u : memref<4xi2>, <3b>, {V} into {V}""",
        V,
    ),
}


def canonicalized(arguments, body, results):
    program = ukernel.parse(function(arguments, body, results))
    command = tool("mlir-opt")
    after = program.apply_tool(f"{command} --canonicalize")
    assert after.text != program.apply_tool(command).text
    return ukernel.check(program, after)


@pytest.mark.parametrize("case", FOLDED.values(), ids=FOLDED)
def test_what_mlir_canonicalizes_refines(case):
    assert canonicalized(*case).verdict == "refines"


@pytest.mark.parametrize(
    ("arguments", "body", "result", "reason"),
    [
        ("%v: vector<1xf16>", "vector.reduction <add>, %v : vector<1xf16> into f16", "f16", "-0.0"),
        (
            "%v: <1>, %on: <1b>",
            "vector.mask %on { vector.reduction <add>, %v : <1> into i8 } : <1b> -> i8",
            "i8",
            "is off",
        ),
        ("%v: <1>, %u: <1>", "vector.multi_reduction <add>, %v, %u [] : <1> to <1>", "<1>", "[]"),
    ],
)
def test_no_verdict_where_mlir_folds_and_lowers_differently(arguments, body, result, reason):
    report = canonicalized(arguments, f"%r = {body}", result)
    assert report.verdict == "unknown"
    assert reason in report.reason


@pytest.mark.parametrize(
    ("padding", "verdict"), [("arith.constant 1", "unknown"), ("ub.poison", "refines")]
)
def test_a_masked_read_of_what_was_just_written_may_lose_its_padding(padding, verdict):
    body = f"""{START} %t = tensor.empty() : tensor<4xi2>; %a = {padding} : i2
        %new = vector.transfer_write %v, %t[%c1] : {V}, tensor<4xi2>
        %r = vector.mask %on {{ {READ.format("%new[%c1]")} }} : <3b> -> {V}"""
    assert canonicalized(f"%v: {V}, {ON}", body, V).verdict == verdict


@pytest.mark.parametrize("engine", ["enumerate", "solve"])
def test_an_undefined_position_names_no_other_lane(engine):
    """The position is 0 or 2, so the lane between them is never taken."""
    source = f"""%u = llvm.mlir.undef : i64; %two = arith.constant 2 : i64
        %even = arith.andi %u, %two : i64; %i = arith.index_cast %even : i64 to index
        %r = vector.extract %v[%i] : i2 from {V}"""
    verdicts = []
    for lane in range(3):
        target = f"%r = vector.extract %v[{lane}] : i2 from {V}"
        pair = [ukernel.parse(function(f"%v: {V}", body, "i2")) for body in (source, target)]
        verdicts.append(ukernel.check(*pair, engine=engine).verdict)
    # The enumerator cannot try every pick of an undefined i64.
    assert verdicts == (["refines", "wrong", "refines"] if engine == "solve" else ["unknown"] * 3)


def test_a_trace_shows_what_a_mask_gives_and_the_ub_inside_one():
    body = """%c4 = arith.constant 4 : index; %m = memref.alloca() : memref<4xi8>
        %v = arith.constant dense<[5, 6, 7]> : <3>; %on = vector.constant_mask [2] : <3b>
        %r = vector.mask %on { vector.reduction <add>, %v : <3> into i8 } : <3b> -> i8
        vector.mask %on { vector.transfer_write %v, %m[%c4] {in_bounds = [true]}
          : <3>, memref<4xi8> } : <3b>"""
    lines = repr(ukernel.parse(function("", body, "i8")).trace(())).splitlines()
    assert next(line for line in lines if "vector.reduction" in line).endswith("%r = 11")
    assert "out of bounds" in next(line for line in lines if "vector.transfer_write" in line)
