"""Asks mlir-opt about many small texts at once, and compares its answers with ours."""

import re
import subprocess

from tools import tool
from ukernel.analysis.verifier import verify
from ukernel.dialects import all as _all_dialects  # noqa: F401
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.syntax import mlir
from ukernel.syntax.lines import join

SPLIT = "// -----"


def reprint(text):
    module = mlir.read(text)
    verify(module)
    return join(mlir.lines(module))


def mlir_opt_each(texts, *options):
    """What mlir-opt prints for each text, or None where it rejects it."""
    command = [tool("mlir-opt"), "--split-input-file", *options]
    joined = f"\n{SPLIT}\n".join(texts)
    done = subprocess.run(command, input=joined, capture_output=True, text=True)
    outputs = re.split(f"^{SPLIT}$", done.stdout, flags=re.MULTILINE)
    assert len(outputs) == len(texts), done.stderr[-2000:]
    return [output.strip() or None for output in outputs]


def disagreements(texts):
    """Where we reject what mlir-opt accepts or the reverse, or reprint it as another program."""
    found, pairs = [], []
    generics = mlir_opt_each(texts, "--mlir-print-op-generic")
    for text, custom, generic in zip(texts, mlir_opt_each(texts), generics, strict=True):
        for spelled in [text, custom, generic] if custom else [text]:
            try:
                printed = reprint(spelled)
            except (InvalidProgram, NotModeled) as error:
                if custom or isinstance(error, NotModeled):
                    found.append(f"we refuse {spelled}: {error}")
            else:
                pairs.append((spelled, printed, custom))
    again = mlir_opt_each([printed for _, printed, _ in pairs]) if pairs else []
    for (text, printed, custom), reread in zip(pairs, again, strict=True):
        if custom is None:
            found.append(f"we accept {text}")
        elif reread != custom:
            found.append(f"we print {text} as {printed}")
    print(*found, sep="\n")
    return found
