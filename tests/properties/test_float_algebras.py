"""Each meaning on floats gives the same on Python ints, NumPy and Z3, and under lli."""

import math
from itertools import product
from random import Random

import numpy as np
import pytest
import z3

from machine_code import printed_by_lli
from properties.test_algebras import TERMS, outcome, raw_outcome
from ukernel.dialects.common import floats
from ukernel.engines.enumerator.algebra import ARRAYS
from ukernel.engines.enumerator.arrays import dtype_for
from ukernel.inputs.arguments import Argument
from ukernel.inputs.choices import chosen_one
from ukernel.ir.floats import FRACTION_BITS, bits_of, infinity, nan, show_float, value_of
from ukernel.ir.types import FloatType
from ukernel.semantics.algebra import INTS
from ukernel.semantics.machine import Formula

pytestmark = pytest.mark.filterwarnings("error")

NAMES = {16: "half", 32: "float", 64: "double"}
INSTRUCTIONS = [floats.add, floats.subtract, floats.multiply, floats.divide, floats.remainder]
INTRINSICS = {
    floats.square_root: 1,
    floats.absolute: 1,
    floats.round_down: 1,
    floats.round_up: 1,
    floats.round_toward_zero: 1,
    floats.round_to_even: 1,
    floats.round_away: 1,
    floats.copy_sign: 2,
    floats.minimum: 2,
    floats.maximum: 2,
    floats.fused_multiply_add: 3,
}


def telling_floats(width):
    digits = FRACTION_BITS[width]
    values = [0.0, 0.1, 0.5, 1, 1.5, 2.5, 3, 127.5, 128, 128.5, 129, 255.5, 256, 65520, 2**digits]
    values += [2**31, 2**63, 2**64, 2**-25, 1 + 2**-11, 1 + 2**-24]
    edges = [bits_of(value, width) for value in values] + [1 << digits, infinity(width), nan(width)]
    near = sorted({max(bits + step, 0) for bits in edges for step in (-1, 0, 1)})
    return near + [bits | 1 << (width - 1) for bits in near]


def float_rows(width, operands):
    random, telling = Random(width), telling_floats(width)
    special = [0, bits_of(1, width), infinity(width), nan(width)]
    special += [bits | 1 << (width - 1) for bits in special]
    draws = [
        lambda: random.choice(telling),
        lambda: random.getrandbits(width),
        lambda: bits_of(random.uniform(-9, 9), width),
    ]
    rows = list(product(telling if operands == 1 else special, repeat=operands))
    return rows + [tuple(draw() for _ in range(operands)) for draw in draws * 60]


def integer_rows(width):
    """Those just beside a tie show any rounding that is done twice."""
    random, top = Random(width), 1 << max(width - 2, 0)
    numbers = [0, 1, 2 * top, 65519, 65520] + [random.getrandbits(width) for _ in range(20)]
    numbers += [top + (top >> digits) + step for digits in (11, 24, 53) for step in (-1, 0, 1)]
    return [(sign * number % (1 << width),) for number in numbers for sign in (1, -1)]


def cases(width):
    """A formula, its operands, and the same in LLVM IR with the type of its result."""
    type = NAMES[width]

    def case(meaning, operands, to, line, result, **attributes):
        formula = Formula(meaning.function, attributes, (width,) * operands, (to,))
        return formula, float_rows(width, operands), line, result

    for meaning in INSTRUCTIONS:
        yield case(meaning, 2, width, f"{meaning.name} {type} %a, %b", type)
    yield case(floats.negate, 1, width, f"fneg {type} %a", type)
    for meaning, operands in INTRINSICS.items():
        name = meaning.name.replace("ftrunc", "trunc")
        arguments = ", ".join(f"{type} %{each}" for each in "abc"[:operands])
        yield case(meaning, operands, width, f"call {type} @llvm.{name}({arguments})", type)
    for name in floats.PREDICATES:
        yield case(floats.compare, 2, 1, f"fcmp {name} {type} %a, %b", "i1", predicate=name)
    for to in NAMES.keys() - {width}:
        meaning = floats.extend if to > width else floats.truncate
        yield case(meaning, 1, to, f"{meaning.name} {type} %a to {NAMES[to]}", NAMES[to])
    for bits in (1, 8, 32, 33, 64, 130):
        for meaning in (floats.to_signed, floats.to_unsigned):
            yield case(meaning, 1, bits, f"{meaning.name} {type} %a to i{bits}", f"i{bits}")
        for meaning in (floats.from_signed, floats.from_unsigned):
            formula = Formula(meaning.function, {}, (bits,), (width,))
            yield formula, integer_rows(bits), f"{meaning.name} i{bits} %n to {type}", type


def on_ints(formula, rows):
    return {row: outcome(*raw_outcome(formula, INTS, row)) for row in rows}


@pytest.mark.parametrize("width", NAMES)
def test_arrays_agree_with_ints(width):
    for formula, rows, line, _ in cases(width):
        dtype = dtype_for(formula.operand_widths[0])
        parts = raw_outcome(formula, ARRAYS, [np.array(c, dtype) for c in zip(*rows, strict=True)])
        assert parts[0][0].dtype == dtype_for(formula.result_widths[0]), line
        found = {
            row: outcome(*([int(column[at]) for column in part] for part in parts))
            for at, row in enumerate(rows)
        }
        assert found == on_ints(formula, rows), line


@pytest.mark.parametrize("width", NAMES)
def test_terms_agree_with_ints(width):
    for formula, rows, line, _ in cases(width):
        widths = formula.operand_widths
        variables = [z3.BitVec(at, bits, TERMS.context) for at, bits in enumerate(widths)]
        parts = raw_outcome(formula, TERMS, variables)
        for row, expected in on_ints(formula, rows).items():
            model = z3.Model(TERMS.context)
            for variable, number in zip(variables, row, strict=True):
                model.update_value(variable, TERMS.constant(number, variable.size()))
            found = outcome(*([model.eval(term).as_long() for term in part] for part in parts))
            assert found == expected, (line, row)


def lli_loop(index, formula, rows, line, result):
    """A function that prints the bits that one line gives for each row."""
    width, to = formula.operand_widths[0], formula.result_widths[0]
    row = f"[{len(rows[0])} x i{width}]"
    table = ", ".join(f"{row} [{', '.join(f'i{width} {n}' for n in each)}]" for each in rows)
    operands = [("n", f"i{width}")] if "%n" in line else [(x, NAMES[width]) for x in "abc"]
    loads = "\n".join(
        f"%p{at} = getelementptr {row}, ptr @rows{index}, i64 %i, i64 {at}\n"
        f"%{name} = load {type}, ptr %p{at}"
        for at, (name, type) in enumerate(operands[: len(rows[0])])
    )
    return f"""
        @rows{index} = global [{len(rows)} x {row}] [{table}]
        define void @f{index}() {{
          entry: br label %loop
          loop: %i = phi i64 [0, %entry], [%next, %loop]
          {loads}
          %r = {line}
          %bits = bitcast {result} %r to i{to}
          %word = {"bitcast" if to == 64 else "zext"} i{to} %bits to i64
          call i32 (ptr, ...) @printf(ptr @format, i64 %word)
          %next = add i64 %i, 1
          %more = icmp ult i64 %next, {len(rows)}
          br i1 %more, label %loop, label %done
          done: ret void
        }}"""


@pytest.mark.parametrize("width", [32, 64])
def test_ints_agree_with_lli(width):
    # Halves and wide integers need a runtime library that lli may lack.
    chosen = [case for case in cases(width) if "i130" not in case[2] and "half" not in case[2]]
    calls = "\n".join(f"call void @f{index}()" for index in range(len(chosen)))
    text = "".join(lli_loop(index, *case) for index, case in enumerate(chosen))
    text += f"""
        @format = constant [6 x i8] c"%llu\\0A\\00"
        declare i32 @printf(ptr, ...)
        define i32 @main() {{ {calls} ret i32 0 }}"""
    printed = map(int, printed_by_lli(text).split())
    for formula, rows, line, result in chosen:
        expected, to = on_ints(formula, rows), formula.result_widths[0]
        for row in rows:
            real = next(printed)
            is_nan = result in NAMES.values() and math.isnan(value_of(real, to))
            if isinstance(expected[row], int) and expected[row] != real:
                assert is_nan and math.isnan(value_of(expected[row], to)), (line, row)


@pytest.mark.parametrize("meaning", [floats.add, floats.fused_multiply_add], ids=lambda m: m.name)
@pytest.mark.parametrize("width", NAMES)
def test_operands_broadcast(meaning, width):
    count = INTRINSICS.get(meaning, 2)
    formula = Formula(meaning.function, {}, (width,) * count, (width,))
    numbers = telling_floats(width)[::17]
    axes = np.ix_(*[np.array(numbers, np.uint64)] * count)
    (result,), _ = formula.evaluate(ARRAYS, [axis.astype(dtype_for(width)) for axis in axes])
    expected = on_ints(formula, product(numbers, repeat=count))
    assert result.ravel().tolist() == list(expected.values())


def test_a_fused_product_is_rounded_once():
    """The sum lies a hair below a tie, which a double cannot tell from the tie."""
    row = [bits_of(value, 32) for value in (1 + 2**-23, 2**-24 * (1 - 2**-23), 1 + 2**-23)]
    columns = [np.array([bits], np.uint32) for bits in row]
    assert INTS.floats.multiply_add(*row, 32) == row[2]
    assert ARRAYS.floats.multiply_add(*columns, 32).tolist() == [row[2]]


@pytest.mark.parametrize(
    ("meaning", "bits", "fitting", "beyond"),
    [
        (floats.to_signed, 8, [127.9, -128.9], [128, -129]),
        (floats.to_unsigned, 8, [255.5, -0.9], [256, -1]),
        (floats.to_signed, 1, [0.9, -1.9], [1, -2]),
        (floats.to_signed, 32, [65504, -65504], []),
    ],
)
def test_a_float_that_does_not_fit_gives_poison(meaning, bits, fitting, beyond):
    formula = Formula(meaning.function, {}, (16,), (bits,))
    for value in [*fitting, *beyond, math.inf, -math.inf, math.nan]:
        (result,), machine = formula.evaluate(INTS, [bits_of(value, 16)])
        assert machine.poison[0][0] == (value not in fitting), value
        assert value not in fitting or result == int(value) % (1 << bits)


@pytest.mark.parametrize("width", NAMES)
def test_a_float_is_shown_in_text_that_reads_back(width):
    for (bits,) in float_rows(width, 1):
        assert chosen_one(Argument("x", FloatType(width), None), show_float(bits, width)) == bits
    texts = ["0.1", "1.5", "-0.0", "100.0", "inf", "-inf", "nan"]
    assert [show_float(bits_of(float(text), width), width) for text in texts] == texts
