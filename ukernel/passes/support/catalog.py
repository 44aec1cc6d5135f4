"""What a pass is, and the table of all built-in ones, which `@compiler_pass` fills."""

from collections.abc import Callable, Mapping
from functools import partial, update_wrapper
from inspect import getdoc
from typing import TypeVar

from ukernel import syntax
from ukernel.ir.nodes import Function, Module
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.records import record
from ukernel.rewriting.work import OutOfWork, PassStopped, budget_for

Run = TypeVar("Run", bound=Callable[..., None])


@record
class Pass:
    """`run` changes a function in place."""

    name: str
    run: Callable[[Function], None]
    summary: str
    # An unsound pass is here to be caught.
    sound: bool = True
    # If given, it first translates the whole module into another language.
    crossing: Callable[[Module], None] | None = None

    def _apply(self, module: Module, traits: TraitOverrides) -> str:
        """Change every function of the module, and give its new text."""
        module.changed_traits = traits._changed
        try:
            with budget_for(module):
                if self.crossing:
                    self.crossing(module)
                for function in list(module.functions.values()):
                    if function.body.blocks:
                        self.run(function)
        except OutOfWork as reason:
            raise PassStopped(f"{self.name} was stopped: {reason} Nothing was changed.") from None
        return syntax.write(module)


PASSES: dict[str, Pass] = {}


def compiler_pass(
    name: str,
    *,
    sound: bool = True,
    options: Mapping[str, str] | None = None,
    unsound_options: Mapping[str, str] | None = None,
    crossing: Callable[[Module], None] | None = None,
) -> Callable[[Run], Run]:
    """Register a pass, which the first line of its docstring sums up.

    An option comes with a summary of its own. The option "no-freeze" is registered as
    "name:no-freeze", and runs the same function with `no_freeze=True`.
    """

    def register(run: Run) -> Run:
        if name in PASSES and (home := PASSES[name].run.__module__) != run.__module__:
            raise ValueError(f"{home} already has a pass called {name}.")
        PASSES[name] = Pass(name, run, (getdoc(run) or "").split("\n")[0], sound, crossing)
        for some, is_sound in ((options, sound), (unsound_options, False)):
            for option, summary in (some or {}).items():
                variant = update_wrapper(partial(run, **{option.replace("-", "_"): True}), run)
                in_full = f"{name}:{option}"
                PASSES[in_full] = Pass(in_full, variant, summary, is_sound, crossing)
        return run

    return register
