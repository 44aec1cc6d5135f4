"""The verifier: it checks types, terminators, dominance and region scope. It never judges UB."""

from itertools import pairwise

from ukernel.analysis.cfg.dominance import DominatorTree, dominators
from ukernel.analysis.cfg.graph import control_flow, path_avoiding
from ukernel.ir.errors import InvalidProgram, NotModeled, Position
from ukernel.ir.foreign import perhaps_misreading
from ukernel.ir.nodes import Block, Function, Module, Op, Region, Value
from ukernel.ir.queries import region_of
from ukernel.ir.registry import Language
from ukernel.ir.rules import require, require_types


class NotDominated(InvalidProgram):
    """A value is used where it may not have been defined. `path` shows how to get there."""

    def __init__(self, value: Value, path: list[Block], position: Position | None) -> None:
        names = [repr(block) for block in path]
        route = " → ".join(names if len(names) <= 12 else [*names[:5], "…", *names[-5:]])
        message = f"{value} may not be defined here: the path {route} avoids its definition."
        super().__init__(message, position)
        self.value = value
        self.path = path


def verify(module: Module) -> None:
    """Raise InvalidProgram at the first rule that the module breaks."""
    for function in module.functions.values():
        verify_function(function, module.language)


def verify_function(function: Function, language: Language) -> None:
    try:
        with perhaps_misreading():
            if function.body.blocks:
                _Verifier(function, language).verify()
    except NotModeled as reason:
        function.not_modeled, function.body = reason, Region(owner=function)


class _Verifier:
    def __init__(self, function: Function, language: Language) -> None:
        self.function = function
        self.language = language
        self.ops = list(function.body.walk())
        self.regions = [function.body, *(r for op in self.ops for r in op.regions if r.blocks)]
        self.order = {op: index for index, op in enumerate(self.ops)}
        self.trees: dict[Region, DominatorTree[Block]] = {}

    def verify(self) -> None:
        # Later rules rely on earlier ones: a type rule may look at a region's terminator.
        for region in self.regions:
            for block in region.blocks:
                self.verify_shape(block)
            self.trees[region] = dominators(region)
        for op in self.ops:
            try:
                self.verify_types(op)
            except NotModeled as error:
                self.function.not_modeled = self.function.not_modeled or error
            for operand in op.operands:
                self.verify_use(operand, op, op.position)
            for edge in op.edges:
                for value, argument in zip(edge.arguments, edge.target.arguments, strict=True):
                    # In LLVM IR the user wrote this use in a phi, not in the branch.
                    in_phi = self.language is Language.LLVM
                    self.verify_use(value, op, argument.position if in_phi else op.position)

    def verify_shape(self, block: Block) -> None:
        if not block.ops or not block.ops[-1].is_terminator:
            last = block.ops[-1].position if block.ops else block.position
            message = f"the block {block} must end in a terminator, such as a return or a branch."
            raise InvalidProgram(message, last or self.function.position)
        for op, following in pairwise(block.ops):
            blamed = op if self.language is Language.MLIR else following
            require(not op.is_terminator, blamed, f"nothing may follow {op.spelling} in a block.")
        last_op = block.ops[-1]
        for target in block.successors:
            require(target.region is block.region, last_op, "a branch cannot leave its region.")
            require(target is not region_of(block).entry, last_op, "no branch may go to the entry.")

    def verify_types(self, op: Op) -> None:
        op.definition.meaning.type_rule(op)
        for edge in op.edges:
            wanted = [argument.type for argument in edge.target.arguments]
            require_types(edge.arguments, wanted, op, f"the block {edge.target} takes")

    def is_graph(self, block: Block) -> bool:
        """Whether it holds bare ops of MLIR, which are then the graph region of a module."""
        is_bare = self.function.is_anonymous and self.language is Language.MLIR
        return is_bare and self.function.body.blocks == [block]

    def verify_use(self, value: Value, user: Op, position: Position | None) -> None:
        if value.op and value.is_literal:
            return self.verify_types(value.op)
        home = value.block
        # Climb out of nested regions to the op that stands in the same region as the definition.
        while home is None or user.block is None or user.block.region is not home.region:
            if not isinstance(user.parent, Op):
                message = f"{value} is visible only inside the region that defines it."
                raise InvalidProgram(message, position)
            user = user.parent
        tree = self.trees[region_of(home)]
        if user.block not in tree:
            return None
        if user.block is home:
            if self.is_graph(home) and value.op and self.order[value.op] >= self.order[user]:
                message = f"{value} is used before it is defined. Outside a function MLIR allows"
                raise NotModeled(
                    f"{message} that, but gives such ops no order to run in.", position
                )
            if value.op is user:
                raise InvalidProgram(f"{value} is used in its own definition.", position)
            if value.op is not None and self.order[value.op] > self.order[user]:
                raise InvalidProgram(f"{value} is used before it is defined.", position)
        elif not tree.dominates(home, user.block):
            path = path_avoiding(control_flow(region_of(home)), tree.entry, user.block, home)
            raise NotDominated(value, path or [], position)
        return None
