"""Each op of arith and math on floats gives the bits that it gives under mlir-runner."""

import pytest

import ukernel
from mlir_runner import printed_by_runner

PAIRS = [("2.5", "-0.1"), ("-7.5", "3.0"), ("1.0e-40", "1.0e+38")]
BINARY = "addf subf mulf divf remf minimumf maximumf minnumf maxnumf"
UNARY = "absf floor ceil trunc round roundeven"
# The op, and the type of its result.
LINES = [
    *((f"arith.{name} %a, %b : f32", "f32") for name in BINARY.split()),
    *((f"math.{name} %a : f32", "f32") for name in UNARY.split()),
    *((f"arith.cmpf {name}, %a, %b : f32", "i1") for name in ("olt", "uge", "one", "uno")),
    ("arith.negf %a : f32", "f32"),
    ("math.copysign %a, %b : f32", "f32"),
    ("math.fma %a, %b, %a : f32", "f32"),
    ("math.sqrt %size : f32", "f32"),
    ("arith.extf %a : f32 to f64", "f64"),
    ("arith.truncf %tenth : f64 to f32", "f32"),
    ("arith.fptosi %a : f32 to i32", "i32"),
    ("arith.fptoui %size : f32 to i32", "i32"),
    ("arith.sitofp %bits : i32 to f32", "f32"),
    ("arith.uitofp %bits : i32 to f32", "f32"),
    *((f"math.{name} %bits : i32", "i32") for name in ("absi", "ctpop", "ctlz", "cttz")),
]


def program(a, b):
    steps = "".join(
        f"""
        %r{at} = {line}
        %n{at} = arith.bitcast %r{at} : {type} to i{type[1:]}
        vector.print %n{at} : i{type[1:]}"""
        for at, (line, type) in enumerate(LINES)
    )
    return f"""
      func.func @ops(%a: f32, %b: f32, %tenth: f64) {{
        %size = math.absf %a : f32
        %bits = arith.bitcast %a : f32 to i32 {steps}
        return
      }}
      func.func @main() {{
        %a = arith.constant {a} : f32
        %b = arith.constant {b} : f32
        %tenth = arith.constant 0.1 : f64
        call @ops(%a, %b, %tenth) : (f32, f32, f64) -> ()
        return
      }}"""


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_the_runner_prints_the_same_bits(a, b):
    text = program(a, b)
    pairs = zip(printed_by_runner(text), LINES, strict=True)
    real = [int(number) % (1 << int(type[1:])) for number, (_, type) in pairs]
    for engine in ("enumerate", "solve"):
        (behavior,) = ukernel.parse(text)["main"].behaviors(engine=engine)[()]
        assert [event.arguments[0] for event in behavior.events] == real
