"""Exercises that must stay right and meet a goal: repair a target, or choose an op's traits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, product

from ukernel.analysis.calls import calls_in
from ukernel.analysis.verifier import NotDominated
from ukernel.api.auditing import audit
from ukernel.api.checking import check
from ukernel.api.graphs import explain_dominance_error
from ukernel.api.program import Program, parse
from ukernel.course.base import Attempt, Exercise, Feedback, on_inputs, undecided
from ukernel.course.goals import Goal, listed, wishes
from ukernel.course.reading.code import read_program
from ukernel.course.reading.names import read_claims
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.registry import find_op
from ukernel.ir.trait_overrides import TraitOverrides, claimed
from ukernel.ir.traits import Effects
from ukernel.phrases import Word, amount, joined
from ukernel.views.code import program_listing
from ukernel.views.document import Document, Fold, Paragraph, prose

_NO_PROMISE = "opaque+not-tied+not-isolated+not-commutative"


_MOST_DECLARATIONS = 8


def program_attempt(answer: str, judge: Callable[[Program], Feedback]) -> Attempt:
    """A use that its definition does not dominate can be read, and is a lesson's own subject."""
    try:
        written = read_program(answer)
    except NotDominated as error:
        picture = explain_dominance_error(error)._document
        feedback = Feedback("wrong", ["This is not valid IR. ", error.message], picture)
        return Attempt(["a function in which a value is used too soon"], lambda: feedback)
    if not written.functions:
        raise InvalidRequest("this only declares functions. Define one.")
    sizes = (
        (name, len([*written._module.functions[name].body.walk()])) for name in written.functions
    )
    told = joined(
        ", ", ([Word(f"@{name}", "code"), f" with {amount(n, 'op')}"] for name, n in sizes)
    )
    return Attempt([*told, f", in {written.language}"], partial(judge, written))


@dataclass(kw_only=True, repr=False, eq=False)
class Repair(Exercise):
    """`given` is the source, which no answer can alter. The starter is a faulty target."""

    # The source refines itself, so at least one goal must rule out a copy of it.
    goals: Sequence[Goal]
    inputs: str = "all"
    # False where the starter's counterexample would answer the exercise before.
    explains_starter: bool = True

    def _question(self) -> str:
        task = f"Your `@tgt` must refine this `@src` and {wishes(self.goals)}."
        return f"{super()._question()} {task}{on_inputs(self.inputs)}"

    def _read(self, answer: str) -> Attempt:
        return program_attempt(answer, self._judge)

    def _judge(self, written: Program) -> Feedback:
        target = written["tgt" if "tgt" in written.functions else written.name]
        if any(not callee.is_declaration for _, callee in calls_in(target._function)):
            # Goals look at one function, and must not be met by moving the work elsewhere.
            return Feedback("wrong", ["Keep the whole answer in one function."])
        source = parse(self.given)["src"]
        report = check(source, target, inputs=self.inputs, semantics=self.semantics)
        if report.counterexample:
            return Feedback("wrong", [report.reason], report.counterexample._document)
        if report.verdict == "unknown":
            return undecided(report)
        for goal in self.goals:
            if miss := goal.miss(report):
                reason = f"It refines the source, but it must also {goal.wish}. {miss}"
                return Feedback("wrong", prose(reason))
        limit = on_inputs(self.inputs, "This assumes")
        return Feedback("right", prose(f"It refines the source, and meets the goal.{limit}"))

    def _about_starter(self) -> Document:
        if not self.explains_starter:
            return []
        fault = self._graded(self.starter)
        return [Fold("What is wrong with it now", [Paragraph(fault._reason), *fault._evidence])]


@dataclass(kw_only=True, repr=False, eq=False)
class ChooseTraits(Exercise):
    """Each of `ops` starts out promising nothing, so its dialect's traits are no help."""

    ops: Sequence[str]
    passes: Sequence[str]
    # What must hold of `given` after the passes.
    goals: Sequence[Goal]
    inputs: str = "all"

    _if_undecided = "Try fewer claims: only those that the passes need."

    def _question(self) -> str:
        return (
            f"{super()._question()} Every claim must be true, and after "
            f"{listed(self.passes, 'and')} this function must {wishes(self.goals)}."
            f"{on_inputs(self.inputs)} Claims are tested by running each op on small types."
        )

    def _read(self, answer: str) -> Attempt:
        said = read_claims(answer, self.ops)
        told = ([Word(f"{op}={'+'.join(said.get(op, ['opaque']))}", "code")] for op in self.ops)
        return Attempt(joined(", ", told), partial(self._judge, said))

    def _judge(self, said: Mapping[str, Sequence[str]]) -> Feedback:
        ways = [list(_declarations(op, said.get(op, ()))) for op in self.ops]
        for op, declarations in zip(self.ops, ways, strict=True):
            for declaration in declarations:
                if fault := self._fault(op, declaration):
                    return Feedback("wrong", prose(f"A declaration is false: `{op}` is {fault}."))
        for together in islice(product(*ways), _MOST_DECLARATIONS):
            if (feedback := self._optimize(" ".join(together))).grade != "wrong":
                break
        return feedback

    def _fault(self, op: str, declaration: str) -> str | None:
        traits, definition = TraitOverrides(declaration), find_op(op)
        audited, declared = (
            audit(op, traits=traits, semantics=self.semantics),
            traits._of(definition),
        )
        # No run can refute these two, since they say nothing of the op or promise it no freedom.
        if declared.commutative and "commutative" not in audited._examined[op].claims:
            return "declared commutative, but it has no two operands that can be swapped"
        if declared.allocates and not definition.traits.allocates:
            return "declared to allocate, but it gives no new object"
        # The audit puts just one op in a region, but any might stand there.
        is_bounded = declared.effects in (Effects.NONE, Effects.LISTED)
        if is_bounded and definition.traits.effects is Effects.NESTED:
            return "declared to have only some effects, but it has those of any op inside it"
        return next(iter(audited.faults.get(op, ())), None)

    def _optimize(self, traits: str) -> Feedback:
        source = parse(self.given)
        target = source.apply(self.passes, traits=traits)
        report = check(source, target, inputs=self.inputs, semantics=self.semantics)
        if report.counterexample:
            return Feedback("wrong", [report.reason], report._document)
        if report.verdict != "refines":
            return undecided(report)
        result = program_listing(report.target.text)
        for goal in self.goals:
            if miss := goal.miss(report):
                reason = f"The claims are true, but too modest: the result must {goal.wish}. {miss}"
                return Feedback("wrong", prose(reason), [result])
        reason = "The claims are true, and they let the passes do their work."
        return Feedback("right", [reason], [result])


def _declarations(op: str, claims: Sequence[str]) -> Iterator[str]:
    """Declarations that between them make each of the claims in full.

    In %traits a narrow claim amends a broad one, so `pure+speculatable:nonzero-divisor` would hide
    that `pure` is false. Here each claim comes with all the others that leave it whole.
    """
    if "default" in claims:
        raise InvalidRequest(f"spell out what {op} declares, in place of default.")
    definition = find_op(op)
    parts = {"pure": ["no-effects", "speculatable"], "opaque": []}
    simple = list(dict.fromkeys(part for claim in claims for part in parts.get(claim, [claim])))

    def agree(some: list[str]) -> bool:
        try:
            claimed(definition, definition.traits, some)
        except InvalidRequest:
            # Two conditions for speculating can both be true. Other claims contradict each other.
            if len(some) == 1 or not all(each.startswith("speculatable") for each in some):
                raise
            return False
        return True

    found: set[frozenset[str]] = set()
    for claim in filter(lambda each: agree([each]), simple or ["opaque"]):
        some = [claim]
        for other in simple:
            some += [other] * (other != claim and all(agree([own, other]) for own in some))
        if frozenset(some) not in found:
            found.add(frozenset(some))
            yield f"{op}={_NO_PROMISE} {op}={'+'.join(some)}"
