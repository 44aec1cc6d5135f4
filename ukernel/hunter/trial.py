"""Tries the passes on one program."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from inspect import unwrap

from ukernel import syntax
from ukernel.analysis.verifier import verify
from ukernel.engines.budget import Budget, progress
from ukernel.engines.enumerator.search import search
from ukernel.engines.executable import Executable, on_equal_terms, shared_domain
from ukernel.engines.findings import Finding
from ukernel.engines.limits import Limit, Reason
from ukernel.hunter.vocabulary import named_by
from ukernel.ir.errors import InvalidProgram, InvalidRequest, NotModeled
from ukernel.ir.nodes import Module
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import Pass
from ukernel.semantics.settings import Semantics

# A program that needs more work than this is left undecided: another is cheaper.
_BUDGET = Budget(0.002)


@dataclass(frozen=True)
class Trial:
    passes: Sequence[Pass]
    traits: TraitOverrides
    # Of the source, and of the target.
    sides: tuple[Semantics, Semantics]
    inputs: str

    def named(self) -> Sequence[object]:
        """What the passes name in their code, and the ops whose traits were changed. A pass is
        most likely to fire on those."""
        named = [constant for each in self.passes for constant in named_by(unwrap(each.run))]
        return named + [definition.meaning.name for definition in self.traits._changed]

    def finding(self, text: str) -> Finding | None:
        """None if the passes leave the program as it is."""
        result, module = text, syntax.read(text)
        for each in self.passes:
            try:
                before, result = result, each._apply(module, self.traits)
                if result != before:
                    verify(module := syntax.read(result))
            except InvalidProgram as error:
                message = f"{each.name} leaves invalid IR: {error.message}"
                raise InvalidRequest(f"{message}\nIt happened on:\n{result}".rstrip()) from None
            except InvalidRequest as error:
                raise InvalidRequest(f"{error}\nIt happened on:\n{result}".rstrip()) from None
        return None if result == text else self._judge(syntax.read(text), module)

    def _judge(self, before: Module, after: Module) -> Finding:
        # The progress of one small check would hide that of the hunt.
        listener = progress.set(lambda task, fraction: None)
        try:
            source = Executable(before.functions["f"], self.sides[0])
            target = Executable(after.functions["f"], self.sides[1])
            source, target = on_equal_terms(source, target)
            domain = shared_domain(source, target, self.inputs)
            return search(source, target, domain, _BUDGET, _BUDGET.enumeration)
        except NotModeled as error:
            return Finding("enumerate", limit=Limit(Reason.NOT_MODELED, (error.message,)))
        finally:
            progress.reset(listener)
