"""The hunter, against every pass in the catalog."""

import pytest

import ukernel
from ukernel import Constant, Op, rewrite
from ukernel.cli import main
from ukernel.engines.budget import progress
from ukernel.passes import PASSES

# The hunter writes no assertions, no memory, no tensors, no composites and no SPIR-V.
OUT_OF_REACH = {
    "assert-bounds",
    *(name for name in PASSES if name.startswith("fold-indices")),
    "advance:witnesses",
    "guards-to-witnesses",
    "index-to-arguments",
    "mem2reg",
    "merge-inserts",
    "zero-initialize",
    "zero-stride",
    "zero-stride:always",
    *(n for n, p in PASSES.items() if p.crossing),
}
SOUND = [name for name, each in PASSES.items() if each.sound and name not in OUT_OF_REACH]
UNSOUND = [name for name, each in PASSES.items() if not each.sound and name not in OUT_OF_REACH]


def ops_in(program):
    return [op for f in program._module.functions.values() for op in f.body.walk()]


@pytest.mark.parametrize("name", UNSOUND)
def test_every_unsound_pass_is_caught_unaided(name):
    found = ukernel.hunt(name)
    assert found.program is not None, repr(found)
    assert ukernel.check(found.program, found.program.apply(name)).verdict == "wrong"
    assert found.culprit == name and len(ops_in(found.program)) <= 10


@pytest.mark.parametrize(("language", "programs"), [("llvm", 500), ("mlir", 300)])
@pytest.mark.parametrize("name", SOUND)
def test_no_sound_pass_is_caught_though_it_fires_often(name, language, programs):
    found = ukernel.hunt(name, language=language, programs=programs)
    assert found.program is None, repr(found)
    assert found.tried == programs and found.fired - found._tally.undecided >= 15
    assert "not a proof" in " ".join(repr(found).split())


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
    assert told == sorted(told) and len(told) == 59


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
