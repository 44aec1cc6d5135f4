"""What each op on tensors and memrefs gives, and the cause of each UB, in both engines."""

import re

import pytest

import ukernel
from mlir_oracle import mlir_opt_each
from product.programs import why_unknown
from ukernel.ir.traits import is_speculatable
from ukernel.semantics.behaviors import Aborts, UndefinedBehavior

each_engine = pytest.mark.parametrize("engine", ["enumerate", "solve"])

TYPES = {
    "T": "tensor<4xi8>",
    "TD": "tensor<?xi8>",
    "T2": "tensor<2xi8>",
    "M": "memref<4xi8>",
    "MD": "memref<?xi8>",
    "MS": "memref<?xi8, strided<[?], offset: ?>>",
}
# %t and %m both hold 10, 11, 12 and 13. %c3 is the index 3, %n1 is -1, and %p is poison.
START = """
  %p = ub.poison : index
  %n1 = arith.constant -1 : index
  %x = arith.constant 7 : i8
  %t = arith.constant dense<[10, 11, 12, 13]> : T
  %m = memref.alloc() : M
""" + "".join(
    f"%c{n} = arith.constant {n} : index\n"
    + (f"%e{n} = arith.constant 1{n} : i8 memref.store %e{n}, %m[%c{n}] : M\n" if n < 4 else "")
    for n in range(6)
)


def function(ops, name="f", arguments=""):
    """The ops are parted by semicolons. It returns %r, if they define it."""
    type = "index" if re.search(r"%r = \w+\.dim", ops) else "i8"
    result = "%r" if "%r =" in ops else "%x"
    body = f"{START}{ops.replace(';', chr(10))}\nreturn {result} : {type}"
    text = f"func.func @{name}({arguments}) -> {type} {{{body}\n}}\n"
    return re.sub(r"\b[TM][DS2]?\b", lambda match: TYPES[match[0]], text)


def outcome(ops, **options):
    behaviors = ukernel.parse(function(ops)).behaviors(**options)[()]
    assert behaviors.is_exact
    (behavior,) = behaviors
    return behavior


def slice_of_t(lists):
    return f"%s = tensor.extract_slice %t{lists} : T to TD"


def view_of_m(lists):
    return f"%s = memref.subview %m{lists} : M to MS"


def laid_out(offset, size, stride):
    lists = f"offset: [{offset}], sizes: [{size}], strides: [{stride}]"
    return f"%s = memref.reinterpret_cast %m to {lists} : M to MS"


GROWN = "%g = memref.realloc %m(%c5) : M to MD"
PAIR = "%a = tensor.splat %x[%c2] : TD"
VALUES = [
    ("%r = tensor.extract %t[%c3] : T", "13"),
    ("%e = tensor.empty(%c2) : TD; %r = tensor.extract %e[%c1] : TD", "any i8"),
    ("%e = tensor.empty(%c0) : TD; %r = tensor.dim %e, %c0 : TD", "0"),
    (f"{PAIR}; %r = tensor.extract %a[%c1] : TD", "7"),
    ("%u = tensor.insert %x into %t[%c1] : T; %r = tensor.extract %u[%c1] : T", "7"),
    ("%u = tensor.insert %x into %t[%c1] : T; %r = tensor.extract %t[%c1] : T", "11"),
    *(
        (
            "%q = ub.poison : i8; %u = tensor.from_elements %q, %x : T2;"
            f"%r = tensor.extract %u[{index}] : T2",
            value,
        )
        for index, value in (("%c0", "poison"), ("%c1", "7"))
    ),
    (f"{slice_of_t('[3][%c2][-2]')}; %r = tensor.extract %s[%c1] : TD", "11"),
    (f"{slice_of_t('[%c2][%c5][0]')}; %r = tensor.extract %s[%c4] : TD", "12"),
    (f"{slice_of_t('[%c4][%c0][1]')}; %r = tensor.dim %s, %c0 : TD", "0"),
    (
        f"{PAIR}; %u = tensor.insert_slice %a into %t[1][%c2][2] : TD into T;"
        "%r = tensor.extract %u[%c3] : T",
        "7",
    ),
    (f"{PAIR}; %u = tensor.cast %a : TD to T2; %r = tensor.dim %u, %c0 : T2", "2"),
    ("%a = memref.alloca(%c2) : MD; %r = memref.load %a[%c1] : MD", "any i8"),
    ("%g = memref.realloc %m(%c2) : M to MD; %r = memref.load %g[%c1] : MD", "11"),
    (f"{GROWN}; %r = memref.load %g[%c3] : MD", "13"),
    (f"{GROWN}; %r = memref.load %g[%c4] : MD", "any i8"),
    ("%a = memref.alloca() : M; memref.copy %m, %a : M to M; %r = memref.load %a[%c2] : M", "12"),
    ("memref.copy %m, %m : M to M; %r = memref.load %m[%c2] : M", "12"),
    (
        f"{view_of_m('[%c0][%c2][%c2]')}; %z = memref.subview %m[%c1][%c2][%c2] : M to MS;"
        "memref.copy %s, %z : MS to MS; %r = memref.load %m[%c3] : M",
        "12",
    ),
    (
        f"{view_of_m('[%c1][%c2][%c2]')}; memref.store %x, %s[%c1] : MS;"
        "%r = memref.load %m[%c3] : M",
        "7",
    ),
    (
        f"{laid_out(2, 5, 0)}; memref.store %x, %s[%c0] : MS; %r = memref.load %s[%c4] : MS",
        "7",
    ),
    (f"{laid_out(3, 99, 1)}; %r = memref.load %s[%c0] : MS", "13"),
    (
        "%a = memref.alloc() : memref<3xi8, strided<[0], offset: 2>>;"
        "%s = memref.cast %a : memref<3xi8, strided<[0], offset: 2>> to MS;"
        "memref.store %x, %s[%c0] : MS; %r = memref.load %s[%c2] : MS",
        "7",
    ),
    ("memref.dealloc %m : M; %r = memref.dim %m, %c0 : M", "4"),
    ("%q = ub.poison : MD; %r = memref.dim %q, %c0 : MD", "poison"),
    (
        "%a = memref.alloc() : memref<1000000000xi8>;"
        "memref.store %x, %a[%c1] : memref<1000000000xi8>;"
        "%r = memref.load %a[%c1] : memref<1000000000xi8>",
        "7",
    ),
]
OVERRUNS = [
    ("%r = tensor.extract %t[%c4] : T", "an index of tensor.extract is out of bounds"),
    ("%r = tensor.extract %t[%n1] : T", "an index of tensor.extract is out of bounds"),
    (
        "%u = tensor.insert %x into %t[%c4] : T; %r = tensor.extract %u[%c0] : T",
        "an index of tensor.insert is out of bounds",
    ),
    *(
        (
            f"{slice_of_t(lists)}; %r = tensor.extract %s[%c0] : TD",
            "the slice of tensor.extract_slice is out of bounds",
        )
        for lists in ("[%c3][%c2][1]", "[0][%c2][-1]", "[%n1][%c1][1]")
    ),
    (
        f"{PAIR}; %u = tensor.insert_slice %a into %t[3][%c2][1] : TD into T;"
        "%r = tensor.extract %u[%c0] : T",
        "the slice of tensor.insert_slice is out of bounds",
    ),
    ("%r = memref.load %m[%c4] : M", "an index of memref.load is out of bounds"),
    (
        f"{view_of_m('[%c0][%c2][%c1]')}; %r = memref.load %s[%c2] : MS",
        "an index of memref.load is out of bounds",
    ),
    (
        f"{laid_out(3, 2, 1)}; %r = memref.load %s[%c1] : MS",
        "an index of memref.load is out of bounds",
    ),
    (
        f"{view_of_m('[%c3][%c2][%c1]')}; %r = memref.dim %s, %c0 : MS",
        "the slice of memref.subview is out of bounds",
    ),
]
OTHER_UB = [
    ("%r = tensor.extract %t[%p] : T", "an index of tensor.extract is poison"),
    ("tensor.insert %x into %t[%p] : T", "of tensor.insert is poison"),
    ("tensor.empty(%n1) : TD", "a size is negative"),
    ("tensor.splat %x[%p] : TD", "a size for tensor.splat is poison"),
    ("tensor.dim %t, %c1 : T", "there is no dimension of that number"),
    ("memref.dim %m, %p : M", "the dimension for memref.dim is poison"),
    (f"{PAIR}; tensor.cast %a : TD to T", "a size is not the 4 that tensor.cast claims"),
    (slice_of_t("[0][%n1][1]"), "out of bounds"),
    (slice_of_t("[0][%c1][%p]"), "an operand of tensor.extract_slice is poison"),
    (f"{PAIR}; tensor.insert_slice %a into %t[0][%c3][1] : TD into T", "differ in size"),
    ("memref.store %x, %m[%c4] : M", "an index of memref.store is out of bounds"),
    ("memref.alloc(%n1) : MD", "a size is negative"),
    ("memref.dealloc %m : M; memref.load %m[%c0] : M", "a load from memory that was freed"),
    (f"{GROWN}; memref.store %x, %m[%c0] : M", "a store to memory that was freed"),
    (f"{GROWN}; memref.dealloc %m : M", "a dealloc of memory that was freed already"),
    (f"memref.dealloc %m : M; {GROWN}", "a realloc of memory that was freed already"),
    ("%a = memref.alloca() : M; memref.dealloc %a : M", "a dealloc of stack memory"),
    ("%a = memref.alloca(%c5) : MD; memref.copy %m, %a : M to MD", "two shapes that differ"),
    (f"{laid_out(0, 4, 2)}; memref.cast %s : MS to M", "a stride is not the 1 that"),
    (f"{laid_out(1, 4, 1)}; memref.cast %s : MS to M", "the offset is not the 0 that"),
    (laid_out(0, "%n1", 1), "a size is negative"),
    (laid_out("%p", 1, 1), "an operand of memref.reinterpret_cast is poison"),
    ("%q = ub.poison : M; memref.load %q[%c0] : M", "uses a memref that is poison"),
]


@each_engine
@pytest.mark.parametrize(("ops", "value"), VALUES)
def test_what_an_op_gives(ops, value, engine):
    assert re.match(rf"returns {value}\b", str(outcome(ops, engine=engine)))


@each_engine
@pytest.mark.parametrize(("ops", "cause"), OVERRUNS + OTHER_UB)
def test_each_ub_names_its_cause(ops, cause, engine):
    ending = outcome(ops, engine=engine).ending
    assert isinstance(ending, UndefinedBehavior)
    assert cause in ending.cause.reason


@pytest.mark.parametrize(("ops", "cause"), OVERRUNS)
def test_the_bounds_setting_decides_an_overrun(ops, cause):
    assert outcome(ops, semantics="bounds=abort").ending == Aborts(cause)
    assert str(outcome(ops, semantics="bounds=poison")).startswith("returns poison")


@pytest.mark.parametrize("ops", [ops for ops, value in VALUES if value == "any i8"])
@pytest.mark.parametrize(("choice", "value"), [("poison", "poison"), ("zero", "0")])
def test_the_uninitialized_setting_decides_fresh_elements(ops, choice, value):
    assert str(outcome(ops, semantics=f"uninitialized={choice}")).startswith(f"returns {value}")


@pytest.mark.parametrize("ops", ["memref.alloc(%c5) : MD", GROWN, "tensor.empty(%c5) : TD"])
def test_the_allocation_setting_limits_a_size(ops):
    assert str(outcome(ops, semantics="allocation=5")) == "returns 7"
    assert outcome(ops, semantics="allocation=4").ending == Aborts("out of memory")


@pytest.mark.parametrize(
    ("ops", "reason"),
    [
        (f"{view_of_m('[%c0][%c3][%c1]')}; memref.dealloc %s : MS", "a subview is freed"),
        (
            "memref.reinterpret_cast %m to offset: [0], sizes: [2, %c1], strides: [%c2, 1]"
            " : M to memref<2x?xi8>",
            "strides that leave gaps",
        ),
        (
            "scf.for %i = %c0 to %c2 step %c1 iter_args(%k = %m) -> M {"
            "%a = memref.alloca() : M; scf.yield %a : M }",
            "memref.alloca in an scf.for",
        ),
        ("memref.alloc() : memref<2xi8, strided<[-1]>>", "a negative stride"),
        ("memref.alloc() : memref<4611686018427387904x4xi8>", "larger than any machine"),
    ],
)
def test_what_is_in_doubt_or_too_large_is_unknown(ops, reason):
    report = ukernel.check(ukernel.parse(function("", "src") + function(ops, "tgt")))
    assert report.verdict == "unknown"
    assert reason in report.reason


@each_engine
def test_an_index_may_be_any_argument(engine):
    def pair(stored):
        start = "%i = arith.index_castui %a : i3 to index"
        source = f"{start}; %u = tensor.insert %x into %t[%i] : T; %r = tensor.extract %u[%c2] : T"
        target = f"{start}; memref.store {stored}, %m[%i] : M; %r = memref.load %m[%c2] : M"
        return ukernel.parse(function(source, "src", "%a: i3") + function(target, "tgt", "%a: i3"))

    assert ukernel.check(pair("%x"), engine=engine).verdict == "refines"
    assert ukernel.check(pair("%e0"), engine=engine).counterexample.input["a"] == 2


def test_what_mlir_opt_folds_each_case_to_refines_it():
    texts = [function(ops) for ops, _ in VALUES + OVERRUNS + OTHER_UB]
    pairs = zip(texts, mlir_opt_each(texts, "--canonicalize"), strict=True)
    # Twice, MLIR 22 folds a program with UB to one that its own verifier rejects.
    valid = [(text, folded) for text, folded in pairs if folded]
    assert len(valid) >= len(texts) - 2
    reports = [ukernel.check(ukernel.parse(text), ukernel.parse(folded)) for text, folded in valid]
    # Two folds drop a cast that is false, which is right only if the cast is no assertion.
    unproved = [why_unknown(report) for report in reports if report.verdict != "refines"]
    assert ["false claim of memref.cast" in why for why in unproved] == [True, True]


@pytest.mark.parametrize(
    ("arguments", "ops"),
    [
        ("%a: TD", "%u = tensor.cast %a : TD to T2; %r = tensor.dim %u, %c0 : T2"),
        (
            "%a: T, %i: index",
            "%u = tensor.insert %x into %a[%i] : T; %r = tensor.extract %u[%i] : T",
        ),
        (
            "%a: TD, %b: T2, %i: index",
            "%u = tensor.insert_slice %b into %a[%i][2][%c1] : T2 into TD;"
            "%s = tensor.extract_slice %u[%i][2][%c1] : TD to T2; %r = tensor.extract %s[%c1] : T2",
        ),
        (
            "%a: MD, %b: M, %i: index",
            "%u = memref.cast %b : M to MD; memref.copy %a, %u : MD to MD;"
            "%s = memref.subview %u[%i][%c2][%c1] : MD to MS; %r = memref.load %s[%c1] : MS",
        ),
    ],
)
def test_folding_is_not_wrong_on_any_argument(arguments, ops):
    text = function(ops, arguments=arguments)
    (folded,) = mlir_opt_each([text], "--canonicalize")
    report = ukernel.check(ukernel.parse(text), ukernel.parse(folded), effort=0.1)
    assert report.verdict == "refines"


def subjects(ops):
    ops_in_all = list(ukernel.parse(function(ops))._module.functions["f"].body.walk())
    return ops_in_all[len(re.findall(r"(?:ub|arith|memref)\.", START)) : -1]


@pytest.mark.parametrize(("ops", "cause"), OVERRUNS + OTHER_UB)
def test_an_op_that_has_ub_is_not_speculatable(ops, cause):
    line = outcome(ops).ending.cause.position.line
    (culprit,) = [op for op in subjects(ops) if op.position.line == line]
    assert not is_speculatable(culprit)


def test_constants_can_show_that_an_op_is_speculatable():
    ops = f"""{PAIR}; tensor.empty() : T; tensor.extract %t[%c3] : T; tensor.dim %a, %c0 : TD
        tensor.insert %x into %t[%c0] : T; tensor.cast %t : T to TD; memref.cast %m : M to MS
        %b = tensor.extract_slice %t[%c3][2][-1] : T to T2; {laid_out(0, 9, 0)}
        tensor.insert_slice %b into %t[0][2][3] : T2 into T
        memref.subview %m[%c1][%c3][%c1] : M to MS"""
    assert [is_speculatable(op) for op in subjects(ops)] == [True] * 11
