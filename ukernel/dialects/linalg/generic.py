"""The linalg ops that have a body, and the ops that stand in one.

Whatever the text of an op says of its loops, its form turns that into `maps`.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from ukernel.dialects.common import unspecified_order
from ukernel.dialects.common.control_forms import Handover
from ukernel.dialects.common.structured import require_region
from ukernel.dialects.linalg import clauses, loop_nests
from ukernel.dialects.linalg.loop_nests import LINALG, NEST_TRAITS
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.affine import AffineMap
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Block, Op, Region, Value
from ukernel.ir.queries import ins_and_outs, maps_of
from ukernel.ir.registry import Language, definitions
from ukernel.ir.rules import require, require_counts, require_types
from ukernel.ir.traits import PURE, Effects
from ukernel.ir.types import INDEX
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.syntax.mlir.attributes import Properties
from ukernel.syntax.mlir.catalog import refusal
from ukernel.syntax.mlir.directives import Integer
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_choice, unquote
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Argument, Reader
from ukernel.syntax.mlir.types import show_type

_WITH_BODY = replace(NEST_TRAITS, effects=Effects.NESTED)
_LOOPS = ShapedUse(per_element=True, takes_any_layout=True)


def _with_body(op: Op) -> None:
    require_counts(op, None, None, regions=1)
    loop_nests.loop_nest(op)
    takes, gives = loop_nests.elements_in(op.operands), loop_nests.elements_in(ins_and_outs(op)[1])
    require_region(op, op.regions[0], takes, gives, ends_in="linalg.yield")


def _with_body_and_same_shapes(op: Op) -> None:
    _with_body(op)
    loop_nests.require_same_shapes(op)


def _run_body(flow: Flow, operands: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    """Run the op's own region at each point."""
    body = flow.op.regions[0]
    used = {value for op in body.walk() for value in op.used_values()}
    reads = [argument in used for argument in body.entry.arguments]

    def run(elements: list[SymbolicValue], trips: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        yielded = flow.run(body, *elements)
        for out, value in enumerate(yielded):
            along = loop_nests.reduced_along(flow.op, len(operands) - len(yielded) + out, trips)
            combiner = _combiner(body, out) if along else None
            if along and not (combiner and unspecified_order.combines_in_any_order(combiner)):
                is_sum = combiner and combiner.name == "fadd" and not combiner.flags
                summands = list(map(flow.value, combiner.operands)) if combiner and is_sum else []
                yielded[out] = unspecified_order.reduced_in_any_order(flow, value, along, summands)
        return yielded

    return loop_nests.run_nest(flow, operands, reads, run)


def _combiner(body: Region, out: int) -> Op | None:
    """In a reduction such as `sum = add sum, x`, the add. None if any other op uses either sum."""
    yielded = body.entry.ops[-1].operands
    old, new = body.entry.arguments[out - len(yielded)], yielded[out]
    uses = [value for op in body.walk() for value in op.used_values()]
    is_direct = new.op is not None and old in new.op.operands
    return new.op if is_direct and uses.count(old) == uses.count(new) == 1 else None


_ITERATORS = ("parallel", "reduction")


class _Generic(Form):
    """`{indexing_maps = [...], iterator_types = [...]} ins(...) outs(...) { ... } -> types`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        with reader.values.visiting(reader.values.skip()):
            draft.properties.read()
        draft.properties.read_if_any()
        clauses.read_operands(reader, draft)
        if reader.tokens.accept("attrs"):
            reader.tokens.expect("=")
            draft.properties.read()
        draft.regions = [reader.region()]
        clauses.read_arrow(reader, draft)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        clauses.take_segments(reader, draft)

    def complete(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens

        def iterator() -> str:
            if tokens.current.kind == "string":
                return read_choice(tokens, _ITERATORS, '"parallel" or "reduction"')
            with reader.values.visiting(reader.values.skip()):
                return reader.values.tagged("#linalg.iterator_type", _ITERATORS)

        iterators = draft.need("iterator_types", lambda: tuple(tokens.bracketed("[", iterator)))
        maps = draft.need("indexing_maps", lambda: clauses.read_maps(reader))
        if any(each.dims != len(iterators) for each in maps):
            raise draft.invalid("needs each map to take one dimension for each iterator type.")
        if not draft.operands:
            raise NotModeled("a linalg.generic without operands is not modeled.", draft.position)
        draft.attributes |= {"maps": maps, "iterators": iterators}

    def write(self, printer: Printer, op: Op) -> None:
        iterators = op.attributes["iterators"]
        assert isinstance(iterators, tuple)
        maps = clauses.show_list(maps_of(op))
        quoted = clauses.show_list(tuple(f'"{each}"' for each in iterators))
        traits = f"{{indexing_maps = {maps}, iterator_types = {quoted}}}"
        printer.heading(op, f"{op.spelling} {traits}{clauses.show_operands(printer, op)} {{")
        printer.region(op.regions[0], label_entry=True)
        printer.line("}" + clauses.show_arrow(op), op)


_ONE_LOOP = """{indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
    iterator_types = ["parallel"]}"""
_BODY = "{ ^body(%a: i2, %b: i2): linalg.yield %a : i2 }"
_GENERIC_SPECIMENS = [
    f"linalg.generic {_ONE_LOOP} ins({ins}) outs({outs}) {_BODY} {results}"
    for ins, outs, results in (
        ("%t : tensor<2xi2>", "%t : tensor<2xi2>", "-> tensor<2xi2>"),
        ("%d : tensor<?xi2>", "%t : tensor<2xi2>", "-> tensor<2xi2>"),
        ("%n : memref<?xi2>", "%m : memref<2xi2>", ""),
    )
]


@LINALG.op(
    "linalg.generic",
    _Generic(),
    _WITH_BODY,
    _with_body,
    shaped=_LOOPS,
    specimens=_GENERIC_SPECIMENS,
)
def generic(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """At each point of a loop nest, run the body on the elements that the maps pick, and put what
    it yields in outs. Shapes that do not fit are UB."""
    return _run_body(flow, operands)


class _WithPayload(Form):
    """A body of one op may go by that op's name: `{ arith.addf } ins(...) outs(...)`. Any other
    follows the operands: `ins(...) outs(...) (%x: f32, %init: f32) { ... }`."""

    def payload_operands(self, arguments: Sequence[Value]) -> Sequence[Value]:
        raise NotImplementedError

    def read_loops(self, reader: Reader, draft: Draft) -> None:
        """Read what follows the operands."""

    def show_loops(self, op: Op) -> str:
        return ""

    def read(self, reader: Reader, draft: Draft) -> None:
        payload = self._read_payload(reader) if reader.tokens.at("{") else None
        clauses.read_operands(reader, draft)
        clauses.imply_results(draft)
        self.read_loops(reader, draft)
        draft.properties.read_if_any()
        if not draft.operands:
            raise draft.invalid("needs its outs.")
        if payload:
            draft.regions = [self._body_of(reader, payload, draft)]
        else:
            arguments = reader.tokens.bracketed("(", lambda: self._read_argument(reader))
            draft.regions = [reader.region(arguments)]

    def _read_argument(self, reader: Reader) -> Argument:
        name = reader.new_name()
        reader.colon()
        type = reader.types.read()
        reader.values.skip_location()
        return name, type

    def _read_payload(self, reader: Reader) -> Draft:
        tokens, known = reader.tokens, definitions(Language.MLIR)
        tokens.expect("{")
        name = tokens.expect_kind("word", "an op, such as arith.addf")
        if unquote(name) not in known:
            raise refusal(unquote(name), name.position)
        payload = Draft(known[unquote(name)], name.position, Properties(reader.values))
        # Its attributes stand in a dictionary, as those of a generic form do.
        payload.is_generic = True
        payload.properties.read_if_any()
        tokens.expect("}")
        return payload

    def _body_of(self, reader: Reader, payload: Draft, draft: Draft) -> Region:
        block = Block(position=payload.position)
        *inputs, output = loop_nests.elements_in(draft.operands)
        for at, type in enumerate(inputs):
            block.add_argument(Value(type, f"in_{at}" if at else "in", payload.position))
        block.add_argument(Value(output, "init", payload.position))
        payload.operands = list(self.payload_operands(block.arguments))
        payload.result_types = [output]
        payload.definition.form.complete_generic(reader, payload)
        payload.definition.form.complete(reader, payload)
        results = block.append(payload.build()).results
        ending = definitions(Language.MLIR)["linalg.yield"]
        block.append(Op(ending, results, position=payload.position))
        return Region([block])

    def _short_name(self, body: Block) -> str | None:
        match body.ops:
            case [only, last] if len(only.results) == 1 and last.operands == only.results:
                is_plain = only.spelling.startswith("arith.") and not only.attributes
                if is_plain and list(only.operands) == self.payload_operands(body.arguments):
                    return only.spelling
        return None

    def write(self, printer: Printer, op: Op) -> None:
        body, middle = op.regions[0].entry, clauses.show_operands(printer, op) + self.show_loops(op)
        if name := self._short_name(body):
            return printer.heading(op, f"{op.spelling} {{ {name} }}{middle}")
        arguments = (f"{printer.value(each)}: {show_type(each.type)}" for each in body.arguments)
        printer.heading(op, f"{op.spelling}{middle} ({', '.join(arguments)}) {{")
        printer.region(op.regions[0])
        return printer.line("}", op)


class _Map(_WithPayload):
    def payload_operands(self, arguments: Sequence[Value]) -> Sequence[Value]:
        return arguments[:-1]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["inputs"] = len(draft.operands) - 1

    def complete(self, reader: Reader, draft: Draft) -> None:
        inputs = max(len(draft.operands) - 1, 0)
        clauses.require_operands(draft, inputs, 1)
        out = draft.operands[-1].type
        draft.attributes["maps"] = (AffineMap.identity(len(loop_nests.shape_of(out))),) * (
            inputs + 1
        )
        # Before MLIR 22, the body had no argument for the element of outs.
        for region in draft.regions:
            if region.blocks and len(region.entry.arguments) == inputs:
                region.entry.add_argument(Value(loop_nests.element_in(out), "init", draft.position))


_YIELD = "(%a: i2, %b: i2) { linalg.yield %a : i2 }"
_MAP_SPECIMENS = f"""
    linalg.map ins(%t : tensor<2xi2>) outs(%t : tensor<2xi2>) {_YIELD}
    linalg.map ins(%d : tensor<?xi2>) outs(%e : tensor<?xi2>) {_YIELD}"""


@LINALG.op(
    "linalg.map",
    _Map(),
    _WITH_BODY,
    _with_body_and_same_shapes,
    shaped=_LOOPS,
    specimens=_MAP_SPECIMENS,
)
def map_elements(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Run the body once for each element of outs, on the elements at the same place in ins.
    Shapes that differ are UB."""
    return _run_body(flow, operands)


class _Reduce(_WithPayload):
    def payload_operands(self, arguments: Sequence[Value]) -> Sequence[Value]:
        return [*arguments[-1:], *arguments[:-1]]

    def read_loops(self, reader: Reader, draft: Draft) -> None:
        clauses.read_numbers(reader, draft, "dimensions")

    def show_loops(self, op: Op) -> str:
        return f" dimensions = {clauses.show_list(op.attributes['dimensions'])}"

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["inputs"] = len(draft.operands) // 2
        draft.attributes["dimensions"] = draft.need("dimensions", reader.values.array)

    def complete(self, reader: Reader, draft: Draft) -> None:
        count = max(len(draft.operands) // 2, 1)
        clauses.require_operands(draft, count, count)
        rank = len(loop_nests.shape_of(draft.operands[0].type))
        reduced = clauses.distinct_dimensions(draft, "dimensions", rank)
        if list(reduced) != sorted(reduced):
            raise draft.invalid("needs its dimensions in increasing order.")
        ins, outs = AffineMap.identity(rank), clauses.leaving_out(reduced, rank)
        draft.attributes["maps"] = (ins,) * count + (outs,) * count


_REDUCE_SPECIMENS = f"""
    linalg.reduce ins(%t : tensor<2xi2>) outs(%z : tensor<i2>) dimensions = [0] {_YIELD}
    linalg.reduce ins(%m : tensor<?x?xi2>) outs(%d : tensor<?xi2>) dimensions = [0] {_YIELD}"""


@LINALG.op(
    "linalg.reduce",
    _Reduce(),
    _WITH_BODY,
    _with_body_and_same_shapes,
    shaped=_LOOPS,
    specimens=_REDUCE_SPECIMENS,
)
def reduce(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Fold the elements along some dimensions onto what outs holds. Their order is open."""
    return _run_body(flow, operands)


def _holder_of(op: Op) -> Op:
    holder = op.parent
    message = f"{op.spelling} must stand directly in the body of a linalg op, such as linalg.map."
    require(isinstance(holder, Op) and holder.name.startswith("linalg."), op, message)
    assert isinstance(holder, Op)
    return holder


@LINALG.op("linalg.yield", Handover(), PURE, _holder_of, ends_block=True)
def yield_elements(flow: Flow, *elements: SymbolicValue) -> None:
    """End the body of a linalg op, and give an element for each of its outs."""


def _names_a_loop(op: Op) -> None:
    require_types(op.results, [INDEX], op, f"{op.spelling} gives")
    holder, loop = _holder_of(op), op.attributes["loop"]
    count = len(loop_nests.axes_of_loops(holder))
    message = f"there is no loop {loop}: this {holder.spelling} has {count}, numbered from 0."
    require(loop in range(count), op, message)


# Without `tied`, CSE takes the index of an outer op for that of an inner one.
LINALG.declared_in_mlir_22("pure", "index")


@LINALG.op(
    "linalg.index",
    Format("-> result", "$loop attr-dict `:` type($result)", loop=Integer("dim")),
    replace(PURE, tied=True),
    _names_a_loop,
    twins="""
        linalg.map outs(%t : tensor<2xi2>) (%a: i2) {
          %outer = linalg.index 0 : index
          linalg.map outs(%t : tensor<2xi2>) (%b: i2) {
            %inner = linalg.index 0 : index
            vector.print %inner : index
            linalg.yield %b : i2
          }
          linalg.yield %a : i2
        }""",
)
def index(flow: Flow, *, loop: int) -> SymbolicValue:
    """How far one loop of the op that holds it has come. That op is not among its operands."""
    point: list[SymbolicValue] = flow.context[_holder_of(flow.op)]
    return point[loop]


LINALG.declared_in_mlir_22("speculatable:on-tensors", "generic map reduce")
