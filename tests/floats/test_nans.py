"""The bits of a NaN: kept where no arithmetic runs, and a choice where it does."""

import pytest

import ukernel
from product.programs import function, pair, written
from test_floats import NUMBERS, body, check

ENGINES = ["enumerate", "solve"]
BITS = "%b = bitcast T %v to i16"

# On halves. 0xH7D00 is a signaling NaN, and 0xH7F00 is the same one quieted.
REWRITES = [
    ("%x", "fmul T %x, 1.0", "wrong"),
    ("fneg T %x", "fsub T -0.0, %x", "wrong"),
    ("%n = fneg T %x; fneg T %n", "%x", "refines"),
    ("0xH7E00", "0xHFE01", "wrong"),
    ("%c = fcmp uno T %x, 0.0; select i1 %c, T 0xH7E00, T %x", "%x", "wrong"),
    ("%p = alloca T ; store T %x, ptr %p; load T , ptr %p", "%x", "refines"),
    ("fdiv T 0.0, 0.0", "0xHFE00", "refines"),
    ("fdiv T 0.0, 0.0", "0xH7E01", "wrong"),
    ("0xH7E00", "fdiv T 0.0, 0.0", "wrong"),
    ("fadd T 0xH7D00, 0xH7E01", "0xHFD00", "refines"),
    ("fadd T 0xH7D00, 0xH7E01", "0xH7F00", "refines"),
    ("fadd T 0xH7D00, 0xH7E01", "0xH7E01", "refines"),
    ("fadd T 0xH7D00, 0xH7E01", "0xH7F01", "wrong"),
    ("fadd T 0xH7F00, 1.0", "0xH7D00", "wrong"),
    ("fadd T %x, 0xH7E00", "0xH7E00", "refines"),
    ("fdiv T 0.0, 0.0", "fadd T %x, 0xH7E00", "wrong"),
    ("%m = fmul T %x, 2.0; fneg T %m", "fmul T %x, -2.0", "refines"),
    ("%a = @fabs(T %x); fmul T %a, %a", "fmul T %x, %x", "refines"),
    ("%m = fmul T %x, %x; @fabs(T %m)", "fmul T %x, %x", "wrong"),
    ("%w = fpext T %x to float; fptrunc float %w to T ", "%x", "refines"),
    ("%x", "%w = fpext T %x to float; fptrunc float %w to T ", "wrong"),
    ("fptrunc float 0x7FF4000000000000 to T ", "0xH7D00", "refines"),
    ("fptrunc float 0x7FF0000020000000 to T ", "0xH7C00", "wrong"),
    ("@canonicalize(T %x)", "%x", "wrong"),
    ("@canonicalize(T 0xH7D00)", "0xH7F00", "refines"),
    ("fmul T %x, 1.0", "@canonicalize(T %x)", "refines"),
    # The smaller of two
    ("@minnum(T 0.0, T -0.0)", "0.0", "wrong"),
    ("-0.0", "@minnum(T 0.0, T -0.0)", "refines"),
    ("0.0", "@maxnum(T -0.0, T 0.0)", "refines"),
    ("call nsz T @llvm.minnum(T 0.0, T -0.0)", "0.0", "refines"),
    ("@minnum(T 0xH7D00, T 1.0)", "0xH7F00", "refines"),
    ("@minnum(T 0xH7D00, T 1.0)", "1.0", "refines"),
    ("1.0", "@maxnum(T 1.0, T 0xH7D00)", "wrong"),
    ("1.0", "@maxnum(T 1.0, T 0xH7F00)", "refines"),
    ("1.0", "@maximumnum(T 1.0, T 0xH7D00)", "refines"),
    ("@minnum(T %x, T 0.0)", "@minimumnum(T %x, T 0.0)", "refines"),
    ("@minimumnum(T %x, T 0.0)", "@minnum(T %x, T 0.0)", "wrong"),
    ("@maxnum(T %x, T %x)", "%x", "refines"),
    ("call nnan T @llvm.minimum(T %x, T 0.0)", "call nnan T @llvm.minnum(T %x, T 0.0)", "refines"),
    ("@vector.reduce.fminimum(<2 x half> <T 0xH7E00, T 1.0>)", "0xHFE00", "refines"),
    ("-0.0", "@vector.reduce.fmin(<2 x half> <T 0.0, T -0.0>)", "refines"),
]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("source", "target", "verdict"), REWRITES)
def test_rewrites(source, target, verdict, engine):
    sides = (body(text.replace("@llvm.", "#"), "half") for text in (source, target))
    program = pair("half @f(half %x)", *(side.replace("#", "@llvm.") for side in sides))
    assert ukernel.check(program, engine=engine, inputs=NUMBERS).verdict == verdict


@pytest.mark.parametrize("engine", ENGINES)
def test_a_computed_nan_is_one_value_for_all_its_uses(engine):
    once = f"%v = fmul T %x, 1.0; {BITS}; xor i16 %b, %b"
    twice = f"%v = fmul T %x, 1.0; {BITS}; %w = fmul T %x, 1.0; %c = bitcast T %w to i16; "
    options = {"result": "i16", "engine": engine, "inputs": "x=any"}
    assert check("0", once, "half", **options).verdict == "refines"
    assert check(once, twice + "xor i16 %b, %c", "half", **options).verdict == "wrong"
    defined = pair("noundef half @f()", "%v = fdiv half 0.0, 0.0; ret half %v", "ret half 1.0")
    assert ukernel.check(defined, engine=engine).verdict == "wrong"


@pytest.mark.parametrize("engine", ENGINES)
def test_the_nans_of_a_product(engine):
    product = function("half @f(half %x)", "%r = fmul half %x, 2.0; ret half %r")
    (behaviors,) = product.behaviors("x=nan:0x7d00", engine=engine).values()
    found = {int(behavior.ending.values[0]) for behavior in behaviors}
    assert found == {sign | size for sign in (0, 0x8000) for size in (0x7D00, 0x7E00, 0x7F00)}


@pytest.mark.parametrize("type", ["half", "float"])
def test_each_use_of_an_undefined_result_may_have_a_nan_of_its_own(type):
    uses = f"call void @use({type} V); call void @use({type} V); ret void"
    source = f"%r = fmul {type} %x, 1.0; " + uses.replace("V", "%r")
    sides = {"src": source, "tgt": uses.replace("V", "%x")}
    text = f"declare void @use({type})\n" + "".join(
        f"define void @{name}({type} %x) {{\n" + lines.replace("; ", "\n") + "\n}\n"
        for name, lines in sides.items()
    )
    assert ukernel.check(ukernel.parse(text)).verdict == "refines"


@pytest.mark.parametrize(
    ("type", "source", "target", "verdict"),
    [
        ("<8 x float>", "%n = fneg T %y; fadd T %x, %n", "fsub T %x, %y", "refines"),
        ("<8 x float>", "fmul T %x, splat (float 1.0)", "%x", "refines"),
        ("<8 x float>", "%x", "fmul T %x, splat (float 1.0)", "wrong"),
    ],
)
def test_many_nans_at_once(type, source, target, verdict):
    assert check(source, target, type, "xy", inputs=NUMBERS).verdict == verdict


def test_a_fault_on_a_nan_is_found_in_tensors_of_any_size():
    type = "tensor<?x?xf32>"
    tails = {"src": "arith.minimumf %x, %y", "tgt": "arith.minimumf %x, %n"}
    text = "".join(
        f"""func.func @{name}(%x: {type}, %y: {type}) -> {type} {{
          %is_nan = arith.cmpf uno, %y, %y : {type}
          %n = arith.select %is_nan, %x, %y : tensor<?x?xi1>, {type}
          %r = {tail} : {type}
          return %r : {type}
        }}"""
        for name, tail in tails.items()
    )
    assert ukernel.check(ukernel.parse(text)).verdict == "wrong"


@pytest.mark.parametrize(("classes", "found"), [(1, "true"), (2, "false")])
def test_a_class_test_tells_signaling_from_quiet(classes, found):
    line = f"%r = call i1 @llvm.is.fpclass.f16(half 0xH7D00, i32 {classes}); ret i1 %r"
    assert written(function("i1 @f()", line).behaviors()[()]) == {f"returns {found}"}


@pytest.mark.parametrize(("excluded", "verdict"), [("snan", "refines"), ("qnan", "wrong")])
def test_nofpclass_tells_signaling_from_quiet(excluded, verdict):
    ops = "minimumnum", "minnum"
    sides = (f"%r = call half @llvm.{op}.f16(half %x, half 1.0); ret half %r" for op in ops)
    program = pair(f"half @f(half noundef nofpclass({excluded}) %x)", *sides)
    assert ukernel.check(program).verdict == verdict


@pytest.mark.parametrize("engine", ["auto", "solve"])
@pytest.mark.parametrize(
    ("triple", "operand", "result", "verdict"),
    [
        ("x86_64-unknown-linux", "0xH7E01", "0xH7FFF", "wrong"),
        ("sparcv9-sun-solaris", "0xH7E00", "0xH7FFF", "refines"),
        ("wasm32-unknown-unknown", "0xH7E00", "0xH7E55", "wrong"),
        ("wasm32-unknown-unknown", "0xH7E01", "0xH7E55", "refines"),
    ],
)
def test_some_targets_have_extra_payloads(triple, operand, result, verdict, engine):
    text = f"""target triple = "{triple}"
        define half @src() {{
          %r = fadd half {operand}, 1.0
          ret half %r
        }}
        define half @tgt() {{
          ret half {result}
        }}"""
    assert ukernel.check(ukernel.parse(text), engine=engine).verdict == verdict


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        ("arith.mulf %x, %one : f16", "arith.select %true, %x, %one : f16", "refines"),
        ("arith.negf %x : f16", "arith.subf %minus, %x : f16", "wrong"),
        ("arith.minnumf %zero, %minus : f16", "arith.addf %zero, %zero : f16", "refines"),
        ("llvm.intr.minnum(%zero, %minus) : (f16, f16) -> f16", "math.absf %zero : f16", "wrong"),
        ("math.absf %one : f16", "arith.maxnumf %one, %signaling : f16", "refines"),
        ("arith.minimumf %x, %one : f16", "arith.minimumf %one, %x : f16", "refines"),
    ],
)
def test_mlir(source, target, verdict):
    constants = {"zero": "0.0", "minus": "-0.0", "one": "1.0", "signaling": "0x7D00"}
    lines = "".join(f"%{name} = arith.constant {n} : f16\n" for name, n in constants.items())
    text = "".join(
        f"func.func @{name}(%x: f16) -> f16 {{\n%true = arith.constant true\n{lines}"
        f"%r = {op}\nreturn %r : f16\n}}\n"
        for name, op in (("src", source), ("tgt", target))
    )
    assert ukernel.check(ukernel.parse(text)).verdict == verdict
