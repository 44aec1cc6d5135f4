"""What each vector op gives, in both engines, with its poison and the reasons for its UB."""

import pytest

import ukernel
from vector_programs import function, outcome

pytestmark = pytest.mark.parametrize("engine", ["enumerate", "solve"])

# What every case may use. %m and %t hold 10..15, and %mm holds them in two rows.
VALUES = """
%c0 = arith.constant 0 : index; %c1 = arith.constant 1 : index; %c2 = arith.constant 2 : index
%c4 = arith.constant 4 : index; %c6 = arith.constant 6 : index; %neg = arith.constant -1 : index
%pi = ub.poison : index; %p = ub.poison : i8; %a = arith.constant 9 : i8
%v = arith.constant dense<[1, 2, 3, 4]> : <4>; %s = arith.constant dense<[-1, 2, -3, 4]> : <4>
%w = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : <2x3>; %row = arith.constant dense<7> : <3>
%vp = vector.insert %p, %v[1] : i8 into <4>
%on = arith.constant dense<[true, false, true, false]> : <4b>
%off = vector.constant_mask [0] : <4b>
%pb = ub.poison : i1; %onp = vector.insert %pb, %on[3] : i1 into <4b>
%vf = arith.constant dense<[1.0e8, 1.0, -1.0e8, 0x7FC00000]> : <4f>
%three = vector.constant_mask [3] : <4b>; %half = arith.constant 0.5 : f32
"""
MEMORY = """
%six = arith.constant dense<[10, 11, 12, 13, 14, 15]> : <6>
%t = arith.constant dense<[10, 11, 12, 13, 14, 15]> : tensor<6xi8>
%m = memref.alloca() : memref<6xi8>; vector.store %six, %m[%c0] : memref<6xi8>, <6>
%mm = memref.reinterpret_cast %m to offset: [0], sizes: [2, 3], strides: [3, 1]
  : memref<6xi8> to memref<2x3xi8>
"""
M, T, MM = "memref<6xi8>", "tensor<6xi8>", "memref<2x3xi8>"
TURNED = "permutation_map = affine_map<(i, j) -> (j, i)>"


def outcomes(body, type, engine, semantics="default"):
    program = ukernel.parse(function("", VALUES + body, type))
    behaviors = program.behaviors(engine=engine, semantics=semantics)[()]
    assert behaviors.is_exact
    return " | ".join(sorted(outcome(behavior, floats="f" in type) for behavior in behaviors))


@pytest.mark.parametrize(
    ("op", "type", "expected"),
    [
        ("broadcast %a : i8 to <2x2>", "<2x2>", "9 9 9 9"),
        ("broadcast %vp : <4> to <2x4>", "<2x4>", "1 poison 3 4 1 poison 3 4"),
        ("broadcast %a : i8 to vector<i8>", "vector<i8>", "9"),
        ("from_elements %a, %p : <2x1>", "<2x1>", "9 poison"),
        ("step : vector<3xindex>", "vector<3xindex>", "0 1 2"),
        ("shape_cast %w : <2x3> to <3x2>", "<3x2>", "1 2 3 4 5 6"),
        ("transpose %w, [1, 0] : <2x3> to <3x2>", "<3x2>", "1 4 2 5 3 6"),
        ("shuffle %vp, %row [4, -1, 1, 0] : <4>, <3>", "<4>", "7 poison poison 1"),
        ("shuffle %w, %w [3, 0] : <2x3>, <2x3>", "<2x3>", "4 5 6 1 2 3"),
        ("extract %w[1] : <3> from <2x3>", "<3>", "4 5 6"),
        ("extract %w[%c1, 2] : i8 from <2x3>", "i8", "6"),
        ("extract %w[0, %c4] : i8 from <2x3>", "i8", "poison"),
        ("extract %w[%c2] : <3> from <2x3>", "<3>", "poison poison poison"),
        ("extract %vp[%c2] : i8 from <4>", "i8", "3"),
        ("extract %v[-1] : i8 from <4>", "i8", "poison"),
        ("extract %v[%neg] : i8 from <4>", "i8", "poison"),
        ("extract %v[%pi] : i8 from <4>", "i8", "poison"),
        ("extract %v[3] : <1> from <4>", "<1>", "4"),
        ("extractelement %v[%pb : i1] : <4>", "i8", "poison"),
        ("insert %row, %w[%c0] : <3> into <2x3>", "<2x3>", "7 7 7 4 5 6"),
        ("insert %p, %w[1, %c1] : i8 into <2x3>", "<2x3>", "1 2 3 4 poison 6"),
        ("insert %a, %vp[%c1] : i8 into <4>", "<4>", "1 9 3 4"),
        ("insert %a, %row[%c4] : i8 into <3>", "<3>", "poison poison poison"),
        ("insert %a, %row[-1] : i8 into <3>", "<3>", "poison poison poison"),
        ("constant_mask [1, 2] : <2x3b>", "<2x3b>", "1 1 0 0 0 0"),
        ("create_mask %c6, %c1 : <2x3b>", "<2x3b>", "1 0 0 1 0 0"),
        ("create_mask %neg : <2b>", "<2b>", "0 0"),
        ("create_mask %pi : <2b>", "<2b>", "poison poison"),
        ("create_mask %c2 : vector<i1>", "vector<i1>", "1"),
        ("reduction <add>, %v, %a : <4> into i8", "i8", "19"),
        ("reduction <and>, %vp : <4> into i8", "i8", "poison"),
        ("reduction <maxnumf>, %vf : <4f> into f32", "f32", "100000000.0"),
        ("reduction <maximumf>, %vf : <4f> into f32", "f32", "-nan | nan"),
        ("reduction <maxnumf>, %vf fastmath<nnan> : <4f> into f32", "f32", "poison"),
        ("multi_reduction <add>, %w, %row [0] : <2x3> to <3>", "<3>", "12 14 16"),
        ("multi_reduction <maxsi>, %w, %a [1, 0] : <2x3> to i8", "i8", "9"),
        ("mask %on { vector.yield %vp : <4> } : <4b> -> <4>", "<4>", "1 poison 3 4"),
        ("mask %on, %s { vector.yield %vp : <4> } : <4b> -> <4>", "<4>", "1 2 3 4"),
    ],
)
def test_ops_on_lanes(op, type, expected, engine):
    assert outcomes(f"%r = vector.{op}", type, engine) == expected


@pytest.mark.parametrize(
    ("mask", "reduction", "expected"),
    [
        ("on", "<add>, %vp", "4"),
        ("onp", "<add>, %v", "poison"),
        ("on", "<maxsi>, %s", "-1"),
        ("on", "<minui>, %s", "-3"),
        ("off", "<mul>, %v, %a", "9"),
        *[
            ("off", f"<{kind}>, %v", neutral)
            for kind, neutral in {"add": "0", "mul": "1", "and": "-1", "minsi": "127"}.items()
        ],
        # In any other order, 1.0 or 0.5 would survive the rounding.
        ("three", "<add>, %vf, %half", "0.0"),
        ("three", "<minimumf>, %vf", "-100000000.0"),
        ("three", "<maxnumf>, %vf fastmath<nnan,ninf>", "100000000.0"),
        ("off", "<maximumf>, %vf", "-inf"),
        ("off", "<add>, %vf", "0.0"),
    ],
)
def test_lanes_that_are_off_take_no_part_in_a_reduction(mask, reduction, expected, engine):
    vector, type = ("<4f>", "f32") if "%vf" in reduction else ("<4>", "i8")
    inside = f"vector.reduction {reduction} : {vector} into {type}"
    body = f"%r = vector.mask %{mask} {{ {inside} }} : <4b> -> {type}"
    assert outcomes(body, type, engine) == expected


def out_of_bounds(op):
    return f"an index of vector.{op} is out of bounds"


@pytest.mark.parametrize(
    ("op", "type", "expected"),
    [
        (f"load %m[%c2] : {M}, <4>", "<4>", "12 13 14 15"),
        (f"load %mm[%c0, %c1] : {MM}, <2x2>", "<2x2>", "11 12 14 15"),
        (f"load %m[%c4] : {M}, vector<i8>", "vector<i8>", "14"),
        (f"load %m[%c4] : {M}, <4>", "<4>", out_of_bounds("load")),
        (f"load %m[%pi] : {M}, <4>", "<4>", "an index of vector.load is poison"),
        (f"maskedload %m[%c2], %on, %vp : {M}, <4b>, <4> into <4>", "<4>", "12 poison 14 4"),
        (f"maskedload %m[%pi], %off, %v : {M}, <4b>, <4> into <4>", "<4>", "1 2 3 4"),
        (
            f"maskedload %m[%c4], %on, %v : {M}, <4b>, <4> into <4>",
            "<4>",
            out_of_bounds("maskedload"),
        ),
        (
            f"maskedload %m[%c0], %onp, %v : {M}, <4b>, <4> into <4>",
            "<4>",
            "a lane of the mask of vector.maskedload is poison",
        ),
        (f"transfer_read %t[%c4], %a : {T}, <4>", "<4>", "14 15 9 9"),
        (f"transfer_read %m[%c6], %p : {M}, <2>", "<2>", "poison poison"),
        (f"transfer_read %m[%c4], %a, %on : {M}, <4>", "<4>", "14 9 9 9"),
        (f"transfer_read %t[%neg], %a : {T}, <4>", "<4>", out_of_bounds("transfer_read")),
        (f"transfer_read %mm[%c2, %c0], %a : {MM}, <2>", "<2>", out_of_bounds("transfer_read")),
        (
            f"transfer_read %t[%c4], %a {{in_bounds = [true]}} : {T}, <4>",
            "<4>",
            out_of_bounds("transfer_read"),
        ),
        (f"transfer_read %mm[%c0, %c2], %a {{{TURNED}}} : {MM}, <2x3>", "<2x3>", "12 15 9 9 9 9"),
        (
            "transfer_read %m[%c1], %a, %on {permutation_map = affine_map<(i) -> (i, 0)>}"
            f" : {M}, <4x2>",
            "<4x2>",
            "11 11 9 9 13 13 9 9",
        ),
        (
            f"mask %on {{ vector.transfer_read %t[%c0], %a : {T}, <4> }} : <4b> -> <4>",
            "<4>",
            "10 9 12 9",
        ),
        (
            f"mask %on, %v {{ vector.transfer_read %t[%c4], %a : {T}, <4> }} : <4b> -> <4>",
            "<4>",
            "14 2 9 4",
        ),
    ],
)
def test_reads(op, type, expected, engine):
    assert outcomes(f"{MEMORY}%r = vector.{op}", type, engine) == expected


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        (f"store %vp, %m[%c1] : {M}, <4>", "10 1 poison 3 4 15"),
        (f"store %v, %m[%c4] : {M}, <4>", out_of_bounds("store")),
        (f"maskedstore %m[%c2], %on, %vp : {M}, <4b>, <4>", "10 11 1 13 3 15"),
        (f"maskedstore %m[%c6], %off, %v : {M}, <4b>, <4>", "10 11 12 13 14 15"),
        (f"transfer_write %v, %m[%c4] : <4>, {M}", "10 11 12 13 1 2"),
        (f"transfer_write %v, %mm[%c0, %c1] : <4>, {MM}", "10 1 2 13 14 15"),
        (f"transfer_write %w, %mm[%c0, %c0] {{{TURNED}}} : <2x3>, {MM}", "1 4 12 2 5 15"),
        (
            f"transfer_write %v, %m[%c4] {{in_bounds = [true]}} : <4>, {M}",
            out_of_bounds("transfer_write"),
        ),
        (f"mask %on {{ vector.transfer_write %v, %m[%c1] : <4>, {M} }} : <4b>", "10 1 12 3 14 15"),
    ],
)
def test_writes(op, expected, engine):
    body = f"{MEMORY}vector.{op}; %r = vector.load %m[%c0] : {M}, <6>"
    assert outcomes(body, "<6>", engine) == expected


def test_a_write_to_a_tensor_leaves_the_old_one_as_it_was(engine):
    body = f"""{MEMORY}%new = vector.transfer_write %v, %t[%c4] : <4>, {T}
        %r = vector.transfer_read %new[%c4], %a : {T}, <2>
        %r1 = vector.transfer_read %t[%c4], %a : {T}, <2>"""
    assert outcomes(body, "<2>, <2>", engine) == "1 2 14 15"


@pytest.mark.parametrize(
    ("semantics", "expected"),
    [("bounds=poison", "14 15 poison"), ("bounds=abort", f"abort: {out_of_bounds('load')}")],
)
def test_a_lane_out_of_bounds_follows_the_setting(semantics, expected, engine):
    body = f"{MEMORY}%r = vector.load %m[%c4] : {M}, <3>"
    assert outcomes(body, "<3>", engine, semantics) == expected


def test_the_order_of_a_transposition_in_three_dimensions(engine):
    body = """%cube = vector.shape_cast %w : <2x3> to <2x1x3>
        %wide = vector.broadcast %cube : <2x1x3> to <2x2x3>
        %all = vector.transpose %wide, [2, 0, 1] : <2x2x3> to <3x2x2>
        %part = vector.extract %all[2] : <2x2> from <3x2x2>
        %r, %r1, %r2, %r3 = vector.to_elements %part : <2x2>"""
    assert outcomes(body, "i8, i8, i8, i8", engine) == "3 3 6 6"
