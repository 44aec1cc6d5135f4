"""Seeded random programs on lanes, and a naive simulator that shares no code with ukernel.

A program works on three variables of four bits: a, b and the argument x. It is a graph of blocks,
which is written as LLVM IR, or a tree of ifs and loops, which is written as MLIR.
"""

from itertools import count, groupby
from random import Random

import networkx

POISON = "poison"
COMPUTE = {
    "add": lambda p, q: (p + q) % 16,
    "xor": lambda p, q: p ^ q,
    "mul": lambda p, q: p * q % 16,
}
REDUCE = {"add": lambda values: sum(values) % 16, "umax": max}


class GroupUB(Exception):
    pass


def statements(random, most, rare=0.06):
    def one():
        target, other = random.choice("ab"), random.choice(["a", "b", "x", "id", 1, 3])
        if random.random() < rare:
            return random.choice([("barrier",), ("pick", target), ("divide", target, other)])
        if random.random() < 0.25:
            return "set", target, random.choice([0, 1, 3, "x"])
        kind = random.choice(["compute"] * 3 + ["reduce"] * 3 + ["ballot", "print"])
        return kind, target, other, random.choice([*(REDUCE if kind == "reduce" else COMPUTE)])

    return [one() for _ in range(random.randint(0, most))]


def branch_test(random):
    """It holds if the value has a bit in common with the number."""
    return random.choice(["a", "a", "b", "x", "x", "id", "id"]), random.choice([1, 2, 3, 4])


def random_graph(seed, rare=0.06):
    """Block 0 is the entry. Each jump back uses up fuel, and goes to a dominator."""
    random = Random(seed)
    size = random.randint(3, 7)
    blocks = [{"body": statements(random, 2, rare), "to": [], "back": False} for _ in range(size)]
    for at, block in enumerate(blocks[:-1]):
        block["to"], block["test"] = [at + 1], branch_test(random)
        if at + 2 < size and random.random() < 0.7:
            block["to"].append(random.randint(at + 2, size - 1))
            if random.random() < 0.3 and at + 3 < size:
                block["to"].append(None)
    for at, block in enumerate(blocks):
        if None in block["to"]:
            block["to"].pop()
            if len(blocks[at + 1]["to"]) == 1 and random.random() < 0.5:
                blocks[at + 1]["to"] = [random.randint(at + 2, size - 1)]
    forward = networkx.DiGraph((at, to) for at, block in enumerate(blocks) for to in block["to"])
    parents = networkx.immediate_dominators(forward, 0) | {0: 0}
    for at in sorted(parents):
        above = [at]
        while above[-1]:
            above.append(parents[above[-1]])
        if len(blocks[at]["to"]) == 1 and above[1:] and random.random() < 0.6:
            blocks[at]["to"].insert(0, random.choice(above[:-1]))
            blocks[at]["back"] = True
    return {at: blocks[at] for at in sorted(parents)}


def random_tree(seed, rare=0.06):
    random = Random(seed)

    def body(depth):
        found = statements(random, 2, rare)
        for _ in range(random.randint(depth == 0, 2) if depth < 2 else 0):
            if random.random() < 0.6:
                found.append(("if", branch_test(random), body(depth + 1), body(depth + 1)))
            else:
                found.append(("for", random.choice([2, "x", "id", "a"]), body(depth + 1)))
            found += statements(random, 1, rare)
        return found

    return body(0)


# The simulator


class Simulator:
    """One execution. `picks` says what each freeze gives; more are 0."""

    def __init__(self, lanes, x, picks, subgroup, ids):
        self.lanes = [{"a": n % 16, "b": x, "x": x, "id": n % 16, "fuel": 3} for n in ids]
        self.subgroup = subgroup
        self.events = [[] for _ in range(lanes)]
        self.picks, self.picked = picks, 0

    def get(self, lane, name):
        return self.lanes[lane].get(name, name)

    def number(self, lane, name):
        if self.get(lane, name) == POISON:
            raise GroupUB
        return self.get(lane, name)

    def holds(self, lane, test):
        return bool(self.number(lane, test[0]) & test[1])

    def step(self, statement, here):
        kind, *rest = statement
        if kind == "barrier" and len(here) < len(self.lanes):
            raise GroupUB
        for _, lanes in groupby(here, lambda lane: lane // self.subgroup):
            self.step_of_subgroup(kind, rest, list(lanes))

    def step_of_subgroup(self, kind, rest, here):
        if kind in ("reduce", "ballot"):
            values = [self.get(lane, rest[1]) for lane in here]
            if POISON in values:
                result = POISON
            elif kind == "reduce":
                result = REDUCE[rest[2]](values)
            else:
                votes = zip(here, values, strict=True)
                result = sum((value & 1) << lane % self.subgroup for lane, value in votes) % 16
        for lane in here if rest else ():
            own = self.lanes[lane]
            if kind == "print":
                self.events[lane].append(own[rest[0]])
                continue
            if kind == "set":
                result = self.get(lane, rest[1])
            elif kind == "pick":
                result = self.picks[self.picked] if self.picked < len(self.picks) else 0
                self.picked += 1
            elif kind == "divide":
                if not self.number(lane, rest[1]):
                    raise GroupUB
                result = (
                    POISON if own[rest[0]] == POISON else own[rest[0]] // self.get(lane, rest[1])
                )
            elif kind == "compute":
                pair = own[rest[0]], self.get(lane, rest[1])
                result = POISON if POISON in pair else COMPUTE[rest[2]](*pair)
            own[rest[0]] = result

    def tree(self, body, here):
        for statement in body if here else ():
            if statement[0] == "if":
                yes = [lane for lane in here if self.holds(lane, statement[1])]
                self.tree(statement[2], yes)
                self.tree(statement[3], [lane for lane in here if lane not in yes])
            elif statement[0] == "for":
                trips = {lane: self.number(lane, statement[1]) & 3 for lane in here}
                for trip in range(3):
                    self.tree(statement[2], [lane for lane in here if trip < trips[lane]])
            else:
                self.step(statement, here)

    def graph(self, blocks):
        """A stack of (block, where to wait, lanes), as in a textbook GPU."""
        edges = [(to, at) for at, block in blocks.items() for to in block["to"] or ["end"]]
        after = networkx.immediate_dominators(networkx.DiGraph(edges), "end")
        stack = [(0, "end", list(range(len(self.lanes))))]
        while stack:
            at, until, here = stack.pop()
            if at == until or not here:
                continue
            block = blocks[at]
            for statement in block["body"]:
                self.step(statement, here)
            if len(block["to"]) < 2:
                stack.append(([*block["to"], "end"][0], until, here))
                continue
            yes = [lane for lane in here if self.holds(lane, block["test"])]
            if block["back"]:
                yes = [lane for lane in yes if self.lanes[lane]["fuel"]]
                for lane in yes:
                    self.lanes[lane]["fuel"] -= 1
            stack.append((after[at], until, here))
            stack.append((block["to"][1], after[at], [lane for lane in here if lane not in yes]))
            stack.append((block["to"][0], after[at], yes))


def places(block, subgroup):
    """For each of MLIR's ways to ask where a lane is, what each lane of a block is told."""
    x, y, z = block
    threads = [(i, j, k) for k in range(z) for j in range(y) for i in range(x)]
    subgroups = [threads[at : at + subgroup] for at in range(0, len(threads), subgroup)]
    return {
        "gpu.lane_id": [lane for each in subgroups for lane in range(len(each))],
        "gpu.subgroup_id : index": [at for at, each in enumerate(subgroups) for _ in each],
        "gpu.num_subgroups : index": [len(subgroups)] * len(threads),
        "gpu.subgroup_size : index": [subgroup] * len(threads),
        **{f"gpu.thread_id {d}": [t[at] for t in threads] for at, d in enumerate("xyz")},
        **{f"gpu.block_dim {d}": [block[at]] * len(threads) for at, d in enumerate("xyz")},
    }


def simulate(program, lanes, x, subgroup=None, ids=None):
    """Each behavior as "UB" or as each lane's events and result; None if there are very many."""
    found, pending = set(), [()]
    for _ in range(300):
        if not pending:
            return found
        picks = pending.pop()
        simulator = Simulator(lanes, x, picks, subgroup or lanes, ids or range(lanes))
        try:
            if isinstance(program, dict):
                simulator.graph(program)
            else:
                simulator.tree(program, list(range(lanes)))
            results = tuple(
                POISON if POISON in (own["a"], own["b"]) else own["a"] ^ own["b"]
                for own in simulator.lanes
            )
            found.add((tuple(map(tuple, simulator.events)), results))
        except GroupUB:
            found.add("UB")
        pending += [(*picks, *[0] * zeros, 1) for zeros in range(simulator.picked - len(picks))]
    return None


# The text

DECLARATIONS = """
declare i4 @lane_id()
declare i4 @subgroup_add(i4) convergent
declare i4 @subgroup_umax(i4) convergent
declare i4 @ballot(i1) convergent
declare void @barrier() convergent
declare void @print(i4)
"""


def as_llvm(blocks, argument="i4 %x"):
    names, lines, arrivals = count(), {}, {at: [] for at in blocks}
    for at, block in blocks.items():
        own = lines[at] = [] if at else ["%id = call i4 @lane_id()"]
        now = (
            {v: f"%{v}{at}" for v in ("a", "b", "fuel")}
            if at
            else {"a": "%id", "b": "%x", "fuel": 3}
        )
        now |= {"x": "%x", "id": "%id"}

        def new(text, own=own):
            own.append(f"%t{next(names)} = {text}")
            return own[-1].split()[0]

        for kind, *rest in block["body"]:
            other = now.get(rest[1], rest[1]) if rest[1:] else None
            if kind == "barrier":
                own.append("call void @barrier()")
            elif kind == "print":
                own.append(f"call void @print(i4 {now[rest[0]]})")
            elif kind == "set":
                now[rest[0]] = other
            elif kind == "pick":
                now[rest[0]] = new(f"zext i1 {new('freeze i1 poison')} to i4")
            elif kind == "reduce":
                now[rest[0]] = new(f"call i4 @subgroup_{rest[2]}(i4 {other})")
            elif kind == "ballot":
                now[rest[0]] = new(f"call i4 @ballot(i1 {new(f'trunc i4 {other} to i1')})")
            else:
                now[rest[0]] = new(f"{[*rest, 'udiv'][2]} i4 {now[rest[0]]}, {other}")
        fuels = [now["fuel"]] * 2
        if not block["to"]:
            result = new(f"xor i4 {now['a']}, {now['b']}")
            own.append(f"ret i4 {result}")
        elif len(block["to"]) == 1:
            own.append(f"br label %block{block['to'][0]}")
        else:
            bits = new(f"and i4 {now[block['test'][0]]}, {block['test'][1]}")
            holds = new(f"icmp ne i4 {bits}, 0")
            if block["back"]:
                holds = new(f"and i1 {holds}, {new(f'icmp ne i4 {fuels[0]}, 0')}")
                fuels[0] = new(f"sub i4 {fuels[0]}, 1")
            own.append(f"br i1 {holds}, label %block{block['to'][0]}, label %block{block['to'][1]}")
        for to, fuel in zip(block["to"], fuels, strict=False):
            arrivals[to].append((at, now | {"fuel": fuel}))
    text = [DECLARATIONS, f"define i4 @f({argument}) {{"]
    for at, own in lines.items():
        phis = [
            f"%{v}{at} = phi i4 " + ", ".join(f"[{now[v]}, %block{by}]" for by, now in arrivals[at])
            for v in ("a", "b", "fuel")
            if at
        ]
        text += [f"block{at}:", *(f"  {line}" for line in phis + own)]
    return "\n".join([*text, "}"])


def as_mlir(tree, argument="%x: i4", place="gpu.lane_id"):
    names, lines = count(), []

    def new(text, results=1):
        name = f"%t{next(names)}"
        lines.append(f"{name}{f':{results}' * (results > 1)} = {text}")
        return name

    def write(body, now):
        def get(name):
            return now.get(name, f"%{name}" if isinstance(name, str) else f"%c{name}")

        def region(body, start):
            end = write(body, start)
            lines.append(f"scf.yield {end['a']}, {end['b']} : i4, i4")

        now = dict(now)
        for kind, *rest in body:
            if kind == "if":
                bits = new(f"arith.andi {get(rest[0][0])}, {get(rest[0][1])} : i4")
                both = new(f"scf.if {new(f'arith.cmpi ne, {bits}, %c0 : i4')} -> (i4, i4) {{", 2)
                region(rest[1], now)
                lines.append("} else {")
                region(rest[2], now)
            elif kind == "for":
                bound = "%c2" if rest[0] == 2 else new(f"arith.andi {get(rest[0])}, %c3 : i4")
                n = next(names)
                carried = f"iter_args(%a{n} = {now['a']}, %b{n} = {now['b']}) -> (i4, i4)"
                both = new(f"scf.for %i{n} = %c0 to {bound} step %c1 {carried} : i4 {{", 2)
                region(rest[1], {"a": f"%a{n}", "b": f"%b{n}"})
            elif kind == "barrier":
                lines.append("gpu.barrier")
            elif kind == "print":
                lines.append(f"func.call @print({now[rest[0]]}) : (i4) -> ()")
            elif kind == "set":
                now[rest[0]] = get(rest[1])
            elif kind == "pick":
                bit = new(f"llvm.freeze {new('ub.poison : i1')} : i1")
                now[rest[0]] = new(f"arith.extui {bit} : i1 to i4")
            elif kind == "reduce":
                how = rest[2].replace("umax", "maxui")
                now[rest[0]] = new(f"gpu.subgroup_reduce {how} {get(rest[1])} : (i4) -> i4")
            elif kind == "ballot":
                votes = new(f"rocdl.ballot {new(f'arith.trunci {get(rest[1])} : i4 to i1')} : i64")
                now[rest[0]] = new(f"arith.trunci {votes} : i64 to i4")
            else:
                name = f"{rest[2]}i" if rest[2:] else "divui"
                now[rest[0]] = new(f"arith.{name} {now[rest[0]]}, {get(rest[1])} : i4")
            if kind in ("if", "for"):
                lines.append("}")
                now = {"a": f"{both}#0", "b": f"{both}#1"}
        return now

    lines += ["func.func private @print(i4)", f"func.func @f({argument}) -> i4 {{"]
    lines += [f"%c{number} = arith.constant {number} : i4" for number in range(5)]
    lines += [f"%lane = {place}", "%id = arith.index_castui %lane : index to i4"]
    end = write(tree, {"a": "%id", "b": "%x"})
    result = new(f"arith.xori {end['a']}, {end['b']} : i4")
    return "\n".join([*lines, f"return {result} : i4", "}"])
