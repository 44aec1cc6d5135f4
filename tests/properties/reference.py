"""A naive interpreter: a value is a frozenset or POISON, and every state is a node of a graph.

A behavior is (events, ending). An event is the value printed, and whether the print is certain
to come back. An ending is ("returns", value), ("aborts", message), ("forever", cycle) or ("ub",).
"""

from itertools import count, product
from typing import NamedTuple

import networkx as nx

from properties.plain_ops import POISON, UB, on_sets
from properties.trees import Block, Operand, Pair, Step

MOST_STATES = 1500
DEEPEST_STACK = 12
UNDEFINED = ("ub",)


class OutOfReach(Exception):
    """The set is infinite, too large to write out, or not settled by the model."""


class Frame(NamedTuple):
    function: str
    label: str
    index: int
    values: frozenset


def every(width):
    if width > 8:
        raise OutOfReach
    return frozenset(range(1 << width))


def one(number):
    return frozenset([number])


def is_plain(value):
    return value != POISON and len(value) == 1


class Reference:
    def __init__(self, module, undef="each-use", branch="ub"):
        self.undef, self.branch = undef, branch
        self.functions = {function.name: function for function in module.functions}
        self.blocks = {f.name: flattened(f.blocks) for f in module.functions}
        self.live = {name: live_in(blocks) for name, blocks in self.blocks.items()}
        self.has_undef = module.language == "llvm" and undef == "each-use"

    def inputs(self):
        main, choices = self.functions["f"], []
        for argument, promises in zip(main.arguments, main.argument_promises, strict=True):
            values = [*map(one, range(1 << argument.type)), POISON]
            values += [every(argument.type)] * self.has_undef
            choices.append([v for v in values if kept(v, promises, argument.type) != UB])
        return list(product(*choices))

    def behaviors(self, input):
        graph = nx.MultiDiGraph()
        start = self.enter((), "f", input)
        pending = [start]
        graph.add_node(start)
        while pending:
            state = pending.pop()
            for events, after in [] if is_ending(state) else self.successors(state):
                if after not in graph:
                    pending.append(after)
                graph.add_edge(state, after, key=events)
            if len(graph) > MOST_STATES:
                raise OutOfReach
        return self.paths(graph)[start]

    def paths(self, graph):
        """The behaviors from each state on."""
        found, parts = {}, nx.condensation(graph)
        for part in reversed(list(nx.topological_sort(parts))):
            members = parts.nodes[part]["members"]
            edges = [
                (b, events) for a in members for b, ways in graph[a].items() for events in ways
            ]
            inner = [events for b, events in edges if b in members]
            if any(inner):
                if len(edges) != len(members):
                    raise OutOfReach
                found |= {state: {self.repeating(graph, state)} for state in members}
                continue
            behaviors = {((), state) for state in members if is_ending(state)}
            behaviors |= set(self.hanging(graph.subgraph(members))) if inner else set()
            for after, events in edges:
                if after not in members:
                    behaviors |= {shortest(events + rest, end) for rest, end in found[after]}
            if len(behaviors) > MOST_STATES:
                raise OutOfReach
            found |= dict.fromkeys(members, behaviors)
        return found

    def repeating(self, graph, start):
        edges = nx.find_cycle(graph, start)
        if self.is_under(min((state for state, _, _ in edges), key=len), "willreturn"):
            raise OutOfReach
        return shortest((), ("forever", sum((events for _, _, events in edges), ())))

    def hanging(self, graph):
        """A silent cycle belongs to the outermost function that takes steps in it."""
        for depth in {len(state) for state in graph}:
            deeper = graph.subgraph(state for state in graph if len(state) >= depth)
            for part in nx.strongly_connected_components(deeper):
                stack = min(part, key=len)
                if len(stack) == depth and deeper.subgraph(part).size():
                    progress = self.functions[stack[-1].function].progress
                    broken = self.is_under(stack, "willreturn") or progress == "mustprogress"
                    yield (), UNDEFINED if broken else ("forever", ())

    def is_under(self, stack, attribute):
        return any(self.functions[frame.function].progress.count(attribute) for frame in stack)

    def enter(self, stack, name, arguments):
        if len(stack) > DEEPEST_STACK:
            raise OutOfReach
        function = self.functions[name]
        promised = list(zip(function.arguments, function.argument_promises, arguments, strict=True))
        values = {a.value: kept(value, promises, a.type) for a, promises, value in promised}
        if UB in values.values():
            return UNDEFINED
        if function.argument_promises[0].returned:
            values["returned"] = values[function.arguments[0].value]
        return (*stack, Frame(name, function.blocks[0].label, 0, frozenset(values.items())))

    def step_at(self, frame):
        return self.blocks[frame.function][frame.label].steps[frame.index]

    def readings(self, frame, operands):
        """The operands' values: in just one way, unless an undef is frozen where it stands."""
        values = dict(frame.values)
        return product(*([values[o.value]] if o.is_name else self.constant(o) for o in operands))

    def constant(self, operand):
        if operand.value == "poison" or (operand.value, self.undef) == ("undef", "poison"):
            return [POISON]
        if operand.value != "undef":
            return [one(operand.value)]
        if self.undef == "frozen":
            return list(map(one, every(operand.type)))
        return [one(0) if self.undef == "zero" else every(operand.type)]

    def successors(self, stack):
        step = self.step_at(stack[-1])
        for values in self.readings(stack[-1], step.operands):
            if step.op == "print":
                comes_back = self.is_under(stack, "willreturn") and self.is_under(stack, "nounwind")
                yield ((*values, comes_back),), self.advance(stack, [])
            else:
                yield from (((), after) for after in self.after(stack, step, values))

    def after(self, stack, step, values):
        match step.op:
            case "call":
                yield self.enter(stack, step.detail, values)
            case "ret":
                yield self.leave(stack, *values)
            case "unreachable":
                yield UNDEFINED
            case "trap":
                yield UNDEFINED if self.is_under(stack, "willreturn") else ("aborts", "trap")
            case "assume":
                yield self.advance(stack, []) if values[0] == one(1) else UNDEFINED
            case "next counter":
                yield self.next_counter(stack, step, *values)
            case "br":
                yield from self.jump(stack, *step.edges[0])
            case "cond_br" | "switch" | "assert":
                if not is_plain(values[0]) and self.branch == "ub":
                    yield UNDEFINED
                    return
                for number in every(step.operands[0].type) if values[0] == POISON else values[0]:
                    yield from self.decide(stack, step, number)
            case _:
                for results in computed(step, values):
                    yield UNDEFINED if results == UB else self.advance(stack, results)

    def next_counter(self, stack, step, counter, stride):
        """Of scf.for, whose step must be positive. No bound is above the largest number."""
        count = 1 << step.operands[0].type
        numbers = range(count) if step.flags else range(-count // 2, count // 2)
        if stride == POISON or any(n <= 0 and n % count in stride for n in numbers):
            return UNDEFINED
        if counter == POISON:
            return self.advance(stack, [POISON])
        sums = (n + each for n in numbers if n % count in counter for each in stride)
        return self.advance(stack, [frozenset(min(n, numbers[-1]) % count for n in sums)])

    def decide(self, stack, step, number):
        if step.op == "assert":
            return [self.advance(stack, []) if number else ("aborts", step.detail)]
        if step.op == "cond_br":
            return self.jump(stack, *step.edges[1 - number])
        return self.jump(
            stack, *step.edges[step.detail.index(number) + 1 if number in step.detail else 0]
        )

    def advance(self, stack, results):
        frame = stack[-1]
        names = [result.value for result in self.step_at(frame).results]
        values = dict(frame.values) | dict(zip(names, results, strict=True))
        return (
            *stack[:-1],
            frame._replace(index=frame.index + 1, values=frozenset(values.items())),
        )

    def jump(self, stack, label, arguments):
        frame = stack[-1]
        names = [parameter.value for parameter in self.blocks[frame.function][label].parameters]
        live = self.live[frame.function][label] | {"returned"}
        values = {name: value for name, value in frame.values if name in live}
        for passed in self.readings(frame, arguments):
            entered = frozenset((values | dict(zip(names, passed, strict=True))).items())
            yield (*stack[:-1], Frame(frame.function, label, 0, entered))

    def leave(self, stack, value):
        function = self.functions[stack[-1].function]
        is_another = value != dict(stack[-1].values).get("returned", value)
        value = kept(value, function.result_promises, function.result)
        if value == UB or is_another:
            return UNDEFINED
        return self.advance(stack[:-1], [value]) if stack[:-1] else ("returns", value)


def is_ending(state):
    return isinstance(state[0], str)


def kept(value, promises, width):
    """The value after its attributes have had their say, or UB."""
    if promises.range and value != POISON:
        low, high = promises.range
        if any((number - low) % (1 << width) >= (high - low) % (1 << width) for number in value):
            value = POISON
    return UB if promises.noundef and not is_plain(value) else value


def computed(step, values):
    """The results of a step without effects, for each choice that it has.

    A pair is the set of its combinations, in which a field may be POISON.
    """
    type, first = step.results[0].type, values[0]
    if isinstance(type, Pair):
        poison = one((POISON, POISON))
        if step.op == "freeze":
            picks = {
                pick
                for a, b in first
                for pick in product(
                    every(type.width) if a == POISON else [a], every(1) if b == POISON else [b]
                )
            }
            return [[one(pick)] for pick in picks]
        if step.op == "select":
            return [
                [poison if first == POISON else frozenset().union(*(values[2 - c] for c in first))]
            ]
        if step.op == "insertvalue":
            picks = product(first, [POISON] if values[1] == POISON else values[1])
            return [[frozenset((a, new) if step.detail else (new, b) for (a, b), new in picks)]]
        image = on_sets(step.op, step.flags, type.width, type.width, values)
        return [[poison if image == POISON else image]]
    if step.op == "freeze":
        return [[one(number)] for number in (every(type) if first == POISON else first)]
    if step.op == "select":
        arms = [POISON] if first == POISON else [values[2 - condition] for condition in first]
        return [[POISON if POISON in arms else frozenset().union(*arms)]]
    if step.op == "extractvalue":
        return [[field_of(first, step.detail)]]
    image = on_sets(step.op, step.flags, step.operands[0].type, type, values)
    if image == UB:
        return [UB]
    if len(step.results) == 2:
        return [[POISON] * 2 if image == POISON else [field_of(image, 0), field_of(image, 1)]]
    return [[image]]


def field_of(pairs, index):
    field = frozenset(pair[index] for pair in pairs)
    return POISON if POISON in field else field


def shortest(events, ending):
    """One spelling for each infinite sequence."""
    if ending[0] != "forever" or not (cycle := ending[1]):
        return events, ending
    period = next(n for n in count(1) if cycle == cycle[:n] * (len(cycle) // n))
    cycle = cycle[:period]
    while events and events[-1] == cycle[-1]:
        events, cycle = events[:-1], cycle[-1:] + cycle[:-1]
    return events, ("forever", cycle)


def value_allows(source, target):
    return source == POISON or (target != POISON and target <= source)


def event_allows(source, target):
    return value_allows(source[0], target[0])


def allows(source, target):
    (ours, our_end), (theirs, their_end) = source, target
    while our_end == UNDEFINED and ours and ours[-1][1]:
        ours = ours[:-1]
    our_cycle, their_cycle = (end[1] if end[0] == "forever" else () for end in (our_end, their_end))
    # After this many events, both sequences have been at every pair of places in their cycles.
    horizon = len(ours) + len(theirs) + len(our_cycle) * len(their_cycle)
    ours = (ours + our_cycle * horizon)[: horizon if our_cycle else None]
    theirs = (theirs + their_cycle * horizon)[: horizon if their_cycle else None]
    if len(theirs) < len(ours) or not all(map(event_allows, ours, theirs)):
        return False
    if our_end == UNDEFINED:
        return True
    if len(ours) != len(theirs) or our_end[0] != their_end[0]:
        return False
    if our_end[0] == "returns":
        return value_allows(our_end[1], their_end[1])
    return bool(our_cycle) == bool(their_cycle) if our_end[0] == "forever" else our_end == their_end


def added(source, target):
    """The behaviors in the target's set that none in the source's allows."""
    return {
        theirs for theirs in target - source if not any(allows(ours, theirs) for ours in source)
    }


def live_in(blocks):
    live = {label: set() for label in blocks}
    for _, block in product(blocks, blocks.values()):
        needed = set()
        for step in reversed(block.steps):
            needed -= {result.value for result in step.results}
            needed |= {operand.value for operand in step.operands}
            for label, arguments in step.edges:
                needed |= live[label] | {argument.value for argument in arguments}
        live[block.label] = needed - {parameter.value for parameter in block.parameters}
    return live


def flattened(blocks):
    """The blocks by label, with each scf op replaced by branches."""
    done, pending = {}, list(blocks)
    while pending:
        block = pending.pop()
        at = next((i for i, step in enumerate(block.steps) if step.regions), None)
        if at is None:
            done[block.label] = block
            continue
        step = block.steps[at]
        rest = Block(f"{step.regions[0].label}.after", step.results, block.steps[at + 1 :])
        way_in, inside = lowered(step, rest.label)
        pending += [
            Block(block.label, block.parameters, [*block.steps[:at], way_in]),
            *inside,
            rest,
        ]
    return done


def lowered(step, after):
    def ending_with(region, *steps):
        return Block(region.label, region.parameters, [*region.steps[:-1], *steps])

    def jump(label, arguments):
        return Step("br", edges=[(label, arguments)])

    def branch(condition, *edges):
        return Step("cond_br", operands=[condition], edges=list(edges))

    first, last = step.regions[0], step.regions[-1]
    yielded = last.steps[-1].operands
    if step.op in ("if", "index_switch"):
        edges = [(region.label, []) for region in step.regions]
        op = "cond_br" if step.op == "if" else "switch"
        way_in = Step(op, operands=step.operands, detail=step.detail, edges=edges)
        return way_in, [ending_with(r, jump(after, r.steps[-1].operands)) for r in step.regions]
    if step.op == "while":
        condition, *passed = first.steps[-1].operands
        test = ending_with(first, branch(condition, (last.label, passed), (after, passed)))
        return jump(first.label, step.operands), [
            test,
            ending_with(last, jump(first.label, yielded)),
        ]
    low, high, stride, *initial = step.operands
    counter, *carried = first.parameters
    head = f"{first.label}.head"
    more, stepped = Operand(f"%{head}.more", 1), Operand(f"%{head}.next", counter.type)
    test = Step("ult" if step.flags else "slt", [more], [counter, high])
    onward = branch(more, (first.label, first.parameters), (after, carried))
    advance = Step("next counter", [stepped], [counter, stride], flags=step.flags)
    body = ending_with(first, advance, jump(head, [stepped, *yielded]))
    # The step is looked at before the first trip, too.
    test = Block(head, first.parameters, [advance, test, onward])
    return jump(head, [low, *initial]), [test, body]
