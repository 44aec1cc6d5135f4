"""What a pass might do to a function with pointers and calls, without asking whether it may.

Each rewrite changes the step at `at` in place, or leaves a program that it does not fit alone.
"""

from random import Random

from properties.open_programs import ARGUMENT_ATTRIBUTES, SIZES, Generator, Step

BULK = ("memset", "memcpy", "memmove")
WRITES = ("store", "call", "free", *BULK)
ACCESSES = ("load", *WRITES)


def random_pair(seed, **options):
    generator = Generator(Random(seed), **options)
    program = generator.function()
    pair = program, rewritten(program, generator)
    return pair[::-1] if generator.random.random() < 0.3 else pair


def rewritten(program, generator):
    """A valid program that differs, by one rewrite or now and then by two."""
    random = generator.random
    while True:
        copy = program._replace(pointers=dict(program.pointers), steps=list(program.steps))
        rewrite, ops = random.choice(REWRITES)
        if places := [at for at, step in enumerate(copy.steps) if step.op in ops]:
            rewrite(copy, random.choice(places), generator)
        if copy != program and copy.is_valid():
            return rewritten(copy, generator) if random.random() < 0.2 else copy


def replace_uses(steps, old, new):
    steps[:] = [
        s._replace(operands=tuple(new if o == old else o for o in s.operands)) for s in steps
    ]


def move(program, at, generator):
    to = max(0, at + generator.random.choice([-3, -2, -1, -1, 1, 1, 2]))
    step = program.steps.pop(at)
    program.steps.insert(min(to, len(program.steps) - 1), step)


def drop(program, at, generator):
    del program.steps[at]


def duplicate(program, at, generator):
    """Do it again later, and use the second result from there on."""
    steps, step = program.steps, program.steps[at]
    to = generator.random.randrange(at + 1, len(steps))
    rest, name = steps[to:], step.name and f"{step.name}.{len(steps)}"
    replace_uses(rest, step.name, name)
    steps[to:] = [step._replace(name=name), *rest]


def forward(program, at, generator):
    """Use what an earlier step stored or gave, in place of a load or a call."""
    steps, step = program.steps, program.steps[at]
    earlier = [s for s in steps[:at] if s.type == step.type and s.op in (step.op, "store")]
    alike = [s for s in earlier if s.operands[:1] == step.operands[:1]] or earlier
    if step.name and alike:
        del steps[at]
        replace_uses(steps, step.name, alike[-1].name or alike[-1].operands[1])


def write_back(program, at, generator):
    step = program.steps[at]
    store = Step("store", None, step.type, (*step.operands, step.name), step.detail)
    program.steps.insert(generator.random.randrange(at + 1, len(program.steps)), store)


def speculate(program, at, generator):
    name = f"%new{sum(str(step.name).startswith('%new') for step in program.steps)}"
    if all(step.name != name for step in program.steps):
        program.steps.insert(at, generator.step(name, list(program.visible())[at]))


def other_pointer(program, at, generator):
    step, names = program.steps[at], list(program.visible())[at]
    if pointers := [operand for operand in step.operands if names.get(operand) == "ptr"]:
        changed = [step]
        replace_uses(changed, generator.random.choice(pointers), generator.operand("ptr", names))
        program.steps[at] = changed[0]


def fold(program, at, generator):
    """Take a comparison for settled, a select for one of its arms, or a gep for its base."""
    step, random = program.steps[at], generator.random
    values = {"icmp": [0, 0, 1], "select": step.operands[1:], "gep": step.operands[:1]}
    del program.steps[at]
    replace_uses(program.steps, step.name, random.choice(values[step.op]))


def other_detail(program, at, generator):
    step, random = program.steps[at], generator.random
    if step.op in ("load", "store"):
        step = step._replace(detail=random.choice([1, 2, 4, 8]))
    elif step.op == "alloca":
        step = step._replace(detail=random.choice([1, 4, 8, 16]))
    elif step.op == "gep":
        step = step._replace(detail=random.choice(["", "inbounds", "nuw"]))
    else:
        step = step._replace(op=random.choice(["memcpy", "memmove"]))
    program.steps[at] = step


def expand(program, at, generator):
    """Make a short copy a load and a store, or a short fill a store."""
    step = program.steps[at]
    to, given, length = step.operands
    type = next((type for type, size in SIZES.items() if size == length), None)
    name = f"%copy{len(program.steps)}"
    if type and step.op != "memset" and all(each.name != name for each in program.steps):
        load = Step("load", name, type, (given,), 1)
        program.steps[at : at + 1] = [load, Step("store", None, type, (to, name), 1)]
    elif type and given == 0:
        program.steps[at] = Step("store", None, type, (to, "null" if type == "ptr" else 0), 1)


def other_attribute(program, at, generator):
    name = generator.random.choice(list(program.pointers))
    program.pointers[name] ^= {generator.random.choice(ARGUMENT_ATTRIBUTES)}


# Each with the ops that it applies to.
REWRITES = [
    *[(move, ACCESSES)] * 5,
    *[(drop, WRITES), (duplicate, ACCESSES)] * 2,
    *[(forward, ("load", "call"))] * 6,
    *[(fold, ("icmp", "select", "gep")), (expand, BULK)] * 2,
    (write_back, ("load",)),
    (speculate, (*ACCESSES, "ret")),
    (other_pointer, (*ACCESSES, "icmp")),
    (other_detail, ("alloca", "load", "store", "gep", "memcpy", "memmove")),
    (other_attribute, ("ret",)),
]
