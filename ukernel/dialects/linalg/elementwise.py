"""linalg's ops that apply one function to each element, such as linalg.add."""

from dataclasses import replace

from ukernel.dialects.linalg import bodies, clauses, loop_nests
from ukernel.dialects.linalg.bodies import Recipe
from ukernel.dialects.linalg.named import Named, define, own_maps, read_own_maps, specimen_of
from ukernel.ir.affine import AffineMap
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.queries import maps_of
from ukernel.ir.traits import Condition
from ukernel.ir.types import IntegerType
from ukernel.records import record
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.reader import Reader

_KINDS = (*bodies.FUNCTIONS, *bodies.ON_ONE_FLOAT, "square", "select")
_INEXACT = ("erf", "exp", "log", "powf", "reciprocal", "rsqrt", "tanh")
_TAG = "#linalg.elementwise_kind"


@record
class _Elementwise(Named):
    """`ins(...) outs(...) -> type`, all of one shape."""

    kind: str = ""

    def kind_of(self, op: Op | Draft) -> str:
        return self.kind

    def recipe_of(self, op: Op | Draft) -> Recipe:
        return bodies.elementwise(self.kind_of(op))

    def count_inputs(self, draft: Draft) -> int:
        return bodies.inputs_of(self.kind_of(draft))

    def maps_for(self, reader: Reader, draft: Draft) -> tuple[AffineMap, ...]:
        ranks = [len(loop_nests.shape_of(each.type)) for each in draft.operands]
        whole = AffineMap.identity(ranks[-1])
        return tuple(whole if rank else AffineMap(whole.dims, ()) for rank in ranks)


class _OfAnyKind(_Elementwise):
    """`kind=#linalg.elementwise_kind<add> indexing_maps = [...] ins(...) outs(...) -> type`"""

    def kind_of(self, op: Op | Draft) -> str:
        return str(op.attributes["kind"])

    def read(self, reader: Reader, draft: Draft) -> None:
        reader.tokens.expect_all("kind", "=")
        self._read_kind(reader, draft)
        read_own_maps(reader, draft)
        super().read(reader, draft)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.need("kind", lambda: self._read_kind(reader, draft))
        super().complete_generic(reader, draft)

    def _read_kind(self, reader: Reader, draft: Draft) -> str:
        with reader.values.visiting(reader.values.skip()):
            kind = draft.attributes["kind"] = reader.values.tagged(_TAG, _KINDS + _INEXACT)
        if kind in _INEXACT:
            raise NotModeled(f"a linalg.elementwise of {kind} is not modeled.", draft.position)
        return kind

    def maps_for(self, reader: Reader, draft: Draft) -> tuple[AffineMap, ...]:
        whole = AffineMap.identity(len(loop_nests.shape_of(draft.operands[-1].type)))
        maps = own_maps(reader, draft) or (whole,) * len(draft.operands)
        if any(each.dims != whole.dims for each in maps):
            raise draft.invalid("needs each map to take one dimension for each of its outs.")
        return maps

    def show_maps(self, op: Op) -> str:
        maps, kind = maps_of(op), f" kind={_TAG}<{op.attributes['kind']}>"
        are_usual = set(maps) == {AffineMap.identity(maps[0].dims)}
        return kind if are_usual else f"{kind} indexing_maps = {clauses.show_list(maps)}"


def _cannot_fail(op: Op) -> bool:
    kind = str(op.attributes.get("kind", op.spelling))
    element = getattr(op.operands[-1].type, "element", None)
    divides = "div" in kind and isinstance(element, IntegerType)
    return not divides and loop_nests.NEST_TRAITS.speculatable.holds(op)


_IF_IT_CANNOT_FAIL = Condition(
    f"{loop_nests.NEST_TRAITS.speculatable.words}, and divides no integers", _cannot_fail
)
_TRAITS = replace(loop_nests.NEST_TRAITS, speculatable=_IF_IT_CANNOT_FAIL)

for _kind in (kind for kind in _KINDS if kind not in ("max_unsigned", "min_unsigned")):
    _name, _count = _kind.removesuffix("_signed"), bodies.inputs_of(_kind)
    _elements = {1: ["f16"] * 2, 2: ["i2"] * 3, 3: ["i1", *["i2"] * 3]}[_count]
    _summary = f"Put in outs the {_name} of the elements at the same place in ins."
    _specimen = specimen_of([1] * (_count + 1), _elements)
    define(_name, _Elementwise(kind=_kind), _summary, _specimen, _TRAITS)

define(
    "elementwise",
    _OfAnyKind(),
    "Put in outs what one function gives for the elements that the maps pick.",
    f"kind={_TAG}<add> {specimen_of([1, 1, 1])}",
    _TRAITS,
)
