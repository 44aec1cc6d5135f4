"""What makes the solver quick on ordinary pairs, and the near misses that it must not prove."""

from itertools import compress, product
from random import Random

import pytest
import z3

import ukernel
from ukernel.engines.solver.cegis import Game
from ukernel.engines.solver.oracle import consult
from ukernel.engines.solver.terms import as_if_else, occurring

WORK = 10**8


def check(signature, source, target, declarations="", **options):
    sides = (
        f"define {signature.replace('@f', name)} {{\n{body.replace(';', chr(10))}\n}}\n"
        for name, body in (("@src", source), ("@tgt", target))
    )
    return ukernel.check(ukernel.parse(declarations + "\n" + "".join(sides)), **options)


@pytest.fixture
def rounds(monkeypatch):
    """The challenges that had to be answered by a new guess."""
    seen, learn = [], Game._learn_from

    def counting(game, win):
        seen.append(None)
        return learn(game, win)

    monkeypatch.setattr(Game, "_learn_from", counting)
    return seen


def test_the_variables_of_a_term_are_found_however_deep_or_many():
    def ask(oracle):
        terms, random = oracle.terms, Random(0)
        variables = [oracle.variable(8) for _ in range(120)]
        f = oracle.function("f", [8], 8)
        for count in (1, 2, 17, 100):
            used = sorted(random.sample(range(120), count))
            own, deep = [variables[at] for at in used], terms.constant(1, 8)
            for variable in own:
                deep = terms.apply(f, [terms.add(deep, variable, 8)])
            flat = terms.any(variable == 3 for variable in own)
            bound = z3.ForAll([other := z3.BitVec("bound", 8, oracle.context)], deep != other)
            for term in (deep, flat, bound):
                assert [each.number for each in occurring(variables, term)] == used
        return [each.number for each in occurring(variables, variables[11])]

    assert consult(WORK, ask) == [11]


def test_a_concatenation_of_choices_is_the_plain_concatenation():
    def ask(oracle):
        terms, merged = oracle.terms, 0
        tests = [terms.is_set(oracle.variable(1)) for _ in range(2)]

        def part(chain):
            term = oracle.variable(4)
            for at in chain:
                term = terms.if_else(tests[at], oracle.variable(4), term)
            return term

        for chains in product([(), (0,), (1,), (0, 1), (1, 1)], repeat=2):
            parts = list(map(part, chains))
            whole = terms.concat_of_choices(parts)
            assert oracle.model(whole != terms.concat(parts)) is None
            merged += as_if_else(whole) is not None
        return merged

    assert consult(WORK, ask) == 10


def test_each_wish_is_kept_that_fits_with_those_before_it():
    def ask(oracle):
        x, random, dropped = oracle.variable(4), Random(0), 0
        for _ in range(12):
            sets = [set(random.sample(range(16), 9)) for _ in range(7)]
            wishes = [oracle.terms.any(x == n for n in sorted(each)) for each in sets]
            left, fits = set(range(1, 16)), []
            for each in sets:
                fits.append(bool(left & each))
                left = left & each or left
            kept = oracle.most_of(wishes, x != 0)
            assert [w.get_id() for w in kept] == [w.get_id() for w in compress(wishes, fits)]
            dropped += fits.count(False)
        return dropped, oracle.most_of(wishes, x != x)

    dropped, of_nothing = consult(WORK, ask)
    assert dropped > 12
    assert of_nothing == []


@pytest.mark.parametrize(("factor", "least"), [(2, 2**31), (3, 1431655766), (1024, 2**22)])
def test_a_counterexample_is_the_least_whether_or_not_it_is_round(factor, least):
    bodies = (f"%r = mul {flag} i32 %x, {factor}; ret i32 %r" for flag in ("", "nuw"))
    report = check("i32 @f(i32 %x, i32 %y)", *bodies)
    assert report.counterexample.input == {"x": least, "y": 0}


@pytest.mark.parametrize(("flag", "verdict"), [("disjoint", "refines"), ("", "wrong")])
def test_many_picks_from_one_set(flag, verdict):
    """With the flag, the source is poison unless the set is {0}."""
    body = (
        "%a = and i32 %x, %x; %b = or {} i32 %a, %x; %c = sub i32 %b, %x;"
        "%d = icmp ult i32 %c, %a; %e = select i1 %d, i32 %x, i32 %c;"
        "%r = {} i32 %b, %e; ret i32 %r"
    )
    report = check("i32 @f(i32 %x)", body.format(flag, "and"), body.format(flag, "add"), effort=0.2)
    assert report.verdict == verdict


@pytest.mark.parametrize(("kept", "verdict"), [(1, "refines"), (2, "refines"), (3, "wrong")])
def test_a_frozen_condition_may_go_either_way(kept, verdict, rounds):
    source = (
        "%v = load i32, ptr %p; %w = or i32 %v, poison; %c = icmp eq i32 %w, 0; %d = freeze i1 %c;"
        "br i1 %d, label %a, label %b; a:; ret i32 1; b:; ret i32 2"
    )
    assert check("i32 @f(ptr %p)", source, f"ret i32 {kept}", engine="solve").verdict == verdict
    assert verdict == "wrong" or not rounds


@pytest.mark.parametrize(
    ("align", "offset", "verdict"),
    [(4, 4, "refines"), (4, 5, "wrong"), (4, 6, "wrong"), (1, 4, "wrong"), (2, 4, "wrong")],
)
def test_a_place_in_a_global_is_only_as_aligned_as_the_global(align, offset, verdict):
    """An aligned load meets the four bytes whole or not at all, if they are aligned too."""
    declarations = (
        f"@g = external global [16 x i8], align {align}\n"
        "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)"
    )
    start = (
        f"%old = load i32, ptr %p, align 4; %at = getelementptr i8, ptr @g, i64 {offset};"
        "call void @llvm.memset.p0.i64(ptr %at, i8 0, i64 4, i1 false);"
        "%new = load i32, ptr %p, align 4;"
    )
    target = start + (
        "%same = icmp eq i32 %new, %old; %zero = icmp eq i32 %new, 0;"
        "%r = or i1 %same, %zero; ret i1 %r"
    )
    options = {"inputs": "no-undef no-poison", "engine": "solve"}
    report = check("i1 @f(ptr %p)", start + "ret i1 true", target, declarations, **options)
    assert report.verdict == verdict


def test_a_set_that_the_fault_does_not_need_has_one_member(rounds):
    """Were %p a set of two pointers, the source would be UB."""
    declarations = "declare i32 @total() nounwind willreturn memory(read)"
    start = "%q = getelementptr inbounds i32, ptr %p, i64 1; store i32 7, ptr %q;"
    start += "%a = call i32 @total();"
    twice, both = "%r = shl i32 %a, 1", "%b = call i32 @total(); %r = add i32 %a, %b"
    bodies = (f"{start} {each}; ret i32 %r" for each in (twice, both))
    report = check("i32 @f(ptr %p)", *bodies, declarations, engine="solve")
    assert report.verdict == "wrong"
    assert len(rounds) < 8


def test_an_address_that_matters_survives_beside_one_that_does_not():
    declarations = "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)"
    start = (
        "call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 false); %v = load i8, ptr %q;"
        "%c = icmp slt ptr %q, null; br i1 %c, label %a, label %b; b:; ret void; a:;"
    )
    bodies = start + "ret void", start + "%w = load i32, ptr %p, align 4; ret void"
    assert (
        check("void @f(ptr noundef %p, ptr noundef %q)", *bodies, declarations).verdict == "wrong"
    )


@pytest.mark.parametrize(("bound", "verdict"), [(1, "refines"), (2, "wrong")])
def test_a_select_between_pointers_may_become_one_between_indices(bound, verdict):
    start = "store i32 7, ptr %q; %i = add i32 %y, 2147483647;"
    end = "%v = load i32, ptr %at; %r = sub i32 %v, %i; ret i32 %r"
    source = (
        "%c = icmp sgt i32 %i, %y; %a = getelementptr inbounds i32, ptr %p, i32 %i;"
        "%b = getelementptr inbounds i32, ptr %p, i32 %x; %at = select i1 %c, ptr %a, ptr %b;"
    )
    target = (
        f"%c = icmp slt i32 %y, {bound}; %j = select i1 %c, i32 %i, i32 %x;"
        "%at = getelementptr inbounds i32, ptr %p, i32 %j;"
    )
    signature = "i32 @f(i32 noundef %x, i32 noundef %y, ptr noundef %p, ptr noundef %q)"
    bodies = (start + each + end for each in (source, target))
    assert check(signature, *bodies, engine="solve").verdict == verdict
