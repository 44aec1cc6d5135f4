"""What the real instcombine does to small random functions on floats is never called wrong."""

import re
import subprocess
from collections import Counter
from random import Random

import ukernel
from tools import tool
from ukernel.dialects.common.floats import PREDICATES

CONSTANTS = "0.0 -0.0 0.0 1.0 -1.0 2.0 0.5 3.0 0x7FF0000000000000 0xFFF8000000000000"
FLAGS = ["", "", "", "nnan", "ninf", "nsz", "nnan ninf", "nnan nsz", "nnan ninf nsz"]
INTRINSICS = {
    1: "fabs fabs sqrt floor ceil trunc round roundeven",
    2: "copysign minnum maxnum minimum maximum",
    3: "fma fmuladd",
}


def random_function(name, random, arguments="x"):
    values, lines = [f"%{each}" for each in arguments], []

    def operand():
        return random.choice([values[-1], *random.choices(values, k=2), random.choice(constants)])

    constants = CONSTANTS.split()
    for at in range(random.randint(1, 3)):
        flags, count = random.choice(FLAGS), random.choice([1, 1, 2, 2, 3])
        callee = f"@llvm.{random.choice(INTRINSICS[count].split())}.f16"
        listed = ", ".join(f"half {operand()}" for _ in range(count))
        binary = random.choice(["fadd", "fsub", "fmul", "fdiv", "fadd", "fsub", "fmul", "frem"])
        sign, predicate = random.choice("su"), random.choice(list(PREDICATES))
        choices = [
            *[f"%v = {binary} {flags} half {operand()}, {operand()}"] * 3,
            *[f"%v = call {flags} half {callee}({listed})"] * 3,
            f"%v = fneg {flags} half {operand()}",
            f"%t = fcmp {flags} {predicate} half {operand()}, {operand()}\n"
            f"%v = select i1 %t, half {operand()}, half {operand()}",
            f"%t = fpto{sign}i half {operand()} to i8\n%v = {sign}itofp i8 %t to half",
            # With flags, LLVM 22 does get this one wrong.
            f"%t = fpext half {operand()} to float\n%u = {binary} float %t, 3.0\n"
            "%v = fptrunc float %u to half",
        ]
        lines.append(re.sub(r"%[tuv]\b", rf"\g<0>{at}", random.choice(choices)))
        values.append(f"%v{at}")
    listed = ", ".join(f"half noundef %{each}" for each in arguments)
    return "\n".join([f"define half @{name}({listed}) {{", *lines, f"ret half {values[-1]}", "}\n"])


def instcombine(text):
    command = [tool("opt"), "-S", "-passes=instcombine<no-verify-fixpoint>"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def combined(seeds, arguments="x"):
    """Each function, before and after."""
    sources = [random_function(f"f{seed}", Random(seed), arguments) for seed in seeds]
    targets = re.findall(r"define .*?\n}\n", instcombine("".join(sources)), re.DOTALL)
    return zip(sources, targets, strict=True)


def test_instcombine_is_not_blamed():
    verdicts = Counter()
    for source, target in combined(range(100)):
        report = ukernel.check(ukernel.parse(source), ukernel.parse(target))
        assert report.verdict != "wrong", source + target + report.reason
        verdicts[report.verdict] += 1
    assert verdicts["refines"] >= 90


def test_instcombine_keeps_ninf_on_a_product_that_it_narrows():
    """The product is finite as a float, and becomes infinite only as a half."""
    source = """define half @f(half noundef %x) {
        %wide = fpext half %x to float
        %product = fmul ninf float %wide, 3.0
        %narrow = fptrunc float %product to half
        ret half %narrow
    }"""
    report = ukernel.check(ukernel.parse(source), ukernel.parse(instcombine(source)))
    assert report.verdict == "wrong"
    assert "an infinite result under ninf" in report.reason
