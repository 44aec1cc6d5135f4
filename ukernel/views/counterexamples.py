"""The part of a report that shows how the target goes wrong."""

from functools import partial

from ukernel.engines.findings import BehaviorSet
from ukernel.engines.judge.comparison import Comparison
from ukernel.inputs.notation import Notation
from ukernel.views.contrast import Contrast
from ukernel.views.differences import side_by_side
from ukernel.views.document import Document, Paragraph
from ukernel.views.grids import difference_view
from ukernel.views.lane_timeline import lanes_to_show
from ukernel.views.traces import input_view, notation_for, trace_view


def counterexample_view(comparison: Comparison, titles: tuple[str, str]) -> Document:
    """The failing input, and an execution of each side on it."""
    ours, theirs = comparison.executions
    # A trace that met a limit tried only some picks of undef. The table may know the exact outcome.
    known = comparison.surveys[0].at(ours.input) if ours.limit else BehaviorSet()
    is_single = known.is_exact and known.count == 1
    lanes = lanes_to_show([ours, theirs], comparison.lane_at_fault)
    ending = next(iter(known)) if is_single else None
    plain = notation_for(ours, theirs)
    notation = Contrast.between(comparison.source_at_fault, [comparison.witness.behavior], plain)
    trace = partial(trace_view, is_brief=True, lanes=lanes, notation=notation)
    source = list(trace(ours, ending=ending))
    if any(moment.chose for moment in ours.moments):
        remark = "The source could choose otherwise, but no choice helps."
        source.append(Paragraph([remark], "note"))
    title = "How it goes wrong" + (", with " if theirs.input else "")
    target = trace(theirs, ending=comparison.witness.behavior)
    return [
        *input_view(theirs, [title], comparison.irrelevant_arguments, plain),
        *difference_view(ours.behavior, comparison.witness.behavior, Notation(ours.domain.signed)),
        side_by_side([(titles[0], source), (titles[1], target)]),
    ]
