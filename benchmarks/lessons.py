"""Every cell of every lesson, and an update of every control of their explorers."""

from __future__ import annotations

import gc
import io
import json
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measuring import ROOT, Options, Results, Row, duration, in_new_process, table

_OPTIONS_TRIED, _SLOWEST_SHOWN = 4, 8
# How long something took, and what it was.
Timing = tuple[float, str]


@dataclass
class Lesson:
    cells: list[Timing] = field(default_factory=list)
    updates: list[Timing] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def measure(options: Options) -> Results:
    paths = sorted((ROOT / "notebooks").glob("*.ipynb"))[: options.limit]
    lessons = [in_new_process(_run, path, options) for path in paths]
    results = Results(faults=[fault for lesson in lessons for fault in lesson.faults])
    cells = [timing for lesson in lessons for timing in lesson.cells]
    updates = [timing for lesson in lessons for timing in lesson.updates]
    for name, timings, target, usual, most in (
        ("A lesson's cell", cells, "median under 0.1 s; none over 3 s", 0.1, 3),
        ("An explorer's update", updates, "under 0.2 s", 0.2, 0.2),
    ):
        if not timings:
            continue
        middle, longest = median(seconds for seconds, _ in timings), max(timings)[0]
        result = f"of {len(timings)}, median {duration(middle)}; longest {duration(longest)}"
        results.rows.append(Row(name, result, target, middle < usual and longest < most))
        slowest = sorted(timings, reverse=True)[:_SLOWEST_SHOWN]
        rows = [(what, duration(seconds)) for seconds, what in slowest]
        results.details.append(table(f"{name}: the slowest", ("Where", "Time"), rows))
    return results


def _run(path: Path, options: Options) -> Lesson:
    """As the kernel would, drawing each result as text and as HTML, but with no browser."""
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    from ukernel.collector import spare_what_is_loaded
    from ukernel.explorers.explorer import Explorer
    from ukernel.kernel import magics

    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    magics.load(shell, detect_ir=True)
    spare_what_is_loaded()
    lesson, cells = Lesson(), json.loads(path.read_text(encoding="utf-8"))["cells"]
    for number, cell in enumerate(cells, 1):
        if cell["cell_type"] != "code":
            continue
        code = "".join(cell["source"])
        where = f"{path.stem}, cell {number}: `{code.partition(chr(10))[0][:50]}`"
        with redirect_stdout(io.StringIO()):
            seconds, outcome = options.timed(partial(shell.run_cell, code))
        lesson.cells.append((seconds, where))
        if not outcome.success and "raises-exception" not in cell["metadata"].get("tags", ()):
            lesson.faults.append(f"{where} fails")
    for explorer in [each for each in gc.get_objects() if Explorer in type(each).__mro__]:
        for what, use in _uses(explorer._widget):
            where = f"{path.stem}, {type(explorer).__name__}: {what}"
            lesson.updates.append((options.timed(use)[0], where))
            if "A fault in ukernel" in explorer._view.value:
                lesson.faults.append(f"{where} fails")
    return lesson


def _uses(widget: Any) -> Iterator[tuple[str, Callable[[], None]]]:
    """What a learner could do with the controls that show. A menu is put back afterward."""
    import ipywidgets as widgets

    if widget.layout.display == "none" or getattr(widget, "disabled", False):
        return
    if isinstance(widget, widgets.Box):
        for child in widget.children:
            yield from _uses(child)
    elif isinstance(widget, widgets.Button):
        yield widget.description, widget.click
    elif isinstance(widget, widgets.IntSlider):
        yield "the slider", partial(setattr, widget, "value", widget.max // 2)
    elif isinstance(widget, widgets.Dropdown):
        first, count = widget.index, len(widget.options)
        for index in [*range(0, count, max(1, count // _OPTIONS_TRIED)), first]:
            if index != widget.index and index < len(option := widget.options):
                label = option[index][0] if isinstance(option[index], tuple) else option[index]
                yield f"{widget.tooltip}, `{label}`", partial(setattr, widget, "index", index)
