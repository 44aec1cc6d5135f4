"""Driver functions that play the rest of a program: they start a module, call it and read it.

They belong to a module without being listed in it. To the engines they are ordinary code, so what
they find is an execution that can be replayed and shown.
"""

from collections.abc import Hashable, Sequence
from itertools import groupby, permutations
from math import factorial, prod
from operator import itemgetter

from ukernel.analysis.calls import reachable_from
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Block, Edge, Function, Module, Op, Value
from ukernel.ir.promises import Promises
from ukernel.ir.queries import module_of
from ukernel.ir.registry import Language, definitions
from ukernel.ir.types import I1, POINTER, StructType, Type
from ukernel.linking.symbols import constructors_of, destructors_of

_MOST_ORDERS = 24
# For each meaning, its op in LLVM IR and in MLIR.
_OPS = {
    "call": ("call", "llvm.call"),
    "br": ("br", "llvm.br"),
    "cond_br": ("br i1", "llvm.cond_br"),
    "freeze": ("freeze", "llvm.freeze"),
    "global": ("global", "llvm.mlir.addressof"),
    "insertvalue": ("insertvalue", "llvm.insertvalue"),
    "load": ("load", "llvm.load"),
    "poison": ("poison", "llvm.mlir.poison"),
    "ret": ("ret", "llvm.return"),
}


def whole_run(main: Function) -> Function:
    """@main between the constructors and the destructors, if there are any."""
    module = module_of(main)
    before, after = constructors_of(module), destructors_of(module)
    if not before and not after:
        return main
    if after and any(each.name == "exit" for each in reachable_from(main)):
        raise NotModeled("destructors that a call to @exit runs are not modeled.", main.position)
    driver = _Driver(module, "_start", runs_first=True)
    driver.run_by_priority(before)
    results = driver.call(main)
    driver.run_by_priority(after)
    return driver.returning(results)


def first_calls(module: Module, calls: Sequence[Function], reads: Sequence[str]) -> Function:
    """Runs the constructors, makes the calls, and returns their results and these variables."""
    driver = _Driver(module, "_start", runs_first=True)
    driver.run_by_priority(constructors_of(module))
    results = [result for function in calls for result in driver.call(function)]
    return driver.returning([*results, *map(driver.read, reads)])


def shutdown(module: Module) -> Function:
    """Runs the destructors, on whatever the variables have come to hold."""
    driver = _Driver(module, "_fini", runs_first=False)
    driver.run_by_priority(destructors_of(module))
    return driver.returning([])


class _Driver:
    def __init__(self, module: Module, name: str, *, runs_first: bool) -> None:
        self.module, self.is_mlir = module, module.language is Language.MLIR
        spelling = "llvm.func" if self.is_mlir else ""
        self.function = Function(name, spelling=spelling, module=module, is_startup=runs_first)
        self.block = self.function.body.append(Block("entry"))

    def call(self, callee: Function) -> Sequence[Value]:
        """Call a function. Its arguments become new arguments of the driver."""
        if callee.not_modeled:
            raise callee.not_modeled
        function, arguments = self.function, []
        for at, type in enumerate(callee.argument_types):
            name = str(callee.arguments[at].name)
            while any(name == other.name for other in function.arguments):
                name += ".next"
            arguments.append(function.body.entry.add_argument(Value(type, name)))
            kept = tuple(p for p in callee.promises.of_argument(at) if p.name != "returned")
            function.promises = Promises(arguments=(*function.promises.arguments, kept))
        op = self._op("call", arguments, callee.result_types, callee=callee.name)
        if callee.spelling == "func.func":
            op.definition = definitions(Language.MLIR)["func.call"]
        return op.results

    def read(self, name: str) -> Value:
        address = self._op("global", (), [POINTER], symbol=name).result
        return self._op("load", [address], [self.module.globals[name].type], align=1).result

    def run_by_priority(self, listed: Sequence[tuple[int, Function]]) -> None:
        """Call the functions. Those of one priority run in any order, which a freeze picks."""
        groups = [[f for _, f in some] for _, some in groupby(listed, itemgetter(0))]
        if prod(factorial(len(group)) for group in groups) > _MOST_ORDERS:
            raise NotModeled(
                f"constructors or destructors that may run in over {_MOST_ORDERS} orders are not "
                "modeled. Give them different priorities."
            )
        for group in groups:
            *others, last = permutations(group)
            ends = []
            for order in others:
                choice = self._op("freeze", [self._op("poison", (), [I1]).result], [I1])
                fork = self._op("cond_br", choice.results)
                fork.edges = (self._new_block(), self._new_block())
                ends.append(self._run_in(fork.edges[0].target, order))
                self.block = fork.edges[1].target
            ends.append(self._run_in(self.block, last))
            if others:
                after = self._new_block().target
                for self.block in ends:
                    self._op("br").edges = (Edge(after),)
                self.block = after

    def returning(self, values: Sequence[Value]) -> Function:
        if values[1:]:
            type = StructType(tuple(value.type for value in values))
            whole = self._op("poison", (), [type]).result
            for at, value in enumerate(values):
                whole = self._op("insertvalue", [whole, value], [type], indices=(at,)).result
            values = [whole]
        self._op("ret", values)
        self.function.argument_types = [argument.type for argument in self.function.arguments]
        self.function.result_types = [value.type for value in values]
        return self.function

    def _run_in(self, block: Block, functions: Sequence[Function]) -> Block:
        self.block = block
        for function in functions:
            self.call(function)
        return block

    def _new_block(self) -> Edge:
        body = self.function.body
        return Edge(body.append(Block(f"order{len(body.blocks)}")))

    def _op(
        self,
        meaning: str,
        operands: Sequence[Value] = (),
        types: Sequence[Type] = (),
        **attributes: Hashable,
    ) -> Op:
        definition = definitions(self.module.language)[_OPS[meaning][self.is_mlir]]
        op = Op(definition, operands, types, attributes)
        is_literal = meaning in ("global", "poison") and not self.is_mlir
        if not is_literal:
            self.block.append(op)
            for result in op.results:
                result.name = f"r{sum(len(each.results) for each in self.function.body.walk())}"
        return op
