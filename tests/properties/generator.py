"""Random programs, narrow enough for the reference to run on every input."""

from itertools import count

import networkx as nx

from properties.plain_ops import PREDICATES
from properties.spellings import ARITH, CASTS, LLVM_IR, arity, flags_of, gives_two
from properties.trees import Block, Function, Module, Operand, Pair, Promises, Step

COMMON = ["add", "sub", "mul", "and", "or", "xor"]
# Values of these widths only ever come from narrow ones.
WIDE = [8, 16, 32, 33, 64, 65, 128]


def arithmetic_ops(language):
    """The ops whose operands and single result all have one type."""
    ops = LLVM_IR if language == "llvm" else ARITH
    others = (*CASTS, *PREDICATES, "bswap", "ucmp", "scmp")
    return [op for op in ops if op not in others and not gives_two(op)]


class Generator:
    def __init__(self, random, language):
        self.random, self.language = random, language
        self.dialect = "llvm-ir" if language == "llvm" else "arith"
        self.width = random.choice([2, 2, 3])
        self.numbers = count()
        self.callees = []
        # Each program has a temperament, or nearly all of them would be UB on every input.
        self.wildness = random.choice([0, 0.05, 0.15, 0.3])
        self.talks = random.random() < 0.4
        self.wide = random.choice(WIDE) if random.random() < 0.2 else None

    def module(self):
        if self.chance(0.25):
            self.callees.append(self.function("g"))
        return Module(self.language, [*self.callees, self.function("f")])

    def chance(self, probability):
        return self.random.random() < probability

    def fresh(self, type):
        return Operand(f"%v{next(self.numbers)}", type)

    def narrow(self):
        return 1 if self.chance(0.2) else self.width

    def flags(self, op):
        return tuple(f for f in flags_of(self.dialect, op) if self.chance(0.05 + self.wildness))

    def operand(self, type, visible):
        names = [value for value in visible if value.type == type]
        if isinstance(type, Pair):
            return self.random.choice(names)
        if self.chance(self.wildness / 2):
            return Operand("undef" if type <= 3 and self.chance(0.7) else "poison", type)
        if names and self.chance(0.8):
            return self.random.choice(names[-2:] if self.chance(0.6) else names)
        edges = [0, 1, 2, 3, -1, type - 1, 1 << (type - 1), self.random.getrandbits(type)]
        return Operand(self.random.choice(edges) % (1 << type), type)

    def promises(self, width, noundef=0.1):
        if self.language != "llvm":
            return Promises()
        ends = tuple(self.random.sample(range(1 << width), 2))
        return Promises(self.chance(noundef), ends if self.chance(0.08) else None)

    def function(self, name):
        widths = [self.width, self.narrow()][: self.random.choice([1, 1, 2])]
        arguments = [self.fresh(width) for width in widths]
        promises = [self.promises(width, noundef=0.4) for width in widths]
        function = Function(name, [], self.width, promises, self.promises(self.width))
        if self.language == "llvm":
            promises[0].returned = self.chance(0.04)
            function.progress = self.random.choice([""] * 6 + ["mustprogress", "willreturn"])
        function.blocks = self.blocks(arguments)
        if name == "g" and self.chance(0.4):
            self.add_recursion(function)
        return function

    def add_recursion(self, function):
        """Start by calling itself on a smaller argument, unless that is 0."""
        old, counter = function.blocks[0], function.arguments[0]
        zero, less, result = self.fresh(1), self.fresh(self.width), self.fresh(self.width)
        test = Step("eq", [zero], [counter, Operand(0, self.width)])
        branch = Step("cond_br", [], [zero], edges=[(old.label, []), ("again", [])])
        steps = [
            Step("lshr", [less], [counter, Operand(1, self.width)]),
            Step("call", [result], [less, *function.arguments[1:]], detail=function.name),
        ]
        visible = [*function.arguments, result]
        steps += self.steps(visible, 2)
        again = Block("again", [], [*steps, self.step("ret", [], [self.width], visible)])
        function.blocks[:0] = [Block("start", old.parameters, [test, branch])]
        function.blocks.append(again)
        old.parameters = []

    def shape(self):
        """The successors of each block. All are reached, and none leads to the first."""
        size = self.random.choice([1, 1, 2, 3, 4, 4, 5, 6])
        successors = [[] for _ in range(size)]
        for block in range(1, size):
            successors[self.random.randrange(max(0, block - 2), block)].append(block)
        for block in range(size):
            for _ in range(2):
                lowest = 1 if self.chance(0.5) else block + 1
                if lowest < size and self.chance(0.1 if block == size - 1 else 0.4):
                    successors[block].append(self.random.randrange(lowest, size))
            self.random.shuffle(successors[block])
        return successors

    def blocks(self, arguments):
        successors = self.shape()
        dominators = nx.immediate_dominators(nx.DiGraph(dict(enumerate(successors))), 0)
        blocks = [Block("b0", arguments, [])]
        for at in range(1, len(successors)):
            parameters = [self.fresh(self.narrow()) for _ in range(self.random.randrange(3))]
            blocks.append(Block(f"b{at}", parameters, []))
        scopes = []
        for at, block in enumerate(blocks):
            scopes.append(visible := [*(scopes[dominators[at]] if at else []), *block.parameters])
            block.steps = self.steps(visible, 6 if len(blocks) == 1 else 3)
            block.steps += self.terminator([blocks[to] for to in successors[at]], visible)
        return blocks

    def terminator(self, targets, visible):
        if not targets:
            if self.chance(0.06):
                return [Step("trap")] * self.chance(0.5) + [Step("unreachable")]
            return [self.step("ret", [], [self.width], visible)]
        if len(targets) == 1:
            steps = [Step("br", visible=list(visible))]
        elif len(targets) == 2 and self.chance(0.85):
            steps = [*self.condition(visible), self.step("cond_br", [], [], visible)]
            steps[-1].operands = [visible[-1]]
        else:
            cases = self.random.sample(range(1 << self.width), min(4, len(targets) - 1))
            steps = [self.step("switch", [], [self.width], visible, detail=cases)]
        passed = {t.label: [self.operand(p.type, visible) for p in t.parameters] for t in targets}
        steps[-1].edges = [(target.label, passed[target.label]) for target in targets]
        return steps

    def condition(self, visible):
        """Steps that leave an i1 as the last visible value."""
        if self.chance(0.15):
            return [self.step("freeze", [1], [1], visible, operands=[Operand("poison", 1)])]
        steps = [self.step(self.random.choice(PREDICATES), [1], [self.width] * 2, visible)]
        if self.chance(0.3):
            steps.append(self.step("freeze", [1], [], visible, operands=visible[-1:]))
        return steps

    def step(self, op, gives, takes, visible, operands=None, **rest):
        operands = operands or [self.operand(type, visible) for type in takes]
        results = [self.fresh(type) for type in gives]
        step = Step(op, results, operands, self.flags(op), visible=list(visible), **rest)
        visible += results
        return step

    def steps(self, visible, most, depth=0):
        steps = []
        for _ in range(self.random.randint(0, most)):
            kinds = {self.arithmetic: 10, self.whole: 5, self.cast: 1.5, self.pair: 1}
            kinds |= {self.effect: 3 if self.talks else 0.3, self.call: 4 * bool(self.callees)}
            kinds |= {self.widened: 4 * bool(self.wide)}
            if self.language == "mlir" and depth < 2:
                kinds[lambda visible: self.structured(visible, depth)] = 4 - 2 * depth
            steps += self.random.choices(list(kinds), list(kinds.values()))[0](visible)
            if steps[-1].op in COMMON and self.chance(0.15):
                twin = steps[-1]
                steps.append(
                    self.step(twin.op, [twin.results[0].type], [], visible, list(twin.operands))
                )
        return steps

    def arithmetic(self, visible, width=None):
        width = width or self.narrow()
        op = self.random.choice(COMMON if self.chance(0.55) else arithmetic_ops(self.language))
        return [self.step(op, [width], [width] * arity(op), visible)]

    def whole(self, visible):
        width = self.narrow()
        if self.chance(0.5):
            return [self.step("freeze", [width], [width], visible)]
        before = self.condition(visible) if self.chance(0.5) else []
        return [*before, self.step("select", [width], [1, width, width], visible)]

    def cast(self, visible):
        if self.chance(0.4):
            return [self.step("trunc", [1], [self.width], visible)]
        return [self.step(self.random.choice(["zext", "sext"]), [self.width], [1], visible)]

    def widened(self, visible):
        steps = [
            self.step(self.random.choice(["zext", "sext"]), [self.wide], [self.width], visible)
        ]
        steps += self.arithmetic(visible, self.wide) + self.arithmetic(visible, self.wide)
        return [*steps, self.step("trunc", [self.width], [self.wide], visible)]

    def pair(self, visible):
        width, pair = self.width, Pair(self.width)
        if self.language == "mlir":
            op = self.random.choice([op for op in ARITH if gives_two(op)])
            return [self.step(op, [width, 1 if "add" in op else width], [width] * 2, visible)]
        op = self.random.choice([op for op in LLVM_IR if gives_two(op)])
        steps = [self.step(op, [pair], [width] * 2, visible)]
        if self.chance(0.3):
            field = self.random.randrange(2)
            steps.append(
                self.step("insertvalue", [pair], [pair, (width, 1)[field]], visible, detail=field)
            )
        if self.chance(0.3):
            steps.append(self.step("select", [pair], [1, pair, pair], visible))
        if self.chance(0.4):
            steps.append(self.step("freeze", [pair], [pair], visible))
        whole = visible[-1:]
        return steps + [
            self.step("extractvalue", [type], [], visible, list(whole), detail=field)
            for field, type in enumerate([width, 1])
        ]

    def effect(self, visible):
        if self.chance(0.8):
            return [self.step("print", [], [self.width], visible)]
        op = "assert" if self.language == "mlir" and self.chance(0.8) else "assume"
        return [
            *self.condition(visible),
            self.step(op, [], [1], visible, detail=self.random.choice("ab")),
        ]

    def call(self, visible):
        callee = self.random.choice(self.callees)
        takes = [argument.type for argument in callee.arguments]
        return [self.step("call", [callee.result], takes, visible, detail=callee.name)]

    def structured(self, visible, depth):
        width = self.width
        carried = [width, self.narrow()][: self.random.choice([1, 1, 2])]

        def region(takes, last="yield"):
            parameters = [self.fresh(type) for type in takes]
            inside = visible + parameters
            steps = self.steps(inside, 3, depth + 1)
            steps += self.condition(inside) if last == "condition" else []
            steps.append(self.step(last, [], [1] * (last == "condition") + carried, inside))
            return Block(f"r{next(self.numbers)}", parameters, steps)

        op = self.random.choice(["if", "if", "for", "for", "while", "index_switch"])
        before = self.condition(visible) if op == "if" else []
        if op == "while":
            regions, takes = [region(carried, "condition"), region(carried)], carried
        elif op == "for":
            regions, takes = [region([width, *carried])], [width] * 3 + carried
        else:
            regions, takes = [region([]), region([])], [1 if op == "if" else width]
        step = self.step(
            op, carried, takes, visible, regions=regions, detail=[self.random.randrange(3)]
        )
        if op == "for":
            step.flags = ("unsigned",) * self.chance(0.6)
            if self.chance(0.7):
                step.operands[2] = Operand(1, width)
        return [*before, step]


class UndefGenerator(Generator):
    """Tiny programs without UB, so that all depends on who picks what, and when."""

    def __init__(self, random):
        super().__init__(random, "llvm")
        self.width, self.wildness = random.choice([1, 2]), 0

    def flags(self, op):
        return ()

    def operand(self, type, visible):
        is_undef = not isinstance(type, Pair) and self.chance(0.25)
        return Operand("undef", type) if is_undef else super().operand(type, visible)

    def arithmetic(self, visible):
        return [self.step(self.random.choice(COMMON), [self.width], [self.width] * 2, visible)]

    def function(self, name):
        arguments = [self.fresh(self.width)]
        visible, steps = list(arguments), []
        for _ in range(self.random.randint(2, 5)):
            (kind,) = self.random.choices([self.arithmetic, self.whole, self.pair], [4, 5, 1])
            steps += kind(visible)
            if self.chance(0.25):
                steps.append(self.step("print", [], [self.width], visible))
        steps.append(self.step("ret", [], [self.width], visible))
        return Function(name, [Block("b0", arguments, steps)], self.width, [Promises()], Promises())

    def module(self):
        return Module("llvm", [self.function("f")])
