"""Programs with vectors print the same numbers here as under mlir-runner."""

import re
from itertools import product

import pytest

import ukernel
from mlir_runner import mlir_opt, printed_by_runner
from ukernel.ir.floats import value_of
from vector_programs import flat, spelled_out

# They are arguments, so that MLIR cannot fold the ops instead of lowering them.
GIVEN = {
    "%v": ("dense<[5, -7, 100, 3]>", "<4>"),
    "%w": ("dense<[[1, 2, 3], [-4, 5, 6]]>", "<2x3>"),
    "%f": ("dense<[1.0e8, 1.5, -1.0e8, -0.25]>", "<4f>"),
    "%on": ("dense<[true, true, false, true]>", "<4b>"),
    "%a": ("-9", "i8"),
    "%x": ("0.5", "f32"),
    "%i": ("1", "index"),
    "%j": ("2", "index"),
}
INTEGER_KINDS = ["add", "mul", "and", "or", "xor", "minui", "maxui", "minsi", "maxsi"]
FLOAT_KINDS = ["add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf"]
MM = "memref<3x4xi8>"
FILL = f"""%c0 = arith.constant 0 : index; %m = memref.alloca() : {MM}
    %all = arith.constant dense<[[10, 11, 12, 13], [20, 21, 22, 23], [30, 31, 32, 33]]> : <3x4>
    vector.transfer_write %all, %m[%c0, %c0] : <3x4>, {MM}"""


def printing(op, type):
    """In a region of its own, so that names can be used again."""
    return f"scf.if %yes {{; {op}; vector.print %r : {type}; }}"


def on_lanes():
    yield "%r = vector.broadcast %v : <4> to <2x4>", "<2x4>"
    yield "%r = vector.shuffle %w, %w [3, 0, 0] : <2x3>, <2x3>", "<3x3>"
    yield "%r = vector.extract %w[1, %j] : i8 from <2x3>", "i8"
    yield "%r = vector.insert %a, %w[0, %i] : i8 into <2x3>", "<2x3>"
    yield "%r = vector.create_mask %i, %j : <2x3b>", "<2x3b>"
    yield "%r = vector.step : vector<3xindex>", "vector<3xindex>"
    yield "%r = vector.interleave %w, %w : <2x3> -> <2x6>", "<2x6>"
    yield "%e, %r = vector.deinterleave %v : <4> -> <2>", "<2>"
    block = "{offsets = [1, 1], sizes = [1, 2], strides = [1, 1]}"
    yield f"%r = vector.extract_strided_slice %w {block} : <2x3> to <1x2>", "<1x2>"
    half = "%h = vector.shuffle %v, %v [3, 2] : <4>, <4>; %r = vector.insert_strided_slice"
    yield half + " %h, %w {offsets = [1, 1], strides = [1]} : <2> into <2x3>", "<2x3>"
    yield "%r = vector.bitcast %v : <4> to vector<2xi16>", "vector<2xi16>"
    cube = """%rows = vector.shuffle %w, %w [0, 1, 1, 1] : <2x3>, <2x3>
        %new = vector.insert %a, %rows[2, 1] : i8 into <4x3>
        %cube = vector.shape_cast %new : <4x3> to <2x2x3>;"""
    yield cube + "%r = vector.transpose %cube, [1, 2, 0] : <2x2x3> to <2x3x2>", "<2x3x2>"
    start = "%s = vector.broadcast %a : i8 to <2>;"
    yield (
        f"{cube}{start}%r = vector.multi_reduction <add>, %cube, %s [0, 2] : <2x2x3> to <2>",
        "<2>",
    )


def reductions():
    cases = [(kind, "%v", ", %a", "<4>", "i8") for kind in INTEGER_KINDS]
    cases += [(kind, "%f", ", %x", "<4f>", "f32") for kind in FLOAT_KINDS]
    for (kind, vector, start, type, element), has_start in product(cases, [False, True]):
        op = f"vector.reduction <{kind}>, {vector}{start * has_start} : {type} into {element}"
        yield f"%r = {op}", element
        yield f"%r = vector.mask %on {{ {op} }} : <4b> -> {element}", element


def on_memory():
    def along(results):
        return f"{{permutation_map = affine_map<(i, j) -> ({results})>}}"

    turned = "%k = vector.create_mask %j, %i : <3x2b>;"
    for op, type in [
        (f"vector.load %m[%i, %j] : {MM}, <2>", "<2>"),
        (f"vector.maskedload %m[%j, %c0], %on, %v : {MM}, <4b>, <4> into <4>", "<4>"),
        (f"vector.transfer_read %m[%j, %j], %a : {MM}, <2x3>", "<2x3>"),
        (f"vector.transfer_read %m[%c0, %i], %a, %on {along('i')} : {MM}, <4>", "<4>"),
        (f"vector.transfer_read %m[%i, %j], %a {along('j, 0, i')} : {MM}, <3x2x3>", "<3x2x3>"),
        (f"vector.transfer_read %m[%i, %i], %a, %k {along('j, i')} : {MM}, <2x3>", "<2x3>"),
        (
            f"vector.mask %on {{ vector.transfer_read %m[%i, %i], %a : {MM}, <4> }} : <4b> -> <4>",
            "<4>",
        ),
    ]:
        yield f"{FILL}; {turned} %r = {op}", type
    for op in [
        f"vector.store %v, %m[%i, %c0] : {MM}, <4>",
        f"vector.maskedstore %m[%i, %c0], %on, %v : {MM}, <4b>, <4>",
        f"vector.transfer_write %w, %m[%j, %j] : <2x3>, {MM}",
        f"vector.transfer_write %w, %m[%i, %i], %k {along('j, i')} : <2x3>, {MM}",
    ]:
        after = f"%r = vector.transfer_read %m[%c0, %c0], %a : {MM}, <3x4>"
        yield f"{FILL}; {turned} {op}; {after}", "<3x4>"


@pytest.mark.parametrize("kind", [on_lanes, reductions, on_memory])
def test_the_numbers_are_those_of_mlir_runner(kind):
    cases = list(kind())
    types = ", ".join(type for _, type in GIVEN.values())
    text = spelled_out(f"""
        func.func @work({", ".join(f"{name}: {type}" for name, (_, type) in GIVEN.items())}) {{
          %yes = arith.constant true; {";".join(printing(*case) for case in cases)}; return
        }}
        func.func @main() {{
          {";".join(f"{name} = arith.constant {n} : {type}" for name, (n, type) in GIVEN.items())}
          call @work({", ".join(GIVEN)}) : ({types}) -> (); return
        }}""")
    lines = printed_by_runner(mlir_opt(text, "--lower-vector-multi-reduction"))
    (behavior,) = ukernel.parse(text).behaviors()[()]
    for (op, type), line, event in zip(cases, lines, behavior.events, strict=True):
        theirs = [float(word) for word in re.findall(r"[^\s(),]+", line)]
        if type == "f32":
            assert theirs == [float(f"{value_of(event.arguments[0], 32):g}")], op
        else:
            assert theirs == [n.signed if n.width > 1 else n for n in flat(event.arguments)], op


def test_the_canonicalizer_really_loses_the_start_of_a_masked_reduction_of_columns_of_one():
    text = spelled_out("""
        func.func @work(%v: <2x1>, %on: <2x1b>) {
          %start = arith.constant dense<9> : <2>
          %r = vector.mask %on {
            vector.multi_reduction <add>, %v, %start [1] : <2x1> to <2>
          } : <2x1b> -> <2>
          vector.print %r : <2>; return
        }
        func.func @main() {
          %v = arith.constant dense<[[1], [2]]> : <2x1>; %on = vector.constant_mask [1, 1] : <2x1b>
          call @work(%v, %on) : (<2x1>, <2x1b>) -> (); return
        }""")
    after = mlir_opt(text, "--canonicalize")
    lowered = mlir_opt(text, "--lower-vector-multi-reduction=lowering-strategy=inner-reduction")
    assert printed_by_runner(lowered) == ["( 10, 9 )"]
    assert printed_by_runner(after) == ["( 10, 2 )"]
    assert ukernel.check(ukernel.parse(text), ukernel.parse(after)).verdict == "wrong"
