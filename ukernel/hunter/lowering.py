"""Writes a draft as the text of a module. Drafts that differ only in names give the same text."""

from collections.abc import Sequence
from itertools import chain, count
from typing import Any

from ukernel import syntax
from ukernel.analysis.verifier import verify
from ukernel.hunter.drafts import END, Draft, Fate, Line, Use, is_pointer
from ukernel.hunter.sketch import Sketch
from ukernel.ir.errors import InvalidProgram, UkernelError
from ukernel.ir.nodes import Block, Edge, Module, Region, Value
from ukernel.ir.promises import Promise, Promises
from ukernel.ir.registry import Language
from ukernel.ir.types import I1, I32, IntegerType, Type


def text_of(draft: Draft, language: Language) -> str | None:
    """None if the draft is no valid program, as when a mutation has made a `zext` narrow."""
    module = Module(language)
    try:
        _Writer(module, "f").function(draft)
        verify(module)
        return syntax.write(module)
    except UkernelError:
        return None


class _Writer:
    """Writes one function. A construct's attribute "style" says which of its forms it takes."""

    def __init__(self, module: Module, name: str) -> None:
        self.sketch = Sketch(module, name)
        self.values: dict[Use, Value] = {}
        self.arguments: list[Use] = []
        self.result_types: list[Type] = []

    def function(self, draft: Draft) -> None:
        self.result_types = [use.type for use in draft[-1].operands]
        results = self.body(draft)
        if draft[-1].attributes.get("noundef"):
            promises = ((Promise("noundef"),),) * len(self.arguments)
            self.sketch.function.promises = Promises(arguments=promises)
        self.sketch.close(*results)

    def value(self, use: Use) -> Value:
        if use.is_literal:
            return self.sketch.literal(use.what, use.type)
        if use not in self.values:
            letters = "pqrs" if is_pointer(use.type) else "cdef" if use.type == I1 else "xyzw"
            taken = {each.name for each in self.sketch.function.arguments}
            name = next(n for n in chain(letters, map("a{}".format, count())) if n not in taken)
            self.values[use] = self.sketch.argument(name, use.type)
            self.arguments.append(use)
        return self.values[use]

    def body(self, lines: Draft) -> list[Value]:
        for line in lines[:-1]:
            operands = [self.value(use) for use in line.operands]
            types = [line.result.type] if line.result else []
            write = self.op if line.definition else getattr(self, f"write_{line.kind}")
            results = write(line, operands, types)
            if line.result:
                self.values[line.result] = results[0]
        for line in lines:
            if line.result and line.fate is Fate.SHOWN:
                self.sketch.call("use", [self.values[line.result]])
        assert lines[-1].kind == END
        return [self.value(use) for use in lines[-1].operands]

    def op(self, line: Line, operands: list[Value], types: list[Type]) -> Sequence[Value]:
        assert line.definition is not None
        if line.kind in ("alloca", "getelementptr"):
            # The count and the index are no part of the draft, so that their type never changes.
            operands = [*operands, self.sketch.literal(1, I32)]
        return self.sketch.add(line.definition, operands, types, dict(line.attributes)).results

    def write_call(self, line: Line, operands: list[Value], types: list[Type]) -> Sequence[Value]:
        callee: Any = line.attributes["callee"]
        return self.sketch.call(callee.name, operands, types, callee.promises).results

    def write_helper(self, line: Line, operands: list[Value], types: list[Type]) -> Sequence[Value]:
        """Each name that the body takes from outside becomes an argument of the helper."""
        module = self.sketch.module
        name = next(n for at in count() if (n := f"helper{at or ''}") not in module.functions)
        helper = _Writer(module, name)
        module.add(helper.sketch.function)
        helper.function(line.bodies[0])
        operands = [self.value(use) for use in helper.arguments]
        return self.sketch.add("call", operands, types, {"callee": name}).results

    def write_if(self, line: Line, operands: list[Value], types: list[Type]) -> Sequence[Value]:
        if self.wants_regions(line):
            regions = [self.region(body, []) for body in line.bodies]
            return self.sketch.add("if", operands, types, regions=regions).results
        return self.branch(line, "cond_br", operands, types, ["then", "else"], (0, 1))

    def write_switch(self, line: Line, operands: list[Value], types: list[Type]) -> Sequence[Value]:
        """Its `ways` say which body the default leads to, and which each case does."""
        ways: Any = line.attributes["ways"]
        type, first = operands[0].type, int(str(line.attributes["first"]))
        assert isinstance(type, IntegerType)
        cases = tuple((first + at) % (1 << type.width) for at in range(len(ways) - 1))
        if self.wants_regions(line) or len(set(cases)) < len(cases):
            raise InvalidProgram("there is no room for this switch.", None)
        return self.branch(line, "switch", operands, types, ["other", "case", "case"], ways, cases)

    def branch(
        self,
        line: Line,
        meaning: str,
        operands: list[Value],
        types: list[Type],
        labels: Sequence[str],
        ways: Sequence[int],
        cases: tuple[int, ...] | None = None,
    ) -> Sequence[Value]:
        """In the style "short" one empty arm has no block. In "exit" the first arm returns."""
        sketch, style = self.sketch, line.attributes.get("style")
        edges = [Edge(sketch.new_block(label)) for label in labels[: len(line.bodies)]]
        join = sketch.new_block("join", *types)
        empty = [at for at, body in enumerate(line.bodies) if len(body) == 1]
        if style == "short" and empty:
            edges[empty[-1]] = Edge(join, tuple(self.body(line.bodies[empty[-1]])))
        taken = [Edge(edges[way].target, edges[way].arguments) for way in ways]
        sketch.add(meaning, operands, attributes={"cases": cases} if cases else {}, edges=taken)
        for edge, body in zip(edges, line.bodies, strict=True):
            if edge.target is not join:
                sketch.enter(edge.target)
                results = self.body(body)
                if style == "exit" and edge is edges[0]:
                    self.leave(results)
                else:
                    sketch.jump(join, *results)
        sketch.enter(join)
        return join.arguments

    def leave(self, results: list[Value]) -> None:
        if [each.type for each in results] != self.result_types:
            results = [self.value(Use(type, "early")) for type in self.result_types]
        self.sketch.add("ret", results)

    def write_loop(self, line: Line, operands: list[Value], types: list[Type]) -> Sequence[Value]:
        """It counts up to its first operand. In the style "do" the test comes last, and in
        "flag" the loop runs for as long as that operand is true."""
        sketch, style = self.sketch, line.attributes.get("style")
        bound, *initial = operands
        zero, one = sketch.literal(0, bound.type), sketch.literal(1, bound.type)
        if self.wants_regions(line):
            regions = [self.region(line.bodies[0], line.parameters)]
            return sketch.add("for", [zero, bound, one, *initial], types, regions=regions).results

        def goes_on(counter: Value) -> Value:
            if style == "flag":
                return bound
            return sketch.add("icmp", [counter, bound], [I1], {"predicate": "ult"}).result

        head, done = self.block_with("loop", line.parameters), sketch.new_block("done")
        counter, *carried = head.arguments
        sketch.jump(head, zero, *initial)
        sketch.enter(head)
        if style != "do":
            body = sketch.new_block("body")
            sketch.add("cond_br", [goes_on(counter)], edges=[Edge(body), Edge(done)])
            sketch.enter(body)
        results = self.body(line.bodies[0])
        following = sketch.add("add", [counter, one], [bound.type]).result
        if style == "do":
            back = Edge(head, (following, *results))
            sketch.add("cond_br", [goes_on(following)], edges=[back, Edge(done)])
        else:
            sketch.jump(head, following, *results)
        sketch.enter(done)
        return results if style == "do" else carried

    def wants_regions(self, line: Line) -> bool:
        """A region of scf has one block, so all that stands in one must use regions too."""
        is_inside = self.sketch.block.region is not self.sketch.function.body
        return is_inside or line.attributes.get("style") == "region"

    def block_with(self, label: str, given: Sequence[Use], region: Region | None = None) -> Block:
        block = self.sketch.new_block(label, *(use.type for use in given), region=region)
        self.values.update(zip(given, block.arguments, strict=True))
        return block

    def region(self, body: Draft, parameters: Sequence[Use]) -> Region:
        region, outside = Region(), self.sketch.block
        self.sketch.enter(self.block_with("body", parameters, region))
        self.sketch.add("yield", self.body(body))
        self.sketch.enter(outside)
        return region
