"""Programs without UB print the same in ukernel as they do natively."""

import subprocess

import pytest

import ukernel
from programs import program
from tools import tool


def natively(source, folder, stdin=""):
    """The stdout, the stderr and the exit status."""
    (folder / "native.c").write_text(source)
    command = [tool("clang"), "-w", "-fno-builtin", "native.c", "-o", "native", "-lm"]
    subprocess.run(command, cwd=folder, check=True)
    done = subprocess.run([folder / "native"], input=stdin, capture_output=True, text=True)
    return done.stdout, done.stderr, done.returncode


@pytest.mark.parametrize("seed", range(16))
def test_a_random_program_prints_what_it_does_natively(seed, tmp_path):
    source = program(seed, 14)
    behaviors = ukernel.compile_c(source).behaviors(semantics="allocation=succeeds")[()]
    (only,) = behaviors
    assert behaviors.is_exact and isinstance(only.ending, ukernel.Returns), str(only)
    assert (only.stdout, only.stderr, *only.ending.values) == natively(source, tmp_path)
