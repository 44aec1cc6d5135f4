"""See every behavior of an LLVM IR or MLIR program, and what a compiler pass does to them.

    program = ukernel.parse(text)
    program.behaviors()
    after = program.apply("licm")
    report = ukernel.check(program, after)

The names in `__all__` are the public API. The modules inside the package are not.
"""

from typing import Any

from ukernel.api.auditing import Audit, audit
from ukernel.api.behaviors import Behaviors, BehaviorSet
from ukernel.api.checking import check
from ukernel.api.executions import Trace
from ukernel.api.graphs import Graph
from ukernel.api.hunting import Hunt, hunt
from ukernel.api.own_passes import function_pass, rewrite
from ukernel.api.patterns import Op
from ukernel.api.program import Program, load, parse
from ukernel.api.reports import Counterexample, Report, Verdict
from ukernel.api.soundness import SoundnessTable, compare_semantics, soundness_table
from ukernel.explorers import explore
from ukernel.ir.declarations import Declarations
from ukernel.ir.errors import InvalidProgram, InvalidRequest, NotModeled, UkernelError
from ukernel.ir.nodes import Constant
from ukernel.semantics.behaviors import (
    Aborts,
    Behavior,
    Event,
    Returns,
    RunsForever,
    UndefinedBehavior,
)
from ukernel.semantics.settings import Semantics
from ukernel.semantics.values import Aggregate, Float, Number, OneOf, Poison, Undefined

__all__ = [
    "Aborts",
    "Aggregate",
    "Audit",
    "Behavior",
    "BehaviorSet",
    "Behaviors",
    "Constant",
    "Counterexample",
    "Declarations",
    "Event",
    "Float",
    "Graph",
    "Hunt",
    "InvalidProgram",
    "InvalidRequest",
    "NotModeled",
    "Number",
    "OneOf",
    "Op",
    "Poison",
    "Program",
    "Report",
    "Returns",
    "RunsForever",
    "Semantics",
    "SoundnessTable",
    "Trace",
    "UkernelError",
    "Undefined",
    "UndefinedBehavior",
    "Verdict",
    "audit",
    "check",
    "compare_semantics",
    "explore",
    "function_pass",
    "hunt",
    "load",
    "parse",
    "rewrite",
    "soundness_table",
]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext ukernel` brings `%%ir` and the commands to a stock Python kernel."""
    from ukernel.kernel.magics import load

    load(shell)
