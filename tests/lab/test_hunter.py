"""The hunter, against every pass in the catalog and against planted faults."""

import subprocess
import sys

import pytest

import ukernel
from benchmarks.planted_faults import FAULTS, LATER_FAULTS, made, plain, rule
from benchmarks.planted_faults import SOUND as RIGHT
from ukernel import Constant, Op, rewrite
from ukernel.cli import main
from ukernel.engines.budget import progress
from ukernel.passes import PASSES

# The hunter writes no assertions, no tensors, no composites and no SPIR-V.
OUT_OF_REACH = {
    "assert-bounds",
    *(name for name in PASSES if name.startswith("fold-indices")),
    "advance:witnesses",
    "guards-to-witnesses",
    "index-to-arguments",
    "merge-inserts",
    "zero-stride",
    "zero-stride:always",
    *(n for n, p in PASSES.items() if p.crossing),
}
SOUND = [name for name, each in PASSES.items() if each.sound and name not in OUT_OF_REACH]
UNSOUND = [name for name, each in PASSES.items() if not each.sound and name not in OUT_OF_REACH]


def words(hunt):
    return " ".join(repr(hunt).split())


def ops_in(program):
    return [op for f in program._module.functions.values() for op in f.body.walk()]


@pytest.mark.parametrize("name", UNSOUND)
def test_every_unsound_pass_is_caught_unaided(name):
    found = ukernel.hunt(name)
    assert found.program is not None, repr(found)
    assert ukernel.check(found.program, found.program.apply(name)).verdict == "wrong"
    assert found.culprit == name and len(ops_in(found.program)) <= 10


@pytest.mark.parametrize("language", ["llvm", "mlir"])
@pytest.mark.parametrize("name", SOUND)
def test_no_sound_pass_is_caught_though_it_fires(name, language):
    found = ukernel.hunt(name, language=language, programs=150)
    assert found.program is None, repr(found)
    assert found.tried == 150 and found.fired > found._tally.undecided
    assert "not a proof" in words(found)


PLANTED = FAULTS | LATER_FAULTS


@pytest.mark.parametrize("name", [*PLANTED][::4])
def test_a_planted_fault_is_caught_on_a_small_program(name):
    found = ukernel.hunt(made(PLANTED[name]))
    assert found.report.verdict == "wrong" and len(ops_in(found.program)) <= 10


@pytest.mark.parametrize(
    "name",
    ["zext of trunc", "LICM of divisions", "CSE of calls", "two cases of a switch share a block"],
)
def test_a_planted_fault_is_caught_in_mlir(name):
    found = ukernel.hunt(made(PLANTED[name]), language="mlir")
    assert found.program.language == "MLIR" and found.report.verdict == "wrong"


def test_a_pass_about_memrefs_is_hunted_on_memrefs():
    source = PLANTED["CSE of loads"].replace('meaning == "load"', 'spelling == "memref.load"')
    assert "memref.store" in ukernel.hunt(made(source)).program.text


@pytest.mark.parametrize("name", RIGHT)
def test_a_learners_sound_pass_is_not_accused(name):
    found = ukernel.hunt(made(RIGHT[name]), programs=150)
    assert found.program is None and found.fired


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (rule('Op("mull", (x, _)) -> x'), 'Line 4: there is no op "mull". Did you mean "mul"?'),
        (rule('Op("arith.muli", (x, _)) -> x'), 'for "arith.muli" write "mul"'),
        (rule('Op("and", (x, Constant(-1))) -> x'), "Write Constant(signed=-1)."),
        (rule('Op("and", (x, Constant(k))) if k == -1 -> x'), "Write Constant(signed=k)."),
        (rule('Op("add", (x, 0)) -> x'), "Write Constant(0)."),
        (rule('Op("zext", (x, _)) -> x'), 'Write Op("zext", (x,)).'),
        (rule('Op("icmp", predicate="lt") -> 0'), 'there is no predicate "lt"'),
        (rule('Op("add", (x, _)) if "nws" in op.flags -> x'), 'there is no flag "nws"'),
        (rule('Op("add", (x, _)) if x is op -> x'), "The condition on line 4 was never true"),
        (rule('Op("add", (Op("ret"), x)) if x -> x'), "The pattern on line 4 never matched."),
        (plain("\nif op.name in TABLE:\n return 0", 'TABLE = {"mull"}'), 'There is no op "mull"'),
        (plain("\nif op.result == 0:\n return 0"), "The condition on line 3 was never true."),
        (plain("\nif op.results:\n return\nreturn 0"), "The condition on line 3 was always true."),
        (plain("\nop.operands"), "only if it returns a value"),
    ],
)
def test_a_pass_that_never_fires_is_told_why(source, reason):
    said = words(ukernel.hunt(made(source), programs=40))
    assert "Nothing was tested" in said and reason in said


def test_the_pattern_that_a_hunt_offers_can_be_pasted():
    source = rule('Op("and", (x, Constant(-1))) -> x')
    offered = (
        words(ukernel.hunt(made(source), programs=5)).partition("Write ")[2].partition(". ")[0]
    )
    assert ukernel.hunt(made(source.replace("Constant(-1)", offered)), programs=80).fired


def test_the_lines_that_never_ran_are_shown():
    source = rule('Op("add", (x, Constant(0))) -> x', 'Op("sub", (x, _)) if x is op -> x')
    found = ukernel.hunt(made(source), programs=80)
    assert "Of its 5 lines, 4 ran. The others were not tested." in words(found)
    assert [line.split()[0] for line in repr(found).splitlines() if line.endswith("never ran")] == [
        "7"
    ]


def test_an_op_that_cannot_be_written_is_named():
    found = ukernel.hunt(made(rule('Op("linalg.generic") -> None')), programs=5)
    assert "in MLIR" in words(found) and "did not write linalg.generic" in words(found)


def test_a_users_own_op_is_written():
    def div(m, a, b):
        m.ub_if(b == 0, "division by zero")
        return a // b

    with ukernel.local_ops():
        ukernel.define_op("toy.div", traits="pure")(div)
        hoisted = ukernel.hunt("licm")
        folded = ukernel.hunt(made(rule('Op("toy.div", (Op("mul", (x, y)), z)) if y is z -> x')))
        assert "had your toy.div" in words(ukernel.hunt("cse", programs=5))
        assert "did not write toy.div" in words(ukernel.hunt("cse", programs=5, language="llvm"))
    for found in (hoisted, folded):
        assert "toy.div" in found.program.text and found.report.verdict == "wrong"


def test_a_hunt_is_the_same_in_any_process():
    code = "import ukernel; print(ukernel.hunt('canonicalize,cse', programs=120))"
    other = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert other.stdout.strip() == str(ukernel.hunt("canonicalize,cse", programs=120)).strip()


def test_a_debugger_keeps_its_place():
    before, debugger = sys.gettrace(), lambda *_: None
    sys.settrace(debugger)
    try:
        ukernel.hunt("dce", programs=3)
        assert sys.gettrace() is debugger
    finally:
        sys.settrace(before)


def test_the_example_is_minimal():
    assert [op.name for op in ops_in(ukernel.hunt("double-to-add").program)] == ["mul", "ret"]


def test_the_first_wrong_step_is_named():
    found = ukernel.hunt("dce, double-to-add, cse")
    assert found.culprit == "double-to-add"
    assert "The first wrong step is double-to-add" in repr(found)


def test_traits_are_honored_and_named():
    found = ukernel.hunt("licm", traits="mlir-22")
    assert found.program.language == "MLIR" and found.report.verdict == "wrong"
    assert "Changed traits: mlir-22" in repr(found)
    assert "Changed traits" in repr(ukernel.hunt("licm", traits="add=opaque", programs=5))


@pytest.mark.parametrize("options", [{"semantics": "undef=poison"}, {"inputs": "no-undef"}])
def test_semantics_and_inputs_are_honored(options):
    found = ukernel.hunt("double-to-add", programs=40, **options)
    assert found.fired and found.program is None


def test_a_pass_that_is_sound_today_is_caught_under_other_semantics():
    assert ukernel.hunt("gvn", semantics="branch=either").culprit == "gvn"


def test_the_ops_and_numbers_that_a_pass_names_are_tried():
    @rewrite
    def shift(op, build):
        match op:
            case Op("sdiv", (x, Constant(32))):
                return build.ashr(x, 5)

    @rewrite
    def cancel(op, build):
        match op:
            case Op("udiv", (Op("mul", (x, y)), z)) if y is z:
                return x

    assert "sdiv i8 %x, 32" in ukernel.hunt(shift).program.text
    assert [op.name for op in ops_in(ukernel.hunt(cancel).program)] == ["mul", "udiv", "ret"]


def test_a_pass_that_never_fires_has_not_been_tested():
    found = ukernel.hunt(rewrite(lambda op, build: None), programs=30)
    assert (found.tried, found.fired) == (30, 0) and "Nothing was tested" in repr(found)


def test_a_seed_repeats_its_hunt_and_progress_is_told():
    told = []
    listener = progress.set(lambda task, fraction: told.append(fraction))
    first = ukernel.hunt("cse", programs=60, seed=3)
    progress.reset(listener)
    assert repr(first) == repr(ukernel.hunt("cse", programs=60, seed=3))
    assert told == sorted(told) and len(told) >= 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"programs": 0}, "1 program or more"),
        ({"language": "c"}, "llvm or mlir"),
        ({"seed": "x"}, "whole number"),
        ({"inputs": "x=3"}, "no-undef or no-poison"),
    ],
)
def test_a_bad_request_is_refused(options, message):
    with pytest.raises(ukernel.InvalidRequest, match=message):
        ukernel.hunt("cse", **options)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("licm --traits udiv=pure", 1),
        ("cse --programs 50", 0),
        ("inline --programs 1", 3),
        ("lcim", 2),
    ],
)
def test_the_exit_status_tells_the_outcome(arguments, status):
    assert main(["hunt", *arguments.split()]) == status
