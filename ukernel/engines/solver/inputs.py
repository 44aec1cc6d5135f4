"""A domain of inputs as variables, and a run of a program on them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

import z3

from ukernel.engines.budget import Budget, Meter
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.control import Interpreter
from ukernel.engines.interpreter.memory_model import ConcreteMemory, MemoryModel
from ukernel.engines.solver.oracle import Oracle
from ukernel.engines.solver.paths import Paths
from ukernel.engines.solver.runs import MEMBER, Member, Run, SolverValue, Trail, picks_of
from ukernel.engines.solver.terms import Formula, Term, holds_in, number_in
from ukernel.inputs.arguments import FORM_WIDTH, AnySet, Argument, CompoundArgument, Product
from ukernel.inputs.domain import Domain, Input
from ukernel.ir.types import IntegerType
from ukernel.semantics import values
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import Aggregate, Datum, Number, Poison, Scalar, Undefined

_Reader = Callable[[z3.ModelRef], Scalar]


class SymbolicInput:
    """One input of a domain, whichever it may be."""

    def __init__(self, domain: Domain, oracle: Oracle) -> None:
        self.domain = domain
        self.oracle = oracle
        self.trails: dict[int, Trail] = {}
        self.assumptions = oracle.terms.true
        self.variables: list[Term] = []
        self.numbers: list[Term] = []
        # For each argument, when it is each of its values that are not plain numbers.
        self.others: list[list[Formula]] = []
        self.inputs: list[SolverValue] = []
        # Whether some value may be any undefined set.
        self.has_sets = False
        # For each argument that may, the function from a pick to a member of its set.
        self.sets: dict[Hashable, z3.FuncDeclRef] = {}
        # For each kind of set, the picks that make it up in a counterexample. The default is 0.
        self.members: Mapping[Hashable, Sequence[int]] = {}
        self._readers: list[Callable[[z3.ModelRef], Datum]] = []
        for place, argument in enumerate(domain.arguments):
            if isinstance(argument, CompoundArgument):
                self._declare_compound(place, argument)
            else:
                symbol, reader = self._declare(place, argument)
                self.inputs.append(symbol)
                self._readers.append(reader)

    @property
    def may_be_undefined(self) -> bool:
        return self.has_sets or any(each.picks for each in self.inputs)

    def may_pick(self, pick: Term, number: int) -> bool:
        """Whether the pick may be this number in a counterexample."""
        origin = self.trails[pick.get_id()][0]
        return not isinstance(origin, Member) or number in self.members.get(origin.of, [0])

    def assume(self, *facts: Formula) -> None:
        self.assumptions = self.oracle.terms.all([self.assumptions, *facts])

    def _pick(self, width: int, origin: Hashable) -> Term:
        pick = self.oracle.variable(width)
        self.trails[pick.get_id()] = (origin,)
        return pick

    def _variable(self, width: int) -> Term:
        self.variables.append(self.oracle.variable(width))
        self.oracle.suppose(self.variables[-1])
        return self.variables[-1]

    def _declare(self, place: Hashable, argument: Argument) -> tuple[SolverValue, _Reader]:
        terms, width, numbers = self.oracle.terms, argument.width, argument.numbers
        if numbers is None or numbers.count == 1:
            bits = terms.constant(numbers.spans[0][0] if numbers else 0, width)
        else:
            bits = self._variable(width)
            self.assume(terms.member(bits, numbers))
        self.numbers.append(bits)
        number, flags = bits, list[Formula]()
        self.others.append(flags)
        symbol, none_yet = SolverValue(bits, terms.false), terms.true
        for other in argument.others:
            last_resort = numbers is None and other is argument.others[-1]
            flag = terms.true if last_resort else terms.is_set(self._variable(1))
            chosen, none_yet = terms.all([none_yet, flag]), terms.all([none_yet, terms.no(flag)])
            flags.append(chosen)
            if isinstance(other, Poison):
                symbol = replace(symbol, poison=chosen)
            elif isinstance(other, AnySet):
                # Whichever set it is, it is the image of some function.
                members = self.oracle.function("members", [MEMBER], width)
                self.sets[Member(place)] = members
                pick, self.has_sets = self._pick(MEMBER, Member(place)), True
                symbol = SolverValue(members(pick), symbol.poison, (pick,))
            elif isinstance(other, Undefined):
                pick = self._pick(width, place)
                least = terms.constant(other.numbers.spans[0][0], width)
                member = terms.if_else(terms.member(pick, other.numbers), pick, least)
                bits = terms.if_else(chosen, member, symbol.bits)
                symbol = SolverValue(bits, symbol.poison, (*symbol.picks, pick))

        def read(model: z3.ModelRef) -> Scalar:
            pairs = zip(argument.others, flags, strict=True)
            held = (values.scalars_of(other)[0] for other, flag in pairs if holds_in(model, flag))
            value = next(held, Number(number_in(model, number), width))
            if isinstance(value, AnySet):
                picks = self.members.get(place, [0])
                each = (members(terms.constant(pick, MEMBER)) for pick in picks)
                numbers = Numbers.of(width, (number_in(model, term) for term in each))
                value = values.from_numbers(numbers)
            return values.typed(value, argument.type)

        return symbol, read

    def _declare_compound(self, place: int, argument: CompoundArgument) -> None:
        """One variable says which box or listed value it is. Those share what lanes they can."""
        terms = self.oracle.terms
        boxes = [*argument.boxes, *(Product.around(v, argument.name) for v in argument.listed)]
        numbers = Numbers.of(FORM_WIDTH, range(len(boxes)))
        which, read_which = self._declare(place, Argument("", IntegerType(FORM_WIDTH), numbers))
        if boxes[1:]:
            self.oracle.select_with(which.bits, len(boxes))
        wanted = dict.fromkeys(each for box in boxes for each in enumerate(box.lanes))
        lanes = {(at, lane): self._declare((place, at), lane) for at, lane in wanted}
        forms = (terms.constant(argument.forms.index(box.type), FORM_WIDTH) for box in boxes)
        options = [{n: SolverValue(form, terms.false) for n, form in enumerate(forms)}]
        for at in range(len(argument.widths) - 1):
            own = {n: box.lanes[at] for n, box in enumerate(boxes) if at < len(box.lanes)}
            options.append({n: lanes[at, lane][0] for n, lane in own.items()})
        self.inputs += [self._one_of(each, which.bits) for each in options]

        def read(model: z3.ModelRef) -> Datum:
            number = read_which(model)
            assert isinstance(number, Number)
            scalars = (lanes[each][1](model) for each in enumerate(boxes[number].lanes))
            return Aggregate(scalars, boxes[number].type, argument.addresses)

        self._readers.append(read)

    def _one_of(self, options: dict[int, SolverValue], which: Term) -> SolverValue:
        terms, (*others, (_, symbol)) = self.oracle.terms, options.items()
        for number, other in others:
            bits = terms.if_else(which == number, other.bits, symbol.bits)
            poison = terms.if_else(which == number, other.poison, symbol.poison)
            symbol = SolverValue(bits, poison, picks_of([symbol, other]))
        return symbol

    def run(
        self,
        executable: Executable,
        budget: Budget,
        unrolling: int,
        absorbs: bool,
        memory: MemoryModel | None = None,
    ) -> Run:
        meter = Meter(budget.term_building, within=self.oracle.meter)
        paths = Paths(Run(self.oracle, meter, self.assumptions, unrolling, self.trails, absorbs))
        inputs = list(map(paths.known_if_plain, self.inputs))
        memory = memory or ConcreteMemory(executable, self.domain)
        Interpreter[SolverValue](executable, memory, budget, meter).run(paths, inputs)
        return paths.run

    def runs(
        self, source: Executable, target: Executable, budget: Budget, unrolling: int
    ) -> tuple[Run, Run | None]:
        """The target is not run if the source allows anything."""
        ours = self.run(source, budget, unrolling, absorbs=True)
        return ours, None if ours.allows_anything else self.run(target, budget, unrolling, False)

    def with_choices_made_well(self, claim: Formula) -> Formula:
        """The claim, and all that the source's choices must meet besides."""
        return claim

    def input_in(self, model: z3.ModelRef) -> Input:
        return self.domain.input(read(model) for read in self._readers)
