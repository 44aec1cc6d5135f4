"""How the linalg ops whose bodies go without saying are written."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.dialects import linalg_forms as parts
from ukernel.dialects.linalg_formulas import formula_of, spells_out
from ukernel.dialects.linalg_rules import elements_in, maps_of, shape_of
from ukernel.ir.affine import AffineMap
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.rules import show_types
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader

_CASTS = ("cast_signed", "cast_unsigned")


def _drop_body(draft: Draft) -> None:
    """The generic form spells the body out. MLIR would run any, though it prints none."""
    elements = elements_in(draft.operands)
    formula = formula_of(elements, bool(draft.attributes.get("unsigned")))
    if formula is None:
        raise draft.invalid(f"cannot work on elements of {show_types(elements)}.")
    if draft.regions and not (len(draft.regions) == 1 and spells_out(draft.regions[0], formula)):
        message = f"a {draft.definition.spelling} with an unusual body is not modeled."
        raise NotModeled(message, draft.position)
    draft.regions = []


def _require_body(draft: Draft) -> None:
    if not draft.regions:
        raise draft.invalid("needs its body in the generic form.")


@dataclass(frozen=True)
class Named(Form):
    """`ins(...) outs(...) -> type`. Without `maps`, its input goes to the same place in outs."""

    maps: tuple[AffineMap, ...] = ()
    # It may be told to convert its inputs as unsigned numbers.
    casts: bool = False

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.properties.read_if_any()
        parts.read_operands(reader, draft)
        draft.properties.read_if_any()
        parts.read_arrow(reader, draft)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        parts.take_segments(reader, draft)
        _require_body(draft)

    def complete(self, reader: Reader, draft: Draft) -> None:
        def read_cast() -> str:
            return reader.values.tagged("#linalg.type_fn", _CASTS)

        parts.require_operands(draft, len(self.maps) - 1 if self.maps else 1, 1)
        draft.attributes["maps"] = self.maps_for(reader, draft)
        if self.casts and draft.properties.take("cast", read_cast) == "cast_unsigned":
            draft.attributes["unsigned"] = True
        _drop_body(draft)

    def maps_for(self, reader: Reader, draft: Draft) -> tuple[AffineMap, ...]:
        source, target = (len(shape_of(each.type)) for each in draft.operands[-2:])
        whole = AffineMap.identity(target)
        return self.maps or (whole if source else AffineMap(target, ()), whole)

    def show(self, printer: Printer, op: Op) -> str:
        cast = " {cast = #linalg.type_fn<cast_unsigned>}" if op.attributes.get("unsigned") else ""
        rest = cast + parts.show_operands(printer, op) + parts.show_arrow(op)
        return op.spelling + self.show_maps(op) + rest

    def show_maps(self, op: Op) -> str:
        return ""


class Matmul(Named):
    """It may be given maps that transpose its operands, or that repeat a vector as a matrix."""

    def read(self, reader: Reader, draft: Draft) -> None:
        if reader.tokens.accept("indexing_maps"):
            reader.tokens.expect("=")
            draft.attributes["maps"] = parts.read_maps(reader)
        super().read(reader, draft)

    def maps_for(self, reader: Reader, draft: Draft) -> tuple[AffineMap, ...]:
        written = draft.properties.take("indexing_maps", lambda: parts.read_maps(reader))
        maps = draft.attributes.get("maps", written or self.maps)
        assert isinstance(maps, tuple)
        if len(maps) != 3 or any(each.dims != 3 for each in maps):
            raise draft.invalid("needs three maps, each of three dimensions.")
        for given, usual in zip(maps, self.maps, strict=True):
            if not set(given.results) <= set(usual.results):
                raise draft.invalid(f"cannot use {given} in place of {usual}.")
            is_repeated = given == AffineMap.picking(3, [2])
            if given.results not in (usual.results, usual.results[::-1]) and not is_repeated:
                raise NotModeled(f"a linalg.matmul with {given} is not modeled.", draft.position)
        return maps

    def show_maps(self, op: Op) -> str:
        maps = maps_of(op)
        return "" if maps == self.maps else f" indexing_maps = {parts.show_list(maps)}"


@dataclass(frozen=True)
class Rearranging(Form):
    """`ins(...) outs(...) permutation = [1, 0]`, or `dimensions = [1]` for those that are added."""

    keyword: str

    def read(self, reader: Reader, draft: Draft) -> None:
        parts.read_operands(reader, draft)
        parts.imply_results(draft)
        parts.read_numbers(reader, draft, self.keyword)
        draft.properties.read_if_any()

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["inputs"] = 1
        draft.attributes[self.keyword] = draft.need(self.keyword, reader.values.array)
        _require_body(draft)

    def complete(self, reader: Reader, draft: Draft) -> None:
        parts.require_operands(draft, 1, 1)
        rank = len(shape_of(draft.operands[1].type))
        numbers = parts.distinct_dimensions(draft, self.keyword, rank)
        if self.keyword == "dimensions":
            source = parts.leaving_out(numbers, rank)
        elif len(numbers) == rank:
            source = AffineMap.picking(rank, map(numbers.index, range(rank)))
        else:
            raise draft.invalid(f"needs a permutation of all {rank} dimensions.")
        draft.attributes["maps"] = (source, AffineMap.identity(rank))
        _drop_body(draft)

    def show(self, printer: Printer, op: Op) -> str:
        numbers = parts.show_list(op.attributes[self.keyword])
        return f"{op.spelling}{parts.show_operands(printer, op)} {self.keyword} = {numbers}"
