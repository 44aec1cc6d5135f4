"""The one door to Z3: it asks for models, within a budget, in a way that an interrupt can stop.

A question is tried in several forms, the cheapest first: seeded numbers, a short run of Z3,
int-blasting, an abstraction of its products and quotients, and then bit-blasting.

A unit of work takes about a quarter of a microsecond. Z3 counts its search in such units. We add
what it leaves out: writing formulas down, and building circuits. A circuit that the budget cannot
pay for, or that would not fit in memory, is not built at all.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from random import Random
from typing import TypeVar

import z3

from ukernel.engines.budget import Budget, Meter, attempt, progress
from ukernel.engines.solver.abstraction import abstracted
from ukernel.engines.solver.circuits import Circuits
from ukernel.engines.solver.int_blasting import int_blasted
from ukernel.engines.solver.lifecycle import canceled_by_interrupt, memory_returned
from ukernel.engines.solver.switch_cases import Switches
from ukernel.engines.solver.terms import (
    Formula,
    Term,
    Terms,
    Variable,
    holds_in,
    listing,
    number_in,
    occurring,
    substitute,
    value_in,
    variables_in,
)
from ukernel.inputs.samples import telling_numbers
from ukernel.interrupts import forget_frames, safe_interrupts

_Answer = TypeVar("_Answer")

# What a question costs however easy it is, in Z3's resource units.
_QUESTION_COST = 5_000
# What it costs to make a context and to free it.
_CONTEXT_COST = 30_000
# What it costs each time that Python turns to Z3, as to make a term, read one or free one.
_CALL_COST = 8
# Work on numbers of n times this width takes about n times as long.
_WIDE = 512
_BETWEEN_LOOKS = 20_000
# Z3's own count pays for a small circuit. Each further gate costs this much to build and to free.
_FEW_GATES, _GATE_COST = 25_000, 8
# Z3 solves many small questions for one with quantifiers, and counts little of setting them up.
_QUANTIFIER_WEIGHT = 3
# A question that needs more than this may be quicker by algebra.
_EASY = 400_000
_MOST_CASES = 256
_FEW_APPLICATIONS = 4
# The largest circuit at the default effort. Z3 also has a limit on its memory, in case the
# estimate of a circuit is far too low.
_MOST_GATES, _MEGABYTES = 500_000, 330


class Undecided(Exception):
    """The solver ran out of budget."""


class _Z3Meter(Meter):
    """Counts the calls into Z3, and takes in what Z3 itself has counted since it last looked."""

    def __init__(self, limit: int) -> None:
        super().__init__(limit)
        # Z3 is slow to read, write and compute with very wide numbers.
        self.slowness = 1
        # Any solver of the context tells the count of all its work, such as simplifying.
        self.counter: z3.Solver | None = None
        self._counted = self._last_look = 0

    def catch_up(self, weight: int) -> None:
        if self.counter is not None:
            counted = _count(self.counter, "rlimit count")
            self.spent += weight * ((counted - self._counted) % 2**32)
            self._counted, self._last_look = counted, self.spent

    @property
    def left(self) -> int:
        if self.spent > self._last_look + _BETWEEN_LOOKS:
            self.catch_up(self.slowness)
        return super().left


class _MeteredContext(z3.Context):  # type: ignore[misc]
    """Z3 counts only its search. Writing a formula down, or walking it, often takes longer."""

    def __init__(self, meter: _Z3Meter) -> None:
        self.meter = meter
        super().__init__()

    def ref(self) -> object:
        """Z3's bindings ask for this at nearly every call."""
        self.meter.spent += _CALL_COST * self.meter.slowness
        return self.ctx


class Oracle:
    """Has a Z3 context to itself, so that no answer depends on earlier questions of others."""

    def __init__(self, meter: _Z3Meter) -> None:
        self.meter = meter
        self.context = _MeteredContext(self.meter)
        meter.counter = z3.Tactic("skip", self.context).solver()
        # Python may free a term in one thread while Z3 works in another.
        z3.Z3_enable_concurrent_dec_ref(self.context.ref())
        self.terms = Terms(self.context)
        self._budget = max(1, meter.limit)
        self._circuits = Circuits(self.context)
        effort = max(1, meter.limit / Budget().solving)
        self._most_gates = _MOST_GATES * effort
        self._megabytes = (z3.Z3_get_estimated_alloc_size() >> 20) + int(_MEGABYTES * effort)
        self._has_quantifiers = quantified = z3.Probe("has-quantifiers", self.context)
        self._is_plain = z3.Probe("is-qfbv", self.context)
        plain = z3.Cond(self._is_plain, "qfbv", "qffpbv", self.context)
        self._tactic = z3.Cond(quantified, "bv", plain, self.context)
        # This one reasons about whole numbers before it turns to their bits.
        steps = "simplify", "propagate-values", "solve-eqs", "smt"
        self._by_equalities = z3.Then(*steps, ctx=self.context)
        # Those first steps alone, which may leave far less of a circuit to build.
        expanded = z3.With(z3.Tactic("simplify", self.context), som=True)
        self._rewriting = z3.Then(*steps[:-1], "elim-uncnstr", expanded, ctx=self.context)
        # With uninterpreted functions, it settles most questions at once. The rest are better put
        # as circuits, with a variable for each application (Ackermann's reduction).
        eager = z3.With(z3.Tactic("smt", self.context), relevancy=0)
        self._by_congruence = z3.Then(*steps[:-1], eager, ctx=self.context)
        reduced = z3.With(z3.Tactic("ackermannize_bv", self.context), div0_ackermann_limit=10**5)
        self._by_circuits = z3.Then(*steps[:-1], reduced, plain, ctx=self.context)
        # Z3 reuses the id of a term that is freed, and picks are looked up by id.
        self._variables: list[Term] = []
        self._functions: list[z3.FuncDeclRef] = []
        self._ways: dict[Term, int] = {}
        self.switches = Switches(self.terms)
        self._integers_pay = True
        # How many times longer than usual the first run of Z3 on a question may take.
        self.patience = 1
        self._guesses = [z3.Model(self.context) for _ in range(5)]
        self._guessed = 0
        # The model that `most_of` ended with. The next question is usually about that very thing.
        self._wished: z3.ModelRef | None = None
        self._random = Random(0)
        self._arbitrary, self._example = Random(1), z3.Model(self.context)

    def variable(self, width: int) -> Term:
        variable = Variable(len(self._variables), width, self.context)
        self._variables.append(variable)
        self.meter.slowness = max(self.meter.slowness, width // _WIDE)
        return variable

    def function(self, name: str, widths: Sequence[int], width: int) -> z3.FuncDeclRef:
        """An uninterpreted function: a model may take it to be any."""
        sorts = (z3.BitVecSort(each, self.context) for each in (*widths, width))
        self._functions.append(z3.Function(f"{name}, {len(self._functions)}", *sorts))
        self._suppose_function(self._functions[-1], widths, width)
        return self._functions[-1]

    @property
    def has_functions(self) -> bool:
        return bool(self._functions)

    # Random simulation: terms that are equal on one pseudo-random input are likely to be equal on
    # all. It only guides guesses.

    def fingerprint(self, term: Term) -> int:
        """The term's value on that input."""
        return number_in(self._example, term)

    def suppose(self, variable: Term, number: int | None = None) -> None:
        """Give a variable its value on that input."""
        width = variable.size()
        if number is None:
            number = self._arbitrary.getrandbits(width) if width > 1 else 0
        self._example.update_value(variable, self.terms.constant(number, width))

    def _suppose_function(
        self, function: z3.FuncDeclRef, widths: Sequence[int], width: int
    ) -> None:
        terms = self.terms
        mixed = terms.constant(self._arbitrary.getrandbits(64), 64)
        for at, own in enumerate(widths):
            operand = z3.Var(at, z3.BitVecSort(own, self.context))
            operand = operand if own == 64 else terms.resize(operand, own, 64)
            factor = terms.constant(self._arbitrary.getrandbits(64) | 1, 64)
            mixed = terms.multiply(terms.bit_xor(mixed, operand, 64), factor, 64)
            mixed = terms.bit_xor(mixed, terms.shift_right(mixed, terms.constant(29, 64), 64), 64)
        value = mixed if width == 64 else terms.resize(mixed, 64, width)
        value = terms.shift_left(value, terms.constant(1, width), width)
        z3.Z3_add_func_interp(self.context.ref(), self._example.model, function.ast, value.ast)

    def select_with(self, variable: Term, ways: int) -> None:
        """The variable is below `ways`, so a hard question may be split by its value."""
        self._ways[variable] = ways

    def _lucky_guess(self, formula: Formula) -> z3.ModelRef | None:
        """Seeded numbers often make a formula true, unless it rests on unknown functions."""
        # A listing quotes the name of a function, since it has a space.
        if self._functions and listing(formula).count(":= (|") > _FEW_APPLICATIONS:
            return None
        for variable in self._variables[self._guessed :]:
            width, random = variable.size(), self._random
            telling = random.choice(telling_numbers(width)[:5])
            numbers = [random.getrandbits(width), random.getrandbits(width // 3), telling, 0, -1]
            for guess, number in zip(self._guesses, numbers, strict=True):
                guess.update_value(variable, self.terms.constant(number, width))
        self._guessed = len(self._variables)
        return next((guess for guess in self._guesses if z3.is_true(guess.eval(formula))), None)

    def require_budget(self) -> None:
        if not self.meter.left:
            raise Undecided

    @contextmanager
    def at_most(self, work: int) -> Iterator[None]:
        """Lower the budget for a while."""
        limit = self.meter.limit
        self.meter.limit = min(limit, self.meter.spent + work)
        try:
            yield
        finally:
            self.meter.limit = limit

    def model(self, *formulas: Formula) -> z3.ModelRef | None:
        """Values that make all the formulas true, or None if there are none."""
        if (model := self._model(self.terms.all(formulas))) is not None:
            for function in self._functions:
                # This gives the function a meaning for good, if the model had none for it.
                widths = (function.domain(at).size() for at in range(function.arity()))
                value_in(model, function(*(self.terms.constant(0, width) for width in widths)))
        return model

    def _model(self, as_written: Formula) -> z3.ModelRef | None:
        # What needs no search is answered with no budget left, but not without end.
        if not self.meter.left and self.meter.spent > self._budget * 9 // 8 + _EASY // 4:
            raise Undecided
        formula = self._simplified(as_written)
        if z3.is_false(formula):
            return None
        wished, self._wished = self._wished, None
        if wished is not None and holds_in(wished, formula):
            return wished
        if (guess := self._lucky_guess(formula)) is not None:
            return guess
        if (cases := self.switches.split(formula, self.meter)) is not None:
            as_written = formula = cases
        has_time = self.meter.left > 4 * _EASY
        is_plain = not self._functions and self._is_plain(formula)
        if is_plain:
            # The tactic for circuits takes several milliseconds however easy the question is.
            with suppress(Undecided), self.at_most(min(_EASY // 2, self.meter.left // 3)):
                return self._solve(formula, self._by_congruence)
        if has_time or not self._can_build(self._gates_in(formula)):
            with suppress(Undecided), self.at_most(_EASY * self.patience):
                return self._solve(formula, self._by_congruence if self._functions else None)
            if selectors := occurring(list(self._ways), formula):
                as_written = formula = self._by_cases(formula, selectors)
            with suppress(Undecided), self.at_most(min(self.meter.left // 4, 6 * _EASY)):
                if self._integers_pay and (whole := int_blasted(as_written, self.meter)):
                    # A try that fails is dear, so the first such is the last.
                    self._integers_pay = False
                    model = self._solve(whole.formula, self._by_equalities)
                    self._integers_pay = True
                    if model is None:
                        return None
                    if holds_in(guess := whole.suggested_by(model), formula):
                        return guess
            with suppress(Undecided), self.at_most(self.meter.left // 3):
                simpler = abstracted(as_written, self.terms, self.meter)
                if simpler is not None and self._solve(simpler, self._by_equalities) is None:
                    return None
        if not self._functions:
            return self._solve(formula)
        # The reduction makes the circuit several times larger.
        if self.meter.left > 4 * _EASY and 3 * self._gates_in(formula) <= self._most_gates:
            with suppress(Undecided), self.at_most(self.meter.left // 2):
                model = self._solve(formula, self._by_circuits)
                # Z3 does not always rebuild the functions from those variables rightly.
                if model is None or holds_in(model, formula):
                    return model
        return self._solve(formula, self._by_congruence)

    def _simplified(self, formula: Formula) -> Formula:
        """Multiplying out a long chain of sums can take memory that grows with its square."""
        try:
            return z3.simplify(formula, max_memory=self._megabytes - _MEGABYTES // 2)
        except z3.Z3Exception:
            self.meter.spend(self._budget)
            raise Undecided from None

    def most_of(self, wishes: Sequence[Formula], formula: Formula) -> list[Formula]:
        """Greedy MaxSAT: keeps each wish that can hold together with those kept before it."""
        self._pay_for(self._gates_in(self.terms.all([formula, *wishes])))
        solver = z3.SimpleSolver(ctx=self.context)
        solver.set("relevancy", 0)
        solver.add(formula)
        distinct = list({wish.get_id(): wish for wish in wishes}.values())
        names = [z3.Bool(f"wish {at}", self.context) for at in range(len(distinct))]
        solver.add(
            *(self.terms.formula(z3.Z3_mk_implies, *p) for p in zip(names, distinct, strict=True))
        )
        places = {name.get_id(): at for at, name in enumerate(names)}

        def last_in_conflict(some: Sequence[int]) -> int | None:
            """None if they can all hold, and -1 if the formula alone cannot."""
            if self._check(solver, *(names[at] for at in some)) == z3.sat:
                return None
            return max((places[name.get_id()] for name in solver.unsat_core()), default=-1)

        kept = list(range(len(names)))
        while (last := last_in_conflict(kept)) is not None:
            # A core need not be minimal, so the conflict may lie among earlier wishes alone.
            while last >= 0 and (other := last_in_conflict(kept[: kept.index(last)])) is not None:
                last = other
            if last < 0:
                return []
            kept.remove(last)
        self._wished = solver.model()
        return [distinct[at] for at in kept]

    def incrementally(self, formula: Formula) -> Callable[..., z3.ModelRef | None]:
        """Like `model`, for many questions that each add a little to this formula.

        One solver keeps its circuit and what it has learned. A hard question is asked afresh.
        """
        afresh, formula = partial(self.model, formula), z3.simplify(formula)
        gates = self._gates_in(formula)
        if self._functions or not self._is_plain(formula) or not self._can_build(gates):
            return afresh
        self._pay_for(gates)
        solver = z3.SimpleSolver(ctx=self.context)
        solver.set("relevancy", 0)
        solver.add(formula)

        def model(*more: Formula) -> z3.ModelRef | None:
            with suppress(Undecided), self.at_most(min(_EASY, self.meter.left // 3)):
                return solver.model() if self._check(solver, *more) == z3.sat else None
            return afresh(*more)

        return model

    def numbers(self, term: Term, where: Formula, most: int) -> list[int] | None:
        """Each number that the term can be where the formula holds, or None if there are more."""
        found: set[int] = set()
        variables = variables_in(term)
        while (model := self.model(where, *(term != n for n in sorted(found)))) is not None:
            found.add(number_in(model, term))
            # Sizes and indices come in runs, and a step along one needs no solver.
            for variable in variables:
                near = model.translate(self.context)
                while len(found) <= most:
                    near.update_value(variable, value_in(near, variable + 1))
                    if not holds_in(near, where) or (number := number_in(near, term)) in found:
                        break
                    found.add(number)
            if len(found) > most:
                return None
        return sorted(found)

    def _by_cases(self, formula: Formula, selectors: list[Term]) -> Formula:
        """The same question. With a pointer fixed, loads on the two sides become the same terms."""
        cases = [formula]
        for selector in selectors:
            numbers = [self.terms.constant(n, selector.size()) for n in range(self._ways[selector])]
            if len(cases) * len(numbers) <= _MOST_CASES:
                each = (
                    z3.simplify(z3.And(selector == n, substitute(case, [selector], [n])))
                    for case in cases
                    for n in numbers
                )
                cases = [case for case in each if not z3.is_false(case)]
        return self.terms.any(cases)

    def _solve(self, formula: Formula, tactic: z3.Tactic | None = None) -> z3.ModelRef | None:
        self.require_budget()
        tactic = tactic or self._tactic
        if not self._can_build(gates := self._gates_in(formula)):
            # The smaller estimate holds only if Z3 begins with that very rewriting.
            gates = self._gates_in(self._rewritten(formula))
            tactic = z3.Then(self._rewriting, tactic)
        weight = _QUANTIFIER_WEIGHT if self._has_quantifiers(formula) else 1
        self._pay_for(gates)
        solver = tactic.solver()
        solver.add(formula)
        answer = None
        try:
            answer = self._check(solver, weight=weight)
        finally:
            # Now the real size is known. It is 0 if rewriting settled the question.
            more = _price(_count(solver, "sat mk var", "mk bool var")) - _price(gates)
            self.meter.spend(more if answer is not None else max(0, more))
        return solver.model() if answer == z3.sat else None

    def _gates_in(self, formula: Formula) -> int:
        read = self._circuits.terms_read
        gates = self._circuits.gates_in(formula)
        self.meter.spend(4 * _CALL_COST * (self._circuits.terms_read - read))
        return gates

    def _can_build(self, gates: int) -> bool:
        return gates <= self._most_gates and self._price_in_all(gates) < self.meter.left

    def _pay_for(self, gates: int) -> None:
        if not self._can_build(gates):
            raise Undecided
        self.meter.spend(self._price_in_all(gates))

    def _price_in_all(self, gates: int) -> int:
        return _price(gates) + (self.meter.slowness - 1) * _GATE_COST * gates

    def _rewritten(self, formula: Formula) -> Formula:
        """What is left to build once equalities are used. Only its size is of interest."""
        self.meter.spend(_QUESTION_COST)
        return self._rewriting(formula).as_expr()

    def _check(
        self, solver: z3.Solver, *assumptions: Formula, weight: int = 1
    ) -> z3.CheckSatResult:
        self.meter.catch_up(self.meter.slowness)
        self.require_budget()
        limit = min(1 + self.meter.left // weight, 2**32 - 1)
        solver.set(rlimit=limit, max_memory=self._megabytes, ctrl_c=False)
        progress.get()("Solving", self.meter.spent / self._budget)
        answer = solver.check(*assumptions)
        self.meter.catch_up(weight)
        self.meter.spend(_QUESTION_COST)
        if answer == z3.unknown:
            raise Undecided
        return answer


def _price(gates: int) -> int:
    return _GATE_COST * max(0, gates - _FEW_GATES)


def _count(solver: z3.Solver, *names: str) -> int:
    """The sum of some of Z3's statistics."""
    statistics = solver.statistics()
    keys = statistics.keys()
    return sum(int(statistics[keys.index(name)][1]) for name in names if name in keys)


def consult(budget: int, ask: Callable[[Oracle], _Answer]) -> _Answer:
    """Lend an oracle to `ask`, whose answer must hold no term. All use of Z3 goes through here."""
    with attempt(budget) as granted, safe_interrupts(), memory_returned() as contexts:
        meter = _Z3Meter(granted.limit)
        try:
            return _ask_new_oracle(meter, ask, contexts)
        except (KeyboardInterrupt, Undecided) as stop:
            forget_frames(stop)  # They hold terms.
            raise
        except z3.Z3Exception as error:
            if "memory" in str(error):
                raise MemoryError from None
            raise
        finally:
            meter.counter = None
            granted.spend(meter.spent + _CONTEXT_COST)


def _ask_new_oracle(
    meter: _Z3Meter, ask: Callable[[Oracle], _Answer], contexts: list[z3.Context]
) -> _Answer:
    oracle = Oracle(meter)
    contexts.append(oracle.context)
    with canceled_by_interrupt(oracle.context):
        return ask(oracle)
