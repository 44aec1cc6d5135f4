"""The situations in which passes that move, merge or delete ops go wrong, each at its smallest.

Besides a few shapes of control flow, they are two products: each kind of op in each setting, and
each pair of accesses to one place around each thing that may come between them.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ukernel.hunter.drafts import Draft, Fate, Line, Use, end, resized
from ukernel.hunter.mutations import SWITCH_WAYS, in_turn
from ukernel.hunter.vocabulary import CALLEES, READER, UNKNOWN, Vocabulary
from ukernel.ir.registry import Language
from ukernel.ir.types import I1, I8, POINTER, IntegerType, Type

_I2, _I16 = IntegerType(2), IntegerType(16)
_X, _Y, _CONDITION = Use(_I2, "x"), Use(_I2, "y"), Use(I1, "c")


def situations(words: Vocabulary) -> Iterator[Draft]:
    for pointer in words.pointer_types(_I2):
        builder = _Builder(words, pointer)
        yield from in_turn(
            builder.ops_in_settings(), builder.control_flow(), builder.pairs_of_accesses()
        )


def _shown(line: Line) -> Line:
    return replace(line, fate=Fate.SHOWN) if line.result else line


def _volatile(access: Line) -> Line:
    """An access to a memref cannot be."""
    return access.having(volatile=access.kind in ("load", "store"))


class _Builder:
    def __init__(self, words: Vocabulary, pointer: Type) -> None:
        self.words, self.p, self.q = words, Use(pointer, "p"), Use(pointer, "q")

    def again(self, line: Line) -> Line:
        return replace(line, result=line.result and self.words.fresh(line.result.type))

    def construct(self, kind: str, operands: list[Use], *bodies: Draft, **more: str) -> Line:
        """It has a result if its bodies do."""
        results = [self.words.fresh(use.type) for use in bodies[0][-1].operands]
        return Line(kind, tuple(operands), next(iter(results), None), more, None, bodies, Fate.KEPT)

    def branch(self, *lines: Line, gives: Use | None = None, style: str = "short") -> Line:
        otherwise = end(gives and self.words.fresh(gives.type))
        return self.construct("if", [_CONDITION], (*lines, end(gives)), (otherwise,), style=style)

    def loop(self, *lines: Line, gives: Use | None = None, style: str = "plain") -> Line:
        operands = [Use(_I2, "trips"), *([self.words.fresh(gives.type)] if gives else [])]
        return self.construct("loop", operands, (*lines, end(gives)), style=style, counter="i")

    def control_flow(self) -> Iterator[Draft]:
        words = self.words
        event, on_condition = words.call(UNKNOWN, [_X]), words.call(UNKNOWN, [_CONDITION])
        yield self.loop(self.branch(event)), end()
        yield self.loop(event).using(0, Use(_I2, 2)), end()
        yield self.construct("helper", [], (event, end())), end()
        # What a branch has tested is used in each of its arms, and after them.
        test = replace(words.line("icmp", [_X, _Y], predicate="eq"), result=_CONDITION)
        for start, use in (([], on_condition), ([test], event)):
            yield *start, self.construct("if", [_CONDITION], (use, end()), (use, end())), use, end()
            yield *start, self.branch(use), use, end()
        for ways in SWITCH_WAYS:
            switch = self.construct("switch", [_X], *[(event, end())] * (max(ways) + 1))
            yield switch.having(ways=ways, first=0), end()
        # The way into a block decides its branch.
        decided = self.branch(event, gives=Use(I1, 1))
        assert decided.result is not None
        yield decided, self.branch(event).using(0, decided.result), end()

    def subjects(self) -> Iterator[Line]:
        """An op of each kind: with UB, with a choice, with a flag, with memory and with a call."""
        words = self.words
        named = [line for name in words.named for line in words.forms(name, _I2)[:1]]
        yield from named[:3]
        yield words.line("udiv", [_X, _Y], _I2)
        yield words.line("add", [_X, _Y], _I2, nsw=True)
        yield words.load(self.p, _I2)
        yield words.store(self.p, _X)
        yield from (words.call(callee, [_X], _I2) for callee in CALLEES)
        yield words.line("freeze", [_X], _I2)
        yield words.line("sdiv", [_X, Use(_I2, -1)], _I2)
        yield words.line("urem", [_X, _Y], _I2)
        yield _volatile(words.load(self.p, _I2))
        yield from named[3:]

    def ops_in_settings(self) -> Iterator[Draft]:
        styles = ["plain", *["region"] * (self.words.language is Language.MLIR)]
        for line in self.subjects():
            value, twin = line.result, self.again(line).having(nsw=False)
            yield replace(line, fate=Fate.KEPT), end()
            yield _shown(line), twin, end(twin.result)
            for style, construct in product(styles, (self.loop, self.branch)):
                around = construct(line, gives=value, style=style)
                yield around, end(around.result)
            # It comes after a call, which may never return.
            yield self.words.call(UNKNOWN, []), line, end(value)
            if value:
                use = self.words.call(UNKNOWN, [value])
                # One result is seen twice, and must be the same both times.
                yield line, use, end(value)
                yield from ((line, construct(use), end()) for construct in (self.loop, self.branch))
                both = self.construct(
                    "if", [_CONDITION], (line, end(value)), (twin, end(twin.result))
                )
                yield both, end(both.result)

    def pairs_of_accesses(self) -> Iterator[Draft]:
        words, p, q = self.words, self.p, self.q
        local = replace(words.local(p.type, _I2), result=p)
        between: list[list[Line]] = [
            [],
            [words.store(q, Use(_I2, 1))],
            [words.call(UNKNOWN, [])],
            [_shown(words.load(q, _I2))],
            [words.call(UNKNOWN, [p])],
            [words.store(p, Use(_I2, 1))],
            [_shown(words.call(READER, [p], _I2))],
        ]
        firsts = _shown(words.load(p, _I2)), words.store(p, _X)
        pairs = list(product(firsts, (words.load(p, _I2), words.store(p, _Y))))
        for middle, (first, second) in product(between, pairs):
            yield first, *middle, second, end(second.result)
        for first, second in pairs:
            yield first, _volatile(second), end(second.result)
            yield _volatile(first), second, end(second.result)
            yield local, replace(local, result=q), first, *between[1], second, end(second.result)
        # Accesses of two sizes. They are whole bytes, since only those can be read as one another.
        for _, second in pairs[:2] if p.type == POINTER else ():
            wide, inside = words.store(p, Use(_I16, "w")), replace(words.neighbor(p, I8), result=q)
            yield resized((wide, second, end(second.result)), {2: 8})
            byte = words.store(q, Use(I8, 1))
            yield resized((inside, wide, byte, second, end(second.result)), {2: 16})
        # A local is not private once a callee has its address.
        yield local, words.store(p, _X), *between[4], end()
        read = words.load(p, _I2)
        reader = _shown(self.construct("helper", [], (read, end(read.result))))
        for middle, (first, second) in product([between[0], *between[4:6], [reader]], pairs):
            yield local, first, *middle, second, end(second.result)
        for middle, (first, second) in product(between[:3], pairs):
            after = second, end(second.result)
            if middle:
                yield first, self.branch(*middle), *after
            else:
                yield self.branch(first), *after
            for construct, style in ((self.branch, "short"), (self.loop, "do")):
                around = construct(second, *middle, gives=second.result, style=style)
                yield first, around, end(around.result)
