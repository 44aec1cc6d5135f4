"""Each op on poison, undef and partly undefined values, and no op without a test."""

from itertools import combinations, product
from random import Random

import pytest

import ukernel
from properties.agreement import plain, random_pair, spelled
from properties.op_cases import CASES, DISTINCT_CASES, INDEX_CASTS, boundary_values, index_cast
from properties.plain_ops import POISON, UB, on_numbers, on_sets
from properties.reference import field_of
from properties.spellings import arity, gives_two
from ukernel.ir.registry import Language, definitions, dialect_of

# The ops on whole values that no random program holds. Each program returns 42.
EXAMPLES = [
    """
    define i8 @f() {
      %field = extractvalue { i1, { i8, i8 } } { i1 poison, { i8, i8 } { i8 undef, i8 42 } }, 1, 1
      %hinted = call i8 @llvm.expect.i8(i8 %field, i8 7)
      ret i8 %hinted
    }""",
    """
    func.func @f() -> index {
      %no = index.bool.constant false
      %bits = index.sizeof
      %less = index.constant -22
      %sum = index.add %bits, %less
      %chosen = arith.select %no, %bits, %sum : index
      return %chosen : index
    }""",
    """
    llvm.func @second(%pair: !llvm.struct<(i8, i8)>) -> i8 {
      %field = llvm.extractvalue %pair[1] : !llvm.struct<(i8, i8)>
      llvm.return %field : i8
    }
    llvm.func @f() -> i8 {
      %no = llvm.mlir.zero : i1
      %answer = llvm.mlir.constant(42 : i8) : i8
      %poison = llvm.mlir.poison : i8
      %empty = llvm.mlir.poison : !llvm.struct<(i8, i8)>
      %chosen = llvm.select %no, %poison, %answer : i1, i8
      %pair = llvm.insertvalue %chosen, %empty[1] : !llvm.struct<(i8, i8)>
      %field = llvm.call @second(%pair) : (!llvm.struct<(i8, i8)>) -> i8
      %hinted = llvm.intr.expect %field, %answer : i8
      llvm.cond_br %no, ^never, ^choose
    ^choose:
      llvm.switch %hinted : i8, ^never [7: ^never, 42: ^pass]
    ^pass:
      llvm.br ^end(%hinted : i8)
    ^end(%result: i8):
      llvm.return %result : i8
    ^never:
      llvm.unreachable
    }""",
]


def values_of(width):
    """Every value up to 2 bits. Beyond: poison, boundary numbers and a few sets of them."""
    numbers = boundary_values(width)
    if width <= 2:
        sets = [some for size in range(1, 5) for some in combinations(numbers, size)]
    else:
        sets = [*combinations(numbers, 1), numbers, numbers[:2], numbers[1:], numbers[-2:]]
    return [*map(frozenset, sets), POISON]


def expected(case, width, input):
    image = on_sets(case.op, case.flags, width, case.result_width(width), input)
    if image == UB:
        return UB
    if not gives_two(case.op):
        return [image]
    return [POISON] * 2 if image == POISON else [field_of(image, 0), field_of(image, 1)]


def only_outcome(behaviors):
    (behavior,) = behaviors
    if isinstance(behavior.ending, ukernel.UndefinedBehavior):
        return UB
    values = behavior.ending.values
    return list(map(plain, values[0] if isinstance(values[0], tuple) else values))


@pytest.mark.parametrize("case", DISTINCT_CASES, ids=str)
def test_the_enumerator_lifts_an_op_to_sets(case):
    random = Random(str(case))
    for width in filter(
        case.takes, [1, 2, 3, random.choice([16, 32, 64]), random.choice([65, 128])]
    ):
        values = values_of(width)
        most = 16 if width <= 2 and arity(case.op) < 3 else 7
        chosen = {
            name: spelled(random.sample(values, min(most, len(values))))
            for name in "abc"[: arity(case.op)]
        }
        behaviors = case.program(width).behaviors(chosen, engine="enumerate")
        for input, found in behaviors.items():
            assert only_outcome(found) == expected(case, width, list(map(plain, input.values())))


@pytest.mark.parametrize("case", DISTINCT_CASES, ids=str)
def test_the_solver_lifts_an_op_to_sets(case):
    random, width = Random(str(case)), 16 if case.op == "bswap" else 3
    behaviors = case.program(width).behaviors(engine="solve")
    for _ in range(4):
        input = random.choices(values_of(width)[-8:], k=arity(case.op))
        assert only_outcome(behaviors[spelled(input)]) == expected(case, width, input), input


@pytest.mark.parametrize(("spelling", "op"), INDEX_CASTS.items())
def test_an_index_has_64_bits(spelling, op):
    for width, is_to_index in product([1, 8, 33, 64, 65, 128], [False, True]):
        before, after = (width, 64) if is_to_index else (64, width)
        types = (f"i{width}", "index") if is_to_index else ("index", f"i{width}")
        behaviors = index_cast(spelling, *types).behaviors({"a": boundary_values(before)})
        for input, found in behaviors.items():
            number = on_numbers(op, (), before, after, [int(input["a"])])
            assert only_outcome(found) == [{number}]


@pytest.mark.parametrize(("text", "engine"), list(product(EXAMPLES, ["enumerate", "solve"])))
def test_ops_on_whole_values(text, engine):
    assert only_outcome(ukernel.parse(text).behaviors(engine=engine)[()]) == [{42}]


def is_on_scalar_integers(definition):
    """The other ops are held to lli, mlir-runner, or references of their own."""
    files = "arithmetic bitwise casts comparisons control overflow structured whole_values"
    dialects = "llvm-ir arith cf func index llvm scf ub"
    file = definition.meaning.function.__module__.rpartition(".")[2]
    return file in files.split() and dialect_of(definition).name in dialects.split()


def test_every_integer_op_and_flag_has_a_reference():
    programs = [
        *(case.program(64) for case in CASES),
        *(index_cast(spelling, "i8", "index") for spelling in INDEX_CASTS),
        *map(ukernel.parse, EXAMPLES),
        *(random_pair(*case)[0].program for case in product(["llvm", "mlir"], range(120))),
    ]
    functions = [f for program in programs for f in program._module.functions.values()]
    ops = [op for function in functions for op in function.body.walk()]
    for op in ops:
        ops += [value.op for value in op.used_values() if value.is_literal]
    tested = {(op.definition, flag) for op in ops for flag in ["", *op.attributes]}
    missing = [
        f"{spelling} {flag}"
        for language in Language
        for spelling, definition in definitions(language).items()
        for flag in ["", *definition.flags]
        if is_on_scalar_integers(definition) and (definition, flag) not in tested
    ]
    assert not missing
