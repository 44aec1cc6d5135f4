"""Small changes to a program, of the kinds that a pass might make, rightly or not."""

from copy import deepcopy

from properties.generator import arithmetic_ops
from properties.plain_ops import PREDICATES
from properties.spellings import arity, flags_of
from properties.trees import Operand, Pair, Step


def mutated(module, generator):
    changed = deepcopy(module)
    for _ in range(generator.random.choice([1, 2, 3])):
        before = deepcopy(changed)
        # Most mutations apply to few steps, and some programs offer none.
        for _ in range(100):
            function = generator.random.choice(changed.functions)
            places = [place for block in function.blocks for place in block.walk()]
            # A change to a value that nothing uses would show little.
            used = {o for _, step in places for operands in operand_lists(step) for o in operands}
            places = [(b, s) for b, s in places if not s.results or used.intersection(s.results)]
            mutate = generator.random.choice(MUTATIONS)
            mutate(generator, function, *generator.random.choice(places))
            if changed != before:
                break
    return changed


def operand_lists(step):
    return [step.operands, *(passed for _, passed in step.edges)]


def scalar_place(generator, step):
    """A list of operands and an index into it, or a list that nothing reads."""
    places = [
        (operands, at)
        for operands in operand_lists(step)
        for at, operand in enumerate(operands)
        if not isinstance(operand.type, Pair)
    ]
    return generator.random.choice(places or [([Operand(0, 1)], 0)])


def toggle_flag(generator, function, block, step):
    if known := flags_of(generator.dialect, step.op):
        flag = generator.random.choice(known)
        step.flags = tuple(f for f in known if (f in step.flags) != (f == flag))


def replace_operand(generator, function, block, step):
    operands, at = scalar_place(generator, step)
    operands[at] = generator.operand(operands[at].type, step.visible)


def loosen_operand(generator, function, block, step):
    operands, at = scalar_place(generator, step)
    if operands[at].type <= 3:
        operands[at] = Operand(generator.random.choice(["undef", "poison"]), operands[at].type)


def freeze_operand(generator, function, block, step):
    operands, at = scalar_place(generator, step)
    if operands[at].type <= 3 and any(operands is own for own in operand_lists(step)):
        frozen = generator.fresh(operands[at].type)
        block.steps.insert(place_of(block, step), Step("freeze", [frozen], [operands[at]]))
        operands[at] = frozen


def thaw(generator, function, block, step):
    if step.op == "freeze":
        step.op, step.operands = "select", [Operand(1, 1), *step.operands * 2]


def swap_operands(generator, function, block, step):
    if len(step.operands) > 1 and step.operands[-1].type == step.operands[-2].type:
        step.operands[-2:] = step.operands[:-3:-1]


def replace_op(generator, function, block, step):
    for family in (PREDICATES, arithmetic_ops(generator.language)):
        if step.op in family:
            step.op = generator.random.choice([op for op in family if arity(op) == arity(step.op)])
            step.flags = generator.flags(step.op)


def drop_effect(generator, function, block, step):
    if step.op in ("print", "assume", "assert", "trap"):
        del block.steps[place_of(block, step)]


def move_up(generator, function, block, step):
    at = place_of(block, step)
    if 0 < at < len(block.steps) - 1 and not step.regions:
        earlier = block.steps[at - 1]
        if not set(earlier.results) & set(step.operands):
            step.visible = [value for value in step.visible if value not in earlier.results]
            block.steps[at - 1 : at + 1] = step, earlier


def change_promise(generator, function, block, step):
    if generator.language != "llvm" or generator.chance(0.5):
        return
    at = generator.random.randrange(len(function.arguments) + 2) - 2
    if at == -2:
        function.progress = generator.random.choice(["", "mustprogress", "willreturn nounwind"])
    elif at == -1:
        function.result_promises = generator.promises(function.result, noundef=0.5)
    else:
        function.argument_promises[at] = generator.promises(function.arguments[at].type, 0.5)


def place_of(block, step):
    return next(at for at, other in enumerate(block.steps) if other is step)


MUTATIONS = [
    toggle_flag,
    toggle_flag,
    replace_operand,
    loosen_operand,
    freeze_operand,
    thaw,
    thaw,
    swap_operands,
    replace_op,
    drop_effect,
    move_up,
    change_promise,
]
