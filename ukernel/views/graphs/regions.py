"""The nesting of a function: ops hold regions, regions hold blocks, and blocks hold ops."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from ukernel.ir.nodes import Block, Region, Value
from ukernel.views.graphs.changes import Marks
from ukernel.views.graphs.diagram import MOST_BOXES, MOST_ROWS, Box, Diagram, Row, some
from ukernel.views.graphs.flow import FlowGraph

_DEEPEST = 8


def nested_regions(graph: FlowGraph, marks: Marks) -> Diagram:
    rows_drawn, boxes_drawn = count(), count()

    def region_box(region: Region, title: str, remark: str, depth: int) -> Box:
        if len(region.blocks) == 1:
            return Box(region, title, remark, list(rows(region.entry, depth)))
        blocks: list[Row | Box] = []
        for block in region.blocks:
            if next(boxes_drawn) >= MOST_BOXES:
                blocks.append(Row(f"… {len(region.blocks) - len(blocks)} more blocks", "note"))
                break
            blocks.append(Box(block, graph.first[block].name, "block", list(rows(block, depth))))
        return Box(region, title, remark, blocks)

    def rows(block: Block, depth: int) -> Iterator[Row | Box]:
        lines = [*graph.lines_in(block), *(line for op in block.ops for line in graph.heading(op))]
        inner = {op: [region for region in op.regions if region.blocks] for op in block.ops}
        for index, line in enumerate(lines):
            if next(rows_drawn) >= MOST_ROWS:
                yield Row(f"… {len(lines) - index} more lines", "note")
                return
            yield marks.get(line.subject, Row(line.text))
            regions = inner.get(line.subject, [])  # type: ignore[arg-type]
            for region in sorted(
                regions, key=lambda each: graph.nodes.index(graph.first[each.entry])
            ):
                if depth == _DEEPEST or next(boxes_drawn) >= MOST_BOXES:
                    yield Row("… more regions", "note")
                    break
                remark = f"uses {some(_captured(region), 4) or 'nothing'} from outside"
                yield region_box(region, graph.region_names[region], remark, depth + 1)

    function = graph.function
    title = f"{function}({some(function.arguments, 4)})"
    return Diagram(
        "Regions", [region_box(function.body, title, "isolated: sees nothing outside", 0)]
    )


def _captured(region: Region) -> list[Value]:
    ops = list(region.walk())
    inside = {op.block for op in ops}
    used = (value for op in ops for value in op.used_values())
    return list(dict.fromkeys(v for v in used if not v.is_literal and v.block not in inside))
