"""Whatever induction proves of narrow loops, following every trip confirms."""

from collections import Counter
from random import Random

import ukernel
from ukernel.engines.budget import Budget
from ukernel.engines.judge.closed_world import Judge
from ukernel.engines.partial_undef import with_pairs
from ukernel.engines.solver.induction.search import Induction
from ukernel.inputs.domain import domain_of
from ukernel.semantics.settings import Semantics

OPS = ["add", "add nsw", "add nuw", "sub", "xor", "and", "or", "mul", "shl", "udiv"]
TESTS = ["slt", "ult", "ne", "sle", "ule"]
PASSES = ["licm", "unswitch", "unroll:twice", "gvn", "sink", "mem2reg"]
MUTATIONS = [
    ("add i3", "add nsw i3"),
    ("add nsw", "add"),
    ("add nuw", "add nsw"),
    ("slt", "sle"),
    ("ult", "ne"),
    ("xor", "or"),
    (" 1\n", " 2\n"),
    ("%a\n", "%n\n"),
    ("%a\n", "undef\n"),
    (" undef", " poison"),
    (" undef", " 1"),
    ("freeze i3", "add i3 0,"),
    ("[ 0,", "[ undef,"),
    (") {", ") mustprogress {"),
    (" mustprogress", ""),
]


def body(random):
    """It computes %t from %s and %i."""
    names, lines = ["%s", "%i", "%a", "%a", "1"], []
    for at in range(random.randint(1, 3)):
        a, b = random.choice(names[:-1]), random.choice([*names, *["undef"] * (at == 1)])
        kind = random.random()
        if kind < 0.15:
            lines += [f"%v{at} = freeze i3 {a}"]
        elif kind < 0.3:
            lines += [f"%v{at} = load i3, ptr %cell", f"store i3 {a}, ptr %cell"]
        else:
            lines += [f"%v{at} = {random.choice(OPS)} i3 {a}, {b}"]
        names.insert(0, f"%v{at}")
    call = [f"call void @print(i3 {random.choice(names)})"] * (random.random() < 0.3)
    condition = random.choice(["true", "%c"])
    lines += [f"br i1 {condition}, label %then, label %latch", "then:", *call, "br label %latch"]
    lines += ["latch:", f"%u = phi i3 [ {names[0]}, %then ], [ %i, %body ]"]
    return "\n".join([*lines, f"%t = {random.choice(OPS[:5])} i3 %s, %u"])


def loop(seed, is_rotated):
    random = Random(seed)
    work, test, step = body(random), random.choice(TESTS), random.choice(OPS[:3])
    noundef, progress = random.choice(["", "noundef"]), random.choice(["", "", " mustprogress"])
    start = f"""declare void @print(i3)
        define i3 @f(i3 {noundef} %n, i3 %a, i1 %c){progress} {{
        entry:
        %cell = alloca i3
        store i3 {random.choice(["0", "%a"])}, ptr %cell"""
    phis = "%i = phi i3 [ 0, %entry ], [ %next, %latch ]\n%s = phi i3 [ 0, %entry ], [ %t, %latch ]"
    work += f"\n%next = {step} i3 %i, 1"
    if is_rotated:
        return f"""{start}
            %any = icmp {test} i3 0, %n
            br i1 %any, label %body, label %done
            body:\n{phis}\n{work}
            %more = icmp {test} i3 %next, %n
            br i1 %more, label %body, label %done
            done:
            %r = phi i3 [ 0, %entry ], [ %t, %latch ]
            ret i3 %r
            }}"""
    return f"""{start}
        br label %head
        head:\n{phis}
        %more = icmp {test} i3 %i, %n
        br i1 %more, label %body, label %done
        body:\n{work}
        br label %head
        done:
        ret i3 %s
        }}"""


def pair(seed):
    random = Random(-seed)
    source = ukernel.parse(loop(seed, is_rotated=False))
    text = str(ukernel.parse(loop(seed, random.random() < 0.4)).apply(random.choice(PASSES)))
    if seed % 3:
        old, new = random.choice([each for each in MUTATIONS if each[0] in text])
        parts = text.split(old)
        at = random.randrange(1, len(parts))
        text = old.join(parts[:at]) + new + old.join(parts[at:])
    sides = [source, ukernel.parse(text)]
    return sides[::-1] if random.random() < 0.25 else sides


def verdicts(seed):
    """Whether induction proves the pair, and what the enumerator says, given some sets as well."""
    source, target = (side._executable(Semantics()) for side in pair(seed))
    domain = domain_of([*source.plans, *target.plans], source.semantics, None, target.function)
    proof = Induction(source, target, domain, Budget(0.2), (), (), False).search().proof
    judge = Judge(source, target, with_pairs(domain, ["a"]), Budget())
    return bool(proof), judge.decide("enumerate").verdict


def test_the_enumerator_confirms_what_induction_proves():
    found = Counter(map(verdicts, range(1, 19)))
    assert not found[True, "wrong"]
    assert found[True, "refines"] >= 6
    assert found[False, "wrong"] >= 3
