"""Each lesson's stored outputs in JupyterLab, on 1280 by 720 pixels that are zoomed to 150%."""

import nbformat
import pytest

from lab import Notebook, open_lab
from legibility import LESSONS, MEASURE, faults_in

# With every output of a lesson at once, as a trusted notebook draws them, and as another does.
DRAW = """async ([html, trusted]) => {
    const {rendermime} = jupyterapp.shell.currentWidget.content;
    const view = rendermime.createRenderer('text/html');
    await view.renderModel(rendermime.createModel({data: {'text/html': html}, trusted}));
    view.addClass('jp-OutputArea-output');
    document.querySelector('.jp-OutputArea-output').replaceWith(view.node);
    view.node.querySelectorAll('details').forEach(fold => { fold.open = true; });
    await Promise.all([...view.node.querySelectorAll('img')].map(image => image.decode()));
}"""
TOO_WIDE = """all => all
    .filter(image => image.width > image.closest('.ukernel').clientWidth + 1)
    .map(image => image.alt)"""


@pytest.fixture(scope="module")
def projector(server, chromium):
    output = nbformat.v4.new_output("display_data", {"text/html": "<p>Nothing yet</p>"})
    cells = [nbformat.v4.new_code_cell("", outputs=[output])]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), server.folder / "projector.ipynb")
    with open_lab(server, chromium, width=1280, height=720, zoom=1.5) as page:
        Notebook(page, "projector.ipynb", kernel=False)
        yield page
        # The server keeps the theme, and other tests share the server.
        use_theme(page, "JupyterLab Light")


def use_theme(page, theme):
    page.evaluate("theme => jupyterapp.commands.execute('apputils:change-theme', {theme})", theme)
    page.locator(f"body[data-jp-theme-name='{theme}']").wait_for(state="attached")
    page.locator("#jupyterlab-splash").wait_for(state="detached")


@pytest.fixture(scope="module", params=["Light", "Dark"])
def themed(projector, request):
    use_theme(projector, f"JupyterLab {request.param}")
    return projector


def faults_of(page, html, trusted):
    page.evaluate(DRAW, [html, trusted])
    return faults_in(page.locator(".jp-OutputArea-output").evaluate_all(MEASURE))


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_text_is_large_and_clear_and_pictures_fit(themed, lesson):
    outputs = [out for cell in nbformat.read(lesson, 4).cells for out in cell.get("outputs", [])]
    html = "".join(out.get("data", {}).get("text/html", "") for out in outputs)
    assert html
    for trusted in (True, False):
        assert not faults_of(themed, html, trusted)
        assert not themed.locator(".ukernel img").evaluate_all(TOO_WIDE)


def test_the_measure_finds_small_and_faint_text(themed):
    html = '<div style="opacity:0.6"><span style="opacity:0.6;font-size:11px">faint</span></div>'
    assert [fault[0] for fault in faults_of(themed, html, True)] == ["size", "contrast"]
