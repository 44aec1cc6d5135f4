"""Value numbering proves only what is so. Each pair is short, so the other engines can confirm."""

import re
from contextlib import suppress
from random import Random

import pytest

import ukernel
from ukernel.engines.interpreter.value_numbering import Names, NotStatic, Run
from ukernel.engines.judge import static_loops

M = "memref<2xi8>"


def function(name, body):
    """`%x = a[0]` is a load and `a[0] = %x` a store. `g(a)` and `h()` are calls."""
    body = re.sub(r"(%\w+) = (\w)\[(\d)\]", rf"\1 = affine.load %\2[\3] : {M}", body)
    body = re.sub(r"(\w)\[(\d)\] = (%\w+)", rf"affine.store \3, %\1[\2] : {M}", body)
    body = re.sub(r"\bg\((\w)\)", rf"func.call @g(%\1) : ({M}) -> ()", body)
    body = body.replace("h()", "func.call @h() : () -> ()").replace(";", "\n")
    body = body.replace("new", f"%t = memref.alloc() : {M}")
    header = f"func.func @{name}(%a: {M}, %b: {M}, %p: i8, %q: i8, %f: f16)"
    return f"{header} {{\naffine.for %i = 0 to 1 {{}}\n{body}\nreturn\n}}"


SHOW = "vector.print %x : i8"
DIVIDE = "%d = arith.divui %p, %q : i8"
SUM = "%{0} = arith.addf %f, %f : f16"
BITS = "%n{0} = arith.bitcast %{1} : f16 to i16; vector.print %n{0} : i16"
ONE_SUM = ";".join([SUM.format("u"), BITS.format(0, "u"), BITS.format(1, "u")])
TWO_SUMS = ";".join([SUM.format("u"), SUM.format("v"), BITS.format(0, "u"), BITS.format(1, "v")])

RIGHT = [
    ("a[0] = %p; a[1] = %q", "a[1] = %q; a[0] = %p"),
    ("a[0] = %q; a[0] = %p", "a[0] = %p"),
    (f"a[0] = %p; %x = a[1]; {SHOW}", f"%x = a[1]; a[0] = %p; {SHOW}"),
    (f"new; t[0] = %p; h(); %x = t[0]; {SHOW}", "h(); vector.print %p : i8"),
    (f"{DIVIDE}; h()", f"h(); {DIVIDE}"),
    (TWO_SUMS, ONE_SUM),
    ("h(); %x = a[2]", "h(); a[0] = %p"),
]
WRONG = [
    ("a[0] = %p; b[0] = %q", "b[0] = %q; a[0] = %p"),
    (f"a[0] = %p; b[1] = %q; %x = a[0]; {SHOW}", "a[0] = %p; b[1] = %q; vector.print %p : i8"),
    (f"a[0] = %p; %x = b[1]; {SHOW}", f"%x = b[1]; a[0] = %p; {SHOW}"),
    (f"%x = a[0]; h(); {SHOW}", f"h(); %x = a[0]; {SHOW}"),
    ("a[0] = %p; h(); a[0] = %q", "h(); a[0] = %q"),
    ("%x = a[0]; h()", "h(); %x = a[0]"),
    ("", "%x = a[0]; a[0] = %x"),
    (
        f"new; g(t); t[0] = %p; h(); %x = t[0]; {SHOW}",
        "new; g(t); t[0] = %p; h(); vector.print %p : i8",
    ),
    ("new; t[0] = %p; g(t)", "new; t[1] = %p; g(t)"),
    (f"h(); {DIVIDE}", f"{DIVIDE}; h()"),
    (ONE_SUM, TWO_SUMS),
    ("h(); %x = a[2]", "%x = a[2]; h()"),
]


def pair(source, target):
    declarations = f"func.func private @g({M})\nfunc.func private @h()"
    return ukernel.parse(
        "\n".join([declarations, function("src", source), function("tgt", target)])
    )


def check(monkeypatch, source, target, **options):
    monkeypatch.setattr(static_loops, "_FEW_TRIPS", 0)
    return ukernel.check(pair(source, target), **options)


@pytest.mark.parametrize(("source", "target"), RIGHT)
def test_what_changes_no_name_is_proved(monkeypatch, source, target):
    assert check(monkeypatch, source, target).method == "value numbering"
    assert check(monkeypatch, source, target, engine="solve").verdict == "refines"


@pytest.mark.parametrize(("source", "target"), WRONG)
def test_what_a_caller_or_a_callee_could_see_is_not(monkeypatch, source, target):
    assert check(monkeypatch, source, target).verdict == "wrong"


# Random programs. X and Y are memrefs, N is an index and V a number. R is a new name.

_EACH = f"{{ R = affine.load %X[N] : {M}; affine.store R, %Y[%i] : {M} }}"
STATEMENTS = [
    *["X[N] = V", "R = X[N]"] * 4,
    "R = arith.divui V, V : i8",
    "R = arith.addi V, V overflow<nsw> : i8",
    "R = llvm.freeze V : i8",
    "vector.print V : i8",
    "g(X)",
    "h()",
    f"memref.dealloc %t : {M}",
    f"affine.for %i = 0 to 2 {_EACH}",
    f"affine.parallel (%i) = (0) to (2) {_EACH.replace('[N]', '[%i]')}",
]


def random_pair(seed):
    """A program, and the same with a statement moved, dropped, added or replaced."""
    random, numbers = Random(seed), ["%p", "%q"]

    def statement(at):
        kind = random.choice(STATEMENTS)
        options = {"X": "abt", "Y": "abt", "N": "01", "V": numbers, "R": [f"%r{at}"]}
        text = re.sub(r"\b[XYNVR]\b", lambda hole: random.choice(options[hole[0]]), kind)
        numbers.extend([f"%r{at}"] * 2 * kind.startswith("R"))
        return text

    ours = list(map(statement, range(5)))
    theirs, at = ours.copy(), random.randrange(4)
    swap = [ours[at + 1], ours[at]]
    edits = [swap, swap, swap[:1], [statement(5), *swap[::-1]], [statement(6), ours[at + 1]]]
    theirs[at : at + 2] = random.choice(edits)
    return [";".join(["new", *side]) for side in random.sample([ours, theirs], 2)]


def is_proved(program):
    source, target = (program[name]._executable(ukernel.Semantics()) for name in ("src", "tgt"))
    theirs = Run(target, names := Names(), 10_000).finish()
    return static_loops._allows(Run(source, names, 10_000, theirs.choices).finish(), theirs)


def verdicts_on_proofs(seeds):
    """What the enumerator and the solver say of each pair that value numbering proves."""
    for seed in seeds:
        # An edit may leave a use without its definition.
        with suppress(ukernel.InvalidProgram, NotStatic):
            if is_proved(program := pair(*random_pair(seed))):
                for engine in ("enumerate", "solve"):
                    yield seed, ukernel.check(program, engine=engine, effort=0.03).verdict


def test_no_proof_of_a_mutated_program_is_refuted():
    verdicts = list(verdicts_on_proofs(range(40)))
    assert [seed for seed, verdict in verdicts if verdict == "wrong"] == []
    assert sum(verdict == "refines" for _, verdict in verdicts) >= 8
