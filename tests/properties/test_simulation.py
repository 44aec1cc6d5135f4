"""What a lockstep simulation proves must hold for every set of numbers as an argument."""

from itertools import combinations, product

import pytest

import ukernel
from properties.agreement import added_on, random_pair, undef_pair
from properties.plain_ops import POISON
from ukernel.engines.executable import on_equal_terms, shared_domain
from ukernel.engines.judge.simulation import simulates


def is_simulated(source, target):
    sides = on_equal_terms(*(each._executable(ukernel.Semantics()) for each in (source, target)))
    return simulates(*sides, shared_domain(*sides, None))


def every_input(subject):
    """Above two bits, the only sets are those of one number, of two, and of all."""
    choices = []
    for argument in subject.module.functions[-1].arguments:
        count = 1 << argument.type
        sizes = range(1, count + 1) if count <= 4 else (1, 2, count)
        sets = (frozenset(some) for size in sizes for some in combinations(range(count), size))
        choices.append([POISON, *sets])
    return list(product(*choices))


def confirm_proofs(seeds):
    """Gives the number of pairs that were proved."""
    proved = 0
    for seed in seeds:
        pair = undef_pair(seed) if seed % 2 else random_pair("llvm", seed)
        for source, target in (pair, pair[::-1]):
            if is_simulated(source.program, target.program):
                proved += 1
                inputs = every_input(source)
                for input in inputs[:: 1 + len(inputs) // 300]:
                    assert not added_on(input, source, target), (input, source.text, target.text)
    return proved


def test_the_reference_confirms_each_proof():
    assert confirm_proofs(range(120)) > 20


_LOOP = """br label %a
a:
%s = phi i8 [{}, %0], [%r, %a]
%r = add {} i8 %s, %x
%c = icmp eq i8 %r, 0
br i1 %c, label %b, label %a
b:"""
_INDEXED = """%p = alloca [4 x i8]
store i8 %x, ptr %p
%i = and i8 %y, {}
%j = {} i8 %i to i64
%q = getelementptr i8, ptr %p, i64 %j
%r = load i8, ptr %q"""
_PRINT, _DIVIDE = "call void @print(i8 %x)", "%r = udiv i8 1, %y"
_COMPARED = "%c = icmp {} i8 %x, {}\n%r = zext i1 %c to i8"


@pytest.mark.parametrize(
    ("source", "target", "is_proved"),
    [
        ("%r = add nsw i8 %x, %x", "%r = add i8 %x, %x", True),
        ("%r = add i8 %x, %x", "%r = add nsw i8 %x, %x", False),
        ("%r = mul i8 %x, 2", "%r = add i8 %x, %x", False),
        ("%r = add i8 %x, undef", "%r = add i8 %x, 1", True),
        ("%r = add i8 %x, undef", "%r = add i8 %x, poison", False),
        ("%r = add i8 %x, 1", "%r = add i8 %y, 1", False),
        (_COMPARED.format("sgt", 1), _COMPARED.format("sge", 2), True),
        (_COMPARED.format("sgt", 1), _COMPARED.format("sge", 1), False),
        (
            "%f = freeze i8 %x\n%g = freeze i8 %x\n%r = sub i8 %f, %f",
            "%f = freeze i8 %x\n%g = freeze i8 %x\n%r = sub i8 %f, %g",
            False,
        ),
        (f"{_DIVIDE}\n{_PRINT}", f"{_PRINT}\n{_DIVIDE}", True),
        (f"{_PRINT}\n{_DIVIDE}", f"{_DIVIDE}\n{_PRINT}", False),
        (_LOOP.format(0, "nuw"), _LOOP.format(0, ""), True),
        (_LOOP.format(0, ""), _LOOP.format(0, "nuw"), False),
        (_LOOP.format(0, ""), _LOOP.format(1, ""), False),
        (_INDEXED.format(3, "zext"), _INDEXED.format(3, "sext"), True),
        (_INDEXED.format(-1, "zext"), _INDEXED.format(-1, "sext"), False),
        (_INDEXED.format(3, "zext"), _INDEXED.format(1, "zext"), False),
    ],
)
def test_proofs_and_near_misses(source, target, is_proved):
    functions = (
        f"define i8 @{name}(i8 %x, i8 %y) {{\n{body}\nret i8 %r\n}}\n"
        for name, body in (("src", source), ("tgt", target))
    )
    program = ukernel.parse("".join(functions) + "declare void @print(i8)")
    assert is_simulated(program["src"], program["tgt"]) == is_proved
