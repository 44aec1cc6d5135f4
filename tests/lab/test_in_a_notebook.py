"""The commands, in a shell of their own, and the pass lab's menus."""

import ipywidgets as widgets
import pytest

import ukernel
import ukernel.kernel.commands
from ukernel.kernel.command import find_command
from ukernel.kernel.completion import complete
from ukernel.kernel.session import Session
from views.test_explorers import controls, pick, shown

LOOP = """
define void @f(i2 %x, i1 %c) {
entry:
  br label %head
head:
  br i1 %c, label %body, label %done
body:
  %q = udiv i2 1, %x
  br label %done.or.again
done.or.again:
  br i1 false, label %head, label %done
done:
  ret void
}"""


@ukernel.rewrite
def forget(op, build):
    return build.poison() if op.meaning == "udiv" else None


@pytest.fixture
def session():
    session = Session({"forget": forget, "plain": lambda op, build: None})
    session.read(LOOP)
    return session


def run(session, line):
    name, _, arguments = line.partition(" ")
    return " ".join(" ".join(map(repr, find_command(name).run(session, arguments))).split())


def test_traits_hold_in_one_notebook_until_they_are_reset(session):
    assert "always" in run(session, "%traits udiv=pure")
    for line in ("%traits", "%opt licm", "%audit", "%graph --after licm", "%hunt dce --programs 9"):
        assert "Changed traits: udiv=pure." in run(session, line)
    assert run(session, "%opt licm").startswith("Program @f · pass licm · traits udiv=pure Wrong")
    assert " Refines. " in run(session, "%opt licm --traits udiv=default")
    other = Session({})
    other.read(LOOP)
    assert run(other, "%opt licm").startswith("Program @f · pass licm Refines")
    run(session, "%traits default")
    assert run(session, "%opt licm") == run(other, "%opt licm")


def test_a_refused_change_does_not_stick(session):
    with pytest.raises(ukernel.InvalidRequest):
        run(session, "%traits udiv=pure sdvi")
    assert "Changed" not in run(session, "%traits")


def test_opt_names_the_first_wrong_step(session):
    text = run(session, "%opt cse,licm,dce --traits udiv=pure")
    assert "The first wrong step is licm" in text


def test_a_learners_pass_goes_by_its_variable(session):
    assert "after cse, forget" in run(session, "%opt cse,forget")
    assert "Miscompilation found" in run(session, "%hunt forget --as small")
    assert "udiv" in run(session, "%show small")
    assert "as poison" in run(session, "%explore --passes forget")
    with pytest.raises(ukernel.InvalidRequest, match="Did you mean forget"):
        run(session, "%opt forgte")
    with pytest.raises(ukernel.InvalidRequest, match="not a pass yet"):
        run(session, "%opt plain")


@pytest.mark.parametrize(
    ("line", "match"),
    [
        ("%hunt cse,forg", "forget"),
        ("%traits udiv=pu", "udiv=pure"),
        ("%opt --traits ml", "mlir-22"),
    ],
)
def test_completion(session, line, match):
    assert complete(session, line, len(line), False).matches == [match]


def test_the_lab_follows_the_traits_and_the_semantics():
    lab = ukernel.explore(ukernel.parse(LOOP), passes="licm")
    assert "✓ Refines" in shown(lab) and "left %q in the loop" in shown(lab)
    pick(lab, "what ops declare", "udiv=pure")
    assert "✗ Wrong" in shown(lab) and "Changed traits: udiv=pure" in shown(lab)
    pick(lab, "the semantics", "spirv-2019")
    assert "✓ Refines" in shown(lab) and "hoisted %q" in shown(lab)


def test_the_lab_marks_unsound_passes():
    lab = ukernel.explore(ukernel.parse(LOOP), passes="licm:no-effects")
    assert controls(lab, widgets.Dropdown)[0].label == "licm:no-effects (unsound)"
