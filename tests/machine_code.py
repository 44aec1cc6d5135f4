"""Runs LLVM IR as machine code that is the same on every processor of an architecture.

mlir-runner, and lli by default, use all that the host's processor offers. What a test sees would
then depend on it: with AVX-512, LLVM 22 crashes on some masks.
"""

import subprocess
from functools import cache

from tools import tool


def output_of(command, text=""):
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[:4000]
    return done.stdout


@cache
def _triple():
    return output_of([tool("llvm-config"), "--host-target"]).strip()


def printed_by_lli(text, *options):
    # lli asks the processor for its features only if the module names no triple.
    if "target triple" not in text:
        text = f'target triple = "{_triple()}"\n{text}'
    return output_of([tool("lli"), "-mcpu=generic", *options], text)
