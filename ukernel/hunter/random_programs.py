"""Programs that owe nothing to earlier runs, from which the search starts. A seed fixes them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.hunter.drafts import Draft, Fate, Line, Use, end, lines_of
from ukernel.hunter.mutations import SWITCH_WAYS, styles_of
from ukernel.hunter.vocabulary import CALLEES, DIVISIONS, UNKNOWN, USUAL, Vocabulary
from ukernel.ir.types import I1, POINTER, FloatType, IntegerType, Type

_I2, _I4 = IntegerType(2), IntegerType(4)
_DEEPEST = 2


def single_ops(vocabulary: Vocabulary) -> Iterator[Draft]:
    """Each op by itself, on arguments. Those that the pass names come first."""
    for name in vocabulary.everything:
        for line in vocabulary.forms(name, _I4):
            yield line, end(line.result)


def expression(vocabulary: Vocabulary, random: Random) -> Draft:
    """Up to four of the ops that the pass names, which feed one another.

    A pass that looks a whole pattern up in a table gives no sign of being half satisfied.
    """
    names, lines = vocabulary.named or vocabulary.everything, list[Line]()
    usual = I1 if random.random() < 0.05 else _I4
    left, leaves = random.choice((2, 3, 3, 4)), list[Use]()

    def written(line: Line) -> Use | None:
        nonlocal left
        left -= 1
        operands = list(line.operands)
        for at in random.sample(range(len(operands)), len(operands)):
            operands[at] = operand(operands[at])
        lines.append(_decorated(replace(line, operands=tuple(operands)), random, 0.15))
        return line.result

    def operand(new: Use) -> Use:
        makers = vocabulary.makers(random.choice(names), new.type, usual)
        if left > 0 and makers and random.random() < 0.65:
            return written(random.choice(makers)) or new
        known = [use for use in leaves if use.type == new.type]
        numbers = vocabulary.likely_numbers(new.type)[:6]
        if known and random.random() < 0.45:
            return random.choice(known)
        is_number = numbers and random.random() < 0.4
        leaves.append(Use(new.type, random.choice(numbers)) if is_number else new)
        return leaves[-1]

    roots = vocabulary.forms(random.choice(names), _I4 if usual == I1 else usual)
    result = written(random.choice(roots))
    return (*lines, end(result))


def _decorated(line: Line, random: Random, chance: float) -> Line:
    flags = line.definition.flags if line.definition else ()
    line = line.having(**{flag: random.random() < chance for flag in flags})
    if line.kind == "icmp":
        return line.having(predicate=random.choice([*PREDICATES, *["eq", "ne"] * 2]))
    return line


class Scene:
    """A program with control flow, memory or calls, on narrow integers.

    This is swarm testing: each has only a few kinds of line, so that those meet one another often.
    """

    def __init__(self, vocabulary: Vocabulary, random: Random) -> None:
        self.words, self.random = vocabulary, random
        self.type = _I2
        self.names = [random.choice(some) for some in (USUAL, DIVISIONS, vocabulary.everything)]
        self.names += random.choices(vocabulary.named, k=3) if vocabulary.named else []
        # The lines of the body that is being written, and all that it may use.
        self.lines: list[Line] = []
        self.visible: list[Use] = []
        self.written: list[Line] = []
        self.depth = 0
        kinds = vocabulary.pointer_types(self.type)
        self.pointer_type = kinds[-1] if self.chance(0.25) else kinds[0]
        self.pointers: list[Use] = []
        numbers: list[Callable[[], object]] = [self.compute, self.compute, self.twin]
        memory: list[Callable[[], object]] = [self.load, self.load, self.store, self.store]
        self.kinds = random.choice(
            [
                numbers,
                [*numbers, self.freeze],
                [*numbers, self.call, self.call],
                memory,
                [*memory, self.clobber],
                [*memory, self.compute, self.clobber],
            ]
        )

    def draft(self) -> Draft:
        if self.load in self.kinds:
            self.choose_pointers()
        constructs = [None, None, self.branch, self.branch, self.loop, self.loop, self.other]
        if construct := self.random.choice(constructs):
            self.statements(self.random.choice((0, 0, 1, 1, 2)))
            construct()
            self.statements(self.random.choice((0, 0, 1, 2)))
        else:
            self.statements(self.random.randint(2, 4))
        return self.closed(self.lines, None)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def value(self, type: Type, literals: float = 0.2) -> Use:
        if isinstance(type, IntegerType | FloatType) and self.chance(literals):
            return Use(type, self.random.choice([0, 1, 2, -1] * 3 + self.words.unknowns[:1]))
        if (known := [use for use in self.visible if use.type == type]) and self.chance(0.55):
            return self.random.choice(known[-3:])
        return Use(type, self.random.choice("xxy"))

    def add(self, line: Line) -> Use | None:
        self.lines.append(line)
        self.visible += [line.result] if line.result else []
        return line.result

    def closed(self, lines: Sequence[Line], type: Type | None) -> Draft:
        """A body. Its result is the last that nothing uses, and most of the others are shown."""
        used = {use for line in lines_of(tuple(lines)) for use in line.operands}
        spare = [x.result for x in lines if x.result and x.result not in used]
        fitting = [use for use in spare if use.type == type or self.depth == 0]
        fitting = [use for use in fitting if use.type != self.pointer_type]
        result = self.value(type, 0.4) if type else None
        result = fitting[-1] if fitting and self.chance(0.95) else result

        def settled(line: Line) -> Line:
            if line.result not in spare or line.result in (result, *self.pointers):
                return line
            return replace(line, fate=Fate.SHOWN if self.chance(0.75) else Fate.KEPT)

        return (*map(settled, lines), end(result))

    def statements(self, count: int) -> None:
        for _ in range(count):
            is_nested = 0 < self.depth < _DEEPEST and self.chance(0.15)
            self.random.choice([self.branch] * 4 + [self.loop] if is_nested else self.kinds)()

    def compute(self, name: str = "") -> Use | None:
        name = name or self.random.choice(self.names)
        makers = self.words.makers(name, I1, self.type) if self.chance(0.1) else []
        line = self.random.choice(makers or self.words.forms(name, self.type))
        uses = (self.value(use.type, 0.35 if at else 0.1) for at, use in enumerate(line.operands))
        self.written.append(_decorated(replace(line, operands=tuple(uses)), self.random, 0.25))
        return self.add(self.written[-1])

    def twin(self) -> None:
        """An earlier op once more, perhaps with other flags or with its operands swapped."""
        if not self.written:
            self.compute()
        line = self.random.choice(self.written)
        if len({use.type for use in line.operands}) == 1 and self.chance(0.2):
            line = replace(line, operands=line.operands[::-1])
        line = _decorated(line, self.random, 0.25) if self.chance(0.5) else line
        self.add(replace(line, result=line.result and self.words.fresh(line.result.type)))

    def freeze(self) -> None:
        value = (self.chance(0.6) and self.compute()) or self.value(self.type)
        self.add(self.words.line("freeze", [value], value.type))

    def call(self) -> None:
        type = self.type if self.chance(0.8) else None
        line = self.words.call(self.random.choice(CALLEES), [self.value(self.type)], type)
        self.written.append(line)
        self.add(line)

    def choose_pointers(self) -> None:
        """One that most accesses use, and another that may or may not lead to the same place."""
        for _ in range(2):
            makers = [None, None, self.words.local(self.pointer_type, self.type)]
            if self.pointers and self.pointer_type == POINTER:
                makers.append(self.words.neighbor(self.pointers[0], self.type))
            line = self.random.choice(makers)
            self.pointers.append((line and self.add(line)) or self.words.fresh(self.pointer_type))

    def pointer(self) -> Use:
        return self.pointers[self.chance(0.25)]

    def access(self, line: Line) -> None:
        self.add(_decorated(line, self.random, 0.04))

    def load(self) -> None:
        self.access(self.words.load(self.pointer(), self.type, int(self.chance(0.15))))

    def store(self) -> None:
        self.access(self.words.store(self.pointer(), self.value(self.type), int(self.chance(0.15))))

    def clobber(self) -> None:
        self.add(self.words.call(UNKNOWN, [self.pointer()] * self.chance(0.5)))

    def body(self, count: int, type: Type | None, parameters: Sequence[Use] = ()) -> Draft:
        outside = self.lines, self.visible
        self.lines, self.visible = [], [*self.visible, *parameters]
        self.depth += 1
        self.statements(count)
        body = self.closed(self.lines, type)
        self.depth -= 1
        self.lines, self.visible = outside
        return body

    def construct(self, kind: str, operands: Sequence[Use], type: Type | None) -> Line:
        style = self.random.choice(styles_of(kind, self.words.language) or [""])
        result = self.words.fresh(type) if type else None
        return Line(kind, tuple(operands), result, {"style": style}, fate=Fate.KEPT)

    def result_type(self) -> Type | None:
        return self.random.choice([self.type] * 4 + [I1] + [None] * (1 + 3 * bool(self.pointers)))

    def branch(self) -> None:
        condition = (self.chance(0.3) and self.compute("icmp")) or self.value(I1, 0.05)
        line = self.construct("if", [condition], type := self.result_type())
        sizes = self.random.sample([self.random.choice((0, 1, 1, 2)), self.chance(0.35)], 2)
        bodies = [self.body(size, type) for size in sizes]
        if self.chance(0.2):
            bodies[1] = self.alike(bodies[0])
        self.add(replace(line, bodies=tuple(bodies)))
        if type == I1 and self.depth < _DEEPEST and self.chance(0.5):
            self.branch()

    def alike(self, body: Draft) -> Draft:
        """The same lines, perhaps with other flags. Two arms may use the same names."""
        return tuple(_decorated(x, self.random, 0.3) if self.chance(0.5) else x for x in body)

    def loop(self) -> None:
        type, is_endless = self.result_type(), self.chance(0.15)
        bound = Use(I1, "y") if is_endless else Use(self.type, "trips")
        bound = Use(self.type, self.random.randint(0, 3)) if self.chance(0.25) else bound
        line = self.construct("loop", [bound, *([self.value(type, 0.5)] if type else [])], type)
        line = line.having(counter=self.words.fresh(I1).what)
        line = line.having(style="flag") if bound.type == I1 else line
        body = self.body(self.random.choice((1, 1, 2, 2, 3)), type, line.parameters)
        self.add(replace(line, bodies=(body,)))

    def other(self) -> None:
        type = self.result_type()
        if self.chance(0.5):
            body = self.body(self.random.randint(1, 2), type)
            self.add(replace(self.construct("helper", [], type), bodies=(body,)))
            return
        ways = self.random.choice(SWITCH_WAYS)
        line = self.construct("switch", [self.value(self.type, 0.15)], type)
        bodies = tuple(self.body(self.random.randint(0, 1), type) for _ in set(ways))
        self.add(replace(line.having(ways=ways, first=self.random.randint(0, 1)), bodies=bodies))
