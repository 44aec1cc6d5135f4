"""Short ways to write test programs. A semicolon ends a line."""

import ukernel

DECLARATIONS = "declare void @print(i4)\n"


def define(signature, body, name="f"):
    lines = "".join(f"  {line.strip()}\n" for line in body.split(";"))
    return f"define {signature.replace('@f', '@' + name)} {{\n{lines}}}\n"


def function(signature, body):
    return ukernel.parse(define(signature, body) + DECLARATIONS)


def pair_text(signature, source, target):
    return define(signature, source, "src") + define(signature, target, "tgt") + DECLARATIONS


def pair(signature, source, target):
    return ukernel.parse(pair_text(signature, source, target))


def mlir(signature, body, name="f"):
    return f"func.func @{name}{signature} {{\n" + body.replace(";", "\n") + "\n}\n"


def mlir_pair(signature, source, target):
    return ukernel.parse(mlir(signature, source, "src") + mlir(signature, target, "tgt"))


def written(behaviors):
    """A behavior set as the views write it, without the reasons."""
    return {str(behavior).split(" (")[0] for behavior in behaviors}


def why_unknown(report):
    """The reason, so that a test of it fails on any other verdict too."""
    assert report.verdict == "unknown", report.reason
    return report.reason
