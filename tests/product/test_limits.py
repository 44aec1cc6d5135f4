"""Work is counted before it is done, so that no program takes minutes or gigabytes."""

import pytest
import z3

import ukernel
from product.programs import function, pair, why_unknown
from ukernel.engines.budget import Budget, Meter, allowance, attempt
from ukernel.engines.solver.circuits import Circuits
from ukernel.engines.solver.oracle import Undecided, consult


def _floats(op, x, y):
    x, y = (z3.fpBVToFP(each, z3.Float32()) for each in (x, y))
    return z3.fpToIEEEBV(op(z3.RNE(), x, y))


@pytest.mark.parametrize(
    "op",
    [
        lambda x, y: x + y,
        lambda x, y: x << y,
        lambda x, y: x * y,
        lambda x, y: x * 1000 + y,
        lambda x, y: z3.URem(x, y),
        lambda x, y: x / 7 + y,
        lambda x, y: _floats(z3.fpAdd, x, y),
        lambda x, y: _floats(z3.fpMul, x, y),
        lambda x, y: _floats(z3.fpDiv, x, y),
    ],
)
def test_the_estimate_of_a_circuit_is_near_its_real_size(op):
    x, y, z = z3.BitVecs("x y z", 32)
    formula = z3.simplify(op(x, y) == z)
    blasted = z3.Then("simplify", "fpa2bv", "simplify", "bit-blast")(formula)
    real = z3.Probe("num-exprs")(blasted[0])
    assert real / 5 < Circuits(formula.ctx).gates_in(formula) < real * 2


def test_a_shared_term_is_counted_once():
    x, y = z3.BitVecs("x y", 64)
    gates_in = Circuits(x.ctx).gates_in
    assert gates_in(z3.And(x * y > 1, x * y < 9)) < 1.1 * gates_in(x * y > 1)


def test_a_circuit_that_would_fill_the_memory_is_not_built():
    def ask(oracle):
        x, y = oracle.variable(2048), oracle.variable(2048)
        with pytest.raises(Undecided):
            oracle.model(z3.URem(x, y) == 77, x * y == 78, x > y)
        return oracle.meter.left

    assert consult(Budget().solving, ask) > Budget().solving / 2


def test_what_rewriting_settles_needs_no_circuit():
    def ask(oracle):
        x, y, z = (oracle.variable(2048) for _ in range(3))
        return oracle.model(y == z, z3.UDiv(x, y) != z3.UDiv(x, z)) is None

    assert consult(Budget().solving // 100, ask)


def test_algebra_still_proves_what_is_too_wide_for_a_circuit():
    source = "%q = udiv i1024 %x, %y; %m = mul i1024 %q, %y; %r = sub i1024 %x, %m; ret i1024 %r"
    target = "%r = urem i1024 %x, %y; ret i1024 %r"
    both = pair("i1024 @f(i1024 noundef %x, i1024 noundef %y)", source, target)
    assert ukernel.check(both).verdict == "refines"


def test_attempts_share_an_allowance_and_the_last_still_gets_a_little():
    limits = []
    with allowance(64_000) as whole:
        for _ in range(4):
            with attempt(10**9) as meter:
                limits.append(meter.limit)
                meter.spend(meter.limit)
    assert limits == [54_400, 8_160, 1_224, 1_000]
    assert whole.spent == sum(limits)


def test_overhead_ends_the_job_but_is_not_the_runs_own():
    run = Meter(100, within=Meter(1_000))
    run.spend(10, overhead=500)
    assert run.left == 90
    run.spend(10, overhead=500)
    assert run.left == 0


def test_one_long_block_is_cut_short():
    chain = "".join(f"%v{n + 1} = mul i32 %v{n}, %v{n};" for n in range(200))
    program = function("i32 @f(i32 %v0)", f"{chain} ret i32 %v200")
    assert "ran for longer" in repr(program.behaviors("v0=3", engine="enumerate", effort=1e-5))


@pytest.mark.parametrize("width", [65, 128, 208, 4096])
def test_bits_are_counted_and_reversed_at_any_width(width):
    t, number = f"i{width}", 0b1011 << width // 2 - 1
    expected = {
        f"ctpop.{t}({t} %x)": 3,
        f"ctlz.{t}({t} %x, i1 false)": width - number.bit_length(),
        f"cttz.{t}({t} %x, i1 false)": width // 2 - 1,
        f"bitreverse.{t}({t} %x)": int(f"{number:0{width}b}"[::-1], 2),
    }
    if width % 16 == 0:
        swapped = int.from_bytes(number.to_bytes(width // 8, "big"), "little")
        expected[f"bswap.{t}({t} %x)"] = swapped
    for call, result in expected.items():
        source = f"%x = or {t} {number}, 0; %r = call {t} @llvm.{call}; ret {t} %r"
        assert ukernel.check(pair(f"{t} @f()", source, f"ret {t} {result}")).verdict == "refines"


@pytest.mark.parametrize(("type", "count"), [("ptr", 20), ("i32", 50)])
def test_a_report_on_many_arguments_shows_a_small_table(type, count):
    arguments = ", ".join(f"{type} %a{n}" for n in range(count))
    report = ukernel.check(pair(f"i1 @f({arguments})", "ret i1 0", "ret i1 1"))
    assert repr(report).startswith("Wrong.")
    assert report._comparison.surveys[0].shown.size <= 10_000


def test_a_hidden_float_op_is_one_value_only_on_the_same_operands():
    def doubled(operands, way):
        return f"%a = frem double {operands}; %r = {way}; %c = fcmp ogt double %r, 1.0; ret i1 %c"

    signature = "i1 @f(double noundef %x, double noundef %y)"
    source = doubled("%x, %y", "fmul double %a, 2.0")
    other = doubled("%y, %x", "fmul double %a, 2.0")
    tested = "%a = frem double %x, %y; %c = fcmp ogt double %a, 1.0; ret i1 %c"
    turned = tested.replace("ogt double %a, 1.0", "olt double 1.0, %a")
    assert ukernel.check(pair(signature, tested, turned), engine="solve").verdict == "refines"
    assert ukernel.check(pair(signature, source, other), engine="solve").verdict != "refines"


def test_a_vast_load_is_not_begun():
    load = "%v = load [4000 x i32], ptr %p; %a = extractvalue [4000 x i32] %v, 7;"
    ways = (f"{load} %r = {op}; ret i32 %r" for op in ("mul i32 %a, 2", "shl i32 %a, 1"))
    assert "budget" in why_unknown(ukernel.check(pair("i32 @f(ptr %p)", *ways), engine="solve"))


def test_a_product_that_rewriting_removes_is_never_built():
    def ask(oracle):
        x, y = oracle.variable(512), oracle.variable(512)
        # No seeded numbers meet this, and as a circuit it has close to a million gates.
        assert oracle.model((x * y) >> 200 == 123456789) is not None
        return oracle.meter.spent

    assert consult(20_000_000, ask) < 1_000_000
