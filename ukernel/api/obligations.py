"""The proof obligations of a check: all that must hold for a target to refine its source.

They are listed here, and decided in `checking.py`. Most are a `Pair` of functions. A `Mismatch` is
settled by the text alone, such as a public function that is gone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product

from ukernel.api.program import Program
from ukernel.inputs.choices import InputChoice, read_choice
from ukernel.ir.errors import InvalidRequest, NotModeled, require_type
from ukernel.ir.nodes import Function
from ukernel.linking import bufferized
from ukernel.linking.drivers import first_calls, shutdown
from ukernel.linking.interface import Mismatch
from ukernel.linking.matching import FunctionPair, Matching, public_state
from ukernel.records import record
from ukernel.semantics.values import Poison

_MOST_PROBES = 20


@record
class Pair:
    """The target's main function must refine the source's."""

    source: Program
    target: Program
    inputs: InputChoice = None
    notes: tuple[str, ...] = ()
    # This must refine too, but is worth a report only if it does not.
    sequel: Pair | None = None


@record
class Suspicion:
    """The two modules may start with different private state, which is not a fault in itself.

    It is harmless if `clearance` refines. It is a fault if one of the `probes`, which are short
    sequences of calls, shows a difference. Otherwise it is unknown.
    """

    mismatch: Mismatch
    clearance: Pair | None
    probes: Sequence[Pair]


Obligation = Pair | Mismatch | Suspicion


def obligations_of(
    source: Program,
    target: Program | None,
    inputs: InputChoice = None,
    own_inputs: Mapping[str, str] | None = None,
    *,
    by_name: bool = False,
) -> list[Obligation]:
    """Main functions come first. Those in `own_inputs` have inputs of their own, and are compared
    even if they are private. `by_name` lets no function stand in for one of another name."""
    for given in (source, target or source):
        require_type(given, Program, "check takes programs (use ukernel.parse)")
    source = source._current()
    if target is None:
        return list(_within(source, inputs, own_inputs or {}))
    target = target._current()
    ours, theirs = source._own_ops_used, target._own_ops_used
    if mixed := [name for name in ours if theirs.get(name, ours[name]) is not ours[name]]:
        raise InvalidRequest(f"the programs were read under different definitions of {mixed[0]}.")
    by_name = by_name or source._origin is target._origin
    return list(_Between(source, target, inputs, own_inputs or {}).obligations(by_name=by_name))


def pairs_in(source: Program, target: Program | None) -> list[tuple[Program, Program]]:
    """The functions to compare, main ones first."""
    found = [each for each in obligations_of(source, target) if isinstance(each, Pair)]
    if not (pairs := [(each.source, each.target) for each in found if not each.source._caller]):
        raise InvalidRequest("the two programs have no function in common.")
    return pairs


def for_any_function(inputs: InputChoice) -> str:
    """The part of a choice that names no argument."""
    _, excluded = read_choice(inputs)
    return " ".join("no-poison" if kind is Poison else "no-undef" for kind in excluded)


def _within(program: Program, inputs: InputChoice, own: Mapping[str, str]) -> Iterator[Obligation]:
    """The obligations in one program: a pair for each @src and its @tgt."""
    pairs, functions = program._pairs, program._module.functions
    paired = {*pairs, *pairs.values()}
    # One that another function calls is a helper with an unlucky name.
    single = [
        (name, "tgt" + name[3:] if name.startswith("src") else "src" + name[3:])
        for name in program._uncalled
        if name.startswith(("src", "tgt")) and name not in paired
    ]
    if not pairs:
        lack = "".join(f" There is @{name}, but no @{other}." for name, other in single[:1])
        raise InvalidRequest(f"a check needs two functions, @src and @tgt, or two programs.{lack}")
    choices = {name: own.get(name, inputs) for name in pairs}
    fitting = {name for name in pairs if _names_an_argument(choices[name], functions[name])}
    fitting = fitting or {next(iter(pairs))}
    others = [f"@{name}" for name in program._uncalled if not name.startswith(("src", "tgt"))]
    notes = (f"In no pair, and so not checked: {', '.join(others)}.",) * bool(others)
    for name, partner in pairs.items():
        choice = choices[name] if name in fitting else for_any_function(choices[name])
        yield _pair_of(program[name], program[partner], choice, notes)
    for name, other in single:
        reason = f"@{name} was compared with nothing, as the program defines no @{other}"
        yield Mismatch(name, "unknown", reason, functions[name].position)


def _pair_of(source: Program, target: Program, inputs: InputChoice, notes: tuple[str, ...]) -> Pair:
    ours, theirs = (side._module.functions[side.name] for side in (source, target))
    # The check of a function that is not modeled says so, and stops no other.
    if ours.not_modeled or theirs.not_modeled or not bufferized.is_bufferized(ours, theirs):
        return Pair(source, target, inputs, notes)
    driven = target._called_by(bufferized.on_tensors(ours, theirs))
    return Pair(source, driven, inputs, (*notes, bufferized.NOTE))


def _names_an_argument(inputs: InputChoice, function: Function) -> bool:
    names = {name.removesuffix("[]") for name in read_choice(inputs)[0]}
    return bool(function.body.blocks) and any(each.name in names for each in function.arguments)


class _Between:
    """Lists the obligations between two programs."""

    def __init__(
        self, source: Program, target: Program, inputs: InputChoice, own: Mapping[str, str]
    ) -> None:
        self.source, self.target, self.inputs, self.own = source, target, inputs, own
        self.sides = source, target

    def obligations(self, *, by_name: bool) -> Iterator[Obligation]:
        source, target = self.source, self.target
        is_whole = source._focus is None and target._focus is None
        only = None if is_whole else self._main_functions()
        if only and source._module is target._module:
            yield self._pair(*only)
            return
        stand_ins = self._stand_ins(by_name) if is_whole else {}
        matching = Matching(source._module, target._module, only, stand_ins)
        functions = self._in_order(matching) if is_whole else matching.functions
        chosen, notes = self._chosen(functions) if is_whole else (functions, ())
        yield from (self._pair(*each, notes) for each in chosen)
        # Whoever is handed the address of a private function can call it.
        checked, known = chosen, len(matching.functions)
        while checked:
            matching.match_state_of(checked)
            checked = [each for each in matching.functions[known:] if each not in chosen]
            known = len(matching.functions)
            for ours, theirs in checked:
                yield Pair(source[ours.name], target[theirs.name], for_any_function(self.inputs))
        if matching.has_destructors:
            note = "@_fini stands for the end of the program. It runs the destructors."
            ending = self._of_callers(lambda side: shutdown(self.sides[side]._module), note)
            if isinstance(ending, Pair):
                matching.match_state_of([(ending.source._function, ending.target._function)])
            yield ending
        yield from matching.mismatches
        yield from self._at_the_start(matching, chosen, is_whole)

    def _stand_ins(self, by_name: bool) -> dict[str, str]:
        """The functions to compare although their names differ.

        @tgt stands in for @src. And if each program has one main function, those two are compared.
        Under `by_name` that needs one of them to be anonymous.
        """
        ours, theirs = self.source._names.defined, self.target._names.defined
        found = {name: f"tgt{name[3:]}" for name in ours if name.startswith("src")}
        if len(self.source._roots) == len(self.target._roots) == 1:
            one, other = self._main_functions()
            if not by_name or one.is_anonymous or other.is_anonymous:
                found[one.name] = other.name
        return {old: new for old, new in found.items() if old not in theirs and new not in ours}

    def _main_functions(self) -> FunctionPair:
        focus = self.source._focus or self.target._focus
        ours, theirs = (
            p._module.functions[str(focus) if not p._focus and focus in p.functions else p.name]
            for p in (self.source, self.target)
        )
        return ours, theirs

    def _in_order(self, matching: Matching) -> list[FunctionPair]:
        """The pairs to check, main functions first.

        A pass may change a private function as it likes, so long as its callers come out right. So
        a private one is checked only if none is public, or if the user chose inputs for it.
        """
        source, target, found = self.source, self.target, list(matching.functions)
        roots, listed = dict.fromkeys(source._roots), {ours.name for ours, _ in found}
        offers = [each for each in matching.ours.values() if each.is_public]
        has_public = any(each.noun != "variable" for each in offers)
        broken = {each.symbol for each in matching.mismatches}
        for name in roots:
            is_wanted = (name in self.own or not has_public) and name not in broken
            if is_wanted and name in target._names.defined and name not in listed:
                found.append((source._module.functions[name], target._module.functions[name]))
        if not found and not offers and not matching.has_constructors:
            found = [self._main_functions()]
        return sorted(found, key=lambda pair: pair[0].name not in roots)

    def _chosen(self, pairs: list[FunctionPair]) -> tuple[list[FunctionPair], tuple[str, ...]]:
        """Inputs chosen by name are for the main functions alone."""
        roots = set(self.source._roots)
        main = [pair for pair in pairs if pair[0].name in roots]
        if not read_choice(self.inputs)[0] or len(main) in (0, len(pairs)):
            return pairs, ()
        others = ", ".join(repr(pair[0]) for pair in pairs if pair not in main)
        return main, (f"Not checked, as the inputs were chosen for another function: {others}.",)

    def _pair(self, ours: Function, theirs: Function, notes: tuple[str, ...] = ()) -> Pair:
        inputs = self.own.get(ours.name, self.inputs)
        pair = _pair_of(self.source[ours.name], self.target[theirs.name], inputs, notes)
        # The behaviors of @main leave out the variables, but a destructor elsewhere can read them.
        if ours.runs_first and (left := public_state([(ours, theirs)])):
            sequel = self._first_calls([(ours, theirs)], left)
            if isinstance(sequel, Pair):
                return replace(pair, sequel=replace(sequel, inputs=inputs))
        return pair

    def _at_the_start(
        self, matching: Matching, functions: Sequence[FunctionPair], is_whole: bool
    ) -> Iterator[Obligation]:
        """The obligations that both modules start alike, once their constructors have run."""
        public = [name for name, is_exposed in matching.constructed.items() if is_exposed]
        private = [name for name in matching.constructed if name not in public]
        if matching.has_constructors and (is_whole or public):
            yield self._first_calls((), public)
        if not matching.suspicions and not private:
            return
        names = ", ".join(f"@{name}" for name in private)
        reason = f"the constructors may leave another value in {names}"
        first, *_ = matching.suspicions or [Mismatch(private[0], "unknown", reason)]
        clearance = None if matching.suspicions else self._first_calls((), [*public, *private])
        sequences = (some for n in (1, 2, 3) for some in product(functions, repeat=n))
        # Only the start of a program calls @main.
        possible = (
            some
            for some in islice(sequences, _MOST_PROBES)
            if not some[1:] or not any(ours.runs_first for ours, _ in some)
        )
        probes = [self._first_calls(some, public_state(some)) for some in possible]
        yield Suspicion(
            first,
            clearance if isinstance(clearance, Pair) else None,
            [each for each in probes if isinstance(each, Pair)],
        )

    def _first_calls(self, calls: Sequence[FunctionPair], reads: Sequence[str]) -> Pair | Mismatch:
        def caller(side: int) -> Function:
            return first_calls(self.sides[side]._module, [each[side] for each in calls], reads)

        deeds = [f"calls {ours}" for ours, _ in calls] + [f"reads @{name}" for name in reads]
        then = f" After any constructors, it {', then '.join(deeds)}." if deeds else ""
        return self._of_callers(caller, f"@_start stands for the start of the program.{then}")

    def _of_callers(self, caller: Callable[[int], Function], note: str) -> Pair | Mismatch:
        try:
            ours, theirs = (self.sides[side]._called_by(caller(side)) for side in (0, 1))
        except NotModeled as error:
            return Mismatch("", "unknown", error.message, error.position)
        return Pair(ours, theirs, for_any_function(self.inputs), (note,))
