"""A tree as text, in LLVM IR or in MLIR."""

import re
from itertools import count

from properties.plain_ops import signed
from properties.spellings import ARITH, llvm_ir_text, mlir_text
from properties.trees import Pair


def write(module):
    if module.language == "llvm":
        lines = [line for function in module.functions for line in llvm_function(function)]
        widths = sorted(set(re.findall(r"@print\.(i\d+)", " ".join(lines))))
        return "\n".join([*lines, *(f"declare void @print.{w}({w})" for w in widths), ""])
    return "\n".join([line for f in module.functions for line in MLIR().function(f)] + [""])


def name_of(type):
    return f"{{ i{type.width}, i1 }}" if isinstance(type, Pair) else f"i{type}"


def listed(items):
    return ", ".join(map(str, items))


def typed(operand):
    return f"{name_of(operand.type)} {operand.value}"


def attributes(promises, width):
    words = ["noundef"] * promises.noundef + ["returned"] * promises.returned
    if promises.range:
        words.append(f"range(i{width} {listed(signed(end, width) for end in promises.range)})")
    return "".join(f"{word} " for word in words)


def llvm_function(function):
    promised = zip(function.arguments, function.argument_promises, strict=True)
    arguments = listed(f"i{a.type} {attributes(p, a.type)}{a.value}" for a, p in promised)
    result = f"{attributes(function.result_promises, function.result)}i{function.result}"
    yield f"define {result} @{function.name}({arguments}) {function.progress} {{"
    for block in function.blocks:
        yield f"{block.label}:"
        incoming = [
            (other.label, passed)
            for other in function.blocks
            for label, passed in other.steps[-1].edges
            if label == block.label
        ]
        for at, parameter in enumerate(block.parameters if incoming else []):
            sources = listed(f"[ {passed[at].value}, %{label} ]" for label, passed in incoming)
            yield f"  {parameter.value} = phi {name_of(parameter.type)} {sources}"
        for step in block.steps:
            yield "  " + "".join(f"{r.value} = " for r in step.results) + llvm_step(step)
    yield "}"


def llvm_step(step):
    operands, labels = listed(map(typed, step.operands)), [f"label %{to}" for to, _ in step.edges]
    match step.op:
        case "ret" | "freeze" | "select" | "unreachable":
            return f"{step.op} {operands}"
        case "extractvalue" | "insertvalue":
            return f"{step.op} {operands}, {step.detail}"
        case "br" | "cond_br":
            return f"br {listed([*map(typed, step.operands), *labels])}"
        case "switch":
            cases = zip(step.detail, labels[1:], strict=True)
            rows = " ".join(f"i{step.operands[0].type} {case}, {label}" for case, label in cases)
            return f"switch {operands}, {labels[0]} [ {rows} ]"
        case "print":
            return f"call void @print.i{step.operands[0].type}({operands})"
        case "assume" | "trap":
            return f"call void @llvm.{step.op}({operands})"
        case "call":
            return f"call i{step.results[0].type} @{step.detail}({operands})"
    types = name_of(step.operands[0].type), name_of(step.results[0].type)
    return llvm_ir_text(step.op, step.flags, [str(o.value) for o in step.operands], *types)


class MLIR:
    def __init__(self):
        self.lines, self.numbers = [], count()

    def function(self, function):
        arguments = self.parameters(function.arguments)
        self.lines.append(f"func.func @{function.name}({arguments}) -> i{function.result} {{")
        for block in function.blocks:
            self.block(block, labeled=block is not function.blocks[0])
        return [*self.lines, "}"]

    def parameters(self, parameters):
        return listed(f"{parameter.value}: i{parameter.type}" for parameter in parameters)

    def block(self, block, labeled=False):
        if labeled:
            parameters = f"({self.parameters(block.parameters)})" * bool(block.parameters)
            self.lines.append(f"^{block.label}{parameters}:")
        for step in block.steps:
            names = [self.name(operand) for operand in step.operands]
            results = f"{listed(r.value for r in step.results)} = " * bool(step.results)
            if step.regions:
                self.structured(step, names, f"  {results}scf.{step.op}")
            else:
                self.lines.append(f"  {results}{self.step(step, names)}")

    def name(self, operand):
        if operand.is_name:
            return operand.value
        makers = {"undef": "llvm.mlir.undef", "poison": "ub.poison"}
        maker = makers.get(operand.value, f"arith.constant {operand.value}")
        return self.define(f"{maker} : i{operand.type}")

    def define(self, text):
        name = f"%k{next(self.numbers)}"
        self.lines.append(f"  {name} = {text}")
        return name

    def passing(self, operands, names=None):
        names = names or map(self.name, operands)
        return f"{listed(names)} : {listed(f'i{o.type}' for o in operands)}" if operands else ""

    def step(self, step, names):
        passing = self.passing(step.operands, names)
        edges = [f"^{to}" + f"({self.passing(args)})" * bool(args) for to, args in step.edges]
        types = [f"i{operand.type}" for operand in step.operands]
        simple = {"ret": "return", "yield": "scf.yield", "print": "vector.print"}
        simple |= {"freeze": "llvm.freeze", "assume": "llvm.intr.assume"}
        simple |= {"unreachable": "ub.unreachable", "trap": "llvm.intr.trap"}
        match step.op:
            case op if op in simple:
                return f"{simple[op]} {passing}"
            case "condition":
                return f"scf.condition({names[0]}) {self.passing(step.operands[1:], names[1:])}"
            case "select":
                return f"arith.select {listed(names)} : {types[1]}"
            case "assert":
                return f'cf.assert {names[0]}, "{step.detail}"'
            case "br" | "cond_br":
                return f"cf.{step.op} {listed(names + edges)}"
            case "switch":
                cases = zip(["default", *step.detail], edges, strict=True)
                return f"cf.switch {passing}, [{listed(f'{case}: {to}' for case, to in cases)}]"
            case "call":
                signature = f"({listed(types)}) -> i{step.results[0].type}"
                return f"func.call @{step.detail}({listed(names)}) : {signature}"
        dialect = "arith" if step.op in ARITH else "llvm"
        return mlir_text(dialect, step.op, step.flags, names, types[0], f"i{step.results[0].type}")

    def structured(self, step, names, start):
        first, last = step.regions[0], step.regions[-1]
        results = listed(f"i{result.type}" for result in step.results)
        bound = [
            f"{p.value} = {name}"
            for p, name in zip(first.parameters[::-1], names[::-1], strict=False)
        ][::-1]
        regions = step.regions
        if step.op == "if":
            heads = [f"{start} {names[0]} -> ({results}) {{", "  else {"]
        elif step.op == "while":
            heads = [f"{start} ({listed(bound)}) : ({results}) -> ({results}) {{", "  do {"]
        elif step.op == "for":
            counter = first.parameters[0]
            bounds = f"{'unsigned ' * bool(step.flags)}{counter.value} = {names[0]} to {names[1]}"
            carried = f"iter_args({listed(bound[1:])}) -> ({results})"
            heads = [f"{start} {bounds} step {names[2]} {carried} : i{counter.type} {{"]
        else:
            index = self.define(
                f"arith.index_castui {names[0]} : i{step.operands[0].type} to index"
            )
            self.lines.append(f"{start} {index} -> {results}")
            heads = [*(f"  case {case} {{" for case in step.detail), "  default {"]
            regions = [*regions[1:], first]
        for head, region in zip(heads, regions, strict=True):
            self.lines.append(head)
            self.block(region, labeled=step.op == "while" and region is last)
            self.lines.append("  }")
