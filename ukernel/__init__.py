"""See every behavior of an LLVM IR or MLIR program, and what a compiler pass does to them.

    program = ukernel.parse(text)
    program.behaviors()
    after = program.apply("licm")
    report = ukernel.check(program, after)

The names in `__all__` are the public API, as far as the manual describes them. The modules inside
the package are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ukernel.api.analyses import Lint, Uniformity
    from ukernel.api.auditing import Audit, audit
    from ukernel.api.behaviors import Behaviors, BehaviorSet
    from ukernel.api.checking import check
    from ukernel.api.convergence import ConvergenceTable, convergence_table, draw_lanes
    from ukernel.api.graphs import Graph
    from ukernel.api.hunting import Hunt, hunt
    from ukernel.api.learner_code import Op, verifier_rule
    from ukernel.api.loading import compile_c, load
    from ukernel.api.own_ops.define import define_op, local_ops
    from ukernel.api.own_ops.designs import design_table
    from ukernel.api.own_passes import function_pass, rewrite
    from ukernel.api.program import Program, parse
    from ukernel.api.reports import Counterexample, Report, Verdict
    from ukernel.api.soundness import SoundnessTable, compare_semantics, soundness_table
    from ukernel.api.traces import Trace
    from ukernel.explorers import explore
    from ukernel.ir.errors import InvalidProgram, InvalidRequest, NotModeled, UkernelError
    from ukernel.ir.nodes import Constant
    from ukernel.pipeline.result import Pipeline, PipelineOutcome, PipelineStep, check_pipeline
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

# A module is imported when one of its names is first used, so that a command starts quickly.
_NAMES_BY_MODULE = {
    "api.analyses": "Lint Uniformity",
    "api.auditing": "Audit audit",
    "api.behaviors": "Behaviors BehaviorSet",
    "api.checking": "check",
    "api.traces": "Trace",
    "api.graphs": "Graph",
    "api.hunting": "Hunt hunt",
    "api.convergence": "ConvergenceTable convergence_table draw_lanes",
    "api.own_passes": "function_pass rewrite",
    "api.loading": "compile_c load",
    "api.program": "Program parse",
    "api.reports": "Counterexample Report Verdict",
    "api.soundness": "SoundnessTable compare_semantics soundness_table",
    "api.own_ops.define": "define_op local_ops",
    "api.own_ops.designs": "design_table",
    "api.learner_code": "Op verifier_rule",
    "explorers": "explore",
    "ir.errors": "InvalidProgram InvalidRequest NotModeled UkernelError",
    "ir.nodes": "Constant",
    "pipeline.result": "Pipeline PipelineOutcome PipelineStep check_pipeline",
    "semantics.behaviors": "Aborts Behavior Event Returns RunsForever UndefinedBehavior",
    "semantics.settings": "Semantics",
    "semantics.values": "Aggregate Float Number OneOf Poison Undefined",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

__all__ = [
    "Aborts",
    "Aggregate",
    "Audit",
    "Behavior",
    "BehaviorSet",
    "Behaviors",
    "Constant",
    "ConvergenceTable",
    "Counterexample",
    "Event",
    "Float",
    "Graph",
    "Hunt",
    "InvalidProgram",
    "InvalidRequest",
    "Lint",
    "NotModeled",
    "Number",
    "OneOf",
    "Op",
    "Pipeline",
    "PipelineOutcome",
    "PipelineStep",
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
    "Uniformity",
    "Verdict",
    "audit",
    "check",
    "check_pipeline",
    "compare_semantics",
    "compile_c",
    "convergence_table",
    "define_op",
    "design_table",
    "draw_lanes",
    "explore",
    "function_pass",
    "hunt",
    "load",
    "local_ops",
    "parse",
    "rewrite",
    "soundness_table",
    "verifier_rule",
]

# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'ukernel' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"ukernel.{_MODULE_OF[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "load_ipython_extension"]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext ukernel` brings `%%ir` and the commands to a stock Python kernel."""
    from ukernel.kernel.magics import load

    load(shell)
