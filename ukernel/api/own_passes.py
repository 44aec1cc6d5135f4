"""The two decorators that make a pass of a learner's function."""

from collections.abc import Callable
from functools import wraps
from inspect import getdoc

from ukernel.api.editor import Builder, Editor
from ukernel.api.learner_code import LearnersCode
from ukernel.api.literals import unique_literals
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.wording import mention, sketch
from ukernel.passes import Pass
from ukernel.rewriting import ops
from ukernel.rewriting.remarks import did

_MOST_REWRITES_PER_OP, _SPARE_REWRITES = 5, 100


def rewrite(rule: Callable[[Op, Builder], Value | int | None], /) -> Pass:
    """Make a pass of `rule(op, build)`, which returns what replaces the op's result, or None.

    The rule sees every op that has one result, again and again, until it changes nothing.
    """
    code = LearnersCode(rule, "rewrite", "op", "build")

    @wraps(rule)
    def run(function: Function) -> None:
        with unique_literals(function) as literals:
            _rewrite_all(editor := Editor(function, code, literals), code)
            editor._require_valid()

    return _as_pass(run)


def _rewrite_all(editor: Editor, code: LearnersCode) -> None:
    most = _MOST_REWRITES_PER_OP * len(editor.ops) + _SPARE_REWRITES
    count, at_last_sweep = 0, -1
    while count > at_last_sweep:
        at_last_sweep = count
        for op in editor.ops:
            count += _rewrite_one(op, editor, code)
            if count > most:
                raise code.fault(
                    f"the rewrite never settles: after {most} changes it still finds "
                    f"{op.spelling} to change. Does it match what it builds?"
                )


def _rewrite_one(op: Op, editor: Editor, code: LearnersCode) -> bool:
    # Constants are ops only in MLIR, and a rule should do the same in both languages.
    if not op.is_placed or len(op.results) != 1 or op.name in ("constant", "undef", "poison"):
        return False
    build = Builder(op, editor._literals)
    answer = code(op, build)
    if answer is None or answer is op or answer is op.result:
        for unused in build._made:
            if unused.block:
                ops.erase(unused)
        return False
    if not isinstance(answer, Value | Op | int):
        raise code.fault(f"a rewrite returns a value, an int or None, not {answer!r}.")
    old = op.result
    try:
        new = build._value(answer, old.type)
    except InvalidRequest as error:
        raise code.fault(error.message) from None
    if new.type != old.type:
        raise code.fault(f"{old} is an {old.type}, and cannot become an {new.type}.")
    if any(old in made.operands for made in build._made):
        raise code.fault(f"{old} is being replaced, so its replacement cannot use it.")
    remark = f"rewrote {mention(op)} = {sketch(op)} as "
    remark += sketch(new.op) if new.op and new.op in build._made else mention(new)
    if new.op in build._made and not new.is_literal:
        new.name = old.name
    ops.replace_uses({old: new})
    ops.erase(op)
    did(op, remark)
    if editor._verifies_early():
        editor._require_valid()
    return True


def function_pass(edit: Callable[[Editor], None], /) -> Pass:
    """Make a pass of `edit(function)`, which changes one function through its methods."""
    code = LearnersCode(edit, "function_pass", "function")

    @wraps(edit)
    def run(function: Function) -> None:
        with unique_literals(function) as literals:
            editor = Editor(function, code, literals)
            if (answer := code(editor)) is not None:
                message = f"this pass edits in place, so it returns nothing; not {answer!r}."
                raise code.fault(message)
            editor._require_valid()

    return _as_pass(run)


def _as_pass(run: Callable[[Function], None]) -> Pass:
    return Pass(run.__name__, run, (getdoc(run) or "Your own pass.").split("\n")[0])
