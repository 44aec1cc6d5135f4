"""Random program generation, with branches, loops, calls and freezes. A seed fixes the programs."""

from collections.abc import Callable, Hashable, Sequence
from random import Random

from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.hunter.sketch import Sketch
from ukernel.hunter.vocabulary import CASTS, DIVISIONS, LOGIC, Vocabulary
from ukernel.ir.nodes import Block, Edge, Module, Op, Region, Value
from ukernel.ir.promises import Promise, Promises
from ukernel.ir.registry import Language
from ukernel.ir.types import I1, IntegerType, Type

_DEEPEST = 2


def random_program(random: Random, vocabulary: Vocabulary, favorites: Sequence[str]) -> str:
    # Swarm testing: each program has only a few kinds of op, so that those meet one another often.
    meanings = random.sample(vocabulary.meanings, 2)
    meanings += random.sample([random.choice(DIVISIONS), "select", "add", "icmp"], 2)
    meanings += random.choices(favorites, k=3) if favorites else []
    type = IntegerType(random.choice((2, 2, 3)))
    generator = _Generator(random, vocabulary, meanings, type, Sketch(Module(vocabulary.language)))
    generator.statements(random.randint(0, 1))
    random.choice(
        [generator.branch, generator.branch, generator.loop, generator.loop, generator.other]
    )()
    generator.statements(random.randint(0, 2))
    return generator.sketch.finish(generator.result())


class _Generator:
    """Writes one function. `visible` holds the results that dominate the place being written."""

    def __init__(
        self,
        random: Random,
        vocabulary: Vocabulary,
        meanings: list[str],
        type: IntegerType,
        sketch: Sketch,
    ) -> None:
        self.random, self.vocabulary, self.meanings = random, vocabulary, meanings
        self.type, self.sketch = type, sketch
        self.visible: list[Value] = []
        self.written: list[Op] = []
        self.conditions: list[Value] = []
        self.depth = 0
        self.uses_regions = sketch.language is Language.MLIR and self.chance(0.5)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def value(self, type: Type, literals: float = 0.2) -> Value:
        assert isinstance(type, IntegerType)
        if self.chance(literals):
            literal = self.random.choice(self.vocabulary.literals(type.width))
            return self.sketch.literal(literal, type)
        if (known := [v for v in self.visible if v.type == type]) and self.chance(0.6):
            return self.random.choice(known[-3:])
        return self.sketch.argument(self.random.choice("ccd" if type == I1 else "xxy"), type)

    def result(self) -> Value:
        return self.visible[-1] if self.visible and self.chance(0.8) else self.value(self.type)

    def condition(self) -> Value:
        usable = [*self.visible, *self.sketch.function.arguments]
        again = [each for each in self.conditions if each in usable]
        if again and self.chance(0.3):
            return self.random.choice(again)
        chosen = self.compute("icmp") if self.chance(0.35) else self.value(I1, literals=0.05)
        self.conditions.append(chosen)
        return chosen

    def statements(self, count: int) -> None:
        kinds: list[Callable[[], object]] = [self.compute, self.twin, self.show, self.freeze]
        kinds += [self.branch, self.loop] if self.depth < _DEEPEST else []
        for _ in range(count):
            self.random.choices(kinds, [6, 2, 3, 1, 1.5, 0.2][: len(kinds)])[0]()

    def other(self) -> None:
        if self.chance(0.5):
            self.call()
        else:
            self.compute()
            self.statements(2)

    def compute(self, meaning: str = "") -> Value:
        meaning = meaning or self.random.choice(self.meanings)
        may_be_boolean = meaning in (*LOGIC, "select", "freeze")
        result: Type = I1 if may_be_boolean and self.chance(0.3) else self.type
        types = [result] * self.vocabulary.arity(meaning)
        attributes = self.some_flags(meaning)
        if meaning == "icmp":
            types, result = [self.type] * 2, I1
            attributes = {"predicate": self.random.choice([*PREDICATES, *["eq", "ne"] * 4])}
        elif meaning == "select":
            types = [I1, result, result]
        elif meaning in CASTS:
            types, result = ([self.type], I1) if meaning == "trunc" else ([I1], self.type)
        operands = [self.value(type, 0.35 if at else 0.1) for at, type in enumerate(types)]
        return self.keep(self.sketch.add(meaning, operands, [result], attributes))

    def some_flags(self, meaning: str) -> dict[str, Hashable]:
        return {flag: True for flag in self.vocabulary.flags(meaning) if self.chance(0.3)}

    def keep(self, op: Op) -> Value:
        self.written.append(op)
        self.visible.append(op.result)
        return op.result

    def twin(self) -> None:
        """Repeat an earlier op, to give CSE something to merge."""
        usable = {*self.visible, *self.sketch.function.arguments}
        known = [
            op
            for op in self.written
            if all(v in usable or (v.op and not v.op.operands) for v in op.operands)
        ]
        if known:
            self.again(self.random.choice(known))
        else:
            self.compute()

    def again(self, op: Op) -> Value:
        """The op once more, perhaps with other flags or with its operands swapped."""
        operands = op.operands[::-1] if len(op.operands) == 2 and self.chance(0.2) else op.operands
        attributes = op.attributes if op.predicate or self.chance(0.2) else self.some_flags(op.name)
        return self.keep(self.sketch.add(op.name, operands, [op.result.type], attributes))

    def show(self) -> None:
        self.sketch.show(self.result())

    def freeze(self) -> None:
        value = self.compute() if self.chance(0.6) else self.result()
        self.keep(self.sketch.add("freeze", [value], [value.type]))

    def call(self) -> None:
        helper = Sketch(self.sketch.module, "helper")
        generator = _Generator(self.random, self.vocabulary, self.meanings, self.type, helper)
        generator.depth = _DEEPEST - 1
        generator.statements(self.random.randint(1, 2))
        result = generator.result()
        if self.sketch.language is Language.LLVM and self.chance(0.3):
            promises = [(Promise("noundef"),) * self.chance(0.5) for _ in helper.function.arguments]
            helper.function.promises = Promises(arguments=tuple(promises))
        helper.finish(result)
        operands = [self.value(type) for type in helper.function.argument_types]
        call = self.sketch.add("call", operands, [result.type], {"callee": "helper"})
        self.visible.append(call.result)

    def nested(self, block: Block, count: int, type: Type) -> Value:
        """Write statements in a block, and give a value that is known at their end."""
        outside = list(self.visible)
        self.sketch.enter(block)
        self.visible += block.arguments
        self.depth += 1
        self.statements(count)
        is_new = len(self.visible) > len(outside) and self.visible[-1].type == type
        value = self.visible[-1] if is_new and self.chance(0.8) else self.value(type, 0.4)
        self.visible, self.depth = outside, self.depth - 1
        return value

    def branch(self) -> None:
        sketch, condition = self.sketch, self.condition()
        type = I1 if self.chance(0.25) else self.type
        sizes = [self.random.choice((0, 1, 1, 2)), self.random.choice((0, 0, 1))]
        self.random.shuffle(sizes)
        if self.uses_regions:
            regions = [self.region(size, type) for size in sizes]
            self.visible += sketch.add("if", [condition], [type], regions=regions).results
            return
        arms = [sketch.new_block("then"), sketch.new_block("else")]
        join = sketch.new_block("join", type)
        edges = [Edge(arm) for arm in arms]
        if self.chance(0.2):
            sketch.add("cond_br", [condition], edges=edges)
            self.alike_arms(arms, sketch.new_block("join"))
            return
        if 0 in sizes and self.chance(0.5):
            edges[sizes.index(0)] = Edge(join, (self.value(type, 0.4),))
        sketch.add("cond_br", [condition], edges=edges)
        for edge, size in zip(edges, sizes, strict=True):
            if edge.target is not join:
                sketch.jump(join, self.nested(edge.target, size, type))
        sketch.enter(join)
        self.visible += join.arguments
        if type == I1 and self.depth < _DEEPEST and self.chance(0.5):
            self.conditions = [join.arguments[0]]
            self.depth += 1
            self.branch()
            self.depth -= 1

    def alike_arms(self, arms: Sequence[Block], join: Block) -> None:
        """Each arm runs the same op, though perhaps with other flags or operands."""
        outside = list(self.visible)
        for arm in arms:
            self.sketch.enter(arm)
            value = self.compute() if arm is arms[0] else self.again(self.written[-1])
            self.sketch.jump(join, value)
            self.visible = list(outside)
        self.sketch.enter(join)
        self.visible.append(join.add_argument(Value(value.type, "merged")))

    def region(self, count: int, type: Type, *arguments: Type) -> Region:
        region, outside = Region(), self.sketch.block
        block = self.sketch.new_block("body", *arguments, region=region)
        self.sketch.add("yield", [self.nested(block, count, type)])
        self.sketch.enter(outside)
        return region

    def loop(self) -> None:
        """It counts up to a bound and carries one value. The test comes first or last."""
        sketch, type, size = self.sketch, self.type, self.random.randint(1, 3)
        zero, one = sketch.literal(0, type), sketch.literal(1, type)
        is_counted = self.chance(0.4)
        bound = sketch.literal(self.random.randint(0, 3), type) if is_counted else None
        bound, initial = bound or self.value(type, literals=0), self.value(type, 0.5)
        if self.uses_regions:
            regions = [self.region(size, type, type, type)]
            loop = sketch.add("for", [zero, bound, one, initial], [type], regions=regions)
            self.visible += loop.results
            return
        head, done = sketch.new_block("loop", type, type), sketch.new_block("done")
        counter = head.arguments[0]
        sketch.jump(head, zero, initial)

        def below_bound(value: Value) -> Value:
            return sketch.add("icmp", [value, bound], [I1], {"predicate": "ult"}).result

        body, tests_first = head, self.chance(0.7)
        if tests_first:
            sketch.enter(head)
            self.visible += head.arguments
            body = sketch.new_block("body")
            goes_on = self.value(I1, literals=0) if self.chance(0.15) else below_bound(counter)
            sketch.add("cond_br", [goes_on], edges=[Edge(body), Edge(done)])
        value = self.nested(body, size, type)
        following = sketch.add("add", [counter, one], [type]).result
        back = Edge(head, (following, value))
        if tests_first:
            sketch.add("br", edges=[back])
        else:
            sketch.add("cond_br", [below_bound(following)], edges=[back, Edge(done)])
            self.visible.append(value)
        sketch.enter(done)
