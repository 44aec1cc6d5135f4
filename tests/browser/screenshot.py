"""Saves a whole notebook, as JupyterLab shows it, to OUT_PREFIX-01.png, OUT_PREFIX-02.png, ..."""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from lab import Notebook, open_lab, serve

# So that no line is cut in both of two pictures.
_OVERLAP_PIXELS = 40


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebook", type=Path)
    parser.add_argument("out_prefix")
    parser.add_argument("--dark", action="store_true", help="use the dark theme")
    parser.add_argument("--projector", action="store_true", help="1280x720, zoomed to 150%%")
    parser.add_argument("--run", action="store_true", help="run every cell first")
    parser.add_argument("--unfold", action="store_true", help="open every folded output")
    options = parser.parse_args()
    if not options.notebook.is_file():
        parser.error(f"{options.notebook} is not a file")
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    window = {"width": 1280, "height": 720, "zoom": 1.5} if options.projector else {}

    with TemporaryDirectory() as folder:
        shutil.copy(options.notebook, folder)
        with serve(folder, options.dark) as server, open_lab(server, chromium, **window) as page:
            notebook = Notebook(page, options.notebook.name, kernel=options.run)
            if options.run:
                run_past_errors(notebook)
            if options.unfold:
                notebook.root.locator("details").evaluate_all("all => all.map(d => d.open = true)")
            for path in save_pages(notebook, options.out_prefix):
                print(path)


def run_past_errors(notebook):
    for index in range(len(notebook.sources())):
        if "jp-CodeCell" in notebook.cells.nth(index).get_attribute("class"):
            notebook.run(index)
    notebook.wait_until_idle()


def save_pages(notebook, prefix):
    page = notebook.page
    Path(f"{prefix}-").parent.mkdir(parents=True, exist_ok=True)
    scroller = notebook.root.locator(".jp-WindowedPanel-outer")
    page.wait_for_timeout(1000)  # Widgets and formulas are drawn a moment after their cells.
    height = scroller.evaluate("view => view.clientHeight")
    scroller.evaluate("view => { view.scrollTop = 0; }")
    last = notebook.cells.last.bounding_box()
    bottom = round(last["y"] + last["height"] - scroller.bounding_box()["y"])
    for number, top in enumerate(range(0, bottom, height - _OVERLAP_PIXELS), 1):
        scroller.evaluate("(view, top) => { view.scrollTop = top; }", top)
        page.wait_for_timeout(200)
        path = f"{prefix}-{number:02}.png"
        page.screenshot(path=path)
        yield path


if __name__ == "__main__":
    main()
