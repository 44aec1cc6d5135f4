"""%%answer, %hint and %solution."""

import pytest

import ukernel.kernel.commands  # noqa: F401
from ukernel import InvalidRequest
from ukernel.kernel.command import COMMANDS
from ukernel.kernel.session import Session, Settings


def run(session, command, arguments, body=""):
    (shown,) = COMMANDS[command].run(session, arguments, body)
    return shown


def test_an_answer_neither_reads_nor_changes_the_last_program():
    session = Session({})
    program = session.read("define i1 @f() {\n  ret i1 undef\n}")
    session.stick(program, Settings(semantics="undef=frozen"))
    assert run(session, "%%answer", "predict-undef-sum", "one of {0, 2, 8, 10}").grade == "wrong"
    assert run(session, "%%answer", "repair-double", "define i4 @tgt(").grade == "unreadable"
    assert session.last is program


def test_each_request_gives_one_more_hint_in_that_notebook():
    session = Session({})
    assert "Hint 2" not in repr(run(session, "%hint", "predict-mask"))
    assert "Hint 2" in repr(run(session, "%hint", "predict-mask"))
    assert "Hint 2" not in repr(run(session, "%hint", "predict-phi"))
    assert "Hint 2" not in repr(run(Session({}), "%hint", "predict-mask"))


def test_the_solution_comes_on_request():
    assert "{0, 1, 4, 5}" in repr(run(Session({}), "%solution", "predict-mask"))


@pytest.mark.parametrize("command", ["%%answer", "%hint", "%solution"])
def test_a_command_needs_an_exercise(command):
    with pytest.raises(InvalidRequest, match="name an exercise"):
        run(Session({}), command, "")
