"""Turns a function into primitive steps, by asking each op's meaning to write its own."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from ukernel.analysis.calls import callee_of, heap_function, is_unknown_call, reachable_from
from ukernel.analysis.cfg.graph import control_flow, reverse_postorder
from ukernel.analysis.convergence.convergent_ops import lane_function
from ukernel.analysis.memory.accesses import accesses_of
from ukernel.analysis.values.counted_loops import State, skipped_states
from ukernel.attributes.callee_powers import ModRef, UnknownCall, powers_of
from ukernel.attributes.contracts import Contracts
from ukernel.attributes.coverage import may_write_unseen_memory, require_known
from ukernel.attributes.on_memory import MemoryPromises
from ukernel.attributes.on_values import hold_to
from ukernel.attributes.unknown_calls import call_unknown
from ukernel.attributes.unnamed_addr import choose_addresses
from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.engines.planning.narrow_pointers import narrowed_operands, narrowed_results, wrapped
from ukernel.ir.errors import NotModeled, source_of
from ukernel.ir.implied_calls import ImpliedOp, library_call, with_implied_calls
from ukernel.ir.nodes import Block, Edge, Function, Op, Region, Value
from ukernel.ir.promises import Exits, Promises, find
from ukernel.ir.types import I64, POINTER, Type
from ukernel.semantics import steps
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.configurable_ub import compute_as_settled, settle_argument
from ukernel.semantics.elementwise import elementwise
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.memory import access, addresses
from ukernel.semantics.settings import Semantics
from ukernel.semantics.steps import Jump, Node


class Lowering(Flow):
    """The steps of one defined function. `entry` is where they start."""

    def __init__(
        self,
        function: Function,
        semantics: Semantics,
        makes_pointers: bool = False,
        contracts: Contracts | None = None,
    ) -> None:
        super().__init__(function, semantics)
        self.makes_pointers = makes_pointers
        self.outermost = contracts.entry if contracts else function
        self.values: dict[Value, SymbolicValue] = {}
        self.nodes: dict[Block, Node] = {}
        # For recorders: the op whose results arrive at a node, after a call or a region has run,
        # and the block that begins at a node.
        self.resumes: dict[Node, Op] = {}
        self.blocks: dict[Node, Block] = {}
        self._require_modeled(function.promises)
        if not may_write_unseen_memory(function.promises.whole):
            self._require_no_events(function)
        self.entry = self.node = self.node_of(function.body.entry)
        self.promises = MemoryPromises(self, contracts or Contracts(function))
        for index, argument in enumerate(function.arguments):
            given = wrapped(self, settle_argument(self, self.values[argument]))
            what = f"the noundef argument {argument}"
            given = hold_to(self, given, function.promises.of_argument(index), what)
            self.values[argument] = self.promises.receive(argument, given)
        self.merged_constants = choose_addresses(self, self.promises.points_to)
        self.promises.on_entry()
        self._skipped_to: dict[Edge, list[SymbolicValue]] = {}
        skipped = skipped_states(function, self._calls_to_it()) if source_of(function) else {}
        # In this order every definition comes before its uses.
        for block in reverse_postorder(control_flow(function.body), function.body.entry):
            if block is not function.body.entry:
                self.node = self.node_of(block)
            for op in block.ops:
                if op in skipped:
                    self._skip_ahead(op, skipped[op])
                self._lower(op)

    def _calls_to_it(self) -> list[Op]:
        """Empty for the outermost function, whose caller is unknown."""
        calls = self.promises.contracts.calls_to[self.function]
        return [] if self.function is self.outermost else calls

    def _skip_ahead(self, jump: Op, state: State) -> None:
        """Enter a counted loop with its variables as they are near its end."""
        (edge,) = jump.edges
        with self._at(jump):
            for variable, number in state.items():
                if variable.op is not None:
                    type = variable.op.attributes["allocated"]
                    assert isinstance(type, Type)
                    access.write(self, self.number(number, type), self.value(variable))
            self._skipped_to[edge] = [self.number(state[a], a.type) for a in edge.target.arguments]

    def node_of(self, block: Block) -> Node:
        if block not in self.nodes:
            arguments = {argument: self.fresh(argument.type) for argument in block.arguments}
            self.values |= arguments
            # A block also takes bits that say which of the function's arguments each of its
            # pointers is based on. Attributes such as noalias are checked with them.
            is_entry = block is self.function.body.entry
            bits = [] if is_entry else self.promises.bits.parameters_of(block)
            self.nodes[block] = Node(slots_of([*arguments.values(), *bits]))
            self.blocks[self.nodes[block]] = block
        return self.nodes[block]

    def jump(self, edge: Edge) -> Jump:
        jump = super().jump(edge)
        if edge in self._skipped_to:
            jump = Jump(jump.target, slots_of(self._skipped_to[edge]))
        return Jump(jump.target, jump.arguments + slots_of(self.promises.bits.arguments_of(edge)))

    def write(self, step: steps.Step) -> None:
        step.op = _as_written(step.op)
        super().write(self.promises.watched(step) if isinstance(step, UnknownCall) else step)

    def value(self, value: Value) -> SymbolicValue:
        if value.op is not None and value.is_literal:
            self._lower(value.op)
        return self.values[value]

    def run(self, region: Region, *arguments: SymbolicValue) -> list[SymbolicValue]:
        if not region.blocks:
            return []
        self.values.update(zip(region.entry.arguments, arguments, strict=True))
        self._continue_at(Node(), ())
        self.blocks[self.node] = region.entry
        *body, terminator = region.entry.ops
        for op in body:
            self._lower(op)
        return [self.value(operand) for operand in terminator.operands]

    def run_blocks(self, region: Region) -> list[SymbolicValue]:
        if not region.blocks:
            return []
        self._continue_at(self.node_of(region.entry), ())
        results = [self.fresh(result.type) for result in self.op.results]
        joined = Node(slots_of(results))
        for block in reverse_postorder(control_flow(region), region.entry):
            self.node = self.node_of(block)
            *body, last = block.ops
            for op in body:
                self._lower(op)
            if last.name in ("yield", "merge"):
                self._continue_at(joined, list(map(self.value, last.operands)))
            else:
                self._lower(last)
        self.node = joined
        return results

    def mark(self, *name: Hashable) -> int:
        return self.promises.mark(*name)

    def call(self, callee: str, arguments: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        function = callee_of(self.op)
        if function.not_modeled:
            raise function.not_modeled
        if function.is_replaceable:
            message = f"a call to {function}, which the linker may replace, is not modeled."
            raise NotModeled(message, self.op.position)
        promises = self.op.promises.whole + function.promises.whole
        results = [self.fresh(type) for type in function.result_types]
        if function.is_declaration:
            self._require_modeled(function.promises, intrinsic=True)
            results = call_unknown(self, self._pass(arguments, function.promises))
        else:
            if not may_write_unseen_memory(promises):
                self._require_no_events(function)
            for name in ("mustprogress", "norecurse"):
                if find(promises, name) and not find(function.promises.whole, name):
                    message = f"{name} on a call, but not on {function} itself, is not modeled."
                    raise NotModeled(message, self.op.position)
            after = Node(slots_of(results))
            reads, jumps, exits = slots_of(arguments), (Jump(after),), Exits.of(promises)
            self.node.exit = steps.Call(_as_written(self.op), reads, jumps, function, exits)
            self.node = after
        if find(promises, "noreturn"):
            cause = self.cause(f"{function} returned, though it is noreturn")
            self.stop(UndefinedBehavior(cause, after_noreturn=function.is_declaration))
            return [self.constant(result.type, "poison") for result in results]
        return results

    def note_access(
        self, operands: Sequence[int], pointer: SymbolicValue, size: SymbolicValue, *, writes: bool
    ) -> None:
        for each in accesses_of(self.op):
            if each.operand in operands and each.writes == writes:
                self.promises.during(each, pointer, size)

    def give_back(self, results: Sequence[SymbolicValue]) -> None:
        promises = self.function.promises
        if find(promises.whole, "noreturn"):
            self.ub(f"{self.function} returned, though it is noreturn")
            return
        arguments = [self.values[argument] for argument in self.function.arguments]
        held = self._receive(results, arguments, promises)
        results = [addresses.with_object(self, r) if r.type == POINTER else r for r in held]
        self.node.exit = steps.Return(self.op, slots_of(results), ())

    def _lower(self, op: Op) -> None:
        operands = [self.value(operand) for operand in op.operands]
        node = self.node
        results = self.perform(op, operands)
        if len(results) != len(op.results):
            counts = f"one value for each result: {len(op.results)}, not {len(results)}"
            raise TypeError(f"the meaning of {op.spelling} must return {counts}.")
        self.values.update(zip(op.results, results, strict=True))
        if op.results and self.node is not node:
            self.resumes[self.node] = op

    def perform(self, op: Op, operands: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        """Writes the steps of one op: its meaning, between the checks of its attributes."""
        operands = list(operands)
        meaning, node, written = op.definition.meaning, self.node, len(self.node.steps)
        has_promises = bool(op.promises)
        with self._at(op):
            if has_promises:
                if not heap_function(op):
                    self._require_modeled(op.promises, intrinsic=not op.name.startswith("call"))
                operands = self._pass(operands, op.promises)
            operands = narrowed_operands(self, operands)
            self.promises.before(op, operands)
            if meaning.on_numbers:
                types = [result.type for result in op.results]
                results = elementwise(self, self._on_numbers, operands, types)
            elif op.name == "call" and lane_function(callee_of(op)):
                # Most programs use no lanes, and need not import their ops.
                from ukernel.dialects.gpu.lane_calls import call_lane_function

                results = call_lane_function(self, callee_of(op), operands)
            else:
                given = meaning.function(self, *operands, **op.attributes)
                results = [given] if isinstance(given, SymbolicValue) else list(given or ())
            if op.name != "call" and find(op.promises.whole, "noreturn"):
                self.ub(f"{op.spelling} returned, though it is noreturn")
            results = self.promises.after(op, operands, narrowed_results(self, results))
            results = self._receive(results, operands, op.promises) if has_promises else results
            # A recorder notices an op by its steps, so an op that wrote none gets a copy.
            if self.node is node and len(node.steps) == written and op.block:
                results = list(map(self.use, results))
        return results

    def _on_numbers(
        self, operands: Sequence[SymbolicValue], types: Sequence[Type]
    ) -> list[SymbolicValue]:
        """The steps for one element of an op whose meaning is a formula on numbers."""
        op = self.op
        if op.name == "icmp" and operands[0].type == POINTER:
            if op.flags:
                numbers = [addresses.number_for(self, pointer, I64)[0] for pointer in operands]
                return self._on_numbers(numbers, types)
            (a, b), predicate = operands, str(op.predicate)
            return [addresses.compare_pointers(self, a, b, predicate, PREDICATES[predicate])]
        if addresses.is_distance(op):
            return [addresses.distance(self)]
        formula = op.definition.meaning.function
        return compute_as_settled(self, formula, operands, types, **op.attributes)

    @contextmanager
    def _at(self, op: Op) -> Iterator[None]:
        outer, self.current = self.current, op
        yield
        self.current = outer

    def _pass(self, arguments: Sequence[SymbolicValue], promises: Promises) -> list[SymbolicValue]:
        """The arguments of a call, held to what its attributes promise of them."""
        return [
            hold_to(self, argument, promises.of_argument(index), "a noundef argument")
            for index, argument in enumerate(arguments)
        ]

    def _receive(
        self,
        results: Sequence[SymbolicValue],
        arguments: Sequence[SymbolicValue],
        promises: Promises,
    ) -> list[SymbolicValue]:
        """The results of a call or a return, held to what the attributes promise of them."""
        for index, argument in enumerate(arguments):
            if results and find(promises.of_argument(index), "returned"):
                self.require_same(results[0], argument, "the result is not the returned argument")
        return [hold_to(self, result, promises.result, "a noundef result") for result in results]

    def _require_modeled(self, promises: Promises, intrinsic: bool = False) -> None:
        for part in (promises.whole, promises.result, *promises.arguments):
            require_known(part, self.current.position, intrinsic)

    def _require_no_events(self, function: Function) -> None:
        """An event may write memory that we do not see, so such a promise is not modeled."""
        for reached in reachable_from(function):
            for op in with_implied_calls(reached):
                is_call = is_unknown_call(op) and not (op.results and lane_function(callee_of(op)))
                is_event = is_call and ModRef.WRITE in powers_of(op).inaccessible
                is_event |= bool((site := library_call(op)) and site.is_impure)
                if is_event or op.name in ("print", "trap", "assert"):
                    callee = callee_of(op) if is_event else reached
                    message = f"a call to {callee} under a promise not to write memory"
                    raise NotModeled(f"{message} is not modeled.", self.current.position)


def _as_written(op: Op | Function) -> Op | Function:
    """The story of an execution names only the ops of the text."""
    return op.origin if isinstance(op, ImpliedOp) else op
