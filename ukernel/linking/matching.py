"""Matches a target module with its source, symbol by symbol.

That one module refines another is proved by induction over the calls that others make to it. The
base case is that both start in the same state. The step is that each function that others can call
refines its counterpart, from any state. This file checks the base case as far as the text tells,
and lists the pairs of functions for the step.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import itemgetter

from ukernel.analysis.calls import reachable_from
from ukernel.analysis.memory.globals import (
    GlobalImage,
    Initial,
    globals_of,
    is_only_read,
    is_private,
    text_of,
)
from ukernel.ir.errors import NotModeled
from ukernel.ir.foreign import ForeignOp
from ukernel.ir.nodes import Function, Global, Module, Value
from ukernel.ir.queries import is_same, module_of, ops_of, symbol_of
from ukernel.ir.target.c_library import stream_number
from ukernel.ir.types import POINTER, FloatType, Type, as_signed, leaf_types
from ukernel.linking.bufferized import is_bufferized
from ukernel.linking.interface import Mismatch, changed_signature, link_fault, mismatch
from ukernel.linking.symbols import (
    Linkage,
    LinkerSymbol,
    UnmodeledSymbol,
    assembly_in,
    constructors_of,
    destructors_of,
    symbols_of,
)
from ukernel.records import record
from ukernel.semantics.values import Float

FunctionPair = tuple[Function, Function]
# These list symbols that something unseen refers to.
_USED = ("llvm.used", "llvm.compiler.used")


class Matching:
    """Matches two whole modules, or only what one pair of their functions depends on.

    The results are in `functions`, `mismatches`, `suspicions` and `constructed`. `stand_ins` maps
    the name of a function in the source to that of its counterpart, where the two differ.
    """

    def __init__(
        self,
        source: Module,
        target: Module,
        only: FunctionPair | None,
        stand_ins: Mapping[str, str],
    ) -> None:
        self.source, self.target = source, target
        self.ours, self.theirs = symbols_of(source), symbols_of(target, like=source)
        self.theirs |= {
            old: self.theirs[new] for old, new in stand_ins.items() if new in self.theirs
        }
        self.functions: list[FunctionPair] = []
        self.mismatches: list[Mismatch] = []
        # Changes to private state, which matter only if some call shows them.
        self.suspicions: list[Mismatch] = []
        # The variables that a constructor may write, so that only a run tells their first values.
        # Each says whether other modules can read it.
        self.constructed: dict[str, bool] = {}
        self.has_constructors = self.has_destructors = False
        self._matched: set[tuple[str, str]] = set()
        self._paired: set[FunctionPair] = set()
        self._match_constructors(is_whole=only is None)
        if only is None:
            self._match_public_symbols()
        else:
            self._match_one(*only)

    def match_state_of(self, pairs: Iterable[FunctionPair]) -> None:
        """Match the variables of these functions, whose checks assume that those are alike."""
        for pair in pairs:
            for name in _variables_of(pair):
                ours, theirs = self.ours.get(name), self.theirs.get(name)
                if ours and ours.is_public and isinstance(ours.entity, Function):
                    continue
                if ours and theirs and not self._is_covered_by_check(name, pair[0]):
                    self._match(ours, theirs, is_exposed=ours.is_public)

    def _is_covered_by_check(self, name: str, function: Function) -> bool:
        """Whether the check of the function itself starts from the variable's initializers."""
        sides = [(side, side.globals.get(name)) for side in (self.source, self.target)]
        return all(
            variable
            and variable.definitive_initializer
            and (
                is_only_read(side, name)
                or (text_of(variable) is not None if variable.is_constant else function.runs_first)
            )
            for side, variable in sides
        )

    def _match_constructors(self, *, is_whole: bool) -> None:
        self._constructed: Sequence[str] = ()
        try:
            old, new = ([constructors_of(m), destructors_of(m)] for m in (self.source, self.target))
        except NotModeled as error:
            self.mismatches += [Mismatch("", "unknown", error.message)] * is_whole
            return
        self.has_constructors = bool(old[0] or new[0])
        self.has_destructors = is_whole and bool(old[1] or new[1])
        self._constructed = _variables_of(function for _, function in old[0] + new[0])
        for ours, theirs in zip(old, new, strict=True) if is_whole else ():
            priorities = {function.name: priority for priority, function in theirs}
            for priority, function in ours:
                if priorities.get(function.name, priority) != priority:
                    reason = (
                        f"the target changes the priority of {function}, so it may run on the "
                        "other side of another module's constructors or destructors"
                    )
                    self.mismatches.append(mismatch(self.ours[function.name], "unknown", reason))

    def _match_one(self, source: Function, target: Function) -> None:
        ours = self.ours.get(source.name)
        is_namesake = ours is not None and source.name == target.name
        if ours and is_namesake and (fault := link_fault(ours, self.theirs.get(ours.name))):
            self.mismatches.append(fault)
            if changed_signature(source, target):
                return
        self._paired.add((source, target))
        self.functions.append((source, target))

    def _match_public_symbols(self) -> None:
        for name, ours in self.ours.items():
            theirs = self.theirs.get(name)
            if name in _USED and isinstance(ours.entity, UnmodeledSymbol):
                for used in ours.entity.references:
                    self._follow(ours, used, used, is_exposed=True)
            elif fault := link_fault(ours, theirs):
                self.mismatches.append(fault)
            elif theirs and _is_offered(ours) and _is_offered(theirs):
                self._match(ours, theirs, is_exposed=True)
        old, new = (
            {f.words: f for f in side.functions.values() if isinstance(f, ForeignOp)}
            for side in (self.source, self.target)
        )
        for op in [op for words, op in (old | new).items() if (words in old) != (words in new)][:1]:
            reason = f"the two may differ in {op.name}, an op that is not modeled"
            self.mismatches.append(Mismatch("", "unknown", reason))
        if assembly_in(self.source) != assembly_in(self.target):
            reason = "the two differ in their module-level assembly, which is not modeled"
            self.mismatches.append(Mismatch("", "unknown", reason))

    def _match(self, ours: LinkerSymbol, theirs: LinkerSymbol, *, is_exposed: bool) -> None:
        """Compare two symbols. They are exposed if another module can reach them in any way."""
        if (ours.name, theirs.name) in self._matched:
            return
        self._matched.add((ours.name, theirs.name))
        one, other = ours.entity, theirs.entity
        note = partial(self._note, ours, is_exposed=is_exposed)
        unsure = f"the two define @{ours.name} differently, in a way that is not modeled"
        if Linkage.DECLARED in (ours.linkage, theirs.linkage):
            if ours.linkage is not theirs.linkage:
                reason = f"one program defines @{ours.name}, and the other only declares it"
                self.mismatches.append(mismatch(ours, "unknown", reason))
        elif isinstance(one, Function) and isinstance(other, Function):
            is_read = not (one.not_modeled or other.not_modeled)
            if is_read and changed_signature(one, other) and not is_bufferized(one, other):
                note(Difference(f"the type of @{ours.name} has changed", is_certain=False))
            elif (one, other) not in self._paired:
                self._paired.add((one, other))
                self.functions.append((one, other))
        elif isinstance(one, Global) and isinstance(other, Global):
            try:
                self._match_variables(ours, one, other, is_exposed=is_exposed)
            except NotModeled:
                note(Difference(unsure, is_certain=False))
        elif (
            isinstance(one, UnmodeledSymbol)
            and one.words
            and one == other
            and ours.name not in self._constructed
        ):
            for name in one.references:
                self._follow(ours, name, name, is_exposed=is_exposed)
        else:
            note(Difference(unsure, is_certain=False))

    def _match_variables(
        self, ours: LinkerSymbol, one: Global, other: Global, *, is_exposed: bool
    ) -> None:
        note = partial(self._note, ours, is_exposed=is_exposed)
        old = GlobalImage.of(one, self.source).object
        new = GlobalImage.of(other, self.target).object
        name, promised = f"@{one.name}", one.align or self.source.layout.align_of(one.type)
        if one.type != other.type:
            clause = f"the target changes the type of {name} from {one.type} to {other.type}"
            note(Difference(clause, new.size < old.size))
        elif ours.is_public and other.is_constant and not one.is_constant:
            note(Difference(f"the target makes a constant of {name}"))
        elif ours.is_public and new.align < min(old.align, promised):
            note(Difference(f"the target aligns {name} to only {new.align}"))
        elif one.name in self._constructed and not one.is_constant and one.name == other.name:
            self.constructed[one.name] = is_exposed
        else:
            for found in compare_initializers(one, other, self.source, self.target):
                if isinstance(found, Difference):
                    note(found)
                    break
                self._follow(ours, found.source, found.target, is_exposed=is_exposed)

    def _follow(self, holder: LinkerSymbol, old: str, new: str, *, is_exposed: bool) -> None:
        """Whoever can read a pointer can reach what it points to, even if that is private."""
        ours, theirs = self.ours.get(old), self.theirs.get(new)
        if ours is None or theirs is None:
            if ours is not theirs:
                clause = f"@{holder.name} refers to @{old}, which only one of the two has"
                self._note(holder, Difference(clause, False), is_exposed)
            return
        is_literal = isinstance(ours.entity, Global) and text_of(ours.entity) is not None
        if old != new and not is_literal:
            clause = f"@{holder.name} points to @{old} in the source, but to @{new} in the target"
            is_certain = ours.is_public and not any("unnamed" in word for word in ours.modifiers)
            self._note(holder, Difference(clause, is_certain), is_exposed)
        elif not ours.is_public:
            self._match(ours, theirs, is_exposed=is_exposed)

    def _note(self, symbol: LinkerSymbol, change: Difference, is_exposed: bool) -> None:
        if not is_exposed:
            self.suspicions.append(mismatch(symbol, "unknown", change.clause))
        elif change.is_certain:
            reason = f"{change.clause}. Other modules can use it, and so can tell"
            self.mismatches.append(mismatch(symbol, "wrong", reason))
        else:
            self.mismatches.append(mismatch(symbol, "unknown", change.clause))


def public_state(pairs: Sequence[FunctionPair]) -> list[str]:
    """The variables that these functions use, and that others can read afterward."""
    source, target = map(module_of, pairs[0])
    return [
        name
        for name in _variables_of(function for pair in pairs for function in pair)
        if (one := source.globals.get(name)) and (other := target.globals.get(name))
        if one.type == other.type and not one.is_constant
        if not is_private(one)
        if not (stream_number(one) and _is_only_loaded(name, source, target))
    ]


def _is_only_loaded(name: str, *modules: Module) -> bool:
    """Then the modules leave it as they found it, as nearly every program does with stdout."""
    ops = (op for module in modules for op in ops_of(module.functions.values()))
    users = (user for op in ops for user in op.with_literals())
    return all(op.name == "load" for op in users if name in map(symbol_of, op.used_values()))


def _is_offered(symbol: LinkerSymbol) -> bool:
    return symbol.is_public or symbol.linkage is Linkage.DISCARDABLE


def _variables_of(functions: Iterable[Function]) -> list[str]:
    names: list[str] = []
    for function in functions:
        # The check of such a function says what is not modeled.
        with suppress(NotModeled):
            names += globals_of(reachable_from(function))
    return list(dict.fromkeys(names))


# Does a variable start in the target with a value that the source allows?


@record
class Difference:
    """A difference between two variables. It `is_certain` if whoever reads them can tell."""

    clause: str
    is_certain: bool = True


@record
class Pointers:
    """The two sides point to the same place in these symbols, which must match in turn."""

    source: str
    target: str


def compare_initializers(
    ours: Global, theirs: Global, source: Module, target: Module
) -> Iterator[Difference | Pointers]:
    """Each difference, and each pair of pointers whose targets must match. May raise NotModeled."""
    assert ours.initializer is not None and theirs.initializer is not None
    if source.layout.is_big_endian != target.layout.is_big_endian:
        yield Difference(f"@{ours.name} is laid out in another byte order", is_certain=False)
    if is_same(ours.initializer, theirs.initializer):
        yield from (Pointers(name, name) for name in _symbols_in(ours.initializer))
        return
    old, new = GlobalImage.of(ours, source).initial, GlobalImage.of(theirs, target).initial
    for offset in sorted({at for at, _, _ in (*old, *new)}):
        one, other = (
            pieces[bisect_right(pieces, offset, key=itemgetter(0)) - 1] for pieces in (old, new)
        )
        whole = ours.type in (one[1], other[1]) and not old[1:] and not new[1:]
        place = f"@{ours.name}" if whole else f"the value at byte {offset} of @{ours.name}"
        yield from _compare(one, other, place)


def _compare(one: Initial, other: Initial, place: str) -> Iterator[Difference | Pointers]:
    ours, theirs = one[2], other[2]
    if ours == "poison" or (ours == "undef" and theirs != "poison"):
        return
    if "hidden" in (ours, theirs):
        yield Difference(f"{place} starts as a distance that may have changed", is_certain=False)
        return
    type = one[1] if isinstance(ours, tuple) else other[1]
    count = max(len(held) if isinstance(held, tuple) else 1 for held in (ours, theirs))
    old, new = (held if isinstance(held, tuple) else (held,) * count for held in (ours, theirs))
    are_given = isinstance(ours, tuple) and isinstance(theirs, tuple)
    if are_given and type == POINTER and old[1:] == new[1:]:
        yield Pointers(str(old[0]), str(new[0]))
    elif are_given and (one[1] == POINTER) != (other[1] == POINTER):
        clause = f"{place} starts as a pointer on one side, and as a number on the other"
        yield Difference(clause, is_certain=False)
    elif old != new:
        was, now = _shown(ours, type), _shown(theirs, type)
        yield Difference(f"{place} starts as {was} in the source, but as {now} in the target")


def _shown(held: object, type: Type) -> str:
    if not isinstance(held, tuple):
        return "null" if held == 0 and type == POINTER else str(held)
    if type == POINTER:
        return f"a pointer to byte {held[1]} of @{held[0]}"
    numbers = [
        float(Float(n, leaf.width))
        if isinstance(leaf, FloatType)
        else as_signed(n, leaf.width if leaf.width > 1 else 2)
        for n, leaf in zip(held, leaf_types(type), strict=True)
    ]
    return str(numbers if numbers[1:] else numbers[0])


def _symbols_in(value: Value) -> Iterator[str]:
    if (symbol := symbol_of(value)) is not None:
        yield symbol
    for operand in value.operands:
        yield from _symbols_in(operand)
