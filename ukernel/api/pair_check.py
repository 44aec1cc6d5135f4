"""The check of one function against another: what must hold before the judge is asked."""

import re
from contextlib import suppress
from itertools import product

from ukernel.analysis.calls import reachable_from
from ukernel.api.program import Program
from ukernel.api.reports import Report
from ukernel.attributes.calling_conventions import require_comparable
from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable, on_equal_terms
from ukernel.engines.judge.stages import judge_pair
from ukernel.inputs.choices import InputChoice
from ukernel.ir.errors import InvalidProgram, InvalidRequest, NotModeled
from ukernel.ir.foreign import UnregisteredOp
from ukernel.ir.implied_calls import library_call
from ukernel.ir.nodes import Function
from ukernel.ir.target.c_variables import SETS_ERRNO, has_errno
from ukernel.linking.interface import changed_signature
from ukernel.records import record
from ukernel.semantics.settings import Semantics

# As in `--test-x` or `func.func(test-x)`. The option `test-convergence` is none.
_TEST_PASS = re.compile(r"(\s--?|[(,])test-")


@record
class Rules:
    """How a pair is judged: under which semantics for each side, by which engine, for how long."""

    semantics: tuple[Semantics, Semantics]
    engine: str
    budget: Budget

    def executables(self, source: Program, target: Program) -> tuple[Executable, Executable]:
        return source._executable(self.semantics[0]), target._executable(self.semantics[1])


def check_pair(source: Program, target: Program, inputs: InputChoice, rules: Rules) -> Report:
    """Does the main function of the target refine that of the source?"""
    try:
        is_errno_missing = any(map(_leaves_errno_out, rules.executables(source, target)))
    except NotModeled as error:
        return Report(source, target, error)
    if not is_errno_missing or source._caller or target._caller:
        return _check(source, target, inputs, rules, is_errno_missing)
    report = _check(source._with_errno(), target._with_errno(), inputs, rules)
    # A fault that shows without errno is told without it.
    if report.verdict == "wrong":
        with suppress(InvalidRequest):  # The user may have chosen a value for errno.
            if (plainer := _check(source, target, inputs, rules)).verdict == "wrong":
                return plainer
    return report


def _check(
    source: Program,
    target: Program,
    inputs: InputChoice,
    rules: Rules,
    is_errno_missing: bool = False,
) -> Report:
    try:
        ours, theirs = on_equal_terms(*rules.executables(source, target))
        require_comparable(ours.function, theirs.function)
        with target._quoting():
            if change := changed_signature(ours.function, theirs.function):
                raise InvalidProgram(f"{change}.", theirs.function.position)
        _require_same_callees(ours.function, theirs.function)
        unknown_ops = _unknown_ops(ours.function), _unknown_ops(theirs.function)
        _require_same_spelling(*unknown_ops)
        comparison = judge_pair(ours, theirs, inputs, rules.engine, rules.budget)
        report = Report(source, target, comparison)
        if report.verdict == "wrong" and any(map(_TEST_PASS.search, report._steps)):
            _require_same_kinds(*unknown_ops)
        if report.verdict == "refines" and is_errno_missing:
            raise NotModeled("the caller may look at errno, which this check cannot follow.")
    except NotModeled as error:
        return Report(source, target, error)
    return report


def _leaves_errno_out(side: Executable) -> bool:
    """To keep tables plain, a module that never looks at errno has none. Its caller may look."""
    if side.function.runs_first or has_errno(side.module):
        return False
    return any((site := library_call(op)) and SETS_ERRNO.fullmatch(site.name) for op in side.ops())


def _require_same_callees(source: Function, target: Function) -> None:
    """A call is an event on one side only if it is on the other."""
    for side, other in ((source, target), (target, source)):
        assert other.module is not None
        for callee in reachable_from(side):
            twin = other.module.functions.get(callee.name)
            if callee.is_declaration and twin is not None and not twin.is_declaration:
                raise NotModeled(f"one program defines {callee}, and the other only declares it.")


_UnknownOps = dict[str, UnregisteredOp]


def _unknown_ops(function: Function) -> _UnknownOps:
    return {f.name: f for f in reachable_from(function) if isinstance(f, UnregisteredOp)}


def _require_same_spelling(ours: _UnknownOps, theirs: _UnknownOps) -> None:
    for old, new in product(ours.values(), theirs.values()):
        is_altered = old.op_name == new.op_name and old.name not in theirs and new.name not in ours
        if is_altered and not (old.is_canonical and new.is_canonical):
            message = f"the two write the attributes of {old.op_name} differently. Whether they"
            raise NotModeled(f"{message} mean the same is not known.", old.position)


def _require_same_kinds(ours: _UnknownOps, theirs: _UnknownOps) -> None:
    """A pass that MLIR has for its tests may know what an op means that we do not."""
    old, new = ({each.op_name for each in side.values()} for side in (ours, theirs))
    for name in sorted(old ^ new):
        did = "replaced" if name in old else "added"
        raise NotModeled(f"a test pass has {did} {name}, and only that pass knows what it means.")
