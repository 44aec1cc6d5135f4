"""Programs without UB print the same in ukernel as they do natively."""

import platform
import subprocess
from pathlib import Path

import pytest

import ukernel
from programs import program
from tools import tool

TOUR = Path(__file__).with_name("library_tour.c")


def natively(source, folder, stdin=""):
    """The stdout, the stderr and the exit status."""
    (folder / "native.c").write_text(source)
    command = [tool("clang"), "-w", "-fno-builtin", "native.c", "-o", "native", "-lm"]
    subprocess.run(command, cwd=folder, check=True)
    done = subprocess.run([folder / "native"], input=stdin, capture_output=True, text=True)
    return done.stdout, done.stderr, done.returncode


def in_ukernel(program, stdin=""):
    behaviors = program.behaviors(inputs={"stdin": stdin}, semantics="allocation=succeeds")[()]
    assert behaviors.is_exact, behaviors
    (only,) = behaviors
    assert isinstance(only.ending, ukernel.Returns), str(only)
    return only.stdout, only.stderr, *only.ending.values


@pytest.mark.parametrize("seed", range(12))
def test_a_random_program_prints_what_it_does_natively(seed, tmp_path):
    source = program(seed, 14)
    assert in_ukernel(ukernel.compile_c(source)) == natively(source, tmp_path)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="we follow glibc")
@pytest.mark.parametrize("flags", ["", "-O0", "-O2 -D_FORTIFY_SOURCE=2"])
def test_each_function_does_what_it_does_natively(flags, tmp_path):
    """With flags, it is compiled against glibc's own headers, as pasted IR would be."""
    source, stdin = TOUR.read_text(), "-12 5 ff 0.25\nabcdef,word and a long line\nend"
    if flags:
        command = [tool("clang"), "-w", *flags.split(), "-S", "-emit-llvm", TOUR, "-o", "-"]
        compiled = ukernel.parse(subprocess.check_output(command, text=True))
    else:
        compiled = ukernel.compile_c(source)
    assert in_ukernel(compiled["main"], stdin) == natively(source, tmp_path, stdin)
