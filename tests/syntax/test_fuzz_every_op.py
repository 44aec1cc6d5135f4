"""A mutant of any op, in any language, is read, printed and lowered, or gets a plain error.

FUZZ_SEED and FUZZ_COUNT choose other mutants and more of them.
"""

import os
from contextlib import suppress

import pytest

import ukernel
from mutants import mutants
from ukernel import syntax
from ukernel.hunter.specimens import specimens
from ukernel.ir.registry import Language, definitions
from ukernel.kernel.cells import holds_ir

SEED, COUNT = int(os.environ.get("FUZZ_SEED", 0)), int(os.environ.get("FUZZ_COUNT", 600))


def programs_in(language):
    whole = [text for op in definitions(language).values() for text in specimens(op, False)[:1]]
    bare = [text.strip().split("\n", 1)[-1].removesuffix("}") for text in whole[::5]]
    return whole + bare


def outcome_of(text):
    holds_ir(text)
    try:
        program = ukernel.parse(text)
        with suppress(ukernel.NotModeled):
            printed = syntax.write(program._module)
            assert syntax.write(syntax.read(printed)) == printed
        for name in program.functions:
            program[name]._executable(ukernel.Semantics())
    except ukernel.UkernelError as error:
        assert error.message.endswith((".", "?")) and "nests too deeply" not in str(error)
        assert error.line is None or 1 <= error.line <= text.count("\n") + 1
        return type(error)
    return ukernel.Program


@pytest.mark.parametrize("language", Language)
def test_nothing_but_a_diagnostic_comes_of_a_mutant(language):
    outcomes = set()
    for text in mutants(
        programs_in(language), COUNT * (2 if language is Language.MLIR else 1), SEED
    ):
        try:
            outcomes.add(outcome_of(text))
        except Exception as error:
            error.add_note(text)
            raise
    assert {ukernel.Program, ukernel.InvalidProgram} <= outcomes
