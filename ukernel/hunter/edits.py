"""Small edits to a program: random ones for mutation-based fuzzing, and test-case reduction.

An edit need not keep the program's meaning, or even leave it valid. `edited` discards bad ones.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, count, islice
from random import Random
from string import digits

from ukernel import syntax
from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.verifier import verify
from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.hunter.sketch import Literal, literal_op, spellings
from ukernel.hunter.vocabulary import ARITHMETIC, DIVISIONS, Vocabulary
from ukernel.ir.errors import UkernelError
from ukernel.ir.nodes import Block, Constant, Function, Module, Op, Value
from ukernel.ir.promises import Promises
from ukernel.ir.queries import block_of, count_uses, function_of, module_of, ops_of
from ukernel.ir.registry import Language
from ukernel.ir.types import IntegerType, Type
from ukernel.rewriting.blocks import erase_argument
from ukernel.rewriting.ops import erase, insert_before, replace_uses, substitute

Edit = Callable[[], object]


def edited(module: Module, edit: Edit) -> str | None:
    """The text after the edit, if that is valid."""
    edit()
    try:
        for function in _defined(module):
            _tidy(function)
        verify(module)
        text = syntax.write(module)
    except UkernelError:
        return None
    # LLVM's phis cannot tell two edges from one block apart.
    for op in ops_of(_defined(module)):
        if len({(e.target, e.arguments) for e in op.edges}) > len({e.target for e in op.edges}):
            return None
    # Reject an edit that has made the return unreachable.
    return text if any(op.name == "ret" for op in module.functions["f"].body.walk()) else None


def simplifications(module: Module) -> Iterator[Edit]:
    """The edits that may make the program smaller, those that remove most first."""
    for function in reversed(_defined(module)):
        ops = list(function.body.walk())
        for op in ops:
            if len(op.edges) > 1:
                yield from (partial(_take_edge, op, at) for at in range(len(op.edges)))
            yield from (partial(_take_region, op, at) for at in range(len(op.regions)))
        results = [result for op in ops if op.operands for result in op.results]
        if function.name == "f":
            for op in (op for op in ops if op.name == "ret"):
                yield from (partial(_return, op, value) for value in results)
        else:
            yield partial(_promote, function)
        uses = count_uses(function)
        for op in reversed(ops):
            if not op.is_terminator and not any(uses[result] for result in op.results):
                yield partial(erase, op)
            elif len(op.results) == 1 and op.operands:
                for value in _stand_ins(function, op.result, op.operands):
                    yield partial(_replace_op, op, value)
        for block in function.body.blocks[1:]:
            yield partial(_merge, block)
            yield partial(_bypass, block)
            for at, argument in enumerate(block.arguments):
                given = [e.arguments[at] for op in ops for e in op.edges if e.target is block]
                for value in _stand_ins(function, argument, tuple(given)):
                    yield partial(_replace_phi, argument, value)
        for op in ops:
            yield from (partial(op.attributes.pop, flag) for flag in sorted(op.flags))
            for odd in (v for v in op.used_values() if v.meaning in ("undef", "poison")):
                yield from (partial(_use, op, odd, new) for new in _stand_ins(function, odd, ()))
        # An argument makes a better example than a constant, so only another may replace it.
        for kept, argument in combinations(function.arguments, 2):
            if kept.type == argument.type:
                yield partial(_replace, function, argument, kept)
        yield partial(setattr, function, "promises", Promises())


def mutation(module: Module, random: Random, vocabulary: Vocabulary) -> Edit:
    """Other flags, or another operand, predicate or op somewhere."""
    function = random.choice(_defined(module))
    ops = list(function.body.walk())
    # So many faults concern flags that these get a share of their own.
    flags = [(op, flag) for op in ops for flag in op.definition.flags if not op.predicate]
    if flags and random.random() < 0.3:
        return partial(_toggle, *(each for each in flags if random.random() < 0.5))
    op = random.choice([op for op in ops if any(op.used_values())] or ops)
    edits: list[Edit] = []
    if used := list(op.used_values()):
        old = random.choice(used)
        assert isinstance(old.type, IntegerType)
        earlier = [value for other in ops[: ops.index(op)] for value in other.results]
        alike = [v for v in (*function.arguments, *earlier) if v.type == old.type and v is not old]
        literal = random.choice(vocabulary.literals(old.type.width))
        for new in [literal, *random.sample(alike, min(len(alike), 2))]:
            edits.append(partial(_use, op, old, new))
    edits += [partial(_toggle, (op, flag)) for flag in op.definition.flags]
    if op.predicate:
        edits.append(partial(op.attributes.update, predicate=random.choice([*PREDICATES])))
    if op.name in ARITHMETIC:
        edits += [partial(_become, op, random.choice(some)) for some in (ARITHMETIC, DIVISIONS)]
    return random.choice(edits) if edits else lambda: None


def _defined(module: Module) -> list[Function]:
    return [function for function in module.functions.values() if function.body.blocks]


def _stand_ins(function: Function, old: Value, near: tuple[Value, ...]) -> list[Value | Literal]:
    values = dict.fromkeys((*near, *function.arguments))
    return [*(value for value in values if value.type == old.type and value is not old), 0, 1]


def _made(function: Function, new: Value | Literal, type: Type) -> Value:
    if isinstance(new, Value):
        return new
    op = literal_op(module_of(function).language, new, type)
    if op.definition.language is Language.MLIR:
        insert_before(function.body.entry.ops[0], op)
    return op.result


def _replace(function: Function, old: Value, new: Value | Literal) -> None:
    replace_uses(function, {old: _made(function, new, old.type)})


def _use(op: Op, old: Value, new: Value | Literal) -> None:
    substitute(op, {old: _made(function_of(op), new, old.type)})


def _toggle(*flags: tuple[Op, str]) -> None:
    for op, flag in flags:
        if not op.attributes.pop(flag, False):
            op.attributes[flag] = True


def _become(op: Op, meaning: str) -> None:
    op.definition, op.attributes = spellings(op.definition.language)[meaning], {}


def _replace_op(op: Op, new: Value | Literal) -> None:
    _replace(function_of(op), op.result, new)
    erase(op)


def _replace_phi(phi: Value, new: Value | Literal) -> None:
    _replace(function_of(block_of(phi).ops[-1]), phi, new)
    erase_argument(phi)


def _return(op: Op, value: Value) -> None:
    op.operands, function_of(op).result_types = (value,), [value.type]


def _promote(function: Function) -> None:
    """Let a function that is called stand for the whole program."""
    functions = module_of(function).functions
    functions["f"] = functions.pop(function.name)
    function.name = "f"


def _take_edge(op: Op, at: int) -> None:
    op.definition = spellings(op.definition.language)["br"]
    op.operands, op.edges, op.attributes = (), (op.edges[at],), {}


def _take_region(op: Op, at: int) -> None:
    """Run one arm of an scf.if, or the first iteration of an scf.for, in place of the op."""
    function, block = function_of(op), op.regions[at].entry
    *body, handover = block.ops
    for inner in body:
        insert_before(op, inner)
    first = op.operands[:1] + op.operands[3:]
    replacements = dict(zip(block.arguments, first, strict=False))
    replace_uses(function, replacements | dict(zip(op.results, handover.operands, strict=True)))
    erase(op)


def _merge(block: Block) -> None:
    """Join a block to the only one that leads to it."""
    assert block.region is not None
    before, *others = [b for b in block.region.blocks if block in b.successors]
    if not others and len(before.edges) == 1 and not block.arguments:
        before.ops.pop()
        for op in block.ops:
            before.append(op)
        block.region.blocks.remove(block)


def _bypass(block: Block) -> None:
    """Send the branches to a block that only jumps on to where it goes."""
    assert block.region is not None
    if len(block.ops) == len(block.edges) == 1 and not block.arguments:
        for edge in (e for other in block.region.blocks for e in other.edges if e.target is block):
            edge.target, edge.arguments = block.edges[0].target, block.edges[0].arguments


def _tidy(function: Function) -> None:
    """Drop the blocks, constants, arguments and functions that an edit has left unused."""
    reached = dominators(function.body)
    function.body.blocks = [block for block in function.body.blocks if block in reached]
    uses = count_uses(function)
    for op in list(function.body.walk()):
        if op.name in ("constant", "undef", "poison") and not uses[op.result]:
            erase(op)
    if function.name == "f":
        function.body.entry.arguments = [each for each in function.arguments if uses[each]]
        function.argument_types = [each.type for each in function.arguments]
        functions = module_of(function).functions
        called = {op.attributes.get("callee") for op in ops_of(functions.values())}
        for name in functions.keys() - called - {"f"}:
            del functions[name]


def shrink(text: str, still_fails: Callable[[str], bool]) -> str:
    """Greedy reduction: keep each simplification that leaves the program smaller and still
    failing, until a whole round of them keeps none.
    """
    rejected = {text}
    at, changed = 0, False
    while True:
        # An edit changes its module in place, so each gets a fresh one.
        module = syntax.read(text)
        edit = next(islice(simplifications(module), at, None), None)
        if edit is None and not changed:
            renamed = _renamed(text)
            return renamed if still_fails(renamed) else text
        if edit is None:
            at, changed = 0, False
            continue
        smaller = edited(module, edit)
        if smaller and smaller not in rejected:
            rejected.add(smaller)
            if _size(smaller) < _size(text) and still_fails(smaller):
                text, changed = smaller, True
                continue
        at += 1


def _renamed(text: str) -> str:
    """With names in the order of the text, and each constant written once."""
    module = syntax.read(text)
    for function in _defined(module):
        constants: dict[tuple[int, Type], Value] = {}
        for op in list(function.body.entry.ops):
            if op.results and isinstance(number := op.results[0], Constant):
                number.name = f"c{number.number}"
                first = constants.setdefault((number.number, number.type), number)
                if first is not number:
                    replace_uses(function, {number: first})
                    erase(op)
        numbers = count(1)
        for block in function.body.blocks:
            block.label = block.label and block.label.rstrip(digits)
            inner = [value for op in block.ops for value in _defined_by(op)]
            for value in (block.arguments if block is not function.body.entry else []) + inner:
                value.name = value.name if isinstance(value, Constant) else f"v{next(numbers)}"
    return syntax.write(module)


def _defined_by(op: Op) -> Iterator[Value]:
    for each in op.walk():
        yield from each.results
        for region in each.regions:
            yield from (argument for block in region.blocks for argument in block.arguments)


def _size(text: str) -> tuple[int, int, int]:
    """Its ops and phis, then its arguments, then its length."""
    functions = _defined(syntax.read(text))
    ops = sum(op.name != "constant" for f in functions for op in f.body.walk())
    phis = sum(len(block.arguments) for f in functions for block in f.body.blocks[1:])
    branches = sum(len(block.edges) for f in functions for block in f.body.blocks)
    return ops + phis + branches, sum(len(f.arguments) for f in functions), len(text)
