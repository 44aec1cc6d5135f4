"""Random cases, and what it means for ukernel to agree with the reference on one."""

from functools import cached_property
from itertools import product
from random import Random

import networkx as nx

import ukernel
from properties import reference
from properties.generator import Generator, UndefGenerator
from properties.mutations import mutated
from properties.plain_ops import POISON
from properties.reference import OutOfReach, Reference
from properties.writers import write

LANGUAGES = ["llvm", "mlir"]
SETTINGS = [{"undef": "frozen"}, {"undef": "poison"}, {"undef": "zero"}, {"branch": "either"}]
# Enough for any narrow program that can be decided, and soon spent on one that cannot.
EFFORT = 0.08


class Subject:
    """A program, as ukernel and as the reference see it."""

    def __init__(self, module, settings):
        self.module, self.text = module, write(module)
        self.semantics = ukernel.Semantics(**settings)
        self.reference = Reference(module, **settings)
        self._sets = {}

    @cached_property
    def program(self):
        return ukernel.parse(self.text)["f"]

    def expected(self, input):
        """The behavior set, or None if the reference cannot tell."""
        if input not in self._sets:
            try:
                self._sets[input] = self.reference.behaviors(input)
            except OutOfReach:
                self._sets[input] = None
        return self._sets[input]

    @property
    def may_repeat(self):
        """Whether it has a loop or a call, which the solver may have to cut short."""
        jumps = nx.DiGraph(
            ((name, label), (name, target))
            for name, blocks in self.reference.blocks.items()
            for label, block in blocks.items()
            for target, _ in block.steps[-1].edges
        )
        return len(self.module.functions) > 1 or not nx.is_directed_acyclic_graph(jumps)


def random_pair(language, seed, **settings):
    return pair_from(Generator(Random(f"{language} {seed}"), language), settings)


def undef_pair(seed):
    return pair_from(UndefGenerator(Random(seed)), {})


def pair_from(generator, settings):
    module = generator.module()
    modules = [module, mutated(module, generator)]
    generator.random.shuffle(modules)
    return [Subject(module, settings) for module in modules]


def spelled(input):
    """An input of the reference, in the words of the API."""
    return tuple(v if v == POISON else "{" + ",".join(map(str, v)) + "}" for v in input)


def plain(value):
    """A value of the API, as the reference has it."""
    if isinstance(value, ukernel.Poison):
        return POISON
    return frozenset([int(value)] if isinstance(value, ukernel.Number) else value.numbers)


def options(value):
    if isinstance(value, ukernel.OneOf):
        return [frozenset([number]) for number in value.numbers]
    return [plain(value)]


def plain_behaviors(behaviors):
    """Behaviors of the API as the reference has them, with each "one of" written out."""

    def sequences(events):
        return product(*([(v, False) for v in options(event.arguments[0])] for event in events))

    found = set()
    for behavior in behaviors:
        match behavior.ending:
            case ukernel.Returns((value,)):
                endings = [("returns", option) for option in options(value)]
            case ukernel.RunsForever(cycle):
                endings = [("forever", events) for events in sequences(cycle)]
            case ukernel.Aborts(message):
                endings = [("aborts", message)]
            case _:
                endings = [reference.UNDEFINED]
        found.update(product(sequences(behavior.events), endings))
    return found


def as_seen(behaviors):
    """Behaviors of the reference, without the promises that their events carry."""
    return {
        reference.shortest(tuple((value, False) for value, _ in events), ending)
        for events, ending in behaviors
    }


def compare_behaviors(subject, engine, inputs=None, effort=EFFORT):
    """Assert that each set that claims to be exact is. Gives, per input, whether it claims so."""
    behaviors = subject.program.behaviors(semantics=subject.semantics, engine=engine, effort=effort)
    if inputs is None:
        inputs = subject.reference.inputs()
        assert {tuple(map(plain, input.values())) for input in behaviors} == set(inputs), (
            subject.text
        )
    claims = []
    for input in inputs:
        if (expected := subject.expected(input)) is not None:
            found = behaviors[spelled(input)]
            claims.append(found.is_exact)
            if found.is_exact:
                assert plain_behaviors(found) == as_seen(expected), f"{input}\n{subject.text}"
    return claims


def added_on(input, source, target):
    """What the target adds, or None if the reference cannot tell."""
    ours, theirs = source.expected(input), target.expected(input)
    return None if None in (ours, theirs) else reference.added(ours, theirs)


def added_by_input(source, target):
    return {input: added_on(input, source, target) for input in source.reference.inputs()}


def compare_verdict(source, target, engine, effort=EFFORT):
    """Assert that the report says nothing that the reference denies, and give it."""
    report = ukernel.check(
        source.program, target.program, semantics=source.semantics, engine=engine, effort=effort
    )
    context = f"{engine}: {report.reason}\n{source.text}\n{target.text}"
    added = added_by_input(source, target)
    assert "could not be confirmed" not in report.reason, context
    if report.verdict == "refines":
        assert not any(added.values()), context
        compare_source_ub(report._comparison.finding.source_ub, source)
    if example := report.counterexample:
        input = tuple(map(plain, example.input.values()))
        # It may be partly undefined, as none of the reference's own inputs is.
        if (new := added_on(input, source, target)) is not None:
            (shown,) = plain_behaviors([example.behavior])
            assert any(reference.allows(real, shown) for real in as_seen(new)), context
            assert reference.added(source.expected(input), {shown}), context
    return report


def compare_source_ub(claimed, source):
    sets = list(map(source.expected, source.reference.inputs()))
    if None not in sets:
        has_ub = [any(ending == reference.UNDEFINED for _, ending in each) for each in sets]
        assert all(has_ub) or not claimed.on_all, source.text
        assert any(has_ub) or not claimed.on_some, source.text
        assert claimed.count in (None, sum(has_ub)), source.text


def is_simplest(report, source, target):
    """Whether no counterexample has fewer special values, fewer undefs or smaller numbers."""
    widths = [argument.type for argument in source.module.functions[-1].arguments]

    def weight(input, is_signed):
        numbers = [(min(v), w) for v, w in zip(input, widths, strict=True) if reference.is_plain(v)]
        sizes = [min(n, (1 << width) - n) if is_signed else n for n, width in numbers]
        special = len(input) - len(numbers)
        return special, special - input.count(POISON), max(sizes, default=0)

    shown = tuple(map(plain, report.counterexample.input.values()))
    wrong = [input for input, added in added_by_input(source, target).items() if added]
    return any(
        all(weight(shown, is_signed) <= weight(input, is_signed) for input in wrong)
        for is_signed in (False, True)
    )
