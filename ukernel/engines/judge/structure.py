"""Proves a pair by its structure: the two sides are one program, written in two ways.

They may differ in their names, in the order of their blocks, and in their *floating* ops. Those are
the ops on integers, and those that move a pointer, which have no UB and choose nothing. Such an op
gives the same value wherever it stands and however often it runs, even from an undefined operand,
since each use picks anew. So only the expression that it computes counts, as in a sea of nodes.
This covers dead code, common subexpressions, and hoisting and sinking. Every other op is *pinned*:
both sides must have it at the same place, with the same attributes and with the same expressions as
operands.

No engine runs, so size and loops are no obstacle. Where the structures differ, nothing is learned.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ukernel.analysis.calls import reachable_from
from ukernel.analysis.cfg.graph import control_flow, reverse_postorder
from ukernel.analysis.memory.accesses import starts_dead
from ukernel.analysis.memory.globals import globals_of, is_private
from ukernel.engines.executable import Executable
from ukernel.engines.findings import Finding, PairedLoops
from ukernel.engines.planning.plan import Plan
from ukernel.inputs.domain import Domain
from ukernel.ir.nodes import Block, Edge, Function, Global, Module, Op, Region, Value
from ukernel.ir.types import POINTER, IntegerType
from ukernel.semantics import steps

# Gives equal descriptions of an expression the same number, on both sides.
_Table = dict[Hashable, int]
_SHORT, _FEW_INPUTS = 500, 1 << 17


def settled_by_structure(source: Executable, target: Executable, domain: Domain) -> bool:
    """Whether to run no engine. On a small pair they are quick, and have more to tell: on which
    inputs the source has UB, or what holds in each trip of a loop that code has moved out of."""
    is_short = source.length <= _SHORT
    if is_short and domain.size <= _FEW_INPUTS and not (domain.buffers or domain.scripts):
        return False
    return have_one_structure(source, target, may_float=not (is_short and source.has_loops))


def have_one_structure(source: Executable, target: Executable, *, may_float: bool = True) -> bool:
    """If so, the two have just the same behaviors, in any environment."""
    if source.requested != target.requested or source.semantics.lanes or target.semantics.lanes:
        return False
    # What a private variable may hold depends on the rest of its module.
    variables = globals_of(source.plans).values()
    if any(each.is_code or (is_private(each) and not each.is_constant) for each in variables):
        return False
    table: _Table = {}
    ours, theirs = (_structure(side, table, may_float) for side in (source, target))
    return all(one == other for one, other in zip(ours, theirs, strict=True))


def proof_by_structure(source: Executable, target: Executable, domain: Domain) -> Finding:
    """Over loops it is an induction, in which each variable equals its counterpart."""
    pairs = []
    for (one, ours), (other, theirs) in zip(_loops(source), _loops(target), strict=True):
        both = zip(ours, theirs, strict=False)
        facts = (f"the source's {a} = the target's {b}" for a, b in both)
        memory = ["the source's memory = the target's memory"] if source.uses_memory else []
        pairs.append(PairedLoops(one, other, (*facts, *memory)))
    is_free = set(domain.chosen) <= {each.name for each in domain.passed_by_value}
    is_open = bool(domain.buffers or domain.scripts) and is_free
    return Finding("structure", is_for_any_caller=is_open, loops=tuple(pairs))


def _loops(side: Executable) -> Iterator[tuple[str, list[Value]]]:
    """The name of each, and the values that it carries around."""
    for plan in side.plans.values():
        owners = {
            each.slots[0]: value for value, each in [*plan.values.items()][::-1] if each.slots
        }
        for latch in plan.latches:
            yield plan.name_of_loop(latch), [owners[s] for s in latch.parameters if s in owners]


def _structure(side: Executable, table: _Table, may_float: bool) -> Iterator[object]:
    """All that its behaviors depend on. If two of these differ, they do so before either ends."""
    functions, variables = reachable_from(side.function), globals_of(side.plans)
    yield _machine(side.module), len(functions), sorted(variables)
    for function in functions:
        # The name of the outermost function matters only if some call leads back to it.
        is_named = function is not side.function or _is_called(function, side)
        plan = side.plans.get(function)
        # A library call may need a loop on one side only. The proof could not pair that with any.
        yield is_named and function.name, _signature(function), plan and len(plan.latches)
        numbering = _Numbering(table, _floating_ops(plan) if plan and may_float else set())
        yield from numbering.region(function.body)
    for name in sorted(variables):
        yield _variable(variables[name], table)


def _machine(module: Module) -> Hashable:
    """The target triple says which NaNs an op may give, and what an address space is."""
    triples = re.findall(r'triple\s*=\s*"([^"]+)"', " ".join(module.other_text))
    return module.language, module.layout, tuple(triples)


def _is_called(function: Function, side: Executable) -> bool:
    exits = (node.exit for plan in side.plans.values() for node in plan.order)
    return any(isinstance(exit, steps.Call) and exit.callee is function for exit in exits)


def _signature(function: Function) -> Hashable:
    types = tuple(function.argument_types), tuple(function.result_types), function.is_variadic
    setting = function.spelling, function.container, function.modifiers, function.runs_first
    return _exactly(*types, *setting, function.promises)


def _variable(variable: Global, table: _Table) -> Hashable:
    initial = variable.initializer and _Numbering(table, set()).number(variable.initializer)
    return initial, _exactly(*vars(replace(variable, initializer=None, position=None)).values())


def _exactly(*parts: Hashable) -> Hashable:
    """Equality overlooks some differences that the text shows, such as an address space."""
    return parts, repr(parts)


def _floating_ops(plan: Plan) -> set[Op]:
    """The plan tells what an op does under the settings in force. No declared trait is trusted."""
    acting = [step.op for step in plan.steps() if not _is_pure(step)]
    acting += (node.exit.op for node in plan.order)
    # A literal is evaluated at each use, and that may choose, as a frozen undef does, or expose an
    # object. Then it pins its user. A global has one address for the whole run.
    pinned = {op for op in acting if isinstance(op, Op) and op.name != "global"}
    arithmetic = filter(_is_arithmetic, plan.function.body.walk())
    return {op for op in arithmetic if pinned.isdisjoint(op.with_literals())}


def _is_pure(step: steps.Step) -> bool:
    if isinstance(step, steps.Compute):
        # It asks only for the size of an object, which never changes.
        is_timeless = not step.objects or _moves_a_pointer(step.op)
        return is_timeless and not step.formula.conditions.ub
    return type(step) in (steps.WriteConstant, steps.Copy, steps.Select)


def _moves_a_pointer(op: Op | Function) -> bool:
    return isinstance(op, Op) and op.name == "getelementptr" and op.result.type == POINTER


def _is_arithmetic(op: Op) -> bool:
    """Whether its one result depends on nothing but its operands."""
    is_formula = op.definition.meaning.on_numbers or op.name in ("constant", "select")
    are_integers = all(isinstance(each.type, IntegerType) for each in (*op.operands, *op.results))
    is_bare = len(op.results) == 1 and not (op.promises or op.declared_scopes or op.regions)
    return is_bare and ((is_formula and are_integers) or _moves_a_pointer(op))


def _elements_read(body: Region) -> Hashable:
    """A linalg op loads an element just if its body uses it, even in dead code."""
    used = {value for op in body.walk() for value in op.used_values()}
    return tuple(argument in used for block in body.blocks for argument in block.arguments)


class _Numbering:
    """Value numbering of one function. What is pinned goes by its place, in reverse postorder."""

    def __init__(self, table: _Table, floating: set[Op]) -> None:
        self.table, self.floating = table, floating
        self.numbers: dict[Value, int] = {}
        self.renaming: set[Block] = set()
        self.pinned = 0

    def region(self, region: Region) -> Iterator[Hashable]:
        blocks = reverse_postorder(control_flow(region), region.entry) if region.blocks else []
        places = {block: at for at, block in enumerate(blocks)}
        arriving = Counter(edge.target for block in blocks for edge in block.edges)
        # A phi with one incoming value is only another name for that, unless it is a constant.
        self.renaming |= {block for block in blocks[1:] if arriving[block] == 1}
        for block in blocks:
            yield "block", block in self.renaming or self._pin(block.arguments)
            for op in block.ops:
                if op in self.floating:
                    self.numbers[op.result] = self._expression(op)
                else:
                    yield from self._pinned(op, places)
        yield "end"

    def _pinned(self, op: Op, places: dict[Block, int]) -> Iterator[Hashable]:
        edges = [(places[edge.target], self._passed(edge)) for edge in op.edges]
        yield self._expression(op), tuple(edges), len(op.regions)
        # A lifetime marker counts even in a block that is never reached.
        yield op.name == "alloca" and starts_dead(op)
        for region in op.regions:
            yield _elements_read(region) if op.spelling.startswith("linalg.") else None
            yield from self.region(region)
        self._pin(op.results)

    def _passed(self, edge: Edge) -> Hashable:
        numbers = tuple(map(self.number, edge.arguments))
        if edge.target not in self.renaming:
            return numbers
        kept = []
        for phi, value, number in zip(edge.target.arguments, edge.arguments, numbers, strict=True):
            self.numbers[phi] = number
            # All uses of the phi share one evaluation of a literal, and some ops treat a constant
            # in their own way.
            if value.is_literal or value.meaning == "constant":
                kept.append((number, self._pin([phi])))
        return tuple(kept)

    def _pin(self, values: Sequence[Value]) -> Hashable:
        for value in values:
            self.numbers[value] = self._intern("pinned", self.pinned)
            self.pinned += 1
        return _exactly(*(value.type for value in values))

    def number(self, value: Value) -> int:
        return self._expression(value.op) if value.op and value.is_literal else self.numbers[value]

    def _expression(self, op: Op) -> int:
        types = tuple(result.type for result in op.results)
        details = _exactly(types, op.promises, *sorted(op.attributes.items()))
        operands = tuple(map(self.number, op.operands))
        return self._intern(op.definition, details, op.declared_scopes, operands)

    def _intern(self, *description: Hashable) -> int:
        return self.table.setdefault(description, len(self.table))
