"""The live site in Chromium: what is downloaded before the first picture, and what takes time."""

from __future__ import annotations

import json
import shutil
import time
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measuring import ROOT, UKERNEL, Options, Results, Row, duration, output_of

# The playground has no stored output, so a picture there is one that the kernel drew.
_RUN_THE_PLAYGROUND = """async () => {
    const panel = await jupyterapp.commands.execute('docmanager:open', {path: 'playground.ipynb'});
    await panel.sessionContext.ready;
    await jupyterapp.commands.execute('notebook:run-all-cells');
}"""


def measure(options: Options) -> Results:
    results, chromium = Results(), shutil.which("chromium")
    if chromium is None or options.limit:
        why = "left out of a trial" if chromium else "not measured: chromium is not on PATH"
        results.rows.append(Row("The live site", why))
        return results
    from benchmarks.local_site import open_browser, run_in_new_kernel, serve_book, wait_for_lab

    with TemporaryDirectory() as folder:
        output_of(*UKERNEL, "book", folder, "--live")
        with serve_book(folder) as site, open_browser(site, chromium) as page:
            started = time.perf_counter()
            page.goto(f"{site.url}live/lab/index.html?path=playground.ipynb")
            wait_for_lab(page)
            page.evaluate(_RUN_THE_PLAYGROUND)
            page.locator(".jp-OutputArea .ukernel").first.wait_for()
            waited, first = time.perf_counter() - started, dict(site.sent)
            seconds = []
            for lesson in sorted(ROOT.glob("notebooks/*.ipynb")):
                cells = json.loads(lesson.read_bytes())["cells"]
                sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
                seconds += [each["seconds"] for each in run_in_new_kernel(page, sources)]
    size, typical = sum(first.values()) / 1e6, median(seconds)
    solver = sum(size for path, size in dict(site.sent).items() if "/z3-" in path) / 1e6
    downloaded = f"{size:.1f} MB; Z3 is {solver:.1f} MB more, when it is first needed"
    timed = f"median {duration(typical)}; longest {duration(max(seconds))}"
    results.rows += [
        Row("The live site, before its first picture", downloaded, "at most 40 MB", size <= 40),
        Row("From opening it to that picture", duration(waited), "15 s", waited <= 15),
        Row(
            f"{len(seconds)} cells of the lessons there", timed, "median under 0.1 s", typical < 0.1
        ),
    ]
    return results
