"""The programs that are one change away from a given one, in groups, the likeliest first.

A change need not leave the program valid. Lowering discards those that are not.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, permutations, product, zip_longest
from random import Random

from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.hunter.drafts import (
    END,
    Draft,
    Fate,
    Line,
    Place,
    Use,
    arguments_of,
    end,
    is_plain_integer,
    is_pointer,
    mapped,
    places,
    resized,
    scaled,
    spliced,
    substituted,
    uses_in,
    widths_of,
)
from ukernel.hunter.vocabulary import BINARY, CALLEES, READER, UNKNOWN, WIDEST, Vocabulary, Word
from ukernel.ir.registry import Language
from ukernel.ir.types import I1, POINTER, FloatType, IntegerType, Type

_I16 = IntegerType(16)
_WIDTHS = (8, 1, 32, 2, 3, 16, 64, 5, 4)
# Up to this width, every number is tried in each place.
_WIDEST_SWEPT = 8
_MOST_COMBINATIONS = 1024
STYLES = {"if": ("plain", "short", "exit"), "switch": ("plain", "short"), "loop": ("plain", "do")}
SWITCH_WAYS = ((0, 1, 2), (0, 1, 1), (0, 0, 1), (0, 1))


def in_turn(*groups: Iterable[Draft]) -> Iterator[Draft]:
    """The first of each group, then the second of each, and so on."""
    return filter(None, chain.from_iterable(zip_longest(*groups)))


class Mutations:
    def __init__(self, draft: Draft, vocabulary: Vocabulary, random: Random) -> None:
        self.draft, self.vocabulary, self.random = draft, vocabulary, random
        self.places = list(places(draft))
        self.arguments = arguments_of(draft)
        self.widths = widths_of(draft)
        self.usual = IntegerType(self.widths[0] if self.widths else 4)
        # Each operand, as its place and its index. What a function returns is left alone.
        self.slots = [
            (place, at)
            for place in self.places
            for at in range(len(place.line.operands))
            if place.line.kind != END or len(place.path) > 1
        ]
        self.number_slots = [
            s for s in self.slots if isinstance(s[0].line.operands[s[1]].what, int)
        ]

    def _with(self, place: Place, *lines: Line) -> Draft:
        return spliced(self.draft, place.path, *lines)

    # What a pass may be waiting for.

    def answers(self, asked: Sequence[Word]) -> Iterator[Draft]:
        """The last test of the pass failed. It was after an op, a constant, a value that it has
        seen elsewhere, a flag or a width; most likely one of the words that it `asked` about."""
        named, words = self.vocabulary.named, self.vocabulary.words
        first = [name for name in named if name in asked]
        return chain(
            in_turn(self.grown(first), self.with_literals(asked), self.decorated(asked)),
            in_turn(self.aliased(), self.with_numbers(asked), self.with_other_ops(first)),
            (scaled(self.draft, width) for width in _WIDTHS[:3]),
            in_turn(
                self.grown([name for name in (*named, "add") if name not in first]),
                self.decorated(words),
                self.with_numbers(words),
                self.with_literals(words),
                self.aliased_twice(),
            ),
        )

    def grown(self, names: Sequence[str]) -> Iterator[Draft]:
        """An operand becomes the result of a new op."""
        for name, (place, at) in product(names, self.slots):
            draft, line, type = self.draft, place.line, place.line.operands[at].type
            if name == "icmp" and isinstance(type, IntegerType) and type.width in self.widths:
                # The user of a comparison must work on i1.
                widths = {type.width: 1}
                draft, (line,), type = resized(draft, widths), resized((line,), widths), I1
            for new in self.vocabulary.makers(name, type, self.usual):
                assert new.result is not None
                yield spliced(draft, place.path, new, line.using(at, new.result))

    def with_ops_together(self) -> Iterator[Draft]:
        """Each combination of the binary ops that the pass names, in the places of those here."""
        names = [name for name in self.vocabulary.named if name in BINARY]
        lines = [place.line for place in self.places if place.line.kind in BINARY][:3]
        tuples = list(product(names, repeat=len(lines))) if lines[1:] else []
        for chosen in self.random.sample(tuples, len(tuples)):
            new = {
                old.result: replace(self.vocabulary.line(name, old.operands), result=old.result)
                for old, name in zip(lines, chosen, strict=True)
            }
            yield mapped(self.draft, lambda line, new=new: new.get(line.result, line))  # type: ignore[misc]

    def generalized(self) -> Iterator[Draft]:
        """An operand becomes a new argument, or the result of an op of its own."""
        uses = uses_in(self.draft)
        makers = {place.line.result: place.line for place in self.places if place.line.definition}
        for place, at in self.slots:
            old = place.line.operands[at]
            new = self.vocabulary.fresh(old.type)
            if old not in self.arguments or uses.count(old) > 1:
                yield self._with(place, place.line.using(at, new))
            if (maker := makers.get(old)) and uses.count(old) > 1:
                for which, operand in enumerate(maker.operands):
                    copy = maker.using(which, self.vocabulary.fresh(operand.type))
                    yield self._with(place, replace(copy, result=new), place.line.using(at, new))

    def with_other_ops(self, names: Sequence[str]) -> Iterator[Draft]:
        for name, place in product(names, self.places):
            if (old := place.line).result and old.definition:
                types = [use.type for use in old.operands]
                for new in self.vocabulary.makers(name, old.result.type, self.usual):
                    if [use.type for use in new.operands] == types[: len(new.operands)]:
                        new = replace(new, operands=old.operands[: len(new.operands)])
                    new = replace(new, result=old.result, fate=old.fate)
                    flags = dict.fromkeys(new.definition.flags if new.definition else (), True)
                    yield from (self._with(place, each) for each in (new, new.having(**flags)))

    def with_literals(self, words: Iterable[Word]) -> Iterator[Draft]:
        """An operand becomes a constant, or undef or poison if that is among the words."""
        literals: list[Word] = [2, *(each for each in self.vocabulary.unknowns if each in words)]
        for literal, (place, at) in product(literals, reversed(self.slots)):
            old = place.line.operands[at]
            if isinstance(old.type, IntegerType | FloatType):
                what = 1 if literal == 2 and old.type == I1 else literal
                yield self._with(place, place.line.using(at, Use(old.type, what)))

    def aliased(self) -> Iterator[Draft]:
        """An operand becomes a value that is used elsewhere, or the two of an op change places."""
        literals = [use for use in dict.fromkeys(uses_in(self.draft)) if use.is_literal]
        for place, at in reversed(self.slots):
            old = place.line.operands[at]
            for new in (*self.arguments, *literals, *place.visible):
                if new.type == old.type and new != old:
                    yield self._with(place, place.line.using(at, new))
        for place in self.places:
            if place.line.definition and len(operands := place.line.operands) > 1:
                swapped = (*operands[:-2], operands[-1], operands[-2])
                yield self._with(place, replace(place.line, operands=swapped))

    def aliased_twice(self) -> Iterator[Draft]:
        """Two arguments give way to two others at once, as `(a, b) == (x, y)` requires."""
        for kept in combinations(self.arguments[:5], 2):
            for gone in permutations((u for u in self.arguments[:5] if u not in kept), 2):
                if all(old.type == new.type for old, new in zip(gone, kept, strict=True)):
                    yield substituted(self.draft, dict(zip(gone, kept, strict=True)))

    def decorated(self, words: Iterable[Word] | None = None) -> Iterator[Draft]:
        """With other flags or predicates: those among the words, or else all."""

        def wanted(names: Iterable[str]) -> list[str]:
            return [name for name in names if words is None or name in words]

        def flags(line: Line) -> list[str]:
            return wanted(line.definition.flags if line.definition else ())

        def flagged(names: Sequence[str]) -> Draft:
            return mapped(
                self.draft, lambda x: x.having(**{f: True for f in flags(x) if f in names})
            )

        every = list(dict.fromkeys(flag for place in self.places for flag in flags(place.line)))
        yield from map(flagged, [*([flag] for flag in every), every])
        for place in self.places:
            line = place.line
            for flag in flags(line):
                yield self._with(place, line.having(**{flag: not line.attributes.get(flag)}))
            for predicate in wanted(PREDICATES) if line.kind == "icmp" else ():
                yield self._with(place, line.having(predicate=predicate))
        comparisons = [place for place in self.places if place.line.kind == "icmp"]
        for first, second in product(wanted(PREDICATES), repeat=2) if comparisons[1:] else ():
            draft = self._with(comparisons[0], comparisons[0].line.having(predicate=first))
            yield spliced(draft, comparisons[1].path, comparisons[1].line.having(predicate=second))

    # Numbers and widths.

    def with_numbers(self, words: Iterable[Word]) -> Iterator[Draft]:
        """Each number among the words, as a constant in a type that it fits, and as a width."""
        for number in (each for each in self.vocabulary.numbers if each in words):
            needed = (abs(number) + 1).bit_length()
            fitting = [width for width in (8, 16, 32, 64, WIDEST) if width >= number.bit_length()]
            for near in (number, number + 1, number - 1)[: 3 if abs(number) > 2 else 1]:
                for draft in self._renumbered([near]):
                    if needed < self.usual.width:
                        yield draft
                    else:
                        yield from (
                            scaled(draft, width) for width in [*fitting[:2], 4][: 2 + (needed < 6)]
                        )
            for width in (
                (number, number + 1, number - 1) if 2 < number <= WIDEST else [1] * (number == 1)
            ):
                yield from self._at_width(width)

    def _at_width(self, width: int) -> Iterator[Draft]:
        yield scaled(self.draft, width)
        for old in self.widths if self.widths[1:] else ():
            yield resized(self.draft, {old: width})

    def at_other_widths(self) -> Iterator[Draft]:
        return in_turn(*map(self._at_width, _WIDTHS))

    def _renumbered(self, numbers: Iterable[int]) -> Iterator[Draft]:
        """Each number in the place of each constant, and then of all the equal ones at once."""
        constants = [place.line.operands[at] for place, at in self.number_slots]
        repeated = [use for use in dict.fromkeys(constants) if constants.count(use) > 1]
        for number in numbers:
            for use in repeated:
                yield substituted(self.draft, {use: Use(use.type, number)})
            for slot in self.number_slots:
                yield self._numbered(self.draft, [slot], [number])

    def _numbered(
        self, draft: Draft, slots: Sequence[tuple[Place, int]], numbers: Sequence[int]
    ) -> Draft:
        for (place, at), number in zip(slots, numbers, strict=True):
            line = next(each.line for each in places(draft) if each.path == place.path)
            draft = spliced(draft, place.path, line.using(at, Use(line.operands[at].type, number)))
        return draft

    def swept(self) -> Iterator[Draft]:
        """Every number in the place of each constant. In a wide type, only the likely ones."""
        types = dict.fromkeys(place.line.operands[at].type for place, at in self.number_slots)
        return in_turn(*(self._renumbered(self._numbers_of(type)) for type in types))

    def _numbers_of(self, type: Type) -> list[int]:
        likely = self.vocabulary.likely_numbers(type)
        if not isinstance(type, IntegerType) or not is_plain_integer(type):
            return likely
        if type.width > _WIDEST_SWEPT:
            return likely + [self.random.getrandbits(type.width) for _ in range(8)]
        half = 1 << (type.width - 1)
        return list(dict.fromkeys(likely + self.random.sample(range(-half, half), 2 * half)))

    def swept_together(self) -> Iterator[Draft]:
        """Combinations of numbers for all the constants, at several widths."""

        def at(draft: Draft) -> Iterator[Draft]:
            slots = Mutations(draft, self.vocabulary, self.random).number_slots[:3]
            choices = [self._numbers_of(p.line.operands[at].type)[:32] for p, at in slots]
            tuples = list(product(*choices)) if slots else []
            if slots[1:]:
                count = min(len(tuples), _MOST_COMBINATIONS)
                tuples = self.random.sample(tuples, count)
            return (self._numbered(draft, slots, numbers) for numbers in tuples)

        others = (scaled(self.draft, width) for width in (3, 8, 32) if width != self.usual.width)
        return in_turn(*map(at, [self.draft, *others])) if self.number_slots else iter(())

    # What stands around the ops.

    def with_odd_operands(self) -> Iterator[Draft]:
        """With undef or poison, with another use of a result, or with noundef arguments."""
        *lines, last = self.draft
        yield from self.with_literals(self.vocabulary.unknowns)
        for place in self.places:
            for fate in (Fate.SHOWN, Fate.KEPT) if place.line.result else ():
                yield self._with(place, replace(place.line, fate=fate))
        if self.vocabulary.language is Language.LLVM:
            yield (*lines, last.having(noundef=not last.attributes.get("noundef")))

    def with_effects(self) -> Iterator[Draft]:
        """With one more access or call, in any place."""
        return in_turn(*map(self._effects_at, self.random.sample(self.places, len(self.places))))

    def _effects_at(self, place: Place) -> Iterator[Draft]:
        words, type = self.vocabulary, self.usual
        pointers = [u for u in (*self.arguments, *place.visible) if is_pointer(u.type)]
        pointers += [words.fresh(pointers[0].type)] if pointers else []
        effects = [[words.call(UNKNOWN, [])]]
        for pointer in pointers:
            store = words.store(pointer, words.fresh(type))
            shown = replace(words.load(pointer, type), fate=Fate.SHOWN)
            helper = Line("helper", bodies=((store, end()),))
            effects += [[store], [shown], [words.call(UNKNOWN, [pointer])], [helper]]
            effects += [[replace(words.call(READER, [pointer], type), fate=Fate.SHOWN)]]
            if pointer.type == POINTER:
                alias = words.line("select", [I1, pointer, pointers[-1]], POINTER)
                for new in (alias, words.neighbor(pointer, type)):
                    assert new.result is not None
                    effects += [[new, words.store(new.result, words.fresh(type))]]
        self.random.shuffle(effects)
        return (self._with(place, *lines, place.line) for lines in effects)

    def with_other_accesses(self) -> Iterator[Draft]:
        """An access gets a wider type, a pointer becomes a local, or a call has another callee."""
        words, to_bytes = self.vocabulary, dict.fromkeys(range(2, 8), 8)
        for pointer in (use for use in self.arguments if is_pointer(use.type)):
            yield (replace(words.local(pointer.type, self.usual), result=pointer), *self.draft)
        for place in self.places:
            line = place.line
            if line.kind == "store":
                yield resized(self._with(place, line.using(0, words.fresh(_I16))), to_bytes)
            if line.kind == "load" and line.result:
                wide = words.load(line.operands[0], _I16)
                assert wide.result is not None
                narrow = replace(words.line("trunc", [wide.result]), result=line.result)
                yield resized(self._with(place, wide, replace(narrow, fate=line.fate)), to_bytes)
            for callee in CALLEES if line.kind == "call" else ():
                yield self._with(place, line.having(callee=callee))

    def rearranged(self) -> Iterator[Draft]:
        """A line is repeated or moved, or a construct takes another form."""
        return in_turn(self._restyled(), *map(self._copied, self.places))

    def _restyled(self) -> Iterator[Draft]:
        for place in self.places:
            line = place.line
            for style in styles_of(line.kind, self.vocabulary.language):
                yield self._with(place, line.having(style=style))
            if line.kind in ("if", "switch"):
                yield self._with(place, replace(line, bodies=line.bodies[::-1]))
            for ways in SWITCH_WAYS if line.kind == "switch" else ():
                if max(ways) == len(line.bodies) - 1:
                    yield from (self._with(place, line.having(ways=ways, first=n)) for n in (0, 1))

    def _copied(self, source: Place) -> Iterator[Draft]:
        line = source.line
        if line.kind == END or line.bodies:
            return
        result = line.result and self.vocabulary.fresh(line.result.type)
        copy = replace(line, result=result, fate=Fate.SHOWN if result else line.fate)
        for place in self.random.sample(self.places, len(self.places)):
            yield self._with(place, copy, place.line)
            if place.path != source.path:
                moved = self._with(place, replace(line), place.line)
                yield _without(moved, line)

    def at_random(self) -> Draft:
        """One change from any group, for what takes several at once."""
        named = self.vocabulary.named or self.vocabulary.everything
        some = [self.random.choice(self.random.choice([named, self.vocabulary.everything]))]
        groups = [self.grown(some), self.with_other_ops(some), self.aliased(), self.decorated()]
        groups += [self.with_literals(()), self.swept(), self.at_other_widths()]
        groups += [self.generalized(), self.with_odd_operands()]
        if not self.vocabulary.is_peephole:
            groups += [self.rearranged(), self.with_effects(), self.with_other_accesses()]
        first = [each for _, each in zip(range(5), self.random.choice(groups), strict=False)]
        return self.random.choice(first or [self.draft])


def styles_of(kind: str, language: Language) -> tuple[str, ...]:
    has_regions = language is Language.MLIR and kind in ("if", "loop")
    return STYLES.get(kind, ()) + ("region",) * has_regions


def _without(draft: Draft, gone: Line) -> Draft:
    return next((spliced(draft, p.path) for p in places(draft) if p.line is gone), draft)
